// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What happens to the hosts: devices, addresses and routes change, and the operator meddles. */
#include "fuzz.h"

#define VLAN		5
#define VLAN_SUBNET	0x0b000000

static void choose_quirks(struct shim_device *device, struct input *in)
{
	u8 quirks = next_byte(in);

	quirks &= next_byte(in);
	device->ah_us = quirks & 1 ? 200 : 0;
	device->ib.attrs.max_ah = quirks & 2 ? 4 : 0;
	device->ah_limit = quirks & 2 ? 2 : 0;
	if (quirks & 4)
		device->ib.ops.driver_id = RDMA_DRIVER_MLX4;
	if (quirks & 8)
		device->ib.attrs.device_cap_flags = 0;
	for (u32 i = 0; i < device->ib.phys_port_cnt; i++) {
		device->ports[i].send_us = quirks & 16 ? 30 : 0;
		device->ports[i].mtu = quirks & 32 ? IB_MTU_1024 : IB_MTU_4096;
		if (quirks & 64)
			device->port_data[i + 1].immutable.core_cap_flags |= RDMA_CORE_CAP_IB_GRH_REQUIRED;
		if (!world.roce)
			device->ports[i].pkeys[1] = quirks & 128 ? 0x0001 : 0x8001;
	}
	/* Such a port cannot answer a packet without a GRH, which a real one never receives. */
	world.damaged |= quirks & 64 && !world.roce;
	if (world.roce)
		device->ports[0].netdev->mtu = quirks & 32 ? 1500 : 4200;
}

void host_plug(struct host *host, struct input *in)
{
	struct shim_node *node = &host->node;

	if (!node->device)
		shim_node_new_device(node);
	choose_quirks(node->device, in);
	for (int i = 0; i < QPS; i++)
		host->qps[i] = shim_qp_create(node->device, FIRST_QPN + i,
					      host->consumers[CONSUMER_PROGRAM].process);
	shim_device_register(node->device);
	for (u32 i = 0; i < node->device->ib.phys_port_cnt; i++)
		world.damaged |= !(node->device->ports[i].capabilities & IB_PORT_CM_SUP) &&
				 shim_faults.alloc.hits;
	for (int i = 0; i < SHIM_PORTS; i++)
		host->paths[i] = shim_node_path(node, &host->peer->node, world.roce ? 1 : i + 1);
	host->plugged = true;
}

void host_unplug(struct host *host)
{
	u64 began;

	if (!host->plugged)
		return;
	host->plugged = false;
	wait_var_event(host, !host->device_users);
	endpoints_destroy(&host->consumers[CONSUMER_IB_CM]);
	for (int i = 0; i < QPS; i++)
		shim_qp_destroy(host->qps[i]);
	began = ++world.ticks;
	shim_node_unplug(&host->node);
	check_removal(host, host->paths[0].device, began);
}

void host_mend(struct host *host)
{
	struct shim_device *device = host->node.device;

	for (u32 i = 0; i < device->ib.phys_port_cnt; i++) {
		if (device->ports[i].state == IB_PORT_ACTIVE)
			continue;
		device->ports[i].state = IB_PORT_ACTIVE;
		shim_port_event(&device->ports[i], IB_EVENT_PORT_ACTIVE);
	}
	if (!world.roce)
		return;
	host->node.netdev->silent = false;
	shim_neighbours_flush(host->node.netdev);
}

static void toggle_vlan(struct host *host)
{
	struct shim_node *node = &host->node;

	if (host->vlan) {
		shim_netdev_destroy(host->vlan);
		host->vlan = NULL;
		return;
	}
	host->vlan = shim_vlan_create(node->net, node->netdev, VLAN);
	shim_address_add(host->vlan, shim_ipv4(VLAN_SUBNET + node->number), 96 + 8);
}

static void change_ip(struct host *host, struct input *in)
{
	struct shim_node *node = &host->node, *peer = &host->peer->node;
	struct net_device *netdev = node->netdev;
	bool ipv6 = one_in(in, 4);

	switch (below(in, 8)) {
	case 0:
		shim_address_del(netdev, ipv6 ? node->ipv6 : node->ipv4);
		shim_sleep(one_of(in, 0, 100, 50 * MS));
		if (one_in(in, 4))
			world.damaged = true;
		else
			shim_address_add(netdev, ipv6 ? node->ipv6 : node->ipv4, ipv6 ? 64 : 96 + 8);
		break;
	case 1:
		shim_netdev_change_mac(netdev);
		break;
	case 2:
		toggle_vlan(host);
		if (!host->vlan != !host->peer->vlan)
			toggle_vlan(host->peer);
		break;
	case 3:
		shim_route_add(netdev, shim_ipv4(0), 96, &peer->ipv4);
		break;
	case 4:
		shim_route_del(netdev, node->ipv4, 96 + 8);
		world.damaged = true;
		break;
	case 5:
		shim_neighbour_set(netdev, ipv6 ? peer->ipv6 : peer->ipv4,
				   one_in(in, 2) ? NULL : netdev->dev_addr);
		break;
	case 6:
		netdev->silent = !netdev->silent;
		shim_neighbours_flush(peer->netdev);
		break;
	default:
		shim_netdev_notify(netdev, NETDEV_BONDING_FAILOVER);
	}
}

static void change_subnet(struct shim_port *port, struct input *in)
{
	u32 slot = one_of(in, 1, 2);
	union ib_gid gid;

	switch (below(in, 6)) {
	case 0:
		swap(port->pkeys[0], port->pkeys[slot]);
		shim_port_event(port, IB_EVENT_PKEY_CHANGE);
		break;
	case 1:
		shim_port_set_lid(port, port->lid ^ 0x100);
		world.damaged = true;
		break;
	case 2:
		port->sa_silent = !port->sa_silent;
		shim_port_event(port, IB_EVENT_SM_CHANGE);
		break;
	case 3:
		port->sa_absent = !port->sa_absent;
		shim_port_event(port, IB_EVENT_CLIENT_REREGISTER);
		break;
	case 4:
		if (!rdma_query_gid(&port->device->ib, port->num, 0, &gid))
			shim_gid_set(port, 0, one_in(in, 3) ? NULL : &gid);
		world.damaged |= !port->gids[0];
		break;
	default:
		shim_port_event(port, IB_EVENT_DEVICE_FATAL);
	}
}

static void reconfigure(struct host *host, struct input *in)
{
	struct shim_device *device = host->node.device;
	u8 choice = below(in, 12);
	struct shim_port *port;

	if (!host->plugged) {
		host_plug(host, in);
		return;
	}
	port = &device->ports[!world.roce && one_in(in, 4)];
	if (choice == 11) {
		shim_reboot();
	} else if (choice >= 9) {
		host_unplug(host);
		if (!one_in(in, 4))
			host_plug(host, in);
	} else if (choice == 8) {
		port->state = port->state == IB_PORT_ACTIVE ? IB_PORT_DOWN : IB_PORT_ACTIVE;
		shim_port_event(port, port->state == IB_PORT_ACTIVE ? IB_EVENT_PORT_ACTIVE :
								      IB_EVENT_PORT_ERR);
	} else if (choice == 7) {
		/* Another QP gets the number. */
		u32 i = below(in, QPS);

		shim_qp_destroy(host->qps[i]);
		host->qps[i] = shim_qp_create(device, FIRST_QPN + i,
					      host->consumers[CONSUMER_PROGRAM].process);
	} else if (world.roce) {
		change_ip(host, in);
	} else {
		change_subnet(port, in);
	}
}

/* One change at a time, as under the RTNL. */
void step_reconfigure(struct input *in)
{
	if (world.reconfiguring)
		return;
	world.reconfiguring = true;
	reconfigure(pick_host(in), in);
	world.reconfiguring = false;
}

void step_fault(struct input *in)
{
	static void *const faults[] = {
		&shim_faults.alloc, &shim_faults.alloc, &shim_faults.alloc, &shim_faults.uaccess,
		&shim_faults.create_ah, &shim_faults.post_send, &shim_faults.send_completion,
	};
	struct shim_fault *fault = faults[below(in, ARRAY_SIZE(faults))];

	fault->countdown = 1 + below(in, 16);
	fault->per_mille = one_of(in, 0, 0, 30, 200);
}

void step_parameter(struct input *in)
{
	static const struct {
		const char *name;
		u32 unit;
	} parameters[] = {
		{ "cm_retries", 1 }, { "connect_timeout_us", 10 * MS }, { "sidr_timeout_us", 10 * MS },
		{ "turnaround_min_us", MS }, { "turnaround_max_us", MS },
		{ "request_expiry_us", 10 * MS }, { "peer_wait_max_us", 10 * MS },
		{ "timewait_max_us", MS }, { "resend_min_us", MS }, { "window", 1 }, { "backlog", 1 },
		{ "max_user_ceps", 1 }, { "max_kernel_orphans", 1 }, { "early_resend", 1 },
		{ "reuse_qp", 1 },
	};
	u32 i = below(in, ARRAY_SIZE(parameters));

	shim_set_number(parameters[i].name, parameters[i].unit * one_of(in, 1, 1, 0, 1));
}
