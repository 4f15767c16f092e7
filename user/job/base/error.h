/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The text behind cep_job_last_error(). */
#ifndef JOB_BASE_ERROR_H
#define JOB_BASE_ERROR_H

#include "base/util.h"

#define ERROR_MAX 512

/* An argument may be cep_job_last_error() itself. */
__printf(1, 2) void set_last_error(const char *format, ...);
void blame_memlock(int error);

/* Each sets the text and evaluates to a negative errno. */
#define fail(error, ...) ({ int error__ = (error); set_last_error(__VA_ARGS__); error__; })
#define no_memory() fail(-ENOMEM, "out of memory")
#define fail_errno(format, ...) ({ int errno__ = last_errno(); \
	fail(errno__, format ": %s", ##__VA_ARGS__, strerror(-errno__)); })
/* After a verbs call that pins memory: names the limit, if that may be the cause. */
#define fail_pinning(...) ({ int pin__ = fail_errno(__VA_ARGS__); blame_memlock(pin__); pin__; })

/* Adds an item to a comma-separated text, which ends in "..." once it is full. */
__printf(3, 4) void list_append(char *list, size_t room, const char *format, ...);

/* After a call that reports failure through errno, which not every provider sets. */
static inline int last_errno(void)
{
	int error = -errno;

	return error < 0 ? error : -EIO;
}

#endif
