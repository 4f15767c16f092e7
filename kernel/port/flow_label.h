/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A retransmission takes its connection's own flow label, in case the shared route through the
 * fabric is broken. It waits here for the address handle, and delays no other message.
 */
#ifndef CEP_PORT_FLOW_LABEL_H
#define CEP_PORT_FLOW_LABEL_H

#include "dest.h"

struct cep_retransmit;

void cep_retransmits_init(struct cep_port *port);
struct cep_retransmit *cep_retransmit_queue(struct cep_dest *dest, struct ib_mad_send_buf *buf,
					    u32 flow_label);
bool cep_retransmit_cancel(struct cep_retransmit *retransmit);

#endif
