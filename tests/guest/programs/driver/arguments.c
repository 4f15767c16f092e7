// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The words of one line. A mistake in them is the scenario's, and ends the program. */
#include <arpa/inet.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver.h"

#define MAX_ARGUMENTS	96

static struct argument {
	const char *key;
	const char *value;
	bool used;
} arguments[MAX_ARGUMENTS];
static size_t num_arguments;

/* Returns the command's name. */
const char *split_line(char *line)
{
	const char *name = strtok(line, "\n ");
	char *word;

	for (num_arguments = 0; (word = strtok(NULL, "\n ")); num_arguments++) {
		const char *key = strsep(&word, "=");

		if (!word || num_arguments == MAX_ARGUMENTS)
			errx(2, "cannot take the argument %s", key);
		arguments[num_arguments] = (struct argument) { .key = key, .value = word };
	}
	return name ?: "";
}

void check_all_arguments_used(void)
{
	for (size_t i = 0; i < num_arguments; i++)
		if (!arguments[i].used)
			errx(2, "unknown argument %s", arguments[i].key);
}

const char *text_argument(const char *key)
{
	for (size_t i = 0; i < num_arguments; i++) {
		if (!strcmp(arguments[i].key, key)) {
			arguments[i].used = true;
			return arguments[i].value;
		}
	}
	return NULL;
}

uint64_t number_argument(const char *key, uint64_t otherwise)
{
	const char *text = text_argument(key);
	char *end;
	uint64_t number;

	if (!text)
		return otherwise;
	number = strtoull(text, &end, 0);
	if (*end || end == text)
		errx(2, "%s is not a number: %s", key, text);
	return number;
}

void bytes_argument(const char *key, struct bytes *bytes)
{
	const char *hex = text_argument(key) ?: "";

	bytes->len = strlen(hex) / 2;
	if (bytes->len > sizeof(bytes->data))
		errx(2, "%s is too long", key);
	for (size_t i = 0; i < bytes->len; i++)
		bytes->data[i] = strtoul((char[]) { hex[2 * i], hex[2 * i + 1], '\0' }, NULL, 16);
}

static void set_field(void *member, const struct field *field, const char *key, const char *text)
{
	struct bytes bytes;
	uint64_t number;

	if (field->members == addr_fields) {
		if (cep_addr_parse(member, text, NULL))
			errx(2, "%s is not an address: %s", key, text);
	} else if (field->kind == GID) {
		if (inet_pton(AF_INET6, text, member) != 1)
			errx(2, "%s is not a GID: %s", key, text);
	} else if (field->kind == BYTES) {
		bytes_argument(key, &bytes);
		memcpy(member, bytes.data, bytes.len < field->size ? bytes.len : field->size);
	} else if (field->kind == NUMBER) {
		number = number_argument(key, 0);
		memcpy(member, low_bytes(&number, field), field->size);
	} else {
		errx(2, "%s cannot be set", key);
	}
}

/* Sets the members of @object that the line names, such as path.sl=3, and returns it. */
// NOLINTNEXTLINE(misc-no-recursion)
void *fill(void *object, const struct field *fields, const char *prefix)
{
	for (const struct field *field = fields; field->name; field++) {
		char *member = (char *)object + field->offset;
		const char *text;
		char key[64];

		snprintf(key, sizeof(key), "%s%s%s", prefix, *prefix ? "." : "", field->name);
		text = text_argument(key);
		if (text)
			set_field(member, field, key, text);
		if (field->members)
			fill(member, field->members, key);
	}
	return object;
}
