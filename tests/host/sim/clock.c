// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <err.h>
#include <stdlib.h>

#include "sim.h"

#define ACTIONS_PER_NODE_MAX	100000

struct appointment {
	u64 time;
	void (*action)(void *object, u32 value);
	void *object;
	u32 value;
	u32 serial;
};

/* A binary heap, from index 1. */
static struct appointment *diary;
static size_t length, capacity;
static u32 serial;
static u64 random_state;

void start_clock(u64 seed)
{
	world.now = SECONDS;
	random_state = seed << 32 ^ seed >> 32;
	serial = 0;
}

/* SplitMix64, which unlike random() gives the same runs with every C library. */
u64 random_below(u64 limit)
{
	u64 bits = random_state += 0x9e3779b97f4a7c15;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return (__uint128_t)(bits ^ bits >> 31) * limit >> 64;
}

bool chance(u32 percent)
{
	return random_below(100) < percent;
}

void *allocate(size_t count, size_t size)
{
	void *memory = calloc(count, size);

	if (!memory)
		err(2, "calloc");
	return memory;
}

static bool is_earlier(const struct appointment *a, const struct appointment *b)
{
	return a->time != b->time ? a->time < b->time : a->serial < b->serial;
}

void after(u64 delay, void (*action)(void *object, u32 value), void *object, u32 value)
{
	struct appointment new = { world.now + delay, action, object, value, serial++ };
	size_t hole = ++length;

	if (length >= capacity) {
		capacity = 2 * length;
		diary = reallocarray(diary, capacity, sizeof(*diary));
		if (!diary)
			err(2, "reallocarray");
	}
	for (; hole > 1 && is_earlier(&new, &diary[hole / 2]); hole /= 2)
		diary[hole] = diary[hole / 2];
	diary[hole] = new;
}

static struct appointment take_first(void)
{
	struct appointment first = diary[1], last = diary[length--];
	size_t hole = 1;

	for (size_t child = 2; child <= length; hole = child, child *= 2) {
		child += child < length && is_earlier(&diary[child + 1], &diary[child]);
		if (is_earlier(&last, &diary[child]))
			break;
		diary[hole] = diary[child];
	}
	diary[hole] = last;
	return first;
}

void run_until_quiet(void)
{
	while (length) {
		struct appointment next = take_first();

		require(serial / ACTIONS_PER_NODE_MAX < world.node_count, NULL,
			"the world never comes to rest");
		world.now = next.time;
		next.action(next.object, next.value);
	}
}
