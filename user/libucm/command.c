// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Commands that return at once. */
#include "internal.h"

/**
 * cep_call() - run one command on a copy of its parameter structure
 * @channel: the channel
 * @op: the command
 * @cep: its CEP
 * @param: its structure, or NULL
 * @param_size: the size of @param, which the copy is stamped with
 * @data: private data, or NULL
 * @len: its length
 *
 * Return: 0, or the command's error, in which case nothing has changed.
 */
int cep_call(struct cep_channel *channel, enum cep_op op, uint32_t cep, const void *param,
	     size_t param_size, const void *data, size_t len)
{
	struct cep_command command;
	struct param_copy copy;

	return prepare_copy(&command, &copy, op, cep, param, param_size, data, len) ?:
	       cep_submit(channel, &command);
}

static int call_with_value(struct cep_channel *channel, enum cep_op op, uint32_t cep,
			   uint64_t value, const void *data, size_t len)
{
	struct cep_command command = cep_prepare(op, cep, NULL, 0, data, len);

	command.value = value;
	return cep_submit(channel, &command);
}

static int call_with_context(struct cep_channel *channel, enum cep_op op, uint32_t *cep,
			     void *context)
{
	struct cep_command command = cep_prepare(op, *cep, NULL, 0, NULL, 0);
	int err;

	command.flags = CEP_COMMAND_SET_CONTEXT;
	command.context = (uintptr_t)context;
	err = cep_submit(channel, &command);
	*cep = command.cep;
	return err;
}

/**
 * cep_create() - make an idle CEP
 * @channel: the channel
 * @context: comes back in each of the CEP's events; see cep_event_context()
 * @cep: receives the handle, which is never zero; zero on failure
 *
 * Return: 0; -EDQUOT if the user has too many CEPs; -ENOMEM.
 */
int cep_create(struct cep_channel *channel, void *context, uint32_t *cep)
{
	*cep = 0;
	return call_with_context(channel, CEP_OP_CREATE, cep, context);
}

/**
 * cep_destroy() - end a CEP, in any state
 * @channel: the channel
 * @cep: the CEP
 *
 * Does not wait. The kernel rejects or disconnects in the background, with
 * retries. The CEP's unread events are dropped, and its QP is free for another
 * CEP. Requests that a listener has already reported live on.
 *
 * Return: 0, or -ENOENT if there is no such handle.
 */
int cep_destroy(struct cep_channel *channel, uint32_t cep)
{
	return cep_call(channel, CEP_OP_DESTROY, cep, NULL, 0, NULL, 0);
}

/**
 * cep_set_context() - change what a CEP's events carry as their context
 * @channel: the channel
 * @cep: the CEP, typically a new request, which starts with its listener's
 * @context: applies to every event read from now on
 *
 * Return: 0, or -ENOENT if there is no such handle.
 */
int cep_set_context(struct cep_channel *channel, uint32_t cep, void *context)
{
	return call_with_context(channel, CEP_OP_SET_OPTIONS, &cep, context);
}

/**
 * cep_set_discriminator() - take only requests with certain private data
 * @channel: the channel
 * @cep: a CEP that is about to listen, or to connect peer to peer
 * @offset: where in a request's private data to look
 * @data: the bytes that must stand there
 * @len: how many; zero removes the discriminator
 *
 * Listeners whose discriminators differ in some byte can share a service.
 *
 * Return: 0; -EMSGSIZE if the bytes end past a request's private data; -EBADFD
 * if the CEP is in use.
 */
int cep_set_discriminator(struct cep_channel *channel, uint32_t cep, size_t offset,
			  const void *data, size_t len)
{
	return call_with_value(channel, CEP_OP_SET_DISCRIMINATOR, cep, offset, data, len);
}

/**
 * cep_cancel() - give up what a CEP is doing, and keep the CEP
 * @channel: the channel
 * @cep: a CEP that is resolving, listening, querying or in the handshake
 *
 * A peer that is waiting gets a reject. The final event %CEP_EVENT_CLOSED
 * follows, with -ECANCELED; or after an accept, with 0 at the end of timewait.
 * Safe to call from a signal handler.
 *
 * Return: 0; -EBADFD if there is nothing to give up, or if the connection is
 * established, in which case disconnect instead.
 */
int cep_cancel(struct cep_channel *channel, uint32_t cep)
{
	return cep_call(channel, CEP_OP_CANCEL, cep, NULL, 0, NULL, 0);
}

/**
 * cep_describe() - look at a CEP as it is now
 * @channel: the channel
 * @cep: the CEP
 * @event: receives its state, addresses, paths and QP attributes, with type
 *	%CEP_EVENT_NONE; the QP helpers take it like any event
 *
 * Return: 0, or -ENOENT if there is no such handle.
 */
int cep_describe(struct cep_channel *channel, uint32_t cep, struct cep_event *event)
{
	struct cep_command command;

	memset(event, 0, sizeof(*event));
	command = cep_prepare(CEP_OP_DESCRIBE, cep, event, sizeof(*event), NULL, 0);
	return cep_submit(channel, &command);
}

/**
 * cep_confirm() - complete the handshake after %CEP_EVENT_REPLY
 * @channel: the channel
 * @cep: the active CEP, whose QP should be ready
 * @data: private data for the peer's %CEP_EVENT_ESTABLISHED
 * @len: at most %CEP_RTU_DATA_MAX
 *
 * %CEP_EVENT_ESTABLISHED follows at once. The peer may see first data before
 * the confirmation, and then never gets @data.
 *
 * Return: 0; -EMSGSIZE; -EBADFD if no reply is waiting, as after a reject.
 */
int cep_confirm(struct cep_channel *channel, uint32_t cep, const void *data, size_t len)
{
	return cep_call(channel, CEP_OP_CONFIRM, cep, NULL, 0, data, len);
}

/**
 * cep_discard() - drop a request or query without answering it
 * @channel: the channel
 * @cep: the request's CEP
 *
 * The sender's next try arrives as a new request. The final event
 * %CEP_EVENT_CLOSED follows, with -ECANCELED.
 *
 * Return: 0, or -EBADFD if no request is waiting.
 */
int cep_discard(struct cep_channel *channel, uint32_t cep)
{
	return cep_call(channel, CEP_OP_DISCARD, cep, NULL, 0, NULL, 0);
}

/**
 * cep_establish() - report first data, in place of a lost confirmation
 * @channel: the channel
 * @cep: a passive CEP that has accepted
 *
 * %CEP_EVENT_ESTABLISHED follows, without private data. See also cep_qp_event().
 *
 * Return: 0; -EISCONN if the confirmation came first, which is harmless;
 * -EBADFD in other states.
 */
int cep_establish(struct cep_channel *channel, uint32_t cep)
{
	return cep_call(channel, CEP_OP_ESTABLISH, cep, NULL, 0, NULL, 0);
}

/**
 * cep_delay() - ask the peer for more time to answer
 * @channel: the channel
 * @cep: a CEP that owes an answer to a request, a reply or an alternate path
 * @time_us: the time wanted; with %CEP_DELAY_ON_REPEAT, asked for only if the
 *	peer repeats itself
 * @data: private data for the peer's %CEP_EVENT_DELAYED
 * @len: at most %CEP_MRA_DATA_MAX
 *
 * Rarely needed: the kernel asks by itself. No event follows.
 *
 * Return: 0; -EMSGSIZE; -EINVAL for a time out of range; -EBADFD if no answer
 * is owed.
 */
int cep_delay(struct cep_channel *channel, uint32_t cep, uint64_t time_us,
	      const void *data, size_t len)
{
	return call_with_value(channel, CEP_OP_DELAY, cep, time_us, data, len);
}

/**
 * cep_disconnect() - end a connection, or answer %CEP_EVENT_DISCONNECT_REQUEST
 * @channel: the channel
 * @cep: the CEP
 * @data: private data for the peer's next event
 * @len: at most %CEP_DREQ_DATA_MAX to ask, %CEP_DREP_DATA_MAX to answer
 *
 * %CEP_EVENT_DISCONNECTED follows, with -ETIMEDOUT if the peer never answered,
 * and after timewait the final %CEP_EVENT_CLOSED. The QP is not touched. If
 * both sides ask at once, %CEP_EVENT_DISCONNECT_REQUEST comes first; answer it.
 *
 * Return: 0; -EMSGSIZE; -EBADFD if the CEP is not connected.
 */
int cep_disconnect(struct cep_channel *channel, uint32_t cep, const void *data, size_t len)
{
	return cep_call(channel, CEP_OP_DISCONNECT, cep, NULL, 0, data, len);
}

/**
 * cep_set_alternate() - offer an alternate path
 * @channel: the channel
 * @cep: an active CEP
 * @path: on the primary path's device, with its P_Key
 * @data: once established, private data for %CEP_EVENT_ALTERNATE_REQUEST
 * @len: at most %CEP_LAP_DATA_MAX
 *
 * Before cep_connect(), the path goes into the request and no event follows.
 * Once established, the peer is asked, and %CEP_EVENT_ALTERNATE_REPLY follows;
 * if its status is zero, call cep_qp_load_alternate().
 *
 * Return: 0; -EINVAL if the path does not suit the primary one; -EOPNOTSUPP if
 * the connection cannot have alternate paths; -EBADFD in other states.
 */
int cep_set_alternate(struct cep_channel *channel, uint32_t cep, const struct cep_path *path,
		      const void *data, size_t len)
{
	struct cep_path_param param = { .path = *path };

	return cep_call(channel, CEP_OP_SET_ALTERNATE, cep, &param, sizeof(param), data, len);
}

/**
 * cep_migrated() - report that the QP has moved to its alternate path
 * @channel: the channel
 * @cep: an established CEP, on either side
 * @old_path: receives the path left behind; may be NULL
 *
 * The CM's own messages take the new path from now on. Nothing is sent, and no
 * event follows. See also cep_qp_event().
 *
 * Return: 0, or -EBADFD if no alternate path is loaded.
 */
int cep_migrated(struct cep_channel *channel, uint32_t cep, struct cep_path *old_path)
{
	struct cep_path_param param = {};
	struct cep_command command = cep_prepare(CEP_OP_MIGRATED, cep, &param, sizeof(param),
						 NULL, 0);
	int err = cep_submit(channel, &command);

	if (!err && old_path)
		*old_path = param.path;
	return err;
}

/**
 * cep_migrated_reload() - report a migration, and offer the old path as the alternate
 * @channel: the channel
 * @cep: an established, active CEP
 * @data: private data for the peer's %CEP_EVENT_ALTERNATE_REQUEST
 * @len: at most %CEP_LAP_DATA_MAX
 *
 * %CEP_EVENT_ALTERNATE_REPLY follows.
 *
 * Return: 0; with nothing changed, -EMSGSIZE, -EBADFD on the passive side or
 * an error of cep_migrated(); with the migration recorded, an error of
 * cep_set_alternate().
 */
int cep_migrated_reload(struct cep_channel *channel, uint32_t cep, const void *data, size_t len)
{
	struct cep_path old_path;
	struct cep_event now;
	int err;

	if (len > CEP_LAP_DATA_MAX)
		return -EMSGSIZE;
	err = cep_describe(channel, cep, &now);
	if (err)
		return err;
	if (now.qp.flags & CEP_QP_PASSIVE)
		return -EBADFD;

	return cep_migrated(channel, cep, &old_path) ?:
	       cep_set_alternate(channel, cep, &old_path, data, len);
}
