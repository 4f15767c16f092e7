// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The channel, and the commands and events that pass through it. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "internal.h"

/**
 * cep_open() - open a channel
 * @channel: receives the channel
 * @flags: zero or %CEP_OPEN_NONBLOCK
 *
 * A channel holds any number of CEPs and one queue of their events. Its
 * descriptor is closed on exec.
 *
 * Return: 0; -ENODEV if the ib_cep module is not loaded; -EACCES if the user
 * may not open %CEP_DEVICE_PATH; -EOPNOTSUPP for an unknown flag.
 */
int cep_open(struct cep_channel **channel, unsigned int flags)
{
	struct cep_channel *opened;
	int err;

	if (flags & ~CEP_OPEN_NONBLOCK)
		return -EOPNOTSUPP;

	opened = calloc(1, sizeof(*opened));
	if (!opened)
		return -ENOMEM;

	opened->fd = open(CEP_DEVICE_PATH,
			  O_RDWR | O_CLOEXEC | (flags & CEP_OPEN_NONBLOCK ? O_NONBLOCK : 0));
	if (opened->fd < 0) {
		err = errno == ENOENT ? -ENODEV : -errno;
		free(opened);
		return err;
	}
	pthread_mutex_init(&opened->ahead.lock, NULL);
	pthread_mutex_init(&opened->classes.lock, NULL);
	atomic_init(&opened->holds.fd, -1);
	*channel = opened;
	return 0;
}

/**
 * cep_close() - close a channel and destroy its CEPs
 * @channel: the channel, or NULL
 *
 * Does not wait: the kernel tells the peers in the background, as it does when
 * a process dies. No other thread may be using the channel.
 */
void cep_close(struct cep_channel *channel)
{
	if (!channel)
		return;
	close(channel->fd);
	port_holds_free(&channel->holds);
	free(channel->classes.ports);
	free(channel->ahead.room);
	free(channel);
}

/**
 * cep_fd() - the descriptor to poll
 * @channel: the channel
 *
 * Return: a descriptor that is readable while an event waits, other than those that
 * cep_read_ahead() has brought. It belongs to the channel.
 */
int cep_fd(const struct cep_channel *channel)
{
	return channel->fd;
}

int kernel_submit(struct cep_channel *channel, struct cep_command *command)
{
	return channel_ioctl(channel, CEP_IOC_COMMAND, command);
}

void kernel_destroy(struct cep_channel *channel, uint32_t cep)
{
	struct cep_command command = cep_prepare(CEP_OP_DESTROY, cep, NULL, 0, NULL, 0);

	kernel_submit(channel, &command);
}

int kernel_wait(struct cep_channel *channel, const uint32_t *ceps, size_t num_ceps,
		struct cep_event *events, size_t max_events, uint64_t timeout_us)
{
	struct cep_wait_param wait = wait_param(ceps, num_ceps, events, max_events, timeout_us);
	struct cep_command command = cep_prepare(CEP_OP_WAIT, 0, &wait, sizeof(wait), NULL, 0);

	return kernel_submit(channel, &command) ?: (int)wait.out_num_events;
}

static void before_command(struct cep_channel *channel, const struct cep_command *command)
{
	if (command->op == CEP_OP_RESOLVE)
		port_classes_update(channel);
}

static void after_success(struct cep_channel *channel, const struct cep_command *command)
{
	read_ahead_follow(channel, command);
	port_holds_follow(&channel->holds, command);
}

/**
 * cep_submit() - run one command
 * @channel: the channel
 * @command: from cep_prepare()
 *
 * Return: 0, or the command's error, in which case nothing has changed.
 */
int cep_submit(struct cep_channel *channel, struct cep_command *command)
{
	int err;

	before_command(channel, command);
	err = wants_assigned_port(command) ? listen_on_assigned_port(channel, command) :
					     kernel_submit(channel, command);
	if (!err)
		after_success(channel, command);
	return err;
}

/* A program built with a later header has longer commands. */
static struct cep_command *command_at(struct cep_command *commands, size_t index)
{
	return (struct cep_command *)((char *)commands + index * commands->size);
}

/* A batch as the kernel runs it, for one that has work for the library in its midst. */
static int submit_singly(struct cep_channel *channel, struct cep_command *commands, size_t count)
{
	const struct cep_command none = {}, *previous = &none;
	int failed = 0;

	for (size_t i = 0; i < count; i++) {
		struct cep_command *command = command_at(commands, i);
		bool linked = command->flags & CEP_COMMAND_LINKED;

		if (linked && previous->out_status) {
			command->out_status = -ECANCELED;
		} else {
			if (linked && !command->cep && command->op != CEP_OP_CREATE &&
			    command->op != CEP_OP_WAIT)
				command->cep = previous->cep;
			command->out_status = cep_submit(channel, command);
		}
		failed += !!command->out_status;
		previous = command;
	}
	return failed;
}

/**
 * cep_submit_batch() - run many commands, in order, in one system call
 * @channel: the channel
 * @commands: from cep_prepare(); each one's result is left in its out_status
 * @count: at most %CEP_BATCH_MAX
 *
 * A failure stops only the commands chained to it by %CEP_COMMAND_LINKED. A batch
 * that listens on an IP port of zero takes more system calls. %CEP_OP_WAIT gives
 * the kernel's events as they are; cep_read_ahead() is the safe way to take many.
 *
 * Return: how many commands failed; or -E2BIG or -EFAULT for the batch itself.
 */
int cep_submit_batch(struct cep_channel *channel, struct cep_command *commands, size_t count)
{
	struct cep_batch batch = {
		.size = sizeof(batch),
		.command_size = count ? commands->size : sizeof(*commands),
		.commands = (uintptr_t)commands,
		.count = count,
	};
	int err;

	if (count > CEP_BATCH_MAX)
		return -E2BIG;
	if (batch.command_size < sizeof(*commands))
		return -ENODATA;
	for (size_t i = 0; i < count; i++) {
		if (wants_assigned_port(command_at(commands, i)))
			return submit_singly(channel, commands, count);
		before_command(channel, command_at(commands, i));
	}

	err = channel_ioctl(channel, CEP_IOC_BATCH, &batch);
	for (size_t i = 0; !err && i < count; i++)
		if (!command_at(commands, i)->out_status)
			after_success(channel, command_at(commands, i));
	return err ?: (int)batch.out_failed;
}

/**
 * cep_read() - take the next event, of any CEP
 * @channel: the channel
 * @events: room for the event
 * @max_events: at least 1
 *
 * Waits, unless the channel is %CEP_OPEN_NONBLOCK. Gives one event however much room
 * there is: a second could be of a CEP that the program destroys on seeing the first.
 * cep_read_ahead() takes many in one system call.
 *
 * Return: 1; -EAGAIN if there is no event and the channel does not block; -EINTR
 * after a signal.
 */
int cep_read(struct cep_channel *channel, struct cep_event *events, size_t max_events)
{
	if (!max_events)
		return -ENODATA;
	if (read_ahead_take(channel, NULL, 0, true, events))
		return 1;
	return read(channel->fd, events, sizeof(*events)) < 0 ? -errno : 1;
}
