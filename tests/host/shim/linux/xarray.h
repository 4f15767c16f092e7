/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The XArray, as a sorted array. */
#ifndef SHIM_LINUX_XARRAY_H
#define SHIM_LINUX_XARRAY_H

#define XA_FLAGS_LOCK_IRQ	1U
#define XA_FLAGS_ALLOC		2U
#define XA_FLAGS_ALLOC1		(XA_FLAGS_ALLOC | 4U)
#define XA_FLAGS_ACCOUNT	8U

typedef u32 xa_mark_t;

#define XA_MARK_0		0U
#define XA_MARK_1		1U
#define XA_MARK_2		2U
#define XA_PRESENT		7U

struct xarray {
	spinlock_t xa_lock;
	struct shim_xa_slot *slots;
	u32 count, room;
	u32 flags;
};

struct xa_limit {
	u32 min, max;
};

#define XA_LIMIT(low, high)	((struct xa_limit){ low, high })
#define xa_limit_32b		XA_LIMIT(0, UINT_MAX)
#define xa_limit_31b		XA_LIMIT(0, INT_MAX)
#define XARRAY_INIT(name, f)	{ .xa_lock = __SPIN_LOCK_UNLOCKED(name), .flags = (f) }
#define DEFINE_XARRAY_FLAGS(name, f) struct xarray name = XARRAY_INIT(name, f)
#define DEFINE_XARRAY(name)	DEFINE_XARRAY_FLAGS(name, 0)
#define xa_init_flags(xa, f)	((void)(*(xa) = (struct xarray)XARRAY_INIT(xa, f)))
#define xa_init(xa)		xa_init_flags(xa, 0)
#define xa_empty(xa)		(!(xa)->count)
#define xa_is_err		IS_ERR
#define xa_err			PTR_ERR_OR_ZERO
#define xa_mk_value(value)	((void *)((unsigned long)(value) << 1 | 1))
#define xa_to_value(entry)	((unsigned long)(entry) >> 1)
#define xa_lock(xa)		spin_lock(&(xa)->xa_lock)
#define xa_unlock(xa)		spin_unlock(&(xa)->xa_lock)
#define xa_lock_irqsave(xa, flags) spin_lock_irqsave(&(xa)->xa_lock, flags)
#define xa_unlock_irqrestore(xa, flags) spin_unlock_irqrestore(&(xa)->xa_lock, flags)

void *xa_load(struct xarray *xa, unsigned long index);
void *xa_store(struct xarray *xa, unsigned long index, void *entry, gfp_t gfp);
int xa_insert(struct xarray *xa, unsigned long index, void *entry, gfp_t gfp);
int xa_alloc_cyclic(struct xarray *xa, u32 *id, void *entry, struct xa_limit limit, u32 *next,
		    gfp_t gfp);
void *xa_erase(struct xarray *xa, unsigned long index);
void *__xa_erase(struct xarray *xa, unsigned long index);
void xa_destroy(struct xarray *xa);
void xa_set_mark(struct xarray *xa, unsigned long index, xa_mark_t mark);
void xa_clear_mark(struct xarray *xa, unsigned long index, xa_mark_t mark);
void *xa_find(struct xarray *xa, unsigned long *index, unsigned long last, xa_mark_t mark);
void *xa_find_after(struct xarray *xa, unsigned long *index, unsigned long last, xa_mark_t mark);

#define shim_xa_for_each(xa, index, entry, first, last, mark)			\
	for ((index) = (first), (entry) = xa_find(xa, &(index), last, mark); (entry); \
	     (entry) = xa_find_after(xa, &(index), last, mark))
#define xa_for_each_range(xa, index, entry, first, last) \
	shim_xa_for_each(xa, index, entry, first, last, XA_PRESENT)
#define xa_for_each_start(xa, index, entry, first) \
	xa_for_each_range(xa, index, entry, first, ULONG_MAX)
#define xa_for_each(xa, index, entry) xa_for_each_start(xa, index, entry, 0)
#define xa_for_each_marked(xa, index, entry, mark) \
	shim_xa_for_each(xa, index, entry, 0, ULONG_MAX, mark)

#endif
