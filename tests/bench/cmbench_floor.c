// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The floor: a connection's five MADs with no CM behind them, each sent when the
 * one before arrives. One address handle, no state, no resends; both ends are here.
 */
#include <rdma/ib_mad.h>

#include "cmbench.h"

#define CM_CLASS_VERSION	2

enum message { REQ = 0x10, REP = 0x13, RTU, DREQ, DREP };

static struct ib_mad_agent *agent;
static struct ib_ah *ah;

/* The transaction ID names the connection. */
static int post(enum message message, struct cmbench_conn *conn)
{
	struct ib_mad_send_buf *buf;
	int err;

	buf = ib_create_send_mad(agent, 1, 0, 0, IB_MGMT_MAD_HDR, IB_MGMT_MAD_DATA, GFP_KERNEL,
				 IB_MGMT_BASE_VERSION);
	if (IS_ERR(buf))
		return PTR_ERR(buf);
	buf->ah = ah;
	*(struct ib_mad_hdr *)buf->mad = (struct ib_mad_hdr){
		.base_version = IB_MGMT_BASE_VERSION,
		.mgmt_class = IB_MGMT_CLASS_CM,
		.class_version = CM_CLASS_VERSION,
		.method = IB_MGMT_METHOD_SEND,
		.tid = cpu_to_be64(cmbench_index(conn)),
		.attr_id = cpu_to_be16(message),
	};
	err = ib_post_send_mad(buf, NULL);
	if (err)
		ib_free_send_mad(buf);
	return err;
}

static void on_sent(struct ib_mad_agent *unused, struct ib_mad_send_wc *wc)
{
	ib_free_send_mad(wc->send_buf);
}

static void advance(enum message arrived, struct cmbench_conn *conn)
{
	switch (arrived) {
	case REQ:
		if (post(REP, conn))
			cmbench_answered(conn, false);
		break;
	case REP:
		cmbench_answered(conn, !post(RTU, conn));
		break;
	case RTU:
		cmbench_passive_ready(true);
		break;
	case DREQ:
		if (post(DREP, conn))
			cmbench_disconnected(conn, false);
		break;
	case DREP:
		cmbench_disconnected(conn, true);
		break;
	}
}

static void on_received(struct ib_mad_agent *unused, struct ib_mad_send_buf *request,
			struct ib_mad_recv_wc *wc)
{
	const struct ib_mad_hdr *header = &wc->recv_buf.mad->mad_hdr;
	struct cmbench_conn *conn = cmbench_find(be64_to_cpu(header->tid));

	if (conn)
		advance(be16_to_cpu(header->attr_id), conn);
	ib_free_recv_mad(wc);
}

static int floor_connect(struct cmbench_conn *conn)
{
	return post(REQ, conn);
}

static int floor_disconnect(struct cmbench_conn *conn)
{
	return post(DREQ, conn);
}

static const struct cmbench_contender contender = {
	.owner = THIS_MODULE,
	.connect = floor_connect,
	.disconnect = floor_disconnect,
};

static struct ib_ah *create_ah(struct cmbench_link *link)
{
	struct rdma_ah_attr attr;
	struct ib_ah *created;
	int err;

	err = ib_init_ah_attr_from_path(link->device, CMBENCH_PORT, &link->path, &attr,
					link->sgid_attr);
	if (err)
		return ERR_PTR(err);
	created = rdma_create_ah(agent->qp->pd, &attr, RDMA_CREATE_AH_SLEEPABLE);
	rdma_destroy_ah_attr(&attr);
	return created;
}

static int __init floor_init(void)
{
	struct ib_mad_reg_req class = {
		.mgmt_class = IB_MGMT_CLASS_CM,
		.mgmt_class_version = CM_CLASS_VERSION,
	};
	int err;

	__set_bit(IB_MGMT_METHOD_SEND, class.method_mask);
	agent = ib_register_mad_agent(cmbench_link.device, CMBENCH_PORT, IB_QPT_GSI, &class, 0,
				      on_sent, on_received, NULL, 0);
	if (IS_ERR(agent))
		return PTR_ERR(agent);
	ah = create_ah(&cmbench_link);
	err = PTR_ERR_OR_ZERO(ah) ?: cmbench_attach(&contender);
	if (!err)
		return 0;
	ib_unregister_mad_agent(agent);
	if (!IS_ERR(ah))
		rdma_destroy_ah(ah, RDMA_DESTROY_AH_SLEEPABLE);
	return err;
}
module_init(floor_init);

static void __exit floor_exit(void)
{
	cmbench_detach();
	ib_unregister_mad_agent(agent);
	rdma_destroy_ah(ah, RDMA_DESTROY_AH_SLEEPABLE);
}
module_exit(floor_exit);

MODULE_DESCRIPTION("Connection benchmark: bare MADs");
MODULE_LICENSE("Dual BSD/GPL");
