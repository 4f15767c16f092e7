// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What a consumer can see for itself: its calls' results, its events, and its QP's attributes. */
#include "names.h"
#include "sim.h"

#define NATIVE_RETRIES_MAX	6	/* what a native CEP takes of the peer's retry count */

/* An attempt as its events tell it. */
enum phase {
	NEW		= 0,
	ASKING		= BIT(0),
	ASKED		= BIT(1),
	ACCEPTED	= BIT(2),
	REPLIED		= BIT(3),
	CONFIRMED	= BIT(4),
	UP		= BIT(5),
	LEAVING		= BIT(6),
	OVER		= BIT(7),
};

#define LIVE	(ASKING | ASKED | ACCEPTED | REPLIED | CONFIRMED | UP)

/* Written apart from the module's table. An @optional call may fail even in its states. */
static const struct {
	u32 states;
	bool optional;
} calls[CALLS] = {
	[CALL_RESOLVE]			= { IN(IDLE) },
	[CALL_CONNECT]			= { IN(IDLE) | IN(RESOLVED) },
	[CALL_SIDR_QUERY]		= { IN(IDLE) | IN(RESOLVED) },
	[CALL_ACCEPT]			= { IN(REQ_RCVD) },
	[CALL_CONFIRM]			= { IN(REP_RCVD) },
	[CALL_REJECT]			= { CONNECTING },
	[CALL_DISCARD]			= { IN(REQ_RCVD) | IN(SIDR_REQ_RCVD) },
	[CALL_DELAY]			= { IN(REQ_RCVD) | IN(REP_RCVD) | IN(LAP_RCVD), true },
	[CALL_ESTABLISH]		= { IN(REP_SENT) },
	[CALL_DISCONNECT]		= { CONNECTED },
	[CALL_DISCONNECT_ANSWER]	= { IN(DREQ_RCVD) | IN(PEER_GONE) },
	[CALL_CANCEL]			= { IN(RESOLVING) | IN(RESOLVED) | CONNECTING |
					    IN(SIDR_REQ_SENT) | IN(SIDR_REQ_RCVD) },
	[CALL_SIDR_RESPOND]		= { IN(SIDR_REQ_RCVD) },
	[CALL_SET_ALTERNATE]		= { IN(IDLE) | IN(RESOLVED) | IN(ESTABLISHED), true },
	[CALL_ALTERNATE_RESPOND]	= { IN(LAP_RCVD) },
	[CALL_MIGRATED]			= { IN(ESTABLISHED), true },
	[CALL_DESTROY]			= { U32_MAX },
};

void fail(const struct end *end, const char *what)
{
	if (!end)
		shim_fail("%s", what);
	shim_fail("%s (end %u, local_id=%#x, %s)", what, end->number, end->id, state_names[end->state]);
}

static void check_half(const struct end *end, const struct end *peer)
{
	const struct end *active = end->passive ? peer : end;
	const struct qp_view *mine = &end->qp, *theirs = &peer->qp;
	bool native = !is_ib_cm(end) && !is_ib_cm(peer);
	u8 retry_count = active->param.retry_count;

	require(mine->remote_qpn == peer->param.qpn && mine->send_psn == theirs->recv_psn &&
		mine->mtu == theirs->mtu, end, "the two ends disagree");
	require(mine->mtu <= end->node->mtu, end, "the MTU is more than the port carries");
	if (active->param.transport != CEP_TRANSPORT_RC)
		return;

	if (is_peer_to_peer(end))
		retry_count = end->param.retry_count;
	else if (end->passive && !is_ib_cm(end))
		retry_count = min(retry_count, NATIVE_RETRIES_MAX);
	require(mine->retry_count == retry_count &&
		mine->rnr_retry_count == peer->param.rnr_retry_count, end,
		"a QP gets the wrong retry counts");
	require(!native || mine->reads_issued <= theirs->reads_served, end,
		"one end may issue more reads than the other serves");
}

/* After an accept or a confirm, unless the attempt has already moved on. */
static void check_qp(struct end *end)
{
	struct ib_qp_attr rtr = { IB_QPS_RTR }, rts = { IB_QPS_RTS };
	u64 transition = end->transition;
	struct end *peer = end->peer;
	int mask;

	if (end->consumer->init_qp_attr(end, &rtr, &mask) ||
	    end->consumer->init_qp_attr(end, &rts, &mask) || !(mask & IB_QP_SQ_PSN)) {
		require(end->transition != transition || !is_in(end, IN(REP_SENT)), end,
			"the QP's attributes cannot be had");
		return;
	}
	end->qp = (struct qp_view){
		rtr.dest_qp_num, rts.sq_psn, rtr.rq_psn, rtr.path_mtu, rts.max_rd_atomic,
		rtr.max_dest_rd_atomic, rts.retry_cnt, rts.rnr_retry, true
	};
	if (peer->qp.known && peer->peer == end) {
		check_half(end, peer);
		check_half(peer, end);
	}
}

/* The peer would call the new request stale. */
static void check_old_disconnects_left(const struct end *end, u64 transitions)
{
	const struct end *old;

	for_each_end_of(old, end->node)
		require(old->param.qpn != end->param.qpn || old->state != CEP_STATE_DREQ_SENT ||
			old->transition > transitions || old->sends[CEP_MSG_DREQ] || old == end, old,
			"a DREQ waits while its QP number is used again");
}

/* A call's events can come before it returns. */
void check_before_call(struct end *end, enum call call)
{
	end->state_at_call = end->state;
	end->agreed |= (call == CALL_ACCEPT && end->state == CEP_STATE_REQ_RCVD) ||
		       (call == CALL_CONFIRM && end->state == CEP_STATE_REP_RCVD);
	end->laps += call == CALL_SET_ALTERNATE;
	if (call <= CALL_SIDR_QUERY)
		end->phase = ASKING;
}

void check_after_call(struct end *end, enum call call, u64 transitions, int err)
{
	bool allowed = calls[call].states & BIT(end->state_at_call);

	if (end->foreign_transition <= transitions) {
		require(err || allowed, end, "a call succeeds in the wrong state");
		require(!err || !allowed || calls[call].optional || world.faulty || end->node->going ||
			err == -ENODEV, end, "a call that the state allows fails");
		require(!err || end->transition <= transitions, end, "a call that fails moves the CEP");
	}
	if (err)
		return;
	end->must_end |= call == CALL_REJECT || call == CALL_DISCARD || call == CALL_CANCEL ||
			 call == CALL_DISCONNECT || call == CALL_DESTROY;
	if (call == CALL_ACCEPT || call == CALL_CONFIRM)
		check_qp(end);
	if ((call == CALL_ACCEPT || call == CALL_CONNECT) && world.reuses_qps && !world.faulty)
		check_old_disconnects_left(end, transitions);
}

static u8 phases_of(const struct end *end)
{
	if (!end->agreed || !(end->phase & (ASKED | REPLIED)))
		return end->phase;
	/* An ib_cm ID learns of its own RTU from the call. */
	return end->phase | (end->phase == ASKED ? ACCEPTED : is_ib_cm(end) ? UP : CONFIRMED);
}

static void check_contents(const struct end *end, const struct cep_event *event)
{
	if (event->type == CEP_EVENT_REQUEST || event->type == CEP_EVENT_REPLY ||
	    event->type == CEP_EVENT_SIDR_REQUEST)
		require(get_unaligned((const u32 *)event->private_data) == end->peer->number, end,
			"the private data is not the peer's");
	if (event->type == CEP_EVENT_SIDR_REPLY && !event->status)
		require(event->qp.remote_qpn == sidr_qpn(end->remote), end, "a query gets the wrong QP");
}

void check_event(struct end *end, const struct cep_event *event)
{
	static const struct { u8 from, to; bool first, may_end, must_end; } rules[] = {
		[CEP_EVENT_RESOLVED]		= { ASKING, ASKING },
		[CEP_EVENT_REQUEST]		= { ASKING, ASKED, .first = true },
		[CEP_EVENT_REPLY]		= { ASKING, REPLIED },
		[CEP_EVENT_ESTABLISHED]		= { ACCEPTED | CONFIRMED, UP },
		[CEP_EVENT_DELAYED]		= { ASKING | ACCEPTED | UP },
		[CEP_EVENT_REJECTED]		= { LIVE, OVER, .may_end = true },
		[CEP_EVENT_FAILED]		= { ASKING | ACCEPTED, OVER, .may_end = true },
		[CEP_EVENT_DISCONNECT_REQUEST]	= { ACCEPTED | UP, LEAVING },
		[CEP_EVENT_DISCONNECTED]	= { UP | LEAVING, OVER },
		[CEP_EVENT_CLOSED]		= { LIVE | LEAVING | OVER, OVER, .must_end = true },
		[CEP_EVENT_ALTERNATE_REQUEST]	= { UP, UP },
		[CEP_EVENT_ALTERNATE_REPLY]	= { UP, UP },
		[CEP_EVENT_SIDR_REQUEST]	= { NEW, ASKED, .first = true },
		[CEP_EVENT_SIDR_REPLY]		= { ASKING, OVER, .must_end = true },
	};
	bool final = event->flags & CEP_EVENT_FINAL;

	require(!end->destroyed, end, "an event follows destroy");
	require(!end->in_callback, end, "two callbacks run at once");
	require(!end->final, end, "an event follows the final one");
	require(end->phase ? phases_of(end) & rules[event->type].from : rules[event->type].first, end,
		"an event comes out of order");
	require(rules[event->type].may_end || final == rules[event->type].must_end, end,
		"the wrong event is final");
	check_contents(end, event);
	end->phase = rules[event->type].to ?: end->phase;
	end->final = final;
	end->failed |= !!event->status;
}

static bool is_owed_final_event(const struct end *end)
{
	return end->handle && end->id && !end->destroying && !end->final &&
	       (!is_ib_cm(end) || (end->was_up && !end->removed));
}

/* A look-up that began too late to be ended fails by itself. */
void check_removal(const struct node *node)
{
	const struct end *end;

	for_each_end_of(end, node) {
		require(is_in(end, IN(IDLE) | IN(RESOLVING)), end, "a CEP outlives its device");
		require(!end->removed || !is_owed_final_event(end), end,
			"a device goes before a final callback");
	}
}

static bool has_told_peer(const struct end *end)
{
	return end->on_wire[CEP_MSG_REJ] || end->on_wire[CEP_MSG_DREQ] || end->may_leave_quietly ||
	       world.faulty;
}

/* Once the world is at rest. */
void check_agreement(void)
{
	const struct end *end;

	for_each_end(end) {
		if (end->state == CEP_STATE_IDLE) {
			require(!is_owed_final_event(end), end, "no final event");
			continue;
		}
		require(phases_of(end) & UP && !end->must_end, end, "an attempt never ends");
		if (end->peer->state != CEP_STATE_IDLE)
			continue;
		require(has_told_peer(end->peer), end->peer, "leaves without telling its peer");
		totals.half_open++;
	}
}

/* Once every CEP has been destroyed, and the world has been at rest for a minute. */
void check_nothing_is_left(void)
{
	struct ib_cep_channel *viewer = ib_cep_channel_open(&(struct ib_cep_channel_attr){});
	struct cep_port_info port;
	struct cep_entry entry;
	u64 cursor = 0;

	require(ib_cep_next_entry(viewer, true, &cursor, &entry), NULL, "a CEP is left");
	for (cursor = 0; !ib_cep_next_port(viewer, &cursor, &port);)
		require(!port.destinations && !port.address_handles && !port.sends_in_flight, NULL,
			"a destination, an address handle or a send is left");
	ib_cep_channel_close(viewer);
}
