/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Which attributes a QP takes on each step to RTS, and their values. libucm builds on this too:
 * the kernel's verbs and libibverbs name the members alike, and number the bits alike.
 * The includer defines CEP_VERBS_QP_ATTR as its structure and CEP_VERBS() as its prefix.
 */
#ifndef CEP_PROTOCOL_QP_H
#define CEP_PROTOCOL_QP_H

#include <rdma/ib_user_cep.h>

#define CEP_MIN_RNR_TIMER	12	/* 0.64 ms */

static inline bool cep_qp_is_xrc(const struct cep_qp_attr *qp, bool target)
{
	return qp->transport == CEP_TRANSPORT_XRC && !!(qp->flags & CEP_QP_PASSIVE) == target;
}

/* Each returns a mask. Paths, the MTU and the ack timeout's value are the caller's to add. */
static inline int cep_qp_fill_access(const struct cep_qp_attr *qp, CEP_VERBS_QP_ATTR *attr)
{
	attr->qp_access_flags = CEP_VERBS(ACCESS_REMOTE_WRITE);
	if (qp->responder_resources)
		attr->qp_access_flags |= CEP_VERBS(ACCESS_REMOTE_READ) |
					 CEP_VERBS(ACCESS_REMOTE_ATOMIC);
	return CEP_VERBS(QP_ACCESS_FLAGS);
}

static inline int cep_qp_fill_rtr(const struct cep_qp_attr *qp, CEP_VERBS_QP_ATTR *attr)
{
	int mask = CEP_VERBS(QP_AV) | CEP_VERBS(QP_PATH_MTU) | CEP_VERBS(QP_DEST_QPN) |
		   CEP_VERBS(QP_RQ_PSN);

	attr->dest_qp_num = qp->remote_qpn;
	attr->rq_psn = qp->recv_psn;
	if (qp->transport != CEP_TRANSPORT_RC && !cep_qp_is_xrc(qp, true))
		return mask;
	attr->max_dest_rd_atomic = qp->responder_resources;
	attr->min_rnr_timer = CEP_MIN_RNR_TIMER;
	return mask | CEP_VERBS(QP_MAX_DEST_RD_ATOMIC) | CEP_VERBS(QP_MIN_RNR_TIMER);
}

static inline int cep_qp_fill_rearm(const struct cep_qp_attr *qp, CEP_VERBS_QP_ATTR *attr)
{
	if (!(qp->flags & CEP_QP_ALTERNATE))
		return 0;
	attr->path_mig_state = CEP_VERBS(MIG_REARM);
	return CEP_VERBS(QP_PATH_MIG_STATE);
}

static inline int cep_qp_fill_rts(const struct cep_qp_attr *qp, CEP_VERBS_QP_ATTR *attr)
{
	int mask = CEP_VERBS(QP_SQ_PSN) | cep_qp_fill_rearm(qp, attr);

	attr->sq_psn = qp->send_psn;
	if (qp->transport == CEP_TRANSPORT_RC || qp->transport == CEP_TRANSPORT_XRC)
		mask |= CEP_VERBS(QP_TIMEOUT);
	if (qp->transport != CEP_TRANSPORT_RC && !cep_qp_is_xrc(qp, false))
		return mask;
	attr->retry_cnt = qp->retry_count;
	attr->rnr_retry = qp->rnr_retry_count;
	attr->max_rd_atomic = qp->initiator_depth;
	return mask | CEP_VERBS(QP_RETRY_CNT) | CEP_VERBS(QP_RNR_RETRY) |
	       CEP_VERBS(QP_MAX_QP_RD_ATOMIC);
}

#endif
