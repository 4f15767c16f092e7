// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "module.h"

struct workqueue_struct *cep_timer_wq;
struct workqueue_struct *cep_address_wq;
struct workqueue_struct *cep_callback_wq;
struct workqueue_struct *cep_reclaim_callback_wq;

/*
 * Callbacks use per-CPU queues: one worker runs a whole burst, and the kernel
 * brings in another only when a callback sleeps. Only consumers that ask get a
 * rescuer, since their callbacks may then not flush ordinary workqueues.
 */
static const struct {
	struct workqueue_struct **queue;
	const char *name;
	unsigned int flags;
	int max_active;
} workqueues[] = {
	{ &cep_address_wq, "ib_cep_address", WQ_UNBOUND | WQ_MEM_RECLAIM },
	{ &cep_timer_wq, "ib_cep_timer", CEP_WQ_PERCPU | WQ_MEM_RECLAIM, 1 },
	{ &cep_callback_wq, "ib_cep_callback", CEP_WQ_PERCPU, WQ_MAX_ACTIVE },
	{ &cep_reclaim_callback_wq, "ib_cep_reclaim", CEP_WQ_PERCPU | WQ_MEM_RECLAIM, WQ_MAX_ACTIVE },
};

void cep_workqueues_exit(void)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(workqueues); i++)
		if (*workqueues[i].queue)
			destroy_workqueue(*workqueues[i].queue);
}

/* Call cep_workqueues_exit() even if this fails. */
int cep_workqueues_init(void)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(workqueues); i++) {
		*workqueues[i].queue = alloc_workqueue("%s", workqueues[i].flags,
						       workqueues[i].max_active,
						       workqueues[i].name);
		if (!*workqueues[i].queue)
			return -ENOMEM;
	}
	return 0;
}
