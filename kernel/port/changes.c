// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Hears of whatever can make a destination's address stale, and of shutdown. */
#include <linux/inetdevice.h>
#include <linux/reboot.h>
#include <net/addrconf.h>
#include <net/arp.h>
#include <net/netevent.h>

#include "port.h"

static void invalidate(struct cep_port *port)
{
	atomic_inc(&port->generation);
	mod_delayed_work(cep_address_wq, &port->sweep_work, 0);
}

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
		if (!port->roce)
			cep_port_query(port);
		invalidate(port);
		break;
	default:
		break;
	}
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
			found |= cep_peers_leave_source(port, netdev, gid);
	rcu_read_unlock();
	return found;
}

static int netdev_changed(struct notifier_block *block, unsigned long event, void *data)
{
	struct netdev_notifier_changeupper_info *link = data;
	bool found;

	if (event != NETDEV_BONDING_FAILOVER && event != NETDEV_CHANGEUPPER &&
	    event != NETDEV_CHANGELOWERSTATE && event != NETDEV_CHANGEADDR)
		return NOTIFY_DONE;

	found = leave_source(netdev_notifier_info_to_dev(data), NULL);
	if (event == NETDEV_CHANGEUPPER && !link->linking)
		found |= leave_source(link->upper_dev, NULL);
	if (found)
		cep_handles_wait_for_dead();
	return NOTIFY_OK;
}

static int ipv4_address_changed(struct notifier_block *block, unsigned long event, void *data)
{
	struct in_ifaddr *address = data;
	struct in6_addr gid;

	ipv6_addr_set_v4mapped(address->ifa_address, &gid);
	if (event == NETDEV_DOWN && leave_source(address->ifa_dev->dev, gid.s6_addr))
		cep_handles_wait_for_dead();
	return NOTIFY_OK;
}

/* This chain is atomic, so the handles only get a head start. */
static int ipv6_address_changed(struct notifier_block *block, unsigned long event, void *data)
{
	struct inet6_ifaddr *address = data;

	if (event == NETDEV_DOWN)
		leave_source(address->idev->dev, address->addr.s6_addr);
	return NOTIFY_OK;
}

static int neighbour_changed(struct notifier_block *block, unsigned long event, void *info)
{
	struct neighbour *neighbour = info;
	u8 mac[MAX_ADDR_LEN] = {};
	struct cep_port *port;
	struct in6_addr gid;
	unsigned long index;

	if (event != NETEVENT_NEIGH_UPDATE || neighbour->dev->addr_len != ETH_ALEN)
		return NOTIFY_DONE;
	if (neighbour->tbl->family == AF_INET)
		ipv6_addr_set_v4mapped(*(__be32 *)neighbour->primary_key, &gid);
	else if (neighbour->tbl->family == AF_INET6)
		memcpy(&gid, neighbour->primary_key, sizeof(gid));
	else
		return NOTIFY_DONE;
	/* A failed neighbour keeps the zero address, which differs from any known one. */
	if (READ_ONCE(neighbour->nud_state) & NUD_VALID)
		neigh_ha_snapshot(mac, neighbour, neighbour->dev);

	rcu_read_lock();
	cep_for_each_served_port(index, port)
		if (port->roce && cep_port_usable(port, NULL, 0, 0))
			cep_peers_neighbour(port, gid.s6_addr, neighbour->dev->ifindex, mac);
	rcu_read_unlock();
	return NOTIFY_OK;
}

/* Live connections stay: storage may need them until its own shutdown. */
static int shutting_down(struct notifier_block *block, unsigned long event, void *info)
{
	cep_hurry_all_disconnects();
	cep_send_drain_all();
	return NOTIFY_OK;
}

static struct notifier_block netdev_notifier = { .notifier_call = netdev_changed, .priority = 1 };
static struct notifier_block ipv4_notifier = { .notifier_call = ipv4_address_changed, .priority = 1 };
static struct notifier_block ipv6_notifier = { .notifier_call = ipv6_address_changed, .priority = 1 };
static struct notifier_block neighbour_notifier = { .notifier_call = neighbour_changed };
static struct notifier_block reboot_notifier = { .notifier_call = shutting_down };

int cep_changes_init(void)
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

void cep_changes_exit(void)
{
	unregister_reboot_notifier(&reboot_notifier);
	unregister_netevent_notifier(&neighbour_notifier);
	if (IS_ENABLED(CONFIG_IPV6))
		unregister_inet6addr_notifier(&ipv6_notifier);
	unregister_inetaddr_notifier(&ipv4_notifier);
	unregister_netdevice_notifier(&netdev_notifier);
}
