/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Finds the CEP that a received message is about, or answers for the one that is missing. */
#ifndef CEP_RX_H
#define CEP_RX_H

#include "port/rx.h"

void cep_receive(struct cep_packet *packet);

#endif
