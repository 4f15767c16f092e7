/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Asks the subnet administrator for the service level of a path, once for each path. */
#ifndef JOB_FABRIC_SA_H
#define JOB_FABRIC_SA_H

#include <pthread.h>

#include "base/table.h"
#include "fabric/port.h"

struct sa_cache {
	pthread_mutex_t lock;	/* held while asking; no other lock is taken under it */
	struct table answers;
};

void sa_init(struct sa_cache *cache);
void sa_free(struct sa_cache *cache);
/* May block until @deadline. Returns the SL, or -EHOSTUNREACH if there is no such path. */
int sa_service_level(struct sa_cache *cache, const struct port *port, const union ibv_gid *gid,
		     uint64_t deadline);

#endif
