// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Wait queues. Only a wake-up can be preempted halfway, so the rest just wait for the lock. */
#include "internal.h"

static LIST_HEAD(var_waiters);

static void wait_until_unlocked(wait_queue_head_t *queue)
{
	shim_preempt();
	shim_spin_until_free(&queue->lock.lock);
}

int default_wake_function(wait_queue_entry_t *wait, unsigned int mode, int sync, void *key)
{
	return shim_wake(wait->private, mode);
}

int autoremove_wake_function(wait_queue_entry_t *wait, unsigned int mode, int sync, void *key)
{
	if (!default_wake_function(wait, mode, sync, key))
		return 0;
	list_del_init(&wait->entry);
	return 1;
}

int woken_wake_function(wait_queue_entry_t *wait, unsigned int mode, int sync, void *key)
{
	wait->flags |= WQ_FLAG_WOKEN;
	return default_wake_function(wait, mode, sync, key);
}

void add_wait_queue(wait_queue_head_t *queue, wait_queue_entry_t *wait)
{
	wait_until_unlocked(queue);
	wait->flags &= ~WQ_FLAG_EXCLUSIVE;
	list_add(&wait->entry, &queue->head);
}

void add_wait_queue_exclusive(wait_queue_head_t *queue, wait_queue_entry_t *wait)
{
	wait_until_unlocked(queue);
	wait->flags |= WQ_FLAG_EXCLUSIVE;
	list_add_tail(&wait->entry, &queue->head);
}

void remove_wait_queue(wait_queue_head_t *queue, wait_queue_entry_t *wait)
{
	wait_until_unlocked(queue);
	list_del(&wait->entry);
}

void prepare_to_wait(wait_queue_head_t *queue, wait_queue_entry_t *wait, int state)
{
	wait_until_unlocked(queue);
	if (list_empty(&wait->entry))
		list_add(&wait->entry, &queue->head);
	set_current_state(state);
}

void finish_wait(wait_queue_head_t *queue, wait_queue_entry_t *wait)
{
	set_current_state(TASK_RUNNING);
	/* No preemption, so that the shim and the tests can rely on what they have waited for. */
	shim_spin_until_free(&queue->lock.lock);
	list_del_init(&wait->entry);
}

int shim_wait_step(int state, u64 deadline, const char *where)
{
	if ((state & TASK_INTERRUPTIBLE && current->signalled) ||
	    (state & TASK_WAKEKILL && current->killed))
		return -ERESTARTSYS;
	if (deadline <= shim_now)
		return -ETIME;
	shim_schedule_until(deadline, where);
	return 0;
}

long wait_woken(wait_queue_entry_t *wait, unsigned int mode, long timeout)
{
	shim_preempt();
	set_current_state(mode);
	if (!(wait->flags & WQ_FLAG_WOKEN))
		timeout = schedule_timeout(timeout);
	set_current_state(TASK_RUNNING);
	shim_preempt();
	wait->flags &= ~WQ_FLAG_WOKEN;
	return timeout;
}

static void wake_entries(wait_queue_head_t *queue, unsigned int mode, int exclusive, void *key)
{
	wait_queue_entry_t *wait, *next;

	list_for_each_entry_safe(wait, next, &queue->head, entry) {
		bool counts = wait->flags & WQ_FLAG_EXCLUSIVE;
		int woken = wait->func(wait, mode, 0, key);

		if (woken < 0 || (woken && counts && !--exclusive))
			break;
	}
}

void __wake_up(wait_queue_head_t *queue, unsigned int mode, int exclusive, void *key)
{
	unsigned long flags;

	spin_lock_irqsave(&queue->lock, flags);
	wake_entries(queue, mode, exclusive, key);
	spin_unlock_irqrestore(&queue->lock, flags);
}

void __wake_up_locked_key(wait_queue_head_t *queue, unsigned int mode, void *key)
{
	lockdep_assert_held(&queue->lock);
	wake_entries(queue, mode, 1, key);
}

wait_queue_head_t *shim_watch_var(struct shim_var_waiter *waiter, const void *address)
{
	waiter->address = address;
	init_waitqueue_head(&waiter->queue);
	list_add_tail(&waiter->node, &var_waiters);
	return &waiter->queue;
}

void shim_unwatch_var(struct shim_var_waiter *waiter)
{
	list_del(&waiter->node);
}

void wake_up_var(const void *address)
{
	struct shim_var_waiter *waiter;

	list_for_each_entry(waiter, &var_waiters, node)
		if (waiter->address == address)
			wake_entries(&waiter->queue, TASK_NORMAL, 0, NULL);
}
