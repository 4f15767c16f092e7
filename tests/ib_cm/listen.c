// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Who may listen on what. */

#include "contract.h"

static void service_is_taken(void)
{
	struct end *second = new_id("second", listener_handler);

	RETURNS(-EBUSY, ib_cm_listen(second->id, t.req.service_id));
	REFUSED(ib_cm_listen(t.listener->id, t.req.service_id));
	/* The first listener has a context, so it cannot be shared. */
	REFUSED(PTR_ERR_OR_ZERO(ib_cm_insert_listen(device, listener_handler, t.req.service_id)));

	destroy(t.listener);
	second->child = t.passive;
	OK(ib_cm_listen(second->id, t.req.service_id));
	reach_req_rcvd();
}

static void listener_is_shared(void)
{
	struct end *sharer = new_end("sharer");
	struct ib_cm_id *first, *second;

	destroy(t.listener);
	first = ib_cm_insert_listen(device, listener_handler, t.req.service_id);
	second = ib_cm_insert_listen(device, listener_handler, t.req.service_id);
	t.listener->id = IS_ERR(first) ? NULL : first;
	sharer->id = IS_ERR(second) ? NULL : second;
	CHECK(!IS_ERR(first) && first == second && !first->context);
	REFUSED(PTR_ERR_OR_ZERO(ib_cm_insert_listen(device, end_handler, t.req.service_id)));

	destroy(sharer);
	reach_established();

	destroy(t.listener);
	t.active = new_id("late", end_handler);
	t.req.qp_num++;
	OK(ib_send_cm_req(t.active->id, &t.req));
	expect(t.active, IB_CM_REJ_RECEIVED);
}

static void service_id_is_assigned(void)
{
	struct end *first = new_id("first", listener_handler);
	struct end *second = new_id("second", listener_handler);

	REFUSED(ib_cm_listen(first->id, IB_CM_ASSIGN_SERVICE_ID | cpu_to_be64(7)));
	OK(ib_cm_listen(first->id, IB_CM_ASSIGN_SERVICE_ID));
	OK(ib_cm_listen(second->id, IB_CM_ASSIGN_SERVICE_ID));
	CHECK(first->id->service_id != second->id->service_id);
	CHECK((second->id->service_id & IB_SERVICE_ID_AGN_MASK) == IB_CM_ASSIGN_SERVICE_ID);
	if (t.failed)
		return;

	/* Which ID was assigned is no part of the contract, so this stays off the transcript. */
	second->child = t.passive;
	t.req.service_id = second->id->service_id;
	OK(ib_send_cm_req(t.active->id, &t.req));
	CHECK(wait_for_completion_timeout(&t.passive->arrived, PATIENCE));
	CHECK(t.passive->id->service_id == t.req.service_id);
}

static void service_id_zero(void)
{
	struct end *zero = new_id("zero", listener_handler);

	zero->child = t.passive;
	t.req.service_id = 0;
	OK(ib_cm_listen(zero->id, 0));
	reach_req_rcvd();
}

static void child_outlives_listener(void)
{
	reach_req_rcvd();
	destroy(t.listener);
	OK(ib_send_cm_rep(t.passive->id, &t.rep));
	expect(t.active, IB_CM_REP_RECEIVED);
	OK(ib_send_cm_rtu(t.active->id, NULL, 0));
	expect(t.passive, IB_CM_RTU_RECEIVED);
}

static void full_backlog_draws_a_retry(void)
{
	struct end *retried = drop_first_request();

	t.req.remote_cm_response_timeout = 17;
	reach_req_rcvd();
	expect(retried, IB_CM_REQ_RECEIVED);
	OK(ib_send_cm_rep(retried->id, &t.rep));
	expect(t.active, IB_CM_REP_RECEIVED);
}

const struct contract_case listen_cases[] = {
	CASE(service_is_taken),
	CASE(listener_is_shared),
	CASE(service_id_is_assigned),
	CASE(service_id_zero),
	CASE(child_outlives_listener),
	CASE(full_backlog_draws_a_retry),
	{}
};
