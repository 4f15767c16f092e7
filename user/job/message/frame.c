// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "message/frame.h"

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

static void program_header_layout(struct wire *wire, struct frame *frame)
{
	uint8_t *at;

	wire_field(wire, &frame->header_len);
	wire->overrun |= frame->header_len > CEP_JOB_HEADER_MAX;
	at = wire_skip(wire, frame->header_len);
	if (!wire->writing)
		frame->header = at;
	else if (at && frame->header_len)
		memcpy(at, frame->header, frame->header_len);
}

static void frame_layout(struct wire *wire, struct frame *frame)
{
	switch (frame->type) {
	case FRAME_DATA:
		program_header_layout(wire, frame);
		break;
	case FRAME_FIRST:
		wire_field(wire, &frame->total);
		program_header_layout(wire, frame);
		break;
	case FRAME_OFFER:
		wire_field(wire, &frame->token);
		wire_field(wire, &frame->total);
		wire_field(wire, &frame->address);
		program_header_layout(wire, frame);
		break;
	case FRAME_GRANT:
		wire_field(wire, &frame->token);
		wire_field(wire, &frame->total);
		wire_field(wire, &frame->address);
		wire_field(wire, &frame->rkey);
		wire_field(wire, &frame->link);
		break;
	case FRAME_FINISHED:
		wire_field(wire, &frame->token);
		wire_field(wire, &frame->error);
		break;
	}
}

size_t frame_write_fields(struct frame *frame, uint8_t bytes[FIELDS_MAX])
{
	struct wire wire = wire_writer(bytes, FIELDS_MAX);

	frame_layout(&wire, frame);
	return FIELDS_MAX - wire.left;
}

bool frame_read(struct frame *frame, uint32_t type, const void *bytes, size_t len)
{
	struct wire wire = wire_reader(bytes, len);

	*frame = (struct frame){ .type = type };
	frame_layout(&wire, frame);
	frame->data = wire.at;
	frame->len = wire.left;
	return !wire.overrun;
}
