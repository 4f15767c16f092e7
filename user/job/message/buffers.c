// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "message/buffers.h"
#include "message/frame.h"

#define CACHE_LINE 64

static int fill_srq(struct buffers *buffers, struct adapter *adapter, struct ibv_srq *srq,
		    struct pool **pool)
{
	int depth = buffers->fabric->env->settings.srq_depth, err;

	if (!srq || *pool)
		return 0;
	err = pool_create(&buffers->pools, adapter->pd, srq, NULL, depth, pool);
	buffers_of(buffers, adapter)->receives += *pool ? depth : 0;
	return err;
}

static int use_adapter(struct buffers *buffers, struct adapter *adapter)
{
	struct adapter_buffers *ours = buffers_of(buffers, adapter);
	int err = fill_srq(buffers, adapter, adapter->srq, &ours->srq_pool) ?:
		  fill_srq(buffers, adapter, adapter->xrc_srq, &ours->xrc_pool);

	if (err || ours->send_mr)
		return err;
	ours->send_mr = ibv_reg_mr(adapter->pd, buffers->send_memory,
				   buffers->fabric->env->settings.send_buffers * buffers->size, 0);
	if (!ours->send_mr)
		return fail_pinning("cannot register send_buffers on %s",
				    device_name(adapter->context));
	return 0;
}

/* Twice what is posted, since a QP that is gone may have left completions behind. */
static int make_room_in_cq(struct adapter *adapter, const struct settings *settings,
			   unsigned int receives)
{
	int needed = settings->send_buffers + 2 * (int)receives;

	if (needed <= adapter->recv_cq->cqe)
		return 0;
	if (needed > adapter->limits.max_cqe)
		return fail(-ENOSPC, "a CQ of %s is too small for another QP of recv_depth=%d",
			    device_name(adapter->context), settings->recv_depth);
	errno = ibv_resize_cq(adapter->recv_cq, MIN(2 * needed, adapter->limits.max_cqe));
	if (errno)
		return fail_pinning("cannot enlarge the CQ of %s (see cq_depth)",
				    device_name(adapter->context));
	return 0;
}

int buffers_add_link(struct buffers *buffers, struct link *link)
{
	const struct settings *settings = &buffers->fabric->env->settings;
	struct adapter *adapter = link->port->adapter;
	struct adapter_buffers *ours = buffers_of(buffers, adapter);
	struct ibv_qp *qp = link->pub.qp;
	int err = use_adapter(buffers, adapter);
	struct pool *pool = NULL;

	ours->has_had_qp = true;
	if (err || qp->qp_type != IBV_QPT_RC || qp->srq)
		return err;
	err = make_room_in_cq(adapter, settings, ours->receives + settings->recv_depth) ?:
	      pool_create(&buffers->pools, qp->pd, NULL, qp, settings->recv_depth, &pool);
	link->context = pool;
	ours->receives += pool ? settings->recv_depth : 0;
	return err;
}

void buffers_remove_link(struct buffers *buffers, struct link *link)
{
	if (!link->context)
		return;
	buffers_of(buffers, link->port->adapter)->receives -=
		buffers->fabric->env->settings.recv_depth;
	pool_destroy(&buffers->pools, link->context);
	link->context = NULL;
}

struct ibv_mr *buffers_pin(struct buffers *buffers, const struct link *link, const void *start,
			   size_t len, int access)
{
	struct ibv_mr *mr = NULL;

	if (buffers->pinned + len <= (size_t)buffers->fabric->env->settings.pin_limit)
		mr = ibv_reg_mr(link->port->adapter->pd, (void *)start, len, access);
	buffers->pinned += mr ? len : 0;
	return mr;
}

void buffers_unpin(struct buffers *buffers, struct ibv_mr *mr)
{
	if (!mr)
		return;
	buffers->pinned -= mr->length;
	ibv_dereg_mr(mr);
}

int buffers_init(struct buffers *buffers, struct fabric *fabric)
{
	const struct settings *settings = &fabric->env->settings;
	int err = 0;

	buffers->fabric = fabric;
	buffers->size = roundup(HEADER_SIZE + FIELDS_MAX + piece_size(fabric->env), CACHE_LINE);
	pools_init(&buffers->pools, buffers->size);
	buffers->send_memory = calloc(settings->send_buffers, buffers->size);
	if (!buffers->send_memory)
		return fail(-ENOMEM, "no memory for send_buffers");
	for (unsigned int i = 0; i < fabric->rail_count && !err; i++)
		err = use_adapter(buffers, fabric->ports[i].adapter);
	return err;
}

void buffers_free(struct buffers *buffers)
{
	for (unsigned int i = 0; buffers->fabric && i < buffers->fabric->adapter_count; i++) {
		struct adapter_buffers *ours = &buffers->adapters[i];

		adapter_destroy_srqs(&buffers->fabric->adapters[i]);
		pool_destroy(&buffers->pools, ours->srq_pool);
		pool_destroy(&buffers->pools, ours->xrc_pool);
		if (ours->send_mr)
			ibv_dereg_mr(ours->send_mr);
	}
	pools_free(&buffers->pools);
	free(buffers->send_memory);
}
