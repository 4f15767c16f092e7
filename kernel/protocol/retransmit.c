// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/math64.h>
#include <linux/minmax.h>

#include "retransmit.h"

void cep_wait_begin(struct cep_conn *conn, u64 now, u64 length)
{
	conn->wait = (struct cep_wait){ .started = now, .deadline = now + length };
}

/* Up to a quarter of @interval. The ID is random, so CEPs that started together drift apart. */
u64 cep_jitter(const struct cep_conn *conn, u64 interval)
{
	u32 noise = (conn->local_id + conn->wait.tries) * 0x9e3779b1U >> 24;

	return interval * noise >> 10;
}

/* Whether the resend that follows so many tries may come early. */
bool cep_resend_is_early(const struct cep_conn *conn, const struct cep_step *step, u8 tries)
{
	return step->policy->early_resend && tries &&
	       tries <= min_t(u8, CEP_EARLY_RESENDS, conn->terms.cm_retries / 2);
}

/* Makes the next message wait for a send grant from the destination's window. */
void cep_wait_requeue(struct cep_conn *conn, struct cep_step *step)
{
	struct cep_wait *wait = &conn->wait;
	u64 half = (max(wait->deadline, step->now) - step->now) / 2;

	*wait = (struct cep_wait){
		.started = wait->started,
		.deadline = wait->deadline,
		.resend_at = wait->deadline,
		.queued = true,
	};
	/* Linux's CM has no window, so ours may delay its users' messages but not withhold them. */
	if (cep_obeys(conn, LINUX_TIMEOUTS) && !step->orphan)
		wait->resend_at = step->now + half - cep_jitter(conn, half);
	wait->timer = wait->resend_at;
}

/* Starts a wait whose first message needs a send grant. */
void cep_wait_queue(struct cep_conn *conn, struct cep_step *step)
{
	if (step->orphan && cep_obeys(conn, LINUX_TIMEOUTS))
		conn->terms.timeout_us = min_t(u64, conn->terms.timeout_us,
					       step->policy->peer_wait_max_us);
	cep_wait_begin(conn, step->now, conn->terms.timeout_us);
	cep_wait_requeue(conn, step);
}

/* Starts a wait whose first message leaves at once. */
void cep_wait_start(struct cep_conn *conn, struct cep_step *step, enum cep_message kind)
{
	cep_wait_begin(conn, step->now, conn->terms.timeout_us);
	cep_wait_send(conn, step, kind);
}

/* Spreads the sends that are left, so that the last is as late as if none had come early. */
static u64 even_interval(const struct cep_conn *conn, u64 now, u32 sends_left)
{
	const struct cep_wait *wait = &conn->wait;
	/* An MRA that has only moved the deadline must not slow the resends. */
	u64 span = wait->slowed ? wait->deadline - wait->started : conn->terms.timeout_us;
	u64 share = div_u64(span, conn->terms.cm_retries + 1);
	u64 left = max(wait->started + span, now) - now;

	if (!left)
		left = max(wait->deadline, now) - now;
	if (sends_left > 1 && left > share * sends_left)
		return div_u64(left - share, sends_left - 1);
	return div_u64(left, sends_left);
}

/* Spends a try and plans the next. */
void cep_wait_send(struct cep_conn *conn, struct cep_step *step, enum cep_message kind)
{
	u64 timeout = cep_rto(step->rtt, step->policy);
	struct cep_wait *wait = &conn->wait;
	u32 sends_left = conn->terms.cm_retries + 1 - wait->tries;
	u64 interval = even_interval(conn, step->now, sends_left);

	step->out.send = kind;
	step->out.resend = wait->tries > 0;
	wait->in_window = wait->queued;
	wait->queued = false;
	wait->last_sent = step->now;
	wait->tries++;

	interval -= cep_jitter(conn, interval) / 4;
	interval = max_t(u64, interval, step->policy->resend_min_us);
	timeout += cep_jitter(conn, timeout);
	if (kind != CEP_MSG_SIDR_REQ && cep_resend_is_early(conn, step, wait->tries))
		interval = min(interval, timeout << (wait->tries - 1));

	wait->resend_at = sends_left > 1 ? step->now + interval : wait->deadline;
	wait->timer = min(wait->resend_at, wait->deadline);
	if (wait->in_window)
		wait->timer = min(wait->timer, step->now + timeout);
}

/* A peer that still answers older messages, and no newer one, is busy and has lost nothing. */
static u64 busy_until(const struct cep_wait *wait, const struct cep_step *step)
{
	const struct cep_rtt *rtt = step->rtt;

	if (wait->tries != 1 || rtt->last_answer <= wait->last_sent ||
	    rtt->newest_answered > wait->last_sent)
		return 0;
	return rtt->last_answer + cep_rto(rtt, step->policy);
}

/*
 * Nobody resends an RTU or an APR unasked. So if an MRA has moved the deadline,
 * the last REP or LAP is kept for the end, when the peer's consumer has decided.
 */
static void keep_last_try(struct cep_conn *conn)
{
	u64 share = div_u64(conn->terms.timeout_us, conn->terms.cm_retries + 1);
	struct cep_wait *wait = &conn->wait;

	if (conn->state != CEP_STATE_REQ_SENT && wait->tries == conn->terms.cm_retries &&
	    wait->deadline > wait->started + conn->terms.timeout_us)
		wait->resend_at = max(wait->resend_at, wait->deadline - share);
}

/* Handles the timer of a wait for the peer. Returns true once the time is up. */
bool cep_wait_expired(struct cep_conn *conn, struct cep_step *step)
{
	struct cep_wait *wait = &conn->wait;
	u64 busy = busy_until(wait, step);

	if (step->now >= wait->deadline) {
		step->out.unanswered = cep_outstanding(conn->state);
		step->out.event_flags = wait->delayed ? CEP_EVENT_PEER_STALLED : 0;
		return true;
	}
	if (busy > step->now) {
		/* Half the time is kept for resends, however busy the peer. */
		busy = min(busy, wait->started + conn->terms.timeout_us / 2);
		if (busy > step->now) {
			wait->timer = busy;
			return false;
		}
	}
	if (wait->tries == 1 && !wait->heard && !wait->overdue) {
		wait->overdue = true;
		step->out.lost = true;
		step->out.sent_at = wait->last_sent;
	}
	wait->in_window = false;
	keep_last_try(conn);

	if (wait->tries > conn->terms.cm_retries) {
		wait->timer = wait->deadline;
	} else if (step->now < wait->resend_at) {
		wait->timer = min(wait->resend_at, wait->deadline);
	} else {
		wait->queued = false;
		cep_wait_send(conn, step, cep_outstanding(conn->state));
	}
	return false;
}

void cep_wait_answered(struct cep_conn *conn, struct cep_step *step)
{
	struct cep_wait *wait = &conn->wait;

	step->out.answered = wait->tries > 0;
	step->out.unambiguous = wait->tries == 1 && !wait->heard;
	step->out.sent_at = wait->last_sent;
	wait->in_window = false;
	wait->heard = true;
}
