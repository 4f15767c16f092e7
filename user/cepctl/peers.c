// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <sys/param.h>

#include "peers.h"

#define PEERS_AT_ONCE	256
#define COMPARE(a, b)	(((a) > (b)) - ((a) < (b)))

/* Inside an InfiniBand subnet the LID is always known, and the GID only sometimes. */
static int compare_hosts(const struct cep_addr *a, const struct cep_addr *b)
{
	return a->lid || b->lid ? COMPARE(a->lid, b->lid) : memcmp(a->gid, b->gid, sizeof(a->gid));
}

static int compare_identities(const void *first, const void *second)
{
	const struct peer *a = first, *b = second;

	return COMPARE(a->local.device, b->local.device) ?: COMPARE(a->local.port, b->local.port) ?:
	       compare_hosts(&a->remote, &b->remote);
}

/* A message is sent again when it, or its answer, was lost or late. */
double loss_of(const struct peer *peer)
{
	return peer->sent ? (double)peer->resent / peer->sent : 0;
}

static int compare_health(const void *first, const void *second)
{
	const struct peer *a = first, *b = second;

	return COMPARE(MAX(b->timeouts, b->failures), MAX(a->timeouts, a->failures)) ?:
	       COMPARE(loss_of(b), loss_of(a)) ?: COMPARE(b->rtt_us, a->rtt_us) ?:
	       compare_identities(a, b);
}

struct text peer_name(const struct peer *peer)
{
	struct cep_addr host = peer->remote;

	if (host.lid)
		return text("lid:%u", host.lid);
	host.ip_port = 0;
	return end_text(host);
}

static struct peer *add_peer(struct peers *peers, const struct cep_addr *local,
			     const struct cep_addr *remote)
{
	peers->all = grow(peers->all, peers->count, sizeof(*peers->all));
	peers->all[peers->count] = (struct peer) {
		.local = { .device = local->device, .port = local->port },
		.remote = *remote,
		.silent_us = CEP_FOREVER,
	};
	return &peers->all[peers->count++];
}

static void add_destination(struct peers *peers, const struct cep_peer_info *info)
{
	struct peer *peer = add_peer(peers, &info->local, &info->remote);

	/* Only RoCE has no LIDs, and its GIDs are IP addresses. */
	peer->remote.family = info->remote.lid ? CEP_FAMILY_IB : CEP_FAMILY_IP;
	peer->flags = info->flags;
	peer->sent = info->sent;
	peer->resent = info->resent;
	peer->timeouts = info->timeouts;
	peer->in_flight = info->in_flight;
	peer->ceps = info->ceps;
	peer->rtt_us = info->rtt_us;
	peer->window = info->window;
	peer->silent_us = info->silent_us;
}

static void merge(struct peer *into, const struct peer *peer)
{
	into->flags |= peer->flags;
	into->sent += peer->sent;
	into->resent += peer->resent;
	into->timeouts += peer->timeouts;
	into->in_flight += peer->in_flight;
	into->ceps += peer->ceps;
	into->rtt_us = MAX(into->rtt_us, peer->rtt_us);
	into->window = MIN(into->window, peer->window);
	into->silent_us = MIN(into->silent_us, peer->silent_us);
}

static void merge_destinations(struct peers *peers)
{
	size_t last = 0;

	if (!peers->count)
		return;
	qsort(peers->all, peers->count, sizeof(*peers->all), compare_identities);
	for (size_t i = 1; i < peers->count; i++) {
		if (compare_identities(&peers->all[last], &peers->all[i]))
			peers->all[++last] = peers->all[i];
		else
			merge(&peers->all[last], &peers->all[i]);
	}
	peers->count = last + 1;
}

/* A connect that failed early has no port, nor a LID. */
struct peer *find_peer(const struct peers *peers, const struct cep_addr *local,
		       const struct cep_addr *remote)
{
	for (size_t i = 0; i < peers->count; i++) {
		struct peer *peer = &peers->all[i];

		if (local->port && peer->local.port &&
		    (local->device != peer->local.device || local->port != peer->local.port))
			continue;
		if (remote->lid ? remote->lid == peer->remote.lid :
				  !memcmp(remote->gid, peer->remote.gid, sizeof(remote->gid)))
			return peer;
	}
	return NULL;
}

/* Leaves out what this host did, and what the peer's program was entitled to. */
static bool counts_against_peer(const struct cep_failure *failure)
{
	switch (failure->cause) {
	case CEP_CAUSE_NO_NEIGHBOUR:
	case CEP_CAUSE_NO_PATH:
	case CEP_CAUSE_UNANSWERED:
	case CEP_CAUSE_PEER_STALLED:
	case CEP_CAUSE_PEER_CLOSED:
	case CEP_CAUSE_GAVE_UP:
	case CEP_CAUSE_MTU:
	case CEP_CAUSE_STALE:
	case CEP_CAUSE_PEER_DEAD:
	case CEP_CAUSE_PEER_RESTARTED:
		return true;
	default:
		return shows_one_way_loss(failure);
	}
}

static int add_history(struct cep_channel *channel, struct peers *peers)
{
	struct failures failures = {};
	int ret = read_failures(channel, &failures);

	for (size_t i = 0; i < failures.count; i++) {
		const struct cep_failure *failure = &failures.records[i];
		struct peer *peer;

		if (!counts_against_peer(failure) || !names_host(&failure->remote))
			continue;
		peer = find_peer(peers, &failure->local, &failure->remote) ?:
		       add_peer(peers, &failure->local, &failure->remote);
		peer->failures += failure->count;
		peer->last_failure = *failure;
	}
	free(failures.records);
	return ret;
}

int read_peers(struct cep_channel *channel, struct peers *peers)
{
	struct cep_peer_info page[PEERS_AT_ONCE];
	uint64_t cursor = 0;
	int ret;

	*peers = (struct peers) {};
	while ((ret = cep_list_peers(channel, &cursor, page, ARRAY_SIZE(page))) > 0)
		for (int i = 0; i < ret; i++)
			add_destination(peers, &page[i]);
	merge_destinations(peers);
	ret = ret ?: add_history(channel, peers);
	if (peers->count)
		qsort(peers->all, peers->count, sizeof(*peers->all), compare_health);
	return ret;
}
