// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The kernel's side of libucm, as far as the job layer uses it. It loses nothing on a working path. */
#include <errno.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <infiniband/cep.h>

#include "internal.h"

#define HANDLES (1 << 16)
#define PATHS_MAX 4096
#define DYNAMIC_IP_PORTS 32768

struct pending {
	STAILQ_ENTRY(pending) entry;
	struct cep_event event;
};

struct cep_channel {
	int fd, process;

	STAILQ_HEAD(, pending) events;
	LIST_HEAD(, endpoint) endpoints;
};

struct endpoint {
	LIST_ENTRY(endpoint) entry;
	struct cep_channel *channel;
	enum cep_state state;
	bool sidr;
	uint64_t keepalive_us;
	struct endpoint *peer;
	struct sim_end to;
	struct cep_event view;	/* what each of its events starts from */
};

/* All nodes' caches in one: the source GID tells them apart. */
static struct path_key {
	uint8_t sgid[16], dgid[16];
	uint64_t pkey, service_id;
} cached_paths[PATHS_MAX];

static char labels[SIM_PROCESSES][CEP_LABEL_SIZE];
static size_t cached_count;
static struct endpoint *endpoints[HANDLES];
static uint32_t last_handle;

static struct endpoint *lookup(uint64_t handle)
{
	struct endpoint *cep = endpoints[handle % HANDLES];

	return cep && cep->view.cep == handle ? cep : NULL;
}

static struct endpoint *create(struct cep_channel *channel)
{
	struct endpoint *cep = sim_alloc(sizeof(*cep));

	do {
		cep->view.cep = ++last_handle;
	} while (endpoints[last_handle % HANDLES]);
	endpoints[last_handle % HANDLES] = cep;
	cep->view.size = sizeof(cep->view);
	cep->channel = channel;
	LIST_INSERT_HEAD(&channel->endpoints, cep, entry);
	return cep;
}

static void queue_event(void *bytes, size_t len)
{
	struct endpoint *cep = lookup(((struct cep_event *)bytes)->cep);
	struct pending *pending;

	if (!cep || sim_faults[cep->channel->process])
		return;
	pending = sim_alloc(sizeof(*pending));
	memcpy(&pending->event, bytes, len);
	STAILQ_INSERT_TAIL(&cep->channel->events, pending, entry);
	eventfd_write(cep->channel->fd, 1);
}

/* Tells @to of a message, which carries the private data of @command, if any. */
static void tell(struct endpoint *to, enum cep_event_type type, enum cep_message message,
		 int reason, const struct cep_command *command)
{
	struct cep_event event = to->view;

	event.type = type;
	event.message = message;
	event.reason = reason;
	event.status = reason ? -ECONNREFUSED : 0;
	if (type == CEP_EVENT_REQUEST || type == CEP_EVENT_SIDR_REQUEST)
		event.flags = CEP_EVENT_NEW_CEP;
	if (command && command->data_len)
		memcpy(event.private_data, memory_at(command->data), command->data_len);
	sim_carry(false, queue_event, &event, sizeof(event));
}

static void end_connection(struct endpoint *cep, enum cep_event_type type, enum cep_message message,
		 int reason, const struct cep_command *command)
{
	struct endpoint *peer = cep->peer;

	cep->state = CEP_STATE_IDLE;
	cep->peer = NULL;
	if (!peer)
		return;
	peer->peer = NULL;
	peer->state = CEP_STATE_IDLE;
	if (!sim_faults[cep->channel->process])
		tell(peer, type, message, reason, command);
}

static void abandon(struct endpoint *cep)
{
	if (cep->state == CEP_STATE_ESTABLISHED)
		end_connection(cep, CEP_EVENT_DISCONNECT_REQUEST, CEP_MSG_DREQ, 0, NULL);
	else if (cep->state == CEP_STATE_SIDR_REQ_RCVD)
		end_connection(cep, CEP_EVENT_SIDR_REPLY, CEP_MSG_SIDR_REP, CEP_SIDR_REJECTED,
			       NULL);
	else
		end_connection(cep, CEP_EVENT_REJECTED, CEP_MSG_REJ, CEP_REJ_TIMEOUT, NULL);
}

static void destroy(struct endpoint *cep)
{
	abandon(cep);
	endpoints[cep->view.cep % HANDLES] = NULL;
	LIST_REMOVE(cep, entry);
	sim_free(cep);
}

void cm_kill(int process)
{
	for (int i = 0; i < HANDLES; i++)
		if (endpoints[i] && endpoints[i]->channel->process == process)
			abandon(endpoints[i]);
}

void sim_expire_keepalive(int process, int status)
{
	LOCKED();

	for (int i = 0; i < HANDLES; i++) {
		struct endpoint *cep = endpoints[i];
		struct cep_event event;

		if (!cep || !cep->keepalive_us || cep->state != CEP_STATE_ESTABLISHED ||
		    cep->peer->channel->process != process)
			continue;
		end_connection(cep, CEP_EVENT_DISCONNECT_REQUEST, CEP_MSG_DREQ, 0, NULL);
		event = cep->view;
		event.type = CEP_EVENT_DISCONNECT_REQUEST;
		event.status = status;
		queue_event(&event, sizeof(event));
	}
}

static enum ibv_gid_type gid_type_of(const struct cep_path *path)
{
	return path->link == CEP_LINK_INFINIBAND ? IBV_GID_TYPE_IB :
	       path->link == CEP_LINK_ROCE_V1 ? IBV_GID_TYPE_ROCE_V1 : IBV_GID_TYPE_ROCE_V2;
}

/* Completes the path in the CEP's view. */
static int bind_path(struct endpoint *cep, uint32_t ifindex)
{
	struct cep_path *path = &cep->view.path;
	struct sim_device *device = sim_device_by_index((int)path->device - 1);
	const struct sim_port *port = &device->ports[path->port - 1];
	int netdev = ifindex ? (int)(ifindex - sim_ifindex(device, path->port - 1, 0)) : -1;
	int index = sim_find_gid(port, path->sgid, gid_type_of(path), netdev), err;
	struct ibv_ah_attr ah;

	if (index < 0)
		return -EADDRNOTAVAIL;
	path->out_sgid_index = index;
	path->hop_limit |= port->attr.flags & IBV_QPF_GRH_REQUIRED;
	path->mtu = path->mtu ?: 128 << port->attr.active_mtu;
	while (path->mtu > port->netdevs[port->gids[index].netdev].mtu)
		path->mtu /= 2;
	cep_ah_attr(path, &ah);
	err = sim_route(device, &ah, &cep->to);
	cep->state = err ? CEP_STATE_IDLE : CEP_STATE_RESOLVED;
	return err == -ETIMEDOUT ? -EHOSTUNREACH : err;
}

void cm_forget_paths(void)
{
	cached_count = 0;
}

static bool shares_paths(const struct cep_addr *remote)
{
	return remote->family == CEP_FAMILY_IP ? remote->ip_port >= DYNAMIC_IP_PORTS :
						 remote->service_id >> 56 == CEP_ASSIGN_SERVICE_ID >> 56;
}

static void count_query(const struct cep_path *path, const struct cep_addr *remote)
{
	struct path_key key = {
		.pkey = path->pkey,
		.service_id = shares_paths(remote) ? 0 : remote->service_id | remote->ip_port,
	};

	memcpy(key.sgid, path->sgid, sizeof(key.sgid));
	memcpy(key.dgid, path->dgid, sizeof(key.dgid));
	for (size_t i = 0; i < cached_count; i++)
		if (!memcmp(&cached_paths[i], &key, sizeof(key)))
			return;
	sim.cm_path_queries++;
	if (cached_count < PATHS_MAX)
		cached_paths[cached_count++] = key;
}

/* As ARP would, on the interface that has the source. */
static int resolve_ipoib(const struct sim_port *port, struct cep_path *path)
{
	const struct sim_port *here, *there;
	const struct sim_netdev *out = sim_find_ipoib(path->sgid, &here);
	const struct sim_netdev *in = sim_find_ipoib(path->dgid, &there);

	sim.resolves_by_ip++;
	if (!out || here != port)
		return -EADDRNOTAVAIL;
	if (!in || in->drops || !sim_pkeys_match(sim_ipoib_pkey(here, out), sim_ipoib_pkey(there, in)))
		return -EHOSTUNREACH;
	memcpy(path->sgid, here->gids->gid.raw, sizeof(path->sgid));
	memcpy(path->dgid, there->gids->gid.raw, sizeof(path->dgid));
	return 0;
}

static void find_gid_of_lid(const struct sim_port *from, struct cep_path *path)
{
	for (int i = 0; i < sim_device_count() * SIM_PORTS; i++) {
		const struct sim_port *port = &sim_device_by_index(i / SIM_PORTS)->ports[i % SIM_PORTS];

		if (port->switch_id == from->switch_id && port->attr.lid == path->dlid)
			memcpy(path->dgid, port->gids->gid.raw, sizeof(path->dgid));
	}
}

static int ask_sa(const struct sim_port *port, const struct cep_resolve_param *param,
		  struct cep_path *path)
{
	const union ibv_gid *gid = (const void *)path->dgid;
	int err = 0;

	if (param->remote.family == CEP_FAMILY_IP) {
		err = resolve_ipoib(port, path);
	} else if (!gid->global.interface_id) {
		sim.resolves_by_lid++;
		find_gid_of_lid(port, path);
	} else {
		sim.resolves_by_gid += !path->dlid;
	}
	sim.sa_patience_ms = (long)(param->timeout_us / 1000);
	if (err || sim.sa_silent)
		return err ?: -ECOMM;
	count_query(path, &param->remote);
	path->dlid = path->dlid ?: sim_sa_find_lid(port, gid);
	path->sl = param->zero & CEP_ZERO_SL ? param->sl : SIM_SA_SL(gid);
	return sim_sa_find_lid(port, gid) ? 0 : -EHOSTUNREACH;
}

static int resolve(struct endpoint *cep, const struct cep_resolve_param *param)
{
	const struct sim_port *port =
		&sim_device_by_index((int)param->local.device - 1)->ports[param->local.port - 1];
	struct cep_path *path = &cep->view.path;
	struct cep_event event;
	int err = 0;

	*path = (struct cep_path){
		.device = param->local.device, .port = param->local.port, .pkey = param->pkey,
		.link = port->attr.lid ? CEP_LINK_INFINIBAND : CEP_LINK_ROCE_V2, .sl = param->sl,
		.traffic_class = param->traffic_class, .dlid = param->remote.lid,
		.hop_limit = !!(param->flags & CEP_RESOLVE_GRH),
	};
	memcpy(path->sgid, param->local.gid, sizeof(path->sgid));
	memcpy(path->dgid, param->remote.gid, sizeof(path->dgid));
	if (!param->traffic_class && !(param->zero & CEP_ZERO_TRAFFIC_CLASS))
		path->traffic_class = port->default_tos;
	if (port->attr.lid)
		err = ask_sa(port, param, path);
	err = err ?: bind_path(cep, port->attr.lid ? 0 : param->local.scope_id);
	sim.unroutable += !!err;
	if (err == -EADDRNOTAVAIL)
		return err;
	cep->view.remote = param->remote;
	event = cep->view;
	event.type = err ? CEP_EVENT_FAILED : CEP_EVENT_RESOLVED;
	event.status = err;
	queue_event(&event, sizeof(event));
	return 0;
}

static int take_path(struct endpoint *cep, const struct cep_path_param *param)
{
	cep->view.path = param->path;
	cep->view.remote.service_id = param->service_id;
	return bind_path(cep, 0);
}

static struct cep_path reverse_path(const struct endpoint *cep)
{
	const struct cep_path *forth = &cep->view.path;
	struct cep_path back = *forth;

	back.device = sim_device_index(cep->to.device) + 1;
	back.port = cep->to.port + 1;
	back.out_sgid_index = cep->to.gid_index;
	back.dlid = sim_device_by_index((int)forth->device - 1)->ports[forth->port - 1].attr.lid;
	memcpy(back.sgid, forth->dgid, sizeof(back.sgid));
	memcpy(back.dgid, forth->sgid, sizeof(back.dgid));
	return back;
}

static bool hears(const struct endpoint *listener, const struct endpoint *cep, bool sidr)
{
	const struct cep_addr *local = &listener->view.local;
	static const uint8_t any[16];

	return listener->state == CEP_STATE_LISTEN && listener->sidr == sidr &&
	       (int)local->device == sim_device_index(cep->to.device) + 1 &&
	       local->port == cep->to.port + 1 &&
	       (!memcmp(local->gid, any, 16) || !memcmp(local->gid, cep->view.path.dgid, 16));
}

static void offer_qp(struct endpoint *from, const struct cep_conn_param *param)
{
	struct cep_qp_attr *theirs = &from->peer->view.qp;

	from->view.qp.local_qpn = param->qpn;
	theirs->remote_qpn = param->qpn;
	theirs->initiator_depth = param->responder_resources;
	theirs->responder_resources = param->initiator_depth;
}

static int request(struct endpoint *cep, const struct cep_command *command, bool sidr)
{
	struct endpoint *listener = lookup((uint32_t)cep->view.remote.service_id), *child;
	const struct cep_conn_param *param = memory_at(command->param);
	struct cep_event *view = &cep->view;

	cep->state = sidr ? CEP_STATE_SIDR_REQ_SENT : CEP_STATE_REQ_SENT;
	sim.sidr_queries += sidr;
	sim.roce_v1_requests += view->path.link == CEP_LINK_ROCE_V1;
	sim.unroutable += !cep->to.arrives;
	sim.lost_requests += !cep->to.arrives;
	if (sim_faults[cep->channel->process] || !cep->to.arrives)
		return 0;
	if (sidr && sim.sidr_timeouts) {
		struct cep_event event = *view;

		sim.sidr_timeouts--;
		event.type = CEP_EVENT_FAILED;
		event.status = -ETIMEDOUT;
		event.unanswered = CEP_MSG_SIDR_REQ;
		queue_event(&event, sizeof(event));
		return 0;
	}
	if (!sidr && sim.stale_requests) {
		sim.stale_requests--;
		tell(cep, CEP_EVENT_REJECTED, CEP_MSG_REJ, CEP_REJ_STALE, NULL);
		return 0;
	}
	if (!listener || !hears(listener, cep, sidr)) {
		tell(cep, sidr ? CEP_EVENT_SIDR_REPLY : CEP_EVENT_REJECTED,
		     sidr ? CEP_MSG_SIDR_REP : CEP_MSG_REJ,
		     sidr ? CEP_SIDR_NO_SERVICE : CEP_REJ_NO_LISTENER, NULL);
		return 0;
	}
	child = create(listener->channel);
	child->state = sidr ? CEP_STATE_SIDR_REQ_RCVD : CEP_STATE_REQ_RCVD;
	child->view.context = listener->view.context;
	child->keepalive_us = listener->keepalive_us;
	child->peer = cep;
	cep->peer = child;
	child->view.path = reverse_path(cep);
	if (!sidr) {
		view->path.mtu = param->mtu ?: view->path.mtu;
		view->qp = (struct cep_qp_attr){
			.send_psn = view->cep, .recv_psn = child->view.cep,
			.transport = param->transport,
		};
		child->view.path.mtu = view->path.mtu;
		child->view.qp = (struct cep_qp_attr){
			.send_psn = child->view.cep, .recv_psn = view->cep,
			.transport = param->transport, .flags = CEP_QP_PASSIVE,
		};
		offer_qp(cep, param);
	}
	tell(child, sidr ? CEP_EVENT_SIDR_REQUEST : CEP_EVENT_REQUEST,
	     sidr ? CEP_MSG_SIDR_REQ : CEP_MSG_REQ, 0, command);
	return 0;
}

static int accept_request(struct endpoint *cep, const struct cep_command *command)
{
	/* The caller's next REQ then meets this end's timewait. */
	if (sim.stale_replies) {
		sim.stale_replies--;
		tell(cep, CEP_EVENT_REJECTED, CEP_MSG_REJ, CEP_REJ_STALE, NULL);
		end_connection(cep, CEP_EVENT_REJECTED, CEP_MSG_REJ, CEP_REJ_STALE, NULL);
		return 0;
	}
	offer_qp(cep, memory_at(command->param));
	cep->state = CEP_STATE_REP_SENT;
	cep->peer->state = CEP_STATE_REP_RCVD;
	tell(cep->peer, CEP_EVENT_REPLY, CEP_MSG_REP, 0, command);
	return 0;
}

static int confirm(struct endpoint *cep)
{
	cep->state = CEP_STATE_ESTABLISHED;
	cep->peer->state = CEP_STATE_ESTABLISHED;
	sim.keepalive_us = (long)cep->keepalive_us;
	tell(cep->peer, CEP_EVENT_ESTABLISHED, CEP_MSG_RTU, 0, NULL);
	tell(cep, CEP_EVENT_ESTABLISHED, CEP_MSG_NONE, 0, NULL);
	return 0;
}

static int listen_on(struct endpoint *cep, struct cep_listen_param *param)
{
	cep->state = CEP_STATE_LISTEN;
	cep->sidr = param->flags & CEP_LISTEN_SIDR;
	cep->view.local = param->local;
	param->out_service_id = param->local.service_id | cep->view.cep;
	return 0;
}

static int set_options(struct endpoint *cep, const struct cep_options *options)
{
	if (!options)
		return 0;
	cep->keepalive_us = options->keepalive_us;
	return !cep->keepalive_us || (cep->keepalive_us >= CEP_KEEPALIVE_MIN_US &&
				      cep->keepalive_us <= CEP_KEEPALIVE_MAX_US) ? 0 : -EINVAL;
}

static int run(struct endpoint *cep, struct cep_command *command)
{
	const struct cep_answer_param *answer = memory_at(command->param);

	switch (command->op) {
	case CEP_OP_CREATE:
	case CEP_OP_SET_OPTIONS:
		return set_options(cep, memory_at(command->param));
	case CEP_OP_LISTEN:
		return listen_on(cep, memory_at(command->param));
	case CEP_OP_RESOLVE:
		return resolve(cep, memory_at(command->param));
	case CEP_OP_SET_PATH:
		return take_path(cep, memory_at(command->param));
	case CEP_OP_CONNECT:
	case CEP_OP_SIDR_QUERY:
		return cep->state != CEP_STATE_RESOLVED ? -EBADFD :
		       request(cep, command, command->op == CEP_OP_SIDR_QUERY);
	case CEP_OP_ACCEPT:
		return cep->state != CEP_STATE_REQ_RCVD ? -EBADFD : accept_request(cep, command);
	case CEP_OP_CONFIRM:
		return cep->state != CEP_STATE_REP_RCVD ? -EBADFD : confirm(cep);
	case CEP_OP_ESTABLISH:
		return cep->state == CEP_STATE_ESTABLISHED ? -EISCONN : -EBADFD;
	case CEP_OP_REJECT:
		end_connection(cep, CEP_EVENT_REJECTED, CEP_MSG_REJ, CEP_REJ_CONSUMER, command);
		return 0;
	case CEP_OP_SIDR_RESPOND:
		end_connection(cep, CEP_EVENT_SIDR_REPLY, CEP_MSG_SIDR_REP, answer->reason,
			       command);
		return 0;
	case CEP_OP_DISCONNECT:
		if (cep->state != CEP_STATE_ESTABLISHED)
			return -EBADFD;
		end_connection(cep, CEP_EVENT_DISCONNECT_REQUEST, CEP_MSG_DREQ, 0, command);
		return 0;
	default:
		abort();
	}
}

int cep_submit(struct cep_channel *channel, struct cep_command *command)
{
	LOCKED();
	struct endpoint *cep = command->op == CEP_OP_CREATE ? create(channel) :
							      lookup(command->cep);

	assert(cep && cep->channel == channel);
	command->cep = cep->view.cep;
	if (command->flags & CEP_COMMAND_SET_CONTEXT)
		cep->view.context = command->context;
	if (command->op != CEP_OP_DESTROY)
		return run(cep, command);
	destroy(cep);
	return 0;
}

int cep_read(struct cep_channel *channel, struct cep_event *events, size_t max_events)
{
	struct pending *pending;
	eventfd_t count;

	LOCKED();

	while (max_events && (pending = STAILQ_FIRST(&channel->events))) {
		struct endpoint *cep = lookup(pending->event.cep);

		STAILQ_REMOVE_HEAD(&channel->events, entry);
		*events = pending->event;
		sim_free(pending);
		if (cep) {
			events->context = cep->view.context;
			return 1;
		}
	}
	eventfd_read(channel->fd, &count);
	return -EAGAIN;
}

int cep_open(struct cep_channel **channel, unsigned int flags)
{
	LOCKED();

	assert(flags == CEP_OPEN_NONBLOCK);
	if (sim.no_cm)
		return -ENODEV;
	*channel = sim_alloc(sizeof(**channel));
	(*channel)->fd = eventfd(0, EFD_NONBLOCK);
	(*channel)->process = sim_process;
	STAILQ_INIT(&(*channel)->events);
	return 0;
}

int cep_set_label(struct cep_channel *channel, const char *label)
{
	LOCKED();

	if (strlen(label) >= CEP_LABEL_SIZE)
		return -E2BIG;
	snprintf(labels[channel->process], CEP_LABEL_SIZE, "%s", label);
	return 0;
}

const char *sim_label(int process)
{
	return labels[process];
}

int cep_fd(const struct cep_channel *channel)
{
	return channel->fd;
}

void cep_close(struct cep_channel *channel)
{
	struct pending *pending, *later;
	struct endpoint *cep, *next;

	LOCKED();

	LIST_FOREACH_SAFE(cep, &channel->endpoints, entry, next)
		destroy(cep);
	STAILQ_FOREACH_SAFE(pending, &channel->events, entry, later)
		sim_free(pending);
	close(channel->fd);
	sim_free(channel);
}
