/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Getting a destination ready: find the next hop, make the address handle, then let go
 * whatever was parked meanwhile. What takes time is done by a worker.
 */
#ifndef CEP_PORT_RESOLVE_H
#define CEP_PORT_RESOLVE_H

#include "rx.h"

void cep_dest_resolve(struct cep_dest *dest);
void cep_dest_prepare(struct cep_dest *dest);
void cep_dest_revive(struct cep_dest *dest);
bool cep_dest_park(struct cep_dest *dest, struct cep_packet *packet);

#endif
