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

static bool orderly;

static bool mishap(u32 percent)
{
	return !orderly && chance(percent);
}

/* From microseconds up to @longest, with every order of magnitude likely. */
static u64 some_time(u64 longest)
{
	return 1 + random_below(longest >> 2 * random_below(9));
}

static struct node *some_node(void)
{
	return &world.nodes[random_below(world.node_count)];
}

static u32 free_qpn(struct node *node)
{
	u32 qpn = 2 + random_below(QPS_PER_NODE);
	const struct end *end;

	for (u32 id = 0; (end = next_end(&id));)
		if (end->link->node == node && end->conn.state != CEP_STATE_IDLE &&
		    end->conn.terms.local_qpn == qpn)
			return QPS_PER_NODE + ++node->last_qpn;
	return orderly ? QPS_PER_NODE + ++node->last_qpn : qpn;
}

static int connect(struct end *end)
{
	struct cep_conn_param param = {
		.flags = end->peer_to_peer ? CEP_CONN_PEER_TO_PEER : 0,
		.zero = CEP_ZERO_CM_RETRIES,
		.qpn = free_qpn(end->link->node),
	};
	struct cep_step step = { .input = CEP_IN_CONNECT, .arg.conn = &param };

	param.timeout_us = mishap(50) ? some_time(60 * SECONDS) : 20 * SECONDS;
	param.cm_retries = mishap(70) ? random_below(8) : CEP_CM_RETRIES_MAX;
	param.transport = end->peer_to_peer ? end->conn.service_id % 2 : random_below(4);
	/* That target would leave without a word. */
	if (orderly && param.transport == CEP_TRANSPORT_XRC && end->conn.service_id == SERVICE_IB_CM)
		param.transport = CEP_TRANSPORT_RC;
	param.eecn = param.transport == CEP_TRANSPORT_RD ? param.qpn : 0;
	param.responder_resources = random_below(20);
	param.initiator_depth = random_below(20);
	param.retry_count = random_below(8);
	param.rnr_retry_count = random_below(8);
	param.mtu = end->conn.ib_cm ? 256 : 0;
	return drive(end, &step);
}

static int query(struct end *end)
{
	struct cep_query_param param = { .zero = CEP_ZERO_CM_RETRIES };
	struct cep_step step = { .input = CEP_IN_SIDR_QUERY, .arg.query = &param };

	param.timeout_us = mishap(50) ? some_time(60 * SECONDS) : 8 * SECONDS;
	param.cm_retries = mishap(70) ? random_below(8) : CEP_CM_RETRIES_MAX;
	return drive(end, &step);
}

static int accept(struct end *end)
{
	struct cep_conn_param param = {};
	struct cep_step step = { .input = CEP_IN_ACCEPT, .arg.conn = &param };

	param.qpn = end->peer_to_peer ? end->conn.terms.local_qpn : free_qpn(end->link->node);
	param.responder_resources = random_below(end->conn.terms.responder_resources + 1);
	param.rnr_retry_count = random_below(8);
	return drive(end, &step);
}

static int answer(struct end *end, enum cep_input input)
{
	static const u8 rejects[] = { CEP_REJ_CONSUMER, CEP_REJ_STALE, CEP_REJ_BAD_MTU };
	struct cep_answer_param param = { .qpn = end->link->node->index + 2 };
	struct cep_step step = { .input = input, .arg.answer = &param };

	if (mishap(30))
		param.reason = input == CEP_IN_REJECT ? rejects[random_below(ARRAY_SIZE(rejects))] :
							2 + random_below(2);
	return drive(end, &step);
}

/* Makes any call, with arguments that suit it. */
static int call(struct end *end, enum cep_input input)
{
	struct cep_step step = { .input = input };
	struct cep_route alternate;

	switch (input) {
	case CEP_IN_CONNECT:
		return connect(end);
	case CEP_IN_SIDR_QUERY:
		return query(end);
	case CEP_IN_ACCEPT:
		return accept(end);
	case CEP_IN_REJECT:
	case CEP_IN_SIDR_RESPOND:
	case CEP_IN_ALTERNATE_RESPOND:
		return answer(end, input);
	case CEP_IN_PATH:
		step.arg.value = mishap(10);
		break;
	case CEP_IN_DELAY:
		step.arg.value = some_time(200 * SECONDS);
		step.arg.value |= chance(50) ? CEP_DELAY_ON_REPEAT : 0;
		break;
	case CEP_IN_ALTERNATE:
		alternate = route_of(end->link, end->conn.path.slid % 2);
		step.alternate = &alternate;
		break;
	default:
		break;
	}
	return drive(end, &step);
}

static void must_call(struct end *end, enum cep_input input)
{
	require(!call(end, input), end, "a call that the state allows fails");
}

static bool is_owned(const struct end *end)
{
	return end && !end->orphan && !end->vanished && end->conn.state != CEP_STATE_IDLE;
}

static void first_data_arrives(void *object, u32 unused)
{
	struct end *end = object;

	if (is_owned(end) && end->conn.state == CEP_STATE_REP_SENT)
		must_call(end, CEP_IN_ESTABLISH);
}

static void migrate(struct end *end)
{
	struct end *peer = end_by_id(end->conn.terms.remote_id);

	if (!is_owned(peer) || peer->conn.state != CEP_STATE_ESTABLISHED)
		return;
	must_call(end, CEP_IN_MIGRATED);
	require((!call(peer, CEP_IN_MIGRATED) && peer->conn.path.slid == end->conn.path.dlid) ||
		!orderly, peer, "the two ends disagree on the alternate path");
}

static void use_connection(struct end *end)
{
	const struct cep_conn *conn = &end->conn;

	if (!conn->terms.passive && conn->has_alternate && chance(70))
		migrate(end);
	if (!conn->terms.passive && !conn->has_alternate && !conn->terms.no_alternates &&
	    !(orderly && end->proposed) && chance(40)) {
		end->proposed = true;
		must_call(end, CEP_IN_ALTERNATE);
	} else if (chance(40)) {
		must_call(end, chance(70) ? CEP_IN_DISCONNECT : CEP_IN_DESTROY);
	}
}

static void decide(struct end *end, enum cep_input yes, enum cep_input no)
{
	/* An ib_cm ID has no timer that would end the wait. */
	if (!end->conn.ib_cm && mishap(3))
		return;
	must_call(end, mishap(12) ? no : yes);
}

static void react(void *object, u32 moves)
{
	struct end *end = object;

	if (!is_owned(end) || end->moves != moves)
		return;
	switch (end->conn.state) {
	case CEP_STATE_RESOLVING:
		must_call(end, CEP_IN_PATH);
		break;
	case CEP_STATE_RESOLVED:
		must_call(end, end->query ? CEP_IN_SIDR_QUERY : CEP_IN_CONNECT);
		break;
	case CEP_STATE_REQ_RCVD:
		decide(end, CEP_IN_ACCEPT, chance(70) ? CEP_IN_REJECT : CEP_IN_DISCARD);
		break;
	case CEP_STATE_REP_RCVD:
		decide(end, CEP_IN_CONFIRM, CEP_IN_REJECT);
		if (end->record.was_up && chance(20))
			after(some_time(SECONDS), first_data_arrives,
			      end_by_id(end->conn.terms.remote_id), 0);
		break;
	case CEP_STATE_ESTABLISHED:
		use_connection(end);
		break;
	case CEP_STATE_LAP_RCVD:
		decide(end, CEP_IN_ALTERNATE_RESPOND, CEP_IN_DISCONNECT);
		break;
	case CEP_STATE_DREQ_RCVD:
	case CEP_STATE_PEER_GONE:
		must_call(end, chance(70) ? CEP_IN_DISCONNECT_ANSWER : CEP_IN_DESTROY);
		break;
	case CEP_STATE_SIDR_REQ_RCVD:
		decide(end, CEP_IN_SIDR_RESPOND, CEP_IN_DISCARD);
		break;
	}
}

/* Any call at all, whether or not the state allows it. */
static void poke(void *object, u32 unused)
{
	enum cep_input input = CEP_IN_DEVICE_GONE + random_below(CEP_INPUTS - CEP_IN_DEVICE_GONE);
	struct end *end = object;
	struct cep_conn before;

	if (!is_owned(end) || (input == CEP_IN_ESTABLISH && end->conn.state == CEP_STATE_REP_SENT))
		return;
	memcpy(&before, &end->conn, sizeof(before));
	if (call(end, input))
		/* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): padding was copied too */
		require(!memcmp(&before, &end->conn, sizeof(before)), end,
			"a call that fails changes the CEP");
}

static void moved(struct end *end)
{
	bool may_be_slow = cep_allows(&end->conn, CEP_IN_DELAY) && !end->conn.ib_cm;

	if (end->conn.state == CEP_STATE_IDLE)
		return;
	if (may_be_slow && chance(3)) {
		/* By then the peer may have a single try left. */
		if (orderly)
			world.fabric.losses_left = min(world.fabric.losses_left, 1);
		after(30 * SECONDS, react, end, end->moves);
	} else if (!cep_question(end->conn.state) && end->conn.state != CEP_STATE_TIMEWAIT) {
		after(some_time(SECONDS), react, end, end->moves);
	}
	while (mishap(30))
		after(some_time(SECONDS), poke, end, 0);
}

static void start(void *object, u32 unused)
{
	struct end *end = object, *other = end_by_id(1 + random_below(world.last_id));

	if (end->vanished)
		return;
	if (other->record.finals)
		reuse_cep(end, other);
	if (!end->query && chance(15))
		must_call(end, CEP_IN_ALTERNATE);
	must_call(end, chance(20) ? CEP_IN_RESOLVE :
		       end->query ? CEP_IN_SIDR_QUERY : CEP_IN_CONNECT);
}

static void dial_peer(struct node *node, struct node *peer, u64 service_id)
{
	struct end *end = create_end(node, peer, service_id);

	end->peer_to_peer = true;
	after(some_time(5 * SECONDS), start, end, 0);
}

static void dial(void *unused, u32 number)
{
	struct node *node = some_node();
	struct node *peer = some_node();
	u64 service_id = SERVICE_IB_CM + 1 + number;
	struct end *end;

	if (chance(20)) {
		dial_peer(node, peer, service_id);
		if (!mishap(10))
			dial_peer(peer, node, service_id);
		return;
	}
	if (!mishap(5))
		service_id = chance(75) ? SERVICE_NATIVE : SERVICE_IB_CM;
	end = create_end(node, peer, service_id);
	end->conn.ib_cm = chance(25);
	end->query = chance(15);
	if (chance(10))
		end->conn.turnaround_us = some_time(60 * SECONDS);
	start(end, 0);
}

static void restart(void *node, u32 orderly_shutdown)
{
	struct end *end;

	totals.restarts++;
	if (!orderly_shutdown) {
		crash(node);
		return;
	}
	for (u32 id = 0; (end = next_end(&id));)
		if (end->link->node == node && end->conn.state != CEP_STATE_IDLE)
			give(end, CEP_IN_DEVICE_GONE);
}

static void vary_node(struct node *node)
{
	node->adapter.max_responder_resources = 1 + random_below(16);
	node->adapter.max_initiator_depth = 1 + random_below(16);
	node->adapter.ack_delay = random_below(18);
	node->max_mtu = chance(80) ? CEP_MTU_MAX : 1 + random_below(CEP_MTU_MAX);
	node->policy.window = chance(50) ? 1 + random_below(2) : node->policy.window;
	node->policy.early_resend = chance(80);
	node->options = orderly ? CEP_OPT_ALTERNATES : random_below(8);
}

static void vary_fabric(struct fabric *fabric)
{
	fabric->latency_us = some_time(MS);
	fabric->jitter_us = some_time(orderly ? 4 * MS : SECONDS);
	fabric->loss = random_below(chance(10) ? 90 : 30);
	fabric->losses_left = orderly ? 3 : -1ULL;
	fabric->repeats = random_below(20);
	fabric->stragglers = orderly ? 0 : random_below(15);
	fabric->straggle_us = some_time(100 * SECONDS);
}

static void check_success(void)
{
	const struct end *end;

	for (u32 id = 0; (end = next_end(&id));)
		require(!end->record.failed && (end->record.was_up || end->query ||
						end->conn.terms.passive), end,
			"fails though few messages were lost");
}

void run_chaos(u64 seed)
{
	struct end *end;

	create_world(seed, 2 + seed % 4);
	world.moved = moved;
	orderly = chance(25);
	vary_fabric(&world.fabric);
	for (u32 i = 0; i < world.node_count; i++)
		vary_node(&world.nodes[i]);
	for (u32 dials = 1 + random_below(8); dials; dials--)
		after(some_time(10 * SECONDS), dial, NULL, dials);
	while (mishap(35)) {
		struct node *node = some_node();
		bool orderly_shutdown = chance(40);

		after(some_time(10 * SECONDS), restart, node, orderly_shutdown);
	}
	run_until_quiet();
	check_agreement();

	for (u32 id = 0; (end = next_end(&id));)
		if (is_owned(end))
			give(end, CEP_IN_DESTROY);
	run_until_quiet();
	check_nothing_is_left();
	if (orderly)
		check_success();
	destroy_world();
}
