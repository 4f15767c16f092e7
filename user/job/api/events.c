// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Taking events, and giving them back. */
#include "api/handles.h"
#include "message/receive.h"

int cep_job_get_event(struct cep_job *job, const struct cep_job_event **taken, int timeout_ms)
{
	struct event_queue *events = &job->messenger.events;
	uint64_t deadline = deadline_after(timeout_ms);
	int err = job_enter(job);
	struct event *event;

	if (err)
		return err;
	if (events_empty(events) && !job->env.settings.blocking)
		poll_spin(&job->messenger, deadline);
	while (events_empty(events) && loop_wait(&job->env.loop, deadline))
		;
	event = events_take(events);
	if (!event)
		return job_leave(job, fail(-EAGAIN, "no event came in time"));
	if (job->av && event->pub.type == CEP_JOB_EVENT_RECEIVED)
		event->pub.handle = job_peer_handle(job, event->pub.peer);
	*taken = &event->pub;
	return job_leave(job, 0);
}

void cep_job_put_event(struct cep_job *job, const struct cep_job_event *taken)
{
	bool in_hook = loop_lock(&job->env.loop);

	events_put(&job->messenger.events, container_of(taken, struct event, pub));
	receive_resume(&job->messenger);
	if (!in_hook)
		loop_unlock(&job->env.loop);
}

int cep_job_event_fd(struct cep_job *job)
{
	bool in_hook = loop_lock(&job->env.loop);
	int fd = events_fd(&job->messenger.events);

	return in_hook ? fd : job_leave(job, fd);
}
