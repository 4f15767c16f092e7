// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* job-bench start|latency: see job.py. */
#include <stdlib.h>
#include <string.h>
#include <sys/sem.h>
#include <unistd.h>
#include <infiniband/cep_job.h>

#include "job-bench.h"

static struct cep_job_info info = { .size = sizeof(info) };
static struct cep_job *job;

static void check(int result)
{
	if (result)
		errx(1, "%s", cep_job_last_error());
}

/* From the page tables, since the kernel's running count is only approximate. */
static long resident_kb(void)
{
	FILE *file = fopen("/proc/self/smaps_rollup", "r");
	char line[256];
	long value = 0;

	if (!file)
		err(1, "smaps_rollup");
	while (fgets(line, sizeof(line), file))
		if (!strncmp(line, "Rss:", 4))
			value = strtol(line + 4, NULL, 10);
	fclose(file);
	return value;
}

static void receive(void)
{
	const struct cep_job_event *event;
	int received = 0;

	while (!received) {
		check(cep_job_get_event(job, &event, 120000));
		if (event->status)
			errx(1, "%s", event->message);
		received = event->type == CEP_JOB_EVENT_RECEIVED;
		cep_job_put_event(job, event);
	}
}

static void round_trip(unsigned int peer)
{
	check(cep_job_send(job, peer, "ping", 4, NULL, 0));
	receive();
}

static void start(void)
{
	check(cep_job_open(NULL, &job));
	check(cep_job_start(job));
	check(cep_job_query(job, &info));
}

static void measure_latency(void)
{
	start();
	if (!info.rank)
		time_round_trips(info.ranks, round_trip);
	for (int i = 0; i < 2 && info.rank; i++) {
		receive();
		check(cep_job_send(job, 0, "pong", 4, NULL, 0));
	}
}

/* Keeps the time of loading the program out of the figures. All ranks have one parent. */
static void wait_until_all_are_loaded(void)
{
	short ranks = (short)strtol(getenv("PMI_SIZE") ?: "1", NULL, 10);
	struct sembuf arrive = { .sem_op = 1 };
	struct sembuf all_here[] = { { .sem_op = (short)-ranks }, { .sem_op = ranks } };
	int id = semget(getppid(), 1, IPC_CREAT | 0600);

	if (id < 0 || semop(id, &arrive, 1) || semop(id, all_here, 2))
		err(1, "semaphore");
}

static void measure_start(void)
{
	long resident = resident_kb();
	double began, ended;

	wait_until_all_are_loaded();
	began = now_us();
	start();
	ended = now_us();
	check(cep_job_barrier(job));
	printf("{\"began_us\": %.0f, \"ended_us\": %.0f, \"resident_kb\": %ld, \"qps\": %u}\n",
	       began, ended, resident_kb() - resident, info.connections);
	fflush(stdout);
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "start"))
		measure_start();
	else if (argc == 2 && !strcmp(argv[1], "latency"))
		measure_latency();
	else
		errx(2, "usage: job-bench start|latency");
	check(cep_job_finalize(job));
	return 0;
}
