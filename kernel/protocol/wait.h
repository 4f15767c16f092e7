/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Waiting for the peer, with resends, and waiting for the consumer, with MRAs. */
#ifndef CEP_WAIT_H
#define CEP_WAIT_H

#include "conn.h"

void cep_wait_queue(struct cep_conn *conn, struct cep_step *step);
void cep_wait_requeue(struct cep_conn *conn, struct cep_step *step);
void cep_wait_ask(struct cep_conn *conn, struct cep_step *step, enum cep_message kind);
void cep_wait_send(struct cep_conn *conn, struct cep_step *step, enum cep_message kind);
bool cep_wait_expired(struct cep_conn *conn, struct cep_step *step);
void cep_wait_answered(struct cep_conn *conn, struct cep_step *step);
void cep_wait_extend(struct cep_conn *conn, struct cep_step *step);

void cep_wait_think(struct cep_conn *conn, struct cep_step *step);
void cep_wait_plead(struct cep_conn *conn, struct cep_step *step);
void cep_wait_thought(struct cep_conn *conn, struct cep_step *step);

void cep_wait_linger(struct cep_conn *conn, struct cep_step *step);

#endif
