/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What needs privilege. Overlapping listeners and foreign addresses are refused by the core. */
#ifndef CEP_CHARDEV_PERMISSION_H
#define CEP_CHARDEV_PERMISSION_H

#include "file.h"

int cep_may_listen(const struct cep_file *file, const struct cep_listen_param *param);
int cep_may_use_port(const struct cep_file *file, u16 ip_port);
int cep_may_set_path(const struct cep_path_param *param);
int cep_may_connect(const struct cep_file *file, struct ib_cep *cep,
		    const struct cep_conn_param *param);
int cep_may_use_qp(struct ib_cep *cep, u32 qpn);

#endif
