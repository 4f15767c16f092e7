// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* job-bench start|latency: see job.py. */
#include <stdlib.h>
#include <string.h>
#include <infiniband/cep_job.h>

#include "job-bench.h"

static struct cep_job_info info = { .size = sizeof(info) };
static struct cep_job *job;

static void check(int result)
{
	if (result)
		errx(1, "%s", cep_job_last_error());
}

/* A line of a file in /proc, in KB. */
static long kilobytes(const char *path, const char *name)
{
	FILE *file = fopen(path, "r");
	char line[256];
	long value = 0;

	if (!file)
		err(1, "%s", path);
	while (fgets(line, sizeof(line), file))
		if (!strncmp(line, name, strlen(name)))
			value = strtol(line + strlen(name), NULL, 10);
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

static void latency(void)
{
	if (!info.rank)
		time_round_trips(info.ranks, round_trip);
	for (int i = 0; i < 2 && info.rank >= info.ranks / 2; i++) {
		receive();
		check(cep_job_send(job, 0, "pong", 4, NULL, 0));
	}
}

int main(int argc, char **argv)
{
	long resident = kilobytes("/proc/self/status", "VmRSS:");
	double start = now_us(), started;

	if (argc != 2)
		errx(2, "usage: job-bench start|latency");
	check(cep_job_open(NULL, &job));
	check(cep_job_start(job));
	started = now_us();
	check(cep_job_query(job, &info));
	check(cep_job_barrier(job));
	if (!strcmp(argv[1], "latency"))
		latency();
	else
		printf("{\"start_ms\": %.0f, \"resident_kb\": %ld, \"connections\": %u}\n",
		       (started - start) / 1000, kilobytes("/proc/self/status", "VmRSS:") - resident,
		       info.connections);
	fflush(stdout);
	check(cep_job_finalize(job));
	return 0;
}
