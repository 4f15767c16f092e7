// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/jhash.h>

#include "dest_active.h"
#include "next_hop.h"
#include "pacing.h"
#include "resolve.h"

#define GRANTS_PER_RUN	256

/* The queue of a service besides a destination's first. It lasts while it is in use. */
struct further_service {
	struct cep_service_queue queue;
	struct hlist_node node;
	const struct cep_dest *dest;
	u64 service_id;
};

static u32 window_size(const struct cep_dest *dest)
{
	return cep_window_size(&dest->rtt, &cep_policy);
}

static u32 service_hash(const struct cep_dest *dest, u64 service_id)
{
	return jhash_3words(service_id, service_id >> 32, (unsigned long)dest, cep_hash_seed);
}

static struct cep_service_queue *find_further_queue(struct cep_dest *dest, u64 service_id)
{
	struct further_service *service;

	if (!dest->active->pacing.nr_further_services)
		return NULL;
	hash_for_each_possible(dest->port->pacer.services, service, node,
			       service_hash(dest, service_id))
		if (service->dest == dest && service->service_id == service_id)
			return &service->queue;
	return NULL;
}

static struct cep_service_queue *get_queue(struct cep_dest *dest, u64 service_id)
{
	struct cep_service_queue *queue = find_further_queue(dest, service_id);
	struct cep_dest_pacing *pacing = &dest->active->pacing;
	struct further_service *service;

	if (queue || pacing->first_service_id == service_id)
		return queue ?: &pacing->first_service;
	if (cep_service_queue_is_unused(&pacing->first_service)) {
		cep_service_queue_init(&pacing->first_service);
		pacing->first_service_id = service_id;
		return &pacing->first_service;
	}
	service = kmalloc(sizeof(*service), GFP_ATOMIC | __GFP_NOWARN);
	/* Sharing a queue only costs time. */
	if (!service)
		return &pacing->first_service;
	cep_service_queue_init(&service->queue);
	service->dest = dest;
	service->service_id = service_id;
	hash_add(dest->port->pacer.services, &service->node, service_hash(dest, service_id));
	pacing->nr_further_services++;
	return &service->queue;
}

static void put_queue(struct cep_dest_pacing *pacing, struct cep_service_queue *queue)
{
	struct further_service *service = container_of(queue, struct further_service, queue);

	if (queue == &pacing->first_service || queue == &pacing->window.orphans ||
	    !cep_service_queue_is_unused(queue))
		return;
	hash_del(&service->node);
	pacing->nr_further_services--;
	kfree(service);
}

static void move_queue_on(struct cep_dest *dest)
{
	if (!cep_window_has_batch(&dest->active->pacing.window, window_size(dest)))
		return;
	cep_dest_make_ready(dest);
	cep_mad_wake_pacer(dest->port);
}

/* A request's timers start with its grant, so it gets none until it has somewhere to go. */
static bool has_next_hop(struct cep_dest *dest)
{
	cep_dest_check(dest);
	if (!dest->hop.known && !READ_ONCE(dest->port->closing))
		cep_dest_resolve(dest);
	return dest->hop.known;
}

/* Returns true if the entry may be sent at once; otherwise send_entry() follows. */
bool cep_pacing_enter(struct cep_dest *dest, struct cep_window_entry *entry, u64 service_id,
		      bool orphan)
{
	struct cep_port *port = dest->port;
	struct cep_window *window;
	bool granted = true;

	spin_lock(&port->lock);
	/* With no memory for a window, it goes without. */
	INIT_LIST_HEAD(&entry->node);
	entry->queue = NULL;
	if (cep_dest_activate(dest)) {
		window = &dest->active->pacing.window;
		granted = cep_window_enter(window, window_size(dest),
					   orphan ? &window->orphans : get_queue(dest, service_id),
					   entry, has_next_hop(dest) && cep_mad_has_budget(port));
	}
	if (!granted && dest->hop.known)
		move_queue_on(dest);
	spin_unlock(&port->lock);
	return granted;
}

static void learn(struct cep_dest *dest, const struct cep_step *step)
{
	const struct cep_effects *effects = &step->out;

	if (effects->not_lost)
		dest->rtt.backoff = 0;
	if (effects->answered && !dest->rtt.srtt)
		cep_rtt_answer(&dest->port->first_rtt, effects->sent_at, effects->unambiguous,
			       step->now);
	if (effects->answered)
		cep_rtt_answer(&dest->rtt, effects->sent_at, effects->unambiguous, step->now);
	else if (effects->lost)
		cep_rtt_loss(&dest->rtt, step->policy, effects->sent_at, step->now);
}

/* Learns from a step's answer or loss, and gives up @entry's place or slot if there is one. */
void cep_pacing_settle(struct cep_dest *dest, struct cep_window_entry *entry,
		       const struct cep_step *step)
{
	struct cep_service_queue *queue;

	spin_lock(&dest->port->lock);
	learn(dest, step);
	queue = entry ? entry->queue : NULL;
	if (queue) {
		if (step->out.answered)
			cep_window_answered(entry, step->policy);
		else if (step->out.lost)
			cep_window_lost(entry);
		cep_window_leave(&dest->active->pacing.window, entry);
		put_queue(&dest->active->pacing, queue);
	}
	if (dest->active)
		move_queue_on(dest);
	spin_unlock(&dest->port->lock);
}

static struct cep_window_entry *grant(struct cep_dest *dest)
{
	struct cep_window *window = &dest->active->pacing.window;
	struct cep_window_entry *entry;

	list_del_init(&dest->active->pacing.ready_node);
	if (!cep_window_can_grant(window, window_size(dest)) || !has_next_hop(dest))
		return NULL;
	entry = cep_window_grant(window, window_size(dest));
	cep_port_ops->hold_entry(entry);
	if (cep_window_can_grant(window, window_size(dest)))
		cep_dest_make_ready(dest);
	return entry;
}

static bool grant_one(struct cep_port *port, bool flushing)
{
	struct cep_window_entry *entry = NULL;
	struct cep_dest *dest = NULL;

	spin_lock_irq(&port->lock);
	if ((flushing || cep_mad_has_budget(port)) && !list_empty(&port->pacer.ready)) {
		dest = list_first_entry(&port->pacer.ready, struct cep_dest_active,
					pacing.ready_node)->dest;
		entry = grant(dest);
	}
	spin_unlock_irq(&port->lock);

	if (entry)
		cep_port_ops->send_entry(entry);
	cep_dest_drop(dest);
	return dest;
}

static void grant_work(struct work_struct *work)
{
	struct cep_port *port = container_of(work, struct cep_port, pacer.work);
	int grants;

	for (grants = 0; grants < GRANTS_PER_RUN; grants++)
		if (!grant_one(port, false))
			return;
	queue_work(cep_timer_wq, work);
}

void cep_pacing_init(struct cep_port *port)
{
	INIT_LIST_HEAD(&port->pacer.ready);
	INIT_WORK(&port->pacer.work, grant_work);
}

/* At removal, when the queues are empty but their destinations may still stand in line. */
void cep_pacing_flush(struct cep_port *port)
{
	while (grant_one(port, true))
		cond_resched();
	cancel_work_sync(&port->pacer.work);
}
