/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Sends and writes, each of which is one message of the job. */
#ifndef PROVIDER_TRANSMIT_H
#define PROVIDER_TRANSMIT_H

#include "operation.h"

#define INJECT_FLAGS (FI_INJECT | NO_COMPLETION)
#define ONE(buffer, len) (&(struct iovec){ (void *)(buffer), len })

struct transmission {
	struct header header;
	const struct iovec *iov;
	size_t count;
	fi_addr_t to;
	void *context;
	uint64_t flags;
};

int transmit_check(const struct endpoint *ep, uint64_t flags);
ssize_t transmit(struct endpoint *ep, struct transmission *transmission);

#endif
