// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/etherdevice.h>
#include <linux/sched/mm.h>
#include <linux/wait_bit.h>

#include "counters.h"
#include "next_hop.h"
#include "resolve.h"

#define RESOLVE_TIMEOUT_MS	1000
#define DEST_PARKED_MAX		2048
#define PORT_PARKED_MAX		8192
#define NOT_ASKED		1	/* a resolution's status */

static void resolution_work(struct work_struct *work);

void cep_dest_resolve(struct cep_dest *dest)
{
	struct cep_resolution *resolution = &dest->resolution;

	lockdep_assert_held(&dest->port->lock);
	if (resolution->under_way)
		return;
	if (!resolution->work.func)
		INIT_WORK(&resolution->work, resolution_work);
	resolution->under_way = true;
	resolution->status = NOT_ASKED;
	dest->port->dests.nr_resolving++;
	cep_dest_hold(dest);
	cep_dest_note_generations(dest);
	queue_work(cep_address_wq, &resolution->work);
}

/* Returns true if the packet has been parked, or dropped for want of room. */
bool cep_dest_park(struct cep_dest *dest, struct cep_packet *packet)
{
	struct cep_resolution *resolution = &dest->resolution;
	struct cep_port *port = dest->port;
	bool park;

	if (!port->roce)
		return false;

	spin_lock_irq(&port->lock);
	/* One that is replayed finds a new destination if the old has lost its source meanwhile. */
	if (packet->replayed)
		park = !dest->hop.known && is_zero_ether_addr(dest->hop.dmac);
	else
		park = !dest->hop.known || resolution->replaying;
	if (park && (resolution->nr_receives >= DEST_PARKED_MAX ||
		     port->dests.nr_parked >= PORT_PARKED_MAX)) {
		cep_packet_drop(packet, CEP_DROP_NO_ROOM);
	} else if (park) {
		/* Borrowed from ib_mad's list of segments; unpark() gives it back. */
		list_move_tail(&packet->recv->recv_buf.list, &resolution->receives);
		packet->recv = NULL;
		resolution->replaying = true;
		resolution->nr_receives++;
		port->dests.nr_parked++;
		cep_dest_resolve(dest);
	}
	spin_unlock_irq(&port->lock);
	return park;
}

static struct ib_mad_recv_wc *unpark(struct cep_dest *dest)
{
	struct ib_mad_recv_wc *recv = list_first_entry_or_null(&dest->resolution.receives,
							       struct ib_mad_recv_wc,
							       recv_buf.list);

	if (recv) {
		list_move(&recv->recv_buf.list, &recv->rmpp_list);
		dest->resolution.nr_receives--;
		dest->port->dests.nr_parked--;
	}
	return recv;
}

static void next_hop_found(int status, struct sockaddr *source, struct rdma_dev_addr *addr,
			   void *context)
{
	struct cep_resolution *resolution = context;

	resolution->status = status;
	queue_work(cep_address_wq, &resolution->work);
}

/* Returns true if next_hop_found() will follow. */
static bool ask_for_next_hop(struct cep_dest *dest)
{
	struct cep_resolution *resolution = &dest->resolution;
	struct rdma_dev_addr *answer = &resolution->answer;
	struct sockaddr_in6 source, destination;
	union ib_gid dgid;
	int err;

	memcpy(dgid.raw, dest->key.dgid, sizeof(dgid.raw));
	*answer = (struct rdma_dev_addr){
		.net = &init_net,
		.sgid_attr = cep_dest_source_gid(dest),	/* put by make_ah() */
		.hoplimit = 1,
	};
	if (!answer->sgid_attr) {
		resolution->status = -EADDRNOTAVAIL;
		return false;
	}
	WRITE_ONCE(dest->source.gid_index, answer->sgid_attr->index);
	if (dest->source.link == CEP_LINK_ROCE_V1 &&
	    rdma_link_local_addr((struct in6_addr *)&dgid)) {
		rdma_get_ll_mac((struct in6_addr *)&dgid, answer->dst_dev_addr);
		resolution->status = 0;
		return false;
	}
	rdma_gid2ip((struct sockaddr *)&source, &answer->sgid_attr->gid);
	rdma_gid2ip((struct sockaddr *)&destination, &dgid);
	err = rdma_resolve_ip((struct sockaddr *)&source, (struct sockaddr *)&destination, answer,
			      RESOLVE_TIMEOUT_MS, next_hop_found, true, resolution);
	if (err)
		resolution->status = err;
	return !err;
}

/* Linux keeps a connection's next hop for good, so its users survive a failing neighbour table. */
static bool can_use_last_hop(const struct cep_dest *dest)
{
	int status = dest->resolution.status;

	/* Soft-RoCE would ask that table again for each packet, and stall QP1 meanwhile. */
	return (status == -ETIMEDOUT || status == -ENODEV) && !is_zero_ether_addr(dest->hop.dmac) &&
	       dest->port->device->ops.driver_id != RDMA_DRIVER_RXE;
}

static void take_next_hop(struct cep_dest *dest)
{
	struct cep_resolution *resolution = &dest->resolution;
	struct cep_next_hop *hop = &dest->hop;

	if (!resolution->status) {
		ether_addr_copy(hop->dmac, resolution->answer.dst_dev_addr);
		hop->hop_limit = resolution->answer.hoplimit;
		hop->routed = resolution->answer.network != RDMA_NETWORK_IB;
		hop->known = true;
		hop->seeded = false;
		hop->unconfirmed = false;
	} else if (can_use_last_hop(dest)) {
		resolution->status = 0;
		hop->known = true;
		hop->unconfirmed = true;
	}
}

/* Returns a reference, or NULL. */
static struct cep_ah *make_ah(struct cep_dest *dest)
{
	struct cep_resolution *resolution = &dest->resolution;
	struct cep_port *port = dest->port;
	u8 dmac[ETH_ALEN];
	struct cep_ah *ah;

	if (resolution->answer.sgid_attr)
		rdma_put_gid_attr(resolution->answer.sgid_attr);
	resolution->answer.sgid_attr = NULL;

	spin_lock_irq(&port->lock);
	take_next_hop(dest);
	memcpy(dmac, dest->hop.dmac, ETH_ALEN);
	spin_unlock_irq(&port->lock);

	ah = resolution->status < 0 ? NULL : cep_dest_create_ah(dest, 0);

	spin_lock_irq(&port->lock);
	/* The next hop may have been forgotten or replaced meanwhile. */
	if (ah && dest->hop.known && !memcmp(dmac, dest->hop.dmac, ETH_ALEN))
		cep_ah_cache(port, &dest->cached, ah);
	spin_unlock_irq(&port->lock);
	return ah;
}

static void finish(struct cep_dest *dest, struct cep_ah *ah, bool restart)
{
	struct cep_resolution *resolution = &dest->resolution;

	cep_ah_put(dest->port, ah);
	resolution->replaying = resolution->nr_receives;
	resolution->under_way = false;
	resolution->restarted = restart;
	/* Before the count drops, since removal reads it without the lock. */
	if (restart)
		cep_dest_resolve(dest);
	dest->port->dests.nr_resolving--;
}

/* One step of emptying the queues. Returns false when that is over, having put @ah. */
static bool release_one(struct cep_dest *dest, struct cep_ah *ah)
{
	struct cep_resolution *resolution = &dest->resolution;
	struct cep_port *port = dest->port;
	struct ib_mad_recv_wc *recv = NULL;
	bool reachable, outdated, more;

	spin_lock_irq(&port->lock);
	reachable = resolution->status >= 0;
	/* Some messages are sent only once, so start over; but not twice, or none might leave. */
	outdated = ah && !dest->cached.ah && resolution->sends.length && !resolution->restarted;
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

static void resolution_work(struct work_struct *work)
{
	struct cep_dest *dest = container_of(work, struct cep_dest, resolution.work);
	unsigned int noio = memalloc_noio_save();
	struct cep_ah *ah;

	if (dest->resolution.status == NOT_ASKED && !READ_ONCE(dest->hop.known) &&
	    ask_for_next_hop(dest))
		goto out;

	ah = make_ah(dest);
	while (release_one(dest, ah))
		cond_resched();

	/* Orders the count's change before the test for a waiter in port_close(). */
	smp_mb();
	wake_up_var(&dest->port->dests.nr_resolving);
	cep_dest_drop(dest);
out:
	memalloc_noio_restore(noio);
}
