// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Nothing here looks beyond the two records, and every test is symmetric. */
#include "base/error.h"
#include "fabric/gid.h"
#include "fabric/path.h"
#include "fabric/port.h"

/* From the surest to the least sure. */
enum reach { ON_LINK, ROUTED, LINK_LOCAL, V1_ON_LINK, V1_LINK_LOCAL, OUT_OF_REACH };

/* Why two addresses make no path. The furthest that any pair got explains a failure. */
enum mismatch { NO_NETWORK, NO_PARTITION, BOTH_LIMITED, NO_METHOD, MATCHED };

struct end {
	const struct record *record;
	const struct record_address *address;
	const struct record_port *port;
	uint8_t id;
};

static struct end end_of(const struct record *record, unsigned int id)
{
	const struct record_address *address = &record->addresses[id];

	return (struct end){ record, address, &record->ports[address->port], id };
}

static enum reach reach_between(const struct record_address *a, const struct record_address *b)
{
	bool same_subnet = gid_common_bits(&a->gid, &b->gid) >= MAX(a->prefix_len, b->prefix_len);
	bool v1 = a->gid_type == IBV_GID_TYPE_ROCE_V1;

	if (a->gid_type != b->gid_type)
		return OUT_OF_REACH;
	if (a->gid_type == IBV_GID_TYPE_IB)
		return same_subnet ? ON_LINK : OUT_OF_REACH;
	if (gid_is_ipv4(&a->gid) != gid_is_ipv4(&b->gid) ||
	    gid_is_link_local(&a->gid) != gid_is_link_local(&b->gid))
		return OUT_OF_REACH;
	if (gid_is_link_local(&a->gid))
		return v1 ? V1_LINK_LOCAL : LINK_LOCAL;
	if (same_subnet)
		return v1 ? V1_ON_LINK : ON_LINK;
	return v1 ? OUT_OF_REACH : ROUTED;
}

/* The highest priority that either gives, and among equals the lowest index. */
static const struct record_method *match_method(const struct record_port *ours,
						const struct record_port *theirs)
{
	const struct record_method *match = NULL;
	int best = -1;

	for (int i = 0; i < ours->method_count; i++) {
		for (int j = 0; j < theirs->method_count; j++) {
			const struct record_method *a = &ours->methods[i], *b = &theirs->methods[j];
			int merit = MAX(a->priority, b->priority) << 8 | (UINT8_MAX - a->index);

			if (a->index == b->index && merit > best) {
				best = merit;
				match = b;
			}
		}
	}
	return match;
}

static enum mismatch mismatch_between(const struct end *a, const struct end *b)
{
	if (reach_between(a->address, b->address) == OUT_OF_REACH)
		return NO_NETWORK;
	if ((a->port->pkey ^ b->port->pkey) & PKEY_BASE_MASK)
		return NO_PARTITION;
	if (!((a->port->pkey | b->port->pkey) & PKEY_FULL_MEMBER))
		return BOTH_LIMITED;
	return match_method(a->port, b->port) ? MATCHED : NO_METHOD;
}

/* What is sent to an IP address that the sender has too never leaves its host. */
static bool also_on_other_host(const struct end *end, const struct record *other)
{
	if (end->record->host == other->host || end->address->gid_type == IBV_GID_TYPE_IB)
		return false;
	for (int i = 0; i < other->address_count; i++)
		if (gid_equal(&other->addresses[i].gid, &end->address->gid))
			return true;
	return false;
}

static int stands_by(const struct end *end)
{
	return end->address->port >= end->record->rail_count;
}

static void set_order(struct path *path, const struct end *leader, const struct end *other)
{
	const struct record_address *a = leader->address, *b = other->address;
	uint16_t slowness = UINT16_MAX - MIN(leader->port->rate, other->port->rate);
	bool hairpin = leader->record->host == other->record->host && !gid_equal(&a->gid, &b->gid);
	int standbys = stands_by(leader) + stands_by(other);
	enum reach reach = reach_between(a, b);
	const uint8_t order[] = {
		also_on_other_host(leader, other->record) ||
			also_on_other_host(other, leader->record),
		a->preference + b->preference,
		/* The ports that the ranks chose for themselves, if they are sure to work. */
		standbys || reach != ON_LINK || hairpin,
		slowness >> 8,
		slowness & 0xff,
		reach,
		/* Within a host, an adapter's own loopback needs neither switch nor route. */
		hairpin,
		standbys,
		!gid_is_ipv4(&a->gid),
		a->vlan != b->vlan,
		!!((a->flags | b->flags) & ADDRESS_TRANSIENT),
		reach == ROUTED ? GID_BITS - gid_common_bits(&a->gid, &b->gid) : 0,
		leader->id,
		other->id,
	};

	_Static_assert(sizeof(order) == sizeof(path->order), "PATH_ORDER_SIZE is wrong");
	memcpy(path->order, order, sizeof(order));
}

static void make_path(struct path *path, const struct end *local, const struct end *remote,
		      bool leading)
{
	*path = (struct path){
		.local_id = local->id, .local_port = local->address->port,
		.local_physical = local->port->physical,
		.remote_id = remote->id, .remote_physical = remote->port->physical,
		.remote = *remote->address, .remote_lid = remote->port->lid,
		.remote_probe_qpn = remote->port->probe_qpn,
		.method = *match_method(local->port, remote->port), .sl = UNSET,
	};
	set_order(path, leading ? local : remote, leading ? remote : local);
}

static int compare_paths(const void *a, const void *b)
{
	return memcmp(((const struct path *)a)->order, ((const struct path *)b)->order,
		      PATH_ORDER_SIZE);
}

static const char *list_addresses(const struct record *record, char list[ERROR_MAX / 3])
{
	for (int i = 0; i < record->address_count; i++) {
		const struct record_address *address = &record->addresses[i];

		list_append(list, ERROR_MAX / 3, "%s%s", gid_text(&address->gid),
			    address->gid_type == IBV_GID_TYPE_ROCE_V1 ? " (RoCE v1)" : "");
	}
	return list;
}

static const char *list_pkeys(const struct record *record, char list[ERROR_MAX / 3])
{
	for (int i = 0; i < record->port_count; i++)
		list_append(list, ERROR_MAX / 3, "%#06x", record->ports[i].pkey);
	return list;
}

static int explain(enum mismatch mismatch, const struct record *ours, const struct record *theirs)
{
	char local[ERROR_MAX / 3] = "", remote[ERROR_MAX / 3] = "";

	if (mismatch == NO_METHOD)
		return fail(-EHOSTUNREACH, "it has none of our connection methods");
	if (mismatch == NO_NETWORK)
		return fail(-EHOSTUNREACH, "no address of ours (%s) can reach one of its own (%s)",
			    list_addresses(ours, local), list_addresses(theirs, remote));
	return fail(-EHOSTUNREACH, "%s: our P_Keys are %s, and its own %s",
		    mismatch == NO_PARTITION ? "we share no partition" :
					       "we are both limited members of what we share",
		    list_pkeys(ours, local), list_pkeys(theirs, remote));
}

/* Counts the paths, and unless @paths is NULL, makes them. */
static int pair_addresses(const struct record *ours, const struct record *theirs, bool leading,
			  struct path *paths)
{
	enum mismatch furthest = NO_NETWORK;
	int count = 0;

	for (int i = 0; i < ours->address_count; i++) {
		for (int j = 0; j < theirs->address_count; j++) {
			struct end local = end_of(ours, i), remote = end_of(theirs, j);
			enum mismatch mismatch = mismatch_between(&local, &remote);

			furthest = MAX(furthest, mismatch);
			if (mismatch == MATCHED && paths)
				make_path(&paths[count], &local, &remote, leading);
			count += mismatch == MATCHED;
		}
	}
	return count ?: explain(furthest, ours, theirs);
}

int paths_list(const struct record *ours, const struct record *theirs, bool leading,
	       struct path **paths)
{
	int count = pair_addresses(ours, theirs, leading, NULL);

	*paths = count > 0 ? calloc(count, sizeof(**paths)) : NULL;
	if (!*paths)
		return count < 0 ? count : no_memory();
	pair_addresses(ours, theirs, leading, *paths);
	qsort(*paths, count, sizeof(**paths), compare_paths);
	return count;
}
