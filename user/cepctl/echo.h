/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef CEPCTL_ECHO_H
#define CEPCTL_ECHO_H

#include "target.h"

#define ECHO_MAGIC	0x70696e67	/* "ping" */

/* A ping's private data, big-endian. It lets the server lock no more memory than it needs. */
struct echo_request {
	uint32_t magic;
	uint32_t size;
};

/* Serves @count connections, or with zero until interrupted. Returns the exit status. */
int echo_serve(const struct target *target, uint64_t count, bool quiet);

#endif
