// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Finds the port that a packet is for, by LID or by MAC address, and brings it there. */
#include "internal.h"

struct flight {
	struct shim_alarm arrival;
	struct shim_packet packet;
};

static void transmit_faithfully(struct shim_port *from, const struct shim_packet *packet)
{
	shim_deliver(packet, shim_settings.latency_us);
}

void (*shim_transmit)(struct shim_port *from, const struct shim_packet *packet) = transmit_faithfully;

/* Apart, since each grows at its end. */
static DEFINE_XARRAY(by_lid);
static DEFINE_XARRAY(by_mac);
static DEFINE_XARRAY(by_guid);

static u32 mac_index(const u8 *mac)
{
	return get_unaligned_be32(mac + 2);
}

static u64 guid_index(const struct shim_port *port)
{
	return be64_to_cpu(port->device->ib.node_guid) + port->num;
}

static void name(struct shim_port *port, void *entry)
{
	if (port->netdev) {
		xa_store(&by_mac, mac_index(port->netdev->dev_addr), entry, __GFP_NOFAIL);
		return;
	}
	xa_store(&by_guid, guid_index(port), entry, __GFP_NOFAIL);
	for (u32 bits = 0; bits < BIT(port->lmc); bits++)
		xa_store(&by_lid, port->lid + bits, entry, __GFP_NOFAIL);
}

void shim_fabric_attach(struct shim_port *port)
{
	name(port, port);
}

void shim_fabric_detach(struct shim_port *port)
{
	name(port, NULL);
}

struct shim_port *shim_port_by_lid(u32 lid)
{
	return xa_load(&by_lid, lid);
}

struct shim_port *shim_port_by_gid(const union ib_gid *gid)
{
	return xa_load(&by_guid, be64_to_cpu(gid->global.interface_id));
}

struct shim_port *shim_destination(const struct shim_packet *packet)
{
	return packet->dlid ? shim_port_by_lid(packet->dlid) :
			      xa_load(&by_mac, mac_index(packet->dmac));
}

static void arrive(struct shim_alarm *alarm)
{
	struct flight *flight = container_of(alarm, struct flight, arrival);
	struct shim_port *port = shim_destination(&flight->packet);

	if (port && port->state == IB_PORT_ACTIVE)
		shim_mad_receive(port, &flight->packet);
	kfree(flight);
}

void shim_deliver(const struct shim_packet *packet, u64 delay_us)
{
	struct flight *flight = shim_kmalloc(sizeof(*flight), __GFP_NOFAIL, SHIM_HERE);

	*flight = (struct flight){ { arrive }, *packet };
	shim_alarm_set(&flight->arrival, shim_now + delay_us);
}
