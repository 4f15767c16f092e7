// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "dest_active.h"

/* Most peers of a job or a storage server are met once, and their connection then lies idle. */
#define IDLE_TIME_USED_ONCE	HZ
#define IDLE_TIME		(30 * HZ)

/* Returns NULL for want of memory. */
struct cep_dest_active *cep_dest_activate(struct cep_dest *dest)
{
	struct cep_dest_table *table = &dest->port->dests;
	struct cep_dest_active *active = dest->active;

	if (active || dest->port->mads.closed)
		return active;
	active = kmem_cache_zalloc(cep_dest_active_cache, GFP_ATOMIC | __GFP_NOWARN);
	if (!active)
		return NULL;
	active->dest = dest;
	INIT_LIST_HEAD(&active->resolution.receives);
	INIT_LIST_HEAD(&active->pacing.ready_node);
	cep_window_init(&active->pacing.window);
	cep_service_queue_init(&active->pacing.first_service);
	list_add_tail(&active->node, &table->active);
	if (!table->nr_active++)
		queue_delayed_work(cep_address_wq, &table->idle_work, IDLE_TIME_USED_ONCE);
	dest->active = active;
	return active;
}

void cep_dest_deactivate(struct cep_dest *dest)
{
	struct cep_dest_active *active = dest->active;

	if (!active)
		return;
	cep_ah_uncache(dest->port, &active->cached);
	list_del(&active->node);
	dest->port->dests.nr_active--;
	dest->active = NULL;
	kmem_cache_free(cep_dest_active_cache, active);
}

/* Puts it in line for the port's next send grant. */
void cep_dest_make_ready(struct cep_dest *dest)
{
	struct list_head *node = &dest->active->pacing.ready_node;

	if (!list_empty(node))
		return;
	cep_dest_hold(dest);
	list_add_tail(node, &dest->port->pacer.ready);
}

static bool is_idle(const struct cep_dest_active *active)
{
	const struct cep_dest *dest = active->dest;

	return time_after(jiffies,
			  dest->last_used + (dest->reused ? IDLE_TIME : IDLE_TIME_USED_ONCE)) &&
	       !active->resolution.under_way && list_empty(&active->pacing.ready_node) &&
	       !active->pacing.window.in_flight && !cep_window_has_waiters(&active->pacing.window);
}

static void idle_work(struct work_struct *work)
{
	struct cep_port *port = container_of(work, struct cep_port, dests.idle_work.work);
	struct cep_dest_table *table = &port->dests;
	struct cep_dest_active *active;
	unsigned int left;

	spin_lock_irq(&port->lock);
	for (left = table->nr_active; left && table->nr_active; left--) {
		active = list_first_entry(&table->active, struct cep_dest_active, node);
		if (is_idle(active))
			cep_dest_deactivate(active->dest);
		else
			list_move_tail(&active->node, &table->active);
		spin_unlock_irq(&port->lock);
		cond_resched();
		spin_lock_irq(&port->lock);
	}
	if (table->nr_active)
		queue_delayed_work(cep_address_wq, &table->idle_work, IDLE_TIME_USED_ONCE);
	spin_unlock_irq(&port->lock);
}

void cep_active_init(struct cep_port *port)
{
	INIT_LIST_HEAD(&port->dests.active);
	INIT_DELAYED_WORK(&port->dests.idle_work, idle_work);
}
