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
	bool incomplete;		/* its data is being fetched */
	char payload[] __attribute__((aligned(8)));
};

TAILQ_HEAD(event_list, event);

/* Guarded by the loop's lock. */
struct event_queue {
	struct env *env;
	struct event_list waiting, taken;
	int fd;				/* -1 until it is asked for */
	uint64_t messages;		/* received and not yet put back, in pieces */
	bool shut;			/* from now on events are dropped */
};

struct event *event_alloc(enum cep_job_event_type type, uint64_t peer_id, size_t payload);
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

static inline bool events_empty(const struct event_queue *queue)
{
	return TAILQ_EMPTY(&queue->waiting);
}

#endif
