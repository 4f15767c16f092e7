// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The order in which messages leave, and how soon. */
#include <stdio.h>

#include "lab.h"
#include "trace.h"

#define STALLED_SERVICE	4420
#define OTHER_SERVICES	40
#define BURST		100
#define RESENT		1000
#define CONNECTED	600

static void answer_all_but_stalled(const struct sent *sent)
{
	if (sent->msg.service_id != STALLED_SERVICE)
		peer_accepts(sent);
}

static u64 time_connects(u64 service_id, int count)
{
	struct ib_cep *ceps[BURST];
	u64 start = shim_now;

	for (int i = 0; i < count; i++)
		ceps[i] = lab_connect(service_id);
	for (int i = 0; i < count; i++)
		lab_event(ceps[i], CEP_EVENT_REPLY);
	start = shim_now - start;
	for (int i = 0; i < count; i++)
		lab_destroy(ceps[i]);
	return start;
}

static u32 count_paced(void)
{
	struct cep_entry entry;
	u64 cursor = 0;
	u32 count = 0;

	while (!ib_cep_next_entry(lab.channel, true, &cursor, &entry))
		count += !!(entry.flags & CEP_ENTRY_PACED);
	return count;
}

/* The stalled service has the whole window at first, and later has shrunk it. */
UNIT(stalled_service_delays_no_other)
{
	u64 one, burst, worst_one = 0, worst_burst = 0;

	lab_open(CEP_LINK_INFINIBAND);
	lab.answer = answer_all_but_stalled;
	time_connects(SERVICE, 1);
	one = time_connects(SERVICE, 1);
	burst = time_connects(SERVICE, BURST);
	for (int i = 0; i < 2000; i++)
		lab_connect(STALLED_SERVICE);
	for (int i = 1; i <= OTHER_SERVICES; i++) {
		worst_one = max(worst_one, time_connects(STALLED_SERVICE + i, 1));
		worst_burst = max(worst_burst, time_connects(STALLED_SERVICE + i, BURST));
		shim_sleep(2 * MS);
	}
	expect(count_paced() > 1500 && lab_counters()->resent[CEP_MSG_REQ]);
	printf("one connect: %llu us, %llu beside the stalled service; %d: %llu us and %llu\n", one,
	       worst_one, BURST, burst, worst_burst);
	expect_equal(worst_one, one);
	/* A service's credit doubles with each round trip, up to a quarter of the window. */
	expect(worst_burst <= 12 * one);
	lab_close();
}

static u32 resends_begun;

static void count_resend(const struct trace_cep_send *entry)
{
	resends_begun += entry->resend && entry->kind == CEP_MSG_REQ;
}

UNIT(no_resend_follows_its_reject)
{
	static struct ib_cep *ceps[RESENT];
	struct cep_path path;

	lab_open(CEP_LINK_ROCE_V2);
	lab.node.device->ah_us = 200;
	shim_set_number("window", 4096);
	resends_begun = 0;
	shim_probe_cep_send = count_resend;
	path = lab_path();
	for (int i = 0; i < RESENT; i++) {
		/* A second resend with a flow label waits for an address handle of its own. */
		path.flow_label = 1 + i;
		ceps[i] = lab_connect_by(NULL, path, SERVICE);
	}
	while (resends_begun < 2 * RESENT)
		shim_sleep(MS);
	expect(lab_count(CEP_MSG_REQ) < 3 * RESENT - RESENT / 4);
	shim_preemption = 10;
	for (int i = 0; i < RESENT; i++) {
		expect(!ib_cep_cancel(ceps[i]));
		shim_sleep(shim_random(200));
	}
	shim_sleep(SECONDS);

	expect_equal(lab_count(CEP_MSG_REJ), RESENT);
	for (u32 i = 0; i < lab.nr_sent; i++) {
		if (lab.sent[i].msg.kind != CEP_MSG_REJ)
			continue;
		for (u32 later = i + 1; later < lab.nr_sent; later++)
			expect(lab.sent[later].msg.sender_id != lab.sent[i].msg.sender_id);
	}
	lab_close();
}

UNIT(answer_waits_behind_few_requests)
{
	u32 before;

	lab_open(CEP_LINK_INFINIBAND);
	shim_set_number("window", 4096);
	lab_establish(NULL, lab_path());
	lab.node.device->ports[0].send_us = MS;
	before = lab.nr_sent;
	for (int i = 0; i < 400; i++)
		lab_connect(SERVICE + 1);
	peer_send(peer_req(1));
	shim_sleep(100 * MS);
	expect_equal(lab_last(CEP_MSG_REJ) - lab.sent - before, 96);
	lab_close();
}

UNIT(queued_dreq_leaves_before_its_qp_is_named_again)
{
	struct cep_path_param other = { .service_id = SERVICE + 1 };
	struct ib_cep *old, *new;
	u32 qpn;

	lab_open(CEP_LINK_INFINIBAND);
	shim_set_number("window", 1);
	old = lab_establish(NULL, lab_path());
	qpn = lab_last(CEP_MSG_REQ)->msg.qpn;
	lab_connect(SERVICE);
	lab_destroy(old);
	shim_settle();
	expect_equal(lab_count(CEP_MSG_DREQ), 0);

	new = lab_create(NULL);
	other.path = lab_path();
	expect(!ib_cep_set_path(new, &other, NULL));
	expect(!ib_cep_connect(new, &(struct cep_conn_param){ .qpn = qpn }, NULL, 0));
	shim_settle();
	expect_equal(lab_last(CEP_MSG_REQ)->msg.qpn, qpn);
	expect(lab_last(CEP_MSG_DREQ) < lab_last(CEP_MSG_REQ));
	lab_close();
}

UNIT(shutdown_sends_every_queued_dreq)
{
	struct ib_cep *ceps[CONNECTED];

	lab_open(CEP_LINK_INFINIBAND);
	for (int i = 0; i < CONNECTED; i++)
		ceps[i] = lab_establish(NULL, lab_path());
	lab.node.device->ports[0].send_us = 5;
	for (int i = 0; i < CONNECTED; i++)
		lab_destroy(ceps[i]);
	expect(count_paced() > 500);
	shim_reboot();
	expect_equal(lab_count(CEP_MSG_DREQ), CONNECTED);
	lab_close();
}
