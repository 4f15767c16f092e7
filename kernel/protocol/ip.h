/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The RDMA IP service IDs and private data header, by which rdma_cm peers know IP addresses. */
#ifndef CEP_IP_H
#define CEP_IP_H

#include <linux/types.h>

#define CEP_IP_STREAM_SERVICES		0x01060000ULL	/* rdma_cm's TCP port space */
#define CEP_IP_DATAGRAM_SERVICES	0x01110000ULL	/* and its UDP one */
#define CEP_AF_IB_SERVICES		0x013f0000ULL	/* inside the IP range, but has no header */
#define CEP_IP_PORT_MASK		0xffffULL

bool cep_service_is_ip(u64 service_id);
u64 cep_service_for(u64 service_id, bool sidr);
bool cep_gid_is_ipv4(const u8 *gid);
void cep_ip_header_write(u8 *data, const u8 *sgid, const u8 *dgid, u16 source_port);
bool cep_ip_header_read(const u8 *data, u16 *source_port);
void cep_ip_header_addresses(const u8 *data, u8 *source, u8 *destination);
bool cep_service_has_port(u64 service_id);

#endif
