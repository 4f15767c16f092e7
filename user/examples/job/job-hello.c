// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Each rank greets the next one. The first send makes the connection.
 *
 *	mpirun -n 4 job-hello
 */
#include <err.h>
#include <stdio.h>
#include <infiniband/cep_job.h>

static void check(int result)
{
	if (result)
		errx(1, "%s", cep_job_last_error());
}

int main(void)
{
	struct cep_job_info info = { .size = sizeof(info) };
	const struct cep_job_event *event;
	struct cep_job *job;
	int greeted = 0, len;
	char text[64];

	check(cep_job_open(NULL, &job));
	check(cep_job_start(job));
	check(cep_job_query(job, &info));

	len = snprintf(text, sizeof(text), "hello from rank %u", info.rank);
	check(cep_job_send(job, (info.rank + 1) % info.ranks, text, len, NULL, 0));

	while (!greeted) {
		check(cep_job_get_event(job, &event, 60000));
		if (event->type == CEP_JOB_EVENT_FAILED)
			errx(1, "%s", event->message);
		greeted = event->type == CEP_JOB_EVENT_RECEIVED;
		if (greeted)
			printf("rank %u got \"%.*s\"\n", info.rank, (int)event->len,
			       (const char *)event->data);
		cep_job_put_event(job, event);
	}
	check(cep_job_finalize(job));
	return 0;
}
