// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/delay.h>

#include "counters.h"
#include "mad.h"

#define SPARE_BUFFERS_MAX	128
#define BACKLOG_FULL		256	/* half of QP1's receive buffers */

/*
 * What a send buffer's context slots hold. ib_mad fixes a buffer's P_Key index and QP when it
 * makes it, so its kind is that index plus 1; or 0, never to be used again. Until it is posted,
 * the handle's slot says how to count it.
 */
enum { SLOT_AH, SLOT_KIND };

union tally {
	struct {
		u8 kind;
		u8 reason;
		bool resend;
	};
	void *slot;
};

static unsigned long kind_of(const struct ib_mad_send_buf *buf)
{
	return (unsigned long)buf->context[SLOT_KIND];
}

void cep_mad_enqueue(struct cep_mad_queue *queue, struct ib_mad_send_buf *buf)
{
	if (queue->length++)
		queue->last->next = buf;
	else
		queue->first = buf;
	queue->last = buf;
}

struct ib_mad_send_buf *cep_mad_dequeue(struct cep_mad_queue *queue)
{
	struct ib_mad_send_buf *buf = queue->first;

	if (buf) {
		queue->first = buf->next;
		queue->length--;
		buf->next = NULL;
	}
	return buf;
}

static struct ib_mad_send_buf *take_spare(struct cep_mad_pool *pool)
{
	struct ib_mad_send_buf *buf = pool->spare;

	if (buf) {
		pool->spare = buf->next;
		pool->nr_spare--;
		buf->next = NULL;
	}
	return buf;
}

static struct ib_mad_send_buf *reuse_buffer(struct cep_mad_pool *pool, unsigned long kind)
{
	struct ib_mad_send_buf *buf = take_spare(pool);

	if (!buf)
		return NULL;
	if (kind_of(buf) != kind) {
		ib_free_send_mad(buf);
		return NULL;
	}
	memset(buf->mad, 0, CEP_MAD_SIZE);
	return buf;
}

struct ib_mad_send_buf *cep_mad_build(struct cep_port *port, const struct cep_msg *msg,
				      u32 remote_qpn, u16 pkey_index, bool resend)
{
	union tally tally = { { msg->kind, cep_counted_reason(msg), resend } };
	unsigned long kind = remote_qpn == CEP_CM_QPN ? pkey_index + 1 : 0;
	struct ib_mad_send_buf *buf;

	buf = reuse_buffer(&port->mads, kind) ?:
	      ib_create_send_mad(port->agent, remote_qpn, pkey_index, 0, IB_MGMT_MAD_HDR,
				 IB_MGMT_MAD_DATA, GFP_ATOMIC | __GFP_NOWARN, IB_MGMT_BASE_VERSION);
	if (IS_ERR(buf))
		return buf;
	buf->context[SLOT_KIND] = (void *)kind;
	buf->context[SLOT_AH] = tally.slot;
	port->mads.taken++;
	cep_encode(buf->mad, msg);
	return buf;
}

/* @buf is about to be posted. */
void cep_mad_sample_backlog(struct cep_port *port, struct ib_mad_send_buf *buf)
{
	struct cep_mad_backlog *backlog = &port->backlog;

	if (backlog->sample)
		return;
	backlog->sample = buf;
	backlog->received_before = READ_ONCE(backlog->received);
	backlog->sampled_at = cep_now();
}

static void end_sample(struct cep_mad_backlog *backlog)
{
	backlog->sample = NULL;
	if (READ_ONCE(backlog->received) - backlog->received_before >= BACKLOG_FULL)
		backlog->found_full_at = cep_now();
}

/* Whether an answer of the last @span may be lost, or unread, because this host is behind. */
bool cep_mad_was_overloaded(const struct cep_port *port, u64 now, u64 span)
{
	const struct cep_mad_backlog *backlog = &port->backlog;

	return (backlog->found_full_at && backlog->found_full_at + 2 * span > now) ||
	       (backlog->sample && backlog->sampled_at + span / 2 < now);
}

void cep_mad_release(struct cep_port *port, struct ib_mad_send_buf *buf, bool reusable)
{
	struct cep_mad_pool *pool = &port->mads;

	lockdep_assert_held(&port->lock);
	pool->taken--;
	if (unlikely(buf == port->backlog.sample))
		end_sample(&port->backlog);
	if (!reusable || !kind_of(buf) || pool->closed || pool->nr_spare == SPARE_BUFFERS_MAX) {
		ib_free_send_mad(buf);
		return;
	}
	buf->next = pool->spare;
	pool->spare = buf;
	pool->nr_spare++;
}

/* @ah is NULL if none could be made. */
void cep_mad_post(struct cep_port *port, struct ib_mad_send_buf *buf, struct cep_ah *ah)
{
	union tally tally = { .slot = buf->context[SLOT_AH] };

	if (!ah) {
		cep_count(port, dropped[CEP_DROP_NO_ROUTE]);
		cep_mad_release(port, buf, false);
		return;
	}
	buf->context[SLOT_AH] = cep_ah_get(ah);
	buf->ah = ah->ib;
	if (ib_post_send_mad(buf, NULL)) {
		cep_count(port, dropped[CEP_DROP_SEND_FAILED]);
		cep_ah_put(port, ah);
		cep_mad_release(port, buf, false);
		return;
	}
	port->mads.posted++;
	cep_count(port, sent[tally.kind]);
	if (tally.resend)
		cep_count(port, resent[tally.kind]);
	if (tally.kind == CEP_MSG_REJ)
		cep_count(port, rejects_sent[tally.reason]);
}

void cep_mad_done(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	struct cep_port *port = agent->context;
	unsigned long flags;

	if (wc->status != IB_WC_SUCCESS)
		cep_count(port, dropped[CEP_DROP_SEND_FAILED]);
	cep_ah_put(port, wc->send_buf->context[SLOT_AH]);
	spin_lock_irqsave(&port->lock, flags);
	port->mads.posted--;
	cep_mad_release(port, wc->send_buf, wc->status == IB_WC_SUCCESS);
	cep_mad_wake_pacer(port);
	spin_unlock_irqrestore(&port->lock, flags);
}

static bool is_any_port_sending(void)
{
	struct cep_port *port;
	bool sending = false;
	unsigned long index;

	rcu_read_lock();
	cep_for_each_served_port(index, port)
		sending |= READ_ONCE(port->mads.taken) > 0;
	rcu_read_unlock();
	return sending;
}

/* For shutdown, which stops the adapters next. */
void cep_mad_drain_all(unsigned int timeout_ms)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(timeout_ms);

	while (is_any_port_sending() && time_before(jiffies, deadline))
		fsleep(USEC_PER_MSEC);
}

/* Each buffer holds the port's MAD agent. */
void cep_mad_close(struct cep_port *port)
{
	spin_lock_irq(&port->lock);
	port->mads.closed = true;
	while (port->mads.spare)
		ib_free_send_mad(take_spare(&port->mads));
	spin_unlock_irq(&port->lock);
}
