/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the provider puts ahead of a message's data. */
#ifndef PROVIDER_HEADER_H
#define PROVIDER_HEADER_H

#include <endian.h>

#include "provider.h"

/* These numbers are on the wire. */
enum header_kind { KIND_MESSAGE, KIND_TAGGED, KIND_WRITE, KIND_READ, KIND_READ_REPLY, KINDS };

/* Big-endian. Messages end before @address. */
struct header {
	uint8_t kind;
	uint8_t has_data;
	uint8_t refused;	/* a reply's: the key does not allow the read */
	uint8_t reserved[5];
	uint64_t tag;		/* or the key */
	uint64_t data;		/* for the CQ; or what tells a read from others */
	uint64_t address;
	uint64_t len;		/* of a read */
};

static inline size_t header_size(enum header_kind kind)
{
	return kind == KIND_WRITE || kind == KIND_READ ? sizeof(struct header) :
							 offsetof(struct header, address);
}

static inline bool header_read(struct header *header, const struct cep_job_arrival *arrival)
{
	*header = (struct header){};
	memcpy(header, arrival->header, MIN(arrival->header_len, sizeof(*header)));
	return header->kind < KINDS && arrival->header_len == header_size(header->kind);
}

#endif
