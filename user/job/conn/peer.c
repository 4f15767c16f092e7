// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <stdio.h>

#include "base/error.h"
#include "conn/peer.h"

const char *peer_format(uint64_t id, char name[PEER_NAME_MAX])
{
	snprintf(name, PEER_NAME_MAX, id >> 32 ? "rank %u of group %u" : "rank %u",
		 (uint32_t)id, (uint32_t)(id >> 32));
	return name;
}

struct group *group_by_number(struct group_list *groups, uint32_t number)
{
	struct group *group;

	TAILQ_FOREACH(group, groups, entry)
		if (group->number == number)
			break;
	return group;
}

struct group *group_by_key(struct group_list *groups, uint64_t key)
{
	struct group *group;

	TAILQ_FOREACH(group, groups, entry)
		if (group->key == key)
			break;
	return group;
}

struct group *group_of_peer(struct group_list *groups, uint64_t id)
{
	struct group *group = group_by_number(groups, id >> 32);

	if (group && (uint32_t)id < group->ranks)
		return group;
	set_last_error("there is no %s", peer_name(id));
	return NULL;
}

int peer_get(struct group_list *groups, uint64_t id, struct peer **peer)
{
	struct group *group = group_of_peer(groups, id);
	uint32_t rank = id;

	if (!group)
		return -ENOENT;
	if (!group->peers[rank]) {
		struct peer *new = malloc(sizeof(*new));

		if (!new)
			return no_memory();
		*new = (struct peer){ .group = group, .rank = rank };
		group->peers[rank] = new;
	}
	*peer = group->peers[rank];
	return 0;
}

bool peer_note_incarnation(struct peer *peer, uint32_t incarnation)
{
	struct request_history *history = &peer->history;

	if (incarnation == history->incarnation)
		return false;
	*history = (struct request_history){
		.incarnation = incarnation, .former_incarnation = history->incarnation,
	};
	return history->former_incarnation;
}
