// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Posting MADs, and the address handles that they need. A send that cannot be
 * made is counted and otherwise treated as lost on the wire.
 */
#include <linux/bitfield.h>
#include <linux/delay.h>
#include <linux/sched/mm.h>

#include "gid.h"
#include "trace.h"

#define PORT_SENDS_MAX		16384
#define PORT_SENDS_RESERVED	4096	/* of them, for destinations that have a handle */
#define PEER_SENDS_MAX		2048	/* while it has no handle */
#define SPARE_BUFFERS_MAX	128
#define THROTTLE_SENDS		256
#define THROTTLE_MS		2000
#define NEXT_HOP_PATIENCE	(HZ / 4)	/* a slower one is probably dead */

/* Shared by a destination and its sends in flight. Any context may drop the last reference. */
struct cep_handle {
	struct ib_ah *ah;
	refcount_t refs;
	struct llist_node dead;
};

/* What a send buffer's context slots hold. */
enum { SLOT_OWNER, SLOT_NUMBERS };

/* ib_mad fixes a buffer's P_Key index and QP when it makes it. */
#define NUMBER_KIND		GENMASK(10, 0)	/* the index plus 1; or 0, never to be used again */
#define NUMBER_FLOW_LABEL	GENMASK(30, 11)

static unsigned long numbers_of(const struct ib_mad_send_buf *buf)
{
	return (unsigned long)buf->context[SLOT_NUMBERS];
}

static struct ib_ah *create_ah(struct cep_peer *peer, u32 flow_label)
{
	const struct ib_gid_attr *source = NULL;
	struct cep_port *port = peer->port;
	struct rdma_ah_attr attr;
	struct ib_ah *ah;

	spin_lock_irq(&port->lock);
	cep_peer_ah_attr(peer, flow_label, &attr);
	spin_unlock_irq(&port->lock);

	if (port->roce) {
		source = cep_gid_of_source(peer);
		if (!source)
			return ERR_PTR(-EADDRNOTAVAIL);
		attr.grh.sgid_attr = source;
		attr.grh.sgid_index = source->index;
	}
	ah = rdma_create_ah(port->agent->qp->pd, &attr, RDMA_CREATE_AH_SLEEPABLE);
	if (source)
		rdma_put_gid_attr(source);
	return ah;
}

struct cep_handle *cep_handle_create(struct cep_peer *peer, u32 flow_label)
{
	struct cep_handle *handle = kmalloc(sizeof(*handle), GFP_KERNEL);
	struct cep_port *port = peer->port;

	if (!handle)
		return NULL;
	handle->ah = create_ah(peer, flow_label);
	if (IS_ERR(handle->ah)) {
		kfree(handle);
		return NULL;
	}
	refcount_set(&handle->refs, 1);
	atomic_inc(&port->handles);
	return handle;
}

void cep_handle_put(struct cep_port *port, struct cep_handle *handle)
{
	if (handle && refcount_dec_and_test(&handle->refs) &&
	    llist_add(&handle->dead, &port->dead_handles))
		queue_work(cep_address_wq, &port->handle_work);
}

static void enqueue(struct cep_send_queue *queue, struct ib_mad_send_buf *buf)
{
	if (queue->length++)
		queue->last->next = buf;
	else
		queue->first = buf;
	queue->last = buf;
}

static struct ib_mad_send_buf *dequeue(struct cep_send_queue *queue)
{
	struct ib_mad_send_buf *buf = queue->first;

	if (buf) {
		queue->first = buf->next;
		queue->length--;
		buf->next = NULL;
	}
	return buf;
}

static struct ib_mad_send_buf *take_spare(struct cep_port *port)
{
	struct ib_mad_send_buf *buf = port->spare_buffers;

	if (buf) {
		port->spare_buffers = buf->next;
		port->nr_spare_buffers--;
		buf->next = NULL;
	}
	return buf;
}

static void release(struct cep_port *port, struct ib_mad_send_buf *buf, bool sent)
{
	lockdep_assert_held(&port->lock);
	port->sends--;
	if (!sent || port->closed || port->nr_spare_buffers == SPARE_BUFFERS_MAX ||
	    !FIELD_GET(NUMBER_KIND, numbers_of(buf))) {
		ib_free_send_mad(buf);
		return;
	}
	buf->next = port->spare_buffers;
	port->spare_buffers = buf;
	port->nr_spare_buffers++;
}

static void post(struct cep_port *port, struct ib_mad_send_buf *buf, struct cep_handle *handle)
{
	if (!handle) {
		cep_count(port, dropped[CEP_DROP_NO_ROUTE]);
		release(port, buf, false);
		return;
	}
	refcount_inc(&handle->refs);
	buf->context[SLOT_OWNER] = handle;
	buf->ah = handle->ah;
	if (ib_post_send_mad(buf, NULL)) {
		cep_count(port, dropped[CEP_DROP_SEND_FAILED]);
		cep_handle_put(port, handle);
		release(port, buf, false);
		return;
	}
	port->posted++;
}

void cep_send_done(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	struct cep_port *port = agent->context;
	unsigned long flags;

	if (wc->status != IB_WC_SUCCESS)
		cep_count(port, dropped[CEP_DROP_SEND_FAILED]);
	cep_handle_put(port, wc->send_buf->context[SLOT_OWNER]);
	spin_lock_irqsave(&port->lock, flags);
	port->posted--;
	release(port, wc->send_buf, wc->status == IB_WC_SUCCESS);
	cep_pacing_resume(port);
	spin_unlock_irqrestore(&port->lock, flags);
}

/* Posts the oldest parked send, or drops it if no handle could be made. False if none is left. */
bool cep_send_parked(struct cep_peer *peer)
{
	struct ib_mad_send_buf *buf = dequeue(&peer->parked_sends);

	lockdep_assert_held(&peer->port->lock);
	if (buf)
		post(peer->port, buf, peer->handle);
	return buf;
}

/* A resend takes its connection's route through the fabric, in case the shared one is broken. */
static bool resend_one(struct cep_port *port)
{
	struct ib_mad_send_buf *buf;
	struct cep_handle *handle;
	struct cep_peer *peer;

	spin_lock_irq(&port->lock);
	buf = dequeue(&port->resends);
	spin_unlock_irq(&port->lock);
	if (!buf)
		return false;

	peer = buf->context[SLOT_OWNER];
	handle = cep_handle_create(peer, FIELD_GET(NUMBER_FLOW_LABEL, numbers_of(buf)));
	spin_lock_irq(&port->lock);
	post(port, buf, handle);
	spin_unlock_irq(&port->lock);
	cep_handle_put(port, handle);
	cep_peer_put(peer);
	return true;
}

void cep_handle_work(struct work_struct *work)
{
	struct cep_port *port = container_of(work, struct cep_port, handle_work);
	unsigned int noio = memalloc_noio_save();
	struct cep_handle *handle, *next;

	do {
		llist_for_each_entry_safe(handle, next, llist_del_all(&port->dead_handles), dead) {
			rdma_destroy_ah(handle->ah, RDMA_DESTROY_AH_SLEEPABLE);
			atomic_dec(&port->handles);
			kfree(handle);
		}
		cond_resched();
	} while (resend_one(port));
	memalloc_noio_restore(noio);
}

static bool has_room(const struct cep_peer *peer)
{
	unsigned int limit = PORT_SENDS_MAX - (peer->handle ? 0 : PORT_SENDS_RESERVED);

	return peer->port->sends < limit && peer->parked_sends.length < PEER_SENDS_MAX;
}

/* The subnet manager may have moved the P_Key, and given its slot to another partition. */
static int find_pkey_index(const struct cep_port *port, const struct cep_envelope *envelope)
{
	u16 index = envelope->pkey_index, pkey;

	if (port->roce || !envelope->pkey ||
	    (!ib_get_cached_pkey(port->device, port->num, index, &pkey) && pkey == envelope->pkey))
		return index;
	return ib_find_cached_pkey(port->device, port->num, envelope->pkey, &index) ?: index;
}

static struct ib_mad_send_buf *blank_buffer(struct cep_port *port, unsigned long kind)
{
	struct ib_mad_send_buf *buf = take_spare(port);

	if (!buf)
		return NULL;
	if (FIELD_GET(NUMBER_KIND, numbers_of(buf)) != kind) {
		ib_free_send_mad(buf);
		return NULL;
	}
	memset(buf->mad, 0, CEP_MAD_SIZE);
	return buf;
}

static struct ib_mad_send_buf *build(struct cep_port *port, const struct cep_msg *msg,
				     const struct cep_envelope *envelope)
{
	int pkey_index = find_pkey_index(port, envelope);
	struct ib_mad_send_buf *buf;
	unsigned long kind = 0;

	if (pkey_index < 0)
		return ERR_PTR(-EADDRNOTAVAIL);
	if (envelope->remote_qpn == CEP_CM_QPN && pkey_index < FIELD_MAX(NUMBER_KIND))
		kind = pkey_index + 1;
	buf = blank_buffer(port, kind) ?:
	      ib_create_send_mad(port->agent, envelope->remote_qpn, pkey_index, 0, IB_MGMT_MAD_HDR,
				 IB_MGMT_MAD_DATA, GFP_ATOMIC | __GFP_NOWARN, IB_MGMT_BASE_VERSION);
	if (IS_ERR(buf))
		return buf;
	buf->context[SLOT_NUMBERS] = (void *)(kind |
					      FIELD_PREP(NUMBER_FLOW_LABEL, envelope->flow_label));
	port->sends++;
	cep_encode(buf->mad, msg);
	return buf;
}

void cep_send(struct cep_peer *peer, const struct cep_msg *msg,
	      const struct cep_envelope *envelope)
{
	struct cep_port *port = peer->port;
	struct ib_mad_send_buf *buf = ERR_PTR(-ENOBUFS);
	unsigned long flags;

	spin_lock_irqsave(&port->lock, flags);
	if (!port->closed && has_room(peer))
		buf = build(port, msg, envelope);
	if (IS_ERR(buf)) {
		cep_count(port, dropped[PTR_ERR(buf) == -EADDRNOTAVAIL ? CEP_DROP_NO_ROUTE :
									 CEP_DROP_NO_ROOM]);
		/* So that the resend can use the reserve, however much waits for dead addresses. */
		if (!port->closed && !peer->handle)
			cep_peer_prepare(peer);
		goto out;
	}
	trace_cep_send(peer, msg, envelope->resend);
	cep_count_message(port, msg, sent);
	if (envelope->resend)
		cep_count(port, resent[msg->kind]);

	cep_peer_check(peer);
	if (!peer->handle || peer->parked_sends.length) {
		enqueue(&peer->parked_sends, buf);
		cep_peer_prepare(peer);
	} else if (envelope->flow_label && peer->key.sgid_attr) {
		refcount_inc(&peer->refs);
		buf->context[SLOT_OWNER] = peer;
		enqueue(&port->resends, buf);
		queue_work(cep_address_wq, &port->handle_work);
	} else {
		post(port, buf, peer->handle);
	}
out:
	spin_unlock_irqrestore(&port->lock, flags);
}

static bool is_backed_up(const struct cep_peer *peer)
{
	const struct cep_port *port = peer->port;

	return READ_ONCE(port->posted) + READ_ONCE(port->resends.length) >= THROTTLE_SENDS ||
	       (READ_ONCE(peer->parked_sends.length) >= THROTTLE_SENDS &&
		time_before(jiffies, READ_ONCE(peer->prepared_at) + NEXT_HOP_PATIENCE));
}

/* For removal and shutdown, which send in bulk. Returns false if the adapter has stalled. */
bool cep_send_throttle(const struct cep_peer *peer)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(THROTTLE_MS);

	while (is_backed_up(peer)) {
		if (time_after(jiffies, deadline))
			return false;
		fsleep(USEC_PER_MSEC);
	}
	return true;
}

static bool is_any_port_sending(void)
{
	struct cep_port *port;
	bool sending = false;
	unsigned long index;

	rcu_read_lock();
	cep_for_each_served_port(index, port)
		sending |= READ_ONCE(port->sends) > 0;
	rcu_read_unlock();
	return sending;
}

/* For shutdown, which stops the adapters next. */
void cep_send_drain_all(void)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(THROTTLE_MS);

	while (is_any_port_sending() && time_before(jiffies, deadline))
		fsleep(USEC_PER_MSEC);
}

/* Each buffer holds the port's MAD agent. */
void cep_send_stop(struct cep_port *port)
{
	spin_lock_irq(&port->lock);
	port->closed = true;
	while (port->spare_buffers)
		ib_free_send_mad(take_spare(port));
	spin_unlock_irq(&port->lock);
}
