// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The scheduler. Tasks take turns on the host's one thread, but behave as if SHIM_CPUS
 * ran at once: any task may be switched out at a lock operation, and one in atomic
 * context keeps the others off its own CPU only. Running takes no time; the clock
 * moves when no task can run.
 */
#include <stdio.h>

#include "internal.h"

#define SWITCHES_PER_INSTANT	50000000
#define STALL_ODDS		8	/* one preemption in this many lets the clock move */

struct task_struct *current;
u32 shim_preemption;

static LIST_HEAD(tasks);
static LIST_HEAD(runnable);
static LIST_HEAD(spinning);
static LIST_HEAD(settling);
static struct task_struct *cpu_owners[SHIM_CPUS];
static u64 switches;

static void time_out(struct shim_alarm *alarm)
{
	shim_wake(container_of(alarm, struct task_struct, timeout), TASK_NORMAL);
}

struct task_struct *shim_spawn_on(int cpu, const char *name, void (*function)(void *argument),
				  void *argument)
{
	struct task_struct *task = shim_context_get(), *parent = current;

	task->name = name;
	task->function = function;
	task->argument = argument;
	task->cpu = cpu;
	task->timeout.ring = time_out;
	INIT_LIST_HEAD(&task->rcu_node);
	list_add_tail(&task->node, &tasks);
	list_add_tail(&task->run_node, &runnable);

	current = task;
	shim_process_enter(NULL);
	current = parent;
	return task;
}

struct task_struct *shim_spawn(const char *name, void (*function)(void *argument), void *argument)
{
	return shim_spawn_on(shim_draw(SHIM_FOR_SCHEDULER, SHIM_CPUS), name, function, argument);
}

void shim_task_main(void)
{
	current->function(current->argument);
	if (current->nr_held || current->rcu_depth || current->noio || current->active_memcg)
		shim_fail("a task ends inside a lock or another section");
	list_del(&current->node);
	shim_context_put(current);
	shim_context_suspend();
}

static void switch_out(void)
{
	if (current->rcu_depth)
		shim_rcu_switch_out(current);
	shim_context_suspend();
}

void shim_maybe_preempt(void)
{
	u64 before = shim_now;
	struct task_struct *task = current;

	if (!task || shim_draw(SHIM_FOR_SCHEDULER, 100) >= shim_preemption)
		return;
	if (shim_settings.stall_us && !shim_draw(SHIM_FOR_SCHEDULER, STALL_ODDS)) {
		current = NULL;
		shim_ring_next(shim_now + shim_settings.stall_us);
		current = task;
		shim_totals.stalled_us += shim_now - before;
	}
	if (list_empty(&runnable))
		return;
	shim_totals.preemptions++;
	list_add_tail(&task->run_node, &runnable);
	switch_out();
}

void shim_spin(struct shim_lock *lock)
{
	current->waits_at = lock->name;
	list_add_tail(&current->run_node, &spinning);
	switch_out();
}

void shim_stop_spinning(void)
{
	list_splice_tail_init(&spinning, &runnable);
}

void shim_might_sleep(const char *where)
{
	if (current->rcu_depth)
		shim_fail("sleeping in atomic context, at %s", where);
	if (current->state != TASK_RUNNING)
		shim_fail("sleeping while preparing to wait, at %s", where);
	shim_preempt();
}

/* Returns false once the deadline has come. */
bool shim_schedule_until(u64 deadline, const char *where)
{
	if (current->rcu_depth)
		shim_fail("sleeping in atomic context, at %s", where);
	if (deadline <= shim_now || (current->signalled && current->state & TASK_INTERRUPTIBLE))
		current->state = TASK_RUNNING;
	if (current->state == TASK_RUNNING)
		return deadline > shim_now;

	current->waits_at = where;
	current->asleep = true;
	if (deadline != U64_MAX)
		shim_alarm_set(&current->timeout, deadline);
	if (current->worker)
		shim_worker_sleeps(current->worker);
	switch_out();
	shim_alarm_cancel(&current->timeout);
	return deadline > shim_now;
}

long schedule_timeout(long timeout)
{
	unsigned long end = jiffies + timeout;

	if (timeout > U64_MAX / 2 / USEC_PER_JIFFY) {
		schedule();
		return timeout;
	}
	return shim_schedule_until(end * USEC_PER_JIFFY, SHIM_HERE) ? end - jiffies : 0;
}

bool shim_wake(struct task_struct *task, unsigned int states)
{
	if (!(task->state & states))
		return false;
	task->state = TASK_RUNNING;
	if (task->asleep) {
		task->asleep = false;
		list_add_tail(&task->run_node, &runnable);
		if (task->worker)
			shim_worker_wakes(task->worker);
	}
	return true;
}

void shim_signal(struct task_struct *task, bool fatal)
{
	task->signalled = true;
	task->killed |= fatal;
	shim_wake(task, TASK_INTERRUPTIBLE | (fatal ? TASK_WAKEKILL : 0));
}

void shim_sleep(u64 us)
{
	u64 deadline = shim_now + us;

	might_sleep();
	do
		set_current_state(TASK_UNINTERRUPTIBLE);
	while (shim_schedule_until(deadline, SHIM_HERE));
}

void fsleep(unsigned long us)
{
	shim_sleep(us);
}

void shim_settle(void)
{
	might_sleep();
	list_add_tail(&current->run_node, &settling);
	switch_out();
}

struct later {
	struct shim_alarm alarm;
	void (*function)(void *argument);
	void *argument;
};

static void start_later(struct shim_alarm *alarm)
{
	struct later *later = container_of(alarm, struct later, alarm);

	shim_spawn("test", later->function, later->argument);
	kfree(later);
}

void shim_after(u64 delay_us, void (*function)(void *argument), void *argument)
{
	struct later *later = shim_zalloc(sizeof(*later));

	*later = (struct later){ { start_later }, function, argument };
	shim_alarm_set(&later->alarm, shim_now + delay_us);
}

/* The oldest that has a CPU; with preemption, each is passed over half the time. */
static struct task_struct *pick_task(void)
{
	struct task_struct *task, *chosen = NULL;

	list_for_each_entry(task, &runnable, run_node) {
		if (cpu_owners[task->cpu] && cpu_owners[task->cpu] != task)
			continue;
		chosen = task;
		if (!shim_preemption || shim_draw(SHIM_FOR_SCHEDULER, 2))
			break;
	}
	return chosen;
}

static void run_task(struct task_struct *task)
{
	if (++switches > SWITCHES_PER_INSTANT)
		shim_fail("tasks keep running, and time never passes");
	list_del_init(&task->run_node);
	current = task;
	shim_context_resume(task);
	current = NULL;
	cpu_owners[task->cpu] = shim_is_atomic(task) ? task : NULL;
}

/* Returns false if nothing more can happen. */
static bool idle(void)
{
	u64 before = shim_now;

	if (!list_empty(&spinning))
		shim_fail("deadlock on a spinlock");
	if (shim_ring_next(shim_now))
		return true;
	if (!list_empty(&settling)) {
		list_move(settling.next, &runnable);
		return true;
	}
	if (!shim_ring_next(U64_MAX))
		return false;
	if (shim_now > shim_settings.time_limit)
		shim_fail("the run never ends");
	if (shim_now > before)
		switches = 0;
	return true;
}

void shim_schedule_all(void)
{
	struct task_struct *task;

	do {
		while (shim_rcu_poll(), (task = pick_task())) {
			run_task(task);
			/* What is due at this instant competes with the tasks. */
			if (shim_preemption)
				shim_ring_next(shim_now);
		}
	} while (idle());
	if (!list_empty(&tasks))
		shim_fail("deadlock: every task waits");
}

void shim_print_tasks(void)
{
	struct task_struct *task;
	int left = 20;

	list_for_each_entry(task, &tasks, node) {
		if (!left--)
			break;
		printf("  %s on CPU %d", task->name, task->cpu);
		if (task == current)
			printf(" runs");
		else if (task->asleep)
			printf(" sleeps at %s", task->waits_at);
		for (int i = 0; i < task->nr_held; i++)
			printf(", has %s", task->held[i]->name);
		putchar('\n');
	}
}
