/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The messages of one connection, in both directions. It lives as long as the connection. */
#ifndef JOB_MESSAGE_STREAM_H
#define JOB_MESSAGE_STREAM_H

#include "message/event.h"

struct messenger;
struct send;

struct send_queue {
	TAILQ_HEAD(, send) sends;
	struct send *next;		/* the first that is not wholly posted */
	uint32_t in_flight;		/* frames that count against send_depth */
	uint32_t sequence;
	uint32_t probes, probed;	/* since the last completion; the tick of the latest */
	bool blocked;			/* waits for a send buffer */
	bool posting;

	TAILQ_ENTRY(stream) blocked_entry;
};

struct outbox {
	TAILQ_HEAD(, message) messages;	/* that have not been reported */
	uint32_t offer_count, last_token;
	size_t offered_copies;		/* bytes that unfinished offers hold */
	struct event *writable;		/* owed since an -EAGAIN */
	bool throttled, owes_disconnect;
};

struct receive_queue {
	TAILQ_HEAD(early_list, early_frame) early;	/* came on one QP ahead of another's */
	uint32_t sequence;
	bool disconnect_received;
};

struct inbox {
	struct event *assembly;		/* from FIRST to the last MORE */
	size_t header_len, assembled;
	struct event_list waiting;	/* the first is incomplete */
	struct event_list parked;	/* behind those; the first is an offer */
	/* What is in both, in pieces: of offers that are being fetched, and of the others. */
	uint64_t fetching, behind;
	bool throttling, in_line;

	TAILQ_ENTRY(stream) parked_entry;
};

struct fetches {
	TAILQ_HEAD(, cep_job_offer) wanting;	/* have more to grant */
	STAILQ_HEAD(, grant) grants;		/* in the order in which the peer fills them */
	unsigned int grant_count, turn;
};

struct stream {
	struct messenger *messenger;
	struct conn *conn;
	struct send_queue send;
	struct outbox outbox;
	struct receive_queue receive;
	struct inbox inbox;
	struct fetches fetches;
	struct cep_job_timer timer;	/* for the keepalive, then for the disconnect */
	bool busy;			/* has had traffic since the last keepalive */
	/* Made early, so that no outcome goes unreported for want of memory. */
	struct event *up_event, *end_event;

	LIST_ENTRY(stream) local_entry;	/* once it is up, if it has a pipe */
};

/* The stream's share of struct conn_ops. */
int stream_create(struct conn *conn);
void stream_start(struct conn *conn);
void stream_stop(struct conn *conn, int error, int send_error, const char *text);
void stream_destroy(struct conn *conn);

static inline struct stream *stream_of(const struct conn *conn)
{
	return conn->user.context;
}

static inline int stream_garbled(struct stream *stream, const char *what)
{
	return conn_fail(stream->conn, -EPROTO, "it sent %s", what);
}

#endif
