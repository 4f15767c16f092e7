// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <limits.h>

#include "base/error.h"
#include "fabric/port.h"
#include "message/pool.h"

/* A receive's ID holds its buffer's index, and above that its pool's ID. */
#define INDEX_BITS 24

struct pool {
	uint32_t id;
	int slot;
	struct ibv_srq *srq;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	uint8_t *memory;

	LIST_ENTRY(pool) entry;
	uint32_t spare_count;
	uint32_t spares[];
};

struct pool_slot {
	uint32_t next;
	uint32_t id;
	struct pool *pool;
};

void pools_init(struct pools *pools, size_t buffer_size)
{
	pools->buffer_size = buffer_size;
	pools->by_id = TABLE_OF(struct pool_slot, id, INT_MAX);
}

void pools_free(struct pools *pools)
{
	table_free(&pools->by_id);
}

static struct pool *find_pool(struct pools *pools, uint32_t id)
{
	int index;

	if (pools->recent && pools->recent->id == id)
		return pools->recent;
	index = table_find(&pools->by_id, &(struct pool_slot){ .id = id });
	pools->recent = index < 0 ? NULL : ((struct pool_slot *)table_item(&pools->by_id, index))->pool;
	return pools->recent;
}

static int post(const struct pools *pools, struct pool *pool, uint32_t index)
{
	size_t size = pools->buffer_size;
	struct ibv_sge sge = { (uintptr_t)pool->memory + index * size, size, pool->mr->lkey };
	struct ibv_recv_wr *bad, wr = {
		.wr_id = RECEIVE_WR_ID | (uint64_t)pool->id << INDEX_BITS | index,
		.sg_list = &sge, .num_sge = 1,
	};

	return pool->srq ? ibv_post_srq_recv(pool->srq, &wr, &bad) :
			   ibv_post_recv(pool->qp, &wr, &bad);
}

static int allocate(struct pools *pools, struct pool *pool, struct ibv_pd *pd, uint32_t count,
		    const char *setting)
{
	pool->memory = calloc(count, pools->buffer_size);
	if (!pool->memory || table_reserve(&pools->by_id) < 0)
		return fail(-ENOMEM, "no memory for %s buffers", setting);
	pool->mr = ibv_reg_mr(pd, pool->memory, count * pools->buffer_size, IBV_ACCESS_LOCAL_WRITE);
	if (!pool->mr)
		return fail_pinning("cannot register %zu KiB of %s buffers on %s",
				    count * pools->buffer_size / 1024, setting,
				    device_name(pd->context));
	do {
		pool->id = ++pools->last_id;
	} while (find_pool(pools, pool->id));
	pool->slot = table_add(&pools->by_id, &(struct pool_slot){ .id = pool->id, .pool = pool });
	return 0;
}

int pool_create(struct pools *pools, struct ibv_pd *pd, struct ibv_srq *srq, struct ibv_qp *qp,
		uint32_t count, struct pool **pool)
{
	struct pool *new = calloc(1, sizeof(*new) + count * sizeof(*new->spares));
	const char *setting = srq ? "srq_depth" : "recv_depth";
	int err = new ? allocate(pools, new, pd, count, setting) : no_memory();

	if (err) {
		free(new ? new->memory : NULL);
		free(new);
		return err;
	}
	new->srq = srq;
	new->qp = qp;
	*pool = new;
	for (uint32_t i = 0; i < count; i++) {
		errno = post(pools, new, i);
		if (errno)
			return fail_errno("cannot post %s receives", setting);
	}
	return 0;
}

void pool_destroy(struct pools *pools, struct pool *pool)
{
	if (!pool)
		return;
	if (pool->spare_count)
		LIST_REMOVE(pool, entry);
	pools->recent = NULL;
	table_remove(&pools->by_id, pool->slot);
	ibv_dereg_mr(pool->mr);
	free(pool->memory);
	free(pool);
}

static uint32_t index_of(const struct ibv_wc *wc)
{
	return wc->wr_id & ((1U << INDEX_BITS) - 1);
}

const uint8_t *pools_buffer(struct pools *pools, const struct ibv_wc *wc)
{
	const struct pool *pool = find_pool(pools, wc->wr_id >> INDEX_BITS);

	return pool ? pool->memory + index_of(wc) * pools->buffer_size : NULL;
}

void pools_return(struct pools *pools, const struct ibv_wc *wc)
{
	struct pool *pool = find_pool(pools, wc->wr_id >> INDEX_BITS);

	/* A QP in the error state would only flush it again. */
	if (!pool || (pool->qp && wc->status))
		return;
	if (!pool->spare_count)
		LIST_INSERT_HEAD(&pools->with_spares, pool, entry);
	pool->spares[pool->spare_count++] = index_of(wc);
}

void pools_repost(struct pools *pools)
{
	struct pool *pool, *next;

	LIST_FOREACH_SAFE(pool, &pools->with_spares, entry, next) {
		while (pool->spare_count && !post(pools, pool, pool->spares[pool->spare_count - 1]))
			pool->spare_count--;
		if (!pool->spare_count)
			LIST_REMOVE(pool, entry);
	}
}
