// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Disconnecting, giving up in any state, and timewait. */
#include <linux/errno.h>

#include "actions.h"
#include "retransmit.h"

static void send_reject(struct cep_step *step, u16 reason, enum cep_subject about)
{
	step->out.send = CEP_MSG_REJ;
	step->out.reason = reason;
	step->out.about = about;
}

static bool owes_disconnect(const struct cep_conn *conn)
{
	/* An XRC target is shared, and outlives the ib_cm ID that set it up. */
	return !(cep_obeys(conn, SHARED_QPS) && conn->terms.passive &&
		 conn->terms.transport == CEP_TRANSPORT_XRC);
}

/* Sends, once, whatever tells the peer that this side has stopped. */
void cep_notify_peer(const struct cep_conn *conn, struct cep_step *step, u16 reason)
{
	bool timeout = reason == CEP_REJ_TIMEOUT;

	switch (conn->state) {
	case CEP_STATE_REQ_SENT:
		/* Intel's CM ignores a REJ that is about neither REQ nor REP. */
		if (conn->wait.tries)
			send_reject(step, reason, timeout ? CEP_ABOUT_REP : CEP_ABOUT_OTHER);
		break;
	case CEP_STATE_REP_SENT:
		send_reject(step, reason, timeout ? CEP_ABOUT_REQ : CEP_ABOUT_OTHER);
		break;
	case CEP_STATE_REQ_RCVD:
		send_reject(step, reason, CEP_ABOUT_REQ);
		break;
	case CEP_STATE_REP_RCVD:
		send_reject(step, reason, CEP_ABOUT_REP);
		break;
	case CEP_STATE_ESTABLISHED:
	case CEP_STATE_LAP_SENT:
	case CEP_STATE_LAP_RCVD:
		if (owes_disconnect(conn))
			step->out.send = CEP_MSG_DREQ;
		break;
	case CEP_STATE_DREQ_SENT:
		if (conn->wait.tries > conn->terms.cm_retries)
			break;
		step->out.send = CEP_MSG_DREQ;
		step->out.resend = conn->wait.tries > 0;
		break;
	case CEP_STATE_DREQ_RCVD:
		step->out.send = CEP_MSG_DREP;
		break;
	case CEP_STATE_SIDR_REQ_RCVD:
		step->out.send = CEP_MSG_SIDR_REP;
		step->out.reason = CEP_SIDR_REJECTED;
		break;
	}
}

/* Cancel, destroy or device removal, where one message settles it. */
int cep_do_abandon(struct cep_conn *conn, struct cep_step *step)
{
	cep_notify_peer(conn, step, conn->state == CEP_STATE_REQ_SENT ? CEP_REJ_TIMEOUT :
									  CEP_REJ_CONSUMER);
	if (step->input == CEP_IN_DESTROY)
		step->out.absence = CEP_CONSUMER_CLOSED;
	return CEP_NEXT;
}

int cep_do_discard(struct cep_conn *conn, struct cep_step *step)
{
	return CEP_NEXT;
}

int cep_do_queue_dreq(struct cep_conn *conn, struct cep_step *step)
{
	cep_wait_queue(conn, step);
	return CEP_NEXT;
}

/* Destroyed while connected. */
int cep_do_destroy_connected(struct cep_conn *conn, struct cep_step *step)
{
	return owes_disconnect(conn) ? cep_do_queue_dreq(conn, step) : CEP_OTHERWISE;
}

int cep_do_dreq_rcvd(struct cep_conn *conn, struct cep_step *step)
{
	conn->terms.remote_tid = step->msg->tid;
	return conn->terms.owes_answer ? CEP_NEXT : cep_report(step, CEP_EVENT_DISCONNECT_REQUEST, 0);
}

/* One DREQ, in case only this side has gone deaf. */
int cep_do_peer_lost(struct cep_conn *conn, struct cep_step *step)
{
	step->out.send = CEP_MSG_DREQ;
	return cep_report(step, CEP_EVENT_DISCONNECT_REQUEST, -(int)step->arg.value);
}

/* To each end it looks as if the other had disconnected. */
int cep_do_kill(struct cep_conn *conn, struct cep_step *step)
{
	conn->terms.killed = true;
	conn->terms.owes_answer = true;
	cep_wait_queue(conn, step);
	return cep_report(step, CEP_EVENT_DISCONNECT_REQUEST, 0);
}

int cep_do_answer_kill(struct cep_conn *conn, struct cep_step *step)
{
	if (!conn->terms.owes_answer)
		return -EBADFD;
	conn->terms.owes_answer = false;
	return CEP_STAY;
}

/* After a kill, the consumer has answered a request and made none. */
static int end_dreq(const struct cep_conn *conn, struct cep_step *step, int status)
{
	if (conn->terms.owes_answer)
		return CEP_OTHERWISE;
	if (!conn->terms.killed)
		return cep_report(step, CEP_EVENT_DISCONNECTED, status);
	return cep_obeys(conn, FEW_EVENTS) ? CEP_NEXT : cep_report(step, CEP_EVENT_DISCONNECTED, 0);
}

int cep_do_send_drep(struct cep_conn *conn, struct cep_step *step)
{
	cep_notify_peer(conn, step, 0);
	return cep_report(step, CEP_EVENT_DISCONNECTED, 0);
}

int cep_do_drep_rcvd(struct cep_conn *conn, struct cep_step *step)
{
	cep_wait_answered(conn, step);
	return end_dreq(conn, step, 0);
}

/* Crossed DREQs: the peer has answered ours, and need not wait for the consumer. */
int cep_do_crossed_drep_rcvd(struct cep_conn *conn, struct cep_step *step)
{
	step->out.send = CEP_MSG_DREP;
	return cep_report(step, CEP_EVENT_DISCONNECTED, 0);
}

int cep_do_repeat_drep(struct cep_conn *conn, struct cep_step *step)
{
	conn->terms.remote_tid = step->msg->tid;
	return cep_repeat(step, CEP_MSG_DREP);
}

int cep_do_dreq_timeout(struct cep_conn *conn, struct cep_step *step)
{
	/* Nobody waits for an orphan, so it keeps its place while the peer answers others. */
	if (step->orphan && conn->wait.queued && step->rtt->last_answer > conn->wait.started) {
		cep_wait_queue(conn, step);
		return CEP_STAY;
	}
	if (!cep_wait_expired(conn, step))
		return CEP_STAY;
	/* The window never opened; the peer still deserves one try. */
	if (!conn->wait.tries)
		step->out.send = CEP_MSG_DREQ;
	return end_dreq(conn, step, -ETIMEDOUT);
}

int cep_do_reject_late_rep(struct cep_conn *conn, struct cep_step *step)
{
	step->out.repeat = true;
	send_reject(step, CEP_REJ_BAD_COMM_ID, CEP_ABOUT_REP);
	return CEP_STAY;
}

/* The peer has missed the REJ that took the REP back, and believes itself connected. */
int cep_do_reject_late_rtu(struct cep_conn *conn, struct cep_step *step)
{
	if (!conn->terms.withdrawn)
		return cep_drop(step);
	send_reject(step, CEP_REJ_BAD_COMM_ID, CEP_ABOUT_REQ);
	return CEP_STAY;
}

int cep_do_timewait_exit(struct cep_conn *conn, struct cep_step *step)
{
	return cep_report(step, CEP_EVENT_CLOSED, 0);
}
