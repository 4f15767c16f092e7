/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A job's peers as addresses, and as handles of the address vector that is bound to it. */
#ifndef JOB_API_HANDLES_H
#define JOB_API_HANDLES_H

#include "api/job.h"

/* With the job locked, though it drops the lock the first time for each peer. */
uint64_t job_peer_handle(struct cep_job *job, uint64_t id);

#endif
