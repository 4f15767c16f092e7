// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Parameters: checks, defaults and negotiation. */
#include "bench.h"

static void defaults(struct kunit *test)
{
	struct bench *b = test->priv;

	bench_reach(b, CEP_STATE_REQ_SENT);
	EXPECT(b->sent.tid >> 32, 7);
	EXPECT(cep_request_lowers_mtu(&b->sent), true);
	EXPECT(b->sent.psn, 0x123456);
	EXPECT(b->sent.responder_resources, 16);
	EXPECT(b->sent.initiator_depth, 8);
	EXPECT(b->sent.retry_count, 6);
	EXPECT(b->sent.rnr_retry_count, 7);
	EXPECT(b->sent.cm_retries, 15);
	EXPECT(b->sent.receiver_time, 19);
	EXPECT(b->sent.mtu, 5);
	EXPECT(b->sent.flow_control, true);
	EXPECT(b->sent.primary.ack_timeout, 15);
	EXPECT(cep_route_present(&b->sent.alternate), false);
}

static void explicit_zeros(struct kunit *test)
{
	struct bench *b = test->priv;

	b->param.zero = CEP_ZERO_PSN | CEP_ZERO_RESPONDER_RESOURCES | CEP_ZERO_INITIATOR_DEPTH |
			CEP_ZERO_RETRY_COUNT | CEP_ZERO_RNR_RETRY_COUNT | CEP_ZERO_CM_RETRIES;
	bench_reach(b, CEP_STATE_REQ_SENT);
	EXPECT(b->sent.psn | b->sent.responder_resources | b->sent.initiator_depth |
	       b->sent.retry_count | b->sent.rnr_retry_count | b->sent.cm_retries, 0);
}

static void bad_parameters_change_nothing(struct kunit *test)
{
	static const struct { struct cep_conn_param param; int err; } rows[] = {
		{ { .qpn = 1 }, -EINVAL },
		{ { .qpn = 1 << 24 }, -EINVAL },
		{ { .qpn = 2, .psn = 1 << 24 }, -EINVAL },
		{ { .qpn = 2, .ece.vendor_id = 1 << 24 }, -EINVAL },
		{ { .qpn = 2, .timeout_us = U64_MAX }, -EINVAL },
		{ { .qpn = 2, .retry_count = 8 }, -EINVAL },
		{ { .qpn = 2, .rnr_retry_count = 8 }, -EINVAL },
		{ { .qpn = 2, .cm_retries = 16 }, -EINVAL },
		{ { .qpn = 2, .transport = 4 }, -EINVAL },
		{ { .qpn = 2, .mtu = 1500 }, -EINVAL },
		{ { .qpn = 2, .failover = 3 }, -EINVAL },
		{ { .qpn = 2, .flags = 1 << 4 }, -EOPNOTSUPP },
		{ { .qpn = 2, .zero = CEP_ZERO_SL }, -EOPNOTSUPP },
		{ { .qpn = 2, .reserved[6] = 1 }, -EOPNOTSUPP },
	};
	struct bench *b = test->priv;
	struct cep_conn before;
	int i, accept;

	for (accept = 0; accept <= 1; accept++) {
		bench_reach(b, accept ? CEP_STATE_REQ_RCVD : CEP_STATE_IDLE);
		memcpy(&before, &b->conn, sizeof(before));
		for (i = 0; i < ARRAY_SIZE(rows); i++) {
			b->param = rows[i].param;
			EXPECT(bench_try(b, accept ? CEP_IN_ACCEPT : CEP_IN_CONNECT), rows[i].err);
			KUNIT_EXPECT_MEMEQ(test, &before, &b->conn, sizeof(before));
		}
	}
	b->answer.info_len = CEP_INFO_MAX + 1;
	EXPECT(bench_try(b, CEP_IN_REJECT), -EMSGSIZE);
	EXPECT(bench_try(b, CEP_IN_DELAY), -EINVAL);
	KUNIT_EXPECT_MEMEQ(test, &before, &b->conn, sizeof(before));
}

static void passive_side_only_lowers_depths(struct kunit *test)
{
	struct bench *b = test->priv;

	bench_reach(b, CEP_STATE_REQ_RCVD);
	b->param.initiator_depth = 5;
	EXPECT(bench_try(b, CEP_IN_ACCEPT), -ERANGE);
	b->param.initiator_depth = 0;
	bench_do(b, CEP_IN_ACCEPT);
	EXPECT(b->sent.responder_resources, 16);
	EXPECT(b->sent.initiator_depth, 4);
	EXPECT(b->sent.tid, 0x99);
	EXPECT(b->sent.ack_delay, 12);
	EXPECT(b->conn.terms.send_psn, 0x777);
	EXPECT(b->conn.terms.retry_count, 5);
	EXPECT(b->conn.terms.rnr_retry_count, 3);
}

static void active_side_only_lowers_depths(struct kunit *test)
{
	struct bench *b = test->priv;

	b->msg.ack_delay = 20;
	bench_reach(b, CEP_STATE_REP_RCVD);
	EXPECT(b->conn.terms.responder_resources, 16);
	EXPECT(b->conn.terms.initiator_depth, 4);
	EXPECT(b->conn.path.ack_timeout, 20);
}

static void uc_has_no_reads(struct kunit *test)
{
	struct bench *b = test->priv;

	b->param.transport = CEP_TRANSPORT_UC;
	bench_reach(b, CEP_STATE_REQ_SENT);
	EXPECT(b->sent.responder_resources | b->sent.initiator_depth | b->sent.flow_control, 0);
}

static void xrc_target_is_named_in_the_eecn(struct kunit *test)
{
	struct bench *b = test->priv;

	b->msg.transport = CEP_TRANSPORT_XRC;
	bench_reach(b, CEP_STATE_REP_SENT);
	EXPECT(b->sent.qpn, 0);
	EXPECT(b->sent.eecn, LOCAL_QPN);
	EXPECT(b->sent.srq, true);

	bench_reset(b);
	b->param.transport = CEP_TRANSPORT_XRC;
	b->msg.eecn = 0x44;
	bench_reach(b, CEP_STATE_DREQ_SENT);
	EXPECT(b->sent.qpn, 0x44);
}

static void mtu_steps_down_after_reject(struct kunit *test)
{
	struct cep_msg *reject = kunit_kzalloc(test, sizeof(*reject), GFP_KERNEL);
	struct bench *b = test->priv;

	KUNIT_ASSERT_NOT_NULL(test, reject);
	bench_reach(b, CEP_STATE_REQ_SENT);
	EXPECT(cep_request_is_viable(reject, &b->sent, 2), false);
	b->msg = *reject;
	bench_do(b, CEP_IN_REJ);
	EXPECT(b->out.new_id, true);
	bench_do(b, CEP_IN_SEND_GRANT);
	EXPECT(b->sent.mtu, 2);

	b->msg.info_len = 0;
	bench_do(b, CEP_IN_REJ);
	bench_do(b, CEP_IN_SEND_GRANT);
	EXPECT(b->sent.mtu, 1);
	bench_do(b, CEP_IN_REJ);
	EXPECT(b->out.event, CEP_EVENT_REJECTED);

	b->param.mtu = 2048;
	bench_reach(b, CEP_STATE_REQ_SENT);
	bench_do(b, CEP_IN_REJ);
	EXPECT(b->out.event, CEP_EVENT_REJECTED);
}

static void alternate_in_the_request(struct kunit *test)
{
	struct bench *b = test->priv;

	bench_do(b, CEP_IN_ALTERNATE);
	bench_reach(b, CEP_STATE_REQ_SENT);
	EXPECT(b->sent.alternate.dlid, 4);
	b->msg.failover = CEP_FAILOVER_UNSUPPORTED;
	bench_do(b, CEP_IN_REP);
	bench_do(b, CEP_IN_CONFIRM);
	EXPECT(bench_try(b, CEP_IN_MIGRATED), -EBADFD);
	EXPECT(bench_try(b, CEP_IN_ALTERNATE), -EOPNOTSUPP);

	bench_reset(b);
	b->msg.alternate = b->alternate;
	b->conn.options = 0;
	bench_reach(b, CEP_STATE_REP_SENT);
	EXPECT(b->sent.failover, CEP_FAILOVER_UNSUPPORTED);
}

static void alternate_does_not_outlive_its_attempt(struct kunit *test)
{
	struct bench *b = test->priv;

	bench_reach(b, CEP_STATE_LAP_SENT);
	bench_do(b, CEP_IN_REJ);
	bench_fire_timer(b);
	bench_reach(b, CEP_STATE_REQ_SENT);
	EXPECT(cep_route_present(&b->sent.alternate), false);
}

static void peer_that_turns_passive_keeps_its_qp(struct kunit *test)
{
	struct bench *b = test->priv;

	bench_reach(b, REQ_SENT_TO_PEER);
	bench_do(b, CEP_IN_CROSSED_REQ);
	b->param.qpn = LOCAL_QPN + 1;
	EXPECT(bench_try(b, CEP_IN_ACCEPT), -EINVAL);
	b->param.qpn = LOCAL_QPN;
	bench_do(b, CEP_IN_ACCEPT);
}

static struct kunit_case terms_cases[] = {
	KUNIT_CASE(defaults),
	KUNIT_CASE(explicit_zeros),
	KUNIT_CASE(bad_parameters_change_nothing),
	KUNIT_CASE(passive_side_only_lowers_depths),
	KUNIT_CASE(active_side_only_lowers_depths),
	KUNIT_CASE(uc_has_no_reads),
	KUNIT_CASE(xrc_target_is_named_in_the_eecn),
	KUNIT_CASE(mtu_steps_down_after_reject),
	KUNIT_CASE(alternate_in_the_request),
	KUNIT_CASE(alternate_does_not_outlive_its_attempt),
	KUNIT_CASE(peer_that_turns_passive_keeps_its_qp),
	{}
};

static struct kunit_suite terms_suite = {
	.name = "cep_terms",
	.init = bench_init,
	.test_cases = terms_cases,
};

kunit_test_suite(terms_suite);
