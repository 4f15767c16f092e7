/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The paths between two ranks, in an order on which both agree. */
#ifndef JOB_FABRIC_PATH_H
#define JOB_FABRIC_PATH_H

#include "fabric/record.h"

#define PATH_ORDER_SIZE 14

/* One of our addresses and one of the peer's, which may reach each other. */
struct path {
	uint8_t local_id, remote_id;
	uint8_t local_port, local_physical, remote_physical;
	struct record_address remote;
	uint16_t remote_lid;
	uint32_t remote_probe_qpn;
	struct record_method method;	/* the best that both ports have, as the peer offers it */
	uint8_t order[PATH_ORDER_SIZE];	/* compared as bytes; lower is better */

	/* For the search among them: */
	int sl;				/* from the subnet administrator, or UNSET */
	int error;			/* the last that it caused */
	uint8_t probes;			/* sent since the peer was first heard on any path */
	bool tried, answered, failed;
};

/*
 * Returns the number of paths in *@paths, best first, or why there is none. Free *@paths.
 * Exactly one of two different ranks passes @leading, and its own order breaks ties.
 */
int paths_list(const struct record *ours, const struct record *theirs, bool leading,
	       struct path **paths);

#endif
