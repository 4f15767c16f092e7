/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A port that needs a CM, and the table of them.
 *
 * port->device and port->agent may be used by MAD handlers and by the port's own
 * work, which removal stops, and inside an RCU read section that has seen
 * port->closing false. A port's memory lasts as long as its destinations do.
 */
#ifndef CEP_PORT_PORT_H
#define CEP_PORT_PORT_H

#include <linux/hashtable.h>
#include <linux/llist.h>
#include <linux/xarray.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_cep.h>
#include <rdma/ib_mad.h>

#include "module.h"
#include "protocol/conn.h"

#define CEP_NO_VLAN		0xffff
#define CEP_CM_QPN		1
#define CEP_GLOBAL_HOP_LIMIT	255
#define CEP_PKEY_FULL_MEMBER	0x8000
#define CEP_SL_MAX		15

struct cep_packet;
struct cep_window_entry;

/* All that ports ask of the layer above them. */
struct cep_port_ops {
	/* Inside an RCU read section, on a port that is not closing. */
	void (*receive)(struct cep_packet *packet);
	/* An entry has been given its slot: first under the port's lock, then outside it. */
	void (*hold_entry)(struct cep_window_entry *entry);
	void (*send_entry)(struct cep_window_entry *entry);
	/* The device's ports are closing, and no CEP may stay on them. */
	void (*remove_device)(u32 device_id);
	void (*shutdown)(void);
};

/* As last queried. */
struct cep_port_attr {
	u32 lid;
	u8 lmc;
	u8 mtu;
	bool active;
};

struct cep_ah_cache {
	struct list_head slots;		/* that are full, oldest first */
	unsigned int count;
	unsigned int limit;
	atomic_t live;			/* cached or not */
	atomic64_t made;
	bool quick;			/* the last was made in no time worth a work item */
	struct llist_head dead;
	struct work_struct destroy_work;
};

struct cep_mad_pool {
	unsigned int taken;		/* buffers that have not completed */
	unsigned int posted;		/* those of them that ib_mad has */
	unsigned int awaiting_ah;	/* destinations that lack only a handle to send */
	struct ib_mad_send_buf *spare;
	unsigned int nr_spare;
	bool closed;			/* nothing more is sent */
};

/* Send completions queue behind received MADs, so one of them shows how many are waiting. */
struct cep_mad_backlog {
	unsigned int received;		/* the receive handler's own */
	struct ib_mad_send_buf *sample;
	unsigned int received_before;	/* the sample was sent */
	u64 sampled_at;
	u64 found_full_at;
};

struct cep_dest_table {
	atomic_t generation;		/* a change makes every next hop stale */
	unsigned int count;
	unsigned int nr_lingering;
	unsigned int nr_remote;		/* made for a packet, not for a call */
	unsigned int nr_resolving;
	unsigned int nr_parked;		/* received messages, in all of them */
	unsigned int nr_active;
	struct list_head active;
	struct delayed_work idle_work;
	struct delayed_work sweep_work;
	DECLARE_HASHTABLE(buckets, 10);
};

struct cep_retransmit_queue {
	struct list_head list;
	unsigned int length;
	struct work_struct work;
};

struct cep_pacer {
	struct list_head ready;		/* destinations with a request, and room in their window */
	struct work_struct work;
	DECLARE_HASHTABLE(services, 8);
};

struct cep_sa_cache {
	spinlock_t lock;		/* guards the rest; inside the port's */
	struct list_head queued, asked, answered;	/* each oldest first */
	unsigned int count, nr_asked, nr_answered;
	unsigned long resume_at;	/* after a query that could not be sent */
	bool closed;
	u64 queries, timeouts, hits;
	u64 response_us;
	u64 silent_since;
	struct delayed_work work;
	struct ib_sa_client client;
	DECLARE_HASHTABLE(entries, 9);
};

struct cep_port {
	struct ib_device *device;
	struct ib_mad_agent *agent;
	struct cep_counters __percpu *counters;
	struct cep_adapter adapter;
	struct cep_port_attr attr;
	u64 birth;			/* cep_devices_seen just after the device appeared */
	u64 served_since;
	struct pid *adder;		/* the process that added it, in which rdma_cm listens on it */
	u32 device_id;
	int status;			/* why the port is not served, or zero */
	u8 num;
	bool roce;
	bool opa;
	bool reports_vlan;		/* some drivers' completions never name one */
	bool closing;			/* no new attempt may start */
	struct ib_event_handler event_handler;
	refcount_t refs;
	struct rcu_head rcu;
	struct cep_sa_cache sa;

	/* Guards the rest, and all that changes in the port's destinations. */
	spinlock_t lock;
	struct cep_mad_pool mads;
	struct cep_mad_backlog backlog;
	struct cep_rtt first_rtt;	/* of the first answers that destinations have given */
	struct cep_ah_cache ahs;
	struct cep_retransmit_queue retransmits;
	struct cep_pacer pacer;
	struct cep_dest_table dests;
	struct cep_counters cleared;	/* the totals at the last clear */
};

extern const struct cep_port_ops *cep_port_ops;
extern struct xarray cep_ports;		/* served or not, by cep_port_index(); read under RCU */
extern atomic64_t cep_devices_seen;

/* The table is sparse, and a mark's bitmap is much quicker to search than the slots. */
#define CEP_PORT_SERVED		XA_MARK_0
#define cep_for_each_served_port(index, port) \
	xa_for_each_marked(&cep_ports, index, port, CEP_PORT_SERVED)

void cep_port_put(struct cep_port *port);
void cep_port_query(struct cep_port *port);
bool cep_port_has_lid(const struct cep_port *port, u32 lid);

static inline u8 cep_port_path_bits(const struct cep_port *port, u32 lid)
{
	return lid & (BIT(READ_ONCE(port->attr.lmc)) - 1);
}

static inline unsigned long cep_port_index(u32 device, u8 num)
{
	return (unsigned long)device << 8 | num;
}

static inline bool cep_port_usable(const struct cep_port *port, const struct net *net, u32 device,
				   u8 num)
{
	/* Pairs with add_device(): a port is in the table before it is set up. */
	return !READ_ONCE(port->closing) && !smp_load_acquire(&port->status) &&
	       (!device || device == port->device_id) && (!num || num == port->num) &&
	       (!net || rdma_dev_access_netns(port->device, net));
}

#endif
