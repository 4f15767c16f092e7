// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Bringing events to the consumer: to its handler, or to where it fetches them. */
#include <linux/poll.h>
#include <linux/wait_bit.h>

#include "cep.h"

/* The caller holds the CEP's lock, or that of its open listener. */
void cep_wake(struct cep *cep)
{
	struct ib_cep_channel *channel = cep->channel;

	if (channel->handler) {
		if (!cep->delivering)
			queue_work(channel->wq, &cep_get(cep)->delivery);
		cep->delivering = true;
		return;
	}
	spin_lock(&channel->lock);
	if (list_empty(&cep->ready))
		list_add_tail(&cep->ready, &channel->ready);
	spin_unlock(&channel->lock);
	if (wq_has_sleeper(&channel->readers))
		wake_up_poll(&channel->readers, EPOLLIN | EPOLLRDNORM);
}

void cep_unready(struct cep *cep)
{
	if (cep->channel->handler)
		return;
	spin_lock(&cep->channel->lock);
	list_del_init(&cep->ready);
	spin_unlock(&cep->channel->lock);
}

/* Called and returns with the CEP locked, but drops the lock meanwhile. */
void cep_call_back(struct cep *cep, struct cep_event *event)
	__must_hold(&cep->lock)
{
	cep->caller = current;
	spin_unlock_irq(&cep->lock);
	cep->channel->handler(&cep->public, event);
	spin_lock_irq(&cep->lock);
	WRITE_ONCE(cep->caller, NULL);
	if (cep->destroyed) {
		/* Orders the store above before the test for a waiter. */
		smp_mb();
		wake_up_var(&cep->caller);
	}
}

/* Empties the queue of a CEP that is marked as delivering. @event is scratch space. */
void cep_deliver(struct cep *cep, struct cep_event *event)
{
	while (cep_event_take(cep, event))
		cep_call_back(cep, event);
	cep->delivering = false;
}

void cep_delivery_work(struct work_struct *work)
{
	struct cep *cep = container_of(work, struct cep, delivery);
	struct cep_event event;

	spin_lock_irq(&cep->lock);
	cep_deliver(cep, &event);
	spin_unlock_irq(&cep->lock);
	cep_put(cep);
}

/* Not for work that has yet to start: that may be queued behind the caller. */
void cep_wait_for_callbacks(struct cep *cep)
{
	int own = cep_is_greeting_for(cep);

	if (READ_ONCE(cep->caller) != current)
		wait_var_event(&cep->caller, !READ_ONCE(cep->caller));
	wait_var_event(&cep->greetings, atomic_read(&cep->greetings) <= own);
}
