// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Rejections, timeouts and calls that are refused. */

#include "contract.h"

static int reject(struct end *end)
{
	return ib_send_cm_rej(end->id, IB_CM_REJ_CONSUMER_DEFINED, pattern + 8, IB_CM_REJ_ARI_LENGTH,
			      pattern, IB_CM_REJ_PRIVATE_DATA_SIZE);
}

static void nobody_listens(void)
{
	destroy(t.listener);
	OK(ib_send_cm_req(t.active->id, &t.req));
	expect(t.active, IB_CM_REJ_RECEIVED);
	expect_state(t.active, IB_CM_IDLE);
}

static void request_is_rejected(void)
{
	reach_req_rcvd();
	OK(reject(t.passive));
	expect_state(t.passive, IB_CM_IDLE);
	REFUSED(reject(t.passive));
	REFUSED(ib_send_cm_rep(t.passive->id, &t.rep));
	expect(t.active, IB_CM_REJ_RECEIVED);
	expect_state(t.active, IB_CM_IDLE);
	expect_nothing(t.passive);
}

static void reply_is_rejected(void)
{
	reach_rep_rcvd();
	OK(reject(t.active));
	expect_state(t.active, IB_CM_IDLE);
	expect(t.passive, IB_CM_REJ_RECEIVED);
	expect_state(t.passive, IB_CM_IDLE);
}

static int accept_and_reject(struct end *end, const struct ib_cm_event *event)
{
	if (event->event == IB_CM_REQ_RECEIVED)
		WARN_ON(ib_send_cm_rep(end->id, &t.rep) || reject(end));
	return 0;
}

static void reply_is_taken_back(void)
{
	/* The kernel's ib_cm does not cancel this REP, and destroy waits for its timeout. */
	t.req.local_cm_response_timeout = 18;
	t.req.max_cm_retries = 0;
	t.passive->hook = accept_and_reject;
	reach_req_rcvd();
	expect(t.active, IB_CM_REP_RECEIVED);
	expect(t.active, IB_CM_REJ_RECEIVED);
	expect(t.active, IB_CM_TIMEWAIT_EXIT);
	expect(t.passive, IB_CM_TIMEWAIT_EXIT);
}

/* srp connects again on the same ID. */
static void redirect(void)
{
	struct end *second = new_id("second listener", listener_handler);

	reach_req_rcvd();
	OK(ib_send_cm_rej(t.passive->id, IB_CM_REJ_PORT_REDIRECT, &t.path.dgid, 16, NULL, 0));
	expect(t.active, IB_CM_REJ_RECEIVED);

	t.passive = new_end("second passive");
	second->child = t.passive;
	be64_add_cpu(&t.req.service_id, 1);
	t.req.qp_num++;
	OK(ib_cm_listen(second->id, t.req.service_id));
	reach_established();
}

/* No QP has that number, so a request that is really sent there times out. */
static void redirected_cm_qpn_is_used(void)
{
	t.active->id->remote_cm_qpn = 0x4321;
	t.req.remote_cm_response_timeout = QUICK_CODE;
	t.req.max_cm_retries = 1;
	OK(ib_send_cm_req(t.active->id, &t.req));
	expect(t.active, IB_CM_REQ_ERROR);
	expect_state(t.active, IB_CM_IDLE);
	expect_nothing(t.passive);
}

static void stale_connection(void)
{
	struct end *second = new_id("second", end_handler);

	reach_established();
	OK(ib_send_cm_req(second->id, &t.req));
	expect(second, IB_CM_REJ_RECEIVED);
	expect(second, IB_CM_TIMEWAIT_EXIT);
	expect(t.active, IB_CM_DREQ_RECEIVED);
	OK(ib_send_cm_drep(t.active->id, NULL, 0));
	expect(t.passive, IB_CM_DREP_RECEIVED);
}

/* Needs no RTU, which might be too late for a timeout this short. */
static int accept_at_once(struct end *end, const struct ib_cm_event *event)
{
	if (event->event == IB_CM_REQ_RECEIVED) {
		WARN_ON(ib_send_cm_rep(end->id, &t.rep));
		WARN_ON(ib_cm_notify(end->id, IB_EVENT_COMM_EST) == -EINVAL);
	}
	return 0;
}

static void reply_times_out(void)
{
	t.req.local_cm_response_timeout = QUICK_CODE;
	t.req.max_cm_retries = 2;
	reach_rep_rcvd();
	expect(t.passive, IB_CM_REP_ERROR);
	expect_state(t.passive, IB_CM_IDLE);
	expect_nothing(t.active);
	expect_nothing(t.passive);
}

static void disconnect_times_out(void)
{
	t.req.local_cm_response_timeout = 17;
	t.req.max_cm_retries = 1;
	t.passive->hook = accept_at_once;
	reach_req_rcvd();
	expect(t.passive, IB_CM_USER_ESTABLISHED);
	expect(t.active, IB_CM_REP_RECEIVED);
	OK(ib_send_cm_rtu(t.active->id, NULL, 0));

	OK(ib_send_cm_dreq(t.passive->id, NULL, 0));
	expect(t.active, IB_CM_DREQ_RECEIVED);
	expect(t.passive, IB_CM_DREQ_ERROR);
	expect(t.passive, IB_CM_TIMEWAIT_EXIT);
}

static void refuse_all_but_dreq(struct end *end)
{
	struct ib_cm_sidr_rep_param answer = {};

	REFUSED(ib_send_cm_rep(end->id, &t.rep));
	REFUSED(ib_send_cm_rtu(end->id, NULL, 0));
	REFUSED(send_mra(end->id));
	REFUSED(reject(end));
	REFUSED(ib_send_cm_drep(end->id, NULL, 0));
	REFUSED(ib_send_cm_sidr_rep(end->id, &answer));
}

static void wrong_state(void)
{
	refuse_all_but_dreq(t.active);
	refuse_all_but_dreq(t.listener);
	REFUSED(ib_send_cm_dreq(t.active->id, NULL, 0));
	REFUSED(ib_cm_notify(t.active->id, IB_EVENT_COMM_EST));
	REFUSED(ib_cm_notify(t.active->id, IB_EVENT_PATH_MIG));
	REFUSED(ib_send_cm_req(t.listener->id, &t.req));
	expect_state(t.active, IB_CM_IDLE);

	reach_rep_rcvd();
	REFUSED(ib_send_cm_dreq(t.active->id, NULL, 0));
	REFUSED(ib_send_cm_dreq(t.passive->id, NULL, 0));
	REFUSED(ib_send_cm_drep(t.passive->id, NULL, 0));
	OK(ib_send_cm_rtu(t.active->id, NULL, 0));
	expect(t.passive, IB_CM_RTU_RECEIVED);

	refuse_all_but_dreq(t.active);
	refuse_all_but_dreq(t.passive);
	REFUSED(ib_send_cm_req(t.active->id, &t.req));
	REFUSED(ib_cm_listen(t.active->id, IB_CM_ASSIGN_SERVICE_ID));
	expect_state(t.active, IB_CM_ESTABLISHED);

	OK(ib_send_cm_dreq(t.active->id, NULL, 0));
	REFUSED(ib_send_cm_dreq(t.active->id, NULL, 0));
	refuse_all_but_dreq(t.active);
}

static void too_much_data(void)
{
	t.req.private_data_len++;
	REFUSED(ib_send_cm_req(t.active->id, &t.req));
	t.req.private_data_len--;
	reach_req_rcvd();

#ifdef IB_CM_MRA_FLAG_DELAY
	REFUSED(ib_send_cm_mra(t.passive->id, 20, pattern, IB_CM_MRA_PRIVATE_DATA_SIZE + 1));
#endif
	REFUSED(ib_send_cm_rej(t.passive->id, 28, pattern, IB_CM_REJ_ARI_LENGTH + 1, NULL, 0));
	REFUSED(ib_send_cm_rej(t.passive->id, 28, NULL, 0, pattern, IB_CM_REJ_PRIVATE_DATA_SIZE + 1));
	t.rep.private_data_len++;
	REFUSED(ib_send_cm_rep(t.passive->id, &t.rep));
	t.rep.private_data_len--;
	OK(ib_send_cm_rep(t.passive->id, &t.rep));
	expect(t.active, IB_CM_REP_RECEIVED);

	REFUSED(ib_send_cm_rtu(t.active->id, pattern, IB_CM_RTU_PRIVATE_DATA_SIZE + 1));
	OK(ib_send_cm_rtu(t.active->id, NULL, 0));
	expect(t.passive, IB_CM_RTU_RECEIVED);
	REFUSED(ib_send_cm_dreq(t.active->id, pattern, IB_CM_DREQ_PRIVATE_DATA_SIZE + 1));
	OK(ib_send_cm_dreq(t.active->id, NULL, 0));
	expect(t.passive, IB_CM_DREQ_RECEIVED);
	REFUSED(ib_send_cm_drep(t.passive->id, pattern, IB_CM_DREP_PRIVATE_DATA_SIZE + 1));
	OK(ib_send_cm_drep(t.passive->id, NULL, 0));
	expect(t.active, IB_CM_DREP_RECEIVED);
}

static void bad_requests(void)
{
	struct sa_path_rec other = t.path;
	struct ib_cm_req_param req = t.req;

	req.qp_type = IB_QPT_UD;
	REFUSED(ib_send_cm_req(t.active->id, &req));

	req = t.req;
	req.primary_path = NULL;
	REFUSED(ib_send_cm_req(t.active->id, &req));

	req = t.req;
	req.alternate_path = &other;
	other.mtu = IB_MTU_256;
	REFUSED(ib_send_cm_req(t.active->id, &req));

	req = t.req;
	req.primary_path = &other;
	req.ppath_sgid_attr = NULL;
	other.sgid.raw[15] ^= 0x55;
	REFUSED(ib_send_cm_req(t.active->id, &req));
	expect_state(t.active, IB_CM_IDLE);
}

static void every_reason_has_a_text(void)
{
	int reason;

	for (reason = -1; reason < 100; reason++)
		CHECK(ibcm_reject_msg(reason) && *ibcm_reject_msg(reason));
	CHECK(strcmp(ibcm_reject_msg(IB_CM_REJ_STALE_CONN), ibcm_reject_msg(1000)));
}

const struct contract_case refuse_cases[] = {
	CASE(nobody_listens),
	CASE(request_is_rejected),
	CASE(reply_is_rejected),
	CASE(reply_is_taken_back),
	CASE(redirect),
	CASE(redirected_cm_qpn_is_used),
	CASE(stale_connection),
	CASE(reply_times_out),
	CASE(disconnect_times_out),
	CASE(wrong_state),
	CASE(too_much_data),
	CASE(bad_requests),
	CASE(every_reason_has_a_text),
	{}
};
