// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What is sent, and what must follow from a message that a node's receive handler was given. */
#include "sim.h"
#include "trace.h"

enum cep_message outstanding_message(enum cep_state state)
{
	static const u8 messages[CEP_STATE_SIDR_REQ_RCVD + 1] = {
		[CEP_STATE_REQ_SENT]		= CEP_MSG_REQ,
		[CEP_STATE_REP_SENT]		= CEP_MSG_REP,
		[CEP_STATE_LAP_SENT]		= CEP_MSG_LAP,
		[CEP_STATE_DREQ_SENT]		= CEP_MSG_DREQ,
		[CEP_STATE_SIDR_REQ_SENT]	= CEP_MSG_SIDR_REQ,
	};

	return messages[state];
}

static bool is_retried(enum cep_message kind)
{
	return BIT(kind) & (BIT(CEP_MSG_REQ) | BIT(CEP_MSG_REP) | BIT(CEP_MSG_LAP) |
			    BIT(CEP_MSG_DREQ) | BIT(CEP_MSG_SIDR_REQ));
}

static u32 sends_allowed(const struct end *end, const struct cep_msg *msg)
{
	/* One that answers the peer's own is no retry. */
	if (msg->kind == CEP_MSG_REQ)
		return msg->cm_retries + 1 + end->crossed_requests;
	return (end->retries + 1) * (msg->kind == CEP_MSG_LAP ? end->laps : 1);
}

void check_on_wire(struct node *node, const struct cep_msg *msg)
{
	struct end *end = msg->kind == CEP_MSG_REQ ? find_end(node, msg->sender_id, msg->qpn) :
						     end_by_id(msg->sender_id);

	require(end || !is_retried(msg->kind), NULL, "a message is nobody's");
	if (!end || end->id != msg->sender_id)
		return;
	require(end->node == node, end, "a message leaves by another node");
	if (msg->kind == CEP_MSG_REQ)
		end->request = *msg;
	require(++end->on_wire[msg->kind] <= sends_allowed(end, msg) || !is_retried(msg->kind), end,
		"sends more often than allowed");
}

struct arrival *current_arrival(struct node *node)
{
	for (int i = 0; node && i < SHIM_PORTS; i++)
		if (node->arrivals[i].task == current)
			return &node->arrivals[i];
	return NULL;
}

static void sent(const struct trace_cep_send *trace)
{
	struct arrival *arrival = current_arrival(node_of_device(trace->device));
	struct end *end = end_by_id(trace->sender_id);

	if (arrival && trace->kind == CEP_MSG_REJ)
		arrival->rejected = trace->reason;
	if (!end || !is_retried(trace->kind))
		return;
	end->sends[trace->kind]++;
	end->first_sent_at = end->first_sent_at ?: shim_now;
}

static void dropped(const struct trace_cep_drop *trace)
{
	struct arrival *arrival = current_arrival(node_of_device(trace->device));

	require(trace->cause != CEP_DROP_MALFORMED, NULL, "a MAD is taken for malformed");
	if (!arrival)
		return;
	arrival->dropped = true;
	arrival->excused |= trace->cause != CEP_DROP_UNEXPECTED;
}

static bool is_mra_for(const struct end *end, const struct cep_msg *msg)
{
	return msg->kind == CEP_MSG_MRA &&
	       is_in(end, msg->about == CEP_ABOUT_REQ ? IN(REQ_SENT) :
			  msg->about == CEP_ABOUT_REP ? IN(REP_SENT) : IN(LAP_SENT));
}

/* The end that a message names, if its sender is that end's peer or may become so. */
static struct end *addressee(const struct node *node, const struct cep_msg *msg)
{
	struct end *end = end_by_id(msg->receiver_id);

	return end && end->node == node && end->id == msg->receiver_id &&
	       (end->state == CEP_STATE_REQ_SENT || end->peer_id == msg->sender_id) ? end : NULL;
}

static void before_handling(struct node *node, const struct cep_msg *msg)
{
	struct end *end = end_by_id(msg->receiver_id);

	if (end && msg->kind == CEP_MSG_MRA)
		allow_for_mra(end, msg);
	if (msg->kind != CEP_MSG_REQ || msg->service_id <= SERVICE_IB_CM)
		return;
	for_each_end_of(end, node)
		end->crossed_requests += end->service_id == msg->service_id;
}

/* A request was refused as stale, and nothing moved. So the old connection was not established. */
static void check_stale(const struct node *node, const struct arrival *arrival)
{
	const struct end *sender = end_by_id(arrival->msg.sender_id), *end, *old = NULL;

	for_each_end_of(end, node) {
		if (!end->peer || end->peer->node != sender->node ||
		    end->peer->param.qpn != sender->param.qpn)
			continue;
		if (end->transition > arrival->transitions ||
		    !is_in(end, IN(IDLE) | IN(TIMEWAIT) | CONNECTED))
			return;
		if (is_in(end, CONNECTED) && !end->destroying)
			old = end;
	}
	require(!old, old, "a stale connection stays");
}

static void after_handling(struct node *node, const struct arrival *arrival)
{
	const struct cep_msg *msg = &arrival->msg;
	struct end *end = addressee(node, msg);

	if (arrival->excused || node->going)
		return;
	if (arrival->rejected == CEP_REJ_STALE && !arrival->moved)
		check_stale(node, arrival);
	if (!end || end->transition > arrival->transitions)
		return;

	if (is_mra_for(end, msg) && !end->renamed && !arrival->dropped)
		hold_to_mra(end, msg);
	require(msg->kind != CEP_MSG_DREQ || !is_in(end, IN(REP_SENT) | CONNECTED), end,
		"ignores the peer's DREQ");
	require(msg->kind != CEP_MSG_REJ || msg->reason != CEP_REJ_CONSUMER || end->renamed ||
		!is_in(end, (CONNECTING & ~IN(REQ_SENT)) | CONNECTED), end, "ignores the peer's REJ");
	require(msg->kind != CEP_MSG_RTU || end->state != CEP_STATE_TIMEWAIT || !end->withdrew ||
		end->may_leave_quietly || arrival->rejected || world.faulty, end,
		"lets the peer believe in a connection");
}

static void receiving(struct shim_port *port, const void *mad)
{
	struct node *node = node_of_port(port);
	struct arrival *arrival = &node->arrivals[port->num - 1];

	if (!mad) {
		after_handling(node, arrival);
		arrival->task = NULL;
		return;
	}
	*arrival = (struct arrival){
		.task = current, .transitions = world.transitions, .excused = node->going
	};
	cep_decode(&arrival->msg, mad);
	before_handling(node, &arrival->msg);
}

void watch_messages(void)
{
	shim_probe_cep_send = sent;
	shim_probe_cep_drop = dropped;
	shim_receiving = receiving;
}
