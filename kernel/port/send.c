// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Posting MADs, and the address handles that they need. A send that cannot be
 * made is counted and otherwise treated as lost on the wire.
 */
#include <linux/delay.h>
#include <linux/sched/mm.h>
#include <linux/wait_bit.h>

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

/* A resend that waits for a handle of its own. Its sender and the port's queue each hold it. */
struct cep_resend {
	struct list_head node;
	struct ib_mad_send_buf *buf;	/* NULL once posted or cancelled */
	struct cep_peer *peer;
	refcount_t refs;
	u32 flow_label;
	u8 kind;
};

/*
 * What a send buffer's context slots hold. ib_mad fixes a buffer's P_Key index and QP when it
 * makes it, so its kind is that index plus 1; or 0, never to be used again.
 */
enum { SLOT_HANDLE, SLOT_KIND };

static atomic_t dead_handles;

static unsigned long kind_of(const struct ib_mad_send_buf *buf)
{
	return (unsigned long)buf->context[SLOT_KIND];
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
	/* Drivers have no one errno for having run out. A resend can do without. */
	if (IS_ERR(handle->ah) && !flow_label && PTR_ERR(handle->ah) != -EADDRNOTAVAIL &&
	    (cep_peers_drop_handles(port) || atomic_read(&dead_handles))) {
		cep_handles_wait_for_dead();
		handle->ah = create_ah(peer, flow_label);
	}
	if (IS_ERR(handle->ah)) {
		kfree(handle);
		return NULL;
	}
	refcount_set(&handle->refs, 1);
	atomic_inc(&port->handles);
	return handle;
}

struct cep_handle *cep_handle_get(struct cep_handle *handle)
{
	refcount_inc(&handle->refs);
	return handle;
}

void cep_handle_put(struct cep_port *port, struct cep_handle *handle)
{
	if (!handle || !refcount_dec_and_test(&handle->refs))
		return;
	atomic_inc(&dead_handles);
	if (llist_add(&handle->dead, &port->dead_handles))
		queue_work(cep_address_wq, &port->handle_work);
}

/* Not for long: the caller may hold the RTNL, or be the only worker to be had. */
void cep_handles_wait_for_dead(void)
{
	wait_var_event_timeout(&dead_handles, !atomic_read(&dead_handles), HZ / 10);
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

static void release(struct cep_port *port, struct ib_mad_send_buf *buf, bool reusable)
{
	lockdep_assert_held(&port->lock);
	port->sends--;
	if (!reusable || !kind_of(buf) || port->closed ||
	    port->nr_spare_buffers == SPARE_BUFFERS_MAX) {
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
	buf->context[SLOT_HANDLE] = cep_handle_get(handle);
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
	cep_handle_put(port, wc->send_buf->context[SLOT_HANDLE]);
	spin_lock_irqsave(&port->lock, flags);
	port->posted--;
	release(port, wc->send_buf, wc->status == IB_WC_SUCCESS);
	cep_pacing_resume(port);
	spin_unlock_irqrestore(&port->lock, flags);
}

/* Posts the oldest parked send, or drops it if no handle could be made. False if none is left. */
bool cep_send_parked(struct cep_peer *peer, struct cep_handle *handle)
{
	struct ib_mad_send_buf *buf = dequeue(&peer->parked_sends);

	lockdep_assert_held(&peer->port->lock);
	if (buf)
		post(peer->port, buf, handle);
	return buf;
}

static void resend_put(struct cep_resend *resend)
{
	if (!refcount_dec_and_test(&resend->refs))
		return;
	cep_peer_drop(resend->peer);
	kfree(resend);
}

/* A resend takes its connection's route through the fabric, in case the shared one is broken. */
static bool queue_resend(struct cep_peer *peer, struct ib_mad_send_buf *buf, u8 kind,
			 const struct cep_envelope *envelope)
{
	struct cep_resend *resend = kmalloc(sizeof(*resend), GFP_ATOMIC | __GFP_NOWARN);
	struct cep_port *port = peer->port;

	if (!resend)
		return false;
	resend->buf = buf;
	resend->peer = cep_peer_hold(peer);
	resend->flow_label = envelope->flow_label;
	resend->kind = kind;
	refcount_set(&resend->refs, 2);
	list_add_tail(&resend->node, &port->resends);
	port->nr_resends++;
	queue_work(cep_address_wq, &port->handle_work);
	*envelope->detour = resend;
	return true;
}

/* Afterwards it has left or never will; returns true for never. Drops the sender's reference. */
bool cep_resend_cancel(struct cep_resend *resend)
{
	struct cep_port *port = resend->peer->port;
	bool cancelled;

	spin_lock(&port->lock);
	cancelled = resend->buf;
	if (cancelled)
		release(port, resend->buf, true);
	resend->buf = NULL;
	spin_unlock(&port->lock);
	resend_put(resend);
	return cancelled;
}

static bool resend_one(struct cep_port *port)
{
	struct cep_handle *handle = NULL;
	struct cep_resend *resend;

	spin_lock_irq(&port->lock);
	resend = list_first_entry_or_null(&port->resends, struct cep_resend, node);
	if (resend) {
		list_del(&resend->node);
		port->nr_resends--;
	}
	spin_unlock_irq(&port->lock);
	if (!resend)
		return false;

	if (READ_ONCE(resend->buf))
		handle = cep_handle_create(resend->peer, resend->flow_label);
	spin_lock_irq(&port->lock);
	if (resend->buf) {
		cep_count(port, sent[resend->kind]);
		cep_count(port, resent[resend->kind]);
		post(port, resend->buf, handle ?: resend->peer->handle);
	}
	resend->buf = NULL;
	spin_unlock_irq(&port->lock);
	cep_handle_put(port, handle);
	resend_put(resend);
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
			if (atomic_dec_and_test(&dead_handles))
				wake_up_var(&dead_handles);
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
	if (kind_of(buf) != kind) {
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
	if (envelope->remote_qpn == CEP_CM_QPN)
		kind = pkey_index + 1;
	buf = blank_buffer(port, kind) ?:
	      ib_create_send_mad(port->agent, envelope->remote_qpn, pkey_index, 0, IB_MGMT_MAD_HDR,
				 IB_MGMT_MAD_DATA, GFP_ATOMIC | __GFP_NOWARN, IB_MGMT_BASE_VERSION);
	if (IS_ERR(buf))
		return buf;
	buf->context[SLOT_KIND] = (void *)kind;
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
	bool ready;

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
	cep_peer_check(peer);
	ready = peer->handle && !peer->parked_sends.length;
	if (ready && envelope->detour && peer->key.global &&
	    queue_resend(peer, buf, msg->kind, envelope))
		goto out;

	cep_count_message(port, msg, sent);
	if (envelope->resend)
		cep_count(port, resent[msg->kind]);
	if (ready) {
		post(port, buf, peer->handle);
	} else {
		enqueue(&peer->parked_sends, buf);
		cep_peer_prepare(peer);
	}
out:
	spin_unlock_irqrestore(&port->lock, flags);
}

static bool is_backed_up(const struct cep_peer *peer)
{
	const struct cep_port *port = peer->port;

	return READ_ONCE(port->posted) + READ_ONCE(port->nr_resends) >= THROTTLE_SENDS ||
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
