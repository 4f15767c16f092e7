// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <net/inet_ecn.h>

#include "counters.h"
#include "gid.h"
#include "rx.h"
#include "trace.h"

void cep_packet_drop(const struct cep_packet *packet, enum cep_drop why)
{
	trace_cep_drop(packet, why);
	cep_count(packet->port, dropped[why]);
}

static enum rdma_network_type network_type(const struct cep_port *port, const struct ib_wc *wc,
					   const union rdma_network_hdr *header)
{
	if (!port->roce)
		return RDMA_NETWORK_IB;
	if (wc->wc_flags & IB_WC_WITH_NETWORK_HDR_TYPE)
		return wc->network_hdr_type;
	if (ib_get_rdma_header_version(header) == 4)
		return RDMA_NETWORK_IPV4;
	return header->ibgrh.next_hdr == IPPROTO_UDP ? RDMA_NETWORK_IPV6 : RDMA_NETWORK_ROCE_V1;
}

static bool read_global_header(struct cep_packet *packet)
{
	const union rdma_network_hdr *header = (void *)packet->recv->recv_buf.grh;
	enum rdma_network_type type = network_type(packet->port, packet->recv->wc, header);

	if (ib_get_gids_from_rdma_hdr(header, type, &packet->sender_gid, &packet->local_gid))
		return false;
	packet->global = true;
	packet->gid_type = ib_network_to_gid_type(type);
	packet->traffic_class = type == RDMA_NETWORK_IPV4 ? header->roce4grh.tos :
				be32_to_cpu(header->ibgrh.version_tclass_flow) >> 20;

	/* OPA makes up a header to deliver a LID that is too long for the completion. */
	if (packet->port->opa && ib_is_opa_gid(&packet->sender_gid)) {
		packet->sender_lid = opa_get_lid_from_gid(&packet->sender_gid);
		packet->global = false;
	}
	return !rdma_is_multicast_addr((struct in6_addr *)&packet->sender_gid);
}

static bool parse(struct cep_packet *packet, struct cep_port *port, struct ib_mad_recv_wc *recv)
{
	const struct ib_wc *wc = recv->wc;

	memset(packet, 0, offsetof(struct cep_packet, msg));
	packet->port = port;
	packet->recv = recv;
	packet->sender_lid = port->roce ? 0 : wc->slid;
	packet->vlan = wc->wc_flags & IB_WC_WITH_VLAN ? wc->vlan_id : CEP_NO_VLAN;

	/* ib_mad calls every MAD 256 bytes long. The completion knows, but qedr's omits the GRH. */
	if (!cep_decode(&packet->msg, recv->recv_buf.mad) || wc->byte_len < CEP_MAD_SIZE)
		return false;
	packet->anonymous = wc->wc_flags & IB_WC_GRH ? !read_global_header(packet) : port->roce;
	return true;
}

static void pass_up(struct cep_packet *packet)
{
	rcu_read_lock();
	if (cep_port_usable(packet->port, NULL, 0, 0))
		cep_port_ops->receive(packet);
	rcu_read_unlock();
	if (packet->recv)
		ib_free_recv_mad(packet->recv);
}

/* Serves the whole port, the subnet administrator's replies included, so it never sleeps. */
void cep_packet_receive(struct ib_mad_agent *agent, struct ib_mad_send_buf *unused,
			struct ib_mad_recv_wc *recv)
{
	struct cep_port *port = agent->context;
	struct cep_packet packet __uninitialized;

	WRITE_ONCE(port->backlog.received, port->backlog.received + 1);
	if (recv->wc->wc_flags & IB_WC_WITH_VLAN && !port->reports_vlan)
		WRITE_ONCE(port->reports_vlan, true);
	if (!parse(&packet, port, recv)) {
		cep_packet_drop(&packet, CEP_DROP_MALFORMED);
		ib_free_recv_mad(recv);
		return;
	}
	trace_cep_receive(&packet);
	cep_count(port, received[packet.msg.kind]);
	if (packet.msg.kind == CEP_MSG_REJ)
		cep_count(port, rejects_received[cep_counted_reason(&packet.msg)]);
	pass_up(&packet);
}

void cep_packet_replay(struct cep_port *port, struct ib_mad_recv_wc *recv)
{
	struct cep_packet packet;

	parse(&packet, port, recv);
	packet.replayed = true;
	pass_up(&packet);
}

/* VLAN 0 only carries a priority. Switches add and strip that tag, and drivers may not tell. */
static bool is_same_vlan(u16 a, u16 b)
{
	return (a ?: CEP_NO_VLAN) == (b ?: CEP_NO_VLAN);
}

static bool is_receiving_gid(const struct ib_gid_attr *attr, const void *context)
{
	const struct cep_packet *packet = context;
	u16 vlan = CEP_NO_VLAN;

	return !packet->port->roce ||
	       (!rdma_read_gid_l2_fields(attr, &vlan, NULL) && is_same_vlan(vlan, packet->vlan));
}

/* The destination that answers go to. */
struct cep_dest *cep_packet_sender(const struct cep_packet *packet)
{
	const struct ib_wc *wc = packet->recv->wc;
	struct cep_port *port = packet->port;
	struct cep_dest_key key = {
		.dlid = packet->sender_lid,
		.sl = wc->sl,
		.path_bits = port->roce ? 0 : wc->dlid_path_bits,
	};
	struct cep_dest *dest;

	if (!port->roce && packet->msg.kind == CEP_MSG_REQ)
		key.partition = packet->msg.pkey | CEP_PKEY_FULL_MEMBER;
	if (!packet->global) {
		if (packet->msg.kind == CEP_MSG_REQ)
			memcpy(key.dgid, packet->msg.primary.sgid, sizeof(key.dgid));
		return cep_dest_get(port, &key, false);
	}

	key.global = true;
	memcpy(key.dgid, packet->sender_gid.raw, sizeof(key.dgid));
	key.traffic_class = packet->traffic_class;
	if (port->roce) {
		/* Switches may have re-marked the packet; a REQ says what its sender chose. */
		if (packet->msg.kind == CEP_MSG_REQ) {
			key.traffic_class = packet->msg.primary.traffic_class;
			key.sl = packet->msg.primary.sl;
		}
		key.traffic_class &= ~INET_ECN_MASK;
	}
	key.sgid_attr = cep_gid_search(port, &packet->local_gid, packet->gid_type, is_receiving_gid,
				       packet);
	if (!key.sgid_attr)
		return ERR_PTR(-ENOENT);
	dest = cep_dest_get(port, &key, false);
	rdma_put_gid_attr(key.sgid_attr);
	return dest;
}

/* Whether the packet comes from the far end of @route, to which CM messages go by @dest. */
bool cep_packet_is_from(const struct cep_packet *packet, const struct cep_dest *dest,
			const struct cep_route *route)
{
	const struct cep_port *port = packet->port;
	const u8 *sender = packet->sender_gid.raw;
	u8 lmc = READ_ONCE(port->attr.lmc);

	if (!dest || dest->port != port || packet->anonymous)
		return false;
	if (port->roce)
		return !memcmp(sender, dest->key.dgid, 16) &&
		       (is_same_vlan(packet->vlan, dest->source.vlan) ||
			!READ_ONCE(port->reports_vlan)) &&
		       !memcmp(packet->local_gid.raw, dest->source.gid, 16);
	/* Behind a router the LIDs are the router's, and differ by direction. */
	if (packet->global && dest->key.global)
		return !memcmp(sender, dest->key.dgid, 16) || !memcmp(sender, route->dgid, 16);
	/* A LID that the peer has left may be another's now. */
	return packet->sender_lid >> lmc == READ_ONCE(dest->hop.dlid) >> lmc ||
	       (packet->sender_lid >> lmc == route->dlid >> lmc && !cep_dest_has_moved(dest));
}
