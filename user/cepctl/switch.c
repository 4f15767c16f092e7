// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* cepctl switch: exchange the CM under a running system. */
#include <unistd.h>

#include "users.h"

enum cm { NO_CM, OURS, STOCK };

static const char *const cm_names[] = { "none", "ours", "stock" };

struct change {
	enum cm from;
	enum cm to;
	bool dry_run;
	struct json_object *modules;
	struct json_object *reasons;
	struct json_object *errors;
};

static enum cm current_cm(void)
{
	return stock_ib_cm_loaded() ? STOCK : MODULE_LOADED("ib_cep") ? OURS : NO_CM;
}

static bool serves_every_port(void)
{
	struct host_port *ports;
	size_t count = host_ports(&ports);
	bool all = true;

	for (size_t i = 0; i < count; i++)
		all &= !ports[i].info.status;
	free(ports);
	return all;
}

static bool running(enum cm cm)
{
	return cm == OURS ? our_ib_cm_loaded() && serves_every_port() :
			    stock_ib_cm_loaded() && !MODULE_LOADED("ib_cep");
}

static bool is_cm_module(const char *name)
{
	return !strcmp(name, "ib_cep") || !strcmp(name, "ib_cm");
}

static bool check(struct change *change, const char *action, const char *name, int ret)
{
	/* An install rule that fails gives its exit status, which is no errno. */
	if (ret)
		append_string(change->errors, text("cannot %s %s: %s", action, name,
						   ret < -1 ? strerror(-ret) : "see dmesg").s);
	return !ret;
}

static bool unload(struct change *change, struct json_object *modules)
{
	for (size_t i = 0; i < json_object_array_length(modules); i++) {
		const char *name = string_at(modules, i);

		if (!check(change, "unload", name, kmod_module_remove_module(find_module(name), 0)))
			return false;
	}
	return true;
}

static bool load(struct change *change, const char *name, unsigned int flags)
{
	return check(change, "load", name,
		     kmod_module_probe_insert_module(find_module(name), flags, NULL, NULL, NULL, NULL));
}

/* ib_cep's install rule brings our ib_cm with it; without its rule, ib_cm is the kernel's. */
static bool load_cm(struct change *change, enum cm cm)
{
	bool loaded = cm == OURS ? load(change, "ib_cep", 0) :
				   load(change, "ib_cm", KMOD_PROBE_IGNORE_COMMAND);

	return loaded && check(change, "start", cm == OURS ? "ib_cep" : "ib_cm", running(cm) ? 0 : -1);
}

/* A consumer of ib_cep's own interface has no place on the stock CM. */
static bool comes_back(const char *name, enum cm cm)
{
	return !is_cm_module(name) &&
	       (cm == OURS || !strstr(installed_field(name, "depends").s, "ib_cep"));
}

static bool load_consumers(struct change *change, enum cm cm)
{
	bool all = true;

	for (size_t i = json_object_array_length(change->modules); i--;) {
		const char *name = string_at(change->modules, i);

		if (comes_back(name, cm))
			all &= load(change, name, 0);
	}
	return all;
}

static bool start_afresh(struct change *change, enum cm cm)
{
	struct json_object *loaded = modules_to_unload();
	bool ok = unload(change, loaded) && load_cm(change, cm);

	json_object_put(loaded);
	return ok;
}

static void restore(struct change *change, bool cm_was_unloaded)
{
	/* After an upgrade the old ib_cep is gone from the disk, and stock is what is left. */
	if (cm_was_unloaded && change->from != NO_CM && !start_afresh(change, change->from) &&
	    change->from == OURS)
		start_afresh(change, STOCK);
	load_consumers(change, current_cm());
}

static bool swap(struct change *change)
{
	sigset_t all;

	/* Half a change is the worst outcome. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);

	if (!unload(change, change->modules))
		restore(change, false);
	else if (!load_cm(change, change->to) || !load_consumers(change, change->to))
		restore(change, true);
	return !json_object_array_length(change->errors);
}

static void find_missing_modules(struct change *change)
{
	if (change->to == OURS && (!module_installed("ib_cep") || !loader_installed()))
		append_string(change->reasons, "ib_cep is not installed for this kernel");
	if (change->to == OURS && built_for_another_stack())
		append_string(change->reasons, "ib_cep was built for other RDMA modules than this kernel's");
	if (change->to == STOCK && !module_installed("ib_cm"))
		append_string(change->reasons, "this kernel has no ib_cm of its own");

	for (size_t i = 0; i < json_object_array_length(change->modules); i++) {
		const char *name = string_at(change->modules, i);

		if (!is_cm_module(name) && !module_installed(name))
			append_string(change->reasons,
				      text("module %s is not installed, so it could not be loaded again",
					   name).s);
	}
}

static void print_lines(FILE *file, const char *prefix, struct json_object *lines)
{
	for (size_t i = 0; i < json_object_array_length(lines); i++)
		fprintf(file, "%s%s\n", prefix, string_at(lines, i));
}

static void print_plan(const struct change *change)
{
	size_t count = json_object_array_length(change->modules);

	printf("Unload:%s", count ? "" : " nothing");
	for (size_t i = 0; i < count; i++)
		printf(" %s", string_at(change->modules, i));
	printf("\nLoad:   %s", change->to == OURS ? "ib_cep ib_cm(ours)" : "ib_cm(stock)");
	while (count--)
		if (comes_back(string_at(change->modules, count), change->to))
			printf(" %s", string_at(change->modules, count));
	putchar('\n');
	fflush(stdout);
}

enum result { UNCHANGED, REFUSED, POSSIBLE, SWITCHED, FAILED };

static enum result attempt(struct change *change)
{
	if (running(change->to) && !(change->to == OURS && newer_installed()))
		return UNCHANGED;
	change->reasons = reasons_to_refuse(change->modules);
	find_missing_modules(change);
	if (!output.json)
		print_plan(change);
	if (json_object_array_length(change->reasons))
		return REFUSED;
	if (change->dry_run)
		return POSSIBLE;
	return swap(change) ? SWITCHED : FAILED;
}

static void print_result(const struct change *change, enum result result)
{
	const char *now = cm_names[current_cm()];

	switch (result) {
	case UNCHANGED:
		printf("The CM is %s already.\n", now);
		break;
	case REFUSED:
		warnx("refusing to switch, and changing nothing:");
		print_lines(stderr, "  ", change->reasons);
		break;
	case POSSIBLE:
		puts("Nothing stands in the way.");
		break;
	case SWITCHED:
		printf("The CM is %s now.\n", now);
		break;
	case FAILED:
		print_lines(stderr, "cepctl: ", change->errors);
		warnx("the switch failed; the CM is %s", now);
	}
}

static struct json_object *result_json(const struct change *change, enum result result)
{
	static const char *const names[] = { "unchanged", "refused", "possible", "switched", "failed" };
	struct json_object *object = new_object();

	put_string(object, "result", names[result]);
	put_string(object, "before", cm_names[change->from]);
	put_string(object, "now", cm_names[current_cm()]);
	json_object_object_add(object, "modules", json_object_get(change->modules));
	json_object_object_add(object, "errors",
			       json_object_get(result == REFUSED ? change->reasons : change->errors));
	return object;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct change *change = state->input;

	if (key == 'n')
		change->dry_run = true;
	else if (key == ARGP_KEY_ARG && !change->to && !strcmp(arg, "ours"))
		change->to = OURS;
	else if (key == ARGP_KEY_ARG && !change->to && !strcmp(arg, "stock"))
		change->to = STOCK;
	else if (key == ARGP_KEY_ARG || key == ARGP_KEY_NO_ARGS)
		argp_error(state, "say 'ours' or 'stock'");
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp switch_argp = {
	.options = (const struct argp_option[]) {
		{ "dry-run", 'n', NULL, 0, "Only say what would be done, and what forbids it", 0 }, {}
	},
	.parser = parse_option,
	.args_doc = "ours|stock",
	.doc = "Change to ib_cep (ours) or to the kernel's own ib_cm (stock), until the next boot.\n"
	       "\vThe modules that use the CM are unloaded and loaded again, so the switch is refused while any is busy. After an upgrade, 'ours' starts the new version.",
	.children = (const struct argp_child[]) { { .argp = &json_argp }, {} },
};

int cmd_switch(int argc, char **argv)
{
	struct change change = {};
	enum result result;

	argp_parse(&switch_argp, argc, argv, 0, NULL, &change);
	if (geteuid())
		errx(EXIT_FAILURE, "only root can see who uses the CM, and change it");
	change.from = current_cm();
	change.modules = modules_to_unload();
	change.errors = must(json_object_new_array());

	result = attempt(&change);
	if (output.json)
		print_json(result_json(&change, result));
	else
		print_result(&change, result);
	json_object_put(change.modules);
	json_object_put(change.reasons);
	json_object_put(change.errors);
	return result == REFUSED || result == FAILED ? EXIT_FAILURE : EXIT_SUCCESS;
}
