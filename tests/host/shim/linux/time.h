/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The virtual clock, timers, and random numbers. */
#ifndef SHIM_LINUX_TIME_H
#define SHIM_LINUX_TIME_H

#define HZ			250	/* Debian's */
#define MSEC_PER_SEC		1000L
#define USEC_PER_MSEC		1000L
#define USEC_PER_SEC		1000000L
#define NSEC_PER_USEC		1000L
#define NSEC_PER_MSEC		1000000L
#define NSEC_PER_SEC		1000000000L
#define USEC_PER_JIFFY		(USEC_PER_SEC / HZ)
#define KTIME_MAX		S64_MAX
#define MAX_SCHEDULE_TIMEOUT	LONG_MAX

typedef s64 ktime_t;

extern u64 shim_now;	/* in microseconds */

#define jiffies			((unsigned long)(shim_now / USEC_PER_JIFFY))
#define ktime_get()		((ktime_t)shim_now * NSEC_PER_USEC)
#define ktime_get_real()	(ktime_get() + 1700000000 * NSEC_PER_SEC)
#define ktime_get_ns()		((u64)ktime_get())
#define ktime_to_us(time)	((time) / NSEC_PER_USEC)
#define us_to_ktime(us)		((ktime_t)(us) * NSEC_PER_USEC)
#define nsecs_to_jiffies64(ns)	((u64)(ns) / (NSEC_PER_SEC / HZ))
#define nsecs_to_jiffies(ns)	((unsigned long)nsecs_to_jiffies64(ns))
#define usecs_to_jiffies(us)	DIV_ROUND_UP((unsigned long)(u32)(us), USEC_PER_JIFFY)
#define msecs_to_jiffies(ms)	DIV_ROUND_UP((unsigned long)(u32)(ms), MSEC_PER_SEC / HZ)
#define jiffies_to_usecs(ticks)	((u32)((ticks) * USEC_PER_JIFFY))
#define jiffies_to_msecs(ticks)	((u32)((ticks) * (MSEC_PER_SEC / HZ)))
#define time_after(a, b)	((long)((b) - (a)) < 0)
#define time_before(a, b)	time_after(b, a)
#define time_after_eq(a, b)	(!time_before(a, b))
#define time_before_eq(a, b)	(!time_after(a, b))
#define time_in_range_open(a, from, to) (time_after_eq(a, from) && time_before(a, to))
#define time_is_before_jiffies(a) time_after(jiffies, a)
#define time_is_after_jiffies(a) time_before(jiffies, a)

/* Rings between tasks, where it may wake or start them, but can take no lock. */
struct shim_alarm {
	void (*ring)(struct shim_alarm *alarm);
	u32 slot;	/* in the heap; zero if not set */
};

struct timer_list {
	struct shim_alarm alarm;
	void (*function)(struct timer_list *timer);
	unsigned long expires;
	struct list_head expired;	/* pending, and waiting for its CPU */
	int cpu;
};

void timer_setup(struct timer_list *timer, void (*function)(struct timer_list *timer), u32 flags);
int mod_timer(struct timer_list *timer, unsigned long expires);
int timer_delete(struct timer_list *timer);
int timer_delete_sync(struct timer_list *timer);
bool timer_pending(const struct timer_list *timer);

#define from_timer(object, timer, member) container_of(timer, typeof(*(object)), member)

void fsleep(unsigned long us);
#define msleep(ms)		fsleep((ms) * USEC_PER_MSEC)

u32 get_random_u32(void);
#define get_random_u32_below(limit) (get_random_u32() % (limit))

#endif
