// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The start of a parallel job, one rank a node. Each rank connects to rank 0's
 * listener, and peer to peer with the ranks 1, 2, 4, 8 ... places away.
 */
#include <stdio.h>
#include <stdlib.h>

#include "sim.h"

#define LAUNCH_US	(100 * MS)	/* over which the ranks start */
#define QP_US		200		/* a consumer's time for each accept or confirm */
#define NODES_PER_LEAF	40
#define SPINES		8
#define FAILS_AT	(SECONDS + LAUNCH_US / 2)
#define REROUTED_AT	(FAILS_AT + 3 * SECONDS)

static u64 *connect_times;
static u32 connected;
static u64 last_connected_at, last_failed_at;

static u32 leaf_of(const struct node *node)
{
	return node->index / NODES_PER_LEAF;
}

/* Routes between leaves are spread over the spines by destination. */
static bool spine_is_down(const struct node *from, const struct node *to)
{
	return world.now >= FAILS_AT && world.now < REROUTED_AT && leaf_of(from) != leaf_of(to) &&
	       to->index % SPINES == 1;
}

static bool leaf_is_dead(const struct node *from, const struct node *to)
{
	return leaf_of(from) == 1 || leaf_of(to) == 1;
}

static void answer(void *object, u32 moves)
{
	struct end *end = object;
	struct cep_conn_param param = {
		.qpn = end->conn.terms.local_qpn ?: ++end->link->node->last_qpn
	};
	struct cep_step step = {
		.input = end->conn.terms.passive ? CEP_IN_ACCEPT : CEP_IN_CONFIRM,
		.arg.conn = &param,
	};

	require(end->moves == moves && !drive(end, &step), end, "a request or reply was withdrawn");
}

static void moved(struct end *end)
{
	struct node *node = end->link->node;

	switch (end->conn.state) {
	case CEP_STATE_REQ_RCVD:
	case CEP_STATE_REP_RCVD:
		node->consumer_free_at = max(node->consumer_free_at, world.now) + QP_US;
		after(node->consumer_free_at - world.now, answer, end, end->moves);
		break;
	case CEP_STATE_ESTABLISHED:
		/* The passive end is the later. Time runs from when both were ready. */
		if (end->conn.terms.passive) {
			connect_times[connected++] = world.now -
				max(end->dialled_at, end_by_id(end->conn.terms.remote_id)->dialled_at);
			last_connected_at = world.now;
		}
		break;
	case CEP_STATE_IDLE:
		last_failed_at = world.now;
		break;
	}
}

static void dial(struct node *node, u32 rank, u64 service_id)
{
	struct end *end = create_end(node, &world.nodes[rank % world.node_count], service_id);
	struct cep_conn_param param = {
		.flags = service_id == SERVICE_NATIVE ? 0 : CEP_CONN_PEER_TO_PEER,
		.qpn = ++node->last_qpn,
		.timeout_us = node->policy.connect_timeout_us,
		.cm_retries = node->policy.cm_retries,
	};
	struct cep_step step = { .input = CEP_IN_CONNECT, .arg.conn = &param };

	end->dialled_at = world.now;
	require(!drive(end, &step), end, "a connect is refused");
}

static u64 service_of(u32 lower_rank, u32 distance)
{
	return (u64)distance << 32 | lower_rank % world.node_count;
}

static void launch(void *node, u32 rank)
{
	if (rank)
		dial(node, 0, SERVICE_NATIVE);
	for (u32 distance = 1; distance < world.node_count; distance *= 2) {
		u32 below = rank + world.node_count - distance;

		dial(node, rank + distance, service_of(rank, distance));
		dial(node, below, service_of(below, distance));
	}
}

/* Exactly those attempts fail whose way is cut for good. Returns how many. */
static u32 check_outcomes(void)
{
	const struct end *end;
	u32 failed = 0;

	for (u32 id = 0; (end = next_end(&id));) {
		bool cut = world.fabric.is_cut &&
			   world.fabric.is_cut(end->link->node, end->link->reverse->node);

		require(end->conn.state == (cut ? CEP_STATE_IDLE : CEP_STATE_ESTABLISHED), end,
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
	u64 messages = 0;

	for (int kind = CEP_MSG_REQ; kind <= CEP_MSG_RTU; kind++) {
		printf("%s: %llu\n", input_names[kind], totals.sent[kind]);
		messages += totals.sent[kind];
	}
	qsort(connect_times, connected, sizeof(*connect_times), compare_times);
	printf("messages: %llu\nlost: %llu\noverflowed: %llu\nconnections: %u\nfailed: %u\n",
	       messages, totals.lost, totals.overflowed, connected, failed);
	printf("median us: %llu\n99th percentile us: %llu\n", connect_times[connected / 2],
	       connect_times[connected * 99ULL / 100]);
	printf("last connected us: %llu\nlast failed us: %llu\n", last_connected_at - SECONDS,
	       failed ? last_failed_at - SECONDS : 0);
}

/* Returns false if there is no such @trouble. */
bool run_job(u64 seed, u32 ranks, const char *trouble, bool early_resend)
{
	struct fabric fabric = { .latency_us = 5, .receive_us = 10, .losses_left = -1ULL };
	struct end *end;

	if (!strcmp(trouble, "spine"))
		fabric.is_cut = spine_is_down;
	else if (!strcmp(trouble, "leaf"))
		fabric.is_cut = leaf_is_dead;
	else if (!strcmp(trouble, "loss"))
		fabric.loss = 1;
	else if (strcmp(trouble, "none") != 0)
		return false;

	create_world(seed, ranks);
	world.fabric = fabric;
	world.moved = moved;
	connect_times = allocate(ranks, sizeof(u64[32]));
	for (u32 rank = 0; rank < ranks; rank++) {
		world.nodes[rank].policy.early_resend = early_resend;
		after(rank ? random_below(LAUNCH_US) : 0, launch, &world.nodes[rank], rank);
	}
	run_until_quiet();
	check_agreement();
	report(check_outcomes());

	for (u32 id = 0; (end = next_end(&id));)
		give(end, CEP_IN_DESTROY);
	run_until_quiet();
	check_nothing_is_left();
	free(connect_times);
	destroy_world();
	return true;
}
