// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/errno.h>
#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/string.h>

#include "negotiate.h"

#define CONN_FLAGS	(CEP_CONN_SRQ | CEP_CONN_NO_FLOW_CONTROL | CEP_CONN_PEER_TO_PEER | \
			 CEP_CONN_HARD_TIMEOUT)
#define CONN_ZEROS	(CEP_ZERO_PSN | CEP_ZERO_RESPONDER_RESOURCES | CEP_ZERO_INITIATOR_DEPTH | \
			 CEP_ZERO_RETRY_COUNT | CEP_ZERO_RNR_RETRY_COUNT | CEP_ZERO_CM_RETRIES)

/* One short of the most, which soft-RoCE takes to mean for ever. */
#define DEFAULT_RETRY_COUNT	6

static u32 chosen(u32 value, u32 zero_is_meant, u32 by_default)
{
	return value || zero_is_meant ? value : by_default;
}

static int check_conn_param(const struct cep_conn *conn, const struct cep_conn_param *param)
{
	static const u8 unused[sizeof(param->reserved)];

	if (param->flags & ~CONN_FLAGS || param->zero & ~CONN_ZEROS ||
	    memcmp(param->reserved, unused, sizeof(unused)))
		return -EOPNOTSUPP;
	if ((param->qpn | param->psn | param->eecn | param->remote_eecn |
	     param->ece.vendor_id) > CEP_QPN_MAX)
		return -EINVAL;
	/* QP0 and QP1 are the management QPs. */
	if (param->qpn < 2 && !cep_obeys(conn, UNCHECKED))
		return -EINVAL;
	if ((param->timeout_us | param->remote_response_us | param->local_response_us |
	     param->ack_timeout_us) >= CEP_TIME_MAX_US)
		return -EINVAL;
	if ((param->retry_count | param->rnr_retry_count) > CEP_QP_RETRIES_MAX ||
	    param->cm_retries > CEP_CM_RETRIES_MAX || param->transport > CEP_TRANSPORT_XRC ||
	    param->failover > CEP_FAILOVER_REFUSED || (param->mtu && !cep_mtu_code(param->mtu)) ||
	    cep_mtu_code(param->mtu) > CEP_MTU_MAX)
		return -EINVAL;
	return 0;
}

/* Depths only go down, and UC has no reads at all. ib_cm's users do their own sums. */
static void limit_depths(struct cep_conn *conn, const struct cep_adapter *adapter)
{
	struct cep_terms *terms = &conn->terms;
	bool reads = terms->transport != CEP_TRANSPORT_UC;

	if (cep_obeys(conn, UNCHECKED))
		return;
	terms->responder_resources = min_t(u8, terms->responder_resources,
					   reads ? adapter->max_responder_resources : 0);
	terms->initiator_depth = min_t(u8, terms->initiator_depth,
				       reads ? adapter->max_initiator_depth : 0);
}

/* What a REQ and a REP both say of their sender; the terms hold the defaults. */
static void offer_qp(struct cep_conn *conn, const struct cep_conn_param *param)
{
	struct cep_terms *terms = &conn->terms;

	terms->local_qpn = param->qpn;
	terms->local_qkey = param->qkey;
	terms->local_eecn = param->eecn ?: terms->local_eecn;
	terms->ece = param->ece;
	terms->recv_psn = chosen(param->psn, param->zero & CEP_ZERO_PSN, terms->recv_psn);
	terms->responder_resources = chosen(param->responder_resources,
					    param->zero & CEP_ZERO_RESPONDER_RESOURCES,
					    terms->responder_resources);
	terms->initiator_depth = chosen(param->initiator_depth,
					param->zero & CEP_ZERO_INITIATOR_DEPTH,
					terms->initiator_depth);
	terms->remote_rnr_retry_count = chosen(param->rnr_retry_count,
					       param->zero & CEP_ZERO_RNR_RETRY_COUNT,
					       CEP_QP_RETRIES_MAX);
	terms->hard_timeout = param->flags & CEP_CONN_HARD_TIMEOUT;
	terms->srq = param->flags & CEP_CONN_SRQ;
	terms->flow_control = !(param->flags & CEP_CONN_NO_FLOW_CONTROL) &&
			      (terms->transport != CEP_TRANSPORT_UC || cep_obeys(conn, UNCHECKED));
}

/* And what each learns of the other from them. */
static void adopt_qp(struct cep_terms *terms, const struct cep_msg *msg)
{
	terms->remote_id = msg->sender_id;
	terms->remote_guid = msg->guid;
	terms->remote_qpn = msg->qpn;
	terms->remote_eecn = terms->transport == CEP_TRANSPORT_RD ? msg->eecn : 0;
	terms->remote_qkey = msg->qkey;
	terms->send_psn = msg->psn;
	terms->rnr_retry_count = msg->rnr_retry_count;
	terms->remote_srq = msg->srq;
	terms->remote_flow_control = msg->flow_control;
}

static void offer_times(struct cep_conn *conn, const struct cep_step *step)
{
	const struct cep_conn_param *param = step->arg.conn;
	struct cep_terms *terms = &conn->terms;
	u32 tries = terms->cm_retries + 1;
	u64 each = param->remote_response_us;

	terms->timeout_us = param->timeout_us ?: step->policy->connect_timeout_us;
	terms->remote_time = cep_us_to_code(each ?: div_u64(terms->timeout_us, tries));
	if (each && !param->timeout_us)
		terms->timeout_us = tries * (cep_code_to_us(terms->remote_time) +
					      2 * cep_code_to_us(conn->path.packet_life));
	/* Linux rounds each try up to its timer's tick. */
	if (cep_obeys(conn, LINUX_TIMEOUTS))
		terms->timeout_us = max_t(u64, terms->timeout_us,
					  (u64)tries * step->policy->resend_min_us);
	terms->local_time = param->local_response_us ?
		cep_us_to_code(param->local_response_us) :
		max(terms->remote_time, cep_us_to_code(conn->turnaround_us));
}

static void fix_ack_timeouts(struct cep_conn *conn, u64 time_us)
{
	conn->path.ack_timeout = cep_us_to_code(time_us);
	if (conn->has_alternate)
		conn->alternate->ack_timeout = conn->path.ack_timeout;
}

static void set_ack_timeouts(struct cep_conn *conn, u8 ack_delay)
{
	if (conn->terms.fixed_ack_timeout)
		return;
	conn->path.ack_timeout = cep_ack_timeout(conn->path.packet_life, ack_delay);
	if (conn->has_alternate)
		conn->alternate->ack_timeout = cep_ack_timeout(conn->alternate->packet_life,
							       ack_delay);
}

int cep_offer_request(struct cep_conn *conn, const struct cep_step *step)
{
	const struct cep_conn_param *param = step->arg.conn;
	struct cep_terms *terms = &conn->terms;
	int err = check_conn_param(conn, param);

	if (err)
		return err;
	if (cep_mtu_code(param->mtu) > conn->path_mtu)
		return -EINVAL;

	*terms = (struct cep_terms){
		.transport = param->transport,
		.remote_eecn = param->remote_eecn,
		.recv_psn = step->random & CEP_QPN_MAX,
		.responder_resources = step->adapter->max_responder_resources,
		.initiator_depth = step->adapter->max_initiator_depth,
		.retry_count = chosen(param->retry_count, param->zero & CEP_ZERO_RETRY_COUNT,
				      DEFAULT_RETRY_COUNT),
		.cm_retries = chosen(param->cm_retries, param->zero & CEP_ZERO_CM_RETRIES,
				     step->policy->cm_retries),
		.mtu = cep_mtu_code(param->mtu) ?: conn->path_mtu,
		.peer_to_peer = param->flags & CEP_CONN_PEER_TO_PEER,
		.fixed_mtu = param->mtu,
		.fixed_ack_timeout = param->ack_timeout_us,
	};
	offer_qp(conn, param);
	limit_depths(conn, step->adapter);
	offer_times(conn, step);
	fix_ack_timeouts(conn, param->ack_timeout_us);
	set_ack_timeouts(conn, step->adapter->ack_delay);
	return 0;
}

bool cep_takes_alternates(const struct cep_conn *conn, const struct cep_adapter *adapter)
{
	return adapter->alternates && conn->options & CEP_OPT_ALTERNATES &&
	       !conn->terms.no_alternates;
}

static void adopt_alternate(struct cep_conn *conn, const struct cep_step *step)
{
	conn->has_alternate = false;
	if (!cep_route_present(&step->msg->alternate))
		return;

	if (!cep_obeys(conn, UNCHECKED) && !cep_takes_alternates(conn, step->adapter)) {
		conn->terms.failover = CEP_FAILOVER_UNSUPPORTED;
	} else if (!step->alternate) {
		conn->terms.failover = CEP_FAILOVER_REFUSED;
	} else {
		*conn->alternate = *step->alternate;
		conn->has_alternate = true;
	}
}

/* A peer-to-peer CEP that turns passive keeps what it offered of its own QP. */
void cep_adopt_request(struct cep_conn *conn, const struct cep_step *step)
{
	const struct cep_policy *policy = step->policy;
	struct cep_terms *terms = &conn->terms;
	const struct cep_msg *msg = step->msg;
	u64 each = max_t(u64, cep_code_to_us(msg->sender_time), policy->resend_min_us);
	u8 most_retries = cep_obeys(conn, UNCHECKED) ? CEP_QP_RETRIES_MAX : DEFAULT_RETRY_COUNT;
	u8 own_ack_timeout = conn->path.ack_timeout;

	if (conn->state == CEP_STATE_IDLE) {
		*terms = (struct cep_terms){
			.recv_psn = step->random & CEP_QPN_MAX,
			.local_eecn = msg->receiver_eecn,
			.responder_resources = msg->initiator_depth,
			.initiator_depth = msg->responder_resources,
			.retry_count = min(msg->retry_count, most_retries),
		};
	} else {
		terms->responder_resources = min(terms->responder_resources, msg->initiator_depth);
		terms->initiator_depth = min(terms->initiator_depth, msg->responder_resources);
	}
	terms->passive = true;
	terms->transport = msg->transport;
	terms->remote_tid = msg->tid;
	terms->cm_retries = msg->cm_retries;
	terms->local_time = msg->receiver_time;
	terms->remote_time = msg->sender_time;
	terms->timeout_us = each * (msg->cm_retries + 1);
	if (!cep_obeys(conn, LINUX_TIMEOUTS))
		terms->timeout_us = min_t(u64, terms->timeout_us, policy->peer_wait_max_us);
	terms->mtu = msg->mtu;
	adopt_qp(terms, msg);
	limit_depths(conn, step->adapter);

	conn->service_id = msg->service_id;
	conn->path = *step->path;
	if (terms->fixed_ack_timeout)
		conn->path.ack_timeout = own_ack_timeout;
	conn->path_mtu = msg->mtu;
	conn->pkey = msg->pkey;
	conn->inbound_lid = 0;
	adopt_alternate(conn, step);
}

static bool fits_request(const struct cep_terms *terms, const struct cep_conn_param *param)
{
	return param->responder_resources <= terms->responder_resources &&
	       param->initiator_depth <= terms->initiator_depth &&
	       (!param->mtu || cep_mtu_code(param->mtu) >= terms->mtu) &&
	       (!param->transport || param->transport == terms->transport);
}

/* A REQ names these for both sides, but each concerns only its own. */
static void override_request(struct cep_conn *conn, const struct cep_conn_param *param)
{
	struct cep_terms *terms = &conn->terms;

	terms->retry_count = chosen(param->retry_count, param->zero & CEP_ZERO_RETRY_COUNT,
				    terms->retry_count);
	terms->cm_retries = min_t(u8, terms->cm_retries,
				  chosen(param->cm_retries, param->zero & CEP_ZERO_CM_RETRIES,
					 terms->cm_retries));
	terms->timeout_us = param->timeout_us ?:
			     param->remote_response_us * (terms->cm_retries + 1) ?:
			     terms->timeout_us;
	if (param->ack_timeout_us) {
		terms->fixed_ack_timeout = true;
		fix_ack_timeouts(conn, param->ack_timeout_us);
	}
}

int cep_offer_reply(struct cep_conn *conn, const struct cep_step *step)
{
	const struct cep_conn_param *param = step->arg.conn;
	struct cep_terms *terms = &conn->terms;
	int err = check_conn_param(conn, param);

	if (err)
		return err;
	if (param->flags & CEP_CONN_PEER_TO_PEER ||
	    (terms->peer_to_peer && param->qpn != terms->local_qpn))
		return -EINVAL;
	if (!cep_obeys(conn, UNCHECKED) && !fits_request(terms, param))
		return -ERANGE;

	offer_qp(conn, param);
	override_request(conn, param);
	terms->failover = terms->failover ?: param->failover;
	if (terms->failover)
		conn->has_alternate = false;
	return 0;
}

void cep_adopt_reply(struct cep_conn *conn, const struct cep_step *step)
{
	struct cep_terms *terms = &conn->terms;
	const struct cep_msg *msg = step->msg;

	adopt_qp(terms, msg);
	if (terms->transport == CEP_TRANSPORT_XRC)
		terms->remote_qpn = msg->eecn;
	if (cep_obeys(conn, UNCHECKED) || msg->initiator_depth < terms->responder_resources)
		terms->responder_resources = msg->initiator_depth;
	if (cep_obeys(conn, UNCHECKED) || msg->responder_resources < terms->initiator_depth)
		terms->initiator_depth = msg->responder_resources;
	terms->remote_ack_delay = msg->ack_delay;
	set_ack_timeouts(conn, msg->ack_delay);

	terms->failover = msg->failover;
	if (conn->has_alternate && msg->failover) {
		terms->no_alternates = msg->failover == CEP_FAILOVER_UNSUPPORTED;
		conn->has_alternate = false;
	}
}

/* Takes the MTU that a REJ names, or failing that, for a native CEP, the next smaller. */
bool cep_lower_mtu(struct cep_conn *conn, const struct cep_msg *reject)
{
	u8 named = reject->info_len ? reject->info[0] >> 4 : 0;
	struct cep_terms *terms = &conn->terms;
	bool usable = named >= CEP_MTU_MIN && named < terms->mtu;

	if (terms->fixed_mtu || terms->mtu <= CEP_MTU_MIN ||
	    (cep_obeys(conn, UNCHECKED) && !usable))
		return false;
	terms->mtu = usable ? named : terms->mtu - 1;
	return true;
}

int cep_offer_query(struct cep_conn *conn, const struct cep_step *step)
{
	const struct cep_query_param *param = step->arg.query;

	if (param->zero & ~CEP_ZERO_CM_RETRIES ||
	    memchr_inv(param->reserved, 0, sizeof(param->reserved)))
		return -EOPNOTSUPP;
	if (param->cm_retries > CEP_CM_RETRIES_MAX || param->timeout_us >= CEP_TIME_MAX_US)
		return -EINVAL;

	conn->terms = (struct cep_terms){
		.timeout_us = param->timeout_us ?: step->policy->sidr_timeout_us,
		.cm_retries = chosen(param->cm_retries, param->zero, step->policy->cm_retries),
		.mtu = conn->path_mtu,
	};
	return 0;
}

void cep_adopt_query(struct cep_conn *conn, const struct cep_step *step)
{
	conn->terms = (struct cep_terms){
		.passive = true,
		.remote_id = step->msg->sender_id,
		.remote_tid = step->msg->tid,
	};
	conn->service_id = step->msg->service_id;
	conn->pkey = step->msg->pkey;
	conn->path = *step->path;
}

int cep_check_answer(const struct cep_answer_param *answer, enum cep_message kind)
{
	if (answer->reserved)
		return -EOPNOTSUPP;
	if (answer->info_len > CEP_INFO_MAX)
		return -EMSGSIZE;
	if ((answer->qpn | answer->ece.vendor_id) > CEP_QPN_MAX ||
	    (kind != CEP_MSG_REJ && answer->reason > 0xff))
		return -EINVAL;
	return 0;
}
