// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Completion queues, and the completions that a fault keeps from them. */
#include "verbs.h"

struct simhca_cq {
	struct ib_cq ib;
	spinlock_t lock; /* the rest */
	struct list_head done;
	int count;
	enum ib_cq_notify_flags armed;
};

static LIST_HEAD(withheld);
static size_t withheld_count;

static struct simhca_cq *to_cq(struct ib_cq *cq)
{
	return container_of(cq, struct simhca_cq, ib);
}

static void report_full(struct ib_cq *cq)
{
	struct ib_event event = { .device = cq->device, .element.cq = cq, .event = IB_EVENT_CQ_ERR };

	WARN_ONCE(!cq->uobject, "completion queue overrun\n");
	if (cq->event_handler)
		cq->event_handler(&event, cq->cq_context);
}

static void push(struct simhca_wr *wr)
{
	struct ib_qp *qp = wr->wc.qp;
	bool is_receive = wr->wc.opcode & IB_WC_RECV;
	bool solicited = wr->wc.status || (is_receive && wr->flags & IB_SEND_SOLICITED);
	struct simhca_cq *cq = to_cq(is_receive ? qp->recv_cq : qp->send_cq);
	bool full, notify = false;

	spin_lock_irq(&cq->lock);
	full = cq->count == cq->ib.cqe;
	if (!full) {
		list_add_tail(&wr->node, &cq->done);
		cq->count++;
		notify = cq->armed & IB_CQ_NEXT_COMP || (cq->armed && solicited);
	}
	if (notify)
		cq->armed = 0;
	spin_unlock_irq(&cq->lock);

	if (full) {
		kfree(wr);
		report_full(&cq->ib);
	} else if (notify) {
		/* Handlers expect an interrupt, after which the softirqs that they raise run. */
		local_bh_disable();
		cq->ib.comp_handler(&cq->ib, cq->ib.cq_context);
		local_bh_enable();
	}
}

/* Takes over @wr, which is on no list. */
void simhca_complete(struct simhca_qp *qp, struct simhca_wr *wr, bool withhold)
{
	lockdep_assert_held(&simhca_lock);
	atomic_dec(&wr->queue->used);
	wr->wc.qp = &qp->ib;
	wr->wc.port_num = qp->attr.port_num;

	if (!wr->wc.status && !(wr->flags & IB_SEND_SIGNALED)) {
		kfree(wr);
	} else if (withhold && !simhca_dev(qp->ib.device)->leaving) {
		list_add_tail(&wr->node, &withheld);
		withheld_count++;
	} else {
		push(wr);
	}
}

/* Releases those of one device, or all if @only is NULL. */
void simhca_release_completions(const struct ib_device *only)
{
	struct simhca_wr *wr, *next;

	list_for_each_entry_safe(wr, next, &withheld, node) {
		if (!only || wr->wc.qp->device == only) {
			list_del(&wr->node);
			withheld_count--;
			push(wr);
		}
	}
}

/* Returns how many went. */
static int purge(struct list_head *list, const struct ib_qp *qp)
{
	struct simhca_wr *wr, *next;
	int count = 0;

	list_for_each_entry_safe(wr, next, list, node) {
		if (wr->wc.qp == qp) {
			list_del(&wr->node);
			kfree(wr);
			count++;
		}
	}
	return count;
}

static void purge_cq(struct ib_cq *ib, const struct ib_qp *qp)
{
	struct simhca_cq *cq = to_cq(ib);

	spin_lock_irq(&cq->lock);
	cq->count -= purge(&cq->done, qp);
	spin_unlock_irq(&cq->lock);
}

/* No completion may name a QP that has been reset or destroyed. */
void simhca_forget_completions(const struct ib_qp *qp)
{
	withheld_count -= purge(&withheld, qp);
	purge_cq(qp->send_cq, qp);
	if (qp->recv_cq)
		purge_cq(qp->recv_cq, qp);
}

size_t simhca_withheld_completions(void)
{
	return withheld_count;
}

static int create_cq(struct ib_cq *ib, const struct ib_cq_init_attr *attr,
		     SIMHCA_CREATE_CQ_USER_ARG)
{
	struct simhca_cq *cq = to_cq(ib);

	if (attr->flags)
		return -EOPNOTSUPP;
	if (!attr->cqe || attr->cqe > SIMHCA_MAX_CQE)
		return -EINVAL;
	spin_lock_init(&cq->lock);
	INIT_LIST_HEAD(&cq->done);
	ib->cqe = attr->cqe;
	return 0;
}

/* Its QPs have gone, and their completions with them. */
static int destroy_cq(struct ib_cq *ib, struct ib_udata *udata)
{
	WARN_ON(to_cq(ib)->count);
	return 0;
}

static int poll_cq(struct ib_cq *ib, int count, struct ib_wc *wc)
{
	struct simhca_cq *cq = to_cq(ib);
	struct simhca_wr *wr;
	unsigned long flags;
	int polled;

	spin_lock_irqsave(&cq->lock, flags);
	for (polled = 0; polled < count && cq->count; polled++, cq->count--) {
		wr = list_first_entry(&cq->done, struct simhca_wr, node);
		wc[polled] = wr->wc;
		list_del(&wr->node);
		kfree(wr);
	}
	spin_unlock_irqrestore(&cq->lock, flags);
	return polled;
}

static int req_notify_cq(struct ib_cq *ib, enum ib_cq_notify_flags how)
{
	struct simhca_cq *cq = to_cq(ib);
	unsigned long flags;
	bool missed;

	spin_lock_irqsave(&cq->lock, flags);
	cq->armed |= how & IB_CQ_SOLICITED_MASK;
	missed = cq->count;
	spin_unlock_irqrestore(&cq->lock, flags);
	return missed && (how & IB_CQ_REPORT_MISSED_EVENTS);
}

const struct ib_device_ops simhca_cq_ops = {
	.create_cq = create_cq,
#ifdef SIMHCA_HAVE_USER_CQ
	.create_user_cq = create_cq,
#endif
	.destroy_cq = destroy_cq,
	.poll_cq = poll_cq,
	.req_notify_cq = req_notify_cq,

	INIT_RDMA_OBJ_SIZE(ib_cq, simhca_cq, ib),
};
