// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Two jobs, launched separately, meet through files and greet each other, every
 * rank to every rank.
 *
 *	mpirun -n 2 job-join a.group b.group &
 *	mpirun -n 3 job-join b.group a.group
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <infiniband/cep_job.h>

static void check(int result)
{
	if (result)
		errx(1, "%s", cep_job_last_error());
}

/* The file appears whole or not at all. */
static void announce(struct cep_job *job, const char *path)
{
	void *description;
	char draft[4096];
	FILE *file;
	size_t len;

	check(cep_job_export_group(job, &description, &len));
	snprintf(draft, sizeof(draft), "%s.new", path);
	file = fopen(draft, "w");
	if (!file || fwrite(description, len, 1, file) != 1 || fclose(file) || rename(draft, path))
		err(1, "%s", path);
	free(description);
}

static uint32_t meet(struct cep_job *job, const char *path)
{
	static char description[1 << 20];
	uint32_t group;
	FILE *file;

	for (int tries = 0; !(file = fopen(path, "r")); tries++) {
		if (tries == 1200)
			err(1, "%s", path);
		usleep(100000);
	}
	check(cep_job_add_group(job, description, fread(description, 1, sizeof(description), file),
				&group));
	fclose(file);
	return group;
}

int main(int argc, char **argv)
{
	struct cep_job_info info = { .size = sizeof(info) };
	const struct cep_job_event *event;
	uint32_t group, ranks, greeted = 0;
	struct cep_job *job;

	if (argc != 3)
		errx(2, "usage: job-join OUR-FILE THEIR-FILE");
	check(cep_job_open(NULL, &job));
	check(cep_job_start(job));
	check(cep_job_query(job, &info));
	if (!info.rank)
		announce(job, argv[1]);
	group = meet(job, argv[2]);
	check(cep_job_query_group(job, group, &ranks));

	for (uint32_t rank = 0; rank < ranks; rank++)
		check(cep_job_send(job, cep_job_peer(group, rank), "hello", 5, NULL, 0));
	while (greeted < ranks) {
		check(cep_job_get_event(job, &event, 60000));
		if (event->type == CEP_JOB_EVENT_FAILED)
			errx(1, "%s", event->message);
		greeted += event->type == CEP_JOB_EVENT_RECEIVED;
		cep_job_put_event(job, event);
	}
	printf("rank %u was greeted by all %u ranks of the other job\n", info.rank, greeted);
	check(cep_job_finalize(job));
	return 0;
}
