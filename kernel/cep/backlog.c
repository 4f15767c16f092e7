// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A listener's requests, from their arrival until the consumer answers them.
 * An unseen request belongs to the listener, and ends without any event.
 *
 * Greeters run the first callbacks. One is enough until a callback sleeps, and
 * their fixed number keeps a slow listener from taking every worker.
 */
#include <linux/wait_bit.h>

#include "cep.h"

#define GREETINGS_PER_RUN	64

bool cep_backlog_reserve(struct cep_listener *listener)
{
	return atomic_add_unless(&listener->pending, 1, listener->backlog);
}

static void summon_greeter(struct cep_listener *listener)
{
	unsigned int free = find_first_zero_bit(&listener->busy_greeters, CEP_GREETERS);

	if (listener->greeter_due || free == CEP_GREETERS)
		return;
	listener->greeter_due = true;
	__set_bit(free, &listener->busy_greeters);
	refcount_inc(&listener->refs);
	queue_work(listener->cep->channel->wq, &listener->greeters[free].work);
}

/* A closed listener's requests are turned away by a greeter, with or without a handler. */
static void announce(struct cep_listener *listener)
{
	lockdep_assert_held(&listener->lock);
	if (list_empty(&listener->unseen))
		return;
	if (listener->closed || listener->cep->channel->handler)
		summon_greeter(listener);
	else
		cep_wake(listener->cep);
}

/* @child is locked, and child->listener holds a reference and a reserved place. */
void cep_backlog_add(struct cep *child)
{
	struct cep_listener *listener = child->listener;

	child->in_backlog = true;
	spin_lock(&listener->lock);
	list_add_tail(&child->ticket, &listener->unseen);
	announce(listener);
	spin_unlock(&listener->lock);
}

void cep_backlog_release(struct cep *child)
{
	struct cep_listener *listener = child->listener;

	if (child->unseen) {
		spin_lock(&listener->lock);
		list_del_init(&child->ticket);
		spin_unlock(&listener->lock);
		child->destroyed = true;
		cep_events_drop(child);
		cep_put(child);
	}
	child->in_backlog = false;
	child->listener = NULL;
	atomic_dec(&listener->pending);
	cep_listener_put(listener);
}

void cep_backlog_close(struct cep_listener *listener)
{
	spin_lock(&listener->lock);
	WRITE_ONCE(listener->closed, true);
	announce(listener);
	spin_unlock(&listener->lock);
}

/* Returns a reference. If the listener is *open, a greeting has begun. */
static struct cep *dequeue(struct cep_listener *listener, bool *open)
{
	unsigned long flags;
	struct cep *child;

	spin_lock_irqsave(&listener->lock, flags);
	child = list_first_entry_or_null(&listener->unseen, struct cep, ticket);
	*open = !listener->closed;
	if (child) {
		list_del_init(&cep_get(child)->ticket);
		if (*open)
			atomic_inc(&listener->cep->greetings);
		announce(listener);
	}
	spin_unlock_irqrestore(&listener->lock, flags);
	return child;
}

static void end_greeting(struct cep_listener *listener)
{
	/* Fully ordered: after the callback, and before the test for one who waits for it. */
	atomic_dec_return(&listener->cep->greetings);
	if (READ_ONCE(listener->closed))
		wake_up_var(&listener->cep->greetings);
}

static noinline void turn_away(struct cep *child)
{
	bool sidr = child->conn.state == CEP_STATE_SIDR_REQ_RCVD;
	struct cep_answer_param answer = {
		.reason = sidr ? CEP_SIDR_NO_SERVICE : CEP_REJ_NO_LISTENER,
	};
	struct cep_job job = {
		.step.input = sidr ? CEP_IN_SIDR_RESPOND : CEP_IN_REJECT,
		.step.arg.answer = &answer,
	};

	if (cep_listener_exists_for(child))
		job.step.input = CEP_IN_DISCARD;
	cep_run(child, &job);
}

/* Returns true if the consumer now owns the locked @child, whose first event is in @event. */
static bool hand_over(struct cep *child, struct cep_listener *listener, bool open,
		      struct cep_event *event)
{
	if (!child->destroyed && !open)
		turn_away(child);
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
	if (child->conn.ib_cm)
		cep_backlog_release(child);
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
			end_greeting(listener);
		cep_put(child);
	} while (!taken);
	return child;
}

/* @event is scratch space. */
static bool greet_one(struct cep_greeter *greeter, struct cep_event *event)
{
	struct cep_listener *listener = greeter->listener;
	struct cep *child;
	bool open, taken;

	child = dequeue(listener, &open);
	if (!child)
		return false;

	spin_lock_irq(&child->lock);
	taken = hand_over(child, listener, open, event);
	if (taken) {
		child->delivering = true;
		child->ungreeted = true;
		greeter->greeting = true;
		cep_call_back(child, event);
		greeter->greeting = false;
		child->ungreeted = false;
	}
	if (open)
		end_greeting(listener);
	/* Here rather than in new work, which device removal would not wait for. */
	if (taken)
		cep_deliver(child, event);
	spin_unlock_irq(&child->lock);
	cep_put(child);
	return true;
}

static void greeter_work(struct work_struct *work)
{
	struct cep_greeter *greeter = container_of(work, struct cep_greeter, work);
	struct cep_listener *listener = greeter->listener;
	struct cep_event event;
	int count = 0;

	spin_lock_irq(&listener->lock);
	listener->greeter_due = false;
	spin_unlock_irq(&listener->lock);

	while (count++ < GREETINGS_PER_RUN && greet_one(greeter, &event))
		cond_resched();

	spin_lock_irq(&listener->lock);
	__clear_bit(greeter - listener->greeters, &listener->busy_greeters);
	announce(listener);
	spin_unlock_irq(&listener->lock);
	cep_listener_put(listener);
}

/* Whether the caller is inside the first callback of one of @cep's requests. */
bool cep_is_greeting_for(const struct cep *cep)
{
	struct work_struct *work = current_work();
	struct cep_greeter *greeter;

	if (!work || work->func != greeter_work)
		return false;
	greeter = container_of(work, struct cep_greeter, work);
	return greeter->listener->cep == cep && greeter->greeting;
}

void cep_backlog_init(struct cep_listener *listener)
{
	int i;

	spin_lock_init(&listener->lock);
	INIT_LIST_HEAD(&listener->unseen);
	for (i = 0; i < CEP_GREETERS; i++) {
		INIT_WORK(&listener->greeters[i].work, greeter_work);
		listener->greeters[i].listener = listener;
	}
}
