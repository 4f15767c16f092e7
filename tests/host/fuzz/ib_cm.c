// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A consumer of <rdma/ib_cm.h>. Like rdma_cm, it destroys its IDs before their device goes. */
#include "fuzz.h"
#include "protocol/ip.h"

static enum cep_state state_of(const struct ib_cm_id *id)
{
	switch (id->state) {
	case IB_CM_IDLE:
		return CEP_STATE_IDLE;
	case IB_CM_REQ_RCVD:
	case IB_CM_MRA_REQ_SENT:
		return CEP_STATE_REQ_RCVD;
	case IB_CM_REP_SENT:
	case IB_CM_MRA_REP_RCVD:
		return CEP_STATE_REP_SENT;
	case IB_CM_REP_RCVD:
	case IB_CM_MRA_REP_SENT:
		return CEP_STATE_REP_RCVD;
	case IB_CM_ESTABLISHED:
		return CEP_STATE_ESTABLISHED;
	case IB_CM_DREQ_RCVD:
		return CEP_STATE_DREQ_RCVD;
	case IB_CM_SIDR_REQ_RCVD:
		return CEP_STATE_SIDR_REQ_RCVD;
	default:
		return CEP_STATE_REQ_SENT;
	}
}

static int handle_event(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	struct host *host = container_of(to_shim_device(id->device)->owner, struct host, node);
	struct endpoint *endpoint = id->context;
	bool destroy;

	check(!endpoint || !endpoint->died_at);
	if (event->event == IB_CM_REQ_RECEIVED || event->event == IB_CM_SIDR_REQ_RECEIVED) {
		endpoint = endpoint_adopt(&host->consumers[CONSUMER_IB_CM], endpoint);
		if (!endpoint)
			return -ENOMEM;
		endpoint->id = id;
		id->context = endpoint;
	}
	check(endpoint && endpoint->id == id && !endpoint->in_callback);
	endpoint->in_callback = true;
	destroy = endpoint_react(endpoint, state_of(id));
	check(!endpoint->died_at);
	endpoint->in_callback = false;
	if (!destroy || endpoint->users || endpoint->dying)
		return 0;
	endpoint_mark_dead(endpoint);
	return shim_chance(50) ? -ENOMEM : -ECONNRESET;
}

static int cm_create(struct endpoint *endpoint, struct input *in)
{
	struct ib_device *device = &endpoint->consumer->host->node.device->ib;
	struct ib_cm_id *id = ib_create_cm_id(device, handle_event, endpoint);

	if (!IS_ERR(id))
		endpoint->id = id;
	return PTR_ERR_OR_ZERO(id);
}

static void cm_destroy(struct endpoint *endpoint)
{
	ib_destroy_cm_id(endpoint->id);
}

static struct sa_path_rec *path_record(struct sa_path_rec *rec, const struct host *host, u32 port,
				       u8 variant)
{
	const struct cep_path *path = &host->paths[port - 1];

	*rec = (struct sa_path_rec){
		.rec_type = host->node.link == CEP_LINK_OPA ? SA_PATH_REC_TYPE_OPA : SA_PATH_REC_TYPE_IB,
		.pkey = cpu_to_be16(IB_DEFAULT_PKEY_FULL),
		.mtu = variant & 8 ? IB_MTU_4096 : IB_MTU_1024,
		.hop_limit = variant & 16 ? IPDEFTTL : 0,
		.flow_label = cpu_to_be32(variant & 32),
		.packet_life_time = variant & 64 ? 16 : 8,
	};
	memcpy(&rec->sgid, path->sgid, sizeof(rec->sgid));
	memcpy(&rec->dgid, path->dgid, sizeof(rec->dgid));
	if (world.roce) {
		rec->rec_type = host->node.link == CEP_LINK_ROCE_V1 ? SA_PATH_REC_TYPE_ROCE_V1 :
								      SA_PATH_REC_TYPE_ROCE_V2;
		ether_addr_copy(rec->roce.dmac, host->peer->node.netdev->dev_addr);
	} else {
		sa_path_set_slid(rec, path->slid);
		sa_path_set_dlid(rec, path->dlid);
	}
	if (variant >= 240)
		((u8 *)rec)[shim_random(offsetof(struct sa_path_rec, rec_type))] = shim_random(256);
	return rec;
}

static int send_req(struct endpoint *endpoint, struct call *call, struct sa_path_rec *primary,
		    const struct ib_gid_attr *source)
{
	static const u8 qp_types[] = { IB_QPT_RC, IB_QPT_UC, IB_QPT_UD, IB_QPT_XRC_INI };
	const struct cep_conn_param *conn = &call->param.conn;
	struct sa_path_rec alternate;
	struct ib_cm_req_param req = {
		.primary_path = primary,
		.ppath_sgid_attr = source,
		.service_id = cpu_to_be64(endpoint->service_id),
		.qp_num = conn->qpn,
		.qp_type = qp_types[conn->transport % ARRAY_SIZE(qp_types)],
		.starting_psn = conn->psn,
		.private_data = call->data,
		.private_data_len = call->len,
		.responder_resources = conn->responder_resources,
		.initiator_depth = conn->initiator_depth,
		.remote_cm_response_timeout = conn->timeout_us ? 12 : 20,
		.local_cm_response_timeout = conn->timeout_us ? 12 : 20,
		.retry_count = conn->retry_count,
		.max_cm_retries = conn->cm_retries ?: 15,
		.srq = conn->flags & CEP_CONN_SRQ,
	};

	if (call->variant & 2 && !world.roce)
		req.alternate_path = path_record(&alternate, endpoint->consumer->host, 2, call->variant);
	if (call->variant & 4 && !world.roce) {
		req.primary_path_inbound = primary;
		req.primary_path_outbound = primary;
	}
	return ib_send_cm_req(endpoint->id, &req);
}

static int send_request(struct endpoint *endpoint, struct call *call)
{
	struct ib_cm_id *id = endpoint->id;
	const struct ib_gid_attr *source;
	struct sa_path_rec rec;
	int err;

	path_record(&rec, endpoint->consumer->host, 1, call->variant);
	source = rdma_find_gid_by_port(id->device, &rec.sgid, sa_conv_pathrec_to_gid_type(&rec), 1, NULL);
	if (IS_ERR(source))
		source = NULL;
	if (cep_service_is_ip(endpoint->service_id) && call->len != 4) {
		cep_ip_header_write(call->data, rec.sgid.raw, rec.dgid.raw, 50000);
		call->len = max_t(u8, call->len, CEP_IP_HEADER_SIZE);
	}
	if (call->op == CEP_OP_CONNECT)
		err = send_req(endpoint, call, &rec, source);
	else
		err = ib_send_cm_sidr_req(id, &(struct ib_cm_sidr_req_param){
			&rec, source, cpu_to_be64(endpoint->service_id), 10, call->data, call->len, 3
		});
	if (source)
		rdma_put_gid_attr(source);
	return err;
}

static int cm_call(struct endpoint *endpoint, struct call *call)
{
	struct cep_answer_param *answer = &call->param.answer;
	const struct cep_conn_param *conn = &call->param.conn;
	void *info = answer->info_len ? call->data : NULL;
	struct ib_cm_id *id = endpoint->id;

	call->compound = true;
	switch (call->op) {
	case CEP_OP_LISTEN:
		return ib_cm_listen(id, cpu_to_be64(call->param.listen.local.service_id));
	case CEP_OP_CONNECT:
	case CEP_OP_SIDR_QUERY:
		return send_request(endpoint, call);
	case CEP_OP_ACCEPT:
		return ib_send_cm_rep(id, &(struct ib_cm_rep_param){
			conn->qpn, conn->psn, call->data, call->len, conn->responder_resources,
			conn->initiator_depth, conn->failover
		});
	case CEP_OP_CONFIRM:
		return ib_send_cm_rtu(id, call->data, call->len);
	case CEP_OP_REJECT:
	case CEP_OP_CANCEL:
		return ib_send_cm_rej(id, answer->reason, info, answer->info_len, call->data, call->len);
	case CEP_OP_DELAY:
		return ib_send_cm_mra(id, call->variant, call->data, call->len);
	case CEP_OP_DISCONNECT:
		if (id->state == IB_CM_DREQ_RCVD || call->value == CEP_DISCONNECT_ANSWER)
			return ib_send_cm_drep(id, call->data, call->len);
		return ib_send_cm_dreq(id, call->data, call->len);
	case CEP_OP_SIDR_RESPOND:
		return ib_send_cm_sidr_rep(id, &(struct ib_cm_sidr_rep_param){
			answer->qpn, answer->qkey, answer->reason, info, answer->info_len, call->data,
			call->len
		});
	case CEP_OP_ESTABLISH:
		return ib_cm_notify(id, IB_EVENT_COMM_EST);
	case CEP_OP_MIGRATED:
		return ib_cm_notify(id, IB_EVENT_PATH_MIG);
	case CEP_OP_DISCARD:
		return ib_cm_notify(id, IB_EVENT_QP_FATAL);
	default:
		return 0;
	}
}

static int cm_describe(struct endpoint *endpoint, struct cep_event *now)
{
	now->state = state_of(endpoint->id);
	return 0;
}

static void cm_inspect(struct endpoint *endpoint, struct input *in)
{
	char page[PAGE_SIZE];
	int mask;

	for (int state = IB_QPS_INIT; state <= IB_QPS_RTS; state++)
		if (!ib_cm_init_qp_attr(endpoint->id, &(struct ib_qp_attr){ state }, &mask))
			check(mask & IB_QP_STATE);
	check(*ibcm_reject_msg((s8)next_byte(in) / 2));
	shim_port_show(to_shim_port(endpoint->id->device, 1), "cm_tx_msgs", "req", page);
}

void step_share_listener(struct input *in)
{
	struct host *host = pick_host(in);
	u64 service_id = pick_service(in, 0);
	struct endpoint *endpoint;
	struct ib_cm_id *id;

	if (!host->plugged)
		return;
	endpoint = endpoint_add(&host->consumers[CONSUMER_IB_CM], 0);
	if (!endpoint)
		return;
	host->device_users++;
	if (one_in(in, 2))
		shim_process_enter(host->consumers[CONSUMER_PROGRAM].process);
	id = ib_cm_insert_listen(&host->node.device->ib, handle_event, cpu_to_be64(service_id));
	shim_process_enter(NULL);
	if (IS_ERR(id)) {
		endpoint_mark_dead(endpoint);
	} else {
		endpoint->id = id;
		endpoint->shared = true;
		host->service_id = service_id;
	}
	endpoint_put(endpoint);
	host->device_users--;
	wake_up_var(host);
}

const struct interface ib_cm_interface = {
	.create = cm_create,
	.destroy = cm_destroy,
	.call = cm_call,
	.describe = cm_describe,
	.inspect = cm_inspect,
};
