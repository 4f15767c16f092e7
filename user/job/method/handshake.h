/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef JOB_METHOD_HANDSHAKE_H
#define JOB_METHOD_HANDSHAKE_H

#include <infiniband/cep_job_method.h>

#include "base/table.h"

#define HANDSHAKE_MESSAGE_MAX 216

/* One end of a handshake. */
struct endpoint {
	union ibv_gid gid;
	uint16_t lid;
	uint8_t address_id;
	uint8_t grh;
	uint8_t address_len;
	uint8_t address[CEP_JOB_CHANNEL_ADDRESS_MAX];	/* the carrier's own */
};

/*
 * A handshake over any carrier of datagrams, which embeds this first in its state
 * and supplies @transmit. Each port publishes its carrier address.
 */
struct handshake {
	struct cep_job_host *host;
	void (*transmit)(struct handshake *handshake, const struct cep_job_port *from,
			 const struct endpoint *to, uint8_t sl, const void *message, size_t len);
	struct endpoint ports[CEP_JOB_PORTS_MAX];
	struct table sessions;
	uint32_t last_id;
};

void handshake_init(struct handshake *handshake, struct cep_job_host *host);
void handshake_free(struct handshake *handshake);
/* Returns what the method's query() should. */
int handshake_add_port(struct handshake *handshake, const struct cep_job_port *port,
		       const void *carrier_address, size_t len, void *published);
void handshake_receive(struct handshake *handshake, const void *message, size_t len);

/* For struct cep_job_method. */
int handshake_connect(void *state, struct cep_job_link *link);
void handshake_notify(void *state, struct cep_job_link *link);
void handshake_release(void *state, struct cep_job_link *link, int on_purpose);

#endif
