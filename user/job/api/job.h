/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A job, and the locking with which each public call starts and ends. */
#ifndef JOB_API_JOB_H
#define JOB_API_JOB_H

#include "base/abi.h"
#include "message/messenger.h"

enum job_state { JOB_OPEN, JOB_BROKEN, JOB_STARTED };

struct cep_job {
	struct env env;
	struct bootstrap bootstrap;
	struct fabric fabric;
	struct messenger messenger;

	/* Guarded by the loop's lock. */
	enum job_state state;
	struct cep_job_av *av;
};

static inline struct conn_manager *manager_of(struct cep_job *job)
{
	return &job->messenger.manager;
}

static inline int job_leave(struct cep_job *job, int result)
{
	loop_unlock(&job->env.loop);
	return result;
}

/* Each of these returns with the job locked, unless it fails. */
static inline int job_enter_any(struct cep_job *job)
{
	if (loop_lock(&job->env.loop))
		return fail(-EDEADLK, "this call cannot be made from a hook");
	return 0;
}

static inline int job_enter_setup(struct cep_job *job)
{
	int err = job_enter_any(job);

	if (!err && job->state != JOB_OPEN)
		return job_leave(job, fail(-EBUSY, "the job has been started already"));
	return err;
}

static inline int job_enter(struct cep_job *job)
{
	int err = job_enter_any(job);

	if (!err && job->state != JOB_STARTED)
		return job_leave(job, fail(-EINVAL, "the job has not been started"));
	return err;
}

static inline int job_enter_peer(struct cep_job *job, uint64_t id, struct peer **peer)
{
	int err = job_enter(job);

	if (err)
		return err;
	err = peer_get(&manager_of(job)->groups, id, peer);
	return err ? job_leave(job, err) : 0;
}

#endif
