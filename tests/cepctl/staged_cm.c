// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Linked into cepctl ahead of libucm: a CM whose peers reject, stall or stay silent. */
#include <errno.h>
#include <unistd.h>

#include "staged.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define SILENT_PORT	9
#define STALLED_PORT	10
#define CROWDED_PORT	11
#define NO_ARP_PORT	12
/* Only this partition has a path to this LID, and none has one to the next. */
#define FENCED_LID	30
#define FENCED_PKEY	0x8002

int cep_open(struct cep_channel **channel, unsigned int flags)
{
	static long any;

	*channel = (struct cep_channel *)&any;
	return 0;
}

void cep_close(struct cep_channel *channel)
{
}

int cep_kill(struct cep_channel *channel, const struct cep_entry *entry)
{
	FILE *log;

	if (entry->local_id == VANISHING_ID)
		return -ENOENT;
	log = must(fopen("killed", "ae"));
	fprintf(log, "%u\n", entry->local_id);
	return fclose(log);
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

int cep_destroy(struct cep_channel *channel, uint32_t cep)
{
	return 0;
}

/* $SA is "silent", "slow", or "gone" along with the link. */
static int resolve(const struct cep_resolve_param *param)
{
	const struct cep_addr *remote = &param->remote;
	const char *sa = getenv("SA") ?: "";

	if (remote->family == CEP_FAMILY_IP)
		return remote->ip_port == CROWDED_PORT ? -EXFULL :
		       remote->ip_port == NO_ARP_PORT ? -EHOSTUNREACH : 0;
	if (!strcmp(sa, "slow"))
		usleep(1100000);
	else if (*sa)
		return strcmp(sa, "gone") ? -ECOMM : -ENETDOWN;
	if (param->pkey && param->pkey != 0xffff && param->pkey != FENCED_PKEY)
		return -EADDRNOTAVAIL;
	return remote->lid > FENCED_LID || (remote->lid == FENCED_LID && param->pkey != FENCED_PKEY) ?
	       -EHOSTUNREACH : 0;
}

int cep_call_wait(struct cep_channel *channel, enum cep_op op, uint32_t cep, const void *param,
		  size_t param_size, const void *data, size_t len, struct cep_event *event)
{
	if (op == CEP_OP_RESOLVE) {
		*event = (struct cep_event) {
			.type = CEP_EVENT_RESOLVED,
			.local = { IPV4(2), .device = 1, .port = 1 },
			.remote = ((const struct cep_resolve_param *)param)->remote,
			.status = resolve(param),
		};
	} else if (event->remote.ip_port == SILENT_PORT) {
		event->status = -ETIMEDOUT;
		event->unanswered = CEP_MSG_REQ;
		event->tries = 16;
	} else if (event->remote.ip_port == STALLED_PORT) {
		event->status = -ETIMEDOUT;
		event->flags = CEP_EVENT_PEER_STALLED;
	} else {
		event->status = -ECONNREFUSED;
		event->message = CEP_MSG_REJ;
		event->reason = CEP_REJ_NO_LISTENER;
	}
	return event->status;
}
