// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A caller of <rdma/ib_cep.h>, with default timeouts. */
#include <linux/delay.h>
#include <rdma/ib_cep.h>

#include "cmbench.h"

static void on_active(struct ib_cep *cep, const struct cep_event *event)
{
	struct cmbench_conn *conn = cep->context;

	if (event->type == CEP_EVENT_REPLY)
		cmbench_answered(conn, !ib_cep_confirm(cep, NULL, 0));
	else if (event->type == CEP_EVENT_DISCONNECTED)
		cmbench_disconnected(conn, !event->status);
	else if (event->status && conn->connected)
		cmbench_disconnected(conn, false);
	else if (event->status)
		cmbench_answered(conn, false);
}

static void accept(struct ib_cep *cep)
{
	struct cep_conn_param reply = { .qpn = cmbench_next_qpn() };

	if (!try_module_get(THIS_MODULE)) {
		ib_cep_destroy(cep);
	} else if (ib_cep_accept(cep, &reply, NULL, 0)) {
		ib_cep_destroy(cep);
		module_put(THIS_MODULE);
	}
}

static void on_passive(struct ib_cep *cep, const struct cep_event *event)
{
	switch (event->type) {
	case CEP_EVENT_REQUEST:
		accept(cep);
		return;
	case CEP_EVENT_ESTABLISHED:
		cmbench_passive_ready(true);
		return;
	case CEP_EVENT_DISCONNECT_REQUEST:
		ib_cep_disconnect(cep, CEP_DISCONNECT_ANSWER, NULL, 0);
		break;
	case CEP_EVENT_REJECTED:
	case CEP_EVENT_FAILED:
	case CEP_EVENT_CLOSED:
		cmbench_passive_ready(false);
		break;
	default:
		return;
	}
	ib_cep_destroy(cep);
	module_put(THIS_MODULE);
}

static void on_slow_request(struct ib_cep *cep, const struct cep_event *event)
{
	if (event->type != CEP_EVENT_REQUEST)
		return;
	msleep(CMBENCH_SLEEP_MS);
	ib_cep_destroy(cep);
}

/* The first connects; the others listen. */
static struct role {
	void (*handler)(struct ib_cep *cep, const struct cep_event *event);
	u64 service;
	struct ib_cep_channel *channel;
	struct ib_cep *listener;
} roles[] = {
	{ on_active },
	{ on_passive, CMBENCH_SERVICE },
	{ on_slow_request, CMBENCH_SLOW_SERVICE },
};

static int native_connect(struct cmbench_conn *conn)
{
	struct ib_cep *cep = ib_cep_create(roles[0].channel, conn);
	struct cep_conn_param request = { .qpn = cmbench_next_qpn() };
	struct cep_path_param where = { .service_id = conn->service };

	if (IS_ERR(cep))
		return PTR_ERR(cep);
	conn->id = cep;
	ib_cep_path_from_rec(&where.path, &cmbench_link.path);
	where.path.device = ib_cep_device_id(cmbench_link.device);
	return ib_cep_set_path(cep, &where, cmbench_link.sgid_attr) ?:
	       ib_cep_connect(cep, &request, NULL, 0);
}

static int native_disconnect(struct cmbench_conn *conn)
{
	return ib_cep_disconnect(conn->id, CEP_DISCONNECT_EITHER, NULL, 0);
}

static void native_destroy(void *cep)
{
	ib_cep_destroy(cep);
}

static const struct cmbench_contender contender = {
	.owner = THIS_MODULE,
	.connect = native_connect,
	.disconnect = native_disconnect,
	.destroy = native_destroy,
};

static int open_role(struct role *role)
{
	struct ib_cep_channel_attr attr = { .name = KBUILD_MODNAME, .handler = role->handler };
	struct cep_listen_param param = { .local.service_id = role->service };

	role->channel = ib_cep_channel_open(&attr);
	if (IS_ERR(role->channel) || !role->service)
		return PTR_ERR_OR_ZERO(role->channel);
	role->listener = ib_cep_create(role->channel, NULL);
	return PTR_ERR_OR_ZERO(role->listener) ?: ib_cep_listen(role->listener, &param);
}

static void close_roles(void)
{
	struct role *role;

	for (role = roles; role < roles + ARRAY_SIZE(roles); role++) {
		if (!IS_ERR_OR_NULL(role->listener))
			ib_cep_destroy(role->listener);
		if (!IS_ERR_OR_NULL(role->channel))
			ib_cep_channel_close(role->channel);
	}
}

static int __init native_init(void)
{
	int i, err = 0;

	for (i = 0; i < ARRAY_SIZE(roles) && !err; i++)
		err = open_role(&roles[i]);
	err = err ?: cmbench_attach(&contender);
	if (err)
		close_roles();
	return err;
}
module_init(native_init);

static void __exit native_exit(void)
{
	cmbench_detach();
	close_roles();
}
module_exit(native_exit);

MODULE_DESCRIPTION("Connection benchmark: native CEPs");
MODULE_LICENSE("Dual BSD/GPL");
