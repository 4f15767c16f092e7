/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Which CEP a message is about, and by what a CEP can be found in each state. */
#ifndef CEP_CONN_MATCH_H
#define CEP_CONN_MATCH_H

#include "conn.h"

struct cep_remote_qp {
	u32 qpn;
	u32 eecn;
};

bool cep_matches(const struct cep_conn *conn, const struct cep_msg *msg);
bool cep_matches_sender(const struct cep_conn *conn, const struct cep_msg *msg, bool finished);
struct cep_remote_qp cep_remote_qp_of(const struct cep_msg *msg, u8 transport);

/* Kept through timewait, so that a late repeat of the REQ is not taken for a new one. */
static inline bool cep_holds_remote_id(const struct cep_conn *conn)
{
	return (conn->terms.passive || conn->terms.peer_to_peer) &&
	       cep_is_in(conn, CEP_KNOWS_PEER | CEP_SET(TIMEWAIT) | CEP_SET(SIDR_REQ_RCVD));
}

/* Once the peer has said that it is leaving, its QP is free to come back. */
static inline bool cep_holds_remote_qp(const struct cep_conn *conn)
{
	return cep_is_in(conn, CEP_KNOWS_PEER & ~(CEP_SET(DREQ_RCVD) | CEP_SET(PEER_GONE)));
}

/* RD connects end-to-end contexts, and any number of them may share a QP. */
static inline bool cep_holds_local_qp(const struct cep_conn *conn, bool reuse_qp)
{
	u32 states = (CEP_KNOWS_PEER | CEP_SET(REQ_SENT) | CEP_SET(TIMEWAIT)) &
		     ~(reuse_qp ? CEP_DISCONNECTING | CEP_SET(TIMEWAIT) : 0);

	return !cep_obeys(conn, SHARED_QPS) && conn->terms.local_qpn &&
	       conn->terms.transport != CEP_TRANSPORT_RD && cep_is_in(conn, states);
}

#endif
