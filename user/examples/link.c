// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include "link.h"

#define NAP_MS		100
#define TIMEOUT_MS	30000

void check(int status, const char *what)
{
	if (status < 0)
		errx(1, "%s: %s", what, cep_strerror(status));
}

/* Says what went wrong, if anything did. */
bool succeeded(int status, const struct cep_event *event)
{
	char words[CEP_EXPLAIN_STRLEN];

	if (status < 0) {
		cep_explain(event, words, sizeof(words));
		warnx("%s", words);
	}
	return status >= 0;
}

void check_event(int status, const struct cep_event *event)
{
	if (!succeeded(status, event))
		exit(1);
}

void next_event(struct cep_channel *channel, uint32_t cep, struct cep_event *event)
{
	int status;

	/* A signal ends a wait, be it only a stop and a continue. */
	do {
		status = cep_wait(channel, &cep, 1, event, 1, CEP_FOREVER);
	} while (status == -EINTR);
	check(status, "cep_wait");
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
	link->completions = need(ibv_create_comp_channel(context), "ibv_create_comp_channel");
	fcntl(link->completions->fd, F_SETFL, O_NONBLOCK);
	attr.send_cq = need(ibv_create_cq(context, 2, NULL, link->completions, 0), "ibv_create_cq");
	attr.recv_cq = attr.send_cq;
	check(-ibv_req_notify_cq(attr.send_cq, 0), "ibv_req_notify_cq");
	link->ah = NULL;
	link->posted = 0;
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
	ibv_destroy_comp_channel(link->completions);
	if (link->ah)
		ibv_destroy_ah(link->ah);
	ibv_dealloc_pd(parts.pd);
	ibv_close_device(parts.context);
}

/* A datagram QP has no peer, so the CM has no part in this. */
void link_ready_datagrams(struct link *link, const struct cep_path *path)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.qkey = LINK_QKEY,
		.pkey_index = path->out_pkey_index,
		.port_num = path->port,
	};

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
	link->posted++;
}

static void print_received(const struct link *link, size_t end)
{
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
		link->ah = need(ibv_create_ah(link->qp->pd, &address), "ibv_create_ah");
		wr.wr.ud.ah = link->ah;
		wr.wr.ud.remote_qpn = sidr_reply->qp.remote_qpn;
		wr.wr.ud.remote_qkey = sidr_reply->qp.remote_qkey;
	}
	snprintf(link->buffer.sent, sizeof(link->buffer.sent), "%s", text);
	check(-ibv_post_send(link->qp, &wr, &bad), "ibv_post_send");
	link->posted++;
}

/* Prints what has been received. Returns how much work is still posted, or -1 if some failed. */
int link_poll(struct link *link)
{
	struct ibv_cq *cq;
	struct ibv_wc wc;
	void *unused;

	while (!ibv_get_cq_event(link->completions, &cq, &unused)) {
		ibv_ack_cq_events(cq, 1);
		check(-ibv_req_notify_cq(cq, 0), "ibv_req_notify_cq");
	}
	for (; ibv_poll_cq(link->qp->send_cq, 1, &wc) > 0; link->posted--) {
		if (wc.status != IBV_WC_SUCCESS) {
			warnx("%s", ibv_wc_status_str(wc.status));
			return -1;
		}
		if (wc.opcode & IBV_WC_RECV)
			print_received(link, wc.byte_len);
	}
	return link->posted;
}

/* Sleeps until there is something for link_poll(), but not for long. */
void link_nap(struct link *link)
{
	poll(&(struct pollfd) { .fd = link->completions->fd, .events = POLLIN }, 1, NAP_MS);
}

/*
 * Waits for all that is posted. A receive never completes if the peer has left, and
 * only the CM knows of that; nobody knows if the peer's host has died.
 */
bool link_wait(struct link *link, struct cep_channel *channel, uint32_t cep)
{
	for (int waited = 0; waited < TIMEOUT_MS; waited += NAP_MS) {
		struct cep_event now;
		int posted;

		check(cep_describe(channel, cep, &now), "cep_describe");
		posted = link_poll(link);
		if (posted <= 0)
			return !posted;
		if (link->qp->qp_type != IBV_QPT_UD && now.state != CEP_STATE_ESTABLISHED) {
			warnx("the peer has left");
			return false;
		}
		link_nap(link);
	}
	warnx("the peer is silent");
	return false;
}
