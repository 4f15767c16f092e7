// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* cepctl ping: the command line, and the side that calls. */
#include <endian.h>
#include <inttypes.h>
#include <poll.h>
#include <time.h>

#include "call.h"
#include "echo.h"

struct ping {
	struct target target;
	bool listen;
	bool quiet;
	bool has_count;
	uint64_t count;
	uint64_t interval_us;
	uint32_t size;

	uint64_t tried;
	uint64_t succeeded;
	uint64_t fastest_us;
	uint64_t slowest_us;
	uint64_t total_us;
};

/* Waits for the send and the echo to complete, and gives the echo's length. */
static bool await_echo(struct call *call, uint64_t deadline_us, uint32_t *len)
{
	struct pollfd readable = { .fd = call->pair.completions->fd, .events = POLLIN };

	for (int outstanding = 2; outstanding;) {
		struct ibv_wc completion = { .status = IBV_WC_GENERAL_ERR };
		uint64_t now = now_us();

		if (queue_pair_poll(&call->pair, &completion)) {
			if (completion.status) {
				call->failure = text("connected, but the data did not get through: %s",
						     ibv_wc_status_str(completion.status));
				return false;
			}
			if (completion.opcode & IBV_WC_RECV)
				*len = completion.byte_len;
			outstanding--;
			continue;
		}
		if (interrupted || now >= deadline_us) {
			call->failure = text("%s", interrupted ? "interrupted" :
					     "connected, but no data came back: is that 'cepctl ping --listen'?");
			return false;
		}
		poll(&readable, 1, (deadline_us - now) / 1000 + 1);
	}
	return true;
}

static bool exchange(const struct ping *ping, struct call *call, uint64_t *elapsed_us)
{
	struct queue_pair *pair = &call->pair;
	unsigned int seed = now_us();
	uint32_t len = 0;
	uint64_t start;
	int ret;

	for (uint32_t i = 0; i < ping->size; i++)
		pair->outgoing[i] = rand_r(&seed);
	start = now_us();
	ret = queue_pair_send(pair, ping->size);
	if (ret) {
		call->failure = text("cannot send: %s", strerror(-ret));
		return false;
	}
	if (!await_echo(call, start + ping->target.timeout_us, &len))
		return false;
	*elapsed_us = now_us() - start;
	if (len != ping->size || memcmp(pair->incoming, pair->outgoing, len) != 0) {
		call->failure = text("the %u bytes that came back are not those sent", len);
		return false;
	}
	return true;
}

static void print_round(const struct ping *ping, const struct call *call, uint64_t data_us)
{
	struct text remote = address_text(&call->remote);
	bool failed = *call->failure.s;

	if (output.json) {
		struct json_object *object = call_json(call);

		put_number(object, "seq", ping->tried);
		if (!failed) {
			put_number(object, "bytes", ping->size);
			put_number(object, "data_us", data_us);
			put_number(object, "disconnect_us", call->disconnect_us);
		}
		print_json_element(object);
	} else if (failed) {
		printf("%s: seq=%" PRIu64 " %s\n", remote.s, ping->tried, call->failure.s);
	} else if (!ping->quiet) {
		printf("%u bytes verified with %s: seq=%" PRIu64 " resolve=%.2f connect=%.2f data=%.2f disconnect=%.2f ms\n",
		       ping->size, remote.s, ping->tried, call->resolve_us / 1e3,
		       call->connect_us / 1e3, data_us / 1e3, call->disconnect_us / 1e3);
	}
	fflush(stdout);
}

static bool request(struct call *call, const struct target *target)
{
	struct echo_request wish = { .magic = htobe32(ECHO_MAGIC), .size = htobe32(call->size) };

	return call_make_qp(call) &&
	       call_request(call, target, call->pair.qp->qp_num, &wish, sizeof(wish));
}

static void ping_once(struct ping *ping, struct cep_channel *channel)
{
	struct call call = { .channel = channel, .size = ping->size };
	uint64_t data_us = 0;
	bool ok = call_connect(&call, &ping->target, request) && call_confirm(&call) &&
		  exchange(ping, &call, &data_us) && call_disconnect(&call);

	call_end(&call);
	if (!ok && interrupted)
		return;
	ping->tried++;
	print_round(ping, &call, data_us);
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
	{ "size", 's', "BYTES", 0, "How much to send and get back (1024)", 0 },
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
