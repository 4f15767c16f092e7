/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef DRIVER_H
#define DRIVER_H

#include <stdbool.h>
#include <infiniband/cep.h>
#include <json-c/json.h>

/* A member of a structure. Tables of them end with an empty one. */
struct field {
	const char *name;
	size_t offset;
	size_t size;
	enum { NUMBER, SIGNED, NUMBERS, GID, BYTES, TEXT, NESTED } kind;
	const struct field *members;
};

/* Where the bytes that a field has room for lie in a wider number. */
static inline void *low_bytes(uint64_t *number, const struct field *field)
{
	return (char *)number + (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 8 - field->size : 0);
}

#define MEMBER(type, member, how, nested) \
	{ #member, offsetof(struct type, member), sizeof(((struct type *)0)->member), how, nested }

struct bytes {
	uint8_t data[1024];
	size_t len;
};

/* A command returns a count or a negative errno, and may add to the reply. */
struct command {
	const char *name;
	int (*run)(uint32_t cep);
};

extern struct cep_channel *channel;
extern struct json_object *reply;

/* arguments.c */
const char *split_line(char *line);
void check_all_arguments_used(void);
const char *text_argument(const char *key);
uint64_t number_argument(const char *key, uint64_t otherwise);
void bytes_argument(const char *key, struct bytes *bytes);
void *fill(void *object, const struct field *fields, const char *prefix);

/* output.c */
void add_number(struct json_object *json, const char *key, uint64_t value);
void add_text(struct json_object *json, const char *key, const char *text);
void add_bytes(struct json_object *json, const char *key, const uint8_t *data, size_t len);
struct json_object *to_json(const void *object, const struct field *fields);
struct json_object *entry_to_json(const struct cep_entry *entry);
void report_event(const struct cep_event *event);
struct cep_event *last_event(uint32_t cep);

/* fields.c */
extern const struct field addr_fields[], path_fields[], ece_fields[], qp_fields[], event_fields[],
	options_fields[], resolve_fields[], path_param_fields[], conn_fields[], listen_fields[],
	answer_fields[], query_fields[], port_fields[], entry_fields[], counters_fields[],
	verbs_qp_fields[];

/* qp.c */
extern const struct command qp_commands[];

#endif
