// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Neighbour tables. A probe finds whichever interface has the address, unless that is silent. */
#include "internal.h"

#define PROBES		3
#define PROBE_INTERVAL	SECONDS
#define REACHABLE_TIME	(30 * SECONDS)	/* a full table can give up an entry only after this */

struct entry {
	struct neighbour neighbour;
	struct list_head node;
	struct shim_alarm alarm;
	struct work_struct probe;
	u64 updated_at;
	int probes_left;
};

static u32 nr_entries;

static const struct neigh_table arp_table = { AF_INET }, nd_table = { AF_INET6 };

static struct in6_addr address_of(const struct neighbour *neighbour)
{
	return neighbour->tbl == &arp_table ? shim_ipv4(get_unaligned_be32(neighbour->primary_key)) :
					      *(const struct in6_addr *)neighbour->primary_key;
}

static void update(struct entry *entry, const u8 *mac)
{
	struct neighbour copy;

	shim_alarm_cancel(&entry->alarm);
	entry->neighbour.nud_state = mac ? NUD_REACHABLE : NUD_FAILED;
	if (mac)
		memcpy(entry->neighbour.ha, mac, entry->neighbour.dev->addr_len);
	entry->updated_at = shim_now;
	copy = entry->neighbour;
	shim_netevent(&copy);
}

static bool share_link(const struct net_device *a, const struct net_device *b)
{
	return a->type == b->type && a->vlan == b->vlan &&
	       !memcmp(a->broadcast, b->broadcast, sizeof(a->broadcast));
}

static void probe(struct work_struct *work)
{
	struct entry *entry = container_of(work, struct entry, probe);
	struct in6_addr ip = address_of(&entry->neighbour);
	struct net_device *owner = shim_address_owner(NULL, &ip);

	if (entry->neighbour.nud_state != NUD_INCOMPLETE)
		return;
	if (!entry->probes_left--)
		update(entry, NULL);
	else if (owner && !owner->silent && share_link(owner, entry->neighbour.dev))
		update(entry, owner->dev_addr);
	else
		shim_alarm_set(&entry->alarm, shim_now + PROBE_INTERVAL);
}

static void start_probe(struct shim_alarm *alarm)
{
	queue_work(system_unbound_wq, &container_of(alarm, struct entry, alarm)->probe);
}

static bool make_room(struct net_device *netdev)
{
	struct entry *entry;

	if (!shim_settings.neighbours_max || nr_entries < shim_settings.neighbours_max)
		return true;
	shim_totals.neighbour_scans++;
	list_for_each_entry_reverse(entry, &netdev->neighbours, node) {
		if (entry->neighbour.nud_state == NUD_INCOMPLETE ||
		    shim_now < entry->updated_at + REACHABLE_TIME)
			continue;
		list_del(&entry->node);
		nr_entries--;
		kfree(entry);
		return true;
	}
	return false;
}

static struct entry *find_or_create(struct net_device *netdev, const struct in6_addr *ip)
{
	bool ipv4 = ipv6_addr_v4mapped(ip);
	struct in6_addr known;
	struct entry *entry;

	list_for_each_entry(entry, &netdev->neighbours, node) {
		known = address_of(&entry->neighbour);
		if (ipv6_addr_equal(&known, ip))
			return entry;
	}
	if (!make_room(netdev))
		return NULL;
	nr_entries++;
	entry = shim_zalloc(sizeof(*entry));
	entry->updated_at = shim_now;
	entry->neighbour = (struct neighbour){ netdev, ipv4 ? &arp_table : &nd_table, NUD_FAILED };
	memcpy(entry->neighbour.primary_key, ip->s6_addr + (ipv4 ? 12 : 0), ipv4 ? 4 : 16);
	entry->alarm.ring = start_probe;
	INIT_WORK(&entry->probe, probe);
	list_add(&entry->node, &netdev->neighbours);
	return entry;
}

struct neighbour *dst_neigh_lookup(const struct dst_entry *route, const void *destination)
{
	struct entry *entry = find_or_create(route->dev, &route->next_hop);

	return entry ? &entry->neighbour : NULL;
}

void neigh_event_send(struct neighbour *neighbour, void *unused)
{
	struct entry *entry = container_of(neighbour, struct entry, neighbour);

	if (neighbour->nud_state != NUD_FAILED)
		return;
	neighbour->nud_state = NUD_INCOMPLETE;
	entry->probes_left = PROBES;
	shim_alarm_set(&entry->alarm, shim_now + 2 * shim_settings.latency_us);
}

void shim_neighbour_set(struct net_device *netdev, struct in6_addr ip, const u8 *mac)
{
	update(find_or_create(netdev, &ip), mac);
}

void shim_neighbours_flush(struct net_device *netdev)
{
	struct entry *entry;

	while ((entry = list_first_entry_or_null(&netdev->neighbours, struct entry, node))) {
		list_del(&entry->node);
		nr_entries--;
		update(entry, NULL);
		cancel_work_sync(&entry->probe);
		kfree(entry);
	}
}
