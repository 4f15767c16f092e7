/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A deterministic simulation of many nodes that run kernel/protocol.
 *
 * clock.c	simulated time and random numbers
 * fabric.c	carries MADs, badly
 * node.c	stands in for the layer above the table: look-ups, timers and windows
 * checks.c	what must hold, whatever happens
 * chaos.c	small random worlds
 * job.c	a large parallel job
 * plant.c	deliberate faults in the table
 */
#ifndef CEP_SIM_H
#define CEP_SIM_H

#include "names.h"

#define MS		1000ULL
#define SECONDS		1000000ULL

/* Every node serves these two. Any other service is a pair of peer-to-peer connects'. */
#define SERVICE_NATIVE	1
#define SERVICE_IB_CM	2

struct node {
	struct cep_adapter adapter;
	struct cep_policy policy;
	struct link *links;
	u64 receiver_free_at;
	u64 consumer_free_at;
	u32 index;
	u32 last_qpn;
	u32 turnaround_us;
	u8 max_mtu;
	u8 options;
};

/* What a node holds for one destination. */
struct link {
	struct node *node;
	struct link *reverse;
	struct link *next;
	struct end *ends;
	struct end *queue;
	struct end **queue_tail;
	struct cep_estimate estimate;
	u32 in_window;
	bool pumping;
};

/* What the checks have seen of an attempt. None of it is taken from the CEP's own books. */
struct record {
	struct end *taker;	/* the newest CEP made for this one's REQ */
	u64 patience_us;
	u64 wait_began;
	u64 promised_until;
	u64 timewait_began;
	u32 sends;
	u32 finals;
	u8 retries;
	u8 phase;
	bool paced;		/* the wait's first message left late */
	bool was_up;
	bool failed;
	bool must_end;
	bool withdrew;
	bool said_farewell;
	bool may_leave_quietly;
};

/* One attempt of one CEP. */
struct end {
	struct cep_conn conn;
	struct link *link;
	struct end *next;
	struct end *next_queued;
	u64 armed_for;
	u32 moves;		/* changes of state so far */
	bool in_queue;
	bool in_window;
	bool orphan;
	bool vanished;		/* its node crashed */
	struct record record;

	/* The consumer's. */
	u64 dialled_at;
	bool peer_to_peer;
	bool query;
	bool proposed;
};

struct fabric {
	u64 latency_us;
	u64 jitter_us;
	u64 straggle_us;	/* the longest that a straggler is held */
	u32 loss;		/* in percent, like the next two */
	u32 repeats;
	u32 stragglers;
	u64 losses_left;
	u64 receive_us;		/* a node's time for each MAD; zero for no receive queue */
	bool (*is_cut)(const struct node *from, const struct node *to);
};

struct totals {
	u64 sent[CEP_MSG_APR + 1];
	u64 steps[CEP_STATES][CEP_INPUTS];
	u64 lost, overflowed, repeated, restarts;
	u64 attempts, connections, half_open;
};

struct world {
	u64 seed;
	u64 now;
	struct node *nodes;
	u32 node_count;
	/* By communication ID. An end that has changed its ID is here twice. */
	struct end **ends;
	u32 last_id;
	struct fabric fabric;
	void (*moved)(struct end *end);	/* tells the consumer of a new state */
};

extern struct world world;
extern struct totals totals;
extern bool tracing;

static inline struct end *next_end(u32 *id)
{
	while (++*id <= world.last_id)
		if (world.ends[*id]->conn.local_id == *id && !world.ends[*id]->vanished)
			return world.ends[*id];
	return NULL;
}

static inline struct end *end_by_id(u32 id)
{
	return id && id <= world.last_id ? world.ends[id] : NULL;
}

/* clock.c */
void start_clock(u64 seed);
u64 random_below(u64 limit);
bool chance(u32 percent);
void *allocate(size_t count, size_t size);
void after(u64 delay, void (*action)(void *object, u32 value), void *object, u32 value);
void run_until_quiet(void);

/* fabric.c */
void transmit(struct link *link, const struct cep_msg *msg);

/* node.c */
void create_world(u64 seed, u32 node_count);
void destroy_world(void);
struct end *create_end(struct node *node, struct node *peer, u64 service_id);
void reuse_cep(struct end *end, const struct end *finished);
struct cep_route route_of(const struct link *link, bool alternate);
int drive(struct end *end, struct cep_step *step);
int give(struct end *end, enum cep_input input);
void receive(struct link *link, const void *mad);
void crash(struct node *node);

/* checks.c */
_Noreturn void fail(const struct end *end, const char *what);
void check_step(struct end *end, enum cep_state before, const struct cep_step *step);
void check_refusal(const struct end *end, enum cep_input input);
void check_agreement(void);
void check_nothing_is_left(void);

static inline void require(bool truth, const struct end *end, const char *otherwise)
{
	if (!truth)
		fail(end, otherwise);
}

void run_chaos(u64 seed);
bool run_job(u64 seed, u32 ranks, const char *trouble, bool early_resend);
bool plant(char *fault);

#endif
