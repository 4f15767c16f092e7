// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* IDs that record their events, and the steps that most cases begin with. */

#include <linux/slab.h>

#include "contract.h"

/* Too short a silence can only let a wrong event slip by, never fail a case. */
#define SILENCE	(HZ / 5)

struct recorded_event {
	struct list_head node;
	enum ib_cm_event_type type;
	char *text;
};

static LIST_HEAD(ends);

struct end *new_end(const char *name)
{
	struct end *end = kzalloc(sizeof(*end), GFP_KERNEL | __GFP_NOFAIL);

	end->name = name;
	spin_lock_init(&end->lock);
	INIT_LIST_HEAD(&end->events);
	init_completion(&end->arrived);
	list_add(&end->node, &ends);
	return end;
}

struct end *new_id(const char *name, ib_cm_handler handler)
{
	struct end *end = new_end(name);
	struct ib_cm_id *id = ib_create_cm_id(device, handler, end);

	OK(PTR_ERR_OR_ZERO(id));
	end->id = IS_ERR(id) ? NULL : id;
	return end;
}

int end_handler(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	struct end *end = id->context;
	struct recorded_event *record;
	int ret;

	might_sleep();
	if (event->event == IB_CM_MRA_RECEIVED && !end->wants_mra)
		return 0;

	WARN(atomic_inc_return(&end->callbacks) != 1, "%s: callbacks overlap\n", end->name);
	WARN(id != end->id, "%s: callback for an ID that is gone\n", end->name);
	record = kmalloc(sizeof(*record), GFP_KERNEL | __GFP_NOFAIL);
	record->type = event->event;
	record->text = describe_event(id, event);

	ret = end->hook ? end->hook(end, event) : 0;
	if (ret)
		end->id = NULL;
	atomic_dec(&end->callbacks);

	spin_lock(&end->lock);
	list_add_tail(&record->node, &end->events);
	complete(&end->arrived);
	spin_unlock(&end->lock);
	return ret;
}

/* Like rdma_cm, gives each new ID another context and another handler. */
int listener_handler(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	struct end *listener = id->context ?: t.listener;
	struct end *child = xchg(&listener->child, NULL);

	if (!child)
		return -ENOMEM;
	child->id = id;
	id->context = child;
	id->cm_handler = end_handler;
	return end_handler(id, event);
}

void destroy(struct end *end)
{
	if (!end->id)
		return;
	ib_destroy_cm_id(end->id);
	WARN(atomic_read(&end->callbacks), "%s: a callback outlasts its ID\n", end->name);
	end->id = NULL;
}

static void free_event(struct recorded_event *record)
{
	kfree(record->text);
	kfree(record);
}

void destroy_all(void)
{
	struct recorded_event *record, *next_record;
	struct end *end, *next;

	/* Listeners go first, since until then a request can bring another end to life. */
	list_for_each_entry(end, &ends, node) {
		if (end->id && end->id->cm_handler == listener_handler)
			destroy(end);
	}
	list_for_each_entry(end, &ends, node)
		destroy(end);

	list_for_each_entry_safe(end, next, &ends, node) {
		/* A callback that has destroyed its own ID may still hold the lock. */
		spin_lock(&end->lock);
		spin_unlock(&end->lock);
		list_for_each_entry_safe(record, next_record, &end->events, node)
			free_event(record);
		list_del(&end->node);
		kfree(end);
	}
}

static struct recorded_event *next_event(struct end *end, unsigned long timeout)
{
	struct recorded_event *record;

	if (!wait_for_completion_timeout(&end->arrived, timeout))
		return NULL;
	spin_lock(&end->lock);
	record = list_first_entry(&end->events, struct recorded_event, node);
	list_del(&record->node);
	spin_unlock(&end->lock);
	note("%s: %s%s", end->name, event_name(record->type), record->text);
	return record;
}

void expect(struct end *end, enum ib_cm_event_type type)
{
	struct recorded_event *record;

	if (t.failed)
		return;
	record = next_event(end, PATIENCE);
	if (!record || record->type != type)
		fail("%s expected %s", end->name, event_name(type));
	if (record)
		free_event(record);
}

void expect_nothing(struct end *end)
{
	struct recorded_event *record = t.failed ? NULL : next_event(end, SILENCE);

	if (record) {
		fail("%s expected no event", end->name);
		free_event(record);
	}
}

void expect_state(struct end *end, enum ib_cm_state state)
{
	if (!t.failed && end->id->state != state)
		fail("%s is in state %d, not %d", end->name, end->id->state, state);
}

static int make_room_next_time(struct end *end, const struct ib_cm_event *event)
{
	t.listener->child = end->other;
	return -ENOMEM;
}

/* Makes the passive end report a full backlog. Return: the end that takes the retry. */
struct end *drop_first_request(void)
{
	t.passive->hook = make_room_next_time;
	t.passive->other = new_end("retried");
	return t.passive->other;
}

void reach_req_rcvd(void)
{
	OK(ib_send_cm_req(t.active->id, &t.req));
	expect(t.passive, IB_CM_REQ_RECEIVED);
}

void reach_rep_rcvd(void)
{
	reach_req_rcvd();
	OK(ib_send_cm_rep(t.passive->id, &t.rep));
	expect(t.active, IB_CM_REP_RECEIVED);
}

void reach_established(void)
{
	reach_rep_rcvd();
	OK(ib_send_cm_rtu(t.active->id, NULL, 0));
	expect(t.passive, IB_CM_RTU_RECEIVED);
}

void reach_sidr_req_rcvd(void)
{
	OK(ib_send_cm_sidr_req(t.active->id, &t.query));
	expect(t.passive, IB_CM_SIDR_REQ_RECEIVED);
}
