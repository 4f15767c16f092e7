/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the kernel's headers would supply. */
#ifndef JOB_BASE_UTIL_H
#define JOB_BASE_UTIL_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define container_of(ptr, type, member) ((type *)((char *)(ptr) - offsetof(type, member)))
#define __printf(text, args) __attribute__((format(printf, text, args)))

static inline uint32_t get_random_u32(void)
{
	uint32_t value;

	/* So short a read fails only on a signal, before the kernel has gathered its seed. */
	while (getrandom(&value, sizeof(value), 0) < 0 && errno == EINTR)
		;
	return value;
}

#endif
