/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* rdma_cm's IDs, whichever CM is under it: what "rdma resource show cm_id" prints. */
#ifndef CEPCTL_CM_IDS_H
#define CEPCTL_CM_IDS_H

#include "cepctl.h"

struct cm_id {
	struct cep_addr local;	/* with the device, and the service ID of its port */
	bool listening;
	uint32_t pid;		/* zero in another PID namespace */
	char module[32];	/* empty for a process's */
};

struct cm_ids {
	struct cm_id *ids;
	size_t count;
};

/* Returns false if some may be missing. The caller frees the IDs either way. */
bool read_cm_ids(struct cm_ids *all);

#endif
