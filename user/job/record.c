// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The layouts of what ranks exchange. */
#include "record.h"
#include "wire.h"

#define WIRE_VERSION 1

static void version_layout(struct wire *wire)
{
	wire->overrun |= wire_number(wire, WIRE_VERSION, 1) != WIRE_VERSION;
}

static void port_layout(struct wire *wire, struct record_port *port)
{
	wire_bytes(wire, port->gid.raw, sizeof(port->gid));
	wire_field(wire, &port->vendor_id);
	wire_field(wire, &port->vendor_part_id);
	wire_field(wire, &port->lid);
	wire_field(wire, &port->gid_type);
	wire_field(wire, &port->mtu);
	wire_field(wire, &port->method_count);
	wire->overrun |= port->method_count > METHODS_MAX ||
			 port->mtu < IBV_MTU_256 || port->mtu > IBV_MTU_4096;
	for (int i = 0; i < port->method_count && !wire->overrun; i++) {
		struct record_method *method = &port->methods[i];

		wire_field(wire, &method->index);
		wire_field(wire, &method->priority);
		wire_counted(wire, &method->address_len, method->address, sizeof(method->address));
	}
}

static bool record_layout(struct wire *wire, struct record *record)
{
	version_layout(wire);
	wire_field(wire, &record->xrc);
	wire_field(wire, &record->qps_per_port);
	wire_field(wire, &record->port_count);
	if (!record->qps_per_port || !record->port_count || record->port_count > PORTS_MAX)
		return false;
	for (int i = 0; i < record->port_count; i++)
		port_layout(wire, &record->ports[i]);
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

static void sender_layout(struct wire *wire, struct sender *sender)
{
	wire_field(wire, &sender->key);
	wire_field(wire, &sender->rank);
	wire_field(wire, &sender->attempt);
}

static void hello_layout(struct wire *wire, struct hello *hello)
{
	version_layout(wire);
	sender_layout(wire, &hello->from);
	wire_field(wire, &hello->to);
	wire_field(wire, &hello->incarnation);
	wire_field(wire, &hello->message_size);
	wire_field(wire, &hello->xrc_number);
	wire_field(wire, &hello->kind);
	wire_field(wire, &hello->link);
	wire_field(wire, &hello->link_count);
	wire_field(wire, &hello->sl);
	wire_counted(wire, &hello->data_len, hello->data, sizeof(hello->data));
}

void hello_write(struct hello *hello, void *bytes)
{
	struct wire wire = wire_writer(bytes, CEP_JOB_HELLO_SIZE);

	memset(bytes, 0, CEP_JOB_HELLO_SIZE);
	hello_layout(&wire, hello);
}

bool hello_read(struct hello *hello, const void *bytes)
{
	struct wire wire = wire_reader(bytes, CEP_JOB_HELLO_SIZE);

	memset(hello, 0, sizeof(*hello));
	hello_layout(&wire, hello);
	return !wire.overrun && hello->kind <= CEP_JOB_LINK_XRC_JOIN &&
	       hello->link < hello->link_count && hello->incarnation &&
	       (hello->sl <= SL_MAX || hello->sl == CEP_JOB_SL_AUTO);
}

static void header_layout(struct wire *wire, struct header *header)
{
	sender_layout(wire, &header->from);
	wire_field(wire, &header->sequence);
	wire_field(wire, &header->type);
}

void header_write(struct header *header, void *bytes)
{
	struct wire wire = wire_writer(bytes, HEADER_SIZE);

	header_layout(&wire, header);
}

bool header_read(struct header *header, const void *bytes, size_t len)
{
	struct wire wire = wire_reader(bytes, len);

	memset(header, 0, sizeof(*header));
	header_layout(&wire, header);
	return !wire.overrun;
}
