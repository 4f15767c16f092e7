// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From the first call to an established connection, or to a rejection. */
#include <linux/errno.h>
#include <linux/minmax.h>
#include <linux/string.h>

#include "actions.h"
#include "mra.h"
#include "negotiate.h"
#include "retransmit.h"

int cep_do_listen(struct cep_conn *conn, struct cep_step *step)
{
	conn->terms = (struct cep_terms){};
	conn->wait = (struct cep_wait){ .started = step->now };
	return CEP_NEXT;
}

int cep_do_resolve(struct cep_conn *conn, struct cep_step *step)
{
	struct cep_wait *wait = &conn->wait;

	cep_do_listen(conn, step);
	conn->terms.hard_timeout = step->arg.value;
	wait->deadline = step->now + (step->arg.value ?: CEP_RESOLVE_TIMEOUT_US);
	wait->error = EHOSTUNREACH;
	wait->timer = wait->deadline;
	return CEP_NEXT;
}

int cep_do_path_timeout(struct cep_conn *conn, struct cep_step *step)
{
	return cep_report(step, CEP_EVENT_FAILED, -conn->wait.error);
}

/* By default a look-up has as long as what it waits for can sensibly take. */
static int await_path(struct cep_conn *conn, const struct cep_step *step)
{
	struct cep_wait *wait = &conn->wait;
	u64 latest = wait->started + CEP_ROOM_TIMEOUT_US;

	wait->error = step->arg.path.error;
	if (conn->terms.hard_timeout)
		return CEP_STAY;
	if (wait->error == EXFULL)
		wait->deadline = latest;
	else if (wait->error == ECOMM)
		wait->deadline = min(step->now + step->policy->connect_timeout_us, latest);
	else
		wait->deadline = min(step->now + CEP_RESOLVE_TIMEOUT_US, latest);
	wait->timer = wait->deadline;
	return CEP_STAY;
}

int cep_do_path_found(struct cep_conn *conn, struct cep_step *step)
{
	if (step->arg.path.pending)
		return await_path(conn, step);
	if (!step->arg.path.error)
		return cep_report(step, CEP_EVENT_RESOLVED, 0);
	cep_report(step, CEP_EVENT_FAILED, -step->arg.path.error);
	return CEP_OTHERWISE;
}

int cep_do_queue_req(struct cep_conn *conn, struct cep_step *step)
{
	int err = cep_offer_request(conn, step);

	if (err)
		return err;
	cep_wait_queue(conn, step);
	return CEP_NEXT;
}

int cep_do_send_queued(struct cep_conn *conn, struct cep_step *step)
{
	if (conn->wait.queued)
		cep_wait_send(conn, step, cep_outstanding(conn->state));
	return CEP_STAY;
}

int cep_do_req_rcvd(struct cep_conn *conn, struct cep_step *step)
{
	cep_adopt_request(conn, step);
	cep_await_consumer(conn, step);
	return cep_report(step, CEP_EVENT_REQUEST, 0);
}

static int compare(u64 a, u64 b)
{
	return (a > b) - (a < b);
}

/* Virtual adapters may have equal GUIDs, or none, and then equal QP numbers too. */
static int compare_ends(const struct cep_conn *conn, const struct cep_step *step)
{
	const struct cep_route *path = step->path;

	return compare(step->adapter->guid, step->msg->guid) ?:
	       compare(conn->terms.local_qpn, step->msg->qpn) ?:
	       memcmp(path->sgid, path->dgid, sizeof(path->sgid)) ?:
	       compare(path->slid, path->dlid);
}

/* Both ends have sent a REQ: the lower turns passive (IBTA 12.10.4). */
int cep_do_peer_compare(struct cep_conn *conn, struct cep_step *step)
{
	int order = compare_ends(conn, step);

	if (!conn->terms.peer_to_peer || step->msg->transport != conn->terms.transport || !order)
		return cep_drop(step);
	if (order < 0)
		return cep_do_req_rcvd(conn, step);

	/* The peer is there now, and may have refused or missed every REQ so far. */
	if (conn->wait.queued) {
		cep_wait_send(conn, step, CEP_MSG_REQ);
	} else {
		step->out.send = CEP_MSG_REQ;
		step->out.resend = true;
		conn->wait.heard = true;
		conn->terms.refusals = CEP_CM_RETRIES_MAX + 1;
	}
	return CEP_STAY;
}

int cep_do_send_rep(struct cep_conn *conn, struct cep_step *step)
{
	int err = cep_offer_reply(conn, step);

	if (err)
		return err;
	cep_consumer_answered(conn, step);
	cep_wait_start(conn, step, CEP_MSG_REP);
	return CEP_NEXT;
}

int cep_do_rep_rcvd(struct cep_conn *conn, struct cep_step *step)
{
	if (!conn->wait.tries)
		return cep_drop(step);
	step->out.took_us = step->now - conn->wait.started;
	cep_wait_answered(conn, step);
	cep_adopt_reply(conn, step);
	cep_await_consumer(conn, step);
	return cep_report(step, CEP_EVENT_REPLY, 0);
}

int cep_do_send_rtu(struct cep_conn *conn, struct cep_step *step)
{
	cep_consumer_answered(conn, step);
	step->out.send = CEP_MSG_RTU;
	return cep_report(step, CEP_EVENT_ESTABLISHED, 0);
}

/* By the RTU, or by the consumer's word that data has arrived. */
int cep_do_establish(struct cep_conn *conn, struct cep_step *step)
{
	if (step->input == CEP_IN_RTU)
		cep_wait_answered(conn, step);
	return cep_report(step, CEP_EVENT_ESTABLISHED, 0);
}

/* A LAP shows that the RTU was sent. */
int cep_do_establish_by_lap(struct cep_conn *conn, struct cep_step *step)
{
	step->out.again = true;
	return cep_do_establish(conn, step);
}

int cep_do_refuse_establish(struct cep_conn *conn, struct cep_step *step)
{
	return -EISCONN;
}

int cep_do_send_rej(struct cep_conn *conn, struct cep_step *step)
{
	int err = cep_check_answer(step->arg.answer, CEP_MSG_REJ);

	if (err)
		return err;
	cep_notify_peer(conn, step, step->arg.answer->reason ?: CEP_REJ_CONSUMER);
	return CEP_NEXT;
}

static bool try_smaller_mtu(struct cep_conn *conn, struct cep_step *step)
{
	if (step->msg->reason != CEP_REJ_BAD_MTU || !cep_lower_mtu(conn, step->msg))
		return false;
	/* Under a new ID, so that a repeat of this REJ cannot hit the new REQ. */
	step->out.new_id = true;
	conn->terms.remote_id = 0;
	conn->terms.sent = 0;
	cep_wait_requeue(conn, step);
	return true;
}

/* The other end of a peer-to-peer connect has not started yet. */
static int await_other_end(struct cep_conn *conn, struct cep_step *step)
{
	/* The old ID must stay while a REQ that bears it may yet be taken. */
	if (step->adapter->maps_ids && conn->terms.refusals + 1 == conn->wait.tries) {
		conn->terms.refusals++;
		step->out.new_id = true;
	}
	return CEP_STAY;
}

static int report_reject(struct cep_step *step)
{
	static const u8 flags[] = {
		[CEP_CONSUMER_STALLED] = CEP_EVENT_PEER_STALLED,
		[CEP_CONSUMER_CLOSED] = CEP_EVENT_PEER_CLOSED,
	};

	step->out.event_flags = flags[step->msg->absence];
	return cep_report(step, CEP_EVENT_REJECTED, -ECONNREFUSED);
}

/* Before either QP can have carried traffic. "Stale" says that one may have after all. */
int cep_do_rej_rcvd(struct cep_conn *conn, struct cep_step *step)
{
	u16 reason = step->msg->reason;

	if (conn->state != CEP_STATE_REQ_RCVD)
		cep_wait_answered(conn, step);
	if (conn->state == CEP_STATE_REQ_SENT) {
		/*
		 * A resend that crossed this REJ is a new request to the peer, and
		 * would make the QP's next attempt look stale. Take it back.
		 */
		if (conn->wait.tries > 1 && reason != CEP_REJ_NO_LISTENER)
			cep_notify_peer(conn, step, CEP_REJ_TIMEOUT);
		if (conn->terms.peer_to_peer && reason == CEP_REJ_NO_LISTENER)
			return await_other_end(conn, step);
		if (try_smaller_mtu(conn, step))
			return CEP_STAY;
	}
	report_reject(step);
	return reason == CEP_REJ_STALE ? CEP_OTHERWISE : CEP_NEXT;
}

/* The peer has confirmed one copy of the REP, and refused another. */
static bool refuses_another_copy(const struct cep_conn *conn, const struct cep_msg *reject)
{
	/* A later one, being done with the connection: its DREP is still to come. */
	if (reject->reason == CEP_REJ_BAD_COMM_ID)
		return conn->state == CEP_STATE_DREQ_SENT;
	/* An earlier one, while it still had an old connection to this QP. */
	return reject->reason == CEP_REJ_STALE && reject->about == CEP_ABOUT_REP &&
	       conn->terms.passive;
}

int cep_do_late_rej_rcvd(struct cep_conn *conn, struct cep_step *step)
{
	if (refuses_another_copy(conn, step->msg))
		return cep_drop(step);
	if (conn->options & CEP_OPT_REJECT_AS_DISCONNECT &&
	    cep_allows(conn, CEP_IN_DISCONNECT)) {
		cep_report(step, CEP_EVENT_DISCONNECT_REQUEST, 0);
		return CEP_OTHERWISE;
	}
	return report_reject(step);
}

int cep_do_send_mra(struct cep_conn *conn, struct cep_step *step)
{
	u64 time = step->arg.value & ~CEP_DELAY_ON_REPEAT;
	struct cep_wait *wait = &conn->wait;

	if (!time || time >= CEP_TIME_MAX_US)
		return -EINVAL;
	if (cep_obeys(conn, EXPLICIT_MRA) && wait->delayed)
		return -EBADFD;

	conn->terms.delay = cep_us_to_code(time);
	wait->delayed = true;
	if (step->now + time > wait->deadline)
		wait->deadline = step->now + time;
	if (!(step->arg.value & CEP_DELAY_ON_REPEAT))
		step->out.send = CEP_MSG_MRA;
	return CEP_STAY;
}

/* IBTA 12.9.8.5. */
int cep_do_mra_rcvd(struct cep_conn *conn, struct cep_step *step)
{
	u8 about = conn->state == CEP_STATE_REQ_SENT ? CEP_ABOUT_REQ :
		   conn->state == CEP_STATE_REP_SENT ? CEP_ABOUT_REP : CEP_ABOUT_OTHER;

	if (step->msg->about != about || !conn->wait.tries)
		return cep_drop(step);
	/* Lets a REJ of ours find the peer's half-open CEP. */
	conn->terms.remote_id = step->msg->sender_id;
	cep_wait_extend(conn, step);
	if (!step->out.repeat &&
	    (cep_obeys(conn, EXPLICIT_MRA) || conn->options & CEP_OPT_REPORT_DELAY))
		cep_report(step, CEP_EVENT_DELAYED, 0);
	return CEP_STAY;
}

/* The peer repeats itself before the consumer has answered. */
int cep_do_repeat_mra(struct cep_conn *conn, struct cep_step *step)
{
	step->out.repeat = true;
	if (!cep_obeys(conn, EXPLICIT_MRA) || conn->wait.delayed)
		cep_send_mra(conn, step);
	return CEP_STAY;
}

int cep_do_consumer_timeout(struct cep_conn *conn, struct cep_step *step)
{
	if (step->now < conn->wait.deadline) {
		cep_send_mra(conn, step);
		return CEP_STAY;
	}
	/* Linux finds no CEP for a timeout REJ until it has had a REP. */
	cep_notify_peer(conn, step, conn->state == CEP_STATE_REP_RCVD ? CEP_REJ_TIMEOUT :
									  CEP_REJ_NO_RESOURCES);
	step->out.absence = CEP_CONSUMER_STALLED;
	return cep_report(step, CEP_EVENT_CLOSED, -ECONNABORTED);
}

/* The REP was lost, unless the repeated REQ only crossed it. The last try is kept for the timer. */
int cep_do_repeat_rep(struct cep_conn *conn, struct cep_step *step)
{
	step->out.repeat = true;
	conn->wait.peer_repeats = true;
	if (conn->wait.tries < conn->terms.cm_retries && !conn->wait.delayed &&
	    step->now - conn->wait.last_sent >= step->policy->resend_min_us / 2)
		cep_wait_send(conn, step, CEP_MSG_REP);
	return CEP_STAY;
}

int cep_do_repeat_rtu(struct cep_conn *conn, struct cep_step *step)
{
	return conn->terms.passive ? cep_drop(step) : cep_repeat(step, CEP_MSG_RTU);
}

int cep_do_ignore_repeat(struct cep_conn *conn, struct cep_step *step)
{
	step->out.repeat = true;
	return CEP_STAY;
}

/* The timer of a REQ, a REP or a SIDR_REQ. */
int cep_do_response_timeout(struct cep_conn *conn, struct cep_step *step)
{
	if (!cep_wait_expired(conn, step))
		return CEP_STAY;
	/*
	 * Linux tells the peer nothing. IPoIB goes on using a QP whose RTU never came, and
	 * a slow server may not survive an rdma_accept() that fails.
	 */
	if (!cep_obeys(conn, SHARED_QPS))
		cep_notify_peer(conn, step, CEP_REJ_TIMEOUT);
	return cep_report(step, CEP_EVENT_FAILED, -ETIMEDOUT);
}
