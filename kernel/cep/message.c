// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "message.h"

/* The CEP is locked. @skip is as for cep_event_reserve(). */
void cep_take_message(struct cep *cep, struct cep_packet *packet, struct cep_transition *trans,
		      size_t skip)
{
	trans->step.msg = &packet->msg;
	if (!cep_event_reserve(cep, &trans->step, skip, &trans->payload)) {
		cep_packet_drop(packet, CEP_DROP_NO_ROOM);
		return;
	}
	cep_run(cep, trans);
	if (trans->step.out.dropped)
		cep_packet_drop(packet, CEP_DROP_UNEXPECTED);
	if (unlikely(trans->payload))
		kfree(trans->payload);
}
