// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <ctype.h>
#include <err.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mesh.h"

#define SIZE_MAX_BYTES (1 << 20)
#define DEFAULT_CONNECT_TIMEOUT_S 30

static const char usage[] =
	"Usage: mpirun -n RANKS cep-mesh [OPTION]...\n"
	"Send verified data between the ranks of a job, and report what failed.\n"
	"\n"
	"  -p, --pattern NAME     ring (default), alltoall or random\n"
	"  -m, --method NAME      connection method: cm, ud or oob (default: the best)\n"
	"      --by KIND          on InfiniBand, reach peers by lid, gid or ip (through IPoIB)\n"
	"  -j, --json             print the report as JSON\n"
	"  -c, --messages N       messages for each pair (default 8)\n"
	"  -s, --size BYTES       size of a message (default 512)\n"
	"      --degree N         random: peers that each rank sends to (default 3)\n"
	"      --seed N           random: which peers (default 1)\n"
	"  -t, --timeout SECONDS  give up after this long without progress (default 60)\n"
	"  -o, --set NAME=VALUE   a setting of libucm-job, such as network=eth0.100\n"
	"      --oob-address HOST this node's address for the oob method\n"
	"      --hold FILE        after the report, stay connected while FILE exists\n"
	"  -h, --help             show this text\n"
	"  -V, --version          show the version\n"
	"\n"
	"Exit status: 0 if every pair succeeded, 1 if not, 2 for a wrong option.\n";

static const struct option long_options[] = {
	{ "pattern", required_argument, NULL, 'p' },
	{ "method", required_argument, NULL, 'm' },
	{ "by", required_argument, NULL, 'B' },
	{ "json", no_argument, NULL, 'j' },
	{ "messages", required_argument, NULL, 'c' },
	{ "size", required_argument, NULL, 's' },
	{ "degree", required_argument, NULL, 'D' },
	{ "seed", required_argument, NULL, 'S' },
	{ "timeout", required_argument, NULL, 't' },
	{ "set", required_argument, NULL, 'o' },
	{ "oob-address", required_argument, NULL, 'A' },
	{ "hold", required_argument, NULL, 'H' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{}
};

static unsigned int parse_count(const char *name, unsigned long min, unsigned long max)
{
	char *end;
	unsigned long value = strtoul(optarg, &end, strncasecmp(optarg, "0x", 2) ? 10 : 16);

	if (value <= max && tolower((unsigned char)*end) == 'k') {
		value *= 1024;
		end++;
	}
	if (!isdigit((unsigned char)*optarg) || *end || value < min || value > max)
		errx(EXIT_USAGE, "--%s takes a number from %lu to %lu", name, min, max);
	return value;
}

static void choose_pattern(struct options *options, const char *name)
{
	static const char * const names[] = { "ring", "alltoall", "random" };

	if (!strcasecmp(name, "all-to-all"))
		name = "alltoall";
	for (options->pattern = 0; options->pattern <= PATTERN_RANDOM; options->pattern++) {
		options->pattern_name = names[options->pattern];
		if (!strcasecmp(name, options->pattern_name))
			return;
	}
	errx(EXIT_USAGE, "--pattern takes ring, alltoall or random");
}

static void take_option(struct options *options, int option, FILE *settings)
{
	switch (option) {
	case 'p':
		choose_pattern(options, optarg);
		break;
	case 'm':
		fprintf(settings, " methods=%s", optarg);
		break;
	case 'B':
		fprintf(settings, " addressing=%s", optarg);
		break;
	case 'j':
		options->json = true;
		break;
	case 'c':
		options->messages = parse_count("messages", 1, INT_MAX);
		break;
	case 's':
		options->size = parse_count("size", 0, SIZE_MAX_BYTES);
		fprintf(settings, " message_size=%u", options->size ?: 1);
		break;
	case 'D':
		options->degree = parse_count("degree", 1, 1024);
		break;
	case 'S':
		options->seed = parse_count("seed", 0, UINT_MAX);
		break;
	case 't':
		options->timeout_s = parse_count("timeout", 1, 86400);
		break;
	case 'o':
		fprintf(settings, " %s", optarg);
		break;
	case 'A':
		options->oob_address = optarg;
		break;
	case 'H':
		options->hold = optarg;
		break;
	case 'h':
		fputs(usage, stdout);
		exit(EXIT_SUCCESS);
	case 'V':
		puts("cep-mesh " CEP_VERSION);
		exit(EXIT_SUCCESS);
	default:
		errx(EXIT_USAGE, "try --help");
	}
}

/* The implied settings go first, so that --set wins. */
static void complete_settings(struct options *options, const char *given)
{
	size_t len;
	FILE *settings = must(open_memstream(&options->settings, &len));

	/* It is the fabric that is on trial. */
	fputs(" shared_memory=off", settings);
	/* The library's failure says more than our own silence, so let it come first. */
	if (options->timeout_s <= DEFAULT_CONNECT_TIMEOUT_S && !getenv("CEP_JOB_CONNECT_TIMEOUT"))
		fprintf(settings, " connect_timeout=%ums", options->timeout_s * 800);
	fputs(given, settings);
	fclose(settings);
}

void options_parse(struct options *options, int argc, char **argv)
{
	FILE *settings;
	char *given;
	size_t len;
	int option;

	*options = (struct options){
		.messages = 8, .size = 512, .degree = 3, .seed = 1, .timeout_s = 60,
	};
	choose_pattern(options, "ring");
	settings = must(open_memstream(&given, &len));
	while ((option = getopt_long(argc, argv, "p:m:jc:s:t:o:hV", long_options, NULL)) != -1)
		take_option(options, option, settings);
	fclose(settings);
	if (optind < argc)
		errx(EXIT_USAGE, "unexpected argument %s; try --help", argv[optind]);
	complete_settings(options, given);
	free(given);
}
