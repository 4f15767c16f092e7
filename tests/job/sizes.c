// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Messages of any size through the adapter. */
#include <errno.h>

#include "api/job.h"
#include "harness.h"

#define KIB 1024L
#define MIB (1024 * KIB)

static const size_t lengths[] = {
	2 * MIB + 1, 0, 4 * KIB + 1, 4 * KIB, 512 * KIB + 1, 1, 64 * KIB + 1, 64 * KIB, 512 * KIB, 7,
};

static void exchange_all_sizes(struct rank *a, struct rank *b)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(lengths); i++) {
		send_pattern(a, b->number, lengths[i], i);
		send_pattern(b, a->number, lengths[i], 100 + i);
	}
	for (unsigned int i = 0; i < ARRAY_SIZE(lengths); i++) {
		receive_pattern(b, lengths[i], i);
		receive_pattern(a, lengths[i], 100 + i);
	}
	assert_ok(cep_job_flush(a->job, WAIT_MS));
	assert_ok(cep_job_flush(b->job, WAIT_MS));
}

DEFINE_TEST(every_size_arrives_in_order_however_the_job_is_set_up)
{
	static const char *const settings[] = {
		"message_size=any adapters=2 qps_per_port=2",
		"message_size=any srq=off send_depth=1 recv_depth=2 send_buffers=1",
		"message_size=any xrc=on",
		"message_size=4m copy_limit=0 pin_limit=600k",
	};

	for (int i = 0; i < 4; i++)
		sim_add_device(i % 2, IBV_LINK_LAYER_ETHERNET, 1)->limits.device_cap_flags =
			IBV_DEVICE_XRC;
	for (unsigned int i = 0; i < ARRAY_SIZE(settings); i++) {
		struct rank *rank = ranks_start(2, 1, settings[i]);

		sim_set(&sim.no_inline, i % 2);
		exchange_all_sizes(&rank[0], &rank[1]);
	}
}

DEFINE_TEST(a_long_message_goes_by_rdma_and_leaves_nothing_pinned)
{
	struct rank *rank = world_launch(2, 1, "message_size=any")->rank;
	long at_rest = sim_get(&sim.pinned);

	send_pattern(rank, 1, 9 * MIB, 1);
	receive_pattern(&rank[1], 9 * MIB, 1);
	assert_ok(cep_job_flush(rank->job, WAIT_MS));
	assert_int_equal(sim_get(&sim.bytes_written), 9 * MIB);
	assert_in_range(sim_get(&sim.bytes_sent), 1, 4 * KIB);
	assert_in_range(sim_get(&sim.most_pinned) - at_rest, MIB, 4 * MIB);
	assert_int_equal(sim_get(&sim.pinned), at_rest);
}

/* Its header must not push a frame into a further packet. */
DEFINE_TEST(a_copied_message_is_cut_to_fit_the_largest_mtu)
{
	struct rank *rank = world_launch(2, 1, "message_size=any")->rank;

	send_pattern(rank, 1, 32 * KIB, 1);
	receive_pattern(&rank[1], 32 * KIB, 1);
	assert_int_equal(sim_get(&sim.longest_send), 4 * KIB);
}

DEFINE_TEST(pinned_memory_grows_with_neither_the_limit_nor_the_peers)
{
	struct rank *rank;
	long for_each;

	add_nodes(8, false);
	ranks_start(1, 1, "message_size=4k");
	for_each = sim_get(&sim.pinned);
	rank = ranks_start(8, 1, "message_size=16m pin_limit=1m");
	assert_int_equal(sim_get(&sim.pinned), 9 * for_each);
	assert_in_range(for_each, 1, 2 * MIB);

	sim_set(&sim.stalled_writes, true);
	for (int from = 1; from < 8; from++)
		send_pattern(&rank[from], 0, MIB, 1);
	/* Rank 0 has pinned its limit, and so have those whom it let write; the rest copy. */
	eventually(sim_get(&sim.pinned) == 9 * for_each + 2 * MIB);
	for (int i = 0; i < 5; i++)
		receive_pattern(rank, MIB, 1);
	assert_int_equal(sim_get(&sim.most_pinned), 9 * for_each + 2 * MIB);
	sim_set(&sim.stalled_writes, false);
	for (int i = 0; i < 2; i++)
		receive_pattern(rank, MIB, 1);
}

DEFINE_TEST(data_is_copied_if_either_end_cannot_pin_it)
{
	struct world *world = world_create(2, 1, "message_size=any");

	add_nodes(2, false);
	add_settings(&world->rank[1], "pin_limit=0");
	world_open(world);
	world_start(world);
	exchange_all_sizes(&world->rank[0], &world->rank[1]);
	sim_set(&sim.pin_limit, sim_get(&sim.pinned));
	send_pattern(world->rank, 0, MIB, 1);
	receive_pattern(world->rank, MIB, 1);
	assert_int_equal(sim_get(&sim.bytes_written), 0);
}

DEFINE_TEST(a_posted_message_is_read_where_it_lies_and_has_a_header)
{
	struct rank *rank = world_launch(2, 1, "message_size=any")->rank;
	uint8_t *bytes = pattern_create(MIB, 1);
	struct cep_job_message message = {
		.size = sizeof(message), .peer = 1, .header = bytes, .header_len = 64,
		.data = bytes + 64, .len = MIB - 64, .operation = bytes,
	};

	assert_ok(cep_job_post(rank->job, &message));
	assert_ptr_equal(await(rank, CEP_JOB_EVENT_SENT).event.context, bytes);
	receive_pattern(&rank[1], MIB, 1);
	message.header_len = 65;
	assert_fails(cep_job_post(rank->job, &message), -EMSGSIZE, "at most 64");
	message.flags = 4;
	assert_fails(cep_job_post(rank->job, &message), -EINVAL, "flags");
	free(bytes);
}

DEFINE_TEST(a_message_too_long_for_an_event_fails_at_both_ends)
{
	struct rank *rank = world_launch(2, 1, "message_size=any")->rank;
	struct cep_job_message message = {
		.size = sizeof(message), .peer = 1, .data = rank, .len = 1ULL << 32,
	};

	assert_fails(cep_job_send(rank->job, 1, rank, message.len, NULL, 0), -EMSGSIZE, "4 GiB");
	assert_ok(cep_job_post(rank->job, &message));
	assert_int_equal(await(&rank[1], CEP_JOB_EVENT_FAILED).event.status, -EMSGSIZE);
	assert_true(await(rank, CEP_JOB_EVENT_SENT).event.status < 0);
	await(rank, CEP_JOB_EVENT_FAILED);
}

DEFINE_TEST(a_death_during_a_transfer_fails_it_and_unpins_it)
{
	/* The dead must send no probes. */
	struct rank *rank = world_launch(4, 1, "message_size=any methods=cm resend=1min")->rank;
	long at_rest = sim_get(&sim.pinned);

	sim_set(&sim.stalled_writes, true);
	send_pattern(&rank[0], 1, MIB, 1);
	send_pattern(&rank[2], 3, MIB, 1);
	send_pattern(&rank[2], 3, 1, 1);
	eventually(sim_get(&sim.pinned) == at_rest + 4 * MIB);
	sim_fault(rank[1].process, SIM_KILLED);
	sim_fault(rank[2].process, SIM_KILLED);
	assert_int_equal(await(&rank[0], CEP_JOB_EVENT_SENT).event.status, -ECONNRESET);
	/* The short message would show a gap, and await() would object to it. */
	assert_int_equal(await(&rank[3], CEP_JOB_EVENT_FAILED).event.peer, 2);
	assert_int_equal(sim_get(&sim.pinned), at_rest + 2 * MIB);
	for (int i = 1; i <= 2; i++)
		assert_ok(cep_job_disconnect(rank[i].job, i ^ 1, CEP_JOB_DISCONNECT_FORCE));
	assert_int_equal(sim_get(&sim.pinned), at_rest);
}

DEFINE_TEST(a_graceful_close_waits_for_long_messages_both_ways)
{
	struct rank *rank = world_launch(2, 1, "message_size=any")->rank;

	exchange(&rank[0], &rank[1]);
	sim_set(&sim.stalled_writes, true);
	send_pattern(&rank[0], 1, 3 * MIB, 1);
	send_pattern(&rank[1], 0, 3 * MIB, 2);
	assert_ok(cep_job_disconnect(rank->job, 1, 0));
	sim_set(&sim.stalled_writes, false);
	for (int i = 0; i < 2; i++) {
		receive_pattern(&rank[i], 3 * MIB, 2 - i);
		await(&rank[i], CEP_JOB_EVENT_DISCONNECTED);
	}
}

/* Rank 0 lets its library send frames that it has made up; neither may come to harm. */
static void garble(struct rank *rank, unsigned int *seed)
{
	static const uint64_t numbers[] = { 0, 1, 1, 2, 64, 5000, 100 * KIB, 1ULL << 33, UINT64_MAX };
	struct frame frame = { .header = (uint8_t *)rank->settings };
	struct peer *peer = NULL;

	frame.type = rand_r(seed) % (FRAME_UNTHROTTLE + 2);
	frame.token = numbers[rand_r(seed) % ARRAY_SIZE(numbers)];
	frame.total = numbers[rand_r(seed) % ARRAY_SIZE(numbers)];
	frame.address = numbers[rand_r(seed) % ARRAY_SIZE(numbers)];
	frame.link = rand_r(seed) % 3;
	frame.header_len = rand_r(seed) % 2 * (rand_r(seed) % 70);
	assert_ok(job_enter_peer(rank->job, 1, &peer));
	if (peer && peer->conn)
		send_frame(stream_of(peer->conn), &frame, ANY_LINK);
	job_leave(rank->job, 0);
}

static bool take_events(struct rank *rank, int error)
{
	const struct cep_job_event *event;
	bool seen = false;

	while (!cep_job_get_event(rank->job, &event, 0)) {
		seen |= event->type == CEP_JOB_EVENT_FAILED && event->status == error;
		cep_job_put_event(rank->job, event);
	}
	return seen;
}

static unsigned int connections(struct rank *rank)
{
	return info_of(&rank[0]).connections + info_of(&rank[1]).connections;
}

DEFINE_TEST(frames_that_make_no_sense_fail_the_connection_and_nothing_else)
{
	unsigned int seed = strtoul(getenv("SIM_SEED") ?: "1", NULL, 0);

	add_nodes(1, false);
	for (int local = 0; local < 2; local++) {
		struct rank *rank = ranks_start(2, 2, local ? "message_size=any shared_memory=on" :
							      "message_size=any");
		int refused = 0;

		for (int round = 0; round < 40; round++) {
			assert_ok(cep_job_connect(rank->job, 1));
			eventually(connections(rank) == 2);
			if (round % 2)
				send_pattern(&rank[1], 0, 100 * KIB, 1);
			for (int i = 0; i < 4; i++)
				garble(rank, &seed);
			usleep(2000);
			cep_job_disconnect(rank->job, 1, CEP_JOB_DISCONNECT_FORCE);
			eventually(!connections(rank));
			take_events(&rank[0], 0);
			refused += take_events(&rank[1], -EPROTO);
		}
		assert_in_range(refused, 5, 40);
		assert_ok(cep_job_connect(rank->job, 1));
		exchange(&rank[0], &rank[1]);
	}
}

SUITE(sizes,
	TEST(every_size_arrives_in_order_however_the_job_is_set_up),
	TEST(a_long_message_goes_by_rdma_and_leaves_nothing_pinned),
	TEST(a_copied_message_is_cut_to_fit_the_largest_mtu),
	TEST(pinned_memory_grows_with_neither_the_limit_nor_the_peers),
	TEST(data_is_copied_if_either_end_cannot_pin_it),
	TEST(a_posted_message_is_read_where_it_lies_and_has_a_header),
	TEST(a_message_too_long_for_an_event_fails_at_both_ends),
	TEST(a_death_during_a_transfer_fails_it_and_unpins_it),
	TEST(a_graceful_close_waits_for_long_messages_both_ways),
	TEST(frames_that_make_no_sense_fail_the_connection_and_nothing_else))
