/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Tying a path, the caller's or a peer's, to a local port, GID, P_Key and destination. */
#ifndef CEP_PORT_BIND_H
#define CEP_PORT_BIND_H

#include "rx.h"

/* A path, tied to a local port. It is a user of the destination. */
struct cep_binding {
	struct cep_dest *dest;
	struct cep_route route;
	u16 pkey;
	u16 pkey_index;
	u8 mtu;
};

/* Call these inside an RCU read section. */
int cep_bind_path(struct cep_binding *binding, const struct net *net, const struct cep_path *path,
		  const struct ib_gid_attr *sgid_attr, bool trusted);
int cep_bind_request(struct cep_binding *binding, const struct cep_packet *packet);
int cep_bind_alternate(struct cep_binding *binding, const struct cep_packet *packet, u16 pkey);

#endif
