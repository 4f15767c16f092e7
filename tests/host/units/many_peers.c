// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Thousands of RoCE peers, each met once. */
#include "lab.h"

#define PEERS		600

static struct ib_cep *ceps[PEERS];

static struct in6_addr address_of(u32 peer)
{
	return shim_ipv4(0x0a010000 + peer);
}

/* The peer's interface answers ARP for them all. Its adapter is not told, since GIDs are few. */
static void open_peers(void)
{
	struct shim_port *port = lab.peer.netdev->port;

	lab.peer.netdev->port = NULL;
	for (u32 i = 0; i < PEERS; i++)
		shim_address_add(lab.peer.netdev, address_of(i), 128);
	lab.peer.netdev->port = port;
	lab.answer = peer_accepts;
}

static struct cep_path path_to(u32 peer)
{
	struct cep_path path = lab_path();
	struct in6_addr ip = address_of(peer);

	memcpy(path.dgid, &ip, sizeof(ip));
	return path;
}

static void connect_to_all(void)
{
	for (u32 i = 0; i < PEERS; i++)
		ceps[i] = lab_connect_by(NULL, path_to(i), SERVICE);
}

static void confirm_all(void)
{
	for (u32 i = 0; i < PEERS; i++) {
		lab_event(ceps[i], CEP_EVENT_REPLY);
		expect(!ib_cep_confirm(ceps[i], NULL, 0));
	}
	shim_sleep(500 * MS);
}

UNIT(requests_wait_for_their_neighbours)
{
	lab_open(CEP_LINK_ROCE_V2);
	open_peers();
	lab.peer.netdev->silent = true;
	connect_to_all();
	shim_sleep(2500 * MS);
	expect_equal(lab_counters()->sent[CEP_MSG_REQ], 0);
	lab.peer.netdev->silent = false;
	confirm_all();
	expect_equal(lab_count(CEP_MSG_REQ), PEERS);
	expect_equal(lab_count(CEP_MSG_RTU), PEERS);
	lab_close();
}

UNIT(peer_that_is_met_once_soon_holds_no_handle)
{
	size_t busy;

	lab_open(CEP_LINK_ROCE_V2);
	open_peers();
	connect_to_all();
	confirm_all();
	expect_equal(lab.node.device->ahs, PEERS);
	busy = shim_totals.allocated;
	shim_sleep(2 * SECONDS);
	expect_equal(lab.node.device->ahs, 0);
	expect(busy - shim_totals.allocated > PEERS * 400);

	lab_destroy(ceps[0]);
	shim_sleep(MS);
	expect_equal(lab_count(CEP_MSG_DREQ), 1);
	lab_close();
}

UNIT(slow_and_scarce_handles_cause_no_resend)
{
	lab_prepare(CEP_LINK_ROCE_V2);
	lab.node.device->ah_us = 200;
	lab.node.device->ah_limit = 256;
	lab.node.device->ib.attrs.max_ah = 256;
	lab_start();
	open_peers();
	connect_to_all();
	confirm_all();
	expect_equal(lab_count(CEP_MSG_REQ), PEERS);
	expect_equal(lab.node.device->slow_atomic_ahs, 0);
	lab_close();
}

UNIT(full_neighbour_table_is_waited_out)
{
	struct cep_event event;

	lab_open(CEP_LINK_ROCE_V2);
	open_peers();
	shim_settings.neighbours_max = PEERS / 2;
	for (u32 i = 0; i < PEERS; i++)
		ceps[i] = lab_start_resolve(lab_toward_ip(address_of(i), 7000));
	for (u32 i = 0; i < PEERS; i++)
		expect_equal(ib_cep_await(ceps[i], CEP_EVENT_RESOLVED, &event), 0);
	expect(shim_now > 30 * SECONDS && shim_now < 32 * SECONDS);
	expect(shim_totals.neighbour_scans < 12 * PEERS / 2);
	lab_close();
}

UNIT(full_neighbour_table_is_named)
{
	struct cep_resolve_param param = lab_toward_ip(address_of(1), 7000);

	lab_open(CEP_LINK_ROCE_V2);
	open_peers();
	shim_settings.neighbours_max = 1;
	expect(!lab_resolve(lab_toward_ip(address_of(0), 7000)).status);
	param.timeout_us = SECONDS;
	expect_equal(lab_resolve(param).status, -EXFULL);
	expect_equal(lab_event(lab_connect_by(NULL, path_to(2), SERVICE), CEP_EVENT_FAILED).status,
		     -EXFULL);
	expect(lab_failure(CEP_CAUSE_NEIGHBOURS_FULL).flags & CEP_ENTRY_NEIGHBOURS_FULL);
	lab_close();
}

static void churn(u32 round)
{
	struct net_device *vlan = shim_vlan_create(lab.node.net, lab.node.netdev, 5);

	shim_address_add(vlan, shim_ipv4(0x0b000001), 120);
	shim_neighbour_set(vlan, shim_ipv4(0x0b000002), lab.peer.netdev->dev_addr);
	shim_neighbour_set(lab.node.netdev, shim_ipv4(0x0a020000 + round), NULL);
	shim_netdev_destroy(vlan);
	shim_sleep(100 * MS);
}

UNIT(churn_of_others_drops_no_handle)
{
	struct cep_path routed;
	struct in6_addr beyond = shim_ipv4(0x0c000001);

	lab_open(CEP_LINK_ROCE_V2);
	routed = lab_path();
	memcpy(routed.dgid, &beyond, sizeof(beyond));
	shim_route_add(lab.node.netdev, beyond, 120, &lab.peer.ipv4);
	for (u32 round = 0; round < 20; round++) {
		lab_establish(NULL, lab_path());
		lab_establish(NULL, routed);
		churn(round);
	}
	expect_equal(lab_port().address_handles_made, 2);

	/* The router's own change is heard. */
	shim_neighbour_set(lab.node.netdev, lab.peer.ipv4, (u8[ETH_ALEN]) { 2, 1, 1, 1, 1, 1 });
	lab_connect_by(NULL, routed, SERVICE);
	shim_sleep(MS);
	expect_equal(lab_last(CEP_MSG_REQ)->packet.dmac[5], 1);
	lab_close();
}

UNIT(lone_connection_follows_its_router)
{
	struct in6_addr beyond = shim_ipv4(0x0c000001);
	struct cep_conn_param conn = { .qpn = 77 };
	struct cep_event event;
	struct ib_cep *cep;

	lab_open(CEP_LINK_ROCE_V2);
	shim_route_add(lab.node.netdev, beyond, 120, &lab.peer.ipv4);
	lab.answer = peer_accepts;
	cep = lab_start_resolve(lab_toward_ip(beyond, 7000));
	expect_equal(ib_cep_await(cep, CEP_EVENT_RESOLVED, &event), 0);
	expect_equal(ib_cep_connect(cep, &conn, NULL, 0), 0);
	expect_equal(ib_cep_await(cep, CEP_EVENT_REPLY, &event), 0);
	lab.answer = NULL;

	shim_neighbour_set(lab.node.netdev, lab.peer.ipv4, (u8[ETH_ALEN]) { 2, 1, 1, 1, 1, 0x99 });
	expect_equal(ib_cep_confirm(cep, NULL, 0), 0);
	shim_sleep(MS);
	expect_equal(lab_last(CEP_MSG_RTU)->packet.dmac[5], 0x99);
	lab_close();
}
