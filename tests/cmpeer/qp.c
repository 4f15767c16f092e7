// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Tries the CM's QP attributes on a kernel QP, which carries no data. */
#include "cmpeer.h"

static const char *const state_names[] = { "init", "rtr", "rts", NULL };
static const enum ib_qp_state states[] = { IB_QPS_INIT, IB_QPS_RTR, IB_QPS_RTS };

void cmpeer_free_qp(struct cmpeer_endpoint *ep)
{
	if (!IS_ERR_OR_NULL(ep->qp))
		ib_destroy_qp(ep->qp);
	if (!IS_ERR_OR_NULL(ep->cq))
		ib_free_cq(ep->cq);
	if (!IS_ERR_OR_NULL(ep->pd))
		ib_dealloc_pd(ep->pd);
	ep->qp = NULL;
	ep->cq = NULL;
	ep->pd = NULL;
}

static int create_qp(struct cmpeer_endpoint *ep)
{
	struct ib_qp_init_attr init = {
		.qp_type = ep->qp_type,
		.cap = { .max_send_wr = 1, .max_recv_wr = 1 },
	};

	ep->pd = ib_alloc_pd(ep->cm_id->device, 0);
	if (IS_ERR(ep->pd))
		return PTR_ERR(ep->pd);
	ep->cq = ib_alloc_cq(ep->cm_id->device, NULL, 2, 0, IB_POLL_WORKQUEUE);
	if (IS_ERR(ep->cq))
		return PTR_ERR(ep->cq);
	init.send_cq = ep->cq;
	init.recv_cq = ep->cq;
	ep->qp = ib_create_qp(ep->pd, &init);
	return PTR_ERR_OR_ZERO(ep->qp);
}

static void add_address(struct cmpeer_line *line, const char *prefix,
			const struct rdma_ah_attr *ah)
{
	cmpeer_line_add(line, " %sdlid=%u %spath_bits=%u %ssl=%u %sgrh=%u",
			prefix, rdma_ah_get_dlid(ah),
			prefix, rdma_ah_get_path_bits(ah),
			prefix, ah->sl, prefix, ah->ah_flags & IB_AH_GRH);
}

static void report(u32 id, const struct ib_qp_attr *attr, int mask)
{
	struct cmpeer_line *line = cmpeer_line_start("QP", id);

	cmpeer_line_add(line, " mask=%#x", mask);
	if (mask & IB_QP_PORT)
		cmpeer_line_add(line, " port=%u pkey_index=%u access=%#x",
				attr->port_num, attr->pkey_index,
				attr->qp_access_flags);
	if (mask & IB_QP_AV) {
		cmpeer_line_add(line, " dest_qpn=%u rq_psn=%u mtu=%u",
				attr->dest_qp_num, attr->rq_psn, attr->path_mtu);
		add_address(line, "", &attr->ah_attr);
	}
	if (mask & IB_QP_SQ_PSN)
		cmpeer_line_add(line, " sq_psn=%u", attr->sq_psn);
	if (mask & IB_QP_TIMEOUT)
		cmpeer_line_add(line, " timeout=%u", attr->timeout);
	if (mask & IB_QP_ALT_PATH) {
		cmpeer_line_add(line, " alt_port=%u", attr->alt_port_num);
		add_address(line, "alt_", &attr->alt_ah_attr);
	}
	cmpeer_line_end(line);
}

int cmpeer_cmd_modify_qp(struct args *args)
{
	struct cmpeer_endpoint *ep = cmpeer_args_endpoint(args);
	struct ib_qp_attr attr = {
		.qp_state = states[args_choice(args, "state", 0, state_names)],
	};
	int mask, ret;

	if (!ep)
		return -ENOENT;
	ret = args_end(args) ?: ib_cm_init_qp_attr(ep->cm_id, &attr, &mask);
	if (ret)
		return ret;

	ret = ep->qp ? 0 : create_qp(ep);
	if (ret) {
		cmpeer_free_qp(ep);
		return ret;
	}
	ret = ib_modify_qp(ep->qp, &attr, mask);
	if (!ret)
		report(ep->id, &attr, mask);
	return ret;
}
