// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Once the trouble is over, the peer can be reached by old CEPs and new. */
#include "fuzz.h"

#define SERVICE		0x9999
#define QPN		0xabcdef
#define PKEY_NUMBER	0x7fff

static bool is_between_the_hosts(const struct host *host, const struct cep_path *path)
{
	const struct cep_path *usual = &host->paths[world.roce ? 0 : path->port - 1];

	return path->device == usual->device && path->dlid == usual->dlid &&
	       !memcmp(path->sgid, usual->sgid, sizeof(path->sgid)) &&
	       !memcmp(path->dgid, usual->dgid, sizeof(path->dgid));
}

static void check_disconnect(struct endpoint *endpoint)
{
	const struct interface *interface = endpoint->consumer->interface;
	const struct host *host = endpoint->consumer->host;
	struct call call = { CEP_OP_DISCONNECT };
	const struct shim_packet *dreq;
	struct cep_event now;

	if (interface->describe(endpoint, &now) || now.state != CEP_STATE_ESTABLISHED ||
	    !is_between_the_hosts(host, &now.path) || now.qp.flags & CEP_QP_ALTERNATE ||
	    interface->call(endpoint, &call))
		return;
	/* This sends it even if its window is full. */
	shim_reboot();
	dreq = fabric_find(CEP_MSG_DREQ, now.local_id);
	if (!dreq) {
		/* The peer's own may have come first. */
		check(fabric_find(CEP_MSG_DREQ, now.remote_id));
		return;
	}
	check(!now.path.pkey || !((dreq->pkey ^ now.path.pkey) & PKEY_NUMBER));
	check(!world.roce || shim_destination(dreq) == host->peer->node.device->ports);
}

static void check_connect(const struct host *host)
{
	struct cep_conn_param conn = { .qpn = QPN, .timeout_us = 20 * SECONDS, .cm_retries = 15 };
	struct cep_path_param path = { .path = host->paths[0], .service_id = SERVICE };
	struct ib_cep_channel_attr attr = { .net = host->node.net };
	struct ib_cep_channel *channel = ib_cep_channel_open(&attr);
	struct ib_cep *cep = ib_cep_create(channel, NULL);
	struct cep_event event = {};
	int err;

	path.path.pkey = IB_DEFAULT_PKEY_FULL;
	err = ib_cep_set_path(cep, &path, NULL) ?: ib_cep_connect(cep, &conn, NULL, 0) ?:
	      ib_cep_await(cep, CEP_EVENT_REPLY, &event);
	if (err != -ECONNREFUSED)
		shim_fail("a connect after the trouble ends with %d", err);
	check(event.reason == CEP_REJ_NO_LISTENER);
	ib_cep_destroy(cep);
	ib_cep_channel_close(channel);
}

void check_recovery(void)
{
	if (world.damaged || !world.hosts[0].plugged || !world.hosts[1].plugged)
		return;
	fabric_mend();
	for (int i = 0; i < HOSTS; i++)
		host_mend(&world.hosts[i]);
	for (int i = 0; i < HOSTS; i++)
		check_connect(&world.hosts[i]);
	for (u32 i = 0; i < world.nr_endpoints; i++) {
		struct endpoint *endpoint = &world.endpoints[i];

		if (!endpoint->cep || endpoint->dying || endpoint->consumer->kind == CONSUMER_IB_CM)
			continue;
		endpoint->users++;
		check_disconnect(endpoint);
		endpoint_put(endpoint);
	}
}
