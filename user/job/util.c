// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <xxhash.h>
#include <infiniband/cep_job.h>

#include "util.h"

#define STRUCT_SIZE_MAX 4096

static __thread char last_error[ERROR_MAX];

const char *cep_job_last_error(void)
{
	return last_error;
}

void set_last_error(const char *format, ...)
{
	char text[ERROR_MAX];	/* an argument may be last_error itself */
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	memcpy(last_error, text, sizeof(text));
}

void list_append(char *list, size_t room, const char *format, ...)
{
	size_t len = strlen(list);
	va_list args;

	if (len && len + 2 < room)
		len += snprintf(list + len, room - len, ", ");
	va_start(args, format);
	vsnprintf(list + len, room - len, format, args);
	va_end(args);
}

static int check_size(const uint32_t *theirs, size_t size, const char *name)
{
	if (!theirs)
		return fail(-EINVAL, "%s is NULL", name);
	if (*theirs < size || *theirs > STRUCT_SIZE_MAX)
		return fail(-EINVAL, "%s has size %u, not %zu", name, *theirs, size);
	return 0;
}

int copy_sized_in(void *ours, size_t size, const void *theirs, const char *name)
{
	const uint8_t *bytes = theirs;
	int err = check_size(theirs, size, name);

	if (err)
		return err;
	for (size_t i = size; i < *(const uint32_t *)theirs; i++)
		if (bytes[i])
			return fail(-E2BIG, "%s sets fields that this library does not know", name);
	memcpy(ours, theirs, size);
	*(uint32_t *)ours = size;
	return 0;
}

int copy_sized_out(void *theirs, const void *ours, size_t size, const char *name)
{
	int err = check_size(theirs, size, name);
	uint32_t room;

	if (err)
		return err;
	room = *(uint32_t *)theirs;
	memset(theirs, 0, room);
	memcpy(theirs, ours, size);
	*(uint32_t *)theirs = room;
	return 0;
}

uint64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000ULL + now.tv_nsec / 1000000;
}

uint64_t deadline_after(int timeout_ms)
{
	if (timeout_ms < 0)
		return NEVER;
	/* The clock is rounded down, and a wait must not end early. */
	return timeout_ms ? now_ms() + timeout_ms + 1 : 0;
}

int time_left(uint64_t deadline)
{
	uint64_t now = now_ms();

	return deadline > now ? (int)MIN(deadline - now, INT_MAX) : 0;
}

uint64_t hash_bytes(const void *data, size_t len)
{
	return XXH64(data, len, 0);
}
