// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What operators read of each destination. */
#include "describe.h"

/* A cursor holds a port's index, a bucket, and how many of its chain have been seen. */
#define POSITION_BITS	14
#define BUCKET_BITS	10

static_assert(HASH_SIZE(((struct cep_dest_table *)NULL)->buckets) == BIT(BUCKET_BITS));

static void describe_peer(const struct cep_dest *dest, struct cep_peer_info *info)
{
	const struct cep_port *port = dest->port;
	u64 heard_at = READ_ONCE(dest->liveness.heard_at);

	*info = (struct cep_peer_info){
		.size = sizeof(*info),
		.flags = cep_describe_trouble(dest),
		.local = { .device = port->device_id, .port = port->num },
		.remote.lid = dest->hop.dlid,
		.silent_us = heard_at ? cep_now() - heard_at : CEP_FOREVER,
		.rtt_us = dest->rtt.srtt,
		.sent = dest->stats.sent,
		.resent = dest->stats.resent,
		.timeouts = atomic_read(&dest->stats.timeouts),
		.window = cep_window_size(&dest->rtt, &cep_policy),
		.in_flight = dest->active ? dest->active->pacing.window.in_flight : 0,
		.ceps = atomic_read(&dest->users),
		.sl = dest->key.sl,
		.traffic_class = dest->key.traffic_class,
	};
	memcpy(info->local.gid, dest->source.gid, sizeof(info->local.gid));
	memcpy(info->remote.gid, dest->key.dgid, sizeof(info->remote.gid));
	if (port->roce)
		cep_describe_as_ip(dest, NULL, &info->local, &info->remote);
	else
		info->local.lid = READ_ONCE(port->attr.lid) | dest->key.path_bits;
}

static bool next_in_bucket(struct cep_port *port, const struct cep_owner *viewer, u64 *cursor,
			   struct cep_peer_info *info)
{
	unsigned int bucket = *cursor >> POSITION_BITS & (BIT(BUCKET_BITS) - 1);
	unsigned int seen = *cursor & (BIT(POSITION_BITS) - 1), position = 0;
	struct cep_dest *dest;

	spin_lock_irq(&port->lock);
	hlist_for_each_entry(dest, &port->dests.buckets[bucket], node)
		if (cep_owner_may_see(viewer, true, viewer, dest->source.net_cookie) &&
		    position++ == seen)
			break;
	if (dest)
		describe_peer(dest, info);
	spin_unlock_irq(&port->lock);
	*cursor = dest ? *cursor + 1 : (*cursor | (BIT(POSITION_BITS) - 1)) + 1;
	return dest;
}

/**
 * ib_cep_next_peer() - list the destinations that the CM knows
 * @channel: the viewer, which outside the initial namespace sees those of its own addresses
 * @cursor: zero at first
 * @info: receives the next
 *
 * Return: 0, or -ENOENT at the end.
 */
int ib_cep_next_peer(struct ib_cep_channel *channel, u64 *cursor, struct cep_peer_info *info)
{
	const int shift = POSITION_BITS + BUCKET_BITS;
	struct cep_port *port;
	unsigned long index;
	bool found = false;

	cond_resched();
	rcu_read_lock();
	xa_for_each_start(&cep_ports, index, port, *cursor >> shift) {
		*cursor = max(*cursor, (u64)index << shift);
		while (!found && *cursor >> shift == index && cep_port_usable(port, channel->net, 0, 0))
			found = next_in_bucket(port, &channel->owner, cursor, info);
		if (found)
			break;
	}
	rcu_read_unlock();
	return found ? 0 : -ENOENT;
}
EXPORT_SYMBOL(ib_cep_next_peer);
