// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/etherdevice.h>

#include "gid.h"
#include "next_hop.h"
#include "protocol/ip.h"

#define DOUBT_INTERVAL	HZ

void cep_dest_forget(struct cep_dest *dest)
{
	dest->hop.known = !dest->port->roce;
	cep_ah_uncache(dest->port, &dest->cached);
}

/* Changes with any route of the source's namespace. */
static int route_generation(const struct cep_dest *dest)
{
	const struct ib_gid_attr *attr = dest->key.sgid_attr;
	int generation = dest->hop.route_generation;
	struct net_device *netdev;

	rcu_read_lock();
	netdev = attr ? rcu_dereference(attr->ndev) : NULL;
	if (netdev && cep_gid_is_ipv4(dest->source.gid))
		generation = rt_genid_ipv4(dev_net(netdev));
#if IS_ENABLED(CONFIG_IPV6)
	else if (netdev)
		generation = rt_genid_ipv6(dev_net(netdev));
#endif
	rcu_read_unlock();
	return generation;
}

bool cep_dest_is_stale(const struct cep_dest *dest)
{
	const struct cep_dest_table *table = &dest->port->dests;

	return dest->hop.generation != atomic_read(&table->generation) ||
	       (dest->hop.routed &&
		dest->hop.neighbour_generation != atomic_read(&table->neighbour_generation));
}

/* Before each use of the address. */
void cep_dest_check(struct cep_dest *dest)
{
	int routes = dest->port->roce ? route_generation(dest) : 0;

	dest->last_used = jiffies;
	if (cep_dest_is_stale(dest) || dest->hop.route_generation != routes)
		cep_dest_forget(dest);
	dest->hop.route_generation = routes;
}

void cep_dest_note_generations(struct cep_dest *dest)
{
	dest->hop.generation = atomic_read(&dest->port->dests.generation);
	dest->hop.neighbour_generation = atomic_read(&dest->port->dests.neighbour_generation);
	dest->hop.found_at = jiffies;
}

/* Repeated silence may mean a change that nobody announced. */
void cep_dest_suspect(struct cep_dest *dest)
{
	unsigned long flags;

	spin_lock_irqsave(&dest->port->lock, flags);
	if (time_after(jiffies, dest->hop.found_at + DOUBT_INTERVAL) &&
	    cep_now() - dest->rtt.last_answer > jiffies_to_usecs(DOUBT_INTERVAL))
		cep_dest_forget(dest);
	spin_unlock_irqrestore(&dest->port->lock, flags);
}

/* The caller has just resolved the next hop itself. */
void cep_dest_seed(struct cep_dest *dest, const u8 *dmac, u8 hop_limit)
{
	struct cep_next_hop *hop = &dest->hop;
	unsigned long flags;

	spin_lock_irqsave(&dest->port->lock, flags);
	if (!hop->known || memcmp(hop->dmac, dmac, ETH_ALEN)) {
		cep_dest_forget(dest);
		memcpy(hop->dmac, dmac, ETH_ALEN);
		hop->hop_limit = hop_limit ?: hop->hop_limit;
		/* Not twice running: only a resolution tells whether a router is in between. */
		hop->known = !hop->seeded;
		hop->seeded = true;
		hop->unconfirmed = false;
		hop->routed = true;
		cep_dest_note_generations(dest);
	}
	spin_unlock_irqrestore(&dest->port->lock, flags);
}

/* No key finds it afterwards. Its orphans look their source up by its address. */
void cep_dest_release_source(struct cep_dest *dest)
{
	if (dest->key.sgid_attr)
		rdma_put_gid_attr(dest->key.sgid_attr);
	WRITE_ONCE(dest->key.sgid_attr, NULL);
}

/* Lets go of the source's GID entry now, or else with the last user. */
void cep_dest_leave_source(struct cep_dest *dest)
{
	cep_dest_forget(dest);
	WRITE_ONCE(dest->source.going, true);
	/* Pairs with cep_dest_unuse(): one of the two sees what the other has done. */
	smp_mb();
	if (!atomic_read(&dest->users))
		cep_dest_release_source(dest);
}

/*
 * A reference to the entry that a RoCE destination's packets leave from, or NULL. An address
 * that was removed and has returned, as all do when a MAC address changes, has a new entry.
 */
const struct ib_gid_attr *cep_dest_source_gid(const struct cep_dest *dest)
{
	struct cep_gid_query query = {
		.gid = dest->source.gid,
		.net_cookie = dest->source.net_cookie,
		.ifindex = dest->source.ifindex,
		.link = dest->source.link,
	};
	const struct ib_gid_attr *attr;

	spin_lock_irq(&dest->port->lock);
	attr = dest->key.sgid_attr;
	if (attr && rcu_access_pointer(attr->ndev))
		rdma_hold_gid_attr(attr);
	else
		attr = NULL;
	spin_unlock_irq(&dest->port->lock);

	rcu_read_lock();
	if (!attr && dest->source.net_cookie)
		attr = cep_port_find_gid(dest->port, &query);
	rcu_read_unlock();
	return attr;
}

/* The GID reference is only lent. */
void cep_dest_ah_attr(const struct cep_dest *dest, u32 flow_label, struct rdma_ah_attr *attr)
{
	const struct cep_dest_key *key = &dest->key;
	const struct cep_port *port = dest->port;

	*attr = (struct rdma_ah_attr){
		.type = rdma_ah_find_type(port->device, port->num),
		.port_num = port->num,
		.sl = key->sl,
	};
	if (port->roce) {
		ether_addr_copy(attr->roce.dmac, dest->hop.dmac);
	} else {
		rdma_ah_set_dlid(attr, key->dlid);
		rdma_ah_set_path_bits(attr, key->path_bits);
	}
	if (key->global) {
		rdma_ah_set_grh(attr, NULL, flow_label,
				key->sgid_attr ? key->sgid_attr->index : 0, dest->hop.hop_limit,
				key->traffic_class);
		memcpy(attr->grh.dgid.raw, key->dgid, sizeof(key->dgid));
		attr->grh.sgid_attr = key->sgid_attr;
	}
}

/* Sleeps. Returns a reference, or NULL. Only the shared handle has no @flow_label. */
struct cep_ah *cep_dest_create_ah(struct cep_dest *dest, u32 flow_label)
{
	const struct ib_gid_attr *source = NULL;
	struct cep_port *port = dest->port;
	struct rdma_ah_attr attr;
	struct cep_ah *ah;

	spin_lock_irq(&port->lock);
	cep_dest_ah_attr(dest, flow_label, &attr);
	spin_unlock_irq(&port->lock);

	if (port->roce) {
		source = cep_dest_source_gid(dest);
		if (!source)
			return NULL;
		attr.grh.sgid_attr = source;
		attr.grh.sgid_index = source->index;
	}
	ah = cep_ah_create(port, &attr, !flow_label);
	if (source)
		rdma_put_gid_attr(source);
	return ah;
}
