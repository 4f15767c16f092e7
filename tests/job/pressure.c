// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Ranks that do not take what they are sent. */
#include <errno.h>

#include "api/job.h"
#include "harness.h"

#define KIB 1024L
#define MIB (1024 * KIB)

/* Through the adapter, and then in shared memory. */
static struct rank *start_pair(bool local, const char *settings)
{
	char all[128];

	if (!local)
		add_nodes(1, false);
	snprintf(all, sizeof(all), "message_size=any srq_depth=4 shared_memory=%s %s",
		 local ? "on" : "off", settings);
	return ranks_start(2, 2, all);
}

static uint64_t unread(struct rank *rank)
{
	const struct event_queue *events = &rank->job->messenger.events;

	assert_ok(job_enter(rank->job));
	return job_leave(rank->job, (int)(events->pushed + events->fetched));
}

DEFINE_TEST(a_rank_whose_inbox_is_full_can_still_send_long_messages)
{
	for (int local = 0; local < 2; local++) {
		struct rank *rank = start_pair(local, "inbox_limit=64");

		/* One at a time, so that none is on its way when the sender is throttled. */
		for (int i = 0; i < 100; i++) {
			send_messages(rank, 1, 1);
			eventually(i >= 64 || unread(&rank[1]) == i + 1U);
		}
		send_pattern(&rank[1], 0, 8 * MIB, 1);
		assert_ok(cep_job_flush(rank[1].job, WAIT_MS));
		assert_int_equal(unread(&rank[1]), 64);
		assert_int_equal(cep_job_flush(rank->job, 20), -ETIMEDOUT);

		/* Now that of rank 0 is full too. */
		receive_messages(&rank[1], 100);
		assert_ok(cep_job_flush(rank->job, WAIT_MS));
		receive_pattern(rank, 8 * MIB, 1);
	}
}

DEFINE_TEST(long_messages_stay_with_their_sender_until_there_is_room)
{
	static const size_t lengths[] = { MIB, MIB, 5, 10 * KIB, MIB, 0, MIB };

	for (int local = 0; local < 2; local++) {
		struct rank *rank = start_pair(local, "inbox_limit=64");

		for (unsigned int i = 0; i < ARRAY_SIZE(lengths); i++)
			send_pattern(rank, 1, lengths[i], i);
		eventually(unread(&rank[1]));
		assert_int_equal(cep_job_flush(rank->job, 50), -ETIMEDOUT);
		assert_int_equal(unread(&rank[1]), MIB / PIECE_MAX);
		for (unsigned int i = 0; i < ARRAY_SIZE(lengths); i++)
			receive_pattern(&rank[1], lengths[i], i);

		/* Finalize drops them, and so lets the sender finish. */
		for (int i = 0; i < 3; i++)
			send_pattern(rank, 1, MIB, 1);
		world_finalize(rank->world);
	}
}

/* The third rank's message is copied, for want of room to pin it. */
DEFINE_TEST(a_peer_that_stalls_in_a_long_message_holds_up_no_other)
{
	struct rank *rank = world_launch(3, 1, "message_size=any inbox_limit=64 pin_limit=1m")->rank;
	long at_rest = sim_get(&sim.pinned);

	sim_set(&sim.stalled_writes, true);
	send_pattern(&rank[1], 0, MIB, 1);
	eventually(sim_get(&sim.pinned) == at_rest + 2 * MIB);
	send_pattern(&rank[2], 0, MIB, 2);
	receive_pattern(rank, MIB, 2);
	sim_set(&sim.stalled_writes, false);
	receive_pattern(rank, MIB, 1);
}

DEFINE_TEST(ranks_that_flood_each_other_are_both_throttled_in_time)
{
	struct rank *rank = world_launch(2, 1, "message_size=any inbox_limit=2k srq_depth=16")->rank;

	sim_hold();
	for (unsigned int i = 0; i < 2 * 300; i++)
		send_pattern(&rank[i % 2], !(i % 2), 64 * KIB, i);
	sim_release(false);
	for (int i = 0; i < 2; i++) {
		eventually(unread(&rank[i]) >= 2 * KIB);
		assert_ok(job_enter(rank[i].job));
		assert_false(job_leave(rank[i].job, events_overflow(&rank[i].job->messenger.events)));
	}
	for (unsigned int i = 0; i < 2 * 300; i++)
		receive_pattern(&rank[!(i % 2)], 64 * KIB, i);
}

DEFINE_TEST(a_flood_of_mixed_sizes_arrives_in_order)
{
	for (int local = 0; local < 2; local++) {
		struct rank *rank = start_pair(local, "inbox_limit=32");

		for (unsigned int i = 0; i < 400; i++)
			send_pattern(rank, 1, i % 7 ? i : 60 * i, i);
		assert_int_equal(cep_job_flush(rank->job, 20), -ETIMEDOUT);
		for (unsigned int i = 0; i < 400; i++)
			receive_pattern(&rank[1], i % 7 ? i : 60 * i, i);
		exchange(&rank[0], &rank[1]);
	}
}

DEFINE_TEST(a_message_fails_if_the_peer_loses_it_behind_an_earlier_one)
{
	for (int local = 0; local < 2; local++) {
		struct rank *rank = start_pair(local, "inbox_limit=64");

		send_pattern(rank, 1, MIB, 1);
		assert_ok(cep_job_flush(rank->job, WAIT_MS));
		send_pattern(rank, 1, MIB, 2);
		assert_ok(try_send(rank, 1, CEP_JOB_SEND_SIGNAL));
		assert_int_equal(cep_job_flush(rank->job, 50), -ETIMEDOUT);
		assert_ok(cep_job_disconnect(rank[1].job, 0, CEP_JOB_DISCONNECT_FORCE));
		for (int i = 0; i < 2; i++)
			assert_int_equal(await(rank, CEP_JOB_EVENT_SENT).event.status, -ECONNRESET);
		receive_pattern(&rank[1], MIB, 1);
		await(&rank[1], CEP_JOB_EVENT_DISCONNECTED);
	}
}

/* Their windows together are all of send_buffers. */
DEFINE_TEST(stopped_peers_leave_buffers_for_the_others)
{
	struct rank *rank = world_launch(6, 1, "srq_depth=4")->rank;

	for (int to = 1; to < 6; to++)
		exchange(rank, &rank[to]);
	for (int to = 1; to < 5; to++) {
		assert_ok(job_enter(rank[to].job));
		send_messages(rank, to, 100);
	}
	eventually(sim_get(&sim.rnr_waits));
	send_messages(rank, 5, 100);
	receive_messages(&rank[5], 100);
	for (int to = 1; to < 5; to++)
		job_leave(rank[to].job, 0);
	for (int to = 1; to < 5; to++)
		receive_messages(&rank[to], 100);
}

DEFINE_TEST(a_frame_that_stays_unacknowledged_is_followed_by_three_probes)
{
	struct rank *rank = world_launch(2, 1, "")->rank;
	long before;

	exchange(&rank[0], &rank[1]);
	sim_set(&sim.stalled_qpn, qp_of(rank, 1, 0).qp->qp_num);
	before = sim_get(&sim.bytes_sent);
	send_pattern(rank, 1, 0, 0);
	usleep(1000000);
	sim_set(&sim.stalled_qpn, 0);
	receive_pattern(&rank[1], 0, 0);
	eventually(sim_get(&sim.bytes_sent) - before == 1 + 4L * HEADER_SIZE);
}

DEFINE_TEST(xrc_holds_a_sender_up_by_posting_no_buffers)
{
	const char *settings = "xrc=on xrc_dir=/tmp message_size=any inbox_limit=8 srq_depth=4";
	struct rank *rank = world_launch(2, 1, settings)->rank;
	struct cep_job_message too_long = {
		.size = sizeof(too_long), .peer = 1, .data = rank, .len = 1ULL << 32,
	};

	send_messages(rank, 1, 50);
	eventually(sim_get(&sim.rnr_waits) && unread(&rank[1]) >= 8);
	assert_int_equal(cep_job_flush(rank->job, 50), -ETIMEDOUT);
	assert_in_range(unread(&rank[1]), 8, 8 + 4);
	receive_messages(&rank[1], 50);
	assert_fails(cep_job_post(rank->job, &too_long), -EMSGSIZE, "less than 4 GiB");
}

SUITE(pressure,
	TEST(a_rank_whose_inbox_is_full_can_still_send_long_messages),
	TEST(long_messages_stay_with_their_sender_until_there_is_room),
	TEST(a_peer_that_stalls_in_a_long_message_holds_up_no_other),
	TEST(ranks_that_flood_each_other_are_both_throttled_in_time),
	TEST(a_flood_of_mixed_sizes_arrives_in_order),
	TEST(a_message_fails_if_the_peer_loses_it_behind_an_earlier_one),
	TEST(stopped_peers_leave_buffers_for_the_others),
	TEST(a_frame_that_stays_unacknowledged_is_followed_by_three_probes),
	TEST(xrc_holds_a_sender_up_by_posting_no_buffers))
