// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/inetdevice.h>
#include <linux/reboot.h>
#include <net/addrconf.h>
#include <net/arp.h>
#include <net/netevent.h>

#include "neighbour.h"
#include "next_hop.h"
#include "notifier.h"
#include "sa.h"
#include "tx.h"

void cep_port_event(struct ib_event_handler *handler, struct ib_event *event)
{
	struct cep_port *port = container_of(handler, struct cep_port, event_handler);

	switch (event->event) {
	case IB_EVENT_PORT_ACTIVE:
	case IB_EVENT_PORT_ERR:
	case IB_EVENT_LID_CHANGE:
	case IB_EVENT_PKEY_CHANGE:
	case IB_EVENT_SM_CHANGE:
	case IB_EVENT_CLIENT_REREGISTER:
	case IB_EVENT_GID_CHANGE:
		if (event->element.port_num != port->num)
			return;
		/*
		 * Nothing that is kept of a RoCE port changes. Its query may take the
		 * RTNL, which ranks above the locks that events are dispatched under.
		 */
		if (!port->roce) {
			cep_port_query(port);
			cep_sa_restart(port);
		}
		/* On RoCE the sweep finds those whose own GID has gone. */
		if (!port->roce || event->event != IB_EVENT_GID_CHANGE)
			atomic_inc(&port->dests.generation);
		mod_delayed_work(cep_address_wq, &port->dests.sweep_work, 0);
		break;
	default:
		break;
	}
}

/* Whether the destination's source is one address of @netdev, or with no @gid any on top of it. */
static bool leaves_from(const struct cep_dest *dest, struct net_device *netdev, const u8 *gid)
{
	const struct ib_gid_attr *attr = dest->key.sgid_attr;
	const struct cep_source *source = &dest->source;
	struct net_device *own = attr ? rcu_dereference(attr->ndev) : NULL;

	if (source->ifindex == netdev->ifindex &&
	    source->net_cookie == cep_net_cookie(dev_net(netdev)))
		return !gid || !memcmp(source->gid, gid, sizeof(source->gid));
	return !gid && own && netdev_has_upper_dev_all_rcu(netdev, own);
}

static bool leave_source_on(struct cep_port *port, struct net_device *netdev, const u8 *gid)
{
	struct cep_dest *dest;
	unsigned long flags;
	bool found = false;
	int i;

	for (i = 0; i < HASH_SIZE(port->dests.buckets); i++) {
		if (hlist_empty(&port->dests.buckets[i]))
			continue;
		spin_lock_irqsave(&port->lock, flags);
		hlist_for_each_entry(dest, &port->dests.buckets[i], node) {
			if (leaves_from(dest, netdev, gid)) {
				cep_dest_leave_source(dest);
				found = true;
			}
		}
		spin_unlock_irqrestore(&port->lock, flags);
	}
	return found;
}

/*
 * These run ahead of ib_core's notifiers. It may delete a GID entry and add it again in one
 * go, and one that is still held then comes back at another index.
 */
static bool leave_source(struct net_device *netdev, const u8 *gid)
{
	struct cep_port *port;
	unsigned long index;
	bool found = false;

	rcu_read_lock();
	cep_for_each_served_port(index, port)
		if (port->roce && cep_port_usable(port, NULL, 0, 0))
			found |= leave_source_on(port, netdev, gid);
	rcu_read_unlock();
	return found;
}

static int netdev_changed(struct notifier_block *block, unsigned long event, void *data)
{
	struct net_device *netdev = netdev_notifier_info_to_dev(data);
	struct netdev_notifier_changeupper_info *link = data;
	bool found = false;

	switch (event) {
	case NETDEV_REGISTER:
		return notifier_from_errno(cep_is_ipoib(netdev) ? cep_ipoib_add(netdev) : 0);
	case NETDEV_UNREGISTER:
		cep_ipoib_remove(netdev);
		break;
	case NETDEV_CHANGEUPPER:
		/* A VLAN or a macvlan that comes or goes changes nothing for what is below it. */
		if (link->master)
			found = leave_source(netdev, NULL);
		if (!link->linking)
			found |= leave_source(link->upper_dev, NULL);
		break;
	case NETDEV_BONDING_FAILOVER:
	case NETDEV_CHANGELOWERSTATE:
	case NETDEV_CHANGEADDR:
		found = leave_source(netdev, NULL);
		break;
	}
	if (found)
		cep_ah_wait_for_dead();
	return NOTIFY_OK;
}

static int ipv4_changed(struct notifier_block *block, unsigned long event, void *data)
{
	struct in_ifaddr *address = data;
	struct in6_addr gid;

	ipv6_addr_set_v4mapped(address->ifa_address, &gid);
	if (event == NETDEV_DOWN && leave_source(address->ifa_dev->dev, gid.s6_addr))
		cep_ah_wait_for_dead();
	return NOTIFY_OK;
}

/* This chain is atomic, so the handles only get a head start. */
static int ipv6_changed(struct notifier_block *block, unsigned long event, void *data)
{
	struct inet6_ifaddr *address = data;

	if (event == NETDEV_DOWN)
		leave_source(address->idev->dev, address->addr.s6_addr);
	return NOTIFY_OK;
}

static void check_next_hops(struct cep_port *port, const u8 *gid, int ifindex, const u8 *mac)
{
	struct cep_dest *dest;
	unsigned long flags;

	spin_lock_irqsave(&port->lock, flags);
	hlist_for_each_entry(dest, cep_dest_bucket(port, gid, 0), node)
		if (dest->source.ifindex == ifindex && !memcmp(dest->key.dgid, gid, 16) &&
		    memcmp(dest->hop.dmac, mac, ETH_ALEN))
			cep_dest_doubt(dest);
	spin_unlock_irqrestore(&port->lock, flags);
}

static int neighbour_changed(struct notifier_block *block, unsigned long event, void *info)
{
	struct neighbour *neighbour = info;
	u8 mac[MAX_ADDR_LEN] = {};
	struct cep_port *port;
	struct in6_addr gid;
	unsigned long index;

	if (event != NETEVENT_NEIGH_UPDATE)
		return NOTIFY_DONE;
	if (neighbour->tbl->family == AF_INET)
		ipv6_addr_set_v4mapped(*(__be32 *)neighbour->primary_key, &gid);
	else if (neighbour->tbl->family == AF_INET6)
		memcpy(&gid, neighbour->primary_key, sizeof(gid));
	else
		return NOTIFY_DONE;
	cep_neighbour_changed(neighbour->dev, &gid);
	if (neighbour->dev->addr_len != ETH_ALEN)
		return NOTIFY_OK;
	/* A failed neighbour keeps the zero address, which differs from any known one. */
	if (READ_ONCE(neighbour->nud_state) & NUD_VALID)
		neigh_ha_snapshot(mac, neighbour, neighbour->dev);

	rcu_read_lock();
	cep_for_each_served_port(index, port)
		if (port->roce && cep_port_usable(port, NULL, 0, 0))
			check_next_hops(port, gid.s6_addr, neighbour->dev->ifindex, mac);
	rcu_read_unlock();
	return NOTIFY_OK;
}

/* Live connections stay: storage may need them until its own shutdown. */
static int shutting_down(struct notifier_block *block, unsigned long event, void *info)
{
	cep_port_ops->shutdown();
	cep_mad_drain_all(CEP_STALL_MS);
	return NOTIFY_OK;
}

static struct notifier_block netdev_notifier = { .notifier_call = netdev_changed, .priority = 1 };
static struct notifier_block ipv4_notifier = { .notifier_call = ipv4_changed, .priority = 1 };
static struct notifier_block ipv6_notifier = { .notifier_call = ipv6_changed, .priority = 1 };
static struct notifier_block neighbour_notifier = { .notifier_call = neighbour_changed };
static struct notifier_block reboot_notifier = { .notifier_call = shutting_down };

int cep_notifiers_init(void)
{
	int err = register_netdevice_notifier(&netdev_notifier);

	if (err)
		return err;
	/* These fail only if registered twice. */
	register_inetaddr_notifier(&ipv4_notifier);
	if (IS_ENABLED(CONFIG_IPV6))
		register_inet6addr_notifier(&ipv6_notifier);
	register_netevent_notifier(&neighbour_notifier);
	register_reboot_notifier(&reboot_notifier);
	return 0;
}

void cep_notifiers_exit(void)
{
	unregister_reboot_notifier(&reboot_notifier);
	unregister_netevent_notifier(&neighbour_notifier);
	if (IS_ENABLED(CONFIG_IPV6))
		unregister_inet6addr_notifier(&ipv6_notifier);
	unregister_inetaddr_notifier(&ipv4_notifier);
	unregister_netdevice_notifier(&netdev_notifier);
}
