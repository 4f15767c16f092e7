// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Each of these does something wrong, and the shim must fail the run. */
#include "selftest.h"

static DEFINE_SPINLOCK(first);
static DEFINE_SPINLOCK(second);
static DEFINE_MUTEX(mutex);

static void nest(spinlock_t *outer, spinlock_t *inner)
{
	spin_lock(outer);
	spin_lock(inner);
	spin_unlock(inner);
	spin_unlock(outer);
}

SELFTEST(inverts_locks)
{
	nest(&first, &second);
	nest(&second, &first);
}

SELFTEST(locks_twice)
{
	nest(&first, &first);
}

SELFTEST(sleeps_under_spinlock)
{
	spin_lock(&first);
	mutex_lock(&mutex);
}

SELFTEST(sleeps_under_rcu)
{
	rcu_read_lock();
	kfree(kmalloc(1, GFP_KERNEL));
}

SELFTEST(shares_lock_with_interrupt)
{
	nest(&first, &second);
	shim_interrupt_enter();
	spin_lock(&first);
}

SELFTEST(enables_interrupts)
{
	shim_interrupt_enter();
	spin_lock_irq(&first);
}

SELFTEST(waits_for_ever)
{
	DECLARE_COMPLETION_ONSTACK(never);

	wait_for_completion(&never);
}

SELFTEST(leaks)
{
	expect(kmalloc(1, GFP_KERNEL));
}

SELFTEST(frees_pending_timer)
{
	struct timer_list *timer = kmalloc(sizeof(*timer), GFP_KERNEL);

	timer_setup(timer, NULL, 0);
	mod_timer(timer, jiffies + 1);
	kfree(timer);
}

SELFTEST(keeps_cep)
{
	expect(!shim_insmod("ib_cep"));
	ib_cep_create(ib_cep_channel_open(&(struct ib_cep_channel_attr){}), NULL);
	shim_rmmod("ib_cep");
}

SELFTEST(keeps_gid_entry)
{
	struct shim_node node;

	shim_node_init(&node, CEP_LINK_ROCE_V2, 1);
	shim_device_register(node.device);
	rdma_get_gid_attr(&node.device->ib, 1, 0);
	shim_node_exit(&node);
}

static void add_without_lock(void *count)
{
	int seen = *(int *)count;

	nest(&first, &second);
	*(int *)count = seen + 1;
}

SELFTEST(races)
{
	int count = 0;

	shim_preemption = 10;
	shim_spawn("one", add_without_lock, &count);
	shim_spawn("other", add_without_lock, &count);
	shim_settle();
	expect(count == 2);
}
