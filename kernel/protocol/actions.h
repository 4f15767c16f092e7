/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The decisions that the state table's cells name. Each returns an enum cep_verdict. */
#ifndef CEP_ACTIONS_H
#define CEP_ACTIONS_H

#include "conn.h"

typedef int cep_action(struct cep_conn *conn, struct cep_step *step);

/* handshake.c */
cep_action cep_do_move, cep_do_resolve, cep_do_fail_path, cep_do_take_path;
cep_action cep_do_connect, cep_do_send_queued, cep_do_cross, cep_do_take_request;
cep_action cep_do_accept, cep_do_take_reply, cep_do_confirm, cep_do_establish;
cep_action cep_do_refuse_establish, cep_do_establish_first;
cep_action cep_do_reject, cep_do_take_reject, cep_do_take_late_reject;
cep_action cep_do_delay, cep_do_take_delay, cep_do_repeat_delay, cep_do_think_on;
cep_action cep_do_repeat_reply, cep_do_repeat_confirm, cep_do_ignore_repeat, cep_do_retry;

/* parting.c */
cep_action cep_do_disconnect, cep_do_take_disconnect, cep_do_answer_disconnect;
cep_action cep_do_take_farewell, cep_do_repeat_farewell, cep_do_retry_disconnect;
cep_action cep_do_finish_disconnect, cep_do_leave, cep_do_abandon, cep_do_discard;
cep_action cep_do_refuse_reply, cep_do_refuse_confirm, cep_do_end_timewait;

/* alternate.c */
cep_action cep_do_offer_alternate, cep_do_propose_alternate, cep_do_take_proposal;
cep_action cep_do_repeat_proposal, cep_do_answer_proposal, cep_do_take_verdict;
cep_action cep_do_retry_proposal, cep_do_think_on_proposal, cep_do_migrate;

/* sidr.c */
cep_action cep_do_query, cep_do_take_query, cep_do_respond, cep_do_take_response;

void cep_send_farewell(const struct cep_conn *conn, struct cep_step *step, u16 reason);

static inline int cep_report(struct cep_step *step, enum cep_event_type event, int status)
{
	step->out.event = event;
	step->out.status = status;
	return CEP_NEXT;
}

static inline int cep_drop(struct cep_step *step)
{
	step->out.dropped = true;
	return CEP_STAY;
}

/* Answers a repeated message with what answered it before. */
static inline int cep_repeat(struct cep_step *step, enum cep_message kind)
{
	step->out.repeat = true;
	step->out.send = kind;
	step->out.resend = true;
	return CEP_STAY;
}

#endif
