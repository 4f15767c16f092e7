/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Completion queues. An entry is allocated with its operation, so none can overflow. */
#ifndef PROVIDER_CQ_H
#define PROVIDER_CQ_H

#include "provider.h"

/* The start of a block from malloc(). */
struct completion {
	STAILQ_ENTRY(completion) entry;
	struct fi_cq_tagged_entry result;
	size_t overflow;
	int error;			/* a positive errno */
};

/* An endpoint's use of a CQ. */
struct cq_binding {
	LIST_ENTRY(cq_binding) entry;
	struct cq *cq;			/* NULL until bound */
	struct cep_job *job;		/* NULL if the CQ polls it through another binding */
	bool selective;
};

int cq_open(struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **opened,
	    void *context);
int cq_bind(struct cq_binding *binding, struct domain *domain, struct fid *fid, struct cep_job *job);
void cq_unbind(struct cq_binding *binding);
int cq_trywait(struct fid *fid);
/* With the domain locked. Takes the completion over. */
void cq_add(struct cq *cq, struct completion *completion);

#endif
