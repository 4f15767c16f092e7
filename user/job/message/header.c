// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "message/header.h"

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
