// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The indexes: which CEP a message or a QP number is taken to be about. */
#include "lab.h"

#define QPN		77
#define CROWD		6000

static int connect_with_qp(struct program *program)
{
	struct cep_path_param path = { sizeof(path), .path = lab_path(), .service_id = SERVICE };
	struct cep_conn_param conn = { sizeof(conn), .qpn = QPN };
	u32 cep = program_create(program);

	expect(!program_run(program, CEP_OP_SET_PATH, cep, &path));
	return program_run(program, CEP_OP_CONNECT, cep, &conn);
}

UNIT(qp_claim_holds_only_for_the_same_qp)
{
	struct program first, second, root;
	struct shim_qp *qp;

	lab_open(CEP_LINK_INFINIBAND);
	first = program_start(1000, 0);
	shim_sleep(1);
	second = program_start(1001, 0);
	root = program_start(0, U64_MAX);
	qp = shim_qp_create(lab.node.device, QPN, first.process);
	expect_equal(connect_with_qp(&first), 0);
	expect_equal(connect_with_qp(&first), -EBUSY);
	expect_equal(connect_with_qp(&root), -EBUSY);
	expect_equal(connect_with_qp(&second), -EPERM);

	shim_qp_destroy(qp);
	qp = shim_qp_create(lab.node.device, QPN, second.process);
	expect_equal(connect_with_qp(&second), 0);
	expect_equal(connect_with_qp(&second), -EBUSY);
	program_exit(&second);
	shim_qp_destroy(qp);
	program_exit(&first);
	expect_equal(connect_with_qp(&root), 0);
	program_exit(&root);
	lab_close();
}

/* More CEPs than buckets, and every other one taken out of its chains again. */
UNIT(crowded_indexes_find_each_cep)
{
	static struct ib_cep *ceps[CROWD];
	struct ib_cep *listener;
	struct cep_entry entry;
	u32 count = 0, last = 0;
	u64 cursor = 0;

	lab_open(CEP_LINK_INFINIBAND);
	shim_set_number("backlog", CROWD);
	shim_set_number("turnaround_min_us", 60 * SECONDS);
	listener = lab_listen(NULL, 0);
	for (u32 i = 0; i < CROWD; i++) {
		peer_send(peer_req(1 + i));
		ceps[i] = lab_take_request(listener);
		expect(ceps[i]);
	}
	for (u32 i = 0; i < CROWD; i += 2)
		expect(!ib_cep_discard(ceps[i]));
	for (; !ib_cep_next_entry(lab.channel, true, &cursor, &entry); last = entry.local_id)
		expect(entry.local_id > last && ++count);
	expect_equal(count, 1 + CROWD / 2);
	for (u32 i = 0; i < CROWD; i++) {
		peer_send(peer_req(1 + i));
		expect_equal(!lab_take_request(listener), i % 2);
	}
	lab_close();
}

UNIT(reused_id_in_timewait_is_a_new_request)
{
	struct ib_cep *listener, *cep;
	struct cep_msg req;

	lab_open(CEP_LINK_INFINIBAND);
	listener = lab_listen(NULL, 0);
	for (int change = 0; change < 3; change++) {
		req = peer_req(1 + change);
		cep = lab_accept(listener, req);
		peer_send(peer_answer(&lab_last(CEP_MSG_REP)->msg, CEP_MSG_DREQ));
		expect(!ib_cep_disconnect(cep, CEP_DISCONNECT_ANSWER, NULL, 0));
		expect_equal(ib_cep_state(cep), CEP_STATE_TIMEWAIT);
		/* While its consumer has the old CEP, the peer's QP would still be stale. */
		if (change)
			lab_destroy(cep);
		peer_send(req);
		expect(!lab_take_request(listener));

		if (change < 2)
			req.qpn += 100;
		else
			req.psn++;
		peer_send(req);
		expect(lab_take_request(listener));
		if (!change)
			lab_destroy(cep);
	}
	lab_close();
}

UNIT(request_for_a_connected_qp_is_stale)
{
	struct ib_cep *listener, *cep;
	struct shim_packet packet;
	struct cep_msg req;

	lab_open(CEP_LINK_INFINIBAND);
	listener = lab_listen(NULL, 0);
	req = peer_req(1);
	cep = lab_accept(listener, req);
	req.sender_id++;

	/* Another node that claims the peer's GUID cannot end the connection. */
	packet = peer_packet(req);
	packet.slid += 100;
	peer_deliver(&packet);
	expect_equal(ib_cep_state(cep), CEP_STATE_ESTABLISHED);
	lab_destroy(lab_take_request(listener));

	peer_send(req);
	expect_equal(lab_last(CEP_MSG_REJ)->msg.reason, CEP_REJ_STALE);
	expect(!lab_take_request(listener) && ib_cep_state(cep) != CEP_STATE_ESTABLISHED);
	lab_close();
}

UNIT(timeout_reject_finds_its_request_by_the_sender)
{
	struct cep_msg rej = { .kind = CEP_MSG_REJ, .reason = CEP_REJ_TIMEOUT, .sender_id = 1 };
	struct ib_cep *listener, *cep;

	lab_open(CEP_LINK_INFINIBAND);
	listener = lab_listen(NULL, 0);
	peer_send(peer_req(1));
	cep = lab_take_request(listener);
	rej.guid = SHIM_GUID(3);
	peer_send(rej);
	expect_equal(ib_cep_state(cep), CEP_STATE_REQ_RCVD);
	rej.guid = SHIM_GUID(lab.peer.number);
	peer_send(rej);
	expect_equal(lab_event(cep, CEP_EVENT_REJECTED).reason, CEP_REJ_TIMEOUT);
	lab_close();
}

static void deliver_req(void *id)
{
	peer_send(peer_req((uintptr_t)id));
}

/* One that the closing listener had queued is dropped, and its repeat goes to the other. */
UNIT(request_racing_a_close_goes_to_the_next_listener)
{
	struct ib_cep *wildcard, *best, *cep;
	u32 at_once = 0, repeated = 0;

	lab_open(CEP_LINK_INFINIBAND);
	wildcard = lab_listen(NULL, 0);
	shim_preemption = 50;
	for (uintptr_t id = 1; id <= 1500; id++) {
		best = lab_listen(NULL, lab_path().device);
		shim_spawn("peer", deliver_req, (void *)id);
		for (int turns = shim_random(30); turns; turns--)
			cond_resched();
		lab_destroy(best);
		shim_sleep(200);
		cep = lab_take_request(wildcard);
		at_once += !!cep;
		if (!cep) {
			peer_send(peer_req(id));
			cep = lab_take_request(wildcard);
			repeated++;
		}
		expect(cep && !ib_cep_discard(cep) && !lab.nr_sent);
		lab_destroy(cep);
	}
	expect(at_once > 100 && repeated > 100);
	lab_close();
}

/* Some drivers never set IB_WC_WITH_VLAN. Once one has, no tag means no VLAN. */
UNIT(untold_vlan_matches_until_the_driver_tells_one)
{
	struct ib_cep *first, *second;
	struct shim_packet packet;
	struct net_device *vlan;
	struct cep_path path;

	lab_open(CEP_LINK_ROCE_V2);
	vlan = shim_vlan_create(lab.node.net, lab.node.netdev, 5);
	shim_address_add(vlan, shim_ipv4(0x0b000001), 96 + 8);
	shim_neighbour_set(vlan, shim_ipv4(0x0b000002), lab.peer.netdev->dev_addr);
	path = lab_path();
	path.sgid[12] = 0x0b;
	path.dgid[12] = 0x0b;
	for (int told = 0; told < 2; told++) {
		first = lab_connect_by(NULL, path, SERVICE);
		shim_sleep(100);
		expect_equal(lab_last(CEP_MSG_REQ)->packet.vlan, 5);
		packet = peer_packet(peer_answer(&lab_last(CEP_MSG_REQ)->msg, CEP_MSG_REP));
		packet.sgid.raw[12] = 0x0b;
		packet.dgid.raw[12] = 0x0b;
		peer_deliver(&packet);
		expect_equal(ib_cep_state(first), told ? CEP_STATE_REQ_SENT : CEP_STATE_REP_RCVD);
		second = lab_establish(NULL, path);
		lab_destroy(first);
		lab_destroy(second);
	}
	shim_netdev_destroy(vlan);
	lab_close();
}
