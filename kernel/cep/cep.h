/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * CEPs, and the objects around them.
 *
 * Locks, outermost first. All are taken with interrupts off, so
 * whoever holds one is also inside an RCU read section.
 *
 *   cep->lock		everything in the CEP; never two CEPs' at once
 *   listener->lock	its queue of unseen requests, and its greeters
 *   channel->lock	its list of CEPs that have events; with a handler, a courier's lock
 *
 * These nest inside cep->lock and hold no other: port->lock, the indexes' bucket
 * locks, account->lock, and the locks of the listener and look-up tables.
 *
 * References to a CEP: its owner's, until destroy; the ID index's, in every state
 * but IDLE; and one each for a pending timer, expiry and callback. An orphan
 * is a CEP that has lost the first and still has the second.
 */
#ifndef CEP_CEP_H
#define CEP_CEP_H

#include <linux/jhash.h>
#include <linux/srcu.h>

#include "port/port.h"

#define CEP_NOTICES		8	/* events that can wait on one CEP */
#define CEP_NOTICES_RESERVED	4	/* of them, for those that no message causes */
#define CEP_LISTENER_NETS	16
#define CEP_GREETERS		16	/* first callbacks that one listener runs at once */

enum cep_index {
	CEP_BY_ID,
	CEP_BY_REMOTE_ID,
	CEP_BY_REMOTE_QP,
	CEP_BY_LOCAL_QP,
	CEP_BY_PENDING,		/* a peer-to-peer REQ by its service, or a queued DREQ by its QP */
	CEP_INDEXES
};

struct ib_cep_channel {
	void (*handler)(struct ib_cep *cep, const struct cep_event *event);
	void (*name_owner)(struct ib_cep *cep, char *name, size_t size);
	struct srcu_struct callbacks;	/* read-held around each call of the handler */
	struct lock_class_key callbacks_key;	/* one channel's handler may close another */
	struct workqueue_struct *wq;
	struct net *net;		/* NULL for ib_cm, which serves all; dangles after close */
	u64 net_cookie;			/* names it for as long as orphans last */
	struct cep_account *account;	/* NULL in the kernel */
	struct mem_cgroup *memcg;
	refcount_t refs;
	u32 flags;
	u32 turnaround_us;
	bool unlimited;
	struct xarray traffic_classes;	/* by cep_port_index(): the defaults on RoCE */
	struct pid *pid;
	char name[32];

	spinlock_t lock;		/* see above */
	struct list_head ready;
	wait_queue_head_t readers;
	struct cep *waking;		/* under the wait queue's lock: whom it is woken for */
};

/* An event that waits to be delivered. The rest of it is read off the CEP then. */
struct cep_notice {
	u8 type;
	u8 error;
	u8 message : 4;		/* received, or with ETIMEDOUT unanswered */
	u8 flags : 4;		/* enum cep_event_flags */
	u8 tries : 5;
	u8 has_letter : 1;
};

/* What a message said that the CEP does not keep. Most say nothing, and need none. */
struct cep_letter {
	struct cep_letter *next;
	struct cep_ece ece;
	u16 reason;
	u8 delay;
	u8 info_len;
	u8 data_len;
	u8 bytes[];		/* the information, then the private data */
};

/* Private data kept for resends, or a discriminator. */
struct cep_bytes {
	union {
		u8 message;
		u8 offset;
	};
	u8 len;
	u8 bytes[];
};

struct cep {
	struct ib_cep public;
	spinlock_t lock;		/* see above */
	refcount_t refs;
	struct ib_cep_channel *channel;
	struct cep_conn conn;

	struct cep_peer *peer;
	struct cep_peer *alternate_peer;
	struct cep_bytes *outgoing;
	struct cep_bytes *discriminator;
	union {
		struct cep_lookup *lookup;	/* in RESOLVING */
		struct cep_listener *listener;	/* in LISTEN, or whose backlog holds it */
	};
	struct cep *next[CEP_INDEXES];
	u32 hash[CEP_INDEXES];
	atomic_t greetings;		/* its requests' first callbacks that are running */

	struct timer_list timer;
	struct work_struct expiry;
	struct cep_resend *resend;
	struct cep_window_entry paced;
	struct list_head ticket;	/* in a listener's queue or a look-up */
	union {
		struct list_head ready;	/* on a courier's or channel's list; then among orphans */
		struct work_struct delivery;
	};
	struct task_struct *caller;	/* runs its callback */
	struct cep_letter *letters;
	struct cep_notice notices[CEP_NOTICES];

	u32 remote_cm_qpn;
	u32 outbound_lid;
	u32 qp_identity;	/* of the QP whose number it claims */
	u16 pkey_index;
	u16 alternate_pkey_index;
	u16 packet_pkey;
	u16 source_port;		/* for an IP service: this side's, when it connects */
	u16 remote_port;		/* and the peer's, when that does */
	u8 first_notice;
	u8 nr_notices;
	u8 indexed;			/* bits by enum cep_index */
	bool left_peer;			/* holds its destination without being a user */
	bool dialable : 1;		/* its path came from a call, not from a request */
	bool in_backlog : 1;
	bool unseen : 1;		/* a request that its listener still owns */
	bool ungreeted : 1;		/* its first callback has not returned */
	bool delivering : 1;
	bool destroyed : 1;
	bool awaited : 1;		/* destroyed by another task during a callback */
	bool lingering : 1;		/* counted as an orphan */
	bool heard_on_alternate : 1;
	bool reloading : 1;		/* its alternate path came after the handshake */
};

/* One input on its way through a CEP, with what the state machine does not see. */
struct cep_job {
	struct cep_step step;
	struct cep_letter *letter;		/* taken if an event results */
	struct cep_bytes *keep;			/* taken if the step succeeds */
	const struct cep_answer_param *answer;	/* for a message that is sent just once */
	const void *data;
	u32 qp_identity;			/* CONNECT, ACCEPT */
	u8 len;
	bool has_ip_header;			/* keep has room for one */
};

struct cep_gid_pattern {
	u64 gid[2];
	u64 mask[2];
	u32 lid;
};

struct cep_greeter {
	struct work_struct work;
	struct cep_listener *listener;
	bool greeting;
};

struct cep_listener {
	struct hlist_node node;
	struct cep *cep;		/* holds a reference */
	const struct net *net;		/* for the devices that it sees; only ever compared */
	u64 net_cookies[CEP_LISTENER_NETS];	/* its own; for ib_cm, its users' */
	u8 nr_nets;			/* past the array, it stands for every namespace */
	bool ib_cm;
	u64 service_id;
	u64 birth;			/* cep_ports_seen() when it began; ib_cm: its port's */
	struct cep_addr local, remote;
	struct cep_gid_pattern local_pattern, remote_pattern;
	u32 flags;			/* enum cep_listen_flags */
	u32 sidr_qpn, sidr_qkey;
	u32 backlog;
	u32 rank;
	u8 offset, len;			/* of the discriminator */
	u8 discriminator[CEP_REQ_DATA_MAX];
	refcount_t refs;
	atomic_t pending;

	spinlock_t lock;		/* see above */
	struct list_head unseen;
	unsigned long busy_greeters;
	bool greeter_due;		/* one is queued and has not begun */
	bool closed;
	struct cep_greeter greeters[CEP_GREETERS];
	struct rcu_head rcu;
};

/* A REQ or SIDR_REQ that no CEP knows yet. */
struct cep_request {
	struct cep_packet *packet;
	struct cep_binding binding;
	bool has_ip_header;
	u16 source_port;
};

static inline struct cep *to_cep(struct ib_cep *cep)
{
	return container_of(cep, struct cep, public);
}

static inline struct cep *cep_get(struct cep *cep)
{
	refcount_inc(&cep->refs);
	return cep;
}

/* Only a user's calls are sure to be able to sleep. */
static inline gfp_t cep_call_gfp(const struct cep *cep)
{
	return cep->channel->account ? GFP_KERNEL_ACCOUNT : GFP_ATOMIC;
}

/* channel.c */
int cep_channel_charge(struct ib_cep_channel *channel);
void cep_channel_uncharge(struct ib_cep_channel *channel);
bool cep_channel_charge_lookup(struct ib_cep_channel *channel);
void cep_channel_uncharge_lookup(struct ib_cep_channel *channel);
bool cep_channels_share_owner(const struct ib_cep_channel *a, const struct ib_cep_channel *b);
kuid_t cep_channel_uid(const struct ib_cep_channel *channel);
bool cep_orphan_adopt(struct cep *cep);
void cep_orphan_release(struct cep *cep);

/* object.c */
int cep_objects_init(void);
void cep_objects_exit(void);
struct cep *cep_alloc(struct ib_cep_channel *channel, bool atomic);
void *cep_alloc_atomic(const struct ib_cep_channel *channel, size_t size);
struct cep_bytes *cep_bytes_alloc(const struct cep *cep, size_t room, const void *data, size_t len);
void cep_free(struct cep *cep);
void cep_bind(struct cep *cep, struct cep_binding *binding);
void cep_bind_as_alternate(struct cep *cep, struct cep_binding *binding);
bool cep_uses_ip(const struct cep *cep);

static inline void cep_put(struct cep *cep)
{
	if (cep && refcount_dec_and_test(&cep->refs))
		cep_free(cep);
}

/* index.c */
static inline u32 cep_service_hash(u64 service_id)
{
	return jhash_2words(service_id, service_id >> 32, cep_hash_seed);
}

typedef bool cep_match(const struct cep *cep, const void *key);
int cep_index_init(void);
void cep_index_exit(void);
void cep_index_assign_id(struct cep *cep);
bool cep_index_claim_qp(struct cep *cep, u32 qpn, u32 identity);
bool cep_index_has_room_to_dial(const struct cep *cep);
void cep_index_update(struct cep *cep);
struct cep *cep_find_by_id(u32 id);
struct cep *cep_find_by_sender(const struct cep_packet *packet);
struct cep *cep_find_by_remote_qp(const struct cep_packet *packet, u32 qpn, u32 eecn);
struct cep *cep_find_dialling(const u8 *remote_gid, u64 service_id, cep_match *match,
			      const void *key);
struct cep *cep_find_queued_disconnect(u32 device_id, u32 qpn);
struct cep *cep_find_next(u64 *cursor);

static inline bool cep_is_from(const struct cep *cep, const struct cep_packet *packet)
{
	const struct cep_conn *conn = &cep->conn;

	return cep_packet_is_from(packet, READ_ONCE(cep->peer), &conn->path) ||
	       (conn->has_alternate &&
		cep_packet_is_from(packet, READ_ONCE(cep->alternate_peer), &conn->alternate));
}

/* engine.c */
int cep_run(struct cep *cep, struct cep_job *job);
int cep_input(struct cep *cep, enum cep_input input);
void cep_feed(struct cep *cep, enum cep_input input);
void cep_timer_fired(struct timer_list *timer);
void cep_expiry_work(struct work_struct *work);

/* event.c */
bool cep_event_reserve(struct cep *cep, struct cep_job *job, size_t skip);
void cep_event_post(struct cep *cep, struct cep_job *job);
bool cep_event_take(struct cep *cep, struct cep_event *event);
void cep_events_drop(struct cep *cep);
void cep_describe_ends(const struct cep *cep, struct cep_addr *local, struct cep_addr *remote);
void cep_describe_path(const struct cep *cep, bool alternate, struct cep_path *path);

/* deliver.c */
void cep_couriers_init(void);
void cep_wake(struct cep *cep);
void cep_wake_readers(struct cep *cep, __poll_t why);
void cep_unready(struct cep *cep);
void cep_call_back(struct cep *cep, struct cep_event *event);
void cep_deliver(struct cep *cep, struct cep_event *event);
void cep_flush_callbacks(void);
void cep_wait_for_callbacks(struct cep *cep);

/* listener.c */
struct cep_listener *cep_listener_find(const struct cep_request *request);
bool cep_listener_exists_for(const struct cep *child);
void cep_listener_stop(struct cep *cep);
void cep_listener_put(struct cep_listener *listener);
bool cep_discriminates(const struct cep_request *request, size_t offset, const u8 *bytes,
		       size_t len);

/* backlog.c */
void cep_backlog_init(struct cep_listener *listener);
bool cep_backlog_reserve(struct cep_listener *listener);
void cep_backlog_add(struct cep *child);
void cep_backlog_release(struct cep *child);
void cep_backlog_close(struct cep_listener *listener);
struct cep *cep_backlog_take(struct cep_listener *listener, struct cep_event *event);
bool cep_is_greeting_for(const struct cep *cep);

/* request.c */
void cep_receive_request(struct cep_packet *packet, struct cep_peer *peer);

/* receive.c */
void cep_take_message(struct cep *cep, struct cep_packet *packet, struct cep_job *job,
		      size_t skip);
bool cep_refuse_stale(struct cep_packet *packet, struct cep_peer *peer, u32 qpn, u32 eecn);

/* calls.c */
int cep_check_start(const struct cep *cep, enum cep_input input);
int cep_keep(struct cep *cep, struct cep_job *job, enum cep_message kind, const void *data,
	     size_t len);

/* qp.c */
u32 cep_qp_identity(struct cep *cep, u32 qpn);

/* path.c */
void cep_adopt_path(struct cep *cep, struct cep_binding *binding);
u16 cep_pick_ip_port(struct net *net);

/* lookup.c */
struct cep_lookup_key {
	struct net *net;
	u64 service_id;		/* subnet administrator only */
	u8 sgid[16];
	u8 dgid[16];
	u32 slid;
	u32 dlid;
	u32 device;
	int ifindex;
	u16 pkey;
	u8 port;
	u8 sl;
	u8 traffic_class;
	bool fixed_sl;
	bool fixed_traffic_class;
	bool global;
	bool roce;
	u8 zero[7];
};

void cep_lookup_init(void);
void cep_lookup_exit(void);
int cep_lookup_join(struct cep *cep, const struct cep_lookup_key *key, struct cep_lookup **fresh);
void cep_lookup_ask(struct cep_lookup *lookup);
void cep_lookup_leave(struct cep *cep);
u32 cep_lookup_device(const struct cep_lookup *lookup);

#endif
