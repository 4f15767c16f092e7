// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* ib_get_net_dev_by_params() sleeps, and the receive path cannot. Hence a list of our own. */
#include <linux/inetdevice.h>
#include <net/addrconf.h>

#include "ipoib.h"

struct interface {
	struct hlist_node node;
	struct net_device *netdev;
	struct rcu_head rcu;
};

/* Guards changes to the list, which is read under RCU. */
static DEFINE_SPINLOCK(interfaces_lock);
static HLIST_HEAD(interfaces);

int cep_ipoib_add(struct net_device *netdev)
{
	struct interface *interface = kmalloc(sizeof(*interface), GFP_KERNEL);

	if (!interface)
		return -ENOMEM;
	interface->netdev = netdev;
	spin_lock(&interfaces_lock);
	hlist_add_head_rcu(&interface->node, &interfaces);
	spin_unlock(&interfaces_lock);
	return 0;
}

/* For any interface: a bond changes its type as slaves come and go. */
void cep_ipoib_remove(struct net_device *netdev)
{
	struct interface *interface;

	spin_lock(&interfaces_lock);
	hlist_for_each_entry(interface, &interfaces, node)
		if (interface->netdev == netdev)
			break;
	if (interface)
		hlist_del_rcu(&interface->node);
	spin_unlock(&interfaces_lock);
	if (interface)
		kfree_rcu(interface, rcu);
}

/* The port that an interface sends from, if it is within @device and @num; or NULL. */
struct cep_port *cep_ipoib_port(const struct net_device *netdev, u32 device, u8 num)
{
	struct cep_gid_query query = {
		.gid = cep_ipoib_gid(netdev->dev_addr),
		.link = CEP_LINK_INFINIBAND,
	};
	const struct ib_gid_attr *attr;
	struct cep_port *port;

	if (!cep_is_ipoib(netdev) || !cep_gid_is_set(query.gid))
		return NULL;
	port = cep_port_by_gid(device, num, dev_net(netdev), &query, &attr);
	if (IS_ERR(port))
		return NULL;
	rdma_put_gid_attr(attr);
	return port;
}

static bool has_address(struct net_device *netdev, const u8 *ip)
{
	struct in_device *ipv4 = __in_dev_get_rcu(netdev);
	struct in6_addr address;
	__be32 low;

	memcpy(&address, ip, sizeof(address));
	if (!ipv6_addr_v4mapped(&address))
		return IS_ENABLED(CONFIG_IPV6) && ipv6_chk_addr(dev_net(netdev), &address, netdev, 1);
	low = address.s6_addr32[3];
	return ipv4 && low && inet_confirm_addr(dev_net(netdev), ipv4, 0, low, RT_SCOPE_HOST) == low;
}

static bool matches(struct net_device *netdev, const struct cep_gid_query *ip)
{
	return (!ip->net_cookie || cep_net_cookie(dev_net(netdev)) == ip->net_cookie) &&
	       (!ip->ifindex || netdev->ifindex == ip->ifindex) &&
	       (!ip->gid || has_address(netdev, ip->gid));
}

/* The interface of @port, or the bond above one, that fits @ip, and @gid and @pkey if given. */
struct net_device *cep_ipoib_find(const struct cep_port *port, const struct cep_gid_query *ip,
				  const u8 *gid, u16 pkey)
{
	struct net_device *netdev, *master;
	struct interface *interface;

	hlist_for_each_entry_rcu(interface, &interfaces, node) {
		netdev = interface->netdev;
		if (!cep_is_ipoib(netdev) ||
		    (pkey && (cep_ipoib_pkey(netdev) ^ pkey) & ~CEP_PKEY_FULL_MEMBER) ||
		    (gid && memcmp(cep_ipoib_gid(netdev->dev_addr), gid, 16)))
			continue;
		master = netdev_master_upper_dev_get_rcu(netdev);
		if (!master || !cep_is_ipoib(master))
			master = netdev;
		if (matches(master, ip) && cep_ipoib_port(netdev, port->device_id, port->num))
			return master;
	}
	return NULL;
}
