// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* cepctl history: the connects that failed, and the connections that ended abnormally. */
#include <unistd.h>

#include "failure.h"
#include "filter.h"

#define FOLLOW_INTERVAL_US	250000

struct request {
	struct filter filter;
	uint64_t since_us;
	bool has_causes;
	bool causes[NUM_CAUSES];
	bool follow;
};

static bool wanted(const struct request *request, const struct cep_failure *failure)
{
	struct cep_entry_details cep = failure_as_cep(failure);

	return failure->last_us >= request->since_us &&
	       (!request->has_causes || request->causes[failure->cause]) &&
	       filter_matches(&request->filter, &cep);
}

static const char *const headings[] = {
	"TIME", ">COUNT", "OWNER", "JOB", "PEER", "SERVICE", ">TRIES", ">LASTED", "CAUSE",
};

static struct text direction_and_peer(const struct cep_entry *entry)
{
	struct cep_addr host = entry->remote;

	if (!names_host(&host))
		return (struct text) {};
	host.ip_port = 0;
	return text("%s %s", entry->flags & CEP_ENTRY_PASSIVE ? "from" : "to", end_text(host).s);
}

static void add_row(struct libscols_table *table, const struct cep_failure *failure)
{
	struct cep_entry_details cep = failure_as_cep(failure);
	struct text cause = cause_text(failure);

	if (failure->count > 1)
		cause = text("%s (since %s)", cause.s, date_text(failure->first_us).s);
	table_add(table, (const char *[]) {
		date_text(failure->last_us).s,
		text("%llu", failure->count).s,
		owner_text(&cep.entry).s,
		job_text(failure->label).s,
		direction_and_peer(&cep.entry).s,
		failure->service_id ? service_text(failure->service_id).s : NULL,
		failure->tries ? text("%u", failure->tries).s : NULL,
		failure->duration_us ? time_text(failure->duration_us).s : NULL,
		cause.s,
	});
}

static struct json_object *failure_json(const struct cep_failure *failure,
					const struct port_list *ports)
{
	struct cep_entry_details cep = failure_as_cep(failure);
	struct json_object *object = identity_json(&cep, ports);

	put_number(object, "id", failure->id);
	put_number(object, "count", failure->count);
	put_number(object, "first_time_us", failure->first_us);
	put_number(object, "time_us", failure->last_us);
	put_number(object, "duration_us", failure->duration_us);
	put_string(object, "cause", cep_cause_name(failure->cause));
	put_string(object, "error", cause_text(failure).s);
	if (failure->reason)
		put_reason(object, failure->flags & CEP_ENTRY_SIDR ? CEP_MSG_SIDR_REP : CEP_MSG_REJ,
			   failure->reason);
	if (failure->unanswered)
		put_string(object, "unanswered", cep_message_name(failure->unanswered));
	put_if_set(object, "tries", failure->tries);
	return object;
}

static void print_news(struct cep_channel *channel, const struct request *request,
		       struct failures *failures, struct libscols_table *table)
{
	int ret = read_failures(channel, failures);
	struct port_list ports;

	if (ret)
		errx(EXIT_FAILURE, "cannot read the history: %s", dump_error(ret));
	if (!failures->count)
		return;
	ports = read_ports(channel, NULL);
	for (size_t i = 0; i < failures->count; i++) {
		const struct cep_failure *failure = &failures->records[i];

		if (!wanted(request, failure))
			continue;
		if (table)
			add_row(table, failure);
		else if (request->follow)
			print_json(failure_json(failure, &ports));
		else
			print_json_element(failure_json(failure, &ports));
	}
	free(ports.ports);
}

static void show(struct cep_channel *channel, const struct request *request)
{
	struct libscols_table *table = output.json ? NULL : table_new(headings, ARRAY_SIZE(headings));
	struct failures failures = {};

	print_news(channel, request, &failures, table);
	while (request->follow && !interrupted) {
		if (table)
			table_flush(table);
		if (fflush(stdout) || usleep(FOLLOW_INTERVAL_US))
			break;
		print_news(channel, request, &failures, table);
	}
	if (table)
		table_end(table);
	else if (!request->follow)
		end_json_array();
	free(failures.records);
}

static unsigned int parse_cause(struct argp_state *state, const char *name)
{
	for (unsigned int cause = 0; cause < NUM_CAUSES; cause++)
		if (is_known_cause(cause) && same_name(name, cep_cause_name(cause)))
			return cause;
	argp_error(state, "unknown cause '%s'; cepctl(8) lists them", name);
	return 0;
}

enum { OPT_CAUSE = 256 };

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct request *request = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->filter;
		break;
	case 'S':
		request->since_us = parse_moment_us(state, arg);
		break;
	case OPT_CAUSE:
		request->has_causes = true;
		while (arg)
			request->causes[parse_cause(state, strsep(&arg, ","))] = true;
		break;
	case 'f':
		request->follow = true;
		break;
	case ARGP_KEY_END:
		if (request->filter.qpn.given)
			argp_error(state, "the history keeps no QP numbers");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp history_argp = {
	.options = (const struct argp_option[]) {
		{ "since", 'S', "WHEN", 0, "Only since then: 2h, 03:00, yesterday, 2031-05-17 22:00", 0 },
		{ "cause", OPT_CAUSE, "CAUSE,...", 0, "Only with these causes, such as peer-dead", 0 },
		{ "follow", 'f', NULL, 0, "Go on to print new ones, until interrupted", 0 },
		{}
	},
	.parser = parse_option,
	.doc = "List the connects that failed and the connections that ended abnormally, oldest first.\n"
	       "\vRepeats are folded into a count. Without CAP_NET_ADMIN, only your own are shown. With --follow and --json, each line is an object.",
	.children = (const struct argp_child[]) {
		{ .argp = &filter_argp }, { .argp = &table_argp }, {}
	},
};

int cmd_history(int argc, char **argv)
{
	struct request request = {};
	struct cep_channel *channel;

	argp_parse(&history_argp, argc, argv, 0, NULL, &request);
	channel = open_channel(0);
	request.filter.device_id = find_device(channel, &request.filter.device);
	if (request.follow)
		catch_interrupts();
	show(channel, &request);
	cep_close(channel);
	return EXIT_SUCCESS;
}
