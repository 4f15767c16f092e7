// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Where ours differs from the kernel's ib_cm on purpose. Documentation/ib_cm.md names each case. */

#include "contract.h"

static void full_backlog_retries_query(void)
{
	struct end *retried = drop_first_request();

	t.query.timeout_ms = 500;
	t.query.max_cm_retries = 15;
	reach_sidr_req_rcvd();
	if (improved)
		expect(retried, IB_CM_SIDR_REQ_RECEIVED);
	else
		expect(t.active, IB_CM_SIDR_REP_RECEIVED);
}

static void sidr_info_has_a_length(void)
{
	struct ib_cm_sidr_rep_param answer = {
		.status = IB_SIDR_REDIRECT,
		.info = pattern,
		.info_length = 5,
	};

	reach_sidr_req_rcvd();
	OK(ib_send_cm_sidr_rep(t.passive->id, &answer));
	expect(t.active, IB_CM_SIDR_REP_RECEIVED);
}

const struct contract_case improvement_cases[] = {
	CASE(full_backlog_retries_query),
	CASE(sidr_info_has_a_length),
	{}
};
