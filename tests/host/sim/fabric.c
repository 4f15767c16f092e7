// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The wire: it delays, reorders, repeats and loses. */
#include "sim.h"

static void launch(const struct shim_packet *packet)
{
	struct fabric *fabric = &world.fabric;
	u64 delay = shim_settings.latency_us + shim_random(fabric->jitter_us);

	if (shim_chance(fabric->stragglers))
		delay += shim_random(fabric->straggle_us);
	fabric->last_arrival = max(fabric->last_arrival, shim_now + delay);
	shim_deliver(packet, delay);
}

static bool is_lost(const struct node *from, const struct shim_packet *packet)
{
	struct fabric *fabric = &world.fabric;

	if (from->crashed ||
	    (fabric->is_cut && fabric->is_cut(from, node_of_port(shim_destination(packet)))))
		return true;
	if (!fabric->losses_left || !shim_chance(fabric->loss))
		return false;
	fabric->losses_left--;
	return true;
}

void transmit(struct shim_port *from, const struct shim_packet *packet)
{
	struct node *node = node_of_port(from);
	struct cep_msg msg;

	require(cep_decode(&msg, packet->mad), NULL, "a MAD on the wire is malformed");
	check_on_wire(node, &msg);
	totals.sent[msg.kind]++;
	if (is_lost(node, packet)) {
		shim_log("the fabric loses a MAD from sender_id=%#x", msg.sender_id);
		totals.lost++;
		return;
	}
	launch(packet);
	for (; shim_chance(world.fabric.repeats); totals.repeated++)
		launch(packet);
}
