// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* For consumers without a handler: taking events, and waiting for them. */
#include <linux/poll.h>

#include "backlog.h"
#include "dispatch.h"
#include "event.h"
#include "protocol/outcome.h"

/* Returns the CEP that the event is about. */
static struct cep *take_event(struct cep *cep, struct cep_event *event)
{
	struct cep_listener *listener = NULL;
	struct cep *subject = NULL;
	unsigned long flags;

	spin_lock_irqsave(&cep->lock, flags);
	cep_unready(cep);
	if (cep_event_take(cep, event)) {
		subject = cep;
		if (cep->events.count)
			cep_wake(cep);
	} else if (cep->conn.state == CEP_STATE_LISTEN) {
		listener = cep->held.listener;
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
	cep = list_first_entry_or_null(&channel->ready, struct cep, delivery.node);
	spin_unlock_irqrestore(&channel->lock, flags);
	return cep;
}

/**
 * ib_cep_get_event() - take an event, without waiting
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
		subject = take_event(to_cep(only), event);
	else
		while (!subject && (cep = first_ready(channel)))
			subject = take_event(cep, event);
	return subject ? &subject->public : NULL;
}
EXPORT_SYMBOL(ib_cep_get_event);

/**
 * ib_cep_channel_ready() - whether there may be an event to take
 * @channel: one without a handler
 *
 * Return: true if so. A request can still be withdrawn before it is taken.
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
 * Return: a queue whose sleepers are woken for each event, or one of the exclusive.
 */
wait_queue_head_t *ib_cep_channel_waitqueue(struct ib_cep_channel *channel)
{
	return &channel->readers;
}
EXPORT_SYMBOL(ib_cep_channel_waitqueue);

static int wake_reader(struct wait_queue_entry *entry, unsigned int mode, int flags, void *key)
{
	struct ib_cep_reader *reader = container_of(entry, struct ib_cep_reader, entry);
	struct cep *cep = reader->channel->waking;
	bool wanted = !reader->count && key_to_poll(key) & EPOLLIN;
	size_t i;

	for (i = 0; cep && !wanted && i < reader->count; i++)
		wanted = reader->handles[i] == cep->public.handle;
	return wanted ? woken_wake_function(entry, mode, flags, key) : 0;
}

/**
 * ib_cep_reader_add() - get ready to sleep in wait_woken(), as one of many readers
 * @reader: with its channel and handles filled in
 *
 * An event wakes those that name its CEP, and one of those that take any.
 * Destroying a CEP wakes those that name it.
 */
void ib_cep_reader_add(struct ib_cep_reader *reader)
{
	init_waitqueue_func_entry(&reader->entry, wake_reader);
	reader->entry.private = current;
	if (reader->count)
		add_wait_queue(&reader->channel->readers, &reader->entry);
	else
		add_wait_queue_exclusive(&reader->channel->readers, &reader->entry);
}
EXPORT_SYMBOL(ib_cep_reader_add);

/**
 * ib_cep_reader_remove() - undo ib_cep_reader_add()
 * @reader: the reader, which may have been woken for events that it leaves to the next
 */
void ib_cep_reader_remove(struct ib_cep_reader *reader)
{
	struct ib_cep_channel *channel = reader->channel;

	remove_wait_queue(&channel->readers, &reader->entry);
	if (!reader->count && wq_has_sleeper(&channel->readers) && first_ready(channel))
		wake_up_poll(&channel->readers, EPOLLIN | EPOLLRDNORM);
}
EXPORT_SYMBOL(ib_cep_reader_remove);

static struct ib_cep *get_among(struct ib_cep_channel *channel, struct ib_cep *const *ceps,
				size_t count, struct cep_event *event)
{
	struct ib_cep *subject = count ? NULL : ib_cep_get_event(channel, NULL, event);

	while (count-- && !subject)
		subject = ib_cep_get_event(channel, *ceps++, event);
	return subject;
}

/**
 * ib_cep_wait() - wait for an event of some CEPs, or of any
 * @channel: one without a handler
 * @ceps: where several have events, the first wins. A listener stands for its
 *	new requests too. None may be destroyed meanwhile.
 * @count: how many; zero for every CEP of the channel
 * @event: receives it; other CEPs' events stay queued
 * @timeout_us: zero to poll, or %CEP_FOREVER
 *
 * Return: the CEP that the event is about, or ERR_PTR() of -ETIME, or of -EINTR
 * after a signal.
 */
struct ib_cep *ib_cep_wait(struct ib_cep_channel *channel, struct ib_cep *const *ceps,
			   size_t count, struct cep_event *event, u64 timeout_us)
{
	ktime_t timeout = timeout_us < CEP_TIME_MAX_US ? timeout_us * NSEC_PER_USEC : KTIME_MAX;
	struct ib_cep *subject = NULL;
	int err;

	err = wait_event_interruptible_hrtimeout(channel->readers,
						 (subject = get_among(channel, ceps, count, event)),
						 timeout);
	return subject ?: ERR_PTR(err == -ETIME ? err : -EINTR);
}
EXPORT_SYMBOL(ib_cep_wait);

/**
 * ib_cep_await() - wait for the outcome of a call, and so make it a blocking one
 * @id: a CEP on a channel without a handler, whose call has just succeeded
 * @goal: the event that the call should lead to
 * @event: receives @goal, a failure, or a request that must be answered first
 *
 * Events that only report progress are dropped, and a disconnect request is answered
 * if @goal is %CEP_EVENT_DISCONNECTED. Every step has a deadline, so
 * only a fatal signal ends the wait early, or ib_cep_cancel() from another task.
 *
 * Return: the event's status; but without one and in place of @goal, -ECONNRESET if
 * the peer has disconnected, and -ECANCELED for a final event.
 * Without an event, -EINTR, or -EINVAL for a listener, which needs ib_cep_wait().
 */
int ib_cep_await(struct ib_cep *id, enum cep_event_type goal, struct cep_event *event)
{
	struct ib_cep_channel *channel = to_cep(id)->channel;

	if (ib_cep_state(id) == CEP_STATE_LISTEN)
		return -EINVAL;
	do {
		if (wait_event_killable(channel->readers, ib_cep_get_event(channel, id, event)))
			return -EINTR;
		if (cep_crosses_disconnect(goal, event))
			ib_cep_disconnect(id, CEP_DISCONNECT_ANSWER, NULL, 0);
	} while (!cep_is_outcome(goal, event));
	return cep_outcome_status(goal, event);
}
EXPORT_SYMBOL(ib_cep_await);
