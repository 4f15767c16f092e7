/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Route look-ups. */
#ifndef SHIM_LINUX_ROUTE_H
#define SHIM_LINUX_ROUTE_H

struct sock;

struct flowi4 {
	__be32 daddr, saddr;
	int flowi4_oif;
};

struct flowi6 {
	struct in6_addr daddr, saddr;
	int flowi6_oif;
};

struct fib_result {
	int unused;
};

struct dst_entry {
	struct net_device *dev;
	struct in6_addr next_hop;
};

#define RTN_LOCAL	2
#define RTF_GATEWAY	0x2
#define RTF_LOCAL	0x80000000

struct rtable {
	struct dst_entry dst;
	u16 rt_type;
	bool rt_uses_gateway;
	u8 rt_gw_family;
	__be32 rt_gw4;
	struct in6_addr rt_gw6;
};

struct rt6_info {
	struct dst_entry dst;
	struct in6_addr rt6i_gateway;
	u32 rt6i_flags;
};

int fib_lookup(struct net *net, struct flowi4 *flow, struct fib_result *result, unsigned int flags);
struct rtable *ip_route_output_key(struct net *net, struct flowi4 *flow);
struct dst_entry *ip6_dst_lookup_flow(struct net *net, const struct sock *socket,
				      struct flowi6 *flow, const struct in6_addr *final);
struct neighbour *dst_neigh_lookup(const struct dst_entry *route, const void *destination);
u8 rt_tos2priority(u8 tos);

#define ipv6_mod_enabled()	true
#define dst_release		kfree
#define ip4_dst_hoplimit(route)	64
#define ip6_dst_hoplimit	ip4_dst_hoplimit

#endif
