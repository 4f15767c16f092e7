// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A consumer of <rdma/ib_cep.h>. Private data holds the number of the end that sends it. */
#include "sim.h"

static void handle(struct ib_cep *cep, const struct cep_event *event)
{
	struct end *end = cep->context;

	if (event->flags & CEP_EVENT_NEW_CEP) {
		end = end_by_id(event->local_id);
		require(end && !end->handle, end, "a request is shown that no message has made");
		end->cep = cep;
		cep->context = end;
	}
	/* A listener has none. */
	if (end)
		take_event(end, event);
}

struct ib_cep_channel *open_channel(struct node *node)
{
	struct ib_cep_channel_attr attr = {
		.net = node->host.net,
		.flags = node->host.number % 2 ? IB_CEP_CHANNEL_RECLAIM : 0,
		.handler = handle,
	};

	return ib_cep_channel_open(&attr);
}

static struct ib_cep *create_cep(struct node *node, struct end *end)
{
	struct ib_cep *cep = ib_cep_create(node->channel, end);

	require(!IS_ERR(cep) || world.faulty, end, "no CEP can be had");
	if (IS_ERR(cep))
		return NULL;
	ib_cep_set_options(cep, &(struct cep_options){
		.flags = node->options, .turnaround_us = node->turnaround_us
	});
	return cep;
}

static int create(struct end *end)
{
	end->cep = create_cep(end->node, end);
	return end->cep ? 0 : -ENOMEM;
}

static void start_listening(struct node *node)
{
	for (int i = 0; i < LISTENERS; i++) {
		struct cep_listen_param param = {
			.flags = i ? CEP_LISTEN_SIDR : 0,
			.local = { .service_id = SERVICE_NATIVE, .device = node->device_id },
			.backlog = node->backlog,
		};

		node->listeners[i] = create_cep(node, NULL);
		require((node->listeners[i] && !ib_cep_listen(node->listeners[i], &param)) ||
			world.faulty, NULL, "a listen fails");
	}
}

static void stop_listening(struct node *node)
{
	for (int i = 0; i < LISTENERS; i++) {
		if (node->listeners[i])
			ib_cep_destroy(node->listeners[i]);
		node->listeners[i] = NULL;
	}
}

static int resolve(struct end *end, bool ipv6)
{
	struct cep_resolve_param param = {
		.remote.service_id = end->service_id,
		.local = { .device = end->node->device_id, .port = end->port },
	};

	if (!end->node->host.device)
		return -ENODEV;
	memcpy(param.remote.gid, path_of(end, end->port).dgid, sizeof(param.remote.gid));
	if (ipv6 && end->node->host.netdev)
		memcpy(param.remote.gid, &end->remote->host.ipv6, sizeof(param.remote.gid));
	return ib_cep_resolve(end->cep, &param);
}

static int set_alternate(struct end *end)
{
	struct cep_path_param param = {};

	if (!end->node->host.device || end->node->host.netdev)
		return -ENODEV;
	param.path = path_of(end, SHIM_PORTS + 1 - end->port);
	return ib_cep_set_alternate(end->cep, &param, NULL, 0);
}

static int set_paths(struct end *end)
{
	struct cep_path_param param = { .service_id = end->service_id };
	const struct ib_gid_attr *source = NULL;
	struct node *node = end->node;
	int err = 0;

	if (!node->host.device)
		return -ENODEV;
	param.path = path_of(end, end->port);
	/* Saves a search among the ports of a whole job. */
	if (!node->host.netdev && !node->going) {
		node->users++;
		source = rdma_get_gid_attr(&node->host.device->ib, end->port, 0);
	}
	if (end->state == CEP_STATE_IDLE)
		err = ib_cep_set_path(end->cep, &param, source);
	if (source) {
		rdma_put_gid_attr(source);
		put_node(node);
	}
	return err || !end->alternate ? err : set_alternate(end);
}

static int call(struct end *end, enum call call, u64 value)
{
	struct cep_answer_param answer = { .reason = value, .qpn = sidr_qpn(end->node) };
	struct cep_query_param query = {
		.zero = CEP_ZERO_CM_RETRIES,
		.timeout_us = end->param.timeout_us,
		.cm_retries = end->param.cm_retries,
	};
	struct cep_conn_param param = end->param;
	size_t len = sizeof(end->number);
	const u32 *data = &end->number;
	struct ib_cep *cep = end->cep;

	switch (call) {
	case CALL_RESOLVE:
		return resolve(end, value);
	case CALL_CONNECT:
		return set_paths(end) ?: ib_cep_connect(cep, &param, data, len);
	case CALL_SIDR_QUERY:
		return set_paths(end) ?: ib_cep_sidr_query(cep, &query, data, len);
	case CALL_ACCEPT:
		param.flags &= ~CEP_CONN_PEER_TO_PEER;
		return ib_cep_accept(cep, &param, data, len);
	case CALL_CONFIRM:
		return ib_cep_confirm(cep, data, len);
	case CALL_REJECT:
		return ib_cep_reject(cep, &answer, data, len);
	case CALL_DISCARD:
		return ib_cep_discard(cep);
	case CALL_DELAY:
		return ib_cep_delay(cep, value, NULL, 0);
	case CALL_ESTABLISH:
		shim_interrupt_enter();
		value = ib_cep_establish(cep);
		shim_interrupt_exit();
		return value;
	case CALL_DISCONNECT:
		return ib_cep_disconnect(cep, CEP_DISCONNECT_ASK, data, len);
	case CALL_DISCONNECT_ANSWER:
		return ib_cep_disconnect(cep, CEP_DISCONNECT_ANSWER, data, len);
	case CALL_CANCEL:
		return ib_cep_cancel(cep);
	case CALL_SIDR_RESPOND:
		return ib_cep_sidr_respond(cep, &answer, data, len);
	case CALL_SET_ALTERNATE:
		return set_alternate(end);
	case CALL_ALTERNATE_RESPOND:
		return ib_cep_alternate_respond(cep, &answer, NULL, 0);
	case CALL_MIGRATED:
		return ib_cep_migrated(cep, NULL);
	default:
		ib_cep_destroy(cep);
		return 0;
	}
}

static int init_qp_attr(struct end *end, struct ib_qp_attr *attr, int *mask)
{
	return ib_cep_init_qp_attr(end->cep, attr, mask);
}

const struct consumer native_consumer = {
	.calls = BIT(CALLS) - 1,
	.create = create,
	.call = call,
	.init_qp_attr = init_qp_attr,
	.start_listening = start_listening,
	.stop_listening = stop_listening,
};
