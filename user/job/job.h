/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef JOB_JOB_H
#define JOB_JOB_H

#include <limits.h>

#include "bootstrap/bootstrap.h"
#include "loop.h"
#include "record.h"
#include "table.h"

struct adapter {
	struct cep_job *job;
	struct cep_job_adapter given;	/* what is the caller's to free */
	struct ibv_device_attr limits;
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq *send_cq, *recv_cq;
	struct ibv_srq *srq, *xrc_srq;
	struct ibv_xrcd *xrcd;
	char *xrcd_path;
	uint32_t xrc_srqn;
	uint8_t read_depth;

	/* Unless wiring only: */
	bool armed;
	struct ibv_mr *send_mr, *recv_mr;
	uint8_t *recv_memory;
	uint32_t *withheld;		/* receive buffers kept back while the inbox is full */
	uint32_t withheld_count;
};

struct port {
	struct cep_job_port pub;
	struct adapter *adapter;
	uint16_t sm_lid;
	uint8_t sm_sl;
};

/* A connection method within one job. */
struct cep_job_host {
	struct cep_job *job;
	struct cep_job_method ops;
	bool open;
	void *state;
};

/* An event, and before that a message on its way in or out. */
struct event {
	struct cep_job_event pub;

	TAILQ_ENTRY(event) entry;
	struct conn *conn;		/* a closed connection that lives as long as this */
	struct slot *slot;		/* holds a message that is being sent */
	uint32_t sequence;
	uint8_t message_type;
	bool signal;
	char payload[] __attribute__((aligned(8)));
};

TAILQ_HEAD(event_list, event);

struct group {
	TAILQ_ENTRY(group) entry;
	uint32_t number;
	uint32_t ranks;
	uint64_t key;
	struct peer **peers;		/* by rank; NULL until first used */
	uint8_t *description;		/* all records, unless they are fetched one by one */
	size_t *record_offsets;
};

struct peer {
	struct cep_job *job;
	struct group *group;
	uint32_t rank;
	struct conn *conn;		/* with XRC, outbound only */
	struct conn *xrc_inbound;
	int error;			/* of the last connection, until acknowledged */
	bool wired;			/* has been connected at some time */
	uint32_t incarnation, former_incarnation;
	uint32_t latest_attempt;	/* a request at or below this one is not new */
	struct cep_job_addr addr;	/* its size is 0 until it is needed */

	struct event_list unposted, posted;
	uint32_t queued;		/* the caller's messages on both lists */
	uint32_t in_flight;		/* the length of @posted */
	struct event *writable;		/* owed since an -EAGAIN */
	bool starved;			/* waits for a send buffer */

	TAILQ_ENTRY(peer) starved_entry;
};

struct link {
	struct cep_job_link pub;
	struct cep_job_qp info;
	struct conn *conn;
	struct port *port;
	struct cep_job_host *host;	/* NULL towards oneself */
	bool held;			/* by the method, until released */
	bool prepared, ready, established;
	uint8_t data_len;
	uint8_t data[CEP_JOB_DATA_MAX];	/* ours, for the peer */
	struct xrc_share *share;

	LIST_ENTRY(link) share_entry;
};

enum conn_state { CONN_CALLING, CONN_ANSWERING, CONN_UP, CONN_CLOSED };

/* All the QPs to one peer. */
struct conn {
	struct cep_job *job;
	struct peer *peer;		/* NULL once closed */
	uint64_t peer_id;
	enum conn_state state;
	bool xrc, inbound;		/* @inbound only with @xrc */
	bool closing, goodbye_received;
	bool busy;			/* has had traffic since the last keepalive */
	uint8_t last_refusal;
	uint32_t attempt, remote_attempt;
	uint32_t send_sequence, recv_sequence;
	struct event_list early;	/* arrived on one QP ahead of another's */
	struct cep_job_timer deadline, retry;
	struct event *up_event, *end_event;

	SLIST_ENTRY(conn) closed_entry;
	unsigned int link_count;
	struct link links[];
};

struct cep_job {
	/* Constant once started. */
	struct settings settings;
	struct cep_job_hooks hooks;
	struct cep_job_channel channel;
	struct record record;
	struct adapter adapters[ADAPTERS_MAX];
	struct port ports[PORTS_MAX];
	struct cep_job_host methods[METHODS_MAX];
	unsigned int adapter_count, port_count, method_count;
	uint64_t key;
	uint32_t rank, incarnation;
	bool wiring_only, xrc;
	char host_name[HOST_NAME_MAX + 1];

	struct bootstrap bootstrap;
	pthread_mutex_t sa_lock;	/* guards @sa_answers; nests in nothing */
	struct table sa_answers;

	/* Guarded by the loop's lock. */
	struct loop loop;
	enum { JOB_OPEN, JOB_BROKEN, JOB_STARTED, JOB_FINALIZING } state;
	struct cep_job_info counters;
	struct cep_job_av *av;

	TAILQ_HEAD(, group) groups;
	uint32_t last_group, last_attempt;
	uint32_t peers_wired;		/* other ranks of our own job */
	uint32_t conns_closing;
	int failure;			/* of the connection that failed last */
	char failure_text[ERROR_MAX];
	bool failure_unseen;		/* no event will tell of it, so finalize must */

	SLIST_HEAD(, conn) closed;
	struct cep_job_timer reaper;
	struct table xrc_shares;

	struct event_list events, taken;
	int event_fd;
	uint32_t inbox;			/* messages received and not yet put back */
	unsigned int spinners;		/* threads that poll the CQs themselves */
	bool draining;

	uint8_t *send_memory;
	struct slot *slots;

	SLIST_HEAD(, slot) free_slots;
	TAILQ_HEAD(, peer) starved;
	uint64_t queued;		/* over all peers */
};

/* job.c */
__printf(3, 4) void job_log(const struct cep_job *job, enum log_level level,
			    const char *format, ...);
/* Lock for a public call that needs a started job, or one that is not yet started. */
int job_enter(struct cep_job *job);
int job_enter_setup(struct cep_job *job);
int job_leave(struct cep_job *job, int result);

/* As peers and the caller are told it. */
static inline uint32_t message_size(const struct cep_job *job)
{
	return job->wiring_only ? 0 : job->settings.message_size;
}

/* ports.c, adapter.c, sa.c */
int ports_choose(struct cep_job *job, const struct cep_job_options *options);
int adapters_setup(struct cep_job *job);
void adapters_free(struct cep_job *job);
void sa_init(struct cep_job *job);
int sa_service_level(struct cep_job *job, const struct port *port, const union ibv_gid *gid);

static inline const char *device_name(struct ibv_context *context)
{
	return ibv_get_device_name(context->device);
}

/* methods.c */
void methods_init(struct cep_job *job);
int methods_open(struct cep_job *job);
void methods_close(struct cep_job *job);

/* plan.c: which ports and methods lead to a peer. */
struct rail {
	struct port *port;
	const struct record_port *remote;
	const struct record_method *remote_method;
	struct cep_job_host *host;
	int sl;
};

struct plan {
	struct record record;
	struct rail rails[PORTS_MAX];
	unsigned int rail_count, qps_per_port;
	bool xrc;
};

int plan_make(struct cep_job *job, uint64_t peer_id, struct plan *plan);

/* group.c */
#define PEER_NAME_MAX 48
const char *format_peer(uint64_t peer_id, char name[PEER_NAME_MAX]);
#define peer_name(peer_id) format_peer(peer_id, (char[PEER_NAME_MAX]) {})
int groups_init(struct cep_job *job);
int groups_gather(struct cep_job *job);
void groups_free(struct cep_job *job);
struct group *group_by_key(struct cep_job *job, uint64_t key);
int peer_get(struct cep_job *job, uint64_t peer_id, struct peer **peer);
/* job_enter() and peer_get(). The lock is held only on success. */
int peer_enter(struct cep_job *job, uint64_t peer_id, struct peer **peer);
/* Takes the lock itself, and may call the launcher. */
int peer_fetch_record(struct cep_job *job, uint64_t peer_id, struct record *record,
		      uint64_t *key);

static inline uint64_t peer_id(const struct peer *peer)
{
	return cep_job_peer(peer->group->number, peer->rank);
}

/* conn.c: the life of a connection. */
struct conn *conn_create(struct peer *peer, bool xrc, bool inbound);
/* Drops the lock while it fetches a record, so *peer is looked up afresh. */
int conn_ensure(struct cep_job *job, uint64_t id, struct peer **peer);
void conn_up(struct conn *conn);
void conn_confirm(struct conn *conn);
void conn_close_gracefully(struct conn *conn);
void conn_finish_closing(struct conn *conn);
/* On purpose; sends that are left get @send_error. Both do nothing if it is closed. */
void conn_close(struct conn *conn, int send_error);
__printf(3, 4) int conn_fail(struct conn *conn, int error, const char *format, ...);
/* For start, a barrier or finalize to report. */
void conn_note_failure(struct conn *conn, int error, const char *reason);
void conn_retire(struct conn *conn);
void conns_reap(void *arg);

/* link.c: the handshake. */
void link_assign(struct link *link, struct port *port, struct cep_job_host *host, int sl);
void links_start(void *arg);
void link_release(struct link *link, bool on_purpose);
const char *refusal_text(int refusal);

/* qp.c */
int qp_create(struct link *link, enum ibv_qp_type type);
int qp_prepare(struct link *link);
int qp_connect(struct link *link, const struct cep_job_route *route);
void qp_halt(struct link *link);
void qp_drop(struct link *link);

/* xrc.c */
void xrc_init(struct cep_job *job);
int xrc_open_domain(struct adapter *adapter);
void xrc_close_domain(struct adapter *adapter);
/* Returns -EINPROGRESS while another link connects the QP to share. */
int xrc_attach(struct link *link, uint32_t *receive_qpn);
int xrc_join(struct link *link, uint32_t receive_qpn);
void xrc_connected(struct link *link, uint32_t receive_qpn);
void xrc_forget(struct xrc_share *share);
void xrc_broken(struct xrc_share *share);
void xrc_leave(struct link *link);
void xrc_put(struct link *link);

/* send.c */
int send_init(struct cep_job *job);
void send_free(struct cep_job *job);
int send_control(struct peer *peer, enum message_type type);
void send_pump(struct peer *peer);
void send_completed(struct cep_job *job, const struct ibv_wc *wc);
void send_fail_all(struct peer *peer, int error);
void send_forget_qp(struct cep_job *job, const struct ibv_qp *qp);

/* receive.c */
#define RECEIVE_WR_ID (1ULL << 63)
int receive_init(struct cep_job *job);
void receive_free(struct cep_job *job);
void receive_resume(struct cep_job *job);
void completions_drain(struct cep_job *job);
void completions_arm(struct cep_job *job);

static inline size_t buffer_size(const struct cep_job *job)
{
	return roundup(HEADER_SIZE + (size_t)job->settings.message_size, 64);
}

/* event.c */
struct event *event_alloc(enum cep_job_event_type type, uint64_t peer_id, size_t payload);
/* Queues the event, or hands it to its hook. Either way it is no longer the caller's. */
void event_deliver(struct cep_job *job, struct event *event);
void events_discard(struct cep_job *job, struct event_list *list);

#endif
