/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* IPoIB's interfaces, which give InfiniBand ports their IP addresses and namespaces. */
#ifndef CEP_PORT_IPOIB_H
#define CEP_PORT_IPOIB_H

#include <linux/if_arp.h>

#include "gid.h"

/* The IP side of a connection on InfiniBand. On RoCE the path itself says all this. */
struct cep_ip_ends {
	u8 local[16];
	u8 remote[16];
	u64 net_cookie;
	int ifindex;
};

static inline bool cep_is_ipoib(const struct net_device *netdev)
{
	return netdev->type == ARPHRD_INFINIBAND;
}

/* A link-layer address is a QP number and a GID (RFC 4391). */
static inline const u8 *cep_ipoib_gid(const u8 *address)
{
	return address + 4;
}

/* The broadcast group's GID holds it. */
static inline u16 cep_ipoib_pkey(const struct net_device *netdev)
{
	return netdev->broadcast[8] << 8 | netdev->broadcast[9];
}

int cep_ipoib_add(struct net_device *netdev);
void cep_ipoib_remove(struct net_device *netdev);

/* Call these inside an RCU read section. */
struct cep_port *cep_ipoib_port(const struct net_device *netdev, u32 device, u8 num);
struct net_device *cep_ipoib_find(const struct cep_port *port, const struct cep_gid_query *ip,
				  const u8 *gid, u16 pkey);

#endif
