// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Time codes, the resend schedule, MRAs and the window. */
#include "bench.h"

#define MS	1000ULL
#define SECONDS	1000000ULL

#define EXPECT_WITHIN(value, least, most) \
	KUNIT_EXPECT_EQ(test, clamp_t(u64, value, least, most), value)

static void time_codes(struct kunit *test)
{
	u8 code;

	for (code = 0; code <= 31; code++) {
		u64 us = (4096ULL << code) / 1000;

		EXPECT(cep_code_to_us(code), us);
		EXPECT(cep_us_to_code(us), code);
		EXPECT(cep_us_to_code(us + 1), min(code + 1, 31));
	}
	EXPECT(cep_us_to_code(0), 0);
	EXPECT(cep_us_to_code(U64_MAX), 31);
}

static void ack_timeouts(struct kunit *test)
{
	EXPECT(cep_ack_timeout(16, 15), 17);
	EXPECT(cep_ack_timeout(16, 16), 18);
	EXPECT(cep_ack_timeout(16, 18), 19);
	EXPECT(cep_ack_timeout(2, 18), 18);
	EXPECT(cep_ack_timeout(31, 31), 31);
}

/* Runs the timers of an unanswered message, and returns how often it left in all. */
static int run_out(struct bench *b, u64 sent_at[16])
{
	enum cep_message kind = b->out.send;
	u64 start = b->now;
	int sends = 1;

	sent_at[0] = 0;
	while (!b->out.event) {
		bench_fire_timer(b);
		if (b->out.send != kind)
			continue;
		KUNIT_ASSERT_LT(b->test, sends, 16);
		KUNIT_EXPECT_TRUE(b->test, b->out.resend);
		sent_at[sends++] = b->now - start;
	}
	return sends;
}

static void every_try_is_used_and_no_more(struct kunit *test)
{
	static const u8 waits[] = { CEP_STATE_REQ_SENT, CEP_STATE_LAP_SENT, CEP_STATE_DREQ_SENT,
				    CEP_STATE_SIDR_REQ_SENT, CEP_STATE_REP_SENT };
	struct bench *b = test->priv;
	u64 sent_at[16], start;
	int i, retries;

	for (i = 0; i < ARRAY_SIZE(waits); i++) {
		for (retries = 0; retries <= 15; retries++) {
			bench_reset(b);
			b->policy.cm_retries = retries;
			b->msg.cm_retries = retries;
			b->param.timeout_us = waits[i] != CEP_STATE_REP_SENT ? 5 * SECONDS : 0;
			b->query.timeout_us = 5 * SECONDS;
			bench_reach(b, waits[i]);
			start = b->now;
			EXPECT(run_out(b, sent_at), retries + 1);
			EXPECT(b->now - start, waits[i] != CEP_STATE_REP_SENT ? 5 * SECONDS :
					       4294967ULL * (retries + 1));
		}
	}
}

static void three_resends_come_early(struct kunit *test)
{
	struct bench *b = test->priv;
	u64 sent_at[16];
	int i;

	cep_rtt_answer(&b->rtt, 0, true, 20 * MS);
	bench_reach(b, CEP_STATE_REQ_SENT);
	EXPECT(run_out(b, sent_at), 16);
	for (i = 0; i < 3; i++)
		EXPECT_WITHIN(sent_at[i + 1] - sent_at[i], 60 * MS << i, 75 * MS << i);
	for (; i < 15; i++)
		EXPECT_WITHIN(sent_at[i + 1] - sent_at[i], 1300 * MS, 1800 * MS);
}

static void sidr_is_never_resent_early(struct kunit *test)
{
	struct bench *b = test->priv;
	u64 sent_at[16];

	bench_reach(b, CEP_STATE_SIDR_REQ_SENT);
	run_out(b, sent_at);
	EXPECT_WITHIN(sent_at[1], 460 * MS, 500 * MS);
}

static void early_timer_does_nothing(struct kunit *test)
{
	struct bench *b = test->priv;

	bench_reach(b, CEP_STATE_REQ_SENT);
	b->now = b->conn.wait.timer - 1;
	bench_do(b, CEP_IN_TIMER);
	EXPECT(b->out.send, CEP_MSG_NONE);
	EXPECT(b->out.lost, false);
}

static void mra_extends_once_and_holds_resends(struct kunit *test)
{
	struct bench *b = test->priv;
	u64 sent_at[16], start = b->now;

	bench_reach(b, CEP_STATE_REQ_SENT);
	b->msg.sender_time = 24;
	bench_do(b, CEP_IN_MRA);
	EXPECT(b->conn.wait.in_window, false);
	b->out.send = CEP_MSG_REQ;
	EXPECT(run_out(b, sent_at), 16);
	KUNIT_EXPECT_GE(test, sent_at[1], 29 * SECONDS);
	KUNIT_EXPECT_LT(test, sent_at[1], 34 * SECONDS);
	EXPECT(b->now - start, 68719476 + 67108);
}

static void start_as_rdma_cm(struct bench *b)
{
	b->conn.rules = CEP_RULES_IB_CM;
	b->param.remote_response_us = cep_code_to_us(20);
	b->msg.sender_time = 24;
	bench_reach(b, CEP_STATE_REQ_SENT);
}

/* Linux gives each of its 15 resends the 65.5 s that it makes of the MRA's 68.7. */
static void ib_cm_is_as_patient_as_linux(struct kunit *test)
{
	struct bench *b = test->priv;
	u64 start = b->now, last = 0;

	start_as_rdma_cm(b);
	while (b->out.event != CEP_EVENT_FAILED) {
		bench_fire_timer(b);
		if (b->out.send != CEP_MSG_REQ)
			continue;
		last = b->now;
		bench_do(b, CEP_IN_MRA);
	}
	EXPECT(b->conn.wait.tries, 16);
	EXPECT(b->out.event_flags, CEP_EVENT_PEER_STALLED);
	EXPECT_WITHIN(b->now - start, 4 * SECONDS + 15 * 65536 * MS, 1200 * SECONDS);
	KUNIT_EXPECT_GE(test, last - start, 4 * SECONDS + 14 * 65536 * MS);
}

static void mra_for_an_early_resend_counts_once(struct kunit *test)
{
	struct bench *b = test->priv;
	u64 sent_at[16], start = b->now;

	start_as_rdma_cm(b);
	bench_fire_timer(b);
	bench_do(b, CEP_IN_MRA);
	EXPECT(b->out.not_lost, true);
	b->out = (struct cep_effects){ .send = CEP_MSG_REQ };
	run_out(b, sent_at);
	KUNIT_EXPECT_LT(test, b->now - start, 75 * SECONDS);
}

static void last_resend_is_as_late_as_without_early_ones(struct kunit *test)
{
	struct bench *b = test->priv;
	u64 sent_at[16];

	b->param.cm_retries = 7;
	start_as_rdma_cm(b);
	EXPECT(run_out(b, sent_at), 8);
	KUNIT_EXPECT_GE(test, sent_at[7], 7 * (4096 + 128) * MS);
}

static void window_withholds_nothing_from_ib_cm(struct kunit *test)
{
	struct bench *b = test->priv;
	u64 start = b->now;

	b->conn.rules = CEP_RULES_IB_CM;
	bench_reach(b, REQ_QUEUED);
	bench_fire_timer(b);
	EXPECT(b->out.send, CEP_MSG_REQ);
	EXPECT(b->conn.wait.queued || b->conn.wait.in_window, false);
	EXPECT_WITHIN(b->now - start, 7 * SECONDS, 10 * SECONDS);
}

static void ib_cm_waits_as_long_as_a_request_says(struct kunit *test)
{
	struct bench *b = test->priv;

	b->conn.rules = CEP_RULES_IB_CM;
	b->msg.sender_time = 26;
	bench_reach(b, CEP_STATE_REP_SENT);
	EXPECT(b->conn.wait.deadline - b->now, 8 * cep_code_to_us(26));
}

static void repeated_mras_hold_no_ib_cm_id_for_ever(struct kunit *test)
{
	struct bench *b = test->priv;
	int retries, mras;

	for (retries = 0; retries <= 15; retries++) {
		bench_reset(b);
		b->conn.rules = CEP_RULES_IB_CM;
		b->msg.cm_retries = retries;
		bench_reach(b, CEP_STATE_REP_SENT);
		b->msg.about = CEP_ABOUT_REP;
		b->msg.sender_time = 24;
		for (mras = 0; mras < 100 && b->conn.state == CEP_STATE_REP_SENT; mras++) {
			bench_fire_timer(b);
			bench_do(b, CEP_IN_MRA);
		}
		EXPECT(b->conn.state, CEP_STATE_TIMEWAIT);
	}
}

static void no_mra_extends_a_hard_timeout(struct kunit *test)
{
	struct bench *b = test->priv;
	u64 start = b->now;

	b->param.flags = CEP_CONN_HARD_TIMEOUT;
	b->param.timeout_us = 2 * SECONDS;
	bench_reach(b, CEP_STATE_REQ_SENT);
	b->msg.sender_time = 24;
	bench_do(b, CEP_IN_MRA);
	EXPECT(b->conn.wait.deadline - start, 2 * SECONDS);
}

static void last_reply_waits_for_a_slow_consumer(struct kunit *test)
{
	struct bench *b = test->priv;
	u64 sent_at[16];

	bench_reach(b, CEP_STATE_REP_SENT);
	b->msg.about = CEP_ABOUT_REP;
	b->msg.sender_time = 24;
	bench_do(b, CEP_IN_MRA);
	b->out.send = CEP_MSG_REP;
	EXPECT(run_out(b, sent_at), 8);
	KUNIT_EXPECT_LT(test, sent_at[6], 35 * SECONDS);
	EXPECT_WITHIN(sent_at[7], 64 * SECONDS, 65 * SECONDS);
}

static void times_that_a_peer_chooses_are_capped(struct kunit *test)
{
	struct bench *b = test->priv;

	b->msg.sender_time = 31;
	b->path.ack_timeout = 31;
	bench_reach(b, CEP_STATE_REP_SENT);
	EXPECT(b->conn.wait.deadline - b->now, 300 * SECONDS);
	b->msg.about = CEP_ABOUT_REP;
	bench_do(b, CEP_IN_MRA);
	EXPECT(b->conn.wait.deadline - b->now, 600 * SECONDS);
	bench_do(b, CEP_IN_CANCEL);
	EXPECT(b->conn.wait.timer - b->now, 20 * SECONDS);
}

static void slow_consumer_keeps_the_peer_waiting(struct kunit *test)
{
	struct bench *b = test->priv;
	u64 start = b->now, peer_gives_up = start + 1073741;
	int mras = 0;

	bench_reach(b, CEP_STATE_REQ_RCVD);
	EXPECT(b->out.send, CEP_MSG_NONE);
	for (bench_fire_timer(b); !b->out.event; bench_fire_timer(b), mras++) {
		KUNIT_ASSERT_EQ(test, b->out.send, CEP_MSG_MRA);
		KUNIT_EXPECT_LT(test, b->now, peer_gives_up);
		peer_gives_up = b->now + cep_code_to_us(b->sent.sender_time);
	}
	EXPECT(b->now - start, 120 * SECONDS);
	KUNIT_EXPECT_LE(test, mras, 6);
}

static void stated_turnaround_is_announced_at_once(struct kunit *test)
{
	struct bench *b = test->priv;

	b->conn.turnaround_us = 30 * SECONDS;
	bench_reach(b, CEP_STATE_REQ_RCVD);
	EXPECT(b->out.send, CEP_MSG_MRA);
	EXPECT(b->sent.sender_time, 23);
}

static void repeated_requests_cannot_exceed_the_retry_count(struct kunit *test)
{
	struct bench *b = test->priv;
	int i, sends = 1;

	bench_reach(b, CEP_STATE_REP_SENT);
	for (i = 0; i < 100; i++, b->now += 20 * MS) {
		bench_do(b, CEP_IN_REQ);
		sends += b->out.send == CEP_MSG_REP;
	}
	EXPECT(sends, 7);
}

static void removal_cannot_exceed_the_retry_count(struct kunit *test)
{
	struct bench *b = test->priv;

	b->policy.cm_retries = 0;
	bench_reach(b, CEP_STATE_DREQ_SENT);
	bench_do(b, CEP_IN_DEVICE_GONE);
	EXPECT(b->out.send, CEP_MSG_NONE);
}

static void first_timeout_frees_the_slot_and_is_one_loss(struct kunit *test)
{
	struct bench *b = test->priv;
	u64 start = b->now;

	bench_reach(b, CEP_STATE_SIDR_REQ_SENT);
	EXPECT(b->conn.wait.in_window, true);
	bench_fire_timer(b);
	EXPECT(b->conn.wait.in_window, false);
	EXPECT(b->out.lost, true);
	EXPECT(b->out.sent_at, start);
	while (!b->out.event) {
		bench_fire_timer(b);
		EXPECT(b->out.lost, false);
	}
}

static void absent_peer_is_no_loss_and_no_round_trip(struct kunit *test)
{
	struct bench *b = test->priv;

	bench_reach(b, REQ_SENT_TO_PEER);
	b->msg.reason = CEP_REJ_NO_LISTENER;
	bench_do(b, CEP_IN_REJ);
	EXPECT(b->out.unambiguous, true);
	bench_do(b, CEP_IN_REJ);
	EXPECT(b->out.unambiguous, false);
	bench_fire_timer(b);
	EXPECT(b->out.send, CEP_MSG_REQ);
	EXPECT(b->out.lost, false);
}

static void busy_peer_gets_no_early_resend(struct kunit *test)
{
	struct bench *b = test->priv;
	u64 start = b->now;

	bench_reach(b, CEP_STATE_REQ_SENT);
	cep_rtt_answer(&b->rtt, start - MS, true, start + 90 * MS);
	bench_fire_timer(b);
	EXPECT(b->out.send, CEP_MSG_NONE);
	bench_fire_timer(b);
	EXPECT(b->out.send, CEP_MSG_REQ);
}

static void orphan_queues_for_as_long_as_the_peer_answers(struct kunit *test)
{
	struct bench *b = test->priv;

	bench_reach(b, CEP_STATE_ESTABLISHED);
	bench_do(b, CEP_IN_DESTROY);
	b->orphan = true;
	cep_rtt_answer(&b->rtt, b->now, true, b->now + MS);
	bench_fire_timer(b);
	EXPECT(b->conn.state, CEP_STATE_DREQ_SENT);
	EXPECT(b->out.send, CEP_MSG_NONE);

	bench_fire_timer(b);
	EXPECT(b->conn.state, CEP_STATE_TIMEWAIT);
	EXPECT(b->out.send, CEP_MSG_DREQ);
}

static void resend_timeout_follows_the_round_trip(struct kunit *test)
{
	struct bench *b = test->priv;
	int i;

	EXPECT(cep_rto(&b->rtt, &b->policy), 100 * MS);
	cep_rtt_answer(&b->rtt, 0, false, 900 * MS);
	EXPECT(cep_rto(&b->rtt, &b->policy), 100 * MS);
	for (i = 0; i < 50; i++)
		cep_rtt_answer(&b->rtt, 0, true, 30 * MS);
	EXPECT(cep_rto(&b->rtt, &b->policy), 60 * MS);
	for (i = 0; i < 100; i++)
		cep_rtt_answer(&b->rtt, 0, true, 50);
	EXPECT(cep_rto(&b->rtt, &b->policy), 10 * MS);
	for (i = 0; i < 50; i++)
		cep_rtt_loss(&b->rtt, &b->policy, i, i);
	EXPECT(cep_rto(&b->rtt, &b->policy), SECONDS);
}

static void window_halves_once_a_flight_and_recovers(struct kunit *test)
{
	struct bench *b = test->priv;
	int i;

	EXPECT(cep_window_size(&b->rtt, &b->policy), 64);
	cep_rtt_loss(&b->rtt, &b->policy, 10, 100);
	cep_rtt_loss(&b->rtt, &b->policy, 11, 101);
	EXPECT(cep_window_size(&b->rtt, &b->policy), 32);
	for (i = 200; i < 210; i++)
		cep_rtt_loss(&b->rtt, &b->policy, i, i);
	EXPECT(cep_window_size(&b->rtt, &b->policy), 4);
	for (i = 0; i < 100; i++)
		cep_rtt_answer(&b->rtt, 300, true, 400);
	EXPECT(cep_window_size(&b->rtt, &b->policy), 64);
	b->policy.window = 1;
	EXPECT(cep_window_size(&b->rtt, &b->policy), 1);
}

static struct kunit_case timing_cases[] = {
	KUNIT_CASE(time_codes),
	KUNIT_CASE(ack_timeouts),
	KUNIT_CASE(every_try_is_used_and_no_more),
	KUNIT_CASE(three_resends_come_early),
	KUNIT_CASE(sidr_is_never_resent_early),
	KUNIT_CASE(early_timer_does_nothing),
	KUNIT_CASE(mra_extends_once_and_holds_resends),
	KUNIT_CASE(ib_cm_is_as_patient_as_linux),
	KUNIT_CASE(mra_for_an_early_resend_counts_once),
	KUNIT_CASE(last_resend_is_as_late_as_without_early_ones),
	KUNIT_CASE(window_withholds_nothing_from_ib_cm),
	KUNIT_CASE(ib_cm_waits_as_long_as_a_request_says),
	KUNIT_CASE(repeated_mras_hold_no_ib_cm_id_for_ever),
	KUNIT_CASE(no_mra_extends_a_hard_timeout),
	KUNIT_CASE(last_reply_waits_for_a_slow_consumer),
	KUNIT_CASE(times_that_a_peer_chooses_are_capped),
	KUNIT_CASE(slow_consumer_keeps_the_peer_waiting),
	KUNIT_CASE(stated_turnaround_is_announced_at_once),
	KUNIT_CASE(repeated_requests_cannot_exceed_the_retry_count),
	KUNIT_CASE(removal_cannot_exceed_the_retry_count),
	KUNIT_CASE(first_timeout_frees_the_slot_and_is_one_loss),
	KUNIT_CASE(absent_peer_is_no_loss_and_no_round_trip),
	KUNIT_CASE(busy_peer_gets_no_early_resend),
	KUNIT_CASE(orphan_queues_for_as_long_as_the_peer_answers),
	KUNIT_CASE(resend_timeout_follows_the_round_trip),
	KUNIT_CASE(window_halves_once_a_flight_and_recovers),
	{}
};

static struct kunit_suite timing_suite = {
	.name = "cep_timing",
	.init = bench_init,
	.test_cases = timing_cases,
};

kunit_test_suite(timing_suite);
