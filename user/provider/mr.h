/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Memory regions. Registering pins nothing: it only says what peers may read or write, and
 * the job pins each part while it is on the wire.
 */
#ifndef PROVIDER_MR_H
#define PROVIDER_MR_H

#include "provider.h"

struct region;

extern struct fi_ops_mr mr_ops;

/*
 * Both with the domain locked. Closing a region waits until it has been released.
 * Returns NULL unless @key allows @access to all of the range; else its *@start.
 */
struct region *region_hold(struct domain *domain, uint64_t key, uint64_t access, uint64_t address,
			   uint64_t len, void **start);
void region_release(struct region *region);

#endif
