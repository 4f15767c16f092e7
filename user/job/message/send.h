/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Every frame passes through its stream's queue, where only THROTTLE and UNTHROTTLE overtake.
 * Frames take turns among the QPs of a connection, and carry a sequence number by which the
 * receiver restores their order. A frame has arrived once it is acknowledged, or is in the pipe.
 */
#ifndef JOB_MESSAGE_SEND_H
#define JOB_MESSAGE_SEND_H

#include "message/frame.h"
#include "message/stream.h"

#define ANY_LINK (-1)

/* A frame, with as many further ones as its data needs; or an RDMA write. */
struct send {
	TAILQ_ENTRY(send) entry;
	void (*done)(struct stream *stream, struct send *send, int status);
	const uint8_t *data;
	size_t left;
	uint32_t charged, pending;	/* frames that count against the window; that are out */
	int link;
	uint8_t type, fields_len;
	struct {
		struct ibv_mr *mr;	/* of @data, or NULL for frames */
		uint64_t address;
		uint32_t rkey;
	} write;
	uint8_t fields[FIELDS_MAX];
};

struct send_buffer {
	SLIST_ENTRY(send_buffer) entry;
	struct ibv_qp *qp;		/* NULL while free */
	struct xrc_share *share;
	struct stream *stream;		/* these two are NULL once the connection has closed */
	struct send *send;
	uint32_t generation;		/* exposes completions of a QP that is gone */
	uint32_t posted;		/* in ticks of the tail watch */
	int link;
};

/* What all streams share. */
struct send_pool {
	struct send_buffer *buffers;
	unsigned int free_count;
	unsigned int reserve;		/* for streams that have none, whatever peers are stopped */

	SLIST_HEAD(, send_buffer) free;
	TAILQ_HEAD(, stream) blocked;
};

int send_pool_init(struct send_pool *pool, unsigned int count);
void send_pool_free(struct send_pool *pool);

/* The frame's data must stay until @done, which may be called before send_enqueue() returns. */
void send_init(struct send *send, struct frame *frame,
	       void (*done)(struct stream *stream, struct send *send, int status));
/* Unless some of it has left, gives the frame, which then points into @fields. */
bool send_take_back(const struct send *send, struct frame *frame, uint8_t fields[FIELDS_MAX]);
/* In the place of that one. */
void send_set_frame(struct send *send, struct frame *frame);
void send_enqueue(struct stream *stream, struct send *send);
/* One without data. Fails the connection if there is no memory. */
void send_frame(struct stream *stream, struct frame *frame, int link);
/* Posts what the window and the free buffers, or the pipe, allow. */
void send_progress(struct stream *stream);
void send_completed(struct messenger *messenger, const struct ibv_wc *wc);
void send_fail_all(struct stream *stream, int error);
/* Takes back the buffers of a QP that is about to be destroyed. */
void send_forget_qp(struct messenger *messenger, const struct ibv_qp *qp);

#endif
