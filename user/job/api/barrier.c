// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "api/barrier.h"

int job_barrier(struct cep_job *job, bool collect)
{
	int err = bootstrap_barrier(&job->bootstrap, job->env.settings.barrier_timeout, collect);
	const struct conn_failure *failure = &manager_of(job)->failure;

	if (!err)
		return 0;
	/* Few launchers say who is missing, but a broken connection does. */
	loop_lock(&job->env.loop);
	if (failure->error)
		set_last_error("%s; %s", cep_job_last_error(), failure->text);
	return job_leave(job, err);
}

int cep_job_barrier(struct cep_job *job)
{
	/* A launcher may fetch a rank's values only once, and so miss what came later. */
	return job_enter(job) ?: job_leave(job, 0) ?: job_barrier(job, true);
}

int job_check_flushed(struct cep_job *job)
{
	struct group *group = NULL;

	if (!job->messenger.unacked)
		return 0;
	while ((group = groups_next(&manager_of(job)->groups, group))) {
		for (uint32_t rank = 0; rank < group->ranks; rank++) {
			const struct peer *peer = group->peers[rank];

			if (peer && peer->conn && peer->conn->user.unacked)
				return fail(-ETIMEDOUT, "%s: has not taken all our messages",
					    peer_name(peer_id(peer)));
		}
	}
	return 0;
}

int cep_job_flush(struct cep_job *job, int timeout_ms)
{
	uint64_t deadline = deadline_after(timeout_ms);
	int err = job_enter(job);

	if (err)
		return err;
	while (job->messenger.unacked && loop_wait(&job->env.loop, deadline))
		;
	return job_leave(job, job_check_flushed(job));
}
