// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "compat.h"
#include "events.h"

/* A wait on so few allocates nothing, so a blocking call cannot fail after it has acted. */
#define FEW_HANDLES	8

/* read() cannot be told a size, so it must cut the event short if that ever grows. */
static_assert(sizeof(struct cep_event) == CEP_READ_EVENT_SIZE);

struct harvest {
	struct cep_file *file;
	const u32 *handles;	/* NULL for every CEP */
	u32 nr_handles;
	char __user *buf;
	size_t event_size;
	u32 room;
	u32 count;
};

/* Returns 1 if an event was copied out, 0 if there was none, or an errno. */
static int take_one(struct harvest *harvest, struct ib_cep *only)
{
	char __user *slot = harvest->buf + harvest->count * harvest->event_size;
	struct cep_file *file = harvest->file;
	struct cep_event event __uninitialized;
	struct ib_cep *cep;

	/* An event that has been taken cannot be put back. */
	if (fault_in_writeable(slot, harvest->event_size))
		return -EFAULT;
	while ((cep = ib_cep_get_event(file->channel, only, &event))) {
		if (!(event.flags & CEP_EVENT_NEW_CEP) || !cep_file_publish(file, cep))
			break;
		/* With no memory for a handle, let the peer try again. */
		ib_cep_discard(cep);
		ib_cep_destroy(cep);
	}
	if (!cep)
		return 0;
	event.cep = cep->handle;
	if (cep_copy_out(slot, harvest->event_size, &event, sizeof(event)))
		return -EFAULT;
	harvest->count++;
	return 1;
}

static int take_from(struct harvest *harvest, struct ib_cep *only)
{
	int taken = 1;

	while (taken > 0 && harvest->count < harvest->room) {
		taken = take_one(harvest, only);
		cond_resched();
	}
	return min(taken, 0);
}

static int take_ready(struct harvest *harvest)
{
	struct cep_file *file = harvest->file;
	int err = 0;
	u32 i;

	if (mutex_lock_killable(&file->mutex))
		return -EINTR;
	for (i = 0; !err && i < harvest->nr_handles; i++)
		if (!xa_load(&file->ceps, harvest->handles[i]))
			err = -ENOENT;
	if (!err && ib_cep_channel_ready(file->channel)) {
		if (!harvest->handles)
			err = take_from(harvest, NULL);
		for (i = 0; !err && i < harvest->nr_handles; i++)
			err = take_from(harvest, xa_load(&file->ceps, harvest->handles[i]));
	}
	mutex_unlock(&file->mutex);
	return harvest->count ? 0 : err;
}

/* Returns 0 with at least one event, or -ETIME, -EINTR or another errno. */
static int harvest_events(struct harvest *harvest, u64 timeout_us)
{
	struct ib_cep_reader reader = {
		.channel = harvest->file->channel,
		.handles = harvest->handles,
		.count = harvest->nr_handles,
	};
	long left = MAX_SCHEDULE_TIMEOUT;
	int err;

	if (timeout_us < U64_MAX / NSEC_PER_USEC)
		left = timeout_us ? min_t(u64, nsecs_to_jiffies64(timeout_us * NSEC_PER_USEC) + 2,
					  MAX_SCHEDULE_TIMEOUT) : 0;
	ib_cep_reader_add(&reader);
	while (!(err = take_ready(harvest)) && !harvest->count) {
		err = !left ? -ETIME : signal_pending(current) ? -EINTR : 0;
		if (err)
			break;
		left = wait_woken(&reader.entry, TASK_INTERRUPTIBLE, left);
	}
	ib_cep_reader_remove(&reader);
	return err;
}

ssize_t cep_file_read(struct file *filp, char __user *buf, size_t size, loff_t *position)
{
	struct harvest harvest = {
		.file = filp->private_data,
		.buf = buf,
		.event_size = sizeof(struct cep_event),
		.room = min_t(size_t, size / sizeof(struct cep_event), CEP_BATCH_MAX),
	};
	int err;

	if (!harvest.room)
		return -ENODATA;
	err = harvest_events(&harvest, filp->f_flags & O_NONBLOCK ? 0 : CEP_FOREVER);
	if (err)
		return err == -ETIME ? -EAGAIN : err == -EINTR ? -ERESTARTSYS : err;
	return harvest.count * harvest.event_size;
}

int cep_file_wait(struct cep_file *file, struct cep_wait_param *param)
{
	struct harvest harvest = {
		.file = file,
		.nr_handles = param->num_ceps,
		.buf = u64_to_user_ptr(param->events),
		.event_size = param->event_size,
		.room = param->max_events,
	};
	void __user *handles = u64_to_user_ptr(param->ceps);
	u32 few[FEW_HANDLES], *many = NULL;
	int err;

	if (param->reserved)
		return -EOPNOTSUPP;
	if (param->event_size < sizeof(struct cep_event))
		return -ENODATA;
	if (param->num_ceps > CEP_BATCH_MAX || param->max_events > CEP_BATCH_MAX ||
	    param->event_size > PAGE_SIZE)
		return -E2BIG;
	if (!param->max_events)
		return -EINVAL;
	if (param->num_ceps > FEW_HANDLES) {
		many = memdup_user(handles, param->num_ceps * sizeof(u32));
		if (IS_ERR(many))
			return PTR_ERR(many);
		harvest.handles = many;
	} else if (param->num_ceps) {
		if (copy_from_user(few, handles, param->num_ceps * sizeof(u32)))
			return -EFAULT;
		harvest.handles = few;
	}
	err = harvest_events(&harvest, param->timeout_us);
	param->out_num_events = harvest.count;
	kfree(many);
	return err;
}
