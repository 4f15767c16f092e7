// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "bench.h"

void bench_reset(struct bench *b)
{
	struct kunit *test = b->test;

	memset(b, 0, sizeof(*b));
	b->test = test;
	b->now = USEC_PER_SEC;
	b->policy = (struct cep_policy)CEP_DEFAULT_POLICY;
	b->adapter = (struct cep_adapter){
		.guid = LOCAL_GUID, .tid_high = 7, .max_responder_resources = 16,
		.max_initiator_depth = 8, .ack_delay = 12, .alternates = true,
	};
	b->path = (struct cep_route){ .slid = 1, .dlid = 2, .packet_life = 14, .ack_timeout = 15 };
	b->alternate = (struct cep_route){ .slid = 3, .dlid = 4, .packet_life = 16 };
	b->msg = (struct cep_msg){
		.tid = 0x99, .sender_id = PEER_ID, .receiver_id = LOCAL_ID, .guid = PEER_GUID,
		.qpn = PEER_QPN, .psn = 0x777, .responder_resources = 4, .initiator_depth = 32,
		.receiver_time = 18, .sender_time = 20, .cm_retries = 7, .retry_count = 5,
		.rnr_retry_count = 3, .mtu = 4,
	};
	b->param.qpn = LOCAL_QPN;
	b->conn.local_id = LOCAL_ID;
	b->conn.path = b->path;
	b->conn.alternate = &b->loaded;
	b->conn.path_mtu = 5;
	b->conn.options = CEP_OPT_ALTERNATES;
}

int bench_init(struct kunit *test)
{
	struct bench *b = kunit_kzalloc(test, sizeof(*b), GFP_KERNEL);

	if (!b)
		return -ENOMEM;
	b->test = test;
	test->priv = b;
	bench_reset(b);
	return 0;
}

int bench_try(struct bench *b, enum cep_input input)
{
	struct cep_step step = {
		.input = input, .now = b->now, .random = 0xff123456, .policy = &b->policy,
		.adapter = &b->adapter, .rtt = &b->rtt, .path = &b->path,
		.alternate = b->alternate.slid ? &b->alternate : NULL, .arg.value = b->value,
		.orphan = b->orphan,
	};
	int err;

	if (input <= CEP_IN_CROSSED_REQ) {
		b->msg.kind = input == CEP_IN_CROSSED_REQ ? CEP_MSG_REQ : (u8)input;
		step.msg = &b->msg;
	} else if (input == CEP_IN_CONNECT || input == CEP_IN_ACCEPT) {
		step.arg.conn = &b->param;
	} else if (input == CEP_IN_SIDR_QUERY) {
		step.arg.query = &b->query;
	} else if (input == CEP_IN_REJECT || input == CEP_IN_SIDR_RESPOND ||
		   input == CEP_IN_ALTERNATE_RESPOND) {
		step.arg.answer = &b->answer;
	}
	err = cep_step(&b->conn, &step);
	b->inputs |= BIT_ULL(input);
	b->out = step.out;
	if (step.out.send)
		cep_compose(&b->sent, &b->conn, &b->adapter, &step.out);
	return err;
}

void bench_do(struct bench *b, enum cep_input input)
{
	KUNIT_ASSERT_EQ_MSG(b->test, bench_try(b, input), 0, "input %d", input);
}

void bench_fire_timer(struct bench *b)
{
	KUNIT_ASSERT_GT(b->test, b->conn.wait.timer, b->now);
	b->now = b->conn.wait.timer;
	bench_do(b, CEP_IN_TIMER);
}

#define REQUEST	CEP_IN_CONNECT, CEP_IN_SEND_GRANT
#define ACTIVE	REQUEST, CEP_IN_REP, CEP_IN_CONFIRM
#define PASSIVE	CEP_IN_REQ, CEP_IN_ACCEPT, CEP_IN_RTU

/* From IDLE, by real steps. */
void bench_reach(struct bench *b, int situation)
{
	static const u8 ways[SITUATIONS][8] = {
		[CEP_STATE_RESOLVING]		= { CEP_IN_RESOLVE },
		[CEP_STATE_RESOLVED]		= { CEP_IN_RESOLVE, CEP_IN_PATH },
		[CEP_STATE_LISTEN]		= { CEP_IN_LISTEN },
		[CEP_STATE_REQ_SENT]		= { REQUEST },
		[CEP_STATE_REQ_RCVD]		= { CEP_IN_REQ },
		[CEP_STATE_REP_SENT]		= { CEP_IN_REQ, CEP_IN_ACCEPT },
		[CEP_STATE_REP_RCVD]		= { REQUEST, CEP_IN_REP },
		[CEP_STATE_ESTABLISHED]		= { ACTIVE },
		[CEP_STATE_LAP_SENT]		= { ACTIVE, CEP_IN_ALTERNATE },
		[CEP_STATE_LAP_RCVD]		= { PASSIVE, CEP_IN_LAP },
		[CEP_STATE_DREQ_SENT]		= { ACTIVE, CEP_IN_DISCONNECT, CEP_IN_SEND_GRANT },
		[CEP_STATE_DREQ_RCVD]		= { PASSIVE, CEP_IN_DREQ },
		[CEP_STATE_PEER_GONE]		= { ACTIVE, CEP_IN_REJ },
		[CEP_STATE_TIMEWAIT]		= { ACTIVE, CEP_IN_DREQ, CEP_IN_DISCONNECT_ANSWER },
		[CEP_STATE_SIDR_REQ_SENT]	= { CEP_IN_SIDR_QUERY, CEP_IN_SEND_GRANT },
		[CEP_STATE_SIDR_REQ_RCVD]	= { CEP_IN_SIDR_REQ },
		[ESTABLISHED_PASSIVE]		= { PASSIVE },
		[REQ_QUEUED]			= { CEP_IN_CONNECT },
		[REQ_SENT_TO_PEER]		= { REQUEST },
		[REP_WITHDRAWN]			= { CEP_IN_REQ, CEP_IN_ACCEPT, CEP_IN_CANCEL },
	};
	const u8 *input;

	if (situation == CEP_STATE_PEER_GONE)
		b->conn.options |= CEP_OPT_REJECT_AS_DISCONNECT;
	if (situation == REQ_SENT_TO_PEER)
		b->param.flags |= CEP_CONN_PEER_TO_PEER;
	for (input = ways[situation]; *input; input++)
		bench_do(b, *input);
	b->param.flags &= ~CEP_CONN_PEER_TO_PEER;
	if (situation < CEP_STATES)
		KUNIT_ASSERT_EQ(b->test, b->conn.state, situation);
}
