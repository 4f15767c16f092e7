// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Making other jobs' ranks our peers. */
#include "api/job.h"
#include "conn/group.h"

int cep_job_export_group(struct cep_job *job, void **description, size_t *len)
{
	if (job->env.standalone)
		return fail(-EINVAL, "a standalone job has a name instead");
	return job_enter(job) ?:
	       job_leave(job, group_describe_own(manager_of(job), description, len));
}

int cep_job_add_group(struct cep_job *job, const void *description, size_t len, uint32_t *group)
{
	return job_enter(job) ?:
	       job_leave(job, group_add(manager_of(job), description, len, group));
}

static int enter_group(struct cep_job *job, uint32_t number, struct group **group)
{
	int err = job_enter(job);

	if (err)
		return err;
	*group = group_by_number(&manager_of(job)->groups, number);
	return *group ? 0 : job_leave(job, fail(-ENOENT, "there is no group %u", number));
}

int cep_job_query_group(struct cep_job *job, uint32_t number, uint32_t *ranks)
{
	struct group *group;
	int err = enter_group(job, number, &group);

	if (err)
		return err;
	*ranks = group->ranks;
	return job_leave(job, 0);
}

int cep_job_remove_group(struct cep_job *job, uint32_t number)
{
	struct group *group;
	int err;

	if (!number)
		return fail(-EINVAL, "a job cannot remove its own group");
	err = enter_group(job, number, &group);
	if (err)
		return err;
	group_remove(manager_of(job), group);
	return job_leave(job, 0);
}
