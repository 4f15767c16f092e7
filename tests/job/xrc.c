// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* XRC sharing. Soft-RoCE has no XRC, so this runs on the simulated verbs layer only. */
#include <errno.h>
#include <sys/stat.h>

#include "harness.h"

#define send_qps() sim_get(&sim.qps[IBV_QPT_XRC_SEND])
#define receive_qps() sim_get(&sim.qps[IBV_QPT_XRC_RECV])

/* Ranks 0 to 3 are on one node, 4 to 7 on another, 8 to 11 on a third. */
static struct rank *launch(const char *settings)
{
	char all[128];

	snprintf(all, sizeof(all), "xrc=on xrc_dir=/tmp %s", settings);
	return world_launch(12, 4, all)->rank;
}

DEFINE_TEST(ranks_of_a_node_share_one_connection)
{
	struct rank *rank = launch("");

	/* All are wanted while the first connect is still running. */
	sim_hold();
	for (int peer = 4; peer < 12; peer++)
		send_messages(rank, peer, 50);
	assert_int_equal(send_qps(), 2);
	sim_release(false);
	for (int peer = 4; peer < 12; peer++)
		receive_messages(&rank[peer], 50);

	assert_int_equal(send_qps(), 2);
	assert_int_equal(receive_qps(), 2);
	assert_int_equal(sim_get(&sim.qps[IBV_QPT_RC]), 0);
	assert_ptr_equal(qp_of(rank, 4, 0).qp, qp_of(rank, 7, 0).qp);
	assert_ptr_not_equal(qp_of(rank, 4, 0).qp, qp_of(rank, 8, 0).qp);
	assert_int_equal(sim_get(&sim.sidr_queries), strcmp(method, "cm") ? 0 : 6);
	exchange(&rank[5], rank);
	assert_int_equal(send_qps(), 3);
	world_finalize(rank->world);
}

DEFINE_TEST(eager_all_to_all_survives_loss)
{
	struct rank *rank;

	sim_set(&sim.loss_percent, strcmp(method, "cm") ? 15 : 0);
	rank = launch("eager=on qps_per_port=2");
	for (int from = 0; from < 12; from++)
		for (int to = 0; to < 12; to++)
			send_messages(&rank[from], to, 5);
	for (int to = 0; to < 12; to++)
		receive_messages(&rank[to], 12 * 5);
	assert_int_equal(send_qps(), 12 * 3 * 2);
	assert_true(sim_get(&sim.dropped) > 50 || !strcmp(method, "cm"));
	world_finalize(rank->world);
}

DEFINE_TEST(the_first_ranks_leaving_does_not_cut_off_the_rest)
{
	struct rank *rank = launch("");

	for (int peer = 4; peer < 7; peer++)
		exchange(rank, &rank[peer]);
	launcher_excuse(rank->world, 12);
	assert_ok(step_finalize(&rank[4]));
	assert_int_equal(await(rank, CEP_JOB_EVENT_DISCONNECTED).event.peer, 4);
	send_messages(rank, 5, 3);
	assert_ok(cep_job_disconnect(rank->job, 5, 0));
	receive_messages(&rank[5], 3);
	await(rank, CEP_JOB_EVENT_DISCONNECTED);

	exchange(rank, &rank[6]);
	exchange(rank, &rank[7]);
	assert_int_equal(send_qps(), 1);
	assert_int_equal(receive_qps(), 1);
}

DEFINE_TEST(a_waiter_is_promoted_when_the_first_connect_fails)
{
	struct rank *rank = launch("connect_timeout=1s");

	sim_fault(4, SIM_SILENT);
	for (int peer = 4; peer < 8; peer++)
		send_messages(rank, peer, 1);
	assert_contains(await(rank, CEP_JOB_EVENT_FAILED).message, "rank 4: no answer");
	for (int peer = 5; peer < 8; peer++)
		receive_messages(&rank[peer], 1);
	eventually(send_qps() == 1);
}

DEFINE_TEST(a_join_starts_afresh_when_the_receive_qp_is_gone)
{
	struct rank *rank = launch("keepalive=off");

	exchange(rank, &rank[4]);
	/* Silent first, so that nobody tells rank 0. */
	sim_fault(4, SIM_SILENT);
	sim_fault(4, SIM_KILLED);
	assert_int_equal(receive_qps(), 0);
	exchange(rank, &rank[5]);
	assert_ptr_not_equal(qp_of(rank, 4, 0).qp, qp_of(rank, 5, 0).qp);
	exchange(rank, &rank[6]);
	assert_ptr_equal(qp_of(rank, 6, 0).qp, qp_of(rank, 5, 0).qp);
}

DEFINE_TEST(a_broken_shared_qp_costs_idle_ranks_nothing)
{
	struct rank *rank = launch("keepalive=off");

	exchange(rank, &rank[4]);
	exchange(rank, &rank[5]);
	sim_fault(5, SIM_SILENT);
	send_messages(rank, 5, 1);
	assert_int_equal(await(rank, CEP_JOB_EVENT_FAILED).event.peer, 5);
	assert_int_equal(await(rank, CEP_JOB_EVENT_DISCONNECTED).event.peer, 4);
	exchange(rank, &rank[4]);
}

DEFINE_TEST(a_lost_join_reply_is_repeated)
{
	struct rank *rank = launch("");

	exchange(rank, &rank[4]);
	sim_set(&sim.drop_mask, 2);
	sim_set(&sim.sidr_timeouts, 2);
	exchange(rank, &rank[5]);
	if (strcmp(method, "cm") != 0)
		assert_int_equal(sim_get(&sim.dropped), 1);
	else
		assert_int_equal(sim_get(&sim.sidr_queries), 3);
	assert_int_equal(receive_qps(), 1);
}

DEFINE_TEST(without_xrc_at_either_end_it_is_rc_with_an_srq)
{
	struct world *world = world_create(3, 1, "xrc=auto xrc_dir=/tmp");
	struct rank *rank = world->rank;

	add_nodes(2, true);
	sim_add_device(2, IBV_LINK_LAYER_ETHERNET, 1);
	world_open(world);
	world_start(world);
	exchange(&rank[0], &rank[1]);
	exchange(&rank[0], &rank[2]);
	exchange(&rank[2], &rank[1]);
	assert_int_equal(qp_of(&rank[0], 1, 0).qp->qp_type, IBV_QPT_XRC_SEND);
	assert_int_equal(qp_of(&rank[0], 2, 0).qp->qp_type, IBV_QPT_RC);
	assert_non_null(qp_of(&rank[1], 2, 0).qp->srq);

	world = world_create(1, 1, "xrc=on xrc_dir=/nonexistent");
	assert_fails(rank_open(world->rank), -ENOENT, "xrc_dir: cannot create /nonexistent/");
}

DEFINE_TEST(a_domain_file_that_others_can_open_is_refused)
{
	struct rank *rank = world_create(2, 2, "xrc=on xrc_dir=/tmp")->rank;
	char path[128];

	add_nodes(1, true);
	assert_ok(rank_open(&rank[0]));
	snprintf(path, sizeof(path), "/tmp/cep-job-%u-%016llx-sim0", getuid(),
		 (unsigned long long)info_of(rank).key);
	assert_ok(chmod(path, 0666));
	assert_fails(rank_open(&rank[1]), -EPERM, "open to another user");
}

SUITE(xrc,
	TEST(a_domain_file_that_others_can_open_is_refused),
	EACH_METHOD(ranks_of_a_node_share_one_connection),
	EACH_METHOD(eager_all_to_all_survives_loss),
	EACH_METHOD(the_first_ranks_leaving_does_not_cut_off_the_rest),
	WITH_METHOD(a_waiter_is_promoted_when_the_first_connect_fails, "cm"),
	EACH_METHOD(a_join_starts_afresh_when_the_receive_qp_is_gone),
	EACH_METHOD(a_broken_shared_qp_costs_idle_ranks_nothing),
	EACH_METHOD(a_lost_join_reply_is_repeated),
	TEST(without_xrc_at_either_end_it_is_rc_with_an_srq))
