/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the calls that drive a connection have in common. */
#ifndef CEP_API_H
#define CEP_API_H

#include "engine.h"

int cep_keep(struct cep *cep, struct cep_transition *trans, enum cep_message kind, const void *data,
	     size_t len);

#endif
