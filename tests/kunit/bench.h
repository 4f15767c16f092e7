/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* One CEP, with everything that cep_step() reads set to ordinary values. */
#ifndef CEP_BENCH_H
#define CEP_BENCH_H

#include <kunit/test.h>
#include <linux/time64.h>

#include "protocol/compose.h"
#include "protocol/conn_match.h"

#define LOCAL_ID	0x1000
#define LOCAL_QPN	0x20
#define LOCAL_GUID	0x500
#define PEER_ID		0x2000
#define PEER_QPN	0x30
#define PEER_GUID	0x600

/* The states, and then those variants of them that behave differently. */
enum situation {
	ESTABLISHED_PASSIVE = CEP_STATES,
	REQ_QUEUED,
	REQ_SENT_TO_PEER,
	REP_WITHDRAWN,
	SITUATIONS
};

struct bench {
	struct kunit *test;
	u64 now;
	struct cep_conn conn;
	struct cep_policy policy;
	struct cep_adapter adapter;
	struct cep_rtt rtt;
	struct cep_route path;
	struct cep_route alternate;
	struct cep_route loaded;	/* where conn.alternate points */

	/* The next step's arguments; the one that its input takes is used. */
	struct cep_msg msg;
	struct cep_conn_param param;
	struct cep_answer_param answer;
	struct cep_query_param query;
	u64 value;
	bool orphan;

	u64 inputs;	/* a bit for each that has been given */

	/* The last step's results. */
	struct cep_effects out;
	struct cep_msg sent;
};

int bench_init(struct kunit *test);
void bench_reset(struct bench *b);
int bench_try(struct bench *b, enum cep_input input);
void bench_do(struct bench *b, enum cep_input input);
void bench_fire_timer(struct bench *b);
void bench_reach(struct bench *b, int situation);

#define EXPECT(left, right)	KUNIT_EXPECT_EQ(test, (s64)(left), (s64)(right))

#endif
