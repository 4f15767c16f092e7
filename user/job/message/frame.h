/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What a stream carries. A frame is a type, that type's fields and up to PIECE_MAX bytes
 * of data. On a QP a header precedes it; in a pipe it is one record.
 *
 * A message up to copy_limit is copied: as DATA, or as FIRST and then MORE. A longer one
 * is an OFFER. Once the receiver has a buffer it GRANTs parts of it, and the sender fills
 * each in turn: by an RDMA write and then WRITTEN, or if either end could pin nothing, by
 * FILL frames. FINISHED ends an offer. Within a node the receiver reads the sender's
 * memory, and grants only if it may not.
 *
 * A receiver that has too much unread sends THROTTLE, and from then until UNTHROTTLE gets
 * only offers. So it can go on reading, and no answer is stuck behind a message.
 */
#ifndef JOB_MESSAGE_FRAME_H
#define JOB_MESSAGE_FRAME_H

#include "base/env.h"
#include "conn/hello.h"

#define HEADER_SIZE 24
#define FIELDS_MAX (24 + CEP_JOB_HEADER_MAX)
#define PIECE_MAX 4096

/* These numbers are on the wire. */
enum frame_type {
	FRAME_DATA,
	FRAME_KEEPALIVE,
	FRAME_DISCONNECT,
	FRAME_FIRST,
	FRAME_MORE,
	FRAME_OFFER,
	FRAME_GRANT,
	FRAME_WRITTEN,
	FRAME_FILL,
	FRAME_FINISHED,
	FRAME_THROTTLE,
	FRAME_UNTHROTTLE,
};

struct header {
	struct sender from;
	uint32_t sequence;
	uint32_t type;
};

/* Each type has only some of these; see frame_layout(). */
struct frame {
	uint32_t type;
	uint32_t token;		/* names an offer */
	uint64_t total;		/* the length of the message, or of the part granted */
	uint64_t address;	/* of an offer's data; of a grant, or 0 if it is not pinned */
	uint32_t rkey;
	uint8_t link;		/* that of the adapter which knows @rkey */
	uint16_t error;
	uint8_t header_len;	/* the program's header */
	const uint8_t *header;

	const uint8_t *data;
	size_t len;
};

void header_write(struct header *header, void *bytes);
bool header_read(struct header *header, const void *bytes, size_t len);
/* Returns the length of the fields. */
size_t frame_write_fields(struct frame *frame, uint8_t bytes[FIELDS_MAX]);
/* The frame points into @bytes. */
bool frame_read(struct frame *frame, uint32_t type, const void *bytes, size_t len);

static inline size_t piece_size(const struct env *env)
{
	return MIN(env_message_size(env), PIECE_MAX);
}

#endif
