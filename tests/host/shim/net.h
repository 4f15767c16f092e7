/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The IP side of the machine. All interfaces share one link; IPv4 addresses are mapped. */
#ifndef SHIM_NET_H
#define SHIM_NET_H

#include "shim.h"

static inline struct in6_addr shim_ipv4(u32 number)
{
	return (struct in6_addr){ .s6_addr32 = { 0, 0, htonl(0xffff), htonl(number) } };
}

static inline struct in6_addr shim_ipv6(u64 prefix, u64 host)
{
	return (struct in6_addr){
		.s6_addr32 = { htonl(prefix >> 32), htonl(prefix), htonl(host >> 32), htonl(host) }
	};
}

/* net.c. A namespace goes with its last put_net(), and must have no interface left. */
struct net *shim_net_create(struct user_namespace *owner);
struct net_device *shim_netdev_create(struct net *net);
struct net_device *shim_vlan_create(struct net *net, struct net_device *lower, u16 vlan);
struct net_device *shim_ipoib_create(struct net *net, const struct shim_port *port, u16 pkey);
void shim_netdev_destroy(struct net_device *netdev);
void shim_netdev_notify(struct net_device *netdev, enum netdev_cmd event);
void shim_netdev_change_mac(struct net_device *netdev);
/* @prefix counts from the start of the mapped address, so that IPv4's /24 is 120. */
void shim_address_add(struct net_device *netdev, struct in6_addr ip, int prefix);
void shim_address_del(struct net_device *netdev, struct in6_addr ip);

/* route.c. Each address brings the route to its subnet; these are for the rest. */
void shim_route_add(struct net_device *netdev, struct in6_addr subnet, int prefix,
		    const struct in6_addr *gateway);
void shim_route_del(struct net_device *netdev, struct in6_addr subnet, int prefix);

/* neighbour.c. An address that no interface has needs an entry by hand. NULL makes one fail. */
void shim_neighbour_set(struct net_device *netdev, struct in6_addr ip, const u8 *mac);
void shim_neighbours_flush(struct net_device *netdev);

#endif
