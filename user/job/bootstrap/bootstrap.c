// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Finds the launcher, and puts the errors of any launcher into words. */
#include "base/abi.h"
#include "bootstrap/bootstrap.h"

static int use_callbacks(struct bootstrap *bootstrap, const struct cep_job_bootstrap *callbacks)
{
	struct cep_job_bootstrap *ops = &bootstrap->ops;
	int err = copy_in(ops, callbacks);

	if (err)
		return err;
	if (!ops->name || !ops->put || !ops->barrier || !ops->get)
		return fail(-EINVAL, "the bootstrap lacks its name or a callback");
	bootstrap->launcher = "callbacks";
	return 0;
}

const char *launcher_variable(const char *const names[])
{
	for (; *names; names++) {
		const char *value = getenv(*names);

		if (value && *value)
			return value;
	}
	return NULL;
}

uint32_t launcher_number(const char *const names[])
{
	return strtoul(launcher_variable(names) ?: "0", NULL, 10);
}

static int use_launcher(struct bootstrap *bootstrap, const struct settings *settings)
{
	if (settings->launcher != LAUNCHER_PMI1 && getenv("PMIX_NAMESPACE")) {
		if (!libpmix_open)
			return fail(-ENXIO, "the launcher speaks PMIx, which this build lacks");
		return libpmix_open(bootstrap, settings);
	}
	if (settings->launcher != LAUNCHER_PMIX && getenv("PMI_FD"))
		return pmi1_open(bootstrap, settings);
	if (settings->launcher != UNSET)
		return fail(-ENXIO, "launcher: this process was not started by one of that kind");
	/* Each of its tasks would otherwise take itself for the whole job. */
	if (launcher_number(VARIABLES("SLURM_STEP_NUM_TASKS")) > 1)
		return fail(-ENXIO, "srun offers its tasks no PMI: add --mpi=pmix or --mpi=pmi2");
	if (launcher_number(VARIABLES("OMPI_COMM_WORLD_SIZE", "PMI_SIZE")) > 1 || getenv("PMI_PORT"))
		return fail(-ENXIO, "the launcher has set neither PMIX_NAMESPACE nor PMI_FD");
	return alone_open(bootstrap);
}

int bootstrap_open(struct bootstrap *bootstrap, const struct cep_job_options *options,
		   const struct settings *settings)
{
	int err;

	pthread_mutex_init(&bootstrap->lock, NULL);
	if (options->flags & CEP_JOB_STANDALONE)
		return alone_open(bootstrap);
	err = options->bootstrap ? use_callbacks(bootstrap, options->bootstrap) :
				   use_launcher(bootstrap, settings);
	if (!err && bootstrap->ops.rank >= bootstrap->ops.ranks)
		return fail(-EINVAL, "there is no rank %u in a job of %u", bootstrap->ops.rank,
			    bootstrap->ops.ranks);
	return err;
}

void bootstrap_close(struct bootstrap *bootstrap)
{
	if (bootstrap->close)
		bootstrap->close(bootstrap->ops.context);
}

int bootstrap_put(struct bootstrap *bootstrap, const char *key, const void *value, size_t len)
{
	int err;

	pthread_mutex_lock(&bootstrap->lock);
	err = bootstrap->ops.put(bootstrap->ops.context, key, value, len);
	pthread_mutex_unlock(&bootstrap->lock);
	return err ? fail(err, "cannot publish %s: %s", key, strerror(-err)) : 0;
}

int bootstrap_barrier(struct bootstrap *bootstrap, int timeout_ms, bool collect)
{
	char dead[ERROR_MAX / 2] = "";
	int err;

	pthread_mutex_lock(&bootstrap->lock);
	bootstrap->collect = collect;
	err = bootstrap->barrier_error ?: bootstrap->ops.barrier(bootstrap->ops.context, timeout_ms);
	bootstrap->barrier_error = err;
	if (err && bootstrap->list_dead)
		bootstrap->list_dead(bootstrap->ops.context, dead, sizeof(dead));
	pthread_mutex_unlock(&bootstrap->lock);

	if (*dead)
		return fail(err, "the barrier failed: the launcher has lost rank %s", dead);
	if (err == -ETIMEDOUT)
		return fail(err, "not all ranks reached the barrier within %d ms", timeout_ms);
	return err ? fail(err, "the barrier failed: %s", strerror(-err)) : 0;
}

ssize_t bootstrap_get(struct bootstrap *bootstrap, uint32_t rank, const char *key, void *value,
		      size_t room)
{
	ssize_t len;

	pthread_mutex_lock(&bootstrap->lock);
	len = bootstrap->ops.get(bootstrap->ops.context, rank, key, value, room);
	pthread_mutex_unlock(&bootstrap->lock);
	if (len > (ssize_t)room)
		len = -EMSGSIZE;
	if (len < 0)
		set_last_error("rank %u: cannot fetch its %s: %s", rank, key, strerror((int)-len));
	return len;
}
