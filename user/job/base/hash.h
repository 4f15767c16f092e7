/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef JOB_BASE_HASH_H
#define JOB_BASE_HASH_H

#include <xxhash.h>

#include "base/util.h"

/* The same on every host: job keys travel on the wire. */
static inline uint64_t hash_bytes(const void *data, size_t len)
{
	return XXH64(data, len, 0);
}

#endif
