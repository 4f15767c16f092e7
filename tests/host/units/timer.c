// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A CEP's timer, against the messages that set it again. */
#include "lab.h"

#define TIMEOUT_TICKS	5

static bool ticking;

/* Gives a preempted task something to be late for. */
static void tick(void *unused)
{
	while (ticking)
		shim_sleep(1500);
}

static struct ib_cep *connect_briefly(void)
{
	struct cep_path_param path = { .path = lab_path(), .service_id = SERVICE };
	struct cep_conn_param conn = {
		.qpn = lab.next_qpn++,
		.timeout_us = TIMEOUT_TICKS * USEC_PER_JIFFY,
		.zero = CEP_ZERO_CM_RETRIES,
	};
	struct ib_cep *cep = lab_create(NULL);

	expect(!ib_cep_set_path(cep, &path, NULL) && !ib_cep_connect(cep, &conn, NULL, 0));
	lab_event(cep, CEP_EVENT_REPLY);
	expect(!ib_cep_confirm(cep, NULL, 0));
	return cep;
}

/*
 * The DREP comes as the DREQ's timer fires, and sets it for a timewait so short that the work
 * which is already queued may end it. A timer left pending would hold the CEP's memory.
 */
UNIT(idle_cep_has_no_timer_pending)
{
	struct shim_packet drep;
	struct cep_event event;
	struct ib_cep *cep;
	size_t allocated;

	lab_open(CEP_LINK_INFINIBAND);
	shim_set_number("timewait_max_us", 1000);
	shim_settings.stall_us = 2 * MS;
	lab.answer = peer_accepts;
	ticking = true;
	shim_spawn("tick", tick, NULL);
	for (int round = 0; round < 1500; round++) {
		shim_sleep(USEC_PER_JIFFY - shim_now % USEC_PER_JIFFY);
		cep = connect_briefly();
		expect(!ib_cep_disconnect(cep, CEP_DISCONNECT_ASK, NULL, 0));
		shim_settle();
		drep = peer_packet(peer_answer(&lab_last(CEP_MSG_DREQ)->msg, CEP_MSG_DREP));
		shim_deliver(&drep, (TIMEOUT_TICKS + 1 + round % 3) * USEC_PER_JIFFY -
				    shim_now % USEC_PER_JIFFY);
		shim_preemption = 30;
		do
			ib_cep_await(cep, CEP_EVENT_CLOSED, &event);
		while (!(event.flags & CEP_EVENT_FINAL));
		shim_preemption = 0;
		shim_settle();
		allocated = shim_totals.allocated;
		lab_destroy(cep);
		expect(shim_totals.allocated < allocated);
	}
	ticking = false;
	expect(shim_totals.stalled_us);
	lab_close();
}
