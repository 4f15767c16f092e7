/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The objects of the verbs, and the transports that serve them. */
#ifndef SIMHCA_VERBS_H
#define SIMHCA_VERBS_H

#include "simhca.h"

#define SIMHCA_MAX_WR		16384
#define SIMHCA_MAX_CQE		65536
#define SIMHCA_MAX_SGE		32
#define SIMHCA_MAX_INLINE	1024
#define SIMHCA_MAX_READS	16
#define SIMHCA_MAX_MESSAGE	SZ_1G
#define SIMHCA_MAX_MR_PAGES	512
#define SIMHCA_DMA_LKEY		0
/* The most packets that a QP has unacknowledged, read responses included. */
#define SIMHCA_WINDOW		64

/* A work request. When it is done, it waits on the CQ as its own completion. */
struct simhca_wr {
	struct list_head node;
	struct ib_wc wc;
	struct simhca_queue *queue;
	enum ib_wr_opcode opcode;
	unsigned int flags;	/* IB_SEND_*; a receive is signaled, and may be solicited */
	u32 length;
	__be32 immediate;
	u32 key;		/* to use, register or invalidate */
	union {
		struct {
			struct rdma_ah_attr ah;
			u32 qpn;
			u32 qkey;
			u16 pkey_index;
		} ud;
		struct {
			u64 remote_addr;
			int access;
			u32 psn;
			u32 packets;
		} rc;
	};
	unsigned int num_sge;
	struct ib_sge sges[];	/* or, with IB_SEND_INLINE, the data */
};

struct simhca_queue {
	spinlock_t lock; /* posted */
	struct list_head posted;
	atomic_t used;		/* posted or under way */
	u32 max_wr;
	u32 max_sge;
	struct ib_pd *pd;
};

struct simhca_srq {
	struct ib_srq ib;
	struct simhca_queue rq;
	u32 limit;
};

/* In the order of their PSNs: unacked, next, sent, end. */
struct simhca_requester {
	struct list_head started;
	u32 unacked;
	u32 next;
	u32 sent;		/* above next while packets are sent again */
	u32 end;		/* of the started requests */
	unsigned int reads;
	u8 timeouts;
	u8 rnr_naks;
	bool rewound;		/* for missing read responses, with no progress since */
	bool paused;		/* by an RNR NAK */
	bool timing;
	unsigned long deadline;
};

struct simhca_responder {
	u32 expected;
	struct simhca_wr *recv;	/* of the message that is arriving */
	bool nak_sent;
	bool established;
};

struct simhca_qp {
	struct ib_qp ib;
	struct ib_qp_attr attr;
	bool signal_all;
	struct simhca_queue sq;
	struct simhca_queue rq;
	struct list_head scheduled;
	struct delayed_work timer;
	struct simhca_requester req;
	struct simhca_responder resp;
};

static inline struct simhca_qp *simhca_qp(struct ib_qp *ib)
{
	return container_of(ib, struct simhca_qp, ib);
}

static inline struct simhca_port *simhca_qp_port(const struct simhca_qp *qp)
{
	return simhca_port(qp->ib.device, qp->attr.port_num);
}

static inline bool simhca_qp_receives(const struct simhca_qp *qp)
{
	return qp->attr.qp_state == IB_QPS_RTR || qp->attr.qp_state == IB_QPS_RTS;
}

static inline u32 simhca_path_mtu(const struct simhca_qp *qp)
{
	return ib_mtu_enum_to_int(qp->attr.path_mtu);
}

/* A message with no data still takes a packet. */
static inline u32 simhca_packets_for(const struct simhca_qp *qp, u32 length)
{
	return DIV_ROUND_UP(length, simhca_path_mtu(qp)) ?: 1;
}

/* Only 24 bits of a PSN count. */
static inline s32 simhca_psn_diff(u32 a, u32 b)
{
	return sign_extend32(a - b, 23);
}

/* ah.c */
extern const struct ib_device_ops simhca_ah_ops;
const struct rdma_ah_attr *simhca_ah_attr(struct ib_ah *ah);
void simhca_address(struct simhca_headers *hdr, const struct simhca_port *port,
		    const struct rdma_ah_attr *ah, u16 pkey_index);

/* cq.c */
extern const struct ib_device_ops simhca_cq_ops;
void simhca_complete(struct simhca_qp *qp, struct simhca_wr *wr, bool withhold);
void simhca_release_completions(const struct ib_device *only);
void simhca_forget_completions(const struct ib_qp *qp);
size_t simhca_withheld_completions(void);

/* mr.c */
extern const struct ib_device_ops simhca_mr_ops;
bool simhca_mr_read(struct ib_pd *pd, u32 key, int access, u64 addr, void *to, u32 length);
bool simhca_mr_write(struct ib_pd *pd, u32 key, int access, u64 addr, const void *from,
		     u32 length);
bool simhca_gather(const struct simhca_wr *wr, u32 offset, void *to, u32 length);
bool simhca_scatter(const struct simhca_wr *wr, u32 offset, const void *from, u32 length);
bool simhca_mr_register(struct ib_pd *pd, u32 key, int access);
bool simhca_mr_invalidate(struct ib_pd *pd, u32 key);

/* qp.c */
extern const struct ib_device_ops simhca_qp_ops;
void simhca_qp_event(struct simhca_qp *qp, enum ib_event_type type);
void simhca_qp_fail(struct simhca_qp *qp);
void simhca_qp_serve(struct simhca_qp *qp);

/* queue.c */
extern const struct ib_device_ops simhca_queue_ops;
void simhca_queue_init(struct simhca_queue *queue, struct ib_pd *pd, u32 max_wr, u32 max_sge);
struct simhca_wr *simhca_queue_peek(struct simhca_queue *queue);
struct simhca_wr *simhca_queue_take(struct simhca_queue *queue);
struct simhca_wr *simhca_take_receive(struct simhca_qp *qp);

/* ud.c */
extern const struct ib_device_ops simhca_multicast_ops;
void simhca_ud_send(struct simhca_qp *qp);
enum simhca_fate simhca_ud_receive(struct simhca_port *port, const struct simhca_packet *packet,
				   u16 pkey_index, bool withhold);
void simhca_detach_all(struct simhca_qp *qp);

/* rc.c */
struct simhca_packet *simhca_rc_packet(struct simhca_qp *qp, enum simhca_opcode opcode, u32 psn,
				       u16 length);
void simhca_rc_migrate(struct simhca_qp *qp);
enum simhca_fate simhca_rc_receive(struct simhca_port *port, const struct simhca_packet *packet);

/* requester.c */
void simhca_requester_send(struct simhca_qp *qp);
void simhca_requester_rewind(struct simhca_qp *qp);
void simhca_requester_receive(struct simhca_qp *qp, const struct simhca_packet *packet);
void simhca_requester_timer(struct work_struct *work);

/* responder.c */
void simhca_responder_receive(struct simhca_qp *qp, const struct simhca_packet *packet);

#endif
