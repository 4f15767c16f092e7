// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A job's life: open, start, finalize. */
#include <stdio.h>
#include <unistd.h>

#include "addr/av.h"
#include "base/hash.h"
#include "job.h"

#define KEY_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"

static int lock_outside_hook(struct cep_job *job)
{
	return loop_lock(&job->env.loop) ? fail(-EDEADLK, "this call cannot be made from a hook") : 0;
}

int job_leave(struct cep_job *job, int result)
{
	loop_unlock(&job->env.loop);
	return result;
}

int job_enter(struct cep_job *job)
{
	int err = lock_outside_hook(job);

	if (!err && job->state < JOB_STARTED)
		return job_leave(job, fail(-EINVAL, "the job has not been started"));
	return err;
}

int job_enter_setup(struct cep_job *job)
{
	int err = lock_outside_hook(job);

	if (!err && job->state != JOB_OPEN)
		return job_leave(job, fail(-EBUSY, "the job has been started already"));
	return err;
}

static void job_free(struct cep_job *job)
{
	loop_stop(&job->env.loop);
	loop_lock(&job->env.loop);
	job->state = JOB_FINALIZING;
	groups_free(job);
	events_discard(job, &job->events);
	events_discard(job, &job->taken);
	conns_reap(job);
	methods_close(job);
	loop_unlock(&job->env.loop);

	receive_free(job);
	send_free(job);
	fabric_close(&job->fabric);
	table_free(&job->xrc_shares);
	if (job->av)
		av_release(job->av);
	if (job->event_fd >= 0)
		close(job->event_fd);
	loop_free(&job->env.loop);
	bootstrap_close(&job->bootstrap);
	free(job);
}

static int job_identify(struct cep_job *job)
{
	const struct cep_job_bootstrap *launcher = &job->bootstrap.ops;
	const char *stray = settings_stray_variable();

	job->env.key = hash_bytes(launcher->name, strlen(launcher->name));
	job->env.rank = launcher->rank;
	job->env.local_rank = launcher->local_rank;
	job->incarnation = arc4random() | 1;
	gethostname(job->env.host_name, sizeof(job->env.host_name) - 1);
	if (stray && !job->env.rank)
		env_log(&job->env, LOG_WARN, "%s: no such setting", stray);
	return groups_init(job);
}

int cep_job_open(const struct cep_job_options *options, struct cep_job **job)
{
	struct cep_job_options wanted = {};
	int err = options ? copy_in(&wanted, options) : 0;
	struct cep_job *new;

	if (err)
		return err;
	if (wanted.flags & ~(CEP_JOB_WIRING_ONLY | CEP_JOB_STANDBY_PORTS) || wanted.reserved)
		return fail(-EINVAL, "options sets an unknown flag or a reserved field");
	new = calloc(1, sizeof(*new));
	if (!new)
		return no_memory();
	new->env.wiring_only = wanted.flags & CEP_JOB_WIRING_ONLY;
	new->event_fd = -1;
	TAILQ_INIT(&new->groups);
	TAILQ_INIT(&new->events);
	TAILQ_INIT(&new->taken);
	TAILQ_INIT(&new->starved);
	timer_init(&new->reaper, &new->env.loop, conns_reap, new);
	methods_init(new);
	xrc_init(new);

	err = loop_init(&new->env.loop) ?:
	      settings_load(&new->env.settings, wanted.settings) ?:
	      bootstrap_open(&new->bootstrap, wanted.bootstrap, &new->env.settings) ?:
	      job_identify(new) ?:
	      fabric_open(&new->fabric, &new->env, &wanted);
	if (!err && !new->env.wiring_only)
		err = send_init(new) ?: receive_init(new);
	if (err) {
		job_free(new);
		return err;
	}
	*job = new;
	return 0;
}

int cep_job_set_hooks(struct cep_job *job, const struct cep_job_hooks *hooks)
{
	struct cep_job_hooks copy;
	int err = copy_in(&copy, hooks) ?: check_reserved(copy.reserved) ?: job_enter_setup(job);

	if (err)
		return err;
	job->hooks = copy;
	return job_leave(job, 0);
}

int cep_job_set_channel(struct cep_job *job, const struct cep_job_channel *channel)
{
	struct cep_job_channel copy;
	int err = copy_in(&copy, channel) ?: check_reserved(copy.reserved);

	if (err)
		return err;
	if (copy.fd < 0 || !copy.send || !copy.receive || !copy.address_len ||
	    copy.address_len > sizeof(copy.address))
		return fail(-EINVAL, "the channel needs a descriptor, both callbacks and an address");
	err = job_enter_setup(job);
	if (err)
		return err;
	job->channel = copy;
	return job_leave(job, 0);
}

int cep_job_bind_av(struct cep_job *job, struct cep_job_av *av)
{
	int err = lock_outside_hook(job);

	if (err)
		return err;
	if (av)
		av_hold(av);
	if (job->av)
		av_release(job->av);
	job->av = av;
	return job_leave(job, 0);
}

static int barrier(struct cep_job *job, bool collect)
{
	int err = bootstrap_barrier(&job->bootstrap, job->env.settings.barrier_timeout, collect);

	if (!err)
		return 0;
	/* Few launchers say who is missing, but a broken connection does. */
	loop_lock(&job->env.loop);
	if (job->failure)
		set_last_error("%s; %s", cep_job_last_error(), job->failure_text);
	return job_leave(job, err);
}

/* Each rank calls the half of the job that follows it, or with XRC all of it. */
static int wire_eagerly(struct cep_job *job)
{
	uint64_t deadline, ranks = job->bootstrap.ops.ranks;
	uint64_t calls = job->fabric.xrc ? ranks - 1 : (ranks - (job->env.rank >= ranks / 2)) / 2;
	struct peer *peer;
	int err = 0;

	loop_lock(&job->env.loop);
	for (uint64_t i = 1; i <= calls && !err; i++)
		err = conn_ensure(job, (job->env.rank + i) % ranks, &peer);
	/* Those who are to call us may be slow or dead: in the end, ask them. */
	deadline = deadline_after(job->env.settings.connect_timeout);
	while (!err && !job->failure && job->peers_wired < ranks - 1) {
		if (loop_wait(&job->env.loop, deadline))
			continue;
		for (uint64_t i = calls + 1; i < ranks && !err; i++)
			err = conn_ensure(job, (job->env.rank + i) % ranks, &peer);
		deadline = deadline_after(job->env.settings.connect_timeout);
	}
	if (!err && job->failure)
		err = fail(job->failure, "%s", job->failure_text);
	return job_leave(job, err);
}

int cep_job_start(struct cep_job *job)
{
	const struct settings *settings = &job->env.settings;
	uint8_t record[RECORD_SIZE_MAX];
	int err = job_enter_setup(job);
	size_t len;

	if (err)
		return err;
	err = fabric_listen(&job->fabric) ?: methods_open(job) ?: loop_start(&job->env.loop);
	len = record_write(&job->fabric.record, record);
	job->state = err ? JOB_BROKEN : JOB_STARTED;
	if (job_leave(job, err))
		return err;

	err = bootstrap_put(&job->bootstrap, RECORD_KEY, record, len) ?: barrier(job, settings->gather);
	if (!err && settings->gather)
		err = groups_gather(job);
	if (!err && (settings->eager ||
		     job->bootstrap.ops.ranks <= (uint32_t)settings->eager_threshold))
		err = wire_eagerly(job);
	loop_lock(&job->env.loop);
	if (err)
		job->state = JOB_BROKEN;
	return job_leave(job, err);
}

static int name_slow_peer(struct cep_job *job)
{
	struct group *group;

	TAILQ_FOREACH(group, &job->groups, entry)
		for (uint32_t rank = 0; rank < group->ranks; rank++)
			if (group->peers[rank] && group->peers[rank]->queued)
				return fail(-ETIMEDOUT, "%s: has not taken all our messages",
					    peer_name(peer_id(group->peers[rank])));
	return 0;
}

int cep_job_flush(struct cep_job *job, int timeout_ms)
{
	uint64_t deadline = deadline_after(timeout_ms);
	int err = job_enter(job);

	if (err)
		return err;
	while (job->queued && loop_wait(&job->env.loop, deadline))
		;
	return job_leave(job, job->queued ? name_slow_peer(job) : 0);
}

/* Other jobs do not share our barrier, so their ranks get a farewell of their own. */
static void close_foreign_peers(struct cep_job *job)
{
	struct group *group;

	TAILQ_FOREACH(group, &job->groups, entry)
		for (uint32_t rank = 0; group->number && rank < group->ranks; rank++)
			if (group->peers[rank] && group->peers[rank]->conn)
				conn_close_gracefully(group->peers[rank]->conn);
}

static int drain(struct cep_job *job)
{
	uint64_t deadline = deadline_after(job->env.settings.barrier_timeout);
	struct event *event;

	job->state = JOB_FINALIZING;
	TAILQ_FOREACH(event, &job->events, entry)
		job->failure_unseen |= event->pub.status && event->pub.status != -ECANCELED;
	events_discard(job, &job->events);
	receive_resume(job);
	close_foreign_peers(job);
	while ((job->queued || job->conns_closing) && loop_wait(&job->env.loop, deadline))
		;
	return name_slow_peer(job);
}

static int report_unseen_failure(struct cep_job *job)
{
	loop_lock(&job->env.loop);
	return job_leave(job, job->failure_unseen ? fail(job->failure, "%s", job->failure_text) : 0);
}

int cep_job_finalize(struct cep_job *job)
{
	int err = lock_outside_hook(job);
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
	later_err = barrier(job, false) ?: report_unseen_failure(job);
	job_free(job);
	return err ? fail(err, "%s", reason) : later_err;
}

int cep_job_barrier(struct cep_job *job)
{
	/* A launcher may fetch a rank's values only once, and so miss what came later. */
	return job_enter(job) ?: job_leave(job, 0) ?: barrier(job, true);
}

/* The prefix keeps the caller's keys apart from the library's. */
static int user_key(struct cep_job *job, const char *key, char name[CEP_JOB_KEY_MAX + 3])
{
	if (!key || !*key || strlen(key) > CEP_JOB_KEY_MAX || key[strspn(key, KEY_CHARACTERS)])
		return fail(-EINVAL, "a key is 1 to %d letters, digits, '-' or '_'",
			    CEP_JOB_KEY_MAX);
	snprintf(name, CEP_JOB_KEY_MAX + 3, "u.%s", key);
	return lock_outside_hook(job) ?: job_leave(job, 0);
}

int cep_job_publish(struct cep_job *job, const char *key, const void *value, size_t len)
{
	char name[CEP_JOB_KEY_MAX + 3];

	if (len > CEP_JOB_VALUE_MAX)
		return fail(-EMSGSIZE, "a value is at most %d bytes", CEP_JOB_VALUE_MAX);
	return user_key(job, key, name) ?: bootstrap_put(&job->bootstrap, name, value, len);
}

ssize_t cep_job_lookup(struct cep_job *job, uint32_t rank, const char *key, void *value,
		       size_t room)
{
	char name[CEP_JOB_KEY_MAX + 3];

	if (rank >= job->bootstrap.ops.ranks)
		return fail(-ENOENT, "there is no rank %u", rank);
	return user_key(job, key, name) ?: bootstrap_get(&job->bootstrap, rank, name, value, room);
}
