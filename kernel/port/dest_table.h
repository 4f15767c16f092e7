/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Each port's table of destinations: finding them, and letting them go. */
#ifndef CEP_PORT_DEST_TABLE_H
#define CEP_PORT_DEST_TABLE_H

#include "dest.h"

void cep_dests_init(struct cep_port *port);
void cep_dests_flush(struct cep_port *port);
struct hlist_head *cep_dest_bucket(struct cep_port *port, const u8 *gid, u32 lid);
struct cep_dest *cep_dest_get(struct cep_port *port, const struct cep_dest_key *key, bool local);
void cep_dest_unuse(struct cep_dest *dest);

/* One more user, made by one that exists. */
static inline struct cep_dest *cep_dest_share(struct cep_dest *dest)
{
	atomic_inc(&dest->users);
	return cep_dest_hold(dest);
}

static inline void cep_dest_put(struct cep_dest *dest)
{
	if (dest)
		cep_dest_unuse(dest);
	cep_dest_drop(dest);
}

#endif
