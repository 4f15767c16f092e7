/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A CEP's memory, and the destinations that it holds. */
#ifndef CEP_OBJECT_H
#define CEP_OBJECT_H

#include "cep.h"
#include "port/bind.h"

int cep_objects_init(void);
void cep_objects_exit(void);
struct cep *cep_alloc(struct ib_cep_channel *channel, bool atomic);
void cep_free(struct cep *cep);
void *cep_alloc_atomic(const struct ib_cep_channel *channel, size_t size);
struct cep_bytes *cep_bytes_alloc(const struct cep *cep, size_t room, const void *data, size_t len);
struct cep_ip_ends *cep_ip_ends_copy(const struct cep *cep, const struct cep_ip_ends *ip);

void cep_bind(struct cep *cep, struct cep_binding *binding);
int cep_reserve_alternate(struct cep *cep);
void cep_bind_as_alternate(struct cep *cep, struct cep_binding *binding);
void cep_adopt_path(struct cep *cep, struct cep_binding *binding);
bool cep_uses_ip(const struct cep *cep);

static inline struct cep *cep_get(struct cep *cep)
{
	refcount_inc(&cep->refs);
	return cep;
}

static inline void cep_put(struct cep *cep)
{
	if (cep && refcount_dec_and_test(&cep->refs))
		cep_free(cep);
}

/* Only a user's calls are sure to be able to sleep. */
static inline gfp_t cep_call_gfp(const struct cep *cep)
{
	return cep->channel->account ? GFP_KERNEL_ACCOUNT : GFP_ATOMIC;
}

static inline bool cep_is_from(const struct cep *cep, const struct cep_packet *packet)
{
	const struct cep_route *alternate = READ_ONCE(cep->conn.alternate);
	const struct cep_conn *conn = &cep->conn;

	return cep_packet_is_from(packet, READ_ONCE(cep->addr.dest), &conn->path) ||
	       ((conn->has_alternate || conn->terms.migrated) && alternate &&
		cep_packet_is_from(packet, READ_ONCE(cep->addr.alternate_dest), alternate));
}

#endif
