/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A destination's window of unanswered requests, and the order in which its
 * services get room in it. Pure bookkeeping: the caller locks and allocates.
 */
#ifndef CEP_WINDOW_H
#define CEP_WINDOW_H

#include <linux/list.h>

#include "rtt.h"

/* One service's requests. */
struct cep_service_queue {
	struct list_head entries;	/* that wait, oldest first */
	struct list_head node;		/* on one of the window's lists, while any waits */
	u16 in_flight;
	u16 credit;			/* so many may be in flight even if the window is full */
};

struct cep_window {
	struct list_head credited;	/* queues with entries, and credit to spare */
	struct list_head waiting;	/* the other queues with entries, in turn */
	struct cep_service_queue orphans;	/* on neither list, and served last */
	u32 in_flight;
};

/* A request's place in a queue or, once off the list, its slot. */
struct cep_window_entry {
	struct list_head node;
	struct cep_service_queue *queue;	/* NULL outside the window */
};

static inline bool cep_service_queue_is_unused(const struct cep_service_queue *queue)
{
	return !queue->in_flight && list_empty(&queue->entries);
}

/* @size is the window's present size, from cep_window_size(). */
void cep_window_init(struct cep_window *window);
void cep_service_queue_init(struct cep_service_queue *queue);
bool cep_window_enter(struct cep_window *window, u32 size, struct cep_service_queue *queue,
		      struct cep_window_entry *entry, bool may_send);
void cep_window_leave(struct cep_window *window, struct cep_window_entry *entry);
void cep_window_answered(struct cep_window_entry *entry, const struct cep_policy *policy);
void cep_window_lost(struct cep_window_entry *entry);
bool cep_window_has_waiters(const struct cep_window *window);
bool cep_window_can_grant(const struct cep_window *window, u32 size);
bool cep_window_has_batch(const struct cep_window *window, u32 size);
struct cep_window_entry *cep_window_grant(struct cep_window *window, u32 size);

#endif
