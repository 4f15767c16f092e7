// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Address handles and queue pairs. QP1 carries MADs. Other QPs go through
 * their states, so that a CM's attributes are checked, but carry nothing.
 */
#include <linux/delay.h>
#include <rdma/opa_addr.h>

#include "simhca.h"

#define GRH_VERSION	6
#define GRH_NEXT_IS_BTH	0x1b

struct simhca_pd {
	struct ib_pd ib;
};

struct simhca_ah {
	struct ib_ah ib;
	struct rdma_ah_attr attr;
};

static struct simhca_ah *to_ah(struct ib_ah *ah)
{
	return container_of(ah, struct simhca_ah, ib);
}

static struct simhca_qp *to_qp(struct ib_qp *qp)
{
	return container_of(qp, struct simhca_qp, ib);
}

/* With no DMA device, the core passes kernel addresses as bus addresses. */
static void *sge_buffer(const struct ib_sge *sge)
{
	return (void *)(uintptr_t)sge->addr;
}

/* A protection domain has no state here, so this both makes and frees one. */
static int keep_no_pd_state(struct ib_pd *pd, struct ib_udata *udata)
{
	return 0;
}

/* The core offers a device to kernel clients only if it has these three. */
static struct ib_mr *get_dma_mr(struct ib_pd *pd, int access)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static struct ib_mr *reg_user_mr(struct ib_pd *pd, u64 start, u64 length,
				 u64 iova, int access, SIMHCA_REG_MR_USER_ARGS)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static int dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	return -EOPNOTSUPP;
}

/*
 * A GID that spells out a LID overrides the LID given. An extended address
 * always gets such a GID, which ib_mad compares with that of a response.
 */
static void extend_opa_address(const struct simhca_port *port,
			       struct rdma_ah_attr *attr)
{
	u32 dlid = rdma_ah_get_dlid(attr);
	union ib_gid dgid = port->gids[0];

	if (attr->ah_flags & IB_AH_GRH) {
		if (ib_is_opa_gid(&attr->grh.dgid))
			rdma_ah_set_dlid(attr, opa_get_lid_from_gid(&attr->grh.dgid));
	} else if (opa_is_extended_lid(cpu_to_be32(dlid), cpu_to_be32(port->lid))) {
		dgid.global.interface_id = OPA_MAKE_ID(dlid);
		rdma_ah_set_grh(attr, &dgid, 0, 0, 1, 0);
	}
}

static int create_ah(struct ib_ah *ib, struct rdma_ah_init_attr *init,
		     struct ib_udata *udata)
{
	struct rdma_ah_attr *attr = &to_ah(ib)->attr;
	struct simhca_port *port;

	*attr = *init->ah_attr;
	attr->grh.sgid_attr = NULL;
	port = simhca_port(ib->device, attr->port_num);

	if (port->dev->opa)
		extend_opa_address(port, attr);
	if (!rdma_ah_get_dlid(attr) || attr->sl > 15)
		return -EINVAL;

	if (port->dev->ah_us && init->flags & RDMA_CREATE_AH_SLEEPABLE)
		fsleep(port->dev->ah_us);
	if (!atomic_add_unless(&port->ahs_live, 1, port->dev->max_ah))
		return -ENOMEM;
	atomic_inc(&port->ahs_created);
	return 0;
}

static int query_ah(struct ib_ah *ib, struct rdma_ah_attr *attr)
{
	*attr = to_ah(ib)->attr;
	return 0;
}

static int destroy_ah(struct ib_ah *ib, u32 flags)
{
	atomic_dec(&simhca_port(ib->device, to_ah(ib)->attr.port_num)->ahs_live);
	return 0;
}

static int create_qp1(struct simhca_qp *qp, struct ib_qp_init_attr *init)
{
	struct simhca_port *port = simhca_port(qp->ib.device, init->port_num);
	int ret;

	ret = kfifo_alloc(&qp->recvs, init->cap.max_recv_wr, GFP_KERNEL);
	if (ret)
		return ret;
	qp->ib.qp_num = 1;

	mutex_lock(&simhca_lock);
	if (port->qp1)
		ret = -EBUSY;
	else
		port->qp1 = qp;
	mutex_unlock(&simhca_lock);

	if (ret)
		kfifo_free(&qp->recvs);
	return ret;
}

static int create_qp(struct ib_qp *ib, struct ib_qp_init_attr *init,
		     struct ib_udata *udata)
{
	struct simhca_dev *dev = container_of(ib->device, struct simhca_dev, ib);

	if (init->create_flags)
		return -EOPNOTSUPP;
	if (init->cap.max_recv_wr > SIMHCA_MAX_WR)
		return -EINVAL;
	spin_lock_init(&to_qp(ib)->lock);

	switch (init->qp_type) {
	case IB_QPT_GSI:
		return create_qp1(to_qp(ib), init);
	case IB_QPT_RC:
	case IB_QPT_UC:
	case IB_QPT_XRC_INI:
		ib->qp_num = atomic_inc_return(&dev->last_qpn);
		return 0;
	default:
		return -EOPNOTSUPP;
	}
}

static bool qp_attr_is_valid(struct ib_device *ib,
			     const struct ib_qp_attr *attr, int mask)
{
	if ((mask & IB_QP_PORT) && !rdma_is_port_valid(ib, attr->port_num))
		return false;
	if ((mask & IB_QP_PKEY_INDEX) && attr->pkey_index >= SIMHCA_PKEYS)
		return false;
	if ((mask & IB_QP_AV) && !rdma_ah_get_dlid(&attr->ah_attr))
		return false;
	return !(mask & IB_QP_ALT_PATH) ||
	       (rdma_is_port_valid(ib, attr->alt_port_num) &&
		attr->alt_pkey_index < SIMHCA_PKEYS &&
		rdma_ah_get_dlid(&attr->alt_ah_attr));
}

static int modify_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask,
		     struct ib_udata *udata)
{
	struct simhca_qp *qp = to_qp(ib);
	enum ib_qp_state from, to;
	int ret = 0;

	if (!qp_attr_is_valid(ib->device, attr, mask))
		return -EINVAL;

	spin_lock_irq(&qp->lock);
	from = mask & IB_QP_CUR_STATE ? attr->cur_qp_state : qp->state;
	to = mask & IB_QP_STATE ? attr->qp_state : from;
	if (ib_modify_qp_is_ok(from, to, ib->qp_type, mask))
		qp->state = to;
	else
		ret = -EINVAL;
	spin_unlock_irq(&qp->lock);
	return ret;
}

static int destroy_qp(struct ib_qp *ib, struct ib_udata *udata)
{
	if (ib->qp_type != IB_QPT_GSI)
		return 0;

	simhca_fabric_flush();
	mutex_lock(&simhca_lock);
	simhca_port(ib->device, ib->port)->qp1 = NULL;
	simhca_forget_completions(ib);
	mutex_unlock(&simhca_lock);
	kfifo_free(&to_qp(ib)->recvs);
	return 0;
}

static void fill_grh(struct ib_grh *grh, const struct ib_global_route *route)
{
	grh->version_tclass_flow = cpu_to_be32(GRH_VERSION << 28 |
					       route->traffic_class << 20 |
					       (route->flow_label &
						IB_GRH_FLOWLABEL_MASK));
	grh->next_hdr = GRH_NEXT_IS_BTH;
	grh->hop_limit = route->hop_limit;
	grh->dgid = route->dgid;
}

static int post_one_send(struct simhca_qp *qp, const struct ib_ud_wr *ud)
{
	const struct rdma_ah_attr *ah = &to_ah(ud->ah)->attr;
	struct simhca_packet packet = {
		.dlid = cpu_to_be32(rdma_ah_get_dlid(ah)),
		.dest_qp = cpu_to_be32(ud->remote_qpn),
		.qkey = cpu_to_be32(ud->remote_qkey & IB_QP_SET_QKEY ?
				    IB_QP1_QKEY : ud->remote_qkey),
		.sl = ah->sl,
		.has_grh = !!(ah->ah_flags & IB_AH_GRH),
	};
	struct simhca_send send = {
		.qp = qp,
		.wr_id = ud->wr.wr_id,
		.pkey_index = ud->pkey_index,
		.sgid_index = packet.has_grh ? ah->grh.sgid_index : 0,
		.path_bits = rdma_ah_get_path_bits(ah),
	};
	size_t len = 0;
	int i;

	if (ud->wr.opcode != IB_WR_SEND || send.pkey_index >= SIMHCA_PKEYS ||
	    send.sgid_index >= SIMHCA_GIDS)
		return -EINVAL;
	if (WARN_ONCE(ud->ah->device != qp->ib.device ||
		      ah->port_num != qp->ib.port,
		      "send with another port's address handle\n"))
		return -EINVAL;
	if (packet.has_grh)
		fill_grh(&packet.grh, &ah->grh);

	for (i = 0; i < ud->wr.num_sge; i++) {
		const struct ib_sge *sge = &ud->wr.sg_list[i];

		if (sge->length > sizeof(packet.mad) - len)
			return -EMSGSIZE;
		memcpy((u8 *)&packet.mad + len, sge_buffer(sge), sge->length);
		len += sge->length;
	}
	return simhca_fabric_enqueue(&packet, &send);
}

static int post_send(struct ib_qp *ib, const struct ib_send_wr *wr,
		     const struct ib_send_wr **bad_wr)
{
	int ret;

	for (; wr; wr = wr->next) {
		ret = ib->qp_type == IB_QPT_GSI ?
		      post_one_send(to_qp(ib), ud_wr(wr)) : -EOPNOTSUPP;
		if (ret) {
			*bad_wr = wr;
			return ret;
		}
	}
	return 0;
}

static int post_one_recv(struct simhca_qp *qp, const struct ib_recv_wr *wr)
{
	struct simhca_recv recv = { .wr_id = wr->wr_id };

	if (wr->num_sge != 1 ||
	    wr->sg_list->length < sizeof(struct ib_grh) + sizeof(struct ib_mad))
		return -EINVAL;
	recv.buf = sge_buffer(wr->sg_list);
	return kfifo_in_spinlocked(&qp->recvs, &recv, 1, &qp->lock) ? 0 : -ENOMEM;
}

static int post_recv(struct ib_qp *ib, const struct ib_recv_wr *wr,
		     const struct ib_recv_wr **bad_wr)
{
	int ret;

	for (; wr; wr = wr->next) {
		ret = ib->qp_type == IB_QPT_GSI ?
		      post_one_recv(to_qp(ib), wr) : -EOPNOTSUPP;
		if (ret) {
			*bad_wr = wr;
			return ret;
		}
	}
	return 0;
}

const struct ib_device_ops simhca_verbs_ops = {
	.alloc_pd = keep_no_pd_state,
	.create_ah = create_ah,
	.create_qp = create_qp,
	.dealloc_pd = keep_no_pd_state,
	.dereg_mr = dereg_mr,
	.destroy_ah = destroy_ah,
	.destroy_qp = destroy_qp,
	.get_dma_mr = get_dma_mr,
	.modify_qp = modify_qp,
	.post_recv = post_recv,
	.post_send = post_send,
	.query_ah = query_ah,
	.reg_user_mr = reg_user_mr,

	INIT_RDMA_OBJ_SIZE(ib_ah, simhca_ah, ib),
	INIT_RDMA_OBJ_SIZE(ib_pd, simhca_pd, ib),
	INIT_RDMA_OBJ_SIZE(ib_qp, simhca_qp, ib),
};
