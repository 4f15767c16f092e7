/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What happens to any received message once its CEP is known. */
#ifndef CEP_MESSAGE_H
#define CEP_MESSAGE_H

#include "engine.h"
#include "port/rx.h"

void cep_take_message(struct cep *cep, struct cep_packet *packet, struct cep_transition *trans,
		      size_t skip);

#endif
