// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "base/settings.h"
#include "conn/hello.h"

#define GRH_BIT 0x80

static const struct {
	bool temporary;
	const char *text;
} refusals[] = {
	[REFUSED_CROSSED]	= { true, "it is connecting to us" },
	[REFUSED_STALE]		= { true, "it has seen a later request of ours" },
	[REFUSED_UNKNOWN_JOB]	= { true, "it has not added our job" },
	[REFUSED_XRC_GONE]	= { true, "its XRC receive QP is gone" },
	[REFUSED_MALFORMED]	= { false, "it does not understand our request" },
	[REFUSED_MISDIRECTED]	= { false, "another process has its address" },
	[REFUSED_MISMATCH]	= { false, "its message_size, wiring mode or rails differ" },
	[REFUSED_RESOURCES]	= { false, "it could not set up its QP" },
	[REFUSED_QP_IN_USE]	= { true, "its CM has an earlier connection to our QP number" },
	[REFUSED_ADDRESS_GONE]	= { false, "it has lost the address that we asked for" },
	[REFUSED_DESCRIPTORS]	= { true, "descriptors are short (see ulimit -n)" },
};

static bool known_refusal(int refusal)
{
	return refusal > ACCEPTED && refusal < (int)ARRAY_SIZE(refusals);
}

const char *refusal_text(int refusal)
{
	return known_refusal(refusal) ? refusals[refusal].text : "for an unknown reason";
}

bool refusal_is_temporary(int refusal)
{
	return known_refusal(refusal) && refusals[refusal].temporary;
}

void sender_layout(struct wire *wire, struct sender *sender)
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
