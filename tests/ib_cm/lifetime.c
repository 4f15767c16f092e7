// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Destroying IDs: what the peer sees, and what callbacks may rely on. */

#include <linux/delay.h>

#include "contract.h"

static void destroy_in_req_sent(void)
{
	reach_req_rcvd();
	destroy(t.active);
	expect(t.passive, IB_CM_REJ_RECEIVED);
}

static void destroy_in_req_rcvd(void)
{
	reach_req_rcvd();
	destroy(t.passive);
	expect(t.active, IB_CM_REJ_RECEIVED);
}

static void destroy_in_rep_sent(void)
{
	reach_rep_rcvd();
	destroy(t.passive);
	expect(t.active, IB_CM_REJ_RECEIVED);
	expect(t.active, IB_CM_TIMEWAIT_EXIT);
}

static void destroy_in_rep_rcvd(void)
{
	reach_rep_rcvd();
	destroy(t.active);
	expect(t.passive, IB_CM_REJ_RECEIVED);
}

/* IPoIB never sends a DREQ itself, and reaps a connection at the end of timewait. */
static void destroy_when_established(void)
{
	reach_established();
	destroy(t.passive);
	expect(t.active, IB_CM_DREQ_RECEIVED);
	OK(ib_send_cm_drep(t.active->id, NULL, 0));
	expect(t.active, IB_CM_TIMEWAIT_EXIT);
}

static void destroy_in_dreq_rcvd(void)
{
	reach_established();
	OK(ib_send_cm_dreq(t.active->id, NULL, 0));
	expect(t.passive, IB_CM_DREQ_RECEIVED);
	destroy(t.passive);
	expect(t.active, IB_CM_DREP_RECEIVED);
}

static int give_up(struct end *end, const struct ib_cm_event *event)
{
	return -EIO;
}

static void request_callback_fails(void)
{
	t.passive->hook = give_up;
	reach_req_rcvd();
	expect(t.active, IB_CM_REJ_RECEIVED);
}

static int run_out_of_memory(struct end *end, const struct ib_cm_event *event)
{
	return -ENOMEM;
}

/* Only a request is dropped in silence. */
static void reply_callback_fails(void)
{
	t.active->hook = run_out_of_memory;
	reach_rep_rcvd();
	expect(t.passive, IB_CM_REJ_RECEIVED);
}

static DECLARE_COMPLETION(in_callback);

/* Stays long enough for a destroy that does not wait to be caught at it. */
static int linger(struct end *end, const struct ib_cm_event *event)
{
	end->hook = NULL;
	complete(&in_callback);
	msleep(200);
	if (event->event == IB_CM_REQ_RECEIVED)
		WARN_ON(event->param.req_rcvd.listen_id->device != device);
	return 0;
}

static void start_lingering_request(end_hook *hook)
{
	reinit_completion(&in_callback);
	t.passive->hook = hook;
	OK(ib_send_cm_req(t.active->id, &t.req));
	CHECK(wait_for_completion_timeout(&in_callback, PATIENCE));
}

static void destroy_waits_for_callback(void)
{
	start_lingering_request(linger);
	destroy(t.passive);
	CHECK(completion_done(&t.passive->arrived));
	expect(t.active, IB_CM_REJ_RECEIVED);
}

static void listener_waits_for_request_callback(void)
{
	start_lingering_request(linger);
	destroy(t.listener);
	CHECK(completion_done(&t.passive->arrived));
	OK(ib_send_cm_rep(t.passive->id, &t.rep));
	expect(t.active, IB_CM_REP_RECEIVED);
}

static void events_queue_behind_callback(void)
{
	start_lingering_request(linger);
	destroy(t.active);
	expect(t.passive, IB_CM_REQ_RECEIVED);
	expect(t.passive, IB_CM_REJ_RECEIVED);
}

static int linger_and_give_up(struct end *end, const struct ib_cm_event *event)
{
	linger(end, event);
	return -EIO;
}

static void failed_callback_discards_events(void)
{
	start_lingering_request(linger_and_give_up);
	destroy(t.active);
	expect(t.passive, IB_CM_REQ_RECEIVED);
	expect_nothing(t.passive);
}

/* The RTU is an event for the other ID, which may be queued behind this callback. */
static int confirm_and_destroy_other(struct end *end, const struct ib_cm_event *event)
{
	if (event->event == IB_CM_REP_RECEIVED) {
		WARN_ON(ib_send_cm_rtu(end->id, NULL, 0));
		destroy(end->other);
	}
	return 0;
}

static void callback_destroys_another_id(void)
{
	t.active->hook = confirm_and_destroy_other;
	t.active->other = t.passive;
	reach_rep_rcvd();
	CHECK(!t.passive->id);
}

const struct contract_case lifetime_cases[] = {
	CASE(destroy_in_req_sent),
	CASE(destroy_in_req_rcvd),
	CASE(destroy_in_rep_sent),
	CASE(destroy_in_rep_rcvd),
	CASE(destroy_when_established),
	CASE(destroy_in_dreq_rcvd),
	CASE(request_callback_fails),
	CASE(reply_callback_fails),
	CASE(destroy_waits_for_callback),
	CASE(listener_waits_for_request_callback),
	CASE(events_queue_behind_callback),
	CASE(failed_callback_discards_events),
	CASE(callback_destroys_another_id),
	{}
};
