/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A connection is all the QPs to one peer, or a pipe. Memory and QPs are freed by the reaper,
 * from the loop, so any function may close one while its callers still hold pointers into it.
 */
#ifndef JOB_CONN_CONN_H
#define JOB_CONN_CONN_H

#include "conn/link.h"
#include "conn/pipe.h"
#include "fabric/search.h"

/* In resend intervals, after a temporary refusal. */
#define RETRY_DELAY 4

enum conn_state { CONN_CONNECTING, CONN_ACCEPTING, CONN_UP, CONN_CLOSED };

/* What a connection has only until it is up. */
struct conn_setup {
	struct cep_job_timer deadline;
	/* The active end: */
	struct cep_job_timer retry;
	struct search *search;
	unsigned int qps_per_port;
	uint8_t last_refusal;
	/* The passive end: */
	int withdrawn;			/* the error with which the peer gave its request up */
};

/* Kept up to date by the layer above. */
struct conn_user {
	void *context;
	uint32_t unacked;		/* the program's messages that may not have arrived */
	bool closing;
};

struct conn {
	struct conn_manager *manager;
	struct peer *peer;		/* NULL once closed */
	uint64_t peer_id;
	enum conn_state state;
	bool xrc, inbound;		/* @inbound only with @xrc */
	uint32_t attempt, remote_attempt;
	struct conn_setup setup;
	struct conn_user user;

	SLIST_ENTRY(conn) unused_entry;
	struct pipe *pipe;		/* in place of links */
	unsigned int link_count;
	struct link links[];
};

struct conn *conn_create(struct conn_manager *manager, struct peer *peer, bool xrc, bool inbound);
/* Starts the handshake over, under a number that tells it from the last. */
void conn_new_attempt(struct conn *conn);
void conn_stop_connecting(struct conn *conn);
/* Checks who the reply is from, and notes its attempt; or fails the connection. */
int conn_take_reply(struct conn *conn, const void *bytes, unsigned int link, struct hello *hello);
void conn_established(struct conn *conn);
/* The connection is up once this has been called for each of its links. */
void conn_link_established(struct link *link);

/* On purpose; sends that are left get @send_error. Both do nothing if it is closed. */
void conn_close(struct conn *conn, int send_error);
__printf(3, 4) int conn_fail(struct conn *conn, int error, const char *format, ...);
void conn_note_failure(struct conn *conn, int error, const char *reason);
/* The peer has closed it, on purpose if @error is 0. Call this before closing our end. */
void conn_take_leave(struct conn *conn, int error, const char *reason);
/* After an error on a shared XRC QP. */
void conns_close_idle(struct xrc_share *share);

void conn_put(struct conn *conn);
/* The reaper's function; @arg is the manager. */
void conns_reap(void *arg);

static inline struct env *conn_env(const struct conn *conn)
{
	return conn->manager->env;
}

static inline struct sender conn_sender(const struct conn *conn)
{
	return (struct sender){ conn_env(conn)->key, conn_env(conn)->rank, conn->attempt };
}

/* What all of its requests and replies say. */
static inline struct hello conn_hello(const struct conn *conn)
{
	return (struct hello){
		.from = conn_sender(conn), .to = rank_tag(conn->peer->group->key, conn->peer->rank),
		.incarnation = conn->manager->incarnation,
		.message_size = env_message_size(conn_env(conn)), .link_count = conn->link_count,
	};
}

#endif
