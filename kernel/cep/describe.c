// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "describe.h"
#include "listen_table.h"
#include "protocol/ip.h"

void cep_describe_ends(const struct cep *cep, struct cep_addr *local, struct cep_addr *remote)
{
	const struct cep_conn *conn = &cep->conn;
	struct cep_addr *server = conn->terms.passive ? local : remote;
	struct cep_addr *client = conn->terms.passive ? remote : local;
	const struct cep_dest *dest = cep->addr.dest;
	const struct cep_ip_ends *ip = cep->addr.ip;

	if (conn->state == CEP_STATE_LISTEN) {
		*local = cep->held.listener->local;
		*remote = cep->held.listener->remote;
		return;
	}
	memcpy(local->gid, conn->path.sgid, sizeof(local->gid));
	memcpy(remote->gid, conn->path.dgid, sizeof(remote->gid));
	local->lid = conn->path.slid;
	remote->lid = conn->path.dlid;
	server->service_id = conn->service_id;
	if (dest) {
		local->device = dest->port->device_id;
		local->port = dest->port->num;
	}
	if (!cep_service_is_ip(conn->service_id) || (dest && !dest->port->roce && !ip))
		return;

	server->ip_port = conn->service_id & CEP_IP_PORT_MASK;
	client->ip_port = conn->terms.passive ? cep->addr.remote_port : cep->addr.source_port;
	cep_describe_as_ip(dest, ip, local, remote);
}

/* Turns two ends that hold a path's GIDs into IP addresses. Without @ip those are the same. */
void cep_describe_as_ip(const struct cep_dest *dest, const struct cep_ip_ends *ip,
			struct cep_addr *local, struct cep_addr *remote)
{
	local->family = CEP_FAMILY_IP;
	remote->family = CEP_FAMILY_IP;
	if (ip) {
		memcpy(local->gid, ip->local, sizeof(local->gid));
		memcpy(remote->gid, ip->remote, sizeof(remote->gid));
		local->lid = 0;
		remote->lid = 0;
	}
	if (dest && rdma_link_local_addr((struct in6_addr *)remote->gid)) {
		local->scope_id = ip ? ip->ifindex : dest->source.ifindex;
		remote->scope_id = local->scope_id;
	}
}

/* The namespace of its owner, or else of its addresses; zero for none. */
u64 cep_net_cookie_of(const struct cep *cep, const struct cep_owner *owner)
{
	if (owner->net_cookie || !cep->addr.dest)
		return owner->net_cookie;
	return cep->addr.ip ? cep->addr.ip->net_cookie : cep->addr.dest->source.net_cookie;
}

bool cep_is_visible(const struct cep *cep, const struct cep_owner *owner,
		    const struct ib_cep_channel *viewer, bool all_users)
{
	return viewer == cep->channel ||
	       cep_owner_may_see(&viewer->owner, all_users, owner, cep_net_cookie_of(cep, owner));
}

/* What is wrong with the way to a peer, as enum cep_entry_flags. */
u32 cep_describe_trouble(const struct cep_dest *dest)
{
	u8 error = dest->port->roce ? READ_ONCE(dest->hop.error) : 0;

	return (error ? CEP_ENTRY_NO_NEIGHBOUR : 0) |
	       (error == EXFULL ? CEP_ENTRY_NEIGHBOURS_FULL : 0) |
	       (READ_ONCE(dest->liveness.unanswered) ? CEP_ENTRY_PROBING : 0);
}

/* As enum cep_entry_flags. @state and @wait are the CEP's, now or before its last step. */
u32 cep_describe_flags(const struct cep *cep, const struct cep_owner *owner, enum cep_state state,
		       const struct cep_wait *wait)
{
	bool waits = cep_outstanding(state) || BIT(state) & CEP_AWAITING_CONSUMER;
	u32 trouble = cep->addr.dest ? cep_describe_trouble(cep->addr.dest) : 0;

	if (!waits)
		trouble &= state == CEP_STATE_ESTABLISHED && cep->keepalive_us ? CEP_ENTRY_PROBING : 0;
	if (state == CEP_STATE_RESOLVING && wait->error != ECOMM)
		trouble = CEP_ENTRY_NO_NEIGHBOUR |
			  (wait->error == EXFULL ? CEP_ENTRY_NEIGHBOURS_FULL : 0);
	return trouble | (owner->pid ? 0 : CEP_ENTRY_KERNEL) |
	       (cep->channel->flags & IB_CEP_CHANNEL_IB_CM ? CEP_ENTRY_IB_CM : 0) |
	       (cep->destroyed ? CEP_ENTRY_ORPHAN : 0) |
	       (cep->conn.terms.passive ? CEP_ENTRY_PASSIVE : 0) |
	       (wait->queued ? CEP_ENTRY_PACED : 0) |
	       (waits && wait->delayed ? CEP_ENTRY_DELAYED : 0) |
	       (waits && wait->peer_repeats ? CEP_ENTRY_PEER_REPEATS : 0) |
	       (cep->unseen ? CEP_ENTRY_UNSEEN : 0);
}

/* The consumer may have a better name for this CEP's owner. */
void cep_describe_owner(struct cep *cep, const struct cep_owner *owner, char *name, size_t size)
{
	const struct ib_cep_channel *channel = cep->channel;

	strscpy(name, owner->name, size);
	if (channel->name_owner && !cep->destroyed && !cep->unseen && !cep->delivery.first)
		channel->name_owner(&cep->public, name, size);
}

/* @path is zero. */
void cep_describe_path(const struct cep *cep, bool alternate, struct cep_path *path)
{
	const struct cep_route *route = alternate ? cep->conn.alternate : &cep->conn.path;
	const struct cep_dest *dest = alternate ? cep->addr.alternate_dest : cep->addr.dest;

	memcpy(path->sgid, route->sgid, sizeof(path->sgid));
	memcpy(path->dgid, route->dgid, sizeof(path->dgid));
	path->packet_life_us = cep_code_to_us(route->packet_life);
	path->out_ack_timeout_us = cep_code_to_us(route->ack_timeout);
	path->slid = route->slid;
	path->dlid = (alternate ? 0 : cep->addr.outbound_lid) ?: route->dlid;
	path->flow_label = route->flow_label;
	path->device = dest->port->device_id;
	path->pkey = cep->conn.pkey;
	path->mtu = cep_mtu_bytes(cep->conn.terms.mtu ?: cep->conn.path_mtu);
	path->out_pkey_index = alternate ? cep->addr.alternate_pkey_index : cep->addr.pkey_index;
	path->out_sgid_index = dest->source.gid_index;
	path->port = dest->port->num;
	path->link = dest->source.link;
	path->sl = route->sl;
	path->traffic_class = route->traffic_class;
	path->hop_limit = route->hop_limit;
	path->rate = route->rate;
	path->out_path_bits = cep_port_path_bits(dest->port, route->slid);
	memcpy(path->out_dmac, dest->hop.dmac, sizeof(path->out_dmac));
}

void cep_describe_qp(const struct cep_conn *conn, struct cep_qp_attr *qp)
{
	const struct cep_terms *terms = &conn->terms;

	qp->local_qpn = terms->local_qpn;
	qp->remote_qpn = terms->remote_qpn;
	qp->send_psn = terms->send_psn;
	qp->recv_psn = terms->recv_psn;
	qp->local_eecn = terms->local_eecn;
	qp->remote_eecn = terms->remote_eecn;
	qp->remote_qkey = terms->remote_qkey;
	qp->flags = (terms->passive ? CEP_QP_PASSIVE : 0) |
		    (terms->remote_srq ? CEP_QP_REMOTE_SRQ : 0) |
		    (terms->remote_flow_control ? CEP_QP_REMOTE_FLOW_CONTROL : 0) |
		    (conn->has_alternate ? CEP_QP_ALTERNATE : 0) |
		    (terms->migrated ? CEP_QP_MIGRATED : 0);
	qp->transport = terms->transport;
	qp->responder_resources = terms->responder_resources;
	qp->initiator_depth = terms->initiator_depth;
	qp->retry_count = terms->retry_count;
	qp->rnr_retry_count = terms->rnr_retry_count;
	qp->failover = terms->failover;
}

void cep_describe_identity(const struct cep *cep, struct cep_event *event)
{
	memset(event, 0, sizeof(*event));
	event->size = sizeof(*event);
	event->cep = cep->public.handle;
	event->context = cep->public.context64;
	event->state = cep->conn.state;
	event->local_id = cep->conn.local_id;
	if (cep->addr.dest)
		event->remote_id = cep->conn.terms.remote_id;
}

void cep_describe_connection(const struct cep *cep, struct cep_event *event)
{
	const struct cep_conn *conn = &cep->conn;

	cep_describe_ends(cep, &event->local, &event->remote);
	if (!cep->addr.dest)
		return;

	event->packet_pkey = cep->addr.packet_pkey;
	event->remote_guid = conn->terms.remote_guid;
	event->local_response_us = cep_code_to_us(conn->terms.local_time);
	event->remote_response_us = cep_code_to_us(conn->terms.remote_time);
	event->remote_ack_delay_us = cep_code_to_us(conn->terms.remote_ack_delay);
	cep_describe_path(cep, false, &event->path);
	if (conn->has_alternate)
		cep_describe_path(cep, true, &event->alternate);
	cep_describe_qp(conn, &event->qp);
}

/**
 * ib_cep_describe() - a CEP as it is now, in the form of an event
 * @id: the CEP
 * @event: receives the description, with type %CEP_EVENT_NONE
 */
void ib_cep_describe(struct ib_cep *id, struct cep_event *event)
{
	struct cep *cep = to_cep(id);
	unsigned long flags;

	spin_lock_irqsave(&cep->lock, flags);
	cep_describe_identity(cep, event);
	cep_describe_connection(cep, event);
	spin_unlock_irqrestore(&cep->lock, flags);
}
EXPORT_SYMBOL(ib_cep_describe);

/**
 * ib_cep_state() - a CEP's state
 * @id: the CEP
 *
 * Return: the state, which a message or a timer may change at once.
 */
enum cep_state ib_cep_state(struct ib_cep *id)
{
	return READ_ONCE(to_cep(id)->conn.state);
}
EXPORT_SYMBOL(ib_cep_state);
