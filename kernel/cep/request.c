// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "account.h"
#include "backlog.h"
#include "failure.h"
#include "index.h"
#include "lifetime.h"
#include "message.h"
#include "port/tx.h"
#include "protocol/compose.h"
#include "protocol/ip.h"
#include "request.h"
#include "stale.h"

static void refuse(const struct cep_request *request, enum cep_cause cause, u16 reason)
{
	struct cep_msg answer;

	cep_note_request(request, NULL, cause, reason);
	cep_compose_refusal(&answer, &request->packet->msg, reason);
	cep_send_answer(request->packet, request->binding.dest, &answer);
}

static bool is_viable(const struct cep_request *request)
{
	const struct cep_msg *msg = &request->packet->msg;
	struct cep_msg answer;

	if (msg->kind != CEP_MSG_REQ || cep_request_is_viable(&answer, msg, request->binding.mtu))
		return true;
	cep_send_answer(request->packet, request->binding.dest, &answer);
	return false;
}

/* Linux's CM accepts any MTU, and small messages then get through. So only warn of the rest. */
static bool is_viable_for_ib_cm(const struct cep_request *request,
				const struct cep_listener *listener)
{
	const struct cep_msg *msg = &request->packet->msg;
	struct cep_dest *dest = request->binding.dest;

	if (msg->kind != CEP_MSG_REQ || msg->mtu <= request->binding.mtu || dest->port->opa)
		return true;
	if (cep_request_lowers_mtu(msg))
		return is_viable(request);
	cep_note_request(request, listener, CEP_CAUSE_MTU, 0);
	if (!READ_ONCE(dest->mtu_reported))
		dev_warn_ratelimited(&dest->port->device->dev,
				     "ib_cep: %pI6c connects with MTU %u, but port %u carries %u: large transfers will stall\n",
				     msg->primary.sgid, cep_mtu_bytes(msg->mtu), dest->port->num,
				     cep_mtu_bytes(request->binding.mtu));
	WRITE_ONCE(dest->mtu_reported, true);
	return true;
}

/* Runs the request through a locked CEP, new or peer to peer. Returns true if it was taken. */
static bool take(struct cep *cep, struct cep_request *request, enum cep_input input,
		 u32 queueing_us)
{
	struct cep_packet *packet = request->packet;
	struct cep_binding own = request->binding, alternate = {};
	struct cep_transition trans = { .step.input = input, .step.path = &own.route };
	const struct cep_msg *msg = &packet->msg;
	bool ip = !cep_obeys(&cep->conn, UNCHECKED) && request->has_ip_header;

	trans.step.queueing_us = queueing_us;
	if (!cep_obeys(&cep->conn, UNCHECKED))
		trans.step.random = get_random_u32();
	else if (packet->global && !packet->port->roce)
		own.route.hop_limit = CEP_GLOBAL_HOP_LIMIT;
	if (cep_route_present(&msg->alternate)) {
		int err = cep_reserve_alternate(cep) ?:
			  cep_bind_alternate(&alternate, packet, msg->pkey);

		/* A refusal would last as long as the connection; the shortage may not. */
		if (err == -ENOMEM) {
			cep_packet_drop(packet, CEP_DROP_NO_ROOM);
			return false;
		}
		trans.step.alternate = err ? NULL : &alternate.route;
	}

	cep_take_message(cep, packet, &trans, ip ? CEP_IP_HEADER_SIZE : 0);
	if (trans.step.out.event) {
		cep_dest_share(own.dest);
		cep_bind(cep, &own);
		cep_dest_put(own.dest);
		cep_bind_as_alternate(cep, &alternate);
		cep->addr.remote_port = request->source_port;
		cep->addr.packet_pkey = IB_DEFAULT_PKEY_FULL;
		if (!packet->port->roce)
			ib_get_cached_pkey(packet->port->device, packet->port->num,
					   packet->recv->wc->pkey_index, &cep->addr.packet_pkey);
	}
	cep_dest_put(alternate.dest);
	return trans.step.out.event;
}

/* Returns true if the listener's reference and place went to a new CEP. */
static bool admit(struct cep_request *request, struct cep_listener *listener)
{
	struct cep *parent = listener->cep, *child = cep_create(parent->channel, true);
	const struct cep_ip_ends *ip = cep_request_ip(request);
	struct cep_binding binding = request->binding;
	bool taken;

	if (IS_ERR(child)) {
		cep_packet_drop(request->packet, CEP_DROP_NO_ROOM);
		return false;
	}
	child->conn.options = READ_ONCE(parent->conn.options);
	child->conn.turnaround_us = READ_ONCE(parent->conn.turnaround_us);
	child->keepalive_us = READ_ONCE(parent->keepalive_us);
	child->owner = cep_owner_get(cep_request_owner(request, listener));
	child->unseen = true;
	if (ip) {
		child->addr.ip = cep_ip_ends_copy(child, ip);
		if (!child->addr.ip) {
			cep_packet_drop(request->packet, CEP_DROP_NO_ROOM);
			cep_put(child);
			return false;
		}
	}
	cep_dest_share(binding.dest);
	cep_bind(child, &binding);

	/* The listener owns the child as soon as the lock is dropped, and may end it. */
	cep_get(child);
	spin_lock_irq(&child->lock);
	taken = take(child, request, (enum cep_input)request->packet->msg.kind,
		     cep_backlog_queueing_us(listener));
	if (taken) {
		child->held.listener = listener;
		cep_backlog_add(child);
	}
	spin_unlock_irq(&child->lock);
	if (!taken)
		cep_put(child);
	cep_put(child);
	return taken;
}

static void answer_query(const struct cep_request *request, const struct cep_listener *listener)
{
	struct cep_msg answer;

	cep_compose_refusal(&answer, &request->packet->msg, CEP_SIDR_VALID);
	answer.qpn = listener->sidr_qpn;
	answer.qkey = listener->sidr_qkey;
	cep_send_answer(request->packet, request->binding.dest, &answer);
}

/* Returns true if the caller's reference to the listener has been passed on. */
static bool give_to_listener(struct cep_request *request, struct cep_listener *listener)
{
	if (listener->flags & CEP_LISTEN_SIDR_ANSWER) {
		answer_query(request, listener);
		return false;
	}
	if (!cep_backlog_reserve(listener)) {
		cep_backlog_overflow(request, listener);
		return false;
	}
	if (admit(request, listener))
		return true;
	atomic_dec(&listener->backlog.pending);
	return false;
}

/* Also called without the CEP's lock, but then the CEP is in REQ_SENT, where these are fixed. */
static bool awaits_crossing(const struct cep *cep, const void *key)
{
	const struct cep_request *request = key;
	const struct cep_route *route = &request->binding.route;
	const struct cep_msg *msg = &request->packet->msg;
	const struct cep_ip_ends *ip = cep_request_ip(request);
	const struct cep_bytes *wanted = cep->discriminator;
	const struct cep_conn *conn = &cep->conn;

	if (conn->state != CEP_STATE_REQ_SENT || !conn->terms.peer_to_peer ||
	    conn->service_id != msg->service_id || !cep_is_from(cep, request->packet) ||
	    memcmp(conn->path.sgid, route->sgid, sizeof(route->sgid)) ||
	    (conn->local_id == msg->sender_id && request->packet->port->adapter.guid == msg->guid))
		return false;
	if (ip && cep->addr.ip && memcmp(ip, cep->addr.ip, offsetof(struct cep_ip_ends, ifindex)))
		return false;
	return wanted ? cep_discriminates(request, wanted->offset, wanted->bytes, wanted->len) :
			cep_discriminates(request, 0, NULL, 0);
}

/* A peer-to-peer connect comes before its own user's @listener, but after anyone else's. */
static bool give_to_peer(struct cep_request *request, const struct cep_listener *listener)
{
	const struct cep_msg *msg = &request->packet->msg;
	struct cep *cep;
	bool taken;

	if (msg->kind != CEP_MSG_REQ)
		return false;
	cep = cep_find_peer_to_peer(request->binding.route.dgid, msg->service_id, awaits_crossing,
				    request);
	if (!cep)
		return false;

	spin_lock_irq(&cep->lock);
	taken = awaits_crossing(cep, request) &&
		(!listener || cep_channels_share_owner(listener->cep->channel, cep->channel));
	if (taken && (listener || is_viable(request)))
		take(cep, request, CEP_IN_CROSSED_REQ, 0);
	spin_unlock_irq(&cep->lock);
	cep_put(cep);
	return taken;
}

/* Returns true if the caller's reference to @listener, which may be NULL, has been passed on. */
static bool dispatch(struct cep_request *request, struct cep_listener *listener)
{
	const struct cep_msg *msg = &request->packet->msg;
	bool sidr = msg->kind == CEP_MSG_SIDR_REQ;

	/* First, or a late copy of a REQ refused for its MTU would make the retry look stale. */
	if (listener && !(listener->whole_device ? is_viable_for_ib_cm(request, listener) :
						   is_viable(request)))
		return false;
	if (!sidr && cep_refuse_stale(request->packet, request->binding.dest, msg->transport))
		return false;
	if (give_to_peer(request, listener))
		return false;
	if (listener)
		return give_to_listener(request, listener);
	refuse(request, CEP_CAUSE_NO_LISTENER, sidr ? CEP_SIDR_NO_SERVICE : CEP_REJ_NO_LISTENER);
	return false;
}

/* On InfiniBand, the request belongs to the IPoIB interface that has the address it is sent to. */
static bool read_ip_header(struct cep_request *request)
{
	const struct cep_packet *packet = request->packet;
	const struct cep_msg *msg = &packet->msg;
	bool names_gid = msg->kind == CEP_MSG_REQ || packet->global;
	struct cep_gid_query query = { .gid = request->ip.local };
	struct net_device *netdev;

	if (!cep_service_is_ip(msg->service_id) ||
	    !cep_ip_header_read(msg->data, &request->source_port))
		return false;
	if (packet->port->roce)
		return true;

	cep_ip_header_addresses(msg->data, request->ip.remote, request->ip.local);
	netdev = cep_ipoib_find(packet->port, &query, names_gid ? request->binding.route.sgid : NULL,
				msg->pkey | CEP_PKEY_FULL_MEMBER);
	if (!netdev)
		return false;
	request->ip.net_cookie = cep_net_cookie(dev_net(netdev));
	request->ip.ifindex = netdev->ifindex;
	return true;
}

void cep_receive_request(struct cep_packet *packet, struct cep_dest *dest)
{
	struct cep_request request = { .packet = packet, .binding.dest = dest };
	const struct cep_msg *msg = &packet->msg;
	struct cep_listener *listener;

	if (cep_bind_request(&request.binding, packet)) {
		refuse(&request, CEP_CAUSE_REFUSED,
		       msg->kind == CEP_MSG_REQ ? CEP_REJ_BAD_GID : CEP_SIDR_NO_SERVICE);
		return;
	}
	request.has_ip_header = read_ip_header(&request);

	listener = cep_listener_find(&request);
	if (!dispatch(&request, listener) && listener)
		cep_listener_put(listener);
}
