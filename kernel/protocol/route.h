/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Paths as CM messages carry them. */
#ifndef CEP_ROUTE_H
#define CEP_ROUTE_H

#include <linux/types.h>

#define CEP_LID_PERMISSIVE	0xffff
#define CEP_LID_MULTICAST	0xc000
#define CEP_FLOW_LABEL_MAX	0xfffff

/* "Source" is the side that holds the structure, or that sent the message. */
struct cep_route {
	u8 sgid[16];
	u8 dgid[16];
	u32 slid;
	u32 dlid;
	u32 flow_label;
	u8 rate;
	u8 traffic_class;
	u8 hop_limit;
	u8 sl;
	u8 ack_timeout;		/* time code */
	u8 packet_life;		/* time code; not on the wire */
	bool subnet_local;
};

void cep_route_to_wire(struct cep_route *wire, const struct cep_route *route, u32 inbound_lid);
void cep_route_from_wire(struct cep_route *route, const struct cep_route *wire, bool opa);
bool cep_route_present(const struct cep_route *wire);
bool cep_route_equal(const struct cep_route *a, const struct cep_route *b);
bool cep_gid_holds_lid(const u8 *gid);

#endif
