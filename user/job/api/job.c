// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A job's life: open, start, finalize. */
#include <stdio.h>
#include <unistd.h>

#include "addr/av.h"
#include "api/barrier.h"
#include "base/hash.h"
#include "conn/active.h"
#include "conn/group.h"
#include "conn/local.h"
#include "message/disconnect.h"
#include "message/fetch.h"
#include "message/receive.h"

static void job_free(struct cep_job *job)
{
	loop_stop(&job->env.loop);
	/* Hooks still run, and expect the lock. */
	loop_lock(&job->env.loop);
	messenger_free(&job->messenger);
	loop_unlock(&job->env.loop);
	fabric_close(&job->fabric);
	if (job->av)
		av_release(job->av);
	loop_free(&job->env.loop);
	bootstrap_close(&job->bootstrap);
	free(job);
}

/* A batch system's number says more than the name that its launcher makes up. */
static const char *job_name(const struct cep_job_bootstrap *launcher)
{
	return launcher_variable(VARIABLES("SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID")) ?:
	       launcher->name;
}

/* The launcher is another library's, but its variables say where this process stands. */
static void overhear_launcher(struct env *env, struct cep_job_bootstrap *launcher)
{
	env->rank = launcher_number(VARIABLES("PMIX_RANK", "PMI_RANK", "SLURM_PROCID"));
	env->local_rank = launcher_number(VARIABLES("OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
						    "SLURM_LOCALID"));
	launcher->name = launcher_variable(VARIABLES("PMIX_NAMESPACE")) ?: launcher->name;
}

static int identify(struct cep_job *job)
{
	struct cep_job_bootstrap *launcher = &job->bootstrap.ops;
	const char *stray = settings_stray_variable();
	struct env *env = &job->env;

	env->key = hash_bytes(launcher->name, strlen(launcher->name));
	env->rank = launcher->rank;
	env->local_rank = launcher->local_rank;
	if (env->standalone)
		overhear_launcher(env, launcher);
	snprintf(env->job_name, sizeof(env->job_name), "%s", job_name(launcher));
	gethostname(env->host_name, sizeof(env->host_name) - 1);
	if (stray && !env->rank)
		env_log(env, LOG_WARN, "%s: no such setting", stray);
	return group_add_own(manager_of(job));
}

int cep_job_open(const struct cep_job_options *options, struct cep_job **job)
{
	struct cep_job_options wanted = {};
	int err = options ? copy_in(&wanted, options) : 0;
	struct cep_job *new;

	if (err)
		return err;
	if (wanted.flags & ~(CEP_JOB_WIRING_ONLY | CEP_JOB_STANDBY_PORTS | CEP_JOB_STANDALONE) ||
	    wanted.reserved)
		return fail(-EINVAL, "options sets an unknown flag or a reserved field");
	if (wanted.flags & CEP_JOB_STANDALONE && wanted.bootstrap)
		return fail(-EINVAL, "a standalone job takes no bootstrap");
	new = calloc(1, sizeof(*new));
	if (!new)
		return no_memory();
	new->env.wiring_only = wanted.flags & CEP_JOB_WIRING_ONLY;
	new->env.standalone = wanted.flags & CEP_JOB_STANDALONE;
	messenger_init(&new->messenger, &new->env, &new->fabric, &new->bootstrap);

	err = loop_init(&new->env.loop) ?:
	      settings_load(&new->env.settings, wanted.settings) ?:
	      bootstrap_open(&new->bootstrap, &wanted, &new->env.settings) ?:
	      identify(new) ?:
	      fabric_open(&new->fabric, &new->env, &wanted) ?:
	      messenger_open(&new->messenger);
	if (err) {
		job_free(new);
		return err;
	}
	*job = new;
	return 0;
}

/* Those that are from @first to @last places after this one. */
static int connect_ranks(struct cep_job *job, uint64_t first, uint64_t last)
{
	struct peer *peer;
	int err = 0;

	for (uint64_t i = first; i <= last && !err; i++)
		err = active_connect(manager_of(job),
				     (job->env.rank + i) % job->bootstrap.ops.ranks, &peer);
	return err;
}

/* Each rank connects to the half of the job that follows it, or with XRC to all of it. */
static int wire_eagerly(struct cep_job *job)
{
	const struct conn_manager *manager = manager_of(job);
	uint64_t ranks = job->bootstrap.ops.ranks;
	uint64_t ours = job->fabric.xrc ? ranks - 1 : (ranks - (job->env.rank >= ranks / 2)) / 2;
	int err = connect_ranks(job, 1, ours);
	uint64_t deadline = deadline_after(job->env.settings.connect_timeout);

	while (!err && !manager->failure.error && manager->ranks_reached < ranks - 1) {
		if (loop_wait(&job->env.loop, deadline))
			continue;
		/* Those who are to connect to us may be slow or dead: in the end, ask them. */
		err = connect_ranks(job, ours + 1, ranks - 1);
		deadline = deadline_after(job->env.settings.connect_timeout);
	}
	if (!err && manager->failure.error)
		err = fail(manager->failure.error, "%s", manager->failure.text);
	return err;
}

/* Drops the lock while it waits for the launcher. */
static int publish_record(struct cep_job *job)
{
	uint8_t record[RECORD_SIZE_MAX];
	size_t len = record_write(&job->fabric.record, record);
	int err;

	loop_unlock(&job->env.loop);
	err = bootstrap_put(&job->bootstrap, RECORD_KEY, record, len) ?:
	      job_barrier(job, job->env.settings.gather);
	loop_lock(&job->env.loop);
	return err;
}

int cep_job_start(struct cep_job *job)
{
	const struct settings *settings = &job->env.settings;
	int err = job_enter_setup(job);

	if (err)
		return err;
	job->state = JOB_STARTED;
	local_listen(manager_of(job));
	err = fabric_listen(&job->fabric) ?:
	      registry_open(&manager_of(job)->registry) ?:
	      loop_start(&job->env.loop) ?:
	      publish_record(job);
	if (!err && settings->gather && !job->env.standalone)
		err = group_gather_own(manager_of(job));
	if (!err &&
	    (settings->eager || job->bootstrap.ops.ranks <= (uint32_t)settings->eager_threshold))
		err = wire_eagerly(job);
	if (err)
		job->state = JOB_BROKEN;
	return job_leave(job, err);
}

/* Other jobs do not share our barrier, so their ranks get a disconnect of their own. */
static void disconnect_other_jobs(struct conn_manager *manager)
{
	struct group *group = NULL;

	while ((group = groups_next(&manager->groups, group)))
		for (uint32_t rank = 0; group->number && rank < group->ranks; rank++)
			if (group->peers[rank] && group->peers[rank]->conn)
				disconnect_start(stream_of(group->peers[rank]->conn));
}

static int drain(struct cep_job *job)
{
	uint64_t deadline = deadline_after(job->env.settings.barrier_timeout);
	struct messenger *messenger = &job->messenger;
	struct conn_manager *manager = manager_of(job);

	manager->finalizing = true;
	manager->failure.unreported |= events_shut(&messenger->events);
	/* Those that are parked are declined in their turn. */
	if (job->env.receiver.received)
		offers_decline(messenger, -ESHUTDOWN);
	receive_resume(messenger);
	if (!job->env.wiring_only)
		poll_once(messenger, true);
	disconnect_other_jobs(manager);
	while ((messenger->unacked || messenger->closing) &&
	       loop_wait(&job->env.loop, deadline))
		;
	return job_check_flushed(job);
}

static int unreported_failure(struct cep_job *job)
{
	const struct conn_failure *failure = &manager_of(job)->failure;

	loop_lock(&job->env.loop);
	return job_leave(job, failure->unreported ? fail(failure->error, "%s", failure->text) : 0);
}

int cep_job_finalize(struct cep_job *job)
{
	int err = job_enter_any(job);
	char reason[ERROR_MAX];
	int later_err;

	if (err)
		return err;
	if (job->state != JOB_STARTED) {
		job_leave(job, 0);
		job_free(job);
		return 0;
	}
	err = job_leave(job, drain(job));
	snprintf(reason, sizeof(reason), "%s", cep_job_last_error());
	later_err = job_barrier(job, false) ?: unreported_failure(job);
	job_free(job);
	return err ? fail(err, "%s", reason) : later_err;
}
