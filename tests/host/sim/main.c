// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <ctype.h>
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "sim.h"

#define RANKS_MAX	20000	/* each has two unicast LIDs */

static struct job job = { .ranks = 10000, .early_resend = true };

static __noreturn void usage(void)
{
	errx(2, "[--seed N] [--trace] [--plant STATE:INPUT[:NEXT]] [--runs N | --job %s",
	     "none|loss|spine|leaf [--ranks N] [--backlog N] [--no-early-resend]]");
}

static u64 number(u64 least, u64 most)
{
	char *rest;
	u64 value = strtoull(optarg, &rest, 10);

	if (!isdigit(*optarg) || *rest || value < least || value > most)
		errx(2, "%s must be from %llu to %llu", optarg, least, most);
	return value;
}

void shim_failed(void)
{
	printf("Replay it with --seed %llu%s --trace\n", shim_seed, job.trouble ? "" : " --runs 1");
	exit(1);
}

static void report(u64 runs)
{
	u64 messages = 0;

	for (int kind = CEP_MSG_REQ; kind <= CEP_MSG_APR; kind++)
		messages += totals.sent[kind];
	report_cells();
	printf("runs: %llu\nattempts: %llu\nconnections: %llu\n", runs, totals.attempts,
	       totals.connections);
	printf("with ib_cm: %llu\non RoCE: %llu\nhalf open: %llu\n", totals.ib_cm_connections,
	       totals.roce_connections, totals.half_open);
	printf("messages: %llu\nlost: %llu\nrepeated: %llu\n", messages, totals.lost, totals.repeated);
	printf("restarts: %llu\naddress changes: %llu\ninjected failures: %llu\npreemptions: %llu\n",
	       totals.restarts, totals.changes, totals.injected, totals.preemptions);
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "seed", required_argument, NULL, 's' },
		{ "runs", required_argument, NULL, 'n' },
		{ "trace", no_argument, NULL, 't' },
		{ "plant", required_argument, NULL, 'p' },
		{ "job", required_argument, NULL, 'j' },
		{ "ranks", required_argument, NULL, 'r' },
		{ "backlog", required_argument, NULL, 'b' },
		{ "no-early-resend", no_argument, NULL, 'e' },
		{}
	};
	u64 seed = 1, runs = 1000;
	int option;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		if (option == 's')
			seed = number(0, 1ULL << 62);
		else if (option == 'n')
			runs = number(1, 1ULL << 62);
		else if (option == 't')
			shim_tracing = true;
		else if (option == 'j')
			job.trouble = optarg;
		else if (option == 'r')
			job.ranks = number(2, RANKS_MAX);
		else if (option == 'b')
			job.backlog = number(1, RANKS_MAX);
		else if (option == 'e')
			job.early_resend = false;
		else if (option != 'p' || !plant(optarg))
			usage();
	}
	if (optind < argc || (job.trouble && !is_trouble(job.trouble)))
		usage();
	if (job.trouble) {
		shim_run(seed, run_job, &job);
		return 0;
	}
	count_cells();
	for (u64 run = 0; run < runs; run++)
		shim_run(seed + run, run_chaos, NULL);
	report(runs);
	return 0;
}
