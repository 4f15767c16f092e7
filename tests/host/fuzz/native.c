// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Consumers of <rdma/ib_cep.h>: one with a handler, and one that fetches its events. */
#include "fuzz.h"

/* Returns NULL for a request that there is no room to record. */
static struct endpoint *take_event(struct ib_cep *cep, const struct cep_event *event)
{
	struct endpoint *endpoint = cep->context;

	check(!endpoint->died_at);
	if (event->flags & CEP_EVENT_NEW_CEP) {
		endpoint = endpoint_adopt(endpoint->consumer, endpoint);
		if (!endpoint) {
			ib_cep_destroy(cep);
			return NULL;
		}
		endpoint->cep = cep;
		cep->context = endpoint;
	}
	check_event(endpoint, event);
	return endpoint;
}

static void handle_event(struct ib_cep *cep, const struct cep_event *event)
{
	struct endpoint *listener = event->flags & CEP_EVENT_NEW_CEP ? cep->context : NULL;
	struct endpoint *endpoint = take_event(cep, event);
	bool destroy;

	might_sleep();
	if (!endpoint)
		return;
	check(!endpoint->in_callback);
	endpoint->in_callback = true;
	destroy = endpoint_react(endpoint, event->state);
	check(!endpoint->died_at);
	endpoint->in_callback = false;
	if (destroy && !endpoint->users)
		endpoint_destroy(listener && shim_chance(30) ? listener : endpoint);
}

static void name_owner(struct ib_cep *cep, char *name, size_t size)
{
	const struct endpoint *endpoint = cep->context;

	check(!endpoint->died_at && endpoint->cep == cep);
	strscpy(name, "endpoint", size);
}

static int native_open(struct consumer *consumer)
{
	struct ib_cep_channel_attr attr = { "fuzz", consumer->host->node.net };

	if (consumer->kind == CONSUMER_HANDLER) {
		attr.handler = handle_event;
		attr.name_owner = name_owner;
		attr.flags = consumer->host == world.hosts ? 0 : IB_CEP_CHANNEL_RECLAIM;
	}
	mutex_init(&consumer->mutex);
	consumer->channel = ib_cep_channel_open(&attr);
	return PTR_ERR_OR_ZERO(consumer->channel);
}

static void native_close(struct consumer *consumer)
{
	ib_cep_channel_close(consumer->channel);
}

static int native_create(struct endpoint *endpoint, struct input *in)
{
	struct ib_cep *cep = ib_cep_create(endpoint->consumer->channel, endpoint);

	if (!IS_ERR(cep))
		endpoint->cep = cep;
	return PTR_ERR_OR_ZERO(cep);
}

static void native_destroy(struct endpoint *endpoint)
{
	struct consumer *consumer = endpoint->consumer;

	if (consumer->kind == CONSUMER_POLLER)
		mutex_lock(&consumer->mutex);
	ib_cep_destroy(endpoint->cep);
	if (consumer->kind == CONSUMER_POLLER)
		mutex_unlock(&consumer->mutex);
}

/* The calls that are allowed in an interrupt. */
static int call_atomic(struct ib_cep *cep, struct call *call)
{
	const struct cep_answer_param *answer = call->variant & 2 ? NULL : &call->param.answer;

	switch (call->op) {
	case CEP_OP_SET_OPTIONS:
		return ib_cep_set_options(cep, &call->param.options);
	case CEP_OP_SET_DISCRIMINATOR:
		return ib_cep_set_discriminator(cep, call->value, call->data, call->len);
	case CEP_OP_CONNECT:
		return ib_cep_connect(cep, &call->param.conn, call->data, call->len);
	case CEP_OP_LISTEN:
		return ib_cep_listen(cep, &call->param.listen);
	case CEP_OP_ACCEPT:
		return ib_cep_accept(cep, &call->param.conn, call->data, call->len);
	case CEP_OP_CONFIRM:
		return ib_cep_confirm(cep, call->data, call->len);
	case CEP_OP_REJECT:
		return ib_cep_reject(cep, answer, call->data, call->len);
	case CEP_OP_DISCARD:
		return ib_cep_discard(cep);
	case CEP_OP_DELAY:
		return ib_cep_delay(cep, call->value, call->data, call->len);
	case CEP_OP_ESTABLISH:
		return ib_cep_establish(cep);
	case CEP_OP_DISCONNECT:
		return ib_cep_disconnect(cep, call->value, call->data, call->len);
	case CEP_OP_CANCEL:
		return ib_cep_cancel(cep);
	case CEP_OP_SIDR_QUERY:
		return ib_cep_sidr_query(cep, answer ? &call->param.query : NULL, call->data, call->len);
	case CEP_OP_SIDR_RESPOND:
		return ib_cep_sidr_respond(cep, &call->param.answer, call->data, call->len);
	case CEP_OP_ALTERNATE_RESPOND:
		return ib_cep_alternate_respond(cep, answer, call->data, call->len);
	default:
		return ib_cep_migrated(cep, &call->param.path.path);
	}
}

static int native_call(struct endpoint *endpoint, struct call *call)
{
	struct ib_cep *cep = endpoint->cep;
	int err;

	if (call->op == CEP_OP_RESOLVE)
		return ib_cep_resolve(cep, &call->param.resolve);
	if (call->op == CEP_OP_SET_PATH)
		return ib_cep_set_path(cep, &call->param.path, NULL);
	if (call->op == CEP_OP_SET_ALTERNATE)
		return ib_cep_set_alternate(cep, &call->param.path, call->data, call->len);
	call->compound = call->op == CEP_OP_MIGRATED && call->variant & 2;
	if (call->compound)
		return ib_cep_migrated_reload(cep, call->data, call->variant);
	if (!(call->variant & 1))
		return call_atomic(cep, call);
	shim_interrupt_enter();
	err = call_atomic(cep, call);
	shim_interrupt_exit();
	return err;
}

static int native_describe(struct endpoint *endpoint, struct cep_event *now)
{
	ib_cep_describe(endpoint->cep, now);
	return 0;
}

static void move_qp(struct endpoint *endpoint, struct input *in)
{
	struct ib_device *device = ib_cep_get_device(endpoint->cep);
	struct shim_qp *qp;

	if (!device)
		return;
	qp = shim_qp_create(to_shim_device(device), world.next_qpn++, NULL);
	for (int state = IB_QPS_INIT - one_in(in, 8); state <= IB_QPS_RTS; state++)
		if (!ib_cep_modify_qp(endpoint->cep, &qp->ib, state))
			check(qp->attr.qp_state == state && qp->mask & IB_QP_STATE);
	shim_qp_destroy(qp);
	ib_device_put(device);
}

static struct ib_cep *wait_for_event(struct consumer *consumer, struct endpoint *only,
				     struct cep_event *event, struct input *in)
{
	u64 timeout_us = one_of(in, 0, 100, 20 * MS, CEP_FOREVER);
	struct watchdog watchdog;
	struct ib_cep *cep;

	watchdog_start(&watchdog, 50 * MS, true);
	cep = ib_cep_wait(consumer->channel, only ? &only->cep : NULL, !!only, event, timeout_us);
	watchdog_stop(&watchdog);
	check(!IS_ERR(cep) || PTR_ERR(cep) == -ETIME || PTR_ERR(cep) == -EINTR);
	return IS_ERR(cep) ? NULL : cep;
}

static bool native_fetch(struct consumer *consumer, struct input *in, bool block)
{
	struct ib_cep_channel *channel = consumer->channel;
	struct endpoint *only = NULL, *endpoint = NULL;
	struct cep_event event;
	struct ib_cep *cep;
	bool destroy;

	if (block && wait_event_interruptible(*ib_cep_channel_waitqueue(channel),
					      ib_cep_channel_ready(channel)))
		return false;
	mutex_lock(&consumer->mutex);
	if (one_in(in, 2))
		only = endpoint_get(in, consumer);
	cep = in->left ? wait_for_event(consumer, only, &event, in) :
			 ib_cep_get_event(channel, NULL, &event);
	if (cep)
		endpoint = take_event(cep, &event);
	if (only)
		endpoint_put(only);
	if (endpoint && endpoint->dying)
		endpoint = NULL;
	if (endpoint)
		endpoint->users++;
	mutex_unlock(&consumer->mutex);
	if (!endpoint)
		return cep;

	destroy = endpoint_react(endpoint, event.state);
	endpoint_put(endpoint);
	if (destroy)
		endpoint_destroy(endpoint);
	return true;
}

const struct interface native_interface = {
	.open = native_open,
	.close = native_close,
	.create = native_create,
	.destroy = native_destroy,
	.call = native_call,
	.describe = native_describe,
	.inspect = move_qp,
	.fetch = native_fetch,
};
