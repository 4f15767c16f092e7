// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* cepctl ping: the command line, and the side that calls. */
#include <inttypes.h>
#include <time.h>

#include "diagnosis.h"
#include "echo.h"
#include "exchange.h"

struct ping {
	struct target target;
	bool listen;
	bool quiet;
	bool has_count;
	uint64_t count;
	uint64_t interval_us;
	bool has_size;
	uint32_t size;

	uint64_t tried;
	uint64_t succeeded;
	uint64_t fastest_us;
	uint64_t slowest_us;
	uint64_t total_us;
	struct text diagnosed;	/* the last failure, which is not looked into again */
	struct diagnosis diagnosis;
};

static void print_round(const struct ping *ping, const struct call *call, uint64_t data_us)
{
	struct text remote = address_text(&call->remote);
	bool failed = *call->failure.s;

	if (output.json) {
		struct json_object *object = call_json(call);

		put_number(object, "seq", ping->tried);
		if (!failed) {
			put_number(object, "bytes", call->size);
			put_number(object, "data_us", data_us);
			put_number(object, "disconnect_us", call->disconnect_us);
		}
		put_diagnosis(object, &ping->diagnosis);
		print_json_element(object);
	} else if (failed) {
		printf("%s: seq=%" PRIu64 " %s\n", remote.s, ping->tried, call->failure.s);
	} else if (!ping->quiet) {
		printf("%u bytes verified with %s: seq=%" PRIu64 " resolve=%.2f connect=%.2f data=%.2f disconnect=%.2f ms\n",
		       call->size, remote.s, ping->tried, call->resolve_us / 1e3,
		       call->connect_us / 1e3, data_us / 1e3, call->disconnect_us / 1e3);
	}
}

/* Returns whether there is something new to say. */
static bool look_into(struct ping *ping, const struct call *call, enum exchange_result exchanged)
{
	if (*call->failure.s && !strcmp(call->failure.s, ping->diagnosed.s))
		return false;
	ping->diagnosed = call->failure;
	ping->diagnosis = exchanged == VERIFIED ? diagnose_call(call, &ping->target) :
						diagnose_exchange(call, &ping->target, exchanged);
	return true;
}

static void ping_once(struct ping *ping, struct cep_channel *channel)
{
	struct call call = { .channel = channel, .size = ping->size, .fill_packet = !ping->has_size };
	enum exchange_result exchanged = VERIFIED;
	uint64_t data_us = 0;
	bool ok = call_connect(&call, &ping->target, request_echo) && call_confirm(&call), news;

	if (ok)
		exchanged = exchange(&call, call.size, ping->target.timeout_us, &data_us);
	ok = ok && exchanged == VERIFIED && call_disconnect(&call);
	call_end(&call);
	if (!ok && interrupted)
		return;
	ping->tried++;
	news = look_into(ping, &call, exchanged);
	print_round(ping, &call, data_us);
	if (news && !output.json)
		print_diagnosis(&ping->diagnosis);
	fflush(stdout);
	if (!ok)
		return;
	if (!ping->succeeded++ || call.connect_us < ping->fastest_us)
		ping->fastest_us = call.connect_us;
	if (call.connect_us > ping->slowest_us)
		ping->slowest_us = call.connect_us;
	ping->total_us += call.connect_us;
}

static void print_summary(const struct ping *ping)
{
	printf("%" PRIu64 " of %" PRIu64 " connections succeeded", ping->succeeded, ping->tried);
	if (ping->succeeded)
		printf("; connect min/avg/max = %.2f/%.2f/%.2f ms", ping->fastest_us / 1e3,
		       ping->total_us / 1e3 / ping->succeeded, ping->slowest_us / 1e3);
	putchar('\n');
}

static int ping_repeatedly(struct ping *ping)
{
	const struct timespec interval = {
		ping->interval_us / 1000000, ping->interval_us % 1000000 * 1000
	};
	struct cep_channel *channel = target_open(&ping->target);

	catch_interrupts();
	while (!interrupted) {
		ping_once(ping, channel);
		if (interrupted || ping->tried == ping->count)
			break;
		nanosleep(&interval, NULL);
	}
	cep_close(channel);
	if (output.json)
		end_json_array();
	else
		print_summary(ping);
	return ping->tried && ping->succeeded == ping->tried ? EXIT_SUCCESS : EXIT_FAILURE;
}

static const struct argp_option options[] = {
	{ "listen", 'l', NULL, 0, "Answer pings, on ADDRESS or on every address", 0 },
	{ "count", 'c', "N", 0,
	  "Stop after N connections; 0 means never (1, and never with --listen)", 0 },
	{ "interval", 'i', "TIME", 0, "Pause between connections (0)", 0 },
	{ "size", 's', "BYTES", 0, "How much to send and get back (1024; on RoCE, a full packet if that is more)", 0 },
	{ "quiet", 'q', NULL, 0, "Print no line for a connection that succeeds", 0 },
	{}
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct ping *ping = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &ping->target;
		break;
	case 'l':
		ping->listen = true;
		break;
	case 'c':
		ping->count = parse_number(state, "the count", arg, 0, UINT32_MAX);
		ping->has_count = true;
		break;
	case 'i':
		ping->interval_us = parse_time_us(state, "the interval", arg);
		break;
	case 's':
		ping->size = parse_number(state, "the size", arg, 0, MESSAGE_MAX);
		ping->has_size = true;
		break;
	case 'q':
		ping->quiet = true;
		break;
	case ARGP_KEY_END:
		if (!ping->listen && !ping->target.host)
			argp_error(state, "give an address to ping, or --listen");
		if (!ping->listen && !ping->has_count)
			ping->count = 1;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp ping_argp = {
	.options = options,
	.parser = parse_option,
	.args_doc = "ADDRESS\n--listen [ADDRESS]",
	.doc = "Connect, send data on an RC queue pair, check what comes back, and disconnect.\v"
	       ADDRESS_HELP " The exit status is 0 if every connection succeeds.",
	.children = (const struct argp_child[]) {
		{ .argp = &target_argp }, { .argp = &json_argp }, {}
	},
};

int cmd_ping(int argc, char **argv)
{
	struct ping ping = { .size = MESSAGE_DEFAULT };

	argp_parse(&ping_argp, argc, argv, 0, NULL, &ping);
	return ping.listen ? echo_serve(&ping.target, ping.count, ping.quiet) :
			     ping_repeatedly(&ping);
}
