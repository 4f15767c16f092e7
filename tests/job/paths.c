// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The choice of a path for each pair, on nodes that are not one clean interface. */
#include <errno.h>

#include "fabric/filter.h"
#include "harness.h"

#define IB IBV_LINK_LAYER_INFINIBAND
#define ROCE IBV_LINK_LAYER_ETHERNET
#define V1 IBV_GID_TYPE_ROCE_V1
#define V2 IBV_GID_TYPE_ROCE_V2
/* The first choice has to be right: there is no time to try another. */
#define FIRST_TIME "resend=60s connect_timeout=60min"

static struct sim_port *add_port(int node, int link_layer)
{
	return sim_add_device(node, link_layer, 1)->ports;
}

/* Puts the address on the node's VLAN 100, as GID 1. */
static struct sim_netdev *add_vlan(struct sim_port *port, const char *address)
{
	port->netdevs[1] = (struct sim_netdev){ .name = "eth0.100", .vlan = 100, .mtu = 9000 };
	sim_set_gid(port, 1, address, V2)->netdev = 1;
	return &port->netdevs[1];
}

/* Two nodes, with 10.0.0.N untagged and 172.16.0.N on a VLAN. */
static void add_vlan_nodes(struct sim_port *ports[2])
{
	ports[0] = add_port(0, ROCE);
	ports[1] = add_port(1, ROCE);
	add_vlan(ports[0], "172.16.0.1");
	add_vlan(ports[1], "172.16.0.2");
}

static struct ibv_qp_attr attr_of(struct rank *from, struct rank *to, unsigned int index)
{
	return sim_qp_attr(qp_of(from, to->number, index).qp);
}

/* Connects, and returns "our address > theirs" as the two QPs have it. */
static const char *path_between(struct rank *from, struct rank *to)
{
	static char text[128];
	struct ibv_qp_attr forth, back;

	exchange(from, to);
	exchange(to, from);
	forth = attr_of(from, to, 0);
	back = attr_of(to, from, 0);
	snprintf(text, sizeof(text), "%s > %s", gid_text(&back.ah_attr.grh.dgid),
		 gid_text(&forth.ah_attr.grh.dgid));
	return text;
}

static const char *adapter_between(struct rank *from, struct rank *to)
{
	exchange(from, to);
	return qp_of(from, to->number, 0).qp->context->device->name;
}

DEFINE_TEST(each_pair_takes_the_best_network_that_both_have)
{
	static const char * const addresses[][3] = {
		{ "10.0.0.1", "2001:db8::1", "fe80::1" },
		{ "fe80::2", "2001:db8::2", "10.0.0.2" },
		{ "fe80::3", "2001:db8::3" },
		{ "fe80::4" },
		{ "10.7.0.5", "2001:db8::5" },
	};
	struct rank *rank;

	for (int node = 0; node < 5; node++) {
		struct sim_port *port = add_port(node, ROCE);

		for (int i = 0; i < 3 && addresses[node][i]; i++)
			sim_set_gid(port, i, addresses[node][i], V2);
	}
	rank = ranks_start(5, 1, FIRST_TIME);
	assert_string_equal(path_between(&rank[0], &rank[1]), "10.0.0.1 > 10.0.0.2");
	assert_string_equal(path_between(&rank[0], &rank[2]), "2001:db8::1 > 2001:db8::3");
	assert_string_equal(path_between(&rank[3], &rank[0]), "fe80::4 > fe80::1");
	assert_string_equal(path_between(&rank[0], &rank[4]), "2001:db8::1 > 2001:db8::5");
	assert_int_equal(sim_get(&sim.unroutable), 0);
	assert_fails(try_send(&rank[3], 4, 0), -EHOSTUNREACH,
		     "rank 4: no address of ours (fe80::4) can reach one of its own (10.7.0.5, 2001:db8::5)");
}

DEFINE_TEST(either_end_makes_the_same_choice)
{
	struct sim_port *a = add_port(0, ROCE), *b = add_port(1, ROCE);
	struct rank *rank;

	sim_set_gid(a, 1, "10.5.0.1", V2);
	sim_set_gid(b, 0, "10.5.0.2", V2);
	sim_set_gid(b, 1, "10.0.0.2", V2);
	rank = ranks_start(2, 1, FIRST_TIME);
	assert_string_equal(path_between(&rank[0], &rank[1]), "10.0.0.1 > 10.0.0.2");
	disconnect(&rank[0], &rank[1]);
	assert_string_equal(path_between(&rank[1], &rank[0]), "10.0.0.2 > 10.0.0.1");
}

DEFINE_TEST(subnets_are_routed_if_they_can_be_and_else_link_local_serves)
{
	struct sim_port *a = add_port(0, ROCE), *b = add_port(1, ROCE);
	struct rank *rank;

	sim_set_gid(b, 0, "10.9.0.2", V2);
	sim_set_gid(a, 1, "fe80::1", V2);
	sim_set_gid(b, 1, "fe80::2", V2);
	sim_set(&sim.routers, true);
	rank = ranks_start(2, 1, "");
	assert_string_equal(path_between(&rank[0], &rank[1]), "10.0.0.1 > 10.9.0.2");
	disconnect(&rank[0], &rank[1]);
	world_finalize(rank->world);
	sim_set(&sim.routers, false);
	rank = ranks_start(2, 1, "");
	assert_string_equal(path_between(&rank[0], &rank[1]), "fe80::1 > fe80::2");
	assert_true(sim_get(&sim.unroutable));
}

DEFINE_TEST(a_fast_routed_fabric_beats_a_slow_shared_subnet)
{
	struct rank *rank;

	for (int node = 0; node < 2; node++) {
		add_port(node, ROCE)->attr.active_speed = 1;
		sim_set_gid(add_port(node, ROCE), 0, node ? "10.8.2.1" : "10.8.1.1", V2);
	}
	sim_set(&sim.routers, true);
	rank = ranks_start(2, 1, FIRST_TIME);
	assert_string_equal(path_between(&rank[0], &rank[1]), "10.8.1.1 > 10.8.2.1");
}

DEFINE_TEST(a_path_that_carries_nothing_gives_way_and_is_remembered)
{
	struct sim_port *ports[2];
	struct rank *rank;

	add_vlan_nodes(ports);
	ports[0]->netdevs->drops = true;
	rank = ranks_start(4, 2, "");
	assert_string_equal(path_between(&rank[0], &rank[2]), "172.16.0.1 > 172.16.0.2");
	assert_true(sim_get(&sim.unroutable));
	assert_string_equal(path_between(&rank[0], &rank[3]), "172.16.0.1 > 172.16.0.2");
	assert_int_equal(sim_get(&sim.lost_requests), !strcmp(method, "cm"));

	/* Both at once. */
	send_messages(&rank[1], 3, 5);
	send_messages(&rank[3], 1, 5);
	receive_messages(&rank[1], 5);
	receive_messages(&rank[3], 5);
}

DEFINE_TEST(xrc_follows_to_the_path_that_works)
{
	struct sim_port *ports[2];
	struct rank *rank;

	add_nodes(2, true);
	for (int node = 0; node < 2; node++) {
		ports[node] = sim_device(node, 0)->ports;
		add_vlan(ports[node], node ? "172.16.0.2" : "172.16.0.1");
	}
	ports[0]->netdevs->drops = true;
	rank = ranks_start(8, 4, "xrc=on xrc_dir=/tmp");
	for (int peer = 4; peer < 8; peer++)
		send_messages(rank, peer, 3);
	for (int peer = 4; peer < 8; peer++)
		receive_messages(&rank[peer], 3);
	assert_true(sim_get(&sim.unroutable));
	eventually(sim_get(&sim.qps[IBV_QPT_XRC_SEND]) == 1);
}

DEFINE_TEST(a_peer_that_is_only_slow_keeps_the_best_path)
{
	struct sim_port *ports[2];
	struct rank *rank;

	add_vlan_nodes(ports);
	rank = ranks_start(2, 1, "resend=50ms");
	sim_hold();
	assert_ok(cep_job_connect(rank->job, 1));
	/* Long enough for the VLAN to be probed, and its probes even arrive first. */
	eventually(sim_get(&sim.held) > 10);
	sim_release(true);
	assert_string_equal(path_between(&rank[0], &rank[1]), "10.0.0.1 > 10.0.0.2");
}

DEFINE_TEST(a_failure_names_the_addresses_tried)
{
	struct sim_port *ports[2];
	struct rank *rank;
	struct seen seen;

	add_vlan_nodes(ports);
	ports[1]->netdevs[0].drops = true;
	ports[1]->netdevs[1].vlan = 200;
	rank = ranks_start(2, 1, "connect_timeout=1s");
	assert_ok(cep_job_connect(rank->job, 1));
	seen = await(rank, CEP_JOB_EVENT_FAILED);
	assert_contains(seen.message,
			"rank 1: no answer within 1000 ms; tried 10.0.0.1 (eth0) to 10.0.0.2, ");
	assert_contains(seen.message, "172.16.0.1 (eth0.100) to 172.16.0.2 [No route to host]");
	assert_contains(seen.message, "10.0.0.1 (eth0) to 172.16.0.2 [Network is unreachable]");
}

DEFINE_TEST(a_broken_connection_names_its_path)
{
	struct rank *rank = world_launch(2, 1, "")->rank;

	exchange(&rank[0], &rank[1]);
	sim_fault(0, SIM_SILENT);
	send_messages(&rank[1], 0, 1);
	assert_contains(await(&rank[1], CEP_JOB_EVENT_FAILED).message,
			"; the path was 10.0.0.2 (eth0) to 10.0.0.1");
}

DEFINE_TEST(the_mtu_is_that_of_the_chosen_interfaces)
{
	struct sim_port *ports[2];
	struct rank *rank;

	add_vlan_nodes(ports);
	ports[0]->netdevs[1].mtu = 1500;
	rank = ranks_start(2, 1, "network=eth0.100");
	assert_int_equal(port_of(&rank[0], 0).mtu, IBV_MTU_1024);
	assert_int_equal(port_of(&rank[1], 0).mtu, IBV_MTU_2048);
	for (int caller = 0; caller < 2; caller++) {
		exchange(&rank[caller], &rank[!caller]);
		assert_int_equal(attr_of(&rank[0], &rank[1], 0).path_mtu, IBV_MTU_1024);
		disconnect(&rank[0], &rank[1]);
	}
	rank = world_create(1, 1, "network=eth0.100 mtu=2048")->rank;
	assert_fails(rank_open(rank), -EINVAL, "mtu=2048: too large for 172.16.0.1 (eth0.100)");
}

DEFINE_TEST(link_local_addresses_pair_within_their_vlan)
{
	struct sim_port *a = add_port(0, ROCE), *b = add_port(1, ROCE);
	struct rank *rank;

	/* A VLAN has the MAC address of its parent, and so the same link-local one. */
	sim_set_gid(a, 0, "fe80::1", V2);
	add_vlan(a, "fe80::1");
	sim_set_gid(b, 0, "fe80::2", V2);
	add_vlan(b, "fe80::2");
	b->netdevs[0].hidden = true;
	rank = ranks_start(2, 1, FIRST_TIME);
	assert_string_equal(path_between(&rank[1], &rank[0]), "fe80::2 > fe80::1");
	assert_int_equal(attr_of(&rank[0], &rank[1], 0).ah_attr.grh.sgid_index, 1);
	assert_int_equal(sim_get(&sim.unroutable), 0);
}

DEFINE_TEST(an_address_that_both_nodes_have_is_passed_over)
{
	struct sim_port *a = add_port(0, ROCE), *b = add_port(1, ROCE);
	struct rank *rank;

	sim_set_gid(b, 0, "10.0.0.1", V2);
	sim_set_gid(a, 1, "2001:db8::1", V2);
	sim_set_gid(b, 1, "2001:db8::2", V2);
	rank = ranks_start(2, 1, FIRST_TIME);
	assert_string_equal(path_between(&rank[0], &rank[1]), "2001:db8::1 > 2001:db8::2");
}

DEFINE_TEST(lasting_addresses_and_roce_v2_come_first_but_v1_serves)
{
	struct sim_port *a = add_port(0, ROCE), *b = add_port(1, ROCE);
	struct rank *rank;

	sim_set_gid(a, 0, "2001:db8::dead", V2)->transient = true;
	sim_set_gid(a, 1, "10.0.0.1", V1);
	sim_set_gid(a, 2, "2001:db8::1", V2);
	sim_set_gid(b, 0, "10.0.0.2", V1);
	sim_set_gid(b, 1, "2001:db8::2", V2);
	sim_set_gid(add_port(2, ROCE), 0, "10.0.0.3", V1);
	rank = ranks_start(3, 1, FIRST_TIME);
	assert_string_equal(path_between(&rank[0], &rank[1]), "2001:db8::1 > 2001:db8::2");
	assert_string_equal(path_between(&rank[0], &rank[2]), "10.0.0.1 > 10.0.0.3");
}

DEFINE_TEST(ranks_on_separate_rails_meet_on_one)
{
	struct rank *rank;
	long pinned;

	add_nodes(2, false);
	add_nodes(2, false);
	rank = ranks_start(4, 2, FIRST_TIME);
	pinned = sim_get(&sim.pinned);
	assert_string_equal(adapter_between(&rank[0], &rank[2]), "sim0");
	assert_string_equal(adapter_between(&rank[1], &rank[3]), "sim1");
	assert_int_equal(sim_get(&sim.pinned), pinned);

	/* Mixed pairs use the lower rank's, which spreads them. */
	assert_string_equal(adapter_between(&rank[0], &rank[1]), "sim0");
	assert_string_equal(adapter_between(&rank[3], &rank[0]), "sim0");
	assert_string_equal(adapter_between(&rank[2], &rank[1]), "sim1");
	assert_true(sim_get(&sim.pinned) > pinned);
	assert_int_equal(sim_get(&sim.unroutable), 0);
}

DEFINE_TEST(unlike_nodes_find_the_adapter_that_they_share)
{
	struct sim_port *shared;
	struct rank *rank;

	add_port(0, IB);
	for (int i = 0; i < 6; i++)
		shared = add_port(0, ROCE);
	sim_set_gid(shared, 0, "192.0.2.1", V2);
	sim_set_gid(add_port(1, ROCE), 0, "192.0.2.2", V2);
	shared->switch_id = sim_device(1, 0)->ports->switch_id;
	rank = ranks_start(2, 1, FIRST_TIME);
	assert_string_equal(path_between(&rank[1], &rank[0]), "192.0.2.2 > 192.0.2.1");
	assert_int_equal(sim_get(&sim.unroutable), 0);
}

DEFINE_TEST(infiniband_fabrics_with_one_prefix_are_told_apart)
{
	struct rank *rank;

	for (int node = 0; node < 2; node++)
		for (int i = 0; i < 2; i++)
			add_port(node, IB)->switch_id = i;
	rank = ranks_start(4, 2, "");
	assert_string_equal(adapter_between(&rank[0], &rank[3]), "sim0");
	assert_true(sim_get(&sim.unroutable));
	world_finalize(rank->world);
	rank = ranks_start(4, 2, "sl=sa");
	assert_string_equal(adapter_between(&rank[1], &rank[2]), "sim1");
	assert_int_equal(attr_of(&rank[1], &rank[2], 0).ah_attr.sl, 2);
}

DEFINE_TEST(a_dead_rail_is_left_out_and_the_peer_sees_no_failure)
{
	struct rank *rank;

	add_nodes(2, false);
	add_nodes(2, false);
	sim_device(1, 1)->ports->netdevs->drops = true;
	rank = ranks_start(2, 1, "adapters=2 qps_per_port=2 verbose=quiet");
	assert_string_equal(path_between(&rank[0], &rank[1]), "10.0.0.1 > 10.0.0.2");
	assert_true(sim_get(&sim.unroutable));
	eventually(sim_get(&sim.qps[IBV_QPT_RC]) == 4);
	assert_quiet(&rank[1]);
}

DEFINE_TEST(wiring_only_has_standby_ports_if_it_asks)
{
	add_nodes(1, false);
	add_nodes(1, false);
	for (int standby = 0; standby < 2; standby++) {
		struct world *world = world_create(2, 2, "");
		struct rank *rank = world->rank;

		for (int i = 0; i < 2; i++)
			rank[i].options.flags = CEP_JOB_WIRING_ONLY |
						(standby ? CEP_JOB_STANDBY_PORTS : 0);
		world_open(world);
		world_start(world);
		assert_int_equal(info_of(&rank[1]).ports, 1 + standby);
		assert_ok(cep_job_connect(rank->job, 1));
		await(&rank[1], CEP_JOB_EVENT_CONNECTED);
		assert_int_equal(qp_of(&rank[1], 0, 0).port, standby);
		assert_int_equal(port_of(&rank[1], standby).flags & CEP_JOB_PORT_STANDBY,
				 standby ? CEP_JOB_PORT_STANDBY : 0);
	}
}

DEFINE_TEST(an_address_may_come_back_at_another_index)
{
	struct sim_port *port;
	struct rank *rank;

	add_nodes(2, false);
	port = sim_device(1, 0)->ports;
	rank = ranks_start(4, 2, "gid_index=0");
	exchange(&rank[0], &rank[2]);
	exchange(&rank[3], &rank[1]);
	sim_remove_gid(port, 0);
	/* Requests from and to it are made while it is gone. */
	send_messages(&rank[2], 1, 1);
	send_messages(&rank[0], 3, 1);
	usleep(100000);
	assert_quiet(&rank[1]);
	sim_set_gid(port, 5, "10.0.0.2", V2);
	receive_messages(&rank[1], 1);
	receive_messages(&rank[3], 1);
	assert_int_equal(attr_of(&rank[2], &rank[1], 0).ah_attr.grh.sgid_index, 5);
	assert_int_equal(attr_of(&rank[3], &rank[0], 0).ah_attr.grh.sgid_index, 5);
}

DEFINE_TEST(a_lost_address_gives_way_to_another)
{
	struct sim_port *ports[2];
	struct rank *rank;

	add_vlan_nodes(ports);
	rank = ranks_start(4, 2, "");
	sim_remove_gid(ports[1], 0);
	assert_string_equal(path_between(&rank[0], &rank[2]), "172.16.0.1 > 172.16.0.2");
	assert_string_equal(path_between(&rank[3], &rank[1]), "172.16.0.2 > 172.16.0.1");
	assert_string_equal(path_between(&rank[2], &rank[2]), "172.16.0.2 > 172.16.0.2");
}

DEFINE_TEST(a_renumbered_rank_can_still_connect)
{
	struct rank *rank = world_launch(2, 1, "")->rank;

	sim_set_gid(sim_device(1, 0)->ports, 0, "10.0.0.77", V2);
	/* The table of addresses is read again after a second. */
	usleep(1100000);
	assert_string_equal(path_between(&rank[1], &rank[0]), "10.0.0.77 > 10.0.0.1");
}

DEFINE_TEST(a_datagram_qp_outlives_a_send_from_a_lost_address)
{
	struct rank *rank = world_launch(2, 1, "")->rank;

	/* Between the library's look at the address and the adapter's. */
	sim_set(&sim.fail_datagrams, 1);
	exchange(&rank[0], &rank[1]);
	assert_int_equal(sim_get(&sim.qp_errors), 1);
}

DEFINE_TEST(only_the_addresses_of_our_namespace_count)
{
	struct sim_port *port = add_port(0, ROCE);
	struct rank *rank = world_create(1, 1, "")->rank;
	struct cep_job_port chosen;

	port->netdevs->hidden = true;
	assert_fails(rank_open(rank), -ENODEV,
		     "network namespace has any of its addresses: 10.0.0.1");
	port->netdevs->hidden = false;
	port->gids[0].foreign = true;
	assert_fails(rank_open(rank), -ENODEV, "network namespace");
	sim_set_gid(port, 4, "2001:db8::50", V2);
	assert_ok(rank_open(rank));
	chosen = port_of(rank, 0);
	assert_string_equal(gid_text(&chosen.gid), "2001:db8::50");
}

DEFINE_TEST(the_network_setting_takes_any_ordinary_spelling)
{
	static const char * const cases[][2] = {
		{ "eth0", "10.0.0.1" }, { "eth0:1", "10.0.0.1" }, { "eth9,eth0", "10.0.0.1" },
		{ "eth0.100", "172.16.5.1" }, { "eth0.100@eth0", "172.16.5.1" },
		{ "eth*.100", "172.16.5.1" }, { "eth0.100,eth0", "172.16.5.1" },
		{ "^eth0", "172.16.5.1" }, { "!10.0.0.0/8", "172.16.5.1" },
		{ "172.16.5.0/24", "172.16.5.1" }, { "172.16.5.99/24", "172.16.5.1" },
		{ "172.16.0.0/255.240.0.0", "172.16.5.1" }, { "172.16/16", "172.16.5.1" },
		{ "172.16.*.*", "172.16.5.1" }, { "172.16.5.", "172.16.5.1" },
		{ "172.16.5.0", "172.16.5.1" }, { "172.16.5.200", "172.16.5.1" },
		{ "::ffff:172.16.0.0/112", "172.16.5.1" }, { "0.0.0.0/0,^eth0", "172.16.5.1" },
		{ "2001:DB8::/32", "2001:db8::1" }, { "[2001:db8::]/64", "2001:db8::1" },
		{ "2001:db8::7", "2001:db8::1" }, { "::/0", "2001:db8::1" },
		{ "fe80::%eth0.100/64", "fe80::1" }, { "fe80::/10", "fe80::1" },
	};
	static const char * const malformed[] = {
		"10.0.0.0/33", "10.0.0.0/", "10.0.0.256", "1.2.3.4.5", "10.0.0.0/255.0.255.0",
		"2001:db8::/129", "2001:db8:::1", "eth0/24", "^", "10.0.0.0/-1", "fe80::1%",
	};
	struct sim_port *port = add_port(0, ROCE);
	struct rank *rank = world_create(1, 1, "")->rank;
	struct cep_job_port chosen;

	add_vlan(port, "172.16.5.1");
	sim_set_gid(port, 2, "2001:db8::1", V2);
	sim_set_gid(port, 3, "fe80::1", V2)->netdev = 1;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		snprintf(rank->settings, sizeof(rank->settings), "network=%s", cases[i][0]);
		assert_ok(rank_open(rank));
		chosen = port_of(rank, 0);
		if (strcmp(gid_text(&chosen.gid), cases[i][1]) != 0)
			fail_msg("%s chose %s", rank->settings, gid_text(&chosen.gid));
		step_finalize(rank);
	}
	for (size_t i = 0; i < ARRAY_SIZE(malformed); i++) {
		snprintf(rank->settings, sizeof(rank->settings), "network=eth0,%s", malformed[i]);
		assert_fails(rank_open(rank), -EINVAL, "is neither an interface nor a subnet");
		assert_contains(cep_job_last_error(), malformed[i]);
	}
	snprintf(rank->settings, sizeof(rank->settings), "network=eth7");
	assert_fails(rank_open(rank), -ENODEV,
		     "network=eth7: it has only 10.0.0.1 (eth0), 172.16.5.1 (eth0.100), ");
}

DEFINE_TEST(the_network_setting_orders_paths_and_picks_adapters)
{
	struct sim_port *ports[2];
	struct rank *rank;

	add_vlan_nodes(ports);
	for (int node = 0; node < 2; node++) {
		add_port(node, IB);
		add_port(node, IB)->netdevs->ipoib_address = node ? "192.168.9.2" : "192.168.9.1";
	}
	rank = ranks_start(2, 1, "network=eth0.100,eth0");
	assert_string_equal(path_between(&rank[0], &rank[1]), "172.16.0.1 > 172.16.0.2");
	rank = ranks_start(2, 1, "network=ib2");
	assert_string_equal(adapter_between(&rank[0], &rank[1]), "sim1");
	rank = ranks_start(2, 1, "network=192.168.9.0/24");
	assert_string_equal(adapter_between(&rank[0], &rank[1]), "sim2");
	rank = ranks_start(2, 1, "network=^eth*,^ib2");
	assert_string_equal(adapter_between(&rank[0], &rank[1]), "sim2");
}

DEFINE_TEST(the_sites_traffic_class_applies_unless_one_is_set)
{
	static const struct {
		const char *settings;
		int class;
	} cases[] = {
		{ "", 104 },
		{ "gid_type=v1", 104 },
		{ "traffic_class=0", 0 },
		{ "traffic_class=8", 8 },
	};

	for (int node = 0; node < 2; node++) {
		struct sim_port *port = add_port(node, ROCE);

		port->default_tos = 104;
		sim_set_gid(port, 1, node ? "10.0.0.2" : "10.0.0.1", V1);
	}
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct rank *rank = ranks_start(2, 1, cases[i].settings);

		exchange(&rank[0], &rank[1]);
		assert_int_equal(attr_of(&rank[0], &rank[1], 0).ah_attr.grh.traffic_class,
				 cases[i].class);
		assert_int_equal(attr_of(&rank[1], &rank[0], 0).ah_attr.grh.traffic_class,
				 cases[i].class);
	}
}

DEFINE_TEST(a_vlan_gives_the_traffic_class_its_priority)
{
	struct sim_port *ports[2];
	struct rank *rank;

	add_vlan_nodes(ports);
	for (int node = 0; node < 2; node++) {
		ports[node]->default_tos = 104;
		ports[node]->netdevs[1].vlan_priority[2] = 3;
	}
	rank = ranks_start(2, 1, "network=eth0.100");
	exchange(&rank[0], &rank[1]);
	assert_int_equal(attr_of(&rank[0], &rank[1], 0).ah_attr.sl, 3);
	assert_int_equal(attr_of(&rank[1], &rank[0], 0).ah_attr.sl, 3);
}

SUITE(paths,
	EACH_METHOD(each_pair_takes_the_best_network_that_both_have),
	TEST(either_end_makes_the_same_choice),
	EACH_METHOD(subnets_are_routed_if_they_can_be_and_else_link_local_serves),
	TEST(a_fast_routed_fabric_beats_a_slow_shared_subnet),
	EACH_METHOD(a_path_that_carries_nothing_gives_way_and_is_remembered),
	EACH_METHOD(xrc_follows_to_the_path_that_works),
	EACH_METHOD(a_peer_that_is_only_slow_keeps_the_best_path),
	WITH_METHOD(a_failure_names_the_addresses_tried, "cm"),
	TEST(a_broken_connection_names_its_path),
	EACH_METHOD(the_mtu_is_that_of_the_chosen_interfaces),
	EACH_METHOD(link_local_addresses_pair_within_their_vlan),
	TEST(an_address_that_both_nodes_have_is_passed_over),
	EACH_METHOD(lasting_addresses_and_roce_v2_come_first_but_v1_serves),
	EACH_METHOD(ranks_on_separate_rails_meet_on_one),
	TEST(unlike_nodes_find_the_adapter_that_they_share),
	EACH_METHOD(infiniband_fabrics_with_one_prefix_are_told_apart),
	EACH_METHOD(a_dead_rail_is_left_out_and_the_peer_sees_no_failure),
	TEST(wiring_only_has_standby_ports_if_it_asks),
	EACH_METHOD(an_address_may_come_back_at_another_index),
	EACH_METHOD(a_lost_address_gives_way_to_another),
	WITH_METHOD(a_renumbered_rank_can_still_connect, "ud"),
	WITH_METHOD(a_datagram_qp_outlives_a_send_from_a_lost_address, "ud"),
	TEST(only_the_addresses_of_our_namespace_count),
	TEST(the_network_setting_takes_any_ordinary_spelling),
	TEST(the_network_setting_orders_paths_and_picks_adapters),
	EACH_METHOD(the_sites_traffic_class_applies_unless_one_is_set),
	WITH_METHOD(a_vlan_gives_the_traffic_class_its_priority, "ud"))
