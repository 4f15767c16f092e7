// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The nodes of a world, from their boot to the unloading of the modules. */
#include "sim.h"

#define RESTARTS_MAX	64
/* A message can wait this long inside a node, for its neighbour's address. */
#define RESOLUTION_US	(2 * SECONDS)

struct world world;
struct totals totals;

struct action {
	void (*run)(void *object, u32 value);
	void *object;
	u32 value;
};

void create_world(enum cep_link link, u32 node_count)
{
	world = (struct world){
		.nodes = shim_zalloc(node_count * sizeof(*world.nodes)),
		.node_count = node_count,
		.id_bits = order_base_2(node_count) + 4,
		.by_device = shim_zalloc((node_count + RESTARTS_MAX + 1) * sizeof(void *)),
		.packet_life = 16,
		.fabric.losses_left = U64_MAX,
	};
	world.ids = shim_zalloc(sizeof(*world.ids) << world.id_bits);
	INIT_LIST_HEAD(&world.ends);
	INIT_LIST_HEAD(&world.calling);
	shim_transmit = transmit;
	watch_states();
	watch_messages();
	require(!shim_insmod("ib_cep") && !shim_insmod("ib_cm"), NULL, "a module does not load");

	for (u32 i = 0; i < node_count; i++) {
		struct node *node = &world.nodes[i];

		*node = (struct node){ .mtu = IB_MTU_4096, .max_reads = 16, .ack_delay = 15 };
		INIT_LIST_HEAD(&node->ends);
		shim_node_init(&node->host, link, i + 1);
	}
}

struct node *node_of_device(u32 device_id)
{
	return world.by_device[device_id];
}

void start_node(struct node *node, bool listen)
{
	struct shim_device *device = node->host.device;

	device->ib.attrs.max_qp_rd_atom = node->max_reads;
	device->ib.attrs.max_qp_init_rd_atom = node->max_reads;
	device->ib.attrs.local_ca_ack_delay = node->ack_delay;
	for (int i = 0; i < SHIM_PORTS; i++)
		device->ports[i].mtu = node->mtu;
	if (node->host.netdev)
		node->host.netdev->mtu = ib_mtu_enum_to_int(node->mtu) + 100;
	node->crashed = false;
	shim_device_register(device);

	node->device_id = ib_cep_device_id(&device->ib);
	require(node->device_id <= world.node_count + RESTARTS_MAX, NULL, "too many restarts");
	world.by_device[node->device_id] = node;
	node->channel = node->channel ?: open_channel(node);
	if (listen) {
		native_consumer.start_listening(node);
		ib_cm_consumer.start_listening(node);
	}
	node->going = false;
}

static void destroy_ends(struct node *node, const struct consumer *consumer)
{
	struct end *end;

	consumer->stop_listening(node);
	for_each_end_of(end, node)
		if (end->consumer == consumer)
			make_call(end, CALL_DESTROY, 0);
}

/* A crash is a removal of which nothing reaches the wire. */
void restart_node(struct node *node, bool crash, u64 down_us)
{
	if (node->going)
		return;
	totals.restarts++;
	node->going = true;
	node->crashed = crash;
	wait_var_event(node, !node->users);
	/* As rdma_cm does, from its own ib_client. */
	if (shim_chance(50))
		destroy_ends(node, &ib_cm_consumer);
	shim_node_unplug(&node->host);
	check_removal(node);
	destroy_ends(node, &ib_cm_consumer);
	native_consumer.stop_listening(node);

	shim_sleep(down_us);
	shim_node_new_device(&node->host);
	start_node(node, true);
}

void settle_one(void)
{
	if (!--world.unsettled)
		wake_up_var(&world);
}

static void act(void *argument)
{
	struct action *action = argument;

	action->run(action->object, action->value);
	kfree(action);
	settle_one();
}

void after(u64 delay_us, void (*run)(void *object, u32 value), void *object, u32 value)
{
	struct action *action = shim_zalloc(sizeof(*action));

	*action = (struct action){ run, object, value };
	world.unsettled++;
	shim_after(delay_us, act, action);
}

static void wait_until_settled(void)
{
	u64 began = shim_now;

	while (!wait_var_event_timeout(&world, !world.unsettled, 30 * HZ)) {
		check_progress();
		require(shim_now - began < 2 * LONGEST_WAIT_US, NULL, "a call never returns");
	}
}

void run_until_quiet(void)
{
	u64 arrival;

	do {
		wait_until_settled();
		arrival = world.fabric.last_arrival;
		shim_sleep(max(arrival, shim_now) - shim_now + RESOLUTION_US);
	} while (world.unsettled || arrival != world.fabric.last_arrival);
}

void destroy_consumers(void)
{
	for (u32 i = 0; i < world.node_count; i++) {
		destroy_ends(&world.nodes[i], &native_consumer);
		destroy_ends(&world.nodes[i], &ib_cm_consumer);
	}
}

/* shim_run() then proves that nothing is left. */
void destroy_world(void)
{
	u32 unplugged = shim_random(world.node_count + 1);

	for (u32 i = 0; i < world.node_count; i++) {
		ib_cep_channel_close(world.nodes[i].channel);
		world.nodes[i].going = true;
	}
	for (u32 i = world.node_count; i-- > unplugged;)
		shim_node_unplug(&world.nodes[i].host);
	shim_rmmod("ib_cm");
	shim_rmmod("ib_cep");
	for (u32 i = world.node_count; i--;)
		shim_node_exit(&world.nodes[i].host);
	wait_var_event(&world, !world.unsettled);

	totals.preemptions += shim_totals.preemptions;
	free_ends();
	kfree(world.ids);
	kfree(world.by_device);
	kfree(world.nodes);
}
