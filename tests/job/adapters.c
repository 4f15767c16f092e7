// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Ways in which real adapters and their ports differ from soft-RoCE. */
#include <errno.h>
#include <sys/resource.h>
#include <infiniband/cep_job_method.h>

#include "harness.h"

static struct sim_port *add_ib_port(int node)
{
	return sim_add_device(node, IBV_LINK_LAYER_INFINIBAND, 1)->ports;
}

static bool has_grh(struct rank *from, uint64_t peer)
{
	return sim_qp_attr(qp_of(from, peer, 0).qp).ah_attr.is_global;
}

/* mlx5's virtual functions on InfiniBand. */
DEFINE_TEST(a_grh_is_used_if_either_port_requires_one)
{
	struct rank *rank;

	for (int node = 0; node < 4; node++)
		add_ib_port(node)->attr.flags = node < 2 ? IBV_QPF_GRH_REQUIRED : 0;
	rank = ranks_start(4, 1, "sl=sa");
	exchange(&rank[0], &rank[0]);
	exchange(&rank[0], &rank[1]);
	exchange(&rank[0], &rank[2]);
	exchange(&rank[3], &rank[0]);
	exchange(&rank[2], &rank[3]);
	assert_true(has_grh(&rank[2], 0) && has_grh(&rank[3], 0));
	assert_false(has_grh(&rank[2], 3) || has_grh(&rank[3], 2));
}

/* irdma. */
DEFINE_TEST(without_an_srq_each_qp_has_its_own_receives)
{
	struct rank *rank;
	long pinned;

	add_nodes(2, false);
	sim_device(0, 0)->limits = (struct ibv_device_attr){
		.phys_port_cnt = 1, .max_qp_wr = 4096, .max_sge = 8, .max_cqe = 32767,
	};
	rank = ranks_start(12, 6, "qps_per_port=2 send_buffers=64 inbox_limit=8");
	pinned = sim_get(&sim.pinned);
	assert_null(port_of(rank, 0).srq);

	/* More than the inbox and the receive queues hold, from nodes with and without. */
	for (int from = 1; from < 12; from++)
		send_messages(&rank[from], 0, 200);
	eventually(sim_get(&sim.rnr_waits));
	receive_messages(rank, 11 * 200);
	exchange(rank, &rank[11]);
	assert_true(sim_get(&sim.cq_resizes));

	for (int peer = 1; peer < 12; peer++)
		assert_ok(cep_job_disconnect(rank->job, peer, 0));
	eventually(sim_get(&sim.pinned) == pinned);
	exchange(rank, &rank[6]);
	assert_fails(rank_open(world_create(1, 1, "srq=on")->rank), -EINVAL, "sim0 has no SRQs");
}

DEFINE_TEST(a_cq_that_cannot_hold_another_qp_is_named)
{
	struct rank *rank;

	add_nodes(1, false);
	sim_device(0, 0)->limits.max_cqe = 200;
	rank = ranks_start(3, 3, "srq=off methods=cm");
	exchange(rank, &rank[1]);
	assert_fails(try_send(rank, 2, 0), -ENOSPC, "rank 2: a CQ of sim0 is too small");
}

/* A port's GID is made of its GUID, which nobody may have given a virtual function. */
DEFINE_TEST(nodes_with_equal_guids_are_told_apart)
{
	struct rank *rank;

	for (int node = 0; node < 3; node++) {
		sim_set_gid(add_ib_port(node), 0, "fe80::1", IBV_GID_TYPE_IB);
		sim_device(node, 0)->limits.device_cap_flags = IBV_DEVICE_XRC;
	}
	rank = ranks_start(3, 1, "xrc=on xrc_dir=/tmp");
	send_messages(&rank[0], 1, 1);
	send_messages(&rank[1], 0, 1);
	receive_messages(&rank[0], 1);
	receive_messages(&rank[1], 1);
	exchange(&rank[0], &rank[2]);
	assert_int_equal(sim_get(&sim.failed_joins), 0);
	assert_ptr_not_equal(qp_of(rank, 1, 0).qp, qp_of(rank, 2, 0).qp);
}

static unsigned int pkey_between(struct rank *from, struct rank *to)
{
	exchange(from, to);
	return port_of(from, qp_of(from, to->number, 0).port).pkey;
}

DEFINE_TEST(a_pair_takes_a_partition_in_which_one_is_a_full_member)
{
	static const uint16_t pkeys[][4] = {
		{ 0x7fff, 0x0001, 0x8002, 0x8001 },
		{ 0x7fff, 0x8001 },
		{ 0xffff },
		{ 0x7fff },
		{ 0x8009 },
	};
	struct rank *rank;

	for (int node = 0; node < 5; node++)
		memcpy(add_ib_port(node)->pkeys, pkeys[node], sizeof(pkeys[node]));
	rank = ranks_start(5, 1, "");
	assert_int_equal(pkey_between(&rank[0], &rank[1]), 0x8001);
	assert_int_equal(pkey_between(&rank[0], &rank[2]), 0x7fff);
	assert_int_equal(pkey_between(&rank[2], &rank[3]), 0xffff);
	assert_fails(try_send(&rank[1], 3, 0), -EHOSTUNREACH,
		     "limited members of what we share: our P_Keys are 0x8001, 0x7fff, and its own 0x7fff");
	assert_fails(try_send(&rank[1], 4, 0), -EHOSTUNREACH, "rank 4: we share no partition");

	rank = world_create(1, 1, "pkey=1")->rank;
	assert_ok(rank_open(rank));
	assert_int_equal(port_of(rank, 0).pkey_index, 3);
}

DEFINE_TEST(a_standby_adapter_that_will_not_do_is_left_out)
{
	struct rank *rank;

	add_nodes(1, false);
	add_nodes(1, false);
	sim_device(0, 1)->limits.max_srq_wr = 16;
	rank = ranks_start(1, 1, "");
	assert_int_equal(info_of(rank).ports, 1);
	assert_int_equal(sim_get(&sim.contexts), 1);
}

DEFINE_TEST(a_failure_to_pin_memory_names_the_limit)
{
	struct rank *rank = world_create(1, 1, "")->rank;
	struct rlimit before, limit;

	add_nodes(1, false);
	getrlimit(RLIMIT_MEMLOCK, &before);
	limit = (struct rlimit){ 16 << 10, before.rlim_max };
	assert_int_equal(setrlimit(RLIMIT_MEMLOCK, &limit), 0);
	sim_set(&sim.pin_limit, 16 << 10);
	assert_fails(rank_open(rank), -ENOMEM, "48 KiB of srq_depth buffers on sim0");
	setrlimit(RLIMIT_MEMLOCK, &before);
	assert_contains(cep_job_last_error(), "locked memory is limited to 16 KiB (ulimit -l)");
}

DEFINE_TEST(the_structs_of_the_first_release_are_accepted)
{
	struct cep_job_port port = { .size = offsetof(struct cep_job_port, flags), .sl = 9 };
	struct cep_job_info info = { .size = offsetof(struct cep_job_info, rails), .rails = 77 };
	struct rank *rank = world_launch(1, 1, "")->rank;
	struct ibv_ah_attr ah;

	assert_ok(cep_job_query(rank->job, &info) ?: cep_job_query_port(rank->job, 0, &port));
	assert_true(info.ports == 1 && info.rails == 77 && port.pd && port.sl == 9);
	cep_job_port_path(&port, &port.gid, 0, CEP_JOB_SL_AUTO, &ah);
	assert_true(ah.is_global && !ah.sl);
	info.size -= 8;
	assert_fails(cep_job_query(rank->job, &info), -EINVAL, "has size");
}

SUITE(adapters,
	EACH_METHOD(a_grh_is_used_if_either_port_requires_one),
	EACH_METHOD(without_an_srq_each_qp_has_its_own_receives),
	TEST(a_cq_that_cannot_hold_another_qp_is_named),
	EACH_METHOD(nodes_with_equal_guids_are_told_apart),
	EACH_METHOD(a_pair_takes_a_partition_in_which_one_is_a_full_member),
	TEST(a_standby_adapter_that_will_not_do_is_left_out),
	TEST(a_failure_to_pin_memory_names_the_limit),
	TEST(the_structs_of_the_first_release_are_accepted))
