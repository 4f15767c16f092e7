// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <errno.h>
#include <limits.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>
#include <rdma/fi_errno.h>

#include "wait.h"

#define NS_PER_S 1000000000

int waiter_init(struct waiter *waiter, enum fi_wait_obj kind)
{
	pthread_condattr_t attr;

	if (kind != FI_WAIT_NONE && kind != FI_WAIT_UNSPEC && kind != FI_WAIT_FD &&
	    kind != FI_WAIT_YIELD)
		return -FI_ENOSYS;
	*waiter = (struct waiter){ .kind = kind == FI_WAIT_UNSPEC ? FI_WAIT_FD : kind, .fd = -1 };
	if (waiter->kind == FI_WAIT_FD) {
		waiter->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
		if (waiter->fd < 0)
			return -errno;
	}
	pthread_condattr_init(&attr);
	pthread_condattr_setclock(&attr, CLOCK_MONOTONIC);
	pthread_cond_init(&waiter->changed, &attr);
	pthread_condattr_destroy(&attr);
	return 0;
}

void waiter_free(struct waiter *waiter)
{
	pthread_cond_destroy(&waiter->changed);
	if (waiter->fd >= 0)
		close(waiter->fd);
}

int waiter_control(const struct waiter *waiter, int command, void *arg)
{
	if (command == FI_GETWAITOBJ)
		*(enum fi_wait_obj *)arg = waiter->kind;
	else if (command == FI_GETWAIT && waiter->fd >= 0)
		*(int *)arg = waiter->fd;
	else
		return command == FI_GETWAIT ? -FI_ENODATA : -FI_ENOSYS;
	return 0;
}

struct timespec deadline_after(int timeout_ms)
{
	struct timespec deadline = { .tv_sec = INT_MAX };

	if (timeout_ms < 0)
		return deadline;
	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_nsec += timeout_ms % 1000 * 1000000L;
	deadline.tv_sec += timeout_ms / 1000 + deadline.tv_nsec / NS_PER_S;
	deadline.tv_nsec %= NS_PER_S;
	return deadline;
}

bool waiter_sleep(struct waiter *waiter, pthread_mutex_t *lock, const struct timespec *deadline)
{
	int err;

	waiter->sleepers++;
	err = pthread_cond_timedwait(&waiter->changed, lock, deadline);
	waiter->sleepers--;
	return !err;
}

void waiter_wake(struct waiter *waiter)
{
	if (waiter->sleepers)
		pthread_cond_broadcast(&waiter->changed);
	if (waiter->fd >= 0 && !waiter->readable)
		waiter->readable = !eventfd_write(waiter->fd, 1);
}

void waiter_clear(struct waiter *waiter)
{
	eventfd_t count;

	if (waiter->readable)
		eventfd_read(waiter->fd, &count);
	waiter->readable = false;
}
