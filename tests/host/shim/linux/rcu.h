/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* RCU and SRCU. A grace period ends as soon as it may. */
#ifndef SHIM_LINUX_RCU_H
#define SHIM_LINUX_RCU_H

struct rcu_head {
	struct rcu_head *next;
	void (*func)(struct rcu_head *head);
	void *memory;		/* for kfree_rcu() */
	u64 period;
};

void rcu_read_lock(void);
void rcu_read_unlock(void);
bool rcu_read_lock_any_held(void);
void call_rcu(struct rcu_head *head, void (*func)(struct rcu_head *head));
void shim_kfree_rcu(struct rcu_head *head, void *memory);
void synchronize_rcu(void);

#define rcu_barrier		synchronize_rcu
#define rcu_read_lock_held	rcu_read_lock_any_held
#define kfree_rcu(object, member) shim_kfree_rcu(&(object)->member, object)
#define RCU_LOCKDEP_WARN(truth, text) ((void)WARN_ON(truth))
#define rcu_dereference_raw(pointer) READ_ONCE(pointer)
#define rcu_access_pointer(pointer) READ_ONCE(pointer)
#define rcu_dereference_check(pointer, safe) \
	(WARN_ON(!(safe) && !rcu_read_lock_any_held()), shim_preempt(), READ_ONCE(pointer))
#define rcu_dereference(pointer) rcu_dereference_check(pointer, false)
#define rcu_dereference_protected(pointer, safe) (WARN_ON(!(safe)), (pointer))
#define rcu_assign_pointer(pointer, value) (shim_preempt(), WRITE_ONCE(pointer, value))
#define RCU_INIT_POINTER	WRITE_ONCE

/* Only for this header: uapi ones would look for more of the kernel. */
#define __KERNEL__
#include <linux/rculist.h>
#undef __KERNEL__

struct srcu_struct {
	u32 *readers;		/* two counts; allocated, so that a missing cleanup is a leak */
	int phase;
	bool synchronizing;
};

int init_srcu_struct(struct srcu_struct *srcu);
void cleanup_srcu_struct(struct srcu_struct *srcu);
int srcu_read_lock(struct srcu_struct *srcu);
void srcu_read_unlock(struct srcu_struct *srcu, int phase);
void synchronize_srcu(struct srcu_struct *srcu);

#endif
