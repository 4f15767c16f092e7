// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Gives inputs to the state machine, and carries out all that it decides. */
#include "cep.h"
#include "trace.h"

#define SUSPICIOUS_TRIES	(CEP_EARLY_RESENDS + 1)

/* Nothing that a CEP sends later may overtake its resend. Returns true if that never left. */
static bool cancel_resend(struct cep *cep)
{
	struct cep_resend *resend = cep->resend;

	cep->resend = NULL;
	return resend && cep_resend_cancel(resend);
}

/* A message in the state that asks for it can wait for a handle; any other must leave now. */
static void transmit(struct cep *cep, const struct cep_job *job, bool can_wait)
{
	const struct cep_effects *effects = &job->step.out;
	/* The peer may have moved to the alternate path before this side's consumer knows. */
	bool alternate = cep->heard_on_alternate && cep->conn.has_alternate;
	struct cep_peer *peer = alternate ? cep->alternate_peer : cep->peer;
	struct cep_envelope envelope = {
		.remote_qpn = cep->remote_cm_qpn,
		.flow_label = cep->conn.path.flow_label,
		/* A query is answered on the partition that it came by, whatever it names. */
		.pkey = effects->send == CEP_MSG_SIDR_REP ? cep->packet_pkey : cep->conn.pkey,
		.pkey_index = alternate ? cep->alternate_pkey_index : cep->pkey_index,
		.resend = effects->resend,
	};
	struct cep_msg msg __uninitialized;

	cep_compose(&msg, &cep->conn, &peer->port->adapter, effects);
	if (job->answer) {
		msg.info = job->answer->info;
		msg.info_len = job->answer->info_len;
		msg.qpn = job->answer->qpn;
		msg.qkey = job->answer->qkey;
		msg.ece = job->answer->ece;
		msg.data = job->data;
		msg.data_len = job->len;
	} else if (cep->outgoing && cep->outgoing->message == msg.kind &&
		   (msg.kind != CEP_MSG_APR || msg.reason == CEP_APR_LOADED)) {
		msg.data = cep->outgoing->bytes;
		msg.data_len = cep->outgoing->len;
	}
	if (job->step.input == CEP_IN_TIMER && cep->conn.wait.tries > SUSPICIOUS_TRIES)
		cep_peer_suspect(peer);
	if (can_wait && effects->resend && !alternate && envelope.flow_label)
		envelope.detour = &cep->resend;
	cep_send(peer, &msg, &envelope);
}

static void leave_window(struct cep *cep, const struct cep_step *step)
{
	const struct cep_wait *wait = &cep->conn.wait;
	bool leave = cep->paced.queue && (step->out.answered || !(wait->queued || wait->in_window));

	if (leave || step->out.answered || step->out.lost)
		cep_pacing_settle(cep->peer, leave ? &cep->paced : NULL, step);
}

/* Returns true if the CEP's queued message may go at once. */
static bool enter_window(struct cep *cep)
{
	return cep->conn.wait.queued && !cep->paced.queue &&
	       cep_pacing_enter(cep->peer, &cep->paced, cep->conn.service_id, cep->destroyed);
}

static void set_timer(struct cep *cep, u64 now)
{
	u64 when = cep->conn.wait.timer;

	if (!when) {
		if (timer_delete(&cep->timer))
			cep_put(cep);
		return;
	}
	/* Two more, for the rounding and for the part of this jiffy that has passed. */
	if (!mod_timer(&cep->timer,
		       jiffies + nsecs_to_jiffies((max(when, now) - now) * NSEC_PER_USEC) + 2))
		cep_get(cep);
}

static void take_note(struct cep *cep, const struct cep_step *step)
{
	struct ib_cep_channel *channel = cep->channel;
	const struct cep_effects *effects = &step->out;

	if (effects->repeat)
		cep_count(cep->peer->port, repeats[step->msg->kind]);
	if (effects->unanswered)
		cep_count(cep->peer->port, timeouts[effects->unanswered]);
	if (effects->event == CEP_EVENT_REPLY)
		cep_count_connect(cep->peer->port, effects->took_us);
	else if (effects->took_us && !cep->conn.ib_cm)
		WRITE_ONCE(channel->turnaround_us,
			   cep_turnaround_average(step->turnaround_us, effects->took_us,
						  step->policy));
}

/* Lets go of whatever only the old state needed. */
static void leave_state(struct cep *cep, enum cep_state old)
{
	if (old == CEP_STATE_RESOLVING)
		cep_lookup_leave(cep);
	else if (old == CEP_STATE_LISTEN)
		cep_listener_stop(cep);
	else if (cep->in_backlog)
		cep_backlog_release(cep);
	if (cep->lingering && cep->conn.state == CEP_STATE_IDLE)
		cep_orphan_release(cep);
}

static int run_once(struct cep *cep, struct cep_job *job)
{
	enum cep_state old = cep->conn.state;
	struct cep_step *step = &job->step;
	int err = cep_step(&cep->conn, step);
	bool moved = cep->conn.state != old, slow = false;

	if (err)
		return err;
	if (job->keep) {
		kfree(cep->outgoing);
		cep->outgoing = job->keep;
		job->keep = NULL;
	}
	leave_window(cep, step);
	take_note(cep, step);
	if (unlikely(cep->resend) && (moved || step->out.send || step->out.new_id))
		slow = cancel_resend(cep);
	if (step->out.send)
		transmit(cep, job, !moved && !slow);
	if (step->out.new_id)
		cep_index_assign_id(cep);
	if (cep->outgoing && !cep_may_resend(&cep->conn, cep->outgoing->message)) {
		kfree(cep->outgoing);
		cep->outgoing = NULL;
	}
	if (moved) {
		trace_cep_state(&cep->conn, cep->peer, old, step->out.status);
		leave_state(cep, old);
	}
	if (step->out.event && !cep->destroyed)
		cep_event_post(cep, job);
	return 0;
}

/* Keeps the first step's effects for the caller. */
static void follow_with(struct cep *cep, const struct cep_step *first, enum cep_input input)
{
	struct cep_job job = {
		.step.input = input,
		.step.now = first->now,
		.step.policy = first->policy,
		.step.adapter = first->adapter,
		.step.estimate = first->estimate,
	};

	run_once(cep, &job);
}

/*
 * The caller holds the CEP's lock, and a reference besides the owner's if the CEP
 * is a request that nobody has seen. Returns a call's errno.
 */
int cep_run(struct cep *cep, struct cep_job *job)
{
	struct cep_step *step = &job->step;
	struct cep_conn *conn = &cep->conn;
	u64 timer = conn->wait.timer;
	int err;

	lockdep_assert_held(&cep->lock);
	step->now = cep_now();
	step->orphan = cep->destroyed;
	step->policy = &cep_policy;
	step->turnaround_us = READ_ONCE(cep->channel->turnaround_us);
	if (cep->peer) {
		step->adapter = &cep->peer->port->adapter;
		step->estimate = &cep->peer->estimate;
	}
	if (conn->state == CEP_STATE_IDLE && step->input != CEP_IN_ALTERNATE &&
	    cep_allows(conn, step->input))
		cep_index_assign_id(cep);

	err = run_once(cep, job);
	/* An orphan has nobody to answer a DREQ that crossed its own. */
	if (cep->destroyed && cep_allows(conn, CEP_IN_DESTROY))
		follow_with(cep, step, CEP_IN_DESTROY);
	if (enter_window(cep))
		follow_with(cep, step, CEP_IN_TURN);
	/* A timer that fires may be early, or may have been set again while it awaited the lock. */
	if (conn->wait.timer != timer || step->input == CEP_IN_TIMER)
		set_timer(cep, step->now);
	cep_index_update(cep);
	return err;
}

/* For an input that has no argument. */
int cep_input(struct cep *cep, enum cep_input input)
{
	struct cep_job job = { .step.input = input };

	return cep_run(cep, &job);
}

void cep_feed(struct cep *cep, enum cep_input input)
{
	unsigned long flags;

	spin_lock_irqsave(&cep->lock, flags);
	cep_input(cep, input);
	spin_unlock_irqrestore(&cep->lock, flags);
}

/* Thousands may fire together, which is too much for a soft interrupt. */
void cep_timer_fired(struct timer_list *timer)
{
	struct cep *cep = container_of(timer, struct cep, timer);

	if (!queue_work(cep_timer_wq, &cep->expiry))
		cep_put(cep);
}

void cep_expiry_work(struct work_struct *work)
{
	struct cep *cep = container_of(work, struct cep, expiry);

	cep_feed(cep, CEP_IN_TIMER);
	cep_put(cep);
}

void cep_ticket_hold(struct cep_window_entry *entry)
{
	cep_get(container_of(entry, struct cep, paced));
}

void cep_ticket_granted(struct cep_window_entry *entry)
{
	struct cep *cep = container_of(entry, struct cep, paced);

	spin_lock_irq(&cep->lock);
	/* It may have given the slot back, and even have queued again, before the lock was had. */
	if (entry->queue && list_empty(&entry->node))
		cep_input(cep, CEP_IN_TURN);
	spin_unlock_irq(&cep->lock);
	cep_put(cep);
}
