// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Which CM modules are loaded, and which are installed. */
#include <limits.h>
#include <unistd.h>

#include "host.h"

bool our_ib_cm_loaded(void)
{
	return !access("/sys/module/ib_cep/holders/ib_cm", F_OK);
}

bool stock_ib_cm_loaded(void)
{
	return MODULE_LOADED("ib_cm") && !our_ib_cm_loaded();
}

/* The module need not exist. What this returns lasts until the program ends. */
struct kmod_module *find_module(const char *name)
{
	static struct kmod_ctx *context;
	struct kmod_module *module;

	context = context ?: must(kmod_new(NULL, NULL));
	if (kmod_module_new_from_name(context, name, &module))
		errx(EXIT_FAILURE, "cannot look up the module %s", name);
	return module;
}

bool module_installed(const char *name)
{
	const char *path = kmod_module_get_path(find_module(name));

	return path && !access(path, F_OK);
}

/* Whether modprobe has the rules that keep ib_cep and our ib_cm together. */
bool loader_installed(void)
{
	const char *rule = kmod_module_get_install_commands(find_module("ib_cep"));

	return rule && strstr(rule, "load-cm");
}

static struct text file_field(struct kmod_module *module, const char *field)
{
	struct kmod_list *fields = NULL, *each;
	struct text value = {};

	kmod_module_get_info(module, &fields);
	kmod_list_foreach(each, fields)
		if (!strcmp(kmod_module_info_get_key(each), field))
			value = text("%s", kmod_module_info_get_value(each));
	kmod_module_info_free_list(fields);
	return value;
}

struct text installed_field(const char *module, const char *field)
{
	return file_field(find_module(module), field);
}

static bool same_field(struct kmod_module *module, const char *field)
{
	return !strcmp(file_field(module, field).s,
		       read_line("/sys/module/%s/%s", kmod_module_get_name(module), field).s);
}

static bool differs_from_loaded(struct kmod_module *module)
{
	return !same_field(module, "version") || !same_field(module, "srcversion");
}

/* Our ib_cm lies beside ib_cep. It needs a context in which its name is not the kernel's file. */
static bool newer_ib_cm_beside(const char *ib_cep)
{
	struct kmod_ctx *context = must(kmod_new(NULL, NULL));
	const char *name = strrchr(ib_cep, '/') + 1;
	struct kmod_module *module;
	char path[PATH_MAX];
	bool newer = false;

	snprintf(path, sizeof(path), "%.*sib-cm%s", (int)(name - ib_cep), ib_cep,
		 name + strlen("ib_cep"));
	if (!kmod_module_new_from_path(context, path, &module)) {
		newer = differs_from_loaded(module);
		kmod_module_unref(module);
	}
	kmod_unref(context);
	return newer;
}

/* Whether either installed module is another than the one that runs. */
bool newer_installed(void)
{
	struct kmod_module *ib_cep = find_module("ib_cep");

	return MODULE_LOADED("ib_cep") && module_installed("ib_cep") &&
	       (differs_from_loaded(ib_cep) ||
		(our_ib_cm_loaded() && newer_ib_cm_beside(kmod_module_get_path(ib_cep))));
}

/* In modprobe.d, or by modprobe.blacklist= on the kernel's command line. */
bool blacklisted(void)
{
	unsigned int flags = KMOD_PROBE_DRY_RUN | KMOD_PROBE_IGNORE_COMMAND |
			     KMOD_PROBE_IGNORE_LOADED | KMOD_PROBE_APPLY_BLACKLIST;

	return kmod_module_probe_insert_module(find_module("ib_cep"), flags, NULL, NULL, NULL,
					       NULL) == KMOD_PROBE_APPLY_BLACKLIST;
}
