// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Work queues: posting to a QP, and shared receive queues. */
#include <linux/uaccess.h>

#include "verbs.h"

static struct simhca_srq *to_srq(struct ib_srq *srq)
{
	return container_of(srq, struct simhca_srq, ib);
}

void simhca_queue_init(struct simhca_queue *queue, struct ib_pd *pd, u32 max_wr, u32 max_sge)
{
	spin_lock_init(&queue->lock);
	INIT_LIST_HEAD(&queue->posted);
	queue->pd = pd;
	queue->max_wr = max_wr;
	queue->max_sge = max_sge;
}

/* Only the holder of simhca_lock takes, so the first stays first. */
struct simhca_wr *simhca_queue_peek(struct simhca_queue *queue)
{
	struct simhca_wr *wr;

	spin_lock_irq(&queue->lock);
	wr = list_first_entry_or_null(&queue->posted, struct simhca_wr, node);
	spin_unlock_irq(&queue->lock);
	return wr;
}

struct simhca_wr *simhca_queue_take(struct simhca_queue *queue)
{
	struct simhca_wr *wr;

	spin_lock_irq(&queue->lock);
	wr = list_first_entry_or_null(&queue->posted, struct simhca_wr, node);
	if (wr)
		list_del(&wr->node);
	spin_unlock_irq(&queue->lock);
	return wr;
}

static void check_limit(struct simhca_srq *srq)
{
	struct ib_event event = {
		.device = srq->ib.device,
		.element.srq = &srq->ib,
		.event = IB_EVENT_SRQ_LIMIT_REACHED,
	};

	/* The one just taken still counts as used. */
	if (atomic_read(&srq->rq.used) > srq->limit)
		return;
	srq->limit = 0;
	if (srq->ib.event_handler)
		srq->ib.event_handler(&event, srq->ib.srq_context);
}

struct simhca_wr *simhca_take_receive(struct simhca_qp *qp)
{
	struct simhca_wr *wr;

	if (!qp->ib.srq)
		return simhca_queue_take(&qp->rq);
	wr = simhca_queue_take(&to_srq(qp->ib.srq)->rq);
	if (wr)
		check_limit(to_srq(qp->ib.srq));
	return wr;
}

static int copy_inline(struct simhca_wr *wr, const struct ib_sge *sges, int count)
{
	void *to = wr->sges;
	int i;

	for (i = 0; i < count; to += sges[i++].length) {
		if (!wr->queue->pd->uobject)
			memcpy(to, (void *)(uintptr_t)sges[i].addr, sges[i].length);
		else if (copy_from_user(to, u64_to_user_ptr(sges[i].addr), sges[i].length))
			return -EFAULT;
	}
	return 0;
}

static struct simhca_wr *new_wr(struct simhca_queue *queue, u64 id, const struct ib_sge *sges,
				unsigned int count, unsigned int flags)
{
	bool is_inline = flags & IB_SEND_INLINE;
	struct simhca_wr *wr;
	u64 length = 0;
	unsigned int i;

	if (count > queue->max_sge)
		return ERR_PTR(-EINVAL);
	for (i = 0; i < count; i++)
		length += sges[i].length;
	if (length > (is_inline ? SIMHCA_MAX_INLINE : SIMHCA_MAX_MESSAGE))
		return ERR_PTR(-EINVAL);

	/* Only the kernel posts in atomic context. */
	wr = kzalloc(sizeof(*wr) + (is_inline ? length : count * sizeof(*sges)),
		     queue->pd->uobject ? GFP_KERNEL : GFP_ATOMIC);
	if (!wr)
		return ERR_PTR(-ENOMEM);
	wr->queue = queue;
	wr->wc.wr_id = id;
	wr->flags = flags;
	wr->length = length;

	if (!is_inline) {
		wr->num_sge = count;
		memcpy(wr->sges, sges, count * sizeof(*sges));
	} else if (copy_inline(wr, sges, count)) {
		kfree(wr);
		return ERR_PTR(-EFAULT);
	}
	return wr;
}

static int append(struct simhca_wr *wr)
{
	struct simhca_queue *queue = wr->queue;
	unsigned long flags;

	if (!atomic_add_unless(&queue->used, 1, queue->max_wr)) {
		kfree(wr);
		return -ENOMEM;
	}
	spin_lock_irqsave(&queue->lock, flags);
	list_add_tail(&wr->node, &queue->posted);
	spin_unlock_irqrestore(&queue->lock, flags);
	return 0;
}

static int describe_datagram(struct simhca_qp *qp, struct simhca_wr *wr, const struct ib_ud_wr *ud)
{
	bool is_mad = qp->ib.qp_type != IB_QPT_UD;

	if (wr->opcode != IB_WR_SEND && wr->opcode != IB_WR_SEND_WITH_IMM)
		return -EINVAL;
	if (wr->length > (is_mad ? sizeof(struct ib_mad) : SIMHCA_MTU))
		return -EMSGSIZE;
	wr->wc.opcode = IB_WC_SEND;
	wr->ud.ah = *simhca_ah_attr(ud->ah);
	wr->ud.qpn = ud->remote_qpn;
	wr->ud.qkey = ud->remote_qkey & IB_QP_SET_QKEY ? qp->attr.qkey : ud->remote_qkey;
	wr->ud.pkey_index = is_mad ? ud->pkey_index : qp->attr.pkey_index;

	if (ud->ah->device != qp->ib.device || wr->ud.ah.port_num != qp->attr.port_num) {
		WARN_ONCE(!qp->ib.uobject, "send with another port's address handle\n");
		return -EINVAL;
	}
	return wr->ud.pkey_index < SIMHCA_PKEYS ? 0 : -EINVAL;
}

static int describe_request(struct simhca_wr *wr, const struct ib_send_wr *from)
{
	switch (wr->opcode) {
	case IB_WR_SEND:
	case IB_WR_SEND_WITH_IMM:
	case IB_WR_SEND_WITH_INV:
		wr->wc.opcode = IB_WC_SEND;
		wr->key = from->ex.invalidate_rkey;
		return 0;
	case IB_WR_RDMA_WRITE:
	case IB_WR_RDMA_WRITE_WITH_IMM:
	case IB_WR_RDMA_READ:
		wr->wc.opcode = wr->opcode == IB_WR_RDMA_READ ? IB_WC_RDMA_READ : IB_WC_RDMA_WRITE;
		wr->key = rdma_wr(from)->rkey;
		wr->rc.remote_addr = rdma_wr(from)->remote_addr;
		return wr->opcode == IB_WR_RDMA_READ && wr->flags & IB_SEND_INLINE ? -EINVAL : 0;
	case IB_WR_REG_MR:
		wr->wc.opcode = IB_WC_REG_MR;
		wr->key = reg_wr(from)->key;
		wr->rc.access = reg_wr(from)->access;
		return 0;
	case IB_WR_LOCAL_INV:
		wr->wc.opcode = IB_WC_LOCAL_INV;
		wr->key = from->ex.invalidate_rkey;
		return 0;
	default:
		return -EINVAL;
	}
}

static int post_one_send(struct simhca_qp *qp, const struct ib_send_wr *from)
{
	enum ib_qp_state state = READ_ONCE(qp->attr.qp_state);
	bool has_data = from->opcode != IB_WR_REG_MR && from->opcode != IB_WR_LOCAL_INV;
	struct simhca_wr *wr;
	int ret = 0;

	if (qp->ib.qp_type == IB_QPT_UC || qp->ib.qp_type == IB_QPT_XRC_INI)
		return -EOPNOTSUPP;
	if (state != IB_QPS_RTS && state != IB_QPS_ERR)
		return -EINVAL;
	wr = new_wr(&qp->sq, from->wr_id, from->sg_list, has_data ? from->num_sge : 0,
		    from->send_flags | (qp->signal_all ? IB_SEND_SIGNALED : 0));
	if (IS_ERR(wr))
		return PTR_ERR(wr);
	wr->opcode = from->opcode;
	wr->immediate = from->ex.imm_data;
	wr->wc.byte_len = wr->length;

	/* What is posted only to be flushed need not make sense. */
	if (state == IB_QPS_RTS)
		ret = qp->ib.qp_type == IB_QPT_RC ? describe_request(wr, from) :
						    describe_datagram(qp, wr, ud_wr(from));
	if (!ret)
		return append(wr);
	kfree(wr);
	return ret;
}

static int post_send(struct ib_qp *ib, const struct ib_send_wr *wr,
		     const struct ib_send_wr **bad_wr)
{
	int ret = 0;

	for (; wr && !ret; wr = wr->next) {
		ret = post_one_send(simhca_qp(ib), wr);
		if (ret)
			*bad_wr = wr;
	}
	if (!ib->uobject) {
		simhca_schedule(simhca_qp(ib));
		return ret;
	}

	/* Programs count on an adapter being quicker than their next call, be it a destroy. */
	mutex_lock(&simhca_lock);
	simhca_qp_serve(simhca_qp(ib));
	mutex_unlock(&simhca_lock);
	return ret;
}

static int post_receives(struct simhca_queue *queue, const struct ib_recv_wr *from,
			 const struct ib_recv_wr **bad_wr)
{
	struct simhca_wr *wr;
	int ret = 0;

	for (; from && !ret; from = from->next) {
		wr = new_wr(queue, from->wr_id, from->sg_list, from->num_sge, IB_SEND_SIGNALED);
		ret = PTR_ERR_OR_ZERO(wr);
		if (!ret) {
			wr->wc.opcode = IB_WC_RECV;
			ret = append(wr);
		}
		if (ret)
			*bad_wr = from;
	}
	return ret;
}

static int post_recv(struct ib_qp *ib, const struct ib_recv_wr *wr,
		     const struct ib_recv_wr **bad_wr)
{
	struct simhca_qp *qp = simhca_qp(ib);
	int ret;

	if (ib->srq || READ_ONCE(qp->attr.qp_state) == IB_QPS_RESET) {
		*bad_wr = wr;
		return -EINVAL;
	}
	ret = post_receives(&qp->rq, wr, bad_wr);
	/* The queue's lock orders this after any flush that has missed them. */
	if (READ_ONCE(qp->attr.qp_state) == IB_QPS_ERR)
		simhca_schedule(qp);
	return ret;
}

static int post_srq_recv(struct ib_srq *ib, const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad_wr)
{
	return post_receives(&to_srq(ib)->rq, wr, bad_wr);
}

static int create_srq(struct ib_srq *ib, struct ib_srq_init_attr *init, struct ib_udata *udata)
{
	if (init->srq_type != IB_SRQT_BASIC)
		return -EOPNOTSUPP;
	if (init->attr.max_wr > SIMHCA_MAX_WR || init->attr.max_sge > SIMHCA_MAX_SGE)
		return -EINVAL;
	simhca_queue_init(&to_srq(ib)->rq, ib->pd, init->attr.max_wr, init->attr.max_sge);
	return 0;
}

static int modify_srq(struct ib_srq *ib, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask,
		      struct ib_udata *udata)
{
	if (mask != IB_SRQ_LIMIT || attr->srq_limit > to_srq(ib)->rq.max_wr)
		return -EINVAL;
	mutex_lock(&simhca_lock);
	to_srq(ib)->limit = attr->srq_limit;
	mutex_unlock(&simhca_lock);
	return 0;
}

static int query_srq(struct ib_srq *ib, struct ib_srq_attr *attr)
{
	struct simhca_srq *srq = to_srq(ib);

	mutex_lock(&simhca_lock);
	*attr = (struct ib_srq_attr) { srq->rq.max_wr, srq->rq.max_sge, srq->limit };
	mutex_unlock(&simhca_lock);
	return 0;
}

static int destroy_srq(struct ib_srq *ib, struct ib_udata *udata)
{
	struct simhca_wr *wr, *next;

	list_for_each_entry_safe(wr, next, &to_srq(ib)->rq.posted, node)
		kfree(wr);
	return 0;
}

const struct ib_device_ops simhca_queue_ops = {
	.create_srq = create_srq,
	.destroy_srq = destroy_srq,
	.modify_srq = modify_srq,
	.post_recv = post_recv,
	.post_send = post_send,
	.post_srq_recv = post_srq_recv,
	.query_srq = query_srq,

	INIT_RDMA_OBJ_SIZE(ib_srq, simhca_srq, ib),
};
