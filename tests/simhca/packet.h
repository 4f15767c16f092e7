/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Packets. They have the fields of InfiniBand's headers, in a layout of their own. */
#ifndef SIMHCA_PACKET_H
#define SIMHCA_PACKET_H

#include <rdma/ib_mad.h>
#include <rdma/ib_verbs.h>

#define SIMHCA_MTU		4096
#define SIMHCA_LID_PERMISSIVE	0xffff

enum simhca_opcode {
	SIMHCA_DATAGRAM,
	SIMHCA_SEND,
	SIMHCA_WRITE,
	SIMHCA_READ,
	SIMHCA_READ_RESPONSE,
	/* Each of these has the first PSN that the responder has not executed. */
	SIMHCA_ACK,
	SIMHCA_NAK_NOT_READY,
	SIMHCA_NAK_SEQUENCE,
	SIMHCA_NAK_INVALID,
	SIMHCA_NAK_ACCESS,
	SIMHCA_NAK_OPERATION,
};

enum simhca_packet_flags {
	SIMHCA_GRH		= BIT(0),
	SIMHCA_LAST		= BIT(1),
	SIMHCA_IMMEDIATE	= BIT(2),
	SIMHCA_INVALIDATE	= BIT(3),
	SIMHCA_SOLICITED	= BIT(4),
	SIMHCA_ACK_REQUEST	= BIT(5),
	SIMHCA_MIGRATED		= BIT(6),	/* MigReq */
};

/* Guests share one byte order, so this goes between them as it is. */
struct simhca_headers {
	u32 slid;
	u32 dlid;
	u32 dest_qp;
	u32 src_qp;
	u32 qkey;
	u32 psn;
	u16 pkey;
	u16 length;		/* of the payload */
	u8 sl;
	u8 opcode;
	u8 flags;
	u8 rnr_timer;
	struct ib_grh grh;
	u64 remote_addr;	/* of the message's first byte */
	u32 rkey;		/* to use, or to invalidate */
	u32 offset;		/* of this packet in its message */
	u32 read_length;
	__be32 immediate;
};

/* What happens next to a packet that waits. */
enum simhca_stage {
	SIMHCA_STAGE_SEND,	/* it meets its port's faults */
	SIMHCA_STAGE_CABLE,	/* it leaves its managed port */
	SIMHCA_STAGE_ROUTE,	/* it seeks a static LID, here or in another guest */
	SIMHCA_STAGE_ARRIVE,	/* it seeks a static LID in this guest */
	SIMHCA_STAGE_DELIVER,	/* it enters its port, past the faults */
};

struct simhca_packet {
	struct list_head node;
	enum simhca_stage stage;
	struct simhca_port *port;
	unsigned int copies;
	unsigned long due;

	struct simhca_headers hdr;
	u8 payload[] __aligned(8);
};

/* Returns NULL for data. */
static inline struct ib_mad *simhca_mad(const struct simhca_packet *packet)
{
	const struct simhca_headers *hdr = &packet->hdr;

	if (hdr->opcode != SIMHCA_DATAGRAM || hdr->dest_qp > 1 ||
	    hdr->length != sizeof(struct ib_mad))
		return NULL;
	return (struct ib_mad *)packet->payload;
}

static inline bool simhca_is_smp(const struct simhca_packet *packet)
{
	return simhca_mad(packet) && !packet->hdr.dest_qp;
}

/* The headers are zeroed, and the payload is not. A failure loses the packet. */
static inline struct simhca_packet *simhca_packet_alloc(u16 length)
{
	struct simhca_packet *packet = kmalloc(struct_size(packet, payload, length), GFP_NOIO);

	if (packet)
		*packet = (struct simhca_packet) { .copies = 1, .hdr.length = length };
	return packet;
}

static inline struct simhca_packet *simhca_packet_clone(const struct simhca_packet *packet)
{
	return kmemdup(packet, struct_size(packet, payload, packet->hdr.length), GFP_NOIO);
}

#endif
