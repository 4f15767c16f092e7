/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Memory regions. Registering pins nothing: it only says what peers may read or write, and
 * the job pins each part while it is on the wire.
 */
#ifndef PROVIDER_MR_H
#define PROVIDER_MR_H

#include "provider.h"

struct region;

/* A peer's access that is under way. */
struct region_hold {
	LIST_ENTRY(region_hold) entry;
	struct region *region;		/* NULL unless held */
	struct cep_job *job;
	uint64_t peer;
};

extern struct fi_ops_mr mr_ops;

/*
 * Both with the domain locked. Closing a region waits for its holds, and in the end cuts their
 * peers off. Returns false unless @key allows @access to all of the range; else its *@start.
 */
bool region_hold(struct region_hold *hold, struct domain *domain, uint64_t key, uint64_t access,
		 uint64_t address, uint64_t len, void **start);
void region_release(struct region_hold *hold);

#endif
