/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Address vectors. Both kinds give the lowest unused index, and insertion costs no connection. */
#ifndef PROVIDER_AV_H
#define PROVIDER_AV_H

#include "provider.h"

struct av_entry {
	uint64_t serial;	/* tells it from those that had the index before; 0 if unused */
	uint8_t name[CEP_JOB_NAME_SIZE];
};

struct av {
	struct fid_av fid;
	struct domain *domain;
	enum fi_av_type type;
	atomic_int users;

	struct av_entry *entries;
	size_t room, first_unused;
	uint64_t last_serial;
};

int av_open(struct fid_domain *domain, struct fi_av_attr *attr, struct fid_av **opened,
	    void *context);

/* With the domain locked. */
static inline struct av_entry *av_find(const struct av *av, fi_addr_t addr)
{
	return addr < av->room && av->entries[addr].serial ? &av->entries[addr] : NULL;
}

#endif
