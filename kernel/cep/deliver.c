// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Bringing events to the consumer: to its handler, or to where it fetches them.
 *
 * A work item costs as much as a step of the handshake, so each CPU has a courier
 * that makes a whole burst of callbacks in one. It delays nobody: should a callback
 * sleep, the workqueue starts the relief, which gives the others work of their own.
 */
#include <linux/poll.h>
#include <linux/wait_bit.h>

#include "cep.h"

struct courier {
	spinlock_t lock;		/* guards the next two */
	struct list_head round;
	bool under_way;
	struct work_struct work;
	struct work_struct relief;
	struct workqueue_struct *wq;
};

/* The second is for channels that must work under memory reclaim. */
static DEFINE_PER_CPU(struct courier, couriers[2]);

/* Called and returns with the CEP locked, but drops the lock meanwhile. */
void cep_call_back(struct cep *cep, struct cep_event *event)
	__must_hold(&cep->lock)
{
	struct ib_cep_channel *channel = cep->channel;
	int reader = srcu_read_lock(&channel->callbacks);

	cep->caller = current;
	spin_unlock_irq(&cep->lock);
	channel->handler(&cep->public, event);
	srcu_read_unlock(&channel->callbacks, reader);
	spin_lock_irq(&cep->lock);
	/* Pairs with cep_wait_for_callbacks(), whose caller frees what the handler has used. */
	smp_store_release(&cep->caller, NULL);
	if (cep->awaited) {
		/* Orders the store above before the test for a waiter. */
		smp_mb();
		wake_up_var(&cep->caller);
	}
}

/* Empties the queue of a CEP that is marked as delivering. @event is scratch space. */
void cep_deliver(struct cep *cep, struct cep_event *event)
{
	while (cep->nr_notices) {
		cep_event_take(cep, event);
		cep_call_back(cep, event);
	}
	cep->delivering = false;
}

static void visit(struct cep *cep, struct cep_event *event)
{
	spin_lock_irq(&cep->lock);
	cep_deliver(cep, event);
	spin_unlock_irq(&cep->lock);
	cep_put(cep);
}

static void visit_alone(struct work_struct *work)
{
	struct cep_event event;

	visit(container_of(work, struct cep, delivery), &event);
}

static void queue_alone(struct courier *courier, struct cep *cep)
{
	INIT_WORK(&cep->delivery, visit_alone);
	queue_work(courier->wq, &cep->delivery);
}

static struct cep *next_on_round(struct courier *courier)
{
	struct cep *cep = list_first_entry_or_null(&courier->round, struct cep, ready);

	if (cep)
		list_del(&cep->ready);
	return cep;
}

static void make_round(struct work_struct *work)
{
	struct courier *courier = container_of(work, struct courier, work);
	struct cep_event event;
	struct cep *cep;

	spin_lock_irq(&courier->lock);
	courier->under_way = true;
	if (!list_is_singular(&courier->round))
		queue_work(courier->wq, &courier->relief);
	while ((cep = next_on_round(courier))) {
		spin_unlock_irq(&courier->lock);
		visit(cep, &event);
		cond_resched();
		spin_lock_irq(&courier->lock);
	}
	courier->under_way = false;
	spin_unlock_irq(&courier->lock);
}

static void relieve(struct work_struct *work)
{
	struct courier *courier = container_of(work, struct courier, relief);
	struct cep *cep;

	do {
		spin_lock_irq(&courier->lock);
		cep = courier->under_way ? next_on_round(courier) : NULL;
		if (cep)
			queue_alone(courier, cep);
		spin_unlock_irq(&courier->lock);
		cond_resched();
	} while (cep);
}

static void send_courier(struct cep *cep)
{
	struct courier *courier = this_cpu_ptr(&couriers[cep->channel->wq != cep_callback_wq]);

	spin_lock(&courier->lock);
	if (courier->under_way) {
		queue_alone(courier, cep);
	} else {
		if (list_empty(&courier->round))
			queue_work(courier->wq, &courier->work);
		list_add_tail(&cep->ready, &courier->round);
	}
	spin_unlock(&courier->lock);
}

void cep_couriers_init(void)
{
	int cpu, reclaim;

	for_each_possible_cpu(cpu) {
		for (reclaim = 0; reclaim < 2; reclaim++) {
			struct courier *courier = per_cpu_ptr(&couriers[reclaim], cpu);

			spin_lock_init(&courier->lock);
			INIT_LIST_HEAD(&courier->round);
			INIT_WORK(&courier->work, make_round);
			INIT_WORK(&courier->relief, relieve);
			courier->wq = reclaim ? cep_reclaim_callback_wq : cep_callback_wq;
		}
	}
}

/* Waits for all callbacks that are due. The second pass is for what a relief has queued. */
void cep_flush_callbacks(void)
{
	int pass;

	for (pass = 0; pass < 2; pass++) {
		flush_workqueue(cep_callback_wq);
		flush_workqueue(cep_reclaim_callback_wq);
	}
}

/* @why is EPOLLIN for an event, or EPOLLPRI, which pollers ignore, for the CEP's destruction. */
void cep_wake_readers(struct cep *cep, __poll_t why)
{
	struct ib_cep_channel *channel = cep->channel;

	if (!wq_has_sleeper(&channel->readers))
		return;
	spin_lock(&channel->readers.lock);
	channel->waking = cep;
	wake_up_locked_poll(&channel->readers, why);
	channel->waking = NULL;
	spin_unlock(&channel->readers.lock);
}

/* The caller holds the CEP's lock, or that of its open listener. */
void cep_wake(struct cep *cep)
{
	struct ib_cep_channel *channel = cep->channel;

	if (channel->handler) {
		if (!cep->delivering)
			send_courier(cep_get(cep));
		cep->delivering = true;
		return;
	}
	spin_lock(&channel->lock);
	if (list_empty(&cep->ready))
		list_add_tail(&cep->ready, &channel->ready);
	spin_unlock(&channel->lock);
	cep_wake_readers(cep, EPOLLIN | EPOLLRDNORM);
}

void cep_unready(struct cep *cep)
{
	if (cep->channel->handler)
		return;
	spin_lock(&cep->channel->lock);
	list_del_init(&cep->ready);
	spin_unlock(&cep->channel->lock);
}

/* Not for those that have yet to start: they may be queued behind the caller. */
void cep_wait_for_callbacks(struct cep *cep)
{
	if (READ_ONCE(cep->caller) != current)
		wait_var_event(&cep->caller, !READ_ONCE(cep->caller));
	if (atomic_read(&cep->greetings)) {
		int own = cep_is_greeting_for(cep);

		wait_var_event(&cep->greetings, atomic_read(&cep->greetings) <= own);
	}
	/* Pairs with cep_call_back() and end_greeting(). */
	smp_acquire__after_ctrl_dep();
}
