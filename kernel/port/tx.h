/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Sending a message to a destination: now, or as soon as there is an address handle. */
#ifndef CEP_PORT_TX_H
#define CEP_PORT_TX_H

#include "flow_label.h"
#include "rx.h"

/* How long removal and shutdown wait for an adapter that completes nothing. */
#define CEP_STALL_MS	2000

struct cep_send_attr {
	u32 remote_qpn;
	u32 flow_label;
	/* If set, the flow label is worth waiting for, and this may receive what waits. */
	struct cep_retransmit **retransmit;
	u16 pkey;			/* non-zero: pkey_index is only where it last was */
	u16 pkey_index;
	bool resend;
	bool probe;			/* it also measures how far behind this host is */
};

void cep_send(struct cep_dest *dest, const struct cep_msg *msg, const struct cep_send_attr *attr);
void cep_send_answer(const struct cep_packet *packet, struct cep_dest *dest,
		     const struct cep_msg *answer);
bool cep_send_throttle(const struct cep_dest *dest);

#endif
