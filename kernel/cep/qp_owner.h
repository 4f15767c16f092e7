/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Who owns a QP, by the RDMA core's resource tracking. */
#ifndef CEP_QP_OWNER_H
#define CEP_QP_OWNER_H

#include <rdma/ib_cep.h>

u32 cep_qp_identity(struct ib_cep *id, u32 qpn);
bool cep_caller_owns_qp(struct ib_device *device, u32 qpn);
bool cep_caller_owns_qp_at(struct net *net, const struct cep_addr *local, u32 qpn);

#endif
