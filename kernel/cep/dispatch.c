// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A work item costs as much as a step of the handshake, so each CPU has a dispatch queue
 * that makes a whole burst of callbacks in one. It delays nobody: should a callback sleep,
 * the workqueue starts the second item, which gives the other CEPs work of their own.
 */
#include <linux/poll.h>
#include <linux/wait_bit.h>

#include "dispatch.h"
#include "event.h"
#include "object.h"

struct dispatch_queue {
	spinlock_t lock;		/* guards the next two */
	struct list_head ceps;
	bool running;
	struct work_struct work;
	struct work_struct spill_work;
	struct workqueue_struct *wq;
};

/* The second is for channels that must work under memory reclaim. */
static DEFINE_PER_CPU(struct dispatch_queue, queues[2]);

/* Called and returns with the CEP locked, but drops the lock meanwhile. */
void cep_call_back(struct cep *cep, struct cep_event *event)
	__must_hold(&cep->lock)
{
	struct ib_cep_channel *channel = cep->channel;
	int reader = srcu_read_lock(&channel->callbacks);

	cep->delivery.caller = current;
	spin_unlock_irq(&cep->lock);
	channel->handler(&cep->public, event);
	srcu_read_unlock(&channel->callbacks, reader);
	spin_lock_irq(&cep->lock);
	/* Pairs with wait_for_callbacks(), whose caller frees what the handler has used. */
	smp_store_release(&cep->delivery.caller, NULL);
	if (cep->delivery.awaited) {
		/* Orders the store above before the test for a waiter. */
		smp_mb();
		wake_up_var(&cep->delivery.caller);
	}
}

/* Empties the queue of a CEP that the caller has marked as running. @event is scratch space. */
void cep_deliver(struct cep *cep, struct cep_event *event)
{
	while (cep->events.count) {
		cep_event_take(cep, event);
		cep_call_back(cep, event);
	}
	cep->delivery.running = false;
}

static void deliver_and_put(struct cep *cep, struct cep_event *event)
{
	spin_lock_irq(&cep->lock);
	cep_deliver(cep, event);
	spin_unlock_irq(&cep->lock);
	cep_put(cep);
}

static void deliver_alone(struct work_struct *work)
{
	struct cep_event event __uninitialized;

	deliver_and_put(container_of(work, struct cep, delivery.work), &event);
}

static void queue_alone(struct dispatch_queue *queue, struct cep *cep)
{
	INIT_WORK(&cep->delivery.work, deliver_alone);
	queue_work(queue->wq, &cep->delivery.work);
}

static struct cep *dequeue(struct dispatch_queue *queue)
{
	struct cep *cep = list_first_entry_or_null(&queue->ceps, struct cep, delivery.node);

	if (cep)
		list_del(&cep->delivery.node);
	return cep;
}

static void run_queue(struct work_struct *work)
{
	struct dispatch_queue *queue = container_of(work, struct dispatch_queue, work);
	struct cep_event event __uninitialized;
	struct cep *cep;

	spin_lock_irq(&queue->lock);
	queue->running = true;
	if (!list_is_singular(&queue->ceps))
		queue_work(queue->wq, &queue->spill_work);
	while ((cep = dequeue(queue))) {
		spin_unlock_irq(&queue->lock);
		deliver_and_put(cep, &event);
		cond_resched();
		spin_lock_irq(&queue->lock);
	}
	queue->running = false;
	spin_unlock_irq(&queue->lock);
}

static void spill(struct work_struct *work)
{
	struct dispatch_queue *queue = container_of(work, struct dispatch_queue, spill_work);
	struct cep *cep;

	do {
		spin_lock_irq(&queue->lock);
		cep = queue->running ? dequeue(queue) : NULL;
		if (cep)
			queue_alone(queue, cep);
		spin_unlock_irq(&queue->lock);
		cond_resched();
	} while (cep);
}

static void enqueue(struct cep *cep)
{
	struct dispatch_queue *queue = this_cpu_ptr(&queues[cep->channel->wq != cep_callback_wq]);

	spin_lock(&queue->lock);
	if (queue->running) {
		queue_alone(queue, cep);
	} else {
		if (list_empty(&queue->ceps))
			queue_work(queue->wq, &queue->work);
		list_add_tail(&cep->delivery.node, &queue->ceps);
	}
	spin_unlock(&queue->lock);
}

void cep_dispatch_init(void)
{
	int cpu, reclaim;

	for_each_possible_cpu(cpu) {
		for (reclaim = 0; reclaim < 2; reclaim++) {
			struct dispatch_queue *queue = per_cpu_ptr(&queues[reclaim], cpu);

			spin_lock_init(&queue->lock);
			INIT_LIST_HEAD(&queue->ceps);
			INIT_WORK(&queue->work, run_queue);
			INIT_WORK(&queue->spill_work, spill);
			queue->wq = reclaim ? cep_reclaim_callback_wq : cep_callback_wq;
		}
	}
}

/* Waits for all callbacks that are due. The second pass is for what has been spilt. */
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
		if (!cep->delivery.running)
			enqueue(cep_get(cep));
		cep->delivery.running = true;
		return;
	}
	spin_lock(&channel->lock);
	if (list_empty(&cep->delivery.node))
		list_add_tail(&cep->delivery.node, &channel->ready);
	spin_unlock(&channel->lock);
	cep_wake_readers(cep, EPOLLIN | EPOLLRDNORM);
}

void cep_unready(struct cep *cep)
{
	if (cep->channel->handler)
		return;
	spin_lock(&cep->channel->lock);
	list_del_init(&cep->delivery.node);
	spin_unlock(&cep->channel->lock);
}
