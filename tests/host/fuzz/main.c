// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What libFuzzer calls: running a script, and making a new one from an old. */
#include <stdlib.h>

#include "fuzz.h"

static void traced_run(void *script)
{
	shim_tracing = getenv("CEP_FUZZ_TRACE");
	world_run(script);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static const u8 zeros[RECORD_SIZE];
	struct script script = { size < RECORD_SIZE ? zeros : data, size / RECORD_SIZE };

	/* The first record ends in the scheduler's seed. */
	shim_run(get_unaligned_be32(script.records + RECORD_SIZE - sizeof(u32)), traced_run, &script);
	return 0;
}

static size_t draw(unsigned int *seed, size_t limit)
{
	return (rand_r(seed) >> 8) % limit;
}

/* Each record has its own share of zeros, so that some are nearly sound and some wild. */
static void generate(u8 *record, unsigned int *seed)
{
	size_t zeros = draw(seed, 4);

	for (int i = 0; i < RECORD_SIZE; i++)
		record[i] = i > 4 && draw(seed, 5) < zeros ? 0 : draw(seed, 256);
}

/* Whole records move, since a shift by less would change the meaning of all that follow. */
size_t LLVMFuzzerCustomMutator(u8 *data, size_t size, size_t max_size, unsigned int seed)
{
	size_t count = size / RECORD_SIZE, room = min_t(size_t, max_size / RECORD_SIZE, RECORDS_MAX);
	size_t index = draw(&seed, count ?: 1), rest = (count - index) * RECORD_SIZE;
	u8 *record = data + index * RECORD_SIZE;

	if (!room)
		return 0;
	switch (count < 2 ? 0 : draw(&seed, 8)) {
	case 0:
		count = room - draw(&seed, (room + 1) / 2);
		for (size_t i = 0; i < count; i++)
			generate(data + i * RECORD_SIZE, &seed);
		break;
	case 1:
		memmove(record, record + RECORD_SIZE, rest - RECORD_SIZE);
		count--;
		break;
	case 2:
		if (count < room) {
			memmove(record + RECORD_SIZE, record, rest);
			count++;
		}
		break;
	case 3:
		data[RECORD_SIZE - 1 - draw(&seed, sizeof(u32))]++;
		break;
	case 4:
		LLVMFuzzerMutate(record, RECORD_SIZE, RECORD_SIZE);
		break;
	default:
		for (size_t i = 1 + draw(&seed, 4); i; i--)
			generate(data + draw(&seed, count) * RECORD_SIZE, &seed);
	}
	return count * RECORD_SIZE;
}
