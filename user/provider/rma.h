/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * RMA. The target's library checks the key and moves the data as that of any message, on
 * its own thread if the program computes. A write is an offer; a read is a request, and a
 * reply that has the data.
 */
#ifndef PROVIDER_RMA_H
#define PROVIDER_RMA_H

#include <rdma/fi_rma.h>

#include "operation.h"

extern struct fi_ops_rma rma_ops;

int rma_arrival(struct endpoint *ep, const struct header *header,
		const struct cep_job_arrival *arrival);
/* With the domain locked. Fails the reads that wait for that peer. */
void rma_fail_peer(struct endpoint *ep, uint64_t peer, int error);

#endif
