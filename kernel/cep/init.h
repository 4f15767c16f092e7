/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Starting and stopping all that lies under <rdma/ib_cep.h>. */
#ifndef CEP_INIT_H
#define CEP_INIT_H

int cep_core_init(void);
void cep_core_exit(void);

#endif
