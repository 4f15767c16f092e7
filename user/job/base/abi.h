/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Copying a public struct, which starts with its size, from or to the caller. */
#ifndef JOB_BASE_ABI_H
#define JOB_BASE_ABI_H

#include "base/error.h"

/* @least is the struct's size in the first release that had it. */
int copy_sized_in(void *ours, size_t size, size_t least, const void *theirs, const char *name);
int copy_sized_out(void *theirs, const void *ours, size_t size, size_t least, const char *name);

#define copy_in(ours, theirs) \
	copy_sized_in(ours, sizeof(*(ours)), sizeof(*(ours)), theirs, #theirs)
#define copy_out(theirs, ours) \
	copy_sized_out(theirs, ours, sizeof(*(ours)), sizeof(*(ours)), #theirs)

/* For a struct that has grown; @added is the first field that a caller's may lack. */
#define copy_grown_in(ours, theirs, added) \
	copy_sized_in(ours, sizeof(*(ours)), offsetof(typeof(*(ours)), added), theirs, #theirs)
#define copy_grown_out(theirs, ours, added) \
	copy_sized_out(theirs, ours, sizeof(*(ours)), offsetof(typeof(*(ours)), added), #theirs)

static inline int check_reserved(uint32_t field)
{
	return field ? fail(-EINVAL, "a reserved field is not zero") : 0;
}

#endif
