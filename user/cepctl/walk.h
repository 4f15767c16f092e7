/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The host's CEPs, one at a time, each under the name of its real owner. */
#ifndef CEPCTL_WALK_H
#define CEPCTL_WALK_H

#include "cm_ids.h"
#include "output.h"

/* Set the channel, zero the rest, and walk to the end, which frees what it holds. */
struct cep_walk {
	struct cep_channel *channel;
	uint64_t cursor;
	int next;
	int count;
	struct cep_entry_details page[256];

	/* One listener of ib_cm's stands for all of rdma_cm's on its device and service. */
	const struct cep_entry_details *shared;
	struct cep_entry_details sharer;
	bool has_cm_ids;
	struct cm_ids cm_ids;
	size_t next_cm_id;
};

const struct cep_entry_details *next_cep(struct cep_walk *walk);
/* Empty if the caller can see no listener on the service. */
struct text listener_owner(struct cep_channel *channel, uint64_t service_id, bool native_only);

#endif
