/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The library's part of a request or reply, which every method carries as it is. */
#ifndef JOB_CONN_HELLO_H
#define JOB_CONN_HELLO_H

#include <infiniband/cep_job_method.h>

#include "base/wire.h"

/* Who a request, a reply or a message is from. */
struct sender {
	uint64_t key;
	uint32_t rank;
	uint32_t attempt;	/* grows with each connection that the rank requests or accepts */
};

struct hello {
	struct sender from;
	uint64_t to;		/* its rank_tag() */
	uint32_t incarnation;	/* tells a restarted rank from its former self */
	uint32_t message_size;	/* 0 for wiring only */
	uint32_t xrc_number;	/* the receive QP to join; in a reply, the SRQ */
	uint8_t kind;
	uint8_t link;
	uint8_t link_count;
	uint8_t sl;
	uint8_t address_id;	/* in a request, the address that it is for */
	uint8_t mtu;
	bool grh;
	uint8_t data_len;
	uint8_t data[CEP_JOB_DATA_MAX];
};

/* These numbers are on the wire. */
enum refusal {
	ACCEPTED,
	REFUSED_CROSSED,
	REFUSED_STALE,
	REFUSED_UNKNOWN_JOB,
	REFUSED_XRC_GONE,
	REFUSED_MALFORMED,
	REFUSED_MISDIRECTED,
	REFUSED_MISMATCH,
	REFUSED_RESOURCES,
	REFUSED_QP_IN_USE = CEP_JOB_REFUSED_QP_IN_USE,
	REFUSED_ADDRESS_GONE,
	REFUSED_DESCRIPTORS,
};

void sender_layout(struct wire *wire, struct sender *sender);
void hello_write(struct hello *hello, void *bytes);
bool hello_read(struct hello *hello, const void *bytes);

const char *refusal_text(int refusal);
/* Whether the request is worth repeating. */
bool refusal_is_temporary(int refusal);

#endif
