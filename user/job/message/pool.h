/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Receive buffers: a pool for each SRQ, and for each QP that has none. */
#ifndef JOB_MESSAGE_POOL_H
#define JOB_MESSAGE_POOL_H

#include <bsd/sys/queue.h>
#include <infiniband/verbs.h>

#include "base/table.h"

/* Set in the ID of every receive, and of no send. */
#define RECEIVE_WR_ID (1ULL << 63)

struct pool;

struct pools {
	size_t buffer_size;
	struct table by_id;
	struct pool *recent;		/* the last that was found */
	uint32_t last_id;

	LIST_HEAD(, pool) with_spares;	/* those that have buffers to post again */
};

void pools_init(struct pools *pools, size_t buffer_size);
void pools_free(struct pools *pools);

/* Fills @srq or @qp. Even after a failure, destroy that before any *@pool. */
int pool_create(struct pools *pools, struct ibv_pd *pd, struct ibv_srq *srq, struct ibv_qp *qp,
		uint32_t count, struct pool **pool);
void pool_destroy(struct pools *pools, struct pool *pool);

/* The buffer of a completed receive, or NULL if its pool is gone. */
const uint8_t *pools_buffer(struct pools *pools, const struct ibv_wc *wc);
/* The buffer stays off its queue until pools_repost(). */
void pools_return(struct pools *pools, const struct ibv_wc *wc);
void pools_repost(struct pools *pools);

#endif
