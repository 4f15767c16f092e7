// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Reliable connections: the path that both halves of a QP use, and its migration. */
#include "verbs.h"

struct simhca_packet *simhca_rc_packet(struct simhca_qp *qp, enum simhca_opcode opcode, u32 psn,
				       u16 length)
{
	struct simhca_packet *packet = simhca_packet_alloc(length);

	if (!packet)
		return NULL;
	simhca_address(&packet->hdr, simhca_qp_port(qp), &qp->attr.ah_attr, qp->attr.pkey_index);
	packet->hdr.opcode = opcode;
	packet->hdr.dest_qp = qp->attr.dest_qp_num;
	packet->hdr.psn = psn;
	if (qp->attr.path_mig_state == IB_MIG_MIGRATED)
		packet->hdr.flags |= SIMHCA_MIGRATED;
	return packet;
}

void simhca_rc_migrate(struct simhca_qp *qp)
{
	struct ib_qp_attr *attr = &qp->attr;

	attr->ah_attr = attr->alt_ah_attr;
	attr->port_num = attr->alt_port_num;
	attr->pkey_index = attr->alt_pkey_index;
	attr->timeout = attr->alt_timeout;
	attr->path_mig_state = IB_MIG_MIGRATED;
	simhca_qp_port(qp)->migrations++;

	qp->req.timeouts = 0;
	simhca_requester_rewind(qp);
	/* Our last NAK may have been lost with the old path. */
	qp->resp.nak_sent = false;
	simhca_qp_event(qp, IB_EVENT_PATH_MIG);
}

static bool came_by(const struct simhca_port *port, const struct simhca_headers *hdr,
		    u32 port_num, const struct rdma_ah_attr *path)
{
	return port->num == port_num && hdr->slid == rdma_ah_get_dlid(path) &&
	       !((hdr->dlid ^ rdma_ah_get_path_bits(path)) & simhca_path_mask(port));
}

/*
 * MigReq is clear in the packets of a QP that has an alternate path. So such a
 * packet arms our QP, and one with MigReq then says that the peer has moved.
 */
enum simhca_fate simhca_rc_receive(struct simhca_port *port, const struct simhca_packet *packet)
{
	const struct simhca_headers *hdr = &packet->hdr;
	struct simhca_qp *qp = xa_load(&port->dev->qps, hdr->dest_qp);
	bool migrated = hdr->flags & SIMHCA_MIGRATED;
	struct ib_qp_attr *attr;

	if (!qp || qp->ib.qp_type != IB_QPT_RC || !simhca_qp_receives(qp))
		return SIMHCA_BAD_QP;
	attr = &qp->attr;

	if (migrated && attr->path_mig_state == IB_MIG_ARMED) {
		if (!came_by(port, hdr, attr->alt_port_num, &attr->alt_ah_attr)) {
			simhca_qp_event(qp, IB_EVENT_PATH_MIG_ERR);
			return SIMHCA_BAD_QP;
		}
		simhca_rc_migrate(qp);
	}
	if (!came_by(port, hdr, attr->port_num, &attr->ah_attr))
		return SIMHCA_BAD_QP;
	if (!simhca_pkeys_match(port->pkeys[attr->pkey_index], hdr->pkey))
		return SIMHCA_BAD_PKEY;
	if (!migrated && attr->path_mig_state == IB_MIG_REARM)
		attr->path_mig_state = IB_MIG_ARMED;

	if (hdr->opcode < SIMHCA_READ_RESPONSE)
		simhca_responder_receive(qp, packet);
	else if (attr->qp_state == IB_QPS_RTS)
		simhca_requester_receive(qp, packet);
	return SIMHCA_RECEIVED;
}
