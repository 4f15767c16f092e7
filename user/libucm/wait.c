// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Waiting for events: on many CEPs, through callbacks, and in blocking calls. */
#include <stdbool.h>

#include "internal.h"
#include "../../kernel/protocol/outcome.h"

/* So that a stream of events cannot keep cep_dispatch() from returning. */
#define DISPATCH_BUDGET	64

/**
 * cep_wait() - wait for an event of some CEPs, or of any
 * @channel: the channel
 * @ceps: the handles; a listener stands for its new requests too
 * @num_ceps: at most %CEP_BATCH_MAX; zero for every CEP of the channel
 * @events: room for the event
 * @max_events: at least 1
 * @timeout_us: zero to poll, or %CEP_FOREVER
 *
 * Gives one event, as cep_read() does. Other CEPs' events stay queued.
 *
 * Return: 1; -ETIME if the time ran out; -EINTR after a signal's handler has run, or
 * with a finite time after any signal, in which case call again;
 * -ENOENT if a handle does not exist or is destroyed meanwhile.
 */
int cep_wait(struct cep_channel *channel, const uint32_t *ceps, size_t num_ceps,
	     struct cep_event *events, size_t max_events, uint64_t timeout_us)
{
	if (!max_events)
		return -EINVAL;
	if (read_ahead_take(channel, ceps, num_ceps, true, events))
		return 1;
	return kernel_wait(channel, ceps, num_ceps, events, 1, timeout_us);
}

/**
 * cep_dispatch() - run the callbacks of waiting events
 * @channel: a channel whose CEPs each have a &struct cep_callback as their
 *	context. Events of a CEP whose context is NULL are dropped.
 * @timeout_us: how long to wait for the first event: zero to poll, or %CEP_FOREVER
 *
 * Callbacks run in the calling thread. Each event is read after the previous
 * callback has returned, so a callback may destroy and free any CEP, its own
 * included. It may not close the channel.
 *
 * Return: the number of events handled, at least 1; or an error of cep_wait().
 */
int cep_dispatch(struct cep_channel *channel, uint64_t timeout_us)
{
	struct cep_callback *callback;
	struct cep_event event;
	int handled, ret;

	for (handled = 0; handled < DISPATCH_BUDGET; handled++) {
		ret = cep_wait(channel, NULL, 0, &event, 1, handled ? 0 : timeout_us);
		if (ret < 0)
			return handled ?: ret;

		callback = cep_event_context(&event);
		if (callback)
			callback->handler(channel, callback, &event);
	}
	return handled;
}

/* The event that a command is meant to bring about; none if there is nothing to wait for. */
static enum cep_event_type goal_of(enum cep_op op)
{
	static const uint8_t goals[] = {
		[CEP_OP_RESOLVE]	= CEP_EVENT_RESOLVED,
		[CEP_OP_CONNECT]	= CEP_EVENT_REPLY,
		[CEP_OP_ACCEPT]		= CEP_EVENT_ESTABLISHED,
		[CEP_OP_CONFIRM]	= CEP_EVENT_ESTABLISHED,
		[CEP_OP_ESTABLISH]	= CEP_EVENT_ESTABLISHED,
		[CEP_OP_DISCONNECT]	= CEP_EVENT_DISCONNECTED,
		[CEP_OP_REJECT]		= CEP_EVENT_CLOSED,
		[CEP_OP_DISCARD]	= CEP_EVENT_CLOSED,
		[CEP_OP_CANCEL]		= CEP_EVENT_CLOSED,
		[CEP_OP_SIDR_RESPOND]	= CEP_EVENT_CLOSED,
		[CEP_OP_SIDR_QUERY]	= CEP_EVENT_SIDR_REPLY,
		[CEP_OP_SET_ALTERNATE]	= CEP_EVENT_ALTERNATE_REPLY,
	};

	return op < ARRAY_SIZE(goals) ? goals[op] : CEP_EVENT_NONE;
}

static void answer_crossed_disconnect(struct cep_channel *channel, uint32_t cep)
{
	struct cep_command command = cep_prepare(CEP_OP_DISCONNECT, cep, NULL, 0, NULL, 0);

	command.value = CEP_DISCONNECT_ANSWER;
	/* This fails if the request has been answered already, which is just as good. */
	cep_submit(channel, &command);
}

static int fail_without_event(struct cep_event *event, uint32_t cep, int err)
{
	*event = (struct cep_event) { .size = sizeof(*event), .cep = cep, .status = err };
	return err;
}

/* Before a connect an alternate path is only noted, and no event follows. */
static bool only_notes_path(struct cep_channel *channel, enum cep_op op, uint32_t cep)
{
	struct cep_event now;

	return op == CEP_OP_SET_ALTERNATE && !cep_describe(channel, cep, &now) &&
	       (now.state == CEP_STATE_IDLE || now.state == CEP_STATE_RESOLVED);
}

/* Returns the command's error. Leaves in @took the result of the first wait, or -EINTR. */
static int submit_and_wait(struct cep_channel *channel, const struct cep_command *command,
			   struct cep_event *event, int *took)
{
	struct cep_wait_param wait = wait_param(&command->cep, 1, event, 1, CEP_FOREVER);
	struct cep_command commands[2] = {
		*command, cep_prepare(CEP_OP_WAIT, 0, &wait, sizeof(wait), NULL, 0),
	};
	int ret;

	/* Buffered events come before the kernel's. */
	*took = -EINTR;
	if (atomic_load(&channel->ahead.room))
		return cep_submit(channel, &commands[0]);

	commands[1].flags = CEP_COMMAND_LINKED;
	ret = cep_submit_batch(channel, commands, ARRAY_SIZE(commands));
	*took = commands[1].out_status;
	return ret < 0 ? ret : commands[0].out_status;
}

/**
 * cep_call_wait() - run one command, and wait for its outcome
 * @channel: the channel
 * @op: a command that leads to an event
 * @cep: its CEP, whose events no other thread may be taking
 * @param: its structure, or NULL
 * @param_size: the size of @param
 * @data: private data, or NULL
 * @len: its length
 * @event: receives the outcome. If the command itself fails, the type is
 *	%CEP_EVENT_NONE and the status is the error, so cep_explain() always works.
 *
 * Usually one system call. The CEP's events before the outcome, such as
 * %CEP_EVENT_DELAYED, are dropped; other CEPs' events stay queued. Signals do not
 * end the wait, since every step has a deadline. To end it early, call
 * cep_cancel() from a signal handler or another thread. An alternate path that is
 * set before a connect needs no answer: the call returns at once, with what
 * cep_describe() gives.
 *
 * Return: the command's error, or else the event's status; but -ECONNRESET if a
 * disconnect overtook the outcome, -ECANCELED once a cancelled accept has left
 * timewait, and -EINVAL for a command that never leads to an event.
 */
int cep_call_wait(struct cep_channel *channel, enum cep_op op, uint32_t cep, const void *param,
		  size_t param_size, const void *data, size_t len, struct cep_event *event)
{
	enum cep_event_type goal = goal_of(op);
	struct cep_command command;
	struct param_copy copy;
	int err, ret = 0;

	err = goal == CEP_EVENT_NONE ? -EINVAL :
	      prepare_copy(&command, &copy, op, cep, param, param_size, data, len);
	if (!err && only_notes_path(channel, op, cep)) {
		err = cep_submit(channel, &command) ?: cep_describe(channel, cep, event);
		return err ? fail_without_event(event, cep, err) : 0;
	}
	err = err ?: submit_and_wait(channel, &command, event, &ret);
	if (err)
		return fail_without_event(event, cep, err);

	while (ret == -EINTR || (ret >= 0 && !cep_is_outcome(goal, event))) {
		if (ret >= 0 && cep_crosses_disconnect(goal, event))
			answer_crossed_disconnect(channel, cep);
		ret = read_ahead_take(channel, &cep, 1, false, event) ? 1 :
		      kernel_wait(channel, &cep, 1, event, 1, CEP_FOREVER);
	}
	return ret < 0 ? fail_without_event(event, cep, ret) : cep_outcome_status(goal, event);
}

/**
 * cep_confirm_wait() - cep_confirm(), and take its event
 * @channel: the channel
 * @cep: the active CEP, whose QP should be ready
 * @data: private data
 * @len: at most %CEP_RTU_DATA_MAX
 * @event: receives %CEP_EVENT_ESTABLISHED
 *
 * Return: as cep_call_wait().
 */
int cep_confirm_wait(struct cep_channel *channel, uint32_t cep, const void *data, size_t len,
		     struct cep_event *event)
{
	return cep_call_wait(channel, CEP_OP_CONFIRM, cep, NULL, 0, data, len, event);
}

/**
 * cep_disconnect_wait() - cep_disconnect(), and wait until the connection is over
 * @channel: the channel
 * @cep: the CEP
 * @data: private data
 * @len: as for cep_disconnect()
 * @event: receives %CEP_EVENT_DISCONNECTED, or a final event
 *
 * Does not wait for the end of timewait.
 *
 * Return: as cep_call_wait(). After -ETIMEDOUT the connection is over too.
 */
int cep_disconnect_wait(struct cep_channel *channel, uint32_t cep, const void *data, size_t len,
			struct cep_event *event)
{
	return cep_call_wait(channel, CEP_OP_DISCONNECT, cep, NULL, 0, data, len, event);
}
