// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A value keeps its stand-in throughout, so that a reader can still follow one peer. */
#include <arpa/inet.h>
#include <ctype.h>
#include <json_visit.h>

#include "output.h"
#include "redact.h"

enum kind { IPV4, IPV6, JOB, KINDS };

/* For each kind, an object that maps what has been seen to its number. */
struct seen {
	struct json_object *of[KINDS];
};

static struct text stand_in(struct seen *seen, enum kind kind, const char *value)
{
	static const char *const names[KINDS] = { "ipv4", "ipv6", "job" };
	struct json_object *numbers = seen->of[kind];

	if (!json_object_object_get(numbers, value))
		put_number(numbers, value, json_object_object_length(numbers) + 1);
	return text("%s-%d", names[kind], json_object_get_int(json_object_object_get(numbers, value)));
}

static bool replace_address(struct seen *seen, const char *candidate, FILE *out)
{
	struct in6_addr ip = { .s6_addr = { [10] = 0xff, 0xff } };
	char usual[INET6_ADDRSTRLEN];
	bool ipv4;

	if (inet_pton(AF_INET, candidate, &ip.s6_addr32[3]) != 1 &&
	    inet_pton(AF_INET6, candidate, &ip) != 1)
		return false;
	ipv4 = IN6_IS_ADDR_V4MAPPED(&ip);
	if (ipv4 ? !ip.s6_addr32[3] : IN6_IS_ADDR_UNSPECIFIED(&ip))
		return false;
	fputs(stand_in(seen, ipv4 ? IPV4 : IPV6, inet_ntop(AF_INET6, &ip, usual, sizeof(usual))).s,
	      out);
	return true;
}

/* Returns the length of what it has replaced at the start of @rest, or zero. */
static size_t take_address(struct seen *seen, const char *rest, FILE *out)
{
	for (size_t len = strspn(rest, "0123456789abcdefABCDEF:."); len; len--)
		if (!isalnum((unsigned char)rest[len]) &&
		    replace_address(seen, text("%.*s", (int)len, rest).s, out))
			return len;
	return 0;
}

static void redact_words(struct seen *seen, struct json_object *string)
{
	const char *start = json_object_get_string(string);
	char *redacted;
	size_t size;
	FILE *out = must(open_memstream(&redacted, &size));

	for (const char *rest = start; *rest;) {
		size_t taken = 0;

		if (rest == start || !isalnum((unsigned char)rest[-1]))
			taken = take_address(seen, rest, out);
		if (taken)
			rest += taken;
		else
			fputc(*rest++, out);
	}
	fclose(out);
	json_object_set_string(string, redacted);
	free(redacted);
}

static void redact_fields(struct seen *seen, struct json_object *object)
{
	struct json_object *job = json_object_object_get(object, "job");

	if (job)
		json_object_set_string(job, stand_in(seen, JOB, json_object_get_string(job)).s);
	json_object_object_del(object, "uid");
	json_object_object_del(object, "label");
}

static int visit(struct json_object *value, int flags,
		 struct json_object *parent __attribute__((unused)),
		 const char *key __attribute__((unused)), size_t *index __attribute__((unused)),
		 void *seen)
{
	if (json_object_is_type(value, json_type_string))
		redact_words(seen, value);
	else if (json_object_is_type(value, json_type_object) && flags != JSON_C_VISIT_SECOND)
		redact_fields(seen, value);
	return JSON_C_VISIT_RETURN_CONTINUE;
}

void redact(struct json_object *report)
{
	struct seen seen;

	for (int kind = 0; kind < KINDS; kind++)
		seen.of[kind] = new_object();
	json_c_visit(report, 0, visit, &seen);
	for (int kind = 0; kind < KINDS; kind++)
		json_object_put(seen.of[kind]);
}
