// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Linked into cepctl ahead of libucm: a CM with a few CEPs, whose peers reject or stay silent. */
#include <errno.h>
#include <string.h>
#include <infiniband/cep.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define IPV4(last)	.family = CEP_FAMILY_IP, .gid = { [10] = 0xff, 0xff, 192, 0, 2, last }
#define SILENT_PORT	9

static const struct cep_port_info staged_ports[] = {
	{ .device = 1, .port = 1, .name = "roce0", .link = CEP_LINK_ROCE_V2, .mtu = 1024 },
	{ .device = 2, .port = 1, .name = "ib0", .link = CEP_LINK_INFINIBAND },
};

static const struct cep_entry staged_entries[] = {
	{
		.state = CEP_STATE_LISTEN, .service_id = 0x1234, .backlog = 8, .owner = "module",
		.flags = CEP_ENTRY_KERNEL,
	}, {
		.state = CEP_STATE_RESOLVED, .service_id = 0x1235, .local_id = 1, .owner = "early",
		.local = { .device = 2, .port = 1, .lid = 1 }, .remote = { .lid = 3 },
	}, {
		.state = CEP_STATE_REQ_SENT, .service_id = 0x1061144, .local_id = 0x5c1e02,
		.local = { IPV4(2), .device = 1, .port = 1 }, .remote = { IPV4(1), .ip_port = 4420 },
		.local_qpn = 17, .awaited = CEP_MSG_REP, .tries = 1, .max_tries = 16,
		.waited_us = 5, .remaining_us = 6, .pid = 7, .owner = "client",
	}, {
		.state = CEP_STATE_ESTABLISHED, .service_id = 0xabcd, .local_id = 2, .remote_id = 3,
		.local = { .device = 2, .port = 1, .lid = 1 },
		.remote = { .gid = { 0xfe, 0x80, [15] = 0x77 }, .lid = 26, .service_id = 0xabcd },
		.local_qpn = 18, .remote_qpn = 19, .pid = 7, .owner = "client",
	},
};

int cep_open(struct cep_channel **channel, unsigned int flags)
{
	*channel = NULL;
	return 0;
}

void cep_close(struct cep_channel *channel)
{
}

int cep_list_ports(struct cep_channel *channel, uint64_t *cursor, struct cep_port_info *ports,
		   size_t max_ports)
{
	memcpy(ports, staged_ports, sizeof(staged_ports));
	return (*cursor)++ ? 0 : sizeof(staged_ports) / sizeof(*ports);
}

int cep_list(struct cep_channel *channel, uint64_t *cursor, struct cep_entry *entries,
	     size_t max_entries)
{
	memcpy(entries, staged_entries, sizeof(staged_entries));
	return (*cursor)++ ? 0 : sizeof(staged_entries) / sizeof(*entries);
}

int cep_read_counters(struct cep_channel *channel, uint32_t device, uint32_t port,
		      unsigned int flags, struct cep_counters *counters)
{
	*counters = (struct cep_counters) {};
	return 0;
}

int cep_open_device(uint32_t device, struct ibv_context **context)
{
	return -ENODEV;
}

int cep_create(struct cep_channel *channel, void *context, uint32_t *cep)
{
	*cep = 0;
	return 0;
}

int cep_call_wait(struct cep_channel *channel, enum cep_op op, uint32_t cep, const void *param,
		  size_t param_size, const void *data, size_t len, struct cep_event *event)
{
	if (op == CEP_OP_RESOLVE) {
		*event = (struct cep_event) {
			.type = CEP_EVENT_RESOLVED,
			.local = { IPV4(2), .device = 1, .port = 1 },
			.remote = ((const struct cep_resolve_param *)param)->remote,
		};
	} else if (event->remote.ip_port == SILENT_PORT) {
		event->status = -ETIMEDOUT;
		event->unanswered = CEP_MSG_REQ;
		event->tries = 16;
	} else {
		event->status = -ECONNREFUSED;
		event->message = CEP_MSG_REJ;
		event->reason = CEP_REJ_NO_LISTENER;
	}
	return event->status;
}
