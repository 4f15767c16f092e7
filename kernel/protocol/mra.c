// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/minmax.h>

#include "mra.h"

#define QUIET_MAX_US	36000000ULL	/* a lost REJ is found no later */

/*
 * Linux's CM allows an MRA's service time for every try that it has left. So does an ib_cm
 * ID, unless the MRA may have been drawn by an early resend, which Linux would not have sent.
 */
static void extend_as_linux(struct cep_conn *conn, struct cep_step *step, u64 asked)
{
	struct cep_wait *wait = &conn->wait;

	if (wait->slowed)
		return;
	/* The last try may be kept for the end, so no later resend need come to draw one. */
	wait->slowed = !cep_resend_is_early(conn, step, wait->tries - 1) ||
		       wait->tries >= conn->terms.cm_retries;
	asked += cep_code_to_us(conn->path.packet_life);
	if (wait->slowed)
		asked *= conn->terms.cm_retries + 1;
	wait->deadline = max(wait->deadline, step->now + asked);
}

/*
 * The peer has the REQ, and repeats its own answer if need be. So the next resend can wait until
 * the MRA is overdue for renewal. One without an ID is from a full backlog, and is not renewed.
 */
static void hold_resends(struct cep_conn *conn, const struct cep_step *step)
{
	struct cep_wait *wait = &conn->wait;
	u64 time = min3(cep_code_to_us(step->msg->sender_time), QUIET_MAX_US,
			max(wait->deadline, step->now) - step->now);
	u64 noise = cep_jitter(conn, time);

	if (wait->tries > conn->terms.cm_retries)
		return;
	wait->resend_at = step->now + time - time / 16 - (step->msg->sender_id ? noise / 2 : 2 * noise);
	wait->timer = wait->resend_at;
}

/* For a native CEP an MRA buys its service time once, and all together the policy's cap. */
void cep_wait_extend(struct cep_conn *conn, struct cep_step *step)
{
	u64 asked = cep_code_to_us(step->msg->sender_time) + cep_code_to_us(conn->path.packet_life);
	struct cep_wait *wait = &conn->wait;
	u64 cap = wait->started + conn->terms.timeout_us + step->policy->peer_wait_max_us;

	step->out.repeat = wait->delayed;
	step->out.not_lost = wait->tries == 2 && !wait->delayed;
	wait->delayed = true;
	/* An MRA may have been held back, so it times no round trip. */
	wait->heard = true;
	cep_wait_answered(conn, step);
	if (cep_obeys(conn, LINUX_TIMEOUTS)) {
		extend_as_linux(conn, step, asked);
		return;
	}
	if (!conn->terms.hard_timeout)
		wait->deadline = max(wait->deadline, min(step->now + asked, cap));
	if (conn->state == CEP_STATE_REQ_SENT)
		hold_resends(conn, step);
}

/* Starts the wait for the consumer's answer to a message. */
void cep_await_consumer(struct cep_conn *conn, struct cep_step *step)
{
	const struct cep_policy *policy = step->policy;
	u64 allowed = cep_code_to_us(conn->terms.local_time);

	if (cep_obeys(conn, EXPLICIT_MRA)) {
		/* No timer: this only drops a request that its sender has given up on unseen. */
		cep_wait_begin(conn, step->now, max_t(u64, policy->request_expiry_us,
						      allowed * (conn->terms.cm_retries + 1)));
		return;
	}
	cep_wait_begin(conn, step->now,
		       max_t(u64, policy->request_expiry_us, 2ULL * conn->turnaround_us));
	conn->wait.timer = conn->wait.deadline;
	if (step->msg->kind == CEP_MSG_SIDR_REQ)
		return;
	if (conn->turnaround_us > allowed || step->queueing_us)
		cep_send_mra(conn, step);
	else
		conn->wait.timer = min(conn->wait.timer, step->now + allowed - allowed / 4);
}

/* Sends an MRA, and plans the next for just before this one runs out. */
void cep_send_mra(struct cep_conn *conn, struct cep_step *step)
{
	const struct cep_policy *policy = step->policy;
	struct cep_wait *wait = &conn->wait;
	u64 time = conn->turnaround_us;

	step->out.send = CEP_MSG_MRA;
	step->out.resend = wait->delayed;
	if (cep_obeys(conn, EXPLICIT_MRA))
		return;

	if (!time)
		time = min_t(u64, 8ULL * step->turnaround_us, policy->turnaround_max_us);
	time = max_t(u64, time, policy->turnaround_min_us);
	time = max3(time, 2 * (step->now - wait->started), (u64)step->queueing_us);
	/* Linux replaces its timeout with ours, so never name less than it allowed already. */
	conn->terms.delay = max3(conn->terms.delay, conn->terms.local_time, cep_us_to_code(time));
	time = cep_code_to_us(conn->terms.delay);
	wait->timer = min(step->now + time - time / 4, wait->deadline);
	wait->delayed = true;
}

void cep_consumer_answered(struct cep_conn *conn, struct cep_step *step)
{
	step->out.took_us = step->now - conn->wait.started;
	conn->terms.delay = 0;
}
