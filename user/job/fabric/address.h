/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The addresses that a port can really use: its GIDs that stand on one of our interfaces. */
#ifndef JOB_FABRIC_ADDRESS_H
#define JOB_FABRIC_ADDRESS_H

#include "fabric/filter.h"
#include "fabric/port.h"
#include "fabric/record.h"

#define ADDRESS_NAME_MAX (2 * INET6_ADDRSTRLEN + IF_NAMESIZE + 16)

struct address {
	struct record_address pub;
	uint32_t ifindex;		/* with the GID and its type, the identity; 0 off RoCE */
	uint8_t gid_index;		/* changes if it is removed and added again */
	uint8_t sl;			/* the VLAN's priority for the port's traffic class */
	bool present;
	char netdev[IF_NAMESIZE];
	/* On InfiniBand, if the partition has an IPoIB interface, and that an address: */
	uint32_t ipoib_ifindex;
	union ibv_gid ipoib_ip;
};

/* What address_scan() goes by. */
struct address_rules {
	const struct settings *settings;
	const struct filter *filter;
	const struct netdevs *netdevs;
	bool any_gid_index;		/* overrules the setting */
};

/* Returns the number of addresses in *@found, best first, or why there is none. Free *@found. */
int address_scan(const struct port *port, const struct address_rules *rules,
		 struct address **found);
/* Whether the GID is still at its index. */
bool address_in_place(const struct address *address, const struct port *port);
/* Makes @pub describe the port with this address. */
void address_apply(const struct address *address, struct cep_job_port *pub);

/* Such as "192.0.2.1 (eth0)", or "fe80::1 (ib0, 192.0.2.1)". */
const char *address_format(const struct address *address, char name[ADDRESS_NAME_MAX]);
#define address_name(address) address_format(address, (char[ADDRESS_NAME_MAX]) {})

#endif
