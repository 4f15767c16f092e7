// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Service ID resolution, which rdma_cm's datagram services use. */

#include "contract.h"

static void query_is_answered(void)
{
	struct ib_cm_sidr_rep_param answer = {
		.qp_num = 0xabcdef,
		.qkey = 0x81234567,
		.private_data = pattern + 1,
		.private_data_len = IB_CM_SIDR_REP_PRIVATE_DATA_SIZE + 1,
	};

	t.query.private_data_len++;
	REFUSED(ib_send_cm_sidr_req(t.active->id, &t.query));
	t.query.private_data_len--;
	reach_sidr_req_rcvd();
	expect_state(t.active, IB_CM_SIDR_REQ_SENT);
	expect_state(t.passive, IB_CM_SIDR_REQ_RCVD);
	REFUSED(ib_send_cm_sidr_req(t.active->id, &t.query));
	REFUSED(ib_send_cm_rep(t.passive->id, &t.rep));
	REFUSED(ib_send_cm_rej(t.passive->id, IB_CM_REJ_CONSUMER_DEFINED, NULL, 0, NULL, 0));
	note_qp_attrs(t.passive);

	REFUSED(ib_send_cm_sidr_rep(t.passive->id, &answer));
	answer.private_data_len--;
	OK(ib_send_cm_sidr_rep(t.passive->id, &answer));
	REFUSED(ib_send_cm_sidr_rep(t.passive->id, &answer));
	expect(t.active, IB_CM_SIDR_REP_RECEIVED);
	expect_state(t.active, IB_CM_IDLE);
	expect_state(t.passive, IB_CM_IDLE);
	expect_nothing(t.passive);
}

static void query_is_rejected(void)
{
	struct ib_cm_sidr_rep_param answer = {
		.status = IB_SIDR_REJECT,
		.private_data = pattern,
		.private_data_len = 3,
	};

	reach_sidr_req_rcvd();
	OK(ib_send_cm_sidr_rep(t.passive->id, &answer));
	expect(t.active, IB_CM_SIDR_REP_RECEIVED);
}

static void query_finds_no_service(void)
{
	destroy(t.listener);
	OK(ib_send_cm_sidr_req(t.active->id, &t.query));
	expect(t.active, IB_CM_SIDR_REP_RECEIVED);
}

static void query_is_destroyed(void)
{
	reach_sidr_req_rcvd();
	destroy(t.passive);
	expect(t.active, IB_CM_SIDR_REP_RECEIVED);
}

static void query_times_out(void)
{
	t.query.timeout_ms = 50;
	reach_sidr_req_rcvd();
	expect(t.active, IB_CM_SIDR_REQ_ERROR);
	expect_state(t.active, IB_CM_IDLE);
}

const struct contract_case sidr_cases[] = {
	CASE(query_is_answered),
	CASE(query_is_rejected),
	CASE(query_finds_no_service),
	CASE(query_is_destroyed),
	CASE(query_times_out),
	{}
};
