// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Streams numbered data over an RC QP, and keeps an alternate path loaded.
 *
 *   apm-stream serve SERVICE
 *   apm-stream connect SERVICE LOCAL REMOTE [ALTERNATE_LOCAL ALTERNATE_REMOTE]
 *
 * The client sends until its input ends, and its DREQ says how much that was.
 * The server checks every word. Its QP stays in RTR until the CM is established.
 */
#include <err.h>
#include <inttypes.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <infiniband/cep.h>

#define DEPTH		8
#define WORDS		2048
/* The server is this slow to tell its CM of a migration, as a busy program would be. */
#define LATE_US		200000

static struct cep_channel *channel;
static uint32_t cep;
static struct ibv_qp *qp;
static struct ibv_mr *mr;
static struct ibv_comp_channel *completions;
static uint64_t buffers[DEPTH][WORDS];
static uint64_t posted, done;
static bool passive, armed, established, stopping;

static void must(int status, const char *what)
{
	if (status < 0)
		errx(1, "%s: %s", what, cep_strerror(status));
}

static void must_succeed(int status, const struct cep_event *event)
{
	char words[CEP_EXPLAIN_STRLEN];

	if (status < 0) {
		cep_explain(event, words, sizeof(words));
		errx(1, "%s (reason %u)", words, event->reason);
	}
}

static void *need(void *object, const char *what)
{
	if (!object)
		err(1, "%s", what);
	return object;
}

static void make_qp(uint32_t device)
{
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC,
		.cap = { DEPTH, DEPTH, 1, 1, 0 },
		.sq_sig_all = 1,
	};
	struct ibv_context *context;
	struct ibv_pd *pd;

	must(cep_open_device(device, &context), "cep_open_device");
	pd = need(ibv_alloc_pd(context), "ibv_alloc_pd");
	completions = need(ibv_create_comp_channel(context), "ibv_create_comp_channel");
	attr.send_cq = need(ibv_create_cq(context, DEPTH, NULL, completions, 0), "ibv_create_cq");
	attr.recv_cq = attr.send_cq;
	must(-ibv_req_notify_cq(attr.send_cq, 0), "ibv_req_notify_cq");
	qp = need(ibv_create_qp(pd, &attr), "ibv_create_qp");
	mr = need(ibv_reg_mr(pd, buffers, sizeof(buffers), IBV_ACCESS_LOCAL_WRITE), "ibv_reg_mr");
}

static void post(void)
{
	uint64_t *buffer = buffers[posted % DEPTH];
	struct ibv_sge sge = { (uintptr_t)buffer, sizeof(buffers[0]), mr->lkey };
	struct ibv_send_wr *bad_send, send = { .opcode = IBV_WR_SEND, .sg_list = &sge, .num_sge = 1 };
	struct ibv_recv_wr *bad_recv, recv = { .sg_list = &sge, .num_sge = 1 };

	for (size_t i = 0; i < WORDS; i++)
		buffer[i] = passive ? UINT64_MAX : posted * WORDS + i;
	must(passive ? -ibv_post_recv(qp, &recv, &bad_recv) : -ibv_post_send(qp, &send, &bad_send),
	     "posting");
	posted++;
}

static void take_completions(void)
{
	struct ibv_wc wc;

	for (; ibv_poll_cq(qp->send_cq, 1, &wc) > 0; done++) {
		if (wc.status != IBV_WC_SUCCESS)
			errx(1, "message %" PRIu64 ": %s", done, ibv_wc_status_str(wc.status));
		for (size_t i = 0; i < WORDS; i++)
			if (buffers[done % DEPTH][i] != done * WORDS + i)
				errx(1, "message %" PRIu64 " is wrong at word %zu", done, i);
		/* So many cannot have been sent unless the server takes them. */
		if (done == 4UL * DEPTH)
			puts("flowing");
	}
}

static void take_cq_event(void)
{
	struct ibv_cq *cq;
	void *unused;

	must(ibv_get_cq_event(completions, &cq, &unused), "ibv_get_cq_event");
	ibv_ack_cq_events(cq, 1);
	must(-ibv_req_notify_cq(cq, 0), "ibv_req_notify_cq");
	take_completions();
}

static struct ibv_qp_attr query_qp(void)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	must(-ibv_query_qp(qp, &attr, IBV_QP_PORT | IBV_QP_PATH_MIG_STATE, &init), "ibv_query_qp");
	return attr;
}

static void take_qp_event(void)
{
	struct ibv_async_event event;

	must(ibv_get_async_event(qp->context, &event), "ibv_get_async_event");
	ibv_ack_async_event(&event);
	if (event.event_type == IBV_EVENT_PATH_MIG) {
		printf("migrated to port %u\n", query_qp().port_num);
		armed = false;
		if (!passive) {
			must(cep_migrated_reload(channel, cep, NULL, 0), "cep_migrated_reload");
			return;
		}
		usleep(LATE_US);
	}
	must(cep_qp_event(channel, cep, &event), "cep_qp_event");
}

/* Returns false when the connection is over. */
static bool take_cm_event(void)
{
	struct cep_event event;

	must(cep_read(channel, &event, 1), "cep_read");
	must_succeed(event.status, &event);
	switch (event.type) {
	case CEP_EVENT_ESTABLISHED:
		must(cep_qp_rts(qp, &event), "cep_qp_rts");
		established = true;
		break;
	case CEP_EVENT_ALTERNATE_REQUEST:
		must(cep_qp_load_alternate(qp, &event), "cep_qp_load_alternate");
		must(cep_alternate_respond(channel, cep, NULL, NULL, 0), "cep_alternate_respond");
		break;
	case CEP_EVENT_ALTERNATE_REPLY:
		must(cep_qp_load_alternate(qp, &event), "cep_qp_load_alternate");
		break;
	case CEP_EVENT_DISCONNECT_REQUEST:
		take_completions();
		if (memcmp(event.private_data, &done, sizeof(done)) != 0)
			errx(1, "%" PRIu64 " messages came, which is not what was sent", done);
		must(cep_disconnect(channel, cep, NULL, 0), "cep_disconnect");
		return false;
	default:
		break;
	}
	return true;
}

static void stream(void)
{
	struct pollfd sources[] = {
		{ completions->fd, POLLIN, 0 },
		{ qp->context->async_fd, POLLIN, 0 },
		{ cep_fd(channel), POLLIN, 0 },
		{ passive ? -1 : STDIN_FILENO, POLLIN, 0 },
	};

	while (!stopping || done < posted) {
		while (established && !stopping && posted < done + DEPTH)
			post();
		must(poll(sources, 4, -1), "poll");
		if (sources[0].revents)
			take_cq_event();
		if (sources[1].revents)
			take_qp_event();
		if (sources[2].revents && !take_cm_event())
			return;
		if (sources[3].revents) {
			stopping = true;
			sources[3].fd = -1;
		}
		if (!armed && query_qp().path_mig_state == IBV_MIG_ARMED) {
			armed = true;
			printf("armed on port %u\n", query_qp().port_num);
		}
	}
}

static void serve(const char *service)
{
	struct cep_options options = { .flags = CEP_OPT_ALTERNATES };
	struct cep_listen_param where = {};
	struct cep_conn_param offer = {};
	struct cep_event event;

	must(cep_addr_parse(&where.local, NULL, service), service);
	must(cep_set_options(channel, cep, &options), "cep_set_options");
	must(cep_listen(channel, cep, &where), "cep_listen");
	puts("listening");

	must(cep_read(channel, &event, 1), "cep_read");
	cep = event.cep;
	make_qp(event.local.device);
	must(cep_qp_init(qp, &event) ?: cep_qp_rtr(qp, &event), "moving the QP to RTR");
	while (posted < DEPTH)
		post();
	offer.qpn = qp->qp_num;
	must(cep_accept(channel, cep, &offer, NULL, 0), "cep_accept");
	stream();
}

static struct cep_path resolve(uint32_t on, const char *service, char **ends)
{
	struct cep_resolve_param where = {};
	struct cep_event event;

	must(cep_addr_parse(&where.local, ends[0], NULL), ends[0]);
	must(cep_addr_parse(&where.remote, ends[1], service), ends[1]);
	must_succeed(cep_resolve_wait(channel, on, &where, &event), &event);
	return event.path;
}

static void connect_to(const char *service, char **ends, bool has_alternate)
{
	struct cep_conn_param offer = {};
	struct cep_event event;

	make_qp(resolve(cep, service, ends).device);
	if (has_alternate) {
		struct cep_path alternate;
		uint32_t scout;

		must(cep_create(channel, NULL, &scout), "cep_create");
		alternate = resolve(scout, service, ends + 2);
		must(cep_destroy(channel, scout), "cep_destroy");
		must(cep_set_alternate(channel, cep, &alternate, NULL, 0), "cep_set_alternate");
	}
	offer.qpn = qp->qp_num;
	must_succeed(cep_connect_wait(channel, cep, &offer, NULL, 0, &event), &event);
	must(cep_qp_ready(qp, &event), "cep_qp_ready");
	must_succeed(cep_confirm_wait(channel, cep, NULL, 0, &event), &event);
	established = true;
	stream();
	must_succeed(cep_disconnect_wait(channel, cep, &done, sizeof(done), &event), &event);
}

int main(int argc, char **argv)
{
	passive = argc == 3 && !strcmp(argv[1], "serve");
	if (!passive && ((argc != 5 && argc != 7) || strcmp(argv[1], "connect") != 0))
		errx(2, "usage: apm-stream serve SERVICE | connect SERVICE LOCAL REMOTE [LOCAL REMOTE]");
	setlinebuf(stdout);
	must(cep_open(&channel, 0), "cep_open");
	must(cep_create(channel, NULL, &cep), "cep_create");
	if (passive)
		serve(argv[2]);
	else
		connect_to(argv[2], argv + 3, argc == 7);
	printf("%" PRIu64 " bytes, all verified\n", done * sizeof(buffers[0]));
	return 0;
}
