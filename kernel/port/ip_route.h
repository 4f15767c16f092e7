/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the node's IP configuration says about a path. */
#ifndef CEP_IP_ROUTE_H
#define CEP_IP_ROUTE_H

#include "ipoib.h"

/* Where packets leave from. Zero means not chosen. */
struct cep_ip_source {
	u8 gid[16];
	u32 device;
	int ifindex;
	u8 port;
};

/* Call these inside an RCU read section. */
struct dst_entry *cep_ip_route(struct net *net, const struct in6_addr *destination,
			       struct in6_addr *source, int ifindex);
struct net_device *cep_port_find_ip(const struct cep_port *port, const struct cep_gid_query *ip);
bool cep_port_has_address(const struct cep_port *port, const struct cep_gid_query *query,
			  enum cep_family family);
int cep_ip_choose_source(struct net *net, const u8 *dgid, struct cep_ip_source *source);
u8 cep_ip_service_level(struct net_device *netdev, u8 traffic_class);

u16 cep_ip_pick_port(struct net *net);

#endif
