// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * job-rounds FILE, in a job of four: each rank exchanges a message with rank ^ 2, waits
 * while FILE exists, and then does so with rank ^ 3. It has cep-mesh's channel.
 */
#include <err.h>
#include <stdio.h>
#include <unistd.h>

#include "../../../user/cep-mesh/mesh.h"

static struct mesh mesh = { .info.size = sizeof(mesh.info) };

void complain(const struct mesh *unused, const char *text)
{
	(void)unused;
	errx(1, "rank %u: %s", mesh.info.rank, text);
}

static void check(int result)
{
	if (result)
		complain(&mesh, cep_job_last_error());
}

static void play_round(unsigned int round)
{
	uint32_t peer = mesh.info.rank ^ (round + 1);
	const struct cep_job_event *event;
	bool arrived = false;

	check(cep_job_send(mesh.job, peer, &round, sizeof(round), NULL, 0));
	while (!arrived) {
		check(cep_job_get_event(mesh.job, &event, 60000));
		if (event->type == CEP_JOB_EVENT_FAILED)
			complain(&mesh, event->message);
		arrived = event->type == CEP_JOB_EVENT_RECEIVED && event->peer == peer;
		cep_job_put_event(mesh.job, event);
	}
	check(cep_job_flush(mesh.job, 60000) ?: cep_job_barrier(mesh.job));
	if (!mesh.info.rank)
		printf("round %u done\n", round);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: job-rounds FILE");
	setlinebuf(stdout);
	check(cep_job_open(NULL, &mesh.job) ?: cep_job_query(mesh.job, &mesh.info));
	channel_supply(&mesh);
	check(cep_job_start(mesh.job));
	play_round(1);
	while (!mesh.info.rank && !access(argv[1], F_OK))
		usleep(50000);
	check(cep_job_barrier(mesh.job));
	play_round(2);
	check(cep_job_finalize(mesh.job));
	return 0;
}
