// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Events and QP attributes as text: every field that a consumer may read. */

#include <linux/slab.h>

#include "contract.h"

#define TEXT_SIZE	2048

#define EVENT(name, data_size) \
	[IB_CM_##name] = { #name, data_size }

static const struct {
	const char *name;
	size_t data_size;
} events[] = {
	EVENT(REQ_ERROR, 0),
	EVENT(REQ_RECEIVED, IB_CM_REQ_PRIVATE_DATA_SIZE),
	EVENT(REP_ERROR, 0),
	EVENT(REP_RECEIVED, IB_CM_REP_PRIVATE_DATA_SIZE),
	EVENT(RTU_RECEIVED, IB_CM_RTU_PRIVATE_DATA_SIZE),
	EVENT(USER_ESTABLISHED, 0),
	EVENT(DREQ_ERROR, 0),
	EVENT(DREQ_RECEIVED, IB_CM_DREQ_PRIVATE_DATA_SIZE),
	EVENT(DREP_RECEIVED, IB_CM_DREP_PRIVATE_DATA_SIZE),
	EVENT(TIMEWAIT_EXIT, 0),
	EVENT(MRA_RECEIVED, IB_CM_MRA_PRIVATE_DATA_SIZE),
	EVENT(REJ_RECEIVED, IB_CM_REJ_PRIVATE_DATA_SIZE),
	EVENT(LAP_ERROR, 0),
	EVENT(LAP_RECEIVED, IB_CM_LAP_PRIVATE_DATA_SIZE),
	EVENT(APR_RECEIVED, IB_CM_APR_PRIVATE_DATA_SIZE),
	EVENT(SIDR_REQ_ERROR, 0),
	EVENT(SIDR_REQ_RECEIVED, IB_CM_SIDR_REQ_PRIVATE_DATA_SIZE),
	EVENT(SIDR_REP_RECEIVED, IB_CM_SIDR_REP_PRIVATE_DATA_SIZE),
};

const char *event_name(enum ib_cm_event_type type)
{
	return events[type].name;
}

static char *new_text(void)
{
	return kzalloc(TEXT_SIZE, GFP_KERNEL | __GFP_NOFAIL);
}

static __printf(2, 3) void add(char *text, const char *format, ...)
{
	size_t len = strlen(text);
	va_list args;

	va_start(args, format);
	vsnprintf(text + len, TEXT_SIZE - len, format, args);
	va_end(args);
}

#define ADD(text, from, field)	add(text, " %s=%#llx", #field, (__force u64)(from)->field)

static void add_bytes(char *text, const char *name, const u8 *bytes, size_t len)
{
	size_t i;

	while (len && !bytes[len - 1])
		len--;
	add(text, " %s=", name);
	for (i = 0; i < len; i++)
		add(text, "%02x", bytes[i]);
}

static void add_gid_attr(char *text, const struct ib_gid_attr *attr)
{
	if (attr)
		add(text, " sgid_attr=%pI6c/%d/%u", attr->gid.raw, attr->gid_type, attr->index);
}

static void add_path(char *text, const char *name, struct sa_path_rec *path)
{
	if (!path)
		return;
	add(text, "\n  %s: sgid=%pI6c dgid=%pI6c slid=%u dlid=%u", name, path->sgid.raw,
	    path->dgid.raw, be32_to_cpu(sa_path_get_slid(path)), be32_to_cpu(sa_path_get_dlid(path)));
	if (sa_path_is_roce(path))
		add(text, " dmac=%pM", path->roce.dmac);
	ADD(text, path, rec_type);
	ADD(text, path, service_id);
	ADD(text, path, flow_label);
	ADD(text, path, hop_limit);
	ADD(text, path, traffic_class);
	ADD(text, path, reversible);
	ADD(text, path, pkey);
	ADD(text, path, sl);
	ADD(text, path, mtu_selector);
	ADD(text, path, mtu);
	ADD(text, path, rate_selector);
	ADD(text, path, rate);
	ADD(text, path, packet_life_time_selector);
	ADD(text, path, packet_life_time);
}

static void add_req(char *text, const struct ib_cm_req_event_param *req)
{
	ADD(text, req, listen_id->service_id);
	ADD(text, req, bth_pkey);
	ADD(text, req, port);
	ADD(text, req, remote_ca_guid);
	ADD(text, req, remote_qkey);
	ADD(text, req, remote_qpn);
	ADD(text, req, qp_type);
	ADD(text, req, starting_psn);
	ADD(text, req, responder_resources);
	ADD(text, req, initiator_depth);
	ADD(text, req, local_cm_response_timeout);
	ADD(text, req, remote_cm_response_timeout);
	ADD(text, req, flow_control);
	ADD(text, req, retry_count);
	ADD(text, req, rnr_retry_count);
	ADD(text, req, srq);
	ADD(text, req, ece.vendor_id);
	ADD(text, req, ece.attr_mod);
	add_gid_attr(text, req->ppath_sgid_attr);
	add_path(text, "primary", req->primary_path);
	add_path(text, "alternate", req->alternate_path);
}

static void add_rep(char *text, const struct ib_cm_rep_event_param *rep)
{
	ADD(text, rep, remote_ca_guid);
	ADD(text, rep, remote_qkey);
	ADD(text, rep, remote_qpn);
	ADD(text, rep, starting_psn);
	ADD(text, rep, responder_resources);
	ADD(text, rep, initiator_depth);
	ADD(text, rep, target_ack_delay);
	ADD(text, rep, failover_accepted);
	ADD(text, rep, flow_control);
	ADD(text, rep, rnr_retry_count);
	ADD(text, rep, srq);
	ADD(text, rep, ece.vendor_id);
	ADD(text, rep, ece.attr_mod);
}

static void add_sidr_req(char *text, const struct ib_cm_sidr_req_event_param *req)
{
	ADD(text, req, listen_id->service_id);
	ADD(text, req, service_id);
	ADD(text, req, bth_pkey);
	ADD(text, req, port);
	ADD(text, req, pkey);
	add_gid_attr(text, req->sgid_attr);
}

static void add_sidr_rep(char *text, const struct ib_cm_sidr_rep_event_param *rep)
{
	ADD(text, rep, status);
	ADD(text, rep, qkey);
	ADD(text, rep, qpn);
	ADD(text, rep, info_len);
	add_bytes(text, "info", rep->info, IB_CM_SIDR_REP_INFO_LENGTH);
	add_gid_attr(text, rep->sgid_attr);
}

char *describe_event(const struct ib_cm_id *id, const struct ib_cm_event *event)
{
	char *text = new_text();

	add(text, " device=%s", dev_name(&id->device->dev));
	ADD(text, id, service_id);
	ADD(text, id, remote_cm_qpn);
	if (events[event->event].data_size)
		add_bytes(text, "data", event->private_data, events[event->event].data_size);

	switch (event->event) {
	case IB_CM_REQ_RECEIVED:
		add_req(text, &event->param.req_rcvd);
		break;
	case IB_CM_REP_RECEIVED:
		add_rep(text, &event->param.rep_rcvd);
		break;
	case IB_CM_MRA_RECEIVED:
		ADD(text, &event->param.mra_rcvd, service_timeout);
		break;
	case IB_CM_REJ_RECEIVED:
		ADD(text, &event->param.rej_rcvd, reason);
		ADD(text, &event->param.rej_rcvd, ari_length);
		add_bytes(text, "ari", event->param.rej_rcvd.ari, IB_CM_REJ_ARI_LENGTH);
		break;
	case IB_CM_SIDR_REQ_RECEIVED:
		add_sidr_req(text, &event->param.sidr_req_rcvd);
		break;
	case IB_CM_SIDR_REP_RECEIVED:
		add_sidr_rep(text, &event->param.sidr_rep_rcvd);
		break;
	case IB_CM_REQ_ERROR:
	case IB_CM_REP_ERROR:
	case IB_CM_DREQ_ERROR:
	case IB_CM_SIDR_REQ_ERROR:
		ADD(text, &event->param, send_status);
		break;
	default:
		break;
	}
	return text;
}

static void add_address(char *text, const struct rdma_ah_attr *ah)
{
	ADD(text, ah, type);
	ADD(text, ah, sl);
	ADD(text, ah, static_rate);
	ADD(text, ah, port_num);
	ADD(text, ah, ah_flags);
	if (ah->type == RDMA_AH_ATTR_TYPE_ROCE)
		add(text, " dmac=%pM", ah->roce.dmac);
	else
		add(text, " dlid=%u path_bits=%u", rdma_ah_get_dlid(ah), rdma_ah_get_path_bits(ah));
	if (!(ah->ah_flags & IB_AH_GRH))
		return;
	add(text, " dgid=%pI6c", ah->grh.dgid.raw);
	ADD(text, ah, grh.flow_label);
	ADD(text, ah, grh.sgid_index);
	ADD(text, ah, grh.hop_limit);
	ADD(text, ah, grh.traffic_class);
	add_gid_attr(text, ah->grh.sgid_attr);
}

#define QP_FIELD(bit, field) \
	{ IB_QP_##bit, #field, offsetof(struct ib_qp_attr, field), \
	  sizeof_field(struct ib_qp_attr, field) }

static const struct {
	int bit;
	const char *name;
	size_t offset, size;
} qp_fields[] = {
	QP_FIELD(ACCESS_FLAGS, qp_access_flags),
	QP_FIELD(PKEY_INDEX, pkey_index),
	QP_FIELD(PORT, port_num),
	QP_FIELD(PATH_MTU, path_mtu),
	QP_FIELD(DEST_QPN, dest_qp_num),
	QP_FIELD(RQ_PSN, rq_psn),
	QP_FIELD(MAX_DEST_RD_ATOMIC, max_dest_rd_atomic),
	QP_FIELD(MIN_RNR_TIMER, min_rnr_timer),
	QP_FIELD(SQ_PSN, sq_psn),
	QP_FIELD(RETRY_CNT, retry_cnt),
	QP_FIELD(RNR_RETRY, rnr_retry),
	QP_FIELD(MAX_QP_RD_ATOMIC, max_rd_atomic),
	QP_FIELD(TIMEOUT, timeout),
	QP_FIELD(PATH_MIG_STATE, path_mig_state),
	QP_FIELD(ALT_PATH, alt_port_num),
	QP_FIELD(ALT_PATH, alt_pkey_index),
	QP_FIELD(ALT_PATH, alt_timeout),
};

static void note_qp_attr(struct end *end, enum ib_qp_state state)
{
	char *text = new_text();
	struct ib_qp_attr attr;
	int mask = ~0, ret, i;

	/* Consumers pass in whatever was on their stack. */
	memset(&attr, 0x5a, sizeof(attr));
	attr.qp_state = state;
	ret = ib_cm_init_qp_attr(end->id, &attr, &mask);
	if (ret)
		mask = 0;

	for (i = 0; i < ARRAY_SIZE(qp_fields); i++) {
		if (mask & qp_fields[i].bit)
			add_bytes(text, qp_fields[i].name, (u8 *)&attr + qp_fields[i].offset,
				  qp_fields[i].size);
	}
	if (mask & IB_QP_AV)
		add_address(text, &attr.ah_attr);
	if (mask & IB_QP_ALT_PATH)
		add_address(text, &attr.alt_ah_attr);
	note("%s: QP state %d: result=%d mask=%#x%s", end->name, state, ret, mask, text);
	kfree(text);
}

void note_qp_attrs(struct end *end)
{
	enum ib_qp_state state;

	for (state = IB_QPS_INIT; state <= IB_QPS_SQD && !t.failed; state++)
		note_qp_attr(end, state);
}
