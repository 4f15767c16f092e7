// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <ctype.h>
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "sim.h"

#define RANKS_MAX	20000	/* each has two unicast LIDs */

static _Noreturn void usage(void)
{
	errx(2, "[--seed N] [--trace] [--plant STATE:INPUT[:NEXT]] [--runs N | --job %s",
	     "none|loss|spine|leaf [--ranks N] [--no-early-resend]]");
}

static u64 number(u64 least, u64 most)
{
	char *rest;
	u64 value = strtoull(optarg, &rest, 10);

	if (!isdigit(*optarg) || *rest || value < least || value > most)
		errx(2, "%s must be from %llu to %llu", optarg, least, most);
	return value;
}

static void report(u64 runs)
{
	u64 messages = 0, steps = 0;

	for (int kind = CEP_MSG_REQ; kind <= CEP_MSG_APR; kind++)
		messages += totals.sent[kind];
	for (int state = 0; state < CEP_STATES; state++) {
		for (int input = 0; input < CEP_INPUTS; input++) {
			steps += totals.steps[state][input];
			if (cep_table[state][input].action && !totals.steps[state][input])
				printf("unvisited %s:%s\n", state_names[state], input_names[input]);
		}
	}
	printf("runs: %llu\nsteps: %llu\nattempts: %llu\nconnections: %llu\nhalf open: %llu\n",
	       runs, steps, totals.attempts, totals.connections, totals.half_open);
	printf("messages: %llu\nlost: %llu\nrepeated: %llu\nrestarts: %llu\n", messages,
	       totals.lost, totals.repeated, totals.restarts);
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
		{ "no-early-resend", no_argument, NULL, 'e' },
		{}
	};
	u64 seed = 1, runs = 1000, ranks = 10000;
	bool early_resend = true;
	const char *job = NULL;
	int option;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		if (option == 's')
			seed = number(0, 1ULL << 62);
		else if (option == 'n')
			runs = number(1, 1ULL << 62);
		else if (option == 't')
			tracing = true;
		else if (option == 'j')
			job = optarg;
		else if (option == 'r')
			ranks = number(2, RANKS_MAX);
		else if (option == 'e')
			early_resend = false;
		else if (option != 'p' || !plant(optarg))
			usage();
	}
	if (optind < argc || (job && !run_job(seed, ranks, job, early_resend)))
		usage();
	if (job)
		return 0;
	for (u64 run = 0; run < runs; run++)
		run_chaos(seed + run);
	report(runs);
	return 0;
}
