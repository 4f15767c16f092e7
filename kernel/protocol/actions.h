/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The decisions that the state table's cells name. Each returns an enum cep_outcome. */
#ifndef CEP_ACTIONS_H
#define CEP_ACTIONS_H

#include "conn.h"

typedef int cep_action(struct cep_conn *conn, struct cep_step *step);

/* handshake.c */
cep_action cep_do_listen, cep_do_resolve, cep_do_path_timeout, cep_do_path_found;
cep_action cep_do_queue_req, cep_do_send_queued, cep_do_peer_compare, cep_do_req_rcvd;
cep_action cep_do_send_rep, cep_do_rep_rcvd, cep_do_send_rtu, cep_do_establish;
cep_action cep_do_refuse_establish, cep_do_establish_by_lap;
cep_action cep_do_send_rej, cep_do_rej_rcvd, cep_do_late_rej_rcvd;
cep_action cep_do_send_mra, cep_do_mra_rcvd, cep_do_repeat_mra, cep_do_consumer_timeout;
cep_action cep_do_repeat_rep, cep_do_repeat_rtu, cep_do_ignore_repeat, cep_do_response_timeout;

/* disconnect.c */
cep_action cep_do_queue_dreq, cep_do_dreq_rcvd, cep_do_send_drep;
cep_action cep_do_crossed_drep_rcvd, cep_do_repeat_drep, cep_do_dreq_timeout;
cep_action cep_do_drep_rcvd, cep_do_destroy_connected, cep_do_abandon, cep_do_discard;
cep_action cep_do_reject_late_rep, cep_do_reject_late_rtu, cep_do_timewait_exit;
cep_action cep_do_peer_lost, cep_do_kill, cep_do_answer_kill;

/* alternate.c */
cep_action cep_do_offer_alternate, cep_do_send_lap, cep_do_lap_rcvd;
cep_action cep_do_second_lap_rcvd, cep_do_send_apr, cep_do_apr_rcvd;
cep_action cep_do_lap_timeout, cep_do_lap_consumer_timeout, cep_do_migrate;

/* sidr.c */
cep_action cep_do_queue_sidr_req, cep_do_sidr_req_rcvd, cep_do_send_sidr_rep, cep_do_sidr_rep_rcvd;

void cep_notify_peer(const struct cep_conn *conn, struct cep_step *step, u16 reason);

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
