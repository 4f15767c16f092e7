/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The network interfaces of this process's namespace, and their addresses. */
#ifndef JOB_FABRIC_NETDEV_H
#define JOB_FABRIC_NETDEV_H

#include <net/if.h>

#include "fabric/gid.h"

#define SKB_PRIORITIES 8

struct netdev {
	uint32_t ifindex, mtu;
	uint16_t vlan;
	uint16_t pkey;				/* for IPoIB */
	uint8_t vlan_priority[SKB_PRIORITIES];	/* the VLAN's egress map */
	bool ipoib;
	/* Made from the MAC address, as the kernel does; for IPoIB, that of its port. */
	union ibv_gid default_gid;
	char name[IF_NAMESIZE];
};

struct netdev_ip {
	union ibv_gid ip;
	uint32_t ifindex;
	uint8_t prefix_len;
	bool transient;		/* temporary or deprecated */
};

/* Interfaces that are down or have no carrier are left out. */
struct netdevs {
	struct netdev *devs;
	struct netdev_ip *ips;
	size_t dev_count, ip_count;
};

/* Free the result whether or not it fails. */
int netdevs_read(struct netdevs *netdevs);
/* The same for all processes of a running kernel, and for no other. */
uint64_t host_id(void);

static inline void netdevs_free(struct netdevs *netdevs)
{
	free(netdevs->devs);
	free(netdevs->ips);
}

#endif
