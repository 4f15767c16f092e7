/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A network of simulated nodes that run the modules, decided by a seed.
 *
 * world.c	the nodes, their listeners and their restarts
 * fabric.c	carries MADs, badly
 * end.c	the attempts, and the calls made on them
 * native.c	a consumer of <rdma/ib_cep.h>
 * ib_cm.c	a consumer of <rdma/ib_cm.h>
 * check_*.c	what must hold of calls and events, of states and times, and of messages
 * chaos.c	small random worlds
 * job.c	a large parallel job
 * table.c	counts the state table's cells, and plants faults in them
 */
#ifndef CEP_SIM_H
#define CEP_SIM_H

#include <rdma/ib_cm.h>

#include "protocol/timing.h"
#include "protocol/wire.h"
#include "shim/rdma.h"

/* Every node serves these two. Any other service is a pair of peer-to-peer connects'. */
#define SERVICE_NATIVE	1
#define SERVICE_IB_CM	2
#define LISTENERS	2	/* native: for requests and for queries */

/* An ib_cm ID that was sent the longest MRA waits for over an hour. */
#define LONGEST_WAIT_US	(2 * 3600 * SECONDS)

#define IN(state)	BIT(CEP_STATE_##state)
#define CONNECTED	(IN(ESTABLISHED) | IN(LAP_SENT) | IN(LAP_RCVD))
#define CONNECTING	(IN(REQ_SENT) | IN(REQ_RCVD) | IN(REP_SENT) | IN(REP_RCVD))

enum call {
	CALL_RESOLVE,
	CALL_CONNECT,
	CALL_SIDR_QUERY,
	/* The rest start no attempt. */
	CALL_ACCEPT,
	CALL_CONFIRM,
	CALL_REJECT,
	CALL_DISCARD,
	CALL_DELAY,
	CALL_ESTABLISH,
	CALL_DISCONNECT,
	CALL_DISCONNECT_ANSWER,
	CALL_CANCEL,
	CALL_SIDR_RESPOND,
	CALL_SET_ALTERNATE,
	CALL_ALTERNATE_RESPOND,
	CALL_MIGRATED,
	CALL_DESTROY,
	CALLS
};

/* The MAD that a port's receive handler has been given. */
struct arrival {
	struct cep_msg msg;
	struct task_struct *task;
	u64 transitions;	/* the world's, before it */
	bool excused;		/* dropped for a reason that is not the state's */
	bool dropped;
	bool moved;
	u16 rejected;		/* the reason of a REJ that answered it */
};

struct node {
	struct shim_node host;
	struct ib_cep_channel *channel;
	struct ib_cep *listeners[LISTENERS];
	struct ib_cm_id *cm_listener;
	struct list_head ends;
	struct arrival arrivals[SHIM_PORTS];
	u64 consumer_free_at;
	u32 device_id;
	u32 last_qpn;
	u32 options;
	u32 turnaround_us;
	u32 backlog;
	u32 users;			/* of the device */
	u8 mtu;
	u8 max_reads;
	u8 ack_delay;
	bool going;			/* its device is being removed, or absent */
	bool crashed;			/* and it sends nothing */
};

/* One attempt of one CEP or ID. */
struct end {
	struct list_head world_node;
	struct list_head node_node;
	struct list_head calling_node;
	struct node *node;
	struct node *remote;
	const struct consumer *consumer;
	u64 service_id;
	u32 number;

	/* The consumer's. */
	union {
		struct ib_cep *cep;
		struct ib_cm_id *cm_id;
		void *handle;		/* NULL until a request has been shown */
	};
	struct task_struct *caller;
	struct task_struct *in_callback;
	struct cep_conn_param param;
	int verdict;			/* for an ib_cm handler to return */
	u32 events;
	u8 port;
	bool query;
	bool alternate;			/* offer one in the REQ */
	bool has_reply;			/* in param, for the request that it was shown */
	bool destroying;
	bool destroyed;

	/* From calls and events. */
	struct qp_view {
		u32 remote_qpn, send_psn, recv_psn;
		u8 mtu, reads_issued, reads_served, retry_count, rnr_retry_count;
		bool known;
	} qp;
	u8 phase;
	u8 state_at_call;
	bool agreed;			/* accept or confirm has been called */
	bool final;
	bool failed;
	bool must_end;

	/* From tracepoints. */
	struct end *peer;
	struct end *taker;		/* the newest end made for this one's REQ */
	u64 transition;			/* the world's count at its last */
	u64 foreign_transition;		/* and at the last that no call of its own made */
	u64 started_at;
	u64 entered_at;
	u64 earliest, latest;		/* when the current wait may end */
	u64 timeout_us;			/* for the peer's answer, over all tries */
	u32 id;
	u32 peer_id;
	u32 taken_id;
	u8 state;
	u8 retries;
	bool passive;
	bool was_up;
	bool resolved;			/* its path was looked up */
	bool renamed;			/* it has had another ID */
	bool removed;			/* it ended with its device */
	bool withdrew;			/* its REP */
	bool may_leave_quietly;
	bool delayed;			/* an MRA has come in the current wait */

	/* From messages. */
	struct cep_msg request;		/* its REQ */
	u64 first_sent_at;		/* in the current wait; zero if nothing has left */
	u16 sends[CEP_MSG_APR + 1];	/* in the current wait, as the module decided */
	u16 on_wire[CEP_MSG_APR + 1];
	u16 laps;
	u16 crossed_requests;
};

struct consumer {
	u32 calls;			/* that it has, by enum call */
	int (*create)(struct end *end);
	int (*call)(struct end *end, enum call call, u64 value);
	int (*init_qp_attr)(struct end *end, struct ib_qp_attr *attr, int *mask);
	void (*start_listening)(struct node *node);
	void (*stop_listening)(struct node *node);
};

struct fabric {
	u64 jitter_us;
	u64 straggle_us;	/* the longest that a straggler is held */
	u32 loss;		/* in percent, like the next two */
	u32 repeats;
	u32 stragglers;
	u64 losses_left;
	u64 last_arrival;
	bool (*is_cut)(const struct node *from, const struct node *to);
};

struct totals {
	u64 sent[CEP_MSG_APR + 1];
	u64 lost, repeated, restarts, changes, injected, preemptions;
	u64 attempts, connections, ib_cm_connections, roce_connections, half_open;
};

struct world {
	struct node *nodes;
	u32 node_count;
	struct list_head ends;
	struct list_head calling;
	u32 end_count;
	struct hlist_head *ids;
	u32 id_bits;
	struct node **by_device;
	u32 unsettled;		/* planned actions, and ends neither idle nor established */
	u64 transitions;
	u8 packet_life;		/* time code */
	bool faulty;		/* allocations, sends or addresses fail, so any call or message may */
	bool reuses_qps;
	struct fabric fabric;
	/* In the callback. Also when an ib_cm call has moved the ID, for which there is no event. */
	void (*react)(struct end *end, const struct cep_event *event);
};

extern struct world world;
extern struct totals totals;
extern const struct consumer native_consumer, ib_cm_consumer;

#define for_each_end(end)		list_for_each_entry(end, &world.ends, world_node)
#define for_each_end_of(end, owner)	list_for_each_entry(end, &(owner)->ends, node_node)

static inline bool is_in(const struct end *end, u32 states)
{
	return states & BIT(end->state);
}

static inline bool is_ib_cm(const struct end *end)
{
	return end->consumer == &ib_cm_consumer;
}

static inline bool is_peer_to_peer(const struct end *end)
{
	return end->param.flags & CEP_CONN_PEER_TO_PEER;
}

static inline struct node *node_of_port(const struct shim_port *port)
{
	return container_of(port->device->owner, struct node, host);
}

static inline u32 sidr_qpn(const struct node *node)
{
	return node->host.number + 1;
}

static inline void put_node(struct node *node)
{
	if (!--node->users)
		wake_up_var(node);
}

/* world.c */
void create_world(enum cep_link link, u32 node_count);
void start_node(struct node *node, bool listen);
void restart_node(struct node *node, bool crash, u64 down_us);
struct node *node_of_device(u32 device_id);
void after(u64 delay_us, void (*action)(void *object, u32 value), void *object, u32 value);
void settle_one(void);
void run_until_quiet(void);
void destroy_consumers(void);
void destroy_world(void);

/* fabric.c */
void transmit(struct shim_port *from, const struct shim_packet *packet);

/* end.c */
struct end *create_end(struct node *node, struct node *remote, u64 service_id,
		       const struct consumer *consumer);
void name_end(struct end *end, u32 id);
struct end *end_by_id(u32 id);
struct cep_path path_of(const struct end *end, u32 port);
int make_call(struct end *end, enum call call, u64 value);
int start_end(struct end *end, enum call call, u64 value);
void take_event(struct end *end, const struct cep_event *event);
void free_ends(void);

/* native.c */
struct ib_cep_channel *open_channel(struct node *node);

/* check_calls.c */
__noreturn void fail(const struct end *end, const char *what);
void check_before_call(struct end *end, enum call call);
void check_after_call(struct end *end, enum call call, u64 transitions, int err);
void check_event(struct end *end, const struct cep_event *event);
void check_removal(const struct node *node);
void check_agreement(void);
void check_nothing_is_left(void);

/* check_states.c */
void watch_states(void);
void check_progress(void);
void allow_for_mra(struct end *end, const struct cep_msg *mra);
void hold_to_mra(struct end *end, const struct cep_msg *mra);
struct end *find_end(struct node *node, u32 id, u32 qpn);

/* check_messages.c */
void watch_messages(void);
void check_on_wire(struct node *node, const struct cep_msg *msg);
struct arrival *current_arrival(struct node *node);
enum cep_message outstanding_message(enum cep_state state);

static inline void require(bool truth, const struct end *end, const char *otherwise)
{
	if (!truth)
		fail(end, otherwise);
}

/* chaos.c and job.c, for shim_run() */
struct job {
	const char *trouble;
	u32 ranks;
	u32 backlog;	/* of rank 0; zero for the default */
	bool early_resend;
};

void run_chaos(void *unused);
void run_job(void *job);
bool is_trouble(const char *name);

/* table.c */
bool plant(char *fault);
void count_cells(void);
void report_cells(void);

#endif
