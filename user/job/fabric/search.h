/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Chooses the paths to one peer, a path for each rail, and others if those carry nothing. */
#ifndef JOB_FABRIC_SEARCH_H
#define JOB_FABRIC_SEARCH_H

#include "fabric/fabric.h"

struct path_set {
	struct path *paths[RAILS_MAX];
	unsigned int count;
};

/* Lives as long as a connection is being requested. Guarded by the loop's lock. */
struct search {
	struct fabric *fabric;
	uint64_t peer_tag, peer_host;
	struct path *paths;
	unsigned int path_count, rails_wanted;

	struct path_set chosen;
	bool usable;			/* false while the owner has to wait for @found */
	void (*found)(void *arg);	/* may destroy the search */
	void *arg;

	struct probe_client client;
	struct cep_job_timer timer;
	unsigned int round, cursor;
	bool heard;			/* from the peer, on some path, since the last choice */
	uint64_t settle_at;		/* the earliest that a silent path is given up */
};

/* Lists the paths to a rank and makes a first choice, without sending anything. */
int search_create(struct fabric *fabric, const struct record *theirs, uint64_t key, uint32_t rank,
		  struct search **search);
void search_destroy(struct search *search);
/* Leaves a path out of the first choice. Returns false if no other is left. */
bool search_rule_out(struct search *search, struct path *path, int error);

/*
 * Calls @found whenever the owner is to start over on @chosen. Unless @verify is set the
 * first choice is usable at once, and is tested only if the owner takes long over it.
 */
void search_start(struct search *search, bool verify, void (*found)(void *arg), void *arg);
void search_path_failed(struct search *search, struct path *path, int error);
void search_describe(const struct search *search, char *text, size_t room);

/* Whether another path, or the same one later, might do better. */
bool is_path_error(int error);

#endif
