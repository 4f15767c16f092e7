/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The ranks that this one knows: those of its own job, and of groups that were added. */
#ifndef JOB_CONN_PEER_H
#define JOB_CONN_PEER_H

#include <bsd/sys/queue.h>
#include <infiniband/cep_job.h>

#include "base/util.h"

#define PEER_NAME_MAX 48

struct conn;

struct group {
	TAILQ_ENTRY(group) entry;
	uint32_t number;		/* 0 for our own job */
	uint32_t ranks;
	uint64_t key;
	struct peer **peers;		/* by rank; NULL until first used */
	uint8_t *description;		/* all records, unless they are fetched one by one */
	size_t *record_offsets;
};

TAILQ_HEAD(group_list, group);

/* What tells a peer's new request from a repeated or a late one. */
struct request_history {
	uint32_t incarnation, former_incarnation;
	uint32_t latest_attempt;
};

struct peer {
	struct group *group;
	uint32_t rank;
	struct conn *conn;		/* with XRC, outbound only */
	struct conn *xrc_inbound;
	int error;			/* of the last connection, until acknowledged */
	bool was_connected;
	struct request_history history;
	struct cep_job_addr addr;	/* its size is 0 until it is needed */
};

struct group *group_by_number(struct group_list *groups, uint32_t number);
struct group *group_by_key(struct group_list *groups, uint64_t key);
struct group *group_of_peer(struct group_list *groups, uint64_t id);

int peer_get(struct group_list *groups, uint64_t id, struct peer **peer);
/* Returns whether the peer has restarted. */
bool peer_note_incarnation(struct peer *peer, uint32_t incarnation);

const char *peer_format(uint64_t id, char name[PEER_NAME_MAX]);
#define peer_name(id) peer_format(id, (char[PEER_NAME_MAX]) {})

static inline uint64_t peer_id(const struct peer *peer)
{
	return cep_job_peer(peer->group->number, peer->rank);
}

#endif
