// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/etherdevice.h>
#include <linux/sched/mm.h>
#include <linux/wait_bit.h>

#include "counters.h"
#include "dest_active.h"
#include "next_hop.h"
#include "resolve.h"

#define RESOLVE_TIMEOUT		HZ		/* then what is parked is let go, or dropped */
#define RETRY_INTERVAL		(HZ / 4)	/* for requests, if there was no route at all */
#define DEST_PARKED_MAX		2048
#define PORT_PARKED_MAX		8192

static void resolution_work(struct work_struct *work);

static void set_awaiting_ah(struct cep_dest *dest, bool awaiting)
{
	struct cep_resolution *resolution = &dest->active->resolution;

	dest->port->mads.awaiting_ah += awaiting - resolution->awaiting_ah;
	resolution->awaiting_ah = awaiting;
	if (!awaiting)
		cep_mad_wake_pacer(dest->port);
}

/* The destination is active, and the port's lock is held. */
void cep_dest_resolve(struct cep_dest *dest)
{
	struct cep_resolution *resolution = &dest->active->resolution;

	lockdep_assert_held(&dest->port->lock);
	if (resolution->under_way)
		return;
	if (!resolution->waiter.work.work.func)
		cep_waiter_init(&resolution->waiter, resolution_work);
	resolution->under_way = true;
	resolution->deadline = jiffies + RESOLVE_TIMEOUT;
	if (dest->hop.known)
		set_awaiting_ah(dest, true);
	dest->port->dests.nr_resolving++;
	cep_dest_hold(dest);
	cep_waiter_start(&resolution->waiter);
}

/* Returns a reference, or NULL. */
static struct cep_ah *get_ah(struct cep_dest *dest, enum cep_ah_effort effort)
{
	struct cep_port *port = dest->port;
	struct cep_ah *ah;
	u8 serial;

	spin_lock_irq(&port->lock);
	serial = dest->hop.serial;
	ah = cep_dest_ah(dest);
	if (ah)
		cep_ah_get(ah);
	spin_unlock_irq(&port->lock);
	if (ah)
		return ah;

	ah = cep_dest_create_ah(dest, 0, effort);
	spin_lock_irq(&port->lock);
	if (ah && serial == dest->hop.serial && cep_dest_activate(dest))
		cep_ah_cache(port, &dest->active->cached, ah);
	spin_unlock_irq(&port->lock);
	return ah;
}

/*
 * Does at once what takes no time, so that the first message needs no worker. Call inside
 * an RCU read section that has seen the port open, with no lock held.
 */
void cep_dest_prepare(struct cep_dest *dest)
{
	struct cep_port *port = dest->port;
	struct cep_watch unused;
	bool known, lacks_ah;

	spin_lock_irq(&port->lock);
	known = dest->hop.known;
	lacks_ah = !cep_dest_ah(dest);
	if (dest->active && dest->active->resolution.under_way) {
		known = true;
		lacks_ah = false;
	}
	spin_unlock_irq(&port->lock);

	if ((known || !cep_dest_find_next_hop(dest, &unused)) && lacks_ah &&
	    READ_ONCE(port->ahs.quick))
		cep_ah_put(port, get_ah(dest, CEP_AH_ATOMIC));
}

/* The same for one that has been idle, during which its next hop may have changed. */
void cep_dest_revive(struct cep_dest *dest)
{
	spin_lock_irq(&dest->port->lock);
	cep_dest_check(dest);
	spin_unlock_irq(&dest->port->lock);
	cep_dest_prepare(dest);
}

static bool must_park(const struct cep_dest *dest, const struct cep_packet *packet)
{
	/* One that is replayed finds a new destination if the old has lost its source meanwhile. */
	if (packet->replayed)
		return !dest->hop.known && is_zero_ether_addr(dest->hop.dmac);
	return !dest->hop.known || (dest->active && dest->active->resolution.replaying);
}

/* Returns true if the packet has been parked, or dropped for want of room. */
bool cep_dest_park(struct cep_dest *dest, struct cep_packet *packet)
{
	struct cep_port *port = dest->port;
	struct cep_resolution *resolution;
	bool park;

	if (!port->roce)
		return false;

	spin_lock_irq(&port->lock);
	park = must_park(dest, packet);
	resolution = park && cep_dest_activate(dest) ? &dest->active->resolution : NULL;
	if (resolution && resolution->nr_receives < DEST_PARKED_MAX &&
	    port->dests.nr_parked < PORT_PARKED_MAX) {
		/* Borrowed from ib_mad's list of segments; unpark() gives it back. */
		list_move_tail(&packet->recv->recv_buf.list, &resolution->receives);
		packet->recv = NULL;
		resolution->replaying = true;
		resolution->nr_receives++;
		port->dests.nr_parked++;
		cep_dest_resolve(dest);
	} else if (park) {
		cep_packet_drop(packet, CEP_DROP_NO_ROOM);
	}
	spin_unlock_irq(&port->lock);
	return park;
}

static struct ib_mad_recv_wc *unpark(struct cep_dest *dest)
{
	struct cep_resolution *resolution = &dest->active->resolution;
	struct ib_mad_recv_wc *recv = list_first_entry(&resolution->receives, struct ib_mad_recv_wc,
						       recv_buf.list);

	list_move(&recv->recv_buf.list, &recv->rmpp_list);
	resolution->nr_receives--;
	dest->port->dests.nr_parked--;
	return recv;
}

static void finish(struct cep_dest *dest, struct cep_ah *ah, bool restart)
{
	struct cep_resolution *resolution = &dest->active->resolution;

	cep_ah_put(dest->port, ah);
	resolution->replaying = resolution->nr_receives;
	resolution->under_way = false;
	resolution->restarted = restart;
	/* If the next hop is still unknown, the first grant starts another resolution. */
	if (cep_window_has_waiters(&dest->active->pacing.window))
		cep_dest_make_ready(dest);
	set_awaiting_ah(dest, false);
	/* Before the count drops, since removal reads it without the lock. */
	if (restart)
		cep_dest_resolve(dest);
	dest->port->dests.nr_resolving--;
}

/* One step of emptying the queues. Returns false when that is over, having put @ah. */
static bool release_one(struct cep_dest *dest, struct cep_ah *ah, bool reachable)
{
	struct cep_resolution *resolution = &dest->active->resolution;
	struct cep_port *port = dest->port;
	struct ib_mad_recv_wc *recv = NULL;
	bool outdated, more;

	spin_lock_irq(&port->lock);
	/* Some messages are sent only once, so start over; but not twice, or none might leave. */
	outdated = ah && (!cep_dest_ah(dest) || !dest->hop.known) && resolution->sends.length &&
		   !resolution->restarted;
	more = !outdated && (resolution->sends.length || resolution->nr_receives);
	if (!more)
		finish(dest, ah, outdated);
	else if (resolution->sends.length)
		cep_mad_post(port, cep_mad_dequeue(&resolution->sends), ah);
	else
		recv = unpark(dest);
	spin_unlock_irq(&port->lock);

	if (recv && reachable) {
		cep_packet_replay(port, recv);
	} else if (recv) {
		cep_count(port, dropped[CEP_DROP_NO_ROUTE]);
		ib_free_recv_mad(recv);
	}
	return more;
}

/* How long to sleep after @err; zero to give up. */
static long time_to_wait(const struct cep_dest *dest, int err)
{
	const struct cep_resolution *resolution = &dest->active->resolution;
	long left = max_t(long, resolution->deadline - jiffies, 0);

	if (READ_ONCE(dest->port->closing))
		return 0;
	if (err == -EHOSTUNREACH || err == -EXFULL || err == -ECOMM)
		return left;
	return resolution->sends.length || resolution->nr_receives ? 0 :
	       min_t(long, left, RETRY_INTERVAL);
}

/* Returns -EAGAIN if the work will run again. */
static int await_next_hop(struct cep_dest *dest)
{
	struct cep_watch watch;
	int err = READ_ONCE(dest->hop.known) ? 0 : cep_dest_find_next_hop(dest, &watch);
	long timeout;

	spin_lock_irq(&dest->port->lock);
	timeout = err && !dest->hop.known ? time_to_wait(dest, err) : 0;
	if (timeout) {
		cep_waiter_sleep(&dest->active->resolution.waiter, watch, timeout);
		err = -EAGAIN;
	} else if (err && (dest->hop.known || cep_dest_keep_last_hop(dest))) {
		err = 0;
	}
	set_awaiting_ah(dest, !err);
	spin_unlock_irq(&dest->port->lock);
	return err;
}

static void resolution_work(struct work_struct *work)
{
	struct cep_dest_active *active = container_of(work, struct cep_dest_active,
						      resolution.waiter.work.work);
	unsigned int noio = memalloc_noio_save();
	struct cep_dest *dest = active->dest;
	struct cep_ah *ah;
	int err;

	cep_waiter_awake(&active->resolution.waiter);
	err = await_next_hop(dest);
	if (err == -EAGAIN)
		goto out;

	ah = err ? NULL : get_ah(dest, CEP_AH_EVICT);
	while (release_one(dest, ah, !err))
		cond_resched();

	/* Orders the count's change before the test for a waiter in port_close(). */
	smp_mb();
	wake_up_var(&dest->port->dests.nr_resolving);
	cep_dest_drop(dest);
out:
	memalloc_noio_restore(noio);
}
