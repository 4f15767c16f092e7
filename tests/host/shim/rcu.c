// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * RCU. Only a task that was switched out inside a read section can hold up a grace
 * period, so callbacks run, and memory is freed, as early as any kernel could do it.
 */
#include "internal.h"

static LIST_HEAD(blocked_readers);
static struct rcu_head *callbacks, **last_callback = &callbacks;
static u64 period;
static bool invoking;

void shim_rcu_enter(void)
{
	if (!current->rcu_depth++)
		current->rcu_since = period;
}

void shim_rcu_exit(void)
{
	if (!current->rcu_depth)
		shim_fail("an RCU read section ends twice");
	if (!--current->rcu_depth && !list_empty(&current->rcu_node))
		list_del_init(&current->rcu_node);
}

void shim_rcu_switch_out(struct task_struct *task)
{
	list_move(&task->rcu_node, &blocked_readers);
}

void rcu_read_lock(void)
{
	shim_preempt();
	shim_rcu_enter();
}

void rcu_read_unlock(void)
{
	shim_rcu_exit();
	shim_preempt();
}

bool rcu_read_lock_any_held(void)
{
	return current->rcu_depth;
}

void call_rcu(struct rcu_head *head, void (*func)(struct rcu_head *head))
{
	head->next = NULL;
	head->func = func;
	head->period = ++period;
	*last_callback = head;
	last_callback = &head->next;
}

void shim_kfree_rcu(struct rcu_head *head, void *memory)
{
	head->memory = memory;
	call_rcu(head, NULL);
}

static bool callback_is_due(void)
{
	struct task_struct *reader;

	if (!callbacks)
		return false;
	list_for_each_entry(reader, &blocked_readers, rcu_node)
		if (reader != current && reader->rcu_since < callbacks->period)
			return false;
	return true;
}

static void invoke_callbacks(void *unused)
{
	preempt_disable();
	current->in_interrupt = true;
	while (callback_is_due()) {
		struct rcu_head *head = callbacks;

		callbacks = head->next;
		if (!callbacks)
			last_callback = &callbacks;
		if (head->func)
			head->func(head);
		else
			kfree(head->memory);
	}
	invoking = false;
	current->in_interrupt = false;
	preempt_enable();
}

void shim_rcu_poll(void)
{
	if (invoking || !callback_is_due())
		return;
	invoking = true;
	shim_spawn("rcu", invoke_callbacks, NULL);
}

struct grace_period {
	struct rcu_head head;
	struct completion over;
};

static void end_grace_period(struct rcu_head *head)
{
	complete(&container_of(head, struct grace_period, head)->over);
}

void synchronize_rcu(void)
{
	struct grace_period wait = {};

	might_sleep();
	call_rcu(&wait.head, end_grace_period);
	wait_for_completion(&wait.over);
	shim_sleep(shim_draw(SHIM_FOR_SCHEDULER, shim_settings.grace_period_us));
}

int init_srcu_struct(struct srcu_struct *srcu)
{
	*srcu = (struct srcu_struct){ .readers = kcalloc(2, sizeof(u32), GFP_KERNEL) };
	return srcu->readers ? 0 : -ENOMEM;
}

void cleanup_srcu_struct(struct srcu_struct *srcu)
{
	WARN_ON(srcu->readers[0] || srcu->readers[1]);
	kfree(srcu->readers);
	srcu->readers = NULL;
}

int srcu_read_lock(struct srcu_struct *srcu)
{
	shim_preempt();
	srcu->readers[srcu->phase]++;
	return srcu->phase;
}

void srcu_read_unlock(struct srcu_struct *srcu, int phase)
{
	if (!--srcu->readers[phase] && srcu->synchronizing)
		wake_up_var(srcu);
	shim_preempt();
}

void synchronize_srcu(struct srcu_struct *srcu)
{
	wait_var_event(srcu, !srcu->synchronizing);
	srcu->synchronizing = true;
	srcu->phase = !srcu->phase;
	wait_var_event(srcu, !srcu->readers[!srcu->phase]);
	srcu->synchronizing = false;
	wake_up_var(srcu);
}
