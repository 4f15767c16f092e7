/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A simulated fabric in one process: it stands in for libibverbs (XRC included),
 * libibumad, libnuma, the host's interfaces and the kernel behind libucm. Nothing
 * here touches an adapter.
 */
#ifndef JOB_SIM_H
#define JOB_SIM_H

#include <stdbool.h>
#include <infiniband/cep_job.h>

#define SIM_PROCESSES 256
#define SIM_PORTS 2
#define SIM_NETDEVS 3
#define SIM_GIDS 8

struct sim_gid {
	union ibv_gid gid;		/* zero in an empty slot */
	enum ibv_gid_type type;
	uint8_t prefix_len;		/* of 128 bits */
	uint8_t netdev;			/* its index in the port */
	uint32_t host_ifindex;		/* in place of that one's number */
	bool transient;
	bool foreign;			/* of another namespace, where numbers overlap */
};

struct sim_netdev {
	char name[16];
	int mtu, vlan;
	uint8_t vlan_priority[8];
	uint16_t pkey;			/* of an IPoIB interface; by default the port's first */
	const char *ipoib_address;
	bool hidden;			/* in another namespace */
	bool drops;			/* the switch passes its ARP, and none of its RoCE */
};

struct sim_port {
	struct ibv_port_attr attr;
	struct sim_gid gids[SIM_GIDS];
	struct sim_netdev netdevs[SIM_NETDEVS];
	uint16_t pkeys[4];
	int switch_id;			/* only a router leads to another switch */
	int default_tos;
};

/* Tests may change a device until it is opened. */
struct sim_device {
	struct ibv_device ibv;
	int node;
	struct ibv_device_attr limits;
	struct sim_port ports[SIM_PORTS];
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
	long routers;		/* join all subnets of a family */
	long no_cm;
	long sa_silent;
	long sidr_timeouts;	/* so many queries go unanswered */
	long stale_requests;	/* so many REQs, and REPs, are rejected as stale */
	long stale_replies;
	long neighbour_timeout_ms;	/* making an address handle fails after so long */
	long fail_qp_creation;	/* the nth from now */
	long fail_datagrams;	/* so many UD sends find their GID gone */
	long pin_limit;		/* in bytes, over all processes */
	long stalled_qpn;	/* sends of this QP wait */
	long stalled_writes;	/* and those of any from its next RDMA write on */
	long no_ptrace;		/* one process may not read another's memory */
	long no_inline;

	long dropped, held, sa_queries, sidr_queries, early_sends, rnr_waits;
	long cm_path_queries;	/* those that the nodes' caches could not answer */
	long resolves_by_lid, resolves_by_gid, resolves_by_ip;
	long sa_patience_ms;	/* how long the last look-up would have waited */
	long keepalive_us;	/* of the last connection */
	long roce_v1_requests, neighbour_timeouts;
	long unroutable;	/* look-ups that failed, and packets that led nowhere */
	long qp_errors;		/* sends from a GID that is gone */
	long lost_requests, pinned, cq_resizes, failed_joins;
	long most_pinned, bytes_sent, bytes_written, bytes_read_locally, longest_send;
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
struct sim_device *sim_device(int node, int number);
/* An address of the port's first interface, with a prefix of 24 or 64 bits. */
struct sim_gid *sim_set_gid(struct sim_port *port, int index, const char *text,
			    enum ibv_gid_type type);
void sim_remove_gid(struct sim_port *port, int index);
void sim_set_numa_node(struct sim_device *device, int numa_node);

/* What this thread opens from now on belongs to that process. */
void sim_enter(int node, int process);
void sim_fault(int process, enum sim_fault fault);
/* Holds back datagrams and CM events; on release they go on, perhaps last first. */
void sim_hold(void);
void sim_release(bool reversed);

/* What the process's channel to the CM shows to operators. */
const char *sim_label(int process);
/* As if the keepalive time had passed: its peers' CMs end the connections that asked for one. */
void sim_expire_keepalive(int process, int status);

struct cep_job_channel sim_channel(int process);
struct ibv_qp_attr sim_qp_attr(struct ibv_qp *qp);
/* The SL that the simulated subnet administrator gives for a destination. */
#define SIM_SA_SL(gid) (1 + (gid)->raw[13] % 15)

#endif
