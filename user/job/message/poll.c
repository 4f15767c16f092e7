// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <sched.h>

#include "message/messenger.h"
#include "message/receive.h"

#define POLL_BATCH 16

/* Takes all that was in the CQ at the call, but does not let a flood hold the lock. */
static void drain(struct messenger *messenger, struct ibv_cq *cq)
{
	int count = POLL_BATCH;

	for (int taken = 0; count == POLL_BATCH && taken <= cq->cqe; taken += count) {
		struct ibv_wc wc[POLL_BATCH];

		count = ibv_poll_cq(cq, POLL_BATCH, wc);
		for (int i = 0; i < count; i++) {
			if (wc[i].wr_id & RECEIVE_WR_ID)
				receive_completed(messenger, &wc[i]);
			else
				send_completed(messenger, &wc[i]);
		}
	}
}

void poll_completions(struct messenger *messenger)
{
	struct poller *poller = &messenger->poller;

	if (poller->polling)
		return;
	poller->polling = true;
	for (struct cq_watch *cq = poller->cqs; cq < poller->cqs + poller->count; cq++)
		if (buffers_of(&messenger->buffers, cq->adapter)->send_mr)
			drain(messenger, cq->adapter->send_cq);
	poller->polling = false;
}

static void arm_and_poll(struct messenger *messenger)
{
	struct poller *poller = &messenger->poller;

	for (struct cq_watch *cq = poller->cqs; cq < poller->cqs + poller->count; cq++)
		if (!cq->armed && !poller->spinners)
			cq->armed = !ibv_req_notify_cq(cq->adapter->send_cq, 0);
	poll_completions(messenger);
}

static void channel_readable(void *arg)
{
	struct cq_watch *watch = arg;
	struct ibv_cq *cq;
	void *context;

	if (ibv_get_cq_event(watch->adapter->channel, &cq, &context))
		return;
	ibv_ack_cq_events(cq, 1);
	watch->armed = false;
	arm_and_poll(watch->messenger);
}

void poll_spin(struct messenger *messenger, uint64_t deadline)
{
	struct loop *loop = &messenger->manager.env->loop;

	messenger->poller.spinners++;
	poll_completions(messenger);
	while (events_empty(&messenger->events) && now_ms() < deadline) {
		loop_unlock(loop);
		sched_yield();
		loop_lock(loop);
		poll_completions(messenger);
	}
	messenger->poller.spinners--;
	arm_and_poll(messenger);
}

int poll_init(struct messenger *messenger)
{
	struct fabric *fabric = messenger->manager.fabric;
	struct poller *poller = &messenger->poller;

	for (; poller->count < fabric->adapter_count; poller->count++) {
		struct cq_watch *watch = &poller->cqs[poller->count];
		int err;

		*watch = (struct cq_watch){ messenger, &fabric->adapters[poller->count], false };
		err = loop_watch(&fabric->env->loop, watch->adapter->channel->fd, channel_readable,
				 watch);
		if (err)
			return err;
	}
	arm_and_poll(messenger);
	return 0;
}
