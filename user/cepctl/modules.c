// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Which CM modules are loaded, and which are installed. */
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

struct text installed_field(const char *module, const char *field)
{
	struct kmod_list *fields = NULL, *each;
	struct text value = {};

	kmod_module_get_info(find_module(module), &fields);
	kmod_list_foreach(each, fields)
		if (!strcmp(kmod_module_info_get_key(each), field))
			value = text("%s", kmod_module_info_get_value(each));
	kmod_module_info_free_list(fields);
	return value;
}

/* Whether the installed ib_cep is another than the one that runs. */
bool newer_installed(void)
{
	return MODULE_LOADED("ib_cep") && module_installed("ib_cep") &&
	       (strcmp(installed_field("ib_cep", "version").s,
		       read_line("/sys/module/ib_cep/version").s) != 0 ||
		strcmp(installed_field("ib_cep", "srcversion").s,
		       read_line("/sys/module/ib_cep/srcversion").s) != 0);
}

/* In modprobe.d, or by modprobe.blacklist= on the kernel's command line. */
bool blacklisted(void)
{
	unsigned int flags = KMOD_PROBE_DRY_RUN | KMOD_PROBE_IGNORE_COMMAND |
			     KMOD_PROBE_IGNORE_LOADED | KMOD_PROBE_APPLY_BLACKLIST;

	return kmod_module_probe_insert_module(find_module("ib_cep"), flags, NULL, NULL, NULL,
					       NULL) == KMOD_PROBE_APPLY_BLACKLIST;
}
