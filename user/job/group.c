// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Process groups and their peers. A group's description is its key, its size and
 * then each rank's record behind a 16-bit length.
 */
#include <stdio.h>

#include "job.h"
#include "base/wire.h"

#define DESCRIPTION_MAGIC 0x63657031	/* "cep1" */
#define DESCRIPTION_HEADER_SIZE 16

const char *format_peer(uint64_t id, char name[PEER_NAME_MAX])
{
	snprintf(name, PEER_NAME_MAX, id >> 32 ? "rank %u of group %u" : "rank %u",
		 (uint32_t)id, (uint32_t)(id >> 32));
	return name;
}

static struct group *group_by_number(struct cep_job *job, uint32_t number)
{
	struct group *group;

	TAILQ_FOREACH(group, &job->groups, entry)
		if (group->number == number)
			break;
	return group;
}

struct group *group_by_key(struct cep_job *job, uint64_t key)
{
	struct group *group;

	TAILQ_FOREACH(group, &job->groups, entry)
		if (group->key == key)
			break;
	return group;
}

static struct group *group_of_peer(struct cep_job *job, uint64_t id)
{
	struct group *group = group_by_number(job, id >> 32);

	if (group && (uint32_t)id < group->ranks)
		return group;
	set_last_error("there is no %s", peer_name(id));
	return NULL;
}

int peer_get(struct cep_job *job, uint64_t id, struct peer **peer)
{
	struct group *group = group_of_peer(job, id);
	uint32_t rank = id;

	if (!group)
		return -ENOENT;
	if (!group->peers[rank]) {
		struct peer *new = malloc(sizeof(*new));

		if (!new)
			return no_memory();
		*new = (struct peer){ .job = job, .group = group, .rank = rank };
		TAILQ_INIT(&new->unposted);
		TAILQ_INIT(&new->posted);
		group->peers[rank] = new;
	}
	*peer = group->peers[rank];
	return 0;
}

int peer_enter(struct cep_job *job, uint64_t id, struct peer **peer)
{
	int err = job_enter(job);

	if (err)
		return err;
	err = peer_get(job, id, peer);
	return err ? job_leave(job, err) : 0;
}

static bool take_record(struct wire *wire, struct record *record)
{
	size_t len = wire_number(wire, 0, 2);
	const uint8_t *bytes = wire_skip(wire, len);

	return bytes && record_read(record, bytes, len);
}

int peer_fetch_record(struct cep_job *job, uint64_t id, struct record *record, uint64_t *key)
{
	uint8_t bytes[RECORD_SIZE_MAX];
	int err = job_enter(job);
	struct group *group;
	ssize_t len;

	if (err)
		return err;
	group = group_of_peer(job, id);
	if (!group)
		return job_leave(job, -ENOENT);
	*key = group->key;
	if (group->description) {
		size_t *offset = &group->record_offsets[(uint32_t)id];
		struct wire wire = wire_reader(group->description + offset[0],
					       offset[1] - offset[0]);

		take_record(&wire, record);
		return job_leave(job, 0);
	}
	job_leave(job, 0);

	len = bootstrap_get(&job->bootstrap, id, RECORD_KEY, bytes, sizeof(bytes));
	if (len < 0)
		return (int)len;
	if (!record_read(record, bytes, len))
		return fail(-EBADMSG, "%s: its record is malformed or of another version",
			    peer_name(id));
	return 0;
}

static void group_free(struct group *group)
{
	for (uint32_t rank = 0; group->peers && rank < group->ranks; rank++) {
		struct peer *peer = group->peers[rank];

		if (peer && peer->conn)
			conn_close(peer->conn, -ECANCELED);
		if (peer && peer->xrc_inbound)
			conn_close(peer->xrc_inbound, -ECANCELED);
		free(peer);
		group->peers[rank] = NULL;
	}
	free(group->peers);
	free(group->record_offsets);
	free(group->description);
}

static void group_remove(struct cep_job *job, struct group *group)
{
	TAILQ_REMOVE(&job->groups, group, entry);
	group_free(group);
	free(group);
}

/* On success the job owns what @draft points to. */
static int group_add(struct cep_job *job, struct group *draft)
{
	struct group *group;

	if (group_by_key(job, draft->key))
		return fail(-EEXIST, "that job is known already");
	draft->peers = calloc(draft->ranks, sizeof(void *));
	group = draft->peers ? malloc(sizeof(*group)) : NULL;
	if (!group)
		return no_memory();
	draft->number = job->last_group++;
	*group = *draft;
	TAILQ_INSERT_TAIL(&job->groups, group, entry);
	return 0;
}

int groups_init(struct cep_job *job)
{
	struct group own = { .key = job->env.key, .ranks = job->bootstrap.ops.ranks };
	int err = group_add(job, &own);

	if (err)
		group_free(&own);
	return err;
}

void groups_free(struct cep_job *job)
{
	struct group *group, *next;

	TAILQ_FOREACH_SAFE(group, &job->groups, entry, next)
		group_remove(job, group);
}

static int read_description(struct group *draft, const void *description, size_t len)
{
	struct wire wire = wire_reader(description, len);
	uint32_t magic = wire_number(&wire, 0, 4);
	struct record record;

	wire_field(&wire, &draft->key);
	wire_field(&wire, &draft->ranks);
	if (magic != DESCRIPTION_MAGIC || !draft->ranks || draft->ranks > wire.left / 2)
		return fail(-EBADMSG, "not the description of a job");
	draft->record_offsets = calloc(draft->ranks + 1UL, sizeof(size_t));
	draft->description = malloc(len);
	if (!draft->record_offsets || !draft->description)
		return no_memory();
	memcpy(draft->description, description, len);
	for (uint32_t rank = 0; rank < draft->ranks; rank++) {
		draft->record_offsets[rank] = len - wire.left;
		if (!take_record(&wire, &record))
			return fail(-EBADMSG, "the description is damaged at rank %u", rank);
	}
	draft->record_offsets[draft->ranks] = len;
	return wire.left ? fail(-EBADMSG, "the description has bytes to spare") : 0;
}

static int write_description(struct cep_job *job, FILE *stream)
{
	uint8_t bytes[2 + RECORD_SIZE_MAX];
	struct wire wire = wire_writer(bytes, DESCRIPTION_HEADER_SIZE);

	wire_number(&wire, DESCRIPTION_MAGIC, 4);
	wire_number(&wire, job->env.key, 8);
	wire_number(&wire, job->bootstrap.ops.ranks, 4);
	fwrite(bytes, 1, DESCRIPTION_HEADER_SIZE, stream);
	for (uint32_t rank = 0; rank < job->bootstrap.ops.ranks; rank++) {
		struct record record;
		uint64_t key;
		size_t len;
		int err = peer_fetch_record(job, rank, &record, &key);

		if (err)
			return err;
		len = record_write(&record, bytes + 2);
		wire = wire_writer(bytes, 2);
		wire_number(&wire, len, 2);
		fwrite(bytes, 1, 2 + len, stream);
	}
	return ferror(stream) ? no_memory() : 0;
}

int cep_job_export_group(struct cep_job *job, void **description, size_t *len)
{
	char *bytes = NULL;
	FILE *stream = open_memstream(&bytes, len);
	int err;

	if (!stream)
		return no_memory();
	err = write_description(job, stream);
	if (fclose(stream) && !err)
		err = no_memory();
	if (err)
		free(bytes);
	else
		*description = bytes;
	return err;
}

int groups_gather(struct cep_job *job)
{
	struct group draft = {}, *own = TAILQ_FIRST(&job->groups);
	void *description;
	size_t len;
	int err = cep_job_export_group(job, &description, &len);

	if (err)
		return err;
	err = read_description(&draft, description, len) ?: job_enter(job);
	free(description);
	if (err) {
		group_free(&draft);
		return err;
	}
	own->description = draft.description;
	own->record_offsets = draft.record_offsets;
	return job_leave(job, 0);
}

int cep_job_add_group(struct cep_job *job, const void *description, size_t len, uint32_t *group)
{
	struct group draft = {};
	int err = read_description(&draft, description, len) ?: job_enter(job);

	if (!err) {
		err = group_add(job, &draft);
		loop_unlock(&job->env.loop);
	}
	if (err)
		group_free(&draft);
	else
		*group = draft.number;
	return err;
}

int cep_job_query_group(struct cep_job *job, uint32_t number, uint32_t *ranks)
{
	int err = job_enter(job);
	struct group *group;

	if (err)
		return err;
	group = group_by_number(job, number);
	if (group)
		*ranks = group->ranks;
	return job_leave(job, group ? 0 : fail(-ENOENT, "there is no group %u", number));
}

int cep_job_remove_group(struct cep_job *job, uint32_t number)
{
	struct group *group;
	int err = number ? job_enter(job) : fail(-EINVAL, "a job cannot remove its own group");

	if (err)
		return err;
	group = group_by_number(job, number);
	if (!group)
		return job_leave(job, fail(-ENOENT, "there is no group %u", number));
	group_remove(job, group);
	return job_leave(job, 0);
}
