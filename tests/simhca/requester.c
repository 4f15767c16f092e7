// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The half of an RC QP that sends requests, and goes back to the first that was lost. */
#include "verbs.h"

#define ACK_INTERVAL		(SIMHCA_WINDOW / 4)
#define RNR_RETRY_FOR_EVER	7
/* 268 ms. Real adapters have a floor too, and an emulated peer is often this late. */
#define MIN_ACK_TIMEOUT		16

static void start_timer(struct simhca_qp *qp, u64 ns)
{
	unsigned long delay = nsecs_to_jiffies(ns) + 1;

	qp->req.timing = true;
	qp->req.deadline = jiffies + delay;
	mod_delayed_work(simhca_wq, &qp->timer, delay);
}

static u64 ack_timeout_ns(const struct simhca_qp *qp)
{
	return 4096ULL << max_t(u8, qp->attr.timeout, MIN_ACK_TIMEOUT);
}

/* From 2, the codes stand for 20, 30, 40, 60, 80 microseconds and so on. Zero is the longest. */
static u64 rnr_timer_ns(u8 code)
{
	code = code % 32 ?: 32;
	return (code & 1 ? 15000ULL : 10000ULL) << (code / 2);
}

static struct simhca_wr *oldest(struct simhca_qp *qp)
{
	return list_first_entry_or_null(&qp->req.started, struct simhca_wr, node);
}

static u32 end_of(const struct simhca_wr *wr)
{
	return wr->rc.psn + wr->rc.packets;
}

static void fail(struct simhca_qp *qp, struct simhca_wr *wr, enum ib_wc_status status)
{
	wr->wc.status = status;
	simhca_qp_fail(qp);
}

static void note_progress(struct simhca_requester *req, u32 unacked)
{
	if (simhca_psn_diff(unacked, req->unacked) <= 0)
		return;
	req->unacked = unacked;
	if (simhca_psn_diff(req->next, unacked) < 0)
		req->next = unacked;
	req->timeouts = 0;
	req->rnr_naks = 0;
	req->rewound = false;
	req->paused = false;
	req->timing = false;
}

/*
 * Completes what lies before @psn. Only its responses complete a read, so this
 * stops at one that still lacks some, and then returns false.
 */
static bool acknowledge(struct simhca_qp *qp, u32 psn)
{
	struct simhca_requester *req = &qp->req;
	struct simhca_wr *wr;

	while ((wr = oldest(qp))) {
		if (wr->opcode != IB_WR_RDMA_READ)
			note_progress(req, simhca_psn_diff(psn, end_of(wr)) < 0 ? psn : end_of(wr));
		if (simhca_psn_diff(req->unacked, end_of(wr)) < 0)
			break;
		req->reads -= wr->opcode == IB_WR_RDMA_READ;
		list_del(&wr->node);
		simhca_complete(qp, wr, false);
	}
	return simhca_psn_diff(psn, req->unacked) <= 0;
}

static bool may_start(struct simhca_qp *qp, const struct simhca_wr *wr)
{
	/* Earlier requests may yet need the key, to be sent again. */
	if (wr->opcode == IB_WR_LOCAL_INV)
		return !oldest(qp);
	if (wr->flags & IB_SEND_FENCE)
		return !qp->req.reads;
	return wr->opcode != IB_WR_RDMA_READ || !qp->req.reads ||
	       qp->req.reads < qp->attr.max_rd_atomic;
}

/* Gives the next request its PSNs, or does its work if that is local. */
static bool start_next(struct simhca_qp *qp)
{
	struct simhca_wr *wr = simhca_queue_peek(&qp->sq);
	struct simhca_requester *req = &qp->req;
	bool ok = true;

	if (!wr || !may_start(qp, wr))
		return false;
	list_add_tail(&simhca_queue_take(&qp->sq)->node, &req->started);
	wr->rc.psn = req->end;

	if (wr->opcode == IB_WR_REG_MR)
		ok = simhca_mr_register(qp->ib.pd, wr->key, wr->rc.access);
	else if (wr->opcode == IB_WR_LOCAL_INV)
		ok = simhca_mr_invalidate(qp->ib.pd, wr->key);
	else
		wr->rc.packets = simhca_packets_for(qp, wr->length);
	if (wr->opcode == IB_WR_RDMA_READ)
		ok = req->reads++ < qp->attr.max_rd_atomic;
	req->end = end_of(wr);

	if (ok)
		acknowledge(qp, req->unacked);
	else
		fail(qp, wr, IB_WC_LOC_QP_OP_ERR);
	return ok;
}

static u8 last_packet_flags(const struct simhca_wr *wr)
{
	u8 flags = SIMHCA_LAST | SIMHCA_ACK_REQUEST;

	if (wr->opcode == IB_WR_SEND_WITH_IMM || wr->opcode == IB_WR_RDMA_WRITE_WITH_IMM)
		flags |= SIMHCA_IMMEDIATE;
	if (wr->opcode == IB_WR_SEND_WITH_INV)
		flags |= SIMHCA_INVALIDATE;
	if (wr->flags & IB_SEND_SOLICITED)
		flags |= SIMHCA_SOLICITED;
	return flags;
}

/* A long read is asked for in parts, so that the window holds for responses too. */
static void send_packet(struct simhca_qp *qp, struct simhca_wr *wr)
{
	struct simhca_requester *req = &qp->req;
	bool read = wr->opcode == IB_WR_RDMA_READ;
	u32 mtu = simhca_path_mtu(qp), psn = req->next;
	u32 offset = (psn - wr->rc.psn) * mtu;
	u32 length = min(wr->length - offset, read ? ACK_INTERVAL * mtu : mtu);
	struct simhca_packet *packet;

	if (psn != req->sent)
		simhca_qp_port(qp)->resent++;
	req->next += simhca_packets_for(qp, length);
	if (simhca_psn_diff(req->next, req->sent) > 0)
		req->sent = req->next;

	if (read)
		packet = simhca_rc_packet(qp, SIMHCA_READ, psn, 0);
	else if (wr->wc.opcode == IB_WC_SEND)
		packet = simhca_rc_packet(qp, SIMHCA_SEND, psn, length);
	else
		packet = simhca_rc_packet(qp, SIMHCA_WRITE, psn, length);
	if (!packet)
		return;
	if (!simhca_gather(wr, offset, packet->payload, packet->hdr.length)) {
		kfree(packet);
		fail(qp, wr, IB_WC_LOC_PROT_ERR);
		return;
	}
	packet->hdr.remote_addr = wr->rc.remote_addr;
	packet->hdr.rkey = wr->key;
	packet->hdr.offset = offset;
	packet->hdr.read_length = length;
	packet->hdr.immediate = wr->immediate;
	if (req->next == end_of(wr))
		packet->hdr.flags |= last_packet_flags(wr);
	else if (psn % ACK_INTERVAL == 0)
		packet->hdr.flags |= SIMHCA_ACK_REQUEST;
	simhca_enqueue(packet, SIMHCA_STAGE_SEND, simhca_qp_port(qp));
}

static struct simhca_wr *request_at(struct simhca_qp *qp, u32 psn)
{
	struct simhca_wr *wr;

	list_for_each_entry(wr, &qp->req.started, node)
		if (simhca_psn_diff(psn, end_of(wr)) < 0)
			return wr;
	return NULL;
}

void simhca_requester_send(struct simhca_qp *qp)
{
	struct simhca_requester *req = &qp->req;
	struct simhca_wr *wr;

	while (qp->attr.qp_state == IB_QPS_RTS && !req->paused &&
	       simhca_psn_diff(req->next, req->unacked) < SIMHCA_WINDOW) {
		wr = request_at(qp, req->next);
		if (wr)
			send_packet(qp, wr);
		else if (!start_next(qp))
			break;
	}
	if (!req->timing && req->unacked != req->sent && qp->attr.timeout)
		start_timer(qp, ack_timeout_ns(qp));
}

void simhca_requester_rewind(struct simhca_qp *qp)
{
	qp->req.next = qp->req.unacked;
	qp->req.paused = false;
	qp->req.timing = false;
	simhca_schedule(qp);
}

static void take_response(struct simhca_qp *qp, const struct simhca_packet *packet)
{
	struct simhca_requester *req = &qp->req;
	u32 mtu = simhca_path_mtu(qp), offset;
	struct simhca_wr *wr = oldest(qp);

	offset = (req->unacked - wr->rc.psn) * mtu;
	if (wr->opcode != IB_WR_RDMA_READ || packet->hdr.length != min(mtu, wr->length - offset)) {
		fail(qp, wr, IB_WC_BAD_RESP_ERR);
	} else if (!simhca_scatter(wr, offset, packet->payload, packet->hdr.length)) {
		fail(qp, wr, IB_WC_LOC_PROT_ERR);
	} else {
		note_progress(req, req->unacked + 1);
		acknowledge(qp, req->unacked);
	}
}

static void wait_for_receiver(struct simhca_qp *qp, u8 timer)
{
	struct simhca_requester *req = &qp->req;

	if (req->paused)
		return;
	if (qp->attr.rnr_retry != RNR_RETRY_FOR_EVER && req->rnr_naks++ == qp->attr.rnr_retry) {
		fail(qp, oldest(qp), IB_WC_RNR_RETRY_EXC_ERR);
		return;
	}
	req->paused = true;
	req->timeouts = 0;
	start_timer(qp, rnr_timer_ns(timer));
}

/* The packet is about the oldest request. */
static void obey(struct simhca_qp *qp, const struct simhca_packet *packet)
{
	switch (packet->hdr.opcode) {
	case SIMHCA_READ_RESPONSE:
		take_response(qp, packet);
		break;
	case SIMHCA_NAK_NOT_READY:
		wait_for_receiver(qp, packet->hdr.rnr_timer);
		break;
	case SIMHCA_NAK_SEQUENCE:
		simhca_requester_rewind(qp);
		break;
	case SIMHCA_NAK_INVALID:
		fail(qp, oldest(qp), IB_WC_REM_INV_REQ_ERR);
		break;
	case SIMHCA_NAK_ACCESS:
		fail(qp, oldest(qp), IB_WC_REM_ACCESS_ERR);
		break;
	case SIMHCA_NAK_OPERATION:
		fail(qp, oldest(qp), IB_WC_REM_OP_ERR);
		break;
	}
}

void simhca_requester_receive(struct simhca_qp *qp, const struct simhca_packet *packet)
{
	struct simhca_requester *req = &qp->req;
	s32 ahead = simhca_psn_diff(packet->hdr.psn, req->unacked);
	u32 psn = req->unacked + ahead;

	if (ahead < 0 || simhca_psn_diff(psn, req->sent) > 0)
		return;
	if (acknowledge(qp, psn)) {
		if (psn != req->sent)
			obey(qp, packet);
	} else if (!req->rewound) {
		req->rewound = true;
		simhca_requester_rewind(qp);
	}
	simhca_schedule(qp);
}

static void time_out(struct simhca_qp *qp)
{
	if (qp->req.paused || qp->req.timeouts++ < qp->attr.retry_cnt)
		simhca_requester_rewind(qp);
	else if (qp->attr.path_mig_state == IB_MIG_ARMED)
		simhca_rc_migrate(qp);
	else
		fail(qp, oldest(qp), IB_WC_RETRY_EXC_ERR);
}

void simhca_requester_timer(struct work_struct *work)
{
	struct simhca_qp *qp = container_of(work, struct simhca_qp, timer.work);

	mutex_lock(&simhca_lock);
	if (qp->attr.qp_state == IB_QPS_RTS && qp->req.timing &&
	    time_after_eq(jiffies, qp->req.deadline))
		time_out(qp);
	mutex_unlock(&simhca_lock);
}
