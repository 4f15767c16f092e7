/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The ib_client: takes the CM class on each port that needs a CM, and gives it back. */
#ifndef CEP_PORT_CLIENT_H
#define CEP_PORT_CLIENT_H

#include "port.h"

int cep_client_init(const struct cep_port_ops *ops);
void cep_client_exit(void);

#endif
