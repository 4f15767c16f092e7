// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Completion queues, and the completions that a fault keeps from them. */
#include "simhca.h"

struct withheld {
	struct list_head node;
	struct ib_cq *cq;
	struct ib_wc wc;
};

static LIST_HEAD(withheld_list);
static size_t withheld_count;

static struct simhca_cq *to_cq(struct ib_cq *cq)
{
	return container_of(cq, struct simhca_cq, ib);
}

static void push(struct simhca_cq *cq, const struct ib_wc *wc)
{
	bool notify;

	spin_lock_irq(&cq->lock);
	WARN_ONCE(!kfifo_in(&cq->entries, wc, 1), "completion queue overrun\n");
	notify = cq->armed;
	cq->armed = false;
	spin_unlock_irq(&cq->lock);

	if (notify)
		cq->ib.comp_handler(&cq->ib, cq->ib.cq_context);
}

void simhca_complete(struct ib_cq *cq, const struct ib_wc *wc, bool withhold)
{
	struct withheld *held;

	lockdep_assert_held(&simhca_lock);
	if (!withhold || container_of(cq->device, struct simhca_dev, ib)->leaving) {
		push(to_cq(cq), wc);
		return;
	}
	held = kmalloc(sizeof(*held), GFP_NOIO | __GFP_NOFAIL);
	held->cq = cq;
	held->wc = *wc;
	list_add_tail(&held->node, &withheld_list);
	withheld_count++;
}

static void free_withheld(struct withheld *held)
{
	list_del(&held->node);
	withheld_count--;
	kfree(held);
}

/* Releases those of one device, or all if @only is NULL. */
void simhca_release_completions(const struct ib_device *only)
{
	struct withheld *held, *next;

	list_for_each_entry_safe(held, next, &withheld_list, node) {
		if (!only || held->cq->device == only) {
			push(to_cq(held->cq), &held->wc);
			free_withheld(held);
		}
	}
}

static void purge(struct simhca_cq *cq, const struct ib_qp *qp)
{
	struct ib_wc wc;
	unsigned int n;

	spin_lock_irq(&cq->lock);
	for (n = kfifo_len(&cq->entries); n; n--)
		if (kfifo_get(&cq->entries, &wc) && wc.qp != qp)
			kfifo_put(&cq->entries, wc);
	spin_unlock_irq(&cq->lock);
}

/* No completion may name a QP that has been destroyed. */
void simhca_forget_completions(const struct ib_qp *qp)
{
	struct withheld *held, *next;

	list_for_each_entry_safe(held, next, &withheld_list, node)
		if (held->wc.qp == qp)
			free_withheld(held);
	purge(to_cq(qp->send_cq), qp);
	purge(to_cq(qp->recv_cq), qp);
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
	if (attr->cqe > SIMHCA_MAX_CQE)
		return -EINVAL;
	spin_lock_init(&cq->lock);
	ib->cqe = attr->cqe;
	/* A kfifo has at least two entries. */
	return kfifo_alloc(&cq->entries, max(attr->cqe, 2U), GFP_KERNEL);
}

static int destroy_cq(struct ib_cq *ib, struct ib_udata *udata)
{
	kfifo_free(&to_cq(ib)->entries);
	return 0;
}

static int poll_cq(struct ib_cq *ib, int count, struct ib_wc *wc)
{
	struct simhca_cq *cq = to_cq(ib);

	return kfifo_out_spinlocked(&cq->entries, wc, count, &cq->lock);
}

static int req_notify_cq(struct ib_cq *ib, enum ib_cq_notify_flags how)
{
	struct simhca_cq *cq = to_cq(ib);
	unsigned long flags;
	bool missed;

	spin_lock_irqsave(&cq->lock, flags);
	cq->armed = true;
	missed = !kfifo_is_empty(&cq->entries);
	spin_unlock_irqrestore(&cq->lock, flags);
	return missed && (how & IB_CQ_REPORT_MISSED_EVENTS);
}

const struct ib_device_ops simhca_cq_ops = {
	.create_cq = create_cq,
	.destroy_cq = destroy_cq,
	.poll_cq = poll_cq,
	.req_notify_cq = req_notify_cq,

	INIT_RDMA_OBJ_SIZE(ib_cq, simhca_cq, ib),
};
