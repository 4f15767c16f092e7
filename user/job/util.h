/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef JOB_UTIL_H
#define JOB_UTIL_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define container_of(ptr, type, member) ((type *)((char *)(ptr) - offsetof(type, member)))
#define __printf(text, args) __attribute__((format(printf, text, args)))

#define ERROR_MAX 256
#define NEVER UINT64_MAX

/* Sets this thread's cep_job_last_error(). */
__printf(1, 2) void set_last_error(const char *format, ...);
#define fail(error, ...) ({ int error__ = (error); set_last_error(__VA_ARGS__); error__; })

#define no_memory() fail(-ENOMEM, "out of memory")
#define fail_errno(format, ...) ({ int errno__ = last_errno(); \
	fail(errno__, format ": %s", ##__VA_ARGS__, strerror(-errno__)); })

/* Adds an item to a comma-separated text, as far as it fits. */
__printf(3, 4) void list_append(char *list, size_t room, const char *format, ...);

/* After a call that reports failure through errno, which not every provider sets. */
static inline int last_errno(void)
{
	int error = -errno;

	return error < 0 ? error : -EIO;
}

/* Copy a public struct, which starts with its size, from or to the caller. */
int copy_sized_in(void *ours, size_t size, const void *theirs, const char *name);
int copy_sized_out(void *theirs, const void *ours, size_t size, const char *name);
#define copy_in(ours, theirs) copy_sized_in(ours, sizeof(*(ours)), theirs, #theirs)
#define copy_out(theirs, ours) copy_sized_out(theirs, ours, sizeof(*(ours)), #theirs)

static inline int check_reserved(uint32_t field)
{
	return field ? fail(-EINVAL, "a reserved field is not zero") : 0;
}

static inline struct timespec to_timespec(uint64_t ms)
{
	return (struct timespec){ (time_t)(ms / 1000), (long)(ms % 1000 * 1000000) };
}

uint64_t now_ms(void);
uint64_t deadline_after(int timeout_ms);
int time_left(uint64_t deadline);

/* The same on every host: job keys travel on the wire. */
uint64_t hash_bytes(const void *data, size_t len);

#endif
