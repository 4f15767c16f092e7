// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* One command for each call in <rdma/ib_cm.h>. */
#include "cmpeer.h"

#define MAX_QPN			0xffffff
#define DEFAULT_TIMEOUT		20	/* 4.3 s, as rdma_cm has it */
#define DEFAULT_RETRIES		15
#define DEFAULT_QKEY		0x11111111

struct private_data {
	u8 len;
	u8 bytes[IB_CM_RTU_PRIVATE_DATA_SIZE];
};

static const char *const qp_type_names[] = { "rc", "uc", "xrc", NULL };
static const enum ib_qp_type qp_types[] = { IB_QPT_RC, IB_QPT_UC, IB_QPT_XRC_INI };

static void args_data(struct args *args, struct private_data *data)
{
	data->len = args_hex(args, "data", data->bytes, sizeof(data->bytes));
}

/* Unless told otherwise, each endpoint makes up a QP number of its own. */
static u32 made_up_qpn(u32 id)
{
	return (0x100 + id) & MAX_QPN;
}

static u32 args_new_id(struct args *args)
{
	args_require(args, "id");
	return args_num(args, "id", 0, CMPEER_FIRST_INCOMING_ID - 1);
}

static __be64 args_service_id(struct args *args)
{
	u64 service_id = args_num(args, "service_id", 0, U64_MAX);

	args_require(args, "service_id");
	return cpu_to_be64(service_id);
}

/* Ends the arguments of a command that makes an endpoint, and makes it. */
static struct cmpeer_endpoint *args_create(struct args *args,
					   struct ib_device *device, u32 id)
{
	bool automatic = args_num(args, "auto", 0, 1);

	return args_end(args) ? ERR_PTR(-EINVAL) :
				cmpeer_create(device, id, automatic);
}

static int keep_if_ok(struct cmpeer_endpoint *ep, int ret)
{
	if (ret)
		cmpeer_destroy(ep);
	return ret;
}

static int cmd_listen(struct args *args)
{
	struct ib_device *device = cmpeer_args_device(args);
	__be64 service_id = args_service_id(args);
	struct cmpeer_endpoint *ep;

	if (!device)
		return -ENODEV;
	ep = args_create(args, device, args_new_id(args));
	if (IS_ERR(ep))
		return PTR_ERR(ep);
	return keep_if_ok(ep, ib_cm_listen(ep->cm_id, service_id));
}

static int cmd_connect(struct args *args)
{
	struct ib_device *device = cmpeer_args_device(args);
	u8 timeout = args_num(args, "timeout", DEFAULT_TIMEOUT, 31);
	struct sa_path_rec primary, alternate;
	u32 id = args_new_id(args);
	struct private_data data;
	struct ib_cm_req_param req = {
		.primary_path = &primary,
		.service_id = args_service_id(args),
		.qp_num = args_num(args, "qpn", made_up_qpn(id), MAX_QPN),
		.qp_type = qp_types[args_choice(args, "qp_type", 0, qp_type_names)],
		.private_data = data.bytes,
		.remote_cm_response_timeout = timeout,
		.local_cm_response_timeout = timeout,
		.max_cm_retries = args_num(args, "retries", DEFAULT_RETRIES, 15),
		.retry_count = 7,
		.rnr_retry_count = 7,
		.flow_control = 1,
	};
	struct cmpeer_endpoint *ep;

	if (!device)
		return -ENODEV;
	args_data(args, &data);
	req.private_data_len = data.len;
	if (!cmpeer_args_path(args, "", device, &primary))
		args_refuse(args, "dgid");
	if (cmpeer_args_path(args, "alt_", device, &alternate))
		req.alternate_path = &alternate;
	ep = args_create(args, device, id);
	if (IS_ERR(ep))
		return PTR_ERR(ep);

	ep->qp_type = req.qp_type;
	return keep_if_ok(ep, ib_send_cm_req(ep->cm_id, &req));
}

static int cmd_sidr(struct args *args)
{
	struct ib_device *device = cmpeer_args_device(args);
	struct private_data data;
	struct sa_path_rec path;
	struct ib_cm_sidr_req_param req = {
		.path = &path,
		.service_id = args_service_id(args),
		.timeout_ms = args_num(args, "timeout_ms", 4000, INT_MAX),
		.max_cm_retries = args_num(args, "retries", DEFAULT_RETRIES, 15),
		.private_data = data.bytes,
	};
	struct cmpeer_endpoint *ep;

	if (!device)
		return -ENODEV;
	args_data(args, &data);
	req.private_data_len = data.len;
	if (!cmpeer_args_path(args, "", device, &path))
		args_refuse(args, "dgid");
	ep = args_create(args, device, args_new_id(args));
	if (IS_ERR(ep))
		return PTR_ERR(ep);
	return keep_if_ok(ep, ib_send_cm_sidr_req(ep->cm_id, &req));
}

static int cmd_accept(struct args *args)
{
	struct cmpeer_endpoint *ep = cmpeer_args_endpoint(args);
	struct private_data data;
	struct ib_cm_rep_param rep = {
		.private_data = data.bytes,
		.failover_accepted = args_num(args, "failover", 0, 3),
		.rnr_retry_count = 7,
		.flow_control = 1,
	};

	if (!ep)
		return -ENOENT;
	rep.qp_num = args_num(args, "qpn", made_up_qpn(ep->id), MAX_QPN);
	args_data(args, &data);
	rep.private_data_len = data.len;
	return args_end(args) ?: ib_send_cm_rep(ep->cm_id, &rep);
}

static int cmd_sidr_reply(struct args *args)
{
	struct cmpeer_endpoint *ep = cmpeer_args_endpoint(args);
	struct private_data data;
	struct ib_cm_sidr_rep_param rep = {
		.status = args_num(args, "status", IB_SIDR_SUCCESS, U8_MAX),
		.qkey = args_num(args, "qkey", DEFAULT_QKEY, U32_MAX),
		.private_data = data.bytes,
	};

	if (!ep)
		return -ENOENT;
	rep.qp_num = args_num(args, "qpn", made_up_qpn(ep->id), MAX_QPN);
	args_data(args, &data);
	rep.private_data_len = data.len;
	return args_end(args) ?: ib_send_cm_sidr_rep(ep->cm_id, &rep);
}

static int cmd_reject(struct args *args)
{
	u16 reason = args_num(args, "reason", IB_CM_REJ_CONSUMER_DEFINED, U16_MAX);
	struct cmpeer_endpoint *ep = cmpeer_args_endpoint(args);
	u8 ari[IB_CM_REJ_ARI_LENGTH];
	u8 ari_len = args_hex(args, "ari", ari, sizeof(ari));
	struct private_data data;

	if (!ep)
		return -ENOENT;
	args_data(args, &data);
	return args_end(args) ?: ib_send_cm_rej(ep->cm_id, reason, ari, ari_len,
						data.bytes, data.len);
}

/* All that later kernels can do: answer a repeat with an MRA of time code 24. */
static int cmd_mra(struct args *args)
{
	struct cmpeer_endpoint *ep = cmpeer_args_endpoint(args);

	if (!ep)
		return -ENOENT;
#ifdef IB_CM_MRA_FLAG_DELAY
	return args_end(args) ?: ib_send_cm_mra(ep->cm_id, 24 | IB_CM_MRA_FLAG_DELAY, NULL, 0);
#else
	return args_end(args) ?: ib_prepare_cm_mra(ep->cm_id);
#endif
}

static int send_data(struct args *args,
		     int (*send)(struct ib_cm_id *, const void *, u8))
{
	struct cmpeer_endpoint *ep = cmpeer_args_endpoint(args);
	struct private_data data;

	if (!ep)
		return -ENOENT;
	args_data(args, &data);
	return args_end(args) ?: send(ep->cm_id, data.bytes, data.len);
}

static int cmd_rtu(struct args *args)
{
	return send_data(args, ib_send_cm_rtu);
}

static int cmd_disconnect(struct args *args)
{
	return send_data(args, ib_send_cm_dreq);
}

static int cmd_drep(struct args *args)
{
	return send_data(args, ib_send_cm_drep);
}

static int cmd_notify(struct args *args)
{
	static const char *const names[] = { "established", "migrated", NULL };
	bool migrated = args_choice(args, "event", 0, names);
	struct cmpeer_endpoint *ep = cmpeer_args_endpoint(args);

	if (!ep)
		return -ENOENT;
	return args_end(args) ?:
	       ib_cm_notify(ep->cm_id,
			    migrated ? IB_EVENT_PATH_MIG : IB_EVENT_COMM_EST);
}

static int cmd_destroy(struct args *args)
{
	struct cmpeer_endpoint *ep = cmpeer_args_endpoint(args);

	if (!ep)
		return -ENOENT;
	if (args_end(args))
		return -EINVAL;
	cmpeer_destroy(ep);
	return 0;
}

const struct command cmpeer_commands[] = {
	{ "listen", cmd_listen },
	{ "connect", cmd_connect },
	{ "accept", cmd_accept },
	{ "reject", cmd_reject },
	{ "mra", cmd_mra },
	{ "rtu", cmd_rtu },
	{ "disconnect", cmd_disconnect },
	{ "drep", cmd_drep },
	{ "sidr", cmd_sidr },
	{ "sidr_reply", cmd_sidr_reply },
	{ "notify", cmd_notify },
	{ "destroy", cmd_destroy },
	{ "resolve", cmpeer_cmd_resolve },
	{ "modify_qp", cmpeer_cmd_modify_qp },
	{}
};

/* What an automatic endpoint does about an event, from within the handler. */
int cmpeer_answer(struct cmpeer_endpoint *ep, const struct ib_cm_event *event)
{
	struct ib_cm_rep_param rep = { .qp_num = made_up_qpn(ep->id) };
	struct ib_cm_sidr_rep_param sidr_rep = {
		.qp_num = rep.qp_num,
		.qkey = DEFAULT_QKEY,
	};

	switch (event->event) {
	case IB_CM_REQ_RECEIVED:
		return ib_send_cm_rep(ep->cm_id, &rep);
	case IB_CM_REP_RECEIVED:
		return ib_send_cm_rtu(ep->cm_id, NULL, 0);
	case IB_CM_DREQ_RECEIVED:
		return ib_send_cm_drep(ep->cm_id, NULL, 0);
	case IB_CM_SIDR_REQ_RECEIVED:
		return ib_send_cm_sidr_rep(ep->cm_id, &sidr_rep);
	default:
		return 0;
	}
}
