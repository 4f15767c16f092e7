/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The adapters of the machine, and the fabric between them. */
#ifndef SHIM_RDMA_H
#define SHIM_RDMA_H

#include <rdma/ib_cache.h>
#include <rdma/ib_cep.h>
#include <rdma/ib_mad.h>

#include "net.h"

#define SHIM_PORTS		2
#define SHIM_GIDS		16
#define SHIM_PKEYS		4
#define SHIM_NO_VLAN		0xffff
#define SHIM_SUBNET_PREFIX	0xfe80000000000000ULL

/* A MAD on the wire. */
struct shim_packet {
	u8 mad[256] __aligned(8);
	union ib_gid sgid, dgid;	/* if global */
	u32 slid, dlid;
	u32 source_qpn, remote_qpn;
	u32 flow_label;
	u16 length;			/* of the MAD; zero for all of it */
	u16 pkey;
	u16 vlan;
	u8 dmac[ETH_ALEN];
	u8 gid_type;
	u8 sl;
	u8 traffic_class;
	u8 hop_limit;
	bool global;
};

struct shim_port {
	struct shim_device *device;
	u32 num;

	/* Before the device is registered; afterwards, with shim_port_event(). */
	enum ib_port_state state;
	enum ib_mtu mtu;
	u16 pkeys[SHIM_PKEYS];
	u8 lmc;
	u32 lid;			/* or shim_port_set_lid() */
	struct net_device *netdev;	/* RoCE, before registration only */

	/* At any time. */
	u64 send_us;			/* the adapter's time for each MAD */
	u64 receive_us;			/* the CPU's */
	u32 receive_queue;		/* MADs that may wait for it */
	bool sa_absent;			/* no query can be sent */
	bool sa_silent;
	u8 sa_loss_percent;
	bool foreign_cm;		/* the CM class is taken */

	u64 overflows;
	u64 sa_requests;		/* resends included */
	u32 sa_outstanding;
	u32 capabilities;
	struct shim_gid *gids[SHIM_GIDS];
	struct shim_mad_port *mad;
	const struct attribute_group **groups;
};

struct shim_device {
	struct ib_device ib;		/* attrs and ops.driver_id may be changed */
	struct ib_port_data port_data[SHIM_PORTS + 1];
	struct shim_port ports[SHIM_PORTS];
	struct ib_pd pd;
	struct list_head node;
	struct xarray qps;
	struct mutex events_mutex;	/* guards ib.event_handler_list */
	void *owner;			/* the test's */

	u64 ah_us;			/* to make or destroy an address handle */
	u32 ah_limit;			/* zero for none */
	u32 ahs;
	u32 gid_entries;
	u32 clients;			/* those that have taken it, by ID */
	u64 ahs_made;
	u64 slow_atomic_ahs;		/* for which a real driver would spin */
};

/* A QP as restrack and ib_modify_qp() see it. */
struct shim_qp {
	struct ib_qp ib;
	struct ib_qp_attr attr;		/* of the last change; its GID entries are not held */
	int mask;
};

static inline struct shim_device *to_shim_device(const struct ib_device *device)
{
	return container_of(device, struct shim_device, ib);
}

static inline struct shim_port *to_shim_port(const struct ib_device *device, u32 num)
{
	if (num - 1 >= device->phys_port_cnt)
		shim_fail("there is no port %u", num);
	return &to_shim_device(device)->ports[num - 1];
}

/* device.c. Unregistering proves that the clients hold nothing of the device's, and frees it. */
struct shim_device *shim_device_create(enum cep_link link, u64 guid, u32 ports);
void shim_device_register(struct shim_device *device);
void shim_device_unregister(struct shim_device *device);
void shim_port_event(struct shim_port *port, enum ib_event_type type);
void shim_port_set_lid(struct shim_port *port, u32 lid);
/* A file that a client has put in the port's directory; returns its length or an errno. */
ssize_t shim_port_show(struct shim_port *port, const char *group, const char *name, char *page);
extern bool shim_devices_exclusive;	/* each is seen in its own namespace only */

/* gid.c. Off RoCE, the subnet manager sets the entries; NULL deletes one. */
void shim_gid_set(struct shim_port *port, int index, const union ib_gid *gid);

/* verbs.c. With a @process, the QP is that program's. */
struct shim_qp *shim_qp_create(struct shim_device *device, u32 qpn, struct task_struct *process);
void shim_qp_destroy(struct shim_qp *qp);

/* mad.c. Optional: called before the agent's handler gets a MAD, and with NULL afterwards. */
extern void (*shim_receiving)(struct shim_port *port, const void *mad);

/* fabric.c. By default every packet is delivered, after shim_settings.latency_us. */
extern void (*shim_transmit)(struct shim_port *from, const struct shim_packet *packet);
void shim_deliver(const struct shim_packet *packet, u64 delay_us);
struct shim_port *shim_destination(const struct shim_packet *packet);

/*
 * node.c: a host with one adapter, whose GUID is SHIM_GUID(number).
 * InfiniBand and OPA: two ports, with LIDs 2 * number and the next, in the first namespace.
 * RoCE: one port, with 10.0.0.0/8 and fd00::/64 plus number, in a namespace of its own.
 */
#define SHIM_GUID(number)	(0x0002c90300000000ULL + 16ULL * (number))

struct shim_node {
	struct shim_device *device;	/* NULL while unplugged */
	struct net *net;
	struct net_device *netdev;
	struct in6_addr ipv4, ipv6;
	enum cep_link link;
	u32 number;			/* from 1 */
};

/* The device is not registered yet, so that the test can change it first. */
void shim_node_init(struct shim_node *node, enum cep_link link, u32 number);
void shim_node_new_device(struct shim_node *node);
void shim_node_unplug(struct shim_node *node);
void shim_node_exit(struct shim_node *node);
/* From one port to the port of the same number; on RoCE, by IPv4. */
struct cep_path shim_node_path(const struct shim_node *from, const struct shim_node *to, u32 port);

#endif
