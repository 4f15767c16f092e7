// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <inttypes.h>
#include <stdio.h>
#include <infiniband/cep_job_message.h>

#include "base/error.h"
#include "base/wire.h"
#include "fabric/gid.h"
#include "fabric/name.h"

/* An address starts with these in one byte, which is never 0 since no MTU is. */
#define MTU_MASK	0x07
#define TYPE_SHIFT	3
#define TYPE_MASK	0x03
#define FLAGS_SHIFT	5
#define FLAGS_MASK	0x03
#define IS_IPV4		0x80

static void port_layout(struct wire *wire, struct name *name)
{
	struct record *record = &name->record;
	struct record_port *port = record->ports;
	struct record_method *method = port->methods;

	wire_version(wire);
	wire_field(wire, &name->key);
	wire_field(wire, &name->rank);
	record->host = wire_number(wire, record->host, 4);
	wire_field(wire, &record->qps_per_port);
	port->probe_qpn = wire_number(wire, port->probe_qpn, 3);
	wire_field(wire, &port->lid);
	wire_field(wire, &port->pkey);
	wire_field(wire, &method->index);
	wire_counted(wire, &method->address_len, method->address, sizeof(method->address));
}

static bool address_layout(struct wire *wire, struct record_address *address)
{
	uint8_t form = address->mtu | address->gid_type << TYPE_SHIFT |
		       address->flags << FLAGS_SHIFT | (gid_is_ipv4(&address->gid) ? IS_IPV4 : 0);
	uint8_t ip[4];

	wire_field(wire, &form);
	address->mtu = form & MTU_MASK;
	address->gid_type = form >> TYPE_SHIFT & TYPE_MASK;
	address->flags = form >> FLAGS_SHIFT & FLAGS_MASK;
	wire_field(wire, &address->prefix_len);
	wire_field(wire, &address->vlan);
	if (form & IS_IPV4) {
		memcpy(ip, address->gid.raw + 12, sizeof(ip));
		wire_bytes(wire, ip, sizeof(ip));
		address->gid = gid_from_ipv4(ip);
	} else {
		wire_bytes(wire, address->gid.raw, sizeof(address->gid));
	}
	return !wire->overrun && address->prefix_len <= GID_BITS &&
	       address->mtu >= IBV_MTU_256 && address->mtu <= IBV_MTU_4096;
}

/* Peers know an address by its index, so none can be passed over. */
bool name_write(struct name *name, void *bytes)
{
	struct wire wire = wire_writer(bytes, CEP_JOB_NAME_SIZE);
	struct record *record = &name->record;
	unsigned int count = 0;

	port_layout(&wire, name);
	for (; count < record->address_count && !record->addresses[count].port; count++) {
		struct wire further = wire;

		if (!address_layout(&further, &record->addresses[count]))
			break;
		wire = further;
	}
	memset(wire.at, 0, wire.left);
	return count;
}

int name_read(struct name *name, const void *bytes)
{
	struct wire wire = wire_reader(bytes, CEP_JOB_NAME_SIZE);
	struct record *record = &name->record;
	bool valid = true;

	memset(name, 0, sizeof(*name));
	record->rail_count = 1;
	record->port_count = 1;
	record->ports->method_count = 1;
	record->ports->rate = UINT16_MAX;
	port_layout(&wire, name);
	while (valid && wire.left && *wire.at)
		valid = address_layout(&wire, &record->addresses[record->address_count++]);
	if (!valid || !record->address_count || !record->qps_per_port)
		return fail(-EBADMSG, "the name is malformed or of another version");
	return 0;
}

int cep_job_print_name(const void *bytes, char *text, size_t room)
{
	struct name name;

	return name_read(&name, bytes) ?:
	       snprintf(text, room, "%s/%016" PRIx64 "/%" PRIu32,
			gid_text(&name.record.addresses->gid), name.key, name.rank);
}
