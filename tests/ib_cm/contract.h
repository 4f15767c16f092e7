/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What users of <rdma/ib_cm.h> rely on, as cases that run on any ib_cm. Both ends
 * are on one port. A case asserts the order of events and each call's result,
 * and writes everything else that it sees to a transcript, for comparison.
 *
 * Cases run one at a time. After a failure the rest of the case does nothing.
 */
#ifndef _IB_CM_CONTRACT_H
#define _IB_CM_CONTRACT_H

#include <linux/completion.h>
#include <rdma/ib_cm.h>

#include "../compat.h"

#define PATIENCE	(30 * HZ)
#define SLOW_CODE	22	/* 17 s: a CM timeout that never runs out */
#define QUICK_CODE	14	/* 67 ms: one that is meant to */

struct contract_case {
	const char *name;
	void (*run)(void);
};

#define CASE(function)	{ #function, function }

extern const struct contract_case connect_cases[], infiniband_cases[], refuse_cases[],
	listen_cases[], lifetime_cases[], sidr_cases[], improvement_cases[];

struct end;
typedef int end_hook(struct end *end, const struct ib_cm_event *event);

/**
 * struct end - an ID and its consumer
 * @name: for the transcript
 * @id: NULL before a request has arrived, and once destroyed
 * @hook: runs in each callback and gives its result; optional
 * @other: for @hook
 * @child: of a listener: who takes the next request. Without one it is dropped.
 * @wants_mra: record MRAs, which otherwise depend on timing
 * @callbacks: how many are running
 * @lock: guards @events
 * @events: those that the case has not yet expected
 * @arrived: counts @events
 * @node: in the case's list
 */
struct end {
	const char *name;
	struct ib_cm_id *id;
	end_hook *hook;
	struct end *other;
	struct end *child;
	bool wants_mra;
	atomic_t callbacks;
	spinlock_t lock;	/* see above */
	struct list_head events;
	struct completion arrived;
	struct list_head node;
};

/* Made afresh for each case, with a service ID and QP numbers of its own. */
struct fixture {
	struct end *listener, *active, *passive;
	struct sa_path_rec path;
	struct ib_cm_req_param req;
	struct ib_cm_rep_param rep;
	struct ib_cm_sidr_req_param query;
	bool failed;
};

extern struct fixture t;
extern struct ib_device *device;
extern u8 pattern[256];
extern bool improved;

__printf(1, 2) void note(const char *format, ...);
__printf(1, 2) void fail(const char *format, ...);
void check_result(const char *call, long result, long expected);

#define RETURNS(expected, call)	(t.failed ? (void)0 : check_result(#call, (call), (expected)))
#define OK(call)		RETURNS(0, call)
#define REFUSED(call)		RETURNS(-EINVAL, call)
#define CHECK(condition)	RETURNS(true, !!(condition))

struct end *new_end(const char *name);
struct end *new_id(const char *name, ib_cm_handler handler);
int end_handler(struct ib_cm_id *id, const struct ib_cm_event *event);
int listener_handler(struct ib_cm_id *id, const struct ib_cm_event *event);
struct end *drop_first_request(void);
void destroy(struct end *end);
void destroy_all(void);
void expect(struct end *end, enum ib_cm_event_type type);
void expect_nothing(struct end *end);
void expect_state(struct end *end, enum ib_cm_state state);

/* Each takes the fixture from idle to the state that it names. */
void reach_req_rcvd(void);
void reach_rep_rcvd(void);
void reach_established(void);
void reach_sidr_req_rcvd(void);

char *describe_event(const struct ib_cm_id *id, const struct ib_cm_event *event);
const char *event_name(enum ib_cm_event_type type);
void note_qp_attrs(struct end *end);

/* Later kernels only send an MRA in answer to a repeat, and without data. */
#ifdef IB_CM_MRA_FLAG_DELAY
#define send_mra(id)			ib_send_cm_mra(id, 23, NULL, 0)
#define prepare_mra(id, data, len)	ib_send_cm_mra(id, IB_CM_MRA_FLAG_DELAY | 24, data, len)
#else
#define send_mra(id)			ib_prepare_cm_mra(id)
#define prepare_mra(id, data, len)	ib_prepare_cm_mra(id)
#endif

#endif
