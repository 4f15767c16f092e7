// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * job-victim STAGE: under a launcher, the last rank is killed at that stage, and
 * each other rank prints "rank N: ..." with the errors that it got.
 *
 *	start		before it has published its address
 *	connect		while it answers a request
 *	connected	once all are connected to it, so that it never enters finalize
 *	finalize	while it waits there for the others
 *	never		nobody dies; ranks exchange values through the launcher
 */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <infiniband/cep_job.h>

static struct cep_job_info info = { .size = sizeof(info) };
static struct cep_job *job;

static int say(const char *step, int result)
{
	if (result)
		printf("rank %u: %s: %s\n", info.rank, step, cep_job_last_error());
	return result;
}

static int die(void *context, const struct cep_job_qp *qp, void *data)
{
	(void)context;
	(void)qp;
	(void)data;
	return kill(getpid(), SIGKILL);
}

static void await_failure(void)
{
	const struct cep_job_event *event;
	int failed = 0;

	while (!failed && !say("wait", cep_job_get_event(job, &event, 120000))) {
		failed = event->type == CEP_JOB_EVENT_FAILED;
		if (failed)
			printf("rank %u: event: %s\n", info.rank, event->message);
		cep_job_put_event(job, event);
	}
}

/* Longer than any launcher's limit on one value. */
static void exchange_values(void)
{
	static char value[5000], expected[sizeof(value)];
	uint32_t next = info.rank + 1 < info.ranks ? info.rank + 1 : 0;
	struct cep_job_peer_info peer = { .size = sizeof(peer) };

	/* A record is fetched first, which a launcher may take for all that the rank has. */
	say("query", cep_job_query_peer(job, next, &peer));
	memset(value, (int)info.rank, sizeof(value));
	memset(expected, (int)next, sizeof(expected));
	say("publish", cep_job_publish(job, "long", value, sizeof(value)) ?:
		       cep_job_publish(job, "empty", "", 0) ?: cep_job_barrier(job));
	if (cep_job_lookup(job, next, "empty", value, sizeof(value)) != 0 ||
	    cep_job_lookup(job, next, "long", value, 10) != -EMSGSIZE ||
	    cep_job_lookup(job, next, "long", value, sizeof(value)) != sizeof(value) ||
	    memcmp(value, expected, sizeof(value)) != 0)
		errx(1, "wrong value; %s", cep_job_last_error());
	printf("rank %u: of %u, local rank %u, by %s\n", info.rank, info.ranks, info.local_rank,
	       info.launcher);
}

static void play(const char *stage, uint32_t victim)
{
	if (!strcmp(stage, "never")) {
		exchange_values();
		return;
	}
	if (info.rank != victim && say("send", cep_job_send(job, victim, "x", 1, NULL, 0)))
		return;
	if (info.rank == victim && !strcmp(stage, "connect"))
		pause();
	if (strcmp(stage, "connect") != 0)
		say("barrier", cep_job_flush(job, -1) ?: cep_job_barrier(job));
	if (info.rank != victim && strcmp(stage, "connected") != 0)
		await_failure();
	else if (info.rank == victim && !strcmp(stage, "connected"))
		raise(SIGKILL);
	else if (info.rank == victim && !strcmp(stage, "finalize"))
		alarm(1);	/* the others stay out of finalize until it has died */
}

int main(int argc, char **argv)
{
	struct cep_job_hooks hooks = { .size = sizeof(hooks), .prepare = die };

	if (argc != 2)
		errx(2, "usage: job-victim STAGE");
	signal(SIGUSR1, SIG_IGN);
	setlinebuf(stdout);
	if (say("open", cep_job_open(NULL, &job) ?: cep_job_query(job, &info)))
		return 1;
	if (info.rank == info.ranks - 1 && !strcmp(argv[1], "start"))
		raise(SIGKILL);
	if (info.rank == info.ranks - 1 && !strcmp(argv[1], "connect"))
		cep_job_set_hooks(job, &hooks);
	if (!say("start", cep_job_start(job)))
		play(argv[1], info.ranks - 1);
	say("finalize", cep_job_finalize(job));
	printf("rank %u: done\n", info.rank);
	return 0;
}
