// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "index.h"
#include "port/tx.h"
#include "protocol/compose.h"
#include "stale.h"

/*
 * A REQ or REP that names a QP to which a connection exists shows that the peer
 * has lost that connection (IBTA 12.9.8.3.1). Call with no CEP locked.
 */
bool cep_refuse_stale(struct cep_packet *packet, struct cep_dest *dest, u8 transport)
{
	struct cep *old = cep_find_by_remote_qp(packet, cep_remote_qp_of(&packet->msg, transport));
	struct cep_msg answer;
	bool stale;

	if (!old)
		return false;
	/* With the same ID it is a repeat, whose original was replayed a moment ago. */
	spin_lock_irq(&old->lock);
	stale = !old->destroyed;
	if (stale && old->conn.terms.remote_id != packet->msg.sender_id) {
		cep_compose_refusal(&answer, &packet->msg, CEP_REJ_STALE);
		cep_send_answer(packet, dest, &answer);
		if (cep_holds_remote_qp(&old->conn) && cep_is_from(old, packet))
			cep_input(old, CEP_IN_STALE);
	}
	spin_unlock_irq(&old->lock);
	cep_put(old);
	return stale;
}
