// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A call's arguments: sound ones with some choices made, and now and then some bytes replaced. */
#include "fuzz.h"

#define IP_PORT_MASK	0xffff

u64 pick_service(struct input *in, u64 usual)
{
	if (one_in(in, 6))
		return one_of(in, 0x1235, 0x1236, IP_SERVICES + 7001, IP_SERVICES + 4420,
			      IP_SERVICES + 80, IP_SERVICES, CEP_ASSIGN_SERVICE_ID, SHIM_GUID(1));
	return usual ?: world.roce ? IP_SERVICES + 7000 : 0x1234;
}

/* On RoCE the other paths are link-local, by IPv6, by a VLAN, through a router and to nobody. */
static struct cep_path pick_path(const struct host *host, struct input *in, u32 port)
{
	struct cep_path path = host->paths[port - 1];

	switch (world.roce ? below(in, 12) : 0) {
	case 7:
		*(struct in6_addr *)path.sgid = link_local(&host->node);
		*(struct in6_addr *)path.dgid = link_local(&host->peer->node);
		break;
	case 8:
		memcpy(path.sgid, &host->node.ipv6, sizeof(path.sgid));
		memcpy(path.dgid, &host->peer->node.ipv6, sizeof(path.dgid));
		break;
	case 9:
		path.sgid[12] = 11;
		path.dgid[12] = 11;
		break;
	case 10:
		path.dgid[12] = 11;
		break;
	case 11:
		path.dgid[14] = 1;
		break;
	}
	if (one_in(in, 3)) {
		u8 bits = next_byte(in);

		path.hop_limit = bits & 1 ? 2 : 0;
		path.flow_label = bits & 2 ? 0x12345 : 0;
		path.sl = bits & 4 ? 3 : 0;
		path.traffic_class = bits & 8 ? 0x68 : 0;
		path.packet_life_us = bits & 16 ? 1000 : 0;
		path.mtu = bits & 32 ? 1024 : 0;
		path.pkey = bits >= 0xe0 ? 0x8001 : 0;
	}
	return path;
}

static void set_service(struct cep_addr *addr, u64 service_id)
{
	addr->service_id = service_id;
	if (service_id - IP_SERVICES > IP_PORT_MASK)
		return;
	addr->family = CEP_FAMILY_IP;
	addr->ip_port = service_id & IP_PORT_MASK;
}

/* Which parts of an address a caller fixes. */
static void narrow(struct cep_addr *addr, const struct cep_path *path, bool local, u8 parts)
{
	if (parts & 1)
		memcpy(addr->gid, local ? path->sgid : path->dgid, sizeof(addr->gid));
	if (parts & 2)
		addr->lid = local ? path->slid : path->dlid;
	if (parts & 4 && local)
		addr->device = path->device;
	if (parts & 8 && local)
		addr->port = path->port;
}

static void fill_resolve(struct cep_resolve_param *param, const struct endpoint *endpoint,
			 struct input *in)
{
	struct cep_path path = pick_path(endpoint->consumer->host, in, 1);

	set_service(&param->remote, endpoint->service_id);
	narrow(&param->remote, &path, false, world.roce ? 1 : 1 + below(in, 3));
	narrow(&param->local, &path, true, next_byte(in) ^ 4);
	param->flags = path.hop_limit ? CEP_RESOLVE_GRH : 0;
	param->pkey = path.pkey;
	param->sl = path.sl;
	param->traffic_class = path.traffic_class;
	param->timeout_us = one_of(in, 0, 0, 50, 20 * MS);
}

static void fill_listen(struct cep_listen_param *param, const struct endpoint *endpoint,
			struct input *in)
{
	const struct cep_path *path = endpoint->consumer->host->paths;

	set_service(&param->local, endpoint->service_id);
	narrow(&param->local, path, true, next_byte(in) ^ 4);
	if (one_in(in, 4))
		narrow(&param->remote, path, false, next_byte(in));
	param->backlog = one_of(in, 0, 0, 1, 2);
	param->flags = one_of(in, 0, 0, 0, CEP_LISTEN_REUSEPORT, CEP_LISTEN_REUSEPORT, CEP_LISTEN_SIDR,
			      CEP_LISTEN_SIDR, CEP_LISTEN_SIDR | CEP_LISTEN_SIDR_ANSWER);
	param->sidr_qpn = FIRST_QPN;
}

static void fill_conn(struct cep_conn_param *param, const struct endpoint *endpoint, bool connect,
		      struct input *in)
{
	param->qpn = FIRST_QPN + (one_in(in, 8) ? 0 : (endpoint - world.endpoints) % QPS);
	if (!one_in(in, 2))
		return;
	param->flags = below(in, 16) & (connect ? ~0 : ~CEP_CONN_PEER_TO_PEER);
	param->timeout_us = one_of(in, 0, 0, 30 * MS, SECONDS);
	param->cm_retries = one_of(in, 0, 0, 1, 3);
	if (connect)
		param->transport = one_of(in, CEP_TRANSPORT_RC, CEP_TRANSPORT_RC, CEP_TRANSPORT_RC,
					  CEP_TRANSPORT_UC, CEP_TRANSPORT_RD, CEP_TRANSPORT_XRC);
	if (param->transport == CEP_TRANSPORT_RD) {
		param->eecn = param->qpn;
		param->remote_eecn = 1;
	}
}

static size_t fill_param(struct call *call, const struct endpoint *endpoint, struct input *in)
{
	const struct host *host = endpoint->consumer->host;
	typeof(call->param) *param = &call->param;

	switch (call->op) {
	case CEP_OP_SET_OPTIONS:
		param->options.flags = below(in, 8) ^ CEP_OPT_ALTERNATES;
		param->options.keepalive_us = one_of(in, 0, 0, SECONDS, 4 * SECONDS);
		return sizeof(param->options);
	case CEP_OP_RESOLVE:
		fill_resolve(&param->resolve, endpoint, in);
		return sizeof(param->resolve);
	case CEP_OP_SET_PATH:
	case CEP_OP_SET_ALTERNATE:
		param->path.path = pick_path(host, in, call->op == CEP_OP_SET_PATH ? 1 : 2);
		param->path.service_id = endpoint->service_id;
		fallthrough;
	case CEP_OP_MIGRATED:
		return sizeof(param->path);
	case CEP_OP_LISTEN:
		fill_listen(&param->listen, endpoint, in);
		return sizeof(param->listen);
	case CEP_OP_CONNECT:
	case CEP_OP_ACCEPT:
		fill_conn(&param->conn, endpoint, call->op == CEP_OP_CONNECT, in);
		return sizeof(param->conn);
	case CEP_OP_SIDR_QUERY:
		param->query.timeout_us = one_of(in, 0, 30 * MS);
		return sizeof(param->query);
	case CEP_OP_REJECT:
	case CEP_OP_SIDR_RESPOND:
	case CEP_OP_ALTERNATE_RESPOND:
		param->answer.qpn = call->op == CEP_OP_SIDR_RESPOND ? FIRST_QPN : 0;
		param->answer.reason = one_in(in, 3) ? below(in, 32) : 0;
		param->answer.info_len = one_of(in, 0, 0, 1, CEP_INFO_MAX);
		return sizeof(param->answer);
	case CEP_OP_DELAY:
		call->value = one_of(in, SECONDS, 10 * MS, SECONDS | CEP_DELAY_ON_REPEAT, 1ULL << 50);
		return 0;
	case CEP_OP_DISCONNECT:
	case CEP_OP_SET_DISCRIMINATOR:
		call->value = one_of(in, 0, 0, 0, 0, 1, 2, 60, 100);
		return 0;
	default:
		return 0;
	}
}

void fill_call(struct call *call, const struct endpoint *endpoint, struct input *in)
{
	const u32 with_data = BIT(CEP_OP_SET_DISCRIMINATOR) | BIT(CEP_OP_CONNECT) |
			      BIT(CEP_OP_ACCEPT) | BIT(CEP_OP_CONFIRM) | BIT(CEP_OP_REJECT) |
			      BIT(CEP_OP_DELAY) | BIT(CEP_OP_DISCONNECT) | BIT(CEP_OP_SIDR_QUERY) |
			      BIT(CEP_OP_SIDR_RESPOND) | BIT(CEP_OP_SET_ALTERNATE) |
			      BIT(CEP_OP_ALTERNATE_RESPOND);
	const struct cep_conn_param *conn = &call->param.conn;
	size_t size = fill_param(call, endpoint, in);

	if (size && one_in(in, 7))
		spoil(in, &call->param, size);
	call->param.size = size;
	call->variant = next_byte(in);
	if (BIT(call->op) & with_data)
		call->len = one_of(in, 0, 0, 0, 0, 0, 0, 0, 4, 4, 4, 8, 8, 56, 92, 222, 255);
	memset(call->data, 'd', call->len);

	if (call->op == CEP_OP_CONNECT || call->op == CEP_OP_ACCEPT)
		world.longest_us = max(world.longest_us, conn->timeout_us | conn->remote_response_us);
	else if (call->op == CEP_OP_SIDR_QUERY)
		world.longest_us = max(world.longest_us, call->param.query.timeout_us);
	else if (call->op == CEP_OP_SET_OPTIONS)
		world.longest_us = max(world.longest_us, call->param.options.turnaround_us);
	else if (call->op == CEP_OP_DELAY)
		world.longest_us = max(world.longest_us, call->value & ~CEP_DELAY_ON_REPEAT);
}
