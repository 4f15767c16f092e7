/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Every message passes through its stream's queue, so none can overtake. Messages take
 * turns among the QPs of a connection, and carry a sequence number by which the receiver
 * restores their order.
 */
#ifndef JOB_MESSAGE_SEND_H
#define JOB_MESSAGE_SEND_H

#include "message/header.h"
#include "message/stream.h"

struct send_buffer {
	SLIST_ENTRY(send_buffer) entry;
	struct ibv_qp *qp;		/* NULL while free */
	struct xrc_share *share;
	struct stream *stream;		/* these two are NULL once the connection has closed */
	struct event *message;
	uint32_t generation;		/* exposes completions of a QP that is gone */
};

/* What all streams share. */
struct send_pool {
	struct send_buffer *buffers;
	uint64_t unacked;		/* the program's messages, over all streams */

	SLIST_HEAD(, send_buffer) free;
	TAILQ_HEAD(, stream) blocked;
};

int send_pool_init(struct send_pool *pool, unsigned int count);
void send_pool_free(struct send_pool *pool);

/* Takes the message over, unless it fails. */
int send_message(struct stream *stream, struct event *message);
int send_control(struct stream *stream, enum message_type type);
/* Posts what the window and the free buffers allow. */
void send_progress(struct stream *stream);
void send_completed(struct messenger *messenger, const struct ibv_wc *wc);
void send_fail_all(struct stream *stream, int error);
/* Takes back the buffers of a QP that is about to be destroyed. */
void send_forget_qp(struct messenger *messenger, const struct ibv_qp *qp);

#endif
