// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Listeners that are slow, or that share their address. */
#include "pair.h"

#define CLIENTS		5000
#define ACCEPT_US	(20 * MS)

static void confirm(struct ib_cep *cep, const struct cep_event *event)
{
	expect_equal(event->status, 0);
	if (event->type == CEP_EVENT_REPLY)
		expect(!ib_cep_confirm(cep, NULL, 0));
}

static struct ib_cep *accept_next(struct ib_cep *listener, u64 timeout_us)
{
	struct cep_event event;
	struct ib_cep *cep = ib_cep_wait(pair.channel, &listener, 1, &event, timeout_us);

	if (IS_ERR(cep))
		return NULL;
	expect(!ib_cep_accept(lab_adopt(cep), &(struct cep_conn_param){ .qpn = lab.next_qpn++ }, NULL, 0));
	return cep;
}

static struct ib_cep_channel *open_clients(void)
{
	return ib_cep_channel_open(&(struct ib_cep_channel_attr){
		.net = lab.node.net, .handler = confirm
	});
}

static void close_clients(struct ib_cep_channel *clients)
{
	shim_sleep(MS);
	lab_destroy_all();
	ib_cep_channel_close(clients);
	pair_close();
}

UNIT(slow_server_draws_few_resends)
{
	struct ib_cep_channel *clients;

	pair_open(CEP_LINK_ROCE_V2);
	clients = open_clients();
	for (int i = 0; i < CLIENTS; i++)
		lab_connect_by(clients, lab_path(), SERVICE);
	for (int i = 0; i < CLIENTS; i++) {
		expect(accept_next(pair.listener, 60 * SECONDS));
		shim_sleep(ACCEPT_US);
	}
	shim_log("%llu REQs in %llu ms", pair.sent[CEP_MSG_REQ], shim_now / MS);
	expect(pair.sent[CEP_MSG_REQ] <= 4 * CLIENTS);
	expect(shim_now < CLIENTS * ACCEPT_US * 3 / 2);
	close_clients(clients);
}

UNIT(server_restarts_without_refusing_anyone)
{
	struct cep_listen_param param = { .local.service_id = SERVICE };
	struct ib_cep_channel *clients;
	struct ib_cep *old, *new, *read_ahead;
	struct cep_event event;
	int taken = 0;

	pair_open(CEP_LINK_ROCE_V2);
	clients = open_clients();
	param.flags = CEP_LISTEN_REUSEPORT;
	expect_equal(ib_cep_listen(lab_create(pair.channel), &param), -EADDRINUSE);
	lab_destroy(pair.listener);
	old = pair_listen(CEP_LISTEN_REUSEPORT);
	new = pair_listen(CEP_LISTEN_REUSEPORT);
	expect_equal(ib_cep_listen(lab_create(NULL), &param), -EADDRINUSE);
	param.flags = 0;
	expect_equal(ib_cep_listen(lab_create(pair.channel), &param), -EADDRINUSE);

	for (int i = 0; i < 60; i++)
		lab_connect_by(clients, lab_path(), SERVICE);
	while (accept_next(new, MS))
		taken++;
	expect(taken >= 15 && taken <= 45);
	read_ahead = lab_adopt(ib_cep_wait(pair.channel, &old, 1, &event, 0));
	lab_destroy(old);
	expect(!ib_cep_reject(read_ahead, &(struct cep_answer_param){ .reason = CEP_REJ_NO_LISTENER },
			      NULL, 0));
	while (accept_next(new, 5 * SECONDS))
		taken++;
	expect_equal(taken, 60);
	close_clients(clients);
}
