// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The calls that drive a connection. Besides what each names, all can fail with
 * -EBADFD in the wrong state, -EMSGSIZE for too much private data, and -ENOMEM.
 */
#include "api.h"
#include "index.h"
#include "keepalive.h"
#include "listen_table.h"
#include "port/resolve.h"
#include "protocol/ip.h"
#include "qp_owner.h"

#define OPTION_FLAGS	(CEP_OPT_ALTERNATES | CEP_OPT_REPORT_DELAY | CEP_OPT_REJECT_AS_DISCONNECT)
#define TURNAROUND_MAX_US	(3600ULL * USEC_PER_SEC)

/* Copies private data that resends may need, leaving @room for a header. */
static int keep_after(struct cep *cep, struct cep_transition *trans, enum cep_message kind,
		      size_t room, const void *data, size_t len)
{
	if (!len && !room)
		return 0;
	if (len > cep_data_max(kind) - room)
		return -EMSGSIZE;
	trans->keep = cep_bytes_alloc(cep, room, data, len);
	if (!trans->keep)
		return -ENOMEM;
	trans->keep->message = kind;
	return 0;
}

int cep_keep(struct cep *cep, struct cep_transition *trans, enum cep_message kind, const void *data,
	     size_t len)
{
	return keep_after(cep, trans, kind, 0, data, len);
}

static int call_with(struct cep *cep, struct cep_transition *trans,
		     int (*run)(struct cep *cep, struct cep_transition *trans))
{
	unsigned long flags;
	int err;

	spin_lock_irqsave(&cep->lock, flags);
	err = run(cep, trans);
	spin_unlock_irqrestore(&cep->lock, flags);
	if (unlikely(trans->keep))
		kfree(trans->keep);
	return err;
}

static int call_plain(struct ib_cep *id, enum cep_input input)
{
	struct cep_transition trans = { .step.input = input };

	return call_with(to_cep(id), &trans, cep_run);
}

/* "Nobody listens" is untrue if the request's listener has closed and another has taken over. */
static int answer_or_pass_on(struct cep *cep, struct cep_transition *trans)
{
	bool sidr = cep->conn.state == CEP_STATE_SIDR_REQ_RCVD;

	if ((sidr || cep->conn.state == CEP_STATE_REQ_RCVD) && cep->held.listener &&
	    cep_allows(&cep->conn, trans->step.input) && !cep_obeys(&cep->conn, WHOLE_DEVICE) &&
	    trans->answer->reason == (sidr ? CEP_SIDR_NO_SERVICE : CEP_REJ_NO_LISTENER) &&
	    READ_ONCE(cep->held.listener->backlog.closed) && cep_listener_exists_for(cep))
		trans->step.input = CEP_IN_DISCARD;
	return cep_run(cep, trans);
}

/* For messages that are sent straight from the caller's memory. */
static int call_answer(struct ib_cep *id, enum cep_input input, enum cep_message kind,
		       const struct cep_answer_param *param, const void *data, size_t len)
{
	static const struct cep_answer_param defaults;
	struct cep_transition trans = {
		.step.input = input,
		.step.arg.answer = param ?: &defaults,
		.answer = param ?: &defaults,
		.data = data,
		.len = len,
	};

	if (len > cep_data_max(kind))
		return -EMSGSIZE;
	/* Of these, only an APR is sent again: the consumer does not see a repeated LAP. */
	return cep_keep(to_cep(id), &trans, kind, data, kind == CEP_MSG_APR ? len : 0) ?:
	       call_with(to_cep(id), &trans, answer_or_pass_on);
}

/* A QP number's last DREQ must leave before a REQ or REP names the number again. */
static void flush_dreq(struct cep *cep, u32 qpn)
{
	struct cep_dest *dest;
	struct cep *old;

	rcu_read_lock();
	dest = READ_ONCE(cep->addr.dest);
	old = dest ? cep_find_queued_dreq(dest->port->device_id, qpn) : NULL;
	rcu_read_unlock();
	if (old)
		cep_feed(old, CEP_IN_SEND_GRANT);
	cep_put(old);
}

static int claim_and_run(struct cep *cep, struct cep_transition *trans, u8 transport)
{
	const struct cep_conn_param *param = trans->step.arg.conn;

	if (trans->step.input == CEP_IN_CONNECT && param->flags & CEP_CONN_PEER_TO_PEER &&
	    !cep_index_has_room_for_peer(cep))
		return -ENOBUFS;
	if (!cep_obeys(&cep->conn, SHARED_QPS) && transport != CEP_TRANSPORT_RD &&
	    !cep_index_claim_qp(cep, param->qpn, trans->qp_identity))
		return -EBUSY;
	return cep_run(cep, trans);
}

/* rdma_cm writes the header itself. Operators want its port, and on InfiniBand its addresses. */
static void read_ip_header(struct cep *cep, const struct cep_bytes *data)
{
	struct cep_ip_ends ip = {};

	cep->addr.source_port = 0;
	if (!data || data->len < CEP_IP_HEADER_SIZE ||
	    !cep_ip_header_read(data->bytes, &cep->addr.source_port) ||
	    cep->addr.dest->port->roce || cep->addr.ip)
		return;
	cep_ip_header_addresses(data->bytes, ip.local, ip.remote);
	cep->addr.ip = cep_ip_ends_copy(cep, &ip);
}

static int start_request(struct cep *cep, struct cep_transition *trans)
{
	bool sidr = trans->step.input == CEP_IN_SIDR_QUERY;
	const struct cep_ip_ends *ip = cep->addr.ip;
	struct cep_conn *conn = &cep->conn;
	u64 service_id = conn->service_id;
	int err = cep_check_start(cep, trans->step.input);

	if (err)
		return err;
	if (!cep->addr.has_path)
		return -EDESTADDRREQ;
	if (READ_ONCE(cep->addr.dest->port->closing))
		return -ENODEV;
	/* Only a path that was changed during this call can disagree. */
	if (cep_uses_ip(cep) != trans->has_ip_header)
		return -EBADFD;

	if (trans->has_ip_header) {
		conn->service_id = cep_service_for(service_id, sidr);
		cep_ip_header_write(trans->keep->bytes, ip ? ip->local : conn->path.sgid,
				    ip ? ip->remote : conn->path.dgid, cep->addr.source_port);
	} else if (cep_service_is_ip(service_id)) {
		read_ip_header(cep, trans->keep);
	}
	err = sidr ? cep_run(cep, trans) :
		     claim_and_run(cep, trans, trans->step.arg.conn->transport);
	if (err)
		conn->service_id = service_id;
	else
		cep->addr.reloading = false;
	return err;
}

static int call_request(struct cep *cep, struct cep_transition *trans, enum cep_message kind,
			const void *data, size_t len)
{
	size_t room = cep_uses_ip(cep) ? CEP_IP_HEADER_SIZE : 0;

	trans->has_ip_header = room;
	return keep_after(cep, trans, kind, room, data, len) ?: call_with(cep, trans, start_request);
}

/**
 * ib_cep_connect() - ask for a connection
 * @id: a CEP with a path, from ib_cep_resolve(), ib_cep_set_path() or its last attempt
 * @param: this side's half
 * @data: private data
 * @len: its length
 *
 * %CEP_EVENT_REPLY, %CEP_EVENT_REJECTED or %CEP_EVENT_FAILED follows, or for a
 * peer-to-peer connect that turns passive, %CEP_EVENT_REQUEST.
 *
 * Return: 0, -EDESTADDRREQ, -EBUSY if another CEP has the QP, -ENODEV, -ENOBUFS,
 * -EINVAL or -EOPNOTSUPP.
 */
int ib_cep_connect(struct ib_cep *id, const struct cep_conn_param *param,
		   const void *data, size_t len)
{
	struct cep_transition trans = { .step.input = CEP_IN_CONNECT, .step.arg.conn = param };
	struct cep *cep = to_cep(id);

	if (!param->psn && !(param->zero & CEP_ZERO_PSN))
		trans.step.random = get_random_u32();
	trans.qp_identity = cep_qp_identity(id, param->qpn);
	flush_dreq(cep, param->qpn);
	return call_request(cep, &trans, CEP_MSG_REQ, data, len);
}
EXPORT_SYMBOL(ib_cep_connect);

static int start_reply(struct cep *cep, struct cep_transition *trans)
{
	if (!cep_allows(&cep->conn, CEP_IN_ACCEPT))
		return -EBADFD;
	return claim_and_run(cep, trans, cep->conn.terms.transport);
}

/**
 * ib_cep_accept() - say yes to a request
 * @id: a CEP that has had %CEP_EVENT_REQUEST
 * @param: this side's half
 * @data: private data
 * @len: its length
 *
 * The QP should be able to receive first, and be moved to RTS afterwards if @param sets
 * its retry count or ack timeout. %CEP_EVENT_ESTABLISHED, %CEP_EVENT_REJECTED
 * or %CEP_EVENT_FAILED follows, or if the RTU is lost, %CEP_EVENT_DISCONNECT_REQUEST.
 *
 * Return: 0, -EBUSY if another CEP has the QP, -ERANGE, -EINVAL or -EOPNOTSUPP.
 */
int ib_cep_accept(struct ib_cep *id, const struct cep_conn_param *param,
		  const void *data, size_t len)
{
	struct cep_transition trans = { .step.input = CEP_IN_ACCEPT, .step.arg.conn = param };
	struct cep *cep = to_cep(id);

	trans.qp_identity = cep_qp_identity(id, param->qpn);
	flush_dreq(cep, param->qpn);
	return cep_keep(cep, &trans, CEP_MSG_REP, data, len) ?: call_with(cep, &trans, start_reply);
}
EXPORT_SYMBOL(ib_cep_accept);

/**
 * ib_cep_confirm() - complete the handshake
 * @id: a CEP that has had %CEP_EVENT_REPLY
 * @data: private data
 * @len: its length
 *
 * Return: 0, and %CEP_EVENT_ESTABLISHED follows.
 */
int ib_cep_confirm(struct ib_cep *id, const void *data, size_t len)
{
	struct cep_transition trans = { .step.input = CEP_IN_CONFIRM };
	struct cep *cep = to_cep(id);

	return cep_keep(cep, &trans, CEP_MSG_RTU, data, len) ?: call_with(cep, &trans, cep_run);
}
EXPORT_SYMBOL(ib_cep_confirm);

/**
 * ib_cep_reject() - say no, at any point of the handshake
 * @id: the CEP
 * @param: the reason; NULL for %CEP_REJ_CONSUMER
 * @data: private data
 * @len: its length
 *
 * %CEP_REJ_NO_LISTENER for a request of a closed listener is a discard instead, if
 * another listener can take its repeat.
 *
 * Return: 0, and %CEP_EVENT_CLOSED follows; or -EINVAL or -EOPNOTSUPP.
 */
int ib_cep_reject(struct ib_cep *id, const struct cep_answer_param *param,
		  const void *data, size_t len)
{
	return call_answer(id, CEP_IN_REJECT, CEP_MSG_REJ, param, data, len);
}
EXPORT_SYMBOL(ib_cep_reject);

/**
 * ib_cep_discard() - forget a request or a query, so that its sender tries again
 * @id: the request's CEP
 *
 * Return: 0, and %CEP_EVENT_CLOSED follows.
 */
int ib_cep_discard(struct ib_cep *id)
{
	return call_plain(id, CEP_IN_DISCARD);
}
EXPORT_SYMBOL(ib_cep_discard);

/**
 * ib_cep_delay() - ask the peer for more time, with an MRA
 * @id: a CEP that owes an answer
 * @time_us: how long, optionally with %CEP_DELAY_ON_REPEAT
 * @data: private data
 * @len: its length
 *
 * Native CEPs do this by themselves.
 *
 * Return: 0 or -EINVAL.
 */
int ib_cep_delay(struct ib_cep *id, u64 time_us, const void *data, size_t len)
{
	struct cep_transition trans = { .step.input = CEP_IN_DELAY, .step.arg.value = time_us };
	struct cep *cep = to_cep(id);

	return cep_keep(cep, &trans, CEP_MSG_MRA, data, len) ?: call_with(cep, &trans, cep_run);
}
EXPORT_SYMBOL(ib_cep_delay);

/**
 * ib_cep_establish() - report that data has arrived before the RTU
 * @id: a CEP that has accepted
 *
 * Return: 0, and %CEP_EVENT_ESTABLISHED follows; or -EISCONN.
 */
int ib_cep_establish(struct ib_cep *id)
{
	return call_plain(id, CEP_IN_ESTABLISH);
}
EXPORT_SYMBOL(ib_cep_establish);

static enum cep_input disconnect_input(const struct cep *cep, enum cep_disconnect_mode mode)
{
	if (mode == CEP_DISCONNECT_ANSWER ||
	    (mode == CEP_DISCONNECT_EITHER && cep_allows(&cep->conn, CEP_IN_DISCONNECT_ANSWER)))
		return CEP_IN_DISCONNECT_ANSWER;
	return CEP_IN_DISCONNECT;
}

/* Most connections have lain idle before they end, and a worker costs more than the handle. */
static void revive_dest(struct cep *cep, enum cep_disconnect_mode mode)
{
	struct cep_dest *dest;

	if (!in_task() || irqs_disabled())
		return;
	rcu_read_lock();
	dest = READ_ONCE(cep->addr.dest);
	if (dest && !READ_ONCE(dest->active)) {
		spin_lock_irq(&cep->lock);
		dest = NULL;
		if (cep_is_in(&cep->conn, CEP_KNOWS_PEER) &&
		    cep_allows(&cep->conn, disconnect_input(cep, mode)))
			dest = cep_dest_hold(cep->addr.dest);
		spin_unlock_irq(&cep->lock);
		if (dest && !READ_ONCE(dest->port->closing))
			cep_dest_revive(dest);
		cep_dest_drop(dest);
	}
	rcu_read_unlock();
}

static int ask_or_answer(struct cep *cep, struct cep_transition *trans)
{
	trans->step.input = disconnect_input(cep, trans->step.arg.value);
	if (trans->keep && trans->step.input == CEP_IN_DISCONNECT) {
		if (trans->keep->len > CEP_DREQ_DATA_MAX)
			return -EMSGSIZE;
		trans->keep->message = CEP_MSG_DREQ;
	}
	return cep_run(cep, trans);
}

/**
 * ib_cep_disconnect() - end a connection, or agree to its end
 * @id: a connected CEP, or one that has had %CEP_EVENT_DISCONNECT_REQUEST
 * @mode: which of the two
 * @data: private data
 * @len: its length
 *
 * %CEP_EVENT_DISCONNECTED follows, and after timewait %CEP_EVENT_CLOSED. If both
 * sides ask at once, %CEP_EVENT_DISCONNECT_REQUEST may come first, and must be answered.
 *
 * Return: 0 or -EINVAL.
 */
int ib_cep_disconnect(struct ib_cep *id, enum cep_disconnect_mode mode,
		      const void *data, size_t len)
{
	struct cep_transition trans = { .step.arg.value = mode };
	struct cep *cep = to_cep(id);

	if (mode > CEP_DISCONNECT_ANSWER)
		return -EINVAL;
	/* Private data may yet be refused, and then nothing must have changed. */
	if (!len)
		revive_dest(cep, mode);
	return cep_keep(cep, &trans, CEP_MSG_DREP, data, len) ?:
	       call_with(cep, &trans, ask_or_answer);
}
EXPORT_SYMBOL(ib_cep_disconnect);

/**
 * ib_cep_cancel() - stop resolving, listening, querying or connecting
 * @id: a CEP that is not yet connected
 *
 * Return: 0, and %CEP_EVENT_CLOSED follows.
 */
int ib_cep_cancel(struct ib_cep *id)
{
	return call_plain(id, CEP_IN_CANCEL);
}
EXPORT_SYMBOL(ib_cep_cancel);

/**
 * ib_cep_sidr_query() - ask which QP serves a datagram service
 * @id: a CEP with a path
 * @param: timing; NULL for the defaults
 * @data: private data
 * @len: its length
 *
 * %CEP_EVENT_SIDR_REPLY or %CEP_EVENT_FAILED follows, and is final.
 *
 * Return: 0, -EDESTADDRREQ, -ENODEV, -EINVAL or -EOPNOTSUPP.
 */
int ib_cep_sidr_query(struct ib_cep *id, const struct cep_query_param *param,
		      const void *data, size_t len)
{
	static const struct cep_query_param defaults;
	struct cep_transition trans = {
		.step.input = CEP_IN_SIDR_QUERY,
		.step.arg.query = param ?: &defaults,
	};

	return call_request(to_cep(id), &trans, CEP_MSG_SIDR_REQ, data, len);
}
EXPORT_SYMBOL(ib_cep_sidr_query);

/**
 * ib_cep_sidr_respond() - answer a query
 * @id: a CEP that has had %CEP_EVENT_SIDR_REQUEST
 * @param: the QP and Q_Key, or a refusal
 * @data: private data
 * @len: its length
 *
 * Return: 0, and %CEP_EVENT_CLOSED follows; or -EINVAL or -EOPNOTSUPP.
 */
int ib_cep_sidr_respond(struct ib_cep *id, const struct cep_answer_param *param,
			const void *data, size_t len)
{
	return call_answer(id, CEP_IN_SIDR_RESPOND, CEP_MSG_SIDR_REP, param, data, len);
}
EXPORT_SYMBOL(ib_cep_sidr_respond);

/**
 * ib_cep_alternate_respond() - answer a LAP
 * @id: a CEP that has had %CEP_EVENT_ALTERNATE_REQUEST
 * @param: the status; NULL once the path is loaded into the QP
 * @data: private data
 * @len: its length
 *
 * Return: 0, -EINVAL or -EOPNOTSUPP. No event follows.
 */
int ib_cep_alternate_respond(struct ib_cep *id, const struct cep_answer_param *param,
			     const void *data, size_t len)
{
	return call_answer(id, CEP_IN_ALTERNATE_RESPOND, CEP_MSG_APR, param, data, len);
}
EXPORT_SYMBOL(ib_cep_alternate_respond);

static void restart_keepalive(struct cep *cep)
{
	if (cep->conn.state != CEP_STATE_ESTABLISHED)
		return;
	cep->conn.wait.timer = 0;
	cep_keepalive_start(cep, cep_now());
	cep_input(cep, CEP_IN_TIMER);
}

/**
 * ib_cep_set_options() - change a CEP's options, in any state
 * @id: the CEP
 * @options: all of them
 *
 * Return: 0, -EINVAL or -EOPNOTSUPP.
 */
int ib_cep_set_options(struct ib_cep *id, const struct cep_options *options)
{
	struct cep *cep = to_cep(id);
	unsigned long flags;

	if (options->flags & ~OPTION_FLAGS)
		return -EOPNOTSUPP;
	if (options->turnaround_us > TURNAROUND_MAX_US ||
	    options->keepalive_us > CEP_KEEPALIVE_MAX_US ||
	    (options->keepalive_us && options->keepalive_us < CEP_KEEPALIVE_MIN_US))
		return -EINVAL;
	spin_lock_irqsave(&cep->lock, flags);
	WRITE_ONCE(cep->conn.options, options->flags);
	WRITE_ONCE(cep->conn.turnaround_us, options->turnaround_us);
	if (cep->keepalive_us != options->keepalive_us) {
		WRITE_ONCE(cep->keepalive_us, options->keepalive_us);
		restart_keepalive(cep);
	}
	spin_unlock_irqrestore(&cep->lock, flags);
	return 0;
}
EXPORT_SYMBOL(ib_cep_set_options);

static int swap_discriminator(struct cep *cep, struct cep_transition *trans)
{
	if (!cep_allows(&cep->conn, CEP_IN_CONNECT))
		return -EBADFD;
	swap(cep->discriminator, trans->keep);
	return 0;
}

/**
 * ib_cep_set_discriminator() - take only requests with certain private data
 * @id: a CEP that has yet to listen, or to connect peer to peer
 * @offset: where in the private data
 * @data: the bytes that must stand there
 * @len: how many; zero to take any request
 *
 * Return: 0, or -EMSGSIZE if they end past %CEP_REQ_DATA_MAX.
 */
int ib_cep_set_discriminator(struct ib_cep *id, size_t offset, const void *data, size_t len)
{
	struct cep *cep = to_cep(id);
	struct cep_transition trans = {};

	if (offset > CEP_REQ_DATA_MAX || len > CEP_REQ_DATA_MAX - offset)
		return -EMSGSIZE;
	if (len) {
		trans.keep = cep_bytes_alloc(cep, 0, data, len);
		if (!trans.keep)
			return -ENOMEM;
		trans.keep->offset = offset;
	}
	return call_with(cep, &trans, swap_discriminator);
}
EXPORT_SYMBOL(ib_cep_set_discriminator);
