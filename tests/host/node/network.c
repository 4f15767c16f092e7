// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The node's interfaces, their adapters, which resemble soft-RoCE, and its end of the wire. */
#include <stdio.h>

#include "node.h"

#define INTERFACES	2
#define ETHERNET_MTU	1500
#define MAX_READS	128

static struct net_device *interfaces[INTERFACES];
static int nr_interfaces;
/* Holds the other stations, so that they answer neighbour discovery. */
static struct net *outside;

static void transmit(struct shim_port *from, const struct shim_packet *packet)
{
	if (shim_destination(packet)) {
		shim_deliver(packet, 0);
		return;
	}
	printf("packet");
	print_bytes(from->netdev->dev_addr, ETH_ALEN);
	print_bytes(packet->dmac, ETH_ALEN);
	print_bytes(&packet->sgid, sizeof(packet->sgid));
	print_bytes(&packet->dgid, sizeof(packet->dgid));
	print_bytes(packet->mad, sizeof(packet->mad));
	putchar('\n');
}

int do_packet(void)
{
	struct shim_packet packet = {
		.source_qpn = 1,
		.remote_qpn = 1,
		.pkey = IB_DEFAULT_PKEY_FULL,
		.vlan = SHIM_NO_VLAN,
		.gid_type = IB_GID_TYPE_ROCE_UDP_ENCAP,
		.hop_limit = IPDEFTTL,
		.global = true,
	};

	bytes(packet.dmac, ETH_ALEN);
	bytes(&packet.sgid, sizeof(packet.sgid));
	bytes(&packet.dgid, sizeof(packet.dgid));
	packet.length = bytes(packet.mad, sizeof(packet.mad));
	shim_deliver(&packet, 0);
	return 0;
}

static struct net_device *add_netdev(struct net *net)
{
	struct net_device *netdev = shim_netdev_create(net);
	struct in6_addr ip;

	netdev->mtu = ETHERNET_MTU;
	bytes(netdev->dev_addr, ETH_ALEN);
	bytes(&ip, sizeof(ip));
	shim_address_add(netdev, ip, 96 + 24);
	bytes(&ip, sizeof(ip));
	shim_address_add(netdev, ip, 64);
	return netdev;
}

int do_interface(void)
{
	WARN_ON(nr_interfaces == INTERFACES);
	interfaces[nr_interfaces++] = add_netdev(&init_net);
	return 0;
}

int do_station(void)
{
	add_netdev(outside);
	return 0;
}

int do_plug(void)
{
	struct net_device *netdev = interfaces[number() % INTERFACES];
	u64 guid = SHIM_GUID(get_unaligned_be32(netdev->dev_addr + 2));
	struct shim_device *device = shim_device_create(CEP_LINK_ROCE_V2, guid, 1);

	device->port_data[1].immutable.core_cap_flags &= ~RDMA_CORE_CAP_PROT_ROCE;
	device->ib.attrs.max_qp_rd_atom = MAX_READS;
	device->ib.attrs.max_qp_init_rd_atom = MAX_READS;
	device->ports[0].netdev = netdev;
	shim_device_register(device);
	strscpy(device->ib.name, word(), sizeof(device->ib.name));
	return 0;
}

int do_unplug(void)
{
	shim_device_unregister(interfaces[number() % INTERFACES]->port->device);
	return 0;
}

struct shim_device *network_device(u32 id)
{
	for (int i = 0; i < nr_interfaces; i++)
		if (interfaces[i]->port && ib_cep_device_id(&interfaces[i]->port->device->ib) == id)
			return interfaces[i]->port->device;
	shim_fail("there is no device %u", id);
}

void network_init(void)
{
	outside = shim_net_create(NULL);
	shim_transmit = transmit;
}

void network_exit(void)
{
	for (int i = 0; i < nr_interfaces; i++) {
		if (interfaces[i]->port)
			shim_device_unregister(interfaces[i]->port->device);
		shim_netdev_destroy(interfaces[i]);
	}
	while (!list_is_singular(&outside->netdevs))
		shim_netdev_destroy(list_last_entry(&outside->netdevs, struct net_device, node));
	put_net(outside);
}
