// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Finds the CEP that a received message is about, or answers for the one that is missing. */
#include "cep.h"

/* The CEP is locked. @skip is as for cep_event_reserve(). */
void cep_take_message(struct cep *cep, struct cep_packet *packet, struct cep_job *job,
		      size_t skip)
{
	job->step.msg = &packet->msg;
	if (!cep_event_reserve(cep, job, skip)) {
		cep_packet_drop(packet, CEP_DROP_NO_ROOM);
		return;
	}
	cep_run(cep, job);
	if (job->step.out.dropped)
		cep_packet_drop(packet, CEP_DROP_UNEXPECTED);
	if (unlikely(job->letter))
		kfree(job->letter);
}

static noinline void take_proposal(struct cep *cep, struct cep_packet *packet)
{
	struct cep_binding alternate = {};
	int err = cep_bind_alternate(&alternate, packet, cep->conn.pkey);
	struct cep_job job;

	if (err == -ENOMEM) {
		cep_packet_drop(packet, CEP_DROP_NO_ROOM);
		return;
	}
	do {
		job = (struct cep_job){
			.step.input = CEP_IN_LAP,
			.step.alternate = err ? NULL : &alternate.route,
		};
		cep_take_message(cep, packet, &job, 0);
	} while (job.step.out.again);

	if (job.step.out.event == CEP_EVENT_ALTERNATE_REQUEST)
		cep_bind_as_alternate(cep, &alternate);
	cep_peer_put(alternate.peer);
}

/*
 * A REQ or REP that names a QP to which a connection exists shows that the peer
 * has lost that connection. Call with no CEP locked.
 */
bool cep_refuse_stale(struct cep_packet *packet, struct cep_peer *peer, u32 qpn, u32 eecn)
{
	struct cep *old = cep_find_by_remote_qp(packet, qpn, eecn);
	struct cep_msg answer;
	bool stale;

	if (!old)
		return false;
	/* With the same ID it is a repeat, whose original was replayed a moment ago. */
	spin_lock_irq(&old->lock);
	stale = !old->destroyed;
	if (stale && old->conn.terms.remote_id != packet->msg.sender_id) {
		cep_compose_refusal(&answer, &packet->msg, CEP_REJ_STALE);
		cep_packet_answer(packet, peer, &answer);
		if (cep_holds_remote_qp(&old->conn) && cep_is_from(old, packet))
			cep_input(old, CEP_IN_STALE);
	}
	spin_unlock_irq(&old->lock);
	cep_put(old);
	return stale;
}

static bool is_stale_reply(struct cep *cep, struct cep_packet *packet)
{
	const struct cep_msg *msg = &packet->msg;
	struct cep_peer *peer = NULL;
	u32 qpn = msg->qpn, eecn = 0;
	bool stale;

	if (msg->kind != CEP_MSG_REP)
		return false;
	spin_lock_irq(&cep->lock);
	if (cep->conn.state == CEP_STATE_REQ_SENT && cep_is_from(cep, packet))
		peer = cep_peer_hold(cep->peer);
	if (cep->conn.terms.transport == CEP_TRANSPORT_XRC)
		qpn = msg->eecn;
	else if (cep->conn.terms.transport == CEP_TRANSPORT_RD)
		eecn = msg->eecn;
	spin_unlock_irq(&cep->lock);

	stale = peer && cep_refuse_stale(packet, peer, qpn, eecn);
	cep_peer_drop(peer);
	return stale;
}

/* Returns false if the message is not for this CEP after all. */
static bool offer(struct cep *cep, struct cep_packet *packet, bool by_id)
{
	const struct cep_msg *msg = &packet->msg;
	struct cep_conn *conn = &cep->conn;
	struct cep_job job = { .step.input = (enum cep_input)msg->kind };

	if (conn->state == CEP_STATE_IDLE || (by_id && conn->local_id != msg->receiver_id))
		return false;
	/* Linux goes by the IDs alone, so its users get answers that come by any port or LID. */
	if (!cep_is_from(cep, packet) && !(by_id && conn->ib_cm && cep->peer)) {
		/* It was counted before it was parked. */
		if (!packet->replayed)
			cep_packet_drop(packet, CEP_DROP_WRONG_SENDER);
		return false;
	}
	if (!cep_concerns(conn, msg)) {
		/* To refuse another's REP in this CEP's name would end the adapter's mapping of it. */
		bool keep_quiet = packet->port->adapter.maps_ids && msg->kind == CEP_MSG_REP;
		bool from_peer = conn->terms.remote_id && conn->terms.remote_id == msg->sender_id;

		if (!by_id || !(from_peer || keep_quiet))
			return false;
		cep_packet_drop(packet, CEP_DROP_UNEXPECTED);
		return true;
	}

	cep->heard_on_alternate = conn->has_alternate &&
				  !cep_packet_is_from(packet, cep->peer, &conn->path) &&
				  cep_is_from(cep, packet);
	if (msg->kind == CEP_MSG_LAP)
		take_proposal(cep, packet);
	else
		cep_take_message(cep, packet, &job, 0);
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

static void receive_from_stranger(struct cep_packet *packet, bool request)
{
	const struct cep_msg *msg = &packet->msg;
	struct cep_peer *peer = cep_packet_peer(packet);
	struct cep_msg answer;

	if (IS_ERR(peer)) {
		cep_packet_drop(packet, PTR_ERR(peer) == -ENOENT ? CEP_DROP_NO_ROUTE :
								   CEP_DROP_NO_ROOM);
		return;
	}
	/* The buffer may be gone once it is parked, and @msg's data with it. */
	if (cep_peer_park(peer, packet))
		goto out;

	if (request) {
		cep_receive_request(packet, peer);
	} else if (cep_compose_for_stranger(&answer, msg)) {
		if (msg->kind == CEP_MSG_DREQ)
			cep_count(packet->port, repeats[msg->kind]);
		cep_packet_answer(packet, peer, &answer);
	} else {
		cep_packet_drop(packet, CEP_DROP_UNEXPECTED);
	}
out:
	cep_peer_put(peer);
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
	else
		receive_from_stranger(packet, request);
}
