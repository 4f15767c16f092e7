// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/module.h>
#include <linux/random.h>

#include "cep/cep.h"
#include "chardev/chardev.h"
#include "compat.h"
#include "version.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

u32 cep_hash_seed __read_mostly;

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

static void workqueues_exit(void)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(workqueues); i++)
		if (*workqueues[i].queue)
			destroy_workqueue(*workqueues[i].queue);
}

static int __init workqueues_init(void)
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

static int __init cep_module_init(void)
{
	int err;

	cep_hash_seed = get_random_u32();
	err = cep_objects_init();
	if (err)
		return err;
	err = cep_index_init();
	if (err)
		goto out_objects;
	err = workqueues_init();
	if (err)
		goto out_workqueues;
	cep_couriers_init();
	cep_lookup_init();
	err = cep_ports_init();
	if (err)
		goto out_lookup;
	err = cep_chardev_init();
	if (err)
		goto out_ports;
	return 0;

out_ports:
	cep_ports_exit();
out_lookup:
	cep_lookup_exit();
out_workqueues:
	workqueues_exit();
	cep_index_exit();
out_objects:
	cep_objects_exit();
	return err;
}

static void __exit cep_module_exit(void)
{
	cep_chardev_exit();
	cep_ports_exit();
	cep_lookup_exit();
	workqueues_exit();
	cep_index_exit();
	cep_objects_exit();
	/* Nothing else waits for rdma_resolve_ip()'s callbacks to return from this module's code. */
	synchronize_rcu_tasks();
}

module_init(cep_module_init);
module_exit(cep_module_exit);

MODULE_DESCRIPTION("InfiniBand Communication Manager");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_VERSION(CEP_VERSION);
