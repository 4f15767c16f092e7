/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The part of a destination that comes with its first message, and goes when it falls idle. */
#ifndef CEP_PORT_DEST_ACTIVE_H
#define CEP_PORT_DEST_ACTIVE_H

#include "dest.h"

void cep_active_init(struct cep_port *port);

/* With the port's lock held. */
struct cep_dest_active *cep_dest_activate(struct cep_dest *dest);
void cep_dest_deactivate(struct cep_dest *dest);
void cep_dest_make_ready(struct cep_dest *dest);

#endif
