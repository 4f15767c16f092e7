// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The messages of the peer that a test plays. */
#include "lab.h"

struct cep_msg peer_req(u32 id)
{
	struct cep_path path = lab_path();
	struct cep_msg req = {
		.kind = CEP_MSG_REQ,
		.service_id = SERVICE,
		.guid = SHIM_GUID(lab.peer.number),
		.sender_id = id,
		.qpn = PEER_QPN_BASE + id,
		.pkey = IB_DEFAULT_PKEY_FULL,
		.mtu = IB_MTU_1024,
		.sender_time = 20,
		.receiver_time = 20,
		.cm_retries = CEP_CM_RETRIES_MAX,
		.primary = { .slid = path.dlid, .dlid = path.slid, .ack_timeout = 14 },
	};

	memcpy(req.primary.sgid, path.dgid, sizeof(path.dgid));
	memcpy(req.primary.dgid, path.sgid, sizeof(path.sgid));
	return req;
}

/* The peer names a connection that it has not begun by the node's QP. */
struct cep_msg peer_answer(const struct cep_msg *to, enum cep_message kind)
{
	u32 id = to->receiver_id ?: to->qpn;

	return (struct cep_msg){
		.kind = kind,
		.tid = to->tid,
		.guid = SHIM_GUID(lab.peer.number),
		.sender_id = id,
		.receiver_id = to->sender_id,
		.qpn = kind == CEP_MSG_DREQ ? to->qpn : PEER_QPN_BASE + id,
	};
}

struct shim_packet peer_packet(struct cep_msg msg)
{
	struct shim_packet packet = shim_node_packet(&lab.peer, &lab.node);

	cep_encode(packet.mad, &msg);
	return packet;
}

/* Long enough for neighbour discovery, and too short for any timer. */
void peer_deliver(const struct shim_packet *packet)
{
	shim_deliver(packet, 0);
	shim_sleep(100);
}

void peer_send(struct cep_msg msg)
{
	struct shim_packet packet = peer_packet(msg);

	peer_deliver(&packet);
}

void peer_accepts(const struct sent *sent)
{
	struct shim_packet packet = peer_packet(peer_answer(&sent->msg, CEP_MSG_REP));

	packet.sgid = sent->packet.dgid;
	packet.dgid = sent->packet.sgid;
	packet.vlan = sent->packet.vlan;
	if (sent->msg.kind == CEP_MSG_REQ)
		shim_deliver(&packet, 2 * shim_settings.latency_us);
}
