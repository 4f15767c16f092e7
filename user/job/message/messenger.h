/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The user of a rank's connections. With wiring only, it has events and no messages. */
#ifndef JOB_MESSAGE_MESSENGER_H
#define JOB_MESSAGE_MESSENGER_H

#include "message/buffers.h"
#include "message/poll.h"
#include "message/send.h"
#include "message/tail.h"

/* Guarded by the loop's lock. */
struct messenger {
	struct conn_manager manager;
	struct event_queue events;
	struct buffers buffers;
	struct send_pool sends;
	struct tail_watch tails;
	struct poller poller;
	uint64_t unacked;		/* the program's messages, over all streams */
	uint32_t closing;		/* connections that are being disconnected */

	LIST_HEAD(, stream) local_streams;

	TAILQ_HEAD(, cep_job_offer) held_offers;	/* neither fetched nor declined */
	TAILQ_HEAD(, stream) parked_streams;		/* whose next offer waits for room */
	bool fetching;					/* inboxes_fetch() is running */
};

void messenger_init(struct messenger *messenger, struct env *env, struct fabric *fabric,
		    struct bootstrap *bootstrap);
/* Once the fabric is open. */
int messenger_open(struct messenger *messenger);
void messenger_free(struct messenger *messenger);

static inline struct messenger *messenger_of(struct conn_manager *manager)
{
	return container_of(manager, struct messenger, manager);
}

#endif
