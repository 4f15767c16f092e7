/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A link's QP on its way to RTS, with the runtime's say at each step. */
#ifndef JOB_CONN_QP_H
#define JOB_CONN_QP_H

#include "conn/link.h"

/* Leaves it in INIT. */
int qp_create(struct link *link, enum ibv_qp_type type);
/* Has receives posted, and collects the prepare hook's data. */
int qp_prepare(struct link *link);
int qp_connect(struct link *link, const struct cep_job_route *route);
void qp_flush(struct link *link);

#endif
