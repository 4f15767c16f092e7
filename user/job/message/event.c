// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <sys/eventfd.h>
#include <unistd.h>

#include "message/event.h"
#include "message/frame.h"

struct event *event_alloc(enum cep_job_event_type type, uint64_t peer_id, size_t payload)
{
	struct event *event = malloc(sizeof(*event) + payload);

	if (event)
		*event = (struct event){ .pub = {
			.size = sizeof(event->pub), .type = type, .peer = peer_id,
			.handle = CEP_JOB_AV_NONE, .message = "",
		} };
	return event;
}

static uint32_t weight(const struct event *event)
{
	return MAX(event->pub.len / PIECE_MAX, 1);
}

void event_charge(struct event *event, uint64_t *account)
{
	if (event->account)
		*event->account -= weight(event);
	if (account)
		*account += weight(event);
	event->account = account;
}

static void event_free(struct event *event)
{
	event_charge(event, NULL);
	if (event->conn)
		conn_put(event->conn);
	free(event);
}

void event_list_free(struct event_list *list)
{
	struct event *event, *next;

	TAILQ_FOREACH_SAFE(event, list, entry, next)
		event_free(event);
	TAILQ_INIT(list);
}

void events_init(struct event_queue *queue, struct env *env)
{
	*queue = (struct event_queue){ .env = env, .fd = -1 };
	TAILQ_INIT(&queue->waiting);
	TAILQ_INIT(&queue->taken);
}

static void update_descriptor(struct event_queue *queue)
{
	eventfd_t count;

	if (queue->fd < 0)
		return;
	if (events_empty(queue))
		eventfd_read(queue->fd, &count);
	else
		eventfd_write(queue->fd, 1);
}

int events_fd(struct event_queue *queue)
{
	if (queue->fd < 0)
		queue->fd = eventfd(!events_empty(queue), EFD_CLOEXEC | EFD_NONBLOCK);
	return queue->fd < 0 ? fail_errno("cannot make the event descriptor") : queue->fd;
}

static bool run_hook(const struct cep_job_hooks *hooks, const struct cep_job_event *event)
{
	void (*hook)(void *context, const struct cep_job_event *event) = NULL;

	if (event->type == CEP_JOB_EVENT_CONNECTED)
		hook = hooks->connected;
	if (event->type == CEP_JOB_EVENT_DISCONNECTED || event->type == CEP_JOB_EVENT_FAILED)
		hook = hooks->closed;
	if (hook)
		hook(hooks->context, event);
	return hook;
}

void events_deliver(struct event_queue *queue, struct event *event)
{
	bool first = events_empty(queue);

	if (run_hook(&queue->env->hooks, &event->pub) || queue->shut) {
		event_free(event);
		return;
	}
	queue->env->loop.wake_waiters = true;
	TAILQ_INSERT_TAIL(&queue->waiting, event, entry);
	if (first)
		update_descriptor(queue);
}

struct event *events_take(struct event_queue *queue)
{
	struct event *event = TAILQ_FIRST(&queue->waiting);

	if (!event)
		return NULL;
	TAILQ_REMOVE(&queue->waiting, event, entry);
	TAILQ_INSERT_TAIL(&queue->taken, event, entry);
	if (events_empty(queue))
		update_descriptor(queue);
	return event;
}

void events_put(struct event_queue *queue, struct event *event)
{
	TAILQ_REMOVE(&queue->taken, event, entry);
	event_free(event);
}

bool events_shut(struct event_queue *queue)
{
	struct event *event;
	bool failed = false;

	TAILQ_FOREACH(event, &queue->waiting, entry)
		failed |= event->pub.status && event->pub.status != -ECANCELED;
	event_list_free(&queue->waiting);
	update_descriptor(queue);
	queue->shut = true;
	return failed;
}

void events_free(struct event_queue *queue)
{
	events_shut(queue);
	event_list_free(&queue->taken);
	if (queue->fd >= 0)
		close(queue->fd);
}
