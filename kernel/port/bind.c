// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/etherdevice.h>
#include <net/inet_ecn.h>

#include "bind.h"
#include "gid.h"
#include "next_hop.h"

#define DEFAULT_PACKET_LIFE	16	/* as rdma_cm assumes on RoCE */
#define RATE_MAX		63

static int find_pkey(struct cep_binding *binding, const struct cep_port *port, u16 pkey)
{
	int err;

	binding->pkey = pkey;
	binding->pkey_index = 0;
	if (port->roce && pkey == IB_DEFAULT_PKEY_FULL)
		return 0;
	if (!pkey)
		err = ib_get_cached_pkey(port->device, port->num, 0, &binding->pkey);
	else
		err = ib_find_cached_pkey(port->device, port->num, pkey, &binding->pkey_index);
	return err ? -EADDRNOTAVAIL : 0;
}

static int find_dest(struct cep_binding *binding, struct cep_port *port,
		     const struct ib_gid_attr *attr, bool local)
{
	struct cep_route *route = &binding->route;
	struct cep_dest_key key = { .sl = route->sl };
	struct cep_dest *dest;

	memcpy(key.dgid, route->dgid, sizeof(key.dgid));
	if (!port->roce) {
		key.dlid = route->dlid;
		key.partition = binding->pkey | CEP_PKEY_FULL_MEMBER;
		key.path_bits = cep_port_path_bits(port, route->slid);
	}
	/* In the path itself, so that the QP gets a header too. */
	if (!port->roce && !route->hop_limit && rdma_is_grh_required(port->device, port->num))
		route->hop_limit = 1;
	if (port->roce || route->hop_limit) {
		key.global = true;
		key.sgid_attr = attr;
		key.traffic_class = route->traffic_class & ~(port->roce ? INET_ECN_MASK : 0);
	}
	dest = cep_dest_get(port, &key, local);
	if (IS_ERR(dest))
		return PTR_ERR(dest);
	binding->dest = dest;
	return 0;
}

static int check_path(const struct cep_path *path)
{
	if (path->reserved || path->reserved2)
		return -EOPNOTSUPP;
	if (path->flow_label > CEP_FLOW_LABEL_MAX || path->sl > CEP_SL_MAX ||
	    path->rate > RATE_MAX || path->link > CEP_LINK_ROCE_V2 ||
	    (path->mtu && !cep_mtu_code(path->mtu)))
		return -EINVAL;
	return 0;
}

static int check_ends(const struct cep_port *port, const struct cep_route *route)
{
	const struct in6_addr *sgid = (const void *)route->sgid, *dgid = (const void *)route->dgid;

	if (!cep_gid_is_set(route->dgid) || rdma_is_multicast_addr((struct in6_addr *)dgid))
		return -EINVAL;
	if (port->roce)
		return ipv6_addr_v4mapped(sgid) == ipv6_addr_v4mapped(dgid) ? 0 : -EINVAL;
	if (!route->dlid || (!port->opa && route->dlid >= CEP_LID_MULTICAST))
		return -EINVAL;
	return cep_port_has_lid(port, route->slid) ? 0 : -EADDRNOTAVAIL;
}

static int bind_to_port(struct cep_binding *binding, struct cep_port *port,
			const struct cep_path *path, const struct ib_gid_attr *attr, bool trusted)
{
	struct cep_route *route = &binding->route;
	u8 port_mtu = cep_port_mtu(port, attr);
	int err;

	*route = (struct cep_route){
		.slid = port->roce ? 0 : path->slid ?: READ_ONCE(port->attr.lid),
		.dlid = port->roce ? 0 : path->dlid,
		.flow_label = path->flow_label,
		.rate = path->rate,
		.traffic_class = path->traffic_class,
		.hop_limit = path->hop_limit ?: port->roce && !trusted ? IPDEFTTL : 0,
		.sl = path->sl,
		.packet_life = path->packet_life_us ? cep_us_to_code(path->packet_life_us) :
						      DEFAULT_PACKET_LIFE,
	};
	memcpy(route->sgid, attr->gid.raw, sizeof(route->sgid));
	memcpy(route->dgid, path->dgid, sizeof(route->dgid));
	binding->mtu = cep_mtu_code(path->mtu) ?: port_mtu;

	err = trusted ? 0 : check_ends(port, route);
	if (!err && !trusted && binding->mtu > port_mtu)
		err = -EINVAL;
	err = err ?: find_pkey(binding, port, path->pkey) ?: find_dest(binding, port, attr, true);
	if (!err && trusted && port->roce && !is_zero_ether_addr(path->out_dmac))
		cep_dest_seed(binding->dest, path->out_dmac, path->hop_limit);
	return err;
}

/* A @trusted path comes from the kernel's own look-up: its ends and next hop are believed. */
int cep_bind_path(struct cep_binding *binding, const struct net *net, const struct cep_path *path,
		  const struct ib_gid_attr *sgid_attr, bool trusted)
{
	struct cep_gid_query query = {
		.gid = path->sgid,
		.net_cookie = cep_net_cookie(net),
		.link = path->link,
	};
	struct cep_port *port;
	int err = check_path(path);

	if (err)
		return err;
	if (sgid_attr) {
		port = xa_load(&cep_ports, cep_port_index(ib_cep_device_id(sgid_attr->device),
							  sgid_attr->port_num));
		if (!port || !cep_port_usable(port, net, 0, 0))
			return -ENODEV;
		return bind_to_port(binding, port, path, sgid_attr, trusted);
	}
	port = cep_port_by_gid(path->device, path->port, net, &query, &sgid_attr);
	if (IS_ERR(port))
		return PTR_ERR(port);
	err = bind_to_port(binding, port, path, sgid_attr, trusted);
	rdma_put_gid_attr(sgid_attr);
	return err;
}

/* A peer's name for one of our ports. On OPA it may hold a LID, and stands for the first GID. */
static const struct ib_gid_attr *find_named_gid(const struct cep_port *port,
						struct cep_route *route)
{
	bool by_lid = port->opa && cep_gid_holds_lid(route->sgid);
	struct cep_gid_query query = { .gid = by_lid ? NULL : route->sgid };
	const struct ib_gid_attr *attr;

	if (by_lid ? !cep_port_has_lid(port, route->slid) : !cep_gid_is_set(route->sgid))
		return NULL;
	attr = cep_port_find_gid(port, &query);
	if (attr)
		memcpy(route->sgid, attr->gid.raw, sizeof(route->sgid));
	return attr;
}

/* A SIDR_REQ names no path, so the packet's own is all there is. */
static void route_of_packet(struct cep_route *route, const struct cep_packet *packet)
{
	const struct cep_port *port = packet->port;

	*route = (struct cep_route){
		.sl = packet->recv->wc->sl,
		.traffic_class = packet->traffic_class,
		.packet_life = DEFAULT_PACKET_LIFE,
	};
	memcpy(route->dgid, packet->sender_gid.raw, sizeof(route->dgid));
	if (packet->global)
		memcpy(route->sgid, packet->local_gid.raw, sizeof(route->sgid));
	else
		rdma_query_gid(port->device, port->num, 0, (union ib_gid *)route->sgid);
}

static int complete_infiniband_route(struct cep_route *route, const struct cep_packet *packet)
{
	const struct ib_wc *wc = packet->recv->wc;
	const struct cep_port *port = packet->port;
	const struct ib_gid_attr *attr;

	if (!route->dlid || route->dlid == CEP_LID_PERMISSIVE) {
		route->dlid = packet->sender_lid;
		route->sl = wc->sl;
	}
	if (!cep_port_has_lid(port, route->slid))
		route->slid = READ_ONCE(port->attr.lid) | wc->dlid_path_bits;
	route->hop_limit = packet->global ? route->hop_limit ?: CEP_GLOBAL_HOP_LIMIT : 0;

	attr = find_named_gid(port, route);
	if (!attr)
		return -EADDRNOTAVAIL;
	rdma_put_gid_attr(attr);
	return 0;
}

/* Completes a binding whose destination is the packet's sender. Its MTU is the most that fits. */
int cep_bind_request(struct cep_binding *binding, const struct cep_packet *packet)
{
	const struct cep_port *port = packet->port;
	struct cep_route *route = &binding->route;
	const struct cep_msg *msg = &packet->msg;
	int err = 0;

	if (msg->kind == CEP_MSG_REQ) {
		cep_route_from_wire(route, &msg->primary, port->opa);
		err = find_pkey(binding, port, msg->pkey);
	} else {
		route_of_packet(route, packet);
		binding->pkey_index = packet->recv->wc->pkey_index;
	}
	binding->mtu = cep_port_mtu(port, binding->dest->key.sgid_attr);
	if (!port->roce)
		return err ?: complete_infiniband_route(route, packet);

	route->slid = 0;
	route->dlid = 0;
	route->hop_limit = binding->dest->hop.hop_limit;
	/* Or a request could aim a QP at a third party. */
	if (memcmp(route->sgid, packet->local_gid.raw, sizeof(route->sgid)) ||
	    memcmp(route->dgid, packet->sender_gid.raw, sizeof(route->dgid)))
		return -EADDRNOTAVAIL;
	return err;
}

/* The alternate path of a REQ or a LAP, which may use any port of the device. */
int cep_bind_alternate(struct cep_binding *binding, const struct cep_packet *packet, u16 pkey)
{
	struct cep_route *route = &binding->route;
	const struct ib_gid_attr *attr;
	struct cep_port *port;
	unsigned long index;
	int err;

	cep_route_from_wire(route, &packet->msg.alternate, packet->port->opa);
	cep_for_each_served_port(index, port) {
		if (port->roce || !cep_port_usable(port, NULL, packet->port->device_id, 0))
			continue;
		attr = find_named_gid(port, route);
		if (!attr)
			continue;
		if (route->dlid == CEP_LID_PERMISSIVE)
			route->dlid = packet->sender_lid;
		if (route->slid == CEP_LID_PERMISSIVE)
			route->slid = READ_ONCE(port->attr.lid);
		err = find_pkey(binding, port, pkey) ?: find_dest(binding, port, attr, false);
		rdma_put_gid_attr(attr);
		return err;
	}
	return -EADDRNOTAVAIL;
}
