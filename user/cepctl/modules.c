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

/*
 * Ours lies beside ib_cep, which must be installed. It needs a context in which its name is
 * not the stock file. Returns NULL, or what lasts until the program ends.
 */
static struct kmod_module *our_ib_cm(void)
{
	const char *ib_cep = kmod_module_get_path(find_module("ib_cep"));
	const char *name = strrchr(ib_cep, '/') + 1;
	static struct kmod_module *module;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%.*sib-cm%s", (int)(name - ib_cep), ib_cep,
		 name + strlen("ib_cep"));
	if (!module && kmod_module_new_from_path(must(kmod_new(NULL, NULL)), path, &module))
		return NULL;
	return module;
}

bool older_than_cepctl(void)
{
	struct text version = read_line("/sys/module/ib_cep/version");

	return *version.s && strverscmp(version.s, CEP_VERSION) < 0;
}

/* Whether either installed module is another than the one that runs. */
bool newer_installed(void)
{
	return MODULE_LOADED("ib_cep") && module_installed("ib_cep") &&
	       (differs_from_loaded(find_module("ib_cep")) ||
		(our_ib_cm_loaded() && our_ib_cm() && differs_from_loaded(our_ib_cm())));
}

static bool versions_differ(struct kmod_module *importer, struct kmod_module *exporter)
{
	struct kmod_list *imports = NULL, *exports = NULL, *import, *export;
	bool differ = false;

	kmod_module_get_versions(importer, &imports);
	kmod_module_get_symbols(exporter, &exports);
	kmod_list_foreach(import, imports)
		kmod_list_foreach(export, exports)
			if (!strcmp(kmod_module_version_get_symbol(import),
				    kmod_module_symbol_get_symbol(export)))
				differ |= kmod_module_version_get_crc(import) !=
					  kmod_module_symbol_get_crc(export);
	kmod_module_versions_free_list(imports);
	kmod_module_symbols_free_list(exports);
	return differ;
}

/* Whether a vendor's RDMA modules have come, changed or gone since ours were built. */
bool built_for_another_stack(void)
{
	return module_installed("ib_cep") &&
	       (versions_differ(find_module("ib_cep"), find_module("ib_core")) ||
		(our_ib_cm() && versions_differ(find_module("rdma_cm"), our_ib_cm())));
}

/* In modprobe.d, or by modprobe.blacklist= on the kernel's command line. */
bool blacklisted(void)
{
	unsigned int flags = KMOD_PROBE_DRY_RUN | KMOD_PROBE_IGNORE_COMMAND |
			     KMOD_PROBE_IGNORE_LOADED | KMOD_PROBE_APPLY_BLACKLIST;

	return kmod_module_probe_insert_module(find_module("ib_cep"), flags, NULL, NULL, NULL,
					       NULL) == KMOD_PROBE_APPLY_BLACKLIST;
}
