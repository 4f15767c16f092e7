/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Bits, byte order and division. */
#ifndef SHIM_LINUX_BITOPS_H
#define SHIM_LINUX_BITOPS_H

#include <asm/byteorder.h>
#include <linux/bits.h>

#define cpu_to_be16		__cpu_to_be16
#define cpu_to_be32		__cpu_to_be32
#define cpu_to_be64		__cpu_to_be64
#define be16_to_cpu		__be16_to_cpu
#define be32_to_cpu		__be32_to_cpu
#define be64_to_cpu		__be64_to_cpu
#define cpu_to_le16		__cpu_to_le16
#define cpu_to_le32		__cpu_to_le32
#define cpu_to_le64		__cpu_to_le64
#define le16_to_cpu		__le16_to_cpu
#define le32_to_cpu		__le32_to_cpu
#define le64_to_cpu		__le64_to_cpu
#define htons			__cpu_to_be16
#define htonl			__cpu_to_be32
#define ntohs			__be16_to_cpu
#define ntohl			__be32_to_cpu

#define shim_unaligned(place)	(((struct { typeof(*(place)) value; } __packed *)(place))->value)
#define get_unaligned(place)	shim_unaligned(place)
#define put_unaligned(value, place) ((void)(shim_unaligned(place) = (value)))
#define get_unaligned_be16(place) be16_to_cpu(get_unaligned((const __be16 *)(place)))
#define get_unaligned_be32(place) be32_to_cpu(get_unaligned((const __be32 *)(place)))
#define get_unaligned_be64(place) be64_to_cpu(get_unaligned((const __be64 *)(place)))
#define put_unaligned_be32(value, place) put_unaligned(cpu_to_be32(value), (__be32 *)(place))
#define put_unaligned_be64(value, place) put_unaligned(cpu_to_be64(value), (__be64 *)(place))

#define BITS_TO_LONGS(bits)	(((bits) + BITS_PER_LONG - 1) / BITS_PER_LONG)
#define DECLARE_BITMAP(name, bits) unsigned long name[BITS_TO_LONGS(bits)]
#define hweight32		__builtin_popcount
#define hweight64		__builtin_popcountll
#define hweight_long		__builtin_popcountl
#define __ffs			__builtin_ctzl
#define fls_long		fls64

static inline int fls64(u64 word)
{
	return word ? 64 - __builtin_clzll(word) : 0;
}

static inline int fls(u32 word)
{
	return fls64(word);
}

static inline u32 rol32(u32 word, unsigned int shift)
{
	return word << (shift & 31) | word >> (-shift & 31);
}

static inline bool test_bit(unsigned long bit, const unsigned long *map)
{
	return map[BIT_WORD(bit)] & BIT_MASK(bit);
}

static inline void __set_bit(unsigned long bit, unsigned long *map)
{
	map[BIT_WORD(bit)] |= BIT_MASK(bit);
}

static inline void __clear_bit(unsigned long bit, unsigned long *map)
{
	map[BIT_WORD(bit)] &= ~BIT_MASK(bit);
}

static inline unsigned long shim_find_bit(const unsigned long *map, unsigned long size,
					  unsigned long bit, bool value)
{
	while (bit < size && test_bit(bit, map) != value)
		bit++;
	return bit < size ? bit : size;
}

#define find_next_bit(map, size, from)	shim_find_bit(map, size, from, true)
#define find_first_bit(map, size)	shim_find_bit(map, size, 0, true)
#define find_first_zero_bit(map, size)	shim_find_bit(map, size, 0, false)
#define for_each_set_bit(bit, map, size) \
	for ((bit) = 0; ((bit) = find_next_bit(map, size, bit)) < (size); (bit)++)

/* The operands are cast, so that a wrong type truncates here as it does in the kernel. */
#define div_u64(a, b)		((u64)(a) / (u32)(b))
#define div64_u64(a, b)		((u64)(a) / (u64)(b))
#define do_div(a, b)		({ u32 _rest = (a) % (u32)(b); (a) /= (u32)(b); _rest; })

#define array_index_nospec(index, size)	(index)

static inline void *memchr_inv(const void *start, int value, size_t size)
{
	for (const u8 *byte = start; size--; byte++)
		if (*byte != value)
			return (void *)byte;
	return NULL;
}

#endif
