// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A program connects to a kernel consumer, over each kind of link. Also the shortest example. */
#include "selftest.h"

#define SERVICE		0x1234
#define SERVER_QPN	100
#define CLIENT_QPN	200

static void serve(struct ib_cep *cep, const struct cep_event *event)
{
	if (event->type == CEP_EVENT_REQUEST)
		expect(!ib_cep_accept(cep, &(struct cep_conn_param){ .qpn = SERVER_QPN }, "hi", 2));
	else if (event->type == CEP_EVENT_DISCONNECT_REQUEST)
		ib_cep_destroy(cep);
}

static u32 command(struct file *file, enum cep_op op, u32 cep, const void *param)
{
	struct cep_command command = { sizeof(command), op, .cep = cep, .param = (uintptr_t)param };

	expect(!shim_ioctl(file, CEP_IOC_COMMAND, &command));
	return command.cep;
}

static struct cep_event next_event(struct file *file, enum cep_event_type type)
{
	struct cep_event event;

	expect(shim_read(file, &event, sizeof(event)) == sizeof(event) && event.type == type);
	return event;
}

static void run_client(struct shim_node *client, struct shim_node *server)
{
	struct task_struct *process = shim_process_create(1000, 0, client->net);
	struct shim_qp *qp = shim_qp_create(client->device, CLIENT_QPN, process);
	struct cep_resolve_param where = { sizeof(where), .remote.service_id = SERVICE };
	struct cep_conn_param conn = { sizeof(conn), .qpn = CLIENT_QPN };
	struct cep_path path = shim_node_path(client, server, 1);
	struct cep_event reply;
	struct file *file;
	u32 cep;

	shim_process_enter(process);
	file = shim_open(0);
	cep = command(file, CEP_OP_CREATE, 0, NULL);
	memcpy(where.remote.gid, path.dgid, sizeof(path.dgid));
	where.local.device = path.device;
	command(file, CEP_OP_RESOLVE, cep, &where);
	next_event(file, CEP_EVENT_RESOLVED);
	command(file, CEP_OP_CONNECT, cep, &conn);
	reply = next_event(file, CEP_EVENT_REPLY);
	expect(reply.qp.remote_qpn == SERVER_QPN && !strcmp((char *)reply.private_data, "hi"));
	command(file, CEP_OP_CONFIRM, cep, NULL);
	next_event(file, CEP_EVENT_ESTABLISHED);
	command(file, CEP_OP_DISCONNECT, cep, NULL);
	expect(!next_event(file, CEP_EVENT_DISCONNECTED).status);
	next_event(file, CEP_EVENT_CLOSED);
	shim_close(file);
	shim_qp_destroy(qp);
	shim_process_exit(process);
}

SELFTEST(connects)
{
	enum cep_link link = CEP_LINK_INFINIBAND + shim_seed % 4;
	struct cep_listen_param where = { .local.service_id = SERVICE };
	struct shim_node client, server;
	struct ib_cep_channel *channel;
	struct ib_cep *listener;

	shim_preemption = shim_random(50);
	shim_node_init(&client, link, 1);
	shim_node_init(&server, link, 2);
	shim_device_register(client.device);
	expect(!shim_insmod("ib_cep") && !shim_insmod("ib_cm"));
	shim_device_register(server.device);

	channel = ib_cep_channel_open(&(struct ib_cep_channel_attr){
		.net = server.net, .handler = serve
	});
	listener = ib_cep_create(channel, NULL);
	expect(!ib_cep_listen(listener, &where));
	run_client(&client, &server);
	ib_cep_destroy(listener);
	ib_cep_channel_close(channel);

	shim_node_exit(&client);
	shim_rmmod("ib_cm");
	shim_rmmod("ib_cep");
	shim_node_exit(&server);
}
