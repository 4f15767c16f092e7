/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What all of a rank's connections share, and the one way in which they reach upward. */
#ifndef JOB_CONN_MANAGER_H
#define JOB_CONN_MANAGER_H

#include "bootstrap/bootstrap.h"
#include "conn/peer.h"
#include "conn/registry.h"

struct conn_manager;
struct link;
struct pipe;

/* Registered by the layer that uses the connections. */
struct conn_ops {
	int (*created)(struct conn *conn);
	void (*established)(struct conn *conn);
	/* @text is "" unless @error is set. Must lead to conn_put(), now or later. */
	void (*closed)(struct conn *conn, int error, int send_error, const char *text);
	void (*destroyed)(struct conn *conn);

	/* Post receives now, before the peer can send. */
	int (*link_prepare)(struct link *link);
	void (*link_dropped)(struct link *link);
	/* The QP, which may have been sent on, is about to be destroyed. */
	void (*qp_retired)(struct conn_manager *manager, const struct ibv_qp *qp);
	/* Handle the completions that wait. */
	void (*poll)(struct conn_manager *manager);
	/* The same, and ask the peers on this node to ring when there is more. */
	void (*rung)(struct conn_manager *manager);
};

/* The sockets by which the ranks of a node find and wake each other. */
struct local_sockets {
	int epoll_fd, listener;		/* -1 without shared memory */
	struct cep_job_timer accept_again;

	LIST_HEAD(, pipe) strangers;	/* have not sent their request yet */
};

/* As in struct cep_job_info. */
struct conn_counters {
	uint32_t connections;
	uint64_t initiated, accepted, crossed, unmatched;
};

/* The last one, for start, a barrier or finalize to report. */
struct conn_failure {
	int error;
	char text[ERROR_MAX];
	bool unreported;		/* no event will tell of it, so finalize must */
};

/* Guarded by the loop's lock. */
struct conn_manager {
	struct env *env;
	struct fabric *fabric;
	struct bootstrap *bootstrap;
	const struct conn_ops *ops;
	struct registry registry;
	struct local_sockets local;

	struct group_list groups;
	uint32_t next_group;
	uint32_t incarnation, last_attempt;
	struct table xrc_shares;

	struct conn_counters counters;
	uint32_t ranks_reached;		/* other ranks of our job that were ever connected */
	struct conn_failure failure;
	bool finalizing;

	SLIST_HEAD(, conn) unused;	/* closed and put */
	struct cep_job_timer reaper;
};

void manager_init(struct conn_manager *manager, struct env *env, struct fabric *fabric,
		  struct bootstrap *bootstrap, const struct conn_ops *ops);
/* Once every connection has been closed and put. */
void manager_free(struct conn_manager *manager);

#endif
