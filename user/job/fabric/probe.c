// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "base/wire.h"
#include "fabric/probe.h"

#define PROBE_SENDS 64
#define PROBE_RECEIVES 64

enum probe_kind { ECHO_REQUEST, ECHO_REPLY };

struct probe {
	uint8_t kind;
	uint64_t responder;	/* its rank_tag() */
	uint32_t token;
	uint16_t cookie;
	/* The rest is the way back, as the responder sees it. */
	uint8_t address_id, sl, grh;
	union ibv_gid gid;
	uint16_t lid;
	uint32_t qpn;
};

struct client_slot {
	uint32_t next;
	uint32_t token;
	struct probe_client *client;
};

static bool probe_layout(struct wire *wire, struct probe *probe)
{
	wire_version(wire);
	wire_field(wire, &probe->kind);
	wire_field(wire, &probe->responder);
	wire_field(wire, &probe->token);
	wire_field(wire, &probe->cookie);
	wire_field(wire, &probe->address_id);
	wire_field(wire, &probe->sl);
	wire_field(wire, &probe->grh);
	wire_bytes(wire, probe->gid.raw, sizeof(probe->gid));
	wire_field(wire, &probe->lid);
	wire_field(wire, &probe->qpn);
	return !wire->overrun && (probe->sl <= SL_MAX || probe->sl == CEP_JOB_SL_AUTO);
}

static int transmit(struct prober *prober, const struct cep_job_port *from, struct probe *probe,
		    const union ibv_gid *gid, uint16_t lid, uint32_t qpn)
{
	uint8_t bytes[DATAGRAM_MAX];
	struct wire wire = wire_writer(bytes, sizeof(bytes));
	struct ibv_ah_attr to;

	probe_layout(&wire, probe);
	cep_job_port_path(from, gid, lid, probe->sl, &to);
	return datagram_send(prober->ports[from->index].qp, &to, qpn, bytes, wire.at - bytes);
}

int probe_send(struct prober *prober, const struct probe_client *client, uint16_t cookie,
	       const struct path *path, uint64_t to)
{
	int sl = path->sl != UNSET ? path->sl : prober->env->settings.sl;
	struct cep_job_port from;
	int err = source_get(prober->sources, path->local_id, &from);

	if (err)
		return err;
	if (path->remote.flags & ADDRESS_GRH)
		from.flags |= CEP_JOB_PORT_GRH;
	return transmit(prober, &from, &(struct probe){
		.kind = ECHO_REQUEST, .responder = to, .token = client->token, .cookie = cookie,
		.address_id = path->remote_id, .sl = sl < 0 ? CEP_JOB_SL_AUTO : sl,
		.grh = !!(from.flags & CEP_JOB_PORT_GRH), .gid = from.gid, .lid = from.lid,
		.qpn = datagram_qpn(prober->ports[from.index].qp),
	}, &path->remote.gid, path->remote_lid, path->remote_probe_qpn);
}

static void on_request(struct probe_port *port, struct probe *probe)
{
	struct prober *prober = port->prober;
	struct cep_job_port from;

	/* On the wrong fabric, a LID and a QP number may well lead to some other rank. */
	if (probe->responder != rank_tag(prober->env->key, prober->env->rank) ||
	    source_get(prober->sources, probe->address_id, &from) ||
	    &prober->ports[from.index] != port)
		return;
	if (probe->grh)
		from.flags |= CEP_JOB_PORT_GRH;
	probe->kind = ECHO_REPLY;
	transmit(prober, &from, probe, &probe->gid, probe->lid, probe->qpn);
}

static struct probe_client *find_client(struct prober *prober, uint32_t token)
{
	int index = table_find(&prober->clients, &(struct client_slot){ .token = token });

	return index < 0 ? NULL :
			   ((struct client_slot *)table_item(&prober->clients, index))->client;
}

static void on_datagram(void *arg, const void *message, size_t len)
{
	struct wire wire = wire_reader(message, len);
	struct probe_port *port = arg;
	struct probe_client *client;
	struct probe probe = {};

	if (!probe_layout(&wire, &probe))
		return;
	if (probe.kind == ECHO_REQUEST) {
		on_request(port, &probe);
		return;
	}
	client = find_client(port->prober, probe.token);
	if (client && probe.kind == ECHO_REPLY)
		client->answered(client, probe.cookie);
}

int probe_client_add(struct prober *prober, struct probe_client *client)
{
	do {
		client->token = ++prober->last_token;
	} while (find_client(prober, client->token));
	client->slot = table_add(&prober->clients,
				 &(struct client_slot){ .token = client->token, .client = client });
	return client->slot < 0 ? no_memory() : 0;
}

void probe_client_remove(struct prober *prober, struct probe_client *client)
{
	if (client->slot >= 0)
		table_remove(&prober->clients, client->slot);
}

void prober_init(struct prober *prober, struct env *env, struct sources *sources)
{
	*prober = (struct prober){
		.env = env, .sources = sources, .last_token = get_random_u32(),
		.clients = TABLE_OF(struct client_slot, token, INT_MAX),
	};
}

int prober_listen(struct prober *prober, const struct cep_job_port *pub)
{
	struct probe_port *port = &prober->ports[pub->index];

	port->prober = prober;
	port->qp = datagram_open(&(struct datagram_attr){
		.port = pub, .sends = PROBE_SENDS, .receives = PROBE_RECEIVES,
		.receive = on_datagram, .arg = port,
	});
	if (!port->qp)
		return fail_pinning("cannot set up a UD QP on %s", device_name(pub->context));
	return loop_watch(&prober->env->loop, datagram_fd(port->qp), datagram_readable, port->qp) ?:
	       (int)datagram_qpn(port->qp);
}

void prober_free(struct prober *prober)
{
	for (int i = 0; i < PORTS_MAX; i++)
		datagram_close(prober->ports[i].qp);
	table_free(&prober->clients);
}
