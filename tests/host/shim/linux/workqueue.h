/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Workqueues. */
#ifndef SHIM_LINUX_WORKQUEUE_H
#define SHIM_LINUX_WORKQUEUE_H

#define WQ_UNBOUND		BIT(1)
#define WQ_MEM_RECLAIM		BIT(3)
#define WQ_HIGHPRI		BIT(4)
#define WQ_MAX_ACTIVE		512
#define WQ_DFL_ACTIVE		256

struct work_struct {
	void (*func)(struct work_struct *work);
	struct shim_work_item *queued;
	bool pending;		/* queued, or its timer is */
	u8 cancelling;
};

struct delayed_work {
	struct work_struct work;
	struct timer_list timer;
	struct workqueue_struct *wq;
};

extern struct workqueue_struct *system_wq, *system_unbound_wq;

void shim_delayed_work_timer(struct timer_list *timer);

#define INIT_WORK(w, function)	((void)(*(w) = (struct work_struct){ function }))
#define INIT_DELAYED_WORK(w, function) \
	(INIT_WORK(&(w)->work, function), timer_setup(&(w)->timer, shim_delayed_work_timer, 0))
#define work_func_t		typeof(void (*)(struct work_struct *work))
#define to_delayed_work(w)	container_of(w, struct delayed_work, work)
#define work_pending(w)		((w)->pending)
#define delayed_work_pending(w)	work_pending(&(w)->work)
#define schedule_work(w)	queue_work(system_wq, w)
#define alloc_ordered_workqueue(format, flags, ...) \
	alloc_workqueue(format, WQ_UNBOUND | (flags), 1, ##__VA_ARGS__)

struct workqueue_struct *alloc_workqueue(const char *format, unsigned int flags, int max_active, ...);
void destroy_workqueue(struct workqueue_struct *wq);
void flush_workqueue(struct workqueue_struct *wq);
void drain_workqueue(struct workqueue_struct *wq);
bool queue_work(struct workqueue_struct *wq, struct work_struct *work);
bool flush_work(struct work_struct *work);
bool cancel_work_sync(struct work_struct *work);
bool queue_delayed_work(struct workqueue_struct *wq, struct delayed_work *work, unsigned long delay);
bool mod_delayed_work(struct workqueue_struct *wq, struct delayed_work *work, unsigned long delay);
bool cancel_delayed_work(struct delayed_work *work);
bool cancel_delayed_work_sync(struct delayed_work *work);
struct work_struct *current_work(void);

#endif
