// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "base/abi.h"

#define STRUCT_SIZE_MAX 4096

static int size_of(const uint32_t *theirs, size_t size, size_t least, const char *name)
{
	if (!theirs)
		return fail(-EINVAL, "%s is NULL", name);
	if (*theirs < least || *theirs > STRUCT_SIZE_MAX)
		return fail(-EINVAL, "%s has size %u, not %zu", name, *theirs, size);
	return (int)*theirs;
}

int copy_sized_in(void *ours, size_t size, size_t least, const void *theirs, const char *name)
{
	int given = size_of(theirs, size, least, name);
	const uint8_t *bytes = theirs;

	if (given < 0)
		return given;
	for (size_t i = size; i < (size_t)given; i++)
		if (bytes[i])
			return fail(-E2BIG, "%s sets fields that this library does not know", name);
	memset(ours, 0, size);
	memcpy(ours, theirs, MIN(size, (size_t)given));
	*(uint32_t *)ours = size;
	return 0;
}

int copy_sized_out(void *theirs, const void *ours, size_t size, size_t least, const char *name)
{
	int room = size_of(theirs, size, least, name);

	if (room < 0)
		return room;
	memset(theirs, 0, room);
	memcpy(theirs, ours, MIN(size, (size_t)room));
	*(uint32_t *)theirs = room;
	return 0;
}
