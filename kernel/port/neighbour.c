// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Not rdma_resolve_ip(), which answers from a work item even if the neighbour is known, retries
 * every request whenever any neighbour changes, and cannot tell a full table from silence.
 */
#include <linux/jhash.h>
#include <net/ip6_route.h>
#include <net/route.h>

#include "neighbour.h"

#define ROOM_KEY	0
#define ROOM_INTERVAL	(HZ / 10)

static struct delayed_work room_work;

/* Nothing tells of room in the table, and each try walks all of it. So one waiter tries for all. */
static void offer_room(struct work_struct *work)
{
	if (cep_wake_first_waiter(ROOM_KEY))
		queue_delayed_work(cep_address_wq, &room_work, ROOM_INTERVAL);
}

static u32 key_of(const struct net_device *netdev, const struct in6_addr *ip)
{
	return jhash2((const u32 *)ip, 4, cep_hash_seed ^ netdev->ifindex) | 1;
}

void cep_neighbour_changed(const struct net_device *netdev, const struct in6_addr *ip)
{
	cep_wake_waiters(key_of(netdev, ip));
}

/* Each turns @ip into the next hop's address, and returns true if that is this host. */
static bool read_ipv4_route(struct dst_entry *entry, struct in6_addr *ip,
			    struct cep_neighbour *found)
{
	const struct rtable *route = container_of(entry, struct rtable, dst);

	found->hop_limit = ip4_dst_hoplimit(entry);
	found->routed = route->rt_uses_gateway;
	if (route->rt_gw_family == AF_INET)
		ipv6_addr_set_v4mapped(route->rt_gw4, ip);
	else if (route->rt_gw_family == AF_INET6)
		*ip = route->rt_gw6;
	return route->rt_type == RTN_LOCAL;
}

static bool read_ipv6_route(struct dst_entry *entry, struct in6_addr *ip,
			    struct cep_neighbour *found)
{
	const struct rt6_info *route = container_of(entry, struct rt6_info, dst);

	found->hop_limit = IS_ENABLED(CONFIG_IPV6) ? ip6_dst_hoplimit(entry) : 0;
	found->routed = route->rt6i_flags & RTF_GATEWAY;
	if (found->routed)
		*ip = route->rt6i_gateway;
	return route->rt6i_flags & RTF_LOCAL;
}

static int read_table(struct dst_entry *route, const struct in6_addr *destination,
		      struct cep_neighbour *found)
{
	const void *key = destination->s6_addr + (ipv6_addr_v4mapped(destination) ? 12 : 0);
	struct neighbour *neighbour = dst_neigh_lookup(route, key);
	bool valid;

	if (!neighbour) {
		found->watch = cep_watch(ROOM_KEY);
		queue_delayed_work(cep_address_wq, &room_work, ROOM_INTERVAL);
		return -EXFULL;
	}
	read_lock_bh(&neighbour->lock);
	valid = neighbour->nud_state & NUD_VALID;
	memcpy(found->address, neighbour->ha, neighbour->dev->addr_len);
	read_unlock_bh(&neighbour->lock);
	if (!valid) {
		neigh_event_send(neighbour, NULL);
		if (delayed_work_pending(&room_work))
			mod_delayed_work(cep_address_wq, &room_work, 0);
	}
	neigh_release(neighbour);
	return valid ? 0 : -EHOSTUNREACH;
}

/*
 * Call inside an RCU read section, with interrupts on. Returns 0 or -ENETUNREACH; or one that is
 * worth waiting out on the watch: -EHOSTUNREACH while the neighbour is being asked, or -EXFULL.
 */
int cep_neighbour_find(struct net_device *netdev, const u8 *source, const u8 *destination,
		       struct cep_neighbour *found)
{
	struct in6_addr from, to, next_hop;
	struct dst_entry *route;
	int err = 0;
	bool local;

	memcpy(&from, source, sizeof(from));
	memcpy(&to, destination, sizeof(to));
	if (ipv6_addr_v4mapped(&from) != ipv6_addr_v4mapped(&to))
		return -ENETUNREACH;
	route = cep_ip_route(dev_net(netdev), &to, &from, netdev->ifindex);
	if (!route)
		return -ENETUNREACH;

	next_hop = to;
	local = ipv6_addr_v4mapped(&to) ? read_ipv4_route(route, &next_hop, found) :
					  read_ipv6_route(route, &next_hop, found);
	found->watch = cep_watch(key_of(READ_ONCE(route->dev), &next_hop));
	if (local)
		memcpy(found->address, netdev->dev_addr, netdev->addr_len);
	else
		err = read_table(route, &to, found);
	dst_release(route);
	return err;
}

void cep_neighbours_init(void)
{
	INIT_DELAYED_WORK(&room_work, offer_room);
}

void cep_neighbours_exit(void)
{
	cancel_delayed_work_sync(&room_work);
}
