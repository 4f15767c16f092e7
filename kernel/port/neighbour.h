/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The link-layer address of the next hop to an IP address. */
#ifndef CEP_PORT_NEIGHBOUR_H
#define CEP_PORT_NEIGHBOUR_H

#include "ip_route.h"
#include "waiter.h"

struct cep_neighbour {
	u8 address[MAX_ADDR_LEN];
	u8 hop_limit;
	bool routed;
	struct cep_watch watch;		/* fires when the answer may have changed */
};

int cep_neighbour_find(struct net_device *netdev, const u8 *source, const u8 *destination,
		       struct cep_neighbour *found);
void cep_neighbour_changed(const struct net_device *netdev, const struct in6_addr *ip);
void cep_neighbours_init(void);
void cep_neighbours_exit(void);

#endif
