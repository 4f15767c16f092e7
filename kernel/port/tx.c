// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/delay.h>

#include "counters.h"
#include "dest_active.h"
#include "next_hop.h"
#include "resolve.h"
#include "trace.h"
#include "tx.h"

#define PORT_SENDS_MAX		16384
#define PORT_SENDS_RESERVED	4096	/* of them, for destinations that have a handle */
#define DEST_SENDS_MAX		2048	/* while it has no handle */
#define THROTTLE_SENDS		256
#define NEXT_HOP_LEFT		(3 * HZ / 4)	/* of its time; a slower one is probably dead */

static bool has_room(const struct cep_dest *dest)
{
	unsigned int limit = PORT_SENDS_MAX - (cep_dest_ah(dest) ? 0 : PORT_SENDS_RESERVED);

	return dest->port->mads.taken < limit &&
	       dest->active->resolution.sends.length < DEST_SENDS_MAX;
}

/* The subnet manager may have moved the P_Key, and given its slot to another partition. */
static int find_pkey_index(const struct cep_port *port, const struct cep_send_attr *attr)
{
	u16 index = attr->pkey_index, pkey;

	if (port->roce || !attr->pkey ||
	    (!ib_get_cached_pkey(port->device, port->num, index, &pkey) && pkey == attr->pkey))
		return index;
	return ib_find_cached_pkey(port->device, port->num, attr->pkey, &index) ?: index;
}

static struct ib_mad_send_buf *build(struct cep_dest *dest, const struct cep_msg *msg,
				     const struct cep_send_attr *attr)
{
	struct cep_port *port = dest->port;
	struct ib_mad_send_buf *buf = NULL;
	bool open = !port->mads.closed && cep_dest_activate(dest);
	int pkey_index = 0;

	if (open && has_room(dest)) {
		pkey_index = find_pkey_index(port, attr);
		if (pkey_index >= 0)
			buf = cep_mad_build(port, msg, attr->remote_qpn, pkey_index, attr->resend);
	}
	if (!IS_ERR_OR_NULL(buf))
		return buf;

	cep_count(port, dropped[pkey_index < 0 ? CEP_DROP_NO_ROUTE : CEP_DROP_NO_ROOM]);
	/* So that the next try can use the reserve, however much waits for dead addresses. */
	if (open && !cep_dest_ah(dest))
		cep_dest_resolve(dest);
	return NULL;
}

static void post_or_park(struct cep_dest *dest, struct ib_mad_send_buf *buf,
			 const struct cep_send_attr *attr)
{
	struct cep_dest_active *active = dest->active;

	dest->stats.sent++;
	dest->stats.resent += attr->resend;
	if (!active->cached.ah || !dest->hop.known || active->resolution.sends.length) {
		cep_mad_enqueue(&active->resolution.sends, buf);
		cep_dest_resolve(dest);
		return;
	}
	if (attr->retransmit && dest->key.global) {
		*attr->retransmit = cep_retransmit_queue(dest, buf, attr->flow_label);
		if (*attr->retransmit)
			return;
	}
	cep_mad_post(dest->port, buf, active->cached.ah);
}

void cep_send(struct cep_dest *dest, const struct cep_msg *msg, const struct cep_send_attr *attr)
{
	struct ib_mad_send_buf *buf;
	unsigned long flags;

	spin_lock_irqsave(&dest->port->lock, flags);
	buf = build(dest, msg, attr);
	if (buf) {
		trace_cep_send(dest, msg, attr->resend);
		cep_dest_check(dest);
		if (attr->probe && dest->hop.known)
			cep_mad_sample_backlog(dest->port, buf);
		post_or_park(dest, buf, attr);
	}
	spin_unlock_irqrestore(&dest->port->lock, flags);
}

/* For an answer that belongs to no CEP. */
void cep_send_answer(const struct cep_packet *packet, struct cep_dest *dest,
		     const struct cep_msg *answer)
{
	struct cep_send_attr attr = {
		/* Not the completion's source QP, which some drivers leave out. */
		.remote_qpn = CEP_CM_QPN,
		.pkey_index = packet->recv->wc->pkey_index,
	};

	cep_send(dest, answer, &attr);
}

static bool is_backed_up(const struct cep_dest *dest)
{
	const struct cep_resolution *resolution;
	struct cep_port *port = dest->port;
	bool backed_up;

	spin_lock_irq(&port->lock);
	resolution = dest->active ? &dest->active->resolution : NULL;
	backed_up = port->mads.posted + port->retransmits.length >= THROTTLE_SENDS ||
		    (resolution && resolution->sends.length >= THROTTLE_SENDS &&
		     time_before(jiffies, resolution->deadline - NEXT_HOP_LEFT));
	spin_unlock_irq(&port->lock);
	return backed_up;
}

/* For removal and shutdown, which send in bulk. Returns false if the adapter has stalled. */
bool cep_send_throttle(const struct cep_dest *dest)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(CEP_STALL_MS);

	while (is_backed_up(dest)) {
		if (time_after(jiffies, deadline))
			return false;
		fsleep(USEC_PER_MSEC);
	}
	return true;
}
