/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Tail loss probes. A receiver asks at once for a packet that is missing, but only if
 * another follows; else the QP waits for ack_timeout. So a keepalive is sent after a frame
 * that stays unacknowledged, which also makes good a lost acknowledgement.
 */
#ifndef JOB_MESSAGE_TAIL_H
#define JOB_MESSAGE_TAIL_H

#include "base/loop.h"

struct messenger;

struct tail_watch {
	struct cep_job_timer timer;	/* runs while frames are in flight */
	int interval;
	uint32_t tick;
};

void tail_watch_init(struct messenger *messenger);

static inline void tail_watch_start(struct tail_watch *watch)
{
	if (watch->timer.due == NEVER)
		cep_job_timer_set(&watch->timer, watch->interval);
}

#endif
