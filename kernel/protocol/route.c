// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/string.h>

#include "route.h"

/* OPA's LIDs outgrow the wire's 16 bits, and travel in the low half of the GID behind this. */
static const u8 opa_prefix[4] = { 0x00, 0x06, 0x6a, 0x00 };

bool cep_gid_holds_lid(const u8 *gid)
{
	return !memcmp(gid + 8, opa_prefix, 3);
}

static void lid_to_gid(u8 *gid, u32 lid)
{
	int i;

	memcpy(gid + 8, opa_prefix, sizeof(opa_prefix));
	for (i = 15; i >= 12; i--, lid >>= 8)
		gid[i] = lid;
}

static u32 lid_from_gid(const u8 *gid)
{
	return (u32)gid[12] << 24 | gid[13] << 16 | gid[14] << 8 | gid[15];
}

void cep_route_to_wire(struct cep_route *wire, const struct cep_route *route, u32 inbound_lid)
{
	*wire = *route;
	wire->subnet_local = route->hop_limit <= 1;
	if (route->slid >= CEP_LID_MULTICAST || route->dlid >= CEP_LID_MULTICAST) {
		lid_to_gid(wire->sgid, route->slid);
		lid_to_gid(wire->dgid, route->dlid);
		wire->slid = 0;
		wire->dlid = 0;
	}
	if (!wire->subnet_local) {
		wire->slid = inbound_lid ?: CEP_LID_PERMISSIVE;
		wire->dlid = CEP_LID_PERMISSIVE;
	}
}

/* Turns a sender's path round. Permissive LIDs are left for the caller, who saw the packet. */
void cep_route_from_wire(struct cep_route *route, const struct cep_route *wire, bool opa)
{
	*route = *wire;
	memcpy(route->sgid, wire->dgid, sizeof(route->sgid));
	memcpy(route->dgid, wire->sgid, sizeof(route->dgid));
	route->slid = opa && cep_gid_holds_lid(wire->dgid) ? lid_from_gid(wire->dgid) : wire->dlid;
	route->dlid = opa && cep_gid_holds_lid(wire->sgid) ? lid_from_gid(wire->sgid) : wire->slid;
	route->packet_life = wire->ack_timeout ? wire->ack_timeout - 1 : 0;
}

/* A REQ has no flag for its alternate path. */
bool cep_route_present(const struct cep_route *wire)
{
	return wire->slid || cep_gid_holds_lid(wire->sgid);
}

bool cep_route_equal(const struct cep_route *a, const struct cep_route *b)
{
	return a->slid == b->slid && a->dlid == b->dlid &&
	       (a->hop_limit <= 1) == (b->hop_limit <= 1) &&
	       !memcmp(a->sgid, b->sgid, sizeof(a->sgid)) &&
	       !memcmp(a->dgid, b->dgid, sizeof(a->dgid));
}
