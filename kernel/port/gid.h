/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef CEP_GID_H
#define CEP_GID_H

#include "port.h"

const struct ib_gid_attr *cep_gid_search(const struct cep_port *port, const union ib_gid *gid,
					 enum ib_gid_type type,
					 bool (*wanted)(const struct ib_gid_attr *attr,
							const void *context),
					 const void *context);
const struct ib_gid_attr *cep_gid_of_source(const struct cep_peer *peer);

#endif
