/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Packets that a test sends in a node's name. The node's device need not be registered. */
#ifndef SHIM_PACKET_H
#define SHIM_PACKET_H

#include "rdma.h"

/* With an empty MAD, between the first ports; on RoCE, by IPv4. */
static inline struct shim_packet shim_node_packet(const struct shim_node *from,
						  const struct shim_node *to)
{
	struct shim_packet packet = {
		.source_qpn = 1,
		.remote_qpn = 1,
		.pkey = IB_DEFAULT_PKEY_FULL,
		.vlan = SHIM_NO_VLAN,
		.gid_type = to->link == CEP_LINK_ROCE_V2 ? IB_GID_TYPE_ROCE_UDP_ENCAP : IB_GID_TYPE_IB,
		.hop_limit = IPDEFTTL,
		.global = to->netdev,
	};
	struct in6_addr sgid = from->ipv4, dgid = to->ipv4;

	if (to->netdev) {
		ether_addr_copy(packet.dmac, to->netdev->dev_addr);
	} else {
		packet.slid = SHIM_PORTS * from->number;
		packet.dlid = SHIM_PORTS * to->number;
		sgid = shim_ipv6(SHIM_SUBNET_PREFIX, SHIM_GUID(from->number) + 1);
		dgid = shim_ipv6(SHIM_SUBNET_PREFIX, SHIM_GUID(to->number) + 1);
	}
	memcpy(&packet.sgid, &sgid, sizeof(sgid));
	memcpy(&packet.dgid, &dgid, sizeof(dgid));
	return packet;
}

#endif
