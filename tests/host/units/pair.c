// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "pair.h"

struct pair pair;

static void transmit(struct shim_port *from, const struct shim_packet *packet)
{
	struct cep_msg msg;

	if (from->device == lab.node.device && cep_decode(&msg, packet->mad))
		pair.sent[msg.kind]++;
	if (!shim_chance(pair.loss_percent))
		shim_deliver(packet, shim_settings.latency_us);
}

struct ib_cep *pair_listen(u32 flags)
{
	struct cep_listen_param param = { .flags = flags, .local.service_id = SERVICE };
	struct ib_cep *cep = lab_create(pair.channel);

	expect_equal(ib_cep_listen(cep, &param), 0);
	return cep;
}

void pair_open(enum cep_link link)
{
	lab_prepare(link);
	for (int i = 0; i < SHIM_PORTS; i++)
		lab.peer.device->ports[i].foreign_cm = false;
	shim_transmit = transmit;
	lab_start();
	pair = (struct pair){};
	pair.channel = ib_cep_channel_open(&(struct ib_cep_channel_attr){ .net = lab.peer.net });
	pair.listener = pair_listen(0);
}

void pair_close(void)
{
	lab_destroy_all();
	ib_cep_channel_close(pair.channel);
	lab_close();
}

struct connection pair_connect_by(struct cep_path path, u64 keepalive_us)
{
	struct connection connection = { lab_connect_by(NULL, path, SERVICE) };
	struct cep_event event;

	expect(!ib_cep_set_options(connection.near,
				   &(struct cep_options){ .keepalive_us = keepalive_us }));
	connection.far = lab_adopt(ib_cep_wait(pair.channel, &pair.listener, 1, &event, SECONDS));
	expect(!ib_cep_accept(connection.far, &(struct cep_conn_param){ .qpn = lab.next_qpn++ }, NULL, 0));
	lab_event(connection.near, CEP_EVENT_REPLY);
	expect(!ib_cep_confirm(connection.near, NULL, 0));
	lab_event(connection.near, CEP_EVENT_ESTABLISHED);
	expect(!ib_cep_await(connection.far, CEP_EVENT_ESTABLISHED, &event));
	return connection;
}

struct connection pair_connect(u64 keepalive_us)
{
	return pair_connect_by(lab_path(), keepalive_us);
}
