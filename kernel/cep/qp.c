// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What a kernel consumer needs to make its QP and to move it. */
#include "describe.h"
#include "port/next_hop.h"

#define CEP_VERBS_QP_ATTR	struct ib_qp_attr
#define CEP_VERBS(name)		IB_##name
#include "protocol/qp.h"

/* The CM's own destination, with what the path asks for the QP's traffic. */
static void fill_address(const struct cep_dest *dest, const struct cep_route *route, u32 dlid,
			 struct rdma_ah_attr *attr)
{
	cep_dest_ah_attr(dest, route->flow_label, attr);
	attr->sl = route->sl;
	attr->static_rate = route->rate;
	if (!dest->port->roce) {
		rdma_ah_set_dlid(attr, dlid ?: route->dlid);
		rdma_ah_set_path_bits(attr, cep_port_path_bits(dest->port, route->slid));
	}
	if (attr->ah_flags & IB_AH_GRH) {
		memcpy(attr->grh.dgid.raw, route->dgid, sizeof(route->dgid));
		attr->grh.hop_limit = route->hop_limit;
		attr->grh.traffic_class = route->traffic_class;
	}
}

static int fill_alternate(const struct cep *cep, struct ib_qp_attr *attr)
{
	if (!cep->conn.has_alternate)
		return 0;
	fill_address(cep->addr.alternate_dest, cep->conn.alternate, 0, &attr->alt_ah_attr);
	attr->alt_port_num = cep->addr.alternate_dest->port->num;
	attr->alt_pkey_index = cep->addr.alternate_pkey_index;
	attr->alt_timeout = cep->conn.alternate->ack_timeout;
	return IB_QP_ALT_PATH;
}

static int fill_access(const struct cep *cep, const struct cep_qp_attr *qp, struct ib_qp_attr *attr)
{
	int mask = cep_qp_fill_access(qp, attr);

	if (qp->responder_resources)
		attr->qp_access_flags |= cep_flush_access(cep->addr.dest->port->device);
	return mask;
}

static int fill_init(const struct cep *cep, struct cep_qp_attr *qp, struct ib_qp_attr *attr)
{
	/* The depths are not agreed yet, and a consumer may pass over RTR's access flags. */
	if (cep->conn.state == CEP_STATE_RESOLVED)
		qp->responder_resources = 1;
	attr->pkey_index = cep->addr.pkey_index;
	attr->port_num = cep->addr.dest->port->num;
	return fill_access(cep, qp, attr) | IB_QP_PKEY_INDEX | IB_QP_PORT;
}

static int fill_rtr(const struct cep *cep, const struct cep_qp_attr *qp, struct ib_qp_attr *attr)
{
	int mask = cep_qp_fill_rtr(qp, attr) | fill_alternate(cep, attr);

	fill_address(cep->addr.dest, &cep->conn.path, cep->addr.outbound_lid, &attr->ah_attr);
	attr->path_mtu = cep->conn.terms.mtu;
	if (!cep_obeys(&cep->conn, UNCHECKED))
		return mask | fill_access(cep, qp, attr);
	attr->min_rnr_timer = 0;
	return mask;
}

static int fill_rts(const struct cep *cep, const struct cep_qp_attr *qp, struct ib_qp_attr *attr)
{
	if (cep->conn.terms.migrated || cep->addr.reloading)
		return fill_alternate(cep, attr) | cep_qp_fill_rearm(qp, attr);
	attr->timeout = cep->conn.path.ack_timeout;
	return cep_qp_fill_rts(qp, attr);
}

static int fill(const struct cep *cep, struct ib_qp_attr *attr, int *mask)
{
	const struct cep_conn *conn = &cep->conn;
	bool agreed = conn->state >= CEP_STATE_REQ_RCVD && conn->state <= CEP_STATE_LAP_RCVD;
	struct cep_qp_attr qp;

	if (attr->qp_state != IB_QPS_INIT && attr->qp_state != IB_QPS_RTR &&
	    attr->qp_state != IB_QPS_RTS)
		return -EINVAL;
	if (!agreed && (attr->qp_state != IB_QPS_INIT ||
			(conn->state != CEP_STATE_RESOLVED && conn->state != CEP_STATE_REQ_SENT)))
		return -EBADFD;

	cep_describe_qp(conn, &qp);
	if (attr->qp_state == IB_QPS_INIT)
		*mask = IB_QP_STATE | fill_init(cep, &qp, attr);
	else if (attr->qp_state == IB_QPS_RTR)
		*mask = IB_QP_STATE | fill_rtr(cep, &qp, attr);
	else
		*mask = IB_QP_STATE | fill_rts(cep, &qp, attr);
	return 0;
}

/**
 * ib_cep_init_qp_attr() - the attributes that move the QP one step
 * @id: the CEP
 * @attr: its qp_state is IB_QPS_INIT, IB_QPS_RTR or IB_QPS_RTS; receives the rest.
 *	Its GID entries are lent until the path is replaced or the device removed,
 *	which waits for a callback; ib_cep_modify_qp() holds them by itself.
 * @mask: receives the mask for ib_modify_qp()
 *
 * INIT can be had once resolved, the others once the peer's request or reply has
 * come. After a migration or a LAP, RTS gives only what loads
 * the alternate path into a running QP.
 *
 * Return: 0, -EBADFD or -EINVAL.
 */
int ib_cep_init_qp_attr(struct ib_cep *id, struct ib_qp_attr *attr, int *mask)
{
	struct cep *cep = to_cep(id);
	unsigned long flags;
	int err;

	spin_lock_irqsave(&cep->lock, flags);
	err = fill(cep, attr, mask);
	spin_unlock_irqrestore(&cep->lock, flags);
	return err;
}
EXPORT_SYMBOL(ib_cep_init_qp_attr);

static const struct ib_gid_attr *hold_source(const struct rdma_ah_attr *attr)
{
	if (attr->grh.sgid_attr)
		rdma_hold_gid_attr(attr->grh.sgid_attr);
	return attr->grh.sgid_attr;
}

/**
 * ib_cep_modify_qp() - move the QP one step
 * @id: the CEP
 * @qp: its QP
 * @state: as for ib_cep_init_qp_attr()
 *
 * Return: as for ib_cep_init_qp_attr() and ib_modify_qp().
 */
int ib_cep_modify_qp(struct ib_cep *id, struct ib_qp *qp, enum ib_qp_state state)
{
	struct ib_qp_attr attr = { .qp_state = state };
	const struct ib_gid_attr *source, *alternate;
	struct cep *cep = to_cep(id);
	int mask, err;

	spin_lock_irq(&cep->lock);
	err = fill(cep, &attr, &mask);
	source = hold_source(&attr.ah_attr);
	alternate = hold_source(&attr.alt_ah_attr);
	spin_unlock_irq(&cep->lock);

	if (!err)
		err = ib_modify_qp(qp, &attr, mask);
	if (source)
		rdma_put_gid_attr(source);
	if (alternate)
		rdma_put_gid_attr(alternate);
	return err;
}
EXPORT_SYMBOL(ib_cep_modify_qp);

/**
 * ib_cep_get_device() - the device to make the QP on
 * @id: a CEP with a path
 *
 * Call ib_device_put() once the QP is freed, and by the attempt's final event at
 * the latest: removal of the device ends the attempt, and then waits for the
 * reference. An idle CEP has no attempt to end, so put it too if the connect fails.
 * A QP that outlives its CEP or waits for a connect needs an ib_client of its own.
 *
 * Return: the device with a reference, or NULL if there is none or it is going.
 */
struct ib_device *ib_cep_get_device(struct ib_cep *id)
{
	struct ib_device *device = NULL;
	struct cep_dest *dest;
	struct cep *cep = to_cep(id);
	unsigned long flags;

	spin_lock_irqsave(&cep->lock, flags);
	dest = cep->addr.dest;
	if (dest && !READ_ONCE(dest->port->closing) && ib_device_try_get(dest->port->device))
		device = dest->port->device;
	spin_unlock_irqrestore(&cep->lock, flags);
	return device;
}
EXPORT_SYMBOL(ib_cep_get_device);

/**
 * ib_cep_sgid_attr() - the local GID's entry
 * @id: a CEP, during one of its callbacks
 *
 * Return: the entry, lent until the callback returns or the path is replaced;
 * NULL if the path has no global route header.
 */
const struct ib_gid_attr *ib_cep_sgid_attr(struct ib_cep *id)
{
	const struct ib_gid_attr *attr;
	struct cep_dest *dest;

	rcu_read_lock();
	dest = READ_ONCE(to_cep(id)->addr.dest);
	attr = dest ? READ_ONCE(dest->key.sgid_attr) : NULL;
	rcu_read_unlock();
	return attr;
}
EXPORT_SYMBOL(ib_cep_sgid_attr);
