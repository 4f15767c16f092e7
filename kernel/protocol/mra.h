/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What a peer's MRA buys, and when ours leave while the consumer takes its time. */
#ifndef CEP_MRA_H
#define CEP_MRA_H

#include "retransmit.h"

void cep_wait_extend(struct cep_conn *conn, struct cep_step *step);

void cep_await_consumer(struct cep_conn *conn, struct cep_step *step);
void cep_send_mra(struct cep_conn *conn, struct cep_step *step);
void cep_consumer_answered(struct cep_conn *conn, struct cep_step *step);

#endif
