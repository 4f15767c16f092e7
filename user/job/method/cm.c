// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The "cm" method: the kernel's connection manager, through libucm. Each port
 * listens on an assigned service ID, and with XRC takes SIDR queries, which carry
 * the joins, on a second one. The kernel caches one path for all assigned services
 * of a remote port, so all of a node's ranks share one query to the subnet administrator.
 */
#include <infiniband/cep.h>

#include "base/error.h"
#include "base/wire.h"
#include "method/builtin.h"

#define EVENTS_PER_WAKE 64
#define BACKLOG 4096
#define RESOLVE_TIMEOUT_MAX_MS 60000
/* Only the path to this port is asked for. The kernel caches one for all from here up. */
#define DYNAMIC_IP_PORT 32768
#define SIDR_RETRIES 15
/* A SIDR query is never resent early, so a short one is asked again instead. */
#define SIDR_TIMEOUT_MS(link) ((SIDR_RETRIES + 1ULL) * (link)->resend_ms)

/* The private data of a REJ, a DREQ or a SIDR_REP that refuses. A dead process leaves zeroes. */
struct end_data {
	uint8_t refusal;
	uint8_t on_purpose;
};

/* What a port publishes. The last two are there only with XRC, and when addressing by IP. */
struct cm_address {
	uint64_t service_id;
	uint64_t sidr_service_id;
	union ibv_gid ip;
};

struct cm_port {
	uint32_t device;
	unsigned int index;
};

struct cm {
	struct cep_job_host *host;
	const struct cm_settings *settings;
	struct cep_channel *channel;
	struct cm_port ports[CEP_JOB_PORTS_MAX];	/* the contexts of the listeners */
};

struct cm_link {
	uint32_t cep;	/* its context is the link; 0 for a join that is done */
};

static uint32_t cep_of(const struct cep_job_link *link)
{
	return ((const struct cm_link *)link->context)->cep;
}

/* Zeroes stand for what is not there. */
static struct cm_address remote_address(const struct cep_job_link *link)
{
	struct wire wire = wire_reader(link->address, link->address_len);
	struct cm_address address = {};

	wire_field(&wire, &address.service_id);
	wire_field(&wire, &address.sidr_service_id);
	wire_bytes(&wire, address.ip.raw, sizeof(address.ip));
	return address;
}

static uint64_t remote_service(const struct cep_job_link *link)
{
	struct cm_address address = remote_address(link);

	return link->kind == CEP_JOB_LINK_XRC_JOIN ? address.sidr_service_id : address.service_id;
}

static bool goes_by_ip(const struct cm *cm, const struct cep_job_port *port)
{
	return port->link_layer == IBV_LINK_LAYER_INFINIBAND && !cm->settings->by_lid &&
	       !cm->settings->by_gid;
}

/* A listener's requests inherit the options. */
static int create_cep(struct cm *cm, void *context, uint32_t *cep)
{
	struct cep_options options = { .keepalive_us = cm->settings->keepalive_us };
	struct cep_command command = cep_prepare(CEP_OP_CREATE, 0, &options, sizeof(options), NULL, 0);
	int err;

	command.flags = CEP_COMMAND_SET_CONTEXT;
	command.context = (uintptr_t)context;
	err = cep_submit(cm->channel, &command);
	*cep = err ? 0 : command.cep;
	return err;
}

/* Any address of the port. */
static struct cep_addr local_addr(const struct cm *cm, const struct cep_job_port *port)
{
	return (struct cep_addr){ .device = cm->ports[port->index].device, .port = port->port_num };
}

static struct cep_conn_param conn_param(const struct cep_job_link *link)
{
	return (struct cep_conn_param){
		.flags = link->qp->srq ? CEP_CONN_SRQ : 0,
		.zero = CEP_ZERO_RESPONDER_RESOURCES | CEP_ZERO_INITIATOR_DEPTH |
			CEP_ZERO_RNR_RETRY_COUNT,
		.qpn = link->qp->qp_num, .rnr_retry_count = link->rnr_retry,
	};
}

static int send_request(struct cm *cm, struct cep_job_link *link, int path_mtu)
{
	struct cep_conn_param param = conn_param(link);
	bool xrc = link->kind == CEP_JOB_LINK_XRC;

	param.transport = xrc ? CEP_TRANSPORT_XRC : CEP_TRANSPORT_RC;
	param.timeout_us = link->timeout_ms * 1000ULL;
	/* Left to the kernel, it is lowered if the other end objects. */
	param.mtu = 128 << link->mtu < path_mtu ? 128 << link->mtu : 0;
	param.initiator_depth = link->read_depth;
	param.responder_resources = xrc ? 0 : link->read_depth;
	param.retry_count = link->retry_count;
	param.zero |= CEP_ZERO_RETRY_COUNT;
	param.flags |= CEP_CONN_HARD_TIMEOUT;
	return cep_connect(cm->channel, cep_of(link), &param, link->hello, sizeof(link->hello));
}

/* Once the link's CEP has its path. */
static int send_req_or_query(struct cm *cm, struct cep_job_link *link, int path_mtu)
{
	struct cep_query_param param = {
		.timeout_us = SIDR_TIMEOUT_MS(link) * 1000, .cm_retries = SIDR_RETRIES,
	};

	if (link->kind != CEP_JOB_LINK_XRC_JOIN)
		return send_request(cm, link, path_mtu);
	return cep_sidr_query(cm->channel, cep_of(link), &param, link->hello, sizeof(link->hello));
}

/* Left to find the path, the kernel would prefer the same GID's RoCE v2 entry. */
static int set_roce_v1_path(struct cm *cm, struct cep_job_link *link,
			    const struct cep_resolve_param *to)
{
	struct cep_path_param param = {
		.service_id = to->remote.service_id,
		.path = {
			.link = CEP_LINK_ROCE_V1, .device = to->local.device, .port = to->local.port,
			.pkey = to->pkey, .sl = to->zero & CEP_ZERO_SL ? to->sl : link->port->sl,
			.mtu = 128 << link->mtu, .traffic_class = to->traffic_class,
		},
	};

	memcpy(param.path.sgid, to->local.gid, sizeof(param.path.sgid));
	memcpy(param.path.dgid, to->remote.gid, sizeof(param.path.dgid));
	return cep_set_path(cm->channel, cep_of(link), &param) ?:
	       send_req_or_query(cm, link, 128 << link->mtu);
}

static void name_infiniband_ends(const struct cm *cm, const struct cep_job_link *link,
				 struct cep_resolve_param *param)
{
	const struct cep_job_port *port = link->port;
	struct cm_address remote = remote_address(link);

	if (goes_by_ip(cm, port) && remote.ip.global.interface_id) {
		param->remote = (struct cep_addr){
			.family = CEP_FAMILY_IP, .ip_port = DYNAMIC_IP_PORT, .scope_id = port->ifindex,
		};
		param->local.family = CEP_FAMILY_IP;
		memcpy(param->remote.gid, remote.ip.raw, sizeof(param->remote.gid));
		memcpy(param->local.gid, cm->settings->ips[port->index].raw, sizeof(param->local.gid));
		return;
	}
	param->local.scope_id = 0;
	if (!cm->settings->by_lid)
		param->remote.lid = 0;
	else if (!cm->settings->by_gid && !(port->flags & CEP_JOB_PORT_GRH))
		memset(param->remote.gid, 0, sizeof(param->remote.gid));
}

/* A little less than the handshake has, so that its failure can give the look-up's cause. */
static uint64_t resolve_timeout_us(const struct cep_job_link *link)
{
	return MIN(link->timeout_ms - link->timeout_ms / 32, RESOLVE_TIMEOUT_MAX_MS) * 1000ULL;
}

static int find_path(struct cm *cm, struct cep_job_link *link)
{
	struct cep_resolve_param param = {
		.local = local_addr(cm, link->port), .timeout_us = resolve_timeout_us(link),
		.remote = { .lid = link->remote_lid, .service_id = remote_service(link) },
		.pkey = link->port->pkey, .traffic_class = link->port->traffic_class,
	};

	if (!param.remote.service_id)
		return -EBADMSG;
	memcpy(param.local.gid, link->port->gid.raw, sizeof(param.local.gid));
	param.local.scope_id = link->port->ifindex;
	memcpy(param.remote.gid, link->remote_gid.raw, sizeof(param.remote.gid));
	if (link->port->link_layer == IBV_LINK_LAYER_INFINIBAND)
		name_infiniband_ends(cm, link, &param);
	if (link->sl != CEP_JOB_SL_AUTO) {
		param.sl = link->sl;
		param.zero = CEP_ZERO_SL;
	}
	/* On RoCE the library has applied the port's default already. */
	if (link->port->link_layer == IBV_LINK_LAYER_ETHERNET)
		param.zero |= CEP_ZERO_TRAFFIC_CLASS;
	else if (link->port->flags & CEP_JOB_PORT_GRH)
		param.flags = CEP_RESOLVE_GRH;
	if (link->port->gid_type == IBV_GID_TYPE_ROCE_V1)
		return set_roce_v1_path(cm, link, &param);
	return cep_resolve(cm->channel, cep_of(link), &param);
}

/* A request to an IP port has no room for the hello, so a new CEP takes the path to our service. */
static int redirect_to_service(struct cm *cm, struct cep_job_link *link, const struct cep_path *path)
{
	struct cep_path_param param = { .path = *path, .service_id = remote_service(link) };
	struct cm_link *ours = link->context;

	cep_destroy(cm->channel, ours->cep);
	return create_cep(cm, link, &ours->cep) ?: cep_set_path(cm->channel, ours->cep, &param);
}

static int on_resolved(struct cm *cm, struct cep_job_link *link, const struct cep_event *event)
{
	int err = event->remote.family == CEP_FAMILY_IP ? redirect_to_service(cm, link, &event->path) : 0;

	return err ?: send_req_or_query(cm, link, event->path.mtu);
}

static int cm_connect(void *state, struct cep_job_link *link)
{
	struct cm_link *ours = calloc(1, sizeof(*ours));
	struct cm *cm = state;

	link->context = ours;
	if (!ours)
		return -ENOMEM;
	return create_cep(cm, link, &ours->cep) ?: find_path(cm, link);
}

static void cm_notify(void *state, struct cep_job_link *link)
{
	struct cm *cm = state;

	cep_establish(cm->channel, cep_of(link));
}

static void cm_release(void *state, struct cep_job_link *link, int on_purpose)
{
	struct end_data data = { .on_purpose = on_purpose };
	struct cm_link *ours = link->context;
	struct cm *cm = state;

	if (ours && ours->cep) {
		/* The kernel may be a step ahead of what we have read. */
		if (on_purpose && cep_disconnect(cm->channel, ours->cep, &data, sizeof(data)))
			cep_reject(cm->channel, ours->cep, NULL, &data, sizeof(data));
		cep_destroy(cm->channel, ours->cep);
	}
	free(ours);
}

static void fail_link(struct cep_job_link *link, int err, const char *step)
{
	if (err)
		cep_job_link_closed(link,
				    fail(err, "the CM cannot %s: %s", step, cep_strerror(err)),
				    cep_job_last_error());
}

static int make_ready(struct cep_job_link *link, const struct cep_event *event)
{
	struct cep_job_route route = {
		.size = sizeof(route), .remote_qpn = event->qp.remote_qpn,
		.send_psn = event->qp.send_psn, .recv_psn = event->qp.recv_psn,
		.initiator_depth = MIN(event->qp.initiator_depth, link->read_depth),
		.responder_resources = MIN(event->qp.responder_resources, link->read_depth),
	};
	struct ibv_qp_attr attr = {};
	int mask, err = 0;

	if (link->kind != CEP_JOB_LINK_XRC_JOIN)
		err = cep_qp_attr(event, IBV_QPS_RTR, &attr, &mask);
	fail_link(link, err, "describe the path");
	route.ah = attr.ah_attr;
	route.mtu = attr.path_mtu;
	return err ?: cep_job_link_ready(link, &route);
}

static void accept_request(struct cm *cm, struct cep_job_link *link, const struct cep_event *event)
{
	struct cep_conn_param param = conn_param(link);

	param.initiator_depth = MIN(event->qp.initiator_depth, link->read_depth);
	param.responder_resources = MIN(event->qp.responder_resources, link->read_depth);
	if (!make_ready(link, event))
		fail_link(link, cep_set_context(cm->channel, event->cep, link) ?:
				cep_accept(cm->channel, event->cep, &param, link->hello,
					   sizeof(link->hello)), "accept");
}

static bool adopt(struct cep_job_link *link, uint32_t cep)
{
	struct cm_link *ours = calloc(1, sizeof(*ours));

	link->context = ours;
	if (ours)
		ours->cep = cep;
	else
		fail_link(link, -ENOMEM, "accept");
	return ours;
}

/* Returns whether a link has taken over the request's CEP. */
static bool on_request(struct cm *cm, const struct cep_event *event)
{
	const struct cm_port *port = cep_event_context(event);
	struct cep_job_link *link;
	struct end_data data = {
		.refusal = cep_job_link_request(cm->host, port->index, event->private_data, &link),
	};

	if (data.refusal || link->context) {
		cep_reject(cm->channel, event->cep, NULL, &data, sizeof(data));
		return false;
	}
	if (!adopt(link, event->cep))
		return false;
	accept_request(cm, link, event);
	return true;
}

/* The kernel forgets a query once it is answered, so a repeat comes here again. */
static void on_query(struct cm *cm, const struct cep_event *event)
{
	const struct cm_port *port = cep_event_context(event);
	struct cep_answer_param param = { .reason = CEP_SIDR_REJECTED };
	struct cep_job_link *link;
	struct end_data data = {
		.refusal = cep_job_link_request(cm->host, port->index, event->private_data, &link),
	};

	if (data.refusal) {
		cep_sidr_respond(cm->channel, event->cep, &param, &data, sizeof(data));
		return;
	}
	if (link->kind != CEP_JOB_LINK_XRC_JOIN ||
	    (!link->context && (!adopt(link, 0) || make_ready(link, event))))
		return;
	param.reason = CEP_SIDR_VALID;
	param.qpn = link->qp->qp_num;
	cep_sidr_respond(cm->channel, event->cep, &param, link->hello, sizeof(link->hello));
	cep_job_link_established(link);
}

static void on_reply(struct cm *cm, struct cep_job_link *link, const struct cep_event *event)
{
	struct cm_link *ours = link->context;
	int err = 0;

	if (cep_job_link_reply(link, event->private_data) || make_ready(link, event))
		return;
	if (event->type == CEP_EVENT_REPLY) {
		err = cep_confirm(cm->channel, ours->cep, NULL, 0);
	} else {
		cep_destroy(cm->channel, ours->cep);
		ours->cep = 0;
	}
	fail_link(link, err, "confirm");
	if (!err)
		cep_job_link_established(link);
}

static void on_end(struct cm *cm, struct cep_job_link *link, const struct cep_event *event)
{
	bool from_program =
		(event->message == CEP_MSG_DREQ && !event->status) ||
		(event->message == CEP_MSG_REJ && event->reason == CEP_REJ_CONSUMER) ||
		(event->message == CEP_MSG_SIDR_REP && event->reason == CEP_SIDR_REJECTED);
	bool no_listener = event->message == CEP_MSG_REJ && event->reason == CEP_REJ_NO_LISTENER;
	char text[CEP_EXPLAIN_STRLEN] = "it has exited or given up the connection";
	struct end_data data = {};

	if (from_program)
		memcpy(&data, event->private_data, sizeof(data));
	/* Adapters reuse QP numbers at once, while the peer may be in timewait. */
	if (event->message == CEP_MSG_REJ && event->reason == CEP_REJ_STALE)
		data.refusal = CEP_JOB_REFUSED_QP_IN_USE;
	if (event->unanswered == CEP_MSG_SIDR_REQ) {
		fail_link(link, find_path(cm, link), "query");
	} else if (data.refusal) {
		cep_job_link_refused(link, data.refusal);
	} else if (event->status == -EHOSTDOWN) {
		/* With the errno of a send that runs out of retries. */
		cep_job_link_closed(link, -ETIMEDOUT,
				    "the connection broke: its node answered no keepalive probe");
	} else {
		if (event->status && !from_program && !no_listener)
			cep_explain(event, text, sizeof(text));
		cep_job_link_closed(link, data.on_purpose ? 0 : event->status ?: -ECONNRESET,
				    text);
	}
}

static void on_event(struct cm *cm, const struct cep_event *event)
{
	struct cep_job_link *link = cep_event_context(event);

	if (event->flags & CEP_EVENT_NEW_CEP) {
		if (event->type == CEP_EVENT_SIDR_REQUEST)
			on_query(cm, event);
		if (event->type == CEP_EVENT_SIDR_REQUEST || !on_request(cm, event))
			cep_destroy(cm->channel, event->cep);
	} else if ((void *)link >= (void *)cm->ports && (void *)link < (void *)(cm + 1)) {
		/* A listener's device is gone; each link hears so itself. */
	} else if (event->type == CEP_EVENT_RESOLVED) {
		fail_link(link, on_resolved(cm, link, event), "connect");
	} else if (event->type == CEP_EVENT_REPLY ||
		   (event->type == CEP_EVENT_SIDR_REPLY && !event->status)) {
		on_reply(cm, link, event);
	} else if (event->type == CEP_EVENT_ESTABLISHED) {
		cep_job_link_established(link);
	} else {
		on_end(cm, link, event);
	}
}

/* One at a time: handling an event may destroy the CEP of the next. */
static void cm_readable(void *arg)
{
	struct cep_event event;
	struct cm *cm = arg;

	for (int i = 0; i < EVENTS_PER_WAKE && cep_read(cm->channel, &event, 1) == 1; i++)
		on_event(cm, &event);
}

static int listen_on(struct cm *cm, const struct cep_job_port *port, uint32_t flags,
		     struct wire *address)
{
	struct cep_listen_param param = {
		.flags = flags, .local = local_addr(cm, port), .backlog = BACKLOG,
	};
	uint32_t cep;
	int err;

	param.local.service_id = CEP_ASSIGN_SERVICE_ID;
	err = create_cep(cm, &cm->ports[port->index], &cep) ?: cep_listen(cm->channel, cep, &param);
	/* As between an upgrade and the next boot. */
	if (err == -E2BIG)
		return fail(-EOPNOTSUPP,
			    "the ib_cep that runs is too old; 'cepctl switch ours' starts the installed one");
	if (err)
		return fail(err == -ENODEV || err == -EADDRNOTAVAIL ? -EOPNOTSUPP : err,
			    "cannot listen on %s: %s", ibv_get_device_name(port->context->device),
			    cep_strerror(err));
	wire_number(address, param.out_service_id, sizeof(param.out_service_id));
	return 0;
}

static int cm_query(void *state, const struct cep_job_port *port, void *address)
{
	struct wire wire = wire_writer(address, CEP_JOB_ADDRESS_MAX);
	struct cm *cm = state;
	int err;

	cm->ports[port->index] =
		(struct cm_port){ cep_device_id(port->context->device), port->index };
	err = listen_on(cm, port, 0, &wire);
	if (!err && port->xrc_srq)
		err = listen_on(cm, port, CEP_LISTEN_SIDR, &wire);
	if (goes_by_ip(cm, port)) {
		union ibv_gid ip = cm->settings->ips[port->index];

		if (!port->xrc_srq)
			wire_number(&wire, 0, sizeof(uint64_t));
		wire_bytes(&wire, ip.raw, sizeof(ip));
	}
	return err ?: (int)(CEP_JOB_ADDRESS_MAX - wire.left);
}

static void cm_close(void *state)
{
	struct cm *cm = state;

	cep_close(cm->channel);
	free(cm);
}

static int cm_open(void *context, struct cep_job_host *host, void **state)
{
	struct cm *cm = calloc(1, sizeof(*cm));
	int err = cm ? cep_open(&cm->channel, CEP_OPEN_NONBLOCK) : -ENOMEM;

	if (err) {
		free(cm);
		return fail(err == -ENOMEM || err == -EMFILE ? err : -EOPNOTSUPP,
			    "cannot open %s: %s", CEP_DEVICE_PATH, strerror(-err));
	}
	cm->host = host;
	cm->settings = context;
	/* Only operators read it, so the job goes on without. */
	cep_set_label(cm->channel, cm->settings->label);
	err = cep_job_host_watch(host, cep_fd(cm->channel), cm_readable, cm);
	if (err)
		cm_close(cm);
	else
		*state = cm;
	return err;
}

const struct cep_job_method cm_method = {
	.size = sizeof(cm_method), .index = METHOD_CM, .priority = 60, .name = "cm",
	.open = cm_open, .query = cm_query, .close = cm_close,
	.connect = cm_connect, .notify = cm_notify, .release = cm_release,
	.flags = CEP_JOB_METHOD_IN_BAND | CEP_JOB_METHOD_ASKS_SA,
};
