// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/sched/mm.h>

#include "path_search.h"
#include "port/neighbour.h"
#include "port/next_hop.h"
#include "port/resolve.h"
#include "port/sa.h"

struct query {
	const struct cep_search_key *key;
	struct ib_cep_channel *channel;
	struct cep_search *search;
	unsigned long since;
};

static int bind(const struct query *query, struct cep_path *path, const struct ib_gid_attr *attr)
{
	const struct cep_search_key *key = query->key;
	struct cep_binding *binding = &query->search->binding;
	struct ib_cep_channel *channel = query->channel;
	struct mem_cgroup *previous;
	int err;

	if (!channel)
		return 0;
	if (key->fixed_traffic_class)
		path->traffic_class = key->traffic_class;
	else if (attr)
		path->traffic_class = xa_to_value(xa_load(&channel->traffic_classes,
							  cep_port_index(path->device, path->port)));
	if (key->fixed_sl)
		path->sl = key->sl;
	else if (attr)
		path->sl = cep_ip_service_level(rcu_dereference(attr->ndev), path->traffic_class);
	/* It becomes the UDP source port, which spreads connections over the fabric. */
	if (attr && attr->gid_type == IB_GID_TYPE_ROCE_UDP_ENCAP)
		path->flow_label = get_random_u32() % CEP_FLOW_LABEL_MAX + 1;

	previous = set_active_memcg(channel->memcg);
	err = cep_bind_path(binding, key->net, path, attr, true);
	set_active_memcg(previous);
	if (!err)
		cep_dest_prepare(binding->dest);
	return err;
}

static int ask_sa(const struct query *query, struct cep_port *port, const u8 *sgid, const u8 *dgid,
		  u16 pkey)
{
	const struct cep_search_key *key = query->key;
	struct cep_sa_key sa_key = {
		.service_id = key->service_id,
		.slid = key->slid,
		.dlid = key->dlid,
		.pkey = pkey,
	};
	struct cep_path path;
	u16 index;
	int err;

	if (!READ_ONCE(port->attr.active))
		return -ENETDOWN;
	if (pkey ? ib_find_cached_pkey(port->device, port->num, pkey, &index) :
		   ib_get_cached_pkey(port->device, port->num, 0, &sa_key.pkey))
		return -EADDRNOTAVAIL;
	/* Limited members cannot talk to each other, but may share some other partition. */
	if (!pkey && !(sa_key.pkey & CEP_PKEY_FULL_MEMBER))
		sa_key.pkey = 0;
	memcpy(sa_key.sgid, sgid, sizeof(sa_key.sgid));
	memcpy(sa_key.dgid, dgid, sizeof(sa_key.dgid));

	err = cep_sa_find(port, &sa_key, query->since, &path, &query->search->watch);
	query->search->pending = err == -ECOMM;
	if (err)
		return err;
	path.device = port->device_id;
	path.port = port->num;
	if (key->global && !path.hop_limit)
		path.hop_limit = 1;
	return bind(query, &path, NULL);
}

static int complete_ipoib(const struct query *query, struct cep_port *port,
			  struct net_device *netdev, const u8 *source,
			  const struct cep_neighbour *next_hop)
{
	const struct cep_search_key *key = query->key;
	struct cep_ip_ends *ip = &query->search->ip;

	if (key->pkey && (key->pkey ^ cep_ipoib_pkey(netdev)) & ~CEP_PKEY_FULL_MEMBER)
		return -EADDRNOTAVAIL;
	memcpy(ip->local, source, sizeof(ip->local));
	memcpy(ip->remote, key->dgid, sizeof(ip->remote));
	ip->net_cookie = cep_net_cookie(key->net);
	ip->ifindex = netdev->ifindex;
	return ask_sa(query, port, cep_ipoib_gid(netdev->dev_addr), cep_ipoib_gid(next_hop->address),
		      cep_ipoib_pkey(netdev));
}

static int complete_roce(const struct query *query, struct net_device *netdev, const u8 *source,
			 const struct cep_neighbour *next_hop)
{
	const struct cep_search_key *key = query->key;
	struct cep_gid_query wanted = { source, cep_net_cookie(key->net), netdev->ifindex };
	struct cep_path path = { .hop_limit = next_hop->hop_limit, .pkey = key->pkey };
	const struct ib_gid_attr *attr;
	struct cep_port *port = cep_port_by_gid(key->device, key->port, key->net, &wanted, &attr);
	int err;

	if (IS_ERR(port))
		return -ENODEV;
	path.device = port->device_id;
	path.port = port->num;
	memcpy(path.sgid, source, sizeof(path.sgid));
	memcpy(path.dgid, key->dgid, sizeof(path.dgid));
	memcpy(path.out_dmac, next_hop->address, sizeof(path.out_dmac));
	err = bind(query, &path, attr);
	rdma_put_gid_attr(attr);
	if (!err && query->channel && next_hop->routed)
		cep_dest_watch_gateway(query->search->binding.dest, next_hop->watch);
	return err;
}

static int search_by_ip(const struct query *query)
{
	const struct cep_search_key *key = query->key;
	struct cep_ip_source from = { .device = key->device, .port = key->port, .ifindex = key->ifindex };
	struct cep_neighbour next_hop = {};
	struct cep_port *port = NULL;
	struct net_device *netdev;
	int err = 0;

	memcpy(from.gid, key->sgid, sizeof(from.gid));
	if (!cep_gid_is_set(from.gid))
		err = cep_ip_choose_source(key->net, key->dgid, &from);
	if (err)
		return err;
	netdev = dev_get_by_index_rcu(key->net, from.ifindex);
	if (!netdev)
		return -ENETUNREACH;
	if (cep_is_ipoib(netdev)) {
		port = cep_ipoib_port(netdev, key->device, key->port);
		if (!port || key->roce_only)
			return port ? -EMEDIUMTYPE : -ENODEV;
		if (!READ_ONCE(port->attr.active))
			return -ENETDOWN;
	}

	err = cep_neighbour_find(netdev, from.gid, key->dgid, &next_hop);
	query->search->watch = next_hop.watch;
	query->search->pending = err == -EHOSTUNREACH || err == -EXFULL;
	if (err)
		return err;
	/* An IP router's own GID would lead to the wrong CM. */
	if (port && next_hop.routed)
		return -ENETUNREACH;
	return port ? complete_ipoib(query, port, netdev, from.gid, &next_hop) :
		      complete_roce(query, netdev, from.gid, &next_hop);
}

/*
 * Call inside an RCU read section, with no lock held. A refusal of the subnet administrator's
 * counts only @since then. A path is bound if there is a @channel to bind it for.
 */
void cep_search(struct cep_search *search, const struct cep_search_key *key, unsigned long since,
		struct ib_cep_channel *channel)
{
	struct query query = { key, channel, search, since };
	struct cep_port *port;

	*search = (struct cep_search){};
	if (key->by_ip) {
		search->status = search_by_ip(&query);
		return;
	}
	port = xa_load(&cep_ports, cep_port_index(key->device, key->port));
	search->status = port && cep_port_usable(port, key->net, 0, 0) ?
			 ask_sa(&query, port, key->sgid, key->dgid, key->pkey) : -ENODEV;
}
