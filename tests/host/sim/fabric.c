// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <stdio.h>
#include <stdlib.h>

#include "sim.h"

#define RECEIVE_QUEUE	512	/* as ib_mad's */

struct packet {
	struct link *receiver;
	u8 mad[CEP_MAD_SIZE];
};

static void deliver(void *object, u32 unused)
{
	struct packet *packet = object;

	receive(packet->receiver, packet->mad);
	free(packet);
}

static void join_receive_queue(void *object, u32 unused)
{
	struct packet *packet = object;
	struct node *node = packet->receiver->node;
	u64 backlog = max(node->receiver_free_at, world.now) - world.now;

	if (backlog >= RECEIVE_QUEUE * world.fabric.receive_us) {
		totals.overflowed++;
		free(packet);
		return;
	}
	node->receiver_free_at = world.now + backlog + world.fabric.receive_us;
	after(node->receiver_free_at - world.now, deliver, packet, 0);
}

static void launch(struct link *link, const struct cep_msg *msg)
{
	const struct fabric *fabric = &world.fabric;
	struct packet *packet = allocate(1, sizeof(*packet));
	u64 delay = fabric->latency_us + random_below(fabric->jitter_us);

	if (chance(fabric->stragglers))
		delay += random_below(fabric->straggle_us);
	packet->receiver = link->reverse;
	cep_encode(packet->mad, msg);
	after(delay, fabric->receive_us ? join_receive_queue : deliver, packet, 0);
}

static bool is_lost(const struct link *link)
{
	struct fabric *fabric = &world.fabric;

	if (fabric->is_cut && fabric->is_cut(link->node, link->reverse->node))
		return true;
	if (!fabric->losses_left || !chance(fabric->loss))
		return false;
	fabric->losses_left--;
	return true;
}

void transmit(struct link *link, const struct cep_msg *msg)
{
	bool lost = is_lost(link);

	totals.sent[msg->kind]++;
	if (tracing)
		printf("%12llu   node %u sends node %u %s %u -> %u, reason %u%s\n", world.now,
		       link->node->index, link->reverse->node->index, input_names[msg->kind],
		       msg->sender_id, msg->receiver_id, msg->reason, lost ? ": lost" : "");
	if (lost) {
		totals.lost++;
		return;
	}
	launch(link, msg);
	for (; chance(world.fabric.repeats); totals.repeated++)
		launch(link, msg);
}
