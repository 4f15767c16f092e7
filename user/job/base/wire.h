/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef JOB_BASE_WIRE_H
#define JOB_BASE_WIRE_H

#include <endian.h>

#include "base/util.h"

/* Of all that ranks exchange. */
#define WIRE_VERSION 3

/*
 * A cursor over big-endian fields. One function describes a layout for both
 * directions, so that writer and reader cannot drift apart. Running past the end
 * sets @overrun and transfers nothing.
 */
struct wire {
	uint8_t *at;
	size_t left;
	bool writing;
	bool overrun;
};

static inline struct wire wire_writer(void *buffer, size_t room)
{
	return (struct wire){ .at = buffer, .left = room, .writing = true };
}

static inline struct wire wire_reader(const void *buffer, size_t len)
{
	return (struct wire){ .at = (uint8_t *)buffer, .left = len };
}

static inline uint8_t *wire_skip(struct wire *wire, size_t len)
{
	wire->overrun |= len > wire->left;
	if (wire->overrun)
		return NULL;
	wire->at += len;
	wire->left -= len;
	return wire->at - len;
}

static inline void wire_bytes(struct wire *wire, void *bytes, size_t len)
{
	uint8_t *at = wire_skip(wire, len);

	if (at)
		memcpy(wire->writing ? at : bytes, wire->writing ? bytes : at, len);
}

static inline uint64_t wire_number(struct wire *wire, uint64_t value, size_t len)
{
	uint64_t given = htobe64(value), found = 0;
	size_t unused = sizeof(value) - len;
	uint8_t *at = wire_skip(wire, len);

	if (!at)
		return 0;
	if (wire->writing)
		memcpy(at, (uint8_t *)&given + unused, len);
	memcpy((uint8_t *)&found + unused, at, len);
	return be64toh(found);
}

static inline void wire_version(struct wire *wire)
{
	wire->overrun |= wire_number(wire, WIRE_VERSION, 1) != WIRE_VERSION;
}

/* An unsigned field, as wide on the wire as in memory. */
#define wire_field(wire, field) (*(field) = wire_number(wire, *(field), sizeof(*(field))))

/* A length of one byte, then that many of at most @room bytes. */
static inline void wire_counted(struct wire *wire, uint8_t *len, void *bytes, size_t room)
{
	wire_field(wire, len);
	wire->overrun |= *len > room;
	wire_bytes(wire, bytes, *len);
}

#endif
