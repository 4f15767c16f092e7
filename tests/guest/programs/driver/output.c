// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Structures as JSON, and the memory of each CEP's last event. */
#include <arpa/inet.h>
#include <err.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver.h"

static void *last_events;

void add_number(struct json_object *json, const char *key, uint64_t value)
{
	json_object_object_add(json, key, json_object_new_uint64(value));
}

void add_text(struct json_object *json, const char *key, const char *text)
{
	json_object_object_add(json, key, json_object_new_string(text));
}

/* In hexadecimal, without the zeros that pad a message's field. */
void add_bytes(struct json_object *json, const char *key, const uint8_t *data, size_t len)
{
	char hex[2 * sizeof(struct bytes)] = "";

	while (len && !data[len - 1])
		len--;
	for (size_t i = 0; i < len; i++)
		snprintf(hex + 2 * i, 3, "%02x", data[i]);
	add_text(json, key, hex);
}

// NOLINTNEXTLINE(misc-no-recursion)
struct json_object *to_json(const void *object, const struct field *fields)
{
	struct json_object *json = json_object_new_object(), *list;
	char text[CEP_ADDR_STRLEN];

	for (const struct field *field = fields; field->name; field++) {
		const void *member = (const char *)object + field->offset;
		uint64_t number = 0;

		switch (field->kind) {
		case NUMBER:
			memcpy(low_bytes(&number, field), member, field->size);
			add_number(json, field->name, number);
			break;
		case SIGNED:
			json_object_object_add(json, field->name,
					       json_object_new_int(*(const int32_t *)member));
			break;
		case NUMBERS:
			list = json_object_new_array();
			for (size_t i = 0; i < field->size / sizeof(number); i++) {
				number = ((const uint64_t *)member)[i];
				json_object_array_add(list, json_object_new_uint64(number));
			}
			json_object_object_add(json, field->name, list);
			break;
		case GID:
			add_text(json, field->name,
				 inet_ntop(AF_INET6, member, text, sizeof(text)));
			break;
		case BYTES:
			add_bytes(json, field->name, member, field->size);
			break;
		case TEXT:
			add_text(json, field->name, member);
			break;
		case NESTED:
			json_object_object_add(json, field->name, to_json(member, field->members));
			break;
		}
	}
	if (fields == addr_fields && cep_addr_format(object, text, sizeof(text)) > 0)
		add_text(json, "text", text);
	return json;
}

struct json_object *entry_to_json(const struct cep_entry *entry)
{
	struct json_object *json = to_json(entry, entry_fields);

	add_text(json, "state", cep_state_name(entry->state));
	add_text(json, "awaited", cep_message_name(entry->awaited));
	return json;
}

static int compare_ceps(const void *a, const void *b)
{
	const struct cep_event *left = a, *right = b;

	return (left->cep > right->cep) - (left->cep < right->cep);
}

/* What the QP commands go by. It is blank until the CEP has had an event. */
struct cep_event *last_event(uint32_t cep)
{
	struct cep_event *blank = calloc(1, sizeof(*blank)), **found;

	if (!blank)
		err(2, "calloc");
	blank->cep = cep;
	found = tsearch(blank, &last_events, compare_ceps);
	if (*found != blank)
		free(blank);
	return *found; // NOLINT(clang-analyzer-unix.Malloc): the tree has it
}

/* Prints the event on a line of its own, ahead of the reply. */
void report_event(const struct cep_event *event)
{
	struct json_object *json = to_json(event, event_fields);
	char words[CEP_EXPLAIN_STRLEN];

	*last_event(event->cep) = *event;
	cep_explain(event, words, sizeof(words));
	add_text(json, "type", cep_event_name(event->type));
	add_text(json, "state", cep_state_name(event->state));
	add_text(json, "message", cep_message_name(event->message));
	add_text(json, "unanswered", cep_message_name(event->unanswered));
	add_text(json, "reason_name", cep_reason_name(event->message, event->reason));
	add_text(json, "explanation", words);
	add_bytes(json, "info", event->info, event->info_len);
	add_bytes(json, "data", event->private_data, event->private_data_len);
	puts(json_object_to_json_string_ext(json, JSON_C_TO_STRING_PLAIN));
	json_object_put(json);
}
