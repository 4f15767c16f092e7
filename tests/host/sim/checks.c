// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "sim.h"

/* An attempt as its consumer sees it, from calls and events alone. */
enum phase {
	NEW		= 0,
	DIALLING	= 1 << 0,
	ASKED		= 1 << 1,
	ACCEPTED	= 1 << 2,
	REPLIED		= 1 << 3,
	UP		= 1 << 4,
	LEAVING		= 1 << 5,
	OVER		= 1 << 6,
};

#define LIVE	(DIALLING | ASKED | ACCEPTED | REPLIED | UP)

void fail(const struct end *end, const char *what)
{
	printf("seed %llu fails at %llu us: %s", world.seed, world.now, what);
	if (end)
		printf(" (CEP %u, %s)", end->conn.local_id, state_names[end->conn.state]);
	printf("\nReplay it with --seed %llu --runs 1 --trace\n", world.seed);
	exit(1);
}

static struct end *peer_of(const struct end *end)
{
	struct end *peer = end_by_id(end->conn.terms.remote_id);

	require(peer, end, "the peer's ID is nobody's");
	return peer;
}

static void check_half(const struct end *end, const struct end *peer)
{
	const struct cep_terms *mine = &end->conn.terms, *theirs = &peer->conn.terms;
	bool xrc = mine->transport == CEP_TRANSPORT_XRC;

	require(peer_of(end) == peer, end, "a connection is doubled");
	require(mine->remote_qpn == theirs->local_qpn && mine->send_psn == theirs->recv_psn &&
		mine->mtu == theirs->mtu && mine->transport == theirs->transport &&
		mine->passive != theirs->passive, end, "the two ends disagree");
	require(xrc || (mine->rnr_retry_count == theirs->remote_rnr_retry_count &&
			mine->retry_count == theirs->retry_count), end,
		"the two ends disagree on retry counts");
	require(end->conn.ib_cm || peer->conn.ib_cm || (xrc && mine->passive) ||
		mine->initiator_depth <= theirs->responder_resources, end,
		"one end may issue more reads than the other serves");
}

static void check_established(struct end *end)
{
	struct end *peer = peer_of(end);

	end->record.was_up = true;
	check_half(end, peer);
	check_half(peer, end);
	if (end->conn.terms.passive)
		require(peer->record.was_up, end, "established before the peer has confirmed");
	else
		totals.connections++;
}

static void check_request(struct end *end, const struct cep_msg *msg)
{
	struct record *asker = &peer_of(end)->record;
	const struct end *earlier = asker->taker;

	require(!earlier || earlier->vanished || earlier->record.finals ||
		earlier->conn.terms.remote_id != msg->sender_id, end, "a request is doubled");
	asker->taker = end;
	end->record.retries = msg->cm_retries;
	end->record.patience_us = min(end->link->node->policy.peer_wait_max_us,
				      max(cep_code_to_us(msg->sender_time),
					  end->link->node->policy.resend_min_us) *
				      (msg->cm_retries + 1));
}

static void follow_call(struct end *end, const struct cep_step *step)
{
	struct record *record = &end->record;

	switch (step->input) {
	case CEP_IN_CONNECT:
		record->patience_us = step->arg.conn->timeout_us;
		record->retries = step->arg.conn->cm_retries;
		record->phase = DIALLING;
		break;
	case CEP_IN_SIDR_QUERY:
		record->patience_us = step->arg.query->timeout_us;
		record->retries = step->arg.query->cm_retries;
		fallthrough;
	case CEP_IN_RESOLVE:
		record->phase = DIALLING;
		break;
	case CEP_IN_ACCEPT:
		record->phase = ACCEPTED;
		break;
	case CEP_IN_DEVICE_GONE:
		require(end->conn.state == CEP_STATE_IDLE, end, "a CEP outlives its device");
		break;
	case CEP_IN_DESTROY:
	case CEP_IN_CANCEL:
	case CEP_IN_REJECT:
	case CEP_IN_DISCARD:
		if (!(record->phase & (UP | LEAVING)))
			record->phase = OVER;
		fallthrough;
	case CEP_IN_DISCONNECT:
		record->must_end = true;
		break;
	case CEP_IN_STALE:
		record->must_end |= record->phase == UP;
		require(record->phase != UP || end->conn.state == CEP_STATE_DREQ_SENT, end,
			"a stale connection stays");
		break;
	default:
		break;
	}
}

/* An ib_cm ID learns the result of a call from the call. */
static enum cep_event_type event_of(const struct end *end, const struct cep_step *step)
{
	if (!end->conn.ib_cm || step->input < CEP_IN_RESOLVE || step->out.event)
		return step->out.event;
	if (step->input == CEP_IN_CONFIRM)
		return CEP_EVENT_ESTABLISHED;
	if (step->input == CEP_IN_DISCONNECT_ANSWER)
		return CEP_EVENT_DISCONNECTED;
	return end->conn.state == CEP_STATE_IDLE && step->input != CEP_IN_ALTERNATE ?
	       CEP_EVENT_CLOSED : CEP_EVENT_NONE;
}

static void follow_event(struct end *end, const struct cep_step *step)
{
	static const struct { u8 from, to; bool first, may_end, must_end; } rules[] = {
		[CEP_EVENT_RESOLVED]		= { DIALLING, DIALLING },
		[CEP_EVENT_REQUEST]		= { DIALLING, ASKED, .first = true },
		[CEP_EVENT_REPLY]		= { DIALLING, REPLIED },
		[CEP_EVENT_ESTABLISHED]		= { ACCEPTED | REPLIED, UP },
		[CEP_EVENT_DELAYED]		= { DIALLING | ACCEPTED | UP },
		[CEP_EVENT_REJECTED]		= { LIVE, OVER, .may_end = true },
		[CEP_EVENT_FAILED]		= { DIALLING | ACCEPTED, OVER, .may_end = true },
		[CEP_EVENT_DISCONNECT_REQUEST]	= { ACCEPTED | UP, LEAVING },
		[CEP_EVENT_DISCONNECTED]	= { UP | LEAVING, OVER },
		[CEP_EVENT_CLOSED]		= { LIVE | LEAVING | OVER, OVER, .must_end = true },
		[CEP_EVENT_ALTERNATE_REQUEST]	= { UP, UP },
		[CEP_EVENT_ALTERNATE_REPLY]	= { UP, UP },
		[CEP_EVENT_SIDR_REQUEST]	= { NEW, ASKED, .first = true },
		[CEP_EVENT_SIDR_REPLY]		= { DIALLING, OVER, .must_end = true },
	};
	enum cep_event_type event = event_of(end, step);
	bool final = end->conn.state == CEP_STATE_IDLE;
	struct record *record = &end->record;

	if (!event)
		return;
	require(!record->finals, end, "an event follows the final one");
	require(record->phase ? record->phase & rules[event].from : rules[event].first, end,
		"an event comes out of order");
	require(rules[event].may_end || final == rules[event].must_end, end,
		"the wrong event is final");
	record->phase = rules[event].to ?: record->phase;
	record->finals += final;
	record->failed |= step->out.status && !end->orphan && step->input != CEP_IN_DESTROY;

	if (event == CEP_EVENT_REQUEST)
		check_request(end, step->msg);
	if (event == CEP_EVENT_ESTABLISHED)
		check_established(end);
	if (event == CEP_EVENT_SIDR_REPLY && !step->out.status)
		require(end->conn.terms.remote_qpn == end->link->reverse->node->index + 2, end,
			"a query gets the wrong QP");
}

static void check_giving_up(const struct end *end)
{
	const struct record *record = &end->record;
	u64 due = max(record->wait_began + record->patience_us, record->promised_until);
	u64 each = record->patience_us / (record->retries + 1);

	require(world.now >= due, end, "gives up sooner than asked");
	require(world.now <= due + cep_code_to_us(end->conn.path.packet_life), end,
		"gives up later than asked");
	require(record->sends > record->retries || !record->sends || record->paced ||
		each < 4 * end->link->node->policy.resend_min_us, end, "gives up with tries left");
}

static void follow_wait(struct end *end, enum cep_state before, const struct cep_step *step)
{
	const struct cep_effects *out = &step->out;
	struct record *record = &end->record;

	if (out->status == -ETIMEDOUT)
		check_giving_up(end);
	if (end->conn.state != before && (cep_question(end->conn.state) || !cep_question(before))) {
		record->wait_began = world.now;
		record->promised_until = 0;
		record->sends = 0;
		record->paced = false;
	}
	/* An orphan that has yet to send waits afresh if the peer has answered others. */
	if (end->orphan && step->input == CEP_IN_TIMER && before == CEP_STATE_DREQ_SENT &&
	    !record->sends && world.now >= record->wait_began + record->patience_us &&
	    end->link->estimate.last_answer > record->wait_began) {
		require(end->conn.state == before, end, "an orphan loses its place");
		record->wait_began = world.now;
		record->paced = true;
	}
	if (out->new_id)
		record->sends = 0;
	if (step->input == CEP_IN_MRA && !out->dropped) {
		u64 cap = record->wait_began + record->patience_us +
			  end->link->node->policy.peer_wait_max_us;
		u64 asked = world.now + cep_code_to_us(step->msg->sender_time);

		record->promised_until = max(record->promised_until, min(asked, cap));
	}
	if (!out->send || out->send != (cep_question(end->conn.state) ?: cep_question(before)))
		return;
	if (!record->sends)
		record->paced |= world.now > record->wait_began;
	/* A REQ that answers the peer's own is no retry. */
	if (step->input != CEP_IN_CROSSED_REQ || !record->sends)
		require(record->sends++ <= record->retries, end, "sends more often than allowed");
}

static void follow_parting(struct end *end, enum cep_state before, const struct cep_step *step)
{
	const struct cep_conn *conn = &end->conn;
	struct record *record = &end->record;
	u64 timewait = cep_code_to_us(conn->path.ack_timeout);

	record->said_farewell |= step->out.send == CEP_MSG_REJ || step->out.send == CEP_MSG_DREQ;
	if (step->input == CEP_IN_DREQ && record->phase & (ACCEPTED | UP) &&
	    !record->timewait_began)
		require(step->out.event, end, "ignores the peer's DREQ");
	if (step->input == CEP_IN_REJ && record->phase & LIVE && !record->must_end &&
	    (step->msg->reason == CEP_REJ_CONSUMER || step->msg->reason == CEP_REJ_TIMEOUT))
		require(step->out.event, end, "ignores the peer's REJ");
	if (step->input == CEP_IN_RTU && record->phase == OVER && record->withdrew)
		require(step->out.send == CEP_MSG_REJ, end, "lets the peer believe in a connection");
	record->withdrew |= before == CEP_STATE_REP_SENT && conn->state == CEP_STATE_TIMEWAIT;
	/* Refused as stale, though a repeat of its REP may yet be taken; or an XRC target. */
	if ((step->input == CEP_IN_REJ && record->phase == ACCEPTED) ||
	    (conn->ib_cm && conn->terms.passive && conn->terms.transport == CEP_TRANSPORT_XRC))
		record->may_leave_quietly = true;

	if (conn->state == CEP_STATE_TIMEWAIT && before != CEP_STATE_TIMEWAIT)
		record->timewait_began = world.now;
	if (conn->state == CEP_STATE_IDLE && step->input != CEP_IN_DEVICE_GONE &&
	    (record->was_up || (record->phase == ACCEPTED && step->input != CEP_IN_REJ)))
		require(record->timewait_began && world.now - record->timewait_began >= timewait,
			end, "a QP that may have carried traffic is released without timewait");
}

void check_step(struct end *end, enum cep_state before, const struct cep_step *step)
{
	follow_wait(end, before, step);
	follow_parting(end, before, step);
	follow_call(end, step);
	follow_event(end, step);
}

void check_refusal(const struct end *end, enum cep_input input)
{
	const struct record *record = &end->record;

	require(input != CEP_IN_CANCEL || !(record->phase & LIVE & ~UP), end,
		"an attempt cannot be cancelled");
	require(input != CEP_IN_DISCONNECT || record->phase != UP || record->must_end, end,
		"a connection cannot be ended");
}

/* Once the world is at rest. */
void check_agreement(void)
{
	const struct end *end, *peer;

	for (u32 id = 0; (end = next_end(&id));) {
		if (end->record.finals || !end->record.phase)
			continue;
		require(end->record.phase == UP && end->conn.state == CEP_STATE_ESTABLISHED &&
			!end->record.must_end, end, "an attempt never ends");
		peer = peer_of(end);
		if (!peer->vanished && !peer->record.finals)
			continue;
		require(peer->vanished || peer->record.said_farewell ||
			peer->record.may_leave_quietly, peer, "leaves without telling its peer");
		totals.half_open++;
	}
}

/* Once every CEP has been destroyed, too. */
void check_nothing_is_left(void)
{
	const struct end *end;

	for (u32 id = 0; (end = next_end(&id));) {
		const struct cep_conn *conn = &end->conn;

		require(end->record.finals == !!end->record.phase, end, "no final event");
		require(conn->state == CEP_STATE_IDLE && !conn->wait.timer && !conn->wait.queued &&
			!cep_holds_remote_id(conn) && !cep_holds_remote_qp(conn) &&
			!cep_holds_local_qp(conn, false), end, "a CEP is left");
		require(!end->link->in_window && !end->link->queue, end, "a window slot is left");
	}
}
