/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A simulated InfiniBand adapter for tests. See Documentation/simhca.md.
 *
 * The kernel's posting and polling touch only a queue, and one worker does all
 * that an adapter and a switch would do with it.
 *
 * Locks, outermost first:
 *   command_lock (main.c)  one command at a time; keeps devices registered
 *   simhca_lock            everything but the queues; held while a packet moves
 *   queue->lock, cq->lock, inbox_lock (fabric.c)
 *                          what verbs touch in atomic context; never nested
 */
#ifndef SIMHCA_H
#define SIMHCA_H

#include <linux/if_ether.h>
#include <linux/seq_file.h>
#include <rdma/ib_smi.h>

#include "command.h"
#include "compat.h"
#include "packet.h"

#define SIMHCA_PORTS		2
#define SIMHCA_SWITCH_PORTS	8
#define SIMHCA_GIDS		4
#define SIMHCA_PKEYS		8
#define SIMHCA_MAX_LMC		7
#define SIMHCA_SM_LID		1
#define SIMHCA_MAX_OPA_LID	0xefffffff
#define SIMHCA_PKEY_FULL	0x8000
#define SIMHCA_NAME_LEN		24
#define SIMHCA_VENDOR		0x00005e
#define SIMHCA_TRAP_LINK_STATE	cpu_to_be16(128)

/* What became of a packet at a port. Each is counted. */
enum simhca_fate {
	SIMHCA_SENT,
	SIMHCA_RECEIVED,
	SIMHCA_DROPPED,
	SIMHCA_DELAYED,
	SIMHCA_PORT_DOWN,
	SIMHCA_BAD_PKEY,
	SIMHCA_BAD_GID,
	SIMHCA_BAD_QP,
	SIMHCA_NO_BUFFER,
	SIMHCA_FATES
};

enum simhca_dir {
	SIMHCA_TX,
	SIMHCA_RX,
};

/* The end of a cable in another guest. */
struct simhca_trunk {
	u8 mac[ETH_ALEN];
	u8 switch_port;		/* zero for no cable */
};

struct simhca_port {
	struct simhca_dev *dev;	/* NULL on the switch */
	u32 num;
	enum ib_port_state state;
	u32 lid;
	u8 lmc;
	u32 sm_lid;
	u8 sm_sl;
	u32 cap_flags;
	union ib_gid gids[SIMHCA_GIDS];
	u16 pkeys[SIMHCA_PKEYS];
	struct ib_port_info inert;	/* what a subnet manager sets, to no effect */

	struct simhca_port *peer;	/* the end of its cable in this guest */
	struct simhca_trunk trunk;

	struct simhca_qp *mad_qps[2];
	u64 fates[SIMHCA_FATES];
	u64 path_queries;
	u64 resent;
	u64 migrations;
	atomic_t ahs_live;
	atomic_t ahs_created;
};

struct simhca_dev {
	struct ib_device ib;
	struct list_head node;
	char name[SIMHCA_NAME_LEN];
	bool managed;		/* by a subnet manager; otherwise its LIDs are static */
	bool opa;
	bool leaving;
	bool grh_required;
	bool bare_wc;		/* completions omit the GRH's length and the source QP */
	unsigned int ah_us;	/* to make an address handle */
	int max_ah;		/* a port */
	unsigned int map_ids_ms;	/* see idmap.c; zero for no mapping */
	u32 next_proxy;
	struct list_head mappings;
	struct xarray qps;
	u32 next_qpn;
	struct xarray mrs;
	struct list_head attachments;
	struct simhca_port ports[SIMHCA_PORTS];
};

/* What the faults that match one packet ask for. */
struct simhca_verdict {
	bool drop;
	bool withhold;
	bool fail;
	unsigned int repeats;
	unsigned int delay_ms;
};

extern struct mutex simhca_lock;
extern struct workqueue_struct *simhca_wq;
extern struct device *simhca_parent;

static inline struct simhca_dev *simhca_dev(struct ib_device *ib)
{
	return container_of(ib, struct simhca_dev, ib);
}

static inline struct simhca_port *simhca_port(struct ib_device *ib, u32 num)
{
	return &simhca_dev(ib)->ports[num - 1];
}

static inline u32 simhca_path_mask(const struct simhca_port *port)
{
	return BIT(port->lmc) - 1;
}

static inline bool simhca_port_has_lid(const struct simhca_port *port, u32 lid)
{
	return port->lid && (lid & ~simhca_path_mask(port)) == port->lid;
}

/* Both ends must be in the partition, and one of them a full member. */
static inline bool simhca_pkeys_match(u16 a, u16 b)
{
	return a & ~SIMHCA_PKEY_FULL && !((a ^ b) & ~SIMHCA_PKEY_FULL) &&
	       (a | b) & SIMHCA_PKEY_FULL;
}

/* device.c */
struct simhca_port *simhca_static_port_by_lid(u32 lid);
struct simhca_port *simhca_static_port_by_gid(const union ib_gid *gid);
struct simhca_port *simhca_args_port(struct args *args);
int simhca_cmd_add(struct args *args);
int simhca_cmd_remove(struct args *args);
void simhca_devices_show(struct seq_file *m);
void simhca_devices_exit(void);

/* port.c */
extern const struct ib_device_ops simhca_port_ops;
void simhca_port_init(struct simhca_port *port, struct simhca_dev *dev, u32 num, u64 guid);
bool simhca_lid_is_valid(u64 lid, u8 lmc, bool opa);
void simhca_port_set_lid(struct simhca_port *port, u32 lid, u8 lmc);
bool simhca_port_has_gid(const struct simhca_port *port, const union ib_gid *gid);
bool simhca_port_carries(const struct simhca_port *port, enum simhca_dir dir,
			 const struct simhca_packet *packet);
void simhca_port_event(struct simhca_port *port, enum ib_event_type type);
void simhca_port_set_state(struct simhca_port *port, enum ib_port_state state);
void simhca_wait_for_events(void);
int simhca_cmd_port(struct args *args);
int simhca_cmd_gid(struct args *args);
int simhca_cmd_pkey(struct args *args);
void simhca_port_show(struct seq_file *m, const struct simhca_port *port);

/* fabric.c */
struct simhca_verdict simhca_transmit(struct simhca_port *port, struct simhca_packet *packet);
void simhca_receive(struct simhca_port *port, const struct simhca_packet *packet);
void simhca_route(const struct simhca_packet *packet, enum simhca_stage stage);
void simhca_enqueue(struct simhca_packet *packet, enum simhca_stage stage,
		    struct simhca_port *port);
void simhca_schedule(struct simhca_qp *qp);
void simhca_unschedule(struct simhca_qp *qp);
void simhca_forget_packets(const struct simhca_dev *dev);
int simhca_cmd_inject(struct args *args);
int simhca_cmd_release(struct args *args);
void simhca_fabric_show(struct seq_file *m);
void simhca_fabric_exit(void);

/* wire.c */
void simhca_wire_send(const struct simhca_packet *packet, const struct simhca_trunk *trunk);
int simhca_cmd_wire(struct args *args);
void simhca_wire_init(void);
void simhca_wire_exit(void);

/* switch.c */
struct simhca_port *simhca_switch_port(u64 num);
void simhca_switch_receive(struct simhca_port *in, const struct simhca_packet *packet);
u16 simhca_switch_attribute(struct ib_smp *smp, bool set);
void simhca_train_link(struct simhca_port *port);
void simhca_unplug(struct simhca_port *port);
int simhca_cmd_switch(struct args *args);
int simhca_cmd_cable(struct args *args);
int simhca_cmd_trunk(struct args *args);

/* sma.c */
extern const struct ib_device_ops simhca_sma_ops;
bool simhca_sma_answer(struct simhca_port *arrival, struct ib_smp *smp);
struct simhca_packet *simhca_sma_trap(const struct simhca_port *port, __be16 number);

/* fault.c */
extern const char *const simhca_dir_names[];
struct simhca_verdict simhca_judge(const struct simhca_port *port,
				   enum simhca_dir dir,
				   const struct simhca_packet *packet);
int simhca_cmd_fault(struct args *args);
int simhca_cmd_heal(struct args *args);
void simhca_faults_show(struct seq_file *m);
void simhca_faults_exit(void);

/* idmap.c */
bool simhca_map_sent(struct simhca_dev *dev, struct ib_mad *mad);
bool simhca_map_received(struct simhca_dev *dev, struct ib_mad *mad);
void simhca_forget_mappings(struct simhca_dev *dev);

/* sa.c */
bool simhca_sa_receive(const struct simhca_packet *packet);
int simhca_cmd_sa(struct args *args);
int simhca_cmd_record(struct args *args);
void simhca_sa_show(struct seq_file *m);
void simhca_sa_exit(void);

/* log.c */
extern const char *const simhca_fate_names[SIMHCA_FATES];
extern const struct file_operations simhca_log_fops;
void simhca_log(struct simhca_port *port, enum simhca_dir dir,
		enum simhca_fate fate, const struct simhca_packet *packet);
int simhca_cmd_clear_log(struct args *args);

#endif
