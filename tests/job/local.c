// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The ranks of a node, in shared memory. */
#include <errno.h>

#include "api/job.h"
#include "conn/active.h"
#include "harness.h"

#define LOCAL "shared_memory=on message_size=any"
#define MIB (1024L * 1024)
#define rc_qps() sim_get(&sim.qps[IBV_QPT_RC])

DEFINE_TEST(only_ranks_of_different_nodes_use_the_adapter)
{
	struct rank *rank = world_launch(6, 3, LOCAL)->rank;
	struct cep_job_qp qp = { .size = sizeof(qp) };

	for (int from = 0; from < 6; from++)
		for (int to = 0; to < 6; to++)
			send_messages(&rank[from], to, 700);
	for (int i = 0; i < 6; i++) {
		receive_messages(&rank[i], 6 * 700);
		assert_int_equal(info_of(&rank[i]).connections, 6);
	}
	eventually(rc_qps() == 2 * 3 * 3);
	assert_fails(cep_job_query_qp(rank->job, 1, 0, &qp), -ENOENT, "no QP");
}

DEFINE_TEST(long_messages_are_read_from_the_sender_or_else_go_through_the_pipe)
{
	static const size_t lengths[] = { 2 * MIB + 3, 0, 4097, 16385, 1, 16384, 4096 };
	struct rank *rank = world_launch(2, 2, LOCAL)->rank;

	for (int round = 0; round < 4; round++) {
		sim_set(&sim.no_ptrace, round / 2);
		for (unsigned int i = 0; i < ARRAY_SIZE(lengths); i++)
			send_pattern(rank, round % 2, lengths[i], i);
		for (unsigned int i = 0; i < ARRAY_SIZE(lengths); i++)
			receive_pattern(&rank[round % 2], lengths[i], i);
	}
	assert_int_equal(sim_get(&sim.bytes_read_locally), 2 * (2 * MIB + 3 + 16385));
	assert_int_equal(sim_get(&sim.bytes_sent) + sim_get(&sim.bytes_written), 0);
}

DEFINE_TEST(crossed_local_requests_leave_one_pipe)
{
	struct rank *rank = world_launch(2, 2, LOCAL " gather=on")->rank;

	for (int round = 0; round < 10; round++) {
		struct rank *first = &rank[round % 2], *second = &rank[!(round % 2)];
		struct peer *peer;

		/* While their locks are held, neither can see the other's request. */
		assert_ok(job_enter(rank[0].job) ?: job_enter(rank[1].job));
		assert_ok(active_connect(manager_of(first->job), second->number, &peer));
		assert_ok(active_connect(manager_of(second->job), first->number, &peer));
		job_leave(first->job, 0);
		job_leave(second->job, 0);
		send_messages(first, second->number, 3);
		send_messages(second, first->number, 3);
		receive_messages(first, 3);
		receive_messages(second, 3);
		assert_int_equal(info_of(&rank[0]).crossed, round + 1);
		assert_int_equal(info_of(&rank[1]).initiated, round + 1);
		disconnect(first, second);
	}
}

DEFINE_TEST(a_rank_without_shared_memory_is_reached_through_the_adapter)
{
	struct world *world = world_create(3, 3, LOCAL);
	struct rank *rank = world->rank;

	add_nodes(1, false);
	add_settings(&rank[1], "shared_memory=off");
	world_open(world);
	world_start(world);
	exchange(&rank[0], &rank[1]);
	exchange(&rank[1], &rank[2]);
	exchange(&rank[2], &rank[0]);
	assert_int_equal(rc_qps(), 4);
}

DEFINE_TEST(a_full_inbox_holds_local_senders_up)
{
	struct rank *rank = world_launch(2, 2, LOCAL " inbox_limit=8")->rank;

	send_messages(rank, 1, 1000);
	assert_int_equal(cep_job_flush(rank->job, 50), -ETIMEDOUT);
	receive_messages(&rank[1], 1000);

	/* What is in the pipe when its sender leaves is not held back. */
	send_messages(rank, 1, 100);
	assert_ok(cep_job_flush(rank->job, WAIT_MS));
	assert_ok(cep_job_disconnect(rank->job, 1, CEP_JOB_DISCONNECT_FORCE));
	eventually(!info_of(&rank[1]).connections);
	receive_messages(&rank[1], 100);
	await(&rank[1], CEP_JOB_EVENT_DISCONNECTED);
}

DEFINE_TEST(local_ranks_must_agree_on_the_message_size)
{
	struct world *world = world_create(2, 2, LOCAL);

	add_nodes(1, false);
	add_settings(&world->rank[1], "message_size=128");
	world_open(world);
	world_start(world);
	send_messages(world->rank, 1, 1);
	assert_contains(await(world->rank, CEP_JOB_EVENT_FAILED).message, "its message_size");
}

DEFINE_TEST(the_thread_takes_over_when_the_program_stops_polling)
{
	struct rank *rank = world_launch(3, 2, LOCAL)->rank;

	for (int from = 1; from <= 2; from++) {
		exchange(&rank[from], rank);
		assert_ok(cep_job_progress(rank->job, 0));
		/* The first rings the last bell that was asked for. */
		exchange(&rank[from], rank);
		assert_ok(cep_job_progress(rank->job, 0));
		send_pattern(&rank[from], 0, MIB, 1);
		assert_ok(cep_job_flush(rank[from].job, WAIT_MS));
		receive_pattern(rank, MIB, 1);
	}
	assert_fails(cep_job_progress(rank->job, 2), -EINVAL, "flags");
}

SUITE(local,
	TEST(only_ranks_of_different_nodes_use_the_adapter),
	TEST(long_messages_are_read_from_the_sender_or_else_go_through_the_pipe),
	TEST(crossed_local_requests_leave_one_pipe),
	TEST(a_rank_without_shared_memory_is_reached_through_the_adapter),
	TEST(a_full_inbox_holds_local_senders_up),
	TEST(local_ranks_must_agree_on_the_message_size),
	TEST(the_thread_takes_over_when_the_program_stops_polling))
