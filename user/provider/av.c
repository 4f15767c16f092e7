// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <stdio.h>

#include "av.h"

static struct av *av_of(struct fid_av *fid)
{
	return container_of(fid, struct av, fid);
}

static int grow(struct av *av)
{
	size_t room = 2 * av->room ?: 16;
	struct av_entry *entries = reallocarray(av->entries, room, sizeof(*entries));

	if (!entries)
		return -FI_ENOMEM;
	memset(entries + av->room, 0, (room - av->room) * sizeof(*entries));
	av->entries = entries;
	av->room = room;
	return 0;
}

static int insert_one(struct av *av, const void *name, fi_addr_t *addr)
{
	*addr = FI_ADDR_NOTAVAIL;
	if (cep_job_print_name(name, NULL, 0) < 0)
		return -FI_EINVAL;
	while (av_find(av, av->first_unused))
		av->first_unused++;
	if (av->first_unused == av->room && grow(av))
		return -FI_ENOMEM;
	*addr = av->first_unused;
	av->entries[*addr].serial = ++av->last_serial;
	memcpy(av->entries[*addr].name, name, CEP_JOB_NAME_SIZE);
	return 0;
}

static int av_insert(struct fid_av *fid, const void *names, size_t count, fi_addr_t *addrs,
		     uint64_t flags, void *context)
{
	int *errors = flags & FI_SYNC_ERR ? context : NULL;
	struct av *av = av_of(fid);
	int inserted = 0;

	if (flags & ~(FI_MORE | FI_SYNC_ERR))
		return -FI_EBADFLAGS;
	if (count > INT_MAX || (count && !names) || (!addrs && av->type == FI_AV_MAP))
		return -FI_EINVAL;
	domain_lock(av->domain);
	for (size_t i = 0; i < count; i++) {
		fi_addr_t addr;
		int err = insert_one(av, (const char *)names + i * CEP_JOB_NAME_SIZE, &addr);

		inserted += !err;
		if (addrs)
			addrs[i] = addr;
		if (errors)
			errors[i] = -err;
	}
	domain_unlock(av->domain);
	return inserted;
}

/* A connection stays up, and what was sent on it is delivered. */
static int av_remove(struct fid_av *fid, fi_addr_t *addrs, size_t count, uint64_t flags)
{
	struct av *av = av_of(fid);
	int err = flags ? -FI_EBADFLAGS : 0;

	domain_lock(av->domain);
	for (size_t i = 0; i < count && !err; i++)
		err = av_find(av, addrs[i]) ? 0 : -FI_EINVAL;
	for (size_t i = 0; i < count && !err; i++) {
		av->entries[addrs[i]].serial = 0;
		av->first_unused = MIN(av->first_unused, addrs[i]);
	}
	domain_unlock(av->domain);
	return err;
}

static int av_lookup(struct fid_av *fid, fi_addr_t addr, void *name, size_t *len)
{
	struct av *av = av_of(fid);
	const struct av_entry *entry;

	domain_lock(av->domain);
	entry = av_find(av, addr);
	if (entry && *len)
		memcpy(name, entry->name, MIN(*len, CEP_JOB_NAME_SIZE));
	domain_unlock(av->domain);
	*len = CEP_JOB_NAME_SIZE;
	return entry ? 0 : -FI_EINVAL;
}

static const char *av_straddr(struct fid_av *fid __unused, const void *name, char *text,
			      size_t *len)
{
	char printed[CEP_JOB_NAME_STRLEN] = "malformed";

	cep_job_print_name(name, printed, sizeof(printed));
	*len = snprintf(text, *len, "fi_addr_cep://%s", printed) + 1;
	return text;
}

static int av_close(struct fid *fid)
{
	struct av *av = container_of(fid, struct av, fid.fid);

	if (av->users)
		return -FI_EBUSY;
	av->domain->users--;
	free(av->entries);
	free(av);
	return 0;
}

static struct fi_ops av_fid_ops = {
	sizeof(struct fi_ops), av_close, UNSUPPORTED, UNSUPPORTED, UNSUPPORTED,
};

static struct fi_ops_av av_ops = {
	.size = sizeof(struct fi_ops_av), .insert = av_insert, .remove = av_remove,
	.lookup = av_lookup, .straddr = av_straddr,
	.insertsvc = UNSUPPORTED, .insertsym = UNSUPPORTED, .av_set = UNSUPPORTED,
};

int av_open(struct fid_domain *domain, struct fi_av_attr *attr, struct fid_av **opened,
	    void *context)
{
	struct av *av;

	if (attr->type > FI_AV_TABLE)
		return -FI_EINVAL;
	if (attr->name || attr->flags & ~FI_SYMMETRIC)
		return -FI_ENOSYS;
	av = calloc(1, sizeof(*av));
	if (!av)
		return -FI_ENOMEM;
	attr->type = attr->type ?: FI_AV_TABLE;
	av->fid = (struct fid_av){ { FI_CLASS_AV, context, &av_fid_ops }, &av_ops };
	av->type = attr->type;
	av->domain = container_of(domain, struct domain, fid);
	av->domain->users++;
	*opened = &av->fid;
	return 0;
}
