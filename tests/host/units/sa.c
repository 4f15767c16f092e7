// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Paths from the subnet administrator: how often it is asked, and LIDs that it reassigns. */
#include "lab.h"

#define NEW_LID		40

static struct shim_port *port;

static void open_fabric(void)
{
	lab_open(CEP_LINK_INFINIBAND);
	port = &lab.node.device->ports[0];
}

static struct cep_resolve_param toward(u64 service_id)
{
	struct cep_resolve_param param = {
		.remote.service_id = service_id,
		.local = { .device = lab_path().device, .port = 1 },
	};

	memcpy(param.remote.gid, lab_path().dgid, sizeof(param.remote.gid));
	return param;
}

/* All at once, to @services different services. */
static void resolve_many(u32 count, u32 services)
{
	static struct ib_cep *ceps[1000];
	struct cep_event event;

	for (u32 i = 0; i < count; i++)
		ceps[i] = lab_start_resolve(toward(SERVICE + i % services));
	for (u32 i = 0; i < count; i++) {
		expect_equal(ib_cep_await(ceps[i], CEP_EVENT_RESOLVED, &event), 0);
		expect(port->sa_outstanding <= 64);
		lab_destroy(ceps[i]);
	}
}

UNIT(one_query_serves_all_who_want_the_path)
{
	open_fabric();
	resolve_many(1000, 1);
	shim_sleep(100 * SECONDS);
	resolve_many(1000, 1);
	expect_equal(port->sa_requests, 1);
	expect_equal(lab_port().path_queries, 1);
	expect_equal(lab_port().path_cache_hits, 1000);

	/* A QoS policy may tell these two apart, but not those that are assigned. */
	expect(!lab_resolve(toward(SERVICE + 1)).status);
	for (int i = 1; i < 10; i++)
		expect(!lab_resolve(toward(CEP_ASSIGN_SERVICE_ID + i)).status);
	expect_equal(port->sa_requests, 3);
	shim_sleep(301 * SECONDS);
	expect_equal(lab_port().paths, 0);
	lab_close();
}

UNIT(events_outdate_paths)
{
	static const enum ib_event_type events[] = {
		IB_EVENT_SM_CHANGE, IB_EVENT_CLIENT_REREGISTER, IB_EVENT_LID_CHANGE,
		IB_EVENT_PKEY_CHANGE, IB_EVENT_PORT_ACTIVE,
	};
	struct ib_cep *cep;
	u64 start;

	open_fabric();
	for (int i = 0; i < ARRAY_SIZE(events); i++) {
		expect_equal(lab_resolve(toward(SERVICE)).path.dlid, lab_path().dlid + 2 * !!i * (i + 9));
		shim_port_set_lid(&lab.peer.device->ports[0], lab_path().dlid + 2 * (i + 10));
		shim_port_event(port, events[i]);
	}

	/* A query to the old subnet manager is not waited out. */
	port->sa_silent = true;
	cep = lab_start_resolve(toward(SERVICE));
	shim_sleep(SECONDS);
	port->sa_silent = false;
	start = shim_now;
	shim_port_event(port, IB_EVENT_SM_CHANGE);
	lab_event(cep, CEP_EVENT_RESOLVED);
	expect(shim_now - start < 200 * MS);
	lab_close();
}

UNIT(slow_or_lossy_sa_still_resolves)
{
	open_fabric();
	shim_settings.sa_us = 3 * SECONDS;
	resolve_many(1000, 200);
	expect_equal(lab_port().path_queries, 200);
	expect(lab_port().sa_response_us >= 3 * SECONDS);

	shim_port_event(port, IB_EVENT_SM_CHANGE);
	shim_settings.sa_us = MS;
	port->sa_loss_percent = 50;
	port->sa_requests = 0;
	resolve_many(1000, 200);
	expect(port->sa_requests > 300);
	lab_close();
}

UNIT(silent_sa_is_not_flooded)
{
	struct cep_resolve_param param;
	u64 start = shim_now;

	open_fabric();
	port->sa_silent = true;
	param = toward(SERVICE);
	param.timeout_us = 200 * MS;
	expect_equal(lab_resolve(param).status, -ECOMM);
	expect(shim_now - start < 250 * MS);

	param.timeout_us = 60 * SECONDS;
	expect_equal(lab_resolve(param).status, -ECOMM);
	expect(lab_port().path_queries <= 5 && lab_port().path_query_timeouts >= 3);
	expect(lab_port().sa_silent_us >= 60 * SECONDS);
	expect_equal(lab_failure(CEP_CAUSE_NO_SA).count, 2);

	/* Unloading does not wait for the query that is still out. */
	expect(port->sa_outstanding);
	start = shim_now;
	lab_close();
	expect(shim_now - start < SECONDS);
}

UNIT(refusal_is_not_remembered)
{
	open_fabric();
	lab.peer.device->ports[0].state = IB_PORT_INIT;
	expect_equal(lab_resolve(toward(SERVICE)).status, -EHOSTUNREACH);
	lab_failure(CEP_CAUSE_NO_PATH);
	lab.peer.device->ports[0].state = IB_PORT_ACTIVE;
	shim_sleep(10 * MS);
	expect_equal(lab_resolve(toward(SERVICE)).status, 0);
	lab_close();
}

static struct ib_cep *establish_and_move_peer(void)
{
	struct ib_cep *cep;

	open_fabric();
	cep = lab_establish(NULL, lab_path());
	shim_sleep(5 * SECONDS);
	shim_port_set_lid(&lab.peer.device->ports[0], NEW_LID);
	return cep;
}

static void send_from(u32 lid, struct cep_msg msg)
{
	struct shim_packet packet = peer_packet(msg);

	packet.slid = lid;
	packet.dlid = port->lid;
	peer_deliver(&packet);
}

/* Whoever has the old LID now would answer a DREQ too, and the peer would never hear. */
UNIT(disconnect_follows_reassigned_lids)
{
	struct ib_cep *cep = establish_and_move_peer();
	struct cep_msg drep;

	shim_port_set_lid(port, NEW_LID + 2);
	expect(!ib_cep_disconnect(cep, CEP_DISCONNECT_ASK, NULL, 0));
	shim_sleep(MS);
	expect_equal(lab_count(CEP_MSG_DREQ), 1);
	expect_equal(lab_last(CEP_MSG_DREQ)->packet.dlid, NEW_LID);

	drep = peer_answer(&lab_last(CEP_MSG_DREQ)->msg, CEP_MSG_DREP);
	send_from(lab_path().dlid, drep);
	expect_equal(ib_cep_state(cep), CEP_STATE_DREQ_SENT);
	send_from(NEW_LID, drep);
	expect_equal(lab_event(cep, CEP_EVENT_DISCONNECTED).status, 0);
	lab_close();
}

UNIT(disconnect_needs_no_sa)
{
	struct ib_cep *cep = establish_and_move_peer();

	port->sa_silent = true;
	shim_port_event(port, IB_EVENT_SM_CHANGE);
	expect(!ib_cep_disconnect(cep, CEP_DISCONNECT_ASK, NULL, 0));
	shim_sleep(1100 * MS);
	expect_equal(lab_last(CEP_MSG_DREQ)->packet.dlid, lab_path().dlid);
	lab_close();
}

UNIT(peer_can_disconnect_from_its_new_lid)
{
	struct ib_cep *cep = establish_and_move_peer();
	struct cep_msg dreq = peer_answer(&lab_last(CEP_MSG_REQ)->msg, CEP_MSG_DREQ);

	send_from(NEW_LID, dreq);
	expect_equal(lab_count(CEP_MSG_DREP), 0);
	shim_sleep(10 * MS);
	send_from(NEW_LID + 1, dreq);
	expect_equal(ib_cep_state(cep), CEP_STATE_ESTABLISHED);

	send_from(NEW_LID, dreq);
	lab_event(cep, CEP_EVENT_DISCONNECT_REQUEST);
	expect(!ib_cep_disconnect(cep, CEP_DISCONNECT_ANSWER, NULL, 0));
	shim_sleep(MS);
	expect_equal(lab_last(CEP_MSG_DREP)->packet.dlid, NEW_LID);
	lab_close();
}

/* The cache still has the old LID, in a path old enough to be doubted. */
static struct ib_cep *resolve_after_the_peer_has_moved(void)
{
	lab_resolve(toward(SERVICE));
	shim_sleep(5 * SECONDS);
	shim_port_set_lid(&lab.peer.device->ports[0], NEW_LID);
	return lab_start_resolve(toward(SERVICE));
}

UNIT(connect_finds_a_peer_that_moved_unannounced)
{
	struct cep_event event;
	struct ib_cep *cep;

	open_fabric();
	cep = resolve_after_the_peer_has_moved();
	expect_equal(lab_event(cep, CEP_EVENT_RESOLVED).path.dlid, lab_path().dlid);
	expect(!ib_cep_connect(cep, &(struct cep_conn_param){ .qpn = 7 }, NULL, 0));
	shim_sleep(8 * SECONDS);
	expect_equal(lab_last(CEP_MSG_REQ)->packet.dlid, NEW_LID);
	expect_equal(lab_last(CEP_MSG_REQ)->msg.primary.dlid, NEW_LID);

	send_from(NEW_LID, peer_answer(&lab_last(CEP_MSG_REQ)->msg, CEP_MSG_REP));
	event = lab_event(cep, CEP_EVENT_REPLY);
	expect_equal(event.path.dlid, NEW_LID);
	expect_equal(lab_resolve(toward(SERVICE)).path.dlid, NEW_LID);
	lab_close();
}

UNIT(reject_from_the_lids_new_holder_outdates_the_path)
{
	struct cep_msg reject;
	struct ib_cep *cep;

	open_fabric();
	cep = resolve_after_the_peer_has_moved();
	lab_event(cep, CEP_EVENT_RESOLVED);
	expect(!ib_cep_connect(cep, &(struct cep_conn_param){ .qpn = 7 }, NULL, 0));
	shim_sleep(MS);
	reject = peer_answer(&lab_last(CEP_MSG_REQ)->msg, CEP_MSG_REJ);
	reject.reason = CEP_REJ_NO_LISTENER;
	peer_send(reject);
	lab_event(cep, CEP_EVENT_REJECTED);
	expect_equal(lab_resolve(toward(SERVICE)).path.dlid, NEW_LID);
	lab_close();
}
