// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Moves simulated work requests: UD as datagrams, RC and XRC reliably and in order. */
#include <errno.h>
#include <time.h>

#include "queue.h"

#define GRH_SIZE 40

struct datagram {
	struct sim_end to;
	uint16_t pkey;
	uint32_t qpn;
	uint8_t payload[256];
};

enum outcome { DELIVERED, STALLED, NOT_READY, UNREACHABLE, REFUSED };

/* The QPs that have sends. */
static LIST_HEAD(, sim_qp) busy;

static bool alive(struct ibv_context *context)
{
	return !sim_faults[process_of(context)];
}

static uint16_t pkey_of(const struct sim_qp *qp)
{
	return qp->device->ports[qp->attr.port_num - 1].pkeys[qp->attr.pkey_index];
}

static bool accepts(const struct sim_qp *qp, const struct sim_end *to, uint16_t pkey)
{
	return qp && qp->attr.qp_state >= IBV_QPS_RTR && qp->attr.qp_state != IBV_QPS_ERR &&
	       (!qp->owner || alive(qp->owner->context)) && to->arrives &&
	       to->device == qp->device && to->port + 1 == qp->attr.port_num &&
	       sim_pkeys_match(pkey, pkey_of(qp));
}

/* A packet of the full MTU gets there, and its acknowledgement back. */
static bool connected(const struct sim_qp *qp, const struct sim_qp *target)
{
	struct sim_end to, back;

	return !sim_route(qp->device, &qp->attr.ah_attr, &to) &&
	       accepts(target, &to, pkey_of(qp)) && 128 << qp->attr.path_mtu <= to.mtu &&
	       !sim_route(target->device, &target->attr.ah_attr, &back) &&
	       accepts(qp, &back, pkey_of(target));
}

static bool receive(struct work_queue *queue, struct ibv_cq *cq, const struct sim_qp *qp,
		    const void *bytes, size_t len)
{
	size_t offset = qp->type == IBV_QPT_UD ? GRH_SIZE : 0;
	struct work *work = queue_pop(queue);

	if (!work)
		return false;
	assert(offset + len <= work->sge.length);
	memcpy((char *)memory_at(work->sge.addr) + offset, bytes, len);
	sim.bytes_sent += (long)len;
	sim.longest_send = MAX(sim.longest_send, (long)len);
	work->wc.opcode = IBV_WC_RECV;
	work->wc.byte_len = offset + len;
	work->wc.qp_num = qp->number;
	cq_complete(cq, work, IBV_WC_SUCCESS);
	return true;
}

static void deliver_datagram(void *bytes, size_t len)
{
	struct datagram *datagram = bytes;
	struct sim_qp *qp = qp_by_number(datagram->qpn);

	if (accepts(qp, &datagram->to, datagram->pkey) && qp->type == IBV_QPT_UD && qp->owner)
		receive(&qp->receives, qp->owner->recv_cq, qp, datagram->payload,
			len - offsetof(struct datagram, payload));
}

static enum outcome attempt(struct sim_qp *qp, const struct work *work)
{
	struct sim_qp *target = qp_by_number(qp->attr.dest_qp_num);
	const void *bytes = memory_at(work->sge.addr);
	struct sim_srq *srq;
	struct ibv_cq *cq;

	sim.early_sends += target && target->attr.qp_state == IBV_QPS_INIT;
	if (!target || !connected(qp, target))
		return UNREACHABLE;
	assert(target->attr.dest_qp_num == qp->number && target->attr.rq_psn == qp->attr.sq_psn);
	assert(target->attr.path_mtu == qp->attr.path_mtu);
	if (work->wr.opcode == IBV_WR_RDMA_WRITE) {
		if (sim.stalled_writes)
			return STALLED;
		if (!(target->attr.qp_access_flags & IBV_ACCESS_REMOTE_WRITE) ||
		    (target->owner &&
		     !sim_mr_allows(target->owner->pd, work->wr.wr.rdma.rkey,
				    work->wr.wr.rdma.remote_addr, work->sge.length,
				    IBV_ACCESS_REMOTE_WRITE)))
			return REFUSED;
		sim.bytes_written += work->sge.length;
		memcpy(memory_at(work->wr.wr.rdma.remote_addr), bytes, work->sge.length);
		return DELIVERED;
	}
	if (target->type == IBV_QPT_XRC_RECV) {
		srq = srq_by_number(work->wr.qp_type.xrc.remote_srqn);
		if (!srq || srq->domain != target->domain || !alive(srq->ibv.context))
			return REFUSED;
		cq = srq->cq;
	} else {
		assert(target->owner);
		srq = (struct sim_srq *)target->owner->srq;
		cq = target->owner->recv_cq;
	}
	return receive(srq ? &srq->receives : &target->receives, cq, target, bytes,
		       work->sge.length) ? DELIVERED : NOT_READY;
}

static void complete_send(struct sim_qp *qp, enum ibv_wc_status status)
{
	cq_complete(qp->owner->send_cq, queue_pop(&qp->sends), status);
	if (!qp->sends.count)
		LIST_REMOVE(qp, busy_entry);
	qp->give_up_ms = 0;
}

void transport_flush(struct sim_qp *qp)
{
	qp->attr.qp_state = IBV_QPS_ERR;
	while (qp->sends.count)
		complete_send(qp, IBV_WC_WR_FLUSH_ERR);
	while (qp->receives.count)
		cq_complete(qp->owner->recv_cq, queue_pop(&qp->receives), IBV_WC_WR_FLUSH_ERR);
}

void transport_forget(struct sim_qp *qp)
{
	if (qp->sends.count)
		LIST_REMOVE(qp, busy_entry);
	queue_clear(&qp->sends);
	queue_clear(&qp->receives);
}

static bool out_of_retries(struct sim_qp *qp)
{
	uint64_t timeout = (qp->attr.retry_cnt + 1) * (4096ULL << qp->attr.timeout) / 1000000;
	struct timespec now;
	uint64_t now_ms;

	if (qp->attr.retry_cnt == 7)	/* for ever, as on soft-RoCE */
		return false;
	clock_gettime(CLOCK_MONOTONIC, &now);
	now_ms = now.tv_sec * 1000ULL + now.tv_nsec / 1000000;
	qp->give_up_ms = qp->give_up_ms ?: now_ms + timeout;
	return now_ms >= qp->give_up_ms;
}

static void run_sends(struct sim_qp *qp)
{
	while (qp->sends.count && qp->number != sim.stalled_qpn && alive(qp->owner->context)) {
		enum outcome outcome = attempt(qp, STAILQ_FIRST(&qp->sends.list));

		sim.rnr_waits += outcome == NOT_READY;
		if (outcome == NOT_READY || outcome == STALLED ||
		    (outcome == UNREACHABLE && !out_of_retries(qp)))
			return;
		complete_send(qp, outcome == DELIVERED ? IBV_WC_SUCCESS :
				  outcome == REFUSED   ? IBV_WC_REM_INV_REQ_ERR :
							 IBV_WC_RETRY_EXC_ERR);
		if (outcome != DELIVERED)
			transport_flush(qp);
	}
}

void queues_progress(void)
{
	struct sim_qp *qp, *next;

	LIST_FOREACH_SAFE(qp, &busy, busy_entry, next)
		run_sends(qp);
}

static struct work *new_work(uint64_t id, const struct ibv_sge *sge, const struct ibv_pd *pd)
{
	struct work *work = calloc(1, sizeof(*work));

	assert(work && sim_mr_allows(pd, sge->lkey, sge->addr, sge->length, 0));
	work->wc.wr_id = id;
	work->sge = *sge;
	return work;
}

static void send_datagram(struct sim_qp *qp, struct work *work)
{
	struct datagram datagram = { .pkey = pkey_of(qp), .qpn = work->wr.wr.ud.remote_qpn };
	const struct sim_ah *ah = (struct sim_ah *)work->wr.wr.ud.ah;
	struct ibv_qp *handle = qp->owner;

	/* As on soft-RoCE, a GID that is gone stops the QP. */
	if (sim_route(qp->device, &ah->attr, &datagram.to) == -ENODATA ||
	    qp->attr.qp_state == IBV_QPS_ERR || sim.fail_datagrams) {
		sim.qp_errors++;
		sim.fail_datagrams -= !!sim.fail_datagrams;
		cq_complete(handle->send_cq, work, IBV_WC_LOC_QP_OP_ERR);
		transport_flush(qp);
		return;
	}
	sim.unroutable += !datagram.to.arrives;
	memcpy(datagram.payload, memory_at(work->sge.addr), work->sge.length);
	if (alive(handle->context))
		sim_carry(true, deliver_datagram, &datagram,
			  offsetof(struct datagram, payload) + work->sge.length);
	cq_complete(handle->send_cq, work, IBV_WC_SUCCESS);
}

static int post_send(struct ibv_qp *handle, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	LOCKED();
	struct sim_qp *qp = ((struct sim_handle *)handle)->qp;
	struct work *work;

	*bad = wr;
	if (!qp)
		return VERBS_EINVAL;
	assert(qp->attr.qp_state >= IBV_QPS_RTS && !wr->next && wr->num_sge == 1);
	assert(!(wr->send_flags & IBV_SEND_INLINE) ||
	       wr->sg_list->length <= qp->attr.cap.max_inline_data);
	work = new_work(wr->wr_id, wr->sg_list, handle->pd);
	work->wr = *wr;
	if (qp->type == IBV_QPT_UD) {
		send_datagram(qp, work);
		return 0;
	}
	if (!qp->sends.count)
		LIST_INSERT_HEAD(&busy, qp, busy_entry);
	queue_push(&qp->sends, work);
	if (qp->attr.qp_state == IBV_QPS_ERR)
		transport_flush(qp);
	run_sends(qp);
	return 0;
}

static int post_recv(struct ibv_qp *handle, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	LOCKED();
	struct sim_qp *qp = ((struct sim_handle *)handle)->qp;

	*bad = wr;
	if (!qp || handle->srq)
		return VERBS_EINVAL;
	queue_push(&qp->receives, new_work(wr->wr_id, wr->sg_list, handle->pd));
	if (qp->receives.count == 1)
		queues_progress();
	return 0;
}

static int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	struct work_queue *receives = &((struct sim_srq *)srq)->receives;

	LOCKED();

	*bad = wr;
	queue_push(receives, new_work(wr->wr_id, wr->sg_list, srq->pd));
	if (receives->count == 1)
		queues_progress();
	return 0;
}

void transport_install(struct ibv_context_ops *ops)
{
	ops->post_send = post_send;
	ops->post_recv = post_recv;
	ops->post_srq_recv = post_srq_recv;
}
