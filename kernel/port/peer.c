// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Each port's table of destinations: finding them, doubting them, and letting them go. */
#include <linux/etherdevice.h>
#include <linux/jhash.h>

#include "port.h"
#include "protocol/ip.h"

#define PEERS_MAX		65536
#define IDLE_TIME		(30 * HZ)	/* then a handle, or an unused peer, is freed */
#define SWEEP_INTERVAL		(10 * HZ)
#define DOUBT_INTERVAL		HZ
#define HANDLES_PER_SHORTAGE	16

/* By address alone, so that a neighbour's change finds every class of traffic to it. */
static struct hlist_head *bucket(struct cep_port *port, const u8 *gid, u32 lid)
{
	u32 hash = jhash2((const u32 *)gid, 4, lid ^ cep_hash_seed);

	return &port->peers[hash_min(hash, HASH_BITS(port->peers))];
}

/* Changes with any route of the source's namespace. */
static int route_generation(const struct cep_peer *peer)
{
	const struct ib_gid_attr *attr = peer->key.sgid_attr;
	int generation = peer->route_generation;
	struct net *net;

	rcu_read_lock();
	net = attr ? cep_port_net(peer->port, attr) : NULL;
	if (net && cep_gid_is_ipv4(peer->sgid))
		generation = rt_genid_ipv4(net);
#if IS_ENABLED(CONFIG_IPV6)
	else if (net)
		generation = rt_genid_ipv6(net);
#endif
	rcu_read_unlock();
	return generation;
}

static bool is_stale(const struct cep_peer *peer)
{
	const struct cep_port *port = peer->port;

	return peer->generation != atomic_read(&port->generation) ||
	       (peer->routed &&
		peer->neighbour_generation != atomic_read(&port->neighbour_generation));
}

static void drop_handle(struct cep_peer *peer)
{
	if (!peer->handle)
		return;
	cep_handle_put(peer->port, peer->handle);
	peer->handle = NULL;
	list_del(&peer->cached_node);
	peer->port->nr_cached--;
}

static void drop_oldest_handle(struct cep_port *port)
{
	drop_handle(list_first_entry(&port->cached, struct cep_peer, cached_node));
}

void cep_peer_set_handle(struct cep_peer *peer, struct cep_handle *handle)
{
	struct cep_port *port = peer->port;

	lockdep_assert_held(&port->lock);
	drop_handle(peer);
	if (port->nr_cached == port->max_cached)
		drop_oldest_handle(port);
	peer->handle = cep_handle_get(handle);
	list_add_tail(&peer->cached_node, &port->cached);
	port->nr_cached++;
}

/* For an adapter that has run out: frees the older ones. Returns false if there are none. */
bool cep_peers_drop_handles(struct cep_port *port)
{
	int count;

	spin_lock_irq(&port->lock);
	for (count = 0; count < HANDLES_PER_SHORTAGE && port->nr_cached; count++)
		drop_oldest_handle(port);
	spin_unlock_irq(&port->lock);
	return count;
}

void cep_peer_forget(struct cep_peer *peer)
{
	lockdep_assert_held(&peer->port->lock);
	peer->resolved = !peer->port->roce;
	drop_handle(peer);
}

/* Before each use of the address. */
void cep_peer_check(struct cep_peer *peer)
{
	int routes = peer->port->roce ? route_generation(peer) : 0;

	peer->last_used = jiffies;
	if (is_stale(peer) || peer->route_generation != routes)
		cep_peer_forget(peer);
	peer->route_generation = routes;
}

/* Repeated silence may mean a change that nobody announced. */
void cep_peer_suspect(struct cep_peer *peer)
{
	unsigned long flags;

	spin_lock_irqsave(&peer->port->lock, flags);
	if (time_after(jiffies, peer->prepared_at + DOUBT_INTERVAL) &&
	    cep_now() - peer->estimate.last_answer > jiffies_to_usecs(DOUBT_INTERVAL))
		cep_peer_forget(peer);
	spin_unlock_irqrestore(&peer->port->lock, flags);
}

void cep_peers_neighbour(struct cep_port *port, const u8 *gid, int ifindex, const u8 *mac)
{
	struct cep_peer *peer;
	unsigned long flags;

	atomic_inc(&port->neighbour_generation);
	spin_lock_irqsave(&port->lock, flags);
	hlist_for_each_entry(peer, bucket(port, gid, 0), node)
		if (peer->ifindex == ifindex && !memcmp(peer->key.dgid, gid, 16) &&
		    memcmp(peer->dmac, mac, ETH_ALEN))
			cep_peer_forget(peer);
	spin_unlock_irqrestore(&port->lock, flags);
}

static void describe_source(struct cep_peer *peer, const struct ib_gid_attr *attr)
{
	struct net_device *netdev;

	rdma_hold_gid_attr(attr);
	memcpy(peer->sgid, attr->gid.raw, sizeof(peer->sgid));
	peer->sgid_index = attr->index;
	if (!peer->port->roce)
		return;

	peer->link = attr->gid_type == IB_GID_TYPE_ROCE_UDP_ENCAP ? CEP_LINK_ROCE_V2 :
								    CEP_LINK_ROCE_V1;
	rdma_read_gid_l2_fields(attr, &peer->vlan, NULL);
	netdev = rcu_dereference(attr->ndev);
	if (netdev) {
		peer->ifindex = netdev->ifindex;
		peer->net_cookie = dev_net(netdev)->net_cookie;
	}
}

/* No key finds it afterwards. Its orphans look their source up by its address. */
static void release_source(struct cep_peer *peer)
{
	if (peer->key.sgid_attr)
		rdma_put_gid_attr(peer->key.sgid_attr);
	WRITE_ONCE(peer->key.sgid_attr, NULL);
}

static void leave_source(struct cep_peer *peer)
{
	cep_peer_forget(peer);
	WRITE_ONCE(peer->source_going, true);
	/* Pairs with cep_peer_unuse(): one of the two sees what the other has done. */
	smp_mb();
	if (!atomic_read(&peer->users))
		release_source(peer);
}

/* Leaves the caller only its reference. */
void cep_peer_unuse(struct cep_peer *peer)
{
	unsigned long flags;

	if (!atomic_dec_and_test(&peer->users) || !READ_ONCE(peer->source_going))
		return;
	spin_lock_irqsave(&peer->port->lock, flags);
	leave_source(peer);
	spin_unlock_irqrestore(&peer->port->lock, flags);
}

static bool leaves_from(const struct cep_peer *peer, struct net_device *netdev, const u8 *gid)
{
	struct net_device *own = peer->key.sgid_attr ? rcu_dereference(peer->key.sgid_attr->ndev) :
						       NULL;

	if (!own || gid)
		return own == netdev && !memcmp(peer->sgid, gid, sizeof(peer->sgid));
	return own == netdev || netdev_has_upper_dev_all_rcu(netdev, own);
}

/*
 * Lets go of the GID entries of one address of @netdev, or with no @gid of all that stand on
 * it. Returns true if there were any. Call inside an RCU read section.
 */
bool cep_peers_leave_source(struct cep_port *port, struct net_device *netdev, const u8 *gid)
{
	struct cep_peer *peer;
	unsigned long flags;
	bool found = false;
	int i;

	for (i = 0; i < HASH_SIZE(port->peers); i++) {
		if (hlist_empty(&port->peers[i]))
			continue;
		spin_lock_irqsave(&port->lock, flags);
		hlist_for_each_entry(peer, &port->peers[i], node) {
			if (leaves_from(peer, netdev, gid)) {
				leave_source(peer);
				found = true;
			}
		}
		spin_unlock_irqrestore(&port->lock, flags);
	}
	return found;
}

static void unlist(struct cep_peer *peer)
{
	hash_del(&peer->node);
	peer->port->nr_peers--;
	peer->port->nr_uninvited -= !peer->invited;
	drop_handle(peer);
	release_source(peer);
	cep_peer_drop(peer);
}

/* Chains are newest first, and long in a full table. */
static void evict_unused(struct hlist_head *chain)
{
	struct cep_peer *peer, *oldest = NULL;

	hlist_for_each_entry(peer, chain, node)
		if (refcount_read(&peer->refs) == 1)
			oldest = peer;
	if (oldest)
		unlist(oldest);
}

/* Callers are bounded by their own CEPs and memory, so that none can fill the table for others. */
static struct cep_peer *peer_create(struct cep_port *port, const struct cep_peer_key *key,
				    bool invited)
{
	struct hlist_head *chain = bucket(port, key->dgid, key->dlid);
	struct cep_peer *peer;

	if (port->nr_peers >= PEERS_MAX)
		evict_unused(chain);
	if (!invited && port->nr_uninvited >= PEERS_MAX)
		return ERR_PTR(-ENOBUFS);
	peer = kzalloc(sizeof(*peer), GFP_ATOMIC | __GFP_NOWARN | (invited ? __GFP_ACCOUNT : 0));
	if (!peer)
		return ERR_PTR(-ENOMEM);

	peer->port = port;
	peer->key = *key;
	peer->link = port->opa ? CEP_LINK_OPA : CEP_LINK_INFINIBAND;
	peer->vlan = CEP_NO_VLAN;
	peer->hop_limit = CEP_GLOBAL_HOP_LIMIT;
	peer->resolved = !port->roce;
	peer->invited = invited;
	if (key->sgid_attr)
		describe_source(peer, key->sgid_attr);
	refcount_set(&peer->refs, 1);
	INIT_WORK(&peer->work, cep_peer_work);
	INIT_LIST_HEAD(&peer->parked_receives);
	INIT_LIST_HEAD(&peer->ready_node);
	cep_window_init(&peer->window);
	cep_service_queue_init(&peer->first_service);

	refcount_inc(&port->refs);
	hlist_add_head(&peer->node, chain);
	port->nr_peers++;
	port->nr_uninvited += !invited;
	queue_delayed_work(cep_address_wq, &port->sweep_work, SWEEP_INTERVAL);
	return peer;
}

/* Makes the caller a user. Call inside an RCU read section that has seen the port open. */
struct cep_peer *cep_peer_get(struct cep_port *port, const struct cep_peer_key *key, bool invited)
{
	struct cep_peer *peer;
	unsigned long flags;

	spin_lock_irqsave(&port->lock, flags);
	hlist_for_each_entry(peer, bucket(port, key->dgid, key->dlid), node)
		if (!memcmp(&peer->key, key, sizeof(*key)))
			break;
	if (!peer)
		peer = peer_create(port, key, invited);
	if (!IS_ERR(peer))
		cep_peer_check(cep_peer_share(peer));
	spin_unlock_irqrestore(&port->lock, flags);
	return peer;
}

void cep_peer_free(struct cep_peer *peer)
{
	cep_port_put(peer->port);
	kfree_rcu(peer, rcu);
}

/* The GID reference is only lent. */
void cep_peer_ah_attr(const struct cep_peer *peer, u32 flow_label, struct rdma_ah_attr *attr)
{
	const struct cep_peer_key *key = &peer->key;
	const struct cep_port *port = peer->port;

	*attr = (struct rdma_ah_attr){
		.type = rdma_ah_find_type(port->device, port->num),
		.port_num = port->num,
		.sl = key->sl,
	};
	if (port->roce) {
		ether_addr_copy(attr->roce.dmac, peer->dmac);
	} else {
		rdma_ah_set_dlid(attr, key->dlid);
		rdma_ah_set_path_bits(attr, key->path_bits);
	}
	if (key->global) {
		rdma_ah_set_grh(attr, NULL, flow_label,
				key->sgid_attr ? key->sgid_attr->index : 0, peer->hop_limit,
				key->traffic_class);
		memcpy(attr->grh.dgid.raw, key->dgid, sizeof(key->dgid));
		attr->grh.sgid_attr = key->sgid_attr;
	}
}

static bool has_lost_source(const struct cep_peer *peer)
{
	return peer->port->roce && peer->key.sgid_attr &&
	       !rcu_access_pointer(peer->key.sgid_attr->ndev);
}

static void sweep(struct cep_port *port, bool everything)
{
	struct hlist_node *next;
	struct cep_peer *peer;
	int i;

	for (i = 0; i < HASH_SIZE(port->peers); i++) {
		if (hlist_empty(&port->peers[i]))
			continue;
		spin_lock_irq(&port->lock);
		hlist_for_each_entry_safe(peer, next, &port->peers[i], node) {
			if (!everything && !is_stale(peer) && !has_lost_source(peer) &&
			    time_before(jiffies, peer->last_used + IDLE_TIME))
				continue;
			if (everything || refcount_read(&peer->refs) == 1)
				unlist(peer);
			else if (has_lost_source(peer))
				leave_source(peer);
			else
				drop_handle(peer);
		}
		spin_unlock_irq(&port->lock);
		cond_resched();
	}
}

void cep_peers_sweep(struct work_struct *work)
{
	struct cep_port *port = container_of(to_delayed_work(work), struct cep_port, sweep_work);

	sweep(port, false);
	if (READ_ONCE(port->nr_peers))
		queue_delayed_work(cep_address_wq, &port->sweep_work, SWEEP_INTERVAL);
}

/* Idle CEPs may keep a peer's memory, but nothing of the device's. */
void cep_peers_flush(struct cep_port *port)
{
	sweep(port, true);
}
