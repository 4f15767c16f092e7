// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* One run of the machine, from boot to the proof that nothing is left, and its randomness. */
#include <stdio.h>
#include <stdlib.h>

#include "internal.h"

struct shim_settings shim_settings = {
	.time_limit = 86400 * SECONDS,
	.latency_us = 5,
	.sa_us = 100,
	.ram_pages = 4096,
};

struct shim_faults shim_faults;
struct shim_totals shim_totals;
int shim_registrations;
u64 shim_seed;

static u64 streams[SHIM_FOR_FAULTS + 1];
static void (*test)(void *argument);

void __weak shim_failed(void)
{
	abort();
}

void shim_fail(const char *format, ...)
{
	va_list arguments;

	printf("seed %llu fails at %llu us: ", shim_seed, shim_now);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
	shim_print_tasks();
	fflush(stdout);
	shim_failed();
	abort();
}

/* SplitMix64. */
u64 shim_draw(enum shim_stream stream, u64 limit)
{
	u64 value = streams[stream] += 0x9e3779b97f4a7c15;

	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
	value = (value ^ value >> 27) * 0x94d049bb133111eb;
	return (__uint128_t)(value ^ value >> 31) * limit >> 64;
}

u64 shim_random(u64 limit)
{
	return shim_draw(SHIM_FOR_TEST, limit);
}

u32 get_random_u32(void)
{
	return shim_draw(SHIM_FOR_KERNEL, 1ULL << 32);
}

bool shim_fails(struct shim_fault *fault)
{
	bool fails = (fault->countdown && !--fault->countdown) ||
		     (fault->per_mille && shim_draw(SHIM_FOR_FAULTS, 1000) < fault->per_mille);

	fault->chances++;
	fault->hits += fails;
	return fails;
}

/* Not memcpy(), since ASan's red zones lie between the variables. */
static void copy_data(void *to, const void *from, size_t size)
{
#ifdef __x86_64__
	asm volatile("rep movsb" : "+D" (to), "+S" (from), "+c" (size) : : "memory");
#else
	memcpy(to, from, size);	/* ASan runs on no other */
#endif
}

static void reset_data(void)
{
	static void *pristine __persistent;
	size_t size = (uintptr_t)shim_data_end - (uintptr_t)shim_data_start;

	if (pristine) {
		copy_data(shim_data_start, pristine, size);
		return;
	}
	pristine = malloc(size);
	if (!pristine)
		abort();
	copy_data(pristine, shim_data_start, size);
}

static void init_task(void *argument)
{
	shim_workqueues_init();
	shim_net_init();
	test(argument);
	shim_check_unloaded();
	shim_net_exit();
	shim_workqueues_exit();
}

void shim_run(u64 seed, void (*function)(void *argument), void *argument)
{
	reset_data();
	shim_seed = seed;
	for (int i = 0; i < ARRAY_SIZE(streams); i++) {
		streams[i] = seed * ARRAY_SIZE(streams) + i;
		streams[i] = shim_draw(i, U64_MAX);
	}
	test = function;
	shim_spawn("init", init_task, argument);
	shim_schedule_all();
	if (shim_registrations)
		shim_fail("a notifier, client or device node is still registered");
	shim_check_leaks();
}
