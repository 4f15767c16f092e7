/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Destinations: what all CEPs that send to one address have in common. Freed by RCU.
 *
 * A destination's users may rely on key.sgid_attr, and each also has a reference. Orphans
 * and the port's own work have only a reference: a GID entry that is held keeps its slot
 * in the table, and an address that returns must find that free.
 */
#ifndef CEP_PORT_DEST_H
#define CEP_PORT_DEST_H

#include "mad.h"
#include "protocol/window.h"

struct cep_dest_key {
	const struct ib_gid_attr *sgid_attr;	/* with a global route header, until released */
	u8 dgid[16];
	u32 dlid;
	u8 sl;
	u8 traffic_class;
	u8 path_bits;
	bool global;
};

/* Facts about key.sgid_attr, which is released before the last CEP may be. */
struct cep_source {
	u8 gid[16];
	u64 net_cookie;
	int ifindex;
	u16 gid_index;
	u16 vlan;
	u8 link;
	bool going;			/* key.sgid_attr goes with the last user */
};

struct cep_next_hop {
	u8 dmac[ETH_ALEN];
	u8 hop_limit;
	bool known;			/* always so off RoCE */
	bool routed;			/* or not known to be direct */
	bool seeded;			/* it is on a caller's word */
	bool unconfirmed;		/* it is the last one that was known */
	int generation;			/* these three as they were when it was found */
	int neighbour_generation;
	int route_generation;
	unsigned long found_at;
};

/* Finding the next hop and making the address handle, and what waits for them. */
struct cep_resolution {
	struct work_struct work;
	struct rdma_dev_addr answer;
	int status;
	bool under_way;
	bool restarted;			/* a change has spoilt the last one */
	bool replaying;
	struct cep_mad_queue sends;
	struct list_head receives;
	unsigned int nr_receives;
};

struct cep_dest_pacing {
	struct cep_window window;
	struct cep_service_queue first_service;
	u64 first_service_id;
	unsigned int nr_further_services;
	struct list_head ready_node;
};

struct cep_dest {
	struct hlist_node node;
	struct cep_port *port;
	struct cep_dest_key key;
	refcount_t refs;		/* one is the port's table's */
	atomic_t users;
	unsigned long last_used;
	bool local;			/* made for a call, not for a packet */
	bool mtu_reported;

	struct cep_source source;
	struct cep_next_hop hop;
	struct cep_ah_slot cached;
	struct cep_resolution resolution;
	struct cep_rtt rtt;
	struct cep_dest_pacing pacing;
	struct rcu_head rcu;
};

void cep_dest_free(struct cep_dest *dest);

static inline struct cep_dest *cep_dest_hold(struct cep_dest *dest)
{
	refcount_inc(&dest->refs);
	return dest;
}

static inline void cep_dest_drop(struct cep_dest *dest)
{
	if (dest && refcount_dec_and_test(&dest->refs))
		cep_dest_free(dest);
}

#endif
