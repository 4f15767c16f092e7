// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "conn_match.h"

/* Such a REJ has no receiver ID, which mlx4 may map to an unrelated connection's. */
static bool withdraws_request(const struct cep_msg *reject)
{
	return reject->reason == CEP_REJ_TIMEOUT && reject->about != CEP_ABOUT_REQ;
}

/* Whether @msg, which bears conn->local_id or was found by its sender's ID, is about @conn. */
bool cep_matches(const struct cep_conn *conn, const struct cep_msg *msg)
{
	const struct cep_terms *terms = &conn->terms;
	bool rd = terms->transport == CEP_TRANSPORT_RD;

	if (msg->kind == CEP_MSG_SIDR_REQ || msg->kind == CEP_MSG_SIDR_REP)
		return cep_is_in(conn, CEP_SET(SIDR_REQ_SENT) | CEP_SET(SIDR_REQ_RCVD));
	/* Even after an MRA: the peer may have discarded that request and taken a repeat. */
	if (conn->state == CEP_STATE_REQ_SENT)
		return msg->kind == CEP_MSG_REP || msg->kind == CEP_MSG_MRA ||
		       (msg->kind == CEP_MSG_REJ && !withdraws_request(msg));
	if (!cep_is_in(conn, CEP_KNOWS_PEER | CEP_SET(TIMEWAIT)) ||
	    msg->sender_id != terms->remote_id)
		return false;
	/* IBTA 12.7.37: the QP number confirms what the IDs say. */
	if (msg->kind == CEP_MSG_DREQ || msg->kind == CEP_MSG_LAP)
		return msg->qpn == (rd ? terms->local_eecn : terms->local_qpn);
	return true;
}

/*
 * Whether @msg, which bears no ID of ours, comes from @conn's peer. That may use an ID again as
 * soon as it has finished with it, so a CEP that is @finished knows only the very same REQ.
 */
bool cep_matches_sender(const struct cep_conn *conn, const struct cep_msg *msg, bool finished)
{
	const struct cep_terms *terms = &conn->terms;

	if (finished && (msg->qpn != terms->remote_qpn || msg->psn != terms->send_psn))
		return false;
	return terms->remote_id == msg->sender_id && terms->remote_guid == msg->guid;
}

/* The QP and EE context that a REQ, or a REP for @transport, would connect. */
struct cep_remote_qp cep_remote_qp_of(const struct cep_msg *msg, u8 transport)
{
	bool xrc_target = msg->kind == CEP_MSG_REP && transport == CEP_TRANSPORT_XRC;

	return (struct cep_remote_qp){
		.qpn = xrc_target ? msg->eecn : msg->qpn,
		.eecn = transport == CEP_TRANSPORT_RD ? msg->eecn : 0,
	};
}
