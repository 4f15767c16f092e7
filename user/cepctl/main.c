// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* cepctl: the operator's view of the InfiniBand Communication Manager. */
#include "output.h"

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "list", cmd_list, "List connection endpoints, and what each waits for" },
	{ "history", cmd_history, "List failed connects and broken connections" },
	{ "stats", cmd_stats, "Show the counters of each port, or of each peer" },
	{ "watch", cmd_watch, "Print messages and changes of state as they happen" },
	{ "doctor", cmd_doctor, "Find what stands in the way of a connection" },
	{ "ping", cmd_ping, "Connect to 'cepctl ping --listen' and exchange data" },
	{ "probe", cmd_probe, "Ask any RDMA listener whether it accepts" },
	{ "ports", cmd_ports, "List the ports and their addresses" },
	{ "kill", cmd_kill, "End connections" },
	{ "report", cmd_report, "Gather what a bug report needs into one file" },
	{ "switch", cmd_switch, "Change between this CM and the kernel's own" },
};

const char *argp_program_version = "cepctl " CEP_VERSION;

/* Like ip(8), takes any beginning of a name; the first in the table wins. */
static const struct command *find_command(const char *name)
{
	for (size_t i = 0; *name && i < ARRAY_SIZE(commands); i++)
		if (!strncmp(commands[i].name, name, strlen(name)))
			return &commands[i];
	return NULL;
}

static int run_command(struct argp_state *state)
{
	char **argv = state->argv + state->next;
	int argc = state->argc - state->next;
	const struct command *command;
	struct text name;

	if (!strcmp(argv[0], "help")) {
		if (argc == 1)
			argp_state_help(state, stdout, ARGP_HELP_STD_HELP);
		argv[0] = argv[1];
		argv[1] = "--help";
	} else if (argc == 2 && !strcmp(argv[1], "help")) {
		argv[1] = "--help";
	}
	command = find_command(argv[0]);
	if (!command) {
		argp_error(state, "unknown command '%s'", argv[0]);
		return EXIT_USAGE;
	}
	name = text("cepctl %s", command->name);
	argv[0] = name.s;
	return command->run(argc, argv);
}

static error_t parse_option(int key, char *arg __attribute__((unused)), struct argp_state *state)
{
	int *status = state->input;

	switch (key) {
	case ARGP_KEY_ARGS:
		*status = run_command(state);
		return 0;
	case ARGP_KEY_NO_ARGS:
		argp_state_help(state, stderr, ARGP_HELP_STD_HELP & ~ARGP_HELP_EXIT_OK);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static char *add_commands(int key, const char *doc, void *input __attribute__((unused)))
{
	char *longer;
	size_t size;
	FILE *file;

	if (key != ARGP_KEY_HELP_PRE_DOC)
		return (char *)doc;
	file = must(open_memstream(&longer, &size));
	fprintf(file, "%s\n\nCommands:", doc);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(file, "\n  %-8s %s", commands[i].name, commands[i].summary);
	fclose(file);
	return longer;
}

static const struct argp main_argp = {
	.parser = parse_option,
	.args_doc = "COMMAND [ARGUMENT...]",
	.doc = "Watch, test and choose the InfiniBand Communication Manager.\v'cepctl COMMAND --help' describes a command. The exit status is 0 for success, 1 for failure and 2 for wrong usage.",
	.children = (const struct argp_child[]) { { .argp = &table_argp }, {} },
	.help_filter = add_commands,
};

int main(int argc, char **argv)
{
	int status = EXIT_USAGE;

	argp_err_exit_status = EXIT_USAGE;
	argp_parse(&main_argp, argc, argv, ARGP_IN_ORDER, NULL, &status);
	if ((fflush(stdout) || ferror(stdout)) && !interrupted)
		errx(EXIT_FAILURE, "cannot write the output");
	return status;
}
