/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Monotonic time, in milliseconds. */
#ifndef JOB_BASE_CLOCK_H
#define JOB_BASE_CLOCK_H

#include <limits.h>
#include <time.h>

#include "base/util.h"

#define NEVER UINT64_MAX

static inline uint64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000ULL + now.tv_nsec / 1000000;
}

static inline uint64_t deadline_after(int timeout_ms)
{
	if (timeout_ms < 0)
		return NEVER;
	/* The clock is rounded down, and a wait must not end early. */
	return timeout_ms ? now_ms() + timeout_ms + 1 : 0;
}

static inline int time_left(uint64_t deadline)
{
	uint64_t now = now_ms();

	return deadline > now ? (int)MIN(deadline - now, INT_MAX) : 0;
}

static inline struct timespec to_timespec(uint64_t ms)
{
	return (struct timespec){ (time_t)(ms / 1000), (long)(ms % 1000 * 1000000) };
}

#endif
