// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From a line of the trace to a record, and from there to JSON. */
#include <arpa/inet.h>
#include <time.h>

#include "record.h"

/* A line starts with a task's name, which can hold anything. */
#define TASK_NAME_WIDTH	16

const char *const record_kinds[RECORD_KINDS] = { "send", "receive", "drop", "state" };

static uint64_t wall_time_us(uint64_t monotonic_us)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * 1000000ULL + now.tv_nsec / 1000 - (now_us() - monotonic_us);
}

/* The channel is not kept open, since that would stop the module from unloading. */
static const struct cep_port_info *find_port(uint32_t device, unsigned int port)
{
	static struct port_list known;
	struct cep_channel *channel;

	if (!device_name(&known, device) && !cep_open(&channel, 0)) {
		free(known.ports);
		known = read_ports(channel, NULL);
		cep_close(channel);
	}
	for (size_t i = 0; i < known.count; i++)
		if (known.ports[i].info.device == device && known.ports[i].info.port == port)
			return &known.ports[i].info;
	return NULL;
}

static void take_field(struct record *record, const char *key, const char *value)
{
	uint64_t number = strtoull(value, NULL, 0);
	bool sent = record->kind == RECORD_SEND;

	if (!strcmp(key, "device"))
		record->peer.device = number;
	else if (!strcmp(key, "port"))
		record->where.port = number;
	else if (!strcmp(key, "peer"))
		inet_pton(AF_INET6, value, record->peer.gid);
	else if (!strcmp(key, "peer_lid"))
		record->peer.lid = number;
	else if (!strcmp(key, "local_id") || !strcmp(key, sent ? "sender_id" : "receiver_id"))
		record->local_id = number;
	else if (!strcmp(key, "peer_id") || !strcmp(key, sent ? "receiver_id" : "sender_id"))
		record->peer_id = number;
	else if (!strcmp(key, "service_id"))
		record->service_id = number;
	else if (!strcmp(key, "local_qpn"))
		record->local_qpn = number;
	else if (!strcmp(key, "peer_qpn"))
		record->peer_qpn = number;
	else if (!strcmp(key, "reason"))
		record->reason = number;
	else if (!strcmp(key, "status"))
		record->status = (int)number;
	else if (!strcmp(key, "resend"))
		record->resend = number;
	else if (!strcmp(key, "cause"))
		record->cause = value;
}

/* The details are a message's name or "OLD -> NEW", and then words of the form KEY=VALUE. */
static void take_details(struct record *record, char *details)
{
	const char *first = strsep(&details, " ");

	if (details && !strncmp(details, "-> ", 3)) {
		details += 3;
		record->from = first;
		record->to = strsep(&details, " ");
	} else {
		record->message = CEP_MSG_CLASS_PORT_INFO;
		while (record->message && !same_name(first, cep_message_name(record->message)))
			record->message--;
	}
	while (details) {
		char *value = strsep(&details, " "), *key = strsep(&value, "=");

		if (value)
			take_field(record, key, value);
	}
	/* In these two, zero is a status like any other, unless the message could not be read. */
	record->has_reason = record->reason ||
			     (record->kind != RECORD_DROP &&
			      (record->message == CEP_MSG_APR || record->message == CEP_MSG_SIDR_REP));
}

/* Names the device, and chooses the spelling that list gives the same peer. */
static void locate(struct record *record)
{
	struct cep_addr *peer = &record->peer;
	const struct cep_port_info *port = peer->device ? find_port(peer->device, record->where.port) :
							  NULL;

	if (port)
		snprintf(record->where.device, sizeof(record->where.device), "%s", port->name);
	else if (peer->device)
		snprintf(record->where.device, sizeof(record->where.device), "%u", peer->device);
	if (port && (port->link == CEP_LINK_ROCE_V1 || port->link == CEP_LINK_ROCE_V2))
		peer->lid = 0;
	if (!peer->lid && (!record->service_id || is_ip_service(record->service_id)))
		peer->family = CEP_FAMILY_IP;
}

/* Cuts up "TASK [CPU] FLAGS SECONDS: cep_KIND: DETAILS". */
bool parse_record(char *line, struct record *record)
{
	char *rest = strstr(line + strnlen(line, TASK_NAME_WIDTH), ": " EVENT_PREFIX);
	char *seconds = rest ? memrchr(line, ' ', rest - line) : NULL;
	const char *kind;

	if (!seconds)
		return false;
	*record = (struct record) { .time_us = wall_time_us(strtod(seconds, NULL) * 1e6) };
	rest += strlen(": " EVENT_PREFIX);
	kind = strsep(&rest, ":");
	while (record->kind < RECORD_KINDS && strcmp(kind, record_kinds[record->kind]) != 0)
		record->kind++;
	if (!rest || record->kind == RECORD_KINDS)
		return false;
	take_details(record, rest + strspn(rest, " "));
	locate(record);
	return true;
}

struct json_object *record_json(const struct record *record)
{
	struct json_object *object = new_object();

	put_number(object, "time_us", record->time_us);
	put_string(object, "event", record_kinds[record->kind]);
	put_string(object, "message", record->message ? cep_message_name(record->message) : NULL);
	put_string(object, "from", record->from);
	put_string(object, "to", record->to);
	put_string(object, "device", *record->where.device ? record->where.device : NULL);
	put_if_set(object, "port", record->where.port);
	if (names_host(&record->peer))
		put_string(object, "peer", end_text(record->peer).s);
	put_if_set(object, "peer_lid", record->peer.lid);
	put_id(object, "local_id", record->local_id);
	put_id(object, "peer_id", record->peer_id);
	put_service(object, record->service_id);
	put_if_set(object, "local_qpn", record->local_qpn);
	put_if_set(object, "peer_qpn", record->peer_qpn);
	if (record->has_reason)
		put_reason(object, record->message, record->reason);
	put_errno(object, record->status);
	put_string(object, "cause", record->cause);
	if (record->resend)
		put_bool(object, "resend", true);
	return object;
}
