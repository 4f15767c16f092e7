// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Real QPs. Commands name one by id=, and take its attributes from the last event of cep=. */
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "driver.h"

#define MAX_QPS		1024
#define RECEIVES	8
#define SLOT_SIZE	8192
#define POLL_US		1000
#define EVERY_ATTRIBUTE	(2 * IBV_QP_DEST_QPN - 1)

struct device {
	uint32_t id;
	struct ibv_pd *pd;
	struct device *next;
};

struct test_qp {
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	struct {
		uint8_t received[RECEIVES][SLOT_SIZE];
		/* The last message sent, which the peer may also read. */
		uint8_t sent[SLOT_SIZE];
		uint8_t read[SLOT_SIZE];
	} memory;
};

static struct test_qp *qps[MAX_QPS];

static struct test_qp *chosen(void)
{
	uint64_t id = number_argument("id", MAX_QPS);

	if (id >= MAX_QPS || !qps[id])
		errx(2, "no such QP");
	return qps[id];
}

static struct ibv_pd *protection_domain(uint32_t id)
{
	static struct device *devices;
	struct ibv_context *context;
	struct device *device;

	for (device = devices; device; device = device->next)
		if (device->id == id)
			return device->pd;

	device = malloc(sizeof(*device));
	if (!device || cep_open_device(id, &context))
		errx(2, "cannot open device %u", id);
	*device = (struct device) { .id = id, .pd = ibv_alloc_pd(context), .next = devices };
	if (!device->pd)
		err(2, "ibv_alloc_pd");
	devices = device;
	return device->pd;
}

static int create(uint32_t cep)
{
	struct ibv_pd *pd = protection_domain(number_argument("device",
							      last_event(cep)->path.device));
	struct ibv_qp_init_attr attr = {
		.qp_type = number_argument("uc", 0) ? IBV_QPT_UC : IBV_QPT_RC,
		.send_cq = ibv_create_cq(pd->context, 4, NULL, NULL, 0),
		.recv_cq = ibv_create_cq(pd->context, 2 * RECEIVES, NULL, NULL, 0),
		.cap = { .max_send_wr = 4, .max_recv_wr = RECEIVES, .max_send_sge = 1,
			 .max_recv_sge = 1 },
		.sq_sig_all = 1,
	};
	struct test_qp *qp = calloc(1, sizeof(*qp));
	int id = 0;

	while (id < MAX_QPS && qps[id])
		id++;
	if (!qp || id == MAX_QPS || !attr.send_cq || !attr.recv_cq)
		errx(2, "no room for a QP");
	qps[id] = qp;
	qp->qp = ibv_create_qp(pd, &attr);
	qp->mr = ibv_reg_mr(pd, &qp->memory, sizeof(qp->memory),
			    IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ);
	if (!qp->qp || !qp->mr)
		err(2, "cannot make a QP");

	add_number(reply, "qpn", qp->qp->qp_num);
	add_number(reply, "address", (uintptr_t)qp->memory.sent);
	add_number(reply, "rkey", qp->mr->rkey);
	return id;
}

static int destroy(uint32_t cep __attribute__((unused)))
{
	struct test_qp *qp = chosen();
	struct ibv_cq *send_cq = qp->qp->send_cq, *recv_cq = qp->qp->recv_cq;
	int ret = ibv_destroy_qp(qp->qp) ?: ibv_destroy_cq(send_cq) ?: ibv_destroy_cq(recv_cq) ?:
		  ibv_dereg_mr(qp->mr);

	qps[number_argument("id", 0)] = NULL;
	free(qp);
	return -ret;
}

static int post_receive(struct test_qp *qp, uint64_t slot)
{
	struct ibv_sge sge = { (uintptr_t)qp->memory.received[slot], SLOT_SIZE, qp->mr->lkey };
	struct ibv_recv_wr *bad, wr = { .wr_id = slot, .sg_list = &sge, .num_sge = 1 };

	return -ibv_post_recv(qp->qp, &wr, &bad);
}

/*
 * Arguments such as qp.initiator_depth=1 change the event first; with for_accept=1,
 * accept.retry_count=3 and the like give the accept's terms. Fills the receive queue.
 */
static int ready(uint32_t cep)
{
	struct cep_event event = *last_event(cep);
	struct cep_conn_param accept = {};
	struct test_qp *qp = chosen();
	struct ibv_wc stale;
	int ret;

	fill(&event, event_fields, "");
	if (number_argument("for_accept", 0))
		ret = cep_qp_ready_accept(qp->qp, &event, fill(&accept, conn_fields, "accept"));
	else
		ret = cep_qp_ready(qp->qp, &event);
	if (ret)
		return ret;

	while (ibv_poll_cq(qp->qp->recv_cq, 1, &stale) > 0)
		;
	for (int slot = 0; slot < RECEIVES && !ret; slot++)
		ret = post_receive(qp, slot);
	return ret;
}

static int query(uint32_t cep __attribute__((unused)))
{
	struct ibv_qp_init_attr init_attr;
	struct ibv_qp_attr attr = {};
	int ret = ibv_query_qp(chosen()->qp, &attr, EVERY_ATTRIBUTE, &init_attr);

	json_object_object_add(reply, "attr", to_json(&attr, verbs_qp_fields));
	return -ret;
}

/* Needs no QP, so it serves devices without user verbs. */
static int compute_attr(uint32_t cep)
{
	struct ibv_qp_attr attr = {};
	int mask = 0;
	int ret = cep_qp_attr(last_event(cep), number_argument("state", 0), &attr, &mask);

	json_object_object_add(reply, "attr", to_json(&attr, verbs_qp_fields));
	add_number(reply, "mask", mask);
	return ret;
}

/* Soft-RoCE raises neither COMM_EST nor PATH_MIG, so scenarios stand in for the adapter. */
static int adapter_event(uint32_t cep)
{
	struct ibv_async_event event = { .event_type = number_argument("type", 0) };

	return cep_qp_event(channel, cep, &event);
}

static int complete(struct ibv_cq *cq, struct ibv_wc *wc)
{
	uint64_t polls = number_argument("timeout_us", 60000000) / POLL_US;

	while (ibv_poll_cq(cq, 1, wc) < 1) {
		if (!polls--)
			return -ETIME;
		usleep(POLL_US);
	}
	add_text(reply, "completion", ibv_wc_status_str(wc->status));
	return wc->status == IBV_WC_SUCCESS ? 0 : -EIO;
}

static int post_and_complete(struct test_qp *qp, struct ibv_send_wr *wr, void *buffer, size_t len)
{
	struct ibv_sge sge = { (uintptr_t)buffer, len, qp->mr->lkey };
	struct ibv_send_wr *bad;
	struct ibv_wc wc;

	wr->sg_list = &sge;
	wr->num_sge = 1;
	return -ibv_post_send(qp->qp, wr, &bad) ?: complete(qp->qp->send_cq, &wc);
}

/* Sends data=, followed by zeros up to size=. */
static int send_data(uint32_t cep __attribute__((unused)))
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_SEND };
	struct test_qp *qp = chosen();
	struct bytes bytes;
	size_t size;

	bytes_argument("data", &bytes);
	size = number_argument("size", bytes.len);
	if (size > SLOT_SIZE)
		return -EMSGSIZE;
	memset(qp->memory.sent, 0, SLOT_SIZE);
	memcpy(qp->memory.sent, bytes.data, bytes.len);
	return post_and_complete(qp, &wr, qp->memory.sent, size);
}

/* Returns the message's size, and shows its start. */
static int receive(uint32_t cep __attribute__((unused)))
{
	struct test_qp *qp = chosen();
	struct bytes start;
	struct ibv_wc wc;
	int ret = complete(qp->qp->recv_cq, &wc);

	if (ret)
		return ret;
	add_bytes(reply, "data", qp->memory.received[wc.wr_id],
		  wc.byte_len < sizeof(start.data) ? wc.byte_len : sizeof(start.data));
	return post_receive(qp, wc.wr_id) ?: (int)wc.byte_len;
}

static int rdma_read(uint32_t cep __attribute__((unused)))
{
	struct ibv_send_wr wr = {
		.opcode = IBV_WR_RDMA_READ,
		.wr.rdma = { number_argument("address", 0), number_argument("rkey", 0) },
	};
	struct test_qp *qp = chosen();
	struct bytes start;
	int ret = post_and_complete(qp, &wr, qp->memory.read, sizeof(start.data));

	add_bytes(reply, "data", qp->memory.read, sizeof(start.data));
	return ret;
}

const struct command qp_commands[] = {
	{ "qp_create", create },
	{ "qp_destroy", destroy },
	{ "qp_ready", ready },
	{ "qp_query", query },
	{ "qp_attr", compute_attr },
	{ "qp_event", adapter_event },
	{ "qp_send", send_data },
	{ "qp_receive", receive },
	{ "qp_read", rdma_read },
	{}
};
