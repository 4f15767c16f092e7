/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What precedes each message on a QP. */
#ifndef JOB_MESSAGE_HEADER_H
#define JOB_MESSAGE_HEADER_H

#include "conn/hello.h"

#define HEADER_SIZE 24

enum message_type { MESSAGE_DATA, MESSAGE_KEEPALIVE, MESSAGE_DISCONNECT };

struct header {
	struct sender from;
	uint32_t sequence;
	uint32_t type;
};

void header_write(struct header *header, void *bytes);
bool header_read(struct header *header, const void *bytes, size_t len);

#endif
