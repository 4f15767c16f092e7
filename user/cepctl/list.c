// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* cepctl list: the CEPs of this host, as ss(8) lists sockets. */
#include <inttypes.h>

#include "fields.h"

#define NUM_STATES	(CEP_STATE_SIDR_REQ_RCVD + 1)
#define ANY		UINT64_MAX

struct filter {
	uint64_t states;
	struct port_name device;
	uint32_t device_id;
	struct cep_addr local;
	struct cep_addr remote;
	uint64_t ip_port;
	uint64_t service_id;
	uint64_t qpn;
	uint64_t pid;
	const char *owner;
	bool has_service;
	bool summary;
};

static bool address_matches(const struct cep_addr *wanted, const struct cep_addr *addr,
			    uint64_t service_id)
{
	return host_matches(wanted, addr) &&
	       (!wanted->service_id || wanted->service_id == service_id) &&
	       (!wanted->ip_port || wanted->ip_port == addr->ip_port);
}

static bool uses_ip_port(const struct cep_entry *entry, uint16_t port)
{
	return entry->local.ip_port == port || entry->remote.ip_port == port ||
	       (is_ip_service(entry->service_id) && (uint16_t)entry->service_id == port);
}

static bool on_device(const struct filter *filter, const struct cep_addr *local)
{
	/* A listener on every device is on this one too. */
	return !filter->device_id || !local->device ||
	       (local->device == filter->device_id &&
		(!filter->device.port || !local->port || local->port == filter->device.port));
}

static bool matches(const struct filter *filter, const struct cep_entry *entry)
{
	return (!filter->states || (entry->state < NUM_STATES && filter->states >> entry->state & 1)) &&
	       on_device(filter, &entry->local) &&
	       address_matches(&filter->local, &entry->local, entry->service_id) &&
	       address_matches(&filter->remote, &entry->remote, entry->service_id) &&
	       (filter->ip_port == ANY || uses_ip_port(entry, filter->ip_port)) &&
	       (!filter->has_service || filter->service_id == entry->service_id) &&
	       (filter->qpn == ANY || filter->qpn == entry->local_qpn ||
		filter->qpn == entry->remote_qpn) &&
	       (filter->pid == ANY || filter->pid == entry->pid) &&
	       (!filter->owner || !strncmp(filter->owner, entry->owner, sizeof(entry->owner)));
}

/* What has to happen for the CEP to move on, or NULL if it is at rest. */
static const char *awaited(const struct cep_entry *entry)
{
	if (entry->flags & CEP_ENTRY_NO_NEIGHBOUR)
		return "neighbour";
	if (entry->flags & CEP_ENTRY_PACED)
		return "turn to send";
	if (entry->awaited)
		return cep_message_name(entry->awaited);
	if (entry->flags & CEP_ENTRY_UNSEEN)
		return "owner to read";

	switch (entry->state) {
	case CEP_STATE_RESOLVING:
		return "path";
	case CEP_STATE_RESOLVED:
		return "owner to connect";
	case CEP_STATE_REQ_RCVD:
		return "owner to accept";
	case CEP_STATE_REP_RCVD:
		return "owner to confirm";
	case CEP_STATE_LAP_RCVD:
	case CEP_STATE_SIDR_REQ_RCVD:
		return "owner to respond";
	case CEP_STATE_DREQ_RCVD:
	case CEP_STATE_PEER_GONE:
		return "owner to disconnect";
	case CEP_STATE_TIMEWAIT:
		return "old packets to die";
	default:
		return NULL;
	}
}

static struct text waiting_text(const struct cep_entry *entry)
{
	const char *what = awaited(entry);

	if (entry->state == CEP_STATE_LISTEN)
		return text("%s (backlog %u/%u)", entry->flags & CEP_ENTRY_SIDR ? "SIDR_REQ" : "REQ",
			    entry->pending, entry->backlog);
	if (!what || !entry->remaining_us)
		return text("%s", what ?: "");
	return text("%s (%s so far, %s left%s)", what, time_text(entry->waited_us).s,
		    time_text(entry->remaining_us).s,
		    entry->flags & CEP_ENTRY_DELAYED ? ", extended by MRA" : "");
}

static struct text owner_text(const struct cep_entry *entry)
{
	struct text name = printable(entry->owner, sizeof(entry->owner));

	if (entry->flags & CEP_ENTRY_ORPHAN)
		return text("(closed)");
	return entry->flags & CEP_ENTRY_KERNEL ? text("[%s]", name.s) :
						 text("%s/%u", name.s, entry->pid);
}

static struct text service_text(uint64_t id)
{
	return is_ip_service(id) ? text("port %u", (uint16_t)id) : text("0x%016" PRIx64, id);
}

/* A listener that names no peer takes any of its own kind. */
static struct text peer_text(const struct cep_entry *entry)
{
	struct cep_addr remote = entry->remote;

	if (!remote.lid)
		remote.family = entry->local.family;
	return end_text(remote);
}

static struct text qp_text(uint32_t qpn)
{
	return qpn ? text("%u", qpn) : (struct text) {};
}

static const char *const headings[] = {
	"STATE", "DEVICE", "LOCAL", "PEER", "SERVICE", ">QP", ">PEER-QP", "OWNER", ">TRIES",
	"WAITS-FOR",
};

static void add_row(struct libscols_table *table, const struct cep_entry *entry, const char *device)
{
	const struct cep_addr *local = &entry->local;

	table_add(table, (const char *[]) {
		cep_state_name(entry->state),
		(local->port && device ? text("%s/%u", device, local->port) :
					 text("%s", device ?: "*")).s,
		end_text(*local).s,
		peer_text(entry).s,
		service_text(entry->service_id).s,
		qp_text(entry->local_qpn).s,
		qp_text(entry->remote_qpn).s,
		owner_text(entry).s,
		entry->tries ? text("%u/%u", entry->tries, entry->max_tries).s : NULL,
		waiting_text(entry).s,
	});
}

static struct json_object *entry_json(const struct cep_entry *entry, const char *device)
{
	static const char *const transports[] = { "RC", "UC", "RD", "XRC" };
	static const struct {
		uint32_t bit;
		const char *name;
	} flags[] = {
		{ CEP_ENTRY_KERNEL, "kernel" }, { CEP_ENTRY_IB_CM, "ib_cm" },
		{ CEP_ENTRY_ORPHAN, "closed" }, { CEP_ENTRY_PASSIVE, "passive" },
		{ CEP_ENTRY_DELAYED, "delayed" }, { CEP_ENTRY_SIDR, "sidr" },
	};
	struct json_object *object = new_object(), *names;

	put_string(object, "state", cep_state_name(entry->state));
	put_string(object, "device", device);
	put_if_set(object, "port", entry->local.port);
	put_string(object, "local", end_text(entry->local).s);
	put_string(object, "peer", peer_text(entry).s);
	put_service(object, entry->service_id);
	put_string(object, "owner", printable(entry->owner, sizeof(entry->owner)).s);
	if (!(entry->flags & CEP_ENTRY_KERNEL)) {
		put_if_set(object, "pid", entry->pid);
		put_number(object, "uid", entry->uid);
	}
	names = put_array(object, "flags");
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		if (entry->flags & flags[i].bit)
			append_string(names, flags[i].name);

	if (entry->state == CEP_STATE_LISTEN) {
		put_number(object, "backlog", entry->backlog);
		put_number(object, "pending", entry->pending);
		return object;
	}
	/* Until there is a QP the transport is zero, which would read as RC. */
	if ((entry->local_qpn || entry->remote_qpn) && entry->transport < ARRAY_SIZE(transports))
		put_string(object, "transport", transports[entry->transport]);
	put_if_set(object, "local_qpn", entry->local_qpn);
	put_if_set(object, "peer_qpn", entry->remote_qpn);
	put_id(object, "local_id", entry->local_id);
	put_id(object, "peer_id", entry->remote_id);
	put_string(object, "waits_for", awaited(entry));
	if (entry->waited_us || entry->remaining_us) {
		put_number(object, "waited_us", entry->waited_us);
		put_number(object, "remaining_us", entry->remaining_us);
	}
	if (entry->max_tries) {
		put_number(object, "tries", entry->tries);
		put_number(object, "max_tries", entry->max_tries);
	}
	return object;
}

static void print_summary(const uint64_t counts[NUM_STATES])
{
	struct libscols_table *table;

	if (output.json) {
		struct json_object *object = new_object();

		for (int state = CEP_STATE_RESOLVING; state < NUM_STATES; state++)
			put_number(object, cep_state_name(state), counts[state]);
		print_json(object);
		return;
	}
	table = table_new((const char *[]) { "STATE", ">COUNT" }, 2);
	for (int state = 0; state < NUM_STATES; state++)
		if (counts[state])
			table_add(table, (const char *[]) {
				cep_state_name(state), text("%" PRIu64, counts[state]).s
			});
	table_end(table);
}

static void list(struct cep_channel *channel, const struct filter *filter)
{
	bool tabular = !output.json && !filter->summary;
	struct libscols_table *table = tabular ? table_new(headings, ARRAY_SIZE(headings)) : NULL;
	struct port_list ports = read_ports(channel, NULL);
	struct cep_walk walk = { .channel = channel };
	uint64_t counts[NUM_STATES] = {};
	const struct cep_entry *entry;

	while ((entry = next_cep(&walk))) {
		const char *device = device_name(&ports, entry->local.device);

		if (!matches(filter, entry))
			continue;
		if (tabular)
			add_row(table, entry, device);
		else if (!filter->summary)
			print_json_element(entry_json(entry, device));
		else if (entry->state < NUM_STATES)
			counts[entry->state]++;
	}
	if (tabular)
		table_end(table);
	else if (filter->summary)
		print_summary(counts);
	else
		end_json_array();
	free(ports.ports);
}

enum { OPT_STATE = 256, OPT_LOCAL, OPT_PEER, OPT_SERVICE, OPT_QP, OPT_PID, OPT_OWNER };

static const struct argp_option options[] = {
	{ "listening", 'l', NULL, 0, "Only listeners", 0 },
	{ "state", OPT_STATE, "STATE,...", 0,
	  "Only these states; 'connecting' and 'closing' stand for several", 0 },
	{ "device", 'd', "DEV[/PORT]", 0, "Only on this device or port", 0 },
	{ "local", OPT_LOCAL, "ADDRESS", 0, "Only with this local address", 0 },
	{ "peer", OPT_PEER, "ADDRESS", 0, "Only with this peer", 0 },
	{ "port", 'p', "N", 0, "Only with this IP port at either end", 0 },
	{ "service", OPT_SERVICE, "ID", 0, "Only with this service ID", 0 },
	{ "qp", OPT_QP, "N", 0, "Only with this QP at either end", 0 },
	{ "pid", OPT_PID, "PID", 0, "Only this process's", 0 },
	{ "owner", OPT_OWNER, "NAME", 0, "Only those of this program or module", 0 },
	{ "summary", 's', NULL, 0, "Count them by state instead", 0 },
	{}
};

static uint64_t parse_state(struct argp_state *parser, const char *name)
{
	if (same_name(name, "connecting"))
		return 1 << CEP_STATE_RESOLVING | 1 << CEP_STATE_RESOLVED |
		       1 << CEP_STATE_REQ_SENT | 1 << CEP_STATE_REQ_RCVD |
		       1 << CEP_STATE_REP_SENT | 1 << CEP_STATE_REP_RCVD;
	if (same_name(name, "closing"))
		return 1 << CEP_STATE_DREQ_SENT | 1 << CEP_STATE_DREQ_RCVD |
		       1 << CEP_STATE_PEER_GONE | 1 << CEP_STATE_TIMEWAIT;
	for (int state = 0; state < NUM_STATES; state++)
		if (same_name(name, cep_state_name(state)))
			return 1 << state;
	argp_error(parser, "unknown state '%s'; cepctl(8) lists them", name);
	return 0;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct filter *filter = state->input;

	switch (key) {
	case 'l':
		filter->states |= 1 << CEP_STATE_LISTEN;
		break;
	case OPT_STATE:
		while (arg)
			filter->states |= parse_state(state, strsep(&arg, ","));
		break;
	case 'd':
		parse_port_name(state, arg, &filter->device);
		break;
	case OPT_LOCAL:
		filter->local = parse_host(arg);
		break;
	case OPT_PEER:
		filter->remote = parse_host(arg);
		break;
	case 'p':
		filter->ip_port = parse_number(state, "the port", arg, 1, UINT16_MAX);
		break;
	case OPT_SERVICE:
		filter->service_id = parse_service(state, arg);
		filter->has_service = true;
		break;
	case OPT_QP:
		filter->qpn = parse_number(state, "the QP number", arg, 1, 0xffffff);
		break;
	case OPT_PID:
		filter->pid = parse_number(state, "the process ID", arg, 1, INT32_MAX);
		break;
	case OPT_OWNER:
		filter->owner = arg;
		break;
	case 's':
		filter->summary = true;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp list_argp = {
	.options = options,
	.parser = parse_option,
	.doc = "List connection endpoints, those of ib_cm's users included.\n"
	       "\vWithout CAP_NET_ADMIN, only your own are shown.",
	.children = (const struct argp_child[]) { { .argp = &table_argp }, {} },
};

int cmd_list(int argc, char **argv)
{
	struct filter filter = { .ip_port = ANY, .qpn = ANY, .pid = ANY };
	struct cep_channel *channel;

	argp_parse(&list_argp, argc, argv, 0, NULL, &filter);
	channel = open_channel(0);
	filter.device_id = find_device(channel, &filter.device);
	list(channel, &filter);
	cep_close(channel);
	return EXIT_SUCCESS;
}
