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
#include "protocol/keepalive.h"
#include "protocol/window.h"
#include "waiter.h"

struct cep_dest_key {
	const struct ib_gid_attr *sgid_attr;	/* with a global route header, until released */
	u8 dgid[16];				/* on InfiniBand, zero if unknown */
	u32 dlid;
	u32 partition;				/* on InfiniBand, zero if unknown */
	u8 zero[4];				/* no padding: it is compared as a whole */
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
	unsigned long found_at;		/* or doubted */
	struct cep_watch gateway;	/* if routed */
	int generation;			/* the port's and the routing table's, as last seen */
	int route_generation;
	u32 dlid;			/* the key's, until the subnet manager moves the peer */
	u8 dmac[ETH_ALEN];
	u8 hop_limit;
	u8 serial;			/* changes with all that an address handle depends on */
	u8 error;			/* why it is not known, or is only the last that was */
	u8 doubts;			/* in a row that the subnet administrator has dispelled */
	bool known;			/* messages can go by it */
	bool routed;
	bool seeded;			/* it is on a caller's word */
	bool verifying;			/* the subnet administrator has been asked */
};

/* Finding the next hop and making the address handle, and what waits for them. */
struct cep_resolution {
	struct cep_waiter waiter;
	unsigned long deadline;
	bool under_way;
	bool awaiting_ah;		/* counted in the port's */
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

/* What a destination has only while messages flow. */
struct cep_dest_active {
	struct list_head node;
	struct cep_dest *dest;
	struct cep_ah_slot cached;
	struct cep_resolution resolution;
	struct cep_dest_pacing pacing;
};

struct cep_dest_stats {
	u32 sent;
	u32 resent;
	atomic_t timeouts;
};

struct cep_dest {
	union {
		struct hlist_node node;
		struct rcu_head rcu;
	};
	struct cep_port *port;
	struct cep_dest_key key;
	refcount_t refs;		/* one is the port's table's */
	atomic_t users;
	unsigned long last_used;
	struct cep_dest_active *active;

	struct cep_source source;
	struct cep_next_hop hop;
	struct cep_rtt rtt;
	struct cep_liveness liveness;
	struct cep_dest_stats stats;
	bool local;			/* made for a call, not for a packet */
	bool used, reused;
	bool lingering;			/* kept only for its figures */
	bool mtu_reported;
};

extern struct kmem_cache *cep_dest_active_cache;

int cep_dest_cache_init(void);
void cep_dest_cache_exit(void);
struct cep_dest *cep_dest_alloc(gfp_t gfp);
void cep_dest_free(struct cep_dest *dest);

/* With the port's lock held. */
static inline struct cep_ah *cep_dest_ah(const struct cep_dest *dest)
{
	return dest->active ? dest->active->cached.ah : NULL;
}

static inline bool cep_dest_has_moved(const struct cep_dest *dest)
{
	return READ_ONCE(dest->hop.dlid) != dest->key.dlid;
}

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
