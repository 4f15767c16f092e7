// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Runs the table, and answers what follows from a CEP's state alone. */
#include <linux/errno.h>

#include "actions.h"
#include "timewait.h"

static void enter(struct cep_conn *conn, struct cep_step *step, enum cep_state state)
{
	conn->terms.withdrawn = conn->state == CEP_STATE_REP_SENT && state == CEP_STATE_TIMEWAIT &&
				!(cep_obeys(conn, SHARED_QPS) && step->input == CEP_IN_TIMER);
	conn->state = state;
	if (state == CEP_STATE_TIMEWAIT) {
		cep_enter_timewait(conn, step);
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

/* An action goes by the state, in which a first copy can look like a repeat. */
static void tell_first_copies(struct cep_terms *terms, struct cep_step *step)
{
	if (step->msg && !step->out.dropped) {
		step->out.repeat &= terms->received >> step->msg->kind & 1;
		terms->received |= 1 << step->msg->kind;
	}
	step->out.resend &= terms->sent >> step->out.send & 1;
	terms->sent |= 1 << step->out.send;
}

/* Returns a negative errno if a call is refused, and then nothing has changed. */
int cep_step(struct cep_conn *conn, struct cep_step *step)
{
	const struct cep_cell *cell = &cep_table[conn->state][step->input];
	bool call = step->input >= CEP_IN_RESOLVE;
	int outcome;

	if (!cell->action) {
		step->out.dropped = step->input <= CEP_IN_CROSSED_REQ;
		return call ? -EBADFD : 0;
	}
	/* A timer can fire just as it is being moved or cancelled. */
	if (step->input == CEP_IN_TIMER && (!conn->wait.timer || step->now < conn->wait.timer))
		return 0;

	outcome = cell->action(conn, step);
	if (outcome < 0)
		return outcome;
	tell_first_copies(&conn->terms, step);
	if (outcome != CEP_STAY)
		enter(conn, step, outcome == CEP_NEXT ? cell->next : cell->otherwise);
	if (cep_obeys(conn, FEW_EVENTS) && call && step->input != CEP_IN_ESTABLISH &&
	    step->input != CEP_IN_KILL)
		step->out.event = CEP_EVENT_NONE;
	return 0;
}

bool cep_may_resend(const struct cep_conn *conn, enum cep_message kind)
{
	switch (kind) {
	case CEP_MSG_MRA:
		return cep_is_in(conn, CEP_AWAITING_CONSUMER);
	case CEP_MSG_RTU:
		return cep_is_in(conn, CEP_CONNECTED);
	case CEP_MSG_DREP:
		return cep_is_in(conn, CEP_SET(TIMEWAIT));
	case CEP_MSG_APR:
		return cep_is_in(conn, CEP_SET(ESTABLISHED)) && conn->has_alternate;
	default:
		return kind == cep_outstanding(conn->state);
	}
}
