// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The verbs behind ping and probe. */
#include <fcntl.h>
#include <sys/resource.h>

#include "queue_pair.h"

/* Opening a device takes longer than connecting, so one stays open between connections. */
struct adapter {
	struct adapter *next;
	struct ibv_context *context;
	struct ibv_pd *pd;
	uint32_t device;
	unsigned int users;
};

static struct adapter *adapters;

static int adapter_get(uint32_t device, struct adapter **found)
{
	struct ibv_context *context;
	struct adapter *adapter;
	int ret;

	for (adapter = adapters; adapter && adapter->device != device; adapter = adapter->next)
		;
	if (!adapter) {
		struct ibv_pd *pd;

		ret = cep_open_device(device, &context);
		if (ret)
			return ret;
		pd = ibv_alloc_pd(context);
		if (!pd) {
			ibv_close_device(context);
			return -ENOMEM;
		}
		adapter = must(malloc(sizeof(*adapter)));
		*adapter = (struct adapter) { adapters, context, pd, device, 0 };
		adapters = adapter;
	}
	adapter->users++;
	*found = adapter;
	return 0;
}

/* An open device cannot always be removed. */
void close_idle_adapters(void)
{
	struct adapter **link = &adapters;

	while (*link) {
		struct adapter *adapter = *link;

		if (adapter->users) {
			link = &adapter->next;
			continue;
		}
		*link = adapter->next;
		ibv_dealloc_pd(adapter->pd);
		ibv_close_device(adapter->context);
		free(adapter);
	}
}

static bool make_resources(struct queue_pair *pair)
{
	struct ibv_qp_init_attr attr = {
		.cap = { .max_send_wr = 16, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
		.qp_type = IBV_QPT_RC,
		.sq_sig_all = 1,
	};
	struct adapter *adapter = pair->adapter;

	pair->outgoing = must(calloc(2, pair->room));
	pair->incoming = pair->outgoing + pair->room;
	pair->mr = ibv_reg_mr(adapter->pd, pair->outgoing, 2UL * pair->room, IBV_ACCESS_LOCAL_WRITE);
	if (!pair->mr)
		return false;
	pair->completions = ibv_create_comp_channel(adapter->context);
	if (!pair->completions || fcntl(pair->completions->fd, F_SETFL, O_NONBLOCK))
		return false;
	pair->cq = ibv_create_cq(adapter->context, attr.cap.max_send_wr + attr.cap.max_recv_wr,
				 NULL, pair->completions, 0);
	if (!pair->cq)
		return false;
	attr.send_cq = pair->cq;
	attr.recv_cq = pair->cq;
	pair->qp = ibv_create_qp(adapter->pd, &attr);
	return pair->qp;
}

/* Makes the QP on the event's port, for messages of @size, with a receive posted. */
int queue_pair_open(struct queue_pair *pair, const struct cep_event *event, uint32_t size)
{
	int ret;

	*pair = (struct queue_pair) { .room = size ?: 1 };
	ret = adapter_get(event->local.device, &pair->adapter);
	if (!ret && !make_resources(pair))
		ret = -errno;
	if (!ret)
		ret = cep_qp_init(pair->qp, event);
	if (!ret)
		ret = -ibv_req_notify_cq(pair->cq, 0);
	if (!ret)
		ret = queue_pair_receive(pair);
	if (ret)
		queue_pair_close(pair);
	return ret;
}

/* Buffers and queues are locked in memory. A limit of zero gives EPERM. */
struct text queue_pair_error(int error)
{
	struct rlimit limit;

	if ((error != -ENOMEM && error != -EPERM) || getrlimit(RLIMIT_MEMLOCK, &limit) ||
	    limit.rlim_cur == RLIM_INFINITY)
		return text("%s", strerror(-error));
	return text("%s; the limit on locked memory (ulimit -l) is %llu KiB", strerror(-error),
		    (unsigned long long)limit.rlim_cur >> 10);
}

void queue_pair_close(struct queue_pair *pair)
{
	if (pair->qp)
		ibv_destroy_qp(pair->qp);
	if (pair->cq)
		ibv_destroy_cq(pair->cq);
	if (pair->completions)
		ibv_destroy_comp_channel(pair->completions);
	if (pair->mr)
		ibv_dereg_mr(pair->mr);
	if (pair->adapter)
		pair->adapter->users--;
	free(pair->outgoing);
	*pair = (struct queue_pair) {};
}

int queue_pair_send(struct queue_pair *pair, uint32_t len)
{
	struct ibv_sge piece = { (uintptr_t)pair->outgoing, len, pair->mr->lkey };
	struct ibv_send_wr request = { .sg_list = &piece, .num_sge = !!len, .opcode = IBV_WR_SEND };
	struct ibv_send_wr *bad;

	return -ibv_post_send(pair->qp, &request, &bad);
}

int queue_pair_receive(struct queue_pair *pair)
{
	struct ibv_sge piece = { (uintptr_t)pair->incoming, pair->room, pair->mr->lkey };
	struct ibv_recv_wr request = { .sg_list = &piece, .num_sge = 1 };
	struct ibv_recv_wr *bad;

	return -ibv_post_recv(pair->qp, &request, &bad);
}

/* Returns 1 with a completion, or 0: then completions->fd turns readable for the next. */
int queue_pair_poll(struct queue_pair *pair, struct ibv_wc *completion)
{
	struct ibv_cq *cq;
	void *unused;

	if (!ibv_get_cq_event(pair->completions, &cq, &unused)) {
		ibv_ack_cq_events(cq, 1);
		ibv_req_notify_cq(cq, 0);
	}
	return ibv_poll_cq(pair->cq, 1, completion);
}
