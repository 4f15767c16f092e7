/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef JOB_RECORD_H
#define JOB_RECORD_H

#include <infiniband/cep_job_method.h>

#include "settings.h"
#include "util.h"

#define METHODS_MAX 8
#define RECORD_SIZE_MAX 4096
#define RECORD_KEY "record"

struct record_method {
	uint8_t index;
	uint8_t priority;
	uint8_t address_len;
	uint8_t address[CEP_JOB_ADDRESS_MAX];
};

struct record_port {
	union ibv_gid gid;
	uint32_t vendor_id;
	uint32_t vendor_part_id;
	uint16_t lid;
	uint8_t gid_type;
	uint8_t mtu;
	uint8_t method_count;
	struct record_method methods[METHODS_MAX];
};

/* What a rank publishes so that others can call it. */
struct record {
	uint8_t xrc;
	uint8_t qps_per_port;
	uint8_t port_count;
	struct record_port ports[PORTS_MAX];
};

/* Who a request, a reply or a message is from. */
struct sender {
	uint64_t key;
	uint32_t rank;
	uint32_t attempt;	/* grows with each connection that the rank asks for or accepts */
};

/* The library's part of a request or reply. */
struct hello {
	struct sender from;
	uint64_t to;		/* see hello_addressee() */
	uint32_t incarnation;	/* tells a restarted rank from its former self */
	uint32_t message_size;	/* 0 for wiring only */
	uint32_t xrc_number;	/* the receive QP to join; in a reply, the SRQ */
	uint8_t kind;
	uint8_t link;
	uint8_t link_count;
	uint8_t sl;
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
};

enum message_type { MESSAGE_DATA, MESSAGE_PROBE, MESSAGE_GOODBYE };

/* Precedes each message on a QP. */
struct header {
	struct sender from;
	uint32_t sequence;
	uint32_t type;
};

#define HEADER_SIZE 24

size_t record_write(struct record *record, uint8_t bytes[RECORD_SIZE_MAX]);
bool record_read(struct record *record, const void *bytes, size_t len);
void hello_write(struct hello *hello, void *bytes);
bool hello_read(struct hello *hello, const void *bytes);
void header_write(struct header *header, void *bytes);
bool header_read(struct header *header, const void *bytes, size_t len);

static inline uint64_t hello_addressee(uint64_t key, uint32_t rank)
{
	return key + rank;
}

#endif
