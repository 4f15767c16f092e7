/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The registered memory of messages. An adapter that stands by gets its share when first used. */
#ifndef JOB_MESSAGE_BUFFERS_H
#define JOB_MESSAGE_BUFFERS_H

#include "conn/link.h"
#include "message/pool.h"

struct adapter_buffers {
	struct ibv_mr *send_mr;		/* NULL until the adapter is in use */
	struct pool *srq_pool, *xrc_pool;
	unsigned int receives;		/* of all its pools */
	bool has_had_qp;		/* until then its CQ need not be polled */
};

struct buffers {
	struct fabric *fabric;
	size_t size;			/* of each, header included */
	uint8_t *send_memory;
	struct pools pools;
	size_t pinned;			/* of the program's own memory */
	struct adapter_buffers adapters[PORTS_MAX];
};

/* Call buffers_free() whether or not it fails. */
int buffers_init(struct buffers *buffers, struct fabric *fabric);
void buffers_free(struct buffers *buffers);
/* Sees to it that receives are posted for the link's QP. */
int buffers_add_link(struct buffers *buffers, struct link *link);
/* Once its QP is destroyed. */
void buffers_remove_link(struct buffers *buffers, struct link *link);

/*
 * Registers the program's memory for one RDMA write, or returns NULL at pin_limit or if the
 * kernel will not. Nothing is cached, so the program may unmap memory as it likes.
 */
struct ibv_mr *buffers_pin(struct buffers *buffers, const struct link *link, const void *start,
			   size_t len, int access);
void buffers_unpin(struct buffers *buffers, struct ibv_mr *mr);

static inline struct adapter_buffers *buffers_of(struct buffers *buffers,
						 const struct adapter *adapter)
{
	return &buffers->adapters[adapter - buffers->fabric->adapters];
}

#endif
