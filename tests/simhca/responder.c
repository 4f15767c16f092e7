// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The half of an RC QP that executes requests, in the order of their PSNs.
 * Each step returns SIMHCA_ACK, or the NAK that the request has earned.
 */
#include "verbs.h"

static void answer(struct simhca_qp *qp, enum simhca_opcode opcode, u32 psn)
{
	struct simhca_packet *packet = simhca_rc_packet(qp, opcode, psn, 0);

	if (!packet)
		return;
	packet->hdr.rnr_timer = qp->attr.min_rnr_timer;
	simhca_enqueue(packet, SIMHCA_STAGE_SEND, simhca_qp_port(qp));
}

static bool has_receive(struct simhca_qp *qp)
{
	if (!qp->resp.recv)
		qp->resp.recv = simhca_take_receive(qp);
	return qp->resp.recv;
}

static void complete_receive(struct simhca_qp *qp, const struct simhca_headers *hdr)
{
	struct simhca_wr *wr = qp->resp.recv;

	wr->wc.byte_len = hdr->offset + hdr->length;
	wr->wc.src_qp = qp->attr.dest_qp_num;
	wr->wc.slid = hdr->slid;
	wr->wc.sl = hdr->sl;
	if (hdr->opcode == SIMHCA_WRITE)
		wr->wc.opcode = IB_WC_RECV_RDMA_WITH_IMM;
	if (hdr->flags & SIMHCA_IMMEDIATE) {
		wr->wc.wc_flags = IB_WC_WITH_IMM;
		wr->wc.ex.imm_data = hdr->immediate;
	} else if (hdr->flags & SIMHCA_INVALIDATE) {
		wr->wc.wc_flags = IB_WC_WITH_INVALIDATE;
		wr->wc.ex.invalidate_rkey = hdr->rkey;
	}
	if (hdr->flags & SIMHCA_SOLICITED)
		wr->flags |= IB_SEND_SOLICITED;
	qp->resp.recv = NULL;
	simhca_complete(qp, wr, false);
}

static enum simhca_opcode execute_send(struct simhca_qp *qp, const struct simhca_packet *packet)
{
	const struct simhca_headers *hdr = &packet->hdr;
	struct simhca_wr *wr;

	if (!has_receive(qp))
		return SIMHCA_NAK_NOT_READY;
	wr = qp->resp.recv;
	if ((u64)hdr->offset + hdr->length > wr->length) {
		wr->wc.status = IB_WC_LOC_LEN_ERR;
		return SIMHCA_NAK_INVALID;
	}
	if (!simhca_scatter(wr, hdr->offset, packet->payload, hdr->length)) {
		wr->wc.status = IB_WC_LOC_PROT_ERR;
		return SIMHCA_NAK_OPERATION;
	}
	if (hdr->flags & SIMHCA_INVALIDATE && !simhca_mr_invalidate(qp->ib.pd, hdr->rkey))
		return SIMHCA_NAK_ACCESS;
	if (hdr->flags & SIMHCA_LAST)
		complete_receive(qp, hdr);
	return SIMHCA_ACK;
}

static enum simhca_opcode execute_write(struct simhca_qp *qp, const struct simhca_packet *packet)
{
	const struct simhca_headers *hdr = &packet->hdr;

	if (!(qp->attr.qp_access_flags & IB_ACCESS_REMOTE_WRITE))
		return SIMHCA_NAK_ACCESS;
	if (hdr->flags & SIMHCA_IMMEDIATE && !has_receive(qp))
		return SIMHCA_NAK_NOT_READY;
	if (!simhca_mr_write(qp->ib.pd, hdr->rkey, IB_ACCESS_REMOTE_WRITE,
			     hdr->remote_addr + hdr->offset, packet->payload, hdr->length))
		return SIMHCA_NAK_ACCESS;
	if (hdr->flags & SIMHCA_IMMEDIATE)
		complete_receive(qp, hdr);
	return SIMHCA_ACK;
}

static enum simhca_opcode execute_read(struct simhca_qp *qp, const struct simhca_headers *hdr)
{
	u32 count = simhca_packets_for(qp, hdr->read_length), mtu = simhca_path_mtu(qp);
	struct simhca_packet *response;
	u32 i;

	if (!qp->attr.max_dest_rd_atomic || count > SIMHCA_WINDOW)
		return SIMHCA_NAK_INVALID;
	if (!(qp->attr.qp_access_flags & IB_ACCESS_REMOTE_READ))
		return SIMHCA_NAK_ACCESS;

	for (i = 0; i < count; i++) {
		response = simhca_rc_packet(qp, SIMHCA_READ_RESPONSE, hdr->psn + i,
					    min(mtu, hdr->read_length - i * mtu));
		if (!response)
			break;
		if (!simhca_mr_read(qp->ib.pd, hdr->rkey, IB_ACCESS_REMOTE_READ,
				    hdr->remote_addr + hdr->offset + i * mtu, response->payload,
				    response->hdr.length)) {
			kfree(response);
			return SIMHCA_NAK_ACCESS;
		}
		simhca_enqueue(response, SIMHCA_STAGE_SEND, simhca_qp_port(qp));
	}
	if (simhca_psn_diff(hdr->psn + count, qp->resp.expected) > 0)
		qp->resp.expected = hdr->psn + count;
	return SIMHCA_ACK;
}

static enum simhca_opcode execute(struct simhca_qp *qp, const struct simhca_packet *packet)
{
	const struct simhca_headers *hdr = &packet->hdr;
	enum simhca_opcode result;

	/* This is what ends a connection whose ends disagree about its MTU. */
	if (hdr->length > simhca_path_mtu(qp) ||
	    (hdr->length < simhca_path_mtu(qp) && !(hdr->flags & SIMHCA_LAST)))
		return SIMHCA_NAK_INVALID;
	result = hdr->opcode == SIMHCA_SEND ? execute_send(qp, packet) : execute_write(qp, packet);
	if (result == SIMHCA_ACK)
		qp->resp.expected++;
	return result;
}

void simhca_responder_receive(struct simhca_qp *qp, const struct simhca_packet *packet)
{
	const struct simhca_headers *hdr = &packet->hdr;
	struct simhca_responder *resp = &qp->resp;
	s32 ahead = simhca_psn_diff(hdr->psn, resp->expected);
	enum simhca_opcode result = SIMHCA_ACK;

	if (qp->attr.qp_state == IB_QPS_RTR && !resp->established) {
		resp->established = true;
		simhca_qp_event(qp, IB_EVENT_COMM_EST);
	}
	if (ahead > 0) {
		if (!resp->nak_sent)
			answer(qp, SIMHCA_NAK_SEQUENCE, resp->expected);
		resp->nak_sent = true;
		return;
	}

	/* A repeated read is executed again, and any other repeat only acknowledged. */
	if (hdr->opcode == SIMHCA_READ)
		result = execute_read(qp, hdr);
	else if (!ahead)
		result = execute(qp, packet);
	if (!ahead)
		resp->nak_sent = result != SIMHCA_ACK;

	if (result == SIMHCA_ACK) {
		if (hdr->flags & SIMHCA_ACK_REQUEST && hdr->opcode != SIMHCA_READ)
			answer(qp, SIMHCA_ACK, resp->expected);
		return;
	}
	answer(qp, result, hdr->psn);
	if (result == SIMHCA_NAK_NOT_READY)
		return;
	/* A receive that has failed tells its owner by itself. */
	if (!resp->recv || !resp->recv->wc.status)
		simhca_qp_event(qp, result == SIMHCA_NAK_ACCESS ? IB_EVENT_QP_ACCESS_ERR :
								  IB_EVENT_QP_REQ_ERR);
	simhca_qp_fail(qp);
}
