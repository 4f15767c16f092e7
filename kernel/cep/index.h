/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Finding CEPs. Which indexes hold a CEP follows from its state. A look-up returns a
 * reference; the caller locks the CEP and checks again what it looked for.
 */
#ifndef CEP_INDEX_H
#define CEP_INDEX_H

#include <linux/jhash.h>

#include "object.h"
#include "protocol/conn_match.h"

typedef bool cep_match(const struct cep *cep, const void *key);

int cep_index_init(void);
void cep_index_exit(void);

/* With the CEP locked. */
void cep_index_assign_id(struct cep *cep);
bool cep_index_claim_qp(struct cep *cep, u32 qpn, u32 identity);
bool cep_index_has_room_for_peer(const struct cep *cep);
void cep_index_update(struct cep *cep);

struct cep *cep_find_by_id(u32 id);
struct cep *cep_find_by_sender(const struct cep_packet *packet);
struct cep *cep_find_by_remote_qp(const struct cep_packet *packet, struct cep_remote_qp qp);
bool cep_index_has_remote_qp(u64 guid, u32 qpn);
struct cep *cep_find_peer_to_peer(const u8 *remote_gid, u64 service_id, cep_match *match,
				  const void *key);
struct cep *cep_find_queued_dreq(u32 device_id, u32 qpn);
struct cep *cep_find_next(u64 *cursor);

static inline u32 cep_service_hash(u64 service_id)
{
	return jhash_2words(service_id, service_id >> 32, cep_hash_seed);
}

#endif
