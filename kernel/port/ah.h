/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Address handles, and each port's bounded cache of them. */
#ifndef CEP_PORT_AH_H
#define CEP_PORT_AH_H

#include "port.h"

/* Shared by a destination and its sends in flight. Any context may drop the last reference. */
struct cep_ah {
	struct ib_ah *ib;
	refcount_t refs;
	struct llist_node dead;
};

/* A place in the cache, which may be emptied whenever the port's lock is not held. */
struct cep_ah_slot {
	struct cep_ah *ah;
	struct list_head node;
};

void cep_ah_cache_init(struct cep_port *port);
void cep_ah_cache(struct cep_port *port, struct cep_ah_slot *slot, struct cep_ah *ah);
void cep_ah_uncache(struct cep_port *port, struct cep_ah_slot *slot);

enum cep_ah_effort {
	CEP_AH_ATOMIC,
	CEP_AH_SLEEP,
	CEP_AH_EVICT,	/* and give cached ones back if the adapter has run out */
};

struct cep_ah *cep_ah_create(struct cep_port *port, struct rdma_ah_attr *attr,
			     enum cep_ah_effort effort);
void cep_ah_put(struct cep_port *port, struct cep_ah *ah);
void cep_ah_wait_for_dead(void);

static inline struct cep_ah *cep_ah_get(struct cep_ah *ah)
{
	refcount_inc(&ah->refs);
	return ah;
}

#endif
