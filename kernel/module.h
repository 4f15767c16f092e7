/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the whole module shares. */
#ifndef CEP_MODULE_H
#define CEP_MODULE_H

#include <linux/ktime.h>
#include <linux/workqueue.h>

#include "compat.h"
#include "protocol/timing.h"

#define CEP_BACKLOG_MAX		65536U

struct cep_settings {
	u32 backlog;
	u32 max_user_ceps;
	u32 max_kernel_orphans;
	u32 keepalive_us;
	bool reuse_qp;
};

extern struct cep_policy cep_policy;
extern struct cep_settings cep_settings;
extern u32 cep_hash_seed;	/* so that nobody can choose keys that share a chain */

extern struct workqueue_struct *cep_timer_wq;		/* work that never sleeps */
extern struct workqueue_struct *cep_address_wq;		/* resolution and address handles */
extern struct workqueue_struct *cep_callback_wq;
extern struct workqueue_struct *cep_reclaim_callback_wq;

int cep_workqueues_init(void);
void cep_workqueues_exit(void);

static inline u64 cep_now(void)
{
	return ktime_to_us(ktime_get());
}

#endif
