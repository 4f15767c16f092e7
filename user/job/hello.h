/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef JOB_HELLO_H
#define JOB_HELLO_H

#include <infiniband/cep_job_method.h>

#include "base/settings.h"
#include "base/util.h"

/* Who a request, a reply or a message is from. */
struct sender {
	uint64_t key;
	uint32_t rank;
	uint32_t attempt;	/* grows with each connection that the rank asks for or accepts */
};

/* The library's part of a request or reply. */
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
	REFUSED_QP_IN_USE,	/* by its CM, which may say so of a reply too */
	REFUSED_ADDRESS_GONE,
};

enum message_type { MESSAGE_DATA, MESSAGE_PROBE, MESSAGE_GOODBYE };

/* Precedes each message on a QP. */
struct header {
	struct sender from;
	uint32_t sequence;
	uint32_t type;
};

#define HEADER_SIZE 24

void hello_write(struct hello *hello, void *bytes);
bool hello_read(struct hello *hello, const void *bytes);
void header_write(struct header *header, void *bytes);
bool header_read(struct header *header, const void *bytes, size_t len);

#endif
