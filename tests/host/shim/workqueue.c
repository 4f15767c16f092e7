// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Workqueues, with the kernel's rules. A CPU's pool keeps one worker running, and starts
 * another only when that sleeps; unbound work starts at once. A queue has at most
 * max_active items under way on each pool, and no work runs twice at the same time.
 */
#include <linux/hashtable.h>

#include "internal.h"

#define UNBOUND		SHIM_CPUS		/* the last pool */

/* One queueing of a work, which may be freed while it runs. */
struct shim_work_item {
	struct list_head node;		/* on a pool, among the inactive, or nowhere */
	struct list_head wq_node;
	struct hlist_node busy_node;
	struct work_struct *work;
	void (*func)(struct work_struct *work);
	struct workqueue_struct *wq;
	struct shim_work_item *again;	/* of the same work, due when this one ends */
	struct shim_work_item *behind;	/* the reverse */
	u64 serial;
	int pool;
	bool active;
};

struct shim_worker {
	struct shim_work_item *item;
	int pool;
};

struct workqueue_struct {
	struct list_head items;		/* unfinished, oldest first */
	struct list_head inactive[UNBOUND + 1];
	int active[UNBOUND + 1];
	int max_active;
	unsigned int flags;
};

static struct pool {
	struct list_head items;
	int running;
} pools[UNBOUND + 1];

static DEFINE_HASHTABLE(busy, 8);
static u64 serial;
static int flushers;

struct workqueue_struct *system_wq, *system_unbound_wq;

static struct shim_work_item *find_running(const struct work_struct *work)
{
	struct shim_work_item *item;

	hash_for_each_possible(busy, item, busy_node, (uintptr_t)work)
		if (item->work == work && item->func == work->func)
			break;
	return item;
}

static void worker_main(void *pool);

static void kick(int index)
{
	struct pool *pool = &pools[index];

	if (list_empty(&pool->items) || (pool->running && index != UNBOUND))
		return;
	pool->running++;
	if (index == UNBOUND)
		shim_spawn("kworker", worker_main, pool);
	else
		shim_spawn_on(index, "kworker", worker_main, pool);
}

static void activate(struct shim_work_item *item)
{
	item->active = true;
	item->wq->active[item->pool]++;
	list_move_tail(&item->node, &pools[item->pool].items);
	kick(item->pool);
}

static void retire(struct shim_work_item *item)
{
	struct list_head *inactive = &item->wq->inactive[item->pool];

	list_del(&item->node);
	list_del(&item->wq_node);
	item->wq->active[item->pool] -= item->active;
	if (item->active && !list_empty(inactive))
		activate(list_first_entry(inactive, struct shim_work_item, node));
	kfree(item);
	if (flushers)
		wake_up_var(&flushers);
}

/* Returns what must run next. */
static struct shim_work_item *run_item(struct shim_work_item *item)
{
	struct shim_work_item *running = find_running(item->work), *again;

	list_del_init(&item->node);
	if (running) {
		running->again = item;
		item->behind = running;
		return NULL;
	}
	item->work->queued = NULL;
	item->work->pending = false;
	hash_add(busy, &item->busy_node, (uintptr_t)item->work);
	current->worker->item = item;
	shim_preempt();
	item->func(item->work);
	might_sleep();
	hash_del(&item->busy_node);
	again = item->again;
	retire(item);
	return again;
}

static void worker_main(void *argument)
{
	struct pool *pool = argument;
	struct shim_worker worker = { .pool = pool - pools };
	struct shim_work_item *item;

	current->worker = &worker;
	while ((item = list_first_entry_or_null(&pool->items, struct shim_work_item, node))) {
		while (item)
			item = run_item(item);
		if (pool->running > 1)
			break;
	}
	pool->running--;
	current->worker = NULL;
}

void shim_worker_sleeps(struct shim_worker *worker)
{
	if (!--pools[worker->pool].running)
		kick(worker->pool);
}

void shim_worker_wakes(struct shim_worker *worker)
{
	pools[worker->pool].running++;
}

struct work_struct *current_work(void)
{
	return current->worker ? current->worker->item->work : NULL;
}

static void insert(struct workqueue_struct *wq, struct work_struct *work)
{
	struct shim_work_item *item = shim_zalloc(sizeof(*item)), *running = find_running(work);

	item->work = work;
	item->func = work->func;
	item->wq = wq;
	item->serial = ++serial;
	item->pool = wq->flags & WQ_UNBOUND ? UNBOUND :
		     running && running->wq == wq ? running->pool : current->cpu;
	work->queued = item;
	list_add_tail(&item->wq_node, &wq->items);
	list_add_tail(&item->node, &wq->inactive[item->pool]);
	if (wq->active[item->pool] < wq->max_active)
		activate(item);
}

static bool claim(struct work_struct *work)
{
	shim_preempt();
	if (work->pending || work->cancelling)
		return false;
	work->pending = true;
	return true;
}

bool queue_work(struct workqueue_struct *wq, struct work_struct *work)
{
	if (!claim(work))
		return false;
	insert(wq, work);
	shim_preempt();
	return true;
}

void shim_delayed_work_timer(struct timer_list *timer)
{
	struct delayed_work *work = container_of(timer, struct delayed_work, timer);

	/* It may have been cancelled, or queued anew, since the timer expired. */
	if (work->work.pending && !work->work.queued && !timer_pending(timer))
		insert(work->wq, &work->work);
}

static void insert_after(struct workqueue_struct *wq, struct delayed_work *work,
			 unsigned long delay)
{
	work->wq = wq;
	work->work.pending = true;
	if (delay)
		shim_timer_start(&work->timer, jiffies + delay);
	else
		insert(wq, &work->work);
	shim_preempt();
}

bool queue_delayed_work(struct workqueue_struct *wq, struct delayed_work *work, unsigned long delay)
{
	if (!claim(&work->work))
		return false;
	insert_after(wq, work, delay);
	return true;
}

static bool withdraw(struct work_struct *work)
{
	struct shim_work_item *item = work->queued;
	bool pending = work->pending;

	work->pending = false;
	work->queued = NULL;
	if (item && item->behind)
		item->behind->again = NULL;
	if (item)
		retire(item);
	return pending;
}

bool cancel_delayed_work(struct delayed_work *work)
{
	timer_delete(&work->timer);
	return withdraw(&work->work);
}

bool mod_delayed_work(struct workqueue_struct *wq, struct delayed_work *work, unsigned long delay)
{
	bool pending = cancel_delayed_work(work);

	if (!work->work.cancelling)
		insert_after(wq, work, delay);
	return pending;
}

static bool is_unfinished(const struct shim_work_item *item, u64 last)
{
	return item && item->serial <= last;
}

#define wait_for_work(condition) ({ flushers++; wait_var_event(&flushers, condition); flushers--; })

static void check_flush_dependency(const struct workqueue_struct *target)
{
	if (current->worker && current->worker->item->wq->flags & ~target->flags & WQ_MEM_RECLAIM)
		shim_fail("work for memory reclaim waits for work that is not");
}

bool flush_work(struct work_struct *work)
{
	struct shim_work_item *item = work->queued ?: find_running(work);
	u64 last = serial;

	if (item)
		check_flush_dependency(item->wq);
	wait_for_work(!is_unfinished(work->queued, last) && !is_unfinished(find_running(work), last));
	return item;
}

bool cancel_work_sync(struct work_struct *work)
{
	bool pending = withdraw(work);

	work->cancelling++;
	wait_for_work(!find_running(work));
	work->cancelling--;
	return pending;
}

bool cancel_delayed_work_sync(struct delayed_work *work)
{
	bool pending;

	work->work.cancelling++;
	pending = cancel_delayed_work(work);
	timer_delete_sync(&work->timer);
	cancel_work_sync(&work->work);
	work->work.cancelling--;
	return pending;
}

void flush_workqueue(struct workqueue_struct *wq)
{
	u64 last = serial;

	check_flush_dependency(wq);
	wait_for_work(!is_unfinished(list_first_entry_or_null(&wq->items, struct shim_work_item,
							      wq_node), last));
}

void drain_workqueue(struct workqueue_struct *wq)
{
	wait_for_work(list_empty(&wq->items));
}

struct workqueue_struct *alloc_workqueue(const char *format, unsigned int flags, int max_active, ...)
{
	struct workqueue_struct *wq = kzalloc(sizeof(*wq), GFP_KERNEL);

	if (!wq)
		return NULL;
	wq->flags = flags;
	wq->max_active = max_active ?: WQ_DFL_ACTIVE;
	INIT_LIST_HEAD(&wq->items);
	for (int i = 0; i <= UNBOUND; i++)
		INIT_LIST_HEAD(&wq->inactive[i]);
	return wq;
}

void destroy_workqueue(struct workqueue_struct *wq)
{
	drain_workqueue(wq);
	kfree(wq);
}

void shim_workqueues_init(void)
{
	for (int i = 0; i <= UNBOUND; i++)
		INIT_LIST_HEAD(&pools[i].items);
	system_wq = alloc_workqueue("events", 0, 0);
	/* It serves the adapters of every node, so it has no limit. */
	system_unbound_wq = alloc_workqueue("events_unbound", WQ_UNBOUND, INT_MAX);
}

void shim_workqueues_exit(void)
{
	destroy_workqueue(system_wq);
	destroy_workqueue(system_unbound_wq);
}
