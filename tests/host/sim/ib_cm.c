// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A consumer of <rdma/ib_cm.h>. Its events are retold as a CEP's, so that one set of checks serves. */
#include "sim.h"

static const struct {
	u8 type;
	u8 error;
	bool final;
} meanings[] = {
	[IB_CM_REQ_ERROR]		= { CEP_EVENT_FAILED, ETIMEDOUT, true },
	[IB_CM_REQ_RECEIVED]		= { CEP_EVENT_REQUEST },
	[IB_CM_REP_ERROR]		= { CEP_EVENT_FAILED, ETIMEDOUT, true },
	[IB_CM_REP_RECEIVED]		= { CEP_EVENT_REPLY },
	[IB_CM_RTU_RECEIVED]		= { CEP_EVENT_ESTABLISHED },
	[IB_CM_USER_ESTABLISHED]	= { CEP_EVENT_ESTABLISHED },
	[IB_CM_DREQ_ERROR]		= { CEP_EVENT_DISCONNECTED, ETIMEDOUT },
	[IB_CM_DREQ_RECEIVED]		= { CEP_EVENT_DISCONNECT_REQUEST },
	[IB_CM_DREP_RECEIVED]		= { CEP_EVENT_DISCONNECTED },
	[IB_CM_TIMEWAIT_EXIT]		= { CEP_EVENT_CLOSED, 0, true },
	[IB_CM_MRA_RECEIVED]		= { CEP_EVENT_DELAYED },
	[IB_CM_REJ_RECEIVED]		= { CEP_EVENT_REJECTED, ECONNREFUSED },
	[IB_CM_SIDR_REQ_ERROR]		= { CEP_EVENT_FAILED, ETIMEDOUT, true },
	[IB_CM_SIDR_REQ_RECEIVED]	= { CEP_EVENT_SIDR_REQUEST },
	[IB_CM_SIDR_REP_RECEIVED]	= { CEP_EVENT_SIDR_REPLY, 0, true },
};

static int handle(struct ib_cm_id *cm_id, const struct ib_cm_event *report)
{
	struct cep_event event = {
		.type = meanings[report->event].type,
		.status = -meanings[report->event].error,
		.flags = meanings[report->event].final ? CEP_EVENT_FINAL : 0,
	};
	struct end *end = cm_id->context;

	if (event.type == CEP_EVENT_REQUEST || event.type == CEP_EVENT_SIDR_REQUEST) {
		end = end_by_id(be32_to_cpu(cm_id->local_id));
		require(end && !end->handle, end, "a request is shown that no message has made");
		end->cm_id = cm_id;
		cm_id->context = end;
	}
	if (event.type == CEP_EVENT_REQUEST) {
		event.qp.responder_resources = report->param.req_rcvd.responder_resources;
		event.qp.initiator_depth = report->param.req_rcvd.initiator_depth;
	} else if (event.type == CEP_EVENT_SIDR_REPLY) {
		event.status = report->param.sidr_rep_rcvd.status ? -ECONNREFUSED : 0;
		event.qp.remote_qpn = report->param.sidr_rep_rcvd.qpn;
	}
	if (report->private_data)
		memcpy(event.private_data, report->private_data, sizeof(end->number));
	take_event(end, &event);
	return end->verdict;
}

static struct ib_cm_id *create_id(struct node *node, struct end *end)
{
	struct ib_cm_id *cm_id = ib_create_cm_id(&node->host.device->ib, handle, end);

	require(!IS_ERR(cm_id) || world.faulty, end, "no ID can be had");
	return IS_ERR(cm_id) ? NULL : cm_id;
}

/* The caller uses the device until the ID has sent its request. */
static int create(struct end *end)
{
	end->cm_id = create_id(end->node, end);
	return end->cm_id ? 0 : -ENOMEM;
}

static void start_listening(struct node *node)
{
	node->cm_listener = create_id(node, NULL);
	require((node->cm_listener && !ib_cm_listen(node->cm_listener, cpu_to_be64(SERVICE_IB_CM))) ||
		world.faulty, NULL, "a listen fails");
}

static void stop_listening(struct node *node)
{
	if (node->cm_listener)
		ib_destroy_cm_id(node->cm_listener);
	node->cm_listener = NULL;
}

/* As rdma_cm or the subnet administrator would give it. */
static struct sa_path_rec record_of(const struct end *end, u32 port)
{
	const struct net_device *next_hop = end->remote->host.netdev;
	struct cep_path path = path_of(end, port);
	struct sa_path_rec record = {
		.rec_type = next_hop ? SA_PATH_REC_TYPE_ROCE_V2 : SA_PATH_REC_TYPE_IB,
		.pkey = cpu_to_be16(IB_DEFAULT_PKEY_FULL),
		.mtu = end->node->mtu,
		.packet_life_time = world.packet_life,
	};

	memcpy(&record.sgid, path.sgid, sizeof(record.sgid));
	memcpy(&record.dgid, path.dgid, sizeof(record.dgid));
	if (next_hop) {
		record.hop_limit = IPDEFTTL;
		record.flow_label = cpu_to_be32(end->number);
		ether_addr_copy(record.roce.dmac, next_hop->dev_addr);
	} else {
		sa_path_set_slid(&record, path.slid);
		sa_path_set_dlid(&record, path.dlid);
	}
	return record;
}

static int send_req(struct end *end, struct sa_path_rec *path, const struct ib_gid_attr *source)
{
	static const u8 qp_types[] = {
		[CEP_TRANSPORT_RC] = IB_QPT_RC,
		[CEP_TRANSPORT_UC] = IB_QPT_UC,
		[CEP_TRANSPORT_XRC] = IB_QPT_XRC_INI,
	};
	struct sa_path_rec alternate = record_of(end, SHIM_PORTS);
	const struct cep_conn_param *param = &end->param;

	return ib_send_cm_req(end->cm_id, &(struct ib_cm_req_param){
		.primary_path = path,
		.alternate_path = end->alternate ? &alternate : NULL,
		.ppath_sgid_attr = source,
		.service_id = cpu_to_be64(end->service_id),
		.qp_num = param->qpn,
		.qp_type = qp_types[param->transport],
		.starting_psn = end->number,
		.private_data = &end->number,
		.private_data_len = sizeof(end->number),
		.responder_resources = param->responder_resources,
		.initiator_depth = param->initiator_depth,
		.remote_cm_response_timeout = cep_us_to_code(param->remote_response_us),
		.local_cm_response_timeout = cep_us_to_code(param->remote_response_us),
		.retry_count = param->retry_count,
		.rnr_retry_count = param->rnr_retry_count,
		.max_cm_retries = param->cm_retries,
	});
}

static int send_sidr_req(struct end *end, struct sa_path_rec *path,
			 const struct ib_gid_attr *source)
{
	return ib_send_cm_sidr_req(end->cm_id, &(struct ib_cm_sidr_req_param){
		.path = path,
		.sgid_attr = source,
		.service_id = cpu_to_be64(end->service_id),
		.timeout_ms = end->param.remote_response_us / MS,
		.private_data = &end->number,
		.private_data_len = sizeof(end->number),
		.max_cm_retries = end->param.cm_retries,
	});
}

static int send_request(struct end *end)
{
	struct sa_path_rec path = record_of(end, end->port);
	const struct ib_gid_attr *source;
	int err;

	source = rdma_find_gid_by_port(end->cm_id->device, &path.sgid,
				       sa_conv_pathrec_to_gid_type(&path), end->port, NULL);
	if (IS_ERR(source))
		return PTR_ERR(source);
	err = end->query ? send_sidr_req(end, &path, source) : send_req(end, &path, source);
	rdma_put_gid_attr(source);
	return err;
}

static int send_rep(struct end *end)
{
	return ib_send_cm_rep(end->cm_id, &(struct ib_cm_rep_param){
		.qp_num = end->param.qpn,
		.starting_psn = end->number,
		.private_data = &end->number,
		.private_data_len = sizeof(end->number),
		.responder_resources = end->param.responder_resources,
		.initiator_depth = end->param.initiator_depth,
		.rnr_retry_count = end->param.rnr_retry_count,
	});
}

static int notify(struct end *end, enum ib_event_type event)
{
	int err;

	shim_interrupt_enter();
	err = ib_cm_notify(end->cm_id, event);
	shim_interrupt_exit();
	return err;
}

static int call(struct end *end, enum call call, u64 value)
{
	struct ib_cm_id *cm_id = end->cm_id;

	switch (call) {
	case CALL_CONNECT:
	case CALL_SIDR_QUERY:
		return send_request(end);
	case CALL_ACCEPT:
		return send_rep(end);
	case CALL_CONFIRM:
		return ib_send_cm_rtu(cm_id, NULL, 0);
	case CALL_REJECT:
		return ib_send_cm_rej(cm_id, value ?: IB_CM_REJ_CONSUMER_DEFINED, NULL, 0, NULL, 0);
	case CALL_DELAY:
		return ib_send_cm_mra(cm_id, cep_us_to_code(value & ~CEP_DELAY_ON_REPEAT) |
				      (value & CEP_DELAY_ON_REPEAT ? IB_CM_MRA_FLAG_DELAY : 0), NULL, 0);
	case CALL_ESTABLISH:
		return notify(end, IB_EVENT_COMM_EST);
	case CALL_DISCONNECT:
		return ib_send_cm_dreq(cm_id, NULL, 0);
	case CALL_DISCONNECT_ANSWER:
		return ib_send_cm_drep(cm_id, NULL, 0);
	case CALL_SIDR_RESPOND:
		return ib_send_cm_sidr_rep(cm_id, &(struct ib_cm_sidr_rep_param){
			.qp_num = sidr_qpn(end->node), .status = value
		});
	case CALL_MIGRATED:
		return notify(end, IB_EVENT_PATH_MIG);
	default:
		/* A handler destroys its ID by what it returns. */
		if (end->in_callback == current)
			end->verdict = value ? -ENOMEM : -ECANCELED;
		else
			ib_destroy_cm_id(cm_id);
		return 0;
	}
}

static int init_qp_attr(struct end *end, struct ib_qp_attr *attr, int *mask)
{
	return ib_cm_init_qp_attr(end->cm_id, attr, mask);
}

const struct consumer ib_cm_consumer = {
	.calls = ~(u32)(BIT(CALL_RESOLVE) | BIT(CALL_DISCARD) | BIT(CALL_CANCEL) |
			BIT(CALL_SET_ALTERNATE) | BIT(CALL_ALTERNATE_RESPOND)),
	.create = create,
	.call = call,
	.init_qp_attr = init_qp_attr,
	.start_listening = start_listening,
	.stop_listening = stop_listening,
};
