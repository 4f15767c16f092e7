// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Allocations: poisoned when fresh and when freed, and listed so that a leak can be named. */
#include <stdlib.h>

#include "internal.h"

#define POISON_FRESH	0x5a
#define POISON_FREED	0x6b
#define POISON_MAX	4096

struct allocation {
	struct list_head node;
	const char *where;	/* NULL once freed */
	size_t size;
	char memory[];
};

struct kmem_cache {
	const char *name;
	size_t size;
	size_t objects;
};

static LIST_HEAD(allocations);

static void *allocate(size_t size, const char *where)
{
	struct allocation *allocation = malloc(struct_size(allocation, memory, size));

	if (!allocation)
		shim_fail("the host is out of memory");
	allocation->where = where;
	allocation->size = size;
	list_add_tail(&allocation->node, &allocations);
	shim_totals.allocated += size;
	return allocation->memory;
}

void *shim_zalloc(size_t size)
{
	return memset(allocate(size, "the shim or the test"), 0, size);
}

bool shim_alloc_fails(gfp_t gfp, const char *where)
{
	if (gfp & __GFP_DIRECT_RECLAIM)
		shim_might_sleep(where);
	return !(gfp & __GFP_NOFAIL) && shim_fails(&shim_faults.alloc);
}

void *shim_kmalloc(size_t size, gfp_t gfp, const char *where)
{
	if (shim_alloc_fails(gfp, where) || size > INT_MAX)
		return NULL;
	return memset(allocate(size, where), gfp & __GFP_ZERO ? 0 : POISON_FRESH, size);
}

void shim_kfree(const void *memory)
{
	struct allocation *allocation;

	if (!memory)
		return;
	allocation = (struct allocation *)memory - 1;
	if (!allocation->where)
		shim_fail("memory is freed twice");
	shim_check_timer_freed(memory, allocation->size);
	list_del(&allocation->node);
	shim_totals.allocated -= allocation->size;
	allocation->where = NULL;
	memset(allocation->memory, POISON_FREED, min_t(size_t, allocation->size, POISON_MAX));
	/* Or the compiler drops the stores. */
	barrier();
	free(allocation);
}

void shim_check_leaks(void)
{
	struct allocation *leak = list_first_entry_or_null(&allocations, struct allocation, node);

	if (leak)
		shim_fail("%zu bytes leak, first %zu from %s", shim_totals.allocated, leak->size,
			  leak->where);
}

void *shim_alloc_percpu(size_t size, const char *where)
{
	WARN_ON(size > SHIM_PERCPU_SIZE);
	return shim_kmalloc((SHIM_CPUS - 1) * SHIM_PERCPU_SIZE + size, GFP_KERNEL | __GFP_ZERO, where);
}

struct kmem_cache *kmem_cache_create(const char *name, unsigned int size, unsigned int align,
				     unsigned int flags, void (*construct)(void *object))
{
	struct kmem_cache *cache = kmalloc(sizeof(*cache), GFP_KERNEL);

	WARN_ON(construct);
	if (cache)
		*cache = (struct kmem_cache){ name, size };
	return cache;
}

void kmem_cache_destroy(struct kmem_cache *cache)
{
	if (cache && cache->objects)
		shim_fail("cache %s is destroyed with %zu objects left", cache->name, cache->objects);
	kfree(cache);
}

void *kmem_cache_alloc(struct kmem_cache *cache, gfp_t gfp)
{
	void *object = shim_kmalloc(cache->size, gfp, cache->name);

	cache->objects += !!object;
	return object;
}

void kmem_cache_free(struct kmem_cache *cache, void *object)
{
	cache->objects--;
	kfree(object);
}

unsigned long totalram_pages(void)
{
	return shim_settings.ram_pages;
}

unsigned int memalloc_noio_save(void)
{
	bool was = current->noio;

	current->noio = true;
	return was;
}

void memalloc_noio_restore(unsigned int flags)
{
	current->noio = flags;
}
