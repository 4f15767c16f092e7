/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What a connection's parameters become: checks, defaults, and the meeting of two offers. */
#ifndef CEP_NEGOTIATE_H
#define CEP_NEGOTIATE_H

#include "conn.h"

/* Those that return an errno change nothing when they fail. */
int cep_offer_request(struct cep_conn *conn, const struct cep_step *step);
void cep_adopt_request(struct cep_conn *conn, const struct cep_step *step);
int cep_offer_reply(struct cep_conn *conn, const struct cep_step *step);
void cep_adopt_reply(struct cep_conn *conn, const struct cep_step *step);
bool cep_lower_mtu(struct cep_conn *conn, const struct cep_msg *reject);
int cep_offer_query(struct cep_conn *conn, const struct cep_step *step);
void cep_adopt_query(struct cep_conn *conn, const struct cep_step *step);
int cep_check_answer(const struct cep_answer_param *answer, enum cep_message kind);
bool cep_takes_alternates(const struct cep_conn *conn, const struct cep_adapter *adapter);

#endif
