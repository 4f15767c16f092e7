// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/minmax.h>
#include <linux/string.h>
#include <rdma/ib_mad.h>
#include <rdma/ibta_vol1_c12.h>

#include "wire.h"

#define ATTR_CLASS_PORT_INFO	0x0001
#define ATTR_REQ		0x0010	/* the others follow in the order of enum cep_message */
#define WIRE_TRANSPORT_EXTENDED	3
#define WIRE_EXTENDED_XRC	1
#define CLASS_RESPONSE_TIME	8

/*
 * Each message's layout is written once, as a list of (member, field) pairs,
 * and expanded with GET to decode and with SET to encode.
 */
#define GET(member, field) \
	(msg->member = _IBA_GET(field, mad))
#define SET(member, field) \
	_IBA_SET(field, mad, msg->member)
#define GET_BYTES(member, field) \
	memcpy(msg->member, _IBA_GET_MEM_PTR(field, (void *)mad), sizeof(msg->member))
#define SET_BYTES(member, field) \
	memcpy(_IBA_GET_MEM_PTR(field, mad), msg->member, sizeof(msg->member))

#define ROUTE_FIELDS(X, route, PATH) do {				\
	X(route.slid,			PATH##_LOCAL_PORT_LID);		\
	X(route.dlid,			PATH##_REMOTE_PORT_LID);	\
	X##_BYTES(route.sgid,		PATH##_LOCAL_PORT_GID);		\
	X##_BYTES(route.dgid,		PATH##_REMOTE_PORT_GID);	\
	X(route.flow_label,		PATH##_FLOW_LABEL);		\
	X(route.rate,			PATH##_PACKET_RATE);		\
	X(route.traffic_class,		PATH##_TRAFFIC_CLASS);		\
	X(route.hop_limit,		PATH##_HOP_LIMIT);		\
	X(route.sl,			PATH##_SL);			\
	X(route.subnet_local,		PATH##_SUBNET_LOCAL);		\
	X(route.ack_timeout,		PATH##_LOCAL_ACK_TIMEOUT);	\
} while (0)

#define ID_FIELDS(X, KIND) do {						\
	X(sender_id,			KIND##_LOCAL_COMM_ID);		\
	X(receiver_id,			KIND##_REMOTE_COMM_ID);		\
} while (0)

#define REQ_FIELDS(X) do {						\
	X(sender_id,			CM_REQ_LOCAL_COMM_ID);		\
	X(ece.vendor_id,		CM_REQ_VENDOR_ID);		\
	X(service_id,			CM_REQ_SERVICE_ID);		\
	X(guid,				CM_REQ_LOCAL_CA_GUID);		\
	X(qkey,				CM_REQ_LOCAL_Q_KEY);		\
	X(qpn,				CM_REQ_LOCAL_QPN);		\
	X(responder_resources,		CM_REQ_RESPONDER_RESOURCES);	\
	X(eecn,				CM_REQ_LOCAL_EECN);		\
	X(initiator_depth,		CM_REQ_INITIATOR_DEPTH);	\
	X(receiver_eecn,		CM_REQ_REMOTE_EECN);		\
	X(receiver_time,		CM_REQ_REMOTE_CM_RESPONSE_TIMEOUT); \
	X(transport,			CM_REQ_TRANSPORT_SERVICE_TYPE);	\
	X(flow_control,			CM_REQ_END_TO_END_FLOW_CONTROL); \
	X(psn,				CM_REQ_STARTING_PSN);		\
	X(sender_time,			CM_REQ_LOCAL_CM_RESPONSE_TIMEOUT); \
	X(retry_count,			CM_REQ_RETRY_COUNT);		\
	X(pkey,				CM_REQ_PARTITION_KEY);		\
	X(mtu,				CM_REQ_PATH_PACKET_PAYLOAD_MTU); \
	X(rnr_retry_count,		CM_REQ_RNR_RETRY_COUNT);	\
	X(cm_retries,			CM_REQ_MAX_CM_RETRIES);		\
	X(srq,				CM_REQ_SRQ);			\
	ROUTE_FIELDS(X, primary, CM_REQ_PRIMARY);			\
	ROUTE_FIELDS(X, alternate, CM_REQ_ALTERNATE);			\
} while (0)

#define MRA_FIELDS(X) do {						\
	ID_FIELDS(X, CM_MRA);						\
	X(about,			CM_MRA_MESSAGE_MRAED);		\
	X(sender_time,			CM_MRA_SERVICE_TIMEOUT);	\
} while (0)

#define REJ_FIELDS(X) do {						\
	ID_FIELDS(X, CM_REJ);						\
	X(about,			CM_REJ_MESSAGE_REJECTED);	\
	X(info_len,			CM_REJ_REJECTED_INFO_LENGTH);	\
	X(reason,			CM_REJ_REASON);			\
} while (0)

#define REP_FIELDS(X) do {						\
	ID_FIELDS(X, CM_REP);						\
	X(qkey,				CM_REP_LOCAL_Q_KEY);		\
	X(qpn,				CM_REP_LOCAL_QPN);		\
	X(eecn,				CM_REP_LOCAL_EE_CONTEXT_NUMBER); \
	X(psn,				CM_REP_STARTING_PSN);		\
	X(responder_resources,		CM_REP_RESPONDER_RESOURCES);	\
	X(initiator_depth,		CM_REP_INITIATOR_DEPTH);	\
	X(ack_delay,			CM_REP_TARGET_ACK_DELAY);	\
	X(failover,			CM_REP_FAILOVER_ACCEPTED);	\
	X(flow_control,			CM_REP_END_TO_END_FLOW_CONTROL); \
	X(rnr_retry_count,		CM_REP_RNR_RETRY_COUNT);	\
	X(srq,				CM_REP_SRQ);			\
	X(guid,				CM_REP_LOCAL_CA_GUID);		\
} while (0)

#define DREQ_FIELDS(X) do {						\
	ID_FIELDS(X, CM_DREQ);						\
	X(qpn,				CM_DREQ_REMOTE_QPN_EECN);	\
} while (0)

#define SIDR_REQ_FIELDS(X) do {						\
	X(sender_id,			CM_SIDR_REQ_REQUESTID);		\
	X(pkey,				CM_SIDR_REQ_PARTITION_KEY);	\
	X(service_id,			CM_SIDR_REQ_SERVICEID);		\
} while (0)

#define SIDR_REP_FIELDS(X) do {						\
	X(receiver_id,			CM_SIDR_REP_REQUESTID);		\
	X(reason,			CM_SIDR_REP_STATUS);		\
	X(info_len,			CM_SIDR_REP_ADDITIONAL_INFORMATION_LENGTH); \
	X(qpn,				CM_SIDR_REP_QPN);		\
	X(service_id,			CM_SIDR_REP_SERVICEID);		\
	X(qkey,				CM_SIDR_REP_Q_KEY);		\
} while (0)

#define LAP_FIELDS(X) do {						\
	ID_FIELDS(X, CM_LAP);						\
	X(qpn,				CM_LAP_REMOTE_QPN_EECN);	\
	X(receiver_time,		CM_LAP_REMOTE_CM_RESPONSE_TIMEOUT); \
	ROUTE_FIELDS(X, alternate, CM_LAP_ALTERNATE);			\
} while (0)

#define APR_FIELDS(X) do {						\
	ID_FIELDS(X, CM_APR);						\
	X(info_len,			CM_APR_ADDITIONAL_INFORMATION_LENGTH); \
	X(reason,			CM_APR_AR_STATUS);		\
} while (0)

#define MESSAGE_FIELDS(X) do {						\
	switch (msg->kind) {						\
	case CEP_MSG_REQ:						\
		REQ_FIELDS(X);						\
		break;							\
	case CEP_MSG_MRA:						\
		MRA_FIELDS(X);						\
		break;							\
	case CEP_MSG_REJ:						\
		REJ_FIELDS(X);						\
		break;							\
	case CEP_MSG_REP:						\
		REP_FIELDS(X);						\
		break;							\
	case CEP_MSG_RTU:						\
		ID_FIELDS(X, CM_RTU);					\
		break;							\
	case CEP_MSG_DREQ:						\
		DREQ_FIELDS(X);						\
		break;							\
	case CEP_MSG_DREP:						\
		ID_FIELDS(X, CM_DREP);					\
		break;							\
	case CEP_MSG_SIDR_REQ:						\
		SIDR_REQ_FIELDS(X);					\
		break;							\
	case CEP_MSG_SIDR_REP:						\
		SIDR_REP_FIELDS(X);					\
		break;							\
	case CEP_MSG_LAP:						\
		LAP_FIELDS(X);						\
		break;							\
	default:							\
		APR_FIELDS(X);						\
	}								\
} while (0)

/* Private data ends each message; additional information, if any, stands just before it. */
static const struct {
	u8 data_size;
	bool has_info;
	bool has_ece;
} layouts[CEP_MSG_CLASS_PORT_INFO + 1] = {
	[CEP_MSG_REQ]		= { CEP_REQ_DATA_MAX, .has_ece = true },
	[CEP_MSG_MRA]		= { CEP_MRA_DATA_MAX },
	[CEP_MSG_REJ]		= { CEP_REJ_DATA_MAX, .has_info = true },
	[CEP_MSG_REP]		= { CEP_REP_DATA_MAX, .has_ece = true },
	[CEP_MSG_RTU]		= { CEP_RTU_DATA_MAX },
	[CEP_MSG_DREQ]		= { CEP_DREQ_DATA_MAX },
	[CEP_MSG_DREP]		= { CEP_DREP_DATA_MAX },
	[CEP_MSG_SIDR_REQ]	= { CEP_SIDR_REQ_DATA_MAX },
	[CEP_MSG_SIDR_REP]	= { CEP_SIDR_REP_DATA_MAX, .has_info = true, .has_ece = true },
	[CEP_MSG_LAP]		= { CEP_LAP_DATA_MAX },
	[CEP_MSG_APR]		= { CEP_APR_DATA_MAX, .has_info = true },
};

/* These end a REJ's ARI field, past its stated length, where other CMs do not look. */
#define ABSENCE_SIZE	8
#define ABSENCE_OFFSET	(CEP_INFO_MAX - ABSENCE_SIZE)

static const char absences[][ABSENCE_SIZE] = {
	[CEP_CONSUMER_STALLED]	= "stalled",
	[CEP_CONSUMER_CLOSED]	= "closed",
};

size_t cep_data_max(enum cep_message kind)
{
	return layouts[kind].data_size;
}

/* The fields that are not one member in one place. */
static void decode_scattered(struct cep_msg *msg, const void *mad)
{
	int i;

	switch (msg->kind) {
	case CEP_MSG_REQ:
		if (msg->transport == WIRE_TRANSPORT_EXTENDED &&
		    IBA_GET(CM_REQ_EXTENDED_TRANSPORT_TYPE, mad) != WIRE_EXTENDED_XRC)
			msg->transport = CEP_TRANSPORT_UNKNOWN;
		break;
	case CEP_MSG_REJ:
		if (msg->reason == CEP_REJ_TIMEOUT && msg->info_len >= sizeof(msg->guid))
			for (i = 0; i < (int)sizeof(msg->guid); i++)
				msg->guid = msg->guid << 8 | msg->info[i];
		for (i = 0; i < (int)ARRAY_SIZE(absences) && msg->info_len <= ABSENCE_OFFSET; i++)
			if (!memcmp(msg->info + ABSENCE_OFFSET, absences[i], ABSENCE_SIZE))
				msg->absence = i;
		break;
	case CEP_MSG_REP:
		msg->ece.vendor_id = IBA_GET(CM_REP_VENDOR_ID_H, mad) << 16 |
				     IBA_GET(CM_REP_VENDOR_ID_M, mad) << 8 |
				     IBA_GET(CM_REP_VENDOR_ID_L, mad);
		break;
	case CEP_MSG_SIDR_REP:
		msg->ece.vendor_id = IBA_GET(CM_SIDR_REP_VENDOR_ID_H, mad) << 8 |
				     IBA_GET(CM_SIDR_REP_VENDOR_ID_L, mad);
		break;
	}
}

static void encode_scattered(void *mad, const struct cep_msg *msg)
{
	u32 vendor = msg->ece.vendor_id;

	switch (msg->kind) {
	case CEP_MSG_REQ:
		if (msg->transport == CEP_TRANSPORT_XRC)
			IBA_SET(CM_REQ_EXTENDED_TRANSPORT_TYPE, mad, WIRE_EXTENDED_XRC);
		break;
	case CEP_MSG_REJ:
		if (msg->reason == CEP_REJ_TIMEOUT && !msg->info_len) {
			__be64 guid = cpu_to_be64(msg->guid);

			IBA_SET(CM_REJ_REJECTED_INFO_LENGTH, mad, sizeof(guid));
			memcpy(IBA_GET_MEM_PTR(CM_REJ_ARI, mad), &guid, sizeof(guid));
		}
		if (msg->absence)
			memcpy((u8 *)IBA_GET_MEM_PTR(CM_REJ_ARI, mad) + ABSENCE_OFFSET,
			       absences[msg->absence], ABSENCE_SIZE);
		break;
	case CEP_MSG_REP:
		IBA_SET(CM_REP_VENDOR_ID_H, mad, vendor >> 16);
		IBA_SET(CM_REP_VENDOR_ID_M, mad, vendor >> 8);
		IBA_SET(CM_REP_VENDOR_ID_L, mad, vendor);
		break;
	case CEP_MSG_SIDR_REP:
		IBA_SET(CM_SIDR_REP_VENDOR_ID_H, mad, vendor >> 8);
		IBA_SET(CM_SIDR_REP_VENDOR_ID_L, mad, vendor);
		break;
	}
}

bool cep_decode(struct cep_msg *msg, const void *mad)
{
	const struct ib_mad_hdr *header = mad;
	u16 attribute = be16_to_cpu(header->attr_id);

	memset(msg, 0, sizeof(*msg));
	if (header->mgmt_class != IB_MGMT_CLASS_CM || header->class_version != CEP_CLASS_VERSION)
		return false;
	msg->tid = be64_to_cpu(header->tid);

	if (attribute == ATTR_CLASS_PORT_INFO) {
		msg->kind = CEP_MSG_CLASS_PORT_INFO;
		if (header->method == IB_MGMT_METHOD_SET)
			msg->reason = IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD;
		return header->method == IB_MGMT_METHOD_GET || header->method == IB_MGMT_METHOD_SET;
	}
	if (header->method != IB_MGMT_METHOD_SEND || attribute < ATTR_REQ ||
	    attribute > ATTR_REQ + CEP_MSG_APR - CEP_MSG_REQ)
		return false;

	msg->kind = CEP_MSG_REQ + attribute - ATTR_REQ;
	MESSAGE_FIELDS(GET);
	msg->data_len = layouts[msg->kind].data_size;
	msg->data = (const u8 *)mad + CEP_MAD_SIZE - msg->data_len;
	if (layouts[msg->kind].has_info) {
		msg->info = msg->data - CEP_INFO_MAX;
		msg->info_len = min_t(u8, msg->info_len, CEP_INFO_MAX);
	}
	if (layouts[msg->kind].has_ece)
		msg->ece.options = be32_to_cpu(header->attr_mod);
	decode_scattered(msg, mad);
	return true;
}

static void encode_class_port_info(struct ib_mad_hdr *header, u16 status)
{
	struct ib_class_port_info *info = (void *)(header + 1);

	header->method = IB_MGMT_METHOD_GET_RESP;
	header->attr_id = cpu_to_be16(ATTR_CLASS_PORT_INFO);
	header->status = cpu_to_be16(status);
	info->base_version = IB_MGMT_BASE_VERSION;
	info->class_version = CEP_CLASS_VERSION;
	info->cap_mask2_resp_time = cpu_to_be32(CLASS_RESPONSE_TIME);
}

void cep_encode(void *mad, const struct cep_msg *msg)
{
	u8 *data = (u8 *)mad + CEP_MAD_SIZE - layouts[msg->kind].data_size;
	struct ib_mad_hdr *header = mad;

	header->base_version = IB_MGMT_BASE_VERSION;
	header->mgmt_class = IB_MGMT_CLASS_CM;
	header->class_version = CEP_CLASS_VERSION;
	header->tid = cpu_to_be64(msg->tid);
	if (msg->kind == CEP_MSG_CLASS_PORT_INFO) {
		encode_class_port_info(header, msg->reason);
		return;
	}
	header->method = IB_MGMT_METHOD_SEND;
	header->attr_id = cpu_to_be16(ATTR_REQ + msg->kind - CEP_MSG_REQ);
	if (layouts[msg->kind].has_ece)
		header->attr_mod = cpu_to_be32(msg->ece.options);

	MESSAGE_FIELDS(SET);
	if (msg->data_len)
		memcpy(data, msg->data, msg->data_len);
	if (msg->info_len)
		memcpy(data - CEP_INFO_MAX, msg->info, msg->info_len);
	encode_scattered(mad, msg);
}
