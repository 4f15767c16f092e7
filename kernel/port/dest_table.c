// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/jhash.h>

#include "dest_active.h"
#include "dest_table.h"
#include "next_hop.h"

#define DESTS_MAX		65536
#define IDLE_TIME		(30 * HZ)
/* An operator may ask about a peer's losses the next morning. */
#define LOSSY_IDLE_TIME		(24UL * 3600 * HZ)
#define LOSSY_MAX		1024
#define SWEEP_INTERVAL		(10 * HZ)

/* By address alone, so that a neighbour's change finds every class of traffic to it. */
struct hlist_head *cep_dest_bucket(struct cep_port *port, const u8 *gid, u32 lid)
{
	u32 hash = jhash2((const u32 *)gid, 4, lid ^ cep_hash_seed);

	return &port->dests.buckets[hash_min(hash, HASH_BITS(port->dests.buckets))];
}

static void describe_source(struct cep_dest *dest, const struct ib_gid_attr *attr)
{
	struct cep_source *source = &dest->source;
	struct net_device *netdev;

	rdma_hold_gid_attr(attr);
	memcpy(source->gid, attr->gid.raw, sizeof(source->gid));
	source->gid_index = attr->index;
	if (!dest->port->roce)
		return;

	source->link = attr->gid_type == IB_GID_TYPE_ROCE_UDP_ENCAP ? CEP_LINK_ROCE_V2 :
								      CEP_LINK_ROCE_V1;
	rdma_read_gid_l2_fields(attr, &source->vlan, NULL);
	netdev = rcu_dereference(attr->ndev);
	if (netdev) {
		source->ifindex = netdev->ifindex;
		source->net_cookie = cep_net_cookie(dev_net(netdev));
	}
}

static void set_lingering(struct cep_dest *dest, bool lingering)
{
	dest->port->dests.nr_lingering += lingering - dest->lingering;
	dest->lingering = lingering;
}

static void unlist(struct cep_dest *dest)
{
	set_lingering(dest, false);
	hash_del(&dest->node);
	dest->port->dests.count--;
	dest->port->dests.nr_remote -= !dest->local;
	cep_dest_deactivate(dest);
	cep_dest_release_source(dest);
	cep_dest_drop(dest);
}

/* Chains are newest first, and long in a full table. */
static void evict_unused(struct hlist_head *chain)
{
	struct cep_dest *dest, *oldest = NULL;

	hlist_for_each_entry(dest, chain, node)
		if (refcount_read(&dest->refs) == 1)
			oldest = dest;
	if (oldest)
		unlist(oldest);
}

/* Callers are bounded by their own CEPs and memory, so that none can fill the table for others. */
static struct cep_dest *dest_create(struct cep_port *port, const struct cep_dest_key *key,
				    bool local)
{
	struct hlist_head *chain = cep_dest_bucket(port, key->dgid, key->dlid);
	struct cep_dest *dest;

	if (port->dests.count >= DESTS_MAX)
		evict_unused(chain);
	if (!local && port->dests.nr_remote >= DESTS_MAX)
		return ERR_PTR(-ENOBUFS);
	dest = cep_dest_alloc(GFP_ATOMIC | __GFP_NOWARN | (local ? __GFP_ACCOUNT : 0));
	if (!dest)
		return ERR_PTR(-ENOMEM);

	dest->port = port;
	dest->key = *key;
	dest->source.link = port->opa ? CEP_LINK_OPA : CEP_LINK_INFINIBAND;
	dest->source.vlan = CEP_NO_VLAN;
	dest->hop.hop_limit = CEP_GLOBAL_HOP_LIMIT;
	dest->hop.dlid = key->dlid;
	dest->hop.generation = atomic_read(&port->dests.generation);
	dest->hop.found_at = jiffies;
	dest->local = local;
	if (key->sgid_attr)
		describe_source(dest, key->sgid_attr);
	refcount_set(&dest->refs, 1);

	refcount_inc(&port->refs);
	hlist_add_head(&dest->node, chain);
	port->dests.count++;
	port->dests.nr_remote += !local;
	queue_delayed_work(cep_address_wq, &port->dests.sweep_work, SWEEP_INTERVAL);
	return dest;
}

/* Makes the caller a user. Call inside an RCU read section that has seen the port open. */
struct cep_dest *cep_dest_get(struct cep_port *port, const struct cep_dest_key *key, bool local)
{
	struct cep_dest *dest;
	unsigned long flags;

	spin_lock_irqsave(&port->lock, flags);
	hlist_for_each_entry(dest, cep_dest_bucket(port, key->dgid, key->dlid), node)
		if (!memcmp(&dest->key, key, sizeof(*key)) && !cep_dest_has_moved(dest))
			break;
	if (!dest)
		dest = dest_create(port, key, local);
	if (!IS_ERR(dest)) {
		dest->reused = dest->used;
		dest->used = true;
		set_lingering(dest, false);
		cep_dest_confirm(cep_dest_share(dest));
	}
	spin_unlock_irqrestore(&port->lock, flags);
	return dest;
}

/* Leaves the caller only its reference. */
void cep_dest_unuse(struct cep_dest *dest)
{
	unsigned long flags;

	if (!atomic_dec_and_test(&dest->users) || !READ_ONCE(dest->source.going))
		return;
	spin_lock_irqsave(&dest->port->lock, flags);
	cep_dest_leave_source(dest);
	spin_unlock_irqrestore(&dest->port->lock, flags);
}

static bool has_lost_source(const struct cep_dest *dest)
{
	return dest->port->roce && dest->key.sgid_attr &&
	       !rcu_access_pointer(dest->key.sgid_attr->ndev);
}

/* Of one that is unused. */
static bool is_worth_keeping(struct cep_dest *dest)
{
	if (has_lost_source(dest))
		return false;
	if (!cep_dest_is_stale(dest) && time_before(jiffies, dest->last_used + IDLE_TIME))
		return true;
	if ((!dest->stats.resent && !atomic_read(&dest->stats.timeouts)) ||
	    time_after(jiffies, dest->last_used + LOSSY_IDLE_TIME))
		return false;
	set_lingering(dest, true);
	cep_dest_deactivate(dest);
	return dest->port->dests.nr_lingering <= LOSSY_MAX;
}

static void sweep(struct cep_port *port, bool everything)
{
	struct hlist_node *next;
	struct cep_dest *dest;
	int i;

	for (i = 0; i < HASH_SIZE(port->dests.buckets); i++) {
		if (hlist_empty(&port->dests.buckets[i]))
			continue;
		spin_lock_irq(&port->lock);
		hlist_for_each_entry_safe(dest, next, &port->dests.buckets[i], node) {
			if (everything || (refcount_read(&dest->refs) == 1 && !is_worth_keeping(dest)))
				unlist(dest);
			else if (has_lost_source(dest))
				cep_dest_leave_source(dest);
			else if (cep_dest_is_stale(dest))
				cep_dest_drop_ah(dest);
		}
		spin_unlock_irq(&port->lock);
		cond_resched();
	}
}

static void sweep_work(struct work_struct *work)
{
	struct cep_port *port = container_of(work, struct cep_port, dests.sweep_work.work);

	sweep(port, false);
	if (READ_ONCE(port->dests.count))
		queue_delayed_work(cep_address_wq, &port->dests.sweep_work, SWEEP_INTERVAL);
}

void cep_dests_init(struct cep_port *port)
{
	INIT_DELAYED_WORK(&port->dests.sweep_work, sweep_work);
	cep_active_init(port);
}

/* Idle CEPs may keep a destination's memory, but nothing of the device's. */
void cep_dests_flush(struct cep_port *port)
{
	sweep(port, true);
	cancel_delayed_work_sync(&port->dests.idle_work);
}
