// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/sched/mm.h>
#include <linux/wait_bit.h>

#include "ah.h"

#define EVICTIONS_PER_SHORTAGE	16
#define QUICK_US		50	/* slower drivers are asking their firmware */

static atomic_t nr_dead;

void cep_ah_put(struct cep_port *port, struct cep_ah *ah)
{
	if (!ah || !refcount_dec_and_test(&ah->refs))
		return;
	atomic_inc(&nr_dead);
	if (llist_add(&ah->dead, &port->ahs.dead))
		queue_work(cep_address_wq, &port->ahs.destroy_work);
}

static void destroy_dead(struct work_struct *work)
{
	struct cep_ah_cache *cache = container_of(work, struct cep_ah_cache, destroy_work);
	unsigned int noio = memalloc_noio_save();
	struct cep_ah *ah, *next;

	llist_for_each_entry_safe(ah, next, llist_del_all(&cache->dead), dead) {
		rdma_destroy_ah(ah->ib, RDMA_DESTROY_AH_SLEEPABLE);
		atomic_dec(&cache->live);
		kfree(ah);
		if (atomic_dec_and_test(&nr_dead))
			wake_up_var(&nr_dead);
		cond_resched();
	}
	memalloc_noio_restore(noio);
}

/* Not for long: the caller may hold the RTNL, or be the only worker to be had. */
void cep_ah_wait_for_dead(void)
{
	wait_var_event_timeout(&nr_dead, !atomic_read(&nr_dead), HZ / 10);
}

void cep_ah_uncache(struct cep_port *port, struct cep_ah_slot *slot)
{
	lockdep_assert_held(&port->lock);
	if (!slot->ah)
		return;
	cep_ah_put(port, slot->ah);
	slot->ah = NULL;
	list_del(&slot->node);
	port->ahs.count--;
}

static void evict_oldest(struct cep_port *port)
{
	cep_ah_uncache(port, list_first_entry(&port->ahs.slots, struct cep_ah_slot, node));
}

void cep_ah_cache(struct cep_port *port, struct cep_ah_slot *slot, struct cep_ah *ah)
{
	cep_ah_uncache(port, slot);
	if (port->ahs.count == port->ahs.limit)
		evict_oldest(port);
	slot->ah = cep_ah_get(ah);
	list_add_tail(&slot->node, &port->ahs.slots);
	port->ahs.count++;
}

/* Returns false if nothing could be given back to the adapter. */
static bool make_room(struct cep_port *port)
{
	int evicted;

	spin_lock_irq(&port->lock);
	for (evicted = 0; evicted < EVICTIONS_PER_SHORTAGE && port->ahs.count; evicted++)
		evict_oldest(port);
	spin_unlock_irq(&port->lock);
	if (!evicted && !atomic_read(&nr_dead))
		return false;
	cep_ah_wait_for_dead();
	return true;
}

static struct ib_ah *ask_driver(struct cep_port *port, struct rdma_ah_attr *attr, bool may_sleep)
{
	u64 start = cep_now();
	struct ib_ah *ah = rdma_create_ah(port->agent->qp->pd, attr,
					  may_sleep ? RDMA_CREATE_AH_SLEEPABLE : 0);

	WRITE_ONCE(port->ahs.quick, cep_now() - start < QUICK_US);
	return ah;
}

/* Returns a reference, or NULL. Call with no lock held: drivers take theirs with interrupts on. */
struct cep_ah *cep_ah_create(struct cep_port *port, struct rdma_ah_attr *attr,
			     enum cep_ah_effort effort)
{
	bool may_sleep = effort != CEP_AH_ATOMIC;
	struct cep_ah *ah = kmalloc(sizeof(*ah), may_sleep ? GFP_KERNEL : GFP_NOWAIT | __GFP_NOWARN);

	if (!ah)
		return NULL;
	ah->ib = ask_driver(port, attr, may_sleep);
	/* Drivers have no one errno for having run out. */
	if (IS_ERR(ah->ib) && effort == CEP_AH_EVICT && make_room(port))
		ah->ib = ask_driver(port, attr, true);
	if (IS_ERR(ah->ib)) {
		kfree(ah);
		return NULL;
	}
	refcount_set(&ah->refs, 1);
	atomic_inc(&port->ahs.live);
	atomic64_inc(&port->ahs.made);
	return ah;
}

void cep_ah_cache_init(struct cep_port *port)
{
	int per_port = (port->device->attrs.max_ah ?: INT_MAX) / port->device->phys_port_cnt;

	/* Some adapters have only hundreds, and programs need them too. */
	port->ahs.limit = max(per_port / 4, 1);
	INIT_LIST_HEAD(&port->ahs.slots);
	INIT_WORK(&port->ahs.destroy_work, destroy_dead);
}
