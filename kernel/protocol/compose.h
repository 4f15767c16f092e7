/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Outgoing messages: a CEP's, and the answers that need none. */
#ifndef CEP_COMPOSE_H
#define CEP_COMPOSE_H

#include "conn.h"

/* Fills all of @msg but the private data, and what a struct cep_answer_param adds. */
void cep_compose(struct cep_msg *msg, const struct cep_conn *conn,
		 const struct cep_adapter *adapter, const struct cep_effects *effects);

/* An answer that needs no CEP. @reason is a reject reason, APR status or SIDR status. */
void cep_compose_refusal(struct cep_msg *answer, const struct cep_msg *msg, u16 reason);

/* An MRA that needs no CEP, for a REQ that a full backlog has dropped. */
void cep_compose_deferral(struct cep_msg *answer, const struct cep_msg *msg, u64 time_us);

/* Returns false if a message for an unknown CEP deserves silence. */
bool cep_compose_for_unmatched(struct cep_msg *answer, const struct cep_msg *msg);

/* Whether a REQ's sender tries again by itself if it is rejected for its MTU. */
bool cep_request_lowers_mtu(const struct cep_msg *msg);

/* Returns false, with a REJ in @answer, for a REQ that no native consumer could accept. */
bool cep_request_is_viable(struct cep_msg *answer, const struct cep_msg *msg, u8 max_mtu);

#endif
