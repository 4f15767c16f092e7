/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The ports' GID tables, where one address can stand on several network devices. */
#ifndef CEP_PORT_GID_H
#define CEP_PORT_GID_H

#include "port.h"

/* What to look for in a port's GID table; zero and NULL match anything. */
struct cep_gid_query {
	const u8 *gid;
	u64 net_cookie;
	int ifindex;
	u8 link;
};

static inline bool cep_gid_is_set(const u8 *gid)
{
	return gid && memchr_inv(gid, 0, 16);
}

/* Call these inside an RCU read section. None sleeps. */
const struct ib_gid_attr *cep_gid_search(const struct cep_port *port, const union ib_gid *gid,
					 enum ib_gid_type type,
					 bool (*wanted)(const struct ib_gid_attr *attr,
							const void *context),
					 const void *context);
const struct ib_gid_attr *cep_port_find_gid(const struct cep_port *port,
					    const struct cep_gid_query *query);
struct cep_port *cep_port_by_gid(u32 device, u8 num, const struct net *net,
				 const struct cep_gid_query *query,
				 const struct ib_gid_attr **attr);
u8 cep_port_mtu(const struct cep_port *port, const struct ib_gid_attr *attr);

#endif
