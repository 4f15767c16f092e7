// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/hash.h>

#include "waiter.h"

#define BUCKET_BITS	10

struct bucket {
	struct list_head waiters;	/* oldest first */
	atomic_t generation;
};

/* Guards the lists, and the queueing of their work. */
static DEFINE_SPINLOCK(waiters_lock);
static struct bucket buckets[BIT(BUCKET_BITS)];

static struct bucket *bucket_of(u32 key)
{
	return &buckets[hash_32(key, BUCKET_BITS)];
}

void cep_waiters_init(void)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(buckets); i++)
		INIT_LIST_HEAD(&buckets[i].waiters);
}

struct cep_watch cep_watch(u32 key)
{
	return (struct cep_watch){ key, atomic_read_acquire(&bucket_of(key)->generation) };
}

/* May be true for another key's sake. */
bool cep_watch_has_fired(struct cep_watch watch)
{
	return atomic_read(&bucket_of(watch.key)->generation) != watch.generation;
}

static void wake(struct cep_waiter *waiter)
{
	list_del_init(&waiter->node);
	mod_delayed_work(cep_address_wq, &waiter->work, 0);
}

/* Returns false if nobody waits for @key. */
static bool wake_bucket(struct bucket *bucket, const u32 *key, bool first_only)
{
	struct cep_waiter *waiter, *next;
	unsigned long flags;
	bool woken = false;

	spin_lock_irqsave(&waiters_lock, flags);
	if (!first_only)
		atomic_inc_return_release(&bucket->generation);
	list_for_each_entry_safe(waiter, next, &bucket->waiters, node) {
		if (key && waiter->key != *key)
			continue;
		wake(waiter);
		woken = true;
		if (first_only)
			break;
	}
	spin_unlock_irqrestore(&waiters_lock, flags);
	return woken;
}

void cep_wake_waiters(u32 key)
{
	wake_bucket(bucket_of(key), &key, false);
}

bool cep_wake_first_waiter(u32 key)
{
	return wake_bucket(bucket_of(key), &key, true);
}

/* For removal and unloading, once they have set the flag that waiters check before sleeping. */
void cep_wake_all_waiters(void)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(buckets); i++)
		wake_bucket(&buckets[i], NULL, false);
}

void cep_waiter_init(struct cep_waiter *waiter, work_func_t function)
{
	INIT_DELAYED_WORK(&waiter->work, function);
	INIT_LIST_HEAD(&waiter->node);
}

void cep_waiter_start(struct cep_waiter *waiter)
{
	queue_delayed_work(cep_address_wq, &waiter->work, 0);
}

/* Runs the work again when @watch fires, or after @timeout. */
void cep_waiter_sleep(struct cep_waiter *waiter, struct cep_watch watch, unsigned long timeout)
{
	unsigned long flags;

	spin_lock_irqsave(&waiters_lock, flags);
	waiter->key = watch.key;
	list_add_tail(&waiter->node, &bucket_of(watch.key)->waiters);
	queue_delayed_work(cep_address_wq, &waiter->work, cep_watch_has_fired(watch) ? 0 : timeout);
	spin_unlock_irqrestore(&waiters_lock, flags);
}

/* Ends the sleep, if there is one. */
void cep_waiter_interrupt(struct cep_waiter *waiter)
{
	unsigned long flags;

	spin_lock_irqsave(&waiters_lock, flags);
	if (!list_empty(&waiter->node))
		wake(waiter);
	spin_unlock_irqrestore(&waiters_lock, flags);
}

/* The work begins with this. It then runs no second time unless it asks to. */
void cep_waiter_awake(struct cep_waiter *waiter)
{
	spin_lock_irq(&waiters_lock);
	list_del_init(&waiter->node);
	spin_unlock_irq(&waiters_lock);
	cancel_delayed_work(&waiter->work);
}
