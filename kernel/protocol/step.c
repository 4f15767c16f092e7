// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Runs the table, and answers what follows from a CEP's state alone. */
#include <linux/errno.h>

#include "actions.h"
#include "wait.h"

static void enter(struct cep_conn *conn, struct cep_step *step, enum cep_state state)
{
	conn->terms.withdrawn = conn->state == CEP_STATE_REP_SENT && state == CEP_STATE_TIMEWAIT &&
				!(conn->ib_cm && step->input == CEP_IN_TIMER);
	conn->state = state;
	if (state == CEP_STATE_TIMEWAIT) {
		cep_wait_linger(conn, step);
	} else if (!cep_allows(conn, CEP_IN_TIMER)) {
		conn->wait.timer = 0;
		conn->wait.queued = false;
		conn->wait.in_window = false;
	}
	if (state != CEP_STATE_IDLE)
		return;
	conn->has_alternate = false;
	if (!step->out.event)
		cep_report(step, CEP_EVENT_CLOSED,
			   step->input == CEP_IN_DEVICE_GONE ? -ENODEV : -ECANCELED);
}

/* Returns a negative errno if a call is refused, and then nothing has changed. */
int cep_step(struct cep_conn *conn, struct cep_step *step)
{
	const struct cep_cell *cell = &cep_table[conn->state][step->input];
	bool call = step->input >= CEP_IN_RESOLVE;
	int verdict;

	if (!cell->action) {
		step->out.dropped = step->input <= CEP_IN_CROSSED_REQ;
		return call ? -EBADFD : 0;
	}
	/* A timer can fire just as it is being moved or cancelled. */
	if (step->input == CEP_IN_TIMER && (!conn->wait.timer || step->now < conn->wait.timer))
		return 0;

	verdict = cell->action(conn, step);
	if (verdict < 0)
		return verdict;
	if (verdict != CEP_STAY)
		enter(conn, step, verdict == CEP_NEXT ? cell->next : cell->otherwise);
	if (conn->ib_cm && call && step->input != CEP_IN_ESTABLISH)
		step->out.event = CEP_EVENT_NONE;
	return 0;
}

enum cep_message cep_question(enum cep_state state)
{
	static const u8 questions[CEP_STATES] = {
		[CEP_STATE_REQ_SENT]		= CEP_MSG_REQ,
		[CEP_STATE_REP_SENT]		= CEP_MSG_REP,
		[CEP_STATE_LAP_SENT]		= CEP_MSG_LAP,
		[CEP_STATE_DREQ_SENT]		= CEP_MSG_DREQ,
		[CEP_STATE_SIDR_REQ_SENT]	= CEP_MSG_SIDR_REQ,
	};

	return questions[state];
}

/* Such a REJ has no receiver ID, which mlx4 may map to an unrelated connection's. */
static bool withdraws_request(const struct cep_msg *reject)
{
	return reject->reason == CEP_REJ_TIMEOUT && reject->about != CEP_ABOUT_REQ;
}

bool cep_concerns(const struct cep_conn *conn, const struct cep_msg *msg)
{
	const struct cep_terms *terms = &conn->terms;
	bool rd = terms->transport == CEP_TRANSPORT_RD;

	if (msg->kind == CEP_MSG_SIDR_REQ || msg->kind == CEP_MSG_SIDR_REP)
		return cep_is_in(conn, CEP_SET(SIDR_REQ_SENT) | CEP_SET(SIDR_REQ_RCVD));
	/* Even after an MRA: the peer may have discarded that request and taken a repeat. */
	if (conn->state == CEP_STATE_REQ_SENT)
		return msg->kind == CEP_MSG_REP || msg->kind == CEP_MSG_MRA ||
		       (msg->kind == CEP_MSG_REJ && !withdraws_request(msg));
	if (!cep_is_in(conn, CEP_KNOWS_PEER | CEP_SET(TIMEWAIT)) || msg->sender_id != terms->remote_id)
		return false;
	if (msg->kind == CEP_MSG_DREQ || msg->kind == CEP_MSG_LAP)
		return msg->qpn == (rd ? terms->local_eecn : terms->local_qpn);
	return true;
}

bool cep_may_resend(const struct cep_conn *conn, enum cep_message kind)
{
	switch (kind) {
	case CEP_MSG_MRA:
		return cep_is_in(conn, CEP_THINKING);
	case CEP_MSG_RTU:
		return cep_is_in(conn, CEP_CONNECTED);
	case CEP_MSG_DREP:
		return cep_is_in(conn, CEP_SET(TIMEWAIT));
	case CEP_MSG_APR:
		return cep_is_in(conn, CEP_SET(ESTABLISHED)) && conn->has_alternate;
	default:
		return kind == cep_question(conn->state);
	}
}
