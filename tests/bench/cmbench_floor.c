// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The floor: a connection's five MADs with no CM behind them, each sent when the one before
 * arrives. There is no state but an address handle for each peer, and nothing is resent.
 */
#include "cmbench.h"

static struct ib_mad_agent *agent;
static struct ib_ah *own_ah;
/* By host: made for a connection's first message, and destroyed after its last. */
static struct ib_ah *far_ahs[FARHOSTS_MAX];

static struct ib_ah *create_ah(struct sa_path_rec *path)
{
	struct rdma_ah_attr attr;
	struct ib_ah *created;
	int err;

	err = ib_init_ah_attr_from_path(cmbench_link.device, CMBENCH_PORT, path, &attr,
					cmbench_link.sgid_attr);
	if (err)
		return ERR_PTR(err);
	created = rdma_create_ah(agent->qp->pd, &attr, RDMA_CREATE_AH_SLEEPABLE);
	rdma_destroy_ah_attr(&attr);
	return created;
}

static struct ib_ah *find_ah(u32 host)
{
	if (!cmbench_link.hosts)
		return own_ah;
	if (IS_ERR_OR_NULL(far_ahs[host])) {
		struct sa_path_rec path = cmbench_link.path;

		set_ipv4_gid(&path.dgid, farhosts_address(host));
		far_ahs[host] = create_ah(&path);
	}
	return far_ahs[host];
}

static void forget_ah(u32 host)
{
	if (!cmbench_link.hosts || IS_ERR_OR_NULL(far_ahs[host]))
		return;
	rdma_destroy_ah(far_ahs[host], RDMA_DESTROY_AH_SLEEPABLE);
	far_ahs[host] = NULL;
}

/* The transaction ID names the connection: by its index, or a far client's by its host. */
static int post(enum cm_message message, u64 tid, u32 host)
{
	struct ib_ah *ah = find_ah(host);
	struct ib_mad_send_buf *buf;
	int err;

	if (IS_ERR(ah))
		return PTR_ERR(ah);
	buf = ib_create_send_mad(agent, 1, 0, 0, IB_MGMT_MAD_HDR, IB_MGMT_MAD_DATA, GFP_KERNEL,
				 IB_MGMT_BASE_VERSION);
	if (IS_ERR(buf))
		return PTR_ERR(buf);
	buf->ah = ah;
	*(struct ib_mad_hdr *)buf->mad = cm_header(message, cpu_to_be64(tid));
	err = ib_post_send_mad(buf, NULL);
	if (err)
		ib_free_send_mad(buf);
	return err;
}

static void on_sent(struct ib_mad_agent *unused, struct ib_mad_send_wc *wc)
{
	const struct ib_mad_hdr *header = wc->send_buf->mad;

	if (header->attr_id == cpu_to_be16(CM_DREP))
		forget_ah(be64_to_cpu(header->tid));
	ib_free_send_mad(wc->send_buf);
}

static u32 host_of(u64 index)
{
	return cmbench_link.first_host + index;
}

/* A failed post would leave its connection waiting for ever. */
static void advance(enum cm_message arrived, u64 tid)
{
	struct cmbench_conn *conn = cmbench_find(tid);

	if (arrived == CM_REQ) {
		WARN_ON_ONCE(post(CM_REP, tid, tid));
	} else if (arrived == CM_REP && conn) {
		cmbench_answered(conn, !post(CM_RTU, tid, host_of(tid)));
	} else if (arrived == CM_RTU) {
		cmbench_passive_ready(true);
	} else if (arrived == CM_DREQ) {
		WARN_ON_ONCE(post(CM_DREP, tid, tid));
	} else if (arrived == CM_DREP && conn) {
		forget_ah(host_of(tid));
		cmbench_disconnected(conn, true);
	}
}

static void on_received(struct ib_mad_agent *unused, struct ib_mad_send_buf *request,
			struct ib_mad_recv_wc *wc)
{
	const struct ib_mad_hdr *header = &wc->recv_buf.mad->mad_hdr;

	advance(be16_to_cpu(header->attr_id), be64_to_cpu(header->tid));
	ib_free_recv_mad(wc);
}

static int floor_connect(struct cmbench_conn *conn)
{
	u64 index = cmbench_index(conn);

	if (cmbench_link.hosts && index >= cmbench_link.hosts)
		return -EBUSY;
	return post(CM_REQ, index, host_of(index));
}

static int floor_disconnect(struct cmbench_conn *conn)
{
	u64 index = cmbench_index(conn);

	return post(CM_DREQ, index, host_of(index));
}

static const struct cmbench_contender contender = {
	.owner = THIS_MODULE,
	.connect = floor_connect,
	.disconnect = floor_disconnect,
};

static int __init floor_init(void)
{
	struct ib_mad_reg_req class = {
		.mgmt_class = IB_MGMT_CLASS_CM,
		.mgmt_class_version = FARHOSTS_CM_VERSION,
	};
	int err;

	__set_bit(IB_MGMT_METHOD_SEND, class.method_mask);
	agent = ib_register_mad_agent(cmbench_link.device, CMBENCH_PORT, IB_QPT_GSI, &class, 0,
				      on_sent, on_received, NULL, 0);
	if (IS_ERR(agent))
		return PTR_ERR(agent);
	own_ah = create_ah(&cmbench_link.path);
	err = PTR_ERR_OR_ZERO(own_ah) ?: cmbench_attach(&contender);
	if (!err)
		return 0;
	ib_unregister_mad_agent(agent);
	if (!IS_ERR(own_ah))
		rdma_destroy_ah(own_ah, RDMA_DESTROY_AH_SLEEPABLE);
	return err;
}
module_init(floor_init);

static void __exit floor_exit(void)
{
	cmbench_detach();
	ib_unregister_mad_agent(agent);
	rdma_destroy_ah(own_ah, RDMA_DESTROY_AH_SLEEPABLE);
}
module_exit(floor_exit);

MODULE_DESCRIPTION("Connection benchmark: bare MADs");
MODULE_LICENSE("Dual BSD/GPL");
