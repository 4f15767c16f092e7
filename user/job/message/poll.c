// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <sched.h>

#include "message/inbox.h"
#include "message/messenger.h"
#include "message/receive.h"

#define POLL_BATCH 16
#define LEASE_MS 10
/* The job's thread, or another rank, may have no CPU but the caller's. */
#define IDLE_POLLS_PER_YIELD 64

/* Takes all that was in the CQ at the call, but does not let a flood hold the lock. */
static bool drain(struct messenger *messenger, struct ibv_cq *cq)
{
	int count = POLL_BATCH, taken = 0;

	for (; count == POLL_BATCH && taken <= cq->cqe; taken += count) {
		struct ibv_wc wc[POLL_BATCH];

		count = ibv_poll_cq(cq, POLL_BATCH, wc);
		for (int i = 0; i < count; i++) {
			if (wc[i].wr_id & RECEIVE_WR_ID)
				receive_completed(messenger, &wc[i]);
			else
				send_completed(messenger, &wc[i]);
		}
	}
	return taken > 0;
}

bool poll_completions(struct messenger *messenger)
{
	struct poller *poller = &messenger->poller;
	struct stream *stream;
	bool found = false;

	if (poller->polling)
		return false;
	poller->polling = true;
	for (struct cq_watch *cq = poller->cqs; cq < poller->cqs + poller->count; cq++)
		if (buffers_of(&messenger->buffers, cq->adapter)->has_had_qp)
			found |= drain(messenger, cq->adapter->send_cq);
	LIST_FOREACH(stream, &messenger->local_streams, local_entry) {
		found |= receive_from_pipe(stream);
		if (stream->send.next)
			send_progress(stream);
	}
	poller->polling = false;
	return found;
}

static void arm(struct messenger *messenger)
{
	struct poller *poller = &messenger->poller;
	struct stream *stream;

	for (struct cq_watch *cq = poller->cqs; cq < poller->cqs + poller->count; cq++)
		if (!cq->armed)
			cq->armed = !ibv_req_notify_cq(cq->adapter->send_cq, 0);
	LIST_FOREACH(stream, &messenger->local_streams, local_entry)
		pipe_arm(stream->conn->pipe);
}

void poll_and_arm(struct messenger *messenger)
{
	if (!messenger->poller.spinners && !messenger->poller.leased)
		arm(messenger);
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
	poll_and_arm(watch->messenger);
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
	poll_and_arm(messenger);
}

static void resume(void *arg)
{
	inboxes_fetch(arg);
	poll_and_arm(arg);
}

static void lease_expired(void *arg)
{
	struct messenger *messenger = arg;
	struct poller *poller = &messenger->poller;

	poller->leased = poller->renewed;
	poller->renewed = false;
	if (poller->leased)
		cep_job_timer_set(&poller->lease, LEASE_MS);
	else
		poll_and_arm(messenger);
}

bool poll_once(struct messenger *messenger, bool last)
{
	struct poller *poller = &messenger->poller;

	if (!last && poller->lease.due == NEVER)
		cep_job_timer_set(&poller->lease, LEASE_MS);
	poller->leased = !last;
	poller->renewed = !last;
	if (last) {
		poll_and_arm(messenger);
		return false;
	}
	poller->idle_polls = poll_completions(messenger) ? 0 : poller->idle_polls + 1;
	return poller->idle_polls % IDLE_POLLS_PER_YIELD == IDLE_POLLS_PER_YIELD - 1;
}

int poll_init(struct messenger *messenger)
{
	struct fabric *fabric = messenger->manager.fabric;
	struct poller *poller = &messenger->poller;

	timer_init(&poller->lease, &fabric->env->loop, lease_expired, messenger);
	timer_init(&poller->resume, &fabric->env->loop, resume, messenger);
	for (; poller->count < fabric->adapter_count; poller->count++) {
		struct cq_watch *watch = &poller->cqs[poller->count];
		int err;

		*watch = (struct cq_watch){ messenger, &fabric->adapters[poller->count], false };
		err = loop_watch(&fabric->env->loop, watch->adapter->channel->fd, channel_readable,
				 watch);
		if (err)
			return err;
	}
	poll_and_arm(messenger);
	return 0;
}
