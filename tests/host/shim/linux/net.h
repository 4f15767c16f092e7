/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Namespaces, network devices, addresses and neighbours. */
#ifndef SHIM_LINUX_NET_H
#define SHIM_LINUX_NET_H

#include <linux/in.h>
#include <linux/in6.h>
#include <uapi/linux/if_ether.h>
#include <uapi/linux/ip.h>

#define AF_INET			2
#define AF_INET6		10
#define PROT_SOCK		1024
#define IFNAMSIZ		16
#define IFF_UP			0x1
#define IFF_LOOPBACK		0x8
#define MAX_ADDR_LEN		32
#define ARPHRD_ETHER		1
#define ARPHRD_INFINIBAND	32
#define INET_ECN_MASK		3
#define VLAN_PRIO_SHIFT		13
#define VLAN_PRIO_MASK		0xe000
#define VLAN_VID_MASK		0x0fff
#define NUD_INCOMPLETE		0x01
#define NUD_REACHABLE		0x02
#define NUD_FAILED		0x20
#define NUD_VALID		NUD_REACHABLE
#define RT_SCOPE_HOST		254
#define NETEVENT_NEIGH_UPDATE	1

enum netdev_cmd {
	NETDEV_UP = 1,
	NETDEV_DOWN,
	NETDEV_CHANGE,
	NETDEV_REGISTER,
	NETDEV_UNREGISTER,
	NETDEV_CHANGEMTU,
	NETDEV_CHANGEADDR,
	NETDEV_BONDING_FAILOVER,
	NETDEV_CHANGEUPPER,
	NETDEV_CHANGELOWERSTATE,
};

struct sockaddr {
	u16 sa_family;
	char sa_data[14];
};

#define sockaddr_storage	__kernel_sockaddr_storage

struct net {
	struct user_namespace *user_ns;
	u64 net_cookie;
	struct {
		int sysctl_ip_prot_sock;
	} ipv4;

	/* The rest is the shim's own. */
	refcount_t refs;
	struct list_head netdevs;
	struct list_head routes;
	struct net_device *loopback;
	int route_generation;
	int last_ifindex;
	u16 first_local_port, last_local_port;
};

struct possible_net {
	struct net *net;
};

#define possible_net_t		struct possible_net

extern struct net init_net;

struct net *get_net(struct net *net);
struct net *maybe_get_net(struct net *net);
void put_net(struct net *net);

#define read_pnet(possible)	((possible)->net)
#define net_eq(a, b)		((a) == (b))
#define rt_genid_ipv4(net)	((net)->route_generation)
#define rt_genid_ipv6(net)	((net)->route_generation)
#define inet_port_requires_bind_service(net, port) ((port) < (net)->ipv4.sysctl_ip_prot_sock)

static inline void inet_get_local_port_range(const struct net *net, int *low, int *high)
{
	*low = net->first_local_port;
	*high = net->last_local_port;
}

struct net_device {
	char name[IFNAMSIZ];
	int ifindex;
	unsigned int flags;
	unsigned int mtu;
	u16 type;
	u8 addr_len;
	u8 dev_addr[MAX_ADDR_LEN];
	u8 broadcast[MAX_ADDR_LEN];
	struct {
		struct list_head lower;
	} adj_list;

	/* The rest is the shim's own. */
	struct net *net;
	struct list_head node;
	struct list_head addresses;
	struct list_head neighbours;
	struct list_head ipoib_node;
	struct net_device *master;
	struct net_device *lower;	/* of a VLAN */
	struct shim_port *port;		/* the RoCE port that has its addresses as GIDs */
	u16 vlan;
	u8 egress_priority[16];
	u8 prio_tc_map[16];
	u8 num_tc;
	bool silent;			/* answers no ARP or neighbour solicitation */
	int refs;
};

struct netdev_notifier_info {
	struct net_device *dev;
};

struct netdev_notifier_changeupper_info {
	struct netdev_notifier_info info;
	struct net_device *upper_dev;
	bool master;
	bool linking;
};

struct in_device {
	struct net_device *dev;
};

struct inet6_dev {
	struct net_device *dev;
};

struct in_ifaddr {
	struct in_device *ifa_dev;
	__be32 ifa_address;
};

struct inet6_ifaddr {
	struct in6_addr addr;
	struct inet6_dev *idev;
};

#define dev_net(netdev)		((netdev)->net)
#define for_each_netdev_rcu(net, netdev) list_for_each_entry(netdev, &(net)->netdevs, node)
#define netdev_master_upper_dev_get_rcu(netdev) ((netdev)->master)
#define __in_dev_get_rcu(netdev) (&(struct in_device){ netdev })
#define dev_hold(netdev)	((void)(netdev)->refs++)
#define is_vlan_dev(netdev)	(!!(netdev)->lower)
#define vlan_dev_vlan_id(netdev) ((netdev)->vlan)
#define vlan_dev_real_dev(netdev) ((netdev)->lower)
#define vlan_dev_get_egress_qos_mask(netdev, priority) \
	((netdev)->egress_priority[priority] << VLAN_PRIO_SHIFT)
#define netdev_get_num_tc(netdev) ((netdev)->num_tc)
#define netdev_get_prio_tc_map(netdev, priority) ((netdev)->prio_tc_map[priority])
#define netdev_next_lower_dev_rcu(netdev, position) ((void)(position), (netdev)->lower)
#define netdev_has_upper_dev_all_rcu(netdev, upper) ((upper)->lower == (netdev))
#define netdev_notifier_info_to_dev(info) (((struct netdev_notifier_info *)(info))->dev)

void dev_put(struct net_device *netdev);
struct net_device *dev_get_by_index_rcu(struct net *net, int ifindex);
int ipv6_chk_addr(struct net *net, const struct in6_addr *ip, const struct net_device *netdev,
		  int strict);
__be32 inet_confirm_addr(struct net *net, struct in_device *ipv4, __be32 destination, __be32 local,
			 int scope);

struct neigh_table {
	int family;
};

struct neighbour {
	struct net_device *dev;
	const struct neigh_table *tbl;
	u8 nud_state;
	u8 ha[MAX_ADDR_LEN];
	int lock;
	u8 primary_key[16] __aligned(4);
};

void neigh_event_send(struct neighbour *neighbour, void *unused);

/* No other task runs while an entry is read. */
#define read_lock_bh(lock)	((void)(lock))
#define read_unlock_bh		read_lock_bh
#define neigh_release		read_lock_bh
#define neigh_ha_snapshot(to, neighbour, netdev) ether_addr_copy((u8 *)(to), (neighbour)->ha)

int register_netdevice_notifier(struct notifier_block *block);
int unregister_netdevice_notifier(struct notifier_block *block);
int register_inetaddr_notifier(struct notifier_block *block);
int unregister_inetaddr_notifier(struct notifier_block *block);
int register_inet6addr_notifier(struct notifier_block *block);
int unregister_inet6addr_notifier(struct notifier_block *block);
int register_netevent_notifier(struct notifier_block *block);
int unregister_netevent_notifier(struct notifier_block *block);

#define ether_addr_copy(to, from) ((void)memcpy(to, from, ETH_ALEN))
#define ether_addr_equal(a, b)	(!memcmp(a, b, ETH_ALEN))
#define eth_zero_addr(mac)	((void)memset(mac, 0, ETH_ALEN))
#define is_zero_ether_addr(mac)	(!memchr_inv(mac, 0, ETH_ALEN))
#define ipv4_is_multicast(ip)	(ntohl(ip) >> 28 == 0xe)
#define ipv6_addr_any(ip)	(!memchr_inv(ip, 0, sizeof(struct in6_addr)))
#define ipv6_addr_equal(a, b)	(!memcmp(a, b, sizeof(struct in6_addr)))

/* How many leading bits are equal. */
static inline int ipv6_addr_diff(const struct in6_addr *a, const struct in6_addr *b)
{
	for (int i = 0; i < 16; i++)
		if (a->s6_addr[i] != b->s6_addr[i])
			return 8 * i + 8 - fls(a->s6_addr[i] ^ b->s6_addr[i]);
	return 128;
}

static inline bool ipv6_addr_v4mapped(const struct in6_addr *ip)
{
	return !ip->s6_addr32[0] && !ip->s6_addr32[1] && ip->s6_addr32[2] == htonl(0xffff);
}

static inline void ipv6_addr_set_v4mapped(__be32 ipv4, struct in6_addr *ip)
{
	*ip = (struct in6_addr){ .s6_addr32 = { 0, 0, htonl(0xffff), ipv4 } };
}

#endif
