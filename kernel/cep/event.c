// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Each CEP's queue of events, and what an event says. */
#include "cep.h"
#include "protocol/ip.h"

#define REQUESTS_AND_REPLIES	(BIT(CEP_EVENT_REQUEST) | BIT(CEP_EVENT_REPLY) | \
				 BIT(CEP_EVENT_SIDR_REQUEST) | BIT(CEP_EVENT_SIDR_REPLY))

static struct cep_letter *write_letter(const struct cep *cep, const struct cep_msg *msg,
				       const u8 *data, size_t len)
{
	struct cep_letter *letter;

	letter = cep_alloc_atomic(cep->channel, struct_size(letter, bytes, msg->info_len + len));
	if (!letter)
		return NULL;
	*letter = (struct cep_letter){
		.ece = msg->ece,
		.reason = msg->reason,
		.delay = msg->sender_time,
		.info_len = msg->info_len,
		.data_len = len,
	};
	if (msg->info_len)
		memcpy(letter->bytes, msg->info, msg->info_len);
	memcpy(letter->bytes + msg->info_len, data, len);
	return letter;
}

/* Cheaper than memchr_inv(), since private data is long and ends where the MAD does. */
static bool is_blank(const u8 *data, size_t len)
{
	const u64 *word = (const u64 *)(data + len);
	u64 seen;

	memcpy(&seen, data, sizeof(seen));
	for (; len >= 4 * sizeof(u64); len -= 4 * sizeof(u64)) {
		word -= 4;
		seen |= word[0] | word[1] | word[2] | word[3];
	}
	for (; len >= sizeof(u64); len -= sizeof(u64))
		seen |= *--word;
	return !seen;
}

/*
 * Makes room for the event that a message may cause, leaving out the first @skip
 * bytes of its private data. A message that finds no room is dropped, and comes again.
 */
bool cep_event_reserve(struct cep *cep, struct cep_job *job, size_t skip)
{
	const struct cep_cell *cell = &cep_table[cep->conn.state][job->step.input];
	const struct cep_msg *msg = job->step.msg;
	size_t len = msg->data_len - skip;

	if (cep->destroyed || !cell->action ||
	    (cell->next == CEP_STATES && msg->kind != CEP_MSG_MRA))
		return true;
	if (cep->nr_notices >= CEP_NOTICES - CEP_NOTICES_RESERVED)
		return false;

	if (is_blank(msg->data + skip, len))
		len = 0;
	if (!len && !msg->info_len && !msg->reason && !msg->ece.vendor_id && !msg->ece.options &&
	    msg->kind != CEP_MSG_MRA)
		return true;
	job->letter = write_letter(cep, msg, msg->data + skip, len);
	return job->letter;
}

void cep_event_post(struct cep *cep, struct cep_job *job)
{
	const struct cep_step *step = &job->step;
	struct cep_letter **last = &cep->letters;

	if (WARN_ON_ONCE(cep->nr_notices == CEP_NOTICES))
		return;
	cep->notices[(cep->first_notice + cep->nr_notices++) % CEP_NOTICES] = (struct cep_notice){
		.type = step->out.event,
		.error = -step->out.status,
		.message = step->msg ? step->msg->kind : step->out.unanswered,
		.tries = step->out.unanswered ? cep->conn.wait.tries : 0,
		.flags = step->out.event_flags |
			 (cep->conn.state == CEP_STATE_IDLE ? CEP_EVENT_FINAL : 0),
		.has_letter = !!job->letter,
	};
	while (*last)
		last = &(*last)->next;
	*last = job->letter;
	job->letter = NULL;
	if (!cep->unseen)
		cep_wake(cep);
}

static struct cep_letter *next_letter(struct cep *cep)
{
	struct cep_letter *letter = cep->letters;

	cep->letters = letter->next;
	return letter;
}

void cep_events_drop(struct cep *cep)
{
	cep->nr_notices = 0;
	while (cep->letters)
		kfree(next_letter(cep));
}

void cep_describe_ends(const struct cep *cep, struct cep_addr *local, struct cep_addr *remote)
{
	const struct cep_conn *conn = &cep->conn;
	struct cep_addr *server = conn->terms.passive ? local : remote;
	struct cep_addr *client = conn->terms.passive ? remote : local;
	const struct cep_peer *peer = cep->peer;

	if (conn->state == CEP_STATE_LISTEN) {
		*local = cep->listener->local;
		*remote = cep->listener->remote;
		return;
	}
	memcpy(local->gid, conn->path.sgid, sizeof(local->gid));
	memcpy(remote->gid, conn->path.dgid, sizeof(remote->gid));
	local->lid = conn->path.slid;
	remote->lid = conn->path.dlid;
	server->service_id = conn->service_id;
	if (peer) {
		local->device = peer->port->device_id;
		local->port = peer->port->num;
	}
	if (!cep_service_is_ip(conn->service_id) || (peer && !peer->port->roce))
		return;

	local->family = CEP_FAMILY_IP;
	remote->family = CEP_FAMILY_IP;
	server->ip_port = conn->service_id & CEP_IP_PORT_MASK;
	client->ip_port = conn->terms.passive ? cep->remote_port : cep->source_port;
	if (peer && rdma_link_local_addr((struct in6_addr *)conn->path.dgid)) {
		local->scope_id = peer->ifindex;
		remote->scope_id = peer->ifindex;
	}
}

/* @path is zero. */
void cep_describe_path(const struct cep *cep, bool alternate, struct cep_path *path)
{
	const struct cep_route *route = alternate ? &cep->conn.alternate : &cep->conn.path;
	const struct cep_peer *peer = alternate ? cep->alternate_peer : cep->peer;

	memcpy(path->sgid, route->sgid, sizeof(path->sgid));
	memcpy(path->dgid, route->dgid, sizeof(path->dgid));
	path->packet_life_us = cep_code_to_us(route->packet_life);
	path->out_ack_timeout_us = cep_code_to_us(route->ack_timeout);
	path->slid = route->slid;
	path->dlid = (alternate ? 0 : cep->outbound_lid) ?: route->dlid;
	path->flow_label = route->flow_label;
	path->device = peer->port->device_id;
	path->pkey = cep->conn.pkey;
	path->mtu = cep_mtu_bytes(cep->conn.terms.mtu ?: cep->conn.path_mtu);
	path->out_pkey_index = alternate ? cep->alternate_pkey_index : cep->pkey_index;
	path->out_sgid_index = peer->sgid_index;
	path->port = peer->port->num;
	path->link = peer->link;
	path->sl = route->sl;
	path->traffic_class = route->traffic_class;
	path->hop_limit = route->hop_limit;
	path->rate = route->rate;
	path->out_path_bits = route->slid & (BIT(READ_ONCE(peer->port->lmc)) - 1);
	memcpy(path->out_dmac, peer->dmac, sizeof(path->out_dmac));
}

static void describe_qp(const struct cep_conn *conn, struct cep_qp_attr *qp)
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

static void describe_identity(const struct cep *cep, struct cep_event *event)
{
	memset(event, 0, sizeof(*event));
	event->size = sizeof(*event);
	event->cep = cep->public.handle;
	event->context = cep->public.context64;
	event->state = cep->conn.state;
	event->local_id = cep->conn.local_id;
	if (cep->peer)
		event->remote_id = cep->conn.terms.remote_id;
}

static void describe_connection(const struct cep *cep, struct cep_event *event)
{
	const struct cep_conn *conn = &cep->conn;

	cep_describe_ends(cep, &event->local, &event->remote);
	if (!cep->peer)
		return;

	event->packet_pkey = cep->packet_pkey;
	event->remote_guid = conn->terms.remote_guid;
	event->local_response_us = cep_code_to_us(conn->terms.local_time);
	event->remote_response_us = cep_code_to_us(conn->terms.remote_time);
	event->remote_ack_delay_us = cep_code_to_us(conn->terms.remote_ack_delay);
	cep_describe_path(cep, false, &event->path);
	if (conn->has_alternate)
		cep_describe_path(cep, true, &event->alternate);
	describe_qp(conn, &event->qp);
}

static void read_letter(struct cep_letter *letter, struct cep_event *event)
{
	event->ece = letter->ece;
	event->reason = letter->reason;
	if (event->type == CEP_EVENT_DELAYED)
		event->delay_us = cep_code_to_us(letter->delay);
	event->info_len = letter->info_len;
	memcpy(event->info, letter->bytes, letter->info_len);
	memcpy(event->private_data, letter->bytes + letter->info_len, letter->data_len);
	kfree(letter);
}

bool cep_event_take(struct cep *cep, struct cep_event *event)
{
	struct cep_notice notice = cep->notices[cep->first_notice];

	lockdep_assert_held(&cep->lock);
	if (!cep->nr_notices)
		return false;
	cep->first_notice = (cep->first_notice + 1) % CEP_NOTICES;
	cep->nr_notices--;

	describe_identity(cep, event);
	if (!cep->conn.ib_cm || BIT(notice.type) & REQUESTS_AND_REPLIES)
		describe_connection(cep, event);
	event->type = notice.type;
	event->status = -notice.error;
	event->flags = notice.flags;
	event->tries = notice.tries;
	if (notice.error == ETIMEDOUT)
		event->unanswered = notice.message;
	else
		event->message = notice.message;
	event->private_data_len = cep_data_max(event->message);
	if ((event->message == CEP_MSG_REQ || event->message == CEP_MSG_SIDR_REQ) &&
	    cep_uses_ip(cep))
		event->private_data_len -= CEP_IP_HEADER_SIZE;
	if (notice.has_letter)
		read_letter(next_letter(cep), event);
	return true;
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
	describe_identity(cep, event);
	describe_connection(cep, event);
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
