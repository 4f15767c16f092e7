// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Random commands: mostly ones that could succeed, and some that are spoilt. */
#include <stdlib.h>
#include <string.h>

#include "race.h"

/* Few of each, so that requests find listeners and QP numbers come round again. */
#define SERVICES	3
#define QPS		4096
#define FIRST_SERVICE	7000
#define MILLISECOND	1000

static __thread unsigned short state[3];
static const uint8_t filler[CEP_DATA_MAX] = { [0 ... CEP_DATA_MAX - 1] = FILLER };

void seed_thread(uint64_t seed)
{
	seed *= 0x9e3779b97f4a7c15ULL;
	memcpy(state, (char *)&seed + 2, sizeof(state));
}

uint32_t below(uint32_t limit)
{
	return nrand48(state) % limit;
}

bool one_in(uint32_t n)
{
	return !below(n);
}

uint32_t some_handle(struct file *file)
{
	return file->recent[below(RECENT)];
}

static struct cep_addr some_service(void)
{
	struct cep_addr addr = ends[below(nr_ends)];

	if (addr.family == CEP_FAMILY_IP)
		addr.ip_port = FIRST_SERVICE + below(SERVICES);
	else
		addr.service_id = FIRST_SERVICE + below(SERVICES);
	return addr;
}

static uint64_t some_time(void)
{
	return MILLISECOND << below(13);
}

static void fill_path(struct cep_path_param *param)
{
	struct cep_addr from, to = some_service();

	do
		from = ends[below(nr_ends)];
	while (from.family != to.family);
	memcpy(param->path.sgid, from.gid, sizeof(from.gid));
	memcpy(param->path.dgid, to.gid, sizeof(to.gid));
	param->path.dlid = to.lid;
	param->path.sl = below(4);
	param->path.hop_limit = below(2);
	param->path.packet_life_us = MILLISECOND;
	param->service_id = to.service_id ?: FIRST_SERVICE;
}

static void fill_listen(struct cep_listen_param *param)
{
	param->local = some_service();
	if (!one_in(4)) {
		memset(param->local.gid, 0, sizeof(param->local.gid));
		param->local.lid = 0;
	}
	if (one_in(3))
		param->flags = CEP_LISTEN_SIDR | (one_in(4) ? CEP_LISTEN_SIDR_ANSWER : 0);
	param->sidr_qpn = 2 + below(QPS);
	param->backlog = below(8);
}

static void fill_conn(struct cep_conn_param *param, bool active)
{
	param->qpn = 2 + below(QPS);
	if (!active)
		return;
	param->flags = one_in(8) ? CEP_CONN_PEER_TO_PEER : 0;
	param->transport = one_in(4) ? below(CEP_TRANSPORT_UNKNOWN) : CEP_TRANSPORT_RC;
	param->timeout_us = 4 * some_time();
	param->ack_timeout_us = some_time() / 8;
	param->cm_retries = 1 + below(4);
}

static void fill_wait(struct file *file, struct arguments *arguments)
{
	arguments->handles[0] = some_handle(file);
	arguments->handles[1] = some_handle(file);
	arguments->param.wait = (struct cep_wait_param) {
		.event_size = sizeof(struct cep_event),
		.ceps = (uintptr_t)arguments->handles,
		.num_ceps = one_in(4) ? 1 + below(2) : 0,
		.events = (uintptr_t)arguments->events,
		.max_events = 1 + below(2),
		.timeout_us = one_in(8) ? MILLISECOND : 0,
	};
}

/* Returns the size of the structure that the operation takes. */
static size_t fill(struct file *file, enum cep_op op, struct arguments *arguments)
{
	union params *param = memset(&arguments->param, 0, sizeof(*param));

	switch (op) {
	case CEP_OP_CREATE:
	case CEP_OP_SET_OPTIONS:
		param->options.flags = below(8) | (one_in(4) ? 0 : CEP_OPT_ALTERNATES);
		param->options.turnaround_us = one_in(4) ? some_time() : 0;
		return sizeof(param->options);
	case CEP_OP_RESOLVE:
		param->resolve.remote = some_service();
		param->resolve.sl = below(4);
		return sizeof(param->resolve);
	case CEP_OP_SET_PATH:
	case CEP_OP_SET_ALTERNATE:
	case CEP_OP_MIGRATED:
		fill_path(&param->path);
		return sizeof(param->path);
	case CEP_OP_CONNECT:
	case CEP_OP_ACCEPT:
		fill_conn(&param->conn, op == CEP_OP_CONNECT);
		return sizeof(param->conn);
	case CEP_OP_LISTEN:
		fill_listen(&param->listen);
		return sizeof(param->listen);
	case CEP_OP_REJECT:
	case CEP_OP_SIDR_RESPOND:
	case CEP_OP_ALTERNATE_RESPOND:
		param->answer.reason = one_in(3) ? below(CEP_REJ_BAD_VENDOR_OPTION) : 0;
		param->answer.qpn = op == CEP_OP_SIDR_RESPOND ? 2 + below(QPS) : 0;
		param->answer.info_len = below(2) * below(CEP_INFO_MAX);
		memset(param->answer.info, FILLER, sizeof(param->answer.info));
		return sizeof(param->answer);
	case CEP_OP_SIDR_QUERY:
		param->query.timeout_us = some_time();
		param->query.cm_retries = 1;
		return sizeof(param->query);
	case CEP_OP_DESCRIBE:
		return sizeof(param->event);
	case CEP_OP_WAIT:
		fill_wait(file, arguments);
		return sizeof(param->wait);
	default:
		return 0;
	}
}

static bool takes_data(enum cep_op op)
{
	return 1 << op & (1 << CEP_OP_SET_DISCRIMINATOR | 1 << CEP_OP_CONNECT | 1 << CEP_OP_ACCEPT |
			  1 << CEP_OP_CONFIRM | 1 << CEP_OP_REJECT | 1 << CEP_OP_DELAY |
			  1 << CEP_OP_DISCONNECT | 1 << CEP_OP_SIDR_QUERY |
			  1 << CEP_OP_SIDR_RESPOND | 1 << CEP_OP_SET_ALTERNATE |
			  1 << CEP_OP_ALTERNATE_RESPOND);
}

struct cep_command compose(struct file *file, enum cep_op op, uint32_t cep,
			   struct arguments *arguments)
{
	size_t len = takes_data(op) && one_in(2) ? below(one_in(8) ? CEP_DATA_MAX + 1 : 32) : 0;
	size_t size = fill(file, op, arguments);
	struct cep_command command = cep_prepare(op, cep, size ? &arguments->param : NULL, size,
						 filler, len);

	if (op == CEP_OP_CREATE || op == CEP_OP_WAIT)
		command.cep = 0;
	if (op == CEP_OP_DELAY)
		command.value = some_time() | (one_in(4) ? CEP_DELAY_ON_REPEAT : 0);
	if (op == CEP_OP_DISCONNECT || op == CEP_OP_SET_DISCRIMINATOR)
		command.value = one_in(4) ? below(4) : 0;
	if (one_in(4)) {
		command.flags = CEP_COMMAND_SET_CONTEXT;
		command.context = cep;
	}
	return command;
}

/* Pointers are only ever made bad, so that the kernel is not asked to overwrite this program. */
void spoil(struct cep_command *command, struct arguments *arguments)
{
	static const uint8_t edges[] = { 0, 1, 2, 0x7f, 0x80, 0xff };
	uint8_t byte = one_in(2) ? edges[below(ARRAY_SIZE(edges))] : below(256);
	bool written = command->op == CEP_OP_WAIT || command->op == CEP_OP_DESCRIBE;

	switch (below(16)) {
	case 0:
		command->param = byte;
		break;
	case 1:
		command->data = byte;
		break;
	case 2:
		command->value = (uint64_t)byte << 8 * below(8);
		break;
	case 3:
		command->size = byte;
		break;
	case 4:
		command->flags = byte;
		break;
	case 5:
		arguments->param.size = byte;
		break;
	default:
		if (arguments->param.size > sizeof(uint32_t) && !written)
			((uint8_t *)&arguments->param)[sizeof(uint32_t) +
				below(arguments->param.size - sizeof(uint32_t))] = byte;
	}
}
