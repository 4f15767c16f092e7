// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Events fetched in bulk. They wait in the channel, and whatever the kernel would
 * have done to them in its own queue is done to them here: they go with their CEP,
 * and follow its context.
 */
#include <stdlib.h>

#include "internal.h"

#define FETCH_MAX	64

/* An event that has been taken or dropped has the handle zero. */
#define for_each_fetched(event, fetched)						\
	for (struct cep_event *event = (fetched)->next; event != (fetched)->end; event++)	\
		if (!event->cep) {} else

static bool is_request_to(const struct cep_event *event, uint32_t listener)
{
	return event->flags & CEP_EVENT_NEW_CEP && event->listener == listener;
}

static void drop_events(struct fetched *fetched, uint32_t cep)
{
	for_each_fetched(event, fetched)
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
	drop_events(&channel->fetched, request->cep);
}

static void follow_destroy(struct cep_channel *channel, uint32_t cep)
{
	for_each_fetched(event, &channel->fetched) {
		if (event->cep == cep)
			event->cep = 0;
		else if (is_request_to(event, cep))
			turn_away(channel, event);
	}
}

static void relabel_events(struct fetched *fetched, uint32_t cep, uint64_t context)
{
	for_each_fetched(event, fetched)
		if (event->cep == cep)
			event->context = context;
}

static void follow_context(struct cep_channel *channel, uint32_t cep, uint64_t context)
{
	for_each_fetched(event, &channel->fetched) {
		if (event->cep == cep) {
			event->context = context;
		} else if (is_request_to(event, cep) && event->context != context) {
			struct cep_command inherit = cep_prepare(CEP_OP_SET_OPTIONS, event->cep,
								 NULL, 0, NULL, 0);

			inherit.flags = CEP_COMMAND_SET_CONTEXT;
			inherit.context = context;
			kernel_submit(channel, &inherit);
			relabel_events(&channel->fetched, event->cep, context);
		}
	}
}

/* For a command that has succeeded. */
void fetched_follow(struct cep_channel *channel, const struct cep_command *command)
{
	struct fetched *fetched = &channel->fetched;
	bool destroy = command->op == CEP_OP_DESTROY;

	if (!atomic_load(&fetched->room) || command->op == CEP_OP_CREATE ||
	    (!destroy && !(command->flags & CEP_COMMAND_SET_CONTEXT)))
		return;

	pthread_mutex_lock(&fetched->lock);
	if (fetched->filling)
		fetched->overtaken = true;
	else if (destroy)
		follow_destroy(channel, command->cep);
	else
		follow_context(channel, command->cep, command->context);
	pthread_mutex_unlock(&fetched->lock);
}

/* Another thread changed some CEP while the events were on their way. Ask about each. */
static void catch_up(struct cep_channel *channel)
{
	for_each_fetched(event, &channel->fetched) {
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
bool fetched_take(struct cep_channel *channel, const uint32_t *ceps, size_t num_ceps, bool requests,
		  struct cep_event *taken)
{
	struct fetched *fetched = &channel->fetched;
	bool found = false;

	if (!atomic_load(&fetched->room))
		return false;

	pthread_mutex_lock(&fetched->lock);
	for_each_fetched(event, fetched) {
		found = is_among(event, ceps, num_ceps, requests);
		if (found) {
			*taken = *event;
			event->cep = 0;
			break;
		}
	}
	while (fetched->next != fetched->end && !fetched->next->cep)
		fetched->next++;
	pthread_mutex_unlock(&fetched->lock);
	return found;
}

static int count_fetched(const struct fetched *fetched)
{
	int count = 0;

	for_each_fetched(event, fetched)
		count++;
	return count;
}

/* Called with the lock, which it drops while it waits. */
static int fill(struct cep_channel *channel, uint64_t timeout_us)
{
	struct fetched *fetched = &channel->fetched;
	struct cep_event *room = atomic_load(&fetched->room) ?: malloc(FETCH_MAX * sizeof(*room));
	int count;

	if (!room)
		return -ENOMEM;
	atomic_store(&fetched->room, room);
	fetched->next = room;
	fetched->end = room;
	fetched->filling = true;
	fetched->overtaken = false;

	pthread_mutex_unlock(&fetched->lock);
	count = kernel_wait(channel, NULL, 0, room, FETCH_MAX, timeout_us);
	pthread_mutex_lock(&fetched->lock);

	fetched->filling = false;
	if (count < 0)
		return count;
	fetched->end = room + count;
	if (fetched->overtaken)
		catch_up(channel);
	return count;
}

/**
 * cep_fetch() - bring many events into the channel, in one system call
 * @channel: the channel
 * @timeout_us: how long to wait for the first: zero to poll, or %CEP_FOREVER
 *
 * Take them with cep_next_event() until it returns 0, and only then poll cep_fd(),
 * which knows nothing of fetched events. In every other way they count as unread:
 * destroying a CEP drops its events, destroying a listener rejects its requests,
 * a new context applies to them, and cep_read(), cep_wait() and the blocking calls
 * take them first. If some are left from the last fetch, nothing is added.
 *
 * Return: the number of events, at least 1; -ETIME if the time ran out; -EINTR
 * after a signal; -EALREADY if another thread is in this call; -ENOMEM.
 */
int cep_fetch(struct cep_channel *channel, uint64_t timeout_us)
{
	struct fetched *fetched = &channel->fetched;
	int ret;

	pthread_mutex_lock(&fetched->lock);
	ret = fetched->filling ? -EALREADY : count_fetched(fetched) ?: fill(channel, timeout_us);
	pthread_mutex_unlock(&fetched->lock);
	return ret;
}

/**
 * cep_next_event() - take one of the events that cep_fetch() has brought
 * @channel: the channel
 * @event: receives the event
 *
 * Makes no system call. Between two calls the program may destroy any CEP.
 *
 * Return: 1, or 0 if none is left.
 */
int cep_next_event(struct cep_channel *channel, struct cep_event *event)
{
	return fetched_take(channel, NULL, 0, true, event);
}
