// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The cache of address handles, and what else a destination holds of its port. */
#include "lab.h"

#define VLAN		5
#define VLAN_SUBNET	0x0b000000

static void connect_to_lid(u32 lid)
{
	struct cep_path path = lab_path();
	u32 before = lab.nr_sent;

	path.dlid = lid;
	lab_connect_by(NULL, path, SERVICE);
	shim_sleep(10);
	expect(lab.nr_sent == before + 1 && lab_last(CEP_MSG_REQ)->packet.dlid == lid);
}

UNIT(ah_is_shared_by_destination_and_class)
{
	struct cep_path path;

	lab_open(CEP_LINK_INFINIBAND);
	path = lab_path();
	for (int i = 0; i < 10; i++)
		lab_establish(NULL, path);
	expect_equal(lab.node.device->ahs_made, 1);
	path.sl = 1;
	lab_establish(NULL, path);
	lab_establish(NULL, path);
	expect_equal(lab.node.device->ahs_made, 2);
	expect_equal(lab_last(CEP_MSG_RTU)->packet.sl, 1);

	shim_sleep(25 * SECONDS);
	expect_equal(lab.node.device->ahs, 2);
	shim_sleep(20 * SECONDS);
	expect_equal(lab.node.device->ahs, 0);
	lab_close();
}

UNIT(ah_goes_when_its_port_changes)
{
	static const enum ib_event_type changes[] = {
		IB_EVENT_PORT_ACTIVE, IB_EVENT_LID_CHANGE, IB_EVENT_PKEY_CHANGE, IB_EVENT_SM_CHANGE,
		IB_EVENT_CLIENT_REREGISTER, IB_EVENT_GID_CHANGE,
	};

	lab_open(CEP_LINK_INFINIBAND);
	for (int i = 0; i < ARRAY_SIZE(changes); i++) {
		lab_establish(NULL, lab_path());
		shim_port_event(&lab.node.device->ports[1], changes[i]);
		shim_sleep(10 * MS);
		expect_equal(lab.node.device->ahs, 1);
		shim_port_event(&lab.node.device->ports[0], changes[i]);
		shim_sleep(10 * MS);
		expect_equal(lab.node.device->ahs, 0);
	}
	lab_close();
}

UNIT(ah_cache_keeps_to_a_quarter)
{
	lab_prepare(CEP_LINK_INFINIBAND);
	lab.node.device->ib.attrs.max_ah = 80;
	lab_start();
	for (u32 lid = 100; lid < 200; lid++)
		connect_to_lid(lid);
	expect_equal(lab.node.device->ahs, 80 / 4 / SHIM_PORTS);
	lab_close();
}

/* Programs have taken all but a few, which max_ah does not tell. */
UNIT(ah_cache_recovers_from_exhaustion)
{
	lab_open(CEP_LINK_INFINIBAND);
	lab.node.device->ah_limit = 5;
	for (u32 lid = 100; lid < 200; lid++)
		connect_to_lid(lid);
	expect(shim_faults.create_ah.chances > lab.node.device->ahs_made);
	expect_equal(lab_counters()->dropped[CEP_DROP_NO_ROUTE], 0);
	lab_close();
}

UNIT(ah_follows_the_neighbour)
{
	struct ib_cep *cep;

	lab_open(CEP_LINK_ROCE_V2);
	cep = lab_establish(NULL, lab_path());
	shim_netdev_change_mac(lab.peer.netdev);
	shim_neighbour_set(lab.node.netdev, lab.peer.ipv4, lab.peer.netdev->dev_addr);
	lab_destroy(cep);
	shim_sleep(MS);
	expect(!memcmp(lab_last(CEP_MSG_DREQ)->packet.dmac, lab.peer.netdev->dev_addr, ETH_ALEN));
	lab_close();
}

UNIT(ah_overtaken_by_the_neighbour_is_made_again)
{
	lab_open(CEP_LINK_ROCE_V2);
	lab.node.device->ah_us = 200;
	lab_connect(SERVICE);
	shim_sleep(100);
	expect_equal(lab.nr_sent, 0);
	shim_netdev_change_mac(lab.peer.netdev);
	shim_neighbour_set(lab.node.netdev, lab.peer.ipv4, lab.peer.netdev->dev_addr);
	shim_sleep(MS);
	expect(!memcmp(lab_last(CEP_MSG_REQ)->packet.dmac, lab.peer.netdev->dev_addr, ETH_ALEN));
	lab_close();
}

/* The entry changes several times while the address handle is being made. */
UNIT(neighbour_churn_starves_no_destination)
{
	lab_open(CEP_LINK_ROCE_V2);
	lab.node.device->ah_us = 200;
	lab_connect(SERVICE);
	for (int changes = 0; changes < 40; changes++) {
		shim_neighbour_set(lab.node.netdev, lab.peer.ipv4, NULL);
		shim_neighbour_set(lab.node.netdev, lab.peer.ipv4, lab.peer.netdev->dev_addr);
		shim_sleep(50);
	}
	expect_equal(lab.node.device->ahs_made, 1);
	expect_equal(lab_count(CEP_MSG_REQ), 1);
	lab_close();
}

struct container {
	struct net *net;
	struct net_device *vlan;
	struct ib_cep_channel *channel;
	struct cep_path path;
};

static struct container container_start(void)
{
	struct container container = { shim_net_create(NULL), .path = lab_path() };

	container.vlan = shim_vlan_create(container.net, lab.node.netdev, VLAN);
	shim_address_add(container.vlan, shim_ipv4(VLAN_SUBNET + 1), 96 + 8);
	shim_neighbour_set(container.vlan, shim_ipv4(VLAN_SUBNET + 2), lab.peer.netdev->dev_addr);
	container.channel = ib_cep_channel_open(&(struct ib_cep_channel_attr){ .net = container.net });
	container.path.sgid[12] = VLAN_SUBNET >> 24;
	container.path.dgid[12] = VLAN_SUBNET >> 24;
	return container;
}

static void container_stop(struct container *container)
{
	ib_cep_channel_close(container->channel);
	shim_netdev_destroy(container->vlan);
	put_net(container->net);
	shim_sleep(MS);
}

static bool lists_orphan(struct ib_cep_channel *channel)
{
	struct cep_entry entry;
	u64 cursor = 0;

	return !ib_cep_next_entry(channel, true, &cursor, &entry) && entry.flags & CEP_ENTRY_ORPHAN;
}

/* An entry that is still held keeps its slot, and the address would come back in another. */
UNIT(orphan_pins_no_gid_entry)
{
	u32 entries, dreqs;

	lab_open(CEP_LINK_ROCE_V2);
	lab_destroy(lab_establish(NULL, lab_path()));
	shim_sleep(MS);
	entries = lab.node.device->gid_entries;
	shim_address_del(lab.node.netdev, lab.node.ipv4);
	expect(lists_orphan(lab.channel));
	expect_equal(lab.node.device->gid_entries, entries - 2);

	dreqs = lab_count(CEP_MSG_DREQ);
	shim_address_add(lab.node.netdev, lab.node.ipv4, 96 + 8);
	shim_sleep(SECONDS);
	expect(lab_count(CEP_MSG_DREQ) > dreqs);
	lab_close();
}

/* The second has the first one's address, VLAN and interface index. */
UNIT(dead_namespace_is_not_its_successor)
{
	struct ib_cep_channel *host;
	struct container old, new;
	u32 dreqs;

	lab_open(CEP_LINK_ROCE_V2);
	host = ib_cep_channel_open(&(struct ib_cep_channel_attr){});
	old = container_start();
	lab_destroy(lab_establish(old.channel, old.path));
	shim_sleep(MS);
	expect(lists_orphan(old.channel));
	container_stop(&old);

	dreqs = lab_count(CEP_MSG_DREQ);
	new = container_start();
	shim_sleep(5 * SECONDS);
	expect(lists_orphan(host) && !lists_orphan(new.channel));
	expect_equal(lab_count(CEP_MSG_DREQ), dreqs);
	lab_destroy(lab_establish(new.channel, new.path));
	container_stop(&new);
	ib_cep_channel_close(host);
	lab_close();
}

static void unplug(void *done)
{
	shim_address_del(lab.node.netdev, lab.node.ipv4);
	shim_node_unplug(&lab.node);
	complete(done);
}

/* The address and the device both go while the adapter works on the QP. */
UNIT(gid_entry_outlasts_a_qp_change)
{
	DECLARE_COMPLETION_ONSTACK(done);
	struct ib_device *device;
	struct shim_qp *qp;
	struct ib_cep *cep;

	lab_open(CEP_LINK_ROCE_V2);
	cep = lab_establish(NULL, lab_path());
	shim_sleep(60 * SECONDS);
	device = ib_cep_get_device(cep);
	qp = shim_qp_create(lab.node.device, 77, NULL);
	lab.node.device->ah_us = 10 * SECONDS;
	shim_after(MS, unplug, &done);
	expect_equal(ib_cep_modify_qp(cep, &qp->ib, IB_QPS_RTR), 0);
	expect_equal(ib_cep_state(cep), CEP_STATE_IDLE);
	shim_qp_destroy(qp);
	ib_device_put(device);
	wait_for_completion(&done);
	lab_close();
}

UNIT(message_follows_a_moved_pkey)
{
	struct shim_port *port;
	struct ib_cep *cep;

	lab_open(CEP_LINK_INFINIBAND);
	cep = lab_establish(NULL, lab_path());
	port = &lab.node.device->ports[0];
	port->pkeys[0] = 0x8001;
	port->pkeys[2] = IB_DEFAULT_PKEY_FULL;
	shim_port_event(port, IB_EVENT_PKEY_CHANGE);
	lab_destroy(cep);
	shim_sleep(MS);
	expect_equal(lab_last(CEP_MSG_DREQ)->packet.pkey, IB_DEFAULT_PKEY_FULL);
	lab_close();
}

UNIT(unresolved_sender_is_parked_in_order_and_bounded)
{
	struct ib_cep *listener, *cep;
	struct cep_event event;
	u32 taken = 0;

	lab_open(CEP_LINK_ROCE_V2);
	shim_set_number("backlog", 4096);
	listener = lab_listen(NULL, 0);
	lab.peer.netdev->silent = true;
	for (u32 id = 1; id <= 2100; id++)
		peer_send(peer_req(id));
	expect(!lab_take_request(listener));
	shim_neighbour_set(lab.node.netdev, lab.peer.ipv4, lab.peer.netdev->dev_addr);
	shim_sleep(MS);
	while ((cep = lab_take_request(listener))) {
		ib_cep_describe(cep, &event);
		expect_equal(event.remote_id, ++taken);
	}
	expect_equal(taken, 2048);
	expect_equal(lab_counters()->dropped[CEP_DROP_NO_ROOM], 2100 - 2048);
	lab_close();
}

UNIT(silent_neighbour_stops_no_known_peer)
{
	struct ib_cep *cep;

	lab_open(CEP_LINK_ROCE_V2);
	cep = lab_establish(NULL, lab_path());
	lab.peer.netdev->silent = true;
	shim_neighbour_set(lab.node.netdev, lab.peer.ipv4, NULL);
	lab_destroy(cep);
	shim_sleep(SECONDS / 2);
	expect_equal(lab_count(CEP_MSG_DREQ), 0);
	shim_sleep(SECONDS);
	expect(!memcmp(lab_last(CEP_MSG_DREQ)->packet.dmac, lab.peer.netdev->dev_addr, ETH_ALEN));
	lab_close();
}

/* The failover takes the source from the destination on which the request is parked. */
UNIT(replayed_request_knows_its_next_hop)
{
	struct ib_cep *listener;
	struct cep_event event;

	lab_open(CEP_LINK_ROCE_V2);
	listener = lab_listen(NULL, 0);
	lab.peer.netdev->silent = true;
	peer_send(peer_req(1));
	shim_netdev_notify(lab.node.netdev, NETDEV_BONDING_FAILOVER);
	shim_neighbour_set(lab.node.netdev, lab.peer.ipv4, lab.peer.netdev->dev_addr);
	shim_sleep(MS);
	ib_cep_describe(lab_take_request(listener), &event);
	expect(!memcmp(event.path.out_dmac, lab.peer.netdev->dev_addr, ETH_ALEN));
	lab_close();
}
