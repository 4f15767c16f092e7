// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Of an rdma_cm listener the CM knows only which task called rdma_listen(): for nvmet or
 * nfsd, the shell that configured it. The RDMA core's resource tracking knows the owner.
 */
#include <sys/stat.h>

#include "entry.h"
#include "host.h"
#include "walk.h"

static const struct cep_entry_details *next_in_kernel(struct cep_walk *walk)
{
	if (walk->next == walk->count) {
		walk->next = 0;
		walk->count = cep_list_details(walk->channel, &walk->cursor, walk->page,
					       ARRAY_SIZE(walk->page));
		if (walk->count < 0)
			errx(EXIT_FAILURE, "cannot list the CEPs: %s", cep_strerror(walk->count));
	}
	return walk->count ? &walk->page[walk->next++] : NULL;
}

/* Returns false if the process is out of sight. */
static bool take_owner(struct cep_entry *entry, const struct cm_id *id)
{
	struct text name = text("%s", id->module);
	struct stat process;

	if (*name.s) {
		entry->flags |= CEP_ENTRY_KERNEL;
	} else if (!id->pid) {
		return false;
	} else if (!has_process(entry) || entry->pid != id->pid) {
		name = read_line("/proc/%u/comm", id->pid);
		if (!*name.s || stat(text("/proc/%u", id->pid).s, &process))
			return false;
		entry->flags &= ~CEP_ENTRY_KERNEL;
		entry->uid = process.st_uid;
	}
	if (*name.s)
		snprintf(entry->owner, sizeof(entry->owner), "%.31s", name.s);
	entry->pid = id->pid;
	return true;
}

static bool next_sharer(struct cep_walk *walk)
{
	const struct cep_entry *shared = &walk->shared->entry;

	while (walk->next_cm_id < walk->cm_ids.count) {
		const struct cm_id *id = &walk->cm_ids.ids[walk->next_cm_id++];

		if (!id->listening || id->local.service_id != shared->service_id ||
		    id->local.device != shared->local.device)
			continue;
		walk->sharer = *walk->shared;
		walk->sharer.entry.local = id->local;
		if (take_owner(&walk->sharer.entry, id))
			return true;
	}
	return false;
}

const struct cep_entry_details *next_cep(struct cep_walk *walk)
{
	const struct cep_entry_details *cep;

	if (walk->shared && next_sharer(walk))
		return &walk->sharer;
	walk->shared = NULL;
	cep = next_in_kernel(walk);
	if (!cep)
		free(walk->cm_ids.ids);
	if (!cep || cep->entry.state != CEP_STATE_LISTEN || !(cep->entry.flags & CEP_ENTRY_IB_CM))
		return cep;

	if (!walk->has_cm_ids)
		read_cm_ids(&walk->cm_ids);
	walk->has_cm_ids = true;
	walk->shared = cep;
	walk->next_cm_id = 0;
	return next_sharer(walk) ? &walk->sharer : cep;
}

struct text listener_owner(struct cep_channel *channel, uint64_t service_id, bool native_only)
{
	struct cep_walk walk = { .channel = channel };
	const struct cep_entry_details *cep;
	struct text owner = {};

	while ((cep = next_cep(&walk)))
		if (cep->entry.state == CEP_STATE_LISTEN && cep->entry.service_id == service_id &&
		    !(native_only && cep->entry.flags & CEP_ENTRY_IB_CM))
			owner = owner_text(&cep->entry);
	return owner;
}
