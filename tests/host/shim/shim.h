/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The simulated machine, as a test sees it. net.h and rdma.h add its hardware. */
#ifndef SHIM_SHIM_H
#define SHIM_SHIM_H

#define MS		1000ULL
#define SECONDS		1000000ULL

/* Counts the chances for one kind of failure, and takes those that a test asks for. */
struct shim_fault {
	u32 countdown;		/* 1 fails the next chance, and only that */
	u32 per_mille;
	u64 chances;
	u64 hits;
};

struct shim_faults {
	struct shim_fault alloc;
	struct shim_fault uaccess;
	struct shim_fault create_ah;
	struct shim_fault post_send;
	struct shim_fault send_completion;
};

/* A test may change these at any time. Each run starts from the defaults. */
struct shim_settings {
	u64 time_limit;		/* the run fails if the clock gets here */
	u64 stall_us;		/* the clock may move this far during a preemption */
	u64 grace_period_us;	/* the most that synchronize_rcu() adds to what it must wait */
	u64 latency_us;		/* of a link, for the default fabric and for neighbour discovery */
	u64 sa_us;		/* the subnet administrator's time for an answer */
	u32 neighbours_max;	/* as gc_thresh3; zero for no limit */
	unsigned long ram_pages;
	void *user_memory;	/* if set, the only valid user memory */
	size_t user_size;
};

struct shim_totals {
	u64 preemptions;
	u64 stalled_us;
	u64 contentions;
	u64 log_lines;
	u64 neighbour_scans;	/* of a full table */
	size_t allocated;	/* bytes, now */
};

extern struct shim_faults shim_faults;
extern struct shim_settings shim_settings;
extern struct shim_totals shim_totals;
extern u64 shim_seed;

/* shim_preemption, in linux/atomic.h, is the percentage of lock operations that switch tasks. */

/*
 * run.c: boots a fresh machine and runs @function as root's task. When it returns, the
 * modules must be unloaded and nothing left. All other calls are for tasks of a run.
 */
void shim_run(u64 seed, void (*function)(void *argument), void *argument);
void shim_failed(void);		/* ends a failed run; abort(), unless a program has its own */
bool shim_fails(struct shim_fault *fault);
u64 shim_random(u64 limit);	/* below @limit; a stream apart from the kernel's and scheduler's */
void *shim_zalloc(size_t size);	/* never fails; for kfree() */

static inline bool shim_chance(u32 percent)
{
	return percent && shim_random(100) < percent;
}

/* sched.c: a new task is root's, on any CPU, and ends when its function returns. */
struct task_struct *shim_spawn(const char *name, void (*function)(void *argument), void *argument);
void shim_after(u64 delay_us, void (*function)(void *argument), void *argument);
void shim_sleep(u64 us);
void shim_settle(void);		/* returns when no other task can run without time passing */
void shim_signal(struct task_struct *task, bool fatal);
void shim_interrupt_enter(void);
void shim_interrupt_exit(void);

/* clock.c */
void shim_alarm_set(struct shim_alarm *alarm, u64 when);
bool shim_alarm_cancel(struct shim_alarm *alarm);

/* module.c: "ib_cep", then "ib_cm". Only a new run resets their static data. */
int shim_insmod(const char *module);
void shim_rmmod(const char *module);
int shim_set_param(const char *name, const char *value);
int shim_set_number(const char *name, u64 value);
u64 shim_get_number(const char *name);
void shim_pretend_module(struct module *module, enum module_state state);	/* the notifiers */
void shim_reboot(void);		/* calls the notifiers */

/* cred.c: a process lends its identity to the tasks that enter it. NULL is root's. */
struct task_struct *shim_process_create(u32 uid, u64 capabilities, struct net *net);
void shim_process_enter(struct task_struct *process);
void shim_process_exit(struct task_struct *process);

/* fs.c: system calls on the one miscellaneous device. They return a negative errno. */
struct file *shim_open(unsigned int flags);
long shim_ioctl(struct file *file, unsigned int request, void *argument);
ssize_t shim_read(struct file *file, void *buffer, size_t size);
__poll_t shim_poll(struct file *file, u64 timeout_us);
void shim_close(struct file *file);

#endif
