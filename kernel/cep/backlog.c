// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Accept workers run the first callbacks. One is enough until a callback sleeps, and
 * their fixed number keeps a slow listener from taking every worker of the system.
 */
#include <linux/wait_bit.h>

#include "backlog.h"
#include "dispatch.h"
#include "engine.h"
#include "failure.h"
#include "port/tx.h"
#include "protocol/compose.h"

#define REQUESTS_PER_RUN	64
#define SLOW_US			250000		/* a shorter wait is not worth an MRA */
#define QUEUEING_MAX_US		30000000

bool cep_backlog_reserve(struct cep_listener *listener)
{
	return atomic_add_unless(&listener->backlog.pending, 1, listener->backlog.limit);
}

/* How long a request that has just come is likely to wait, if that is long; otherwise zero. */
u32 cep_backlog_queueing_us(const struct cep_listener *listener)
{
	const struct cep_backlog *backlog = &listener->backlog;
	u32 pending = atomic_read(&backlog->pending), answered = atomic_read(&backlog->answered);
	u64 since = READ_ONCE(backlog->busy_since), time;

	if (listener->whole_device || !pending || !since)
		return 0;
	time = cep_now() - since;
	if (answered)
		time = div_u64(time, answered) * pending;
	return time < SLOW_US ? 0 : min_t(u64, time, QUEUEING_MAX_US);
}

/* The request is dropped. Its sender tries again, and less often if the queue is slow to drain. */
void cep_backlog_overflow(const struct cep_request *request, const struct cep_listener *listener)
{
	u32 queueing_us = cep_backlog_queueing_us(listener);
	struct cep_packet *packet = request->packet;
	struct cep_msg answer;

	cep_packet_drop(packet, CEP_DROP_BACKLOG);
	cep_note_request(request, listener, CEP_CAUSE_BACKLOG, 0);
	if (!queueing_us || packet->msg.kind != CEP_MSG_REQ)
		return;
	cep_compose_deferral(&answer, &packet->msg, queueing_us);
	cep_send_answer(packet, request->binding.dest, &answer);
}

static void start_worker(struct cep_listener *listener)
{
	struct cep_backlog *backlog = &listener->backlog;
	unsigned int free = find_first_zero_bit(&backlog->busy_workers, CEP_ACCEPT_WORKERS);

	if (backlog->worker_due || free == CEP_ACCEPT_WORKERS)
		return;
	backlog->worker_due = true;
	__set_bit(free, &backlog->busy_workers);
	refcount_inc(&listener->refs);
	queue_work(listener->cep->channel->wq, &backlog->workers[free].work);
}

/* A closed listener's requests are refused by a worker, with or without a handler. */
static void announce(struct cep_listener *listener)
{
	lockdep_assert_held(&listener->backlog.lock);
	if (list_empty(&listener->backlog.unseen))
		return;
	if (listener->backlog.closed || listener->cep->channel->handler)
		start_worker(listener);
	else
		cep_wake(listener->cep);
}

static void leave_backlog(struct cep *child)
{
	struct cep_listener *listener = child->held.listener;

	if (child->unseen) {
		spin_lock(&listener->backlog.lock);
		list_del_init(&child->held.node);
		spin_unlock(&listener->backlog.lock);
		child->destroyed = true;
		cep_events_drop(child);
		cep_put(child);
	}
	child->held.listener = NULL;
	atomic_inc(&listener->backlog.answered);
	if (atomic_dec_and_test(&listener->backlog.pending))
		WRITE_ONCE(listener->backlog.busy_since, 0);
	cep_listener_put(listener);
}

static void leave_consumers_backlog(struct cep *child)
{
	atomic_dec(&child->held.listener->backlog.handed_on);
	cep_listener_put(child->held.listener);
	child->held.listener = NULL;
}

/* @child is locked, and child->held.listener holds a reference and a reserved place. */
void cep_backlog_add(struct cep *child)
{
	struct cep_listener *listener = child->held.listener;

	child->held.release = leave_backlog;
	spin_lock(&listener->backlog.lock);
	if (!READ_ONCE(listener->backlog.busy_since)) {
		atomic_set(&listener->backlog.answered, 0);
		WRITE_ONCE(listener->backlog.busy_since, child->born);
	}
	list_add_tail(&child->held.node, &listener->backlog.unseen);
	announce(listener);
	spin_unlock(&listener->backlog.lock);
}

void cep_backlog_close(struct cep_listener *listener)
{
	spin_lock(&listener->backlog.lock);
	WRITE_ONCE(listener->backlog.closed, true);
	announce(listener);
	spin_unlock(&listener->backlog.lock);
}

/* Returns a reference. If the listener is *open, a first callback is counted as running. */
static struct cep *dequeue(struct cep_listener *listener, bool *open)
{
	unsigned long flags;
	struct cep *child;

	spin_lock_irqsave(&listener->backlog.lock, flags);
	child = list_first_entry_or_null(&listener->backlog.unseen, struct cep, held.node);
	*open = !listener->backlog.closed;
	if (child) {
		list_del_init(&cep_get(child)->held.node);
		if (*open)
			atomic_inc(&listener->cep->delivery.first_callbacks);
		announce(listener);
	}
	spin_unlock_irqrestore(&listener->backlog.lock, flags);
	return child;
}

static void end_first_callback(struct cep_listener *listener)
{
	/* Fully ordered: after the callback, and before the test for one who waits for it. */
	atomic_dec_return(&listener->cep->delivery.first_callbacks);
	if (READ_ONCE(listener->backlog.closed))
		wake_up_var(&listener->cep->delivery.first_callbacks);
}

static noinline void refuse_unseen(struct cep *child)
{
	bool sidr = child->conn.state == CEP_STATE_SIDR_REQ_RCVD;
	struct cep_answer_param answer = {
		.reason = sidr ? CEP_SIDR_NO_SERVICE : CEP_REJ_NO_LISTENER,
	};
	struct cep_transition trans = {
		.step.input = sidr ? CEP_IN_SIDR_RESPOND : CEP_IN_REJECT,
		.step.arg.answer = &answer,
	};

	if (cep_listener_exists_for(child))
		trans.step.input = CEP_IN_DISCARD;
	cep_run(child, &trans);
}

/* Returns true if the consumer now owns the locked @child, whose first event is in @event. */
static bool hand_over(struct cep *child, struct cep_listener *listener, bool open,
		      struct cep_event *event)
{
	if (!child->destroyed && !open)
		refuse_unseen(child);
	else if (!child->destroyed && cep_now() > child->conn.wait.deadline)
		cep_input(child, CEP_IN_DISCARD);
	if (child->destroyed)
		return false;

	child->unseen = false;
	child->public.context64 = READ_ONCE(listener->cep->public.context64);
	cep_event_take(child, event);
	event->flags |= CEP_EVENT_NEW_CEP;
	event->listener = listener->cep->public.handle;
	/* ib_cm's users keep backlogs of their own. */
	if (cep_obeys(&child->conn, WHOLE_DEVICE)) {
		atomic_inc(&listener->backlog.handed_on);
		atomic_dec(&listener->backlog.pending);
		child->held.release = leave_consumers_backlog;
	}
	return true;
}

/* For a channel without a handler. */
struct cep *cep_backlog_take(struct cep_listener *listener, struct cep_event *event)
{
	unsigned long flags;
	struct cep *child;
	bool open, taken;

	do {
		child = dequeue(listener, &open);
		if (!child)
			return NULL;

		spin_lock_irqsave(&child->lock, flags);
		taken = hand_over(child, listener, open, event);
		spin_unlock_irqrestore(&child->lock, flags);
		if (open)
			end_first_callback(listener);
		cep_put(child);
	} while (!taken);
	return child;
}

/* @event is scratch space. */
static bool accept_one(struct cep_accept_worker *worker, struct cep_event *event)
{
	struct cep_listener *listener = worker->listener;
	struct cep *child;
	bool open, taken;

	child = dequeue(listener, &open);
	if (!child)
		return false;

	spin_lock_irq(&child->lock);
	taken = hand_over(child, listener, open, event);
	if (taken) {
		child->delivery.running = true;
		child->delivery.first = true;
		worker->in_callback = true;
		cep_call_back(child, event);
		worker->in_callback = false;
		child->delivery.first = false;
	}
	if (open)
		end_first_callback(listener);
	/* Here rather than in new work, which device removal would not wait for. */
	if (taken)
		cep_deliver(child, event);
	spin_unlock_irq(&child->lock);
	cep_put(child);
	return true;
}

static void accept_work(struct work_struct *work)
{
	struct cep_accept_worker *worker = container_of(work, struct cep_accept_worker, work);
	struct cep_listener *listener = worker->listener;
	struct cep_event event __uninitialized;
	int count = 0;

	spin_lock_irq(&listener->backlog.lock);
	listener->backlog.worker_due = false;
	spin_unlock_irq(&listener->backlog.lock);

	while (count++ < REQUESTS_PER_RUN && accept_one(worker, &event))
		cond_resched();

	spin_lock_irq(&listener->backlog.lock);
	__clear_bit(worker - listener->backlog.workers, &listener->backlog.busy_workers);
	announce(listener);
	spin_unlock_irq(&listener->backlog.lock);
	cep_listener_put(listener);
}

/* Whether the caller is inside the first callback of one of @cep's requests. */
bool cep_in_first_callback_of(const struct cep *cep)
{
	struct work_struct *work = current_work();
	struct cep_accept_worker *worker;

	if (!work || work->func != accept_work)
		return false;
	worker = container_of(work, struct cep_accept_worker, work);
	return worker->listener->cep == cep && worker->in_callback;
}

void cep_backlog_init(struct cep_listener *listener)
{
	int i;

	spin_lock_init(&listener->backlog.lock);
	INIT_LIST_HEAD(&listener->backlog.unseen);
	for (i = 0; i < CEP_ACCEPT_WORKERS; i++) {
		INIT_WORK(&listener->backlog.workers[i].work, accept_work);
		listener->backlog.workers[i].listener = listener;
	}
}
