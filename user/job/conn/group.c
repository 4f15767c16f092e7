// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <stdio.h>

#include "conn/conn.h"
#include "conn/group.h"
#include "fabric/name.h"

#define DESCRIPTION_MAGIC 0x63657031	/* "cep1" */
#define DESCRIPTION_HEADER_SIZE 16

static bool take_record(struct wire *wire, struct record *record)
{
	size_t len = wire_number(wire, 0, 2);
	const uint8_t *bytes = wire_skip(wire, len);

	return bytes && record_read(record, bytes, len);
}

static int read_name(const struct group *group, uint64_t id, struct record *record)
{
	struct name name;

	if (!group->name)
		return fail(-EHOSTUNREACH, "%s: its name has not been added", peer_name(id));
	name_read(&name, group->name->bytes);
	*record = name.record;
	return 0;
}

int group_fetch_record(struct conn_manager *manager, uint64_t id, struct record *record,
		       uint64_t *key)
{
	struct group *group = group_of_peer(&manager->groups, id);
	uint8_t bytes[RECORD_SIZE_MAX];
	ssize_t len;

	if (!group)
		return -ENOENT;
	*key = group->key;
	if (group->number & GROUP_STANDALONE)
		return read_name(group, id, record);
	if (group->description) {
		size_t *offset = &group->record_offsets[(uint32_t)id];
		struct wire wire =
			wire_reader(group->description + offset[0], offset[1] - offset[0]);

		take_record(&wire, record);
		return 0;
	}
	loop_unlock(&manager->env->loop);
	len = bootstrap_get(manager->bootstrap, id, RECORD_KEY, bytes, sizeof(bytes));
	loop_lock(&manager->env->loop);
	if (len < 0)
		return (int)len;
	if (!record_read(record, bytes, len))
		return fail(-EBADMSG, "%s: its record is malformed or of another version",
			    peer_name(id));
	return 0;
}

static int read_description(struct group *group, const void *description, size_t len)
{
	struct wire wire = wire_reader(description, len);
	uint32_t magic = wire_number(&wire, 0, 4);
	struct record record;

	wire_field(&wire, &group->key);
	wire_field(&wire, &group->ranks);
	if (magic != DESCRIPTION_MAGIC || !group->ranks || group->ranks > wire.left / 2)
		return fail(-EBADMSG, "not the description of a job");
	group->record_offsets = calloc(group->ranks + 1UL, sizeof(size_t));
	group->description = malloc(len);
	if (!group->record_offsets || !group->description)
		return no_memory();
	memcpy(group->description, description, len);
	for (uint32_t rank = 0; rank < group->ranks; rank++) {
		group->record_offsets[rank] = len - wire.left;
		if (!take_record(&wire, &record))
			return fail(-EBADMSG,
				    "the description is damaged at rank %u, or of another version",
				    rank);
	}
	group->record_offsets[group->ranks] = len;
	return wire.left ? fail(-EBADMSG, "the description has bytes to spare") : 0;
}

static int write_description(struct conn_manager *manager, FILE *stream)
{
	uint32_t ranks = manager->bootstrap->ops.ranks;
	uint8_t bytes[2 + RECORD_SIZE_MAX];
	struct wire wire = wire_writer(bytes, DESCRIPTION_HEADER_SIZE);

	wire_number(&wire, DESCRIPTION_MAGIC, 4);
	wire_number(&wire, manager->env->key, 8);
	wire_number(&wire, ranks, 4);
	fwrite(bytes, 1, DESCRIPTION_HEADER_SIZE, stream);
	for (uint32_t rank = 0; rank < ranks; rank++) {
		struct record record;
		uint64_t key;
		size_t len;
		int err = group_fetch_record(manager, rank, &record, &key);

		if (err)
			return err;
		len = record_write(&record, bytes + 2);
		wire = wire_writer(bytes, 2);
		wire_number(&wire, len, 2);
		fwrite(bytes, 1, 2 + len, stream);
	}
	return ferror(stream) ? no_memory() : 0;
}

int group_describe_own(struct conn_manager *manager, void **description, size_t *len)
{
	char *bytes = NULL;
	FILE *stream = open_memstream(&bytes, len);
	int err;

	if (!stream)
		return no_memory();
	err = write_description(manager, stream);
	if (fclose(stream) && !err)
		err = no_memory();
	if (err)
		free(bytes);
	else
		*description = bytes;
	return err;
}

static void free_description(struct group *group)
{
	free(group->record_offsets);
	free(group->description);
}

int group_gather_own(struct conn_manager *manager)
{
	struct group gathered = {}, *own = group_by_number(&manager->groups, 0);
	void *description;
	size_t len;
	int err = group_describe_own(manager, &description, &len);

	if (err)
		return err;
	err = read_description(&gathered, description, len);
	free(description);
	if (err) {
		free_description(&gathered);
		return err;
	}
	own->description = gathered.description;
	own->record_offsets = gathered.record_offsets;
	return 0;
}

/* On success the manager owns what @draft points to. */
static int insert(struct conn_manager *manager, struct group *draft)
{
	struct group *group;

	if (group_by_key(&manager->groups, draft->key))
		return fail(-EEXIST, "that job is known already");
	draft->peers = calloc(draft->ranks, sizeof(void *));
	group = draft->peers ? malloc(sizeof(*group)) : NULL;
	if (!group) {
		free(draft->peers);
		return no_memory();
	}
	draft->number |= manager->next_group++;
	*group = *draft;
	groups_insert(&manager->groups, group);
	return 0;
}

int group_add_own(struct conn_manager *manager)
{
	const struct env *env = manager->env;
	struct group own = {
		.key = env->key, .first = env->standalone ? env->rank : 0,
		.ranks = manager->bootstrap->ops.ranks,
	};

	return insert(manager, &own);
}

int group_add_standalone(struct conn_manager *manager, uint64_t key, uint32_t rank,
			 struct group **group)
{
	struct group draft = { .number = GROUP_STANDALONE, .key = key, .first = rank, .ranks = 1 };
	int err = insert(manager, &draft);

	*group = group_by_key(&manager->groups, key);
	return err;
}

int group_add(struct conn_manager *manager, const void *description, size_t len, uint32_t *number)
{
	struct group draft = {};
	int err = read_description(&draft, description, len) ?: insert(manager, &draft);

	if (err)
		free_description(&draft);
	else
		*number = draft.number;
	return err;
}

void group_remove(struct conn_manager *manager, struct group *group)
{
	groups_erase(&manager->groups, group);
	for (uint32_t rank = 0; rank < group->ranks; rank++) {
		struct peer *peer = group->peers[rank];

		if (peer && peer->conn)
			conn_close(peer->conn, -ECANCELED);
		if (peer && peer->xrc_inbound)
			conn_close(peer->xrc_inbound, -ECANCELED);
		free(peer);
	}
	if (group->name)
		cep_job_timer_set(&group->name->silence, -1);
	free(group->name);
	free(group->peers);
	free_description(group);
	free(group);
}

void groups_remove_all(struct conn_manager *manager)
{
	struct group *group;

	while ((group = groups_next(&manager->groups, NULL)))
		group_remove(manager, group);
}
