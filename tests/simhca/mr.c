// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Protection domains and memory regions, and copying through their keys.
 * With no DMA device, the core passes kernel addresses as bus addresses.
 */
#include <rdma/ib_umem.h>

#include "verbs.h"

/* The low byte of a key is its owner's to change. */
#define KEY_SHIFT	8
#define KEY_INDEXES	XA_LIMIT(1, U32_MAX >> KEY_SHIFT)

struct simhca_pd {
	struct ib_pd ib;
};

struct simhca_mr {
	struct ib_mr ib;
	struct ib_umem *umem;	/* NULL for fast registration */
	u32 index;
	bool valid;
	u32 key;
	int access;
	u64 iova;
	u64 length;
	size_t max_pages;
	size_t num_pages;
	void *pages[];
};

static struct simhca_mr *to_mr(struct ib_mr *mr)
{
	return container_of(mr, struct simhca_mr, ib);
}

static struct simhca_mr *find(struct ib_pd *pd, u32 key)
{
	struct simhca_mr *mr = xa_load(&simhca_dev(pd->device)->mrs, key >> KEY_SHIFT);

	lockdep_assert_held(&simhca_lock);
	return mr && mr->ib.pd == pd ? mr : NULL;
}

static void move(void *memory, void *buf, u32 length, bool to_memory)
{
	if (to_memory)
		memcpy(memory, buf, length);
	else
		memcpy(buf, memory, length);
}

static bool copy(struct ib_pd *pd, u32 key, int access, u64 addr, void *buf, u32 length,
		 bool to_memory)
{
	struct simhca_mr *mr = find(pd, key);
	u64 at;

	if (!length)
		return true;
	if (!mr || !mr->valid || mr->key != key || access & ~mr->access ||
	    addr < mr->iova || length > mr->length || addr - mr->iova > mr->length - length)
		return false;

	for (at = addr - mr->iova + offset_in_page(mr->iova); length;) {
		u32 part = min_t(u32, length, PAGE_SIZE - offset_in_page(at));

		if (at >> PAGE_SHIFT >= mr->num_pages)
			return false;
		move(mr->pages[at >> PAGE_SHIFT] + offset_in_page(at), buf, part, to_memory);
		at += part;
		buf += part;
		length -= part;
	}
	return true;
}

/* All that follow return false if a key does not allow what is asked. */
bool simhca_mr_read(struct ib_pd *pd, u32 key, int access, u64 addr, void *to, u32 length)
{
	return copy(pd, key, access, addr, to, length, false);
}

bool simhca_mr_write(struct ib_pd *pd, u32 key, int access, u64 addr, const void *from,
		     u32 length)
{
	return copy(pd, key, access, addr, (void *)from, length, true);
}

static bool copy_list(const struct simhca_wr *wr, u32 offset, void *buf, u32 length,
		      bool to_memory)
{
	struct ib_pd *pd = wr->queue->pd;
	const struct ib_sge *sge;

	for (sge = wr->sges; length && sge < wr->sges + wr->num_sge; sge++) {
		u32 part;

		if (offset >= sge->length) {
			offset -= sge->length;
			continue;
		}
		part = min(length, sge->length - offset);
		if (sge->lkey == SIMHCA_DMA_LKEY && !pd->uobject)
			move((void *)(uintptr_t)sge->addr + offset, buf, part, to_memory);
		else if (!copy(pd, sge->lkey, to_memory ? IB_ACCESS_LOCAL_WRITE : 0,
			       sge->addr + offset, buf, part, to_memory))
			return false;
		offset = 0;
		buf += part;
		length -= part;
	}
	return !length;
}

bool simhca_gather(const struct simhca_wr *wr, u32 offset, void *to, u32 length)
{
	if (!(wr->flags & IB_SEND_INLINE))
		return copy_list(wr, offset, to, length, false);
	memcpy(to, (void *)wr->sges + offset, length);
	return true;
}

bool simhca_scatter(const struct simhca_wr *wr, u32 offset, const void *from, u32 length)
{
	return copy_list(wr, offset, (void *)from, length, true);
}

bool simhca_mr_register(struct ib_pd *pd, u32 key, int access)
{
	struct simhca_mr *mr = find(pd, key);

	if (!mr || mr->umem)
		return false;
	mr->valid = true;
	mr->key = key;
	mr->access = access;
	mr->iova = mr->ib.iova;
	mr->length = mr->ib.length;
	return true;
}

bool simhca_mr_invalidate(struct ib_pd *pd, u32 key)
{
	struct simhca_mr *mr = find(pd, key);

	if (!mr || mr->umem)
		return false;
	mr->valid = false;
	return true;
}

static struct simhca_mr *new_mr(size_t max_pages)
{
	struct simhca_mr *mr = kvzalloc(struct_size(mr, pages, max_pages), GFP_KERNEL);

	if (mr)
		mr->max_pages = max_pages;
	return mr;
}

static void free_mr(struct simhca_mr *mr)
{
	ib_umem_release(mr->umem);
	kvfree(mr);
}

static struct ib_mr *publish(struct ib_pd *pd, struct simhca_mr *mr)
{
	int ret;

	mutex_lock(&simhca_lock);
	ret = xa_alloc(&simhca_dev(pd->device)->mrs, &mr->index, mr, KEY_INDEXES, GFP_NOIO);
	mr->key = mr->index << KEY_SHIFT;
	mr->ib.lkey = mr->key;
	mr->ib.rkey = mr->key;
	mutex_unlock(&simhca_lock);
	if (!ret)
		return &mr->ib;
	free_mr(mr);
	return ERR_PTR(ret);
}

static struct ib_mr *reg_user_mr(struct ib_pd *pd, u64 start, u64 length,
				 u64 iova, int access, SIMHCA_REG_MR_USER_ARGS)
{
	struct ib_umem *umem = ib_umem_get_va(pd->device, start, length, access);
	struct sg_page_iter page;
	struct simhca_mr *mr;

	if (IS_ERR(umem))
		return ERR_CAST(umem);
	mr = new_mr(ib_umem_num_pages(umem));
	if (!mr) {
		ib_umem_release(umem);
		return ERR_PTR(-ENOMEM);
	}
	for_each_sgtable_page(simhca_umem_table(umem), &page, 0)
		mr->pages[mr->num_pages++] = page_address(sg_page_iter_page(&page));
	mr->umem = umem;
	mr->valid = true;
	mr->access = access;
	mr->iova = iova;
	mr->length = length;
	return publish(pd, mr);
}

static struct ib_mr *alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_pages)
{
	struct simhca_mr *mr;

	if (type != IB_MR_TYPE_MEM_REG || max_pages > SIMHCA_MAX_MR_PAGES)
		return ERR_PTR(-EINVAL);
	mr = new_mr(max_pages);
	return mr ? publish(pd, mr) : ERR_PTR(-ENOMEM);
}

static int add_page(struct ib_mr *ib, u64 addr)
{
	struct simhca_mr *mr = to_mr(ib);

	if (mr->num_pages == mr->max_pages)
		return -ENOMEM;
	mr->pages[mr->num_pages++] = (void *)(uintptr_t)addr;
	return 0;
}

static int map_mr_sg(struct ib_mr *ib, struct scatterlist *sg, int count, unsigned int *offset)
{
	if (ib->page_size != PAGE_SIZE)
		return -EINVAL;
	to_mr(ib)->num_pages = 0;
	return ib_sg_to_pages(ib, sg, count, offset, add_page);
}

static int dereg_mr(struct ib_mr *ib, struct ib_udata *udata)
{
	mutex_lock(&simhca_lock);
	xa_erase(&simhca_dev(ib->device)->mrs, to_mr(ib)->index);
	mutex_unlock(&simhca_lock);
	free_mr(to_mr(ib));
	return 0;
}

/* No key opens all memory to a peer, but kernel clients get no device without this verb. */
static struct ib_mr *get_dma_mr(struct ib_pd *pd, int access)
{
	return ERR_PTR(-EOPNOTSUPP);
}

/* A protection domain has no state here, so this both makes and frees one. */
static int keep_no_pd_state(struct ib_pd *pd, struct ib_udata *udata)
{
	return 0;
}

const struct ib_device_ops simhca_mr_ops = {
	.alloc_mr = alloc_mr,
	.alloc_pd = keep_no_pd_state,
	.dealloc_pd = keep_no_pd_state,
	.dereg_mr = dereg_mr,
	.get_dma_mr = get_dma_mr,
	.map_mr_sg = map_mr_sg,
	.reg_user_mr = reg_user_mr,

	INIT_RDMA_OBJ_SIZE(ib_pd, simhca_pd, ib),
};
