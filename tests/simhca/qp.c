// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Queue pairs and their states. UC and XRC initiator QPs go through the
 * states, so that a CM's attributes are checked, but carry nothing.
 */
#include "verbs.h"

#define QP_NUMBERS	XA_LIMIT(2, IB_MULTICAST_QPN - 1)
#define MAX_RETRIES	7
#define MAX_TIMER	31

void simhca_qp_event(struct simhca_qp *qp, enum ib_event_type type)
{
	struct ib_event event = { .device = qp->ib.device, .element.qp = &qp->ib, .event = type };

	if (qp->ib.event_handler)
		qp->ib.event_handler(&event, qp->ib.qp_context);
}

/* Oldest first, receives last. */
static struct simhca_wr *take_unfinished(struct simhca_qp *qp)
{
	struct simhca_wr *wr = list_first_entry_or_null(&qp->req.started, struct simhca_wr, node);

	if (wr) {
		list_del(&wr->node);
		return wr;
	}
	wr = simhca_queue_take(&qp->sq);
	if (!wr)
		swap(wr, qp->resp.recv);
	return wr ?: simhca_queue_take(&qp->rq);
}

/* A request that caused the error has its status already. */
static void flush(struct simhca_qp *qp)
{
	struct simhca_wr *wr;

	while ((wr = take_unfinished(qp))) {
		wr->wc.status = wr->wc.status ?: IB_WC_WR_FLUSH_ERR;
		simhca_complete(qp, wr, false);
	}
}

void simhca_qp_fail(struct simhca_qp *qp)
{
	if (qp->attr.qp_state == IB_QPS_ERR)
		return;
	WRITE_ONCE(qp->attr.qp_state, IB_QPS_ERR);
	flush(qp);
	if (qp->ib.srq)
		simhca_qp_event(qp, IB_EVENT_QP_LAST_WQE_REACHED);
}

/* Does what can be done with the requests that are posted. */
void simhca_qp_serve(struct simhca_qp *qp)
{
	if (qp->attr.qp_state == IB_QPS_ERR)
		flush(qp);
	else if (qp->attr.qp_state != IB_QPS_RTS)
		return;
	else if (qp->ib.qp_type == IB_QPT_RC)
		simhca_requester_send(qp);
	else
		simhca_ud_send(qp);
}

static void reset(struct simhca_qp *qp)
{
	struct simhca_wr *wr;

	WRITE_ONCE(qp->attr.qp_state, IB_QPS_RESET);
	while ((wr = take_unfinished(qp))) {
		atomic_dec(&wr->queue->used);
		kfree(wr);
	}
	simhca_forget_completions(&qp->ib);
	qp->attr.path_mig_state = IB_MIG_MIGRATED;
	qp->resp = (struct simhca_responder) {};
	qp->req = (struct simhca_requester) {};
	INIT_LIST_HEAD(&qp->req.started);
}

static int assign_number(struct simhca_qp *qp)
{
	struct simhca_dev *dev = simhca_dev(qp->ib.device);
	struct simhca_qp **slot;

	switch (qp->ib.qp_type) {
	case IB_QPT_SMI:
	case IB_QPT_GSI:
		qp->ib.qp_num = qp->ib.qp_type == IB_QPT_GSI;
		slot = &simhca_qp_port(qp)->mad_qps[qp->ib.qp_num];
		if (*slot)
			return -EBUSY;
		*slot = qp;
		return 0;
	case IB_QPT_RC:
	case IB_QPT_UC:
	case IB_QPT_UD:
	case IB_QPT_XRC_INI:
		return xa_alloc_cyclic(&dev->qps, &qp->ib.qp_num, qp, QP_NUMBERS, &dev->next_qpn,
				       GFP_NOIO);
	default:
		return -EOPNOTSUPP;
	}
}

static int create_qp(struct ib_qp *ib, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct simhca_qp *qp = simhca_qp(ib);
	struct ib_qp_cap *cap = &init->cap;
	int ret;

	if (init->create_flags)
		return -EOPNOTSUPP;
	if (init->srq) {
		cap->max_recv_wr = 0;
		cap->max_recv_sge = 0;
	}
	if (max(cap->max_send_wr, cap->max_recv_wr) > SIMHCA_MAX_WR ||
	    max(cap->max_send_sge, cap->max_recv_sge) > SIMHCA_MAX_SGE ||
	    cap->max_inline_data > SIMHCA_MAX_INLINE)
		return -EINVAL;

	qp->attr.cap = *cap;
	qp->attr.port_num = init->port_num;
	qp->signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	simhca_queue_init(&qp->sq, ib->pd, cap->max_send_wr, cap->max_send_sge);
	simhca_queue_init(&qp->rq, ib->pd, cap->max_recv_wr, cap->max_recv_sge);
	INIT_LIST_HEAD(&qp->scheduled);
	INIT_LIST_HEAD(&qp->req.started);
	INIT_DELAYED_WORK(&qp->timer, simhca_requester_timer);

	mutex_lock(&simhca_lock);
	ret = assign_number(qp);
	mutex_unlock(&simhca_lock);
	return min(ret, 0);
}

static bool path_is_valid(const struct rdma_ah_attr *ah)
{
	return rdma_ah_get_dlid(ah) && ah->sl <= 15;
}

static bool attr_is_valid(struct simhca_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	struct ib_device *ib = qp->ib.device;
	int bad = ~IB_QP_ATTR_STANDARD_BITS;

	if (attr->qp_state == IB_QPS_SQD)
		bad |= IB_QP_STATE;
	if (!rdma_is_port_valid(ib, attr->port_num))
		bad |= IB_QP_PORT;
	if (attr->pkey_index >= SIMHCA_PKEYS)
		bad |= IB_QP_PKEY_INDEX;
	if (!path_is_valid(&attr->ah_attr))
		bad |= IB_QP_AV;
	if (!path_is_valid(&attr->alt_ah_attr) || !rdma_is_port_valid(ib, attr->alt_port_num) ||
	    attr->alt_pkey_index >= SIMHCA_PKEYS || attr->alt_timeout > MAX_TIMER)
		bad |= IB_QP_ALT_PATH;
	if (ib_mtu_enum_to_int(attr->path_mtu) < 0)
		bad |= IB_QP_PATH_MTU;
	if (attr->timeout > MAX_TIMER)
		bad |= IB_QP_TIMEOUT;
	if (attr->min_rnr_timer > MAX_TIMER)
		bad |= IB_QP_MIN_RNR_TIMER;
	if (attr->retry_cnt > MAX_RETRIES)
		bad |= IB_QP_RETRY_CNT;
	if (attr->rnr_retry > MAX_RETRIES)
		bad |= IB_QP_RNR_RETRY;
	if (attr->max_rd_atomic > SIMHCA_MAX_READS)
		bad |= IB_QP_MAX_QP_RD_ATOMIC;
	if (attr->max_dest_rd_atomic > SIMHCA_MAX_READS)
		bad |= IB_QP_MAX_DEST_RD_ATOMIC;
	/* Only the adapter arms a QP, and only one that has somewhere to go. */
	if (attr->path_mig_state != IB_MIG_MIGRATED &&
	    (attr->path_mig_state != IB_MIG_REARM ||
	     !(mask & IB_QP_ALT_PATH || qp->attr.alt_port_num)))
		bad |= IB_QP_PATH_MIG_STATE;
	return !(mask & bad);
}

static void set_paths(struct simhca_qp *qp, const struct ib_qp_attr *from, int mask)
{
	struct ib_qp_attr *to = &qp->attr;

	if (mask & IB_QP_PORT)
		to->port_num = from->port_num;
	if (mask & IB_QP_PKEY_INDEX)
		to->pkey_index = from->pkey_index;
	if (mask & IB_QP_AV) {
		to->ah_attr = from->ah_attr;
		to->ah_attr.grh.sgid_attr = NULL;
	}
	if (mask & IB_QP_PATH_MTU)
		to->path_mtu = from->path_mtu;
	if (mask & IB_QP_TIMEOUT)
		to->timeout = from->timeout;
	if (mask & IB_QP_ALT_PATH) {
		to->alt_ah_attr = from->alt_ah_attr;
		to->alt_ah_attr.grh.sgid_attr = NULL;
		to->alt_port_num = from->alt_port_num;
		to->alt_pkey_index = from->alt_pkey_index;
		to->alt_timeout = from->alt_timeout;
	}
	if (mask & IB_QP_PATH_MIG_STATE) {
		if (from->path_mig_state == IB_MIG_MIGRATED && to->path_mig_state == IB_MIG_ARMED)
			simhca_rc_migrate(qp);
		to->path_mig_state = from->path_mig_state;
	}
}

static void set_transport(struct simhca_qp *qp, const struct ib_qp_attr *from, int mask)
{
	struct ib_qp_attr *to = &qp->attr;

	if (mask & IB_QP_QKEY)
		to->qkey = from->qkey;
	if (mask & IB_QP_ACCESS_FLAGS)
		to->qp_access_flags = from->qp_access_flags;
	if (mask & IB_QP_DEST_QPN)
		to->dest_qp_num = from->dest_qp_num & IB_QPN_MASK;
	if (mask & IB_QP_RETRY_CNT)
		to->retry_cnt = from->retry_cnt;
	if (mask & IB_QP_RNR_RETRY)
		to->rnr_retry = from->rnr_retry;
	if (mask & IB_QP_MIN_RNR_TIMER)
		to->min_rnr_timer = from->min_rnr_timer;
	if (mask & IB_QP_MAX_QP_RD_ATOMIC)
		to->max_rd_atomic = from->max_rd_atomic;
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC)
		to->max_dest_rd_atomic = from->max_dest_rd_atomic;
	if (mask & IB_QP_RQ_PSN)
		qp->resp.expected = from->rq_psn;
	if (mask & IB_QP_SQ_PSN) {
		qp->req.unacked = from->sq_psn;
		qp->req.next = from->sq_psn;
		qp->req.sent = from->sq_psn;
		qp->req.end = from->sq_psn;
	}
}

static int modify_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct simhca_qp *qp = simhca_qp(ib);
	enum ib_qp_state from, to;
	int ret = -EINVAL;

	mutex_lock(&simhca_lock);
	from = qp->attr.qp_state;
	/* After a send has failed, ib_mad takes its QP to be in SQE. */
	if (mask & IB_QP_CUR_STATE && from == IB_QPS_RTS && attr->cur_qp_state == IB_QPS_SQE)
		from = IB_QPS_SQE;
	to = mask & IB_QP_STATE ? attr->qp_state : qp->attr.qp_state;

	if (to <= IB_QPS_ERR && ib_modify_qp_is_ok(from, to, ib->qp_type, mask) &&
	    attr_is_valid(qp, attr, mask)) {
		set_paths(qp, attr, mask);
		set_transport(qp, attr, mask);
		if (to == IB_QPS_RESET)
			reset(qp);
		else if (to == IB_QPS_ERR)
			simhca_qp_fail(qp);
		else
			WRITE_ONCE(qp->attr.qp_state, to);
		ret = 0;
	}
	mutex_unlock(&simhca_lock);
	return ret;
}

static int query_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask,
		    struct ib_qp_init_attr *init)
{
	struct simhca_qp *qp = simhca_qp(ib);

	mutex_lock(&simhca_lock);
	*attr = qp->attr;
	attr->cur_qp_state = attr->qp_state;
	attr->sq_psn = qp->req.next & IB_QPN_MASK;
	attr->rq_psn = qp->resp.expected & IB_QPN_MASK;
	mutex_unlock(&simhca_lock);

	*init = (struct ib_qp_init_attr) {
		.cap = attr->cap,
		.qp_type = ib->qp_type,
		.sq_sig_type = qp->signal_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
	};
	return 0;
}

static int destroy_qp(struct ib_qp *ib, struct ib_udata *udata)
{
	struct simhca_qp *qp = simhca_qp(ib);

	mutex_lock(&simhca_lock);
	if (ib->qp_num > 1)
		xa_erase(&simhca_dev(ib->device)->qps, ib->qp_num);
	else
		simhca_qp_port(qp)->mad_qps[ib->qp_num] = NULL;
	simhca_detach_all(qp);
	reset(qp);
	simhca_unschedule(qp);
	mutex_unlock(&simhca_lock);
	cancel_delayed_work_sync(&qp->timer);
	return 0;
}

#ifdef SIMHCA_NO_CORE_QP
static struct ib_qp *allocate_qp(struct ib_pd *pd, struct ib_qp_init_attr *init,
				 struct ib_udata *udata)
{
	struct simhca_qp *qp;
	int ret;

	if (!pd)
		return ERR_PTR(-EOPNOTSUPP);
	qp = kzalloc(sizeof(*qp), GFP_KERNEL);
	if (!qp)
		return ERR_PTR(-ENOMEM);
	qp->ib.device = pd->device;
	qp->ib.pd = pd;
	qp->ib.qp_type = init->qp_type;
	ret = create_qp(&qp->ib, init, udata);
	if (!ret)
		return &qp->ib;
	kfree(qp);
	return ERR_PTR(ret);
}

static int free_qp(struct ib_qp *ib, struct ib_udata *udata)
{
	destroy_qp(ib, udata);
	kfree(simhca_qp(ib));
	return 0;
}
#endif

const struct ib_device_ops simhca_qp_ops = {
	.modify_qp = modify_qp,
	.query_qp = query_qp,
#ifdef SIMHCA_NO_CORE_QP
	.create_qp = allocate_qp,
	.destroy_qp = free_qp,
#else
	.create_qp = create_qp,
	.destroy_qp = destroy_qp,

	INIT_RDMA_OBJ_SIZE(ib_qp, simhca_qp, ib),
#endif
};
