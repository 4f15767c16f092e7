// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Requests leave through a window per destination, and destinations take turns on
 * their port. Answers bypass all this.
 */
#include <linux/jhash.h>

#include "port.h"

/* Requests stop at this many unfinished sends, so that no answer finds a long queue ahead of it. */
#define PORT_REQUEST_BUDGET	96
#define GRANTS_PER_RUN		256

/* The queue of a service besides a destination's first. It lasts while it is in use. */
struct further_service {
	struct cep_service_queue queue;
	struct hlist_node node;
	const struct cep_peer *peer;
	u64 service_id;
};

static bool port_has_room(const struct cep_port *port)
{
	return port->posted < PORT_REQUEST_BUDGET;
}

static u32 window_size(const struct cep_peer *peer)
{
	return cep_window_size(&peer->estimate, &cep_policy);
}

static u32 service_hash(const struct cep_peer *peer, u64 service_id)
{
	return jhash_3words(service_id, service_id >> 32, (unsigned long)peer, cep_hash_seed);
}

static struct cep_service_queue *find_further_queue(struct cep_peer *peer, u64 service_id)
{
	struct further_service *service;

	if (!peer->nr_further_services)
		return NULL;
	hash_for_each_possible(peer->port->services, service, node, service_hash(peer, service_id))
		if (service->peer == peer && service->service_id == service_id)
			return &service->queue;
	return NULL;
}

static struct cep_service_queue *get_queue(struct cep_peer *peer, u64 service_id)
{
	struct cep_service_queue *queue = find_further_queue(peer, service_id);
	struct further_service *service;

	if (queue || peer->first_service_id == service_id)
		return queue ?: &peer->first_service;
	if (cep_service_queue_is_unused(&peer->first_service)) {
		cep_service_queue_init(&peer->first_service);
		peer->first_service_id = service_id;
		return &peer->first_service;
	}
	service = kmalloc(sizeof(*service), GFP_ATOMIC | __GFP_NOWARN);
	/* Sharing a queue only costs time. */
	if (!service)
		return &peer->first_service;
	cep_service_queue_init(&service->queue);
	service->peer = peer;
	service->service_id = service_id;
	hash_add(peer->port->services, &service->node, service_hash(peer, service_id));
	peer->nr_further_services++;
	return &service->queue;
}

static void put_queue(struct cep_peer *peer, struct cep_service_queue *queue)
{
	struct further_service *service = container_of(queue, struct further_service, queue);

	if (queue == &peer->first_service || queue == &peer->window.orphans ||
	    !cep_service_queue_is_unused(queue))
		return;
	hash_del(&service->node);
	peer->nr_further_services--;
	kfree(service);
}

void cep_pacing_resume(struct cep_port *port)
{
	lockdep_assert_held(&port->lock);
	if (!list_empty(&port->ready_peers) && port_has_room(port))
		queue_work(cep_timer_wq, &port->pacing_work);
}

static void make_ready(struct cep_peer *peer)
{
	if (list_empty(&peer->ready_node))
		list_add_tail(&cep_peer_hold(peer)->ready_node, &peer->port->ready_peers);
}

static void move_queue_on(struct cep_peer *peer)
{
	if (!list_empty(&peer->ready_node) || !cep_window_has_batch(&peer->window, window_size(peer)))
		return;
	make_ready(peer);
	cep_pacing_resume(peer->port);
}

/* Returns true if the entry holds a slot at once; otherwise cep_ticket_granted() follows. */
bool cep_pacing_enter(struct cep_peer *peer, struct cep_window_entry *entry, u64 service_id,
		      bool orphan)
{
	struct cep_port *port = peer->port;
	bool granted;

	spin_lock(&port->lock);
	granted = cep_window_enter(&peer->window, window_size(peer),
				   orphan ? &peer->window.orphans : get_queue(peer, service_id),
				   entry, port_has_room(port));
	if (!granted)
		move_queue_on(peer);
	spin_unlock(&port->lock);
	return granted;
}

/* Learns from a step's answer or loss, and gives up @entry's place or slot if there is one. */
void cep_pacing_settle(struct cep_peer *peer, struct cep_window_entry *entry,
		       const struct cep_step *step)
{
	const struct cep_effects *effects = &step->out;

	spin_lock(&peer->port->lock);
	if (effects->not_lost)
		peer->estimate.backoff = 0;
	if (effects->answered)
		cep_estimate_answer(&peer->estimate, effects->asked_at, effects->unambiguous,
				    step->now);
	else if (effects->lost)
		cep_estimate_loss(&peer->estimate, step->policy, effects->asked_at, step->now);

	if (entry) {
		struct cep_service_queue *queue = entry->queue;

		if (effects->answered)
			cep_window_answered(entry, step->policy);
		else if (effects->lost)
			cep_window_lost(entry);
		cep_window_leave(&peer->window, entry);
		put_queue(peer, queue);
	}
	move_queue_on(peer);
	spin_unlock(&peer->port->lock);
}

static bool grant_one(struct cep_port *port, bool flushing)
{
	struct cep_window_entry *entry = NULL;
	struct cep_peer *peer = NULL;

	spin_lock_irq(&port->lock);
	if (flushing || port_has_room(port))
		peer = list_first_entry_or_null(&port->ready_peers, struct cep_peer, ready_node);
	if (peer) {
		list_del_init(&peer->ready_node);
		entry = cep_window_grant(&peer->window, window_size(peer));
		if (entry)
			cep_ticket_hold(entry);
		if (cep_window_can_grant(&peer->window, window_size(peer)))
			make_ready(peer);
	}
	spin_unlock_irq(&port->lock);

	if (entry)
		cep_ticket_granted(entry);
	cep_peer_drop(peer);
	return peer;
}

void cep_pacing_work(struct work_struct *work)
{
	struct cep_port *port = container_of(work, struct cep_port, pacing_work);
	int grants;

	for (grants = 0; grants < GRANTS_PER_RUN; grants++)
		if (!grant_one(port, false))
			return;
	queue_work(cep_timer_wq, work);
}

/* At removal, when the queues are empty but their destinations may still stand in line. */
void cep_pacing_flush(struct cep_port *port)
{
	while (grant_one(port, true))
		cond_resched();
	cancel_work_sync(&port->pacing_work);
}
