// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Gives every input in every state. The outcomes are listed here by input and
 * by what can be seen from outside, and owe nothing to cep_table. Where none is
 * listed, nothing at all may change.
 */
#include "bench.h"

#define IN(state)	BIT(CEP_STATE_##state)
#define AWAITS_REP	(IN(REQ_SENT) | BIT(REQ_SENT_TO_PEER))
#define CONNECTING	(AWAITS_REP | BIT(REQ_QUEUED))
#define UP		(IN(ESTABLISHED) | BIT(ESTABLISHED_PASSIVE))
#define CONNECTED	(UP | IN(LAP_SENT) | IN(LAP_RCVD))
#define LINGERING	(IN(TIMEWAIT) | BIT(REP_WITHDRAWN))
#define UNUSED		(IN(IDLE) | IN(RESOLVED))
/* Nobody needs to be told when these end. */
#define UNHEARD		(IN(RESOLVING) | IN(RESOLVED) | IN(LISTEN) | BIT(REQ_QUEUED) | \
			 IN(SIDR_REQ_SENT))

#define TO(state)	.moves = true, .next = CEP_STATE_##state
#define SEND(kind)	.send = CEP_MSG_##kind
#define REJ(why, what)	SEND(REJ), .reason = CEP_REJ_##why, .about = CEP_ABOUT_##what
#define APR(why)	SEND(APR), .reason = CEP_APR_##why
#define EVENT(type, err) .event = CEP_EVENT_##type, .status = (err)
#define CLOSE(err)	TO(IDLE), EVENT(CLOSED, err)
#define REFUSED		EVENT(REJECTED, -ECONNREFUSED)
#define REPEAT		.repeat = true	/* if one has come before */
#define SILENT(kind)	.unanswered = CEP_MSG_##kind

/* Cancel, destroy and device removal end these states alike. */
#define GIVING_UP(input, err)								\
	{ input, UNHEARD,		CLOSE(err) },					\
	{ input, AWAITS_REP,		CLOSE(err), REJ(TIMEOUT, REP) },		\
	{ input, IN(REQ_RCVD),		CLOSE(err), REJ(CONSUMER, REQ) },		\
	{ input, IN(REP_RCVD),		CLOSE(err), REJ(CONSUMER, REP) },		\
	{ input, IN(SIDR_REQ_RCVD),	CLOSE(err), SEND(SIDR_REP), .reason = CEP_SIDR_REJECTED }

static const struct outcome {
	enum cep_input input;
	u32 situations;
	int err;
	int status;
	u16 reason;
	u8 next, send, about, event, unanswered;
	bool moves, repeat, waits_longer;
} outcomes[] = {
	{ CEP_IN_REQ, IN(IDLE),		TO(REQ_RCVD), EVENT(REQUEST, 0) },
	{ CEP_IN_REQ, IN(REQ_RCVD),	REPEAT, SEND(MRA), .about = CEP_ABOUT_REQ },
	{ CEP_IN_REQ, IN(REP_SENT),	REPEAT, SEND(REP) },
	{ CEP_IN_REQ, IN(REP_RCVD) | CONNECTED | IN(DREQ_SENT) | IN(DREQ_RCVD) | IN(PEER_GONE) |
		      LINGERING,	REPEAT },
	{ CEP_IN_CROSSED_REQ, BIT(REQ_SENT_TO_PEER), TO(REQ_RCVD), EVENT(REQUEST, 0) },

	{ CEP_IN_MRA, AWAITS_REP | IN(REP_SENT) | IN(LAP_SENT), .waits_longer = true },

	{ CEP_IN_REJ, CONNECTING | IN(REQ_RCVD) | IN(REP_SENT),	TO(IDLE), REFUSED },
	{ CEP_IN_REJ, IN(REP_RCVD) | CONNECTED | IN(DREQ_SENT),	TO(TIMEWAIT), REFUSED },

	{ CEP_IN_REP, AWAITS_REP,		TO(REP_RCVD), EVENT(REPLY, 0) },
	{ CEP_IN_REP, IN(REP_RCVD),	REPEAT, SEND(MRA), .about = CEP_ABOUT_REP },
	{ CEP_IN_REP, IN(ESTABLISHED) | IN(LAP_SENT), REPEAT, SEND(RTU) },
	{ CEP_IN_REP, LINGERING,	REPEAT, REJ(BAD_COMM_ID, REP) },

	{ CEP_IN_RTU, IN(REP_SENT),	TO(ESTABLISHED), EVENT(ESTABLISHED, 0) },
	{ CEP_IN_RTU, UP | IN(LAP_RCVD), REPEAT },
	{ CEP_IN_RTU, BIT(REP_WITHDRAWN), REJ(BAD_COMM_ID, REQ) },

	{ CEP_IN_DREQ, IN(REP_SENT) | CONNECTED | IN(DREQ_SENT),
					TO(DREQ_RCVD), EVENT(DISCONNECT_REQUEST, 0) },
	{ CEP_IN_DREQ, IN(DREQ_RCVD),	REPEAT },
	{ CEP_IN_DREQ, IN(PEER_GONE) | LINGERING, REPEAT, SEND(DREP) },

	{ CEP_IN_DREP, IN(DREQ_SENT),	TO(TIMEWAIT), EVENT(DISCONNECTED, 0) },
	{ CEP_IN_DREP, IN(DREQ_RCVD),	TO(TIMEWAIT), EVENT(DISCONNECTED, 0), SEND(DREP) },
	{ CEP_IN_DREP, LINGERING,	REPEAT },

	{ CEP_IN_SIDR_REQ, IN(IDLE),	TO(SIDR_REQ_RCVD), EVENT(SIDR_REQUEST, 0) },
	{ CEP_IN_SIDR_REQ, IN(SIDR_REQ_RCVD), REPEAT },
	{ CEP_IN_SIDR_REP, IN(SIDR_REQ_SENT), TO(IDLE), EVENT(SIDR_REPLY, 0) },

	{ CEP_IN_LAP, IN(REP_SENT),	TO(ESTABLISHED), EVENT(ESTABLISHED, 0) },
	{ CEP_IN_LAP, IN(ESTABLISHED),	APR(UNSUPPORTED) },
	{ CEP_IN_LAP, BIT(ESTABLISHED_PASSIVE), TO(LAP_RCVD), EVENT(ALTERNATE_REQUEST, 0) },
	{ CEP_IN_LAP, IN(LAP_RCVD),	REPEAT, SEND(MRA), .about = CEP_ABOUT_OTHER },
	{ CEP_IN_APR, IN(LAP_SENT),	TO(ESTABLISHED), EVENT(ALTERNATE_REPLY, 0) },

	/* At the deadline. The timers before it are timing_test.c's. */
	{ CEP_IN_TIMER, IN(RESOLVING),	TO(IDLE), EVENT(FAILED, -EHOSTUNREACH) },
	{ CEP_IN_TIMER, AWAITS_REP,	TO(IDLE), EVENT(FAILED, -ETIMEDOUT), SILENT(REQ),
					REJ(TIMEOUT, REP) },
	{ CEP_IN_TIMER, BIT(REQ_QUEUED), TO(IDLE), EVENT(FAILED, -ETIMEDOUT), SILENT(REQ) },
	{ CEP_IN_TIMER, IN(REP_SENT),	TO(TIMEWAIT), EVENT(FAILED, -ETIMEDOUT), SILENT(REP),
					REJ(TIMEOUT, REQ) },
	{ CEP_IN_TIMER, IN(REQ_RCVD),	CLOSE(-ECONNABORTED), REJ(NO_RESOURCES, REQ) },
	{ CEP_IN_TIMER, IN(REP_RCVD),	CLOSE(-ECONNABORTED), REJ(TIMEOUT, REP) },
	{ CEP_IN_TIMER, IN(LAP_SENT),	TO(ESTABLISHED), EVENT(ALTERNATE_REPLY, -ETIMEDOUT),
					SILENT(LAP) },
	{ CEP_IN_TIMER, IN(LAP_RCVD),	TO(ESTABLISHED), APR(REJECTED) },
	{ CEP_IN_TIMER, IN(DREQ_SENT),	TO(TIMEWAIT), EVENT(DISCONNECTED, -ETIMEDOUT),
					SILENT(DREQ) },
	{ CEP_IN_TIMER, LINGERING,	CLOSE(0) },
	{ CEP_IN_TIMER, IN(SIDR_REQ_SENT), TO(IDLE), EVENT(FAILED, -ETIMEDOUT), SILENT(SIDR_REQ) },
	{ CEP_IN_TIMER, IN(SIDR_REQ_RCVD), CLOSE(-ECONNABORTED), SEND(SIDR_REP),
					.reason = CEP_SIDR_REJECTED },

	{ CEP_IN_SEND_GRANT, BIT(REQ_QUEUED), SEND(REQ) },
	{ CEP_IN_STALE, CONNECTED,	TO(DREQ_SENT) },
	{ CEP_IN_PEER_LOST, UP,		TO(PEER_GONE), EVENT(DISCONNECT_REQUEST, -ETIMEDOUT),
					SEND(DREQ) },
	{ CEP_IN_PATH, IN(RESOLVING),	TO(RESOLVED), EVENT(RESOLVED, 0) },

	GIVING_UP(CEP_IN_DEVICE_GONE, -ENODEV),
	{ CEP_IN_DEVICE_GONE, IN(REP_SENT),		 CLOSE(-ENODEV), REJ(CONSUMER, OTHER) },
	{ CEP_IN_DEVICE_GONE, CONNECTED | IN(DREQ_SENT), CLOSE(-ENODEV), SEND(DREQ) },
	{ CEP_IN_DEVICE_GONE, IN(DREQ_RCVD),		 CLOSE(-ENODEV), SEND(DREP) },
	{ CEP_IN_DEVICE_GONE, IN(PEER_GONE) | LINGERING, CLOSE(-ENODEV) },

	GIVING_UP(CEP_IN_DESTROY, -ECANCELED),
	{ CEP_IN_DESTROY, IN(REP_SENT),	TO(TIMEWAIT), REJ(CONSUMER, OTHER) },
	{ CEP_IN_DESTROY, CONNECTED,	TO(DREQ_SENT) },
	{ CEP_IN_DESTROY, IN(DREQ_RCVD), TO(TIMEWAIT), SEND(DREP) },
	{ CEP_IN_DESTROY, IN(PEER_GONE), TO(TIMEWAIT) },

	GIVING_UP(CEP_IN_CANCEL, -ECANCELED),
	{ CEP_IN_CANCEL, IN(REP_SENT),	TO(TIMEWAIT), REJ(CONSUMER, OTHER) },

	{ CEP_IN_RESOLVE, IN(IDLE),	TO(RESOLVING) },
	{ CEP_IN_LISTEN, IN(IDLE),	TO(LISTEN) },
	{ CEP_IN_CONNECT, UNUSED,	TO(REQ_SENT) },
	{ CEP_IN_ACCEPT, IN(REQ_RCVD),	TO(REP_SENT), SEND(REP) },
	{ CEP_IN_CONFIRM, IN(REP_RCVD),	TO(ESTABLISHED), EVENT(ESTABLISHED, 0), SEND(RTU) },

	{ CEP_IN_REJECT, BIT(REQ_QUEUED), CLOSE(-ECANCELED) },
	{ CEP_IN_REJECT, AWAITS_REP,	CLOSE(-ECANCELED), REJ(CONSUMER, OTHER) },
	{ CEP_IN_REJECT, IN(REQ_RCVD),	CLOSE(-ECANCELED), REJ(CONSUMER, REQ) },
	{ CEP_IN_REJECT, IN(REP_RCVD),	CLOSE(-ECANCELED), REJ(CONSUMER, REP) },
	{ CEP_IN_REJECT, IN(REP_SENT),	TO(TIMEWAIT), REJ(CONSUMER, OTHER) },
	{ CEP_IN_DISCARD, IN(REQ_RCVD) | IN(SIDR_REQ_RCVD), CLOSE(-ECANCELED) },

	{ CEP_IN_DELAY, IN(REQ_RCVD),	SEND(MRA), .about = CEP_ABOUT_REQ, .waits_longer = true },
	{ CEP_IN_DELAY, IN(REP_RCVD),	SEND(MRA), .about = CEP_ABOUT_REP, .waits_longer = true },
	{ CEP_IN_DELAY, IN(LAP_RCVD),	SEND(MRA), .about = CEP_ABOUT_OTHER, .waits_longer = true },

	{ CEP_IN_ESTABLISH, IN(REP_SENT), TO(ESTABLISHED), EVENT(ESTABLISHED, 0) },
	{ CEP_IN_ESTABLISH, CONNECTED,	.err = -EISCONN },
	{ CEP_IN_DISCONNECT, CONNECTED,	TO(DREQ_SENT) },
	{ CEP_IN_DISCONNECT_ANSWER, IN(DREQ_RCVD), TO(TIMEWAIT), EVENT(DISCONNECTED, 0),
					SEND(DREP) },
	{ CEP_IN_DISCONNECT_ANSWER, IN(PEER_GONE), TO(TIMEWAIT), EVENT(DISCONNECTED, 0) },

	{ CEP_IN_SIDR_QUERY, UNUSED,	TO(SIDR_REQ_SENT) },
	{ CEP_IN_SIDR_RESPOND, IN(SIDR_REQ_RCVD), CLOSE(0), SEND(SIDR_REP) },
	{ CEP_IN_ALTERNATE, UNUSED },
	{ CEP_IN_ALTERNATE, IN(ESTABLISHED), TO(LAP_SENT), SEND(LAP) },
	{ CEP_IN_ALTERNATE_RESPOND, IN(LAP_RCVD), TO(ESTABLISHED), APR(LOADED) },
	{ CEP_IN_KILL, CONNECTED,	TO(DREQ_SENT), EVENT(DISCONNECT_REQUEST, 0) },
};

static const struct outcome *listed_outcome(int situation, enum cep_input input)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(outcomes); i++)
		if (outcomes[i].input == input && outcomes[i].situations & BIT(situation))
			return &outcomes[i];
	return NULL;
}

static void prepare(struct bench *b, int situation, enum cep_input input)
{
	bench_reset(b);
	bench_reach(b, situation);
	b->now = input == CEP_IN_TIMER ? b->now + 200 * USEC_PER_SEC : b->now + 50 * USEC_PER_MSEC;
	b->value = input == CEP_IN_DELAY ? 600 * USEC_PER_SEC : 0;
	if (input == CEP_IN_PEER_LOST)
		b->value = ETIMEDOUT;
	if (input == CEP_IN_MRA) {
		b->msg.sender_time = 24;
		b->msg.about = situation == CEP_STATE_REP_SENT ? CEP_ABOUT_REP :
			       situation == CEP_STATE_LAP_SENT ? CEP_ABOUT_OTHER : CEP_ABOUT_REQ;
	}
}

#define CHECK(left, right) \
	KUNIT_EXPECT_EQ_MSG(b->test, (int)(left), (int)(right), "input %d", input)

static void check_cell(struct bench *b, int situation, enum cep_input input)
{
	const struct outcome nothing = { .err = input >= CEP_IN_RESOLVE ? -EBADFD : 0 };
	const struct outcome *want = listed_outcome(situation, input) ?: &nothing;
	struct cep_conn before;
	bool came_before;

	prepare(b, situation, input);
	came_before = b->inputs & BIT_ULL(input);
	memcpy(&before, &b->conn, sizeof(before));
	CHECK(bench_try(b, input), want->err);
	CHECK(b->conn.state, want->moves ? want->next : before.state);
	CHECK(b->out.send, want->send);
	CHECK(b->out.event, want->event);
	CHECK(b->out.status, want->status);
	CHECK(b->out.unanswered, want->unanswered);
	CHECK(b->out.repeat, want->repeat && came_before);
	CHECK(b->out.dropped, want == &nothing && input <= CEP_IN_CROSSED_REQ);
	if (b->out.send) {
		CHECK(b->sent.reason, want->reason);
		CHECK(b->sent.about, want->about);
	}
	if (want == &nothing || want->err)
		CHECK(memcmp(&before, &b->conn, sizeof(before)), 0);
	if (!want->moves)
		CHECK(b->conn.wait.deadline > before.wait.deadline, want->waits_longer);
	CHECK(b->conn.wait.timer > b->now, cep_allows(&b->conn, CEP_IN_TIMER) &&
	      (want->moves || want->send || before.wait.timer > b->now));
}

static const void *each_situation(const void *previous, char *description)
{
	unsigned long situation = (unsigned long)previous;

	snprintf(description, KUNIT_PARAM_DESC_SIZE, "%s %lu",
		 situation < CEP_STATES ? "state" : "variant", situation);
	return situation < SITUATIONS ? (void *)(situation + 1) : NULL;
}

static void every_input(struct kunit *test)
{
	int input;

	for (input = CEP_IN_REQ; input < CEP_INPUTS; input++)
		check_cell(test->priv, (unsigned long)test->param_value - 1, input);
}

static void failed_look_up_is_final(struct kunit *test)
{
	struct bench *b = test->priv;

	bench_reach(b, CEP_STATE_RESOLVING);
	b->value = EHOSTUNREACH;
	bench_do(b, CEP_IN_PATH);
	EXPECT(b->conn.state, CEP_STATE_IDLE);
	EXPECT(b->out.event, CEP_EVENT_FAILED);
	EXPECT(b->out.status, -EHOSTUNREACH);
}

static void reject_from(struct bench *b, int situation, u16 reason)
{
	bench_reach(b, situation);
	b->msg.reason = reason;
	bench_do(b, CEP_IN_REJ);
}

static void exceptional_rejects(struct kunit *test)
{
	static const u8 connected[] = {
		CEP_STATE_ESTABLISHED, CEP_STATE_LAP_SENT, CEP_STATE_LAP_RCVD
	};
	struct bench *b = test->priv;
	int i;

	reject_from(b, CEP_STATE_REQ_SENT, CEP_REJ_STALE);
	EXPECT(b->conn.state, CEP_STATE_TIMEWAIT);
	bench_reset(b);
	bench_reach(b, CEP_STATE_REQ_SENT);
	bench_fire_timer(b);
	b->msg.reason = CEP_REJ_CONSUMER;
	bench_do(b, CEP_IN_REJ);
	EXPECT(b->out.send, CEP_MSG_REJ);
	EXPECT(b->out.reason, CEP_REJ_TIMEOUT);
	bench_reset(b);
	reject_from(b, CEP_STATE_REP_SENT, CEP_REJ_STALE);
	EXPECT(b->conn.state, CEP_STATE_TIMEWAIT);
	bench_reset(b);
	reject_from(b, REQ_SENT_TO_PEER, CEP_REJ_NO_LISTENER);
	EXPECT(b->conn.state, CEP_STATE_REQ_SENT);
	EXPECT(b->out.event, CEP_EVENT_NONE);
	bench_reset(b);
	reject_from(b, CEP_STATE_DREQ_SENT, CEP_REJ_BAD_COMM_ID);
	EXPECT(b->conn.state, CEP_STATE_DREQ_SENT);
	bench_reset(b);
	b->msg.about = CEP_ABOUT_REP;
	reject_from(b, ESTABLISHED_PASSIVE, CEP_REJ_STALE);
	EXPECT(b->conn.state, CEP_STATE_ESTABLISHED);

	for (i = 0; i < ARRAY_SIZE(connected); i++) {
		bench_reset(b);
		b->conn.options |= CEP_OPT_REJECT_AS_DISCONNECT;
		reject_from(b, connected[i], CEP_REJ_TIMEOUT);
		EXPECT(b->conn.state, CEP_STATE_PEER_GONE);
		EXPECT(b->out.event, CEP_EVENT_DISCONNECT_REQUEST);
	}
}

static void lower_guid_qpn_gid_or_lid_turns_passive(struct kunit *test)
{
	static const struct { u64 guid; u32 qpn; u8 state, send, gid, lid; } rows[] = {
		{ LOCAL_GUID + 1, LOCAL_QPN - 1, CEP_STATE_REQ_RCVD },
		{ LOCAL_GUID - 1, LOCAL_QPN + 1, CEP_STATE_REQ_SENT, CEP_MSG_REQ },
		{ LOCAL_GUID,	  LOCAL_QPN + 1, CEP_STATE_REQ_RCVD },
		{ LOCAL_GUID,	  LOCAL_QPN - 1, CEP_STATE_REQ_SENT, CEP_MSG_REQ },
		{ LOCAL_GUID,	  LOCAL_QPN,	 CEP_STATE_REQ_RCVD, .gid = 1 },
		{ LOCAL_GUID,	  LOCAL_QPN,	 CEP_STATE_REQ_RCVD, .lid = 2 },
		{ LOCAL_GUID,	  LOCAL_QPN,	 CEP_STATE_REQ_SENT, CEP_MSG_REQ, .lid = 0 },
		{ LOCAL_GUID,	  LOCAL_QPN,	 CEP_STATE_REQ_SENT, .lid = 1 },
	};
	struct bench *b = test->priv;
	int i;

	for (i = 0; i < ARRAY_SIZE(rows); i++) {
		bench_reset(b);
		bench_reach(b, REQ_SENT_TO_PEER);
		b->msg.guid = rows[i].guid;
		b->msg.qpn = rows[i].qpn;
		b->path.dgid[15] = rows[i].gid;
		b->path.dlid = rows[i].lid;
		bench_do(b, CEP_IN_CROSSED_REQ);
		EXPECT(b->conn.state, rows[i].state);
		EXPECT(b->out.send, rows[i].send);
	}
}

static void expect_apr(struct bench *b, enum cep_alternate_status status)
{
	struct kunit *test = b->test;

	bench_do(b, CEP_IN_LAP);
	EXPECT(b->out.send, CEP_MSG_APR);
	EXPECT(b->sent.reason, status);
	EXPECT(b->out.event, CEP_EVENT_NONE);
}

static void automatic_answers_to_lap(struct kunit *test)
{
	struct bench *b = test->priv;
	struct cep_route alternate = b->alternate;

	bench_reach(b, ESTABLISHED_PASSIVE);
	b->alternate = b->path;
	expect_apr(b, CEP_APR_IS_CURRENT);
	b->alternate.slid = 0;
	expect_apr(b, CEP_APR_BAD_GID);
	b->alternate = alternate;
	bench_do(b, CEP_IN_LAP);
	b->alternate.dlid++;
	expect_apr(b, CEP_APR_REJECTED);
	bench_do(b, CEP_IN_ALTERNATE_RESPOND);
	expect_apr(b, CEP_APR_REJECTED);
	b->alternate = alternate;
	expect_apr(b, CEP_APR_LOADED);
	b->conn.options = 0;
	expect_apr(b, CEP_APR_UNSUPPORTED);
}

static void migrate_then_reload(struct kunit *test)
{
	struct bench *b = test->priv;

	bench_reach(b, CEP_STATE_LAP_SENT);
	bench_do(b, CEP_IN_APR);
	EXPECT(bench_try(b, CEP_IN_ALTERNATE), -EBADFD);
	bench_do(b, CEP_IN_MIGRATED);
	EXPECT(b->conn.path.dlid, 4);
	EXPECT(b->conn.path.ack_timeout, 17);
	EXPECT(bench_try(b, CEP_IN_ALTERNATE), -EINVAL);

	b->alternate = b->path;
	bench_do(b, CEP_IN_ALTERNATE);
	EXPECT(b->sent.alternate.dlid, 2);
	EXPECT(b->sent.qpn, PEER_QPN);
	b->now = b->conn.wait.deadline;
	bench_do(b, CEP_IN_TIMER);
	EXPECT(bench_try(b, CEP_IN_ALTERNATE), -EOPNOTSUPP);
}

static void ib_cm_delays_only_when_told(struct kunit *test)
{
	struct bench *b = test->priv;

	b->conn.rules = CEP_RULES_IB_CM;
	bench_reach(b, CEP_STATE_REQ_RCVD);
	EXPECT(b->conn.wait.timer, 0);
	bench_do(b, CEP_IN_REQ);
	EXPECT(b->out.send, CEP_MSG_NONE);
	b->value = cep_code_to_us(24) | CEP_DELAY_ON_REPEAT;
	bench_do(b, CEP_IN_DELAY);
	EXPECT(b->out.send, CEP_MSG_NONE);
	EXPECT(bench_try(b, CEP_IN_DELAY), -EBADFD);
	bench_do(b, CEP_IN_REQ);
	EXPECT(b->out.send, CEP_MSG_MRA);
	EXPECT(b->sent.sender_time, 24);
	bench_do(b, CEP_IN_REJECT);
	EXPECT(b->out.event, CEP_EVENT_NONE);
}

static void ib_cm_xrc_target_leaves_quietly(struct kunit *test)
{
	struct bench *b = test->priv;

	b->conn.rules = CEP_RULES_IB_CM;
	b->msg.transport = CEP_TRANSPORT_XRC;
	bench_reach(b, ESTABLISHED_PASSIVE);
	bench_do(b, CEP_IN_DESTROY);
	EXPECT(b->conn.state, CEP_STATE_TIMEWAIT);
	EXPECT(b->out.send, CEP_MSG_NONE);
}

static void messages_must_name_both_ends(struct kunit *test)
{
	struct bench *b = test->priv;

	bench_reach(b, CEP_STATE_ESTABLISHED);
	b->msg.kind = CEP_MSG_DREQ;
	EXPECT(cep_matches(&b->conn, &b->msg), false);
	b->msg.qpn = LOCAL_QPN;
	EXPECT(cep_matches(&b->conn, &b->msg), true);
	b->msg.sender_id++;
	EXPECT(cep_matches(&b->conn, &b->msg), false);
}

static void keys_are_held_by_state(struct kunit *test)
{
	struct bench *b = test->priv;

	bench_reach(b, ESTABLISHED_PASSIVE);
	EXPECT(cep_holds_remote_qp(&b->conn), true);
	EXPECT(cep_holds_local_qp(&b->conn, true), true);
	bench_do(b, CEP_IN_DREQ);
	bench_do(b, CEP_IN_DISCONNECT_ANSWER);
	EXPECT(cep_holds_remote_id(&b->conn), true);
	EXPECT(cep_holds_remote_qp(&b->conn), false);
	EXPECT(cep_holds_local_qp(&b->conn, false), true);
	EXPECT(cep_holds_local_qp(&b->conn, true), false);
	bench_fire_timer(b);
	EXPECT(cep_holds_remote_id(&b->conn), false);
	EXPECT(cep_holds_local_qp(&b->conn, false), false);
}

static struct kunit_case table_cases[] = {
	KUNIT_CASE_PARAM(every_input, each_situation),
	KUNIT_CASE(failed_look_up_is_final),
	KUNIT_CASE(exceptional_rejects),
	KUNIT_CASE(lower_guid_qpn_gid_or_lid_turns_passive),
	KUNIT_CASE(automatic_answers_to_lap),
	KUNIT_CASE(migrate_then_reload),
	KUNIT_CASE(ib_cm_delays_only_when_told),
	KUNIT_CASE(ib_cm_xrc_target_leaves_quietly),
	KUNIT_CASE(messages_must_name_both_ends),
	KUNIT_CASE(keys_are_held_by_state),
	{}
};

static struct kunit_suite table_suite = {
	.name = "cep_table",
	.init = bench_init,
	.test_cases = table_cases,
};

kunit_test_suite(table_suite);
