/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef LIBUCM_INTERNAL_H
#define LIBUCM_INTERNAL_H

#include <errno.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <infiniband/cep.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))

/* What the kernel has been told of each RoCE port's default traffic class. */
struct port_classes {
	pthread_mutex_t lock;
	atomic_ullong fresh_until_us;
	struct port_class *ports;
	size_t count;
};

/* Ports that rdma_cm must not give to anybody else. */
struct port_holds {
	struct port_hold *_Atomic first;
	atomic_int fd;
};

/* Events that have left the kernel, and that the program has not seen. */
struct read_ahead {
	pthread_mutex_t lock;
	struct cep_event *_Atomic room;	/* NULL until the first cep_read_ahead() */
	struct cep_event *next;
	struct cep_event *end;
	bool filling;
	bool overtaken;			/* by a destroy or a new context, while filling */
};

struct cep_channel {
	int fd;
	struct read_ahead ahead;
	struct port_classes classes;
	struct port_holds holds;
};

/* address.c */
void addr_to_sockaddr(const struct cep_addr *addr, uint16_t port, struct sockaddr_in6 *sockaddr);

/* channel.c: commands that go straight to the kernel, past the library's own records. */
int kernel_submit(struct cep_channel *channel, struct cep_command *command);
void kernel_destroy(struct cep_channel *channel, uint32_t cep);
int kernel_wait(struct cep_channel *channel, const uint32_t *ceps, size_t num_ceps,
		struct cep_event *events, size_t max_events, uint64_t timeout_us);

/* read_ahead.c */
void read_ahead_follow(struct cep_channel *channel, const struct cep_command *command);
bool read_ahead_take(struct cep_channel *channel, const uint32_t *ceps, size_t num_ceps,
		     bool requests, struct cep_event *taken);

/* port_hold.c */
bool wants_assigned_port(const struct cep_command *command);
int listen_on_assigned_port(struct cep_channel *channel, struct cep_command *command);
void port_holds_follow(struct port_holds *holds, const struct cep_command *command);
void port_holds_free(struct port_holds *holds);

/* reach.c */
void put_reachable_first(struct cep_addr *addrs, size_t count);

/* traffic_class.c */
void port_classes_update(struct cep_channel *channel);

static inline int channel_ioctl(struct cep_channel *channel, unsigned long request, void *arg)
{
	return ioctl(channel->fd, request, arg) < 0 ? -errno : 0;
}

static inline uint64_t clock_us(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000ULL + now.tv_nsec / 1000;
}

static inline uint64_t now_us(void)
{
	return clock_us(CLOCK_MONOTONIC);
}

/* Never a system call, whatever the clock source. */
static inline uint64_t coarse_now_us(void)
{
	return clock_us(CLOCK_MONOTONIC_COARSE);
}

static inline bool link_is_roce(enum cep_link link)
{
	return link == CEP_LINK_ROCE_V1 || link == CEP_LINK_ROCE_V2;
}

/* Room for a parameter structure, also of a program built with a later header. */
struct param_copy {
	uint64_t words[128];
};

/* Like cep_prepare(), but leaves the caller's @param unwritten. */
static inline int prepare_copy(struct cep_command *command, struct param_copy *copy, enum cep_op op,
			       uint32_t cep, const void *param, size_t param_size,
			       const void *data, size_t len)
{
	if (param && param_size > sizeof(*copy))
		return -E2BIG;
	*command = cep_prepare(op, cep, param ? memcpy(copy, param, param_size) : NULL, param_size,
			       data, len);
	return 0;
}

/* A count that is too large must stay too large, for the kernel to refuse. */
static inline uint32_t saturate(size_t count)
{
	return count > UINT32_MAX ? UINT32_MAX : count;
}

/* Room for more records than one call can bring is no error. */
static inline uint32_t one_page(size_t room)
{
	return room > CEP_BATCH_MAX ? CEP_BATCH_MAX : room;
}

static inline struct cep_wait_param wait_param(const uint32_t *ceps, size_t num_ceps,
					       struct cep_event *events, size_t max_events,
					       uint64_t timeout_us)
{
	return (struct cep_wait_param) {
		.event_size = sizeof(*events),
		.ceps = (uintptr_t)ceps,
		.events = (uintptr_t)events,
		.timeout_us = timeout_us,
		.num_ceps = saturate(num_ceps),
		.max_events = max_events,
	};
}

/* What snprintf() returned, as the calls that write text report it. */
static inline int text_length(int length, size_t size)
{
	return (size_t)length < size ? length : -ENOSPC;
}

#endif
