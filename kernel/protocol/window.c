// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A stalled service looks like loss: it shrinks the window, and holds what is left until its
 * requests time out. So each service also has a credit of its own, which its own answers raise.
 */
#include <linux/minmax.h>

#include "window.h"

/* How far all credits together may overfill a window: half of a peer's receive buffers. */
#define OVERDRAFT_MAX	256

void cep_service_queue_init(struct cep_service_queue *queue)
{
	INIT_LIST_HEAD(&queue->entries);
	INIT_LIST_HEAD(&queue->node);
	queue->in_flight = 0;
	queue->credit = 1;
}

void cep_window_init(struct cep_window *window)
{
	INIT_LIST_HEAD(&window->credited);
	INIT_LIST_HEAD(&window->waiting);
	cep_service_queue_init(&window->orphans);
	window->in_flight = 0;
}

static bool has_credit(const struct cep_window *window, const struct cep_service_queue *queue)
{
	return queue != &window->orphans && queue->in_flight < queue->credit;
}

static bool honours_credit(const struct cep_window *window, u32 size)
{
	return window->in_flight < size + OVERDRAFT_MAX;
}

bool cep_window_has_waiters(const struct cep_window *window)
{
	return !list_empty(&window->credited) || !list_empty(&window->waiting) ||
	       !list_empty(&window->orphans.entries);
}

/* Puts a queue at the end of the list that it now belongs on. */
static void requeue(struct cep_window *window, struct cep_service_queue *queue)
{
	if (list_empty(&queue->entries) || queue == &window->orphans)
		list_del_init(&queue->node);
	else
		list_move_tail(&queue->node, has_credit(window, queue) ? &window->credited :
									 &window->waiting);
}

static void take_slot(struct cep_window *window, struct cep_service_queue *queue)
{
	window->in_flight++;
	queue->in_flight++;
}

/* Returns true if @entry has its slot at once, for which the port too @may_send. */
bool cep_window_enter(struct cep_window *window, u32 size, struct cep_service_queue *queue,
		      struct cep_window_entry *entry, bool may_send)
{
	bool first = list_empty(&queue->entries);

	entry->queue = queue;
	if (may_send && first &&
	    ((has_credit(window, queue) && honours_credit(window, size)) ||
	     (window->in_flight < size && !cep_window_has_waiters(window)))) {
		INIT_LIST_HEAD(&entry->node);
		take_slot(window, queue);
		return true;
	}
	list_add_tail(&entry->node, &queue->entries);
	if (first)
		requeue(window, queue);
	return false;
}

void cep_window_leave(struct cep_window *window, struct cep_window_entry *entry)
{
	struct cep_service_queue *queue = entry->queue;

	if (list_empty(&entry->node)) {
		window->in_flight--;
		queue->in_flight--;
	}
	list_del_init(&entry->node);
	entry->queue = NULL;
	if (list_empty(&queue->entries) || has_credit(window, queue))
		requeue(window, queue);
}

/* These two come just before the entry leaves. */
void cep_window_answered(struct cep_window_entry *entry, const struct cep_policy *policy)
{
	if (entry->queue->credit < policy->window / 4)
		entry->queue->credit++;
}

void cep_window_lost(struct cep_window_entry *entry)
{
	entry->queue->credit = 1;
}

bool cep_window_can_grant(const struct cep_window *window, u32 size)
{
	if (window->in_flight < size)
		return cep_window_has_waiters(window);
	return !list_empty(&window->credited) && honours_credit(window, size);
}

/* Queues move on in batches, since a lone send wakes the workers of both adapters for itself. */
bool cep_window_has_batch(const struct cep_window *window, u32 size)
{
	return cep_window_can_grant(window, size) &&
	       (window->in_flight <= size / 2 || !list_empty(&window->credited));
}

/* Gives a slot to the entry whose turn it is, or returns NULL. */
struct cep_window_entry *cep_window_grant(struct cep_window *window, u32 size)
{
	struct cep_service_queue *queue;
	struct cep_window_entry *entry;

	if (!cep_window_can_grant(window, size))
		return NULL;
	queue = list_first_entry_or_null(&window->credited, struct cep_service_queue, node) ?:
		list_first_entry_or_null(&window->waiting, struct cep_service_queue, node) ?:
		&window->orphans;
	entry = list_first_entry(&queue->entries, struct cep_window_entry, node);
	list_del_init(&entry->node);
	take_slot(window, queue);
	requeue(window, queue);
	return entry;
}
