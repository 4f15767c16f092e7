/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The library's own methods. Like a program's, they know the job only by the public header. */
#ifndef JOB_METHOD_BUILTIN_H
#define JOB_METHOD_BUILTIN_H

#include <stdbool.h>
#include <infiniband/cep.h>
#include <infiniband/cep_job_method.h>

/* Wire indexes. They never change, and a method that is dropped keeps its number. */
enum { METHOD_CM, METHOD_UD, METHOD_OOB };

struct cm_settings {
	char label[CEP_LABEL_SIZE];
	uint64_t keepalive_us;
	/* On InfiniBand, a peer's path is looked up by both of these, or by one. */
	bool by_lid, by_gid;
	/* Or by neither: then these are the ports' IPoIB addresses. */
	union ibv_gid ips[CEP_JOB_PORTS_MAX];
};

/* Its context is a struct cm_settings. */
extern const struct cep_job_method cm_method;
/* Its context is an int, the ud_buffers setting. */
extern const struct cep_job_method ud_method;
/* Its context is a struct cep_job_channel, all zero if the program supplies none. */
extern const struct cep_job_method oob_method;

#endif
