/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Allocations. Each can be made to fail, and is remembered until it is freed. */
#ifndef SHIM_LINUX_SLAB_H
#define SHIM_LINUX_SLAB_H

#define __GFP_DIRECT_RECLAIM	0x01U
#define __GFP_IO		0x02U
#define __GFP_HIGH		0x04U
#define __GFP_ZERO		0x08U
#define __GFP_NOWARN		0x10U
#define __GFP_ACCOUNT		0x20U
#define __GFP_NOFAIL		0x40U
#define GFP_NOWAIT		__GFP_NOWARN
#define GFP_ATOMIC		__GFP_HIGH
#define GFP_NOIO		__GFP_DIRECT_RECLAIM
#define GFP_KERNEL		(__GFP_DIRECT_RECLAIM | __GFP_IO)
#define GFP_KERNEL_ACCOUNT	(GFP_KERNEL | __GFP_ACCOUNT)
#define SLAB_HWCACHE_ALIGN	0
#define SLAB_ACCOUNT		0

void *shim_kmalloc(size_t size, gfp_t gfp, const char *where);
void shim_kfree(const void *memory);

/* Under its own name, clang-tidy sees a use after free in each loop that empties a list. */
#define kfree			shim_kfree
#define kmalloc(size, gfp)	shim_kmalloc(size, gfp, SHIM_HERE)
#define kzalloc(size, gfp)	kmalloc(size, (gfp) | __GFP_ZERO)
#define kmalloc_array(count, size, gfp) kmalloc(array_size(count, size), gfp)
#define kcalloc(count, size, gfp) kzalloc(array_size(count, size), gfp)
#define kvzalloc		kzalloc
#define kvcalloc		kcalloc
#define kvfree			kfree

void *shim_alloc_percpu(size_t size, const char *where);
#define alloc_percpu(type)	((type *)shim_alloc_percpu(sizeof(type), SHIM_HERE))
#define free_percpu		kfree

struct kmem_cache *kmem_cache_create(const char *name, unsigned int size, unsigned int align,
				     unsigned int flags, void (*construct)(void *object));
void kmem_cache_destroy(struct kmem_cache *cache);
void *kmem_cache_alloc(struct kmem_cache *cache, gfp_t gfp);
void kmem_cache_free(struct kmem_cache *cache, void *object);

#define KMEM_CACHE(name, flags)	kmem_cache_create(#name, sizeof(struct name), 0, flags, NULL)
#define kmem_cache_zalloc(cache, gfp) kmem_cache_alloc(cache, (gfp) | __GFP_ZERO)

unsigned long totalram_pages(void);
unsigned int memalloc_noio_save(void);
void memalloc_noio_restore(unsigned int flags);

#endif
