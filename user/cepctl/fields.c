// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <inttypes.h>

#include "fields.h"

/* The service ID has a field, and a column, of its own. */
struct text end_text(struct cep_addr addr)
{
	addr.service_id = 0;
	return address_text(&addr);
}

struct text port_text(const struct port_list *ports, const struct cep_addr *local)
{
	const char *device = device_name(ports, local->device);

	return local->port && device ? text("%s/%u", device, local->port) : text("%s", device ?: "*");
}

/* NULL if there is no such cause. */
const char *drop_name(unsigned int cause)
{
	static const char *const names[CEP_COUNTED_DROPS] = {
		[CEP_DROP_MALFORMED] = "malformed",
		[CEP_DROP_UNEXPECTED] = "unexpected",
		[CEP_DROP_WRONG_SENDER] = "wrong_sender",
		[CEP_DROP_BACKLOG] = "backlog",
		[CEP_DROP_NO_ROOM] = "no_room",
		[CEP_DROP_NO_ROUTE] = "no_route",
		[CEP_DROP_SEND_FAILED] = "send_failed",
	};

	return cause < ARRAY_SIZE(names) ? names[cause] : NULL;
}

void put_flags(struct json_object *object, uint32_t entry_flags)
{
	static const struct {
		uint32_t bit;
		const char *name;
	} flags[] = {
		{ CEP_ENTRY_KERNEL, "kernel" },
		{ CEP_ENTRY_IB_CM, "ib_cm" },
		{ CEP_ENTRY_ORPHAN, "closed" },
		{ CEP_ENTRY_PASSIVE, "passive" },
		{ CEP_ENTRY_DELAYED, "delayed" },
		{ CEP_ENTRY_SIDR, "sidr" },
		{ CEP_ENTRY_NO_NEIGHBOUR, "no_neighbour" },
		{ CEP_ENTRY_NEIGHBOURS_FULL, "neighbours_full" },
		{ CEP_ENTRY_PEER_REPEATS, "peer_repeats" },
		{ CEP_ENTRY_PROBING, "probing" },
	};
	struct json_object *names = put_array(object, "flags");

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		if (entry_flags & flags[i].bit)
			append_string(names, flags[i].name);
}

void put_reason(struct json_object *object, enum cep_message message, unsigned int reason)
{
	put_string(object, "reason", cep_reason_name(message, reason));
	put_number(object, "reason_code", reason);
}

void put_if_set(struct json_object *object, const char *key, uint64_t value)
{
	if (value)
		put_number(object, key, value);
}

/* As a packet capture shows it. */
void put_id(struct json_object *object, const char *key, uint32_t id)
{
	if (id)
		put_string(object, key, text("0x%08x", id).s);
}

/* As text, since many readers of JSON round 64-bit numbers. */
void put_service(struct json_object *object, uint64_t service_id)
{
	if (service_id)
		put_string(object, "service_id", text("0x%016" PRIx64, service_id).s);
	if (is_ip_service(service_id))
		put_if_set(object, "ip_port", (uint16_t)service_id);
}

void put_errno(struct json_object *object, int status)
{
	if (status)
		put_string(object, "errno", errno_name(-status) ?: "UNKNOWN");
}

/* @failure is NULL after a success. @event is the connection's last. */
void put_outcome(struct json_object *object, const char *failure, const struct cep_event *event)
{
	put_bool(object, "ok", !failure);
	put_string(object, "error", failure);
	put_errno(object, event->status);
	if (event->status == -ECONNREFUSED) {
		put_reason(object, event->message, event->reason);
	} else if (event->status == -ETIMEDOUT && event->unanswered) {
		put_string(object, "unanswered", cep_message_name(event->unanswered));
		put_number(object, "tries", event->tries);
	}
}
