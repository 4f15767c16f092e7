// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <net/ip.h>
#include <net/ip_fib.h>
#include <net/ipv6.h>
#include <net/route.h>

#include "ip_route.h"

#define PICKED_PORTS_MIN	1024	/* fewer are not worth keeping apart */

static struct dst_entry *route_ipv4(struct net *net, const struct in6_addr *destination,
				    struct in6_addr *source, int ifindex)
{
	struct flowi4 flow = {
		.daddr = destination->s6_addr32[3],
		.saddr = source->s6_addr32[3],
		.flowi4_oif = ifindex,
	};
	struct rtable *route = ip_route_output_key(net, &flow);

	if (IS_ERR(route))
		return NULL;
	ipv6_addr_set_v4mapped(flow.saddr, source);
	return &route->dst;
}

static struct dst_entry *route_ipv6(struct net *net, const struct in6_addr *destination,
				    struct in6_addr *source, int ifindex)
{
	struct flowi6 flow = { .daddr = *destination, .saddr = *source, .flowi6_oif = ifindex };
	struct dst_entry *route;

	if (!IS_ENABLED(CONFIG_IPV6) || !ipv6_mod_enabled())
		return NULL;
	route = ip6_dst_lookup_flow(net, NULL, &flow, NULL);
	if (IS_ERR(route))
		return NULL;
	*source = flow.saddr;
	return route;
}

/* Returns a reference, or NULL. Fills in a zero @source. */
struct dst_entry *cep_ip_route(struct net *net, const struct in6_addr *destination,
			       struct in6_addr *source, int ifindex)
{
	return ipv6_addr_v4mapped(destination) ? route_ipv4(net, destination, source, ifindex) :
						 route_ipv6(net, destination, source, ifindex);
}

/* The interface that a route of the table leaves by, or NULL. */
static struct net_device *route(struct net *net, const struct in6_addr *destination,
				struct in6_addr *source, int ifindex)
{
	struct flowi4 flow = {
		.daddr = destination->s6_addr32[3],
		.saddr = source->s6_addr32[3],
		.flowi4_oif = ifindex,
	};
	struct net_device *netdev;
	struct fib_result result;
	struct dst_entry *entry;

	/* Given an interface, ip_route_output_key() takes any address for a neighbour. */
	if (ifindex && ipv6_addr_v4mapped(destination) && fib_lookup(net, &flow, &result, 0))
		return NULL;
	entry = cep_ip_route(net, destination, source, ifindex);
	if (!entry)
		return NULL;
	netdev = READ_ONCE(entry->dev);
	dst_release(entry);
	return netdev;
}

/* The interface by which @port has an IP address, as a GID or through IPoIB; or NULL. */
struct net_device *cep_port_find_ip(const struct cep_port *port, const struct cep_gid_query *ip)
{
	const struct ib_gid_attr *attr;
	struct net_device *netdev;

	if (!port->roce)
		return cep_ipoib_find(port, ip, NULL, 0);
	attr = cep_port_find_gid(port, ip);
	if (!attr)
		return NULL;
	netdev = rcu_dereference(attr->ndev);
	rdma_put_gid_attr(attr);
	return netdev;
}

bool cep_port_has_address(const struct cep_port *port, const struct cep_gid_query *query,
			  enum cep_family family)
{
	const struct ib_gid_attr *attr;

	if (family == CEP_FAMILY_IP)
		return cep_port_find_ip(port, query);
	attr = cep_port_find_gid(port, query);
	if (attr)
		rdma_put_gid_attr(attr);
	return attr;
}

static bool take_source(struct net *net, const struct cep_gid_query *ip,
			struct cep_ip_source *source)
{
	struct net_device *netdev;
	struct cep_port *port;
	unsigned long index;

	cep_for_each_served_port(index, port) {
		if (!cep_port_usable(port, net, source->device, source->port))
			continue;
		netdev = cep_port_find_ip(port, ip);
		if (netdev) {
			memcpy(source->gid, ip->gid, sizeof(source->gid));
			source->ifindex = netdev->ifindex;
			return true;
		}
	}
	return false;
}

/* Whether @attr's address can reach @destination by its own interface, which it returns. */
static struct net_device *reaches(struct net *net, const struct ib_gid_attr *attr,
				  const struct in6_addr *destination)
{
	struct net_device *netdev = rcu_dereference(attr->ndev);
	struct in6_addr source;

	memcpy(&source, attr->gid.raw, sizeof(source));
	if (!netdev || !net_eq(dev_net(netdev), net) ||
	    ipv6_addr_v4mapped(&source) != ipv6_addr_v4mapped(destination) ||
	    rdma_link_local_addr(&source) != rdma_link_local_addr((struct in6_addr *)destination))
		return NULL;
	return route(net, destination, &source, netdev->ifindex) == netdev ? netdev : NULL;
}

/* Of the addresses with a route of their own, takes the one most like the destination. */
static bool search_gids(struct net *net, const struct in6_addr *destination, int ifindex,
			struct cep_ip_source *source)
{
	const struct ib_gid_attr *attr;
	struct net_device *netdev;
	int best = -1, likeness, i;
	struct cep_port *port;
	unsigned long index;

	cep_for_each_served_port(index, port) {
		if (!port->roce || !cep_port_usable(port, net, source->device, source->port))
			continue;
		for (i = 0; i < port->device->port_data[port->num].immutable.gid_tbl_len; i++) {
			attr = rdma_get_gid_attr(port->device, port->num, i);
			if (IS_ERR(attr))
				continue;
			netdev = reaches(net, attr, destination);
			likeness = ipv6_addr_diff((const void *)attr->gid.raw, destination);
			if (netdev && (!ifindex || netdev->ifindex == ifindex) && likeness > best) {
				best = likeness;
				memcpy(source->gid, attr->gid.raw, sizeof(source->gid));
				source->ifindex = netdev->ifindex;
			}
			rdma_put_gid_attr(attr);
		}
	}
	return best >= 0;
}

/* On InfiniBand, the first of the chosen device's interfaces that has a route. */
static bool search_ipoib(struct net *net, const struct in6_addr *destination,
			 struct cep_ip_source *source)
{
	struct net_device *netdev;
	struct in6_addr address;

	for_each_netdev_rcu(net, netdev) {
		memset(&address, 0, sizeof(address));
		if ((source->ifindex && netdev->ifindex != source->ifindex) ||
		    !cep_ipoib_port(netdev, source->device, source->port) ||
		    route(net, destination, &address, netdev->ifindex) != netdev)
			continue;
		memcpy(source->gid, &address, sizeof(source->gid));
		source->ifindex = netdev->ifindex;
		return true;
	}
	return false;
}

/*
 * Fills in @source's address and interface, within the device and port that it may name.
 * The routing table decides. Only where it leads elsewhere, as it does for all but one of
 * several adapters on a subnet, are the chosen device's own addresses tried.
 */
int cep_ip_choose_source(struct net *net, const u8 *dgid, struct cep_ip_source *source)
{
	struct cep_gid_query query = { .net_cookie = cep_net_cookie(net) };
	struct in6_addr destination, preferred = {};
	struct net_device *netdev;

	memcpy(&destination, dgid, sizeof(destination));
	netdev = route(net, &destination, &preferred, source->ifindex);
	if (netdev) {
		/* One of this node's own addresses is reached on the interface that has it. */
		query.ifindex = netdev->flags & IFF_LOOPBACK ? source->ifindex : netdev->ifindex;
		query.gid = preferred.s6_addr;
		if (take_source(net, &query, source))
			return 0;
	}
	if (source->device || source->port)
		return search_gids(net, &destination, source->ifindex, source) ||
		       search_ipoib(net, &destination, source) ? 0 : -ENETUNREACH;
	if (!netdev)
		return -ENETUNREACH;
	/* The route may prefer an address of another interface, which has no GID. */
	return search_gids(net, &destination, netdev->ifindex, source) ? 0 : -EMEDIUMTYPE;
}

/* The queue, or failing that the VLAN priority, that IP packets of this class would get. */
u8 cep_ip_service_level(struct net_device *netdev, u8 traffic_class)
{
	struct list_head *first = netdev ? &netdev->adj_list.lower : NULL;
	u32 priority = rt_tos2priority(traffic_class);
	struct net_device *physical;

	if (!netdev)
		return 0;
	/* A bond or a macvlan has the map of what it stands on. */
	if (!is_vlan_dev(netdev))
		netdev = netdev_next_lower_dev_rcu(netdev, &first) ?: netdev;
	physical = is_vlan_dev(netdev) ? vlan_dev_real_dev(netdev) : netdev;
	if (netdev_get_num_tc(physical))
		return netdev_get_prio_tc_map(physical, priority);
	if (is_vlan_dev(netdev))
		return vlan_dev_get_egress_qos_mask(netdev, priority) >> VLAN_PRIO_SHIFT & 7;
	return 0;
}

/*
 * rdma_cm picks from ip_local_port_range, and learns that a native listener has the port only
 * when it is too late to pick again. So keep above that range, or else below it.
 */
u16 cep_ip_pick_port(struct net *net)
{
	int first = max(PROT_SOCK, READ_ONCE(net->ipv4.sysctl_ip_prot_sock)), last = U16_MAX;
	int low, high;

	inet_get_local_port_range(net, &low, &high);
	if (last - high >= PICKED_PORTS_MIN)
		first = high + 1;
	else if (low - first >= PICKED_PORTS_MIN)
		last = low - 1;
	return first + get_random_u32() % (last - first + 1);
}
