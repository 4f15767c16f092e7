// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Bringing events to the consumer: to its handler, or to where it fetches them. */
#include <linux/poll.h>
#include <linux/wait_bit.h>

#include "cep.h"

/* The caller holds the CEP's lock, or that of its open listener. */
void cep_wake(struct cep *cep)
{
	struct ib_cep_channel *channel = cep->channel;

	if (channel->handler) {
		if (!cep->delivering)
			queue_work(channel->wq, &cep_get(cep)->delivery);
		cep->delivering = true;
		return;
	}
	spin_lock(&channel->lock);
	if (list_empty(&cep->ready))
		list_add_tail(&cep->ready, &channel->ready);
	spin_unlock(&channel->lock);
	if (wq_has_sleeper(&channel->readers))
		wake_up_interruptible_poll(&channel->readers, EPOLLIN | EPOLLRDNORM);
}

void cep_unready(struct cep *cep)
{
	if (cep->channel->handler)
		return;
	spin_lock(&cep->channel->lock);
	list_del_init(&cep->ready);
	spin_unlock(&cep->channel->lock);
}

/* Called and returns with the CEP locked, but drops the lock meanwhile. */
void cep_call_back(struct cep *cep, struct cep_event *event)
	__must_hold(&cep->lock)
{
	cep->caller = current;
	spin_unlock_irq(&cep->lock);
	cep->channel->handler(&cep->public, event);
	spin_lock_irq(&cep->lock);
	WRITE_ONCE(cep->caller, NULL);
	if (cep->destroyed) {
		/* Orders the store above before the test for a waiter. */
		smp_mb();
		wake_up_var(&cep->caller);
	}
}

/* Empties the queue of a CEP that is marked as delivering. @event is scratch space. */
void cep_deliver(struct cep *cep, struct cep_event *event)
{
	while (cep_event_take(cep, event))
		cep_call_back(cep, event);
	cep->delivering = false;
}

void cep_delivery_work(struct work_struct *work)
{
	struct cep *cep = container_of(work, struct cep, delivery);
	struct cep_event event;

	spin_lock_irq(&cep->lock);
	cep_deliver(cep, &event);
	spin_unlock_irq(&cep->lock);
	cep_put(cep);
}

/* Not for work that has yet to start: that may be queued behind the caller. */
void cep_wait_for_callbacks(struct cep *cep)
{
	int own = cep_is_greeting_for(cep);

	if (READ_ONCE(cep->caller) != current)
		wait_var_event(&cep->caller, !READ_ONCE(cep->caller));
	wait_var_event(&cep->greetings, atomic_read(&cep->greetings) <= own);
}

/* Returns the CEP that the event is about. */
static struct cep *fetch(struct cep *cep, struct cep_event *event)
{
	struct cep_listener *listener = NULL;
	struct cep *subject = NULL;
	unsigned long flags;

	spin_lock_irqsave(&cep->lock, flags);
	cep_unready(cep);
	if (cep_event_take(cep, event)) {
		subject = cep;
		if (cep->nr_notices)
			cep_wake(cep);
	} else if (cep->conn.state == CEP_STATE_LISTEN) {
		listener = cep->listener;
		refcount_inc(&listener->refs);
	}
	spin_unlock_irqrestore(&cep->lock, flags);

	if (listener) {
		subject = cep_backlog_take(listener, event);
		cep_listener_put(listener);
	}
	return subject;
}

static struct cep *first_ready(struct ib_cep_channel *channel)
{
	unsigned long flags;
	struct cep *cep;

	spin_lock_irqsave(&channel->lock, flags);
	cep = list_first_entry_or_null(&channel->ready, struct cep, ready);
	spin_unlock_irqrestore(&channel->lock, flags);
	return cep;
}

/**
 * ib_cep_get_event() - fetch an event, without waiting
 * @channel: one without a handler
 * @only: take only this CEP's events, or this listener's requests; NULL for any
 * @event: receives it
 *
 * The caller keeps this call and ib_cep_destroy() on the same channel apart.
 *
 * Return: the CEP that the event is about, or NULL if there is none.
 */
struct ib_cep *ib_cep_get_event(struct ib_cep_channel *channel, struct ib_cep *only,
				struct cep_event *event)
{
	struct cep *cep, *subject = NULL;

	if (only)
		subject = fetch(to_cep(only), event);
	else
		while (!subject && (cep = first_ready(channel)))
			subject = fetch(cep, event);
	return subject ? &subject->public : NULL;
}
EXPORT_SYMBOL(ib_cep_get_event);

/**
 * ib_cep_channel_ready() - whether there may be an event to fetch
 * @channel: one without a handler
 *
 * Return: true if so. A request can still be withdrawn before it is fetched.
 */
bool ib_cep_channel_ready(struct ib_cep_channel *channel)
{
	return first_ready(channel);
}
EXPORT_SYMBOL(ib_cep_channel_ready);

/**
 * ib_cep_channel_waitqueue() - where to wait for events
 * @channel: one without a handler
 *
 * Return: a queue whose interruptible sleepers are woken for each event.
 */
wait_queue_head_t *ib_cep_channel_waitqueue(struct ib_cep_channel *channel)
{
	return &channel->readers;
}
EXPORT_SYMBOL(ib_cep_channel_waitqueue);
