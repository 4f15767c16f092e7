/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A new REQ or SIDR_REQ: who gets it, and the CEP that is made for it. */
#ifndef CEP_REQUEST_H
#define CEP_REQUEST_H

#include "port/rx.h"

void cep_receive_request(struct cep_packet *packet, struct cep_dest *dest);

#endif
