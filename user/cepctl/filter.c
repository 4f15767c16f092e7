// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <ctype.h>
#include <pwd.h>

#include "entry.h"
#include "filter.h"

/* The kernel keeps so much of a program's name. */
#define COMM_LENGTH	15

static bool is(const struct optional *wanted, uint64_t value)
{
	return !wanted->given || wanted->value == value;
}

static bool address_matches(const struct address_set *set, const struct cep_addr *addr,
			    uint64_t service_id)
{
	for (const struct cep_addr *wanted = set->addrs; wanted < set->addrs + set->count; wanted++)
		if (host_matches(wanted, addr) &&
		    (!wanted->service_id || wanted->service_id == service_id) &&
		    (!wanted->ip_port || wanted->ip_port == addr->ip_port))
			return true;
	return !set->count;
}

static bool uses_ip_port(const struct optional *port, const struct cep_entry *entry)
{
	return is(port, entry->local.ip_port) || is(port, entry->remote.ip_port) ||
	       (is_ip_service(entry->service_id) && is(port, (uint16_t)entry->service_id));
}

static bool on_device(const struct filter *filter, const struct cep_entry *entry)
{
	const struct cep_addr *local = &entry->local;

	if (!filter->device_id)
		return true;
	/* A listener on every device is on this one too. */
	if (!local->device)
		return entry->state == CEP_STATE_LISTEN;
	return local->device == filter->device_id &&
	       (!filter->device.port || !local->port || local->port == filter->device.port);
}

/* A module as modprobe or the listing spells it; a program with or without its directory. */
static bool owner_matches(const char *typed, const struct cep_entry *entry)
{
	struct text name = text("%.*s", (int)sizeof(entry->owner), entry->owner);
	const char *base = strrchr(typed, '/');

	if (!strcmp(typed, name.s) || !strcmp(typed, owner_text(entry).s))
		return true;
	if (entry->flags & CEP_ENTRY_KERNEL)
		return same_name(typed, name.s);
	return !strcmp(text("%.*s", COMM_LENGTH, base ? base + 1 : typed).s, name.s);
}

static bool job_matches(const struct filter *filter, const struct cep_entry_details *cep)
{
	struct job_label label;

	if (!filter->job && !filter->rank.given)
		return true;
	if (!read_job_label(cep->label, &label) || !is(&filter->rank, label.rank))
		return false;
	/* A name that fills the label may have been cut short. */
	return !filter->job || !strcmp(filter->job, label.job) ||
	       (strnlen(cep->label, CEP_LABEL_SIZE) == CEP_LABEL_SIZE - 1 &&
		!strncmp(filter->job, label.job, strlen(label.job)));
}

bool filter_matches(const struct filter *filter, const struct cep_entry_details *cep)
{
	const struct cep_entry *entry = &cep->entry;

	return (!filter->states || (entry->state < NUM_STATES && filter->states >> entry->state & 1)) &&
	       on_device(filter, entry) &&
	       address_matches(&filter->local, &entry->local, entry->service_id) &&
	       address_matches(&filter->remote, &entry->remote, entry->service_id) &&
	       uses_ip_port(&filter->ip_port, entry) &&
	       is(&filter->service_id, entry->service_id) &&
	       (is(&filter->qpn, entry->local_qpn) || is(&filter->qpn, entry->remote_qpn)) &&
	       is(&filter->pid, has_process(entry) ? entry->pid : 0) &&
	       is(&filter->uid, has_process(entry) ? entry->uid : UINT64_MAX) &&
	       (!filter->owner || owner_matches(filter->owner, entry)) &&
	       job_matches(filter, cep);
}

enum {
	OPT_STATE = 256, OPT_LOCAL, OPT_PEER, OPT_SERVICE, OPT_QP, OPT_PID, OPT_OWNER, OPT_USER,
	OPT_JOB, OPT_RANK,
};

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
	{ "user", OPT_USER, "USER", 0, "Only this user's", 0 },
	{ "job", OPT_JOB, "NAME", 0, "Only those of this parallel job", 0 },
	{ "rank", OPT_RANK, "N", 0, "Only those of this rank", 0 },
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

static uint64_t parse_user(struct argp_state *state, const char *name)
{
	const struct passwd *user = getpwnam(name);

	if (!user && !isdigit((unsigned char)*name))
		argp_error(state, "unknown user '%s'", name);
	return user ? user->pw_uid : parse_number(state, "the user ID", name, 0, UINT32_MAX);
}

static struct optional given(uint64_t value)
{
	return (struct optional) { true, value };
}

/* An unset shell variable must not come to mean "any", least of all for kill. */
static const char *not_empty(struct argp_state *state, const char *what, const char *text)
{
	if (!*text)
		argp_error(state, "%s is empty", what);
	return text;
}

static void parse_address(struct argp_state *state, const char *text, struct address_set *set)
{
	set->count = parse_hosts(not_empty(state, "the address", text), set->addrs,
				 ARRAY_SIZE(set->addrs));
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
		parse_address(state, arg, &filter->local);
		break;
	case OPT_PEER:
		parse_address(state, arg, &filter->remote);
		break;
	case 'p':
		filter->ip_port = given(parse_number(state, "the port", arg, 1, UINT16_MAX));
		break;
	case OPT_SERVICE:
		filter->service_id = given(parse_service(state, arg));
		break;
	case OPT_QP:
		filter->qpn = given(parse_number(state, "the QP number", arg, 1, 0xffffff));
		break;
	case OPT_PID:
		filter->pid = given(parse_number(state, "the process ID", arg, 1, INT32_MAX));
		break;
	case OPT_OWNER:
		filter->owner = not_empty(state, "the owner", arg);
		break;
	case OPT_USER:
		filter->uid = given(parse_user(state, arg));
		break;
	case OPT_JOB:
		filter->job = not_empty(state, "the job", arg);
		break;
	case OPT_RANK:
		filter->rank = given(parse_number(state, "the rank", arg, 0, UINT32_MAX));
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	filter->narrows = true;
	return 0;
}

const struct argp filter_argp = { .options = options, .parser = parse_option };
