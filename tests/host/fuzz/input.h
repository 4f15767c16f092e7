/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A script is a row of records: the first sets up the machine, and each other is one step.
 * Zero, which a record yields once it is used up, always asks for the usual thing.
 */
#ifndef FUZZ_INPUT_H
#define FUZZ_INPUT_H

#define RECORD_SIZE	48
#define RECORDS_MAX	64

struct script {
	const u8 *records;
	size_t count;
};

struct input {
	const u8 *next;
	size_t left;
};

static inline struct input script_record(const struct script *script, size_t index)
{
	return (struct input){ script->records + index * RECORD_SIZE, RECORD_SIZE };
}

static inline u8 next_byte(struct input *in)
{
	if (!in->left)
		return 0;
	in->left--;
	return *in->next++;
}

static inline u32 below(struct input *in, u32 limit)
{
	return next_byte(in) % limit;
}

static inline bool one_in(struct input *in, u32 odds)
{
	return below(in, odds) == odds - 1;
}

#define one_of(in, ...) ({				\
	static const u64 _choices[] = { __VA_ARGS__ };	\
							\
	_choices[below(in, ARRAY_SIZE(_choices))];	\
})

/* Replaces up to three bytes. Small values are likelier, since most fields have small limits. */
static inline void spoil(struct input *in, void *object, size_t size)
{
	for (int count = 1 + below(in, 3); count; count--) {
		size_t offset = below(in, size);
		u8 value = next_byte(in);

		((u8 *)object)[offset] = value & 1 ? value >> 1 & 7 : value ^ value >> 7;
	}
}

#endif
