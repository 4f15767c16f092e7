// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The options that ping and probe share. */
#include <sys/param.h>

#include "target.h"

#define NEIGHBOUR_TIMEOUT_US	(3 * SECOND_US)
#define RESOLVE_TIMEOUT_MAX_US	(60 * SECOND_US)
#define DEFAULT_TIMEOUT_US	(20 * SECOND_US)

enum { OPT_SERVICE = 256, OPT_TOS, OPT_SL, OPT_PKEY, OPT_MTU, OPT_TRIES, OPT_GRH };

static const struct argp_option options[] = {
	{ "port", 'p', "N", 0, "The IP port", 0 },
	{ "service", OPT_SERVICE, "ID", 0, "The 64-bit service ID, for a GID or LID", 0 },
	{ "source", 'I', "ADDRESS", 0, "The local address", 0 },
	{ "device", 'd', "DEV[/PORT]", 0, "The local device, and its port", 0 },
	{ "timeout", 'W', "TIME", 0,
	  "Give up on each step after this long, whatever the peer asks for (20s); with only RoCE, resolving gets at most 3s", 0 },
	{ "tries", OPT_TRIES, "N", 0, "Send each CM message at most this often (16)", 0 },
	{ "tos", OPT_TOS, "N", 0, "Traffic class, of the QP and of the CM's packets", 0 },
	{ "tclass", 0, NULL, OPTION_ALIAS, NULL, 0 },
	{ "sl", OPT_SL, "N", 0, "Service level", 0 },
	{ "pkey", OPT_PKEY, "N", 0, "Partition key", 0 },
	{ "mtu", OPT_MTU, "BYTES", 0, "Path MTU", 0 },
	{ "grh", OPT_GRH, NULL, 0, "Use a global route header inside the subnet too", 0 },
	{}
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct target *target = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		target->timeout_us = DEFAULT_TIMEOUT_US;
		break;
	case 'p':
		target->ip_port = parse_number(state, "the port", arg, 0, UINT16_MAX);
		target->has_port = true;
		break;
	case OPT_SERVICE:
		target->service_id = parse_service(state, arg);
		target->has_service = true;
		break;
	case 'I':
		target->source = arg;
		break;
	case 'd':
		parse_port_name(state, arg, &target->device);
		break;
	case 'W':
		target->timeout_us = parse_time_us(state, "the timeout", arg);
		if (!target->timeout_us)
			argp_error(state, "the timeout cannot be zero");
		break;
	case OPT_TRIES:
		target->connect.cm_retries = parse_number(state, "--tries", arg, 1, 16) - 1;
		target->connect.zero |= target->connect.cm_retries ? 0 : CEP_ZERO_CM_RETRIES;
		break;
	case OPT_TOS:
		target->resolve.traffic_class = parse_number(state, "--tos", arg, 0, UINT8_MAX);
		target->resolve.zero |= target->resolve.traffic_class ? 0 : CEP_ZERO_TRAFFIC_CLASS;
		break;
	case OPT_SL:
		target->resolve.sl = parse_number(state, "--sl", arg, 0, 15);
		target->resolve.zero |= target->resolve.sl ? 0 : CEP_ZERO_SL;
		break;
	case OPT_PKEY:
		target->resolve.pkey = parse_number(state, "--pkey", arg, 1, UINT16_MAX);
		break;
	case OPT_MTU:
		target->connect.mtu = parse_number(state, "--mtu", arg, 256, 4096);
		if (target->connect.mtu & (target->connect.mtu - 1))
			argp_error(state, "--mtu must be 256, 512, 1024, 2048 or 4096");
		break;
	case OPT_GRH:
		target->resolve.flags |= CEP_RESOLVE_GRH;
		break;
	case ARGP_KEY_ARG:
		if (target->host)
			argp_error(state, "unexpected argument '%s'", arg);
		target->host = arg;
		break;
	case ARGP_KEY_END:
		if (target->has_port && target->has_service)
			argp_error(state, "give --port or --service, not both");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp target_argp = { .options = options, .parser = parse_option };

/* The service comes from the options, or else from the host's text, or else is ping's. */
static struct cep_addr with_service(const struct target *target, struct cep_addr addr)
{
	if (target->has_service) {
		addr.family = CEP_FAMILY_IB;
		addr.ip_port = 0;
		addr.service_id = target->service_id;
	} else if (addr.family == CEP_FAMILY_IB) {
		if (target->has_port)
			errx(EXIT_USAGE, "a GID or LID takes --service, not --port");
		addr.service_id = addr.service_id ?: PING_SERVICE_ID;
	} else {
		addr.ip_port = target->has_port ? target->ip_port : addr.ip_port ?: PING_IP_PORT;
	}
	return addr;
}

struct cep_addr target_address(const struct target *target, const char *host)
{
	return with_service(target, parse_host(host));
}

/* A neighbour answers at once or never, but a subnet administrator can be slow. */
static uint64_t resolve_timeout(struct cep_channel *channel, const struct target *target)
{
	struct port_list list = read_ports(channel, &target->device);
	bool may_ask_sa = false;

	for (size_t i = 0; i < list.count; i++)
		may_ask_sa |= list.ports[i].info.active && has_sa(&list.ports[i].info);
	free(list.ports);
	return MIN(target->timeout_us, may_ask_sa ? RESOLVE_TIMEOUT_MAX_US : NEIGHBOUR_TIMEOUT_US);
}

/* Completes the parameters for calling the target, and returns a channel to call it on. */
struct cep_channel *target_open(struct target *target)
{
	struct cep_resolve_param *resolve = &target->resolve;
	struct cep_channel *channel;

	target->num_remotes = parse_hosts(target->host, target->remotes, ARRAY_SIZE(target->remotes));
	for (size_t i = 0; i < target->num_remotes; i++)
		target->remotes[i] = with_service(target, target->remotes[i]);
	resolve->local = parse_host(target->source);
	resolve->local.family = target->remotes->family;
	target->connect.timeout_us = target->timeout_us;
	target->connect.flags |= CEP_CONN_HARD_TIMEOUT;
	channel = open_channel(0);
	resolve->local.device = find_device(channel, &target->device);
	resolve->local.port = target->device.port;
	resolve->timeout_us = resolve_timeout(channel, target);
	return channel;
}
