// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* cep-mesh: tests a fabric by sending verified data between the ranks of a job. */
#include <err.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "mesh.h"

#define HOLD_POLL_US 100000

void *must(void *allocated)
{
	if (!allocated)
		errx(EXIT_FAILURE, "out of memory");
	return allocated;
}

void complain(const struct mesh *mesh, const char *text)
{
	char host[HOST_NAME_MAX + 1] = "";

	gethostname(host, sizeof(host) - 1);
	/* One write, so that the lines of different ranks do not mix. */
	if (mesh->info.ranks)
		fprintf(stderr, "cep-mesh [%s rank %u] %s\n", host, mesh->info.rank, text);
	else
		fprintf(stderr, "cep-mesh [%s] %s\n", host, text);
}

static void check(struct mesh *mesh, int result)
{
	if (!result)
		return;
	complain(mesh, cep_job_last_error());
	mesh->failed = true;
}

int main(int argc, char **argv)
{
	struct cep_job_options options = { .size = sizeof(options) };
	struct mesh mesh = { .info.size = sizeof(mesh.info) };

	options_parse(&mesh.options, argc, argv);
	/* Hydra sends this to the survivors when a rank dies. */
	signal(SIGUSR1, SIG_IGN);
	options.settings = mesh.options.settings;
	check(&mesh, cep_job_open(&options, &mesh.job));
	free(mesh.options.settings);
	if (mesh.failed)
		return EXIT_FAILURE;
	cep_job_query(mesh.job, &mesh.info);
	channel_supply(&mesh);
	check(&mesh, cep_job_start(mesh.job));
	if (!mesh.failed) {
		findings_init(&mesh.findings);
		traffic_run(&mesh);
		report(&mesh);
		findings_free(&mesh.findings);
		while (mesh.options.hold && !mesh.info.rank && !access(mesh.options.hold, F_OK))
			usleep(HOLD_POLL_US);
	}
	check(&mesh, cep_job_finalize(mesh.job));
	return mesh.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
