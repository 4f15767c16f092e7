/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Waiting for other ranks: for all to arrive, and for peers to take our messages. */
#ifndef JOB_API_BARRIER_H
#define JOB_API_BARRIER_H

#include "api/job.h"

/* With the job unlocked. */
int job_barrier(struct cep_job *job, bool collect);
/* With the job locked. Returns -ETIMEDOUT, and names a peer, if any send is unacknowledged. */
int job_check_flushed(struct cep_job *job);

#endif
