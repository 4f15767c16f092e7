/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef JOB_JOB_H
#define JOB_JOB_H

#include <limits.h>

#include "base/abi.h"
#include "bootstrap/bootstrap.h"
#include "fabric/search.h"
#include "hello.h"
#include "pool.h"

/* What messages need of an adapter. One that stands by gets it when first used. */
struct attachment {
	struct cep_job *job;
	struct adapter *adapter;
	bool armed;
	struct ibv_mr *send_mr;
	struct pool *srq_pool, *xrc_pool;
	unsigned int receives;		/* of all its pools */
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
	struct cep_job_port source;	/* the port, with our end of the path */
	struct path *path;		/* while calling */
	struct pool *pool;		/* its receives, without an SRQ */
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
	int withdrawn;			/* why the caller gave up a request that we answered */
	struct search *search;		/* while calling */
	unsigned int qps_per_port;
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
	struct env env;
	struct fabric fabric;
	struct cep_job_hooks hooks;
	struct cep_job_channel channel;
	struct cep_job_host methods[METHODS_MAX];
	unsigned int method_count;
	uint32_t incarnation;

	struct bootstrap bootstrap;

	/* Guarded by the loop's lock. */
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

	struct attachment attachments[PORTS_MAX];
	struct pools pools;
	uint8_t *send_memory;
	struct slot *slots;

	SLIST_HEAD(, slot) free_slots;
	TAILQ_HEAD(, peer) starved;
	uint64_t queued;		/* over all peers */
};

/* job.c */
/* Lock for a public call that needs a started job, or one that is not yet started. */
int job_enter(struct cep_job *job);
int job_enter_setup(struct cep_job *job);
int job_leave(struct cep_job *job, int result);

/* methods.c */
void methods_init(struct cep_job *job);
int methods_open(struct cep_job *job);
void methods_close(struct cep_job *job);
struct cep_job_host *method_by_index(struct cep_job *job, unsigned int index);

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
void links_take_paths(void *arg);
void links_start(void *arg);
void link_release(struct link *link, bool on_purpose);
bool link_needs_sa(struct cep_job *job, const struct path *path);
int link_ask_sa(struct cep_job *job, struct path *path);
const char *refusal_text(int refusal);

/* qp.c */
int qp_create(struct link *link, enum ibv_qp_type type);
int qp_prepare(struct link *link);
int qp_connect(struct link *link, const struct cep_job_route *route);
void qp_halt(struct link *link);
void qp_drop(struct link *link);

/* xrc.c */
void xrc_init(struct cep_job *job);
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
int receive_init(struct cep_job *job);
void receive_free(struct cep_job *job);
int receive_add_qp(struct link *link);
void receive_remove_qp(struct link *link);
void receive_resume(struct cep_job *job);
void completions_drain(struct cep_job *job);
void completions_arm(struct cep_job *job);

static inline size_t buffer_size(const struct cep_job *job)
{
	return roundup(HEADER_SIZE + (size_t)job->env.settings.message_size, 64);
}

static inline struct attachment *attachment_of(struct cep_job *job, const struct port *port)
{
	return &job->attachments[port->adapter - job->fabric.adapters];
}

/* event.c */
struct event *event_alloc(enum cep_job_event_type type, uint64_t peer_id, size_t payload);
/* Queues the event, or hands it to its hook. Either way it is no longer the caller's. */
void event_deliver(struct cep_job *job, struct event *event);
void events_discard(struct cep_job *job, struct event_list *list);

#endif
