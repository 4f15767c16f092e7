/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A connection endpoint (CEP), its parts, and the channel that it belongs to.
 *
 * Locks, outermost first. All are taken with interrupts off, so
 * whoever holds one is also inside an RCU read section.
 *
 *   cep->lock		everything in the CEP; never two CEPs' at once
 *   backlog->lock	a listener's unseen requests, and its accept workers
 *   channel->lock	its list of CEPs that have events; with a handler, a dispatch queue's lock
 *
 * Also inside cep->lock, and outside none of the above: port->lock, which holds the SA cache's
 * and the waiters'; the indexes' bucket locks; account->lock; the readers' wait queue's; and
 * those of the tables of listeners, look-ups and owners, and of the history.
 *
 * References to a CEP: its owner's, until destroy; the ID index's, in every state
 * but IDLE; and one each for a pending timer, expiry and callback. An orphan
 * is a CEP that has lost the first and still has the second.
 */
#ifndef CEP_CEP_H
#define CEP_CEP_H

#include <linux/srcu.h>

#include "owner.h"
#include "port/dest.h"
#include "port/ipoib.h"

#define CEP_EVENTS_QUEUED	8	/* that can wait on one CEP */
#define CEP_EVENTS_RESERVED	4	/* of them, for those that no message causes */

struct cep;

struct ib_cep_channel {
	void (*handler)(struct ib_cep *cep, const struct cep_event *event);
	void (*name_owner)(struct ib_cep *cep, char *name, size_t size);
	struct srcu_struct callbacks;	/* read-held around each call of the handler */
	struct lock_class_key callbacks_key;	/* one channel's handler may close another */
	struct workqueue_struct *wq;
	struct net *net;		/* NULL for ib_cm, which serves all; dangles after close */
	struct cep_account *account;	/* NULL in the kernel */
	struct mem_cgroup *memcg;
	refcount_t refs;
	u32 flags;
	u32 turnaround_us;
	bool unlimited;
	struct xarray traffic_classes;	/* by cep_port_index(): the defaults on RoCE */
	struct cep_owner owner;

	spinlock_t lock;		/* see above */
	struct list_head ready;
	wait_queue_head_t readers;
	struct cep *waking;		/* under the wait queue's lock: whom it is woken for */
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

/* Where its messages go. The paths themselves are in struct cep_conn. */
struct cep_addressing {
	struct cep_dest *dest;
	struct cep_dest *alternate_dest;
	struct cep_ip_ends *ip;		/* for an IP service on InfiniBand */
	u32 remote_cm_qpn;
	u32 outbound_lid;
	u16 pkey_index;
	u16 alternate_pkey_index;
	u16 packet_pkey;
	u16 source_port;		/* for an IP service: this side's, when it connects */
	u16 remote_port;		/* and the peer's, when that does */
	bool left_dest;			/* holds its destination without being a user */
	bool has_path;			/* from a call, not from a request */
	bool heard_on_alternate;
	bool reloading;			/* its alternate path came after the handshake */
};

struct cep_tx {
	struct cep_bytes *data;
	struct cep_retransmit *retransmit;
	struct timer_list timer;
	struct llist_node expired;	/* points to itself unless it awaits the work */
};

enum cep_index {
	CEP_BY_ID,
	CEP_BY_REMOTE_ID,
	CEP_BY_REMOTE_QP,
	CEP_BY_LOCAL_QP,
	CEP_BY_PENDING,		/* a peer-to-peer REQ by its service, or a queued DREQ by its QP */
	CEP_INDEXES
};

struct cep_index_links {
	struct cep *next[CEP_INDEXES];
	u32 hash[CEP_INDEXES];
	u32 qp_identity;		/* of the QP whose number it claims */
	u8 member;			/* bits by enum cep_index */
};

/* An event that waits to be delivered. The rest of it is read off the CEP then. */
struct cep_queued_event {
	u8 type;
	u8 error;
	u8 message : 4;		/* received, or with ETIMEDOUT unanswered */
	u8 flags : 4;		/* enum cep_event_flags */
	u8 tries : 5;
	u8 has_payload : 1;
};

struct cep_event_queue {
	struct cep_event_payload *payloads;
	struct cep_queued_event ring[CEP_EVENTS_QUEUED];
	u8 first;
	u8 count;
};

struct cep_delivery {
	union {
		struct list_head node;	/* in a dispatch queue or channel; then among orphans */
		struct work_struct work;
	};
	struct task_struct *caller;	/* runs its callback */
	atomic_t first_callbacks;	/* of a listener's requests, that are running */
	bool running;			/* some task has undertaken to empty its queue */
	bool first;			/* its first callback has not returned */
	bool awaited;			/* destroyed by another task during a callback */
};

/* What only the present state needs. */
struct cep_state_hold {
	void (*release)(struct cep *cep);	/* called on leaving the state */
	union {
		struct cep_window_entry entry;	/* while cep->paced */
		struct {
			struct list_head node;	/* in one of these two: */
			union {
				struct cep_lookup *lookup;
				struct cep_listener *listener;	/* also in LISTEN */
			};
		};
	};
};

struct cep {
	struct ib_cep public;
	spinlock_t lock;		/* see above */
	refcount_t refs;
	struct ib_cep_channel *channel;
	struct cep_owner *owner;	/* if not the channel's; replaced without the lock */
	u64 born;			/* when it last left IDLE */
	struct cep_conn conn;
	struct cep_addressing addr;
	struct cep_tx tx;
	struct cep_index_links index;
	struct cep_event_queue events;
	struct cep_delivery delivery;
	struct cep_state_hold held;
	struct cep_bytes *discriminator;
	u32 keepalive_us;
	bool paced;			/* its request has a place or a slot in the window */
	bool unseen;			/* a request that its listener still owns */
	bool destroyed;
	bool orphan;			/* counted as one */
};

static inline struct cep *to_cep(struct ib_cep *cep)
{
	return container_of(cep, struct cep, public);
}

/* Valid inside an RCU read section. */
static inline const struct cep_owner *cep_owner_of(const struct cep *cep)
{
	return READ_ONCE(cep->owner) ?: &cep->channel->owner;
}

#endif
