/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The library's own methods. Like a program's, they know the job only by the public header. */
#ifndef JOB_METHOD_BUILTIN_H
#define JOB_METHOD_BUILTIN_H

#include <infiniband/cep_job_method.h>

/* Wire indexes. They never change, and a method that is dropped keeps its number. */
enum { METHOD_CM, METHOD_UD, METHOD_OOB };

extern const struct cep_job_method cm_method;
/* Its context is an int, the ud_buffers setting. */
extern const struct cep_job_method ud_method;
/* Its context is a struct cep_job_channel, all zero if the program supplies none. */
extern const struct cep_job_method oob_method;

#endif
