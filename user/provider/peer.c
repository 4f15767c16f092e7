// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "peer.h"

static int peer_order(const struct failure *a, const struct failure *b)
{
	return (a->peer > b->peer) - (a->peer < b->peer);
}

RB_GENERATE_INTERNAL(failures, failure, node, peer_order, static inline)

static struct failure *find_failure(struct endpoint *ep, uint64_t peer)
{
	return RB_FIND(failures, &ep->failures, &(struct failure){ .peer = peer });
}

int peer_error(struct endpoint *ep, uint64_t peer)
{
	const struct failure *failure = find_failure(ep, peer);

	return failure ? failure->error : 0;
}

void peer_set_error(struct endpoint *ep, uint64_t peer, int error)
{
	struct failure *failure = find_failure(ep, peer);

	if (failure)
		free(RB_REMOVE(failures, &ep->failures, failure));
	failure = error ? malloc(sizeof(*failure)) : NULL;
	if (!failure)
		return;
	*failure = (struct failure){
		.peer = peer, .serial = ep->av ? ep->av->last_serial : 0, .error = error,
	};
	if (RB_INSERT(failures, &ep->failures, failure))
		free(failure);
}

/* Without the memory, the address is resolved anew each time. */
static void remember(struct endpoint *ep, fi_addr_t addr, uint64_t serial, uint64_t peer)
{
	size_t room = ep->av->room;

	if (addr >= ep->resolved_room) {
		struct resolved *grown = reallocarray(ep->resolved, room, sizeof(*grown));

		if (!grown)
			return;
		memset(grown + ep->resolved_room, 0, (room - ep->resolved_room) * sizeof(*grown));
		ep->resolved = grown;
		ep->resolved_room = room;
	}
	ep->resolved[addr] = (struct resolved){ serial, peer };
}

static void try_again(struct endpoint *ep, uint64_t peer)
{
	int err = cep_job_connect(ep->job, peer);

	if (!err || err == -EISCONN || err == -EAGAIN)
		return;
	domain_lock(ep->domain);
	peer_set_error(ep, peer, err);
	domain_unlock(ep->domain);
}

static int resolve_entry(struct endpoint *ep, fi_addr_t addr, const struct av_entry *entry,
			 uint64_t *peer)
{
	int err = cep_job_add_name(ep->job, entry->name, peer);
	const struct failure *failure;
	bool inserted_since_failure;

	if (err)
		return err;
	domain_lock(ep->domain);
	remember(ep, addr, entry->serial, *peer);
	failure = find_failure(ep, *peer);
	inserted_since_failure = failure && entry->serial > failure->serial;
	if (inserted_since_failure)
		peer_set_error(ep, *peer, 0);
	domain_unlock(ep->domain);
	if (inserted_since_failure)
		try_again(ep, *peer);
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

	RB_FOREACH_SAFE(failure, failures, &ep->failures, next)
		free(RB_REMOVE(failures, &ep->failures, failure));
	free(ep->resolved);
}
