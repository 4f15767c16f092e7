/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The passive end of a connection. Methods reach it through cep_job_link_request(). */
#ifndef JOB_CONN_PASSIVE_H
#define JOB_CONN_PASSIVE_H

#include "conn/conn.h"

/* For a request through shared memory. On success the connection is accepting, and bare. */
enum refusal passive_admit_local(struct conn_manager *manager, const struct hello *hello,
				 struct conn **conn);

#endif
