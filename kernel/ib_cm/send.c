// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The calls that move an ID on.
 *
 * The answer to a message may destroy the ID before the call that sent it has
 * returned. So a call writes the state that it is heading for first, and touches
 * the ID afterwards only if it has failed.
 */

#include "cm_priv.h"

/* Consumers pass wider values than the wire holds, and expect them to be cut. */
#define CM_24_BITS		GENMASK(23, 0)
#define CM_QP_RETRIES_MASK	GENMASK(2, 0)
#define CM_FAILOVER_MASK	GENMASK(1, 0)
#define CM_RETRIES_MAX		15

/* About 69 s: what rdma_cm asks for on kernels where it chooses. */
#define CM_PREPARED_MRA_CODE	24

struct cm_step {
	struct ib_cm_id *id;
	struct ib_cep *cep;
	enum ib_cm_state from, to;
};

static struct cm_step cm_begin(struct ib_cm_id *id, enum ib_cm_state to)
{
	struct cm_step step = { id, to_cm_id(id)->cep, READ_ONCE(id->state), to };

	WRITE_ONCE(id->state, to);
	return step;
}

static int cm_finish(const struct cm_step *step, int err)
{
	if (likely(!err))
		return 0;
	cmpxchg(&step->id->state, step->to, step->from);
	return cm_errno(err);
}

/* A length means nothing without a pointer. */
static size_t cm_len(const void *data, u8 len)
{
	return data ? len : 0;
}

static int cm_set_info(struct cep_answer_param *answer, const void *info, u8 len)
{
	if (!info)
		return 0;
	if (len > sizeof(answer->info))
		return -EINVAL;
	memcpy(answer->info, info, len);
	answer->info_len = len;
	return 0;
}

static struct cep_ece cm_ece(const struct rdma_ucm_ece *ece)
{
	return (struct cep_ece){ ece->vendor_id & CM_24_BITS, ece->attr_mod };
}

static u32 cm_conn_flags(bool srq, bool flow_control)
{
	return (srq ? CEP_CONN_SRQ : 0) | (flow_control ? 0 : CEP_CONN_NO_FLOW_CONTROL);
}

static void cm_fill_path(struct cep_path *path, const struct ib_cm_id *id,
			 const struct sa_path_rec *rec, const struct ib_gid_attr *sgid_attr)
{
	ib_cep_path_from_rec(path, rec);
	if (rec->mtu == OPA_MTU_8192 || rec->mtu == OPA_MTU_10240)
		path->mtu = opa_mtu_enum_to_int((enum opa_mtu)rec->mtu);
	path->device = ib_cep_device_id(sgid_attr ? sgid_attr->device : id->device);
}

static u32 cm_dlid_of(struct sa_path_rec *path)
{
	return path ? be32_to_cpu(sa_path_get_dlid(path)) : 0;
}

static int cm_set_paths(struct ib_cm_id *id, const struct ib_cm_req_param *req)
{
	struct ib_cep *cep = to_cm_id(id)->cep;
	struct cep_path_param param = {
		.service_id = be64_to_cpu(req->service_id),
		.remote_cm_qpn = id->remote_cm_qpn & CM_24_BITS,
	};
	int err;

	cm_fill_path(&param.path, id, req->primary_path, req->ppath_sgid_attr);
	param.inbound_lid = cm_dlid_of(cep_inbound_path(req));
	param.outbound_lid = cm_dlid_of(cep_outbound_path(req));
	err = ib_cep_set_path(cep, &param, req->ppath_sgid_attr);
	if (err)
		return err;
	id->service_id = req->service_id;
	if (!req->alternate_path)
		return 0;

	param = (struct cep_path_param){};
	cm_fill_path(&param.path, id, req->alternate_path, req->ppath_sgid_attr);
	return ib_cep_set_alternate(cep, &param, NULL, 0);
}

static int cm_transport(enum ib_qp_type qp_type)
{
	switch (qp_type) {
	case IB_QPT_RC:
		return CEP_TRANSPORT_RC;
	case IB_QPT_UC:
		return CEP_TRANSPORT_UC;
	case IB_QPT_XRC_INI:
		return CEP_TRANSPORT_XRC;
	default:
		return -EINVAL;
	}
}

static bool cm_req_is_valid(const struct ib_cm_req_param *req)
{
	const struct sa_path_rec *primary = req->primary_path, *alternate = req->alternate_path;

	return primary && cm_transport(req->qp_type) >= 0 &&
	       cm_len(req->private_data, req->private_data_len) <= IB_CM_REQ_PRIVATE_DATA_SIZE &&
	       (!alternate || (alternate->pkey == primary->pkey && alternate->mtu == primary->mtu));
}

int ib_send_cm_req(struct ib_cm_id *cm_id, struct ib_cm_req_param *param)
{
	struct cep_conn_param conn = {
		.flags = cm_conn_flags(param->srq, param->flow_control),
		.zero = CEP_ZERO_PSN | CEP_ZERO_RESPONDER_RESOURCES | CEP_ZERO_INITIATOR_DEPTH |
			CEP_ZERO_RETRY_COUNT | CEP_ZERO_RNR_RETRY_COUNT | CEP_ZERO_CM_RETRIES,
		.qpn = param->qp_num & CM_24_BITS,
		.psn = param->starting_psn & CM_24_BITS,
		.ece = cm_ece(&param->ece),
		.remote_response_us = cm_code_to_us(param->remote_cm_response_timeout),
		.local_response_us = cm_code_to_us(param->local_cm_response_timeout),
		.transport = cm_transport(param->qp_type),
		.responder_resources = param->responder_resources,
		.initiator_depth = param->initiator_depth,
		.retry_count = param->retry_count & CM_QP_RETRIES_MASK,
		.rnr_retry_count = param->rnr_retry_count & CM_QP_RETRIES_MASK,
		.cm_retries = min_t(u8, param->max_cm_retries, CM_RETRIES_MAX),
	};
	size_t len = cm_len(param->private_data, param->private_data_len);
	struct cm_step step;
	int err;

	if (!cm_req_is_valid(param))
		return -EINVAL;
	err = cm_set_paths(cm_id, param);
	if (err)
		return cm_errno(err);

	step = cm_begin(cm_id, IB_CM_REQ_SENT);
	return cm_finish(&step, ib_cep_connect(step.cep, &conn, param->private_data, len));
}
EXPORT_SYMBOL(ib_send_cm_req);

int ib_send_cm_rep(struct ib_cm_id *cm_id, struct ib_cm_rep_param *param)
{
	struct cep_conn_param conn = {
		.flags = cm_conn_flags(param->srq, param->flow_control),
		.zero = CEP_ZERO_PSN | CEP_ZERO_RESPONDER_RESOURCES | CEP_ZERO_INITIATOR_DEPTH |
			CEP_ZERO_RNR_RETRY_COUNT,
		.qpn = param->qp_num & CM_24_BITS,
		.psn = param->starting_psn & CM_24_BITS,
		.ece = cm_ece(&param->ece),
		.responder_resources = param->responder_resources,
		.initiator_depth = param->initiator_depth,
		.rnr_retry_count = param->rnr_retry_count & CM_QP_RETRIES_MASK,
		.failover = param->failover_accepted & CM_FAILOVER_MASK,
	};
	size_t len = cm_len(param->private_data, param->private_data_len);
	struct cm_step step = cm_begin(cm_id, IB_CM_REP_SENT);

	cm_claim_request(to_cm_id(cm_id));
	return cm_finish(&step, ib_cep_accept(step.cep, &conn, param->private_data, len));
}
EXPORT_SYMBOL(ib_send_cm_rep);

int ib_send_cm_rtu(struct ib_cm_id *cm_id, const void *private_data, u8 private_data_len)
{
	size_t len = cm_len(private_data, private_data_len);
	struct cm_step step = cm_begin(cm_id, IB_CM_ESTABLISHED);

	return cm_finish(&step, ib_cep_confirm(step.cep, private_data, len));
}
EXPORT_SYMBOL(ib_send_cm_rtu);

static int cm_delay(struct ib_cm_id *id, u64 time, const void *data, size_t len)
{
	bool passive = READ_ONCE(id->state) == IB_CM_REQ_RCVD;
	struct cm_step step = cm_begin(id, passive ? IB_CM_MRA_REQ_SENT : IB_CM_MRA_REP_SENT);

	return cm_finish(&step, ib_cep_delay(step.cep, time, data, len));
}

/* Later kernels have only the delayed MRA, and have dropped its flag from the header. */
#ifdef IB_CM_MRA_FLAG_DELAY
int ib_send_cm_mra(struct ib_cm_id *cm_id, u8 service_timeout, const void *private_data,
		   u8 private_data_len)
{
	u64 time = cm_code_to_us(service_timeout & CM_TIME_CODE_MAX);

	if (service_timeout & IB_CM_MRA_FLAG_DELAY)
		time |= CEP_DELAY_ON_REPEAT;
	return cm_delay(cm_id, time, private_data, cm_len(private_data, private_data_len));
}
EXPORT_SYMBOL(ib_send_cm_mra);
#else
int ib_prepare_cm_mra(struct ib_cm_id *cm_id)
{
	return cm_delay(cm_id, cm_code_to_us(CM_PREPARED_MRA_CODE) | CEP_DELAY_ON_REPEAT, NULL, 0);
}
EXPORT_SYMBOL(ib_prepare_cm_mra);
#endif

int ib_send_cm_rej(struct ib_cm_id *cm_id, enum ib_cm_rej_reason reason, void *ari, u8 ari_length,
		   const void *private_data, u8 private_data_len)
{
	enum ib_cm_state state = READ_ONCE(cm_id->state);
	bool accepted = state == IB_CM_REP_SENT || state == IB_CM_MRA_REP_RCVD;
	size_t len = cm_len(private_data, private_data_len);
	struct cep_answer_param answer = { .reason = reason };
	struct cm_step step;

	if (cm_set_info(&answer, ari, ari_length))
		return -EINVAL;
	cm_claim_request(to_cm_id(cm_id));
	step = cm_begin(cm_id, accepted ? IB_CM_TIMEWAIT : IB_CM_IDLE);
	return cm_finish(&step, ib_cep_reject(step.cep, &answer, private_data, len));
}
EXPORT_SYMBOL(ib_send_cm_rej);

int ib_send_cm_dreq(struct ib_cm_id *cm_id, const void *private_data, u8 private_data_len)
{
	size_t len = cm_len(private_data, private_data_len);
	struct cm_step step = cm_begin(cm_id, IB_CM_DREQ_SENT);

	return cm_finish(&step, ib_cep_disconnect(step.cep, CEP_DISCONNECT_ASK, private_data, len));
}
EXPORT_SYMBOL(ib_send_cm_dreq);

int ib_send_cm_drep(struct ib_cm_id *cm_id, const void *private_data, u8 private_data_len)
{
	size_t len = cm_len(private_data, private_data_len);
	struct cm_step step = cm_begin(cm_id, IB_CM_TIMEWAIT);

	return cm_finish(&step,
			 ib_cep_disconnect(step.cep, CEP_DISCONNECT_ANSWER, private_data, len));
}
EXPORT_SYMBOL(ib_send_cm_drep);

int ib_cm_notify(struct ib_cm_id *cm_id, enum ib_event_type event)
{
	struct cm_step step;
	int err;

	switch (event) {
	case IB_EVENT_COMM_EST:
		step = cm_begin(cm_id, IB_CM_ESTABLISHED);
		return cm_finish(&step, ib_cep_establish(step.cep));
	case IB_EVENT_PATH_MIG:
		err = ib_cep_migrated(to_cm_id(cm_id)->cep, NULL);
		if (!err)
			cm_id->lap_state = IB_CM_LAP_IDLE;
		return cm_errno(err);
	default:
		return -EINVAL;
	}
}
EXPORT_SYMBOL(ib_cm_notify);

int ib_send_cm_sidr_req(struct ib_cm_id *cm_id, struct ib_cm_sidr_req_param *param)
{
	size_t len = cm_len(param->private_data, param->private_data_len);
	struct ib_cm_req_param route = {
		.primary_path = param->path,
		.ppath_sgid_attr = param->sgid_attr,
		.service_id = param->service_id,
	};
	struct cep_query_param query = {
		.zero = CEP_ZERO_CM_RETRIES,
		.timeout_us = (u64)param->timeout_ms * USEC_PER_MSEC * (param->max_cm_retries + 1),
		.cm_retries = min_t(u8, param->max_cm_retries, CM_RETRIES_MAX),
	};
	struct cm_step step;
	int err;

	if (!param->path || len > IB_CM_SIDR_REQ_PRIVATE_DATA_SIZE)
		return -EINVAL;
	err = cm_set_paths(cm_id, &route);
	if (err)
		return cm_errno(err);

	step = cm_begin(cm_id, IB_CM_SIDR_REQ_SENT);
	return cm_finish(&step, ib_cep_sidr_query(step.cep, &query, param->private_data, len));
}
EXPORT_SYMBOL(ib_send_cm_sidr_req);

int ib_send_cm_sidr_rep(struct ib_cm_id *cm_id, struct ib_cm_sidr_rep_param *param)
{
	size_t len = cm_len(param->private_data, param->private_data_len);
	struct cep_answer_param answer = {
		.reason = (u8)param->status,
		.qpn = param->qp_num & CM_24_BITS,
		.qkey = param->qkey,
		.ece = cm_ece(&param->ece),
	};
	struct cm_step step;

	if (cm_set_info(&answer, param->info, param->info_length))
		return -EINVAL;
	step = cm_begin(cm_id, IB_CM_IDLE);
	return cm_finish(&step, ib_cep_sidr_respond(step.cep, &answer, param->private_data, len));
}
EXPORT_SYMBOL(ib_send_cm_sidr_rep);
