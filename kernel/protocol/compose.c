// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Builds each outgoing message from a CEP's state, so that none is stored for resending. */
#include <linux/minmax.h>
#include <linux/string.h>

#include "compose.h"

/*
 * A transaction's ID is its sender's to choose, and Linux ends it with the communication ID.
 * A REQ has these bits inverted there if its sender will try again with a lower MTU.
 */
#define TID_LOWERS_MTU	0x4d545500U

/* What a REQ and a REP both say. */
static void describe_qp(struct cep_msg *msg, const struct cep_terms *terms)
{
	msg->qpn = terms->local_qpn;
	msg->qkey = terms->local_qkey;
	msg->eecn = terms->local_eecn;
	msg->psn = terms->recv_psn;
	msg->ece = terms->ece;
	msg->responder_resources = terms->responder_resources;
	msg->initiator_depth = terms->initiator_depth;
	msg->rnr_retry_count = terms->remote_rnr_retry_count;
	msg->flow_control = terms->flow_control;
	msg->srq = terms->srq;
}

static void compose_request(struct cep_msg *msg, const struct cep_conn *conn)
{
	const struct cep_terms *terms = &conn->terms;

	describe_qp(msg, terms);
	msg->receiver_id = 0;
	msg->receiver_eecn = terms->remote_eecn;
	msg->transport = terms->transport;
	msg->receiver_time = terms->remote_time;
	msg->sender_time = terms->local_time;
	msg->retry_count = terms->retry_count;
	msg->cm_retries = terms->cm_retries;
	msg->mtu = terms->mtu;
	cep_route_to_wire(&msg->primary, &conn->path, conn->inbound_lid);
	if (conn->has_alternate)
		cep_route_to_wire(&msg->alternate, conn->alternate, 0);

	/* An XRC initiator receives nothing, and its target sends nothing. */
	if (terms->transport == CEP_TRANSPORT_XRC) {
		msg->responder_resources = 0;
		msg->retry_count = 0;
		msg->rnr_retry_count = 0;
		msg->srq = false;
	}
}

static void compose_reply(struct cep_msg *msg, const struct cep_terms *terms, u8 ack_delay)
{
	describe_qp(msg, terms);
	msg->ack_delay = ack_delay;
	msg->failover = terms->failover;
	if (terms->transport == CEP_TRANSPORT_XRC) {
		msg->eecn = msg->qpn;
		msg->qpn = 0;
		msg->initiator_depth = 0;
		msg->flow_control = false;
		msg->srq = true;
	}
}

/* A transaction's ID is chosen by the side that opens it. */
static bool opened_here(const struct cep_conn *conn, enum cep_message kind)
{
	if (kind == CEP_MSG_DREP || kind == CEP_MSG_APR)
		return false;
	return kind == CEP_MSG_DREQ || !conn->terms.passive;
}

static u64 transaction_id(const struct cep_conn *conn, const struct cep_adapter *adapter,
			  enum cep_message kind)
{
	bool marked = !conn->terms.fixed_mtu && kind != CEP_MSG_DREQ && kind != CEP_MSG_SIDR_REQ;

	if (!opened_here(conn, kind))
		return conn->terms.remote_tid;
	return (u64)adapter->tid_high << 32 | (conn->local_id ^ (marked ? TID_LOWERS_MTU : 0));
}

bool cep_request_lowers_mtu(const struct cep_msg *msg)
{
	return (u32)msg->tid == (msg->sender_id ^ TID_LOWERS_MTU);
}

void cep_compose(struct cep_msg *msg, const struct cep_conn *conn,
		 const struct cep_adapter *adapter, const struct cep_effects *effects)
{
	const struct cep_terms *terms = &conn->terms;

	memset(msg, 0, sizeof(*msg));
	msg->kind = effects->send;
	msg->tid = transaction_id(conn, adapter, msg->kind);
	msg->sender_id = conn->local_id;
	msg->receiver_id = terms->remote_id;
	msg->guid = adapter->guid;
	msg->service_id = conn->service_id;
	msg->pkey = conn->pkey;
	msg->reason = effects->reason;
	msg->about = effects->about;
	msg->absence = effects->absence;

	switch (msg->kind) {
	case CEP_MSG_REQ:
		compose_request(msg, conn);
		break;
	case CEP_MSG_REP:
		compose_reply(msg, terms, adapter->ack_delay);
		break;
	case CEP_MSG_MRA:
		msg->sender_time = terms->delay;
		msg->about = conn->state == CEP_STATE_REQ_RCVD ? CEP_ABOUT_REQ :
			     conn->state == CEP_STATE_REP_RCVD ? CEP_ABOUT_REP : CEP_ABOUT_OTHER;
		break;
	case CEP_MSG_LAP:
		msg->receiver_time = terms->remote_time;
		cep_route_to_wire(&msg->alternate, conn->alternate, 0);
		fallthrough;
	case CEP_MSG_DREQ:
		msg->qpn = terms->transport == CEP_TRANSPORT_RD ? terms->remote_eecn :
								  terms->remote_qpn;
		break;
	}
}

void cep_compose_refusal(struct cep_msg *answer, const struct cep_msg *msg, u16 reason)
{
	static const u8 answers[CEP_MSG_CLASS_PORT_INFO + 1] = {
		[CEP_MSG_REQ]			= CEP_MSG_REJ,
		[CEP_MSG_REP]			= CEP_MSG_REJ,
		[CEP_MSG_DREQ]			= CEP_MSG_DREP,
		[CEP_MSG_SIDR_REQ]		= CEP_MSG_SIDR_REP,
		[CEP_MSG_LAP]			= CEP_MSG_APR,
		[CEP_MSG_CLASS_PORT_INFO]	= CEP_MSG_CLASS_PORT_INFO,
	};

	*answer = (struct cep_msg){
		.kind = answers[msg->kind],
		.tid = msg->tid,
		.sender_id = msg->receiver_id,
		.receiver_id = msg->sender_id,
		.service_id = msg->service_id,
		.about = msg->kind == CEP_MSG_REP ? CEP_ABOUT_REP : CEP_ABOUT_REQ,
		.reason = reason,
	};
}

void cep_compose_deferral(struct cep_msg *answer, const struct cep_msg *msg, u64 time_us)
{
	cep_compose_refusal(answer, msg, 0);
	answer->kind = CEP_MSG_MRA;
	/* Linux replaces its timeout with ours. */
	answer->sender_time = max(cep_us_to_code(time_us), msg->receiver_time);
}

bool cep_compose_for_unmatched(struct cep_msg *answer, const struct cep_msg *msg)
{
	static const u8 reasons[CEP_MSG_CLASS_PORT_INFO + 1] = {
		[CEP_MSG_REQ]		= CEP_REJ_NO_LISTENER,
		[CEP_MSG_REP]		= CEP_REJ_BAD_COMM_ID,
		[CEP_MSG_SIDR_REQ]	= CEP_SIDR_NO_SERVICE,
		[CEP_MSG_LAP]		= CEP_APR_BAD_COMM_ID,
	};

	cep_compose_refusal(answer, msg, msg->kind == CEP_MSG_CLASS_PORT_INFO ?
					 msg->reason : reasons[msg->kind]);
	return answer->kind != CEP_MSG_NONE;
}

bool cep_request_is_viable(struct cep_msg *answer, const struct cep_msg *msg, u8 max_mtu)
{
	/* The ARI of an MTU reject names the largest acceptable, in its first four bits. */
	static const u8 mtu_info[CEP_MTU_MAX + 1] = { 0x00, 0x10, 0x20, 0x30, 0x40, 0x50 };

	if (msg->transport == CEP_TRANSPORT_UNKNOWN) {
		cep_compose_refusal(answer, msg, CEP_REJ_BAD_TRANSPORT);
		return false;
	}
	if (msg->mtu < CEP_MTU_MIN || msg->mtu > max_mtu) {
		cep_compose_refusal(answer, msg, CEP_REJ_BAD_MTU);
		answer->info = &mtu_info[max_mtu];
		answer->info_len = 1;
		return false;
	}
	return true;
}
