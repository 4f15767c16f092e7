/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A simulated fabric in one process: it stands in for libibverbs (XRC included),
 * libibumad, libnuma and the kernel behind libucm. Nothing here touches an adapter.
 */
#ifndef JOB_SIM_H
#define JOB_SIM_H

#include <stdbool.h>
#include <infiniband/cep_job.h>

#define SIM_PROCESSES 256
#define SIM_GIDS 8

struct sim_port {
	struct ibv_port_attr attr;
	struct ibv_gid_entry gids[SIM_GIDS];	/* a zero GID is an empty slot */
	uint16_t pkeys[4];
};

/* Tests may change a device until it is opened. */
struct sim_device {
	struct ibv_device ibv;
	int node;
	struct ibv_device_attr limits;
	struct sim_port ports[2];
};

enum sim_fault {
	SIM_HEALTHY,
	SIM_SILENT,	/* as if its node had lost power */
	SIM_KILLED,	/* its kernel cleans up and tells its CM peers */
};

/* Read and written with sim_get() and sim_set(). */
struct sim_state {
	long loss_percent;	/* of datagrams, which are then also repeated and reordered */
	long drop_mask;		/* bit n drops the nth datagram from now */
	long no_cm;
	long sa_silent;
	long sidr_timeouts;	/* so many queries go unanswered */
	long stale_requests;	/* so many REQs, and REPs, are rejected as stale */
	long stale_replies;
	long neighbour_timeout_ms;	/* making an address handle fails after so long */
	long fail_qp_creation;	/* the nth from now */
	long stalled_qpn;	/* sends of this QP wait */

	long dropped, held, sa_queries, sidr_queries, early_sends, rnr_waits;
	long roce_v1_requests, neighbour_timeouts;
	long contexts, address_handles, objects;
	long qps[IBV_QPT_XRC_RECV + 1];
};

extern struct sim_state sim;

long sim_get(const long *field);
void sim_set(long *field, long value);

void sim_start(void);
/* Returns how many objects were left behind. */
long sim_stop(void);
struct sim_device *sim_add_device(int node, int link_layer, int ports);
void sim_set_gid(struct sim_port *port, int index, const char *gid, enum ibv_gid_type type);
void sim_set_numa_node(struct sim_device *device, int numa_node);

/* What this thread opens from now on belongs to that process. */
void sim_enter(int node, int process);
void sim_fault(int process, enum sim_fault fault);
/* Holds back datagrams and CM events; on release they go on, perhaps last first. */
void sim_hold(void);
void sim_release(bool reversed);

struct cep_job_channel sim_channel(int process);
struct ibv_qp_attr sim_qp_attr(struct ibv_qp *qp);
/* The SL that the simulated subnet administrator gives for a destination. */
#define SIM_SA_SL(gid) (1 + (gid)->raw[13] % 15)

#endif
