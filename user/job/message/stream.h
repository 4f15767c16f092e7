/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The messages of one connection, in both directions. It lives as long as the connection. */
#ifndef JOB_MESSAGE_STREAM_H
#define JOB_MESSAGE_STREAM_H

#include "message/event.h"

struct messenger;

struct send_queue {
	struct event_list unposted, posted;
	uint32_t in_flight;		/* the length of @posted */
	uint32_t sequence;
	struct event *writable;		/* owed since an -EAGAIN */
	bool blocked;			/* waits for a send buffer */

	TAILQ_ENTRY(stream) blocked_entry;
};

struct receive_queue {
	struct event_list early;	/* arrived on one QP ahead of another's */
	uint32_t sequence;
	bool disconnect_received;
};

struct stream {
	struct messenger *messenger;
	struct conn *conn;
	struct send_queue send;
	struct receive_queue receive;
	struct cep_job_timer timer;	/* for the keepalive, then for the disconnect */
	bool busy;			/* has had traffic since the last keepalive */
	/* Made early, so that no outcome goes unreported for want of memory. */
	struct event *up_event, *end_event;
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

#endif
