// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From an address as people have it to the look-up that will find its path. */
#include "engine.h"
#include "object.h"
#include "path_lookup.h"
#include "port/ip_route.h"
#include "protocol/ip.h"

static int check_param(const struct cep_resolve_param *param)
{
	const struct cep_addr *remote = &param->remote;

	if (param->flags & ~CEP_RESOLVE_GRH ||
	    param->zero & ~(CEP_ZERO_SL | CEP_ZERO_TRAFFIC_CLASS))
		return -EOPNOTSUPP;
	if (remote->family > CEP_FAMILY_IP || param->local.family > CEP_FAMILY_IP)
		return -EAFNOSUPPORT;
	if (param->timeout_us > CEP_RESOLVE_MAX_US || param->sl > CEP_SL_MAX ||
	    rdma_is_multicast_addr((struct in6_addr *)remote->gid))
		return -EINVAL;
	if (remote->family == CEP_FAMILY_IP)
		return cep_gid_is_set(remote->gid) && remote->ip_port ? 0 : -EINVAL;
	return (cep_gid_is_set(remote->gid) || remote->lid) && remote->service_id ? 0 : -EINVAL;
}

static bool has_source(const struct cep_addr *local)
{
	return cep_gid_is_set(local->gid) &&
	       !(cep_gid_is_ipv4(local->gid) && !memchr_inv(local->gid + 12, 0, 4));
}

/* Higher is better; zero will not do. */
static int suitability(const struct cep_port *port, const struct ib_gid_attr *attr,
		       const struct cep_resolve_param *param)
{
	const struct cep_addr *remote = &param->remote;
	bool has_gid = cep_gid_is_set(remote->gid);
	u16 index;

	if (port->roce)
		return has_gid && !param->local.lid ? 3 : 0;
	if (cep_gid_is_ipv4(remote->gid) ||
	    (param->local.lid && !cep_port_has_lid(port, param->local.lid)))
		return 0;
	/* Chosen only if nothing else will do, so that the look-up can say what is wrong. */
	if (!READ_ONCE(port->attr.active) ||
	    (param->pkey && ib_find_cached_pkey(port->device, port->num, param->pkey, &index)))
		return 1;
	return !has_gid || !memcmp(attr->gid.raw, remote->gid, 8) ? 4 : 2;
}

static void aim_from(struct cep_search_key *key, const struct cep_port *port,
		     const struct ib_gid_attr *attr, const struct cep_resolve_param *param)
{
	struct net_device *netdev = port->roce && attr ? rcu_dereference(attr->ndev) : NULL;
	bool source = has_source(&param->local);

	/* On RoCE the routing table chooses the port, unless the caller has. */
	key->by_ip = port->roce;
	key->roce_only = true;
	key->device = port->roce ? param->local.device : port->device_id;
	key->port = port->roce ? param->local.port : port->num;
	memset(key->sgid, 0, sizeof(key->sgid));
	if (source || !port->roce)
		memcpy(key->sgid, attr->gid.raw, sizeof(key->sgid));

	key->ifindex = param->remote.scope_id ?: param->local.scope_id;
	if (!key->ifindex && netdev &&
	    (source || rdma_link_local_addr((struct in6_addr *)param->remote.gid)))
		key->ifindex = netdev->ifindex;
}

static int choose_port(struct cep_search_key *key, const struct cep_resolve_param *param)
{
	const struct cep_addr *local = &param->local;
	struct cep_gid_query query = {
		.gid = has_source(local) ? local->gid : NULL,
		.net_cookie = cep_net_cookie(key->net),
		.ifindex = local->scope_id,
	};
	const struct ib_gid_attr *attr;
	int best = 0, err = -ENODEV;
	struct cep_port *port;
	unsigned long index;

	cep_for_each_served_port(index, port) {
		int score = 0;

		if (!cep_port_usable(port, key->net, local->device, local->port))
			continue;
		attr = cep_port_find_gid(port, &query);
		if (attr || (port->roce && !query.gid))
			score = suitability(port, attr, param);
		if (score > best) {
			best = score;
			aim_from(key, port, attr, param);
		}
		err = attr && !local->lid ? -EAFNOSUPPORT : -EADDRNOTAVAIL;
		if (attr)
			rdma_put_gid_attr(attr);
	}
	return best ? 0 : err;
}

/* The routing table chooses the port, within what the caller has fixed. */
static int aim_by_ip(struct cep_search_key *key, const struct cep_resolve_param *param)
{
	const struct cep_addr *local = &param->local;
	struct cep_gid_query query = {
		.gid = has_source(local) ? local->gid : NULL,
		.net_cookie = cep_net_cookie(key->net),
		.ifindex = local->scope_id ?: param->remote.scope_id,
	};
	bool anywhere = !query.gid && (query.ifindex ||
				       !rdma_link_local_addr((struct in6_addr *)param->remote.gid));
	struct net_device *netdev;
	struct cep_port *port;
	unsigned long index;
	int err = -ENODEV;

	key->by_ip = true;
	key->device = local->device;
	key->port = local->port;
	if (query.gid)
		memcpy(key->sgid, local->gid, sizeof(key->sgid));
	cep_for_each_served_port(index, port) {
		if (!cep_port_usable(port, key->net, local->device, local->port))
			continue;
		err = -EADDRNOTAVAIL;
		netdev = anywhere ? NULL : cep_port_find_ip(port, &query);
		if (!local->lid && (anywhere || netdev)) {
			key->ifindex = param->remote.scope_id ?: netdev ? netdev->ifindex : query.ifindex;
			return 0;
		}
	}
	return err;
}

static int make_key(struct cep_search_key *key, const struct cep_resolve_param *param,
		    u64 service_id)
{
	int err = cep_service_is_ip(service_id) ? aim_by_ip(key, param) : choose_port(key, param);

	if (err)
		return err;
	memcpy(key->dgid, param->remote.gid, sizeof(key->dgid));
	key->pkey = param->pkey;
	key->sl = param->sl;
	key->fixed_sl = param->sl || param->zero & CEP_ZERO_SL;
	key->traffic_class = param->traffic_class;
	key->fixed_traffic_class = param->traffic_class || param->zero & CEP_ZERO_TRAFFIC_CLASS;
	key->service_id = service_id;
	key->global = param->flags & CEP_RESOLVE_GRH;
	if (!key->by_ip) {
		key->slid = param->local.lid;
		key->dlid = param->remote.lid;
		return 0;
	}
	if (!cep_gid_is_set(key->dgid))
		return -EAFNOSUPPORT;
	return cep_gid_is_set(key->sgid) &&
	       cep_gid_is_ipv4(key->sgid) != cep_gid_is_ipv4(key->dgid) ? -EINVAL : 0;
}

static int start(struct cep *cep, const struct cep_resolve_param *param,
		 const struct cep_search_key *key, struct cep_search *search)
{
	struct cep_binding none = { .route.dlid = key->dlid };
	struct cep_transition trans = {
		.step.input = CEP_IN_RESOLVE,
		.step.arg.value = param->timeout_us,
	};
	int err = cep_check_start(cep, CEP_IN_RESOLVE);

	if (!err && search->pending)
		err = cep_lookup_join(cep, key, search->status);
	if (err)
		return err;
	memcpy(none.route.sgid, key->sgid, sizeof(key->sgid));
	memcpy(none.route.dgid, key->dgid, sizeof(key->dgid));
	cep_adopt_path(cep, &none);
	cep_dest_put(none.dest);
	cep->addr.has_path = false;
	cep->conn.service_id = key->service_id;
	cep->addr.source_port = param->local.ip_port ?: cep_ip_pick_port(key->net);
	cep_run(cep, &trans);
	if (search->pending)
		cep->held.release = cep_lookup_leave;
	cep_lookup_report(cep, search);
	return 0;
}

/**
 * ib_cep_resolve() - find the path to a peer
 * @id: an idle CEP
 * @param: the peer, and what the caller wants of the path
 *
 * %CEP_EVENT_RESOLVED follows and names the device to make the QP on, or
 * %CEP_EVENT_FAILED, which is final.
 *
 * Return: 0, -EBADFD, -ENODEV, -EADDRNOTAVAIL, -EAFNOSUPPORT, -ENOBUFS, -EINVAL,
 * -EOPNOTSUPP or -ENOMEM.
 */
int ib_cep_resolve(struct ib_cep *id, const struct cep_resolve_param *param)
{
	const struct cep_addr *remote = &param->remote;
	u64 service_id = remote->family == CEP_FAMILY_IP ?
			 CEP_IP_STREAM_SERVICES | remote->ip_port : remote->service_id;
	struct cep *cep = to_cep(id);
	struct cep_search_key key = { .net = cep->channel->net ?: &init_net };
	struct cep_search search;
	int err;

	rcu_read_lock();
	err = check_param(param) ?: make_key(&key, param, service_id);
	if (!err) {
		cep_search(&search, &key, jiffies, cep->channel);
		spin_lock_irq(&cep->lock);
		err = start(cep, param, &key, &search);
		spin_unlock_irq(&cep->lock);
		cep_dest_put(search.binding.dest);
	}
	rcu_read_unlock();
	return err;
}
EXPORT_SYMBOL(ib_cep_resolve);
