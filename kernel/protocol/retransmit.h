/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Waiting for the peer: when a message is sent again, and when the time is up. */
#ifndef CEP_RETRANSMIT_H
#define CEP_RETRANSMIT_H

#include "conn.h"

void cep_wait_begin(struct cep_conn *conn, u64 now, u64 length);
u64 cep_jitter(const struct cep_conn *conn, u64 interval);
bool cep_resend_is_early(const struct cep_conn *conn, const struct cep_step *step, u8 tries);

void cep_wait_queue(struct cep_conn *conn, struct cep_step *step);
void cep_wait_requeue(struct cep_conn *conn, struct cep_step *step);
void cep_wait_start(struct cep_conn *conn, struct cep_step *step, enum cep_message kind);
void cep_wait_send(struct cep_conn *conn, struct cep_step *step, enum cep_message kind);
bool cep_wait_expired(struct cep_conn *conn, struct cep_step *step);
void cep_wait_answered(struct cep_conn *conn, struct cep_step *step);

#endif
