/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Tasks and CPUs. */
#ifndef SHIM_LINUX_SCHED_H
#define SHIM_LINUX_SCHED_H

#define SHIM_CPUS		3
#define TASK_COMM_LEN		16
#define SHIM_LOCKS_HELD_MAX	12

#define PF_EXITING		0x4
#define PF_KTHREAD		0x200000

#define TASK_RUNNING		0
#define TASK_INTERRUPTIBLE	1
#define TASK_UNINTERRUPTIBLE	2
#define TASK_WAKEKILL		4
#define TASK_KILLABLE		(TASK_WAKEKILL | TASK_UNINTERRUPTIBLE)
#define TASK_NORMAL		(TASK_INTERRUPTIBLE | TASK_UNINTERRUPTIBLE)

struct task_struct {
	char comm[TASK_COMM_LEN];
	u64 start_time;
	struct task_struct *group_leader;
	const struct cred *cred;
	struct nsproxy *nsproxy;
	struct mm_struct *mm;
	unsigned int flags;
	int exit_code;

	/* The rest is the shim's own. */
	const char *name;
	const char *waits_at;
	void (*function)(void *argument);
	void *argument;
	struct shim_context *context;
	struct shim_worker *worker;
	struct mem_cgroup *active_memcg;
	struct list_head node;
	struct list_head run_node;	/* empty while it runs, sleeps or spins */
	struct list_head rcu_node;
	struct shim_alarm timeout;
	u64 rcu_since;
	struct shim_lock *held[SHIM_LOCKS_HELD_MAX];
	u8 nr_held;
	u8 cpu;
	u8 state;
	u8 preempt_count;
	u8 rcu_depth;
	bool irqs_off;
	bool in_interrupt;
	bool asleep;
	bool noio;
	bool signalled;
	bool killed;
};

extern struct task_struct *current;

#define set_current_state(new)	((void)(current->state = (new)))
#define __set_current_state	set_current_state
#define signal_pending(task)	((task)->signalled)
#define fatal_signal_pending(task) ((task)->killed)
#define irqs_disabled()		(current->irqs_off)
#define in_task()		(!current->in_interrupt)

void shim_might_sleep(const char *where);
bool shim_schedule_until(u64 deadline, const char *where);
long schedule_timeout(long timeout);
bool shim_wake(struct task_struct *task, unsigned int states);

#define might_sleep()		shim_might_sleep(SHIM_HERE)
#define cond_resched()		might_sleep()
#define schedule()		((void)shim_schedule_until(U64_MAX, SHIM_HERE))
#define wake_up_process(task)	shim_wake(task, TASK_NORMAL)

#define smp_processor_id()	(current->cpu)
#define raw_smp_processor_id	smp_processor_id
#define for_each_possible_cpu(cpu) for ((cpu) = 0; (cpu) < SHIM_CPUS; (cpu)++)

/* The CPUs' copies of a variable lie a fixed distance apart; see module.lds for static ones. */
#define SHIM_PERCPU_SIZE	4096
#define DEFINE_PER_CPU(type, name) typeof(type) name __section("shim_percpu")

static inline void *shim_per_cpu(const void *pointer, int cpu)
{
	/* Hides the object from the compiler, which would know the result to be outside it. */
	asm("" : "+r" (pointer));
	return (char *)pointer + cpu * SHIM_PERCPU_SIZE;
}

#define per_cpu_ptr(pointer, cpu) ((typeof(pointer))shim_per_cpu(pointer, cpu))
#define this_cpu_ptr(pointer)	per_cpu_ptr(pointer, smp_processor_id())
#define this_cpu_add(place, n)	((void)(*this_cpu_ptr(&(place)) += (n)))
#define this_cpu_inc(place)	this_cpu_add(place, 1)

#endif
