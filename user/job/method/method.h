/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef JOB_METHOD_H
#define JOB_METHOD_H

#include <infiniband/cep_job_method.h>

/* Wire indexes. They never change, and a method that is dropped keeps its number. */
enum { METHOD_CM, METHOD_UD, METHOD_OOB };

/* Each is opened with the job as its context. */
extern const struct cep_job_method cm_method, ud_method, oob_method;

#endif
