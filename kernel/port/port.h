/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Ports, the destinations reached through them, and the packets that pass.
 *
 * port->device and port->agent may be used by MAD handlers and by the port's own
 * work, which removal stops, and inside an RCU read section that has seen
 * port->closing false. A port's memory lasts as long as its destinations do.
 */
#ifndef CEP_PORT_H
#define CEP_PORT_H

#include <linux/hashtable.h>
#include <linux/llist.h>
#include <linux/xarray.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_cep.h>
#include <rdma/ib_mad.h>

#include "module.h"
#include "protocol/conn.h"
#include "window.h"

#define CEP_NO_VLAN		0xffff
#define CEP_CM_QPN		1
#define CEP_GLOBAL_HOP_LIMIT	255
#define CEP_PKEY_FULL_MEMBER	0x8000
#define CEP_SL_MAX		15

struct cep_send_queue {
	struct ib_mad_send_buf *first;
	struct ib_mad_send_buf *last;
	unsigned int length;
};

struct cep_port {
	struct ib_device *device;
	struct ib_mad_agent *agent;
	struct cep_counters __percpu *counters;
	struct cep_adapter adapter;
	u64 birth;			/* cep_ports_seen() just after the device appeared */
	u32 device_id;
	int status;			/* why the port is not served, or zero */
	u8 num;
	bool roce;
	bool opa;
	bool reports_vlan;		/* some drivers' completions never name one */
	bool closing;			/* no new attempt may start */
	bool closed;			/* nothing more is sent */

	/* As last queried. */
	bool active;
	u8 lmc;
	u8 mtu;
	u32 lid;

	atomic_t generation;		/* a change makes every address stale */
	atomic_t neighbour_generation;	/* and this one, those behind a router */
	atomic_t handles;
	struct llist_head dead_handles;
	struct work_struct handle_work;
	struct work_struct pacing_work;
	struct delayed_work sweep_work;
	struct ib_event_handler event_handler;
	refcount_t refs;
	struct rcu_head rcu;

	/* Guards the rest, and all that changes in the port's destinations. */
	spinlock_t lock;
	struct list_head ready_peers;	/* with a request queued and room in their window */
	unsigned int sends;		/* buffers that have not completed */
	unsigned int posted;		/* those of them that ib_mad has */
	struct list_head resends;	/* waiting for a handle with their own flow label */
	unsigned int nr_resends;
	struct list_head cached;	/* destinations with a handle, oldest first */
	unsigned int nr_cached;
	unsigned int max_cached;
	struct ib_mad_send_buf *spare_buffers;
	unsigned int nr_spare_buffers;
	unsigned int nr_peers;
	unsigned int nr_uninvited;
	unsigned int nr_preparing;
	unsigned int nr_parked;
	struct cep_counters cleared;	/* the totals at the last clear */
	DECLARE_HASHTABLE(peers, 10);
	DECLARE_HASHTABLE(services, 8);	/* the queues of pacing.c */
};

struct cep_peer_key {
	const struct ib_gid_attr *sgid_attr;	/* with a global route header, until released */
	u8 dgid[16];
	u32 dlid;
	u8 sl;
	u8 traffic_class;
	u8 path_bits;
	bool global;
};

/*
 * A destination: what all CEPs that send to one address have in common. Freed by RCU.
 *
 * Its users may rely on key.sgid_attr, and each also has a reference. Orphans and the
 * port's own work have only a reference: a GID entry that is held keeps its slot in
 * the table, and an address that returns must find that free.
 */
struct cep_peer {
	struct hlist_node node;
	struct cep_port *port;
	struct cep_peer_key key;
	refcount_t refs;		/* one is the port's table's */
	atomic_t users;
	unsigned long last_used;

	/* Facts about key.sgid_attr, which is released before the last CEP may be. */
	u8 sgid[16];
	u16 sgid_index;
	u16 vlan;
	int ifindex;
	u64 net_cookie;

	u8 dmac[ETH_ALEN];
	u8 link;
	u8 hop_limit;
	bool resolved;			/* the next hop is known; always so off RoCE */
	bool routed;			/* or not known to be direct */
	bool seeded;			/* the next hop is on a caller's word */
	bool invited;			/* made for a call, not for a packet */
	bool preparing;			/* work, or the resolution it started, is under way */
	bool restarted;			/* a change has spoilt the last preparation */
	bool unconfirmed;		/* the next hop is the last one known */
	bool replaying;
	bool source_going;		/* key.sgid_attr goes with the last user */
	bool mtu_reported;
	int generation;
	int neighbour_generation;
	int route_generation;
	unsigned long prepared_at;
	struct cep_handle *handle;
	struct list_head cached_node;
	struct cep_send_queue parked_sends;
	struct list_head parked_receives;
	unsigned int nr_parked;
	struct work_struct work;
	struct rdma_dev_addr resolution;
	int resolution_status;

	struct cep_estimate estimate;
	struct cep_window window;
	struct cep_service_queue first_service;
	u64 first_service_id;
	unsigned int nr_further_services;
	struct list_head ready_node;
	struct rcu_head rcu;
};

/* A received message, and where it came from. */
struct cep_packet {
	struct cep_port *port;
	struct ib_mad_recv_wc *recv;	/* NULL once parked */
	union ib_gid sender_gid;	/* both zero without a global route header */
	union ib_gid local_gid;
	u32 sender_lid;
	u16 vlan;
	u8 gid_type;
	u8 traffic_class;
	bool global;
	bool anonymous;			/* its global route header is missing or unusable */
	bool replayed;			/* it has been parked before */
	struct cep_msg msg;
};

struct cep_resend;

struct cep_envelope {
	u32 remote_qpn;
	u32 flow_label;
	struct cep_resend **detour;	/* if set, a handle of its own is worth waiting for */
	u16 pkey;			/* non-zero: pkey_index is only where it last was */
	u16 pkey_index;
	bool resend;
};

/* A path, tied to a local port. It is a user of the destination. */
struct cep_binding {
	struct cep_peer *peer;
	struct cep_route route;
	u16 pkey;
	u16 pkey_index;
	u8 mtu;
};

/* What to look for in a port's GID table; zero and NULL match anything. */
struct cep_gid_query {
	const u8 *gid;
	u64 net_cookie;
	int ifindex;
	u8 link;
};

static inline bool cep_gid_is_set(const u8 *gid)
{
	return gid && memchr_inv(gid, 0, 16);
}

/* Names a namespace for good, as its address does not. */
static inline u64 cep_net_cookie(const struct net *net)
{
	return net ? net->net_cookie : 0;
}

static inline unsigned long cep_port_index(u32 device, u8 num)
{
	return (unsigned long)device << 8 | num;
}

/* port.c */
extern struct xarray cep_ports;

/* The table is sparse, and a mark's bitmap is much quicker to search than the slots. */
#define CEP_PORT_SERVED		XA_MARK_0
#define cep_for_each_served_port(index, port) \
	xa_for_each_marked(&cep_ports, index, port, CEP_PORT_SERVED)

int cep_ports_init(void);
void cep_ports_exit(void);
u64 cep_ports_seen(void);
void cep_port_put(struct cep_port *port);
void cep_port_query(struct cep_port *port);

static inline bool cep_port_usable(const struct cep_port *port, const struct net *net, u32 device,
				   u8 num)
{
	/* Pairs with add_device(): a port is in the table before it is set up. */
	return !READ_ONCE(port->closing) && !smp_load_acquire(&port->status) &&
	       (!device || device == port->device_id) && (!num || num == port->num) &&
	       (!net || rdma_dev_access_netns(port->device, net));
}

/* changes.c */
int cep_changes_init(void);
void cep_changes_exit(void);
void cep_port_event(struct ib_event_handler *handler, struct ib_event *event);

/* peer.c */
struct cep_peer *cep_peer_get(struct cep_port *port, const struct cep_peer_key *key, bool invited);
void cep_peer_unuse(struct cep_peer *peer);
void cep_peer_free(struct cep_peer *peer);
void cep_peer_check(struct cep_peer *peer);
void cep_peer_set_handle(struct cep_peer *peer, struct cep_handle *handle);
bool cep_peers_drop_handles(struct cep_port *port);
void cep_peer_forget(struct cep_peer *peer);
void cep_peer_suspect(struct cep_peer *peer);
void cep_peer_ah_attr(const struct cep_peer *peer, u32 flow_label, struct rdma_ah_attr *attr);
void cep_peers_neighbour(struct cep_port *port, const u8 *gid, int ifindex, const u8 *mac);
bool cep_peers_leave_source(struct cep_port *port, struct net_device *netdev, const u8 *gid);
void cep_peers_sweep(struct work_struct *work);
void cep_peers_flush(struct cep_port *port);

static inline struct cep_peer *cep_peer_hold(struct cep_peer *peer)
{
	refcount_inc(&peer->refs);
	return peer;
}

static inline void cep_peer_drop(struct cep_peer *peer)
{
	if (peer && refcount_dec_and_test(&peer->refs))
		cep_peer_free(peer);
}

/* One more user, made by one that exists. */
static inline struct cep_peer *cep_peer_share(struct cep_peer *peer)
{
	atomic_inc(&peer->users);
	return cep_peer_hold(peer);
}

static inline void cep_peer_put(struct cep_peer *peer)
{
	if (peer)
		cep_peer_unuse(peer);
	cep_peer_drop(peer);
}

/* prepare.c */
void cep_peer_prepare(struct cep_peer *peer);
void cep_peer_work(struct work_struct *work);
void cep_peer_seed(struct cep_peer *peer, const u8 *dmac, u8 hop_limit);
bool cep_peer_park(struct cep_peer *peer, struct cep_packet *packet);

/* send.c */
struct cep_handle *cep_handle_create(struct cep_peer *peer, u32 flow_label);
struct cep_handle *cep_handle_get(struct cep_handle *handle);
void cep_handle_put(struct cep_port *port, struct cep_handle *handle);
void cep_handle_work(struct work_struct *work);
void cep_send(struct cep_peer *peer, const struct cep_msg *msg,
	      const struct cep_envelope *envelope);
bool cep_resend_cancel(struct cep_resend *resend);
void cep_handles_wait_for_dead(void);
bool cep_send_parked(struct cep_peer *peer, struct cep_handle *handle);
void cep_send_done(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc);
bool cep_send_throttle(const struct cep_peer *peer);
void cep_send_drain_all(void);
void cep_send_stop(struct cep_port *port);

/* packet.c */
void cep_packet_arrived(struct ib_mad_agent *agent, struct ib_mad_send_buf *unused,
			struct ib_mad_recv_wc *recv);
void cep_packet_replay(struct cep_port *port, struct ib_mad_recv_wc *recv);
void cep_packet_drop(const struct cep_packet *packet, enum cep_drop why);
struct cep_peer *cep_packet_peer(const struct cep_packet *packet);
void cep_packet_answer(const struct cep_packet *packet, struct cep_peer *peer,
		       const struct cep_msg *answer);
bool cep_packet_is_from(const struct cep_packet *packet, const struct cep_peer *peer,
			const struct cep_route *route);

/* address.c: all inside an RCU read section */
const struct ib_gid_attr *cep_port_find_gid(const struct cep_port *port,
					    const struct cep_gid_query *query);
struct cep_port *cep_port_by_gid(u32 device, u8 num, const struct net *net,
				 const struct cep_gid_query *query,
				 const struct ib_gid_attr **attr);
bool cep_port_has_lid(const struct cep_port *port, u32 lid);
u8 cep_port_mtu(const struct cep_port *port, const struct ib_gid_attr *attr);
struct net *cep_port_net(const struct cep_port *port, const struct ib_gid_attr *attr);
int cep_bind_path(struct cep_binding *binding, const struct net *net, const struct cep_path *path,
		  const struct ib_gid_attr *sgid_attr, bool trusted);
int cep_bind_request(struct cep_binding *binding, const struct cep_packet *packet);
int cep_bind_alternate(struct cep_binding *binding, const struct cep_packet *packet, u16 pkey);

/* pacing.c */
bool cep_pacing_enter(struct cep_peer *peer, struct cep_window_entry *entry, u64 service_id,
		      bool orphan);
void cep_pacing_settle(struct cep_peer *peer, struct cep_window_entry *entry,
		       const struct cep_step *step);
void cep_pacing_resume(struct cep_port *port);
void cep_pacing_work(struct work_struct *work);
void cep_pacing_flush(struct cep_port *port);

/* counters.c */
#define cep_count(port, counter)	this_cpu_inc((port)->counters->counter)
#define cep_count_message(port, msg, way) do {						\
	cep_count(port, way[(msg)->kind]);						\
	if ((msg)->kind == CEP_MSG_REJ)							\
		cep_count(port, rejects_##way[cep_counted_reason(msg)]);		\
} while (0)

static inline unsigned int cep_counted_reason(const struct cep_msg *msg)
{
	return msg->reason < CEP_COUNTED_REASONS ? msg->reason : 0;
}

void cep_count_connect(struct cep_port *port, u64 took_us);

/* What ports ask of the CEPs above them. */
void cep_receive(struct cep_packet *packet);
void cep_ticket_hold(struct cep_window_entry *entry);
void cep_ticket_granted(struct cep_window_entry *entry);
void cep_end_all_on(u32 device_id);
void cep_hurry_all_disconnects(void);

#endif
