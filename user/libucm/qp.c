// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From what an event says to what libibverbs wants. */
#include <endian.h>
#include <stdbool.h>

#include "internal.h"

#define CEP_VERBS_QP_ATTR	struct ibv_qp_attr
#define CEP_VERBS(name)		IBV_##name
#include "../../kernel/protocol/qp.h"

#define MAX_TIME_CODE		31
#define MAX_RETRY_COUNT		7
#define MIN_ACK_TIMEOUT_US	8
#define FIRST_EXTENDED_LID	0xc000
#define OPA_LID_OUI		0x00066aULL

/**
 * cep_device_id() - the number that addresses and paths name a device by
 * @device: the device
 *
 * Return: its ID, or zero if the kernel does not number its devices.
 */
uint32_t cep_device_id(struct ibv_device *device)
{
	return ibv_get_device_index(device) + 1;
}

/**
 * cep_open_device() - open the device that an event names
 * @device: its ID, such as &cep_event.local.device
 * @context: receives a new context, to be closed with ibv_close_device()
 *
 * Opening is slow: keep one context for each device.
 *
 * Return: 0; -ENODEV if libibverbs knows no such device; or libibverbs' error.
 */
int cep_open_device(uint32_t device, struct ibv_context **context)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	int err = -ENODEV;

	if (!devices)
		return -errno;

	for (struct ibv_device **each = devices; *each; each++) {
		if (cep_device_id(*each) == device) {
			*context = ibv_open_device(*each);
			err = *context ? 0 : -errno;
			break;
		}
	}
	ibv_free_device_list(devices);
	return err;
}

/* The least code whose time, 4.096 us * 2^code rounded down, is long enough. */
static uint8_t time_code(uint64_t time_us)
{
	uint8_t code = 0;

	while (code < MAX_TIME_CODE && (4096ULL << code) / 1000 < time_us)
		code++;
	return code;
}

static enum ibv_mtu mtu_code(unsigned int bytes)
{
	enum ibv_mtu code = IBV_MTU_256;

	while (code < IBV_MTU_4096 && 256U << code <= bytes)
		code++;
	return code;
}

/**
 * cep_ah_attr() - the address vector of a path
 * @path: from an event, such as %CEP_EVENT_SIDR_REPLY
 * @attr: receives what ibv_create_ah() needs
 */
void cep_ah_attr(const struct cep_path *path, struct ibv_ah_attr *attr)
{
	bool extended = path->link == CEP_LINK_OPA && path->dlid >= FIRST_EXTENDED_LID;

	*attr = (struct ibv_ah_attr) {
		.dlid = path->dlid,
		.sl = path->sl,
		.src_path_bits = path->out_path_bits,
		.static_rate = path->rate,
		.is_global = link_is_roce(path->link) || extended || path->hop_limit,
		.port_num = path->port,
	};
	if (!attr->is_global)
		return;

	memcpy(attr->grh.dgid.raw, path->dgid, sizeof(path->dgid));
	attr->grh.flow_label = path->flow_label;
	attr->grh.sgid_index = path->out_sgid_index;
	attr->grh.hop_limit = path->hop_limit;
	attr->grh.traffic_class = path->traffic_class;
	/* Verbs has 16 bits for a LID, so OPA's drivers look for a longer one in the GID. */
	if (extended)
		attr->grh.dgid.global.interface_id = htobe64(OPA_LID_OUI << 40 | path->dlid);
}

static int alternate_attr(const struct cep_path *path, struct ibv_qp_attr *attr)
{
	cep_ah_attr(path, &attr->alt_ah_attr);
	attr->alt_port_num = path->port;
	attr->alt_pkey_index = path->out_pkey_index;
	attr->alt_timeout = time_code(path->out_ack_timeout_us);
	return IBV_QP_ALT_PATH;
}

static int init_attr(const struct cep_event *event, struct ibv_qp_attr *attr)
{
	attr->port_num = event->path.port;
	attr->pkey_index = event->path.out_pkey_index;
	return IBV_QP_PORT | IBV_QP_PKEY_INDEX | cep_qp_fill_access(&event->qp, attr);
}

static int rtr_attr(const struct cep_event *event, struct ibv_qp_attr *attr)
{
	/* Access again, because the active side reaches INIT before the depths are agreed. */
	int mask = cep_qp_fill_rtr(&event->qp, attr) | cep_qp_fill_access(&event->qp, attr);

	cep_ah_attr(&event->path, &attr->ah_attr);
	attr->path_mtu = mtu_code(event->path.mtu);
	if (event->qp.flags & CEP_QP_ALTERNATE)
		mask |= alternate_attr(&event->alternate, attr);
	return mask;
}

static int rts_attr(const struct cep_event *event, struct ibv_qp_attr *attr)
{
	int mask = cep_qp_fill_rts(&event->qp, attr);

	if (mask & IBV_QP_TIMEOUT)
		attr->timeout = time_code(event->path.out_ack_timeout_us);
	return mask;
}

/**
 * cep_qp_attr() - work out the arguments of ibv_modify_qp()
 * @event: for INIT, any event with a path; for RTR and RTS, %CEP_EVENT_REQUEST,
 *	%CEP_EVENT_REPLY or a later one
 * @state: IBV_QPS_INIT, IBV_QPS_RTR or IBV_QPS_RTS
 * @attr: receives the attributes
 * @mask: receives their mask
 *
 * For programs that change something before applying it. The peer may write, and
 * with responder resources also read and use atomics, as far as each memory
 * region allows. The minimum RNR timer is 0.64 ms.
 *
 * Return: 0; -EDESTADDRREQ if @event has no path; -EBADFD if it does not name the
 * peer's QP yet; -EOPNOTSUPP for RD; -EADDRNOTAVAIL if the local GID's index is
 * beyond the 255 that libibverbs can name; -EINVAL for another @state.
 */
int cep_qp_attr(const struct cep_event *event, enum ibv_qp_state state,
		struct ibv_qp_attr *attr, int *mask)
{
	if (state != IBV_QPS_INIT && state != IBV_QPS_RTR && state != IBV_QPS_RTS)
		return -EINVAL;
	if (!event->path.port)
		return -EDESTADDRREQ;
	if (event->qp.transport == CEP_TRANSPORT_RD || event->qp.transport > CEP_TRANSPORT_XRC)
		return -EOPNOTSUPP;
	if (state != IBV_QPS_INIT && !event->qp.remote_qpn)
		return -EBADFD;
	if (state == IBV_QPS_RTR && event->path.out_sgid_index > UINT8_MAX)
		return -EADDRNOTAVAIL;

	*attr = (struct ibv_qp_attr) { .qp_state = state };
	if (state == IBV_QPS_INIT)
		*mask = init_attr(event, attr);
	else if (state == IBV_QPS_RTR)
		*mask = rtr_attr(event, attr);
	else
		*mask = rts_attr(event, attr);
	*mask |= IBV_QP_STATE;
	return 0;
}

/**
 * cep_qp_ece() - the QP's enhanced connection establishment options
 * @qp: a new QP before cep_connect(), or one in RTR or RTS before cep_accept()
 * @ece: receives the value for &cep_conn_param.ece; zero if the provider has none
 */
void cep_qp_ece(struct ibv_qp *qp, struct cep_ece *ece)
{
	struct ibv_ece own = {};

	*ece = (struct cep_ece) {};
	if (!ibv_query_ece(qp, &own))
		*ece = (struct cep_ece) { .vendor_id = own.vendor_id, .options = own.options };
}

static int adopt_peer_ece(struct ibv_qp *qp, const struct cep_ece *peer)
{
	struct ibv_ece ece = { .vendor_id = peer->vendor_id, .options = peer->options };
	struct cep_ece own;

	if (!peer->vendor_id)
		return 0;
	cep_qp_ece(qp, &own);
	return own.vendor_id == peer->vendor_id ? -ibv_set_ece(qp, &ece) : 0;
}

/**
 * cep_qp_init() - move a QP to INIT, so that receives can be posted
 * @qp: in any state. One that has been past INIT is reset, which empties its queues.
 * @event: %CEP_EVENT_RESOLVED, %CEP_EVENT_REQUEST, or any other with a path
 *
 * Return: 0, or an error of cep_qp_attr() or ibv_modify_qp().
 */
int cep_qp_init(struct ibv_qp *qp, const struct cep_event *event)
{
	struct ibv_qp_attr attr, reset = { .qp_state = IBV_QPS_RESET };
	int mask, err;

	err = cep_qp_attr(event, IBV_QPS_INIT, &attr, &mask);
	if (!err && qp->state != IBV_QPS_RESET && qp->state != IBV_QPS_INIT)
		err = -ibv_modify_qp(qp, &reset, IBV_QP_STATE);
	return err ?: -ibv_modify_qp(qp, &attr, mask);
}

/**
 * cep_qp_rtr() - move a QP from INIT to RTR
 * @qp: the QP
 * @event: %CEP_EVENT_REQUEST or %CEP_EVENT_REPLY
 *
 * Also loads the alternate path, if one was agreed, and the peer's ECE options, if
 * the adapters are of one vendor.
 *
 * Return: 0, or an error of cep_qp_attr(), ibv_set_ece() or ibv_modify_qp().
 */
int cep_qp_rtr(struct ibv_qp *qp, const struct cep_event *event)
{
	struct ibv_qp_attr attr;
	int mask;

	return cep_qp_attr(event, IBV_QPS_RTR, &attr, &mask) ?: adopt_peer_ece(qp, &event->ece) ?:
	       -ibv_modify_qp(qp, &attr, mask);
}

/**
 * cep_qp_rts() - move a QP from RTR to RTS
 * @qp: the QP
 * @event: %CEP_EVENT_REQUEST, %CEP_EVENT_REPLY or %CEP_EVENT_ESTABLISHED
 *
 * Return: 0, or an error of cep_qp_attr() or ibv_modify_qp().
 */
int cep_qp_rts(struct ibv_qp *qp, const struct cep_event *event)
{
	struct ibv_qp_attr attr;
	int mask;

	return cep_qp_attr(event, IBV_QPS_RTS, &attr, &mask) ?: -ibv_modify_qp(qp, &attr, mask);
}

/**
 * cep_qp_ready() - take a QP to RTS
 * @qp: an RC, UC or XRC QP. One in INIT or RTR goes on from there and keeps its
 *	receives; one that has been further is reset first.
 * @event: %CEP_EVENT_REPLY before cep_confirm(), or %CEP_EVENT_REQUEST before an
 *	accept that names only the QP; see cep_qp_ready_accept()
 *
 * Return: 0, or an error of cep_qp_init(), cep_qp_rtr() or cep_qp_rts().
 */
int cep_qp_ready(struct ibv_qp *qp, const struct cep_event *event)
{
	int err = 0;

	if (qp->state != IBV_QPS_INIT && qp->state != IBV_QPS_RTR)
		err = cep_qp_init(qp, event);
	if (!err && qp->state == IBV_QPS_INIT)
		err = cep_qp_rtr(qp, event);
	return err ?: cep_qp_rts(qp, event);
}

static bool is_given(const struct cep_conn_param *param, uint32_t value, enum cep_zero_flags zero)
{
	return value || param->zero & zero;
}

/**
 * cep_qp_ready_accept() - cep_qp_ready(), on the terms of the accept that follows
 * @qp: as for cep_qp_ready()
 * @request: %CEP_EVENT_REQUEST
 * @param: what cep_accept() will be given
 *
 * A QP takes its PSN, read depths, retry count, ack timeout and alternate path on the
 * way to RTS, which is before the CM sees the accept. This gives it those of @param.
 *
 * Return: 0; -ERANGE for read depths above the event's; -EINVAL for a retry count
 * above 7; or an error of cep_qp_ready().
 */
int cep_qp_ready_accept(struct ibv_qp *qp, const struct cep_event *request,
			const struct cep_conn_param *param)
{
	struct cep_event terms = *request;

	if (param->responder_resources > request->qp.responder_resources ||
	    param->initiator_depth > request->qp.initiator_depth)
		return -ERANGE;
	if (param->retry_count > MAX_RETRY_COUNT)
		return -EINVAL;

	if (is_given(param, param->psn, CEP_ZERO_PSN))
		terms.qp.send_psn = param->psn;
	if (is_given(param, param->responder_resources, CEP_ZERO_RESPONDER_RESOURCES))
		terms.qp.responder_resources = param->responder_resources;
	if (is_given(param, param->initiator_depth, CEP_ZERO_INITIATOR_DEPTH))
		terms.qp.initiator_depth = param->initiator_depth;
	if (is_given(param, param->retry_count, CEP_ZERO_RETRY_COUNT))
		terms.qp.retry_count = param->retry_count;
	if (param->ack_timeout_us) {
		/* The code zero would mean no timeout at all. */
		terms.path.out_ack_timeout_us = param->ack_timeout_us < MIN_ACK_TIMEOUT_US ?
						MIN_ACK_TIMEOUT_US : param->ack_timeout_us;
		terms.alternate.out_ack_timeout_us = terms.path.out_ack_timeout_us;
	}
	if (param->failover != CEP_FAILOVER_ACCEPTED)
		terms.qp.flags &= ~CEP_QP_ALTERNATE;
	return cep_qp_ready(qp, &terms);
}

/**
 * cep_qp_load_alternate() - give a connected QP its alternate path, and arm it
 * @qp: a QP in RTS
 * @event: %CEP_EVENT_ALTERNATE_REQUEST before agreeing, or a successful
 *	%CEP_EVENT_ALTERNATE_REPLY
 *
 * Return: 0; -EDESTADDRREQ if @event has no alternate path; or an error of
 * ibv_modify_qp(), as on an adapter that cannot migrate.
 */
int cep_qp_load_alternate(struct ibv_qp *qp, const struct cep_event *event)
{
	struct ibv_qp_attr attr = { .path_mig_state = IBV_MIG_REARM };

	if (!event->alternate.port)
		return -EDESTADDRREQ;
	return -ibv_modify_qp(qp, &attr,
			      alternate_attr(&event->alternate, &attr) | IBV_QP_PATH_MIG_STATE);
}

/**
 * cep_qp_event() - tell the CM what the adapter has said about a QP
 * @channel: the channel
 * @cep: the QP's CEP
 * @event: from ibv_get_async_event(); the caller still acknowledges it
 *
 * IBV_EVENT_COMM_EST becomes cep_establish(), and IBV_EVENT_PATH_MIG becomes
 * cep_migrated(). Other events are ignored.
 *
 * Return: 0, or the error of that call, other than -EISCONN.
 */
int cep_qp_event(struct cep_channel *channel, uint32_t cep, const struct ibv_async_event *event)
{
	int err = 0;

	if (event->event_type == IBV_EVENT_COMM_EST)
		err = cep_establish(channel, cep);
	else if (event->event_type == IBV_EVENT_PATH_MIG)
		err = cep_migrated(channel, cep, NULL);
	return err == -EISCONN ? 0 : err;
}
