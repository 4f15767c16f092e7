// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "account.h"
#include "dispatch.h"
#include "engine.h"
#include "failure.h"
#include "index.h"
#include "keepalive.h"
#include "port/counters.h"
#include "port/next_hop.h"
#include "port/pacing.h"
#include "port/sa.h"
#include "port/tx.h"
#include "protocol/compose.h"
#include "trace.h"

#define SUSPICIOUS_TRIES	(CEP_EARLY_RESENDS + 1)
#define EXACT_JIFFIES		62	/* the timer wheel's first level */

/* Thousands of timers may fire together, which is too much for a soft interrupt. */
struct expiry_queue {
	struct llist_head ceps;
	struct work_struct work;
};

static DEFINE_PER_CPU(struct expiry_queue, expiry_queues);

/* No later message may overtake a retransmission. Returns true if that has never left. */
static bool cancel_retransmit(struct cep *cep)
{
	struct cep_retransmit *retransmit = cep->tx.retransmit;

	cep->tx.retransmit = NULL;
	return retransmit && cep_retransmit_cancel(retransmit);
}

/* The subnet manager may have moved either end since the path was found. */
static void update_lids(struct cep_route *path, struct cep_dest *dest)
{
	struct cep_port *port = dest->port;

	if (cep_dest_has_moved(dest))
		path->dlid = READ_ONCE(dest->hop.dlid);
	if (path->slid && path->slid != CEP_LID_PERMISSIVE && READ_ONCE(port->attr.lid) &&
	    !cep_port_has_lid(port, path->slid))
		path->slid = READ_ONCE(port->attr.lid) | cep_port_path_bits(port, path->slid);
}

/* A message in the state that asks for it can wait for a handle; any other must leave now. */
static void transmit(struct cep *cep, const struct cep_transition *trans, bool can_wait)
{
	const struct cep_effects *effects = &trans->step.out;
	/* The peer may have moved to the alternate path before this side's consumer knows. */
	bool alternate = cep->addr.heard_on_alternate && cep->conn.has_alternate;
	struct cep_dest *dest = alternate ? cep->addr.alternate_dest : cep->addr.dest;
	struct cep_send_attr attr = {
		.remote_qpn = cep->addr.remote_cm_qpn,
		.flow_label = cep->conn.path.flow_label,
		/* A query is answered on the partition that it came by, whatever it names. */
		.pkey = effects->send == CEP_MSG_SIDR_REP ? cep->addr.packet_pkey : cep->conn.pkey,
		.pkey_index = alternate ? cep->addr.alternate_pkey_index : cep->addr.pkey_index,
		.resend = effects->resend,
	};
	struct cep_msg msg __uninitialized;

	if (trans->step.input == CEP_IN_TIMER && cep->conn.wait.tries > SUSPICIOUS_TRIES)
		cep_dest_suspect(dest);
	if (effects->send == CEP_MSG_REQ && !dest->port->roce)
		update_lids(&cep->conn.path, cep->addr.dest);
	cep_compose(&msg, &cep->conn, &dest->port->adapter, effects);
	if (trans->answer) {
		msg.info = trans->answer->info;
		msg.info_len = trans->answer->info_len;
		msg.qpn = trans->answer->qpn;
		msg.qkey = trans->answer->qkey;
		msg.ece = trans->answer->ece;
		msg.data = trans->data;
		msg.data_len = trans->len;
	} else if (cep->tx.data && cep->tx.data->message == msg.kind &&
		   (msg.kind != CEP_MSG_APR || msg.reason == CEP_APR_LOADED)) {
		msg.data = cep->tx.data->bytes;
		msg.data_len = cep->tx.data->len;
	}
	/* Most loss is by chance, so the first resend is not worth a handle of its own. */
	if (can_wait && effects->resend && !alternate && attr.flow_label && cep->conn.wait.tries != 2)
		attr.retransmit = &cep->tx.retransmit;
	cep_send(dest, &msg, &attr);
}

static void leave_window(struct cep *cep, const struct cep_step *step)
{
	const struct cep_wait *wait = &cep->conn.wait;
	bool leave = cep->paced && (step->out.answered || !(wait->queued || wait->in_window));

	if (leave || step->out.answered || step->out.lost)
		cep_pacing_settle(cep->addr.dest, leave ? &cep->held.entry : NULL, step);
	if (leave)
		cep->paced = false;
}

/* Returns true if the CEP's queued message may go at once. */
static bool enter_window(struct cep *cep)
{
	if (!cep->conn.wait.queued || cep->paced)
		return false;
	cep->paced = true;
	return cep_pacing_enter(cep->addr.dest, &cep->held.entry, cep->conn.service_id,
				cep->destroyed);
}

static void set_timer(struct cep *cep, u64 now)
{
	u64 when = cep->conn.wait.timer;
	unsigned long delay;

	if (!when) {
		if (timer_delete(&cep->tx.timer))
			cep_put(cep);
		return;
	}
	/* Two more, for the rounding and for the part of this jiffy that has passed. */
	delay = nsecs_to_jiffies((max(when, now) - now) * NSEC_PER_USEC) + 2;
	/* The wheel fires a long timer up to an eighth late, so set it early, and then again. */
	if (delay > EXACT_JIFFIES && cep->conn.state != CEP_STATE_TIMEWAIT)
		delay -= delay / 8;
	if (!mod_timer(&cep->tx.timer, jiffies + delay))
		cep_get(cep);
}

static void account_for(struct cep *cep, const struct cep_step *step)
{
	struct ib_cep_channel *channel = cep->channel;
	const struct cep_effects *effects = &step->out;

	if (effects->repeat)
		cep_count(cep->addr.dest->port, repeats[step->msg->kind]);
	if (step->msg)
		WRITE_ONCE(cep->addr.dest->liveness.heard_at, step->now);
	if (effects->unanswered) {
		cep_count(cep->addr.dest->port, timeouts[effects->unanswered]);
		atomic_inc(&cep->addr.dest->stats.timeouts);
	}
	if (effects->event == CEP_EVENT_REPLY)
		cep_count_connect(cep->addr.dest->port, effects->took_us);
	else if (effects->took_us && !cep_obeys(&cep->conn, EXPLICIT_MRA))
		WRITE_ONCE(channel->turnaround_us,
			   cep_turnaround_average(step->turnaround_us, effects->took_us,
						  step->policy));
}

/* Lets go of whatever only the present state needed. */
void cep_release_state(struct cep *cep)
{
	void (*release)(struct cep *cep) = cep->held.release;

	cep->held.release = NULL;
	if (release)
		release(cep);
}

/* A connect that ran out of time waiting for room says so, rather than blame the peer. */
static void explain_timeout(const struct cep *cep, struct cep_effects *effects)
{
	if (effects->event != CEP_EVENT_FAILED || !effects->unanswered || cep->conn.wait.tries ||
	    READ_ONCE(cep->addr.dest->hop.error) != EXFULL || cep_obeys(&cep->conn, UNCHECKED))
		return;
	effects->status = -EXFULL;
	effects->unanswered = CEP_MSG_NONE;
}

/* A cached path may lead to a LID that is now another node's, which knows no such GID or service. */
static void doubt_path(const struct cep *cep, const struct cep_msg *msg)
{
	bool astray = msg->kind == CEP_MSG_SIDR_REP ? msg->reason == CEP_SIDR_NO_SERVICE :
		      msg->reason == CEP_REJ_BAD_GID || msg->reason == CEP_REJ_BAD_LID ||
		      msg->reason == CEP_REJ_NO_LISTENER;

	if (astray && !cep->addr.dest->port->roce)
		cep_sa_forget(cep->addr.dest->port, cep->conn.path.dgid, cep->conn.path.dlid);
}

static noinline int step_and_note_failure(struct cep *cep, struct cep_step *step)
{
	enum cep_state old = cep->conn.state;
	struct cep_wait wait = cep->conn.wait;
	int err = cep_step(&cep->conn, step);

	if (cep->conn.state != old) {
		cep_note_step(cep, step, old, &wait);
		explain_timeout(cep, &step->out);
		if (step->msg)
			doubt_path(cep, step->msg);
	}
	return err;
}

static int run_once(struct cep *cep, struct cep_transition *trans)
{
	enum cep_state old = cep->conn.state;
	struct cep_step *step = &trans->step;
	int err = cep_input_can_fail(step->input) ? step_and_note_failure(cep, step) :
						    cep_step(&cep->conn, step);
	bool moved = cep->conn.state != old, slow = false;

	if (err)
		return err;
	if (trans->keep) {
		kfree(cep->tx.data);
		cep->tx.data = trans->keep;
		trans->keep = NULL;
	}
	leave_window(cep, step);
	account_for(cep, step);
	if (unlikely(cep->tx.retransmit) && (moved || step->out.send || step->out.new_id))
		slow = cancel_retransmit(cep);
	if (step->out.send)
		transmit(cep, trans, !moved && !slow);
	if (step->out.new_id)
		cep_index_assign_id(cep);
	if (cep->tx.data && !cep_may_resend(&cep->conn, cep->tx.data->message)) {
		kfree(cep->tx.data);
		cep->tx.data = NULL;
	}
	if (moved) {
		trace_cep_state(&cep->conn, cep->addr.dest, old, step->out.status);
		cep_release_state(cep);
		if (cep->orphan && cep->conn.state == CEP_STATE_IDLE)
			cep_orphan_remove(cep);
		if (cep->conn.state == CEP_STATE_ESTABLISHED)
			cep_keepalive_start(cep, step->now);
	}
	if (step->out.event && !cep->destroyed) {
		cep_event_post(cep, step, trans->payload);
		trans->payload = NULL;
		if (!cep->unseen)
			cep_wake(cep);
	}
	return 0;
}

/* Keeps the first step's effects for the caller. */
static void follow_with(struct cep *cep, const struct cep_step *first, enum cep_input input,
			u64 value)
{
	struct cep_transition trans = {
		.step.input = input,
		.step.arg.value = value,
		.step.now = first->now,
		.step.policy = first->policy,
		.step.adapter = first->adapter,
		.step.rtt = first->rtt,
	};

	run_once(cep, &trans);
}

/*
 * The caller holds the CEP's lock, and a reference besides the owner's if the CEP
 * is a request that nobody has seen. Returns a call's errno.
 */
int cep_run(struct cep *cep, struct cep_transition *trans)
{
	struct cep_step *step = &trans->step;
	struct cep_conn *conn = &cep->conn;
	u64 timer = conn->wait.timer;
	int err;

	lockdep_assert_held(&cep->lock);
	step->now = cep_now();
	step->orphan = cep->destroyed;
	step->policy = &cep_policy;
	step->turnaround_us = READ_ONCE(cep->channel->turnaround_us);
	if (cep->addr.dest) {
		step->adapter = &cep->addr.dest->port->adapter;
		step->rtt = cep->destroyed ? &cep->addr.dest->rtt : cep_dest_rtt(cep->addr.dest);
	}
	if (conn->state == CEP_STATE_IDLE && step->input != CEP_IN_ALTERNATE &&
	    cep_allows(conn, step->input)) {
		cep_index_assign_id(cep);
		cep->born = step->now;
	}

	err = run_once(cep, trans);
	if (step->input == CEP_IN_TIMER && conn->state == CEP_STATE_ESTABLISHED &&
	    conn->wait.timer && step->now >= conn->wait.timer) {
		int lost = cep_keepalive_expired(cep, step->now);

		if (lost)
			follow_with(cep, step, CEP_IN_PEER_LOST, -lost);
	}
	/* An orphan has nobody to answer a DREQ that crossed its own. */
	if (cep->destroyed && cep_allows(conn, CEP_IN_DESTROY))
		follow_with(cep, step, CEP_IN_DESTROY, 0);
	if (enter_window(cep))
		follow_with(cep, step, CEP_IN_SEND_GRANT, 0);
	/* A timer that fires may be early, or may have been set again while it awaited the lock. */
	if (conn->wait.timer != timer || step->input == CEP_IN_TIMER)
		set_timer(cep, step->now);
	cep_index_update(cep);
	return err;
}

/* For an input that has no argument. */
int cep_input(struct cep *cep, enum cep_input input)
{
	struct cep_transition trans = { .step.input = input };

	return cep_run(cep, &trans);
}

void cep_feed(struct cep *cep, enum cep_input input)
{
	unsigned long flags;

	spin_lock_irqsave(&cep->lock, flags);
	cep_input(cep, input);
	spin_unlock_irqrestore(&cep->lock, flags);
}

static void timer_fired(struct timer_list *timer)
{
	struct cep *cep = container_of(timer, struct cep, tx.timer);
	struct expiry_queue *queue = this_cpu_ptr(&expiry_queues);

	if (READ_ONCE(cep->tx.expired.next) != &cep->tx.expired)
		cep_put(cep);
	else if (llist_add(&cep->tx.expired, &queue->ceps))
		queue_work(cep_timer_wq, &queue->work);
}

static void expiry_work(struct work_struct *work)
{
	struct expiry_queue *queue = container_of(work, struct expiry_queue, work);
	struct llist_node *oldest = llist_reverse_order(llist_del_all(&queue->ceps));
	struct cep *cep, *next;

	llist_for_each_entry_safe(cep, next, oldest, tx.expired) {
		/* Before the clock is read, so that a timer that finds it queued is not missed. */
		smp_store_mb(cep->tx.expired.next, &cep->tx.expired);
		cep_feed(cep, CEP_IN_TIMER);
		cep_put(cep);
		cond_resched();
	}
}

void cep_engine_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		INIT_WORK(&per_cpu_ptr(&expiry_queues, cpu)->work, expiry_work);
}

void cep_engine_attach(struct cep *cep)
{
	timer_setup(&cep->tx.timer, timer_fired, 0);
	cep->tx.expired.next = &cep->tx.expired;
}

/* A new attempt waits until the last one's final event has been taken. */
int cep_check_start(const struct cep *cep, enum cep_input input)
{
	return cep_allows(&cep->conn, input) &&
	       (cep->conn.state != CEP_STATE_IDLE || !cep->events.count) ? 0 : -EBADFD;
}

void cep_hold_entry(struct cep_window_entry *entry)
{
	cep_get(container_of(entry, struct cep, held.entry));
}

void cep_send_entry(struct cep_window_entry *entry)
{
	struct cep *cep = container_of(entry, struct cep, held.entry);

	spin_lock_irq(&cep->lock);
	/* It may have given the slot back, and even have queued again, before the lock was had. */
	if (cep->paced && list_empty(&entry->node))
		cep_input(cep, CEP_IN_SEND_GRANT);
	spin_unlock_irq(&cep->lock);
	cep_put(cep);
}
