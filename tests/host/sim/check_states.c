// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What the cep_state tracepoint shows, of orphans and unseen requests too: pairing, and times. */
#include "sim.h"
#include "trace.h"

static struct {
	u64 resend_min_us;
	u64 peer_wait_max_us;
	u64 timewait_max_us;
} limits;

static u64 packet_life_us(const struct end *end)
{
	/* Where the world's does not apply: the subnet administrator's, which is the longest. */
	return cep_code_to_us(end->resolved || end->passive ? 18 : world.packet_life);
}

/* An end that tries again with a lower MTU does so under a new ID. */
struct end *find_end(struct node *node, u32 id, u32 qpn)
{
	struct end *end = end_by_id(id);

	if (end)
		return end;
	for_each_end_of(end, node) {
		if (end->state != CEP_STATE_REQ_SENT || end->param.qpn != qpn)
			continue;
		name_end(end, id);
		end->renamed = true;
		end->on_wire[CEP_MSG_REQ] = 0;
		return end;
	}
	return NULL;
}

static struct end *end_in_call(void)
{
	struct end *end;

	list_for_each_entry(end, &world.calling, calling_node)
		if (end->caller == current)
			return end;
	fail(NULL, "a CEP leaves IDLE for no reason");
}

static struct end *end_of_trace(const struct trace_cep_state *trace)
{
	struct end *end, *asker;

	if (trace->old_state != CEP_STATE_IDLE) {
		end = end_by_id(trace->local_id) ?:
		      find_end(node_of_device(trace->device), trace->local_id, trace->local_qpn);
		require(end && end->state == trace->old_state, end, "a change of state is not traced");
		return end;
	}
	totals.attempts++;
	if (trace->new_state == CEP_STATE_REQ_RCVD || trace->new_state == CEP_STATE_SIDR_REQ_RCVD) {
		asker = end_by_id(trace->peer_id);
		require(asker, NULL, "a request is nobody's");
		end = create_end(node_of_device(trace->device), asker->node, trace->service_id,
				 trace->service_id == SERVICE_IB_CM ? &ib_cm_consumer : &native_consumer);
		end->port = trace->port_num;
		end->passive = true;
	} else {
		end = end_in_call();
	}
	end->started_at = shim_now;
	name_end(end, trace->local_id);
	return end;
}

static void note_own_times(struct end *end)
{
	const struct cep_conn_param *param = &end->param;
	u64 each = param->remote_response_us;

	end->retries = param->cm_retries;
	end->timeout_us = param->timeout_us;
	if (!is_ib_cm(end))
		return;
	/* As Linux's CM counts. */
	if (!end->query)
		each = max(cep_code_to_us(cep_us_to_code(each)) + 2 * packet_life_us(end),
			   limits.resend_min_us);
	end->timeout_us = each * (end->retries + 1);
}

static void take_request(struct end *end, u32 id)
{
	struct end *asker = end->peer;
	const struct cep_msg *request = &asker->request;

	require(asker->taken_id != id || asker->taker->state == CEP_STATE_IDLE, end,
		"a request is doubled");
	asker->taker = end;
	asker->taken_id = id;
	end->passive = true;
	end->retries = request->cm_retries;
	end->timeout_us = max(cep_code_to_us(request->sender_time), limits.resend_min_us) *
			  (request->cm_retries + 1);
	if (!is_ib_cm(end))
		end->timeout_us = min(end->timeout_us, limits.peer_wait_max_us);
	end->may_leave_quietly = is_ib_cm(end) && request->transport == CEP_TRANSPORT_XRC;
}

static void note_accept(struct end *end)
{
	if (is_ib_cm(end))
		return;
	end->timeout_us = end->param.timeout_us ?: end->timeout_us;
	if (end->param.cm_retries)
		end->retries = min(end->retries, end->param.cm_retries);
}

static void check_established(struct end *end)
{
	const struct end *peer = end->peer;

	require(peer->peer == end && peer->passive != end->passive, end, "a connection is doubled");
	require(!end->passive || peer->agreed, end, "established before the peer has confirmed");
	end->was_up = true;
	if (end->passive)
		return;
	totals.connections++;
	totals.ib_cm_connections += is_ib_cm(end) || is_ib_cm(peer);
	totals.roce_connections += !!end->node->host.netdev;
}

static void begin_wait(struct end *end)
{
	end->earliest = shim_now + end->timeout_us;
	end->latest = end->earliest;
	end->delayed = false;
	if (is_ib_cm(end) && end->destroying)
		end->earliest = shim_now + min(end->timeout_us, limits.peer_wait_max_us);
}

static u64 mra_limit(const struct end *end)
{
	if (is_ib_cm(end))
		return U64_MAX;
	return end->entered_at + end->timeout_us +
	       (end->param.flags & CEP_CONN_HARD_TIMEOUT ? 0 : limits.peer_wait_max_us);
}

/* The MRA may be about to count. */
void allow_for_mra(struct end *end, const struct cep_msg *mra)
{
	u64 asked = cep_code_to_us(mra->sender_time) + 2 * packet_life_us(end);

	if (is_ib_cm(end))
		asked *= end->retries + 1;
	end->latest = max(end->latest, min(shim_now + asked, mra_limit(end)));
}

/* It has counted. Linux's CM heeds only the first, but then for each try. */
void hold_to_mra(struct end *end, const struct cep_msg *mra)
{
	u64 asked = cep_code_to_us(mra->sender_time);

	if (is_ib_cm(end) && end->delayed)
		return;
	if (is_ib_cm(end) && end->sends[outstanding_message(end->state)] == 1 && !world.faulty)
		asked *= end->retries + 1;
	end->delayed = true;
	end->earliest = max(end->earliest, min(shim_now + asked, mra_limit(end)));
}

/* A timer's own coarseness, and the time that preempted tasks have lost. */
static u64 lateness(void)
{
	return 12 * USEC_PER_JIFFY + shim_totals.stalled_us;
}

static void check_giving_up(const struct end *end)
{
	enum cep_message kind = outstanding_message(end->state);
	bool held_back = !end->first_sent_at || end->first_sent_at > end->entered_at;
	bool told_to_wait = kind == CEP_MSG_REQ && end->delayed && !is_ib_cm(end);
	u64 share = end->timeout_us / (end->retries + 1);

	require(shim_now + shim_totals.stalled_us >= end->earliest, end, "gives up sooner than asked");
	/* An orphan keeps its place in the window for as long as the peer answers others. */
	require(shim_now <= end->latest + lateness() ||
		(end->destroying && held_back), end, "gives up later than asked");
	require(end->sends[kind] > end->retries || held_back || end->renamed || told_to_wait ||
		world.faulty || share < 6 * limits.resend_min_us + shim_totals.stalled_us, end,
		"gives up with tries left");
}

static void check_timewait(const struct end *end, int status)
{
	u64 least = min(2 * cep_code_to_us(world.packet_life), limits.timewait_max_us);

	if (!end->was_up && !end->withdrew &&
	    (end->state != CEP_STATE_REP_SENT || status == -ECONNREFUSED))
		return;
	require(end->state == CEP_STATE_TIMEWAIT &&
		shim_now + shim_totals.stalled_us - end->entered_at >= least, end,
		"a QP that may have carried traffic is released without timewait");
}

static void leave(struct end *end, const struct trace_cep_state *trace)
{
	enum cep_message kind = outstanding_message(end->state);

	if (kind && trace->status == -ETIMEDOUT)
		check_giving_up(end);
	/* Here and not when a wait begins, since its first message may be traced before that. */
	if (kind) {
		end->sends[kind] = 0;
		end->first_sent_at = 0;
	}
	if (end->state == CEP_STATE_REP_SENT) {
		/* Its REP was refused, but a repeat may yet be taken; or IPoIB goes on using the QP. */
		bool quietly = trace->status == -ECONNREFUSED ||
			       (trace->status == -ETIMEDOUT && is_ib_cm(end));

		end->may_leave_quietly |= quietly;
		end->withdrew = trace->new_state == CEP_STATE_TIMEWAIT;
	}
	if (trace->new_state != CEP_STATE_IDLE)
		return;
	end->removed = trace->status == -ENODEV && end->state != CEP_STATE_RESOLVING;
	require(!end->removed || end->node->going, end, "loses a device that is there");
	if (!end->removed)
		check_timewait(end, trace->status);
}

static void enter(struct end *end, const struct trace_cep_state *trace)
{
	if (is_in(end, IN(REQ_RCVD) | IN(REP_RCVD) | IN(SIDR_REQ_RCVD))) {
		end->peer = end_by_id(trace->peer_id);
		require(end->peer, end, "the peer's ID is nobody's");
		end->peer_id = trace->peer_id;
	}
	end->resolved |= end->state == CEP_STATE_RESOLVED;
	if (is_in(end, IN(REQ_SENT) | IN(SIDR_REQ_SENT)))
		note_own_times(end);
	else if (end->state == CEP_STATE_REQ_RCVD)
		take_request(end, trace->peer_id);
	else if (end->state == CEP_STATE_REP_SENT)
		note_accept(end);
	else if (end->state == CEP_STATE_ESTABLISHED && !end->was_up)
		check_established(end);
	if (outstanding_message(end->state))
		begin_wait(end);
}

static void state_changed(const struct trace_cep_state *trace)
{
	const u32 at_rest = IN(IDLE) | IN(ESTABLISHED);
	struct arrival *arrival;
	struct end *end;

	if (trace->old_state == CEP_STATE_LISTEN || trace->new_state == CEP_STATE_LISTEN)
		return;
	end = end_of_trace(trace);
	leave(end, trace);
	end->state = trace->new_state;
	end->entered_at = shim_now;
	end->transition = ++world.transitions;
	if (end->caller != current)
		end->foreign_transition = end->transition;
	arrival = current_arrival(end->node);
	if (arrival)
		arrival->moved = true;
	enter(end, trace);

	world.unsettled += !is_in(end, at_rest);
	if (!(at_rest & BIT(trace->old_state)))
		settle_one();
}

void check_progress(void)
{
	const struct end *end;

	for_each_end(end) {
		u64 waited = shim_now - end->entered_at;

		require(end->state != CEP_STATE_TIMEWAIT ||
			waited <= limits.timewait_max_us + lateness(), end, "timewait lasts too long");
		require(is_in(end, IN(IDLE) | IN(ESTABLISHED)) || waited < LONGEST_WAIT_US, end,
			"an attempt never ends");
	}
}

void watch_states(void)
{
	limits.resend_min_us = shim_get_number("resend_min_us");
	limits.peer_wait_max_us = shim_get_number("peer_wait_max_us");
	limits.timewait_max_us = shim_get_number("timewait_max_us");
	shim_probe_cep_state = state_changed;
}
