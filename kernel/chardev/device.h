/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* /dev/infiniband/cep: a consumer of the exported API, on behalf of programs. */
#ifndef CEP_CHARDEV_DEVICE_H
#define CEP_CHARDEV_DEVICE_H

int cep_chardev_init(void);
void cep_chardev_exit(void);

#endif
