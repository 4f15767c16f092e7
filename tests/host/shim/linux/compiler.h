/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Types, annotations and limits. */
#ifndef SHIM_LINUX_COMPILER_H
#define SHIM_LINUX_COMPILER_H

#include <asm/bitsperlong.h>
#include <errno.h>
#include <limits.h>
#include <linux/types.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/types.h>

#include <linux/kconfig.h>

#define CONFIG_64BIT		1
#define CONFIG_IPV6		1
#define CONFIG_NET_NS		1
#define CONFIG_ILLEGAL_POINTER_VALUE 0xdead000000000000

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s8 s8;
typedef __s16 s16;
typedef __s32 s32;
typedef __s64 s64;
typedef u32 gfp_t;
typedef u16 umode_t;

struct list_head {
	struct list_head *next, *prev;
};

struct hlist_head {
	struct hlist_node *first;
};

struct hlist_node {
	struct hlist_node *next, **pprev;
};

#define __user
#define __rcu
#define __percpu
#define __iomem
#define __force
#define __init
#define __exit
#define __read_mostly
#define __ro_after_init
#define __uninitialized
#define __must_check
#define __cold
#define __counted_by(member)
#define __compiletime_error(text)
#define __must_hold(lock)
#define __acquires(lock)
#define __releases(lock)
#define ____cacheline_aligned
#define ____cacheline_aligned_in_smp
#define __packed		__attribute__((__packed__))
#define __aligned(bytes)	__attribute__((__aligned__(bytes)))
#define __printf(text, first)	__attribute__((__format__(__printf__, text, first)))
#define __maybe_unused		__attribute__((__unused__))
#define __always_unused		__attribute__((__unused__))
#define __used			__attribute__((__used__))
#define __weak			__attribute__((__weak__))
#define __noreturn		__attribute__((__noreturn__))
#define __section(name)		__attribute__((__section__(name)))
#define noinline		__attribute__((__noinline__))
#define noinline_for_stack	noinline
#define fallthrough		__attribute__((__fallthrough__))

#define likely(truth)		__builtin_expect(!!(truth), 1)
#define unlikely(truth)		__builtin_expect(!!(truth), 0)
#define barrier()		({ asm volatile("" : : : "memory"); })
#define READ_ONCE(place)	(*(const volatile typeof(place) *)&(place))
#define WRITE_ONCE(place, value) ((void)(*(volatile typeof(place) *)&(place) = (value)))
#define data_race(value)	(value)	/* nothing here looks for races by themselves */

#define ___PASTE(a, b)		a##b
#define __PASTE(a, b)		___PASTE(a, b)
#define __UNIQUE_ID(prefix)	__PASTE(__PASTE(unique_, prefix), __COUNTER__)
#define __stringify_1(...)	#__VA_ARGS__
#define __stringify(...)	__stringify_1(__VA_ARGS__)
#define __same_type(a, b)	__builtin_types_compatible_p(typeof(a), typeof(b))
#define __is_constexpr(value)	__same_type(1 ? (void *)((long)(value) * 0L) : (int *)1, int *)
#define __must_be_array(array)	0
#define is_signed_type(type)	((type)-1 < (type)1)
#define is_unsigned_type(type)	(!is_signed_type(type))
#define statically_true(truth)	(__builtin_constant_p(truth) && (truth))
#define compiletime_assert(truth, text)	((void)0)

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define sizeof_field(type, member) sizeof(((type *)0)->member)
#define offsetofend(type, member) (offsetof(type, member) + sizeof_field(type, member))
#define ALIGN(value, to)	(((value) + (to) - 1) / (to) * (to))

#define U8_MAX			((u8)~0U)
#define U16_MAX			((u16)~0U)
#define U32_MAX			(~0U)
#define U64_MAX			(~0ULL)
#define S32_MAX			INT_MAX
#define S64_MAX			LLONG_MAX
#define BITS_PER_LONG		64
#define BITS_PER_LONG_LONG	64
#define __BITS_PER_LONG_LONG	64
#define PAGE_SHIFT		12
#define PAGE_SIZE		(1UL << PAGE_SHIFT)
#define ERESTARTSYS		512
#define ERESTARTNOHAND		514

/* Survives from one run to the next; see module.lds. */
#define __persistent		__section(".shim_persistent")

#define SHIM_HERE		__FILE__ ":" __stringify(__LINE__)

#endif
