// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Namespaces, interfaces and their addresses, and the notifiers that tell of changes to them. */
#include <linux/hashtable.h>
#include <linux/jhash.h>

#include "internal.h"

struct net init_net;

static DEFINE_MUTEX(rtnl);
static DEFINE_HASHTABLE(addresses, 8);
static struct notifier_block *netdev_chain, *ipv4_chain, *ipv6_chain, *netevent_chain;
static LIST_HEAD(ipoib_netdevs);
static u64 last_cookie;
static u32 last_mac;

static int subscribe(struct notifier_block **chain, struct notifier_block *block)
{
	shim_notifier_add(chain, block);
	return 0;
}

static int unsubscribe(struct notifier_block **chain, struct notifier_block *block)
{
	mutex_lock(&rtnl);
	shim_notifier_remove(chain, block);
	mutex_unlock(&rtnl);
	synchronize_rcu();
	return 0;
}

/* The kernel tells a notifier that comes or goes of every interface; only IPoIB's matter. */
static int replay(struct notifier_block *block, enum netdev_cmd event)
{
	struct net_device *netdev;

	list_for_each_entry(netdev, &ipoib_netdevs, ipoib_node)
		if (block->notifier_call(block, event, &(struct netdev_notifier_info){ netdev }) &
		    NOTIFY_STOP_MASK)
			return -ENOMEM;
	return 0;
}

int register_netdevice_notifier(struct notifier_block *block)
{
	int err;

	mutex_lock(&rtnl);
	err = shim_alloc_fails(GFP_KERNEL, SHIM_HERE) ? -ENOMEM : replay(block, NETDEV_REGISTER);
	if (err)
		replay(block, NETDEV_UNREGISTER);
	else
		subscribe(&netdev_chain, block);
	mutex_unlock(&rtnl);
	return err;
}

int unregister_netdevice_notifier(struct notifier_block *block)
{
	mutex_lock(&rtnl);
	shim_notifier_remove(&netdev_chain, block);
	replay(block, NETDEV_UNREGISTER);
	mutex_unlock(&rtnl);
	return 0;
}

int register_inetaddr_notifier(struct notifier_block *block)
{
	return subscribe(&ipv4_chain, block);
}

int unregister_inetaddr_notifier(struct notifier_block *block)
{
	return unsubscribe(&ipv4_chain, block);
}

int register_inet6addr_notifier(struct notifier_block *block)
{
	return subscribe(&ipv6_chain, block);
}

int unregister_inet6addr_notifier(struct notifier_block *block)
{
	return unsubscribe(&ipv6_chain, block);
}

int register_netevent_notifier(struct notifier_block *block)
{
	return subscribe(&netevent_chain, block);
}

int unregister_netevent_notifier(struct notifier_block *block)
{
	return unsubscribe(&netevent_chain, block);
}

void shim_netevent(struct neighbour *neighbour)
{
	rcu_read_lock();
	shim_notify(&netevent_chain, NETEVENT_NEIGH_UPDATE, neighbour);
	rcu_read_unlock();
}

static void net_setup(struct net *net, struct user_namespace *owner)
{
	*net = (struct net){
		.user_ns = owner,
		.net_cookie = ++last_cookie,
		.ipv4.sysctl_ip_prot_sock = PROT_SOCK,
		.refs = REFCOUNT_INIT(1),
		.first_local_port = 32768,
		.last_local_port = 60999,
	};
	INIT_LIST_HEAD(&net->netdevs);
	INIT_LIST_HEAD(&net->routes);
	net->loopback = shim_netdev_create(net);
	net->loopback->flags |= IFF_LOOPBACK;
}

struct net *shim_net_create(struct user_namespace *owner)
{
	struct net *net = shim_zalloc(sizeof(*net));

	net_setup(net, owner ?: &init_user_ns);
	return net;
}

struct net *get_net(struct net *net)
{
	refcount_inc(&net->refs);
	return net;
}

struct net *maybe_get_net(struct net *net)
{
	return refcount_inc_not_zero(&net->refs) ? net : NULL;
}

static void cleanup_net(void *argument)
{
	struct net *net = argument;

	synchronize_rcu();
	WARN_ON(!list_is_singular(&net->netdevs));
	kfree(net->loopback);
	if (net != &init_net)
		kfree(net);
}

void put_net(struct net *net)
{
	if (refcount_dec_and_test(&net->refs))
		shim_spawn("cleanup_net", cleanup_net, net);
}

void shim_net_init(void)
{
	net_setup(&init_net, &init_user_ns);
}

/* If a reference is left, the loopback interface leaks. */
void shim_net_exit(void)
{
	put_net(&init_net);
}

static void assign_mac(struct net_device *netdev)
{
	netdev->dev_addr[0] = 0x02;
	put_unaligned_be32(++last_mac, netdev->dev_addr + 2);
}

struct net_device *shim_netdev_create(struct net *net)
{
	struct net_device *netdev = shim_kmalloc(sizeof(*netdev), __GFP_ZERO | __GFP_NOFAIL,
						 "an interface, or the namespace that has it");

	netdev->ifindex = ++net->last_ifindex;
	__builtin_snprintf(netdev->name, sizeof(netdev->name), "eth%u", netdev->ifindex);
	netdev->flags = IFF_UP;
	netdev->mtu = 4200;
	netdev->type = ARPHRD_ETHER;
	netdev->addr_len = ETH_ALEN;
	netdev->net = net;
	assign_mac(netdev);
	INIT_LIST_HEAD(&netdev->addresses);
	INIT_LIST_HEAD(&netdev->neighbours);
	INIT_LIST_HEAD(&netdev->ipoib_node);
	list_add_tail(&netdev->node, &net->netdevs);
	return netdev;
}

struct net_device *shim_vlan_create(struct net *net, struct net_device *lower, u16 vlan)
{
	struct net_device *netdev = shim_netdev_create(net);

	netdev->lower = lower;
	netdev->vlan = vlan;
	ether_addr_copy(netdev->dev_addr, lower->dev_addr);
	return netdev;
}

struct net_device *shim_ipoib_create(struct net *net, const struct shim_port *port, u16 pkey)
{
	struct net_device *netdev = shim_netdev_create(net);
	struct in6_addr gid = shim_ipv6(SHIM_SUBNET_PREFIX,
					be64_to_cpu(port->device->ib.node_guid) + port->num);

	netdev->type = ARPHRD_INFINIBAND;
	netdev->addr_len = 4 + sizeof(gid);
	memcpy(netdev->dev_addr + 4, &gid, sizeof(gid));
	netdev->broadcast[8] = (pkey | 0x8000) >> 8;
	netdev->broadcast[9] = pkey;
	mutex_lock(&rtnl);
	list_add_tail(&netdev->ipoib_node, &ipoib_netdevs);
	shim_notify(&netdev_chain, NETDEV_REGISTER, &(struct netdev_notifier_info){ netdev });
	mutex_unlock(&rtnl);
	return netdev;
}

struct net_device *dev_get_by_index_rcu(struct net *net, int ifindex)
{
	struct net_device *netdev;

	list_for_each_entry(netdev, &net->netdevs, node)
		if (netdev->ifindex == ifindex)
			return netdev;
	return NULL;
}

void dev_put(struct net_device *netdev)
{
	WARN_ON(--netdev->refs < 0);
	wake_up_var(netdev);
}

/* CHANGEUPPER says that a VLAN leaves its lower device. */
void shim_netdev_notify(struct net_device *netdev, enum netdev_cmd event)
{
	struct netdev_notifier_changeupper_info info = { { netdev }, netdev };

	if (event == NETDEV_CHANGEUPPER && netdev->lower)
		info.info.dev = netdev->lower;
	mutex_lock(&rtnl);
	shim_notify(&netdev_chain, event, &info);
	if (event == NETDEV_UNREGISTER)
		list_del(&netdev->ipoib_node);
	mutex_unlock(&rtnl);
}

/* ib_core deletes the interface's GID entries, and adds them again. */
void shim_netdev_change_mac(struct net_device *netdev)
{
	struct shim_port *port = netdev->port;

	if (port)
		shim_fabric_detach(port);
	assign_mac(netdev);
	if (port)
		shim_fabric_attach(port);
	shim_netdev_notify(netdev, NETDEV_CHANGEADDR);
	shim_gids_del(netdev, NULL);
	shim_gids_add(netdev, NULL);
}

void shim_netdev_destroy(struct net_device *netdev)
{
	struct shim_address *address;

	WARN_ON(netdev->port);
	while ((address = list_first_entry_or_null(&netdev->addresses, struct shim_address, node)))
		shim_address_del(netdev, address->ip);
	shim_routes_flush(netdev);
	list_del(&netdev->node);
	if (netdev->lower)
		shim_netdev_notify(netdev, NETDEV_CHANGEUPPER);
	shim_netdev_notify(netdev, NETDEV_UNREGISTER);
	synchronize_rcu();
	shim_neighbours_flush(netdev);
	synchronize_rcu();
	wait_var_event(netdev, !netdev->refs);
	kfree(netdev);
}

static u32 address_hash(const struct in6_addr *ip)
{
	return jhash2(ip->s6_addr32, 4, 0);
}

struct net_device *shim_address_owner(const struct net *net, const struct in6_addr *ip)
{
	struct shim_address *address;

	hash_for_each_possible(addresses, address, hash_node, address_hash(ip))
		if (ipv6_addr_equal(&address->ip, ip) && (!net || address->netdev->net == net))
			return address->netdev;
	return NULL;
}

int ipv6_chk_addr(struct net *net, const struct in6_addr *ip, const struct net_device *netdev,
		  int strict)
{
	struct shim_address *address;

	list_for_each_entry(address, &netdev->addresses, node)
		if (ipv6_addr_equal(&address->ip, ip))
			return true;
	return false;
}

__be32 inet_confirm_addr(struct net *net, struct in_device *ipv4, __be32 destination, __be32 local,
			 int scope)
{
	struct in6_addr ip = shim_ipv4(ntohl(local));

	return ipv6_chk_addr(net, &ip, ipv4->dev, true) ? local : 0;
}

static void notify_address(struct net_device *netdev, const struct in6_addr *ip, int event)
{
	struct in_ifaddr ipv4 = { &(struct in_device){ netdev }, ip->s6_addr32[3] };
	struct inet6_ifaddr ipv6 = { *ip, &(struct inet6_dev){ netdev } };

	mutex_lock(&rtnl);
	if (ipv6_addr_v4mapped(ip)) {
		shim_notify(&ipv4_chain, event, &ipv4);
	} else {
		rcu_read_lock();
		shim_notify(&ipv6_chain, event, &ipv6);
		rcu_read_unlock();
	}
	mutex_unlock(&rtnl);
}

void shim_address_add(struct net_device *netdev, struct in6_addr ip, int prefix)
{
	struct shim_address *address = shim_zalloc(sizeof(*address));

	*address = (struct shim_address){ ip, netdev, .prefix = prefix };
	list_add_tail(&address->node, &netdev->addresses);
	hash_add(addresses, &address->hash_node, address_hash(&ip));
	shim_route_add(netdev, ip, prefix, NULL);
	notify_address(netdev, &ip, NETDEV_UP);
	shim_gids_add(netdev, &ip);
}

void shim_address_del(struct net_device *netdev, struct in6_addr ip)
{
	struct shim_address *address;

	list_for_each_entry(address, &netdev->addresses, node) {
		if (!ipv6_addr_equal(&address->ip, &ip))
			continue;
		list_del(&address->node);
		hash_del(&address->hash_node);
		shim_route_del(netdev, ip, address->prefix);
		kfree(address);
		notify_address(netdev, &ip, NETDEV_DOWN);
		shim_gids_del(netdev, &ip);
		return;
	}
}
