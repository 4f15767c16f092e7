// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A libFuzzer target: one CEP, given MADs, calls and time. Most arguments are a
 * sound template with some bytes replaced, so that short inputs reach deep states.
 */
#include <assert.h>
#include <rdma/ib_mad.h>

#include "protocol/conn.h"
#include "protocol/ip.h"

#define LOCAL_ID	1
#define PEER_ID		2
#define QPN		3
#define RAW_MAD		0	/* in place of an enum cep_input */

struct subject {
	const u8 *script;
	size_t left;
	u64 now;
	u32 turnaround_us;
	u8 flags;		/* these three go into the templates */
	u8 transport;
	u8 retries;
	bool opa;
	struct cep_conn conn;
	struct cep_policy policy;
	struct cep_adapter adapter;
	struct cep_estimate estimate;
};

static u8 next_byte(struct subject *s)
{
	if (!s->left)
		return 0;
	s->left--;
	return *s->script++;
}

static u64 next_time(struct subject *s)
{
	u64 digits = next_byte(s);

	return digits << next_byte(s) % 34;
}

static void patch(struct subject *s, void *object, size_t size)
{
	for (int count = next_byte(s) % 8; count; count--) {
		size_t offset = next_byte(s) % size;

		((u8 *)object)[offset] = next_byte(s);
	}
}

/* What is sent must decode, and encode to the same bytes again. */
static void check_wire(const struct cep_msg *msg)
{
	_Alignas(u64) u8 first[CEP_MAD_SIZE] = {};
	_Alignas(u64) u8 second[CEP_MAD_SIZE] = {};
	struct cep_msg decoded;

	cep_encode(first, msg);
	if (msg->kind == CEP_MSG_CLASS_PORT_INFO)
		return;
	assert(cep_decode(&decoded, first) && decoded.kind == msg->kind);
	assert(decoded.data_len == cep_data_max(msg->kind) && decoded.info_len <= CEP_INFO_MAX);
	cep_encode(second, &decoded);
	assert(!memcmp(first, second, sizeof(first)));
}

static void check_state(const struct subject *s, const struct cep_step *step, u8 before)
{
	const struct cep_conn *conn = &s->conn;
	const struct cep_wait *wait = &conn->wait;
	enum cep_message question = cep_question(conn->state);

	assert(conn->state < CEP_STATES);
	assert(conn->ib_cm || !!wait->timer == cep_allows(conn, CEP_IN_TIMER));
	assert(step->input != CEP_IN_TIMER || !wait->timer || wait->timer > s->now);
	assert(question || !(wait->queued || wait->in_window));
	assert(!question || (wait->tries <= conn->terms.cm_retries + 1 && wait->timer));
	assert(!question || cep_may_resend(conn, question));
	assert(!step->out.resend || step->out.send == CEP_MSG_DREQ ||
	       step->out.send == CEP_MSG_DREP || cep_may_resend(conn, step->out.send));
	assert(cep_window_size(&s->estimate, &s->policy) - 1 < s->policy.window);

	/* No message can pin a CEP for longer than the policy says. */
	assert(!conn->terms.passive || conn->terms.patience_us <= s->policy.peer_wait_max_us);
	assert(!question || wait->deadline - wait->started <=
			    conn->terms.patience_us + s->policy.peer_wait_max_us);

	if (conn->state != CEP_STATE_IDLE)
		return;
	assert(before == CEP_STATE_IDLE || step->out.event || conn->ib_cm);
	assert(!cep_holds_remote_id(conn) && !cep_holds_remote_qp(conn) &&
	       !cep_holds_local_qp(conn, s->opa));
}

static void take_step(struct subject *s, struct cep_step *step)
{
	const struct cep_effects *out = &step->out;
	u8 before[sizeof(s->conn)], state = s->conn.state;
	struct cep_msg msg;

	step->now = s->now;
	step->orphan = s->now & 1;
	step->turnaround_us = s->turnaround_us;
	step->policy = &s->policy;
	step->adapter = &s->adapter;
	step->estimate = &s->estimate;
	step->out = (struct cep_effects){};
	memcpy(before, &s->conn, sizeof(before));
	if (cep_step(&s->conn, step) || out->dropped) {
		assert(!memcmp(before, (u8 *)&s->conn, sizeof(before)) && !out->send && !out->event);
		return;
	}
	if (out->answered)
		cep_estimate_answer(&s->estimate, out->asked_at, out->unambiguous, s->now);
	if (out->lost)
		cep_estimate_loss(&s->estimate, &s->policy, out->asked_at, s->now);
	if (out->took_us)
		s->turnaround_us = cep_turnaround_average(s->turnaround_us, out->took_us, &s->policy);
	if (out->send) {
		cep_compose(&msg, &s->conn, &s->adapter, out);
		check_wire(&msg);
	}
	check_state(s, step, state);
}

static void check_ip_header(const struct cep_msg *msg)
{
	u8 header[CEP_IP_HEADER_SIZE];
	u16 port, again;

	assert(cep_service_is_ip(cep_service_for(msg->service_id, msg->srq)) ==
	       cep_service_is_ip(msg->service_id));
	cep_ip_header_read(msg->data, &port);
	cep_ip_header_write(header, msg->primary.sgid, msg->primary.dgid, port);
	assert(cep_ip_header_read(header, &again) && again == port);
}

static void make_mad(struct subject *s, u8 *mad, enum cep_input input)
{
	struct cep_msg msg = {
		.kind = input == CEP_IN_CROSSED_REQ ? CEP_MSG_REQ : input,
		.service_id = CEP_IP_STREAM_SERVICES,
		.sender_id = PEER_ID,
		.receiver_id = LOCAL_ID,
		.qpn = QPN,
		.mtu = CEP_MTU_MIN,
		.transport = s->transport,
		.cm_retries = s->retries,
		.guid = 1,
	};

	if (input == RAW_MAD) {
		msg.kind = CEP_MSG_CLASS_PORT_INFO;
		cep_encode(mad, &msg);
		((struct ib_mad_hdr *)mad)->method = next_byte(s) % 4;
		for (int i = 0, count = next_byte(s) % 2 * CEP_MAD_SIZE; i < count; i++)
			mad[i] ^= next_byte(s);
		return;
	}
	if (input == CEP_IN_REP)
		msg.failover = next_byte(s) % 4;
	if (input == CEP_IN_MRA) {
		msg.about = next_byte(s) % 4;
		msg.sender_time = CEP_TIME_CODE_MAX - next_byte(s) % 32;
	}
	if (input == CEP_IN_REJ || input == CEP_IN_APR)
		msg.reason = next_byte(s) % 32;
	msg.alternate.slid = (next_byte(s) + (input == CEP_IN_LAP)) % 4;
	if (s->opa) {
		struct cep_route far = { .slid = CEP_LID_MULTICAST };

		cep_route_to_wire(&msg.primary, &far, 0);
	}
	cep_encode(mad, &msg);
	patch(s, mad, CEP_MAD_SIZE);
}

static void receive(struct subject *s, enum cep_input input)
{
	_Alignas(u64) u8 mad[CEP_MAD_SIZE] = {};
	struct cep_route path, alternate;
	struct cep_msg msg, answer;
	struct cep_step step = { .msg = &msg, .path = &path };
	bool request;

	make_mad(s, mad, input);
	if (!cep_decode(&msg, mad))
		return;
	if (cep_compose_for_stranger(&answer, &msg))
		check_wire(&answer);
	if (msg.kind == CEP_MSG_CLASS_PORT_INFO)
		return;
	request = msg.kind == CEP_MSG_REQ;
	if (request || msg.kind == CEP_MSG_SIDR_REQ)
		check_ip_header(&msg);
	if (request && !s->conn.ib_cm && !cep_request_is_viable(&answer, &msg, CEP_MTU_MAX - 1)) {
		check_wire(&answer);
		return;
	}

	step.input = request && input == CEP_IN_CROSSED_REQ ? input : msg.kind;
	if (s->conn.state != CEP_STATE_IDLE && step.input != CEP_IN_CROSSED_REQ &&
	    !cep_concerns(&s->conn, &msg))
		return;
	cep_route_from_wire(&path, &msg.primary, s->opa);
	cep_route_from_wire(&alternate, &msg.alternate, s->opa);
	step.alternate = msg.alternate.slid == 3 ? NULL : &alternate;
	do
		take_step(s, &step);
	while (step.out.again);
}

static void call(struct subject *s, enum cep_input input)
{
	struct cep_conn_param param = { .qpn = QPN };
	struct cep_route alternate = s->conn.path;
	struct cep_step step = { .input = input };
	struct cep_answer_param answer = {};
	struct cep_query_param query = {};

	switch (input) {
	case CEP_IN_CONNECT:
		param.flags = s->flags;
		param.transport = s->transport;
		param.remote_response_us = next_time(s);
		param.mtu = cep_mtu_bytes(next_byte(s) % 16);
		fallthrough;
	case CEP_IN_ACCEPT:
		patch(s, &param, sizeof(param));
		step.arg.conn = &param;
		break;
	case CEP_IN_SIDR_QUERY:
		patch(s, &query, sizeof(query));
		step.arg.query = &query;
		break;
	case CEP_IN_REJECT:
	case CEP_IN_SIDR_RESPOND:
	case CEP_IN_ALTERNATE_RESPOND:
		patch(s, &answer, sizeof(answer));
		step.arg.answer = &answer;
		break;
	case CEP_IN_ALTERNATE:
		alternate.slid = (next_byte(s) ^ 1) << 12;
		alternate.hop_limit = next_byte(s) % 4;
		step.alternate = &alternate;
		break;
	case CEP_IN_DELAY:
		step.arg.value = next_time(s);
		step.arg.value |= next_byte(s) % 2 ? CEP_DELAY_ON_REPEAT : 0;
		break;
	case CEP_IN_PATH:
		step.arg.value = next_byte(s) % 2;
		break;
	case CEP_IN_TIMER:
		s->now = max(s->now, s->conn.wait.timer) + next_time(s);
		break;
	default:
		break;
	}
	take_step(s, &step);
}

static void give(struct subject *s, enum cep_input input)
{
	if (input <= CEP_IN_CROSSED_REQ)
		receive(s, input);
	else
		call(s, input);
}

/* Goes some way along a usual course, with the templates as they are. */
static void open_with(struct subject *s, u8 choice)
{
	static const u8 courses[4][8] = {
		{ CEP_IN_CONNECT, CEP_IN_TURN, CEP_IN_REP, CEP_IN_CONFIRM, CEP_IN_ALTERNATE,
		  CEP_IN_APR, CEP_IN_DISCONNECT, CEP_IN_TURN },
		{ CEP_IN_REQ, CEP_IN_ACCEPT, CEP_IN_RTU, CEP_IN_LAP, CEP_IN_ALTERNATE_RESPOND,
		  CEP_IN_MIGRATED, CEP_IN_DREQ, CEP_IN_DISCONNECT_ANSWER },
		{ CEP_IN_ALTERNATE, CEP_IN_CONNECT, CEP_IN_TURN, CEP_IN_CROSSED_REQ, CEP_IN_ACCEPT,
		  CEP_IN_TIMER, CEP_IN_TIMER, CEP_IN_CANCEL },
		{ CEP_IN_SIDR_QUERY, CEP_IN_TURN, CEP_IN_SIDR_REP, CEP_IN_SIDR_REQ,
		  CEP_IN_SIDR_RESPOND, CEP_IN_RESOLVE, CEP_IN_PATH, CEP_IN_CONNECT },
	};
	size_t left = s->left;

	s->left = 0;
	for (int i = 0; i < choice / 4 % 9; i++)
		give(s, courses[choice % 4][i]);
	s->left = left;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct subject s = {
		.script = data,
		.left = size,
		.now = 1,
		.conn = { .local_id = LOCAL_ID, .path_mtu = CEP_MTU_MAX - 1 },
		.policy = CEP_DEFAULT_POLICY,
		.adapter = { .max_responder_resources = 16, .max_initiator_depth = 16 },
	};
	u8 choices = next_byte(&s);

	s.conn.options = choices % 8 ^ CEP_OPT_ALTERNATES;
	s.conn.ib_cm = choices & 0x08;
	s.adapter.alternates = !(choices & 0x10);
	s.adapter.guid = choices & 0x20;
	s.opa = choices & 0x40;
	s.policy.early_resend = !(choices & 0x80);
	choices = next_byte(&s);
	s.flags = choices % 8;
	s.transport = choices / 8 % 4;
	s.retries = choices / 32 * 2;
	s.policy.cm_retries = s.retries;
	s.policy.window = 1 + next_byte(&s) % 64;
	s.conn.turnaround_us = next_time(&s);

	while (s.left) {
		u8 op;

		if (s.conn.state == CEP_STATE_IDLE)
			open_with(&s, next_byte(&s));
		op = next_byte(&s);
		s.now += op / CEP_INPUTS * 3000;
		give(&s, op % CEP_INPUTS);
	}
	return 0;
}
