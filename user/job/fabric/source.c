// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "fabric/source.h"

/* Changes that leave a GID in place, such as a new MTU or address, are seen after so long. */
#define SCAN_LIFETIME_MS 1000
#define SCAN_PAUSE_MS 10
/* A spare address covers the loss of the first; more would only lengthen the record. */
#define ADDRESSES_PER_SUBNET 2

static bool same_interface(const struct address *a, const struct address *b)
{
	return a->pub.port == b->pub.port && a->ifindex == b->ifindex &&
	       a->pub.gid_type == b->pub.gid_type;
}

static struct address *find_known(struct sources *sources, const struct address *address)
{
	for (struct address *known = sources->addresses;
	     known < sources->addresses + sources->count; known++)
		if (same_interface(known, address) && gid_equal(&known->pub.gid, &address->pub.gid))
			return known;
	return NULL;
}

static void add_if_useful(struct sources *sources, const struct address *address)
{
	unsigned int on_port = 0, in_subnet = 0;

	for (const struct address *known = sources->addresses;
	     known < sources->addresses + sources->count; known++) {
		if (!known->present)
			continue;
		on_port += known->pub.port == address->pub.port;
		in_subnet += same_interface(known, address) &&
			     gid_common_bits(&known->pub.gid, &address->pub.gid) >=
			     MAX(known->pub.prefix_len, address->pub.prefix_len);
	}
	if (in_subnet >= ADDRESSES_PER_SUBNET)
		return;
	if (sources->count < ADDRESSES_MAX && on_port < ADDRESSES_MAX / sources->port_count)
		sources->addresses[sources->count++] = *address;
	else if (!sources->scanned_at)
		env_log(sources->env, LOG_INFO, "too many addresses: leaving out %s",
			address_name(address));
}

static int scan_port(struct sources *sources, const struct port *port,
		     const struct netdevs *netdevs)
{
	const struct settings *settings = &sources->env->settings;
	/* gid_index names an address at the start; it may come back at another index. */
	bool rescan = sources->scanned_at;
	struct address_rules rules = { settings, &sources->filter, netdevs, rescan };
	struct address *found, *known;
	int count = address_scan(port, &rules, &found);

	for (unsigned int id = 0; id < sources->count; id++)
		if (sources->addresses[id].pub.port == port->pub.index)
			sources->addresses[id].present = false;
	for (int i = 0; i < count; i++) {
		known = find_known(sources, &found[i]);
		if (known)
			*known = found[i];
	}
	for (int i = 0; i < count && (!rescan || settings->gid_index == UNSET); i++)
		if (!find_known(sources, &found[i]))
			add_if_useful(sources, &found[i]);
	free(found);
	return MIN(count, 0);
}

int sources_init(struct sources *sources, struct port *ports, unsigned int port_count,
		 const struct netdevs *netdevs)
{
	sources->ports = ports;
	sources->port_count = port_count;
	for (struct port *port = ports; port < ports + port_count; port++) {
		int err;

		port->pub.address_id = sources->count;
		err = scan_port(sources, port, netdevs);
		if (err)
			return fail(err, "%s port %u: %s", device_name(port->pub.context),
				    port->pub.port_num, cep_job_last_error());
		address_apply(&sources->addresses[port->pub.address_id], &port->pub);
	}
	sources->scanned_at = now_ms();
	return 0;
}

static void rescan_after(struct sources *sources, unsigned int age_ms)
{
	struct netdevs netdevs = {};

	if (now_ms() - sources->scanned_at < age_ms)
		return;
	for (unsigned int i = 0; i < sources->port_count; i++) {
		if (!port_is_roce(&sources->ports[i]))
			continue;
		if (!netdevs.devs && netdevs_read(&netdevs))
			break;
		scan_port(sources, &sources->ports[i], &netdevs);
	}
	netdevs_free(&netdevs);
	sources->scanned_at = now_ms();
}

void sources_describe(struct sources *sources, struct record *record)
{
	rescan_after(sources, SCAN_LIFETIME_MS);
	record->address_count = sources->count;
	for (unsigned int id = 0; id < sources->count; id++)
		record->addresses[id] = sources->addresses[id].pub;
}

int source_get(struct sources *sources, unsigned int id, struct cep_job_port *port)
{
	const struct address *address = &sources->addresses[MIN(id, sources->count - 1)];
	const struct port *owner = &sources->ports[address->pub.port];
	bool usable = !port_is_roce(owner);

	if (id >= sources->count)
		return -EINVAL;
	if (!usable) {
		rescan_after(sources, SCAN_LIFETIME_MS);
		usable = address->present && address_in_place(address, owner);
	}
	if (!usable) {
		rescan_after(sources, SCAN_PAUSE_MS);
		usable = address->present && address_in_place(address, owner);
	}
	*port = owner->pub;
	port->address_id = id;
	address_apply(address, port);
	return usable ? 0 : -EADDRNOTAVAIL;
}
