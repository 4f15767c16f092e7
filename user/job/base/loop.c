// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <signal.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/loop.h"

struct watcher {
	SLIST_ENTRY(watcher) entry;
	void (*readable)(void *arg);
	void *arg;
	int fd;
	bool broken;
};

static int timer_order(const struct cep_job_timer *a, const struct cep_job_timer *b)
{
	if (a->due != b->due)
		return a->due < b->due ? -1 : 1;
	return (a > b) - (a < b);
}

RB_GENERATE_INTERNAL(timer_tree, cep_job_timer, node, timer_order, static inline)

static void set_alarm(struct loop *loop, uint64_t due)
{
	struct itimerspec when = {};

	if (due != NEVER)
		when.it_value = to_timespec(due);
	loop->alarm = due;
	timerfd_settime(loop->timer_fd, TFD_TIMER_ABSTIME, &when, NULL);
}

void timer_init(struct cep_job_timer *timer, struct loop *loop, void (*expired)(void *arg),
		void *arg)
{
	*timer = (struct cep_job_timer){
		.loop = loop, .due = NEVER, .expired = expired, .arg = arg,
	};
}

void cep_job_timer_set(struct cep_job_timer *timer, int delay_ms)
{
	struct loop *loop = timer->loop;

	if (timer->due != NEVER)
		RB_REMOVE(timer_tree, &loop->timers, timer);
	timer->due = delay_ms < 0 ? NEVER : now_ms() + delay_ms;
	if (timer->due != NEVER)
		RB_INSERT(timer_tree, &loop->timers, timer);
	if (timer->due < loop->alarm)
		set_alarm(loop, timer->due);
}

void cep_job_timer_destroy(struct cep_job_timer *timer)
{
	cep_job_timer_set(timer, -1);
	free(timer);
}

static void run_timers(void *arg)
{
	struct loop *loop = arg;
	struct cep_job_timer *timer;
	uint64_t now = now_ms();

	while ((timer = RB_MIN(timer_tree, &loop->timers)) && timer->due <= now) {
		cep_job_timer_set(timer, -1);
		timer->expired(timer->arg);
	}
	/* Setting it also clears the descriptor. */
	set_alarm(loop, timer ? timer->due : NEVER);
}

int loop_watch(struct loop *loop, int fd, void (*readable)(void *arg), void *arg)
{
	struct watcher *watcher = malloc(sizeof(*watcher));
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = watcher };

	if (!watcher)
		return no_memory();
	*watcher = (struct watcher){ .readable = readable, .arg = arg, .fd = fd };
	SLIST_INSERT_HEAD(&loop->watchers, watcher, entry);
	if (epoll_ctl(loop->epoll_fd, EPOLL_CTL_ADD, fd, &event))
		return fail_errno("cannot watch descriptor %d", fd);
	return 0;
}

int loop_lock(struct loop *loop)
{
	if (loop_is_held(loop))
		return -EDEADLK;
	pthread_mutex_lock(&loop->lock);
	atomic_store_explicit(&loop->holder, pthread_self(), memory_order_relaxed);
	return 0;
}

static bool prepare_unlock(struct loop *loop)
{
	bool wake = loop->wake_waiters;

	loop->wake_waiters = false;
	atomic_store_explicit(&loop->holder, 0, memory_order_relaxed);
	return wake;
}

void loop_unlock(struct loop *loop)
{
	bool wake = prepare_unlock(loop);

	pthread_mutex_unlock(&loop->lock);
	if (wake)
		pthread_cond_broadcast(&loop->changed);
}

bool loop_wait(struct loop *loop, uint64_t deadline)
{
	struct timespec until = to_timespec(deadline);

	if (now_ms() >= deadline)
		return false;
	if (prepare_unlock(loop))
		pthread_cond_broadcast(&loop->changed);
	if (deadline == NEVER)
		pthread_cond_wait(&loop->changed, &loop->lock);
	else
		pthread_cond_timedwait(&loop->changed, &loop->lock, &until);
	atomic_store_explicit(&loop->holder, pthread_self(), memory_order_relaxed);
	return true;
}

/*
 * A descriptor that has hung up, or whose adapter is gone, is ready for ever.
 * Waiting only for its edges keeps the thread from spinning, and lets it recover.
 */
static void serve(struct loop *loop, struct epoll_event ready)
{
	struct watcher *watcher = ready.data.ptr;
	bool broken = ready.events & (EPOLLERR | EPOLLHUP);

	if (broken != watcher->broken) {
		ready.events = broken ? EPOLLIN | EPOLLET : EPOLLIN;
		epoll_ctl(loop->epoll_fd, EPOLL_CTL_MOD, watcher->fd, &ready);
		watcher->broken = broken;
	}
	watcher->readable(watcher->arg);
}

static void *run(void *arg)
{
	struct loop *loop = arg;
	bool running = true;

	pthread_setname_np(pthread_self(), "cep-job");
	while (running) {
		struct epoll_event ready[16];
		int count = epoll_wait(loop->epoll_fd, ready, ARRAY_SIZE(ready), -1);

		atomic_store_explicit(&loop->wanted, true, memory_order_relaxed);
		loop_lock(loop);
		atomic_store_explicit(&loop->wanted, false, memory_order_relaxed);
		running = loop->running;
		for (int i = 0; running && i < count; i++)
			serve(loop, ready[i]);
		loop_unlock(loop);
	}
	return NULL;
}

int loop_init(struct loop *loop)
{
	pthread_condattr_t attr;

	pthread_mutex_init(&loop->lock, NULL);
	pthread_condattr_init(&attr);
	pthread_condattr_setclock(&attr, CLOCK_MONOTONIC);
	pthread_cond_init(&loop->changed, &attr);
	pthread_condattr_destroy(&attr);
	loop->alarm = NEVER;
	loop->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	loop->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (loop->epoll_fd < 0 || loop->timer_fd < 0)
		return fail_errno("cannot make the job's descriptors");
	return loop_watch(loop, loop->timer_fd, run_timers, loop);
}

int loop_start(struct loop *loop)
{
	sigset_t all, before;

	/* Signals are the program's business. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	errno = pthread_create(&loop->thread, NULL, run, loop);
	loop->running = !errno;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return loop->running ? 0 : fail_errno("cannot start the job's thread");
}

void loop_stop(struct loop *loop)
{
	if (!loop->running)
		return;
	loop_lock(loop);
	loop->running = false;
	set_alarm(loop, 1);
	loop_unlock(loop);
	pthread_join(loop->thread, NULL);
}

void loop_free(struct loop *loop)
{
	struct watcher *watcher, *next;

	SLIST_FOREACH_SAFE(watcher, &loop->watchers, entry, next)
		free(watcher);
	close(loop->timer_fd);
	close(loop->epoll_fd);
	pthread_cond_destroy(&loop->changed);
	pthread_mutex_destroy(&loop->lock);
}
