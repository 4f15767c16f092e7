/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef CEPCTL_OUTPUT_H
#define CEPCTL_OUTPUT_H

#include <json.h>

#include "cepctl.h"

struct output_options {
	bool json;
	bool pretty;
	bool no_header;
};

extern struct output_options output;
/* The children of a command's parser: --json and --pretty, and for tables --no-header. */
extern const struct argp json_argp;
extern const struct argp table_argp;

/* Short strings by value, which last to the end of the expression or of the variable. */
struct text {
	char s[256];
};

struct text text(const char *format, ...) __attribute__((format(printf, 1, 2)));
struct text address_text(const struct cep_addr *addr);
struct text explanation(const struct cep_event *event);
struct text time_text(uint64_t us);
struct text age_text(uint64_t us);
struct text date_text(uint64_t since_epoch_us);
struct text printable(const char *untrusted, size_t size);

void put_string(struct json_object *object, const char *key, const char *value);
void put_number(struct json_object *object, const char *key, uint64_t value);
void put_bool(struct json_object *object, const char *key, bool value);
struct json_object *put_object(struct json_object *object, const char *key);
struct json_object *put_array(struct json_object *object, const char *key);
void append_string(struct json_object *array, const char *value);
struct json_object *new_object(void);

/* These free the object. Elements go out one by one, as the members of one array. */
void print_json(struct json_object *object);
void print_json_element(struct json_object *object);
void end_json_array(void);

struct libscols_table;

/* A heading that starts with '>' is for a column of numbers. NULL cells show as "-". */
struct libscols_table *table_new(const char *const headings[], size_t count);
void table_add(struct libscols_table *table, const char *const cells[]);
void table_flush(struct libscols_table *table);
void table_end(struct libscols_table *table);

#endif
