/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What a rank publishes so that others can connect to it. */
#ifndef JOB_FABRIC_RECORD_H
#define JOB_FABRIC_RECORD_H

#include <infiniband/cep_job_method.h>

#include "base/settings.h"
#include "base/util.h"

#define METHODS_MAX 8
#define ADDRESSES_MAX 128
#define RECORD_SIZE_MAX 10240
#define RECORD_KEY "record"

struct record_method {
	uint8_t index;
	uint8_t priority;
	uint8_t address_len;
	uint8_t address[CEP_JOB_ADDRESS_MAX];
};

/* The first @rail_count ports of a record are the rank's own, and the rest stand by. */
struct record_port {
	uint32_t probe_qpn;
	uint16_t lid, pkey;
	uint16_t rate;		/* in Gb/s */
	uint8_t physical;	/* the same in the partitions of one port */
	uint8_t method_count;
	struct record_method methods[METHODS_MAX];
};

enum record_address_flags {
	ADDRESS_GRH		= 1 << 0,	/* packets from and to it need a GRH */
	ADDRESS_TRANSIENT	= 1 << 1,
};

/* Peers name an address by its index in the record. */
struct record_address {
	union ibv_gid gid;
	uint16_t vlan;
	uint8_t port;
	uint8_t gid_type;
	uint8_t prefix_len;
	uint8_t mtu;
	uint8_t preference;	/* its place in the "network" setting */
	uint8_t flags;
};

struct record {
	uint64_t host;
	uint32_t vendor_id, vendor_part_id;
	uint8_t xrc;
	uint8_t qps_per_port;
	uint8_t rail_count, port_count, address_count;
	struct record_port ports[PORTS_MAX];
	struct record_address addresses[ADDRESSES_MAX];
};

size_t record_write(struct record *record, uint8_t bytes[RECORD_SIZE_MAX]);
bool record_read(struct record *record, const void *bytes, size_t len);

#endif
