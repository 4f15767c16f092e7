// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Prints the rate of the host's time stamp counter, which guests share. A guest
 * on a busy host fails to measure it, and is left with a 4 ms clock.
 */
#include <stdio.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

#define MAX_SAMPLE_CYCLES 20000

static void sample(double *cycles, double *ms)
{
	unsigned long long before;
	struct timespec now;

	do {
		before = __rdtsc();
		clock_gettime(CLOCK_MONOTONIC, &now);
	} while (__rdtsc() - before > MAX_SAMPLE_CYCLES);

	*cycles = (double)before;
	*ms = (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

int main(void)
{
	double start_cycles, start_ms, end_cycles, end_ms;

	sample(&start_cycles, &start_ms);
	usleep(50000);
	sample(&end_cycles, &end_ms);
	printf("%.0f\n", (end_cycles - start_cycles) / (end_ms - start_ms));
	return 0;
}
