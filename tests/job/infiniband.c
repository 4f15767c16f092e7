// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* IPoIB's names and addresses, and what a job asks of the subnet administrator. */
#include <errno.h>

#include "harness.h"

/* Node N has 10.1.0.N+1 on ib0, 10.2.0.N+1 on ib0.8002, and no interface in partition 0x8003. */
static void add_partitioned_nodes(int nodes, bool xrc)
{
	static char addresses[RANKS_MAX][2][32];

	for (int node = 0; node < nodes; node++) {
		struct sim_device *device = sim_add_device(node, IBV_LINK_LAYER_INFINIBAND, 1);
		struct sim_port *port = device->ports;

		device->limits.device_cap_flags = xrc ? IBV_DEVICE_XRC : 0;
		port->pkeys[1] = 0x8003;
		port->pkeys[2] = 0x8002;
		port->netdevs[1] = (struct sim_netdev){ .name = "ib0.8002", .pkey = 0x8002 };
		for (int i = 0; i < 2; i++) {
			snprintf(addresses[node][i], sizeof(**addresses), "10.%d.0.%d", i + 1, node + 1);
			port->netdevs[i].ipoib_address = addresses[node][i];
		}
	}
}

static struct ibv_qp_attr connect_pair(const char *settings)
{
	struct rank *rank = ranks_start(2, 1, settings);

	exchange(&rank[0], &rank[1]);
	exchange(&rank[1], &rank[0]);
	return sim_qp_attr(qp_of(rank, 1, 0).qp);
}

static uint16_t rail_pkey(const char *settings)
{
	struct rank *rank = world_create(1, 1, settings)->rank;

	assert_ok(rank_open(rank));
	return port_of(rank, 0).pkey;
}

DEFINE_TEST(an_ipoib_interface_or_subnet_chooses_the_partition)
{
	add_partitioned_nodes(2, false);
	assert_int_equal(connect_pair("network=ib0.8002").pkey_index, 2);
	assert_int_equal(connect_pair("network=10.2.0.0/24,10.1.0.0/24").pkey_index, 2);
	assert_int_equal(connect_pair("network=ib0 pkey=0x8003").pkey_index, 1);
}

DEFINE_TEST(leaving_out_an_ipoib_interface_leaves_only_the_others)
{
	add_partitioned_nodes(1, false);
	assert_int_equal(rail_pkey("network=^ib0"), 0x8002);
	assert_int_equal(rail_pkey("network=^10.2.0.0/16"), 0xffff);
	assert_fails(rank_open(world_create(1, 1, "network=^ib*")->rank), -ENODEV,
		     "it has only fe80::1 (ib0, 10.1.0.1)");
}

DEFINE_TEST(peers_are_reached_by_lid_gid_or_ip)
{
	long by_cm = !strcmp(method, "cm");

	add_partitioned_nodes(2, false);
	assert_false(connect_pair("addressing=lid").ah_attr.is_global);
	assert_int_equal(sim_get(&sim.resolves_by_lid), by_cm);
	assert_true(connect_pair("addressing=gid").ah_attr.is_global);
	assert_int_equal(sim_get(&sim.resolves_by_gid), by_cm);
	assert_int_equal(connect_pair("addressing=ip network=10.2.0.0/24").pkey_index, 2);
	assert_int_equal(sim_get(&sim.resolves_by_ip), by_cm);
}

DEFINE_TEST(an_address_that_a_port_lacks_is_named)
{
	add_partitioned_nodes(1, false);
	assert_fails(rank_open(world_create(1, 1, "addressing=ip pkey=3")->rank), -ENODEV,
		     "addressing=ip: no IPoIB interface in partition 0x8003");
	sim_device(0, 0)->ports->attr.flags = IBV_QPF_GRH_REQUIRED;
	assert_fails(rank_open(world_create(1, 1, "addressing=lid")->rank), -ENODEV,
		     "addressing=lid: it can only be reached by its GID");
}

DEFINE_TEST(broken_ipoib_fails_only_a_job_that_goes_by_ip)
{
	struct rank *rank;

	add_partitioned_nodes(2, false);
	sim_device(1, 0)->ports->netdevs->drops = true;
	connect_pair("network=ib0");
	rank = ranks_start(2, 1, "network=ib0 addressing=ip connect_timeout=200ms");
	assert_ok(cep_job_connect(rank->job, 1));
	assert_contains(await(rank, CEP_JOB_EVENT_FAILED).message,
			"tried fe80::1 (ib0, 10.1.0.1) to fe80::1:1 [No route to host]");
}

DEFINE_TEST(a_node_asks_once_about_each_other_node)
{
	static const char *const settings[] = { "", "addressing=ip xrc=on xrc_dir=/tmp" };

	add_partitioned_nodes(3, true);
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		struct rank *rank = ranks_start(9, 3, settings[i]);

		for (int from = 0; from < 9; from++)
			for (int to = (from / 3 + 1) * 3; to < 9; to++)
				exchange(&rank[from], &rank[to]);
		assert_int_equal(sim_get(&sim.cm_path_queries), 3);
	}
	assert_true(sim_get(&sim.sidr_queries));
}

DEFINE_TEST(the_subnet_administrator_gets_the_connect_timeout)
{
	struct rank *rank;

	add_partitioned_nodes(2, false);
	connect_pair("sl=sa connect_timeout=50s");
	assert_in_range(sim_get(&sim.sa_patience_ms), 40000, 50001);

	sim_set(&sim.sa_silent, true);
	rank = ranks_start(2, 1, "sl=sa connect_timeout=200ms");
	assert_contains(cep_job_connect(rank->job, 1) ? cep_job_last_error() :
			await(rank, CEP_JOB_EVENT_FAILED).message, "the subnet administrator d");
	assert_in_range(sim_get(&sim.sa_patience_ms), 1, 201);
}

SUITE(infiniband,
	EACH_METHOD(an_ipoib_interface_or_subnet_chooses_the_partition),
	TEST(leaving_out_an_ipoib_interface_leaves_only_the_others),
	EACH_METHOD(peers_are_reached_by_lid_gid_or_ip),
	TEST(an_address_that_a_port_lacks_is_named),
	TEST(broken_ipoib_fails_only_a_job_that_goes_by_ip),
	TEST(a_node_asks_once_about_each_other_node),
	WITH_METHOD(the_subnet_administrator_gets_the_connect_timeout, "cm"),
	WITH_METHOD(the_subnet_administrator_gets_the_connect_timeout, "ud"))
