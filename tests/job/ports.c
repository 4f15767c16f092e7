// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Settings, and the choice of adapters, ports, GIDs and service levels. */
#include <errno.h>

#include "harness.h"

#define IB IBV_LINK_LAYER_INFINIBAND
#define ROCE IBV_LINK_LAYER_ETHERNET

static struct rank *solo;

static int open_as(unsigned int local_rank, const char *settings)
{
	if (solo && solo->job)
		step_finalize(solo);
	solo = solo ? &solo->world->rank[local_rank] : &world_create(8, 8, "")->rank[local_rank];
	snprintf(solo->settings, sizeof(solo->settings), "verbose=quiet %s", settings);
	return rank_open(solo);
}

/* Such as "sim0:1 sim1:2". */
static const char *rails_as(unsigned int local_rank, const char *settings)
{
	static char text[128];
	int len = 0;

	assert_ok(open_as(local_rank, settings));
	for (unsigned int i = 0; i < info_of(solo).rails; i++)
		len += sprintf(text + len, "%s%s:%u", i ? " " : "",
			       port_of(solo, i).context->device->name, port_of(solo, i).port_num);
	return text;
}

#define rails(settings) rails_as(0, settings)

static int ports_teardown(void **state)
{
	solo = NULL;
	return test_teardown(state);
}

DEFINE_TEST(a_wrong_setting_is_named)
{
	static const char * const cases[][2] = {
		{ "colour=red", "colour=red: no such setting" },
		{ "mtu", "expected mtu=VALUE" },
		{ "mtu=1500", "mtu=1500: valid values are auto, 256" },
		{ "mtu=4096", "sim0 port 1: mtu=4096: it carries 2048" },
		{ "qps_per_port=5", "qps_per_port=5: valid values are 1 to 4" },
		{ "qps_per_port=-1", "qps_per_port=-1" },
		{ "srq_depth=99999999999999999999", "srq_depth=9" },
		{ "resend=5ms", "resend=5ms: valid values are 20ms to" },
		{ "keepalive=20", "with a unit" },
		{ "send_depth=5000", "send_depth=5000: sim0 allows at most 4096" },
		{ "srq_depth=9000", "srq_depth=9000: sim0 allows at most 8192" },
		{ "cq_depth=40000", "cq_depth=40000: sim0 allows at most 32767" },
		{ "cq_depth=10", "cq_depth=10: srq_depth and send_buffers need 384" },
		{ "send_sge=9", "send_sge=9: sim0" },
		{ "recv_sge=5", "recv_sge=5: sim0" },
		{ "read_depth=9", "read_depth=9: sim0" },
		{ "xrc=on", "xrc: sim0 does not support it" },
		{ "port=1 ports=2", "contradict" },
		{ "devices=sim0,sim0", "twice" },
		{ "devices=sim0:x", "port number" },
	};

	sim_add_device(0, ROCE, 1);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_fails(open_as(0, cases[i][0]), -EINVAL, cases[i][1]);
	assert_ok(open_as(0, "MTU=1K pkey=0x7FFF blocking=No keepalive=1.5min resend=0.5s"));
	assert_int_equal(port_of(solo, 0).mtu, IBV_MTU_1024);
}

DEFINE_TEST(variables_work_and_options_override_them)
{
	sim_add_device(0, ROCE, 1);
	sim_add_device(0, ROCE, 1);
	setenv("CEP_JOB_DEVICES", "sim1", 1);
	assert_string_equal(rails(""), "sim1:1");
	assert_string_equal(rails("devices=sim0"), "sim0:1");
	unsetenv("CEP_JOB_DEVICES");
	setenv("CEP_JOB_GID_TYPE", "v3", 1);
	assert_fails(open_as(0, ""), -EINVAL, "CEP_JOB_GID_TYPE=v3");
	unsetenv("CEP_JOB_GID_TYPE");
}

DEFINE_TEST(a_search_passes_over_what_a_name_may_not)
{
	assert_fails(open_as(0, ""), -ENODEV, "no RDMA device");
	sim_add_device(0, IB, 1)->ports[0].attr.state = IBV_PORT_DOWN;
	assert_fails(open_as(0, ""), -ENETDOWN, "sim0 port 1: it is not active");
	sim_add_device(0, IB, 2)->ports[0].attr.state = IBV_PORT_INIT;
	sim_add_device(0, ROCE, 2);

	assert_string_equal(rails(""), "sim1:2");
	assert_int_equal(info_of(solo).ports, 3);
	assert_int_equal(sim_get(&sim.contexts), 2);
	assert_string_equal(rails("link_layer=roce"), "sim2:1");
	assert_string_equal(rails("gid_type=ib adapters=2"), "sim1:2");
	assert_string_equal(rails("ports=2"), "sim2:1 sim2:2");
	assert_string_equal(rails("devices=sim2:2,sim1,sim2:1"), "sim2:2 sim2:1 sim1:2");
	assert_fails(open_as(0, "devices=sim0"), -ENETDOWN, "sim0 port 1");
	assert_fails(open_as(0, "devices=sim1 port=1"), -ENETDOWN, "sim1 port 1");
	assert_fails(open_as(0, "devices=sim1:3"), -ENODEV, "sim1 port 3: there is no such port");
	assert_fails(open_as(0, "devices=mlx5_0"), -ENODEV, "this node has sim0, sim1, sim2");
	assert_fails(open_as(0, "devices=sim1 ports=2"), -ENETDOWN, "ports=2: sim1 has 1 usable");
	assert_fails(open_as(0, "devices=sim1 link_layer=roce"), -ENODEV, "link_layer");
	assert_int_equal(sim_get(&sim.contexts), 0);
}

DEFINE_TEST(a_fifth_device_is_no_trouble)
{
	for (int i = 0; i < 6; i++)
		sim_add_device(0, ROCE, 1);
	assert_string_equal(rails("adapters=9"), "sim0:1 sim1:1 sim2:1 sim3:1");
	assert_string_equal(rails("devices=sim5"), "sim5:1");
	assert_string_equal(rails("devices=sim4,sim5 adapters=2"), "sim4:1 sim5:1");
	assert_string_equal(rails("devices=sim4 adapters=2"), "sim4:1");
}

DEFINE_TEST(near_and_fast_adapters_come_first_and_ranks_take_turns)
{
	for (int i = 0; i < 4; i++) {
		struct sim_device *device = sim_add_device(0, IB, 1);

		sim_set_numa_node(device, i ? 1 : 2);
		if (i == 1)
			device->ports[0].attr.active_speed = 4;
	}
	assert_string_equal(rails_as(0, ""), "sim2:1");
	assert_string_equal(rails_as(1, ""), "sim3:1");
	assert_string_equal(rails_as(2, ""), "sim2:1");
	assert_string_equal(rails("adapters=3"), "sim1:1 sim2:1 sim3:1");
	assert_string_equal(rails("adapters=4 numa_distance=20"), "sim1:1 sim2:1 sim3:1");
	assert_fails(open_as(0, "numa_distance=10"), -ENODEV, "numa_distance=10: sim0 is at 30");
}

DEFINE_TEST(gids_are_ranked_on_the_right_port)
{
	struct sim_port *port = &sim_add_device(0, ROCE, 2)->ports[1];

	sim_set_gid(port, 0, "fe80::1", IBV_GID_TYPE_ROCE_V1);
	sim_set_gid(port, 1, "fe80::1", IBV_GID_TYPE_ROCE_V2);
	sim_set_gid(port, 3, "::ffff:10.9.9.9", IBV_GID_TYPE_ROCE_V1);
	sim_set_gid(port, 4, "2001:db8::1", IBV_GID_TYPE_ROCE_V2);
	port->pkeys[2] = 0x8123;
	assert_ok(open_as(0, "port=2"));
	assert_int_equal(port_of(solo, 0).gid_index, 4);
	sim_set_gid(port, 6, "::ffff:10.9.9.9", IBV_GID_TYPE_ROCE_V2);
	assert_ok(open_as(0, "port=2"));
	assert_int_equal(port_of(solo, 0).gid_index, 6);
	assert_ok(open_as(0, "gid_type=roce-v1"));
	assert_int_equal(port_of(solo, 0).gid_index, 3);
	assert_ok(open_as(0, "gid_index=1 pkey=0x123"));
	assert_int_equal(port_of(solo, 0).gid_index, 1);
	assert_int_equal(port_of(solo, 0).pkey_index, 2);
	assert_fails(open_as(0, "gid_index=2"), -ENODEV, "gid_index=2: no such GID");
	assert_fails(open_as(0, "pkey=0x77"), -ENODEV, "pkey=0x77");
}

DEFINE_TEST(the_kernel_cm_is_held_to_the_chosen_roce_version)
{
	struct world *world = world_create(2, 2, "gid_type=roce-v1");

	sim_set_gid(sim_add_device(0, ROCE, 1)->ports, 3, "::ffff:10.9.9.9", IBV_GID_TYPE_ROCE_V1);
	world_open(world);
	world_start(world);
	exchange(&world->rank[0], &world->rank[1]);
	assert_int_equal(sim_get(&sim.roce_v1_requests), 1);
}

DEFINE_TEST(reserved_fields_must_be_zero)
{
	struct cep_job_hooks hooks = { .size = sizeof(hooks), .reserved = 1 };
	struct cep_job_channel channel = sim_channel(0);
	struct world *world = world_create(1, 1, "");

	add_nodes(1, false);
	world_open(world);
	channel.reserved = 1;
	assert_fails(cep_job_set_hooks(world->rank->job, &hooks), -EINVAL, "reserved");
	assert_fails(cep_job_set_channel(world->rank->job, &channel), -EINVAL, "reserved");
}

DEFINE_TEST(rails_pair_by_subnet_and_all_carry_data)
{
	struct world *world = world_create(2, 1, "adapters=2 qps_per_port=2");
	struct rank *a = &world->rank[0], *b = &world->rank[1];

	add_nodes(2, false);
	add_nodes(2, false);
	add_settings(b, "devices=sim1,sim0");
	world_open(world);
	world_start(world);
	send_messages(a, 1, 8);
	receive_messages(b, 8);

	assert_int_equal(sim_get(&sim.qps[IBV_QPT_RC]), 8);
	for (unsigned int i = 0; i < 4; i++) {
		assert_int_equal(qp_of(a, 1, i).sends, 2);
		assert_string_equal(qp_of(a, 1, i).qp->context->device->name,
				    qp_of(b, 0, i).qp->context->device->name);
	}
}

DEFINE_TEST(ports_of_different_subnets_do_not_pair)
{
	struct world *world = world_create(2, 1, "");

	sim_add_device(0, IB, 1);
	sim_set_gid(&sim_add_device(1, IB, 1)->ports[0], 0, "fec0::1", IBV_GID_TYPE_IB);
	world_open(world);
	world_start(world);
	assert_fails(try_send(world->rank, 1, 0), -EHOSTUNREACH,
		     "rank 1: no address of ours (fe80::1) can reach one of its own (fec0::1)");
}

static int service_level(void *context, uint64_t peer, unsigned int port)
{
	return !context && !port && peer == 1 ? 9 : -1;
}

static int sl_of(struct rank *rank, uint64_t peer)
{
	return sim_qp_attr(qp_of(rank, peer, 0).qp).ah_attr.sl;
}

DEFINE_TEST(the_service_level_comes_from_hook_or_sa)
{
	struct cep_job_hooks hooks = { .size = sizeof(hooks), .service_level = service_level };
	struct world *world = world_create(6, 2, "sl=sa");
	struct rank *rank = world->rank;

	for (int node = 0; node < 3; node++)
		sim_add_device(node, IB, 1);
	add_settings(&rank[1], "sl=4");
	world_open(world);
	assert_ok(cep_job_set_hooks(rank->job, &hooks));
	world_start(world);
	for (int peer = 1; peer < 4; peer++)
		exchange(rank, &rank[peer]);
	exchange(&rank[1], &rank[2]);

	assert_int_equal(sl_of(rank, 1), 9);
	assert_int_equal(sl_of(&rank[1], 0), 9);
	assert_int_equal(sl_of(rank, 3), 2);
	assert_int_equal(sl_of(&rank[3], 0), 2);
	assert_int_equal(sl_of(&rank[1], 2), 4);
	if (!strcmp(method, "cm"))
		return;
	assert_int_equal(sim_get(&sim.sa_queries), 2);
	sim_set(&sim.sa_silent, true);
	assert_fails(try_send(rank, 4, 0), -ETIMEDOUT, "rank 4: sl=sa: the subnet administrator");
}

#define SOLO_TEST(f) { #f, f, test_setup, ports_teardown, NULL }

SUITE(ports,
	SOLO_TEST(a_wrong_setting_is_named),
	SOLO_TEST(variables_work_and_options_override_them),
	SOLO_TEST(a_search_passes_over_what_a_name_may_not),
	SOLO_TEST(a_fifth_device_is_no_trouble),
	SOLO_TEST(near_and_fast_adapters_come_first_and_ranks_take_turns),
	SOLO_TEST(gids_are_ranked_on_the_right_port),
	TEST(the_kernel_cm_is_held_to_the_chosen_roce_version),
	TEST(reserved_fields_must_be_zero),
	EACH_METHOD(rails_pair_by_subnet_and_all_carry_data),
	TEST(ports_of_different_subnets_do_not_pair),
	EACH_METHOD(the_service_level_comes_from_hook_or_sa))
