// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Service ID resolution: one SIDR_REQ, one SIDR_REP (IBTA tables 119 and 120). */
#include <linux/errno.h>

#include "actions.h"
#include "mra.h"
#include "negotiate.h"
#include "retransmit.h"

int cep_do_queue_sidr_req(struct cep_conn *conn, struct cep_step *step)
{
	int err = cep_offer_query(conn, step);

	if (err)
		return err;
	cep_wait_queue(conn, step);
	return CEP_NEXT;
}

int cep_do_sidr_req_rcvd(struct cep_conn *conn, struct cep_step *step)
{
	cep_adopt_query(conn, step);
	cep_await_consumer(conn, step);
	return cep_report(step, CEP_EVENT_SIDR_REQUEST, 0);
}

int cep_do_send_sidr_rep(struct cep_conn *conn, struct cep_step *step)
{
	int err = cep_check_answer(step->arg.answer, CEP_MSG_SIDR_REP);

	if (err)
		return err;
	step->out.send = CEP_MSG_SIDR_REP;
	step->out.reason = step->arg.answer->reason;
	return cep_report(step, CEP_EVENT_CLOSED, 0);
}

int cep_do_sidr_rep_rcvd(struct cep_conn *conn, struct cep_step *step)
{
	cep_wait_answered(conn, step);
	conn->terms.remote_qpn = step->msg->qpn;
	conn->terms.remote_qkey = step->msg->qkey;
	return cep_report(step, CEP_EVENT_SIDR_REPLY, step->msg->reason ? -ECONNREFUSED : 0);
}
