// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <ctype.h>

#include "entry.h"

/* "job NAME rank N" */
bool read_job_label(const char label[CEP_LABEL_SIZE], struct job_label *parsed)
{
	struct text copy = text("%.*s", CEP_LABEL_SIZE, label);
	char *name = copy.s + strlen("job "), *digits, *end;
	unsigned long rank;

	if (strncmp(copy.s, "job ", strlen("job ")) != 0)
		return false;
	end = strstr(name, " rank ");
	if (!end)
		return false;
	snprintf(parsed->job, sizeof(parsed->job), "%.*s", (int)(end - name), name);
	digits = end + strlen(" rank ");
	rank = strtoul(digits, &end, 10);
	parsed->rank = rank;
	return isdigit((unsigned char)*digits) && !*end && rank <= UINT32_MAX;
}

/* A request that found no listener has no owner, nor has a listener that several users share. */
bool has_process(const struct cep_entry *entry)
{
	return *entry->owner && !(entry->flags & CEP_ENTRY_KERNEL);
}

struct text owner_text(const struct cep_entry *entry)
{
	struct text name = printable(entry->owner, sizeof(entry->owner));

	if (has_process(entry))
		return entry->pid ? text("%s/%u", name.s, entry->pid) : name;
	return *name.s ? text("[%s]", name.s) : name;
}

struct text job_text(const char label[CEP_LABEL_SIZE])
{
	struct job_label parsed;

	if (!read_job_label(label, &parsed))
		return printable(label, CEP_LABEL_SIZE);
	return text("%s/%u", printable(parsed.job, sizeof(parsed.job)).s, parsed.rank);
}

struct text service_text(uint64_t id)
{
	return is_ip_service(id) ? text("port %u", (uint16_t)id) :
				   text("0x%016llx", (unsigned long long)id);
}

/* A listener that names no peer takes any of its own kind. */
struct text peer_text(const struct cep_entry *entry)
{
	struct cep_addr remote = entry->remote;

	if (!names_host(&remote))
		remote.family = entry->local.family;
	return end_text(remote);
}

static void put_label(struct json_object *object, const char label[CEP_LABEL_SIZE])
{
	struct job_label parsed;

	if (*label)
		put_string(object, "label", printable(label, CEP_LABEL_SIZE).s);
	if (read_job_label(label, &parsed)) {
		put_string(object, "job", printable(parsed.job, sizeof(parsed.job)).s);
		put_number(object, "rank", parsed.rank);
	}
}

struct json_object *identity_json(const struct cep_entry_details *cep, const struct port_list *ports)
{
	const struct cep_entry *entry = &cep->entry;
	struct json_object *object = new_object();

	put_string(object, "state", cep_state_name(entry->state));
	put_string(object, "device", device_name(ports, entry->local.device));
	put_if_set(object, "port", entry->local.port);
	put_string(object, "local", end_text(entry->local).s);
	put_string(object, "peer", peer_text(entry).s);
	put_service(object, entry->service_id);
	if (*entry->owner)
		put_string(object, "owner", printable(entry->owner, sizeof(entry->owner)).s);
	if (has_process(entry)) {
		put_if_set(object, "pid", entry->pid);
		put_number(object, "uid", entry->uid);
	}
	put_label(object, cep->label);
	put_flags(object, entry->flags);
	return object;
}

/* What has to happen for the CEP to move on, or NULL if it is at rest. */
static const char *awaited(const struct cep_entry *entry)
{
	if (entry->flags & CEP_ENTRY_NEIGHBOURS_FULL)
		return "room in the neighbour table";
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
		return entry->flags & CEP_ENTRY_PROBING ? "answer to keepalive" : NULL;
	}
}

static struct text waiting_text(const struct cep_entry *entry)
{
	const char *request = entry->flags & CEP_ENTRY_SIDR ? "SIDR_REQ" : "REQ";
	const char *what = awaited(entry);

	if (entry->state == CEP_STATE_LISTEN && entry->backlog)
		return text("%s (backlog %u/%u)", request, entry->pending, entry->backlog);
	if (entry->state == CEP_STATE_LISTEN)
		return text("%s (%u unanswered)", request, entry->pending);
	if (!what || !(entry->waited_us || entry->remaining_us))
		return text("%s", what ?: "");
	return text("%s (%s so far%s%s)", what, time_text(entry->waited_us).s,
		    entry->remaining_us ? text(", %s left", time_text(entry->remaining_us).s).s : "",
		    entry->flags & CEP_ENTRY_DELAYED ? ", extended by MRA" : "");
}

static struct text number_text(uint32_t number)
{
	return number ? text("%u", number) : (struct text) {};
}

static const char *const headings[] = {
	"STATE", "DEVICE", "LOCAL", "PEER", "SERVICE", ">QP", ">PEER-QP", ">MTU", ">AGE", "JOB",
	"OWNER", ">TRIES", "WAITS-FOR",
};

static void add_row(struct listing *listing, const struct cep_entry_details *cep)
{
	const struct cep_entry *entry = &cep->entry;
	const struct cep_addr *local = &entry->local;

	table_add(listing->table, (const char *[]) {
		cep_state_name(entry->state),
		port_text(&listing->ports, local).s,
		end_text(*local).s,
		peer_text(entry).s,
		service_text(entry->service_id).s,
		number_text(entry->local_qpn).s,
		number_text(entry->remote_qpn).s,
		number_text(cep->mtu).s,
		age_text(cep->age_us).s,
		job_text(cep->label).s,
		entry->flags & CEP_ENTRY_ORPHAN ? "(closed)" : owner_text(entry).s,
		entry->tries ? text("%u/%u", entry->tries, entry->max_tries).s : NULL,
		waiting_text(entry).s,
	});
}

static struct json_object *entry_json(const struct cep_entry_details *cep,
				      const struct port_list *ports)
{
	static const char *const transports[] = { "RC", "UC", "RD", "XRC" };
	struct json_object *object = identity_json(cep, ports);
	const struct cep_entry *entry = &cep->entry;

	put_if_set(object, "age_us", cep->age_us);
	put_if_set(object, "keepalive_us", cep->keepalive_us);
	if (entry->state == CEP_STATE_LISTEN) {
		put_if_set(object, "backlog", entry->backlog);
		put_number(object, "pending", entry->pending);
		return object;
	}
	/* Until there is a QP the transport is zero, which would read as RC. */
	if ((entry->local_qpn || entry->remote_qpn) && entry->transport < ARRAY_SIZE(transports))
		put_string(object, "transport", transports[entry->transport]);
	put_if_set(object, "local_qpn", entry->local_qpn);
	put_if_set(object, "peer_qpn", entry->remote_qpn);
	put_if_set(object, "mtu", cep->mtu);
	put_id(object, "local_id", entry->local_id);
	put_id(object, "peer_id", entry->remote_id);
	put_string(object, "waits_for", awaited(entry));
	if (entry->waited_us || entry->remaining_us)
		put_number(object, "waited_us", entry->waited_us);
	put_if_set(object, "remaining_us", entry->remaining_us);
	if (entry->max_tries) {
		put_number(object, "tries", entry->tries);
		put_number(object, "max_tries", entry->max_tries);
	}
	return object;
}

struct listing listing_begin(struct cep_channel *channel)
{
	return (struct listing) {
		.table = output.json ? NULL : table_new(headings, ARRAY_SIZE(headings)),
		.ports = read_ports(channel, NULL),
	};
}

void listing_add(struct listing *listing, const struct cep_entry_details *cep)
{
	if (listing->table)
		add_row(listing, cep);
	else
		print_json_element(entry_json(cep, &listing->ports));
}

void listing_end(struct listing *listing)
{
	if (listing->table)
		table_end(listing->table);
	else
		end_json_array();
	free(listing->ports.ports);
}
