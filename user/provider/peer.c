// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "peer.h"

static struct failure *find_failure(const struct endpoint *ep, uint64_t peer)
{
	struct failure *failure;

	LIST_FOREACH(failure, &ep->failures, entry)
		if (failure->peer == peer)
			break;
	return failure;
}

int peer_error(const struct endpoint *ep, uint64_t peer)
{
	const struct failure *failure = find_failure(ep, peer);

	return failure ? failure->error : 0;
}

void peer_set_error(struct endpoint *ep, uint64_t peer, int error)
{
	struct failure *failure = find_failure(ep, peer);

	if (failure) {
		LIST_REMOVE(failure, entry);
		free(failure);
	}
	failure = error ? malloc(sizeof(*failure)) : NULL;
	if (!failure)
		return;
	*failure = (struct failure){ .peer = peer, .error = error };
	LIST_INSERT_HEAD(&ep->failures, failure, entry);
}

/* Returns whether the peer has failed, and its address was used before it was inserted anew. */
static bool remember(struct endpoint *ep, fi_addr_t addr, uint64_t serial, uint64_t peer)
{
	size_t room = ep->av->room;
	bool again;

	if (addr >= ep->resolved_room) {
		struct resolved *grown = reallocarray(ep->resolved, room, sizeof(*grown));

		if (!grown)
			return false;
		memset(grown + ep->resolved_room, 0, (room - ep->resolved_room) * sizeof(*grown));
		ep->resolved = grown;
		ep->resolved_room = room;
	}
	again = ep->resolved[addr].serial && ep->resolved[addr].peer == peer && peer_error(ep, peer);
	ep->resolved[addr] = (struct resolved){ serial, peer };
	if (again)
		peer_set_error(ep, peer, 0);
	return again;
}

static int resolve_entry(struct endpoint *ep, fi_addr_t addr, const struct av_entry *entry,
			 uint64_t *peer)
{
	int err = cep_job_add_name(ep->job, entry->name, peer);
	bool try_again;

	if (err)
		return err;
	domain_lock(ep->domain);
	try_again = remember(ep, addr, entry->serial, *peer);
	domain_unlock(ep->domain);
	if (try_again)
		cep_job_connect(ep->job, *peer);
	return 0;
}

int peer_resolve(struct endpoint *ep, fi_addr_t addr, uint64_t *peer)
{
	const struct av_entry *entry;
	struct av_entry copy;
	bool known;

	domain_lock(ep->domain);
	entry = av_find(ep->av, addr);
	known = entry && addr < ep->resolved_room && ep->resolved[addr].serial == entry->serial;
	if (known)
		*peer = ep->resolved[addr].peer;
	else if (entry)
		copy = *entry;
	domain_unlock(ep->domain);
	return known ? 0 : entry ? resolve_entry(ep, addr, &copy, peer) : -FI_EINVAL;
}

void peers_free(struct endpoint *ep)
{
	struct failure *failure, *next;

	LIST_FOREACH_SAFE(failure, &ep->failures, entry, next)
		free(failure);
	free(ep->resolved);
}
