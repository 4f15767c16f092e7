// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Endpoint events, retold to a consumer's handler. */

#include "cm_priv.h"

/* An ib_cm_event, with room for what it points to. */
struct cm_report {
	struct ib_cm_event event;
	struct sa_path_rec primary, alternate;
};

static const u8 cm_states[] = {
	[CEP_STATE_IDLE]		= IB_CM_IDLE,
	[CEP_STATE_RESOLVING]		= IB_CM_IDLE,
	[CEP_STATE_RESOLVED]		= IB_CM_IDLE,
	[CEP_STATE_LISTEN]		= IB_CM_LISTEN,
	[CEP_STATE_REQ_SENT]		= IB_CM_REQ_SENT,
	[CEP_STATE_REQ_RCVD]		= IB_CM_REQ_RCVD,
	[CEP_STATE_REP_SENT]		= IB_CM_REP_SENT,
	[CEP_STATE_REP_RCVD]		= IB_CM_REP_RCVD,
	[CEP_STATE_ESTABLISHED]		= IB_CM_ESTABLISHED,
	[CEP_STATE_LAP_SENT]		= IB_CM_ESTABLISHED,
	[CEP_STATE_LAP_RCVD]		= IB_CM_ESTABLISHED,
	[CEP_STATE_DREQ_SENT]		= IB_CM_DREQ_SENT,
	[CEP_STATE_DREQ_RCVD]		= IB_CM_DREQ_RCVD,
	[CEP_STATE_PEER_GONE]		= IB_CM_DREQ_RCVD,
	[CEP_STATE_TIMEWAIT]		= IB_CM_TIMEWAIT,
	[CEP_STATE_SIDR_REQ_SENT]	= IB_CM_SIDR_REQ_SENT,
	[CEP_STATE_SIDR_REQ_RCVD]	= IB_CM_SIDR_REQ_RCVD,
};

static const u8 cm_rec_types[] = {
	[CEP_LINK_UNKNOWN]	= SA_PATH_REC_TYPE_IB,
	[CEP_LINK_INFINIBAND]	= SA_PATH_REC_TYPE_IB,
	[CEP_LINK_OPA]		= SA_PATH_REC_TYPE_OPA,
	[CEP_LINK_ROCE_V1]	= SA_PATH_REC_TYPE_ROCE_V1,
	[CEP_LINK_ROCE_V2]	= SA_PATH_REC_TYPE_ROCE_V2,
};

/* Transports that Linux has no QP for show as type 0. */
static const u8 cm_passive_qp_types[CEP_TRANSPORT_UNKNOWN + 1] = {
	[CEP_TRANSPORT_RC]	= IB_QPT_RC,
	[CEP_TRANSPORT_UC]	= IB_QPT_UC,
	[CEP_TRANSPORT_XRC]	= IB_QPT_XRC_TGT,
};

static struct sa_path_rec *cm_path_rec(struct sa_path_rec *rec, const struct cep_path *path,
				       __be64 service_id)
{
	*rec = (struct sa_path_rec){
		.rec_type = cm_rec_types[path->link],
		.service_id = service_id,
		.flow_label = cpu_to_be32(path->flow_label),
		.hop_limit = path->hop_limit,
		.traffic_class = path->traffic_class,
		.reversible = 1,
		.pkey = cpu_to_be16(path->pkey),
		.sl = path->sl,
		.mtu_selector = IB_SA_EQ,
		.mtu = path->mtu ? IB_MTU_256 + order_base_2(path->mtu) - ilog2(256) : 0,
		.rate_selector = IB_SA_EQ,
		.rate = path->rate,
		.packet_life_time_selector = IB_SA_EQ,
		.packet_life_time = cm_us_to_code(path->packet_life_us),
	};
	memcpy(&rec->sgid, path->sgid, sizeof(rec->sgid));
	memcpy(&rec->dgid, path->dgid, sizeof(rec->dgid));
	if (sa_path_is_roce(rec)) {
		memcpy(rec->roce.dmac, path->out_dmac, sizeof(rec->roce.dmac));
		rec->roce.route_resolved = true;
	} else {
		sa_path_set_slid(rec, path->slid);
		sa_path_set_dlid(rec, path->dlid);
	}
	return rec;
}

static void cm_report_req(struct cm_report *report, struct cm_id *id, struct cm_id *listener,
			  const struct cep_event *event)
{
	__be64 service_id = id->public.service_id;
	const struct cep_qp_attr *qp = &event->qp;

	report->event.param.req_rcvd = (struct ib_cm_req_event_param){
		.listen_id = &listener->public,
		.bth_pkey = event->packet_pkey,
		.port = event->path.port,
		.primary_path = cm_path_rec(&report->primary, &event->path, service_id),
		.alternate_path = qp->flags & CEP_QP_ALTERNATE ?
			cm_path_rec(&report->alternate, &event->alternate, service_id) : NULL,
		.ppath_sgid_attr = ib_cep_sgid_attr(id->cep),
		.remote_ca_guid = cpu_to_be64(event->remote_guid),
		.remote_qkey = qp->remote_qkey,
		.remote_qpn = qp->remote_qpn,
		.qp_type = cm_passive_qp_types[qp->transport],
		.starting_psn = qp->send_psn,
		.responder_resources = qp->responder_resources,
		.initiator_depth = qp->initiator_depth,
		.local_cm_response_timeout = cm_us_to_code(event->local_response_us),
		.remote_cm_response_timeout = cm_us_to_code(event->remote_response_us),
		.flow_control = !!(qp->flags & CEP_QP_REMOTE_FLOW_CONTROL),
		.retry_count = qp->retry_count,
		.rnr_retry_count = qp->rnr_retry_count,
		.srq = !!(qp->flags & CEP_QP_REMOTE_SRQ),
		.ece = { event->ece.vendor_id, event->ece.options },
	};
}

static void cm_report_rep(struct ib_cm_event *report, const struct cep_event *event)
{
	const struct cep_qp_attr *qp = &event->qp;

	report->param.rep_rcvd = (struct ib_cm_rep_event_param){
		.remote_ca_guid = cpu_to_be64(event->remote_guid),
		.remote_qkey = qp->remote_qkey,
		.remote_qpn = qp->remote_qpn,
		.starting_psn = qp->send_psn,
		.responder_resources = qp->responder_resources,
		.initiator_depth = qp->initiator_depth,
		.target_ack_delay = cm_us_to_code(event->remote_ack_delay_us),
		.failover_accepted = qp->failover,
		.flow_control = !!(qp->flags & CEP_QP_REMOTE_FLOW_CONTROL),
		.rnr_retry_count = qp->rnr_retry_count,
		.srq = !!(qp->flags & CEP_QP_REMOTE_SRQ),
		.ece = { event->ece.vendor_id, event->ece.options },
	};
}

static void cm_report_timeout(struct ib_cm_event *report, struct cm_id *id,
			      const struct cep_event *event)
{
	report->param.send_status = IB_WC_RESP_TIMEOUT_ERR;
	switch (event->unanswered) {
	case CEP_MSG_REP:
		report->event = IB_CM_REP_ERROR;
		id->hide_timewait = true;
		WRITE_ONCE(id->public.state, IB_CM_IDLE);
		break;
	case CEP_MSG_DREQ:
		report->event = IB_CM_DREQ_ERROR;
		break;
	case CEP_MSG_SIDR_REQ:
		report->event = IB_CM_SIDR_REQ_ERROR;
		break;
	default:
		report->event = IB_CM_REQ_ERROR;
		break;
	}
}

static void cm_note_mra(struct ib_cm_id *id, enum cep_state state)
{
	if (state == CEP_STATE_REQ_SENT)
		WRITE_ONCE(id->state, IB_CM_MRA_REQ_RCVD);
	else if (state == CEP_STATE_REP_SENT)
		WRITE_ONCE(id->state, IB_CM_MRA_REP_RCVD);
}

/* Return: whether <rdma/ib_cm.h> has such an event. */
static bool cm_translate(struct cm_report *room, struct cm_id *id, struct cm_id *listener,
			 const struct cep_event *event)
{
	struct ib_cm_event *report = &room->event;

	*report = (struct ib_cm_event){
		.private_data = event->private_data_len ? (void *)event->private_data : NULL,
	};

	switch (event->type) {
	case CEP_EVENT_REQUEST:
		report->event = IB_CM_REQ_RECEIVED;
		cm_report_req(room, id, listener, event);
		return true;
	case CEP_EVENT_REPLY:
		report->event = IB_CM_REP_RECEIVED;
		cm_report_rep(report, event);
		return true;
	case CEP_EVENT_ESTABLISHED:
		report->event = event->message == CEP_MSG_RTU ? IB_CM_RTU_RECEIVED :
								IB_CM_USER_ESTABLISHED;
		return true;
	case CEP_EVENT_DELAYED:
		report->event = IB_CM_MRA_RECEIVED;
		report->param.mra_rcvd.service_timeout = cm_us_to_code(event->delay_us);
		cm_note_mra(&id->public, event->state);
		return true;
	case CEP_EVENT_REJECTED:
		report->event = IB_CM_REJ_RECEIVED;
		report->param.rej_rcvd = (struct ib_cm_rej_event_param){
			.reason = event->reason,
			.ari = (void *)event->info,
			.ari_length = event->info_len,
		};
		return true;
	case CEP_EVENT_FAILED:
		cm_report_timeout(report, id, event);
		return true;
	case CEP_EVENT_DISCONNECT_REQUEST:
		report->event = IB_CM_DREQ_RECEIVED;
		/* After a kill it is this side that has sent the DREQ. */
		if (event->state == CEP_STATE_DREQ_SENT)
			WRITE_ONCE(id->public.state, IB_CM_DREQ_RCVD);
		return true;
	case CEP_EVENT_DISCONNECTED:
		if (event->status)
			cm_report_timeout(report, id, event);
		else
			report->event = IB_CM_DREP_RECEIVED;
		return true;
	case CEP_EVENT_CLOSED:
		/* Consumers hear of a device's removal from their own ib_client. */
		report->event = IB_CM_TIMEWAIT_EXIT;
		if (!id->hide_timewait)
			return !event->status;
		id->hide_timewait = false;
		return false;
	case CEP_EVENT_SIDR_REQUEST:
		report->event = IB_CM_SIDR_REQ_RECEIVED;
		report->param.sidr_req_rcvd = (struct ib_cm_sidr_req_event_param){
			.listen_id = &listener->public,
			.service_id = id->public.service_id,
			.sgid_attr = ib_cep_sgid_attr(id->cep),
			.bth_pkey = event->packet_pkey,
			.port = event->path.port,
			.pkey = event->path.pkey,
		};
		return true;
	case CEP_EVENT_SIDR_REPLY:
		report->event = IB_CM_SIDR_REP_RECEIVED;
		report->param.sidr_rep_rcvd = (struct ib_cm_sidr_rep_event_param){
			.status = event->reason,
			.qkey = event->qp.remote_qkey,
			.qpn = event->qp.remote_qpn,
			.info = (void *)event->info,
			.info_len = event->info_len,
			.sgid_attr = ib_cep_sgid_attr(id->cep),
		};
		return true;
	default:
		return false;
	}
}

/* Makes the ID for a request. The listener cannot go before this event has been handled. */
static struct cm_id *cm_adopt(struct ib_cep *cep, const struct cm_id *listener,
			      const struct cep_event *event)
{
	const struct ib_cm_id *parent = &listener->public;
	struct cm_id *id = cm_id_alloc(parent->device, parent->cm_handler, parent->context);

	if (!id)
		return NULL;
	id->public.service_id = cpu_to_be64(event->local.service_id);
	id->cep = cep;
	cep->context = id;
	return id;
}

void cm_handle_event(struct ib_cep *cep, const struct cep_event *event)
{
	struct cm_id *id = cep->context, *listener = NULL;
	struct cm_report report __uninitialized;
	int err;

	if (event->flags & CEP_EVENT_NEW_CEP) {
		listener = id;
		id = cm_adopt(cep, listener, event);
		if (!id) {
			ib_cep_discard(cep);
			ib_cep_destroy(cep);
			return;
		}
	}

	id->public.local_id = cpu_to_be32(event->local_id);
	id->public.remote_id = cpu_to_be32(event->remote_id);
	WRITE_ONCE(id->public.state, cm_states[event->state]);
	if (!cm_translate(&report, id, listener, event))
		return;

	err = id->public.cm_handler(&id->public, &report.event);
	if (!err)
		return;

	/* This is how rdma_cm says that its backlog is full. Silence makes the peer try again. */
	if (err == -ENOMEM && listener)
		ib_cep_discard(cep);
	cm_id_free(id);
}
