// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* In the place of libibverbs: QPs that have an owner and keep their attributes, but carry no data. */
#include <errno.h>
#include <stdlib.h>
#include <infiniband/verbs.h>

#include "../system.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
#undef ibv_reg_mr

#define DEVICES		8

struct qp {
	struct ibv_qp ibv;
	struct ibv_qp_attr attr;
};

static struct ibv_device devices[DEVICES];
static struct ibv_context contexts[DEVICES];
static struct ibv_pd domains[DEVICES];
static struct ibv_cq queues[DEVICES];
static struct ibv_mr region;

static int refuse(int error)
{
	errno = error;
	return error;
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	return qp->state == IBV_QPS_RESET ? refuse(EINVAL) : 0;
}

static int poll_cq(struct ibv_cq *cq, int room, struct ibv_wc *wc)
{
	return 0;
}

struct ibv_device **ibv_get_device_list(int *count)
{
	static struct ibv_device *list[DEVICES + 1];

	for (int i = 0; i < DEVICES; i++)
		list[i] = &devices[i];
	return list;
}

void ibv_free_device_list(struct ibv_device **list)
{
}

int ibv_get_device_index(struct ibv_device *device)
{
	return device - devices;
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	contexts[device - devices].ops =
		(struct ibv_context_ops) { .poll_cq = poll_cq, .post_recv = post_recv };
	return &contexts[device - devices];
}

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
	domains[context - contexts].context = context;
	return &domains[context - contexts];
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int size, void *owner,
			     struct ibv_comp_channel *channel, int vector)
{
	queues[context - contexts].context = context;
	return &queues[context - contexts];
}

int ibv_destroy_cq(struct ibv_cq *cq)
{
	return 0;
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *memory, size_t size, int access)
{
	return &region;
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
	return 0;
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	struct qp *qp = calloc(1, sizeof(*qp));

	if (!qp)
		return NULL;
	qp->ibv = (struct ibv_qp) {
		.context = pd->context,
		.send_cq = attr->send_cq,
		.recv_cq = attr->recv_cq,
		.qp_type = attr->qp_type,
		.qp_num = node_create_qp(pd - domains + 1),
	};
	return &qp->ibv;
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
	node_destroy_qp(qp->qp_num);
	free(qp);
	return 0;
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	struct ibv_qp_attr *kept = &((struct qp *)qp)->attr;

	if (mask & IBV_QP_STATE) {
		if (attr->qp_state > qp->state + 1)
			return refuse(EINVAL);
		if (attr->qp_state == IBV_QPS_RESET)
			*kept = (struct ibv_qp_attr) {};
		qp->state = attr->qp_state;
		kept->qp_state = attr->qp_state;
	}
	if (mask & IBV_QP_AV)
		kept->ah_attr = attr->ah_attr;
	if (mask & IBV_QP_PATH_MTU)
		kept->path_mtu = attr->path_mtu;
	if (mask & IBV_QP_DEST_QPN)
		kept->dest_qp_num = attr->dest_qp_num;
	if (mask & IBV_QP_RQ_PSN)
		kept->rq_psn = attr->rq_psn;
	if (mask & IBV_QP_SQ_PSN)
		kept->sq_psn = attr->sq_psn;
	return 0;
}

int ibv_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
		 struct ibv_qp_init_attr *init_attr)
{
	*attr = ((struct qp *)qp)->attr;
	return 0;
}

int ibv_query_ece(struct ibv_qp *qp, struct ibv_ece *ece)
{
	return refuse(EOPNOTSUPP);
}
