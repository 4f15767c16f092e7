/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* How a thread sleeps on a queue or a region: inside the provider, or on a descriptor. */
#ifndef PROVIDER_WAIT_H
#define PROVIDER_WAIT_H

#include <pthread.h>
#include <stdbool.h>
#include <rdma/fi_eq.h>

/* Guarded by its queue's lock. */
struct waiter {
	enum fi_wait_obj kind;
	pthread_cond_t changed;
	unsigned int sleepers;
	int fd;			/* -1 unless @kind is FI_WAIT_FD */
	bool readable;
};

int waiter_init(struct waiter *waiter, enum fi_wait_obj kind);
void waiter_free(struct waiter *waiter);
int waiter_control(const struct waiter *waiter, int command, void *arg);
/* A negative timeout gives a deadline that never comes. */
struct timespec deadline_after(int timeout_ms);
/* Returns false once the deadline has passed. */
bool waiter_sleep(struct waiter *waiter, pthread_mutex_t *lock, const struct timespec *deadline);
void waiter_wake(struct waiter *waiter);
/* Once the queue is empty. */
void waiter_clear(struct waiter *waiter);

#endif
