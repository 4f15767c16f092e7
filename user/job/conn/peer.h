/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The ranks that this one knows: those of its own job, and of groups that were added. */
#ifndef JOB_CONN_PEER_H
#define JOB_CONN_PEER_H

#include "base/env.h"

#define PEER_NAME_MAX 48
/* In the number of a group that is one standalone process. */
#define GROUP_STANDALONE (1U << 31)

struct conn;
struct conn_manager;

struct group {
	RB_ENTRY(group) number_node, key_node;
	uint32_t number;		/* 0 for our own job */
	uint32_t first, ranks;		/* only a standalone process starts above rank 0 */
	uint64_t key;
	struct peer **peers;		/* from @first on; NULL until first used */
	uint8_t *description;		/* all records, unless they are fetched one by one */
	size_t *record_offsets;
	struct known_name *name;	/* of a standalone process, once it has been added */
};

struct known_name {
	struct cep_job_timer silence;	/* runs out if nobody has connected */
	struct conn_manager *manager;
	uint8_t bytes[CEP_JOB_NAME_SIZE];
};

struct group_list {
	RB_HEAD(groups_by_number, group) by_number;
	RB_HEAD(groups_by_key, group) by_key;
};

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

void groups_insert(struct group_list *groups, struct group *group);
void groups_erase(struct group_list *groups, struct group *group);
/* The first if @group is NULL. */
struct group *groups_next(struct group_list *groups, struct group *group);

struct group *group_by_number(struct group_list *groups, uint32_t number);
struct group *group_by_key(struct group_list *groups, uint64_t key);
struct group *group_of_peer(struct group_list *groups, uint64_t id);

int peer_get(struct group_list *groups, uint64_t id, struct peer **peer);
/* Returns whether the peer has restarted. */
bool peer_note_incarnation(struct peer *peer, uint32_t incarnation);

const char *peer_format(uint64_t id, char name[PEER_NAME_MAX]);
#define peer_name(id) peer_format(id, (char[PEER_NAME_MAX]) {})

static inline bool group_has(const struct group *group, uint32_t rank)
{
	return group && rank - group->first < group->ranks;
}

static inline uint64_t peer_id(const struct peer *peer)
{
	return cep_job_peer(peer->group->number, peer->rank);
}

#endif
