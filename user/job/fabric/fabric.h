/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A rank's side of the network: its adapters, their ports and the ports' addresses. */
#ifndef JOB_FABRIC_FABRIC_H
#define JOB_FABRIC_FABRIC_H

#include "fabric/adapter.h"
#include "fabric/probe.h"
#include "fabric/sa.h"

/* A path that stayed silent while the peer answered on another. */
struct avoided_path {
	uint32_t next;
	struct {
		uint8_t gid[16];
		uint16_t lid, vlan, local_id;
	} key;
	uint64_t until;
};

struct fabric {
	/* Constant once open. */
	struct env *env;
	struct adapter adapters[PORTS_MAX];
	struct port ports[PORTS_MAX];		/* the rails, then those that stand by */
	unsigned int adapter_count, port_count, rail_count;
	bool xrc;

	struct sa_cache sa;

	/* Guarded by the loop's lock. */
	struct sources sources;
	struct prober prober;
	struct table avoided_paths;
	struct record record;			/* the methods add their part */
};

/* Call fabric_close() whether or not it fails. */
int fabric_open(struct fabric *fabric, struct env *env, const struct cep_job_options *options);
void fabric_close(struct fabric *fabric);
/* Starts answering probes. A standby port that cannot is left with no probe_qpn. */
int fabric_listen(struct fabric *fabric);

#endif
