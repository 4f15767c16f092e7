// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The kernel's behaviour that the modules rely on. */
#include "selftest.h"

struct job {
	struct work_struct work;
	u64 sleep_us;
	u64 started;
	int running;
	int runs;
};

static void run_job(struct work_struct *work)
{
	struct job *job = container_of(work, struct job, work);

	expect(!job->running++);
	job->started = shim_now;
	shim_sleep(job->sleep_us);
	job->running--;
	job->runs++;
}

/* When the second of two jobs starts, if the first sleeps. */
static u64 delay_behind_sleeper(int max_active)
{
	struct workqueue_struct *wq = alloc_workqueue("test", 0, max_active);
	struct job sleeper = { { run_job }, MS }, next = { { run_job } };

	queue_work(wq, &sleeper.work);
	queue_work(wq, &next.work);
	destroy_workqueue(wq);
	return next.started - sleeper.started;
}

SELFTEST(sleeping_work_is_relieved)
{
	expect(delay_behind_sleeper(2) == 0);
	expect(delay_behind_sleeper(1) == MS);
}

SELFTEST(work_is_not_reentered)
{
	struct job job = { { run_job }, MS };

	shim_preemption = 30;
	expect(queue_work(system_unbound_wq, &job.work));
	shim_sleep(1);
	expect(queue_work(system_unbound_wq, &job.work) && !queue_work(system_unbound_wq, &job.work));
	flush_work(&job.work);
	expect(job.runs == 2);
}

static int *shared;

static void read_shared(void *unused)
{
	int *value;

	rcu_read_lock();
	value = rcu_dereference(shared);
	for (int i = 0; i < 20; i++, shim_preempt())
		expect(!value || *value == 1);
	rcu_read_unlock();
}

SELFTEST(grace_period_waits_for_readers)
{
	int value = 1;

	shim_preemption = 50;
	shared = &value;
	shim_spawn("reader", read_shared, NULL);
	rcu_assign_pointer(shared, NULL);
	synchronize_rcu();
	value = 0;
	shim_settle();
}

static void note_time(struct timer_list *timer)
{
	timer->expires = jiffies;
}

SELFTEST(timer_is_late_by_at_most_an_eighth)
{
	unsigned long delay = 1 + shim_random(100000), due = jiffies + delay;
	struct timer_list timer;

	timer_setup(&timer, note_time, 0);
	mod_timer(&timer, due);
	shim_sleep(jiffies_to_usecs(2 * delay + 2));
	expect(timer.expires > due && timer.expires <= due + delay * 8 / 63 + 1);
}

SELFTEST(held_gid_entry_pins_its_slot)
{
	const struct ib_gid_attr *held;
	struct shim_node node;
	union ib_gid gid;

	shim_node_init(&node, CEP_LINK_ROCE_V2, 1);
	shim_device_register(node.device);
	held = rdma_get_gid_attr(&node.device->ib, 1, 0);
	shim_netdev_change_mac(node.netdev);
	expect(!held->ndev && rdma_query_gid(&node.device->ib, 1, 0, &gid));
	rdma_put_gid_attr(held);
	shim_netdev_change_mac(node.netdev);
	expect(!rdma_query_gid(&node.device->ib, 1, 0, &gid));
	shim_node_exit(&node);
}
