// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <stdio.h>
#include <stdlib.h>

#include "sim.h"

#define IDS_PER_NODE_MAX	256

struct world world;
struct totals totals;
bool tracing;

void create_world(u64 seed, u32 node_count)
{
	world = (struct world){
		.seed = seed,
		.node_count = node_count,
		.nodes = allocate(node_count, sizeof(struct node)),
		.ends = allocate(node_count, IDS_PER_NODE_MAX * sizeof(void *)),
	};
	start_clock(seed);
	for (u32 i = 0; i < node_count; i++)
		world.nodes[i] = (struct node){
			.adapter = {
				.guid = random_below(1ULL << 32) << 32 | i,
				.max_responder_resources = 16,
				.max_initiator_depth = 16,
				.ack_delay = 12,
				.alternates = true,
			},
			.policy = CEP_DEFAULT_POLICY,
			.index = i,
			.last_qpn = 1,
			.max_mtu = CEP_MTU_MAX,
			.options = CEP_OPT_ALTERNATES,
		};
}

void destroy_world(void)
{
	/* An end's last ID is its highest. */
	for (u32 id = 1; id <= world.last_id; id++)
		if (world.ends[id]->conn.local_id == id)
			free(world.ends[id]);
	for (u32 i = 0; i < world.node_count; i++) {
		for (struct link *link = world.nodes[i].links, *next; link; link = next) {
			next = link->next;
			free(link);
		}
	}
	free(world.nodes);
	free(world.ends);
}

static struct link *add_link(struct node *node)
{
	struct link *link = allocate(1, sizeof(*link));

	link->node = node;
	link->queue_tail = &link->queue;
	link->next = node->links;
	node->links = link;
	return link;
}

static struct link *link_to(struct node *node, struct node *peer)
{
	struct link *link;

	for (link = node->links; link; link = link->next)
		if (link->reverse->node == peer)
			return link;
	link = add_link(node);
	link->reverse = peer == node ? link : add_link(peer);
	link->reverse->reverse = link;
	return link;
}

/* Each node has two LIDs. */
struct cep_route route_of(const struct link *link, bool alternate)
{
	return (struct cep_route){
		.slid = 2 * link->node->index + 1 + alternate,
		.dlid = 2 * link->reverse->node->index + 1 + alternate,
		.packet_life = 14 + alternate,
	};
}

static void assign_id(struct end *end)
{
	require(world.last_id + 1 < world.node_count * IDS_PER_NODE_MAX, end, "CEPs multiply");
	end->conn.local_id = ++world.last_id;
	world.ends[world.last_id] = end;
}

static struct end *add_end(struct link *link, u64 service_id)
{
	struct end *end = allocate(1, sizeof(*end));

	end->link = link;
	end->next = link->ends;
	link->ends = end;
	end->conn.service_id = service_id;
	end->conn.path = route_of(link, false);
	end->conn.path_mtu = link->node->max_mtu;
	end->conn.options = link->node->options;
	assign_id(end);
	totals.attempts++;
	return end;
}

struct end *create_end(struct node *node, struct node *peer, u64 service_id)
{
	return add_end(link_to(node, peer), service_id);
}

/* Starts @end with whatever an earlier attempt left in its CEP. */
void reuse_cep(struct end *end, const struct end *finished)
{
	end->conn.wait = finished->conn.wait;
	end->conn.terms = finished->conn.terms;
	end->conn.alternate = finished->conn.alternate;
	end->conn.has_alternate = finished->conn.has_alternate;
}

static void fire_timer(void *object, u32 unused)
{
	struct end *end = object;

	if (end->vanished || end->armed_for != world.now)
		return;
	end->armed_for = 0;
	give(end, CEP_IN_TIMER);
}

static void obey_wait(struct end *end)
{
	const struct cep_wait *wait = &end->conn.wait;
	struct link *link = end->link;

	if (wait->timer && wait->timer != end->armed_for) {
		require(wait->timer >= world.now, end, "a timer is set in the past");
		after(wait->timer - world.now, fire_timer, end, 0);
	}
	end->armed_for = wait->timer;
	link->in_window += wait->in_window - end->in_window;
	end->in_window = wait->in_window;
	if (wait->queued && !end->in_queue) {
		end->in_queue = true;
		end->next_queued = NULL;
		*link->queue_tail = end;
		link->queue_tail = &end->next_queued;
	}
}

static void pump(struct link *link)
{
	if (link->pumping)
		return;
	link->pumping = true;
	while (link->queue && link->in_window < cep_window_size(&link->estimate, &link->node->policy)) {
		struct end *end = link->queue;

		link->queue = end->next_queued;
		if (!link->queue)
			link->queue_tail = &link->queue;
		end->in_queue = false;
		if (end->conn.wait.queued) {
			give(end, CEP_IN_TURN);
			require(!end->conn.wait.queued, end, "a message does not take its turn");
		}
	}
	link->pumping = false;
}

static void carry_out(struct end *end, const struct cep_step *step)
{
	const struct cep_effects *out = &step->out;
	struct link *link = end->link;
	struct node *node = link->node;
	struct cep_msg msg;

	if (out->answered)
		cep_estimate_answer(&link->estimate, out->asked_at, out->unambiguous, world.now);
	if (out->lost)
		cep_estimate_loss(&link->estimate, &node->policy, out->asked_at, world.now);
	if (out->took_us && !step->msg)
		node->turnaround_us = cep_turnaround_average(node->turnaround_us, out->took_us,
							     &node->policy);
	if (out->send) {
		cep_compose(&msg, &end->conn, &node->adapter, out);
		if (step->input == CEP_IN_SIDR_RESPOND)
			msg.qpn = step->arg.answer->qpn;
		transmit(link, &msg);
	}
	if (out->new_id)
		assign_id(end);
	obey_wait(end);
}

/* Takes one step, for which the caller has set the input and its arguments. */
int drive(struct end *end, struct cep_step *step)
{
	enum cep_state before = end->conn.state;
	struct node *node = end->link->node;
	int err;

	step->now = world.now;
	step->orphan = end->orphan;
	step->random = random_below(1ULL << 32);
	step->turnaround_us = node->turnaround_us;
	step->policy = &node->policy;
	step->adapter = &node->adapter;
	step->estimate = &end->link->estimate;
	step->out = (struct cep_effects){};
	err = cep_step(&end->conn, step);
	totals.steps[before][step->input]++;
	if (tracing)
		printf("%12llu node %u CEP %u: %s + %s -> %s, event %u, status %d\n", world.now,
		       node->index, end->conn.local_id, state_names[before],
		       input_names[step->input], state_names[end->conn.state], step->out.event,
		       err ?: step->out.status);
	if (err) {
		check_refusal(end, step->input);
		return err;
	}

	check_step(end, before, step);
	carry_out(end, step);
	end->orphan |= step->input == CEP_IN_DESTROY;
	if (end->conn.state != before) {
		end->moves++;
		if (!end->orphan)
			world.moved(end);
		else if (cep_allows(&end->conn, CEP_IN_DISCONNECT_ANSWER))
			give(end, CEP_IN_DESTROY);
	}
	pump(end->link);
	return 0;
}

int give(struct end *end, enum cep_input input)
{
	struct cep_step step = { .input = input };

	return drive(end, &step);
}

static struct end *find_by_sender(struct link *link, const struct cep_msg *msg)
{
	for (struct end *end = link->ends; end; end = end->next)
		if (end->conn.terms.remote_id == msg->sender_id && cep_holds_remote_id(&end->conn) &&
		    (msg->kind == CEP_MSG_SIDR_REQ || end->conn.terms.remote_guid == msg->guid))
			return end;
	return NULL;
}

static struct end *find(struct link *link, const struct cep_msg *msg)
{
	struct end *end = end_by_id(msg->receiver_id);

	if (end && (end->vanished || end->link != link || end->conn.local_id != msg->receiver_id))
		end = NULL;
	if (!end && (msg->kind == CEP_MSG_REQ || msg->kind == CEP_MSG_SIDR_REQ ||
		     (msg->kind == CEP_MSG_REJ && msg->reason == CEP_REJ_TIMEOUT)))
		end = find_by_sender(link, msg);
	return end && cep_concerns(&end->conn, msg) ? end : NULL;
}

/* Refuses a new REQ or REP for a QP that an older connection still has, and ends that one. */
static bool refuse_stale(struct link *link, const struct cep_msg *msg, u8 transport)
{
	u32 qpn = msg->kind == CEP_MSG_REP && transport == CEP_TRANSPORT_XRC ? msg->eecn : msg->qpn;
	u32 eecn = transport == CEP_TRANSPORT_RD ? msg->eecn : 0;
	struct cep_msg answer;

	for (struct end *old = link->ends; old; old = old->next) {
		const struct cep_terms *terms = &old->conn.terms;

		if (!cep_holds_remote_qp(&old->conn) || terms->remote_guid != msg->guid ||
		    terms->remote_qpn != qpn || terms->remote_eecn != eecn)
			continue;
		cep_compose_refusal(&answer, msg, CEP_REJ_STALE);
		transmit(link, &answer);
		give(old, CEP_IN_STALE);
		return true;
	}
	return false;
}

static void hand_over(struct end *end, const struct cep_msg *msg, enum cep_input input)
{
	struct cep_route path, alternate;
	struct cep_step step = { .input = input, .msg = msg, .path = &path };

	cep_route_from_wire(&path, &msg->primary, false);
	cep_route_from_wire(&alternate, &msg->alternate, false);
	step.alternate = cep_route_present(&msg->alternate) ? &alternate : NULL;
	do
		drive(end, &step);
	while (step.out.again);
}

static struct end *find_dialling_peer(struct link *link, const struct cep_msg *msg)
{
	for (struct end *end = link->ends; end; end = end->next)
		if (end->conn.state == CEP_STATE_REQ_SENT && end->conn.terms.peer_to_peer &&
		    end->conn.service_id == msg->service_id && end != end_by_id(msg->sender_id))
			return end;
	return NULL;
}

/* Returns false if nobody wants the request. */
static bool take_request(struct link *link, const struct cep_msg *msg)
{
	bool listening = msg->service_id <= SERVICE_IB_CM;
	struct end *end = NULL;
	struct cep_msg answer;

	if (msg->kind == CEP_MSG_REQ) {
		end = find_dialling_peer(link, msg);
		if (!end && !listening)
			return false;
		if (!cep_request_is_viable(&answer, msg, link->node->max_mtu)) {
			transmit(link, &answer);
			return true;
		}
		if (refuse_stale(link, msg, msg->transport))
			return true;
	}
	if (end) {
		hand_over(end, msg, CEP_IN_CROSSED_REQ);
	} else if (listening) {
		end = add_end(link, 0);
		end->conn.ib_cm = msg->service_id == SERVICE_IB_CM;
		hand_over(end, msg, (enum cep_input)msg->kind);
	}
	return end;
}

void receive(struct link *link, const void *mad)
{
	struct cep_msg msg, answer;
	struct end *end;

	require(cep_decode(&msg, mad), NULL, "a message that was sent does not decode");
	end = find(link, &msg);
	if (end) {
		if (msg.kind != CEP_MSG_REP || end->conn.state != CEP_STATE_REQ_SENT ||
		    !refuse_stale(link, &msg, end->conn.terms.transport))
			hand_over(end, &msg, (enum cep_input)msg.kind);
		return;
	}
	if ((msg.kind == CEP_MSG_REQ || msg.kind == CEP_MSG_SIDR_REQ) && take_request(link, &msg))
		return;
	if (cep_compose_for_stranger(&answer, &msg))
		transmit(link, &answer);
}

/* The node forgets everything, and tells nobody. */
void crash(struct node *node)
{
	for (struct link *link = node->links; link; link = link->next) {
		for (struct end *end = link->ends; end; end = end->next)
			end->vanished = true;
		*link = (struct link){
			.node = node,
			.reverse = link->reverse,
			.next = link->next,
			.queue_tail = &link->queue,
		};
	}
}
