// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * libucm. With a window of one, a command or an event a call, and the client blocks.
 * With more, one system call runs all commands that are due, and another reads events.
 */
#include <err.h>
#include <errno.h>
#include <netinet/in.h>
#include <infiniband/cep.h>

#include "connbench.h"

#define COMMANDS_MAX	CEP_BATCH_MAX
#define COMMANDS_A_STEP	3	/* the most that one connect or event plans */

static struct cep_channel *channel;
static struct cep_resolve_param where;
static struct cep_path_param known_path;

static struct {
	unsigned int count;
	struct cep_command commands[COMMANDS_MAX];
	struct cep_conn_param offers[COMMANDS_MAX];
	struct cep_resolve_param hosts[COMMANDS_MAX];
} due;

static bool batching(void)
{
	return settings.window > 1;
}

static int ucm_open(void)
{
	if (!settings.made_up_qps)
		use_first_device();
	must(cep_addr_parse(&where.remote, settings.address, SERVICE), settings.address);
	must(cep_open(&channel, 0), "cep_open");
	return cep_fd(channel);
}

static void ucm_close(void)
{
	cep_close(channel);
}

static struct cep_command *plan(enum cep_op op, uint32_t cep, void *param, size_t size)
{
	due.commands[due.count] = cep_prepare(op, cep, param, size, NULL, 0);
	return &due.commands[due.count++];
}

static void attach(struct cep_command *command, struct conn *conn)
{
	command->flags |= CEP_COMMAND_SET_CONTEXT;
	command->context = (uintptr_t)conn;
}

static void submit(void)
{
	int failed = batching() && due.count ? cep_submit_batch(channel, due.commands, due.count) : 0;

	must(failed < 0 ? failed : 0, "cep_submit_batch");
	for (struct cep_command *command = due.commands; due.count; due.count--, command++)
		must(batching() ? command->out_status : cep_submit(channel, command), "a command");
}

static void make_room(void)
{
	if (due.count > COMMANDS_MAX - COMMANDS_A_STEP)
		submit();
}

/* When the buffered events run out, runs what is due and waits for more. */
static void next_event(struct cep_event *event)
{
	make_room();
	while (!cep_next_event(channel, event)) {
		int ret;

		submit();
		ret = batching() ? cep_read_ahead(channel, CEP_FOREVER) : cep_read(channel, event, 1);
		must(ret < 0 ? ret : 0, "waiting for events");
		if (!batching())
			return;
	}
}

static struct cep_conn_param offer_qp(struct conn *conn)
{
	if (!settings.made_up_qps)
		conn->qp = make_qp();
	return (struct cep_conn_param){
		.qpn = conn->qp ? conn->qp->qp_num : made_up_qpn(conn),
		.responder_resources = READ_DEPTH,
		.initiator_depth = READ_DEPTH,
	};
}

static struct cep_command *plan_offer(enum cep_op op, uint32_t cep, struct conn *conn)
{
	struct cep_conn_param *offer = &due.offers[due.count];
	struct cep_command *command;

	*offer = offer_qp(conn);
	command = plan(op, cep, offer, sizeof(*offer));
	command->data = (uintptr_t)&conn->serial;
	command->data_len = sizeof(conn->serial);
	return command;
}

static void ready(struct conn *conn, const struct cep_event *event)
{
	if (conn->qp)
		must(cep_qp_ready(conn->qp, event), "cep_qp_ready");
}

static void flush(struct conn *conn)
{
	if (conn->qp)
		flush_qp(conn->qp);
}

static void plan_destroy(struct conn *conn, int status)
{
	if (conn->qp)
		must(ibv_destroy_qp(conn->qp), "ibv_destroy_qp");
	plan(CEP_OP_DESTROY, conn->cep, NULL, 0);
	conn->connected = false;
	note_ended(!status);
}

static struct cep_resolve_param host_of(const struct conn *conn)
{
	struct cep_resolve_param host = where;

	aim(conn, host.remote.gid + sizeof(host.remote.gid) - sizeof(struct in_addr));
	return host;
}

static int connect_and_block(struct conn *conn)
{
	struct cep_resolve_param host = host_of(conn);
	struct cep_conn_param offer = offer_qp(conn);
	struct cep_event event;
	int err;

	must(cep_create(channel, conn, &conn->cep), "cep_create");
	if (known_path.service_id)
		err = cep_set_path(channel, conn->cep, &known_path);
	else
		err = cep_resolve_wait(channel, conn->cep, &host, &event);
	err = err ?: cep_connect_wait(channel, conn->cep, &offer, &conn->serial,
				      sizeof(conn->serial), &event);
	if (err)
		return err;
	ready(conn, &event);
	return cep_confirm_wait(channel, conn->cep, NULL, 0, &event);
}

static void plan_connect(struct conn *conn)
{
	struct cep_resolve_param *host;

	make_room();
	attach(plan(CEP_OP_CREATE, 0, NULL, 0), conn);
	if (!known_path.service_id) {
		host = &due.hosts[due.count];
		*host = host_of(conn);
		plan(CEP_OP_RESOLVE, 0, host, sizeof(*host))->flags = CEP_COMMAND_LINKED;
		return;
	}
	plan(CEP_OP_SET_PATH, 0, &known_path, sizeof(known_path))->flags = CEP_COMMAND_LINKED;
	plan_offer(CEP_OP_CONNECT, 0, conn)->flags = CEP_COMMAND_LINKED;
}

static void explain_first(const struct cep_event *failure)
{
	static char text[CEP_EXPLAIN_STRLEN];

	if (*text)
		return;
	cep_explain(failure, text, sizeof(text));
	warnx("the first failure: %s", text);
}

/* Returns true if the connect is over. */
static bool advance(const struct cep_event *event)
{
	struct conn *conn = cep_event_context(event);

	must(conn->connected ? -ECONNRESET : 0, "an established connection");
	if (event->type == CEP_EVENT_RESOLVED) {
		plan_offer(CEP_OP_CONNECT, event->cep, conn);
		return false;
	}
	conn->cep = event->cep;
	if (event->type == CEP_EVENT_REPLY) {
		ready(conn, event);
		plan(CEP_OP_CONFIRM, conn->cep, NULL, 0);
		return false;
	}
	if (event->type == CEP_EVENT_ESTABLISHED) {
		note_established(conn);
	} else {
		explain_first(event);
		plan_destroy(conn, -ECONNABORTED);
	}
	return true;
}

static void learn_path(void)
{
	struct cep_event event;
	uint32_t cep;

	must(cep_create(channel, NULL, &cep), "cep_create");
	must(cep_resolve_wait(channel, cep, &where, &event), "cep_resolve_wait");
	known_path.path = event.path;
	known_path.service_id = event.remote.service_id;
	must(cep_destroy(channel, cep), "cep_destroy");
}

static void ucm_connect(struct conn *conns, unsigned int count)
{
	struct cep_event event;

	if (settings.resolve_once && !known_path.service_id)
		learn_path();
	if (!batching()) {
		if (connect_and_block(conns))
			plan_destroy(conns, -ECONNABORTED);
		else
			note_established(conns);
		return;
	}
	for (unsigned int i = 0; i < count; i++)
		plan_connect(&conns[i]);
	while (count) {
		next_event(&event);
		count -= advance(&event);
	}
	if (settings.in_steps)
		submit();
}

static void ucm_disconnect(struct conn *conns, unsigned int count)
{
	unsigned int leaving = 0;
	struct cep_event event;
	struct conn *conn;

	for (conn = conns; conn < conns + count; conn++) {
		if (!conn->connected)
			continue;
		flush(conn);
		make_room();
		if (batching()) {
			plan(CEP_OP_DISCONNECT, conn->cep, NULL, 0);
			leaving++;
		} else {
			plan_destroy(conn, cep_disconnect_wait(channel, conn->cep, NULL, 0, &event));
		}
	}
	while (leaving) {
		next_event(&event);
		conn = cep_event_context(&event);
		/* The end of timewait can come while the destroy is only planned. */
		if (conn->connected) {
			plan_destroy(conn, event.status);
			leaving--;
		}
	}
	submit();
}

static void ucm_listen(void)
{
	struct cep_listen_param service = { .local = where.remote };
	uint32_t listener;

	must(cep_create(channel, NULL, &listener), "cep_create");
	must(cep_listen(channel, listener, &service), "cep_listen");
}

static void answer(const struct cep_event *event)
{
	struct conn *conn = cep_event_context(event);

	if (event->type == CEP_EVENT_REQUEST) {
		conn = note_request(event->private_data);
		conn->cep = event->cep;
		attach(plan_offer(CEP_OP_ACCEPT, conn->cep, conn), conn);
		ready(conn, event);
	} else if (event->type == CEP_EVENT_ESTABLISHED) {
		note_established(conn);
	} else if (conn->cep) {
		if (event->type == CEP_EVENT_DISCONNECT_REQUEST) {
			flush(conn);
			plan(CEP_OP_DISCONNECT, conn->cep, NULL, 0);
		}
		plan_destroy(conn, event->status);
		conn->cep = 0;
	}
}

static void ucm_serve(void)
{
	struct cep_event event;

	for (;;) {
		next_event(&event);
		answer(&event);
	}
}

const struct contender on_libucm = {
	.name = "libucm",
	.open = ucm_open,
	.connect = ucm_connect,
	.disconnect = ucm_disconnect,
	.listen = ucm_listen,
	.serve = ucm_serve,
	.close = ucm_close,
};
