// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "conn/conn.h"
#include "conn/qp.h"

/* On RoCE the move to RTR looks up the neighbour, and one lost packet fails it. */
#define NEIGHBOUR_TRIES 4
/* Few adapters take more in a work request, and some take less. */
#define INLINE_SIZE 96

static int modify(struct link *link, struct ibv_qp_attr *attr, int mask)
{
	static const char * const names[] = {
		[IBV_QPS_INIT] = "INIT", [IBV_QPS_RTR] = "RTR", [IBV_QPS_RTS] = "RTS",
	};
	const struct cep_job_hooks *hooks = &conn_env(link->conn)->hooks;
	const char *state = names[attr->qp_state];
	int tries = 0, err;

	mask |= IBV_QP_STATE;
	if (hooks->modify_qp)
		hooks->modify_qp(hooks->context, &link->info, attr, &mask);
	do {
		err = ibv_modify_qp(link->pub.qp, attr, mask);
	} while (err == ETIMEDOUT && ++tries < NEIGHBOUR_TRIES);
	if (err)
		return fail(-err, "cannot move QP %u on %s to %s: %s", link->info.index,
			    device_name(link->port->pub.context), state, strerror(err));
	return 0;
}

static struct ibv_qp_init_attr_ex creation_attr(const struct link *link, enum ibv_qp_type type)
{
	const struct adapter *adapter = link->port->adapter;
	const struct settings *settings = &conn_env(link->conn)->settings;
	struct ibv_qp_init_attr_ex attr = { .qp_type = type };

	if (type == IBV_QPT_XRC_RECV) {
		attr.comp_mask = IBV_QP_INIT_ATTR_XRCD;
		attr.xrcd = adapter->xrcd;
		return attr;
	}
	attr.comp_mask = IBV_QP_INIT_ATTR_PD;
	attr.pd = adapter->pd;
	attr.send_cq = adapter->send_cq;
	attr.cap.max_send_sge = settings->send_sge;
	/* A shared QP has room for every send that can be in flight. */
	attr.cap.max_send_wr = type == IBV_QPT_XRC_SEND && !conn_env(link->conn)->wiring_only ?
			       settings->send_buffers : settings->send_depth;
	if (type == IBV_QPT_XRC_SEND)
		return attr;
	attr.recv_cq = adapter->recv_cq;
	attr.srq = adapter->srq;
	if (!attr.srq) {
		attr.cap.max_recv_wr = settings->recv_depth;
		attr.cap.max_recv_sge = settings->recv_sge;
	}
	return attr;
}

int qp_create(struct link *link, enum ibv_qp_type type)
{
	struct ibv_qp_init_attr_ex attr = creation_attr(link, type);
	const struct cep_job_port *port = &link->port->pub;
	const struct env *env = conn_env(link->conn);
	struct ibv_qp_attr init = {
		.qp_state = IBV_QPS_INIT, .port_num = port->port_num,
		.pkey_index = port->pkey_index,
	};

	if (env->wiring_only || type == IBV_QPT_RC)
		init.qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
	if (env->wiring_only && link->pub.read_depth)
		init.qp_access_flags |= IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
	if (!env->wiring_only && type == IBV_QPT_RC)
		attr.cap.max_inline_data = INLINE_SIZE;
	if (env->hooks.create_qp)
		env->hooks.create_qp(env->hooks.context, &link->info, &attr);
	link->pub.qp = ibv_create_qp_ex(port->context, &attr);
	if (!link->pub.qp && !env->wiring_only && errno == EINVAL) {
		attr.cap.max_inline_data = 0;
		link->pub.qp = ibv_create_qp_ex(port->context, &attr);
	}
	link->inline_size = attr.cap.max_inline_data;
	link->info.qp = link->pub.qp;
	if (!link->pub.qp)
		return fail_pinning("cannot make QP %u on %s", link->info.index,
				    device_name(port->context));
	return modify(link, &init, IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS);
}

int qp_prepare(struct link *link)
{
	const struct cep_job_hooks *hooks = &conn_env(link->conn)->hooks;
	int len;

	if (link->prepared)
		return 0;
	link->info.qp = link->pub.qp;
	len = link->conn->manager->ops->link_prepare(link);
	if (len)
		return len;
	len = hooks->prepare ? hooks->prepare(hooks->context, &link->info, link->data) : 0;
	if (len < 0 || len > CEP_JOB_DATA_MAX)
		return fail(len < 0 ? len : -EMSGSIZE, "the prepare hook returned %d", len);
	link->data_len = len;
	link->prepared = true;
	return 0;
}

/* The timeout is 4.096 us times two to the power of the code. */
static uint8_t ack_timeout_code(int ms)
{
	uint8_t code = 1;

	while (4096ULL << code < ms * 1000000ULL)
		code++;
	return code;
}

int qp_connect(struct link *link, const struct cep_job_route *route)
{
	const struct settings *settings = &conn_env(link->conn)->settings;
	struct ibv_qp_attr rtr = {
		.qp_state = IBV_QPS_RTR, .ah_attr = route->ah, .path_mtu = route->mtu,
		.dest_qp_num = route->remote_qpn, .rq_psn = route->recv_psn,
		.max_dest_rd_atomic = route->responder_resources,
		.min_rnr_timer = settings->rnr_timer,
	};
	struct ibv_qp_attr rts = {
		.qp_state = IBV_QPS_RTS, .sq_psn = route->send_psn,
		.timeout = ack_timeout_code(settings->ack_timeout),
		.retry_cnt = settings->retry_count, .rnr_retry = settings->rnr_retry,
		.max_rd_atomic = route->initiator_depth,
	};
	enum ibv_qp_type type = link->pub.qp->qp_type;
	int mask = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	int err;

	if (link->pub.sl != CEP_JOB_SL_AUTO)
		rtr.ah_attr.sl = link->pub.sl;
	if (type != IBV_QPT_XRC_SEND)
		mask |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	err = modify(link, &rtr, mask);
	if (err || type == IBV_QPT_XRC_RECV)
		return err;
	return modify(link, &rts, IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
				  IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC);
}

void qp_flush(struct link *link)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };

	ibv_modify_qp(link->pub.qp, &attr, IBV_QP_STATE);
}
