/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Wait queues and completions. */
#ifndef SHIM_LINUX_WAIT_H
#define SHIM_LINUX_WAIT_H

#define WQ_FLAG_EXCLUSIVE	1
#define WQ_FLAG_WOKEN		2

struct wait_queue_entry {
	unsigned int flags;
	void *private;
	int (*func)(struct wait_queue_entry *wait, unsigned int mode, int sync, void *key);
	struct list_head entry;
};

struct wait_queue_head {
	spinlock_t lock;	/* guards the list */
	struct list_head head;
};

#define wait_queue_entry_t	struct wait_queue_entry
#define wait_queue_head_t	struct wait_queue_head

#define DECLARE_WAIT_QUEUE_HEAD(name) \
	wait_queue_head_t name = { __SPIN_LOCK_UNLOCKED(name), LIST_HEAD_INIT((name).head) }
#define DEFINE_WAIT_FUNC(name, function) \
	wait_queue_entry_t name = { 0, current, function, LIST_HEAD_INIT((name).entry) }
#define DEFINE_WAIT(name)	DEFINE_WAIT_FUNC(name, autoremove_wake_function)
#define init_waitqueue_head(queue) (spin_lock_init(&(queue)->lock), INIT_LIST_HEAD(&(queue)->head))
#define init_waitqueue_func_entry(wait, function) \
	((void)(*(wait) = (wait_queue_entry_t){ .func = (function) }))

int default_wake_function(wait_queue_entry_t *wait, unsigned int mode, int sync, void *key);
int autoremove_wake_function(wait_queue_entry_t *wait, unsigned int mode, int sync, void *key);
int woken_wake_function(wait_queue_entry_t *wait, unsigned int mode, int sync, void *key);
void add_wait_queue(wait_queue_head_t *queue, wait_queue_entry_t *wait);
void add_wait_queue_exclusive(wait_queue_head_t *queue, wait_queue_entry_t *wait);
void remove_wait_queue(wait_queue_head_t *queue, wait_queue_entry_t *wait);
void prepare_to_wait(wait_queue_head_t *queue, wait_queue_entry_t *wait, int state);
void finish_wait(wait_queue_head_t *queue, wait_queue_entry_t *wait);
long wait_woken(wait_queue_entry_t *wait, unsigned int mode, long timeout);
void __wake_up(wait_queue_head_t *queue, unsigned int mode, int exclusive, void *key);
void __wake_up_locked_key(wait_queue_head_t *queue, unsigned int mode, void *key);

/* Nothing here needs a barrier. */
#define waitqueue_active(queue)	(!list_empty(&(queue)->head))
#define wq_has_sleeper(queue)	(shim_preempt(), !list_empty(&(queue)->head))
#define wake_up(queue)		__wake_up(queue, TASK_NORMAL, 1, NULL)
#define wake_up_all(queue)	__wake_up(queue, TASK_NORMAL, 0, NULL)
#define wake_up_interruptible(queue) __wake_up(queue, TASK_INTERRUPTIBLE, 1, NULL)
#define wake_up_interruptible_all(queue) __wake_up(queue, TASK_INTERRUPTIBLE, 0, NULL)
#define poll_to_key(mask)	((void *)(uintptr_t)(mask))
#define key_to_poll(key)	((__poll_t)(uintptr_t)(key))
#define wake_up_poll(queue, mask) __wake_up(queue, TASK_NORMAL, 1, poll_to_key(mask))
#define wake_up_locked_poll(queue, mask) \
	__wake_up_locked_key(queue, TASK_NORMAL, poll_to_key(mask))
#define wake_up_interruptible_poll(queue, mask) \
	__wake_up(queue, TASK_INTERRUPTIBLE, 1, poll_to_key(mask))

int shim_wait_step(int state, u64 deadline, const char *where);

/* Yields 0, -ETIME or -ERESTARTSYS. */
#define shim_wait_event(queue, condition, state, deadline) ({			\
	wait_queue_head_t *_queue = (queue);					\
	u64 _deadline = (deadline);						\
	DEFINE_WAIT(_wait);							\
	int _err;								\
										\
	might_sleep();								\
	do {									\
		prepare_to_wait(_queue, &_wait, state);				\
		_err = 0;							\
	} while (!(condition) && !(_err = shim_wait_step(state, _deadline, SHIM_HERE))); \
	finish_wait(_queue, &_wait);						\
	_err;									\
})

#define shim_wait_timeout(queue, condition, timeout) ({				\
	unsigned long _end = jiffies + (timeout);				\
										\
	shim_wait_event(queue, condition, TASK_UNINTERRUPTIBLE, _end * USEC_PER_JIFFY) ? \
		0 : max_t(long, _end - jiffies, 1);				\
})

#define wait_event(queue, condition) \
	((void)shim_wait_event(&(queue), condition, TASK_UNINTERRUPTIBLE, U64_MAX))
#define wait_event_killable(queue, condition) \
	shim_wait_event(&(queue), condition, TASK_KILLABLE, U64_MAX)
#define wait_event_interruptible(queue, condition) \
	shim_wait_event(&(queue), condition, TASK_INTERRUPTIBLE, U64_MAX)
#define wait_event_timeout(queue, condition, timeout) shim_wait_timeout(&(queue), condition, timeout)
#define wait_event_interruptible_hrtimeout(queue, condition, timeout)		\
	shim_wait_event(&(queue), condition, TASK_INTERRUPTIBLE,		\
			(timeout) == KTIME_MAX ? U64_MAX : shim_now + ktime_to_us(timeout))

/* A queue for this address alone, so that no other's wake-up hides a missing one. */
struct shim_var_waiter {
	struct list_head node;
	const void *address;
	wait_queue_head_t queue;
};

wait_queue_head_t *shim_watch_var(struct shim_var_waiter *waiter, const void *address);
void shim_unwatch_var(struct shim_var_waiter *waiter);
void wake_up_var(const void *address);

#define SHIM_VAR_WAITER(name) \
	struct shim_var_waiter name __attribute__((__cleanup__(shim_unwatch_var)))
#define wait_var_event(address, condition) \
	({ SHIM_VAR_WAITER(_var); wait_event(*shim_watch_var(&_var, address), condition); })
#define wait_var_event_timeout(address, condition, timeout) \
	({ SHIM_VAR_WAITER(_var); shim_wait_timeout(shim_watch_var(&_var, address), condition, timeout); })

struct completion {
	bool done;
};

#define DECLARE_COMPLETION_ONSTACK(name) struct completion name = {}
#define init_completion(completion)	((void)((completion)->done = false))
#define wait_for_completion(completion)	wait_var_event(completion, (completion)->done)

static inline void complete(struct completion *completion)
{
	completion->done = true;
	wake_up_var(completion);
}

#endif
