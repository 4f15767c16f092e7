/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Sends the probes of connections that have keepalive, and answers those of peers. */
#ifndef CEP_CEP_KEEPALIVE_H
#define CEP_CEP_KEEPALIVE_H

#include "cep.h"
#include "port/rx.h"

/* With the CEP locked and established. Those that return an errno have found its peer lost. */
void cep_keepalive_start(struct cep *cep, u64 now);
int cep_keepalive_expired(struct cep *cep, u64 now);
int cep_keepalive_answered(struct cep *cep, const struct cep_packet *packet);

bool cep_answer_probe_by_connection(struct cep_packet *packet);
void cep_answer_probe(const struct cep_packet *packet, struct cep_dest *dest);

#endif
