// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The virtual clock: a heap of alarms, and the kernel's timers on top of it. */
#include <stdlib.h>

#include "internal.h"

/* The timer wheel's levels: each is 8 times as coarse as the last, and has 64 buckets. */
#define WHEEL_LEVEL_SHIFT	3
#define WHEEL_BUCKETS		64

struct heap_slot {
	u64 when;
	u64 order;
	struct shim_alarm *alarm;
};

u64 shim_now = SECONDS;

static struct heap_slot *heap __persistent;	/* counted from 1 */
static u32 heap_room __persistent;
static u32 heap_size;
static u64 alarms_set;

/* Each CPU's timer that runs, and those that wait for it. */
static struct timer_base {
	struct list_head expired;
	struct timer_list *running;
	bool raised;
} bases[SHIM_CPUS];

static bool is_before(const struct heap_slot *a, const struct heap_slot *b)
{
	return a->when != b->when ? a->when < b->when : a->order < b->order;
}

static void fill(u32 index, struct heap_slot slot)
{
	heap[index] = slot;
	slot.alarm->slot = index;
}

static void sift(u32 index, struct heap_slot slot)
{
	for (; index > 1 && is_before(&slot, &heap[index / 2]); index /= 2)
		fill(index, heap[index / 2]);
	for (u32 child; (child = 2 * index) <= heap_size; index = child) {
		child += child < heap_size && is_before(&heap[child + 1], &heap[child]);
		if (!is_before(&heap[child], &slot))
			break;
		fill(index, heap[child]);
	}
	fill(index, slot);
}

void shim_alarm_set(struct shim_alarm *alarm, u64 when)
{
	if (heap_size + 1 >= heap_room) {
		heap_room = 2 * heap_room + 64;
		heap = reallocarray(heap, heap_room, sizeof(*heap));
		if (!heap)
			abort();
	}
	sift(alarm->slot ?: ++heap_size,
	     (struct heap_slot){ max(when, shim_now), alarms_set++, alarm });
}

bool shim_alarm_cancel(struct shim_alarm *alarm)
{
	u32 index = alarm->slot;

	if (!index)
		return false;
	if (index <= --heap_size)
		sift(index, heap[heap_size + 1]);
	alarm->slot = 0;
	return true;
}

bool shim_ring_next(u64 latest)
{
	struct shim_alarm *alarm;

	if (!heap_size || heap[1].when > latest)
		return false;
	alarm = heap[1].alarm;
	shim_now = heap[1].when;
	shim_alarm_cancel(alarm);
	alarm->ring(alarm);
	return true;
}

/* As the kernel's debug objects do. ASan sees the same a little later, so a large heap is spared. */
void shim_check_timer_freed(const void *memory, size_t size)
{
	for (u32 i = 1; i <= heap_size && heap_size < 64; i++)
		if ((uintptr_t)heap[i].alarm - (uintptr_t)memory < size)
			shim_fail("memory is freed while its timer is pending");
}

static void run_timers(void *argument)
{
	struct timer_base *base = argument;

	preempt_disable();
	current->in_interrupt = true;
	while ((base->running = list_first_entry_or_null(&base->expired, struct timer_list,
							 expired))) {
		list_del_init(&base->running->expired);
		shim_preempt();
		base->running->function(base->running);
	}
	base->raised = false;
	current->in_interrupt = false;
	preempt_enable();
}

static void expire(struct shim_alarm *alarm)
{
	struct timer_list *timer = container_of(alarm, struct timer_list, alarm);
	struct timer_base *base = &bases[timer->cpu];

	if (!base->raised) {
		base->raised = true;
		INIT_LIST_HEAD(&base->expired);
		shim_spawn_on(timer->cpu, "timer", run_timers, base);
	}
	list_add_tail(&timer->expired, &base->expired);
}

void timer_setup(struct timer_list *timer, void (*function)(struct timer_list *timer), u32 flags)
{
	*timer = (struct timer_list){ .alarm.ring = expire, .function = function };
	INIT_LIST_HEAD(&timer->expired);
}

bool timer_pending(const struct timer_list *timer)
{
	return timer->alarm.slot || !list_empty(&timer->expired);
}

static bool detach(struct timer_list *timer)
{
	bool pending = timer_pending(timer);

	shim_alarm_cancel(&timer->alarm);
	list_del_init(&timer->expired);
	return pending;
}

/* The wheel never fires early, and up to an eighth of the delay late. */
static unsigned long bucket_expiry(unsigned long expires)
{
	unsigned long granularity = 1, delay = expires - jiffies;

	if (time_before(expires, jiffies))
		return jiffies + 1;
	while (delay >= (WHEEL_BUCKETS - 1) * granularity)
		granularity <<= WHEEL_LEVEL_SHIFT;
	return round_down(expires, granularity) + granularity;
}

bool shim_timer_start(struct timer_list *timer, unsigned long expires)
{
	bool pending = detach(timer);

	/* A running timer stays on its CPU, so that it never runs twice at once. */
	if (bases[timer->cpu].running != timer)
		timer->cpu = current->cpu;
	timer->expires = expires;
	shim_alarm_set(&timer->alarm, bucket_expiry(expires) * USEC_PER_JIFFY);
	return pending;
}

int mod_timer(struct timer_list *timer, unsigned long expires)
{
	shim_preempt();
	return shim_timer_start(timer, expires);
}

int timer_delete(struct timer_list *timer)
{
	shim_preempt();
	return detach(timer);
}

int timer_delete_sync(struct timer_list *timer)
{
	might_sleep();
	while (bases[timer->cpu].running == timer)
		shim_settle();
	return detach(timer);
}
