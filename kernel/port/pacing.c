// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Requests leave through a window per destination, and take turns: destinations
 * on their port, services on their destination. Answers bypass all this.
 */
#include "port.h"

/* Requests stop at this many unfinished sends, so that no answer finds a long queue ahead of it. */
#define PORT_REQUEST_BUDGET	96
#define TURNS_PER_RUN		256

static bool port_has_room(const struct cep_port *port)
{
	return port->posted < PORT_REQUEST_BUDGET;
}

static bool window_has_room(const struct cep_peer *peer)
{
	return peer->in_window < cep_window(&peer->estimate, &cep_policy);
}

/* Any service may have one request out, so that a slow one cannot take the whole window. */
static unsigned long silent_lanes(const struct cep_peer *peer)
{
	return ~(peer->sending_lanes | BIT(CEP_ORPHAN_LANE));
}

static unsigned long open_lanes(const struct cep_peer *peer)
{
	return window_has_room(peer) ? ~0UL : silent_lanes(peer);
}

/* A queue moves on in batches, since a lone send wakes the workers of both adapters for itself. */
static bool is_worth_turns(const struct cep_peer *peer)
{
	return peer->busy_lanes &&
	       (peer->busy_lanes & silent_lanes(peer) ||
		peer->in_window <= cep_window(&peer->estimate, &cep_policy) / 2);
}

static void take_slot(struct cep_peer *peer, unsigned int lane)
{
	peer->in_window++;
	peer->slots[lane]++;
	peer->sending_lanes |= BIT(lane);
}

static void free_slot(struct cep_peer *peer, unsigned int lane)
{
	peer->in_window--;
	if (!--peer->slots[lane])
		peer->sending_lanes &= ~BIT(lane);
}

void cep_pacing_resume(struct cep_port *port)
{
	lockdep_assert_held(&port->lock);
	if (!list_empty(&port->ready_peers) && port_has_room(port))
		queue_work(cep_timer_wq, &port->pacing_work);
}

static bool make_ready(struct cep_peer *peer)
{
	if (!(peer->busy_lanes & open_lanes(peer)) || !list_empty(&peer->ready_node))
		return false;
	refcount_inc(&peer->refs);
	list_add_tail(&peer->ready_node, &peer->port->ready_peers);
	return true;
}

static void move_queue_on(struct cep_peer *peer)
{
	if (is_worth_turns(peer) && make_ready(peer))
		cep_pacing_resume(peer->port);
}

/* Returns true if the ticket holds a slot at once; otherwise cep_ticket_granted() follows. */
bool cep_pacing_enter(struct cep_peer *peer, struct list_head *ticket, unsigned int lane)
{
	struct cep_port *port = peer->port;
	bool granted;

	spin_lock(&port->lock);
	granted = !peer->busy_lanes && open_lanes(peer) & BIT(lane) && port_has_room(port);
	if (granted) {
		take_slot(peer, lane);
	} else {
		list_add_tail(ticket, &peer->lanes[lane]);
		__set_bit(lane, &peer->busy_lanes);
		move_queue_on(peer);
	}
	spin_unlock(&port->lock);
	return granted;
}

/* Learns from a step's answer or loss, and gives up @ticket's place or slot if there is one. */
void cep_pacing_settle(struct cep_peer *peer, struct list_head *ticket, unsigned int lane,
		       const struct cep_step *step)
{
	const struct cep_effects *effects = &step->out;

	spin_lock(&peer->port->lock);
	if (effects->answered)
		cep_estimate_answer(&peer->estimate, effects->asked_at, effects->unambiguous,
				    step->now);
	else if (effects->lost)
		cep_estimate_loss(&peer->estimate, step->policy, effects->asked_at, step->now);

	if (ticket && list_empty(ticket))
		free_slot(peer, lane);
	else if (ticket)
		list_del_init(ticket);
	move_queue_on(peer);
	spin_unlock(&peer->port->lock);
}

/* A lane's bit may outlive its last ticket; it is cleared here. */
static struct list_head *next_ticket(struct cep_peer *peer)
{
	struct list_head *ticket = NULL;
	unsigned long lanes;
	unsigned int lane;

	while (!ticket && (lanes = peer->busy_lanes & open_lanes(peer))) {
		lane = find_next_bit(&lanes, CEP_LANES, peer->next_lane);
		if (lane == CEP_LANES)
			lane = __ffs(lanes);
		if (!list_empty(&peer->lanes[lane])) {
			ticket = peer->lanes[lane].next;
			list_del_init(ticket);
			take_slot(peer, lane);
			peer->next_lane = (lane + 1) % CEP_LANES;
		}
		if (list_empty(&peer->lanes[lane]))
			__clear_bit(lane, &peer->busy_lanes);
	}
	return ticket;
}

static bool grant_one(struct cep_port *port, bool flushing)
{
	struct list_head *ticket = NULL;
	struct cep_peer *peer = NULL;

	spin_lock_irq(&port->lock);
	if (flushing || port_has_room(port))
		peer = list_first_entry_or_null(&port->ready_peers, struct cep_peer, ready_node);
	if (peer) {
		list_del_init(&peer->ready_node);
		ticket = next_ticket(peer);
		if (ticket) {
			cep_ticket_hold(ticket);
			make_ready(peer);
		}
	}
	spin_unlock_irq(&port->lock);

	if (ticket)
		cep_ticket_granted(ticket);
	cep_peer_put(peer);
	return peer;
}

void cep_pacing_work(struct work_struct *work)
{
	struct cep_port *port = container_of(work, struct cep_port, pacing_work);
	int turns;

	for (turns = 0; turns < TURNS_PER_RUN; turns++)
		if (!grant_one(port, false))
			return;
	queue_work(cep_timer_wq, work);
}

/* At removal, when the lanes are empty but their destinations may still stand in line. */
void cep_pacing_flush(struct cep_port *port)
{
	while (grant_one(port, true))
		cond_resched();
	cancel_work_sync(&port->pacing_work);
}
