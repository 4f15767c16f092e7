// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Connecting on demand, while nobody fails. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>

#include "harness.h"

#define rc_qps() sim_get(&sim.qps[IBV_QPT_RC])

static void all_to_all(struct world *world, unsigned int messages)
{
	for (unsigned int from = 0; from < world->ranks; from++)
		for (unsigned int to = 0; to < world->ranks; to++)
			if (from != to)
				send_messages(&world->rank[from], to, messages);
	for (unsigned int i = 0; i < world->ranks; i++)
		receive_messages(&world->rank[i], messages * (world->ranks - 1));
}

DEFINE_TEST(a_ring_makes_one_connection_a_rank_and_none_before)
{
	struct world *world = world_launch(8, 4, "");

	assert_int_equal(rc_qps(), 0);
	for (unsigned int i = 0; i < 8; i++) {
		assert_int_equal(world->rank[i].gets, 0);
		send_messages(&world->rank[i], (i + 1) % 8, 100);
	}
	/* No rank has looked at its events, yet all is delivered. */
	for (unsigned int i = 0; i < 8; i++)
		assert_ok(cep_job_flush(world->rank[i].job, WAIT_MS));
	for (unsigned int i = 0; i < 8; i++) {
		receive_messages(&world->rank[i], 100);
		assert_int_equal(world->rank[i].gets, 1);
	}
	assert_int_equal(rc_qps(), 2 * 8);
	world_finalize(world);
}

DEFINE_TEST(eager_wiring_connects_all_at_start)
{
	add_nodes(1, false);
	for (unsigned int ranks = 4; ranks <= 6; ranks++) {
		struct world *world = world_create(ranks, ranks, ranks == 4 ? "eager=on gather=on" :
									      "eager_threshold=5");

		world_open(world);
		world_start(world);
		for (unsigned int i = 0; i < ranks; i++) {
			assert_int_equal(info_of(&world->rank[i]).connections,
					 ranks == 6 ? 0 : ranks - 1);
			assert_int_equal(info_of(&world->rank[i]).crossed, 0);
		}
		all_to_all(world, 1);
		if (ranks == 4)
			assert_int_equal(world->rank->gets, ranks);
		world_finalize(world);
	}
}

DEFINE_TEST(crossed_requests_leave_one_connection)
{
	struct world *world = world_launch(2, 1, "qps_per_port=2");
	struct rank *low = &world->rank[0], *high = &world->rank[1];

	for (int round = 0; round < 20; round++) {
		uint64_t crossed = info_of(low).crossed;

		sim_hold();
		send_messages(&world->rank[round % 2], !(round % 2), 5);
		send_messages(&world->rank[!(round % 2)], round % 2, 5);
		eventually(sim_get(&sim.held) >= 4);
		sim_release(round & 2);
		receive_messages(low, 5);
		receive_messages(high, 5);
		assert_int_equal(info_of(low).crossed, crossed + 1);
		assert_int_equal(info_of(high).initiated, round + 1);
		assert_int_equal(info_of(low).initiated, 0);
		eventually(rc_qps() == 4);

		assert_ok(cep_job_disconnect(low->job, 1, 0));
		await(low, CEP_JOB_EVENT_DISCONNECTED);
		await(high, CEP_JOB_EVENT_DISCONNECTED);
		eventually(!rc_qps());
	}
	assert_quiet(low);
	assert_quiet(high);
}

DEFINE_TEST(a_rank_can_send_to_itself)
{
	struct rank *rank = world_launch(1, 1, "qps_per_port=2")->rank;
	const struct cep_job_event *event;
	char longest[65] = "";

	send_messages(rank, 0, 50);
	receive_messages(rank, 50);
	assert_fails(cep_job_send(rank->job, 1, "", 0, NULL, 0), -ENOENT, "there is no rank 1");
	assert_fails(cep_job_send(rank->job, 0, longest, 65, NULL, 0), -EMSGSIZE, "message_size");
	assert_fails(cep_job_send(rank->job, 0, "", 0, NULL, 2), -EINVAL, "flags");
	for (size_t len = 0; len <= 64; len += 64) {
		assert_ok(cep_job_send(rank->job, 0, longest, len, NULL, 0));
		assert_ok(cep_job_get_event(rank->job, &event, WAIT_MS));
		assert_int_equal(event->len, len);
		cep_job_put_event(rank->job, event);
	}
}

DEFINE_TEST(the_queue_is_bounded_and_later_sends_do_not_overtake)
{
	struct world *world = world_launch(2, 1, "queue_limit=40 send_depth=2");
	struct rank *a = &world->rank[0], *b = &world->rank[1];

	sim_hold();
	send_messages(a, 1, 40);
	assert_fails(try_send(a, 1, 0), -EAGAIN, "rank 1: queue_limit");
	assert_fails(cep_job_flush(a->job, 1), -ETIMEDOUT, "rank 1");
	sim_release(false);
	assert_int_equal(await(a, CEP_JOB_EVENT_WRITABLE).event.peer, 1);
	send_messages(a, 1, 19);
	assert_ok(try_send(a, 1, CEP_JOB_SEND_SIGNAL));
	assert_ptr_equal(await(a, CEP_JOB_EVENT_SENT).event.context, a);
	receive_messages(b, 60);
}

DEFINE_TEST(order_survives_a_slow_rail)
{
	struct world *world = world_launch(2, 1, "qps_per_port=3");
	struct rank *a = &world->rank[0], *b = &world->rank[1];

	exchange(a, b);
	sim_set(&sim.stalled_qpn, qp_of(a, 1, 1).qp->qp_num);
	send_messages(a, 1, 100);
	assert_int_equal(cep_job_flush(a->job, 20), -ETIMEDOUT);
	assert_in_range(qp_of(a, 1, 2).sends, 10, 11);
	assert_quiet(b);
	sim_set(&sim.stalled_qpn, 0);
	receive_messages(b, 100);
}

DEFINE_TEST(a_full_inbox_holds_senders_up_and_few_buffers_serve_all)
{
	struct world *world = world_launch(5, 5, "inbox_limit=8 srq_depth=4 send_buffers=2");

	for (int from = 1; from < 5; from++)
		send_messages(&world->rank[from], 0, 50);
	assert_int_equal(cep_job_flush(world->rank[1].job, 50), -ETIMEDOUT);
	receive_messages(world->rank, 200);
	for (int to = 1; to < 5; to++)
		send_messages(world->rank, to, 6);
	for (int to = 1; to < 5; to++)
		receive_messages(&world->rank[to], 6);
}

/* Request, reply and confirmation in turn; then the close and its acknowledgement. */
DEFINE_TEST(each_lost_message_is_made_good)
{
	struct world *world = world_launch(2, 1, "");
	struct rank *a = &world->rank[0], *b = &world->rank[1];

	for (int lost = 0; lost < 3; lost++) {
		long dropped = sim_get(&sim.dropped);

		sim_set(&sim.drop_mask, 1 << lost);
		assert_ok(cep_job_connect(a->job, 1));
		await(a, CEP_JOB_EVENT_CONNECTED);
		await(b, CEP_JOB_EVENT_CONNECTED);
		assert_fails(cep_job_connect(b->job, 0), -EISCONN, "rank 0");
		sim_set(&sim.drop_mask, 1 << lost % 2);
		assert_ok(cep_job_disconnect(a->job, 1, CEP_JOB_DISCONNECT_FORCE));
		await(a, CEP_JOB_EVENT_DISCONNECTED);
		await(b, CEP_JOB_EVENT_DISCONNECTED);
		eventually(sim_get(&sim.dropped) == dropped + 2);
	}
}

DEFINE_TEST(first_data_stands_in_for_the_confirmation)
{
	struct world *world = world_launch(2, 1, "resend=60s");

	/* The request and the reply get through, and nothing after them. */
	sim_set(&sim.drop_mask, ~3L);
	send_messages(world->rank, 1, 1);
	receive_messages(&world->rank[1], 1);
	assert_int_equal(sim_get(&sim.dropped), 1);
}

/* A repeated datagram is not held back, so the peer may have got there first. */
static bool connect_unless_up(struct rank *rank, uint64_t peer)
{
	int err = cep_job_connect(rank->job, peer);

	return !err || err == -EISCONN;
}

DEFINE_TEST(all_to_all_survives_loss_repeats_and_reordering)
{
	struct world *world = world_launch(12, 4, "qps_per_port=2");

	sim_set(&sim.loss_percent, strcmp(method, "cm") ? 20 : 0);
	sim_hold();
	for (unsigned int from = 0; from < 12; from++)
		for (unsigned int to = 0; to < 12; to++)
			assert_true(from == to || connect_unless_up(&world->rank[from], to));
	sim_release(false);
	all_to_all(world, 5);
	eventually(rc_qps() == 2 * 12 * 11);
	assert_true(sim_get(&sim.dropped) > 50 || !strcmp(method, "cm"));
	for (unsigned int i = 0; i < 12; i++)
		assert_quiet(&world->rank[i]);
	world_finalize(world);
}

DEFINE_TEST(a_graceful_close_delivers_both_ways)
{
	struct world *world = world_launch(2, 1, "");
	struct rank *a = &world->rank[0], *b = &world->rank[1];

	assert_fails(cep_job_disconnect(a->job, 1, 0), -ENOTCONN, "rank 1");
	for (int both = 0; both < 2; both++) {
		exchange(a, b);
		sim_set(&sim.stalled_qpn, qp_of(b, 0, 0).qp->qp_num);
		send_messages(b, 0, 100);
		send_messages(a, 1, 100);
		assert_ok(cep_job_disconnect(a->job, 1, 0));
		assert_ok(both && cep_job_disconnect(b->job, 0, 0));
		assert_fails(try_send(a, 1, 0), -EAGAIN, "closing");
		receive_messages(b, 100);
		sim_set(&sim.stalled_qpn, 0);
		receive_messages(a, 100);
		await(a, CEP_JOB_EVENT_WRITABLE);
		await(a, CEP_JOB_EVENT_DISCONNECTED);
		await(b, CEP_JOB_EVENT_DISCONNECTED);
	}
	/* Even before it is up. */
	sim_hold();
	send_messages(b, 0, 3);
	assert_ok(cep_job_disconnect(b->job, 0, 0));
	sim_release(false);
	receive_messages(a, 3);
	await(b, CEP_JOB_EVENT_DISCONNECTED);
}

DEFINE_TEST(a_forced_close_cancels_what_is_queued)
{
	struct world *world = world_launch(2, 1, "send_buffers=4");
	struct rank *a = &world->rank[0], *b = &world->rank[1];

	exchange(a, b);
	sim_set(&sim.stalled_qpn, qp_of(a, 1, 0).qp->qp_num);
	send_messages(a, 1, 10);
	assert_ok(cep_job_disconnect(a->job, 1, CEP_JOB_DISCONNECT_FORCE));
	for (int i = 0; i < 10; i++)
		assert_int_equal(await(a, CEP_JOB_EVENT_SENT).event.status, -ECANCELED);
	await(a, CEP_JOB_EVENT_DISCONNECTED);
	await(b, CEP_JOB_EVENT_DISCONNECTED);
	a->sent[1] = b->received[0];
	exchange(a, b);
}

static int finalize_with_a_straggler(struct rank *rank)
{
	if (rank->number)
		return step_finalize(rank);
	while (launcher_waiting(rank->world) < 2)
		usleep(1000);
	for (int i = 0; i < 600; i++)
		if (try_send(rank, 1 + i % 2, 0))
			return -1;
	return step_finalize(rank);
}

DEFINE_TEST(ranks_in_finalize_still_accept_and_receive)
{
	struct world *world = world_launch(3, 1, "inbox_limit=1 srq_depth=4");

	assert_int_equal(world_together(world, finalize_with_a_straggler), 0);
}

static void *send_from_thread(void *arg)
{
	struct rank *rank = arg;
	int err = 0;

	for (int i = 0; i < 200 && !err; i++)
		err = cep_job_send(rank->job, 1 + i % 2, "x", 1, NULL, 0);
	return err ? rank : NULL;
}

DEFINE_TEST(threads_share_a_job_that_polls_or_uses_the_descriptor)
{
	struct world *world = world_launch(3, 1, "blocking=off");
	struct pollfd events = { cep_job_event_fd(world->rank[2].job), POLLIN, 0 };
	const struct cep_job_event *event;
	pthread_t threads[4];
	void *failed;

	assert_int_equal(poll(&events, 1, 0), 0);
	for (int i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, send_from_thread, world->rank);
	for (int i = 0; i < 401; i++) {
		assert_ok(cep_job_get_event(world->rank[1].job, &event, WAIT_MS));
		cep_job_put_event(world->rank[1].job, event);
		assert_int_equal(poll(&events, 1, WAIT_MS), 1);
		assert_ok(cep_job_get_event(world->rank[2].job, &event, 0));
		cep_job_put_event(world->rank[2].job, event);
	}
	for (int i = 0; i < 4; i++) {
		pthread_join(threads[i], &failed);
		assert_null(failed);
	}
	assert_int_equal(poll(&events, 1, 0), 0);
	assert_int_equal(info_of(world->rank).initiated, 2);
}

SUITE(engine,
	EACH_METHOD(a_ring_makes_one_connection_a_rank_and_none_before),
	EACH_METHOD(eager_wiring_connects_all_at_start),
	EACH_METHOD(crossed_requests_leave_one_connection),
	TEST(a_rank_can_send_to_itself),
	TEST(the_queue_is_bounded_and_later_sends_do_not_overtake),
	TEST(order_survives_a_slow_rail),
	TEST(a_full_inbox_holds_senders_up_and_few_buffers_serve_all),
	WITH_METHOD(each_lost_message_is_made_good, "ud"),
	WITH_METHOD(each_lost_message_is_made_good, "oob"),
	WITH_METHOD(first_data_stands_in_for_the_confirmation, "ud"),
	EACH_METHOD(all_to_all_survives_loss_repeats_and_reordering),
	EACH_METHOD(a_graceful_close_delivers_both_ways),
	EACH_METHOD(a_forced_close_cancels_what_is_queued),
	EACH_METHOD(ranks_in_finalize_still_accept_and_receive),
	TEST(threads_share_a_job_that_polls_or_uses_the_descriptor))
