// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The start of a parallel job on InfiniBand, one rank a node. Each rank connects to
 * rank 0's listener, and peer to peer with the ranks 1, 2, 4, 8 ... places away.
 */
#include <stdio.h>
#include <stdlib.h>

#include "names.h"
#include "sim.h"

#define LAUNCH_US	(100 * MS)	/* over which the ranks start */
#define RECEIVE_US	10		/* a node's time for each MAD */
#define QP_US		200		/* a consumer's time for each accept or confirm */
#define NODES_PER_LEAF	40
#define SPINES		8
#define FAILS_AFTER	(LAUNCH_US / 2)
#define REROUTED_AFTER	(FAILS_AFTER + 3 * SECONDS)

static u64 *connect_times;
static u32 connected;
static u64 launched_at, last_connected_at, last_failed_at;

static u32 rank_of(const struct node *node)
{
	return node - world.nodes;
}

static u32 leaf_of(const struct node *node)
{
	return rank_of(node) / NODES_PER_LEAF;
}

/* Routes between leaves are spread over the spines by destination. */
static bool spine_is_down(const struct node *from, const struct node *to)
{
	return shim_now >= launched_at + FAILS_AFTER && shim_now < launched_at + REROUTED_AFTER &&
	       leaf_of(from) != leaf_of(to) && rank_of(to) % SPINES == 1;
}

static bool leaf_is_dead(const struct node *from, const struct node *to)
{
	return leaf_of(from) == 1 || leaf_of(to) == 1;
}

static const struct trouble {
	const char *name;
	bool (*is_cut)(const struct node *from, const struct node *to);
	u32 loss;
} troubles[] = {
	{ "none" }, { "loss", .loss = 1 }, { "spine", spine_is_down }, { "leaf", leaf_is_dead }
};

static const struct trouble *find_trouble(const char *name)
{
	for (int i = 0; i < ARRAY_SIZE(troubles); i++)
		if (!strcmp(troubles[i].name, name))
			return &troubles[i];
	return NULL;
}

bool is_trouble(const char *name)
{
	return find_trouble(name);
}

/* No two nodes share a QP number, which would put them on one chain of the module's index. */
static void choose_qp(struct end *end)
{
	end->param.qpn = 1 + end->number;
	end->param.retry_count = 6;
	end->param.rnr_retry_count = 7;
}

static void answer(void *object, u32 unused)
{
	struct end *end = object;

	choose_qp(end);
	require(!make_call(end, end->passive ? CALL_ACCEPT : CALL_CONFIRM, 0), end,
		"a request or reply was withdrawn");
}

static void react(struct end *end, const struct cep_event *event)
{
	struct node *node = end->node;

	if (event->type == CEP_EVENT_REQUEST || event->type == CEP_EVENT_REPLY) {
		node->consumer_free_at = max(node->consumer_free_at, shim_now) + QP_US;
		after(node->consumer_free_at - shim_now, answer, end, 0);
	} else if (event->type == CEP_EVENT_ESTABLISHED && end->passive) {
		/* The passive end is the later. Time runs from when both were ready. */
		connect_times[connected++] = shim_now - max(is_peer_to_peer(end) ? end->started_at : 0,
							    end->peer->started_at);
		last_connected_at = shim_now;
	} else if (event->status) {
		last_failed_at = shim_now;
	}
}

static void connect(struct node *node, u32 rank, u64 service_id)
{
	struct end *end = create_end(node, &world.nodes[rank % world.node_count], service_id,
				     &native_consumer);

	end->param.flags = service_id == SERVICE_NATIVE ? 0 : CEP_CONN_PEER_TO_PEER;
	end->param.timeout_us = shim_get_number("connect_timeout_us");
	end->param.cm_retries = shim_get_number("cm_retries");
	choose_qp(end);
	require(!start_end(end, CALL_CONNECT, 0), end, "a rank cannot start");
}

static u64 service_of(u32 lower_rank, u32 distance)
{
	return (u64)distance << 32 | lower_rank % world.node_count;
}

static void launch(void *node, u32 rank)
{
	if (rank)
		connect(node, 0, SERVICE_NATIVE);
	for (u32 distance = 1; distance < world.node_count; distance *= 2) {
		u32 below = rank + world.node_count - distance;

		connect(node, rank + distance, service_of(rank, distance));
		connect(node, below, service_of(below, distance));
	}
}

/* Exactly those attempts fail whose way is cut for good. Returns how many. */
static u32 check_outcomes(void)
{
	const struct end *end;
	u32 failed = 0;

	for_each_end(end) {
		bool cut = world.fabric.is_cut && world.fabric.is_cut(end->node, end->remote);

		require(end->state == (cut ? CEP_STATE_IDLE : CEP_STATE_ESTABLISHED), end,
			"an attempt has the wrong outcome");
		failed += cut;
	}
	return failed;
}

static int compare_times(const void *a, const void *b)
{
	return (*(const u64 *)a > *(const u64 *)b) - (*(const u64 *)a < *(const u64 *)b);
}

static void report(u32 failed)
{
	u64 messages = 0, overflows = 0;
	struct cep_counters counters;

	for (int kind = CEP_MSG_REQ; kind <= CEP_MSG_RTU; kind++) {
		printf("%s: %llu\n", input_names[kind], totals.sent[kind]);
		messages += totals.sent[kind];
	}
	for (u32 rank = 0; rank < world.node_count; rank++)
		overflows += world.nodes[rank].host.device->ports[0].overflows;
	ib_cep_read_counters(world.nodes[0].device_id, 1, 0, &counters);
	qsort(connect_times, connected, sizeof(*connect_times), compare_times);

	printf("messages: %llu\nlost: %llu\noverflowed: %llu\npast the backlog: %llu\n", messages,
	       totals.lost, overflows, counters.dropped[CEP_DROP_BACKLOG]);
	printf("connections: %u\nfailed: %u\n", connected, failed);
	printf("median us: %llu\n99th percentile us: %llu\n", connect_times[connected / 2],
	       connect_times[connected * 99ULL / 100]);
	printf("last connected us: %llu\nlast failed us: %llu\n", last_connected_at - launched_at,
	       failed ? last_failed_at - launched_at : 0);
}

void run_job(void *argument)
{
	const struct job *job = argument;

	/* One module serves all nodes, so its tables and its limit must hold them all. */
	shim_settings.ram_pages = 8 * job->ranks;
	create_world(CEP_LINK_INFINIBAND, job->ranks);
	shim_set_number("max_kernel_orphans", INT_MAX);
	shim_set_number("early_resend", job->early_resend);
	world.fabric.is_cut = find_trouble(job->trouble)->is_cut;
	world.fabric.loss = find_trouble(job->trouble)->loss;
	world.react = react;
	world.nodes[0].backlog = job->backlog;
	connect_times = shim_zalloc(job->ranks * sizeof(u64[32]));

	for (u32 rank = 0; rank < job->ranks; rank++) {
		world.nodes[rank].host.device->ib.phys_port_cnt = 1;
		world.nodes[rank].host.device->ports[0].receive_us = RECEIVE_US;
		start_node(&world.nodes[rank], !rank);
	}
	launched_at = shim_now;
	for (u32 rank = 0; rank < job->ranks; rank++)
		after(rank ? shim_random(LAUNCH_US) : 0, launch, &world.nodes[rank], rank);
	run_until_quiet();
	check_agreement();
	report(check_outcomes());

	destroy_consumers();
	run_until_quiet();
	shim_sleep(60 * SECONDS);
	check_nothing_is_left();
	kfree(connect_times);
	destroy_world();
}
