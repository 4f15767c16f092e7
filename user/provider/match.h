/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Receives, and the messages that wait for one. Each is matched with the oldest that fits. */
#ifndef PROVIDER_MATCH_H
#define PROVIDER_MATCH_H

#include <rdma/fi_tagged.h>

#include "operation.h"

void match_init(struct endpoint *ep);
/* Once the job is gone. */
void match_free(struct endpoint *ep);

/* For KIND_MESSAGE, the tag and what to ignore are 0. */
ssize_t match_receive(struct endpoint *ep, enum header_kind kind,
		      const struct fi_msg_tagged *wanted, uint64_t flags);
int match_arrival(struct endpoint *ep, const struct header *header,
		  const struct cep_job_arrival *arrival);
void match_cancel(struct endpoint *ep, void *context);
/* With the domain locked. Fails the receives that wait for that peer alone. */
void match_fail_peer(struct endpoint *ep, uint64_t peer, int error);

#endif
