// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A ready-made host. One instance of the modules serves them all, each as another device. */
#include "internal.h"

#define IPV4_SUBNET	0x0a000000
#define IPV6_SUBNET	0xfd00000000000000ULL

void shim_node_new_device(struct shim_node *node)
{
	struct shim_device *device = shim_device_create(node->link, SHIM_GUID(node->number),
							node->netdev ? 1 : SHIM_PORTS);

	device->ib.coredev.rdma_net.net = node->net;
	device->ports[0].netdev = node->netdev;
	for (u32 i = 0; i < SHIM_PORTS && !node->netdev; i++)
		device->ports[i].lid = SHIM_PORTS * node->number + i;
	device->owner = node;
	node->device = device;
}

void shim_node_init(struct shim_node *node, enum cep_link link, u32 number)
{
	*node = (struct shim_node){ .net = &init_net, .link = link, .number = number };
	if (link >= CEP_LINK_ROCE_V1) {
		node->net = shim_net_create(NULL);
		node->netdev = shim_netdev_create(node->net);
		node->ipv4 = shim_ipv4(IPV4_SUBNET + number);
		node->ipv6 = shim_ipv6(IPV6_SUBNET, number);
		shim_address_add(node->netdev, node->ipv4, 96 + 8);
		shim_address_add(node->netdev, node->ipv6, 64);
	}
	shim_node_new_device(node);
}

void shim_node_unplug(struct shim_node *node)
{
	shim_device_unregister(node->device);
	node->device = NULL;
}

void shim_node_exit(struct shim_node *node)
{
	if (node->device)
		shim_node_unplug(node);
	if (!node->netdev)
		return;
	shim_netdev_destroy(node->netdev);
	put_net(node->net);
}

struct cep_path shim_node_path(const struct shim_node *from, const struct shim_node *to, u32 port)
{
	struct in6_addr sgid = from->ipv4, dgid = to->ipv4;
	struct cep_path path = { .device = ib_cep_device_id(&from->device->ib), .port = port };

	if (!from->netdev) {
		sgid = shim_ipv6(SHIM_SUBNET_PREFIX, SHIM_GUID(from->number) + port);
		dgid = shim_ipv6(SHIM_SUBNET_PREFIX, SHIM_GUID(to->number) + port);
		path.slid = SHIM_PORTS * from->number + port - 1;
		path.dlid = SHIM_PORTS * to->number + port - 1;
	}
	memcpy(path.sgid, &sgid, sizeof(path.sgid));
	memcpy(path.dgid, &dgid, sizeof(path.dgid));
	return path;
}
