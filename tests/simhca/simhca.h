/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A simulated InfiniBand adapter for tests. See Documentation/simhca.md.
 *
 * Locks, outermost first:
 *   command_lock (main.c)  one command at a time; keeps devices registered
 *   simhca_lock            devices, ports, faults, the SA, the log, and the
 *                          movement of every packet
 *   qp->lock, cq->lock, inbox_lock (fabric.c)
 *                          what verbs touch in atomic context; never nested
 */
#ifndef SIMHCA_H
#define SIMHCA_H

#include <linux/kfifo.h>
#include <linux/seq_file.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_verbs.h>

#include "command.h"
#include "compat.h"

#define SIMHCA_PORTS		2
#define SIMHCA_GIDS		4
#define SIMHCA_PKEYS		8
#define SIMHCA_MAX_WR		16384
#define SIMHCA_MAX_CQE		65536
#define SIMHCA_MAX_SGE		2
#define SIMHCA_SM_LID		1
#define SIMHCA_MAX_OPA_LID	0xefffffff
#define SIMHCA_PKEY_FULL	0x8000
#define SIMHCA_NAME_LEN		24

/* What became of a packet at a port. Each is counted and logged. */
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

/* A datagram, as it also travels between guests. */
struct simhca_packet {
	__be32 slid;
	__be32 dlid;
	__be32 dest_qp;
	__be32 qkey;
	__be16 pkey;
	u8 sl;
	u8 has_grh;
	u8 reserved[4];
	struct ib_grh grh;
	struct ib_mad mad;
};

struct simhca_port {
	struct simhca_dev *dev;
	u32 num;
	bool up;
	u32 lid;
	u8 lmc;
	u32 sm_lid;
	u8 sm_sl;
	union ib_gid gids[SIMHCA_GIDS];
	u16 pkeys[SIMHCA_PKEYS];
	u32 cap_flags;
	struct simhca_qp *qp1;
	u64 fates[SIMHCA_FATES];
	atomic_t ahs_live;
	atomic_t ahs_created;
};

struct simhca_dev {
	struct ib_device ib;
	struct list_head node;
	char name[SIMHCA_NAME_LEN];
	bool opa;
	bool leaving;
	bool grh_required;
	bool bare_wc;		/* completions omit the GRH's length and the source QP */
	unsigned int ah_us;	/* to make an address handle */
	int max_ah;		/* a port */
	unsigned int map_ids_ms;	/* see idmap.c; zero for no mapping */
	u32 next_proxy;
	struct list_head mappings;
	atomic_t last_qpn;
	struct simhca_port ports[SIMHCA_PORTS];
};

struct simhca_cq {
	struct ib_cq ib;
	spinlock_t lock; /* entries and armed */
	DECLARE_KFIFO_PTR(entries, struct ib_wc);
	bool armed;
};

struct simhca_recv {
	u64 wr_id;
	void *buf;
};

struct simhca_qp {
	struct ib_qp ib;
	spinlock_t lock; /* recvs and state */
	DECLARE_KFIFO_PTR(recvs, struct simhca_recv);
	enum ib_qp_state state;
};

/* A posted send. The fabric fills in what depends on the port's tables. */
struct simhca_send {
	struct simhca_qp *qp;
	u64 wr_id;
	u16 pkey_index;
	u8 sgid_index;
	u8 path_bits;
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

static inline struct simhca_port *simhca_port(struct ib_device *ib, u32 num)
{
	return &container_of(ib, struct simhca_dev, ib)->ports[num - 1];
}

static inline u32 simhca_path_mask(const struct simhca_port *port)
{
	return BIT(port->lmc) - 1;
}

/* device.c */
struct simhca_port *simhca_port_by_lid(u32 lid);
struct simhca_port *simhca_port_by_gid(const union ib_gid *gid);
bool simhca_port_has_gid(const struct simhca_port *port,
			 const union ib_gid *gid);
int simhca_cmd_add(struct args *args);
int simhca_cmd_remove(struct args *args);
int simhca_cmd_port(struct args *args);
int simhca_cmd_gid(struct args *args);
int simhca_cmd_pkey(struct args *args);
void simhca_devices_show(struct seq_file *m);
void simhca_devices_exit(void);

/* verbs.c */
extern const struct ib_device_ops simhca_verbs_ops;

/* cq.c */
extern const struct ib_device_ops simhca_cq_ops;
void simhca_complete(struct ib_cq *cq, const struct ib_wc *wc, bool withhold);
void simhca_release_completions(const struct ib_device *only);
void simhca_forget_completions(const struct ib_qp *qp);
size_t simhca_withheld_completions(void);

/* fabric.c */
int simhca_fabric_enqueue(const struct simhca_packet *packet,
			  const struct simhca_send *send);
void simhca_fabric_flush(void);
int simhca_cmd_inject(struct args *args);
int simhca_cmd_release(struct args *args);
void simhca_fabric_show(struct seq_file *m);
void simhca_fabric_exit(void);

/* wire.c */
void simhca_wire_send(const struct simhca_packet *packet);
int simhca_cmd_wire(struct args *args);
void simhca_wire_init(void);
void simhca_wire_exit(void);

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
