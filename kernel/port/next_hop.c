// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/etherdevice.h>

#include "neighbour.h"
#include "next_hop.h"
#include "protocol/ip.h"
#include "sa.h"

#define DOUBT_INTERVAL	HZ
#define DOUBTS_MAX	6	/* each doubles the interval, since all nodes share one SA */

void cep_dest_drop_ah(struct cep_dest *dest)
{
	dest->hop.serial++;
	if (dest->active)
		cep_ah_uncache(dest->port, &dest->active->cached);
}

/* Only by its GID can a peer be found at a new LID. */
static bool can_ask_sa(const struct cep_dest *dest)
{
	return !dest->port->roce && cep_gid_is_set(dest->key.dgid) &&
	       !cep_gid_holds_lid(dest->key.dgid);
}

static void start_verifying(struct cep_dest *dest)
{
	dest->hop.verifying = true;
	dest->hop.found_at = jiffies;
}

/* Messages wait until the next hop has been found again. If it is the same, so is the handle. */
void cep_dest_doubt(struct cep_dest *dest)
{
	if (can_ask_sa(dest))
		start_verifying(dest);
	dest->hop.known = !dest->port->roce && !dest->hop.verifying;
}

/* Returns -ECOMM until the SA has answered. One that knows no path changes nothing. */
static int poll_sa(struct cep_dest *dest, struct cep_watch *watch)
{
	struct cep_next_hop *hop = &dest->hop;
	struct cep_port *port = dest->port;
	u8 lmc = READ_ONCE(port->attr.lmc);
	struct cep_sa_key key = {};
	struct cep_path path;
	int err = -ENODEV;

	memcpy(key.dgid, dest->key.dgid, sizeof(key.dgid));
	if (!READ_ONCE(port->closing) &&
	    !rdma_query_gid(port->device, port->num, 0, (union ib_gid *)key.sgid))
		err = cep_sa_find(port, &key, hop->found_at, &path, watch);
	if (err == -ECOMM || err == -ENOBUFS || err == -ENOMEM)
		return -ECOMM;
	if (!err && path.dlid && path.dlid >> lmc != hop->dlid >> lmc) {
		WRITE_ONCE(hop->dlid, path.dlid >> lmc << lmc | cep_port_path_bits(port, hop->dlid));
		cep_dest_drop_ah(dest);
	}
	hop->found_at = jiffies;
	hop->verifying = false;
	hop->known = true;
	hop->error = 0;
	return 0;
}

/* Changes with any route of the source's namespace. */
static int route_generation(const struct cep_dest *dest)
{
	const struct ib_gid_attr *attr = dest->key.sgid_attr;
	int generation = dest->hop.route_generation;
	struct net_device *netdev;

	/* The port's lock is held with interrupts off. */
	netdev = attr ? rcu_dereference_check(attr->ndev, irqs_disabled()) : NULL;
	if (netdev && ipv6_addr_v4mapped((const struct in6_addr *)dest->source.gid))
		generation = rt_genid_ipv4(dev_net(netdev));
#if IS_ENABLED(CONFIG_IPV6)
	else if (netdev)
		generation = rt_genid_ipv6(dev_net(netdev));
#endif
	return generation;
}

bool cep_dest_is_stale(const struct cep_dest *dest)
{
	return dest->hop.generation != atomic_read(&dest->port->dests.generation);
}

static void check_roce(struct cep_dest *dest)
{
	struct cep_next_hop *hop = &dest->hop;
	int routes = route_generation(dest);

	/* Only a look-up tells whether a router is in between, whose changes need watching. */
	if (hop->route_generation != routes || (hop->routed && cep_watch_has_fired(hop->gateway)) ||
	    (hop->seeded && dest->reused && time_after(jiffies, hop->found_at + DOUBT_INTERVAL)))
		hop->known = false;
	hop->route_generation = routes;
}

/* Before each use of the address. */
void cep_dest_check(struct cep_dest *dest)
{
	struct cep_watch unused;

	dest->last_used = jiffies;
	if (unlikely(cep_dest_is_stale(dest))) {
		dest->hop.generation = atomic_read(&dest->port->dests.generation);
		cep_dest_drop_ah(dest);
		cep_dest_doubt(dest);
	}
	if (dest->port->roce)
		check_roce(dest);
	else if (unlikely(dest->hop.verifying))
		poll_sa(dest, &unused);
}

static void declare_known(struct cep_dest *dest)
{
	if (!dest->hop.known && dest->active && dest->active->resolution.under_way)
		cep_waiter_interrupt(&dest->active->resolution.waiter);
	dest->hop.known = true;
	dest->hop.error = 0;
}

/* For a new user. On InfiniBand its path, or its packet, has just named this GID and LID. */
void cep_dest_confirm(struct cep_dest *dest)
{
	if (dest->port->roce) {
		cep_dest_check(dest);
		return;
	}
	dest->last_used = jiffies;
	if (cep_dest_is_stale(dest)) {
		dest->hop.generation = atomic_read(&dest->port->dests.generation);
		cep_dest_drop_ah(dest);
	}
	declare_known(dest);
}

static void verify_lid(struct cep_dest *dest)
{
	struct cep_watch unused;

	if (!dest->hop.verifying) {
		cep_sa_forget(dest->port, dest->key.dgid, dest->hop.dlid);
		start_verifying(dest);
	}
	poll_sa(dest, &unused);
}

/* Repeated silence may mean a change that nobody announced. */
void cep_dest_suspect(struct cep_dest *dest)
{
	struct cep_next_hop *hop = &dest->hop;
	unsigned long flags;
	u64 silence;

	spin_lock_irqsave(&dest->port->lock, flags);
	silence = cep_now() - dest->liveness.heard_at;
	if (silence < jiffies_to_usecs(jiffies - hop->found_at))
		hop->doubts = 0;
	if (silence > jiffies_to_usecs(DOUBT_INTERVAL) &&
	    time_after(jiffies, hop->found_at + (DOUBT_INTERVAL << hop->doubts))) {
		if (dest->port->roce) {
			cep_dest_doubt(dest);
		} else if (can_ask_sa(dest)) {
			hop->doubts = min(hop->doubts + 1, DOUBTS_MAX);
			verify_lid(dest);
		}
	}
	spin_unlock_irqrestore(&dest->port->lock, flags);
}

/* A message has named this peer's connection from another LID. Returns false until the SA has spoken. */
bool cep_dest_verify_lid(struct cep_dest *dest)
{
	unsigned long flags;
	bool settled;

	spin_lock_irqsave(&dest->port->lock, flags);
	if (can_ask_sa(dest) &&
	    (dest->hop.verifying || time_after(jiffies, dest->hop.found_at + DOUBT_INTERVAL)))
		verify_lid(dest);
	settled = !dest->hop.verifying;
	spin_unlock_irqrestore(&dest->port->lock, flags);
	return settled;
}

static void set_mac(struct cep_dest *dest, const u8 *dmac, u8 hop_limit)
{
	struct cep_next_hop *hop = &dest->hop;

	if (memcmp(hop->dmac, dmac, ETH_ALEN))
		cep_dest_drop_ah(dest);
	memcpy(hop->dmac, dmac, ETH_ALEN);
	hop->hop_limit = hop_limit ?: hop->hop_limit;
	hop->found_at = jiffies;
	declare_known(dest);
}

/* The caller has just resolved the next hop itself. */
void cep_dest_seed(struct cep_dest *dest, const u8 *dmac, u8 hop_limit)
{
	struct cep_next_hop *hop = &dest->hop;
	unsigned long flags;

	spin_lock_irqsave(&dest->port->lock, flags);
	if (!hop->known || hop->seeded || memcmp(hop->dmac, dmac, ETH_ALEN)) {
		set_mac(dest, dmac, hop_limit);
		hop->seeded = true;
		hop->routed = false;
	}
	spin_unlock_irqrestore(&dest->port->lock, flags);
}

/* The seed was a router's address, and holds until @gateway fires. */
void cep_dest_watch_gateway(struct cep_dest *dest, struct cep_watch gateway)
{
	unsigned long flags;

	spin_lock_irqsave(&dest->port->lock, flags);
	dest->hop.routed = true;
	dest->hop.gateway = gateway;
	spin_unlock_irqrestore(&dest->port->lock, flags);
}

/* Linux keeps a connection's next hop for good, so its users survive a failing table or SA. */
bool cep_dest_keep_last_hop(struct cep_dest *dest)
{
	struct cep_next_hop *hop = &dest->hop;
	struct cep_port *port = dest->port;

	/* Soft-RoCE would ask the neighbour table again for each packet, and stall QP1 meanwhile. */
	if (port->roce && (is_zero_ether_addr(hop->dmac) || hop->error == EADDRNOTAVAIL ||
			   port->device->ops.driver_id == RDMA_DRIVER_RXE))
		return hop->known;
	if (port->roce)
		hop->found_at = jiffies;
	hop->known = true;
	hop->seeded = false;
	hop->routed = false;
	return true;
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
	cep_dest_drop_ah(dest);
	cep_dest_doubt(dest);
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
static const struct ib_gid_attr *source_gid(const struct cep_dest *dest)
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

static int find_neighbour(struct cep_dest *dest, struct cep_neighbour *found)
{
	const struct ib_gid_attr *attr = source_gid(dest);
	struct in6_addr *dgid = (void *)dest->key.dgid;
	struct net_device *netdev;
	int err = -EADDRNOTAVAIL;

	if (!attr)
		return err;
	WRITE_ONCE(dest->source.gid_index, attr->index);
	rcu_read_lock();
	netdev = rcu_dereference(attr->ndev);
	if (dest->source.link == CEP_LINK_ROCE_V1 && rdma_link_local_addr(dgid)) {
		rdma_get_ll_mac(dgid, found->address);
		found->hop_limit = 1;
		err = 0;
	} else if (netdev) {
		err = cep_neighbour_find(netdev, dest->source.gid, dest->key.dgid, found);
	}
	rcu_read_unlock();
	rdma_put_gid_attr(attr);
	return err;
}

/* Never sleeps. After an error, @watch fires when it is worth trying again. */
int cep_dest_find_next_hop(struct cep_dest *dest, struct cep_watch *watch)
{
	struct cep_neighbour found = { .watch = cep_watch(1) };
	struct cep_next_hop *hop = &dest->hop;
	struct cep_port *port = dest->port;
	int err = port->roce ? find_neighbour(dest, &found) : 0;

	*watch = found.watch;
	spin_lock_irq(&port->lock);
	if (!port->roce) {
		err = hop->verifying ? poll_sa(dest, watch) : 0;
	} else if (!err && cep_watch_has_fired(found.watch)) {
		/* The notifier may have passed this destination before it had the address. */
		err = -EHOSTUNREACH;
	} else if (!err) {
		set_mac(dest, found.address, found.hop_limit);
		hop->seeded = false;
		hop->routed = found.routed;
		hop->gateway = found.watch;
	}
	hop->error = -err;
	spin_unlock_irq(&port->lock);
	return err;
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
		rdma_ah_set_dlid(attr, dest->hop.dlid);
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

/* Returns a reference, or NULL. Only the shared handle has no @flow_label. */
struct cep_ah *cep_dest_create_ah(struct cep_dest *dest, u32 flow_label, enum cep_ah_effort effort)
{
	const struct ib_gid_attr *source = NULL;
	struct cep_port *port = dest->port;
	struct rdma_ah_attr attr;
	struct cep_ah *ah;

	spin_lock_irq(&port->lock);
	cep_dest_ah_attr(dest, flow_label, &attr);
	spin_unlock_irq(&port->lock);

	if (port->roce) {
		source = source_gid(dest);
		if (!source)
			return NULL;
		attr.grh.sgid_attr = source;
		attr.grh.sgid_index = source->index;
	}
	ah = cep_ah_create(port, &attr, effort);
	if (source)
		rdma_put_gid_attr(source);
	return ah;
}
