/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef JOB_BENCH_H
#define JOB_BENCH_H

#include <err.h>
#include <stdio.h>
#include <time.h>

static inline double now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

/* Rank 0 times a first and a second round trip to each other rank, in turn. */
static inline void time_round_trips(unsigned int ranks, void (*round_trip)(unsigned int peer))
{
	for (unsigned int peer = 1; peer < ranks; peer++) {
		double start = now_us(), first;

		round_trip(peer);
		first = now_us();
		round_trip(peer);
		printf("{\"first_us\": %.0f, \"second_us\": %.0f}\n", first - start,
		       now_us() - first);
	}
	fflush(stdout);
}

#endif
