// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Gathers the findings at rank 0 and prints them. They travel through the launcher,
 * as JSON in numbered pieces, so that a broken fabric can still be reported on.
 */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "mesh.h"

#define ERROR_TEXT_MAX 512

static int64_t number_at(json_object *object, const char *key)
{
	return json_object_get_int64(json_object_object_get(object, key));
}

static const char *text_at(json_object *object, const char *key)
{
	return json_object_get_string(json_object_object_get(object, key)) ?: "";
}

static const char *text_in(json_object *array, size_t index)
{
	return json_object_get_string(json_object_array_get_idx(array, index)) ?: "";
}

static size_t length(json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

static void add_number(json_object *object, const char *key, uint64_t number)
{
	json_object_object_add(object, key, json_object_new_int64((int64_t)number));
}

void findings_init(struct findings *findings)
{
	*findings = (struct findings){
		.methods = must(json_object_new_object()),
		.latencies = must(json_object_new_array()),
		.failures = must(json_object_new_array()),
	};
}

void findings_free(struct findings *findings)
{
	json_object_put(findings->methods);
	json_object_put(findings->latencies);
	json_object_put(findings->failures);
}

void findings_add_delivery(struct findings *findings, uint64_t latency_us, uint64_t qps)
{
	if (!length(findings->latencies) || qps < findings->qps)
		findings->qps = qps;
	json_object_array_add(findings->latencies, json_object_new_int64((int64_t)latency_us));
}

static json_object *method_names(const struct findings *findings)
{
	json_object *names = must(json_object_new_array());
	json_object_iter method;

	json_object_object_foreachC(findings->methods, method)
		json_object_array_add(names, json_object_new_string(method.key));
	return names;
}

static const char *piece_key(char key[CEP_JOB_KEY_MAX], unsigned int piece)
{
	snprintf(key, CEP_JOB_KEY_MAX, "mesh-%u", piece);
	return key;
}

/* A piece shorter than the limit is the last. */
static int publish(struct mesh *mesh)
{
	json_object *share = must(json_object_new_object());
	char key[CEP_JOB_KEY_MAX];
	size_t left, len;
	const char *text;
	int piece = 0, err;

	cep_job_query(mesh->job, &mesh->info);
	add_number(share, "connections", mesh->info.initiated);
	add_number(share, "qps", mesh->findings.qps);
	json_object_object_add(share, "methods", method_names(&mesh->findings));
	json_object_object_add(share, "latencies", json_object_get(mesh->findings.latencies));
	json_object_object_add(share, "failures", json_object_get(mesh->findings.failures));
	text = json_object_to_json_string_length(share, JSON_C_TO_STRING_PLAIN, &left);
	do {
		len = MIN(left, CEP_JOB_VALUE_MAX);
		err = cep_job_publish(mesh->job, piece_key(key, piece++), text, len);
		text += len;
		left -= len;
	} while (!err && len == CEP_JOB_VALUE_MAX);
	json_object_put(share);
	return err;
}

static json_object *fetch(struct mesh *mesh, uint32_t rank)
{
	json_tokener *parser = must(json_tokener_new());
	static char text[CEP_JOB_VALUE_MAX];
	json_object *share = NULL;
	char key[CEP_JOB_KEY_MAX];
	int piece = 0;
	ssize_t len;

	do {
		len = cep_job_lookup(mesh->job, rank, piece_key(key, piece++), text, sizeof(text));
		if (len > 0)
			share = json_tokener_parse_ex(parser, text, (int)len);
	} while (!share && len == sizeof(text));
	json_tokener_free(parser);
	return share;
}

static void add_share(struct findings *totals, json_object *share)
{
	json_object *methods = json_object_object_get(share, "methods");
	json_object *latencies = json_object_object_get(share, "latencies");
	json_object *failures = json_object_object_get(share, "failures");

	totals->connections += number_at(share, "connections");
	for (size_t i = 0; i < length(methods); i++)
		json_object_object_add(totals->methods, text_in(methods, i), NULL);
	for (size_t i = 0; i < length(latencies); i++)
		findings_add_delivery(totals,
				      json_object_get_int64(json_object_array_get_idx(latencies, i)),
				      number_at(share, "qps"));
	for (size_t i = 0; i < length(failures); i++)
		json_object_array_add(totals->failures,
				      json_object_get(json_object_array_get_idx(failures, i)));
}

static int compare_numbers(const void *a, const void *b)
{
	int64_t x = json_object_get_int64(*(json_object *const *)a);
	int64_t y = json_object_get_int64(*(json_object *const *)b);

	return (x > y) - (x < y);
}

static json_object *summarize_latencies(json_object *latencies)
{
	static const struct {
		const char *name;
		size_t percent;
	} marks[] = { { "min", 0 }, { "median", 50 }, { "p99", 99 }, { "max", 100 } };
	size_t count = length(latencies);
	json_object *summary;

	if (!count)
		return NULL;
	summary = must(json_object_new_object());
	json_object_array_sort(latencies, compare_numbers);
	for (size_t i = 0; i < sizeof(marks) / sizeof(*marks); i++) {
		size_t at = MIN(count * marks[i].percent / 100, count - 1);

		add_number(summary, marks[i].name,
			   json_object_get_int64(json_object_array_get_idx(latencies, at)));
	}
	return summary;
}

static json_object *summarize(const struct mesh *mesh, const struct findings *totals)
{
	json_object *summary = must(json_object_new_object());

	json_object_object_add(summary, "ok", json_object_new_boolean(!mesh->failed));
	json_object_object_add(summary, "pattern",
			       json_object_new_string(mesh->options.pattern_name));
	json_object_object_add(summary, "launcher", json_object_new_string(mesh->info.launcher));
	json_object_object_add(summary, "methods", method_names(totals));
	add_number(summary, "ranks", mesh->info.ranks);
	add_number(summary, "connections", totals->connections);
	add_number(summary, "pairs_delivered", length(totals->latencies));
	add_number(summary, "qps_used_per_pair", totals->qps);
	json_object_object_add(summary, "first_message_us", summarize_latencies(totals->latencies));
	json_object_object_add(summary, "failures", json_object_get(totals->failures));
	return summary;
}

/* Other ranks wrote these texts. */
static const char *printable(const char *text, char *buffer, size_t room)
{
	snprintf(buffer, room, "%s", text);
	for (char *c = buffer; *c; c++)
		if (!isprint((unsigned char)*c))
			*c = '?';
	return buffer;
}

static const char *describe_failure(json_object *failure, char *line, size_t room)
{
	char error[ERROR_TEXT_MAX];

	snprintf(line, room, "FAILED %" PRId64 " -> %" PRId64 ": %s", number_at(failure, "from"),
		 number_at(failure, "to"),
		 printable(text_at(failure, "error"), error, sizeof(error)));
	return line;
}

static void print_text(json_object *summary)
{
	json_object *latency = json_object_object_get(summary, "first_message_us");
	json_object *failures = json_object_object_get(summary, "failures");
	json_object *methods = json_object_object_get(summary, "methods");
	char line[ERROR_TEXT_MAX + 64];

	printf("pattern        %s\n", text_at(summary, "pattern"));
	printf("ranks          %s, started by %s\n", text_at(summary, "ranks"),
	       text_at(summary, "launcher"));
	printf("connections    %s", text_at(summary, "connections"));
	for (size_t i = 0; i < length(methods); i++)
		printf(", %s%s", i ? "" : "made by ",
		       printable(text_in(methods, i), line, sizeof(line)));
	printf("\npairs          %s delivered, each over at least %s QP(s)\n",
	       text_at(summary, "pairs_delivered"), text_at(summary, "qps_used_per_pair"));
	if (latency)
		printf("first message  min %s, median %s, p99 %s, max %s us\n",
		       text_at(latency, "min"), text_at(latency, "median"), text_at(latency, "p99"),
		       text_at(latency, "max"));
	for (size_t i = 0; i < length(failures); i++)
		puts(describe_failure(json_object_array_get_idx(failures, i), line, sizeof(line)));
	printf("result         %s\n", number_at(summary, "ok") ? "ok" : "FAILED");
}

static void print_report(struct mesh *mesh)
{
	struct findings totals;
	json_object *summary;

	findings_init(&totals);
	for (uint32_t rank = 0; rank < mesh->info.ranks; rank++) {
		json_object *share = fetch(mesh, rank);
		char text[64];

		if (!share) {
			snprintf(text, sizeof(text), "rank %u: its results cannot be read", rank);
			complain(mesh, text);
			mesh->failed = true;
		}
		add_share(&totals, share);
		json_object_put(share);
	}
	mesh->failed |= length(totals.failures);
	summary = summarize(mesh, &totals);
	if (mesh->options.json)
		puts(json_object_to_json_string_ext(summary, JSON_C_TO_STRING_PLAIN));
	else
		print_text(summary);
	fflush(stdout);
	json_object_put(summary);
	findings_free(&totals);
}

void report(struct mesh *mesh)
{
	json_object *failures = mesh->findings.failures;
	char line[ERROR_TEXT_MAX + 64];

	if (!publish(mesh) && !cep_job_barrier(mesh->job)) {
		if (!mesh->info.rank)
			print_report(mesh);
		return;
	}
	/* A rank is missing, so each says what it knows. */
	mesh->failed = true;
	complain(mesh, cep_job_last_error());
	for (size_t i = 0; i < length(failures); i++)
		complain(mesh, describe_failure(json_object_array_get_idx(failures, i), line,
						sizeof(line)));
}
