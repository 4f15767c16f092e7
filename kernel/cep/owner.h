/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Whom operators see as a CEP's owner, and so who may see the CEP. */
#ifndef CEP_OWNER_H
#define CEP_OWNER_H

#include <linux/sched.h>
#include <rdma/ib_cep.h>

struct cep_owner {
	struct pid *pid;		/* NULL for a module */
	kuid_t uid;
	u64 net_cookie;			/* zero for a module that serves all namespaces */
	char name[32];
	char label[CEP_LABEL_SIZE];
};

/* For those that are not a channel's. They are shared, and freed by RCU. */
struct cep_owner *cep_owner_find(const void *code);
struct cep_owner *cep_owner_get(struct cep_owner *owner);
void cep_owner_put(struct cep_owner *owner);

bool cep_owner_may_see(const struct cep_owner *viewer, bool all_users,
		       const struct cep_owner *owner, u64 net_cookie);

#endif
