// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The XArray, as an array of slots in order of index. Any insertion may need memory. */
#include "internal.h"

struct shim_xa_slot {
	unsigned long index;
	void *entry;
	u8 marks;
};

/* The first slot at or after @index. */
static u32 position(const struct xarray *xa, unsigned long index)
{
	u32 low = 0, high = xa->count;

	while (low < high) {
		u32 middle = (low + high) / 2;

		if (xa->slots[middle].index < index)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct shim_xa_slot *slot_of(const struct xarray *xa, unsigned long index)
{
	u32 at = position(xa, index);

	return at < xa->count && xa->slots[at].index == index ? &xa->slots[at] : NULL;
}

void *xa_load(struct xarray *xa, unsigned long index)
{
	struct shim_xa_slot *slot = slot_of(xa, index);

	return slot ? slot->entry : NULL;
}

static void add_slot(struct xarray *xa, unsigned long index, void *entry)
{
	u32 at = position(xa, index);

	if (xa->count == xa->room) {
		struct shim_xa_slot *old = xa->slots;

		xa->room = 2 * xa->room + 4;
		xa->slots = shim_zalloc(xa->room * sizeof(*old));
		if (old)
			memcpy(xa->slots, old, xa->count * sizeof(*old));
		kfree(old);
	}
	memmove(xa->slots + at + 1, xa->slots + at, (xa->count++ - at) * sizeof(*xa->slots));
	xa->slots[at] = (struct shim_xa_slot){ index, entry, BIT(XA_PRESENT) };
}

int xa_insert(struct xarray *xa, unsigned long index, void *entry, gfp_t gfp)
{
	if (shim_alloc_fails(gfp, SHIM_HERE))
		return -ENOMEM;
	if (slot_of(xa, index))
		return -EBUSY;
	add_slot(xa, index, entry);
	return 0;
}

void *xa_store(struct xarray *xa, unsigned long index, void *entry, gfp_t gfp)
{
	struct shim_xa_slot *slot = slot_of(xa, index);

	if (!entry)
		return xa_erase(xa, index);
	if (!slot)
		return ERR_PTR(xa_insert(xa, index, entry, gfp));
	swap(slot->entry, entry);
	return entry;
}

int xa_alloc_cyclic(struct xarray *xa, u32 *id, void *entry, struct xa_limit limit, u32 *next,
		    gfp_t gfp)
{
	int wrapped = 0;
	u64 index;

	if (shim_alloc_fails(gfp, SHIM_HERE))
		return -ENOMEM;
	for (index = max(*next, limit.min); index > limit.max || slot_of(xa, index);) {
		if (index++ < limit.max)
			continue;
		if (wrapped++)
			return -EBUSY;
		index = limit.min;
	}
	add_slot(xa, index, entry);
	*id = index;
	*next = index + 1;
	return wrapped;
}

void xa_destroy(struct xarray *xa)
{
	kfree(xa->slots);
	xa->slots = NULL;
	xa->count = 0;
	xa->room = 0;
}

void *__xa_erase(struct xarray *xa, unsigned long index)
{
	struct shim_xa_slot *slot = slot_of(xa, index);
	void *entry;

	if (!slot)
		return NULL;
	entry = slot->entry;
	memmove(slot, slot + 1, (xa->slots + --xa->count - slot) * sizeof(*slot));
	if (!xa->count)
		xa_destroy(xa);
	return entry;
}

void *xa_erase(struct xarray *xa, unsigned long index)
{
	shim_preempt();
	return __xa_erase(xa, index);
}

void xa_set_mark(struct xarray *xa, unsigned long index, xa_mark_t mark)
{
	struct shim_xa_slot *slot = slot_of(xa, index);

	if (slot)
		slot->marks |= BIT(mark);
}

void xa_clear_mark(struct xarray *xa, unsigned long index, xa_mark_t mark)
{
	struct shim_xa_slot *slot = slot_of(xa, index);

	if (slot)
		slot->marks &= ~BIT(mark);
}

void *xa_find(struct xarray *xa, unsigned long *index, unsigned long last, xa_mark_t mark)
{
	for (u32 at = position(xa, *index); at < xa->count && xa->slots[at].index <= last; at++) {
		if (xa->slots[at].marks & BIT(mark)) {
			*index = xa->slots[at].index;
			return xa->slots[at].entry;
		}
	}
	return NULL;
}

void *xa_find_after(struct xarray *xa, unsigned long *index, unsigned long last, xa_mark_t mark)
{
	unsigned long next = *index + 1;
	void *entry = next ? xa_find(xa, &next, last, mark) : NULL;

	if (entry)
		*index = next;
	return entry;
}
