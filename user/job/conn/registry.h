/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The job's connection methods: which there are, which are in use, and on which ports. */
#ifndef JOB_CONN_REGISTRY_H
#define JOB_CONN_REGISTRY_H

#include "fabric/fabric.h"
#include "method/builtin.h"

/* A connection method within one job. */
struct cep_job_host {
	struct registry *registry;
	struct cep_job_method ops;
	bool open;
	void *state;
};

/* Constant once the job has started. */
struct registry {
	struct fabric *fabric;
	struct cm_settings cm;
	struct cep_job_channel channel;		/* for the "oob" method */
	struct cep_job_host methods[METHODS_MAX];
	unsigned int count;
};

void registry_init(struct registry *registry, struct env *env, struct fabric *fabric);
int registry_add(struct registry *registry, const struct cep_job_method *method);
/* Opens the methods that the settings allow, and adds them to the rank's record. */
int registry_open(struct registry *registry);
void registry_close(struct registry *registry);
/* The index must be one of the rank's record. */
struct cep_job_host *registry_find(struct registry *registry, unsigned int index);

#endif
