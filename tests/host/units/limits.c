// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The bounds on what a user or a peer can make the CM hold. */
#include "lab.h"

#define DESTINATIONS_MAX	65536

static int create(struct program *program)
{
	return program_run(program, CEP_OP_CREATE, 0, NULL);
}

UNIT(orphan_is_evicted_before_a_user_is_refused)
{
	struct cep_path_param path = { sizeof(path), .service_id = SERVICE };
	struct cep_conn_param conn = { sizeof(conn), .qpn = 77 };
	struct program program;
	u32 cep;

	lab_open(CEP_LINK_INFINIBAND);
	shim_set_number("max_user_ceps", 2);
	program = program_start(1000, BIT(CAP_NET_RAW));
	cep = program_create(&program);
	path.path = lab_path();
	lab.answer = peer_accepts;
	expect(!program_run(&program, CEP_OP_SET_PATH, cep, &path));
	expect(!program_run(&program, CEP_OP_CONNECT, cep, &conn));
	shim_sleep(MS);
	expect(!program_run(&program, CEP_OP_CONFIRM, cep, NULL));
	expect(!program_run(&program, CEP_OP_DESTROY, cep, NULL));

	expect_equal(create(&program), 0);
	shim_sleep(100 * MS);
	expect(lab_count(CEP_MSG_DREQ) > 1);
	expect_equal(create(&program), 0);
	expect_equal(create(&program), -EDQUOT);
	shim_sleep(MS);
	lab.nr_sent = 0;
	shim_sleep(30 * SECONDS);
	expect_equal(lab.nr_sent, 0);
	program_exit(&program);
	lab_close();
}

static u32 count_destinations(void)
{
	struct cep_port_info info;
	u64 cursor = 0;

	expect(!ib_cep_next_port(lab.channel, &cursor, &info));
	return info.destinations;
}

UNIT(unmatched_senders_cannot_fill_the_destinations)
{
	struct shim_packet packet;

	lab_open(CEP_LINK_OPA);
	packet = peer_packet((struct cep_msg){ .kind = CEP_MSG_RTU, .receiver_id = 1 });
	for (u32 i = 0; i < DESTINATIONS_MAX + 1000; i++) {
		packet.slid = 100 + i;
		shim_deliver(&packet, 0);
		if (i % 256 == 255)
			shim_settle();
	}
	shim_settle();
	expect_equal(lab_counters()->received[CEP_MSG_RTU], DESTINATIONS_MAX + 1000);
	expect_equal(count_destinations(), DESTINATIONS_MAX);
	lab_establish(NULL, lab_path());
	lab_close();
}

UNIT(unanswered_request_expires)
{
	struct ib_cep *listener, *seen;

	lab_open(CEP_LINK_INFINIBAND);
	listener = lab_listen(NULL, 0);
	peer_send(peer_req(1));
	seen = lab_take_request(listener);
	peer_send(peer_req(2));
	shim_sleep(110 * SECONDS);
	expect(ib_cep_state(seen) == CEP_STATE_REQ_RCVD && lab_count(CEP_MSG_MRA));
	expect_equal(lab_event(seen, CEP_EVENT_CLOSED).status, -ECONNABORTED);
	expect(!lab_take_request(listener));
	lab_close();
}
