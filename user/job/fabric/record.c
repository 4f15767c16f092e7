// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "base/wire.h"
#include "fabric/gid.h"
#include "fabric/record.h"

_Static_assert(sizeof(struct record) < RECORD_SIZE_MAX, "every record must fit");

static void port_layout(struct wire *wire, struct record_port *port)
{
	wire_field(wire, &port->probe_qpn);
	wire_field(wire, &port->lid);
	wire_field(wire, &port->pkey);
	wire_field(wire, &port->rate);
	wire_field(wire, &port->physical);
	wire_field(wire, &port->method_count);
	wire->overrun |= port->method_count > METHODS_MAX || port->physical >= PORTS_MAX;
	for (int i = 0; i < port->method_count && !wire->overrun; i++) {
		struct record_method *method = &port->methods[i];

		wire_field(wire, &method->index);
		wire_field(wire, &method->priority);
		wire_counted(wire, &method->address_len, method->address, sizeof(method->address));
	}
}

static void address_layout(struct wire *wire, struct record_address *address, uint8_t ports)
{
	wire_bytes(wire, address->gid.raw, sizeof(address->gid));
	wire_field(wire, &address->vlan);
	wire_field(wire, &address->port);
	wire_field(wire, &address->gid_type);
	wire_field(wire, &address->prefix_len);
	wire_field(wire, &address->mtu);
	wire_field(wire, &address->preference);
	wire_field(wire, &address->flags);
	wire->overrun |= address->port >= ports || address->prefix_len > GID_BITS ||
			 address->mtu < IBV_MTU_256 || address->mtu > IBV_MTU_4096;
}

static bool record_layout(struct wire *wire, struct record *record)
{
	wire_version(wire);
	wire_field(wire, &record->host);
	wire_field(wire, &record->vendor_id);
	wire_field(wire, &record->vendor_part_id);
	wire_field(wire, &record->xrc);
	wire_field(wire, &record->qps_per_port);
	wire_field(wire, &record->rail_count);
	wire_field(wire, &record->port_count);
	wire_field(wire, &record->address_count);
	if (!record->qps_per_port || !record->rail_count || !record->address_count ||
	    record->rail_count > MIN(record->port_count, RAILS_MAX) ||
	    record->port_count > PORTS_MAX || record->address_count > ADDRESSES_MAX)
		return false;
	for (int i = 0; i < record->port_count; i++)
		port_layout(wire, &record->ports[i]);
	for (int i = 0; i < record->address_count; i++)
		address_layout(wire, &record->addresses[i], record->port_count);
	return !wire->overrun;
}

size_t record_write(struct record *record, uint8_t bytes[RECORD_SIZE_MAX])
{
	struct wire wire = wire_writer(bytes, RECORD_SIZE_MAX);

	record_layout(&wire, record);
	return wire.at - bytes;
}

bool record_read(struct record *record, const void *bytes, size_t len)
{
	struct wire wire = wire_reader(bytes, len);

	memset(record, 0, sizeof(*record));
	return record_layout(&wire, record);
}
