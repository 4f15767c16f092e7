/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The table of listeners, and the one rule for overlaps: the most specific
 * listener wins. Two that could both match a request may coexist only if they
 * have one owner, and one is more specific or both ask to share.
 *
 * rdma_cm has one listener for a service on a whole device, whatever the namespace. That
 * one counts as being in the namespaces of the tasks that asked for it, and gets the
 * requests of any other only if no native listener there wants them.
 */
#ifndef CEP_LISTEN_TABLE_H
#define CEP_LISTEN_TABLE_H

#include "object.h"

#define CEP_LISTENER_NETS	16
#define CEP_ACCEPT_WORKERS	16	/* first callbacks that one listener runs at once */

struct cep_gid_pattern {
	u64 gid[2];
	u64 mask[2];
	u32 lid;
};

struct cep_accept_worker {
	struct work_struct work;
	struct cep_listener *listener;
	bool in_callback;
};

struct cep_backlog {
	u32 limit;
	atomic_t pending;
	atomic_t handed_on;		/* unanswered, in a backlog of the consumer's own */
	atomic_t answered;		/* since it was last empty */
	u64 busy_since;

	spinlock_t lock;		/* see cep.h */
	struct list_head unseen;
	unsigned long busy_workers;
	bool worker_due;		/* one is queued and has not begun */
	bool closed;
	struct cep_accept_worker workers[CEP_ACCEPT_WORKERS];
};

struct cep_listener {
	struct hlist_node node;
	struct cep *cep;		/* holds a reference */
	refcount_t refs;
	const struct net *net;		/* for the devices that it sees; only ever compared */
	u64 net_cookies[CEP_LISTENER_NETS];	/* its own; for a whole device, its users' */
	u8 nr_nets;			/* past the array, no namespace may add a native one */
	bool whole_device;
	u64 service_id;
	/* cep_devices_seen when it began; for a whole device, that one's if it is being added. */
	u64 birth;
	struct cep_addr local, remote;
	struct cep_gid_pattern local_pattern, remote_pattern;
	u32 flags;			/* enum cep_listen_flags */
	u32 sidr_qpn, sidr_qkey;
	u32 rank;
	u8 offset, len;			/* of the discriminator */
	u8 discriminator[CEP_REQ_DATA_MAX];
	struct cep_backlog backlog;
	struct rcu_head rcu;
};

/* A REQ or SIDR_REQ that no CEP knows yet. */
struct cep_request {
	struct cep_packet *packet;
	struct cep_binding binding;
	struct cep_ip_ends ip;		/* on InfiniBand, if it has the header */
	bool has_ip_header;
	u16 source_port;
};

static inline const struct cep_ip_ends *cep_request_ip(const struct cep_request *request)
{
	return request->has_ip_header && !request->packet->port->roce ? &request->ip : NULL;
}

static inline u64 cep_request_net_cookie(const struct cep_request *request)
{
	return cep_request_ip(request) ? request->ip.net_cookie :
					 request->binding.dest->source.net_cookie;
}

/* NULL for the channel's. A listener on a whole device also gets other namespaces' requests. */
static inline struct cep_owner *cep_request_owner(const struct cep_request *request,
						  const struct cep_listener *listener)
{
	struct cep_owner *owner = READ_ONCE(listener->cep->owner);
	u64 net_cookie = cep_request_net_cookie(request);

	return owner && owner->net_cookie && net_cookie && owner->net_cookie != net_cookie ? NULL :
											     owner;
}

/* With the listener's CEP locked. */
void cep_listener_set_patterns(struct cep_listener *listener);
int cep_listener_publish(struct cep_listener *listener, u64 net_cookie);
int cep_listener_share(struct cep_listener *listener, u64 net_cookie);
bool cep_listener_is_excluded(const struct cep_listener *listener, u64 net_cookie);
void cep_listener_withdraw(struct cep_listener *listener);

struct cep_listener *cep_listener_find(const struct cep_request *request);
void cep_listener_put(struct cep_listener *listener);
bool cep_listener_exists_for(const struct cep *child);
bool cep_discriminates(const struct cep_request *request, size_t offset, const u8 *bytes,
		       size_t len);

#endif
