// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The layouts of what ranks exchange. */
#include "base/wire.h"
#include "hello.h"

#define GRH_BIT 0x80

static void sender_layout(struct wire *wire, struct sender *sender)
{
	wire_field(wire, &sender->key);
	wire_field(wire, &sender->rank);
	wire_field(wire, &sender->attempt);
}

static void hello_layout(struct wire *wire, struct hello *hello)
{
	uint8_t mtu_and_grh = hello->mtu | (hello->grh ? GRH_BIT : 0);

	wire_version(wire);
	sender_layout(wire, &hello->from);
	wire_field(wire, &hello->to);
	wire_field(wire, &hello->incarnation);
	wire_field(wire, &hello->message_size);
	wire_field(wire, &hello->xrc_number);
	wire_field(wire, &hello->kind);
	wire_field(wire, &hello->link);
	wire_field(wire, &hello->link_count);
	wire_field(wire, &hello->sl);
	wire_field(wire, &hello->address_id);
	wire_field(wire, &mtu_and_grh);
	wire_counted(wire, &hello->data_len, hello->data, sizeof(hello->data));
	hello->mtu = mtu_and_grh & ~GRH_BIT;
	hello->grh = mtu_and_grh & GRH_BIT;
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
	       hello->mtu >= IBV_MTU_256 && hello->mtu <= IBV_MTU_4096 &&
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
