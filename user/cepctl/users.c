// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Who depends on the CM, and who would be hurt if it went away.
 *
 * Use counts do not tell: nvme_rdma, for one, unloads with controllers attached
 * and deletes them. So connections, open files and storage are looked for too.
 */
#include <net/if.h>
#include <net/if_arp.h>
#include <unistd.h>

#include "users.h"
#include "walk.h"

static void append_once(struct json_object *array, const char *value)
{
	for (size_t i = 0; i < json_object_array_length(array); i++)
		if (!strcmp(string_at(array, i), value))
			return;
	append_string(array, value);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as modules are stacked */
static void add_with_holders(struct json_object *modules, const char *name)
{
	glob_t holders = find_paths("/sys/module/%s/holders/*", name);

	for (size_t i = 0; i < holders.gl_pathc; i++)
		add_with_holders(modules, path_part(holders.gl_pathv[i], 4).s);
	globfree(&holders);
	if (MODULE_LOADED(name))
		append_once(modules, name);
}

/* In an order in which they can be unloaded. */
struct json_object *modules_to_unload(void)
{
	struct json_object *modules = must(json_object_new_array());

	add_with_holders(modules, "ib_cm");
	add_with_holders(modules, "ib_cep");
	return modules;
}

static void find_pinned_modules(struct json_object *reasons, struct json_object *modules)
{
	for (size_t i = 0; i < json_object_array_length(modules); i++) {
		const char *name = string_at(modules, i);
		glob_t holders = find_paths("/sys/module/%s/holders/*", name);

		if (strtoul(read_line("/sys/module/%s/refcnt", name).s, NULL, 10) > holders.gl_pathc)
			append_once(reasons, text("module %s is in use", name).s);
		globfree(&holders);
	}
}

static void find_open_files(struct json_object *reasons)
{
	glob_t files = find_paths("/proc/[0-9]*/fd/*");

	for (size_t i = 0; i < files.gl_pathc; i++) {
		struct text pid = path_part(files.gl_pathv[i], 1), file = {}, name;

		if (readlink(files.gl_pathv[i], file.s, sizeof(file.s) - 1) < 0 ||
		    (strcmp(file.s, CEP_DEVICE_PATH) != 0 &&
		     strcmp(file.s, "/dev/infiniband/rdma_cm") != 0))
			continue;
		name = read_line("/proc/%s/comm", pid.s);
		append_once(reasons, text("%s (process %s) has %s open",
					  printable(name.s, sizeof(name.s)).s, pid.s, file.s).s);
	}
	globfree(&files);
}

/* What lives on, without a connection, while its peer is away. */
static void find_attached_devices(struct json_object *reasons)
{
	static const struct {
		const char *files;
		const char *contents;
		const char *what;
	} kinds[] = {
		{ "/sys/class/nvme/*/transport", "rdma", "NVMe controller %s is attached over RDMA" },
		{ "/sys/class/scsi_host/*/proc_name", "ib_srp", "SCSI %s is attached over SRP" },
		{ "/sys/class/scsi_host/*/proc_name", "iscsi_iser", "SCSI %s is attached over iSER" },
	};

	for (size_t kind = 0; kind < ARRAY_SIZE(kinds); kind++) {
		glob_t found = find_paths("%s", kinds[kind].files);

		for (size_t i = 0; i < found.gl_pathc; i++)
			if (!strcmp(read_line("%s", found.gl_pathv[i]).s, kinds[kind].contents))
				append_once(reasons, text(kinds[kind].what,
							  path_part(found.gl_pathv[i], 3).s).s);
		globfree(&found);
	}
}

/* Unloading ib_ipoib deletes its interfaces, with their addresses and routes. */
static void find_ipoib_interfaces(struct json_object *reasons)
{
	glob_t found = find_paths("/sys/class/net/*/type");

	for (size_t i = 0; i < found.gl_pathc; i++) {
		struct text name = path_part(found.gl_pathv[i], 3);

		if (strtoul(read_line("%s", found.gl_pathv[i]).s, NULL, 10) == ARPHRD_INFINIBAND &&
		    strtoul(read_line("/sys/class/net/%s/flags", name.s).s, NULL, 0) & IFF_UP)
			append_once(reasons, text("IPoIB interface %s is up", name.s).s);
	}
	globfree(&found);
}

/* A kernel listener comes back with its module, unless something pins that. */
static void find_rdma_cm_connections(struct json_object *reasons)
{
	struct cm_ids all;

	if (!read_cm_ids(&all))
		append_once(reasons, "rdma_cm's IDs cannot be listed, so connections may exist");
	for (size_t i = 0; i < all.count; i++)
		if (*all.ids[i].module && !all.ids[i].listening)
			append_once(reasons, text("%s has connections",
						  printable(all.ids[i].module,
							    sizeof(all.ids[i].module)).s).s);
	free(all.ids);
}

static void find_kernel_ceps(struct json_object *reasons)
{
	const struct cep_entry_details *cep;
	struct cep_walk walk = {};

	if (cep_open(&walk.channel, 0))
		return;
	while ((cep = next_cep(&walk))) {
		const struct cep_entry *entry = &cep->entry;

		if (entry->flags & CEP_ENTRY_KERNEL && !(entry->flags & CEP_ENTRY_ORPHAN) &&
		    entry->state != CEP_STATE_LISTEN && entry->state != CEP_STATE_TIMEWAIT)
			append_once(reasons, text("%s has connections",
						  printable(entry->owner, sizeof(entry->owner)).s).s);
	}
	cep_close(walk.channel);
}

struct json_object *reasons_to_refuse(struct json_object *modules)
{
	struct json_object *reasons = must(json_object_new_array());

	if (!json_object_array_length(modules))
		return reasons;
	find_pinned_modules(reasons, modules);
	find_open_files(reasons);
	find_attached_devices(reasons);
	find_ipoib_interfaces(reasons);
	if (MODULE_LOADED("rdma_cm"))
		find_rdma_cm_connections(reasons);
	find_kernel_ceps(reasons);
	return reasons;
}
