/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The libfabric provider "cep". Each endpoint is a standalone job of libucm-job, and its
 * address is that job's name. The provider adds matching, RMA and completion queues.
 *
 * Locks are taken in this order:
 *   domain->close_lock	shared by endpoints that close; excludes them while peers are cut off
 *   cq->progress_lock	keeps the CQ's endpoints open while they are polled
 *   the job's lock	which is held around its callbacks
 *   domain->lock	guards all that changes in a domain's objects
 * So a job is never called with the domain locked.
 */
#ifndef PROVIDER_PROVIDER_H
#define PROVIDER_PROVIDER_H

#include <bsd/sys/queue.h>
#include <bsd/sys/tree.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <infiniband/cep_job_message.h>
#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_errno.h>
#include <rdma/providers/fi_log.h>

#include "wait.h"

#define PROVIDER_NAME "cep"
#define INJECT_SIZE 4096
#define IOV_LIMIT 4
/* What the endpoints advertise. Only memory, and the job's queue_limit, bound them. */
#define QUEUE_SIZE 16384
/* Bytes of messages without a receive, beyond which peers keep the data until there is one. */
#define UNEXPECTED_LIMIT (64 << 20)

#define COMPLETION_LEVELS (FI_INJECT_COMPLETE | FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE)
#define TX_OP_FLAGS (FI_COMPLETION | FI_INJECT | COMPLETION_LEVELS)
#define RX_OP_FLAGS (FI_COMPLETION | FI_MULTI_RECV)

/* Stands in a table of operations for any that the provider lacks. */
long not_supported(void);
#define UNSUPPORTED ((void *)not_supported)
#define __unused __attribute__((unused))

extern struct fi_provider provider;

struct fabric {
	struct fid_fabric fid;
	atomic_int users;
};

struct domain {
	struct fid_domain fid;
	struct fabric *fabric;
	atomic_int users;
	bool basic_mr;			/* FI_MR_BASIC: our keys, and virtual addresses */
	bool serialized;		/* FI_THREAD_DOMAIN: the program makes one call at a time */

	pthread_rwlock_t close_lock;
	pthread_mutex_t lock;
	struct waiter region_released;
	uint64_t last_key;

	RB_HEAD(regions, region) regions;	/* those that peers may use */
};

static inline void domain_lock(struct domain *domain)
{
	pthread_mutex_lock(&domain->lock);
}

static inline void domain_unlock(struct domain *domain)
{
	pthread_mutex_unlock(&domain->lock);
}

int get_info(uint32_t version, const char *node, const char *service, uint64_t flags,
	     const struct fi_info *hints, struct fi_info **info);
/* Whether all that @hints asks for can be had. */
bool info_is_supported(const struct fi_info *hints);
/* A primary capability is given only if asked for, and with all its roles unless some are. */
uint64_t grant_caps(uint64_t wanted);

#endif
