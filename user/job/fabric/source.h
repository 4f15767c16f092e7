/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The rank's table of source addresses, kept up to date as they come and go. An address
 * keeps its ID, which is its index here and in the rank's record, for the life of the job.
 */
#ifndef JOB_FABRIC_SOURCE_H
#define JOB_FABRIC_SOURCE_H

#include "base/env.h"
#include "fabric/address.h"

/* Guarded by the loop's lock. */
struct sources {
	const struct env *env;
	struct filter filter;
	struct port *ports;
	unsigned int port_count;
	struct address addresses[ADDRESSES_MAX];
	unsigned int count;
	uint64_t scanned_at;
};

/* Once @env and @filter are set. Gives each port its best address. */
int sources_init(struct sources *sources, struct port *ports, unsigned int port_count,
		 const struct netdevs *netdevs);
/* Brings the table up to date, unless it is recent, and copies it into @record. */
void sources_describe(struct sources *sources, struct record *record);
/* Describes a port with that address as it is now. Returns -EADDRNOTAVAIL if it is gone. */
int source_get(struct sources *sources, unsigned int id, struct cep_job_port *port);

#endif
