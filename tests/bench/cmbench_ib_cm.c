// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A caller of <rdma/ib_cm.h>, with rdma_cm's timeouts. The same binary runs on either ib_cm. */
#include <linux/delay.h>
#include <rdma/ib_cm.h>

#include "cmbench.h"

/* A handler's result that has its ID destroyed. */
#define DESTROY_ID	1

static struct ib_cm_id *listener, *sleeper;

static int on_active(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	struct cmbench_conn *conn = id->context;

	switch (event->event) {
	case IB_CM_REP_RECEIVED:
		cmbench_answered(conn, !ib_send_cm_rtu(id, NULL, 0));
		break;
	case IB_CM_REQ_ERROR:
	case IB_CM_REJ_RECEIVED:
		if (!conn->connected)
			cmbench_answered(conn, false);
		else
			cmbench_disconnected(conn, false);
		break;
	case IB_CM_DREP_RECEIVED:
	case IB_CM_DREQ_ERROR:
		cmbench_disconnected(conn, event->event == IB_CM_DREP_RECEIVED);
		break;
	default:
		break;
	}
	return 0;
}

static int accept(struct ib_cm_id *id)
{
	struct ib_cm_rep_param reply = { .qp_num = cmbench_next_qpn(), .rnr_retry_count = 7 };

	if (!try_module_get(THIS_MODULE))
		return DESTROY_ID;
	if (!ib_send_cm_rep(id, &reply))
		return 0;
	module_put(THIS_MODULE);
	return DESTROY_ID;
}

static int on_passive(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	bool retired;

	switch (event->event) {
	case IB_CM_REQ_RECEIVED:
		return accept(id);
	case IB_CM_RTU_RECEIVED:
		cmbench_passive_ready(true);
		return 0;
	case IB_CM_DREQ_RECEIVED:
		retired = cmbench_retire(id);
		ib_send_cm_drep(id, NULL, 0);
		if (retired)
			return 0;
		break;
	case IB_CM_REP_ERROR:
	case IB_CM_REJ_RECEIVED:
		cmbench_passive_ready(false);
		break;
	default:
		return 0;
	}
	module_put(THIS_MODULE);
	return DESTROY_ID;
}

static int on_slow_request(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	msleep(CMBENCH_SLEEP_MS);
	return DESTROY_ID;
}

static int cm_connect(struct cmbench_conn *conn)
{
	struct ib_cm_id *id = ib_create_cm_id(cmbench_link.device, on_active, conn);
	struct ib_cm_req_param request = {
		.primary_path = &cmbench_link.path,
		.ppath_sgid_attr = cmbench_link.sgid_attr,
		.service_id = cpu_to_be64(conn->service),
		.qp_num = cmbench_next_qpn(),
		.qp_type = IB_QPT_RC,
		.remote_cm_response_timeout = RDMA_CM_RESPONSE_TIMEOUT,
		.local_cm_response_timeout = RDMA_CM_RESPONSE_TIMEOUT,
		.max_cm_retries = RDMA_CM_RETRIES,
		.retry_count = 7,
		.rnr_retry_count = 7,
	};

	if (IS_ERR(id))
		return PTR_ERR(id);
	conn->id = id;
	return ib_send_cm_req(id, &request);
}

static int cm_disconnect(struct cmbench_conn *conn)
{
	return ib_send_cm_dreq(conn->id, NULL, 0);
}

static void cm_destroy(void *id)
{
	ib_destroy_cm_id(id);
}

static const struct cmbench_contender contender = {
	.owner = THIS_MODULE,
	.connect = cm_connect,
	.disconnect = cm_disconnect,
	.destroy = cm_destroy,
};

static void stop_listening(void)
{
	if (!IS_ERR(listener))
		ib_destroy_cm_id(listener);
	if (!IS_ERR(sleeper))
		ib_destroy_cm_id(sleeper);
}

static int __init cm_init(void)
{
	struct ib_device *device = cmbench_link.device;
	int err;

	listener = ib_cm_insert_listen(device, on_passive, cpu_to_be64(CMBENCH_SERVICE));
	sleeper = ib_cm_insert_listen(device, on_slow_request, cpu_to_be64(CMBENCH_SLOW_SERVICE));
	err = PTR_ERR_OR_ZERO(listener) ?: PTR_ERR_OR_ZERO(sleeper) ?: cmbench_attach(&contender);
	if (err)
		stop_listening();
	return err;
}
module_init(cm_init);

static void __exit cm_exit(void)
{
	cmbench_detach();
	stop_listening();
}
module_exit(cm_exit);

MODULE_DESCRIPTION("Connection benchmark: through ib_cm");
MODULE_LICENSE("Dual BSD/GPL");
