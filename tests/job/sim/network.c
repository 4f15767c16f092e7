// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Simulated interfaces and addresses, and which ports reach each other. */
#include <arpa/inet.h>
#include <errno.h>
#include <infiniband/cep.h>

#include "fabric/netdev.h"
#include "internal.h"

#define ROCE_HEADERS_SIZE 96

static bool is_roce(const struct sim_port *port)
{
	return port->attr.link_layer == IBV_LINK_LAYER_ETHERNET;
}

static bool in_use(const struct sim_gid *gid)
{
	return gid->gid.global.interface_id;
}

struct sim_gid *sim_set_gid(struct sim_port *port, int index, const char *text,
			    enum ibv_gid_type type)
{
	LOCKED();
	struct sim_gid *gid = &port->gids[index];
	uint8_t ip[4];

	*gid = (struct sim_gid){ .type = type };
	if (inet_pton(AF_INET, text, ip) == 1)
		gid->gid = gid_from_ipv4(ip);
	else if (inet_pton(AF_INET6, text, gid->gid.raw) != 1)
		abort();
	gid->prefix_len = gid_is_ipv4(&gid->gid) ? IPV4_PREFIX_BITS + 24 : 64;
	return gid;
}

void sim_remove_gid(struct sim_port *port, int index)
{
	LOCKED();

	port->gids[index] = (struct sim_gid){};
}

/* Interface numbers are unique among all nodes, and far from any that the host has. */
uint32_t sim_ifindex(const struct sim_device *device, int port, int netdev)
{
	return 100000 + (sim_device_index(device) * SIM_PORTS + port) * SIM_NETDEVS + netdev;
}

bool sim_gid_entry(const struct sim_device *device, int port, int index,
		   struct ibv_gid_entry *entry)
{
	const struct sim_port *owner = &device->ports[port];
	const struct sim_gid *gid = &owner->gids[index];

	*entry = (struct ibv_gid_entry){ gid->gid, index, port + 1, gid->type, 0 };
	if (is_roce(owner))
		entry->ndev_ifindex = gid->host_ifindex ?: sim_ifindex(device, port, gid->netdev);
	return in_use(gid);
}

static union ibv_gid ipoib_ip(const struct sim_netdev *netdev)
{
	return gid_from_ipv4(&(in_addr_t){ inet_addr(netdev->ipoib_address) });
}

uint16_t sim_ipoib_pkey(const struct sim_port *port, const struct sim_netdev *netdev)
{
	return netdev->pkey ?: port->pkeys[0];
}

const struct sim_netdev *sim_find_ipoib(const void *ip, const struct sim_port **port)
{
	for (int i = 0; i < sim_device_count() * SIM_PORTS; i++) {
		*port = &sim_device_by_index(i / SIM_PORTS)->ports[i % SIM_PORTS];
		for (const struct sim_netdev *netdev = (*port)->netdevs;
		     netdev < (*port)->netdevs + SIM_NETDEVS; netdev++)
			if (netdev->ipoib_address && !memcmp(ipoib_ip(netdev).raw, ip, 16))
				return netdev;
	}
	return NULL;
}

static void list_port(struct netdevs *list, const struct sim_device *device, int number)
{
	const struct sim_port *port = &device->ports[number];

	for (int i = 0; i < SIM_NETDEVS; i++) {
		const struct sim_netdev *from = &port->netdevs[i];
		struct netdev *dev = &list->devs[list->dev_count];

		if (!*from->name || from->hidden)
			continue;
		*dev = (struct netdev){
			.ifindex = sim_ifindex(device, number, i),
			.mtu = from->mtu,
			.vlan = from->vlan,
			.ipoib = !is_roce(port),
			.pkey = sim_ipoib_pkey(port, from),
		};
		if (from->ipoib_address)
			list->ips[list->ip_count++] = (struct netdev_ip){
				ipoib_ip(from), dev->ifindex, IPV4_PREFIX_BITS + 24, false,
			};
		if (dev->ipoib)
			dev->default_gid = port->gids[0].gid;
		memcpy(dev->name, from->name, sizeof(dev->name));
		memcpy(dev->vlan_priority, from->vlan_priority, sizeof(dev->vlan_priority));
		list->dev_count++;
	}
	for (const struct sim_gid *gid = port->gids; gid < port->gids + SIM_GIDS; gid++)
		if (in_use(gid) && is_roce(port) && !gid->foreign)
			list->ips[list->ip_count++] = (struct netdev_ip){
				gid->gid, sim_ifindex(device, number, gid->netdev), gid->prefix_len,
				gid->transient,
			};
}

/* The job's thread belongs to no node, so this lists the interfaces of all. */
int netdevs_read(struct netdevs *list)
{
	LOCKED();
	size_t ports = (size_t)sim_device_count() * SIM_PORTS + 1;

	*list = (struct netdevs){
		.devs = calloc(ports * SIM_NETDEVS, sizeof(*list->devs)),
		.ips = calloc(ports * (SIM_GIDS + SIM_NETDEVS), sizeof(*list->ips)),
	};
	assert(list->devs && list->ips);
	for (int i = 0; i < sim_device_count(); i++)
		for (int port = 0; port < sim_device_by_index(i)->limits.phys_port_cnt; port++)
			list_port(list, sim_device_by_index(i), port);
	return 0;
}

uint64_t host_id(void)
{
	return sim_node;
}

int cep_default_traffic_class(const struct cep_addr *local)
{
	return sim_device_by_index((int)local->device - 1)->ports[local->port - 1].default_tos;
}

int sim_find_gid(const struct sim_port *port, const void *raw, int type, int netdev)
{
	for (int i = 0; i < SIM_GIDS; i++)
		if (!memcmp(port->gids[i].gid.raw, raw, 16) && (int)port->gids[i].type == type &&
		    (netdev < 0 || port->gids[i].netdev == netdev))
			return i;
	return -1;
}

static bool on_link(const struct sim_gid *from, const union ibv_gid *to)
{
	return gid_common_bits(&from->gid, to) >= from->prefix_len;
}

static bool hop_ethernet(const struct sim_end *from, const union ibv_gid *dgid, struct sim_end *to)
{
	const struct sim_port *here = sim_port_of(from), *there = sim_port_of(to);
	const struct sim_gid *source = &here->gids[from->gid_index];
	const struct sim_netdev *out = &here->netdevs[source->netdev];

	for (int i = 0; i < SIM_NETDEVS; i++) {
		const struct sim_netdev *in = &there->netdevs[i];
		bool neighbour = here->switch_id == there->switch_id && in->vlan == out->vlan;

		to->gid_index = sim_find_gid(there, dgid, source->type, i);
		if (to->gid_index < 0 || (on_link(source, dgid) && !neighbour))
			continue;
		to->arrives = (here == there || (!out->drops && !in->drops));
		to->mtu = MIN(out->mtu, in->mtu) - ROCE_HEADERS_SIZE;
		return true;
	}
	return false;
}

static bool hop_infiniband(const struct sim_end *from, const struct ibv_ah_attr *ah,
			   struct sim_end *to)
{
	const struct sim_port *here = sim_port_of(from), *there = sim_port_of(to);

	if (here->switch_id != there->switch_id || there->attr.lid != ah->dlid)
		return false;
	/* The virtual functions of an adapter share its LID, and are told apart by GID. */
	to->gid_index = ah->is_global ? sim_find_gid(there, &ah->grh.dgid, IBV_GID_TYPE_IB, -1) : 0;
	to->arrives = ah->is_global ? to->gid_index >= 0 :
				      !(there->attr.flags & IBV_QPF_GRH_REQUIRED);
	to->mtu = 4096;
	return true;
}

static bool find_target(const struct sim_end *from, const struct ibv_ah_attr *ah, bool own_node,
			struct sim_end *to)
{
	bool roce = is_roce(sim_port_of(from));

	for (int i = 0; i < sim_device_count() * SIM_PORTS; i++) {
		*to = (struct sim_end){ .device = sim_device_by_index(i / SIM_PORTS),
					.port = i % SIM_PORTS };
		if (to->port < to->device->limits.phys_port_cnt &&
		    is_roce(sim_port_of(to)) == roce &&
		    (to->device->node == from->device->node) == own_node &&
		    (roce ? hop_ethernet(from, &ah->grh.dgid, to) : hop_infiniband(from, ah, to)))
			return true;
	}
	*to = (struct sim_end){};
	return false;
}

int sim_route(struct sim_device *device, const struct ibv_ah_attr *ah, struct sim_end *to)
{
	struct sim_end from = { .device = device,
				.port = ah->port_num - 1,
				.gid_index = ah->grh.sgid_index };
	const struct sim_port *port = sim_port_of(&from);
	const struct sim_gid *source = &port->gids[from.gid_index];

	*to = (struct sim_end){};
	if (!ah->is_global && (is_roce(port) || port->attr.flags & IBV_QPF_GRH_REQUIRED))
		return -EINVAL;
	if (!in_use(source))
		return -ENODATA;
	if (is_roce(port) && !on_link(source, &ah->grh.dgid) && !sim.routers)
		return -ENETUNREACH;
	if (find_target(&from, ah, true, to) || find_target(&from, ah, false, to))
		return 0;
	return is_roce(port) && on_link(source, &ah->grh.dgid) ? -ETIMEDOUT : 0;
}

bool sim_pkeys_match(uint16_t a, uint16_t b)
{
	return !((a ^ b) & 0x7fff) && (a | b) & 0x8000;
}
