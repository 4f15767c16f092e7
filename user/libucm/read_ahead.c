// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Events read in bulk. They wait in the channel, and whatever the kernel would
 * have done to them in its own queue is done to them here: they go with their CEP,
 * and follow its context.
 */
#include <stdlib.h>

#include "internal.h"

#define READ_AHEAD_MAX	64

/* An event that has been taken or dropped has the handle zero. */
static struct cep_event *skip_gaps(const struct read_ahead *ahead, struct cep_event *event)
{
	while (event != ahead->end && !event->cep)
		event++;
	return event;
}

#define for_each_buffered(event, ahead)							\
	for (struct cep_event *(event) = skip_gaps(ahead, (ahead)->next);		\
	     (event) != (ahead)->end; (event) = skip_gaps(ahead, (event) + 1))

static bool is_request_to(const struct cep_event *event, uint32_t listener)
{
	return event->flags & CEP_EVENT_NEW_CEP && event->listener == listener;
}

static void drop_events(struct read_ahead *ahead, uint32_t cep)
{
	for_each_buffered(event, ahead)
		if (event->cep == cep)
			event->cep = 0;
}

/* Nobody will hear of the request, so nobody else can end it. */
static void turn_away(struct cep_channel *channel, const struct cep_event *request)
{
	bool sidr = request->type == CEP_EVENT_SIDR_REQUEST;
	struct cep_answer_param answer = {
		.reason = sidr ? CEP_SIDR_NO_SERVICE : CEP_REJ_NO_LISTENER,
	};
	struct cep_command refuse = cep_prepare(sidr ? CEP_OP_SIDR_RESPOND : CEP_OP_REJECT,
						request->cep, &answer, sizeof(answer), NULL, 0);

	kernel_submit(channel, &refuse);
	kernel_destroy(channel, request->cep);
	drop_events(&channel->ahead, request->cep);
}

static void follow_destroy(struct cep_channel *channel, uint32_t cep)
{
	for_each_buffered(event, &channel->ahead) {
		if (event->cep == cep)
			event->cep = 0;
		else if (is_request_to(event, cep))
			turn_away(channel, event);
	}
}

static void relabel_events(struct read_ahead *ahead, uint32_t cep, uint64_t context)
{
	for_each_buffered(event, ahead)
		if (event->cep == cep)
			event->context = context;
}

static void follow_context(struct cep_channel *channel, uint32_t cep, uint64_t context)
{
	for_each_buffered(event, &channel->ahead) {
		if (event->cep == cep) {
			event->context = context;
		} else if (is_request_to(event, cep) && event->context != context) {
			struct cep_command inherit = cep_prepare(CEP_OP_SET_OPTIONS, event->cep,
								 NULL, 0, NULL, 0);

			inherit.flags = CEP_COMMAND_SET_CONTEXT;
			inherit.context = context;
			kernel_submit(channel, &inherit);
			relabel_events(&channel->ahead, event->cep, context);
		}
	}
}

/* For a command that has succeeded. */
void read_ahead_follow(struct cep_channel *channel, const struct cep_command *command)
{
	struct read_ahead *ahead = &channel->ahead;
	bool destroy = command->op == CEP_OP_DESTROY;

	if (!atomic_load(&ahead->room) || command->op == CEP_OP_CREATE ||
	    (!destroy && !(command->flags & CEP_COMMAND_SET_CONTEXT)))
		return;

	pthread_mutex_lock(&ahead->lock);
	if (ahead->filling)
		ahead->overtaken = true;
	else if (destroy)
		follow_destroy(channel, command->cep);
	else
		follow_context(channel, command->cep, command->context);
	pthread_mutex_unlock(&ahead->lock);
}

/* Another thread changed some CEP while the events were on their way. Ask about each. */
static void catch_up(struct cep_channel *channel)
{
	for_each_buffered(event, &channel->ahead) {
		uint32_t cep = event->flags & CEP_EVENT_NEW_CEP ? event->listener : event->cep;
		struct cep_event now;
		int err = cep_describe(channel, cep, &now);

		if (err == -ENOENT)
			follow_destroy(channel, cep);
		else if (!err)
			follow_context(channel, cep, now.context);
	}
}

static bool is_among(const struct cep_event *event, const uint32_t *ceps, size_t num_ceps,
		     bool requests)
{
	for (size_t i = 0; i < num_ceps; i++)
		if (event->cep == ceps[i] || (requests && is_request_to(event, ceps[i])))
			return true;
	return !num_ceps;
}

/* Takes the first event of @ceps, or of any CEP. With @requests a listener stands for its own. */
bool read_ahead_take(struct cep_channel *channel, const uint32_t *ceps, size_t num_ceps,
		     bool requests, struct cep_event *taken)
{
	struct read_ahead *ahead = &channel->ahead;
	bool found = false;

	if (!atomic_load(&ahead->room))
		return false;

	pthread_mutex_lock(&ahead->lock);
	for_each_buffered(event, ahead) {
		found = is_among(event, ceps, num_ceps, requests);
		if (found) {
			*taken = *event;
			event->cep = 0;
			break;
		}
	}
	ahead->next = skip_gaps(ahead, ahead->next);
	pthread_mutex_unlock(&ahead->lock);
	return found;
}

static int count_buffered(const struct read_ahead *ahead)
{
	int count = 0;

	for_each_buffered(event, ahead)
		count++;
	return count;
}

/* Called with the lock, which it drops while it waits. */
static int fill(struct cep_channel *channel, uint64_t timeout_us)
{
	struct read_ahead *ahead = &channel->ahead;
	struct cep_event *room = atomic_load(&ahead->room) ?: malloc(READ_AHEAD_MAX * sizeof(*room));
	int count;

	if (!room)
		return -ENOMEM;
	atomic_store(&ahead->room, room);
	ahead->next = room;
	ahead->end = room;
	ahead->filling = true;
	ahead->overtaken = false;

	pthread_mutex_unlock(&ahead->lock);
	count = kernel_wait(channel, NULL, 0, room, READ_AHEAD_MAX, timeout_us);
	pthread_mutex_lock(&ahead->lock);

	ahead->filling = false;
	if (count < 0)
		return count;
	ahead->end = room + count;
	if (ahead->overtaken)
		catch_up(channel);
	return count;
}

/**
 * cep_read_ahead() - bring many events into the channel, in one system call
 * @channel: the channel
 * @timeout_us: how long to wait for the first: zero to poll, or %CEP_FOREVER
 *
 * Take them with cep_next_event() until it returns 0, and only then poll cep_fd(),
 * which knows nothing of buffered events. In every other way they count as unread:
 * destroying a CEP drops its events, destroying a listener rejects its requests,
 * a new context applies to them, and cep_read(), cep_wait() and the blocking calls
 * take them first. If some are left from the last call, nothing is added.
 *
 * Return: the number of events, at least 1; -ETIME if the time ran out; -EINTR
 * after a signal; -EALREADY if another thread is in this call; -ENOMEM.
 */
int cep_read_ahead(struct cep_channel *channel, uint64_t timeout_us)
{
	struct read_ahead *ahead = &channel->ahead;
	int ret;

	pthread_mutex_lock(&ahead->lock);
	ret = ahead->filling ? -EALREADY : count_buffered(ahead) ?: fill(channel, timeout_us);
	pthread_mutex_unlock(&ahead->lock);
	return ret;
}

/**
 * cep_next_event() - take one of the events that cep_read_ahead() has brought
 * @channel: the channel
 * @event: receives the event
 *
 * Makes no system call. Between two calls the program may destroy any CEP.
 *
 * Return: 1, or 0 if none is left.
 */
int cep_next_event(struct cep_channel *channel, struct cep_event *event)
{
	return read_ahead_take(channel, NULL, 0, true, event);
}
