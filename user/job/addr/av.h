/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef JOB_ADDR_AV_H
#define JOB_ADDR_AV_H

#include <infiniband/cep_job_av.h>

/* A vector cannot be closed between these two. */
void av_hold(struct cep_job_av *av);
void av_release(struct cep_job_av *av);

#endif
