/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What kernel/protocol and the kernel's CM field definitions need, on the host. */
#ifndef CEP_SHIM_H
#define CEP_SHIM_H

#include <endian.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#define u8	__u8
#define u16	__u16
#define u32	__u32
#define u64	__u64

#define fallthrough		__attribute__((__fallthrough__))
#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define BUILD_BUG_ON_ZERO(test)	(0 * sizeof(char[1 - 2 * !!(test)]))

static inline u64 min(u64 a, u64 b)
{
	return a < b ? a : b;
}

static inline u64 max(u64 a, u64 b)
{
	return a > b ? a : b;
}

/* Both sides are cast first, so a wrong type truncates here as it does in the kernel. */
#define min_t(type, a, b)	({ type _a = (a), _b = (b); _a < _b ? _a : _b; })
#define max_t(type, a, b)	({ type _c = (a), _d = (b); _c > _d ? _c : _d; })
#define clamp_t(type, value, low, high)	min_t(type, max_t(type, value, low), high)
#define max3(a, b, c)		max(max(a, b), c)
#define div_u64(a, b)		((u64)(a) / (u32)(b))

static inline int fls64(u64 word)
{
	return word ? 64 - __builtin_clzll(word) : 0;
}

static inline const void *memchr_inv(const void *start, int value, size_t size)
{
	for (const u8 *byte = start; size--; byte++)
		if (*byte != value)
			return byte;
	return NULL;
}

#define cpu_to_be16	htobe16
#define cpu_to_be32	htobe32
#define cpu_to_be64	htobe64
#define be16_to_cpu	be16toh
#define be32_to_cpu	be32toh
#define be64_to_cpu	be64toh

static inline __be64 get_unaligned(const void *place)
{
	__be64 value;

	memcpy(&value, place, sizeof(value));
	return value;
}

static inline void put_unaligned(__be64 value, void *place)
{
	memcpy(place, &value, sizeof(value));
}

static inline u64 bit_range(int high, int low)
{
	return (2ULL << high) - (1ULL << low);
}

static inline u64 field_get(u64 mask, u64 word)
{
	return (word & mask) >> __builtin_ctzll(mask);
}

static inline u64 field_prep(u64 mask, u64 value)
{
	return value << __builtin_ctzll(mask) & mask;
}

#define GENMASK		bit_range
#define GENMASK_ULL	bit_range
#define FIELD_GET	field_get
#define FIELD_PREP	field_prep

#define IB_MGMT_BASE_VERSION			1
#define IB_MGMT_CLASS_CM			0x07
#define IB_MGMT_METHOD_GET			0x01
#define IB_MGMT_METHOD_SET			0x02
#define IB_MGMT_METHOD_SEND			0x03
#define IB_MGMT_METHOD_GET_RESP			0x81
#define IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD	0x0008

union ib_gid {
	u8 raw[16];
};

struct ib_mad_hdr {
	u8 base_version, mgmt_class, class_version, method;
	__be16 status, unused;
	__be64 tid;
	__be16 attr_id, reserved;
	__be32 attr_mod;
};

/* Its first eight bytes. */
struct ib_class_port_info {
	u8 base_version, class_version;
	__be16 capabilities;
	__be32 cap_mask2_resp_time;
};

#endif
