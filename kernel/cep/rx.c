// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "index.h"
#include "keepalive.h"
#include "message.h"
#include "port/next_hop.h"
#include "port/resolve.h"
#include "port/tx.h"
#include "protocol/compose.h"
#include "request.h"
#include "rx.h"
#include "stale.h"

static noinline void take_lap(struct cep *cep, struct cep_packet *packet)
{
	struct cep_binding alternate = {};
	struct cep_transition trans;
	int err = -EADDRNOTAVAIL;

	if (packet->port->device_id == cep->addr.dest->port->device_id)
		err = cep_reserve_alternate(cep) ?:
		      cep_bind_alternate(&alternate, packet, cep->conn.pkey);
	if (err == -ENOMEM) {
		cep_packet_drop(packet, CEP_DROP_NO_ROOM);
		return;
	}
	do {
		trans = (struct cep_transition){
			.step.input = CEP_IN_LAP,
			.step.on_alternate = cep->addr.heard_on_alternate,
			.step.alternate = err ? NULL : &alternate.route,
		};
		cep_take_message(cep, packet, &trans, 0);
	} while (trans.step.out.again);

	if (trans.step.out.event == CEP_EVENT_ALTERNATE_REQUEST)
		cep_bind_as_alternate(cep, &alternate);
	cep_dest_put(alternate.dest);
}

static bool is_stale_reply(struct cep *cep, struct cep_packet *packet)
{
	struct cep_dest *dest = NULL;
	u8 transport;
	bool stale;

	if (packet->msg.kind != CEP_MSG_REP)
		return false;
	spin_lock_irq(&cep->lock);
	if (cep->conn.state == CEP_STATE_REQ_SENT && cep_is_from(cep, packet))
		dest = cep_dest_hold(cep->addr.dest);
	transport = cep->conn.terms.transport;
	spin_unlock_irq(&cep->lock);

	stale = dest && cep_refuse_stale(packet, dest, transport);
	cep_dest_drop(dest);
	return stale;
}

/* Linux goes by the IDs alone, so its users get answers that come by any port or LID. */
static bool takes_any_sender(const struct cep *cep)
{
	return cep_obeys(&cep->conn, ANY_SENDER) && cep->addr.dest &&
	       !READ_ONCE(cep->addr.dest->port->closing);
}

/* Whether the message may be from the CEP's peer at a new LID, which the SA has yet to tell. */
static noinline bool may_have_moved(struct cep *cep, const struct cep_packet *packet)
{
	struct cep_dest *dest = cep->addr.dest;

	return dest && dest->port == packet->port && !dest->port->roce && !packet->anonymous &&
	       cep_matches(&cep->conn, &packet->msg) &&
	       (!takes_any_sender(cep) || packet->msg.kind == CEP_MSG_DREQ) &&
	       !cep_dest_verify_lid(dest);
}

static noinline void take_probe_answer(struct cep *cep, const struct cep_packet *packet)
{
	struct cep_transition trans = { .step.input = CEP_IN_PEER_LOST };

	if (cep->conn.state != CEP_STATE_ESTABLISHED || !cep->keepalive_us)
		return;
	trans.step.arg.value = -cep_keepalive_answered(cep, packet);
	if (trans.step.arg.value)
		cep_run(cep, &trans);
}

/* Returns false if the message is not for this CEP after all. */
static bool offer(struct cep *cep, struct cep_packet *packet, bool by_id)
{
	const struct cep_msg *msg = &packet->msg;
	struct cep_conn *conn = &cep->conn;
	struct cep_transition trans = { .step.input = (enum cep_input)msg->kind };

	if (conn->state == CEP_STATE_IDLE || (by_id && conn->local_id != msg->receiver_id))
		return false;
	if (!cep_is_from(cep, packet)) {
		bool undecided = by_id && may_have_moved(cep, packet);

		if (!cep_is_from(cep, packet) && !(by_id && takes_any_sender(cep))) {
			/* It was counted before it was parked. */
			if (!packet->replayed)
				cep_packet_drop(packet, CEP_DROP_WRONG_SENDER);
			/* Any answer would stop the sender from trying again. */
			return undecided;
		}
	}
	if (msg->kind == CEP_MSG_SIDR_REP && msg->service_id == CEP_PROBE_SERVICE &&
	    conn->state != CEP_STATE_SIDR_REQ_SENT) {
		take_probe_answer(cep, packet);
		return true;
	}
	if (!cep_matches(conn, msg)) {
		/* A REJ that bore this CEP's ID would end the adapter's mapping of it. */
		bool keep_quiet = packet->port->adapter.maps_ids && msg->kind == CEP_MSG_REP;
		bool from_peer = conn->terms.remote_id && conn->terms.remote_id == msg->sender_id;

		if (!by_id || !(from_peer || keep_quiet))
			return false;
		cep_packet_drop(packet, CEP_DROP_UNEXPECTED);
		return true;
	}

	cep->addr.heard_on_alternate = conn->has_alternate &&
				  !cep_packet_is_from(packet, cep->addr.dest, &conn->path) &&
				  cep_is_from(cep, packet);
	if (msg->kind == CEP_MSG_LAP)
		take_lap(cep, packet);
	else
		cep_take_message(cep, packet, &trans, 0);
	return true;
}

/* Drops the reference that a look-up returned. */
static bool deliver_to(struct cep *cep, struct cep_packet *packet, bool by_id)
{
	bool taken;

	if (!cep)
		return false;
	taken = is_stale_reply(cep, packet);
	if (!taken) {
		spin_lock_irq(&cep->lock);
		taken = offer(cep, packet, by_id);
		spin_unlock_irq(&cep->lock);
	}
	cep_put(cep);
	return taken;
}

static bool is_probe(const struct cep_msg *msg)
{
	return msg->kind == CEP_MSG_SIDR_REQ && msg->service_id == CEP_PROBE_SERVICE;
}

static void receive_unmatched(struct cep_packet *packet, bool request)
{
	const struct cep_msg *msg = &packet->msg;
	struct cep_dest *dest = cep_packet_sender(packet);
	struct cep_msg answer;

	if (IS_ERR(dest)) {
		cep_packet_drop(packet, PTR_ERR(dest) == -ENOENT ? CEP_DROP_NO_ROUTE :
								   CEP_DROP_NO_ROOM);
		return;
	}
	cep_dest_prepare(dest);
	/* The buffer may be gone once it is parked, and @msg's data with it. */
	if (cep_dest_park(dest, packet))
		goto out;

	if (is_probe(msg))
		cep_answer_probe(packet, dest);
	else if (request)
		cep_receive_request(packet, dest);
	else if (cep_compose_for_unmatched(&answer, msg))
		cep_send_answer(packet, dest, &answer);
	else
		cep_packet_drop(packet, CEP_DROP_UNEXPECTED);
out:
	cep_dest_put(dest);
}

/* Runs inside an RCU read section, on a port that is not closing. */
void cep_receive(struct cep_packet *packet)
{
	const struct cep_msg *msg = &packet->msg;
	bool request = msg->kind == CEP_MSG_REQ || msg->kind == CEP_MSG_SIDR_REQ;
	/* A peer that gives up before any answer has never learnt our ID. */
	bool gave_up = msg->kind == CEP_MSG_REJ && msg->reason == CEP_REJ_TIMEOUT;

	if (msg->receiver_id && deliver_to(cep_find_by_id(msg->receiver_id), packet, true))
		return;
	if ((request || gave_up) && deliver_to(cep_find_by_sender(packet), packet, false))
		return;
	if (packet->anonymous)
		cep_packet_drop(packet, CEP_DROP_MALFORMED);
	else if (!is_probe(msg) || !cep_answer_probe_by_connection(packet))
		receive_unmatched(packet, request);
}
