// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Events for consumers with a handler: in order, side by side, and not after destroy. */
#include "lab.h"

#define CEPS		50

static struct {
	u32 running, most, done;
	u8 types[8];
} calls;

/* The context is how long it sleeps. */
static void handle_event(struct ib_cep *cep, const struct cep_event *event)
{
	calls.running++;
	calls.most = max(calls.most, calls.running);
	shim_sleep(cep->context64);
	calls.running--;
	calls.types[calls.done++ % ARRAY_SIZE(calls.types)] = event->type;
	if (event->flags & CEP_EVENT_NEW_CEP)
		ib_cep_destroy(cep);
}

static struct ib_cep_channel *begin(void)
{
	lab_open(CEP_LINK_INFINIBAND);
	memset(&calls, 0, sizeof(calls));
	return ib_cep_channel_open(&(struct ib_cep_channel_attr){ .handler = handle_event });
}

static void end(struct ib_cep_channel *channel)
{
	ib_cep_channel_close(channel);
	lab_close();
}

UNIT(callbacks_come_in_order_and_one_at_a_time)
{
	static const u8 types[] = {
		CEP_EVENT_REPLY, CEP_EVENT_ESTABLISHED, CEP_EVENT_DISCONNECT_REQUEST,
		CEP_EVENT_DISCONNECTED, CEP_EVENT_CLOSED
	};
	struct ib_cep_channel *channel = begin();
	struct ib_cep *cep;

	shim_preemption = 30;
	lab.answer = peer_accepts;
	cep = lab_connect_by(channel, lab_path(), SERVICE);
	cep->context64 = 10 * MS;
	shim_sleep(MS);
	expect(!ib_cep_confirm(cep, NULL, 0));
	peer_send(peer_answer(&lab_last(CEP_MSG_REQ)->msg, CEP_MSG_DREQ));
	expect(!ib_cep_disconnect(cep, CEP_DISCONNECT_ANSWER, NULL, 0) && !calls.done);
	shim_sleep(30 * SECONDS);
	expect(calls.most == 1 && calls.done == sizeof(types) && !memcmp(calls.types, types, sizeof(types)));
	lab_destroy(cep);
	end(channel);
}

UNIT(sleeping_callback_delays_no_other)
{
	struct ib_cep_channel *channel = begin();
	struct ib_cep *ceps[CEPS];

	for (int i = 0; i < CEPS; i++) {
		ceps[i] = lab_connect_by(channel, lab_path(), SERVICE);
		ceps[i]->context64 = i % 10 ? 0 : SECONDS;
	}
	for (int i = 0; i < CEPS; i++)
		expect(!ib_cep_cancel(ceps[i]));
	shim_settle();
	expect(calls.done == 45 && calls.running == 5);
	for (int i = 0; i < CEPS; i++)
		lab_destroy(ceps[i]);
	expect_equal(calls.running, 0);
	end(channel);
}

UNIT(listener_runs_16_first_callbacks_at_once)
{
	struct ib_cep_channel *channel = begin();
	struct ib_cep *listener = lab_listen(channel, 0);

	listener->context64 = 20 * MS;
	for (u32 id = 1; id <= 50; id++)
		peer_send(peer_req(id));
	expect_equal(calls.running, 16);

	/* Destroy waits for those, and the rest are refused unseen. */
	lab_destroy(listener);
	expect(!calls.running && calls.done == 16);
	shim_sleep(SECONDS);
	expect(calls.done == 16 && lab_count(CEP_MSG_REJ) == 50);
	end(channel);
}

UNIT(removal_waits_for_final_callbacks)
{
	struct ib_cep_channel *channel = begin();
	struct ib_cep *cep = lab_connect_by(channel, lab_path(), SERVICE);

	cep->context64 = SECONDS;
	shim_node_unplug(&lab.node);
	expect(calls.done == 1 && calls.types[0] == CEP_EVENT_CLOSED);
	lab_destroy(cep);
	end(channel);
}
