/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Finds the usable adapters and ports, and chooses those that are the rank's own. */
#ifndef JOB_FABRIC_SELECT_H
#define JOB_FABRIC_SELECT_H

#include "fabric/adapter.h"
#include "fabric/address.h"

#define PHYSICAL_PORTS_MAX 4
#define PARTITIONS_MAX 4

struct candidate_port {
	struct port partitions[PARTITIONS_MAX];	/* best first */
	uint8_t preferences[PARTITIONS_MAX];	/* their places in the "network" setting */
	unsigned int partition_count;
	struct record_address best_address;
};

struct candidate {
	struct adapter adapter;
	struct adapter *adopted;	/* where it has moved to; else it is closed in the end */
	struct candidate_port ports[PHYSICAL_PORTS_MAX];
	unsigned int port_count;
	unsigned int rail_count;	/* so many of the ports are rails, if it is chosen */
	unsigned int place, rate;
	int distance;
	bool chosen;
};

/* The owner sets the first three fields. */
struct selection {
	const struct env *env;
	const struct filter *filter;
	bool standbys;			/* the ports that are not chosen will stand by */

	struct netdevs netdevs;
	struct candidate *candidates;	/* the chosen ones, then the rest, fastest first */
	unsigned int count, chosen_count;
};

/* Call selection_free() whether or not it fails. */
int selection_make(struct selection *selection, const struct cep_job_options *options);
void selection_free(struct selection *selection);

#endif
