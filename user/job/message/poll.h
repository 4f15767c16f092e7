/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The completion queues: the job's thread sleeps on them, unless the program spins. */
#ifndef JOB_MESSAGE_POLL_H
#define JOB_MESSAGE_POLL_H

#include "message/stream.h"

struct cq_watch {
	struct messenger *messenger;
	struct adapter *adapter;
	bool armed;
};

struct poller {
	struct cq_watch cqs[PORTS_MAX];
	unsigned int count;
	unsigned int spinners;		/* threads that poll the CQs themselves */
	bool polling;
};

int poll_init(struct messenger *messenger);
void poll_completions(struct messenger *messenger);
/* Polls until an event waits. Drops the lock between rounds. */
void poll_spin(struct messenger *messenger, uint64_t deadline);

#endif
