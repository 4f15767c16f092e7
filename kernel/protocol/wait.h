/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Waiting for the peer, with resends, and waiting for the consumer, with MRAs. */
#ifndef CEP_WAIT_H
#define CEP_WAIT_H

#include "conn.h"

void cep_wait_queue(struct cep_conn *conn, struct cep_step *step);
void cep_wait_requeue(struct cep_conn *conn, struct cep_step *step);
void cep_wait_start(struct cep_conn *conn, struct cep_step *step, enum cep_message kind);
void cep_wait_send(struct cep_conn *conn, struct cep_step *step, enum cep_message kind);
bool cep_wait_expired(struct cep_conn *conn, struct cep_step *step);
void cep_wait_answered(struct cep_conn *conn, struct cep_step *step);
void cep_wait_extend(struct cep_conn *conn, struct cep_step *step);

void cep_await_consumer(struct cep_conn *conn, struct cep_step *step);
void cep_send_mra(struct cep_conn *conn, struct cep_step *step);
void cep_consumer_answered(struct cep_conn *conn, struct cep_step *step);

void cep_enter_timewait(struct cep_conn *conn, struct cep_step *step);

#endif
