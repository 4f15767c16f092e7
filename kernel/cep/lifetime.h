/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A CEP's birth, and its end at its owner's hands. */
#ifndef CEP_LIFETIME_H
#define CEP_LIFETIME_H

#include "cep.h"

struct cep *cep_create(struct ib_cep_channel *channel, bool atomic);

#endif
