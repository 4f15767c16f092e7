// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Getting a destination ready, away from the receive path: find the next hop,
 * make the address handle, then let go whatever was parked meanwhile.
 */
#include <linux/etherdevice.h>
#include <linux/sched/mm.h>
#include <linux/wait_bit.h>

#include "gid.h"

#define RESOLVE_TIMEOUT_MS	1000
#define PEER_PARKED_MAX		2048
#define PORT_PARKED_MAX		8192
#define NOT_ASKED		1	/* in resolution_status */

static void note_generations(struct cep_peer *peer)
{
	peer->generation = atomic_read(&peer->port->generation);
	peer->neighbour_generation = atomic_read(&peer->port->neighbour_generation);
	peer->prepared_at = jiffies;
}

void cep_peer_prepare(struct cep_peer *peer)
{
	lockdep_assert_held(&peer->port->lock);
	if (peer->preparing)
		return;
	peer->preparing = true;
	peer->resolution_status = NOT_ASKED;
	peer->port->nr_preparing++;
	cep_peer_hold(peer);
	note_generations(peer);
	queue_work(cep_address_wq, &peer->work);
}

/* The caller has just resolved the next hop itself. */
void cep_peer_seed(struct cep_peer *peer, const u8 *dmac, u8 hop_limit)
{
	unsigned long flags;

	spin_lock_irqsave(&peer->port->lock, flags);
	if (!peer->resolved || memcmp(peer->dmac, dmac, ETH_ALEN)) {
		cep_peer_forget(peer);
		memcpy(peer->dmac, dmac, ETH_ALEN);
		peer->hop_limit = hop_limit ?: peer->hop_limit;
		/* Not twice running: only a resolution tells whether a router is in between. */
		peer->resolved = !peer->seeded;
		peer->seeded = true;
		peer->unconfirmed = false;
		peer->routed = true;
		note_generations(peer);
	}
	spin_unlock_irqrestore(&peer->port->lock, flags);
}

/* Returns true if the packet has been parked, or dropped for want of room. */
bool cep_peer_park(struct cep_peer *peer, struct cep_packet *packet)
{
	struct cep_port *port = peer->port;
	bool park;

	if (packet->replayed || !port->roce)
		return false;

	spin_lock_irq(&port->lock);
	park = !peer->resolved || peer->replaying;
	if (park && (peer->nr_parked >= PEER_PARKED_MAX || port->nr_parked >= PORT_PARKED_MAX)) {
		cep_packet_drop(packet, CEP_DROP_NO_ROOM);
	} else if (park) {
		/* Borrowed from ib_mad's list of segments; unpark() gives it back. */
		list_move_tail(&packet->recv->recv_buf.list, &peer->parked_receives);
		packet->recv = NULL;
		peer->replaying = true;
		peer->nr_parked++;
		port->nr_parked++;
		cep_peer_prepare(peer);
	}
	spin_unlock_irq(&port->lock);
	return park;
}

static struct ib_mad_recv_wc *unpark(struct cep_peer *peer)
{
	struct ib_mad_recv_wc *recv = list_first_entry_or_null(&peer->parked_receives,
							       struct ib_mad_recv_wc,
							       recv_buf.list);

	if (recv) {
		list_move(&recv->recv_buf.list, &recv->rmpp_list);
		peer->nr_parked--;
		peer->port->nr_parked--;
	}
	return recv;
}

static void resolution_done(int status, struct sockaddr *source, struct rdma_dev_addr *addr,
			    void *context)
{
	struct cep_peer *peer = context;

	peer->resolution_status = status;
	queue_work(cep_address_wq, &peer->work);
}

/* Returns true if resolution_done() will follow. */
static bool ask_for_next_hop(struct cep_peer *peer)
{
	struct sockaddr_in6 source, destination;
	union ib_gid dgid;
	int err;

	memcpy(dgid.raw, peer->key.dgid, sizeof(dgid.raw));
	peer->resolution = (struct rdma_dev_addr){
		.net = &init_net,
		.sgid_attr = cep_gid_of_source(peer),	/* put by make_handle() */
		.hoplimit = 1,
	};
	if (!peer->resolution.sgid_attr) {
		peer->resolution_status = -EADDRNOTAVAIL;
		return false;
	}
	WRITE_ONCE(peer->sgid_index, peer->resolution.sgid_attr->index);
	if (peer->link == CEP_LINK_ROCE_V1 && rdma_link_local_addr((struct in6_addr *)&dgid)) {
		rdma_get_ll_mac((struct in6_addr *)&dgid, peer->resolution.dst_dev_addr);
		peer->resolution_status = 0;
		return false;
	}
	rdma_gid2ip((struct sockaddr *)&source, &peer->resolution.sgid_attr->gid);
	rdma_gid2ip((struct sockaddr *)&destination, &dgid);
	err = rdma_resolve_ip((struct sockaddr *)&source, (struct sockaddr *)&destination,
			      &peer->resolution, RESOLVE_TIMEOUT_MS, resolution_done, true, peer);
	if (err)
		peer->resolution_status = err;
	return !err;
}

/* Linux keeps a connection's next hop for good, so its users survive a failing neighbour table. */
static bool can_use_last_hop(const struct cep_peer *peer)
{
	return (peer->resolution_status == -ETIMEDOUT || peer->resolution_status == -ENODEV) &&
	       !is_zero_ether_addr(peer->dmac);
}

static void take_next_hop(struct cep_peer *peer)
{
	if (!peer->resolution_status) {
		ether_addr_copy(peer->dmac, peer->resolution.dst_dev_addr);
		peer->hop_limit = peer->resolution.hoplimit;
		peer->routed = peer->resolution.network != RDMA_NETWORK_IB;
		peer->resolved = true;
		peer->seeded = false;
		peer->unconfirmed = false;
	} else if (can_use_last_hop(peer)) {
		peer->resolution_status = 0;
		peer->resolved = true;
		peer->unconfirmed = true;
	}
}

/* Returns a reference, or NULL. */
static struct cep_handle *make_handle(struct cep_peer *peer)
{
	struct cep_port *port = peer->port;
	struct cep_handle *handle;
	u8 dmac[ETH_ALEN];

	if (peer->resolution.sgid_attr)
		rdma_put_gid_attr(peer->resolution.sgid_attr);
	peer->resolution.sgid_attr = NULL;

	spin_lock_irq(&port->lock);
	take_next_hop(peer);
	memcpy(dmac, peer->dmac, ETH_ALEN);
	spin_unlock_irq(&port->lock);

	handle = peer->resolution_status < 0 ? NULL : cep_handle_create(peer, 0);

	spin_lock_irq(&port->lock);
	/* The next hop may have been forgotten or replaced meanwhile. */
	if (handle && peer->resolved && !memcmp(dmac, peer->dmac, ETH_ALEN))
		cep_peer_set_handle(peer, handle);
	spin_unlock_irq(&port->lock);
	return handle;
}

/* One step of emptying the queues. Returns false when the job is over, having put @handle. */
static bool release_one(struct cep_peer *peer, struct cep_handle *handle)
{
	struct cep_port *port = peer->port;
	struct ib_mad_recv_wc *recv = NULL;
	bool reachable, overtaken, more;

	spin_lock_irq(&port->lock);
	reachable = peer->resolution_status >= 0;
	/*
	 * A change has outdated the new handle. Some messages are sent only once, so start
	 * over; but not twice, or constant change would let nothing out.
	 */
	overtaken = handle && !peer->handle && peer->parked_sends.length && !peer->restarted;
	more = !overtaken;
	if (more && !cep_send_parked(peer, handle)) {
		recv = unpark(peer);
		more = recv;
	}
	if (!more) {
		peer->replaying = peer->nr_parked;
		peer->preparing = false;
		peer->restarted = overtaken;
		cep_handle_put(port, handle);
		/* Before the count drops, since port_close() reads it without the lock. */
		if (overtaken)
			cep_peer_prepare(peer);
		port->nr_preparing--;
	}
	spin_unlock_irq(&port->lock);

	if (recv && reachable) {
		cep_packet_replay(port, recv);
	} else if (recv) {
		cep_count(port, dropped[CEP_DROP_NO_ROUTE]);
		ib_free_recv_mad(recv);
	}
	return more;
}

void cep_peer_work(struct work_struct *work)
{
	struct cep_peer *peer = container_of(work, struct cep_peer, work);
	unsigned int noio = memalloc_noio_save();
	struct cep_port *port = peer->port;
	struct cep_handle *handle;

	if (peer->resolution_status == NOT_ASKED && !READ_ONCE(peer->resolved) &&
	    ask_for_next_hop(peer))
		goto out;

	handle = make_handle(peer);
	while (release_one(peer, handle))
		cond_resched();

	/* Orders the count's change before the test for a waiter in port_close(). */
	smp_mb();
	wake_up_var(&port->nr_preparing);
	cep_peer_drop(peer);
out:
	memalloc_noio_restore(noio);
}
