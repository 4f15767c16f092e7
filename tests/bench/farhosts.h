/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Mocked RoCE v2 hosts behind the network device far0. Host N has the address 198.18.0.0 + N. */
#ifndef FARHOSTS_H
#define FARHOSTS_H

#include <linux/if_ether.h>
#include <net/ipv6.h>
#include <rdma/ib_mad.h>

#define FARHOSTS_NET		0xc6120000
#define FARHOSTS_MAX		0x20000
#define FARHOSTS_CM_VERSION	2

#define RDMA_CM_RESPONSE_TIMEOUT	20
#define RDMA_CM_RETRIES			15
#define RDMA_CM_PACKET_LIFE		16

enum cm_message { CM_REQ = 0x10, CM_MRA, CM_REJ, CM_REP, CM_RTU, CM_DREQ, CM_DREP };

/* The far hosts' next connections, one each, to a listener here. */
struct farhosts_clients {
	__be32 server;
	u64 service_id;
	u32 first_host;
	u32 count;
	u32 window;
};

/* They all have this one. */
extern const u8 farhosts_mac[ETH_ALEN];

static inline __be32 farhosts_address(u32 host)
{
	return cpu_to_be32(FARHOSTS_NET + host);
}

/* At least FARHOSTS_MAX for any other address. */
static inline u32 farhosts_number(__be32 address)
{
	return be32_to_cpu(address) - FARHOSTS_NET;
}

static inline void set_ipv4_gid(union ib_gid *gid, __be32 address)
{
	ipv6_addr_set_v4mapped(address, (struct in6_addr *)gid);
}

static inline struct ib_mad_hdr cm_header(enum cm_message message, __be64 tid)
{
	return (struct ib_mad_hdr){
		.base_version = IB_MGMT_BASE_VERSION,
		.mgmt_class = IB_MGMT_CLASS_CM,
		.class_version = FARHOSTS_CM_VERSION,
		.method = IB_MGMT_METHOD_SEND,
		.tid = tid,
		.attr_id = cpu_to_be16(message),
	};
}

int farhosts_set_neighbours(u32 first_host, u32 count);
/* Both return how many succeeded, when all are through or have stalled. */
u32 farhosts_connect(const struct farhosts_clients *clients);
u32 farhosts_disconnect(void);

/* Between the module's two files. */
void farhosts_send(u32 host, __be32 to, const void *mad);
void farhosts_receive(u32 host, __be32 from, const struct ib_mad *mad);

#endif
