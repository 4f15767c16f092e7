// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Ranks that die, restart or cannot do their part. */
#include <errno.h>

#include "harness.h"

static void assert_names_rank(struct rank *rank, unsigned int dead)
{
	struct seen seen = await(rank, CEP_JOB_EVENT_FAILED);
	char name[32];

	snprintf(name, sizeof(name), "rank %u: ", dead);
	assert_int_equal(seen.event.peer, dead);
	assert_true(seen.event.status < 0);
	assert_contains(seen.message, name);
}

DEFINE_TEST(a_silent_peer_fails_every_queued_send)
{
	struct world *world = world_launch(3, 1, "connect_timeout=200ms");
	struct cep_job_peer_info info = { .size = sizeof(info) };
	struct rank *rank = world->rank;

	sim_fault(2, SIM_SILENT);
	send_messages(rank, 2, 5);
	for (int i = 0; i < 5; i++)
		assert_int_equal(await(rank, CEP_JOB_EVENT_SENT).event.status, -ETIMEDOUT);
	assert_names_rank(rank, 2);
	assert_fails(try_send(rank, 2, 0), -ETIMEDOUT, "rank 2");
	assert_ok(cep_job_query_peer(rank->job, 2, &info));
	assert_int_equal(info.error, -ETIMEDOUT);
	assert_int_equal(info.vendor_part_id, 102);
	eventually(!sim_get(&sim.qps[IBV_QPT_RC]));
	assert_ok(cep_job_connect(rank->job, 2));
}

DEFINE_TEST(a_rank_killed_mid_connect_is_named_at_either_end)
{
	struct world *world = world_launch(3, 1, "connect_timeout=300ms");
	struct rank *rank = world->rank;

	sim_hold();
	send_messages(&rank[1], 0, 1);
	send_messages(&rank[2], 1, 1);
	eventually(sim_get(&sim.held) >= 2 || !cep_job_flush(rank[1].job, 0));
	sim_fault(1, SIM_KILLED);
	sim_release(false);
	assert_names_rank(&rank[2], 1);
	if (strcmp(method, "cm") != 0)
		assert_names_rank(&rank[0], 1);
}

DEFINE_TEST(a_dead_peer_is_noticed_while_sending_and_while_idle)
{
	struct world *world = world_create(3, 1, "keepalive=20ms");
	struct rank *rank = world->rank;

	add_nodes(3, false);
	add_settings(&rank[0], "keepalive=off");
	world_open(world);
	world_start(world);
	exchange(&rank[0], &rank[1]);
	exchange(&rank[2], &rank[1]);
	sim_fault(1, SIM_SILENT);
	send_messages(&rank[0], 1, 1);
	assert_names_rank(&rank[0], 1);
	assert_names_rank(&rank[2], 1);
}

DEFINE_TEST(the_kernel_cm_reports_a_killed_rank_at_once)
{
	struct world *world = world_launch(2, 1, "keepalive=off");

	exchange(&world->rank[0], &world->rank[1]);
	sim_fault(1, SIM_KILLED);
	assert_names_rank(world->rank, 1);
}

DEFINE_TEST(a_restarted_peer_replaces_its_connection)
{
	struct world *world = world_launch(2, 1, "keepalive=off");
	struct rank *a = &world->rank[0], *b = &world->rank[1], former;

	exchange(a, b);
	exchange(b, a);
	former = *b;
	sim_fault(b->process, SIM_SILENT);
	b->process = RANKS_MAX;
	launcher_excuse(world, 2);
	assert_ok(rank_open(b) ?: cep_job_start(b->job));
	send_messages(b, 0, 1);

	assert_contains(await(a, CEP_JOB_EVENT_FAILED).message, "rank 1: it has restarted");
	receive_messages(a, 1);
	exchange(a, b);
	step_finalize(&former);
}

DEFINE_TEST(the_qps_of_a_connection_fail_together)
{
	struct world *world = world_launch(2, 1, "qps_per_port=4");
	struct rank *a = &world->rank[0], *b = &world->rank[1];

	sim_set(&sim.fail_qp_creation, 3);
	sim_hold();
	assert_fails(cep_job_connect(a->job, 1), -ENOMEM, "rank 1: cannot make QP 2 on sim0");
	assert_names_rank(a, 1);
	sim_release(false);
	eventually(!sim_get(&sim.qps[IBV_QPT_RC]));
	assert_int_equal(info_of(a).initiated + info_of(b).accepted, 0);
}

DEFINE_TEST(a_peer_without_resources_refuses_the_whole_connection)
{
	struct world *world = world_launch(2, 1, "qps_per_port=4");
	struct rank *a = &world->rank[0], *b = &world->rank[1];

	sim_hold();
	assert_ok(cep_job_connect(a->job, 1));
	sim_set(&sim.fail_qp_creation, 4);
	sim_release(false);
	assert_names_rank(a, 1);
	assert_names_rank(b, 0);
	eventually(!sim_get(&sim.qps[IBV_QPT_RC]));
	assert_int_equal(info_of(a).initiated + info_of(b).accepted, 0);
}

DEFINE_TEST(ranks_that_disagree_are_told_so)
{
	struct world *world = world_create(2, 2, "");

	add_nodes(1, false);
	add_settings(&world->rank[1], "message_size=128");
	world_open(world);
	world_start(world);
	send_messages(world->rank, 1, 1);
	assert_contains(await(world->rank, CEP_JOB_EVENT_FAILED).message, "its message_size");
}

DEFINE_TEST(start_ends_when_a_rank_never_arrives)
{
	struct world *world = world_create(3, 3, "barrier_timeout=50ms");

	add_nodes(1, false);
	assert_ok(rank_open(&world->rank[0]) ?: rank_open(&world->rank[1]));
	assert_fails(try_send(world->rank, 1, 0), -EINVAL, "not been started");
	assert_int_equal(world_together(world, step_start), 2);
	assert_int_equal(world->rank->result, -ETIMEDOUT);
	assert_contains(world->rank->error, "not all ranks reached the barrier");
}

DEFINE_TEST(eager_start_names_a_dead_rank_whoever_should_call)
{
	struct world *world = world_create(2, 1, "eager=on connect_timeout=100ms");

	add_nodes(2, false);
	world_open(world);
	sim_fault(1, SIM_SILENT);
	assert_int_equal(world_together(world, step_start), 2);
	assert_contains(world->rank[0].error, "rank 1: no answer");
	assert_contains(world->rank[1].error, "rank 0: no answer");
}

DEFINE_TEST(finalize_names_a_dead_rank_and_returns)
{
	struct world *world = world_launch(3, 1, "barrier_timeout=2s keepalive=20ms");
	struct rank *rank = world->rank, dead;

	exchange(&rank[0], &rank[2]);
	exchange(&rank[1], &rank[2]);
	send_messages(&rank[0], 1, 1);
	sim_fault(2, SIM_SILENT);
	try_send(&rank[0], 2, 0);
	dead = rank[2];
	rank[2].job = NULL;

	assert_int_equal(world_together(world, step_finalize), 2);
	assert_contains(rank[0].error, "rank 2: the connection broke");
	assert_contains(rank[1].error, "barrier within 2000 ms; rank 2: the connection broke");
	step_finalize(&dead);
}

SUITE(failure,
	EACH_METHOD(a_silent_peer_fails_every_queued_send),
	EACH_METHOD(a_rank_killed_mid_connect_is_named_at_either_end),
	TEST(a_dead_peer_is_noticed_while_sending_and_while_idle),
	TEST(the_kernel_cm_reports_a_killed_rank_at_once),
	EACH_METHOD(a_restarted_peer_replaces_its_connection),
	EACH_METHOD(the_qps_of_a_connection_fail_together),
	EACH_METHOD(a_peer_without_resources_refuses_the_whole_connection),
	EACH_METHOD(ranks_that_disagree_are_told_so),
	TEST(start_ends_when_a_rank_never_arrives),
	WITH_METHOD(eager_start_names_a_dead_rank_whoever_should_call, "ud"),
	TEST(finalize_names_a_dead_rank_and_returns))
