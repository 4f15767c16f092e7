// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Address handles, and the headers that an address gives a packet. */
#include <linux/delay.h>
#include <rdma/opa_addr.h>

#include "verbs.h"

#define GRH_VERSION	6
#define GRH_NEXT_IS_BTH	0x1b

struct simhca_ah {
	struct ib_ah ib;
	struct rdma_ah_attr attr;
};

static struct simhca_ah *to_ah(struct ib_ah *ah)
{
	return container_of(ah, struct simhca_ah, ib);
}

const struct rdma_ah_attr *simhca_ah_attr(struct ib_ah *ah)
{
	return &to_ah(ah)->attr;
}

void simhca_address(struct simhca_headers *hdr, const struct simhca_port *port,
		    const struct rdma_ah_attr *ah, u16 pkey_index)
{
	const struct ib_global_route *route = &ah->grh;

	hdr->slid = port->lid | (rdma_ah_get_path_bits(ah) & simhca_path_mask(port));
	hdr->dlid = rdma_ah_get_dlid(ah);
	hdr->sl = ah->sl;
	hdr->pkey = port->pkeys[pkey_index];

	if (!(ah->ah_flags & IB_AH_GRH))
		return;
	/* As in hfi1's 16B packets, extended LIDs take the place of the GRH. */
	if (port->dev->opa && opa_is_extended_lid(cpu_to_be32(hdr->dlid), cpu_to_be32(hdr->slid)))
		return;
	hdr->flags |= SIMHCA_GRH;
	hdr->grh = (struct ib_grh) {
		.version_tclass_flow = cpu_to_be32(GRH_VERSION << 28 | route->traffic_class << 20 |
						   (route->flow_label & IB_GRH_FLOWLABEL_MASK)),
		.next_hdr = GRH_NEXT_IS_BTH,
		.hop_limit = route->hop_limit,
		.sgid = port->gids[route->sgid_index],
		.dgid = route->dgid,
	};
}

/*
 * A GID that spells out a LID overrides the LID given. An extended address
 * always gets such a GID, which ib_mad compares with that of a response.
 */
static void extend_opa_address(const struct simhca_port *port,
			       struct rdma_ah_attr *attr)
{
	u32 dlid = rdma_ah_get_dlid(attr);
	union ib_gid dgid = port->gids[0];

	if (attr->ah_flags & IB_AH_GRH) {
		if (ib_is_opa_gid(&attr->grh.dgid))
			rdma_ah_set_dlid(attr, opa_get_lid_from_gid(&attr->grh.dgid));
	} else if (opa_is_extended_lid(cpu_to_be32(dlid), cpu_to_be32(port->lid))) {
		dgid.global.interface_id = OPA_MAKE_ID(dlid);
		rdma_ah_set_grh(attr, &dgid, 0, 0, 1, 0);
	}
}

static int create_ah(struct ib_ah *ib, struct rdma_ah_init_attr *init,
		     struct ib_udata *udata)
{
	struct rdma_ah_attr *attr = &to_ah(ib)->attr;
	struct simhca_port *port;

	*attr = *init->ah_attr;
	attr->grh.sgid_attr = NULL;
	port = simhca_port(ib->device, attr->port_num);

	if (port->dev->opa)
		extend_opa_address(port, attr);
	/* ib_sa asks for LID 0 while its port has no subnet manager. */
	if ((!rdma_ah_get_dlid(attr) && port->sm_lid) || attr->sl > 15)
		return -EINVAL;

	if (port->dev->ah_us && init->flags & RDMA_CREATE_AH_SLEEPABLE)
		fsleep(port->dev->ah_us);
	if (!atomic_add_unless(&port->ahs_live, 1, port->dev->max_ah))
		return -ENOMEM;
	atomic_inc(&port->ahs_created);
	return 0;
}

static int query_ah(struct ib_ah *ib, struct rdma_ah_attr *attr)
{
	*attr = to_ah(ib)->attr;
	return 0;
}

static int destroy_ah(struct ib_ah *ib, u32 flags)
{
	atomic_dec(&simhca_port(ib->device, to_ah(ib)->attr.port_num)->ahs_live);
	return 0;
}

const struct ib_device_ops simhca_ah_ops = {
	.create_ah = create_ah,
#ifndef SIMHCA_NO_USER_AH
	.create_user_ah = create_ah,
#endif
	.destroy_ah = destroy_ah,
	.query_ah = query_ah,

	INIT_RDMA_OBJ_SIZE(ib_ah, simhca_ah, ib),
};
