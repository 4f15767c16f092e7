// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <stdio.h>

#include "base/error.h"
#include "conn/peer.h"

const char *peer_format(uint64_t id, char name[PEER_NAME_MAX])
{
	uint32_t group = id >> 32;

	snprintf(name, PEER_NAME_MAX,
		 group && !(group & GROUP_STANDALONE) ? "rank %u of group %u" : "rank %u",
		 (uint32_t)id, group);
	return name;
}

static int number_order(const struct group *a, const struct group *b)
{
	return (a->number > b->number) - (a->number < b->number);
}

static int key_order(const struct group *a, const struct group *b)
{
	return (a->key > b->key) - (a->key < b->key);
}

RB_GENERATE_INTERNAL(groups_by_number, group, number_node, number_order, static inline)
RB_GENERATE_INTERNAL(groups_by_key, group, key_node, key_order, static inline)

void groups_insert(struct group_list *groups, struct group *group)
{
	RB_INSERT(groups_by_number, &groups->by_number, group);
	RB_INSERT(groups_by_key, &groups->by_key, group);
}

void groups_erase(struct group_list *groups, struct group *group)
{
	RB_REMOVE(groups_by_number, &groups->by_number, group);
	RB_REMOVE(groups_by_key, &groups->by_key, group);
}

struct group *groups_next(struct group_list *groups, struct group *group)
{
	return group ? RB_NEXT(groups_by_number, &groups->by_number, group) :
		       RB_MIN(groups_by_number, &groups->by_number);
}

struct group *group_by_number(struct group_list *groups, uint32_t number)
{
	return RB_FIND(groups_by_number, &groups->by_number, &(struct group){ .number = number });
}

struct group *group_by_key(struct group_list *groups, uint64_t key)
{
	return RB_FIND(groups_by_key, &groups->by_key, &(struct group){ .key = key });
}

struct group *group_of_peer(struct group_list *groups, uint64_t id)
{
	struct group *group = group_by_number(groups, id >> 32);

	if (group_has(group, id))
		return group;
	set_last_error("there is no %s", peer_name(id));
	return NULL;
}

int peer_get(struct group_list *groups, uint64_t id, struct peer **peer)
{
	struct group *group = group_of_peer(groups, id);
	struct peer **slot;

	if (!group)
		return -ENOENT;
	slot = &group->peers[(uint32_t)id - group->first];
	if (!*slot) {
		struct peer *new = malloc(sizeof(*new));

		if (!new)
			return no_memory();
		*new = (struct peer){ .group = group, .rank = id };
		*slot = new;
	}
	*peer = *slot;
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
