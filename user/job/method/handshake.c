// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Request, reply and confirmation over a carrier that may lose, repeat and
 * reorder. Request, reply and close are repeated, with back-off, until answered;
 * the library's deadline ends the first two.
 */
#include <limits.h>

#include "base/wire.h"
#include "method/handshake.h"

#define BACKOFF_DOUBLINGS 4
#define CLOSE_TRIES 8

enum message_kind { REQUEST, REPLY, CONFIRM, REFUSE, CLOSE, CLOSE_ACK, ABORT };

struct message {
	uint8_t kind;
	uint8_t refusal;
	uint32_t from_id, to_id;
	uint8_t to_address_id;
	struct endpoint from;
	/* Requests and replies only: */
	uint32_t qpn, psn;
	uint8_t mtu, read_depth;
	uint8_t hello[CEP_JOB_HELLO_SIZE];
};

struct session {
	struct handshake *handshake;
	struct cep_job_link *link;	/* NULL while it lingers to send CLOSE or ABORT */
	struct cep_job_timer *timer;
	uint32_t slot, id, remote_id;
	uint8_t address_id, sl, mtu;
	struct endpoint remote;
	enum message_kind sending;		/* CONFIRM once established, at either end */
	bool active;
	unsigned int tries, resend_ms;
};

struct session_slot {
	uint32_t next;
	uint32_t id;
	struct session *session;
};

static bool message_layout(struct wire *wire, struct message *m)
{
	wire_version(wire);
	wire_field(wire, &m->kind);
	wire_field(wire, &m->refusal);
	wire_field(wire, &m->from_id);
	wire_field(wire, &m->to_id);
	wire_field(wire, &m->to_address_id);
	wire_field(wire, &m->from.address_id);
	wire_field(wire, &m->from.grh);
	wire_bytes(wire, m->from.gid.raw, sizeof(m->from.gid));
	wire_field(wire, &m->from.lid);
	wire_counted(wire, &m->from.address_len, m->from.address, sizeof(m->from.address));
	if (m->kind != REQUEST && m->kind != REPLY)
		return !wire->overrun;
	wire_field(wire, &m->qpn);
	wire_field(wire, &m->psn);
	wire_field(wire, &m->mtu);
	wire_field(wire, &m->read_depth);
	wire_bytes(wire, m->hello, sizeof(m->hello));
	return !wire->overrun && m->from_id && m->mtu >= IBV_MTU_256 && m->mtu <= IBV_MTU_4096;
}

static void transmit(struct handshake *handshake, struct message *message, uint8_t address_id,
		     const struct endpoint *to, uint8_t sl)
{
	struct cep_job_port source = { .size = sizeof(source) };
	uint8_t bytes[HANDSHAKE_MESSAGE_MAX];
	struct wire wire = wire_writer(bytes, sizeof(bytes));

	/* Without its address, the message counts as lost. */
	if (cep_job_host_source(handshake->host, address_id, &source))
		return;
	if (to->grh)
		source.flags |= CEP_JOB_PORT_GRH;
	message->to_address_id = to->address_id;
	message->from = handshake->ports[source.index];
	message->from.gid = source.gid;
	message->from.address_id = address_id;
	message->from.grh = !!(source.flags & CEP_JOB_PORT_GRH);
	message_layout(&wire, message);
	handshake->transmit(handshake, &source, to, sl, bytes, wire.at - bytes);
}

/* An answer that needs no session. */
static void respond(struct handshake *handshake, const struct message *in,
		    enum message_kind kind, int refusal)
{
	struct message out = {
		.kind = kind, .refusal = refusal, .from_id = in->to_id, .to_id = in->from_id,
	};

	transmit(handshake, &out, in->to_address_id, &in->from, CEP_JOB_SL_AUTO);
}

static void send_current(struct session *session)
{
	const struct cep_job_link *link = session->link;
	struct message out = {
		.kind = session->sending, .from_id = session->id, .to_id = session->remote_id,
		.mtu = session->mtu,
	};

	if (link) {
		out.qpn = link->qp->qp_num;
		out.psn = link->psn;
		out.read_depth = link->read_depth;
		memcpy(out.hello, link->hello, sizeof(out.hello));
	}
	transmit(session->handshake, &out, session->address_id, &session->remote, session->sl);
}

static void session_free(struct session *session)
{
	table_remove(&session->handshake->sessions, session->slot);
	cep_job_timer_destroy(session->timer);
	free(session);
}

static void retransmit(void *arg)
{
	struct session *session = arg;
	unsigned int wait = session->resend_ms << MIN(session->tries, BACKOFF_DOUBLINGS);

	if (!session->link && session->tries == CLOSE_TRIES) {
		session_free(session);
		return;
	}
	session->tries++;
	send_current(session);
	cep_job_timer_set(session->timer, (int)(wait + get_random_u32() % (wait / 4 + 1)));
}

static void start_sending(struct session *session, enum message_kind kind)
{
	session->sending = kind;
	session->tries = 0;
	retransmit(session);
}

static struct session *find_session(struct handshake *handshake, uint32_t id)
{
	int index = table_find(&handshake->sessions, &(struct session_slot){ .id = id });

	if (index < 0)
		return NULL;
	return ((struct session_slot *)table_item(&handshake->sessions, index))->session;
}

static struct session *session_create(struct handshake *handshake, struct cep_job_link *link)
{
	struct session *session = calloc(1, sizeof(*session));

	if (session && table_reserve(&handshake->sessions) >= 0)
		session->timer = cep_job_timer_create(handshake->host, retransmit, session);
	if (!session || !session->timer) {
		free(session);
		return NULL;
	}
	do {
		session->id = ++handshake->last_id;
	} while (!session->id || find_session(handshake, session->id));
	session->slot = table_add(&handshake->sessions,
				  &(struct session_slot){ .id = session->id, .session = session });
	session->handshake = handshake;
	session->link = link;
	session->address_id = link->port->address_id;
	session->sl = link->sl;
	session->mtu = link->mtu;
	session->resend_ms = link->resend_ms;
	link->context = session;
	return session;
}

int handshake_connect(void *state, struct cep_job_link *link)
{
	struct session *session;

	if (!link->address_len || link->address_len > sizeof(session->remote.address))
		return -EBADMSG;
	session = session_create(state, link);
	if (!session)
		return -ENOMEM;
	session->active = true;
	session->remote.address_id = link->remote_address_id;
	session->remote.grh = !!(link->port->flags & CEP_JOB_PORT_GRH);
	session->remote.gid = link->remote_gid;
	session->remote.lid = link->remote_lid;
	session->remote.address_len = link->address_len;
	memcpy(session->remote.address, link->address, session->remote.address_len);
	start_sending(session, REQUEST);
	return 0;
}

static void set_established(struct session *session)
{
	session->sending = CONFIRM;
	cep_job_timer_set(session->timer, -1);
}

void handshake_notify(void *state, struct cep_job_link *link)
{
	(void)state;
	set_established(link->context);
}

void handshake_release(void *state, struct cep_job_link *link, int on_purpose)
{
	struct session *session = link->context;

	(void)state;
	if (!session)
		return;
	session->link = NULL;
	/* If an unanswered request did arrive, its reply will draw an ABORT. */
	if (session->remote_id)
		start_sending(session, on_purpose ? CLOSE : ABORT);
	else
		session_free(session);
}

static int make_ready(struct session *session, const struct message *in)
{
	struct cep_job_link *link = session->link;
	struct cep_job_route route = {
		.size = sizeof(route), .remote_qpn = in->qpn, .mtu = MIN(session->mtu, in->mtu),
		.send_psn = link->psn, .recv_psn = in->psn,
		.initiator_depth = MIN(link->read_depth, in->read_depth),
		.responder_resources = MIN(link->read_depth, in->read_depth),
	};

	cep_job_port_path(link->port, &session->remote.gid, session->remote.lid, link->sl,
			  &route.ah);
	return cep_job_link_ready(link, &route);
}

static void on_request(struct handshake *handshake, unsigned int port, const struct message *in)
{
	struct cep_job_link *link;
	struct session *session;
	int refusal = cep_job_link_request(handshake->host, port, in->hello, &link);

	if (refusal) {
		respond(handshake, in, REFUSE, refusal);
		return;
	}
	session = link->context;
	if (session) {
		if (session->sending == REPLY && session->remote_id == in->from_id)
			send_current(session);
		return;
	}
	session = session_create(handshake, link);
	if (!session) {
		cep_job_link_closed(link, -ENOMEM, "out of memory");
		return;
	}
	session->remote_id = in->from_id;
	session->remote = in->from;
	if (!make_ready(session, in))
		start_sending(session, REPLY);
}

static void on_reply(struct session *session, const struct message *in)
{
	if (session->sending == CONFIRM) {
		send_current(session);
		return;
	}
	session->remote_id = in->from_id;
	if (cep_job_link_reply(session->link, in->hello) || make_ready(session, in))
		return;
	set_established(session);
	send_current(session);
	cep_job_link_established(session->link);
}

static void on_close(struct session *session, const struct message *in)
{
	respond(session->handshake, in, CLOSE_ACK, 0);
	session->remote_id = 0;	/* there is nobody left to tell */
	if (!session->link)
		session_free(session);
	else
		cep_job_link_closed(session->link, in->kind == CLOSE ? 0 : -ECONNRESET,
				    "it has given up the connection");
}

static void dispatch(struct session *session, const struct message *in)
{
	if (in->kind == CLOSE || in->kind == ABORT) {
		on_close(session, in);
	} else if (!session->link) {
		if (in->kind == CLOSE_ACK)
			session_free(session);
	} else if (in->kind == REPLY && session->active) {
		on_reply(session, in);
	} else if (in->kind == REFUSE && session->sending == REQUEST) {
		cep_job_link_refused(session->link, in->refusal);
	} else if (in->kind == CONFIRM && session->sending == REPLY) {
		set_established(session);
		cep_job_link_established(session->link);
	}
}

void handshake_receive(struct handshake *handshake, const void *message, size_t len)
{
	struct wire wire = wire_reader(message, len);
	struct cep_job_port port = { .size = sizeof(port) };
	struct session *session;
	struct message in = {};

	if (!message_layout(&wire, &in))
		return;
	if (in.kind == REQUEST) {
		if (!cep_job_host_source(handshake->host, in.to_address_id, &port) &&
		    handshake->ports[port.index].address_len)
			on_request(handshake, port.index, &in);
		return;
	}
	session = find_session(handshake, in.to_id);
	if (session && (!session->remote_id || session->remote_id == in.from_id))
		dispatch(session, &in);
	else if (in.kind == REPLY)
		respond(handshake, &in, ABORT, 0);
	else if (in.kind == CLOSE || in.kind == ABORT)
		respond(handshake, &in, CLOSE_ACK, 0);
}

void handshake_init(struct handshake *handshake, struct cep_job_host *host)
{
	handshake->host = host;
	handshake->last_id = get_random_u32();
	handshake->sessions = TABLE_OF(struct session_slot, id, INT_MAX);
}

void handshake_free(struct handshake *handshake)
{
	struct table *sessions = &handshake->sessions;

	for (uint32_t i = 0; sessions->count; i++)
		if (table_has(sessions, i))
			session_free(((struct session_slot *)table_item(sessions, i))->session);
	table_free(sessions);
}

int handshake_add_port(struct handshake *handshake, const struct cep_job_port *port,
		       const void *carrier_address, size_t len, void *published)
{
	struct endpoint *endpoint = &handshake->ports[port->index];

	endpoint->lid = port->lid;
	endpoint->address_len = len;
	memcpy(endpoint->address, carrier_address, len);
	memcpy(published, carrier_address, len);
	return (int)len;
}
