// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The active side's steps, timed, for ping and probe. */
#include "call.h"
#include "fields.h"

static bool succeeded(struct call *call, const char *step, int ret)
{
	/* The event tells the story, unless a command was refused before anything happened. */
	if (ret && call->event.type != CEP_EVENT_NONE && call->event.status == ret)
		call->failure = explanation(&call->event);
	else if (ret)
		call->failure = text("cannot %s: %s", step, command_error(ret));
	call->event.status = ret;
	return !ret;
}

static bool find_path(struct call *call, const struct target *target)
{
	struct cep_resolve_param param = target->resolve;
	uint64_t start = now_us();
	int ret = cep_create(call->channel, NULL, &call->cep);

	param.remote = call->remote;
	cancel_on_interrupt(call->channel, call->cep);
	if (!ret)
		ret = cep_resolve_wait(call->channel, call->cep, &param, &call->event);
	call->resolve_us = now_us() - start;
	return succeeded(call, "resolve the address", ret);
}

/* Once a program has been reached, another address would only reach it again. */
static bool reached_program(const struct cep_event *event)
{
	return event->flags & CEP_EVENT_PEER_STALLED ||
	       (event->status == -ECONNREFUSED && event->reason != CEP_REJ_NO_LISTENER);
}

/* Of several failures, the one that came furthest says most. */
static int progress(const struct call *call)
{
	if (reached_program(&call->event))
		return 3;
	return call->event.status == -ECONNREFUSED ? 2 : call->resolved;
}

/* Tries the target's addresses in turn. */
bool call_connect(struct call *call, const struct target *target, call_request_fn *request)
{
	const struct call fresh = *call;

	for (size_t i = 0; i < target->num_remotes; i++) {
		struct call attempt = fresh;

		attempt.remote = target->remotes[i];
		attempt.resolved = find_path(&attempt, target);
		if (attempt.resolved && request(&attempt, target)) {
			*call = attempt;
			return true;
		}
		call_end(&attempt);
		if (!i || progress(&attempt) > progress(call))
			*call = attempt;
		if (interrupted || reached_program(&attempt.event))
			break;
	}
	return false;
}

bool call_make_qp(struct call *call)
{
	int ret = queue_pair_open(&call->pair, &call->event, call->size);

	if (ret)
		call->failure = text("cannot make a queue pair: %s", queue_pair_error(ret).s);
	call->event.status = ret;
	return !ret;
}

bool call_request(struct call *call, const struct target *target, uint32_t qpn, const void *data,
		  size_t len)
{
	struct cep_conn_param param = target->connect;
	uint64_t start = now_us();
	int ret;

	param.qpn = qpn;
	ret = cep_connect_wait(call->channel, call->cep, &param, data, len, &call->event);
	call->connect_us = now_us() - start;
	call->failure = (struct text) {};
	return succeeded(call, "connect", ret);
}

bool call_confirm(struct call *call)
{
	uint64_t start = now_us();
	int ret = call->pair.qp ? cep_qp_ready(call->pair.qp, &call->event) : 0;

	if (!ret)
		ret = cep_confirm_wait(call->channel, call->cep, NULL, 0, &call->event);
	call->connect_us += now_us() - start;
	return succeeded(call, "complete the connection", ret);
}

bool call_disconnect(struct call *call)
{
	uint64_t start = now_us();
	int ret = cep_disconnect_wait(call->channel, call->cep, NULL, 0, &call->event);

	call->disconnect_us = now_us() - start;
	return succeeded(call, "disconnect", ret);
}

void call_end(struct call *call)
{
	cancel_on_interrupt(call->channel, 0);
	if (call->cep)
		cep_destroy(call->channel, call->cep);
	call->cep = 0;
	queue_pair_close(&call->pair);
}

/* What is known of the call so far. */
struct json_object *call_json(const struct call *call)
{
	const struct cep_addr *peer = &call->remote;
	const struct cep_event *event = &call->event;
	struct json_object *object = new_object();

	if (event->local.device)
		put_string(object, "local", end_text(event->local).s);
	put_string(object, "peer", end_text(*peer).s);
	put_service(object, service_of(peer));
	put_outcome(object, *call->failure.s ? call->failure.s : NULL, event);
	put_number(object, "resolve_us", call->resolve_us);
	put_if_set(object, "connect_us", call->connect_us);
	return object;
}
