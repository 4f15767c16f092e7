// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* cepctl report: what a bug report needs, in one file. */
#include <sys/klog.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host.h"
#include "redact.h"

#define DEFAULT_FILE		"cepctl-report.json"
#define RECORDS_MAX		1024
#define KERNEL_LOG_READ_ALL	3
#define KERNEL_LOG_SIZE		10

struct request {
	const char *file;
	bool unredacted;
};

static FILE *scratch_file(void)
{
	int fd = memfd_create("cepctl", MFD_CLOEXEC);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "w+");

	if (!file)
		err(EXIT_FAILURE, "cannot make a temporary file");
	return file;
}

/* An array has an element on each line, so a long one can be cut short without being held. */
static struct json_object *parse_output(FILE *printed)
{
	struct json_object *result = NULL;
	size_t room = 0;
	char *line = NULL;

	rewind(printed);
	while (getline(&line, &room, printed) > 0) {
		struct json_object *element;

		if (!result && *line != '[') {
			result = json_tokener_parse(line);
			break;
		}
		element = json_tokener_parse(line + !result);
		result = result ?: must(json_object_new_array());
		if (element)
			json_object_array_add(result, element);
		if (json_object_array_length(result) == RECORDS_MAX)
			break;
	}
	free(line);
	return result;
}

static void add_complaints(struct json_object *errors, const char *section, FILE *complaints)
{
	struct text line;

	rewind(complaints);
	while (fgets(line.s, sizeof(line.s), complaints))
		append_string(errors, text("%s: %s", section,
					   printable(line.s, strcspn(line.s, "\n")).s).s);
}

/* In a process of its own, since a command that fails exits, and the rest is still wanted. */
static void add_section(struct json_object *report, struct json_object *errors, const char *section,
			int (*command)(int argc, char **argv), char *option)
{
	FILE *printed = scratch_file(), *complaints = scratch_file();
	char name[] = "cepctl", *argv[] = { name, option, NULL };
	struct json_object *result;
	pid_t child = fork();

	if (child < 0)
		err(EXIT_FAILURE, "fork");
	if (!child) {
		dup2(fileno(printed), STDOUT_FILENO);
		dup2(fileno(complaints), STDERR_FILENO);
		output = (struct output_options) { .json = true };
		exit(command(option ? 2 : 1, argv));
	}
	waitpid(child, NULL, 0);
	result = parse_output(printed);
	if (result)
		json_object_object_add(report, section, result);
	add_complaints(errors, section, complaints);
	fclose(printed);
	fclose(complaints);
}

/* One line of each file, under the part of its path that @name_part counts to. */
static void add_files(struct json_object *object, const char *pattern, unsigned int name_part)
{
	glob_t found = find_paths("%s", pattern);

	for (size_t i = 0; i < found.gl_pathc; i++) {
		struct text line = read_line("%s", found.gl_pathv[i]);

		put_string(object, path_part(found.gl_pathv[i], name_part).s,
			   printable(line.s, sizeof(line.s)).s);
	}
	globfree(&found);
}

static void add_kernel_log(struct json_object *lines, struct json_object *errors)
{
	int size = klogctl(KERNEL_LOG_SIZE, NULL, 0);
	char *log = must(calloc(size > 0 ? size + 1 : 1, 1)), *rest = log, *line;

	if (size < 0 || klogctl(KERNEL_LOG_READ_ALL, log, size) < 0)
		append_string(errors, text("kernel_log: %s", strerror(errno)).s);
	while ((line = strsep(&rest, "\n")))
		if (strstr(line, "ib_cep") || strstr(line, "ib_cm"))
			append_string(lines, printable(line, strlen(line)).s);
	free(log);
}

static struct json_object *gather(void)
{
	struct json_object *report = new_object(), *errors = put_array(report, "errors");
	struct utsname system;

	uname(&system);
	put_string(report, "version", CEP_VERSION);
	put_string(report, "kernel", text("%s %s", system.release, system.machine).s);
	put_number(report, "time_us", epoch_us());
	add_files(put_object(report, "parameters"), "/sys/module/ib_cep/parameters/*", 4);
	add_files(put_object(report, "firmware"), "/sys/class/infiniband/*/fw_ver", 3);
	add_section(report, errors, "doctor", cmd_doctor, NULL);
	add_section(report, errors, "ports", cmd_ports, NULL);
	add_section(report, errors, "stats", cmd_stats, "--total");
	add_section(report, errors, "peers", cmd_stats, "--peers");
	add_section(report, errors, "summary", cmd_list, "--summary");
	add_section(report, errors, "list", cmd_list, NULL);
	add_section(report, errors, "history", cmd_history, NULL);
	add_kernel_log(put_array(report, "kernel_log"), errors);
	return report;
}

enum { OPT_UNREDACTED = 256 };

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct request *request = state->input;

	if (key == OPT_UNREDACTED)
		request->unredacted = true;
	else if (key == ARGP_KEY_ARG && !state->arg_num)
		request->file = arg;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp report_argp = {
	.options = (const struct argp_option[]) {
		{ "unredacted", OPT_UNREDACTED, NULL, 0, "Keep addresses, users and the names of jobs", 0 },
		{}
	},
	.parser = parse_option,
	.args_doc = "[FILE]",
	.doc = "Write what a bug report needs into a new FILE, as JSON.\n"
	       "\vFILE is " DEFAULT_FILE " by default; with '-', or with --json alone, the report is printed. It never holds a connection's private data.",
	.children = (const struct argp_child[]) { { .argp = &json_argp }, {} },
};

int cmd_report(int argc, char **argv)
{
	struct request request = {};
	struct json_object *report;
	bool to_file;

	argp_parse(&report_argp, argc, argv, 0, NULL, &request);
	request.file = request.file ?: output.json ? "-" : DEFAULT_FILE;
	to_file = strcmp(request.file, "-") != 0;
	if (to_file && !freopen(request.file, "wxe", stdout))
		err(EXIT_FAILURE, "cannot create %s", request.file);

	report = gather();
	if (!request.unredacted)
		redact(report);
	output.pretty |= !output.json;
	print_json(report);
	if (to_file && !fflush(stdout))
		fprintf(stderr, "Wrote %s.\n", request.file);
	return EXIT_SUCCESS;
}
