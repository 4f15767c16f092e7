/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Spinlocks and mutexes, checked as lockdep would. */
#ifndef SHIM_LINUX_LOCK_H
#define SHIM_LINUX_LOCK_H

struct shim_lock {
	const char *name;	/* of its class: where it was initialised */
	struct task_struct *owner;
	u8 class;
	bool contended;
};

struct spinlock {
	struct shim_lock lock;
};

struct mutex {
	struct shim_lock lock;
};

struct lock_class_key {
};

#define spinlock_t		struct spinlock
#define __SPIN_LOCK_UNLOCKED(x)	{ { #x " (" SHIM_HERE ")" } }
#define DEFINE_SPINLOCK(name)	spinlock_t name = __SPIN_LOCK_UNLOCKED(name)
#define DEFINE_MUTEX(name)	struct mutex name = __SPIN_LOCK_UNLOCKED(name)
#define spin_lock_init(x)	((void)(*(x) = (spinlock_t)__SPIN_LOCK_UNLOCKED(x)))
#define mutex_init(x)		((void)(*(x) = (struct mutex)__SPIN_LOCK_UNLOCKED(x)))
#define mutex_destroy(x)	WARN_ON((x)->lock.owner)

void spin_lock(spinlock_t *lock);
void spin_unlock(spinlock_t *lock);
void spin_lock_irq(spinlock_t *lock);
void spin_unlock_irqrestore(spinlock_t *lock, unsigned long flags);
unsigned long shim_irq_save(void);
void local_irq_restore(unsigned long flags);
void preempt_disable(void);
void preempt_enable(void);

#define local_irq_save(flags)	((void)((flags) = shim_irq_save()))
#define spin_lock_irqsave(lock, flags) (local_irq_save(flags), spin_lock(lock))
#define spin_unlock_irq(lock)	spin_unlock_irqrestore(lock, false)

void mutex_lock(struct mutex *mutex);
int mutex_lock_killable(struct mutex *mutex);
int mutex_lock_interruptible(struct mutex *mutex);
void mutex_unlock(struct mutex *mutex);

#define lockdep_is_held(x)	((x)->lock.owner == current)
#define lockdep_assert_held(x)	((void)WARN_ON(!lockdep_is_held(x)))
#define lockdep_assert_not_held(x) ((void)WARN_ON(lockdep_is_held(x)))
#define lockdep_assert_irqs_disabled() ((void)WARN_ON(!irqs_disabled()))
#define lockdep_register_key(key)	((void)(key))
#define lockdep_unregister_key(key)	((void)(key))
#define lockdep_set_class(x, key)	((void)(key))

#endif
