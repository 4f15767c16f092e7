// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * One small random world. In an orderly one, consumers oblige and at most three
 * messages are lost, so everything must succeed. In the others anything goes.
 *
 * Each random number is drawn in a statement of its own: C leaves the order
 * open otherwise, and a seed must mean the same with every compiler.
 */
#include "sim.h"

#define QPS_PER_NODE	4	/* few, so that they are soon reused */
#define ENDS_MAX	200	/* then no CEP is used again */

static bool orderly;

static bool mishap(u32 percent)
{
	return !orderly && shim_chance(percent);
}

/* From microseconds up to @longest, with every order of magnitude likely. */
static u64 some_time(u64 longest)
{
	return 1 + shim_random(longest >> 2 * shim_random(9));
}

static struct node *some_node(void)
{
	return &world.nodes[shim_random(world.node_count)];
}

static u32 free_qpn(struct node *node)
{
	u32 qpn = 2 + shim_random(QPS_PER_NODE);
	const struct end *end;

	for_each_end_of(end, node)
		if (end->param.qpn == qpn &&
		    (!(end->destroyed || end->final) || is_in(end, CONNECTING | CONNECTED)))
			return QPS_PER_NODE + 1 + ++node->last_qpn;
	return orderly ? QPS_PER_NODE + 1 + ++node->last_qpn : qpn;
}

static void choose_request(struct end *end)
{
	static const u8 transports[] = {
		CEP_TRANSPORT_RC, CEP_TRANSPORT_UC, CEP_TRANSPORT_XRC, CEP_TRANSPORT_RD
	};
	struct cep_conn_param *param = &end->param;

	param->zero = CEP_ZERO_CM_RETRIES | CEP_ZERO_RETRY_COUNT | CEP_ZERO_RNR_RETRY_COUNT;
	param->flags |= !is_ib_cm(end) && mishap(10) ? CEP_CONN_HARD_TIMEOUT : 0;
	param->qpn = free_qpn(end->node);
	param->timeout_us = mishap(50) ? some_time(60 * SECONDS) : 20 * SECONDS;
	param->cm_retries = mishap(70) ? shim_random(8) : CEP_CM_RETRIES_MAX;
	if (is_ib_cm(end))
		param->remote_response_us = ALIGN(param->timeout_us / (param->cm_retries + 1) + 1, MS);
	param->transport = transports[is_peer_to_peer(end) ? end->service_id % 2 :
				      shim_random(ARRAY_SIZE(transports) - is_ib_cm(end))];
	/* That target would leave without a word. */
	if (orderly && param->transport == CEP_TRANSPORT_XRC && end->service_id == SERVICE_IB_CM)
		param->transport = CEP_TRANSPORT_RC;
	param->eecn = param->transport == CEP_TRANSPORT_RD ? param->qpn : 0;
	param->responder_resources = shim_random(20);
	param->initiator_depth = shim_random(20);
	param->retry_count = shim_random(8);
	param->rnr_retry_count = shim_random(8);
	end->alternate = !end->query && !end->node->host.netdev && shim_chance(15);
}

/* A peer-to-peer end keeps what it has offered of its QP. */
static void choose_reply(struct end *end, const struct cep_event *request)
{
	struct cep_conn_param *param = &end->param;

	param->zero = CEP_ZERO_RNR_RETRY_COUNT;
	param->qpn = param->qpn ?: free_qpn(end->node);
	param->responder_resources = shim_random(request->qp.responder_resources + 1);
	param->initiator_depth = request->qp.initiator_depth;
	param->rnr_retry_count = shim_random(8);
	param->timeout_us = !is_ib_cm(end) && mishap(10) ? some_time(60 * SECONDS) : 0;
	param->cm_retries = !is_ib_cm(end) && mishap(10) ? shim_random(8) : 0;
}

/* Makes any call, with an argument that suits it. */
static int call(struct end *end, enum call call)
{
	static const u8 rejects[] = { CEP_REJ_CONSUMER, CEP_REJ_STALE, CEP_REJ_BAD_MTU };
	u64 value = 0;

	if (call == CALL_REJECT && mishap(30))
		value = rejects[shim_random(ARRAY_SIZE(rejects))];
	else if (call == CALL_SIDR_RESPOND || call == CALL_ALTERNATE_RESPOND || call == CALL_DESTROY)
		value = mishap(30) ? 2 + shim_random(2) : 0;
	else if (call == CALL_DELAY)
		value = some_time(200 * SECONDS);
	if (call == CALL_DELAY && shim_chance(50))
		value |= CEP_DELAY_ON_REPEAT;
	return make_call(end, call, value);
}

/* A consumer that cannot answer gives up. */
static void answer(struct end *end, enum call with)
{
	u64 transition = end->transition;

	if (call(end, with) && end->transition == transition)
		call(end, CALL_DESTROY);
}

static void first_data_arrives(void *object, u32 unused)
{
	call(object, CALL_ESTABLISH);
}

static void migrate(struct end *end)
{
	struct end *peer = end->peer;
	u64 transition = peer->transition;

	if (peer->state != CEP_STATE_ESTABLISHED || peer->destroying || call(end, CALL_MIGRATED))
		return;
	require(!call(peer, CALL_MIGRATED) || peer->transition != transition || peer->destroying ||
		!orderly, peer, "the two ends disagree on the alternate path");
}

static void use_connection(struct end *end)
{
	if (!end->passive && shim_chance(70))
		migrate(end);
	if (!end->passive && !(orderly && (end->laps || is_ib_cm(end->peer))) && shim_chance(40) &&
	    !call(end, CALL_SET_ALTERNATE))
		return;
	if (shim_chance(40))
		call(end, shim_chance(70) ? CALL_DISCONNECT : CALL_DESTROY);
}

static void decide(struct end *end, enum call yes, enum call no)
{
	/* An ib_cm ID has no timer that would end the wait. */
	if (is_ib_cm(end) || !mishap(3))
		answer(end, mishap(12) ? no : yes);
}

/* Any call, whether or not the state allows it, but none that would lie to the module. */
static void poke(void *object, u32 unused)
{
	enum call any = CALL_ACCEPT + shim_random(CALLS - CALL_ACCEPT);
	struct end *end = object;

	if (!end->id || (any == CALL_ESTABLISH && !end->was_up) ||
	    (any == CALL_ACCEPT && !end->has_reply) ||
	    (any == CALL_CONFIRM && end->state == CEP_STATE_REQ_SENT) ||
	    (any == CALL_SET_ALTERNATE && !end->was_up))
		return;
	call(end, any);
}

static void plan_pokes(struct end *end)
{
	while (mishap(30))
		after(some_time(SECONDS), poke, end, 0);
}

static void start(void *object, u32 unused)
{
	struct end *end = object;
	bool ipv6;

	choose_request(end);
	plan_pokes(end);
	ipv6 = !is_peer_to_peer(end) && shim_chance(50);
	if (!is_ib_cm(end) && shim_chance(20))
		start_end(end, CALL_RESOLVE, ipv6);
	else
		start_end(end, end->query ? CALL_SIDR_QUERY : CALL_CONNECT, 0);
}

/* The next attempt takes over the CEP. */
static void use_again(struct end *old)
{
	struct end *end = create_end(old->node, some_node(), SERVICE_NATIVE, &native_consumer);

	old->destroying = true;
	old->destroyed = true;
	end->cep = old->cep;
	end->cep->context = end;
	start(end, 0);
}

static void finish(struct end *end)
{
	if (!is_ib_cm(end) && !end->caller && !end->destroying && world.end_count < ENDS_MAX &&
	    shim_chance(10))
		use_again(end);
	else if (shim_chance(50))
		call(end, CALL_DESTROY);
}

static void respond(void *object, u32 events)
{
	struct end *end = object;

	if (end->events != events || end->destroying)
		return;
	switch (end->final ? CEP_STATE_IDLE : end->state) {
	case CEP_STATE_IDLE:
		if (end->final)
			finish(end);
		break;
	case CEP_STATE_RESOLVED:
		answer(end, end->query ? CALL_SIDR_QUERY : CALL_CONNECT);
		break;
	case CEP_STATE_REQ_RCVD:
		if (end->has_reply)
			decide(end, CALL_ACCEPT, shim_chance(70) ? CALL_REJECT : CALL_DISCARD);
		break;
	case CEP_STATE_REP_RCVD:
		decide(end, CALL_CONFIRM, CALL_REJECT);
		if (end->was_up && shim_chance(20))
			after(some_time(SECONDS), first_data_arrives, end->peer, 0);
		break;
	case CEP_STATE_ESTABLISHED:
		use_connection(end);
		break;
	case CEP_STATE_LAP_RCVD:
		decide(end, CALL_ALTERNATE_RESPOND, CALL_DISCONNECT);
		break;
	case CEP_STATE_DREQ_RCVD:
	case CEP_STATE_PEER_GONE:
		answer(end, shim_chance(70) ? CALL_DISCONNECT_ANSWER : CALL_DESTROY);
		break;
	case CEP_STATE_SIDR_REQ_RCVD:
		decide(end, CALL_SIDR_RESPOND, CALL_DISCARD);
		break;
	}
}

static void react(struct end *end, const struct cep_event *event)
{
	bool may_be_slow = !is_ib_cm(end) && is_in(end, IN(REQ_RCVD) | IN(REP_RCVD) | IN(LAP_RCVD));
	/* So that other things get to happen in these states, which are otherwise brief. */
	bool lingers = is_in(end, IN(LAP_RCVD) | IN(PEER_GONE)) && mishap(50);

	if (event->type == CEP_EVENT_REQUEST) {
		choose_reply(end, event);
		end->has_reply = true;
	}
	plan_pokes(end);
	if (lingers || (may_be_slow && shim_chance(3))) {
		/* By then the peer may have a single try left. */
		if (orderly)
			world.fabric.losses_left = min(world.fabric.losses_left, 1ULL);
		after(30 * SECONDS, respond, end, end->events);
	} else if (end->in_callback == current && shim_chance(50)) {
		if (shim_chance(20))
			shim_sleep(some_time(100 * MS));
		respond(end, end->events);
	} else {
		after(some_time(SECONDS), respond, end, end->events);
	}
}

static void connect_to_peer(struct node *node, struct node *peer, u64 service_id)
{
	struct end *end = create_end(node, peer, service_id, &native_consumer);

	end->param.flags = CEP_CONN_PEER_TO_PEER;
	after(some_time(5 * SECONDS), start, end, 0);
}

static void connect(void *unused, u32 number)
{
	struct node *node = some_node();
	struct node *peer = some_node();
	u64 service_id = SERVICE_IB_CM + 1 + number;
	struct end *end;

	if (shim_chance(20)) {
		connect_to_peer(node, peer, service_id);
		if (!mishap(10))
			connect_to_peer(peer, node, service_id);
		return;
	}
	if (!mishap(5))
		service_id = shim_chance(70) ? SERVICE_NATIVE : SERVICE_IB_CM;
	end = create_end(node, peer, service_id, shim_chance(30) ? &ib_cm_consumer : &native_consumer);
	end->query = shim_chance(15);
	start(end, 0);
}

static void restart(void *node, u32 crash)
{
	restart_node(node, crash, some_time(SECONDS));
}

/* Makes the node's address handles stale. */
static void change_address(void *object, u32 new_mac)
{
	struct node *node = object;

	if (node->going)
		return;
	totals.changes++;
	node->users++;
	if (!node->host.netdev)
		shim_port_event(&node->host.device->ports[0], IB_EVENT_SM_CHANGE);
	else if (new_mac)
		shim_netdev_change_mac(node->host.netdev);
	else
		shim_neighbours_flush(node->host.netdev);
	put_node(node);
}

static void vary_node(struct node *node)
{
	node->max_reads = 1 + shim_random(16);
	node->ack_delay = shim_random(18);
	node->mtu = shim_chance(80) ? IB_MTU_4096 : IB_MTU_256 + shim_random(5);
	node->options = orderly ? 0 : shim_random(8);
	node->options |= mishap(50) ? 0 : CEP_OPT_ALTERNATES;
	node->turnaround_us = shim_chance(5) ? some_time(60 * SECONDS) : 0;
	node->backlog = mishap(20) ? 1 : 0;
	node->host.device->ah_us = shim_chance(30) ? some_time(MS) : 0;
	if (node->host.netdev)
		node->host.netdev->silent = world.faulty && shim_chance(10);
	for (int i = 0; i < SHIM_PORTS; i++) {
		node->host.device->ports[i].sa_silent = mishap(5);
		node->host.device->ports[i].send_us = shim_chance(30) ? some_time(MS) : 0;
		node->host.device->ports[i].receive_us = shim_chance(30) ? some_time(MS) : 0;
	}
}

static void vary_machine(void)
{
	struct fabric *fabric = &world.fabric;

	shim_settings.latency_us = some_time(MS);
	shim_settings.sa_us = some_time(500 * MS);
	shim_settings.grace_period_us = some_time(20 * MS);
	shim_settings.stall_us = shim_chance(50) ? some_time(MS) : 0;
	shim_preemption = shim_chance(70) ? 1 << shim_random(6) : 0;
	if (shim_chance(50))
		shim_set_number("window", 1 + shim_random(2));
	shim_set_number("early_resend", shim_chance(80));
	world.packet_life = 8 + shim_random(9);

	fabric->jitter_us = some_time(orderly ? 4 * MS : SECONDS);
	fabric->loss = shim_random(shim_chance(10) ? 90 : 30);
	fabric->losses_left = orderly ? 3 : U64_MAX;
	fabric->repeats = shim_random(20);
	fabric->stragglers = orderly ? 0 : shim_random(15);
	fabric->straggle_us = some_time(100 * SECONDS);
}

static u32 failure_rate(void)
{
	return world.faulty && shim_chance(50) ? shim_random(100) : 0;
}

static void plan_troubles(void)
{
	shim_faults.alloc.per_mille = failure_rate();
	shim_faults.create_ah.per_mille = failure_rate();
	shim_faults.post_send.per_mille = failure_rate();
	shim_faults.send_completion.per_mille = failure_rate();
	while (shim_chance(30)) {
		struct node *node = some_node();
		bool new_mac = world.faulty && shim_chance(50);

		after(some_time(10 * SECONDS), change_address, node, new_mac);
	}
	for (int i = 0; i < 10 && mishap(35); i++) {
		struct node *node = some_node();
		bool crash = shim_chance(60);

		after(some_time(10 * SECONDS), restart, node, crash);
	}
}

static void end_faults(void)
{
	totals.injected += shim_faults.alloc.hits + shim_faults.create_ah.hits +
			   shim_faults.post_send.hits + shim_faults.send_completion.hits;
	shim_faults = (struct shim_faults){};
}

static void check_success(void)
{
	const struct end *end;

	for_each_end(end)
		require(!end->failed && (end->was_up || end->query || end->passive), end,
			"fails though few messages were lost");
}

void run_chaos(void *unused)
{
	create_world(shim_chance(50) ? CEP_LINK_ROCE_V2 : CEP_LINK_INFINIBAND, 2 + shim_seed % 4);
	world.react = react;
	orderly = shim_chance(25);
	world.faulty = mishap(20);
	world.reuses_qps = !orderly;
	vary_machine();
	for (u32 i = 0; i < world.node_count; i++) {
		vary_node(&world.nodes[i]);
		start_node(&world.nodes[i], true);
	}
	plan_troubles();
	for (u32 connects = 1 + shim_random(8); connects; connects--)
		after(some_time(10 * SECONDS), connect, NULL, connects);
	run_until_quiet();
	check_agreement();
	end_faults();
	if (orderly)
		check_success();

	/* The other half of the worlds are unloaded with their orphans still at work. */
	destroy_consumers();
	if (shim_chance(50)) {
		run_until_quiet();
		shim_sleep(60 * SECONDS);
		check_nothing_is_left();
	}
	destroy_world();
}
