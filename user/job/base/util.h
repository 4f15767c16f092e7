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

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define container_of(ptr, type, member) ((type *)((char *)(ptr) - offsetof(type, member)))
#define __printf(text, args) __attribute__((format(printf, text, args)))

#endif
