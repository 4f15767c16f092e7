/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the parts of the shim need of each other. */
#ifndef SHIM_INTERNAL_H
#define SHIM_INTERNAL_H

#include "rdma.h"

/* The linker's; see module.lds and SHIM_REGISTER(). */
extern char shim_data_start[], shim_data_end[];
extern const struct shim_module_call *const __start_shim_calls[], *const __stop_shim_calls[];
extern const struct kernel_param *const __start_shim_params[], *const __stop_shim_params[];

/* context.c */
void __sanitizer_start_switch_fiber(void **fake_stack, const void *stack, size_t size);
void __sanitizer_finish_switch_fiber(void *fake_stack, const void **stack, size_t *size);
void shim_switch_stack(void **from, void *to);
struct task_struct *shim_context_get(void);
void shim_context_put(struct task_struct *task);
void shim_context_resume(struct task_struct *task);
void shim_context_suspend(void);

/* run.c */
enum shim_stream { SHIM_FOR_TEST, SHIM_FOR_KERNEL, SHIM_FOR_SCHEDULER, SHIM_FOR_FAULTS };
u64 shim_draw(enum shim_stream stream, u64 limit);

/* sched.c */
struct task_struct *shim_spawn_on(int cpu, const char *name, void (*function)(void *argument),
				  void *argument);
void shim_task_main(void);
void shim_schedule_all(void);
void shim_spin(struct shim_lock *lock);
void shim_stop_spinning(void);
void shim_print_tasks(void);

static inline bool shim_is_atomic(const struct task_struct *task)
{
	return task->preempt_count || task->irqs_off;
}

/* clock.c */
bool shim_ring_next(u64 latest);
bool shim_timer_start(struct timer_list *timer, unsigned long expires);
void shim_check_timer_freed(const void *memory, size_t size);

/* lock.c */
void shim_spin_until_free(struct shim_lock *lock);

/* rcu.c */
void shim_rcu_enter(void);
void shim_rcu_exit(void);
void shim_rcu_switch_out(struct task_struct *task);
void shim_rcu_poll(void);

/* workqueue.c */
void shim_workqueues_init(void);
void shim_workqueues_exit(void);
void shim_worker_sleeps(struct shim_worker *worker);
void shim_worker_wakes(struct shim_worker *worker);

/* slab.c */
bool shim_alloc_fails(gfp_t gfp, const char *where);
void shim_check_leaks(void);

/* module.c */
void shim_notifier_add(struct notifier_block **chain, struct notifier_block *block);
void shim_notifier_remove(struct notifier_block **chain, struct notifier_block *block);
void shim_notify(struct notifier_block *const *chain, unsigned long event, void *info);
void shim_check_unloaded(void);

/* net.c */
struct shim_address {
	struct in6_addr ip;
	struct net_device *netdev;
	struct list_head node;
	struct hlist_node hash_node;
	int prefix;
};

void shim_net_init(void);
void shim_net_exit(void);
/* With no @net, in any namespace. */
struct net_device *shim_address_owner(const struct net *net, const struct in6_addr *ip);
void shim_netevent(struct neighbour *neighbour);

/* route.c */
void shim_routes_flush(struct net_device *netdev);

/* gid.c */
void shim_gids_add(struct net_device *netdev, const struct in6_addr *ip);
void shim_gids_del(struct net_device *netdev, const struct in6_addr *ip);
void shim_gids_release(struct shim_port *port);

/* device.c. ib_core declares these in a private header. */
int ib_port_register_client_groups(struct ib_device *device, u32 num,
				   const struct attribute_group **groups);
void ib_port_unregister_client_groups(struct ib_device *device, u32 num,
				      const struct attribute_group **groups);

/* fabric.c */
void shim_fabric_attach(struct shim_port *port);
void shim_fabric_detach(struct shim_port *port);
struct shim_port *shim_port_by_lid(u32 lid);
struct shim_port *shim_port_by_gid(const union ib_gid *gid);

/* verbs.c */
struct shim_ah {
	struct ib_ah ib;
	struct rdma_ah_attr attr;
	int sends;
};

/* mad.c */
void shim_mad_open(struct shim_port *port);
void shim_mad_close(struct shim_port *port);
void shim_mad_receive(struct shim_port *port, const struct shim_packet *packet);

/* Registrations that are no allocation, and that unloading must undo. */
extern int shim_registrations;

#endif
