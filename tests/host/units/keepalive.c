// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Finding dead peers, and no others. */
#include <rdma/ib_cm.h>

#include "pair.h"
#include "protocol/compose.h"
#include "protocol/ip.h"
#include "protocol/keepalive.h"

#define TIME		(10 * SECONDS)
#define DAY		(86400 * SECONDS)
#define CONNECTIONS	50

static struct connection connections[CONNECTIONS];

static void connect_all(u64 keepalive_us)
{
	for (int i = 0; i < CONNECTIONS; i++)
		connections[i] = pair_connect(keepalive_us);
}

static void expect_all_lost(int status, u64 deadline)
{
	for (int i = 0; i < CONNECTIONS; i++) {
		expect_equal(lab_event(connections[i].near, CEP_EVENT_DISCONNECT_REQUEST).status, status);
		expect(!ib_cep_disconnect(connections[i].near, CEP_DISCONNECT_EITHER, NULL, 0));
		lab_event(connections[i].near, CEP_EVENT_DISCONNECTED);
	}
	expect(shim_now <= deadline);
}

UNIT(dead_peer_is_found_in_the_time_asked)
{
	static const u64 times[] = { SECONDS, TIME, 50 * SECONDS };
	u64 time = times[shim_seed % ARRAY_SIZE(times)];
	struct connection without;

	pair_open(shim_seed & 1 ? CEP_LINK_ROCE_V2 : CEP_LINK_INFINIBAND);
	without = pair_connect(0);
	connect_all(time);
	shim_sleep(20 * time + shim_random(time));
	expect(pair.sent[CEP_MSG_SIDR_REQ] >= 35 && pair.sent[CEP_MSG_SIDR_REQ] <= 42);

	pair.loss_percent = 100;
	if (lab.peer.netdev)
		lab.peer.netdev->silent = true;
	expect_all_lost(-EHOSTDOWN, shim_now + time);
	expect(pair.sent[CEP_MSG_SIDR_REQ] <= 42 + 32);
	expect_equal(lab_failure(CEP_CAUSE_PEER_DEAD).count, CONNECTIONS);
	expect_equal(ib_cep_state(without.near), CEP_STATE_ESTABLISHED);
	pair_close();
}

UNIT(peer_that_is_heard_from_is_not_probed)
{
	pair_open(CEP_LINK_ROCE_V2);
	connect_all(TIME);
	for (int i = 0; i < 20; i++) {
		shim_sleep(TIME / 3);
		pair_connect(0);
	}
	expect_equal(pair.sent[CEP_MSG_SIDR_REQ], 0);
	pair_close();
}

UNIT(no_false_alarm_in_a_day_of_loss)
{
	struct connection connection;

	shim_settings.time_limit = 2 * DAY;
	pair_open(CEP_LINK_INFINIBAND);
	connection = pair_connect(TIME);
	pair.loss_percent = 20;
	shim_sleep(DAY);
	expect_equal(ib_cep_state(connection.near), CEP_STATE_ESTABLISHED);
	/* Two probes in each keepalive time, and over a third of them lost. */
	expect(pair.sent[CEP_MSG_SIDR_REQ] > 2 * DAY / TIME * 14 / 10);
	pair_close();
}

UNIT(longer_time_outlasts_an_outage)
{
	struct connection patient;

	pair_open(CEP_LINK_ROCE_V2);
	patient = pair_connect(100 * TIME);
	connect_all(TIME);
	pair.loss_percent = 100;
	expect_all_lost(-EHOSTDOWN, shim_now + TIME);
	pair.loss_percent = 0;
	/* Its peer had no DREQ, and still has the connection. */
	shim_sleep(300 * TIME);
	expect_equal(ib_cep_state(patient.near), CEP_STATE_ESTABLISHED);
	pair_close();
}

UNIT(restarted_peer_is_noticed)
{
	struct connection fresh;
	u64 probes;

	pair_open(CEP_LINK_ROCE_V2);
	connect_all(TIME);
	shim_sleep(2 * SECONDS);
	pair.loss_percent = 100;
	shim_node_unplug(&lab.peer);
	shim_node_new_device(&lab.peer);
	shim_device_register(lab.peer.device);
	pair.loss_percent = 0;
	fresh = pair_connect(TIME);
	expect_all_lost(-ECONNRESET, shim_now + TIME);
	probes = pair.sent[CEP_MSG_SIDR_REQ];
	expect(probes >= 1 && probes <= 3);

	shim_sleep(5 * TIME);
	expect_equal(ib_cep_state(fresh.near), CEP_STATE_ESTABLISHED);
	expect_equal(lab_failure(CEP_CAUSE_PEER_RESTARTED).count, CONNECTIONS);
	pair_close();
}

static void flood(void *until)
{
	struct shim_packet packet = peer_packet((struct cep_msg){ .kind = CEP_MSG_RTU });

	while (shim_now < *(u64 *)until) {
		for (int i = 0; i < 20; i++)
			shim_deliver(&packet, 0);
		shim_sleep(MS);
	}
}

/* A flood overruns this host's receive queue, and then the queue is not served at all. */
UNIT(overload_here_is_no_alarm)
{
	struct connection connection;
	struct shim_port *port;
	u64 until;

	pair_open(CEP_LINK_INFINIBAND);
	port = &lab.node.device->ports[0];
	connection = pair_connect(SECONDS);
	port->receive_us = MS;
	until = shim_now + 10 * SECONDS;
	shim_spawn("flood", flood, &until);
	shim_sleep(12 * SECONDS);
	expect(port->overflows > 100000);
	port->receive_us = 10 * SECONDS;
	shim_sleep(SECONDS);
	port->receive_us = 0;
	shim_sleep(20 * SECONDS);
	expect_equal(ib_cep_state(connection.near), CEP_STATE_ESTABLISHED);
	pair_close();
}

/* Its CM takes seconds for each message, but not the whole time. */
UNIT(overload_there_is_no_alarm)
{
	struct connection connection;

	pair_open(CEP_LINK_INFINIBAND);
	connection = pair_connect(TIME);
	lab.peer.device->ports[0].receive_us = 3 * SECONDS;
	lab.peer.device->ports[0].receive_queue = 2;
	shim_sleep(100 * TIME);
	expect_equal(ib_cep_state(connection.near), CEP_STATE_ESTABLISHED);
	expect(lab.peer.device->ports[0].overflows);
	lab.peer.device->ports[0].receive_us = 0;
	pair_close();
}

static void refuse_as_linux_does(const struct sent *sent)
{
	struct shim_packet packet;
	struct cep_msg answer;

	if (sent->msg.kind != CEP_MSG_SIDR_REQ)
		return;
	cep_compose_refusal(&answer, &sent->msg, CEP_SIDR_NO_SERVICE);
	packet = peer_packet(answer);
	shim_deliver(&packet, 10);
}

static int last_event;

static int accept_all(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	last_event = event->event;
	if (event->event == IB_CM_REQ_RECEIVED)
		return ib_send_cm_rep(id, &(struct ib_cm_rep_param){ .qp_num = 9 });
	return event->event == IB_CM_DREQ_RECEIVED;
}

UNIT(operator_chooses_ib_cm_services)
{
	struct ib_cm_id *listener;
	struct cep_msg req;

	lab_open(CEP_LINK_INFINIBAND);
	expect(!shim_set_param("keepalive_ports", "20049,4420"));
	expect(!shim_set_number("keepalive_us", TIME) && shim_set_number("keepalive_us", 999999));
	req = peer_req(1);
	req.service_id = CEP_IP_STREAM_SERVICES | 4420;
	listener = ib_cm_insert_listen(&lab.node.device->ib, accept_all, cpu_to_be64(req.service_id));
	peer_send(req);
	peer_send(peer_answer(&lab_last(CEP_MSG_REP)->msg, CEP_MSG_RTU));

	lab.answer = refuse_as_linux_does;
	shim_sleep(10 * TIME);
	expect_equal(last_event, IB_CM_RTU_RECEIVED);
	expect_equal(lab_last(CEP_MSG_SIDR_REQ)->msg.service_id, CEP_PROBE_SERVICE);
	lab.answer = NULL;
	shim_sleep(TIME);
	expect_equal(last_event, IB_CM_DREQ_RECEIVED);
	ib_destroy_cm_id(listener);
	lab_close();
}

UNIT(keepalive_can_be_changed_while_connected)
{
	struct cep_options options = { .keepalive_us = SECONDS - 1 };
	struct connection connection;

	pair_open(CEP_LINK_ROCE_V2);
	connection = pair_connect(TIME);
	expect_equal(ib_cep_set_options(connection.near, &options), -EINVAL);
	options.keepalive_us = CEP_KEEPALIVE_MAX_US + 1;
	expect_equal(ib_cep_set_options(connection.near, &options), -EINVAL);
	options.keepalive_us = 0;
	expect(!ib_cep_set_options(connection.near, &options));
	pair.loss_percent = 100;
	shim_sleep(10 * TIME);
	expect_equal(pair.sent[CEP_MSG_SIDR_REQ], 0);

	options.keepalive_us = TIME;
	expect(!ib_cep_set_options(connection.near, &options));
	expect_equal(lab_event(connection.near, CEP_EVENT_DISCONNECT_REQUEST).status, -EHOSTDOWN);
	pair_close();
}

UNIT(probe_is_addressed_as_mlx4_expects)
{
	const size_t gid_in_req = 0x60;
	struct ib_cep *cep;

	lab_open(CEP_LINK_INFINIBAND);
	cep = lab_establish(NULL, lab_path());
	expect(!ib_cep_set_options(cep, &(struct cep_options){ .keepalive_us = SECONDS }));
	shim_sleep(SECONDS);
	expect(!memcmp(lab_last(CEP_MSG_REQ)->packet.mad + gid_in_req, lab_path().dgid, 16));
	expect(!memcmp(lab_last(CEP_MSG_SIDR_REQ)->packet.mad + gid_in_req, lab_path().dgid, 16));
	lab_close();
}

UNIT(probes_that_cannot_leave_are_no_evidence)
{
	struct connection connection;

	pair_open(CEP_LINK_INFINIBAND);
	connection = pair_connect(SECONDS);
	shim_settings.sa_us = 3 * SECONDS;
	shim_port_event(&lab.node.device->ports[0], IB_EVENT_SM_CHANGE);
	shim_sleep(TIME);
	expect_equal(ib_cep_state(connection.near), CEP_STATE_ESTABLISHED);
	pair_close();
}

UNIT(full_neighbour_table_there_is_no_alarm)
{
	struct connection connection;

	pair_open(CEP_LINK_ROCE_V2);
	connection = pair_connect(TIME);
	shim_neighbours_flush(lab.peer.netdev);
	shim_settings.neighbours_max = 1;
	shim_sleep(10 * TIME);
	expect(shim_totals.neighbour_scans);
	expect_equal(ib_cep_state(connection.near), CEP_STATE_ESTABLISHED);
	pair_close();
}

UNIT(one_lost_partition_or_path_ends_only_what_needs_it)
{
	struct cep_path_param second = {};
	struct connection plain, with_alternate;
	struct cep_path other;
	struct cep_event event;
	struct ib_cep *cep;

	pair_open(CEP_LINK_INFINIBAND);
	lab.node.device->ports[0].pkeys[1] = 0x8001;
	lab.peer.device->ports[0].pkeys[1] = 0x8001;
	expect(!ib_cep_set_options(pair.listener, &(struct cep_options){ .flags = CEP_OPT_ALTERNATES }));
	other = lab_path();
	other.pkey = 0x8001;
	cep = pair_connect_by(other, TIME).near;
	plain = pair_connect(TIME);
	with_alternate = pair_connect(TIME);
	second.path = shim_node_path(&lab.node, &lab.peer, 2);
	expect(!ib_cep_set_alternate(with_alternate.near, &second, NULL, 0));
	expect(!ib_cep_await(with_alternate.far, CEP_EVENT_ALTERNATE_REQUEST, &event));
	expect(!ib_cep_alternate_respond(with_alternate.far, NULL, NULL, 0));
	expect(!lab_event(with_alternate.near, CEP_EVENT_ALTERNATE_REPLY).status);

	lab.peer.device->ports[0].pkeys[1] = 0;
	shim_sleep(3 * TIME);
	expect(ib_cep_state(cep) == CEP_STATE_PEER_GONE && ib_cep_state(plain.near) == CEP_STATE_ESTABLISHED);
	for (int down = 0; down < 4; down++) {
		lab.peer.device->ports[down & 1].state = IB_PORT_DOWN;
		lab.peer.device->ports[~down & 1].state = IB_PORT_ACTIVE;
		shim_sleep(3 * TIME);
	}
	expect_equal(ib_cep_state(plain.near), CEP_STATE_PEER_GONE);
	expect_equal(ib_cep_state(with_alternate.near), CEP_STATE_ESTABLISHED);
	pair.loss_percent = 100;
	shim_sleep(TIME);
	expect_equal(ib_cep_state(with_alternate.near), CEP_STATE_PEER_GONE);
	pair_close();
}
