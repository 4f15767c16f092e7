/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A rank, and as much of its record as fits the 64 bytes that runtimes allow an address. */
#ifndef JOB_FABRIC_NAME_H
#define JOB_FABRIC_NAME_H

#include "fabric/record.h"

struct name {
	uint64_t key;
	uint32_t rank;
	struct record record;	/* of the first port, its first method and its first addresses */
};

bool name_write(struct name *name, void *bytes);
int name_read(struct name *name, const void *bytes);

#endif
