// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Standalone processes, which know each other by name. */
#include "api/job.h"
#include "conn/active.h"
#include "conn/group.h"
#include "fabric/name.h"

static int enter_standalone(struct cep_job *job)
{
	if (!job->env.standalone)
		return fail(-EINVAL, "only a job with CEP_JOB_STANDALONE deals in names");
	return job_enter(job);
}

int cep_job_get_name(struct cep_job *job, void *bytes)
{
	struct name name = { .key = job->env.key, .rank = job->env.rank };
	int err = enter_standalone(job);

	if (err)
		return err;
	name.record = job->fabric.record;
	if (!name_write(&name, bytes))
		err = fail(-EMSGSIZE, "a name has no room for XRC, addressing=ip or such a channel");
	return job_leave(job, err);
}

static void silence_passed(void *arg)
{
	struct group *group = arg;
	struct conn_manager *manager = group->name->manager;
	struct peer *peer = group->peers[0];

	if (!peer || (!peer->was_connected && !peer->error))
		active_connect_unasked(manager, cep_job_peer(group->number, group->first));
}

static int set_name(struct conn_manager *manager, struct group *group, const void *bytes)
{
	struct known_name *name = malloc(sizeof(*name));
	struct env *env = manager->env;

	if (!name)
		return no_memory();
	name->manager = manager;
	memcpy(name->bytes, bytes, sizeof(name->bytes));
	timer_init(&name->silence, &env->loop, silence_passed, group);
	if (env->settings.keepalive)
		cep_job_timer_set(&name->silence, env->settings.keepalive);
	group->name = name;
	return 0;
}

static int add_name(struct conn_manager *manager, const struct name *name, const void *bytes,
		    uint64_t *peer)
{
	struct group *group = group_by_key(&manager->groups, name->key);
	int err = group ? 0 : group_add_standalone(manager, name->key, name->rank, &group);

	if (err)
		return err;
	if (!group_has(group, name->rank))
		return fail(-EBADMSG, "the name has the key of another rank");
	*peer = cep_job_peer(group->number, name->rank);
	return group->number & GROUP_STANDALONE && !group->name ? set_name(manager, group, bytes) : 0;
}

int cep_job_add_name(struct cep_job *job, const void *bytes, uint64_t *peer)
{
	struct name name;

	return name_read(&name, bytes) ?: enter_standalone(job) ?:
	       job_leave(job, add_name(manager_of(job), &name, bytes, peer));
}
