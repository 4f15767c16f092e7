/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A destination's source and next hop: when to doubt them, and the address handle they make. */
#ifndef CEP_PORT_NEXT_HOP_H
#define CEP_PORT_NEXT_HOP_H

#include "dest.h"

/* With the port's lock held. */
void cep_dest_doubt(struct cep_dest *dest);
void cep_dest_drop_ah(struct cep_dest *dest);
void cep_dest_check(struct cep_dest *dest);
void cep_dest_confirm(struct cep_dest *dest);
bool cep_dest_is_stale(const struct cep_dest *dest);
bool cep_dest_keep_last_hop(struct cep_dest *dest);
void cep_dest_release_source(struct cep_dest *dest);
void cep_dest_leave_source(struct cep_dest *dest);

void cep_dest_suspect(struct cep_dest *dest);
bool cep_dest_verify_lid(struct cep_dest *dest);
void cep_dest_seed(struct cep_dest *dest, const u8 *dmac, u8 hop_limit);
void cep_dest_watch_gateway(struct cep_dest *dest, struct cep_watch gateway);
void cep_dest_ah_attr(const struct cep_dest *dest, u32 flow_label, struct rdma_ah_attr *attr);

/* With no lock held. */
int cep_dest_find_next_hop(struct cep_dest *dest, struct cep_watch *watch);
struct cep_ah *cep_dest_create_ah(struct cep_dest *dest, u32 flow_label, enum cep_ah_effort effort);

#endif
