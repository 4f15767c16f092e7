/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef JOB_SIM_QUEUE_H
#define JOB_SIM_QUEUE_H

#include "internal.h"

struct work {
	STAILQ_ENTRY(work) entry;
	struct ibv_wc wc;
	struct ibv_send_wr wr;
	struct ibv_sge sge;
};

struct work_queue {
	STAILQ_HEAD(, work) list;
	unsigned int count, depth;
};

struct sim_cq {
	struct ibv_cq ibv;
	struct work_queue entries;
	bool armed;
	unsigned int users;
};

struct sim_xrcd {
	struct ibv_xrcd ibv;
	ino_t file;
};

struct sim_srq {
	struct ibv_srq ibv;
	struct work_queue receives;
	/* XRC only: */
	uint32_t number;
	ino_t domain;
	struct ibv_cq *cq;
};

/* The QP itself. An XRC receive QP lives while any process has a handle to it. */
struct sim_qp {
	uint32_t number;
	enum ibv_qp_type type;
	struct sim_device *device;
	struct ibv_qp *owner;		/* NULL for an XRC receive QP */
	ino_t domain;
	unsigned int handles;
	struct ibv_qp_attr attr;
	struct work_queue sends, receives;
	uint64_t give_up_ms;

	LIST_ENTRY(sim_qp) busy_entry;
};

struct sim_handle {
	struct ibv_qp ibv;
	struct sim_qp *qp;		/* NULL if its process was killed */

	LIST_ENTRY(sim_handle) entry;
};

struct sim_ah {
	struct ibv_ah ibv;
	struct ibv_ah_attr attr;
};

struct sim_qp *qp_by_number(uint32_t number);
struct sim_srq *srq_by_number(uint32_t number);
void queue_init(struct work_queue *queue, unsigned int depth);
void queue_push(struct work_queue *queue, struct work *work);
struct work *queue_pop(struct work_queue *queue);
void queue_clear(struct work_queue *queue);
void cq_complete(struct ibv_cq *cq, struct work *work, enum ibv_wc_status status);
void transport_install(struct ibv_context_ops *ops);
void transport_flush(struct sim_qp *qp);
void transport_forget(struct sim_qp *qp);

#endif
