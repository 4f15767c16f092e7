// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* cepctl stats: each port's counters, as tables, JSON or Prometheus text. */
#include <inttypes.h>

#include "metrics.h"
#include "peers.h"

struct port_stats {
	const struct cep_port_info *info;
	const struct cep_port_details *details;
	struct cep_counters counters;
};

/* These name a slot of an array of counters, or give NULL if it is unused. */
static const char *message_label(unsigned int slot)
{
	return slot && slot <= CEP_MSG_CLASS_PORT_INFO ? cep_message_name(slot) : NULL;
}

static const char *reason_label(unsigned int slot)
{
	static char unassigned[CEP_COUNTED_REASONS][4];
	const char *name = cep_reason_name(CEP_MSG_REJ, slot);

	if (!slot)
		return "OTHER";
	snprintf(unassigned[slot], sizeof(*unassigned), "%u", slot % CEP_COUNTED_REASONS);
	return strcmp(name, "UNKNOWN") != 0 ? name : unassigned[slot];
}

#define SERIES_MAX	5
#define SERIES(field, heading, help)	{ #field, offsetof(struct cep_counters, field), heading, help }

/* Arrays of counters with the same index: one table, or metrics with the same label. */
static const struct group {
	const char *heading;
	const char *label;
	const char *(*name)(unsigned int slot);
	unsigned int slots;
	struct series {
		const char *key;
		size_t offset;
		const char *heading;
		const char *help;
	} series[SERIES_MAX + 1];
} groups[] = {
	{ "MESSAGE", "message", message_label, CEP_COUNTED_MESSAGES, {
		SERIES(sent, ">SENT", "Messages sent, resends included"),
		SERIES(resent, ">RESENT", "Messages sent again"),
		SERIES(received, ">RECEIVED", "Messages received, repeats included"),
		SERIES(repeats, ">REPEATS", "Messages received again"),
		SERIES(timeouts, ">TIMEOUTS", "Messages that went unanswered after every try"),
	} },
	{ "REJECTION", "reason", reason_label, CEP_COUNTED_REASONS, {
		SERIES(rejects_sent, ">SENT", "Rejections sent"),
		SERIES(rejects_received, ">RECEIVED", "Rejections received"),
	} },
	{ "DROPPED", "cause", drop_name, CEP_COUNTED_DROPS, {
		SERIES(dropped, ">COUNT", "Messages thrown away"),
	} },
};

static const struct group *const groups_end = groups + ARRAY_SIZE(groups);

static uint64_t value(const struct port_stats *port, const struct series *series, unsigned int slot)
{
	return ((const __u64 *)((const char *)&port->counters + series->offset))[slot];
}

static uint64_t total_connects(const struct cep_counters *counters)
{
	uint64_t total = 0;

	for (int i = 0; i < CEP_CONNECT_BUCKETS; i++)
		total += counters->connects[i];
	return total;
}

static void print_group(const struct port_stats *port, const struct group *group)
{
	const char *cells[SERIES_MAX + 1] = { group->heading };
	struct libscols_table *table = NULL;
	struct text numbers[SERIES_MAX + 1];

	for (unsigned int slot = 0; slot < group->slots; slot++) {
		const char *row[SERIES_MAX + 1] = { group->name(slot) };
		size_t columns = 1;
		bool any = false;

		for (const struct series *series = group->series; series->key; series++) {
			any |= value(port, series, slot);
			numbers[columns] = text("%" PRIu64, value(port, series, slot));
			row[columns] = numbers[columns].s;
			cells[columns++] = series->heading;
		}
		if (any) {
			table = table ?: table_new(cells, columns);
			table_add(table, row);
		}
	}
	if (table) {
		putchar('\n');
		table_end(table);
	}
}

static void print_histogram(const struct cep_counters *counters)
{
	static const char bar[] = "########################################";
	static const char *const headings[] = { ">CONNECT TIME", ">COUNT", "SHARE" };
	uint64_t total = total_connects(counters), seen = 0;
	struct libscols_table *table;

	if (!total)
		return;
	table = table_new(headings, ARRAY_SIZE(headings));
	for (int i = 0; i < CEP_CONNECT_BUCKETS && seen < total; i++) {
		uint64_t count = counters->connects[i];
		int width = (count * (sizeof(bar) - 1) + total - 1) / total;

		seen += count;
		if (seen)
			table_add(table, (const char *[]) {
				text("< %s", time_text(1ULL << i).s).s, text("%" PRIu64, count).s,
				text("%.*s", width, bar).s,
			});
	}
	putchar('\n');
	table_end(table);
	printf("%" PRIu64 " connected, in %s on average\n", total,
	       time_text(counters->connect_time_us / total).s);
}

static void print_paths(const struct cep_port_details *port)
{
	printf("paths: cached %u, awaited %u, cache hits %llu, queries %llu, unanswered %llu",
	       port->paths, port->paths_awaited, port->path_cache_hits, port->path_queries,
	       port->path_query_timeouts);
	if (port->sa_response_us)
		printf(", the last answered in %s", time_text(port->sa_response_us).s);
	putchar('\n');
}

static void print_tables(const struct port_stats *ports, size_t count)
{
	for (const struct port_stats *port = ports; port < ports + count; port++) {
		printf("%s%s/%u: destinations %u, address handles %u, sends in flight %u\n",
		       port == ports ? "" : "\n", port->info->name, port->info->port,
		       port->info->destinations, port->info->address_handles,
		       port->info->sends_in_flight);
		if (has_sa(port->info))
			print_paths(port->details);
		for (const struct group *group = groups; group < groups_end; group++)
			print_group(port, group);
		print_histogram(&port->counters);
	}
}

static void put_paths(struct json_object *object, const struct cep_port_details *port)
{
	put_number(object, "paths", port->paths);
	put_number(object, "paths_awaited", port->paths_awaited);
	put_number(object, "path_cache_hits", port->path_cache_hits);
	put_number(object, "path_queries", port->path_queries);
	put_number(object, "path_query_timeouts", port->path_query_timeouts);
	put_if_set(object, "sa_response_us", port->sa_response_us);
	put_if_set(object, "sa_silent_us", port->sa_silent_us);
}

static struct json_object *port_json(const struct port_stats *port)
{
	struct json_object *object = new_object(), *connects, *buckets;

	put_string(object, "device", port->info->name);
	put_number(object, "port", port->info->port);
	put_number(object, "destinations", port->info->destinations);
	put_number(object, "address_handles", port->info->address_handles);
	put_number(object, "sends_in_flight", port->info->sends_in_flight);
	put_number(object, "address_handles_made", port->details->address_handles_made);
	if (has_sa(port->info))
		put_paths(object, port->details);
	for (const struct group *group = groups; group < groups_end; group++) {
		for (const struct series *series = group->series; series->key; series++) {
			struct json_object *counts = put_object(object, series->key);

			for (unsigned int slot = 0; slot < group->slots; slot++)
				if (group->name(slot))
					put_number(counts, group->name(slot),
						   value(port, series, slot));
		}
	}
	connects = put_object(object, "connects");
	put_number(connects, "count", total_connects(&port->counters));
	put_number(connects, "sum_us", port->counters.connect_time_us);
	buckets = put_object(connects, "under_us");
	for (int i = 0; i < CEP_CONNECT_BUCKETS; i++)
		put_number(buckets, text("%llu", 1ULL << i).s, port->counters.connects[i]);
	return object;
}

static void begin_sample(const char *name, const struct port_stats *port)
{
	begin_port_sample(name, port->info->name, port->info->port);
}

static void export_series(const struct port_stats *ports, size_t count, const struct group *group,
			  const struct series *series)
{
	struct text name = text("%s_total", series->key);

	begin_metric(name.s, "counter", series->help);
	for (const struct port_stats *port = ports; port < ports + count; port++) {
		for (unsigned int slot = 0; slot < group->slots; slot++) {
			if (!group->name(slot))
				continue;
			begin_sample(name.s, port);
			printf(",%s=\"%s\"} %" PRIu64 "\n", group->label, group->name(slot),
			       value(port, series, slot));
		}
	}
}

static void export_histogram(const struct port_stats *port)
{
	uint64_t so_far = 0;

	for (int i = 0; i < CEP_CONNECT_BUCKETS; i++) {
		so_far += port->counters.connects[i];
		begin_sample("connect_seconds_bucket", port);
		printf(",le=\"%s\"} %" PRIu64 "\n",
		       i + 1 < CEP_CONNECT_BUCKETS ? text("%.6f", (1ULL << i) / 1e6).s : "+Inf",
		       so_far);
	}
	begin_sample("connect_seconds_sum", port);
	printf("} %.6f\n", port->counters.connect_time_us / 1e6);
	begin_sample("connect_seconds_count", port);
	printf("} %" PRIu64 "\n", so_far);
}

#define FIELD(field)	offsetof(struct cep_port_details, field), \
			sizeof(((struct cep_port_details *)0)->field)

/* A name that ends in _total is a counter's, and one in _seconds that of a field in microseconds. */
static const struct figure {
	const char *name;
	size_t offset;
	size_t size;
	bool of_sa;
	const char *help;
} figures[] = {
	{ "destinations", FIELD(info.destinations), false, "Remote addresses that the CM knows" },
	{ "address_handles", FIELD(info.address_handles), false, "Address handles that the CM holds" },
	{ "sends_in_flight", FIELD(info.sends_in_flight), false,
	  "Sends that the adapter has not completed" },
	{ "paths", FIELD(paths), true, "Paths in the cache" },
	{ "paths_awaited", FIELD(paths_awaited), true, "Paths that have been asked for" },
	{ "path_cache_hits_total", FIELD(path_cache_hits), true, "Look-ups that needed no query" },
	{ "path_queries_total", FIELD(path_queries), true, "Queries to the subnet administrator" },
	{ "path_query_timeouts_total", FIELD(path_query_timeouts), true,
	  "Queries that it did not answer" },
	{ "sa_response_seconds", FIELD(sa_response_us), true, "Time that its last answer took" },
	{ "sa_silent_seconds", FIELD(sa_silent_us), true, "Time for which it has owed an answer" },
};

static void export_figure(const struct port_stats *ports, size_t count, const struct figure *figure)
{
	begin_metric(figure->name, strstr(figure->name, "_total") ? "counter" : "gauge", figure->help);
	for (const struct port_stats *port = ports; port < ports + count; port++) {
		const void *field = (const char *)port->details + figure->offset;
		__u64 number = figure->size == sizeof(__u32) ? *(const __u32 *)field :
							       *(const __u64 *)field;

		if (figure->of_sa && !has_sa(port->info))
			continue;
		begin_sample(figure->name, port);
		if (strstr(figure->name, "_seconds"))
			printf("} %.6f\n", number / 1e6);
		else
			printf("} %llu\n", number);
	}
}

/* Times, because a count would fall as records make room for others. */
static void export_history(struct cep_channel *channel)
{
	uint64_t last_us[NUM_CAUSES] = {};
	struct failures failures = {};

	read_failures(channel, &failures);
	for (size_t i = 0; i < failures.count; i++)
		last_us[failures.records[i].cause] = failures.records[i].last_us;
	free(failures.records);

	begin_metric("last_failure_timestamp_seconds", "gauge",
		     "When the last failure with this cause happened");
	for (unsigned int cause = 0; cause < NUM_CAUSES; cause++)
		if (last_us[cause] && is_known_cause(cause))
			printf("ib_cep_last_failure_timestamp_seconds{cause=\"%s\"} %llu\n",
			       cep_cause_name(cause), last_us[cause] / SECOND_US);
}

static void print_prometheus(const struct port_stats *ports, size_t count)
{
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		export_figure(ports, count, &figures[i]);
	for (const struct group *group = groups; group < groups_end; group++) {
		for (const struct series *series = group->series; series->key; series++)
			export_series(ports, count, group, series);
	}
	begin_metric("connect_seconds", "histogram", "Time from a connect call to its acceptance");
	for (size_t i = 0; i < count; i++)
		export_histogram(&ports[i]);
}

struct request {
	struct port_name device;
	unsigned int flags;
	bool prometheus;
	bool peers;
	size_t top;
};

enum { OPT_PROMETHEUS = 256, OPT_CLEAR, OPT_TOTAL, OPT_PEERS, OPT_TOP };

static const struct argp_option options[] = {
	{ "device", 'd', "DEV[/PORT]", 0, "Only this device or port", 0 },
	{ "peers", OPT_PEERS, NULL, 0, "Show each peer instead, worst first", 0 },
	{ "top", OPT_TOP, "N", 0, "Only the worst N peers (all; with --prometheus, 20)", 0 },
	{ "prometheus", OPT_PROMETHEUS, NULL, 0, "Print Prometheus text; implies --total", 0 },
	{ "clear", OPT_CLEAR, NULL, 0, "Start again from zero after printing", 0 },
	{ "total", OPT_TOTAL, NULL, 0, "Count from the start, whoever has cleared since", 0 },
	{}
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct request *request = state->input;

	switch (key) {
	case 'd':
	case ARGP_KEY_ARG:
		if (*request->device.device)
			argp_error(state, "name one device at most");
		parse_port_name(state, arg, &request->device);
		break;
	case OPT_PROMETHEUS:
		request->prometheus = true;
		request->flags |= CEP_STATS_TOTAL;
		break;
	case OPT_CLEAR:
		request->flags |= CEP_STATS_CLEAR;
		break;
	case OPT_TOTAL:
		request->flags |= CEP_STATS_TOTAL;
		break;
	case OPT_TOP:
		request->top = parse_number(state, "--top", arg, 1, UINT32_MAX);
		request->peers = true;
		break;
	case OPT_PEERS:
		request->peers = true;
		break;
	case ARGP_KEY_END:
		if (request->peers && request->flags & CEP_STATS_CLEAR)
			argp_error(state, "--clear does not go with --peers");
		if (request->prometheus && output.json)
			argp_error(state, "give --json or --prometheus, not both");
		if (request->flags == (CEP_STATS_CLEAR | CEP_STATS_TOTAL))
			argp_error(state, "--clear does not go with --total or --prometheus");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp stats_argp = {
	.options = options,
	.parser = parse_option,
	.args_doc = "[DEV[/PORT]]",
	.doc = "Show each port's messages, rejections, drops and connect times, or how each peer is doing.\n"
	       "\vTables leave out what is zero.",
	.children = (const struct argp_child[]) { { .argp = &table_argp }, {} },
};

static void show_ports(struct cep_channel *channel, const struct request *request)
{
	struct port_list list = read_ports(channel, &request->device);
	struct port_stats *ports = must(calloc(list.count + 1, sizeof(*ports)));
	size_t count = 0;

	for (size_t i = 0; i < list.count; i++) {
		const struct cep_port_info *info = &list.ports[i].info;
		int ret = cep_read_counters(channel, info->device, info->port, request->flags,
					    &ports[count].counters);

		ports[count].info = info;
		ports[count].details = &list.ports[i];
		if (!ret)
			count++;
		else if (ret == -ENODEV)
			warnx("ib_cep does not serve %s/%u", info->name, info->port);
		else
			errx(EXIT_FAILURE, "cannot %s the counters: %s",
			     request->flags & CEP_STATS_CLEAR ? "clear" : "read", cep_strerror(ret));
	}

	if (request->prometheus) {
		print_prometheus(ports, count);
		export_history(channel);
	} else if (output.json) {
		for (size_t i = 0; i < count; i++)
			print_json_element(port_json(&ports[i]));
		end_json_array();
	} else {
		print_tables(ports, count);
	}
	free(ports);
	free(list.ports);
}

int cmd_stats(int argc, char **argv)
{
	struct request request = {};
	struct cep_channel *channel;

	argp_parse(&stats_argp, argc, argv, 0, NULL, &request);
	channel = open_channel(0);
	if (request.peers)
		show_peers(channel, &request.device, request.top, request.prometheus);
	else
		show_ports(channel, &request);
	cep_close(channel);
	return EXIT_SUCCESS;
}
