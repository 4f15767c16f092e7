// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The queue of events for the caller. */
#include <sched.h>
#include <sys/eventfd.h>

#include "job.h"

struct event *event_alloc(enum cep_job_event_type type, uint64_t id, size_t payload)
{
	struct event *event = malloc(sizeof(*event) + payload);

	if (event)
		*event = (struct event){ .pub = {
			.size = sizeof(event->pub), .type = type, .peer = id,
			.handle = CEP_JOB_AV_NONE, .message = "",
		} };
	return event;
}

static void event_free(struct event *event)
{
	if (event->conn)
		conn_retire(event->conn);
	free(event);
}

static void update_descriptor(struct cep_job *job)
{
	eventfd_t count;

	if (job->event_fd < 0)
		return;
	if (TAILQ_EMPTY(&job->events))
		eventfd_read(job->event_fd, &count);
	else
		eventfd_write(job->event_fd, 1);
}

static bool call_hook(const struct cep_job_hooks *hooks, const struct cep_job_event *event)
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

void event_deliver(struct cep_job *job, struct event *event)
{
	bool first = TAILQ_EMPTY(&job->events);

	if (call_hook(&job->hooks, &event->pub) || job->state == JOB_FINALIZING) {
		event_free(event);
		return;
	}
	job->inbox += event->pub.type == CEP_JOB_EVENT_RECEIVED;
	job->env.loop.wake_waiters = true;
	TAILQ_INSERT_TAIL(&job->events, event, entry);
	if (first)
		update_descriptor(job);
}

void events_discard(struct cep_job *job, struct event_list *list)
{
	struct event *event, *next;

	TAILQ_FOREACH_SAFE(event, list, entry, next)
		event_free(event);
	TAILQ_INIT(list);
	if (list == &job->events)
		update_descriptor(job);
}

static void spin(struct cep_job *job, uint64_t deadline)
{
	job->spinners++;
	for (completions_drain(job); TAILQ_EMPTY(&job->events) && now_ms() < deadline;
	     completions_drain(job)) {
		loop_unlock(&job->env.loop);
		sched_yield();
		loop_lock(&job->env.loop);
	}
	job->spinners--;
	completions_arm(job);
}

/* The sender's record is fetched once, here, where the launcher may be called. */
static uint64_t sender_handle(struct cep_job *job, uint64_t id)
{
	struct cep_job_addr addr = { .size = sizeof(addr) };
	uint64_t handle = CEP_JOB_AV_NONE;
	struct peer *peer;
	int err = peer_get(job, id, &peer);

	if (!err && !peer->addr.size) {
		loop_unlock(&job->env.loop);
		err = cep_job_peer_addr(job, id, &addr);
		loop_lock(&job->env.loop);
		err = err ?: peer_get(job, id, &peer);
		if (!err)
			peer->addr = addr;
	}
	if (!err && job->av)
		cep_job_av_reverse(job->av, &peer->addr, &handle);
	return handle;
}

int cep_job_get_event(struct cep_job *job, const struct cep_job_event **taken, int timeout_ms)
{
	uint64_t deadline = deadline_after(timeout_ms);
	int err = job_enter(job);
	struct event *event;

	if (err)
		return err;
	if (TAILQ_EMPTY(&job->events) && !job->env.settings.blocking)
		spin(job, deadline);
	while (TAILQ_EMPTY(&job->events) && loop_wait(&job->env.loop, deadline))
		;
	event = TAILQ_FIRST(&job->events);
	if (!event)
		return job_leave(job, fail(-EAGAIN, "no event came in time"));
	TAILQ_REMOVE(&job->events, event, entry);
	TAILQ_INSERT_TAIL(&job->taken, event, entry);
	if (TAILQ_EMPTY(&job->events))
		update_descriptor(job);
	if (job->av && event->pub.type == CEP_JOB_EVENT_RECEIVED)
		event->pub.handle = sender_handle(job, event->pub.peer);
	*taken = &event->pub;
	return job_leave(job, 0);
}

void cep_job_put_event(struct cep_job *job, const struct cep_job_event *taken)
{
	struct event *event = container_of(taken, struct event, pub);
	bool in_hook = loop_lock(&job->env.loop);

	TAILQ_REMOVE(&job->taken, event, entry);
	job->inbox -= taken->type == CEP_JOB_EVENT_RECEIVED;
	event_free(event);
	receive_resume(job);
	if (!in_hook)
		loop_unlock(&job->env.loop);
}

int cep_job_event_fd(struct cep_job *job)
{
	bool in_hook = loop_lock(&job->env.loop);
	int fd;

	if (job->event_fd < 0)
		job->event_fd = eventfd(!TAILQ_EMPTY(&job->events), EFD_CLOEXEC | EFD_NONBLOCK);
	fd = job->event_fd < 0 ? fail_errno("cannot make the event descriptor") : job->event_fd;
	return in_hook ? fd : job_leave(job, fd);
}
