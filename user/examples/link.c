// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <sched.h>
#include <stdio.h>

#include "link.h"

void check(int status, const char *what)
{
	if (status < 0)
		errx(1, "%s: %s", what, cep_strerror(status));
}

void check_event(int status, const struct cep_event *event)
{
	char words[CEP_EXPLAIN_STRLEN];

	if (status < 0) {
		cep_explain(event, words, sizeof(words));
		errx(1, "%s", words);
	}
}

static void *need(void *object, const char *what)
{
	if (!object)
		err(1, "%s", what);
	return object;
}

void link_open(struct link *link, uint32_t device, enum ibv_qp_type type)
{
	struct ibv_qp_init_attr attr = {
		.qp_type = type,
		.cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
		.sq_sig_all = 1,
	};
	struct ibv_context *context;
	struct ibv_pd *pd;

	check(cep_open_device(device, &context), "cep_open_device");
	pd = need(ibv_alloc_pd(context), "ibv_alloc_pd");
	attr.send_cq = need(ibv_create_cq(context, 1, NULL, NULL, 0), "ibv_create_cq");
	attr.recv_cq = need(ibv_create_cq(context, 1, NULL, NULL, 0), "ibv_create_cq");
	link->qp = need(ibv_create_qp(pd, &attr), "ibv_create_qp");
	link->mr = need(ibv_reg_mr(pd, &link->buffer, sizeof(link->buffer), IBV_ACCESS_LOCAL_WRITE),
			"ibv_reg_mr");
}

void link_close(struct link *link)
{
	struct ibv_qp parts = *link->qp;

	ibv_destroy_qp(link->qp);
	ibv_dereg_mr(link->mr);
	ibv_destroy_cq(parts.send_cq);
	ibv_destroy_cq(parts.recv_cq);
	ibv_dealloc_pd(parts.pd);
	ibv_close_device(parts.context);
}

/* A datagram QP has no peer, so the CM has no part in this. */
void link_ready_datagrams(struct link *link, uint8_t port)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .qkey = LINK_QKEY, .port_num = port };

	errno = ibv_modify_qp(link->qp, &attr,
			      IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);
	attr.qp_state = IBV_QPS_RTR;
	errno = errno ?: ibv_modify_qp(link->qp, &attr, IBV_QP_STATE);
	attr.qp_state = IBV_QPS_RTS;
	errno = errno ?: ibv_modify_qp(link->qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN);
	if (errno)
		err(1, "ibv_modify_qp");
}

void link_post_receive(struct link *link)
{
	struct ibv_sge sge = { (uintptr_t)link->buffer.received, sizeof(link->buffer.received),
			       link->mr->lkey };
	struct ibv_recv_wr *bad, wr = { .sg_list = &sge, .num_sge = 1 };

	check(-ibv_post_recv(link->qp, &wr, &bad), "ibv_post_recv");
}

static struct ibv_wc complete(struct ibv_cq *cq)
{
	struct ibv_wc wc;
	int count;

	while (!(count = ibv_poll_cq(cq, 1, &wc)))
		sched_yield();
	if (count < 0 || wc.status != IBV_WC_SUCCESS)
		errx(1, "%s", count < 0 ? "ibv_poll_cq failed" : ibv_wc_status_str(wc.status));
	return wc;
}

void link_print_received(struct link *link)
{
	size_t end = complete(link->qp->recv_cq).byte_len;
	size_t at = link->qp->qp_type == IBV_QPT_UD ? sizeof(struct ibv_grh) : 0;

	printf("received: ");
	for (; at < end && link->buffer.received[at]; at++)
		putchar(isprint((uint8_t)link->buffer.received[at]) ? link->buffer.received[at] : '?');
	putchar('\n');
	fflush(stdout);
}

/* @sidr_reply says where a datagram goes, and is NULL on a connected QP. */
void link_send(struct link *link, const char *text, const struct cep_event *sidr_reply)
{
	struct ibv_sge sge = { (uintptr_t)link->buffer.sent, sizeof(link->buffer.sent),
			       link->mr->lkey };
	struct ibv_send_wr *bad, wr = { .opcode = IBV_WR_SEND, .sg_list = &sge, .num_sge = 1 };
	struct ibv_ah_attr address;

	if (sidr_reply) {
		cep_ah_attr(&sidr_reply->path, &address);
		wr.wr.ud.ah = need(ibv_create_ah(link->qp->pd, &address), "ibv_create_ah");
		wr.wr.ud.remote_qpn = sidr_reply->qp.remote_qpn;
		wr.wr.ud.remote_qkey = sidr_reply->qp.remote_qkey;
	}
	snprintf(link->buffer.sent, sizeof(link->buffer.sent), "%s", text);
	check(-ibv_post_send(link->qp, &wr, &bad), "ibv_post_send");
	complete(link->qp->send_cq);
	if (sidr_reply)
		ibv_destroy_ah(wr.wr.ud.ah);
}
