/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Send buffers, from the making to the completion. A send that cannot be made is counted and
 * otherwise treated as lost on the wire. Hold the port's lock for all but the last three.
 */
#ifndef CEP_PORT_MAD_H
#define CEP_PORT_MAD_H

#include "ah.h"

/* Requests stop at this many unfinished sends, so that no answer finds a long queue ahead of it. */
#define CEP_REQUEST_BUDGET	96

/* Buffers that have yet to be posted. */
struct cep_mad_queue {
	struct ib_mad_send_buf *first;
	struct ib_mad_send_buf *last;
	unsigned int length;
};

void cep_mad_enqueue(struct cep_mad_queue *queue, struct ib_mad_send_buf *buf);
struct ib_mad_send_buf *cep_mad_dequeue(struct cep_mad_queue *queue);

struct ib_mad_send_buf *cep_mad_build(struct cep_port *port, const struct cep_msg *msg,
				      u32 remote_qpn, u16 pkey_index, bool resend);
void cep_mad_release(struct cep_port *port, struct ib_mad_send_buf *buf, bool reusable);
void cep_mad_post(struct cep_port *port, struct ib_mad_send_buf *buf, struct cep_ah *ah);
void cep_mad_sample_backlog(struct cep_port *port, struct ib_mad_send_buf *buf);
bool cep_mad_was_overloaded(const struct cep_port *port, u64 now, u64 span);

void cep_mad_done(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc);
void cep_mad_drain_all(unsigned int timeout_ms);
void cep_mad_close(struct cep_port *port);

static inline bool cep_mad_has_budget(const struct cep_port *port)
{
	return port->mads.posted + port->mads.awaiting_ah < CEP_REQUEST_BUDGET;
}

static inline void cep_mad_wake_pacer(struct cep_port *port)
{
	if (!list_empty(&port->pacer.ready) && cep_mad_has_budget(port))
		queue_work(cep_timer_wq, &port->pacer.work);
}

#endif
