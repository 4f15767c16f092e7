/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The completion queues and pipes: the job's thread sleeps on them, unless the program polls. */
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
	unsigned int spinners;		/* threads in poll_spin() */
	struct cep_job_timer lease;	/* runs while calls of poll_once() keep coming */
	bool leased, renewed;
	unsigned int idle_polls;
	struct cep_job_timer resume;
	bool held_back;			/* a pipe has more, and will not ring for it */
	bool polling;
};

int poll_init(struct messenger *messenger);
/* Returns whether there was anything. */
bool poll_completions(struct messenger *messenger);
/* The same, and unless the program polls, asks to be woken for more. */
void poll_and_arm(struct messenger *messenger);
/* Polls until an event waits. Drops the lock between rounds. */
void poll_spin(struct messenger *messenger, uint64_t deadline);
/* For a program that will do so again, unless this is the @last. Returns whether to yield. */
bool poll_once(struct messenger *messenger, bool last);

#endif
