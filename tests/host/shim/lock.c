// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Spinlocks and mutexes. Locks that were initialised in one place are a class, and a
 * run fails if it takes two classes in both orders, or one class both in an interrupt
 * and with interrupts on: it need not deadlock.
 */
#include "internal.h"

#define CLASSES_MAX	64

static struct lock_class {
	const char *name;
	u64 inner;		/* the classes taken inside it, directly or not */
	bool in_interrupt;
	bool with_interrupts;
} classes[CLASSES_MAX];

static u8 find_class(const char *name)
{
	u8 class = 1;

	while (classes[class].name && classes[class].name != name)
		if (++class == CLASSES_MAX)
			shim_fail("too many classes of locks");
	classes[class].name = name;
	return class;
}

static void record_order(u8 outer, u8 inner)
{
	if (classes[outer].inner & BIT_ULL(inner))
		return;
	if (outer == inner)
		shim_fail("recursive locking of %s", classes[inner].name);
	if (classes[inner].inner & BIT_ULL(outer))
		shim_fail("lock order inversion: %s is taken inside %s", classes[inner].name,
			  classes[outer].name);
	for (int i = 1; i < CLASSES_MAX; i++)
		if (i == outer || classes[i].inner & BIT_ULL(outer))
			classes[i].inner |= BIT_ULL(inner) | classes[inner].inner;
}

static void check_acquire(struct shim_lock *lock)
{
	struct lock_class *class;

	if (!lock->name || lock->class >= CLASSES_MAX)
		shim_fail("a lock was never initialised, or has been freed");
	if (classes[lock->class].name != lock->name)
		lock->class = find_class(lock->name);
	for (int i = 0; i < current->nr_held; i++)
		record_order(current->held[i]->class, lock->class);

	class = &classes[lock->class];
	class->in_interrupt |= current->in_interrupt;
	class->with_interrupts |= !current->in_interrupt && !current->irqs_off;
	if (class->in_interrupt && class->with_interrupts)
		shim_fail("%s is taken in an interrupt, and with interrupts on", class->name);
}

static void own(struct shim_lock *lock)
{
	WARN_ON(current->nr_held == SHIM_LOCKS_HELD_MAX);
	current->held[current->nr_held++] = lock;
	lock->owner = current;
}

/* Returns true if another task has waited for the lock. */
static bool disown(struct shim_lock *lock)
{
	bool contended = lock->contended;
	int i = current->nr_held - 1;

	if (lock->owner != current)
		shim_fail("a lock is released that is not held");
	while (current->held[i] != lock)
		i--;
	current->held[i] = current->held[--current->nr_held];
	lock->owner = NULL;
	lock->contended = false;
	return contended;
}

/* Whatever holds off preemption is an RCU read section too. */
void preempt_disable(void)
{
	current->preempt_count++;
	shim_rcu_enter();
}

void preempt_enable(void)
{
	current->preempt_count--;
	shim_rcu_exit();
}

unsigned long shim_irq_save(void)
{
	if (current->irqs_off)
		return true;
	shim_preempt();
	current->irqs_off = true;
	shim_rcu_enter();
	return false;
}

void local_irq_restore(unsigned long were_off)
{
	if (!current->irqs_off)
		shim_fail("interrupts are restored while they are on");
	if (were_off)
		return;
	current->irqs_off = false;
	shim_rcu_exit();
}

void shim_interrupt_enter(void)
{
	WARN_ON(shim_irq_save());
	current->in_interrupt = true;
}

void shim_interrupt_exit(void)
{
	current->in_interrupt = false;
	local_irq_restore(false);
}

void shim_spin_until_free(struct shim_lock *lock)
{
	while (lock->owner) {
		lock->contended = true;
		shim_totals.contentions++;
		shim_spin(lock);
	}
}

void spin_lock(spinlock_t *spinlock)
{
	struct shim_lock *lock = &spinlock->lock;

	shim_preempt();
	preempt_disable();
	check_acquire(lock);
	shim_spin_until_free(lock);
	own(lock);
}

static void release(spinlock_t *spinlock)
{
	shim_preempt();
	if (disown(&spinlock->lock))
		shim_stop_spinning();
	preempt_enable();
}

void spin_unlock(spinlock_t *lock)
{
	release(lock);
	shim_preempt();
}

void spin_lock_irq(spinlock_t *lock)
{
	if (shim_irq_save())
		shim_fail("unlocking %s will turn on interrupts that were off", lock->lock.name);
	spin_lock(lock);
}

void spin_unlock_irqrestore(spinlock_t *lock, unsigned long flags)
{
	release(lock);
	local_irq_restore(flags);
	shim_preempt();
}

static bool try_mutex(struct shim_lock *lock)
{
	if (lock->owner) {
		lock->contended = true;
		shim_totals.contentions++;
		return false;
	}
	own(lock);
	return true;
}

static int lock_mutex(struct mutex *mutex, int state)
{
	SHIM_VAR_WAITER(waiter);
	wait_queue_head_t *queue = shim_watch_var(&waiter, mutex);

	might_sleep();
	check_acquire(&mutex->lock);
	if (try_mutex(&mutex->lock))
		return 0;
	return shim_wait_event(queue, try_mutex(&mutex->lock), state, U64_MAX) ? -EINTR : 0;
}

void mutex_lock(struct mutex *mutex)
{
	lock_mutex(mutex, TASK_UNINTERRUPTIBLE);
}

int mutex_lock_killable(struct mutex *mutex)
{
	return lock_mutex(mutex, TASK_KILLABLE);
}

int mutex_lock_interruptible(struct mutex *mutex)
{
	return lock_mutex(mutex, TASK_INTERRUPTIBLE);
}

void mutex_unlock(struct mutex *mutex)
{
	shim_preempt();
	if (disown(&mutex->lock))
		wake_up_var(mutex);
	shim_preempt();
}
