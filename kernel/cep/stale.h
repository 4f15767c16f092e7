/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Stale connections, which a peer's new REQ or REP gives away. */
#ifndef CEP_STALE_H
#define CEP_STALE_H

#include "engine.h"
#include "port/rx.h"

bool cep_refuse_stale(struct cep_packet *packet, struct cep_dest *dest, u8 transport);

#endif
