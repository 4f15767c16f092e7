// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* cepctl watch: ib_cep's tracepoints, read through a tracefs instance of our own. */
#include <time.h>
#include <tracefs.h>
#include <unistd.h>

#include "host.h"
#include "record.h"

#define TRACE_SYSTEM	"ib_cep"
#define INSTANCE_PREFIX	"cepctl-"

struct watch {
	unsigned int kinds;
	bool has_match;
	struct match match;
	uint64_t count;
	uint64_t printed;
};

static void print_time(uint64_t time_us)
{
	time_t seconds = time_us / 1000000;
	char clock[sizeof("00:00:00")];
	struct tm local;

	strftime(clock, sizeof(clock), "%T", localtime_r(&seconds, &local));
	printf("%s.%06u", clock, (unsigned int)(time_us % 1000000));
}

static void print_text(struct json_object *event)
{
	json_object_object_foreach(event, key, value) {
		const char *shown = json_object_get_string(value);

		if (!strcmp(key, "time_us"))
			print_time(json_object_get_int64(value));
		else if (!strcmp(key, "event") || !strcmp(key, "message") || !strcmp(key, "from"))
			printf(*key == 'e' ? " %-7s" : " %-4s", shown);
		else if (!strcmp(key, "to"))
			printf(" -> %s", shown);
		else
			printf(" %s=%s", key, shown);
	}
	putchar('\n');
	json_object_put(event);
}

static void follow(struct watch *watch, FILE *pipe)
{
	char *line = NULL;
	size_t room = 0;

	fputs("Watching; interrupt to stop.\n", stderr);
	while (!interrupted && (!watch->count || watch->printed < watch->count) &&
	       getline(&line, &room, pipe) > 0) {
		struct record record;

		line[strcspn(line, "\n")] = '\0';
		if (!parse_record(line, &record)) {
			if (strstr(line, "[LOST "))
				warnx("events came faster than they were read, and some were lost");
		} else if (!watch->has_match || record_matches(&record, &watch->match)) {
			if (output.json)
				print_json(record_json(&record));
			else
				print_text(record_json(&record));
			fflush(stdout);
			watch->printed++;
		}
	}
	free(line);
}

/* A watch that was killed outright leaves its instance tracing. */
static int remove_if_abandoned(const char *name, void *unused __attribute__((unused)))
{
	if (!strncmp(name, INSTANCE_PREFIX, strlen(INSTANCE_PREFIX)) &&
	    access(text("/proc/%s", name + strlen(INSTANCE_PREFIX)).s, F_OK))
		rmdir(text("%s/instances/%s", tracefs_tracing_dir(), name).s);
	return 0;
}

static FILE *start_tracing(struct tracefs_instance *instance, unsigned int wanted)
{
	if (tracefs_instance_file_write(instance, "trace_clock", "mono") < 0)
		return NULL;
	for (size_t i = 0; i < RECORD_KINDS; i++)
		if ((!wanted || wanted >> i & 1) &&
		    tracefs_instance_file_write(instance,
						text("events/" TRACE_SYSTEM "/" EVENT_PREFIX "%s/enable",
						     record_kinds[i]).s, "1") < 0)
			return NULL;
	return fopen(text("%s/instances/%s/trace_pipe", tracefs_tracing_dir(),
			  tracefs_instance_get_name(instance)).s, "re");
}

static unsigned int parse_kind(struct argp_state *state, const char *name)
{
	for (size_t i = 0; i < RECORD_KINDS; i++)
		if (same_name(name, record_kinds[i]))
			return 1 << i;
	argp_error(state, "unknown event '%s': there are send, receive, drop and state", name);
	return 0;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct watch *watch = state->input;

	switch (key) {
	case 'e':
		while (arg)
			watch->kinds |= parse_kind(state, strsep(&arg, ","));
		return 0;
	case 'm':
		parse_match(state, arg, &watch->match);
		watch->has_match = true;
		return 0;
	case 'c':
		watch->count = parse_number(state, "the count", arg, 0, UINT32_MAX);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ "events", 'e', "KIND,...", 0, "Only these of send, receive, drop and state", 0 },
	{ "match", 'm', "VALUE", 0, "Only events with this value in a field: a peer, say, or an ID", 0 },
	{ "count", 'c', "N", 0, "Stop after N events", 0 },
	{}
};

static const struct argp watch_argp = {
	.options = options,
	.parser = parse_option,
	.doc = "Print the CM's messages and changes of state as they happen.\n"
	       "\vThey come from the tracepoints ib_cep:*, which perf and ftrace can use at the same time. With --json, each line is an object.",
	.children = (const struct argp_child[]) { { .argp = &json_argp }, {} },
};

int cmd_watch(int argc, char **argv)
{
	struct tracefs_instance *instance;
	struct watch watch = {};
	int status = EXIT_FAILURE;
	FILE *pipe;

	argp_parse(&watch_argp, argc, argv, 0, NULL, &watch);
	if (!MODULE_LOADED("ib_cep"))
		errx(EXIT_FAILURE, "ib_cep is not loaded; 'cepctl doctor' says what to do");
	catch_interrupts();
	tracefs_instances_walk(remove_if_abandoned, NULL);
	instance = tracefs_instance_create(text(INSTANCE_PREFIX "%d", getpid()).s);
	if (!instance)
		err(EXIT_FAILURE, "cannot use tracefs%s", geteuid() ? ", which needs root" : "");

	pipe = start_tracing(instance, watch.kinds);
	if (pipe) {
		follow(&watch, pipe);
		fclose(pipe);
		status = EXIT_SUCCESS;
	} else {
		warn("cannot enable the tracepoints");
	}
	tracefs_instance_destroy(instance);
	tracefs_instance_free(instance);
	return status;
}
