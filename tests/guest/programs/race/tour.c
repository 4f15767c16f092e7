// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Chance alone seldom gets far into a connection. A tour takes two CEPs of a new file a set way
 * along a script, and leaves them there for the racing threads.
 */
#include <string.h>
#include <sys/ioctl.h>

#include "race.h"

#define PATIENCE_US	5000000

enum side { ACTIVE, PASSIVE };

static const struct stage {
	enum side caller;
	enum cep_op op;
	enum cep_event_type causes;	/* at the other side */
} scripts[][12] = {
	{
		{ ACTIVE, CEP_OP_CONNECT, CEP_EVENT_REQUEST },
		{ PASSIVE, CEP_OP_DELAY, CEP_EVENT_DELAYED },
		{ PASSIVE, CEP_OP_ACCEPT, CEP_EVENT_REPLY },
		{ ACTIVE, CEP_OP_CONFIRM, CEP_EVENT_ESTABLISHED },
		{ ACTIVE, CEP_OP_SET_ALTERNATE, CEP_EVENT_ALTERNATE_REQUEST },
		{ PASSIVE, CEP_OP_ALTERNATE_RESPOND, CEP_EVENT_ALTERNATE_REPLY },
		{ PASSIVE, CEP_OP_MIGRATED, CEP_EVENT_NONE },
		{ ACTIVE, CEP_OP_MIGRATED, CEP_EVENT_NONE },
		{ ACTIVE, CEP_OP_DISCONNECT, CEP_EVENT_DISCONNECT_REQUEST },
		{ PASSIVE, CEP_OP_DISCONNECT, CEP_EVENT_DISCONNECTED },
	}, {
		{ ACTIVE, CEP_OP_CONNECT, CEP_EVENT_REQUEST },
		{ PASSIVE, CEP_OP_ACCEPT, CEP_EVENT_REPLY },
		{ PASSIVE, CEP_OP_ESTABLISH, CEP_EVENT_NONE },
		{ ACTIVE, CEP_OP_REJECT, CEP_EVENT_DISCONNECT_REQUEST },
	}, {
		{ ACTIVE, CEP_OP_SIDR_QUERY, CEP_EVENT_SIDR_REQUEST },
		{ PASSIVE, CEP_OP_SIDR_RESPOND, CEP_EVENT_SIDR_REPLY },
	},
};

/* Where a tour can stop: a script, and how many of its stages run. */
static const uint8_t stops[][2] = {
	{ 0, 5 }, { 0, 10 }, { 1, 4 }, { 2, 1 }, { 0, 3 }, { 0, 9 }, { 0, 2 }, { 0, 4 }, { 2, 2 },
};

/* Returns the command's CEP, or zero if it failed. */
static uint32_t submit(struct file *file, enum cep_op op, uint32_t cep, void *param, size_t size)
{
	struct cep_command command = cep_prepare(op, cep, param, size, NULL, 0);
	int status;

	command.value = op == CEP_OP_DELAY ? PATIENCE_US : 0;
	status = ioctl(file->fd, CEP_IOC_COMMAND, &command);
	note(file, &command, status);
	return status ? 0 : command.cep;
}

/* Returns the CEP that the event is about, or zero if it does not come. */
static uint32_t await(struct file *file, uint32_t cep, enum cep_event_type type)
{
	struct cep_event event;
	struct cep_wait_param wait = {
		.event_size = sizeof(event),
		.ceps = (uintptr_t)&cep,
		.events = (uintptr_t)&event,
		.timeout_us = PATIENCE_US,
		.num_ceps = 1,
		.max_events = 1,
	};

	do {
		wait.out_num_events = 0;
		submit(file, CEP_OP_WAIT, 0, &wait, sizeof(wait));
		if (!wait.out_num_events)
			return 0;
		count_event(&event);
	} while (event.type != type && !(event.flags & CEP_EVENT_FINAL));
	return event.type == type ? event.cep : 0;
}

/* Between the last two addresses, which are InfiniBand ports; the alternate runs backwards. */
static void fill_path(struct cep_path *path, bool alternate)
{
	const struct cep_addr *from = &ends[nr_ends - 1 - alternate];
	const struct cep_addr *to = &ends[nr_ends - 2 + alternate];

	memcpy(path->sgid, from->gid, sizeof(from->gid));
	memcpy(path->dgid, to->gid, sizeof(to->gid));
	path->dlid = to->lid;
}

static bool play(struct file *file, const struct stage *stage, uint32_t ceps[2])
{
	uint32_t *other = &ceps[!stage->caller];
	union params param;
	size_t size = 0;

	memset(&param, 0, sizeof(param));
	if (stage->op == CEP_OP_CONNECT || stage->op == CEP_OP_ACCEPT) {
		param.conn.qpn = 0x10000 + below(0x800000);
		size = sizeof(param.conn);
	} else if (stage->op == CEP_OP_SET_ALTERNATE) {
		fill_path(&param.path.path, true);
		size = sizeof(param.path);
	} else if (stage->op == CEP_OP_SIDR_RESPOND) {
		param.answer.qpn = 2;
		size = sizeof(param.answer);
	}
	if (!submit(file, stage->op, ceps[stage->caller], size ? &param : NULL, size))
		return false;
	if (stage->causes)
		*other = await(file, *other, stage->causes);
	return *other;
}

void tour(struct file *file, uint32_t ceps[2])
{
	struct cep_options options = { .flags = CEP_OPT_ALTERNATES | CEP_OPT_REPORT_DELAY |
						CEP_OPT_REJECT_AS_DISCONNECT };
	const uint8_t *stop = stops[tally->tours++ % ARRAY_SIZE(stops)];
	const struct stage *script = scripts[stop[0]];
	struct cep_listen_param listen = {
		.flags = script->op == CEP_OP_SIDR_QUERY ? CEP_LISTEN_SIDR : 0,
	};
	struct cep_path_param path = {};

	for (int side = ACTIVE; side <= PASSIVE; side++)
		ceps[side] = submit(file, CEP_OP_CREATE, 0, &options, sizeof(options));
	if (!submit(file, CEP_OP_LISTEN, ceps[PASSIVE], &listen, sizeof(listen)))
		return;
	fill_path(&path.path, false);
	path.service_id = listen.out_service_id;
	if (!submit(file, CEP_OP_SET_PATH, ceps[ACTIVE], &path, sizeof(path)))
		return;
	for (int i = 0; i < stop[1] && play(file, &script[i], ceps); i++)
		;
}
