/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* An endpoint's peers: which one an address stands for, and which have failed. */
#ifndef PROVIDER_PEER_H
#define PROVIDER_PEER_H

#include "operation.h"

int peer_resolve(struct endpoint *ep, fi_addr_t addr, uint64_t *peer);
/* Both with the domain locked. An @error of 0 forgets a failure. */
void peer_set_error(struct endpoint *ep, uint64_t peer, int error);
int peer_error(struct endpoint *ep, uint64_t peer);
void peers_free(struct endpoint *ep);

#endif
