/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the parts of the fuzzer share. Documentation/fuzzing.md describes the whole. */
#ifndef FUZZ_H
#define FUZZ_H

#include <rdma/ib_cm.h>

#include "input.h"
#include "shim/packet.h"

#define HOSTS		2
#define ENDPOINTS_MAX	96
#define QPS		12
#define FIRST_QPN	0x10
#define IP_SERVICES	0x0000000001060000ULL

#define check(truth) ((truth) ? (void)0 : shim_fail("%s: expected %s", SHIM_HERE, #truth))

enum consumer_kind {
	CONSUMER_HANDLER,	/* <rdma/ib_cep.h>, with callbacks */
	CONSUMER_PROGRAM,
	CONSUMER_IB_CM,
	CONSUMER_POLLER,	/* <rdma/ib_cep.h>, fetching its events */
	CONSUMER_PRIVILEGED,	/* a program with every capability */
	CONSUMER_KINDS,
};

/* A command of the uapi, whichever interface it is then made through. */
struct call {
	enum cep_op op;
	union {
		u32 size;
		struct cep_options options;
		struct cep_resolve_param resolve;
		struct cep_path_param path;
		struct cep_conn_param conn;
		struct cep_listen_param listen;
		struct cep_answer_param answer;
		struct cep_query_param query;
	} param;
	u64 value;
	u8 data[256];
	u8 len;
	u8 variant;		/* each interface has its own uses for it */
	bool compound;		/* out: it took several calls, of which some may have succeeded */
};

struct endpoint {
	struct consumer *consumer;
	union {
		struct ib_cep *cep;
		struct ib_cm_id *id;
		u32 handle;
	};
	u64 service_id;
	u64 died_at;		/* by world.ticks; zero until destroy has returned */
	u64 resolving_since;	/* likewise, if the caller chose the device */
	u32 users;		/* destroy waits for them, as the kernel's callers must */
	u32 attempts_min, attempts_max, finals;
	u32 seen;		/* types of event in this attempt */
	u8 manner;		/* how it reacts to events */
	bool dying;
	bool in_callback;
	bool shared;		/* from ib_cm_insert_listen() */
};

struct interface {
	int (*open)(struct consumer *consumer);
	void (*close)(struct consumer *consumer);
	int (*create)(struct endpoint *endpoint, struct input *in);
	void (*destroy)(struct endpoint *endpoint);
	int (*call)(struct endpoint *endpoint, struct call *call);
	int (*describe)(struct endpoint *endpoint, struct cep_event *now);
	void (*inspect)(struct endpoint *endpoint, struct input *in);
	/* For those without callbacks. Returns whether there were events. */
	bool (*fetch)(struct consumer *consumer, struct input *in, bool block);
};

struct consumer {
	const struct interface *interface;
	struct host *host;
	enum consumer_kind kind;
	struct ib_cep_channel *channel;
	struct task_struct *process;
	struct file *file;
	struct task_struct *pump;	/* a task that waits for events all the time */
	struct mutex mutex;		/* keeps a poller's fetches and destroys apart */
	u32 readers;
	bool unordered;			/* several have read at once */
	bool lossy;			/* an event was read but could not be recorded */
};

struct host {
	struct shim_node node;
	struct host *peer;
	struct consumer consumers[CONSUMER_KINDS];
	struct cep_path paths[SHIM_PORTS];	/* to the peer */
	struct shim_qp *qps[QPS];
	struct net_device *vlan;
	u64 service_id;				/* of the last listen */
	u32 device_users;
	bool plugged;
};

struct world {
	struct host hosts[HOSTS];
	struct endpoint endpoints[ENDPOINTS_MAX];
	struct ib_cep_channel *observer;
	u32 nr_endpoints;
	u32 nr_tasks;
	u32 next_qpn;
	u64 ticks;		/* orders what happens in one instant */
	u64 longest_us;		/* of the times that callers and the operator have asked for */
	u64 sends;		/* but for DREQs, which any connect may hurry */
	bool roce;
	bool ending;		/* consumers react no more */
	bool reconfiguring;
	bool damaged;		/* in a way that host_mend() does not undo */
};

extern struct world world;
extern const struct interface native_interface, program_interface, ib_cm_interface;

static inline struct in6_addr link_local(const struct shim_node *node)
{
	return shim_ipv6(SHIM_SUBNET_PREFIX, node->number);
}

/* main.c, and libFuzzer's side of it. */
size_t LLVMFuzzerMutate(u8 *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(u8 *data, size_t size, size_t max_size, unsigned int seed);
int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

/* world.c */
void world_run(void *script);
struct host *pick_host(struct input *in);

/* Signals the task unless it is cancelled in time. */
struct watchdog {
	struct shim_alarm alarm;
	struct task_struct *task;
	bool fatal;
};

void watchdog_start(struct watchdog *watchdog, u64 us, bool fatal);
void watchdog_stop(struct watchdog *watchdog);

/* endpoint.c */
struct endpoint *endpoint_add(struct consumer *consumer, u8 manner);
struct endpoint *endpoint_adopt(struct consumer *consumer, const struct endpoint *listener);
struct endpoint *endpoint_get(struct input *in, const struct consumer *of);
void endpoint_put(struct endpoint *endpoint);
void endpoint_mark_dead(struct endpoint *endpoint);
void endpoint_destroy(struct endpoint *endpoint);
void endpoints_destroy(const struct consumer *of);
bool endpoint_react(struct endpoint *endpoint, enum cep_state state);

/* calls.c: steps of a script, like the step_*() below. */
int make_call(struct endpoint *endpoint, enum cep_op op, struct input *in);
void advance(struct endpoint *endpoint, enum cep_state state, struct input *in);
void step_listen(struct input *in);
void step_connect(struct input *in);
void step_advance(struct input *in);
void step_call(struct input *in);
void step_destroy(struct input *in);
void step_fetch(struct input *in);
void step_inspect(struct input *in);

/* arguments.c */
u64 pick_service(struct input *in, u64 usual);
void fill_call(struct call *call, const struct endpoint *endpoint, struct input *in);

/* program.c, ib_cm.c */
void step_observe(struct input *in);
void step_share_listener(struct input *in);

/* fabric.c */
void fabric_init(void);
void fabric_cut(void);
void fabric_mend(void);
const struct shim_packet *fabric_find(enum cep_message kind, u32 sender_id);
void step_fabric(struct input *in);
void step_forge(struct input *in);

/* machine.c */
void host_plug(struct host *host, struct input *in);
void host_unplug(struct host *host);
void host_mend(struct host *host);
void step_reconfigure(struct input *in);
void step_fault(struct input *in);
void step_parameter(struct input *in);

/* recovery.c */
void check_recovery(void);

/* checks.c */
void check_errno(int err);
void check_refusal(const struct cep_event *before, const struct cep_event *after);
void check_event(struct endpoint *endpoint, const struct cep_event *event);
void check_finals(void);
void check_entries(void);
void check_deadlines(void);
void check_removal(const struct host *host, u32 device, u64 began);
void check_mad(const u8 *mad);

#endif
