/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef JOB_BASE_LOOP_H
#define JOB_BASE_LOOP_H

#include <bsd/sys/queue.h>
#include <bsd/sys/tree.h>
#include <pthread.h>
#include <stdatomic.h>
#include <infiniband/cep_job_method.h>

#include "base/clock.h"
#include "base/error.h"

struct cep_job_timer {
	RB_ENTRY(cep_job_timer) node;
	struct loop *loop;
	uint64_t due;		/* NEVER unless running */
	void (*expired)(void *arg);
	void *arg;
};

/*
 * The job's thread and its lock. The lock guards all of a started job that
 * changes, and is held around every timer, watcher, method function and hook.
 * It is never held while calling the launcher.
 */
struct loop {
	pthread_mutex_t lock;

	_Atomic pthread_t holder;
	atomic_bool wanted;	/* by the job's thread, which a caller that spins must let in */
	pthread_cond_t changed;
	bool wake_waiters;	/* at the next unlock */
	pthread_t thread;
	bool running;
	int epoll_fd, timer_fd;
	uint64_t alarm;		/* what timer_fd is set to */

	RB_HEAD(timer_tree, cep_job_timer) timers;
	SLIST_HEAD(, watcher) watchers;
};

int loop_init(struct loop *loop);
int loop_start(struct loop *loop);
void loop_stop(struct loop *loop);
void loop_free(struct loop *loop);

/* Fails with -EDEADLK if this thread holds the lock, as it does in a hook. */
int loop_lock(struct loop *loop);
void loop_unlock(struct loop *loop);
/* Sleeps, unlocked, until wake_waiters is set. Returns false if the deadline had passed. */
bool loop_wait(struct loop *loop, uint64_t deadline);

static inline bool loop_is_held(struct loop *loop)
{
	return atomic_load_explicit(&loop->holder, memory_order_relaxed) == pthread_self();
}

int loop_watch(struct loop *loop, int fd, void (*readable)(void *arg), void *arg);
void timer_init(struct cep_job_timer *timer, struct loop *loop, void (*expired)(void *arg),
		void *arg);

#endif
