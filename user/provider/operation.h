/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* An operation, from its call until its completion has been read; and the endpoint that has it. */
#ifndef PROVIDER_OPERATION_H
#define PROVIDER_OPERATION_H

#include <sys/uio.h>
#include <rdma/fi_endpoint.h>

#include "av.h"
#include "cq.h"
#include "header.h"
#include "mr.h"

#define ANY_PEER UINT64_MAX
/* Among the flags: the call is one of the inject family, whose success has no completion. */
#define NO_COMPLETION (1ULL << 63)

TAILQ_HEAD(operation_list, operation);
TAILQ_HEAD(unexpected_list, unexpected);

struct match_queue {
	struct operation_list posted;
	struct unexpected_list unexpected;
};

/* The job's peer for an entry of the address vector. */
struct resolved {
	uint64_t serial, peer;
};

struct failure {
	RB_ENTRY(failure) node;
	uint64_t peer;
	uint64_t serial;	/* the address vector's last at the time */
	int error;
};

struct endpoint {
	/* Constant once enabled. */
	struct fid_ep fid;
	struct domain *domain;
	struct cep_job *job;
	struct av *av;
	struct cq_binding tx, rx;
	uint64_t caps, tx_flags, rx_flags;
	size_t min_multi_recv;
	bool enabled;

	struct resolved *resolved;
	size_t resolved_room;
	struct match_queue queues[KIND_TAGGED + 1];
	struct unexpected_list claimed;
	atomic_size_t unexpected_bytes;
	struct operation_list reads;		/* that wait for their reply */
	uint64_t last_read;

	RB_HEAD(failures, failure) failures;	/* of peers that have not connected since */
};

struct operation {
	struct completion completion;

	TAILQ_ENTRY(operation) entry;
	struct cq_binding *binding;		/* NULL if nobody is to hear of it */
	bool report_success;
	uint64_t peer, tag, ignore;
	struct iovec iov[IOV_LIMIT];		/* at least one, if only an empty one */
	size_t iov_count, len;
	void *bounce;				/* in place of several @iov */
	bool inbound;				/* so @bounce has yet to be scattered */
	struct region_hold hold;		/* at the target of an RMA */

	/* A multi-receive buffer is the parent of an operation for each message in it. */
	struct operation *parent;
	unsigned int children;
	bool multi, retired;
};

static inline struct endpoint *endpoint_of(struct fid_ep *fid)
{
	return container_of(fid, struct endpoint, fid);
}

/* For a message whose data is not wanted, or has been copied. Any may come as an offer. */
static inline void decline_if_offer(struct endpoint *ep, struct cep_job_offer *offer)
{
	if (offer)
		cep_job_decline(ep->job, offer, 0);
}

/* @flags are the call's, and @kind those of its completion. */
int operation_create(struct cq_binding *binding, const struct iovec *iov, size_t count,
		     void *context, uint64_t flags, uint64_t kind, struct operation **operation);
void operation_free(struct operation *operation);
/* Its data in one piece, or NULL if there is no memory for that. */
void *operation_gather(struct operation *operation);
/* Puts an arrival's data in its place, at once or by fetching it, and then completes. */
void operation_fill(struct endpoint *ep, struct operation *operation, const void *data,
		    struct cep_job_offer *offer, size_t len);
/* With the domain locked, and not. */
void operation_complete_locked(struct operation *operation, int status);
void operation_complete(struct endpoint *ep, struct operation *operation, int status);

#endif
