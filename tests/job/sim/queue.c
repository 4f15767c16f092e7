// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Simulated CQs, SRQs, XRC domains and QPs. Misuse trips an assertion. */
#include <errno.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "queue.h"

#define NUMBERS (1 << 16)

struct sim_channel {
	struct ibv_comp_channel ibv;
	struct ibv_cq *fired;
};

static struct sim_qp *qps[NUMBERS];
static struct sim_srq *srqs[NUMBERS];
static uint32_t last_number;
static LIST_HEAD(, sim_handle) handles;

struct sim_qp *qp_by_number(uint32_t number)
{
	struct sim_qp *qp = qps[number % NUMBERS];

	return qp && qp->number == number ? qp : NULL;
}

struct sim_srq *srq_by_number(uint32_t number)
{
	return srqs[number % NUMBERS];
}

static uint32_t new_number(void)
{
	do {
		last_number++;
	} while (qps[last_number % NUMBERS] || srqs[last_number % NUMBERS]);
	return last_number;
}

void queue_init(struct work_queue *queue, unsigned int depth)
{
	STAILQ_INIT(&queue->list);
	queue->depth = depth;
}

void queue_push(struct work_queue *queue, struct work *work)
{
	assert(queue->count < queue->depth);
	queue->count++;
	STAILQ_INSERT_TAIL(&queue->list, work, entry);
}

struct work *queue_pop(struct work_queue *queue)
{
	struct work *work = STAILQ_FIRST(&queue->list);

	if (work) {
		STAILQ_REMOVE_HEAD(&queue->list, entry);
		queue->count--;
	}
	return work;
}

void queue_clear(struct work_queue *queue)
{
	struct work *work;

	while ((work = queue_pop(queue)))
		free(work);
}

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
	LOCKED();
	struct sim_channel *channel = sim_alloc(sizeof(*channel));

	channel->ibv.context = context;
	channel->ibv.fd = eventfd(0, EFD_SEMAPHORE);
	return &channel->ibv;
}

int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
	LOCKED();

	close(channel->fd);
	sim_free(channel);
	return 0;
}

int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **context)
{
	eventfd_t one;

	if (eventfd_read(channel->fd, &one))
		return -1;
	sim_lock();
	*cq = ((struct sim_channel *)channel)->fired;
	*context = (*cq)->cq_context;
	(*cq)->comp_events_completed--;
	sim_unlock(NULL);
	return 0;
}

void ibv_ack_cq_events(struct ibv_cq *cq, unsigned int count)
{
	LOCKED();

	cq->comp_events_completed += count;
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int depth, void *cq_context,
			     struct ibv_comp_channel *channel, int vector)
{
	LOCKED();
	struct sim_cq *cq = sim_alloc(sizeof(*cq));

	assert(!vector && depth <= device_of(context)->limits.max_cqe);
	cq->ibv = (struct ibv_cq){
		.context = context, .channel = channel, .cq_context = cq_context, .cqe = depth,
	};
	queue_init(&cq->entries, depth);
	return &cq->ibv;
}

int ibv_destroy_cq(struct ibv_cq *ibv)
{
	struct sim_cq *cq = (struct sim_cq *)ibv;

	LOCKED();

	assert(!cq->users && !ibv->comp_events_completed);
	queue_clear(&cq->entries);
	sim_free(cq);
	return 0;
}

int ibv_resize_cq(struct ibv_cq *cq, int depth)
{
	LOCKED();

	assert(depth <= device_of(cq->context)->limits.max_cqe);
	cq->cqe = depth;
	((struct sim_cq *)cq)->entries.depth = depth;
	sim.cq_resizes++;
	return 0;
}

void cq_complete(struct ibv_cq *ibv, struct work *work, enum ibv_wc_status status)
{
	struct sim_cq *cq = (struct sim_cq *)ibv;

	work->wc.status = status;
	queue_push(&cq->entries, work);
	if (!cq->armed)
		return;
	cq->armed = false;
	((struct sim_channel *)ibv->channel)->fired = ibv;
	eventfd_write(ibv->channel->fd, 1);
}

static int poll_cq(struct ibv_cq *cq, int room, struct ibv_wc *wc)
{
	struct work *work;
	int count = 0;

	LOCKED();

	while (count < room && (work = queue_pop(&((struct sim_cq *)cq)->entries))) {
		wc[count++] = work->wc;
		free(work);
	}
	return count;
}

static int req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
	LOCKED();

	assert(cq->channel && !solicited_only);
	((struct sim_cq *)cq)->armed = true;
	return 0;
}

static void use_cq(struct ibv_cq *cq, int change)
{
	if (cq)
		((struct sim_cq *)cq)->users += change;
}

static struct ibv_xrcd *open_xrcd(struct ibv_context *context, struct ibv_xrcd_init_attr *attr)
{
	struct sim_xrcd *xrcd;
	struct stat status;

	LOCKED();

	assert(device_of(context)->limits.device_cap_flags & IBV_DEVICE_XRC);
	if (fstat(attr->fd, &status))
		return NULL;
	xrcd = sim_alloc(sizeof(*xrcd));
	*xrcd = (struct sim_xrcd){ { context }, status.st_ino };
	return &xrcd->ibv;
}

static int close_xrcd(struct ibv_xrcd *xrcd)
{
	LOCKED();

	sim_free(xrcd);
	return 0;
}

struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
	LOCKED();
	struct sim_srq *srq;

	errno = EOPNOTSUPP;
	if (!device_of(pd->context)->limits.max_srq)
		return NULL;
	srq = sim_alloc(sizeof(*srq));
	srq->ibv.context = pd->context;
	srq->ibv.pd = pd;
	queue_init(&srq->receives, attr->attr.max_wr);
	return &srq->ibv;
}

static struct ibv_srq *create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr)
{
	struct ibv_srq_init_attr basic = { .attr = attr->attr };
	struct sim_srq *srq = (struct sim_srq *)ibv_create_srq(attr->pd, &basic);

	LOCKED();

	assert(attr->srq_type == IBV_SRQT_XRC && attr->xrcd->context == context);
	srq->number = new_number();
	srq->domain = ((struct sim_xrcd *)attr->xrcd)->file;
	srq->cq = attr->cq;
	use_cq(srq->cq, 1);
	srqs[srq->number % NUMBERS] = srq;
	return &srq->ibv;
}

static int get_srq_num(struct ibv_srq *srq, uint32_t *number)
{
	*number = ((struct sim_srq *)srq)->number;
	return 0;
}

int ibv_destroy_srq(struct ibv_srq *ibv)
{
	struct sim_srq *srq = (struct sim_srq *)ibv;

	LOCKED();

	if (srq->number)
		srqs[srq->number % NUMBERS] = NULL;
	use_cq(srq->cq, -1);
	queue_clear(&srq->receives);
	sim_free(srq);
	return 0;
}

static struct ibv_qp *new_handle(struct ibv_context *context, struct sim_qp *qp)
{
	struct sim_handle *handle = sim_alloc(sizeof(*handle));

	handle->ibv.context = context;
	handle->ibv.qp_num = qp->number;
	handle->ibv.qp_type = qp->type;
	handle->qp = qp;
	qp->handles++;
	LIST_INSERT_HEAD(&handles, handle, entry);
	return &handle->ibv;
}

static struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	struct ibv_qp *handle;
	struct sim_qp *qp;

	LOCKED();

	errno = EINVAL;
	if (sim.no_inline && attr->cap.max_inline_data)
		return NULL;
	errno = ENOMEM;
	if (sim.fail_qp_creation && !--sim.fail_qp_creation)
		return NULL;
	qp = sim_alloc(sizeof(*qp));
	qp->number = new_number();
	qp->type = attr->qp_type;
	qp->device = device_of(context);
	qp->attr.cap = attr->cap;
	queue_init(&qp->sends, attr->cap.max_send_wr);
	queue_init(&qp->receives, attr->cap.max_recv_wr);
	qps[qp->number % NUMBERS] = qp;
	sim.qps[qp->type]++;
	handle = new_handle(context, qp);
	if (qp->type == IBV_QPT_XRC_RECV) {
		assert(attr->comp_mask & IBV_QP_INIT_ATTR_XRCD);
		qp->domain = ((struct sim_xrcd *)attr->xrcd)->file;
		return handle;
	}
	assert(attr->send_cq->context == context);
	assert(qp->type == IBV_QPT_XRC_SEND || attr->recv_cq->context == context);
	assert(!attr->srq || !((struct sim_srq *)attr->srq)->number);
	qp->owner = handle;
	handle->pd = attr->pd;
	handle->srq = attr->srq;
	handle->send_cq = attr->send_cq;
	handle->recv_cq = attr->recv_cq;
	use_cq(handle->send_cq, 1);
	use_cq(handle->recv_cq, 1);
	return handle;
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	struct ibv_qp_init_attr_ex extended = { .pd = pd };

	memcpy(&extended, attr, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
	return create_qp_ex(pd->context, &extended);
}

static struct ibv_qp *open_qp(struct ibv_context *context, struct ibv_qp_open_attr *attr)
{
	LOCKED();
	struct sim_qp *qp = qp_by_number(attr->qp_num);

	errno = EINVAL;
	if (!qp || qp->device != device_of(context) ||
	    qp->domain != ((struct sim_xrcd *)attr->xrcd)->file) {
		sim.failed_joins++;
		return NULL;
	}
	return new_handle(context, qp);
}

static void drop_handle(struct sim_handle *handle)
{
	struct sim_qp *qp = handle->qp;

	handle->qp = NULL;
	if (!qp || --qp->handles)
		return;
	transport_forget(qp);
	qps[qp->number % NUMBERS] = NULL;
	sim.qps[qp->type]--;
	sim_free(qp);
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
	struct sim_handle *handle = (struct sim_handle *)qp;

	LOCKED();

	drop_handle(handle);
	use_cq(qp->send_cq, -1);
	use_cq(qp->recv_cq, -1);
	LIST_REMOVE(handle, entry);
	sim_free(handle);
	return 0;
}

void queues_kill(int process)
{
	struct sim_handle *handle;

	LIST_FOREACH(handle, &handles, entry)
		if (process_of(handle->ibv.context) == process)
			drop_handle(handle);
}

/* What Linux requires of each step, beside the state. */
static int required_mask(enum ibv_qp_type type, enum ibv_qp_state state)
{
	if (state == IBV_QPS_INIT)
		return IBV_QP_PORT | IBV_QP_PKEY_INDEX |
		       (type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
	if (state == IBV_QPS_RTR && type != IBV_QPT_UD)
		return IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
		       (type == IBV_QPT_XRC_SEND ? 0 :
			IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
	if (state == IBV_QPS_RTS)
		return IBV_QP_SQ_PSN | (type == IBV_QPT_UD ? 0 : IBV_QP_TIMEOUT |
			IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC);
	return 0;
}

int ibv_modify_qp(struct ibv_qp *handle, struct ibv_qp_attr *attr, int mask)
{
	LOCKED();
	struct sim_qp *qp = ((struct sim_handle *)handle)->qp;
	struct sim_end to;
	int err;

	if (!qp)
		return 0;
	if (attr->qp_state == IBV_QPS_RESET) {
		transport_forget(qp);
		qp->attr.qp_state = IBV_QPS_RESET;
		return 0;
	}
	if (mask != (IBV_QP_STATE | required_mask(qp->type, attr->qp_state)) ||
	    (attr->qp_state != IBV_QPS_ERR && attr->qp_state != qp->attr.qp_state + 1))
		return VERBS_EINVAL;
	err = mask & IBV_QP_AV ? -sim_route(qp->device, &attr->ah_attr, &to) : 0;
	sim.unroutable += !!err;
	if (err)
		return err;
	qp->attr.qp_state = attr->qp_state;
	if (attr->qp_state == IBV_QPS_INIT) {
		qp->attr.port_num = attr->port_num;
		qp->attr.pkey_index = attr->pkey_index;
		qp->attr.qp_access_flags = attr->qp_access_flags;
	} else if (attr->qp_state == IBV_QPS_RTR) {
		qp->attr.ah_attr = attr->ah_attr;
		qp->attr.path_mtu = attr->path_mtu;
		qp->attr.dest_qp_num = attr->dest_qp_num;
		qp->attr.rq_psn = attr->rq_psn;
	} else if (attr->qp_state == IBV_QPS_RTS) {
		qp->attr.sq_psn = attr->sq_psn;
		qp->attr.timeout = attr->timeout;
		qp->attr.retry_cnt = attr->retry_cnt;
	} else {
		transport_flush(qp);
	}
	return 0;
}

struct ibv_qp_attr sim_qp_attr(struct ibv_qp *qp)
{
	LOCKED();

	return ((struct sim_handle *)qp)->qp->attr;
}

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	long timeout_ms = sim_get(&sim.neighbour_timeout_ms);
	struct sim_ah *ah;
	struct sim_end to;

	if (timeout_ms)
		usleep(timeout_ms * 1000);
	LOCKED();

	sim.neighbour_timeouts += !!timeout_ms;
	errno = timeout_ms ? ETIMEDOUT : -sim_route(device_of(pd->context), attr, &to);
	sim.unroutable += !!errno;
	if (errno)
		return NULL;
	ah = sim_alloc(sizeof(*ah));
	*ah = (struct sim_ah){ { .context = pd->context, .pd = pd }, *attr };
	sim.address_handles++;
	return &ah->ibv;
}

int ibv_destroy_ah(struct ibv_ah *ah)
{
	LOCKED();

	sim.address_handles--;
	sim_free(ah);
	return 0;
}

void queues_install(struct verbs_context *verbs)
{
	verbs->open_xrcd = open_xrcd;
	verbs->close_xrcd = close_xrcd;
	verbs->create_srq_ex = create_srq_ex;
	verbs->get_srq_num = get_srq_num;
	verbs->create_qp_ex = create_qp_ex;
	verbs->open_qp = open_qp;
	verbs->context.ops.poll_cq = poll_cq;
	verbs->context.ops.req_notify_cq = req_notify_cq;
	transport_install(&verbs->context.ops);
}
