// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "dest.h"

static struct kmem_cache *dest_cache;
/* Among kmalloc()'s objects of this size, ib_mad's receive buffers would keep its slabs. */
struct kmem_cache *cep_dest_active_cache;

int cep_dest_cache_init(void)
{
	dest_cache = kmem_cache_create("ib_cep_dest", sizeof(struct cep_dest), 0, 0, NULL);
	cep_dest_active_cache = kmem_cache_create("ib_cep_dest_active",
						  sizeof(struct cep_dest_active), 0, 0, NULL);
	if (dest_cache && cep_dest_active_cache)
		return 0;
	cep_dest_cache_exit();
	return -ENOMEM;
}

void cep_dest_cache_exit(void)
{
	kmem_cache_destroy(cep_dest_active_cache);
	kmem_cache_destroy(dest_cache);
}

struct cep_dest *cep_dest_alloc(gfp_t gfp)
{
	return kmem_cache_zalloc(dest_cache, gfp);
}

static void free_dest(struct rcu_head *rcu)
{
	kmem_cache_free(dest_cache, container_of(rcu, struct cep_dest, rcu));
}

void cep_dest_free(struct cep_dest *dest)
{
	cep_port_put(dest->port);
	call_rcu(&dest->rcu, free_dest);
}
