// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <stdio.h>

#include "eq.h"

struct event {
	STAILQ_ENTRY(event) entry;
	uint32_t type;
	size_t len;
	uint8_t bytes[];
};

struct eq {
	struct fid_eq fid;
	struct fabric *fabric;
	pthread_mutex_t lock;		/* guards all below; nests in nothing */
	struct waiter waiter;

	STAILQ_HEAD(, event) events;
};

static struct eq *eq_of(struct fid *fid)
{
	return container_of(fid, struct eq, fid.fid);
}

static ssize_t take_event(struct eq *eq, uint32_t *type, void *buffer, size_t room, uint64_t flags)
{
	struct event *event = STAILQ_FIRST(&eq->events);
	ssize_t len;

	if (!event)
		return -FI_EAGAIN;
	if (event->len > room)
		return -FI_ETOOSMALL;
	*type = event->type;
	len = (ssize_t)event->len;
	memcpy(buffer, event->bytes, len);
	if (flags & FI_PEEK)
		return len;
	STAILQ_REMOVE_HEAD(&eq->events, entry);
	free(event);
	if (STAILQ_EMPTY(&eq->events))
		waiter_clear(&eq->waiter);
	return len;
}

static ssize_t eq_sread(struct fid_eq *fid, uint32_t *type, void *buffer, size_t room,
			int timeout_ms, uint64_t flags)
{
	struct timespec deadline = deadline_after(timeout_ms);
	struct eq *eq = eq_of(&fid->fid);
	ssize_t result;

	pthread_mutex_lock(&eq->lock);
	while (timeout_ms && STAILQ_EMPTY(&eq->events) &&
	       waiter_sleep(&eq->waiter, &eq->lock, &deadline))
		;
	result = take_event(eq, type, buffer, room, flags);
	pthread_mutex_unlock(&eq->lock);
	return result;
}

static ssize_t eq_read(struct fid_eq *fid, uint32_t *type, void *buffer, size_t room, uint64_t flags)
{
	return eq_sread(fid, type, buffer, room, 0, flags);
}

static ssize_t eq_readerr(struct fid_eq *fid __unused, struct fi_eq_err_entry *error __unused,
			  uint64_t flags __unused)
{
	return -FI_EAGAIN;
}

static ssize_t eq_write(struct fid_eq *fid, uint32_t type, const void *bytes, size_t len,
			uint64_t flags __unused)
{
	struct event *event = len <= SSIZE_MAX ? malloc(sizeof(*event) + len) : NULL;
	struct eq *eq = eq_of(&fid->fid);

	if (!event)
		return -FI_ENOMEM;
	*event = (struct event){ .type = type, .len = len };
	memcpy(event->bytes, bytes, len);
	pthread_mutex_lock(&eq->lock);
	STAILQ_INSERT_TAIL(&eq->events, event, entry);
	waiter_wake(&eq->waiter);
	pthread_mutex_unlock(&eq->lock);
	return (ssize_t)len;
}

static const char *eq_strerror(struct fid_eq *fid __unused, int error, const void *data __unused,
			       char *text, size_t room)
{
	if (text)
		snprintf(text, room, "%s", fi_strerror(error));
	return fi_strerror(error);
}

int eq_trywait(struct fid *fid)
{
	struct eq *eq = eq_of(fid);
	bool empty;

	pthread_mutex_lock(&eq->lock);
	empty = STAILQ_EMPTY(&eq->events);
	pthread_mutex_unlock(&eq->lock);
	return empty ? 0 : -FI_EAGAIN;
}

static int eq_control(struct fid *fid, int command, void *arg)
{
	return waiter_control(&eq_of(fid)->waiter, command, arg);
}

static int eq_close(struct fid *fid)
{
	struct eq *eq = eq_of(fid);
	struct event *event, *next;

	STAILQ_FOREACH_SAFE(event, &eq->events, entry, next)
		free(event);
	waiter_free(&eq->waiter);
	pthread_mutex_destroy(&eq->lock);
	eq->fabric->users--;
	free(eq);
	return 0;
}

static struct fi_ops eq_fid_ops = {
	sizeof(struct fi_ops), eq_close, UNSUPPORTED, eq_control, UNSUPPORTED,
};

static struct fi_ops_eq eq_ops = {
	.size = sizeof(struct fi_ops_eq), .read = eq_read, .readerr = eq_readerr,
	.write = eq_write, .sread = eq_sread, .strerror = eq_strerror,
};

int eq_open(struct fid_fabric *fabric, struct fi_eq_attr *attr, struct fid_eq **opened,
	    void *context)
{
	struct eq *eq = calloc(1, sizeof(*eq));
	int err = eq ? waiter_init(&eq->waiter, attr->wait_obj) : -FI_ENOMEM;

	if (err) {
		free(eq);
		return err;
	}
	eq->fid = (struct fid_eq){ { FI_CLASS_EQ, context, &eq_fid_ops }, &eq_ops };
	eq->fabric = container_of(fabric, struct fabric, fid);
	eq->fabric->users++;
	pthread_mutex_init(&eq->lock, NULL);
	STAILQ_INIT(&eq->events);
	*opened = &eq->fid;
	return 0;
}
