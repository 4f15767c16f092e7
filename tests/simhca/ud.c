// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Unreliable datagrams: those of QP0 and QP1, unicast and multicast. */
#include <rdma/opa_addr.h>

#include "verbs.h"

struct attachment {
	struct list_head node;
	struct simhca_qp *qp;
	union ib_gid gid;
};

static struct simhca_packet *make_datagram(struct simhca_qp *qp, struct simhca_wr *wr)
{
	u32 length = qp->ib.qp_type == IB_QPT_UD ? wr->length : sizeof(struct ib_mad);
	struct simhca_packet *packet = simhca_packet_alloc(length);
	struct simhca_headers *hdr;

	if (!packet || !simhca_gather(wr, 0, packet->payload, wr->length)) {
		wr->wc.status = packet ? IB_WC_LOC_PROT_ERR : IB_WC_GENERAL_ERR;
		kfree(packet);
		return NULL;
	}
	memset(packet->payload + wr->length, 0, length - wr->length);

	hdr = &packet->hdr;
	simhca_address(hdr, simhca_qp_port(qp), &wr->ud.ah, wr->ud.pkey_index);
	if (qp->ib.qp_type == IB_QPT_SMI && hdr->dlid == SIMHCA_LID_PERMISSIVE)
		hdr->slid = SIMHCA_LID_PERMISSIVE;
	hdr->opcode = SIMHCA_DATAGRAM;
	hdr->src_qp = qp->ib.qp_num;
	hdr->dest_qp = wr->ud.qpn & IB_QPN_MASK;
	hdr->qkey = wr->ud.qkey;
	hdr->immediate = wr->immediate;
	if (wr->opcode == IB_WR_SEND_WITH_IMM)
		hdr->flags |= SIMHCA_IMMEDIATE;
	if (wr->flags & IB_SEND_SOLICITED)
		hdr->flags |= SIMHCA_SOLICITED;
	return packet;
}

void simhca_ud_send(struct simhca_qp *qp)
{
	int count = atomic_read(&qp->sq.used);
	struct simhca_wr *wr;

	/* What completion handlers post meanwhile waits for the next turn. */
	while (count-- && (wr = simhca_queue_take(&qp->sq))) {
		struct simhca_packet *packet = make_datagram(qp, wr);
		struct simhca_verdict verdict = {};

		if (packet)
			verdict = simhca_transmit(simhca_qp_port(qp), packet);
		if (verdict.fail)
			wr->wc.status = IB_WC_GENERAL_ERR;
		simhca_complete(qp, wr, verdict.withhold);
		kfree(packet);
	}
}

/* Returns whether the completion reports a GRH. */
static bool make_grh(const struct simhca_port *port, const struct simhca_headers *hdr,
		     struct ib_grh *grh)
{
	*grh = hdr->grh;
	if (hdr->flags & SIMHCA_GRH)
		return true;

	/* A completion has 16 bits of source LID. hfi1 passes the rest up in a made-up GRH. */
	if (port->dev->opa && opa_is_extended_lid(cpu_to_be32(hdr->dlid), cpu_to_be32(hdr->slid))) {
		grh->hop_limit = 1;
		grh->dgid = port->gids[0];
		grh->sgid = port->gids[0];
		grh->sgid.global.interface_id = OPA_MAKE_ID(hdr->slid);
		return true;
	}

	/* These bytes are undefined: expose whoever trusts them. */
	memset(grh, 0xa5, sizeof(*grh));
	return false;
}

static void fill_receive(struct simhca_wr *wr, const struct simhca_port *port,
			 const struct simhca_headers *hdr, const void *payload)
{
	struct ib_wc *wc = &wr->wc;
	struct ib_grh grh;

	if (make_grh(port, hdr, &grh))
		wc->wc_flags |= IB_WC_GRH;
	if (hdr->flags & SIMHCA_IMMEDIATE)
		wc->wc_flags |= IB_WC_WITH_IMM;
	if (hdr->flags & SIMHCA_SOLICITED)
		wr->flags |= IB_SEND_SOLICITED;
	wc->ex.imm_data = hdr->immediate;
	wc->byte_len = hdr->length + (port->dev->bare_wc ? 0 : sizeof(grh));
	wc->src_qp = port->dev->bare_wc ? 0 : hdr->src_qp;
	wc->slid = hdr->slid & U16_MAX;
	wc->sl = hdr->sl;
	wc->dlid_path_bits = hdr->dlid & simhca_path_mask(port);

	if (sizeof(grh) + hdr->length > wr->length)
		wc->status = IB_WC_LOC_LEN_ERR;
	else if (!simhca_scatter(wr, 0, &grh, sizeof(grh)) ||
		 !simhca_scatter(wr, sizeof(grh), payload, hdr->length))
		wc->status = IB_WC_LOC_PROT_ERR;
}

static enum simhca_fate deliver(struct simhca_qp *qp, struct simhca_port *port,
				const struct simhca_packet *packet, u16 pkey_index, bool withhold)
{
	const struct simhca_headers *hdr = &packet->hdr;
	const void *payload = packet->payload;
	struct simhca_wr *wr;
	struct ib_mad mad;

	if (!qp || !simhca_qp_receives(qp) || simhca_qp_port(qp) != port ||
	    (qp->ib.qp_type != IB_QPT_SMI && hdr->qkey != qp->attr.qkey))
		return SIMHCA_BAD_QP;

	if (qp->ib.qp_type == IB_QPT_UD) {
		pkey_index = qp->attr.pkey_index;
		if (!simhca_pkeys_match(port->pkeys[pkey_index], hdr->pkey))
			return SIMHCA_BAD_PKEY;
	} else if (simhca_mad(packet)) {
		mad = *simhca_mad(packet);
		payload = &mad;
		if (!simhca_map_received(port->dev, &mad))
			return SIMHCA_DROPPED;
	} else {
		return SIMHCA_BAD_QP;
	}

	wr = simhca_take_receive(qp);
	if (!wr)
		return SIMHCA_NO_BUFFER;
	fill_receive(wr, port, hdr, payload);
	wr->wc.pkey_index = pkey_index;
	simhca_complete(qp, wr, withhold);
	return SIMHCA_RECEIVED;
}

/* @pkey_index is that of the port's best match, which is what QP1 goes by. */
enum simhca_fate simhca_ud_receive(struct simhca_port *port, const struct simhca_packet *packet,
				   u16 pkey_index, bool withhold)
{
	const struct simhca_headers *hdr = &packet->hdr;
	enum simhca_fate fate = SIMHCA_BAD_QP;
	struct attachment *attachment;

	if (hdr->dest_qp != IB_MULTICAST_QPN)
		return deliver(hdr->dest_qp <= 1 ? port->mad_qps[hdr->dest_qp] :
						   xa_load(&port->dev->qps, hdr->dest_qp),
			       port, packet, pkey_index, withhold);

	list_for_each_entry(attachment, &port->dev->attachments, node)
		if (!memcmp(&attachment->gid, &hdr->grh.dgid, sizeof(attachment->gid)) &&
		    deliver(attachment->qp, port, packet, pkey_index, withhold) == SIMHCA_RECEIVED)
			fate = SIMHCA_RECEIVED;
	return fate;
}

/* Any group, if @gid is NULL. */
static struct attachment *find_attachment(struct simhca_qp *qp, const union ib_gid *gid)
{
	struct attachment *attachment;

	list_for_each_entry(attachment, &simhca_dev(qp->ib.device)->attachments, node)
		if (attachment->qp == qp && (!gid || !memcmp(&attachment->gid, gid, sizeof(*gid))))
			return attachment;
	return NULL;
}

static bool detach(struct simhca_qp *qp, const union ib_gid *gid)
{
	struct attachment *attachment = find_attachment(qp, gid);

	if (!attachment)
		return false;
	list_del(&attachment->node);
	kfree(attachment);
	return true;
}

void simhca_detach_all(struct simhca_qp *qp)
{
	while (detach(qp, NULL))
		;
}

static int attach_mcast(struct ib_qp *ib, union ib_gid *gid, u16 lid)
{
	struct attachment *attachment = kmalloc(sizeof(*attachment), GFP_KERNEL);

	if (!attachment)
		return -ENOMEM;
	attachment->qp = simhca_qp(ib);
	attachment->gid = *gid;

	mutex_lock(&simhca_lock);
	detach(attachment->qp, gid);
	list_add_tail(&attachment->node, &simhca_dev(ib->device)->attachments);
	mutex_unlock(&simhca_lock);
	return 0;
}

static int detach_mcast(struct ib_qp *ib, union ib_gid *gid, u16 lid)
{
	bool found;

	mutex_lock(&simhca_lock);
	found = detach(simhca_qp(ib), gid);
	mutex_unlock(&simhca_lock);
	return found ? 0 : -EINVAL;
}

const struct ib_device_ops simhca_multicast_ops = {
	.attach_mcast = attach_mcast,
	.detach_mcast = detach_mcast,
};
