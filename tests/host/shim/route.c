// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Each namespace's routing table: the longest prefix wins, then the oldest route. */
#include "internal.h"

struct route {
	struct list_head node;
	struct net_device *netdev;
	struct in6_addr subnet;
	struct in6_addr gateway;
	int prefix;
};

struct next_hop {
	struct net_device *netdev;
	struct in6_addr source;		/* the caller's, or else chosen */
	struct in6_addr ip;
	bool routed;
};

void shim_route_add(struct net_device *netdev, struct in6_addr subnet, int prefix,
		    const struct in6_addr *gateway)
{
	struct route *route = shim_zalloc(sizeof(*route));

	*route = (struct route){ .netdev = netdev, .subnet = subnet, .prefix = prefix };
	if (gateway)
		route->gateway = *gateway;
	list_add_tail(&route->node, &netdev->net->routes);
	netdev->net->route_generation++;
}

static void delete_routes(struct net_device *netdev, const struct in6_addr *subnet, int prefix)
{
	struct route *route, *next;

	netdev->net->route_generation++;
	list_for_each_entry_safe(route, next, &netdev->net->routes, node) {
		if (route->netdev != netdev ||
		    (subnet && (route->prefix != prefix || !ipv6_addr_equal(&route->subnet, subnet))))
			continue;
		list_del(&route->node);
		kfree(route);
	}
}

void shim_route_del(struct net_device *netdev, struct in6_addr subnet, int prefix)
{
	delete_routes(netdev, &subnet, prefix);
}

void shim_routes_flush(struct net_device *netdev)
{
	delete_routes(netdev, NULL, 0);
}

static const struct route *find_route(struct net *net, const struct in6_addr *ip, int ifindex)
{
	const struct route *route, *best = NULL;

	list_for_each_entry(route, &net->routes, node)
		if (ipv6_addr_v4mapped(&route->subnet) == ipv6_addr_v4mapped(ip) &&
		    ipv6_addr_diff(&route->subnet, ip) >= route->prefix &&
		    (!ifindex || route->netdev->ifindex == ifindex) &&
		    (!best || route->prefix > best->prefix))
			best = route;
	return best;
}

static bool is_unspecified(const struct in6_addr *ip)
{
	return ipv6_addr_any(ip) || (ipv6_addr_v4mapped(ip) && !ip->s6_addr32[3]);
}

static int choose_source(struct next_hop *hop)
{
	struct shim_address *address;
	int best = -1;

	list_for_each_entry(address, &hop->netdev->addresses, node) {
		if (ipv6_addr_v4mapped(&address->ip) == ipv6_addr_v4mapped(&hop->ip) &&
		    ipv6_addr_diff(&address->ip, &hop->ip) > best) {
			best = ipv6_addr_diff(&address->ip, &hop->ip);
			hop->source = address->ip;
		}
	}
	return best < 0 ? -EADDRNOTAVAIL : 0;
}

static int look_up(struct net *net, const struct in6_addr *destination, int ifindex,
		   struct next_hop *hop)
{
	const struct route *route = find_route(net, destination, ifindex);
	bool ipv4 = ipv6_addr_v4mapped(destination), chosen = !is_unspecified(&hop->source);

	hop->ip = *destination;
	hop->routed = false;
	if (ipv4 && chosen && !shim_address_owner(net, &hop->source))
		return -ENETUNREACH;
	if (shim_address_owner(net, destination)) {
		hop->netdev = net->loopback;
		if (!chosen)
			hop->source = *destination;
		return 0;
	}
	/* Given an interface, IPv4 takes any address for a neighbour. */
	hop->netdev = route ? route->netdev : ipv4 ? dev_get_by_index_rcu(net, ifindex) : NULL;
	if (!hop->netdev)
		return -ENETUNREACH;
	if (route && !ipv6_addr_any(&route->gateway)) {
		hop->ip = route->gateway;
		hop->routed = true;
	}
	return chosen ? 0 : choose_source(hop);
}

int fib_lookup(struct net *net, struct flowi4 *flow, struct fib_result *result, unsigned int flags)
{
	struct in6_addr ip = shim_ipv4(ntohl(flow->daddr));

	return shim_address_owner(net, &ip) || find_route(net, &ip, flow->flowi4_oif) ?
	       0 : -ENETUNREACH;
}

/* Returns @size zeroed bytes that begin with the route. */
static void *make_route(struct net *net, const struct in6_addr *destination, int ifindex,
			struct next_hop *hop, size_t size)
{
	int err = look_up(net, destination, ifindex, hop);
	struct dst_entry *entry;

	/* The real tables take locks with only soft interrupts off. */
	WARN_ON(irqs_disabled());
	if (err)
		return ERR_PTR(err);
	entry = kzalloc(size, GFP_ATOMIC);
	if (!entry)
		return ERR_PTR(-ENOBUFS);
	*entry = (struct dst_entry){ hop->netdev, hop->ip };
	return entry;
}

struct dst_entry *ip6_dst_lookup_flow(struct net *net, const struct sock *socket,
				      struct flowi6 *flow, const struct in6_addr *final)
{
	struct next_hop hop = { .source = flow->saddr };
	struct rt6_info *route = make_route(net, &flow->daddr, flow->flowi6_oif, &hop, sizeof(*route));

	if (IS_ERR(route))
		return ERR_CAST(route);
	flow->saddr = hop.source;
	route->rt6i_gateway = hop.ip;
	route->rt6i_flags = hop.routed ? RTF_GATEWAY : hop.netdev == net->loopback ? RTF_LOCAL : 0;
	return &route->dst;
}

struct rtable *ip_route_output_key(struct net *net, struct flowi4 *flow)
{
	struct next_hop hop = { .source = shim_ipv4(ntohl(flow->saddr)) };
	struct in6_addr destination = shim_ipv4(ntohl(flow->daddr));
	struct rtable *route = make_route(net, &destination, flow->flowi4_oif, &hop, sizeof(*route));

	if (IS_ERR(route))
		return route;
	flow->saddr = hop.source.s6_addr32[3];
	route->rt_type = hop.netdev == net->loopback ? RTN_LOCAL : 0;
	route->rt_uses_gateway = hop.routed;
	route->rt_gw_family = hop.routed ? AF_INET : 0;
	route->rt_gw4 = hop.ip.s6_addr32[3];
	return route;
}

/* By the bits for low delay and for throughput. */
u8 rt_tos2priority(u8 tos)
{
	static const u8 priorities[] = { 0, 2, 6, 4 };

	return priorities[tos >> 3 & 3];
}
