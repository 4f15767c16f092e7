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
};

struct rtable {
	struct dst_entry dst;
};

int fib_lookup(struct net *net, struct flowi4 *flow, struct fib_result *result, unsigned int flags);
struct rtable *ip_route_output_key(struct net *net, struct flowi4 *flow);
struct dst_entry *ip6_dst_lookup_flow(struct net *net, const struct sock *socket,
				      struct flowi6 *flow, const struct in6_addr *final);
u8 rt_tos2priority(u8 tos);

#define ipv6_mod_enabled()	true
#define dst_release		kfree
#define ip_rt_put		kfree

#endif
