// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "gid.h"

/* Returns a reference, or NULL. */
const struct ib_gid_attr *cep_gid_search(const struct cep_port *port, const union ib_gid *gid,
					 enum ib_gid_type type,
					 bool (*wanted)(const struct ib_gid_attr *attr,
							const void *context),
					 const void *context)
{
	int index, length = port->device->port_data[port->num].immutable.gid_tbl_len;
	const struct ib_gid_attr *attr;

	attr = rdma_find_gid_by_port(port->device, gid, type, port->num, NULL);
	if (IS_ERR(attr))
		return NULL;

	for (index = attr->index; index < length;
	     attr = ++index < length ? rdma_get_gid_attr(port->device, port->num, index) : NULL) {
		if (IS_ERR(attr))
			continue;
		if (attr->gid_type == type && !memcmp(&attr->gid, gid, sizeof(*gid)) &&
		    wanted(attr, context))
			return attr;
		rdma_put_gid_attr(attr);
	}
	return NULL;
}

static bool roce_gid_matches(const struct ib_gid_attr *attr, const void *context)
{
	struct net_device *netdev = rcu_dereference(attr->ndev);
	const struct cep_gid_query *query = context;

	return netdev &&
	       (!query->net_cookie || cep_net_cookie(dev_net(netdev)) == query->net_cookie) &&
	       (!query->ifindex || netdev->ifindex == query->ifindex);
}

/* Returns a reference, or NULL. Without a GID to look for, it is the port's first. */
const struct ib_gid_attr *cep_port_find_gid(const struct cep_port *port,
					    const struct cep_gid_query *query)
{
	bool roce_link = query->link == CEP_LINK_ROCE_V1 || query->link == CEP_LINK_ROCE_V2;
	const struct ib_gid_attr *attr = NULL;
	union ib_gid gid;

	if (query->link && roce_link != port->roce)
		return NULL;
	if (cep_gid_is_set(query->gid))
		memcpy(gid.raw, query->gid, sizeof(gid.raw));
	else if (rdma_query_gid(port->device, port->num, 0, &gid))
		return NULL;

	if (!port->roce) {
		attr = rdma_find_gid_by_port(port->device, &gid, IB_GID_TYPE_IB, port->num, NULL);
		return IS_ERR(attr) ? NULL : attr;
	}
	if (query->link != CEP_LINK_ROCE_V1)
		attr = cep_gid_search(port, &gid, IB_GID_TYPE_ROCE_UDP_ENCAP, roce_gid_matches,
				      query);
	if (!attr && query->link != CEP_LINK_ROCE_V2)
		attr = cep_gid_search(port, &gid, IB_GID_TYPE_ROCE, roce_gid_matches, query);
	return attr;
}

/* On success *attr holds a reference. */
struct cep_port *cep_port_by_gid(u32 device, u8 num, const struct net *net,
				 const struct cep_gid_query *query,
				 const struct ib_gid_attr **attr)
{
	struct cep_port *port;
	unsigned long index;
	int err = -ENODEV;

	cep_for_each_served_port(index, port) {
		if (!cep_port_usable(port, net, device, num))
			continue;
		*attr = cep_port_find_gid(port, query);
		if (*attr)
			return port;
		err = -EADDRNOTAVAIL;
	}
	return ERR_PTR(err);
}

u8 cep_port_mtu(const struct cep_port *port, const struct ib_gid_attr *attr)
{
	struct net_device *netdev = port->roce ? rcu_dereference(attr->ndev) : NULL;
	u8 mtu = READ_ONCE(port->attr.mtu);

	return netdev ? clamp_t(u8, iboe_get_mtu(READ_ONCE(netdev->mtu)), CEP_MTU_MIN, mtu) : mtu;
}
