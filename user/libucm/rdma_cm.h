/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef LIBUCM_RDMA_CM_H
#define LIBUCM_RDMA_CM_H

#include <netinet/in.h>
#include <rdma/rdma_user_cm.h>

/* Each returns a negative errno on failure. An address may be of either IP family. */
int rdmacm_open(void);
int rdmacm_create(int fd, enum rdma_ucm_port_space space, uint32_t *id);
int rdmacm_destroy(int fd, uint32_t id);
int rdmacm_cover_both_families(int fd, uint32_t id);
int rdmacm_bind(int fd, uint32_t id, const struct sockaddr_in6 *addr);
int rdmacm_route_to_self(int fd, uint32_t id, sa_family_t family);
int rdmacm_query(int fd, uint32_t id, struct rdma_ucm_query_route_resp *route);

#endif
