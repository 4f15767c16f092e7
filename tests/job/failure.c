// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Ranks that die, restart or cannot do their part. */
#include <endian.h>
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

DEFINE_TEST(the_kernels_keepalive_fails_a_peer_at_either_end)
{
	struct world *world = world_create(4, 1, "ack_timeout=1s");
	struct rank *rank = world->rank;
	struct seen seen;

	add_nodes(4, false);
	add_settings(&rank[3], "keepalive=off");
	world_open(world);
	world_start(world);
	exchange(&rank[3], &rank[1]);
	assert_int_equal(sim_get(&sim.keepalive_us), 0);
	exchange(&rank[1], &rank[2]);
	exchange(&rank[0], &rank[1]);
	assert_int_equal(sim_get(&sim.keepalive_us), 47000000);

	sim_fault(1, SIM_SILENT);
	sim_expire_keepalive(1, -EHOSTDOWN);
	for (int i = 0; i < 3; i += 2) {
		seen = await(&rank[i], CEP_JOB_EVENT_FAILED);
		assert_int_equal(seen.event.status, -ETIMEDOUT);
		assert_contains(seen.message, "rank 1: the connection broke: its node answered no");
	}
	assert_int_equal(info_of(&rank[3]).connections, 1);

	exchange(&rank[0], &rank[2]);
	sim_fault(2, SIM_SILENT);
	sim_expire_keepalive(2, -ECONNRESET);
	assert_contains(await(rank, CEP_JOB_EVENT_FAILED).message, "rank 2: the peer has restarted");
}

DEFINE_TEST(any_keepalive_setting_suits_the_kernel)
{
	struct rank *rank = world_launch(2, 1, "keepalive=20ms")->rank;

	exchange(&rank[0], &rank[1]);
	assert_int_equal(sim_get(&sim.keepalive_us), 1000000);
	rank = ranks_start(2, 1, "keepalive=1440min");
	exchange(&rank[0], &rank[1]);
	assert_int_equal(sim_get(&sim.keepalive_us), 3600000000);
}

DEFINE_TEST(operators_see_the_job_and_the_rank)
{
	struct rank *rank;
	char label[64];

	unsetenv("PBS_JOBID");
	unsetenv("LSB_JOBID");
	setenv("SLURM_JOB_ID", "123456789012345678901234567890", 1);
	rank = world_launch(12, 12, "")->rank;
	unsetenv("SLURM_JOB_ID");
	assert_string_equal(sim_label(rank[11].process), "job 1234567890123456789 rank 11");
	rank = ranks_start(1, 1, "");
	snprintf(label, sizeof(label), "job %s rank 0", rank->world->name);
	assert_string_equal(sim_label(rank->process), label);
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
	add_nodes(1, false);
	for (int local = 0; local < 2; local++) {
		struct world *world = world_create(2, 2, local ? "shared_memory=on" : "");

		add_settings(&world->rank[1], "message_size=128");
		world_open(world);
		world_start(world);
		send_messages(world->rank, 1, 1);
		assert_contains(await(world->rank, CEP_JOB_EVENT_FAILED).message, "its message_size");
	}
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

DEFINE_TEST(eager_start_names_a_dead_rank_whoever_should_connect)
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

DEFINE_TEST(finalize_reports_a_failure_whose_event_was_not_taken)
{
	struct world *world = world_launch(2, 1, "connect_timeout=50ms");

	sim_fault(1, SIM_SILENT);
	send_messages(world->rank, 1, 1);
	assert_ok(cep_job_flush(world->rank->job, WAIT_MS));
	assert_int_equal(world_together(world, step_finalize), 1);
	assert_contains(world->rank->error, "rank 1: no answer");
}

/* Rank 2 keeps the others in finalize until rank 0 has let go of its QP to rank 1. */
static int finalize_but_kill_rank_1(struct rank *rank)
{
	if (rank->number < 2)
		return step_finalize(rank);
	while (launcher_waiting(rank->world) < 2)
		usleep(1000);
	sim_fault(1, SIM_KILLED);
	while (sim_get(&sim.qps[IBV_QPT_RC]) || sim_get(&sim.qps[IBV_QPT_XRC_RECV]))
		usleep(1000);
	return step_finalize(rank);
}

DEFINE_TEST(a_rank_killed_in_the_last_barrier_is_named_though_it_passes)
{
	struct world *world = world_launch(3, 1, "keepalive=off");

	exchange(&world->rank[0], &world->rank[1]);
	assert_int_equal(world_together(world, finalize_but_kill_rank_1), 1);
	assert_contains(world->rank->error, "rank 1: it has exited");
}

DEFINE_TEST(an_xrc_sender_killed_in_the_last_barrier_is_named)
{
	struct world *world = world_launch(3, 1, "keepalive=off xrc=on xrc_dir=/tmp");

	exchange(&world->rank[1], &world->rank[0]);
	assert_int_equal(world_together(world, finalize_but_kill_rank_1), 1);
	assert_contains(world->rank->error, "rank 1: it has exited");
}

DEFINE_TEST(a_qp_number_that_the_peer_still_knows_only_delays)
{
	struct world *world = world_launch(2, 1, "qps_per_port=2");
	struct rank *a = &world->rank[0], *b = &world->rank[1];

	sim_set(&sim.stale_requests, 3);
	sim_set(&sim.stale_replies, 2);
	exchange(a, b);
	exchange(b, a);
	assert_int_equal(sim_get(&sim.stale_requests) + sim_get(&sim.stale_replies), 0);
	assert_int_equal(sim_get(&sim.qps[IBV_QPT_RC]), 4);
}

DEFINE_TEST(a_request_that_was_taken_and_dropped_is_made_afresh)
{
	struct world *world = world_launch(2, 1, "");
	struct rank *a = &world->rank[0], *b = &world->rank[1];

	/* Once the address handles are made, a datagram leaves at once. */
	exchange(a, b);
	disconnect(a, b);
	/* The refusal is lost, so the request comes again. */
	sim_hold();
	send_messages(a, 1, 3);
	sim_set(&sim.fail_qp_creation, 1);
	sim_set(&sim.drop_mask, ~0L);
	sim_release(false);
	assert_names_rank(b, 0);
	/* The library answers under its lock. */
	info_of(b);
	sim_set(&sim.drop_mask, 0);
	receive_messages(b, 3);
}

DEFINE_TEST(a_repeated_sequence_number_breaks_the_connection)
{
	struct world *world = world_launch(2, 1, "");
	struct rank *a = &world->rank[0], *b = &world->rank[1];
	struct {
		uint64_t key;
		uint32_t rank, attempt, sequence, type;
	} header = { htobe64(info_of(a).key), .attempt = htobe32(1), .sequence = htobe32(5) };
	struct ibv_sge sge = { (uintptr_t)&header, sizeof(header), 0 };
	struct ibv_send_wr *bad, wr = {
		.wr_id = 1ULL << 62, .sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_SEND,
	};
	struct ibv_mr *mr;
	struct ibv_qp *qp;

	exchange(a, b);
	qp = qp_of(a, 1, 0).qp;
	mr = ibv_reg_mr(qp->pd, &header, sizeof(header), 0);
	sge.lkey = mr->lkey;
	assert_ok(ibv_post_send(qp, &wr, &bad) ?: ibv_post_send(qp, &wr, &bad));
	assert_contains(await(b, CEP_JOB_EVENT_FAILED).message, "rank 0: it sent a message out of");
	ibv_dereg_mr(mr);
}

DEFINE_TEST(an_unreachable_node_is_not_looked_up_for_each_message)
{
	struct world *world = world_launch(16, 8, "");

	sim_set(&sim.neighbour_timeout_ms, 100);
	for (int peer = 8; peer < 16; peer++)
		send_messages(world->rank, peer, 1);
	eventually(sim_get(&sim.neighbour_timeouts));
	sim_set(&sim.neighbour_timeout_ms, 0);
	assert_in_range(sim_get(&sim.neighbour_timeouts), 1, 4);
	assert_ok(cep_job_flush(world->rank->job, WAIT_MS));
	receive_messages(&world->rank[15], 1);
}

static ssize_t count_wakeups(void *context, void *message, size_t room)
{
	(void)message;
	(void)room;
	sim_set(context, sim_get(context) + 1);
	return -1;
}

DEFINE_TEST(a_channel_that_hangs_up_does_not_keep_the_thread_busy)
{
	struct world *world = world_create(2, 1, "");
	struct cep_job_channel channel = sim_channel(0);
	long wakeups = 0;
	int ends[2];

	add_nodes(2, false);
	world_open(world);
	assert_int_equal(pipe(ends), 0);
	channel.fd = ends[0];
	channel.context = &wakeups;
	channel.receive = count_wakeups;
	assert_ok(cep_job_set_channel(world->rank->job, &channel));
	world_start(world);
	close(ends[1]);
	eventually(sim_get(&wakeups));
	for (int i = 0; i < 10; i++)
		exchange(&world->rank[1], &world->rank[0]);
	world_finalize(world);
	close(ends[0]);
	assert_in_range(wakeups, 1, 2);
}

SUITE(failure,
	EACH_METHOD(a_silent_peer_fails_every_queued_send),
	EACH_METHOD(a_rank_killed_mid_connect_is_named_at_either_end),
	TEST(a_dead_peer_is_noticed_while_sending_and_while_idle),
	TEST(the_kernel_cm_reports_a_killed_rank_at_once),
	TEST(the_kernels_keepalive_fails_a_peer_at_either_end),
	TEST(any_keepalive_setting_suits_the_kernel),
	TEST(operators_see_the_job_and_the_rank),
	EACH_METHOD(a_restarted_peer_replaces_its_connection),
	EACH_METHOD(the_qps_of_a_connection_fail_together),
	EACH_METHOD(a_peer_without_resources_refuses_the_whole_connection),
	EACH_METHOD(ranks_that_disagree_are_told_so),
	TEST(start_ends_when_a_rank_never_arrives),
	WITH_METHOD(eager_start_names_a_dead_rank_whoever_should_connect, "ud"),
	TEST(finalize_names_a_dead_rank_and_returns),
	TEST(finalize_reports_a_failure_whose_event_was_not_taken),
	TEST(a_rank_killed_in_the_last_barrier_is_named_though_it_passes),
	TEST(an_xrc_sender_killed_in_the_last_barrier_is_named),
	TEST(a_qp_number_that_the_peer_still_knows_only_delays),
	WITH_METHOD(a_request_that_was_taken_and_dropped_is_made_afresh, "ud"),
	WITH_METHOD(an_unreachable_node_is_not_looked_up_for_each_message, "ud"),
	TEST(a_repeated_sequence_number_breaks_the_connection),
	TEST(a_channel_that_hangs_up_does_not_keep_the_thread_busy))
