/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The queue of events for the program. */
#ifndef JOB_MESSAGE_EVENT_H
#define JOB_MESSAGE_EVENT_H

#include "conn/conn.h"

/* An event, and before that a message on its way in or out. */
struct event {
	struct cep_job_event pub;

	TAILQ_ENTRY(event) entry;
	struct conn *conn;		/* a closed connection that lives as long as this */
	struct cep_job_offer *offer;	/* parked, and then the payload is only the header */
	uint64_t *account;		/* in which a message counts */
	bool incomplete;		/* its data is being fetched */
	char payload[] __attribute__((aligned(8)));
};

TAILQ_HEAD(event_list, event);

/* Guarded by the loop's lock. */
struct event_queue {
	struct env *env;
	struct event_list waiting, taken;
	int fd;				/* -1 until it is asked for */
	/* Received and not yet put back, in pieces: what came unasked, and what was offered. */
	uint64_t pushed, fetched;
	bool shut;			/* from now on events are dropped */
};

struct event *event_alloc(enum cep_job_event_type type, uint64_t peer_id, size_t payload);
/* Takes it out of any other. */
void event_charge(struct event *event, uint64_t *account);
void event_list_free(struct event_list *list);

void events_init(struct event_queue *queue, struct env *env);
/* Queues the event, or hands it to its hook. Either way it is no longer the caller's. */
void events_deliver(struct event_queue *queue, struct event *event);
struct event *events_take(struct event_queue *queue);
void events_put(struct event_queue *queue, struct event *event);
int events_fd(struct event_queue *queue);
/* Drops all that wait, and all later ones. Returns whether one of them told of a failure. */
bool events_shut(struct event_queue *queue);
void events_free(struct event_queue *queue);

static inline bool event_holds(size_t header_len, uint64_t len)
{
	return len <= MIN(UINT32_MAX, SIZE_MAX / 2) - header_len;
}

static inline bool events_empty(const struct event_queue *queue)
{
	return TAILQ_EMPTY(&queue->waiting);
}

static inline bool events_full(const struct event_queue *queue)
{
	return queue->pushed + queue->fetched >= (uint32_t)queue->env->settings.inbox_limit &&
	       !queue->shut;
}

static inline bool events_overflow(const struct event_queue *queue)
{
	return queue->pushed >= (uint32_t)queue->env->settings.inbox_limit && !queue->shut;
}

#endif
