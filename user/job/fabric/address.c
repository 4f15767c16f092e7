// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <limits.h>
#include <stdio.h>

#include "base/error.h"
#include "fabric/address.h"

/* Of a whole device. The kernel takes no buffer of 64 KB or more. */
#define GIDS_MAX (UINT16_MAX / sizeof(struct ibv_gid_entry))
#define SUBNET_PREFIX_BITS 64
/* What the kernel sets aside of an interface's MTU for the longest RoCE headers. */
#define ROCE_HEADERS_SIZE 96

/* The tests that a GID has to pass, in order. The furthest that any got explains a failure. */
enum gid_status {
	NO_GID, WRONG_INDEX, WRONG_TYPE, NOT_OURS, FILTERED, NO_IP, MTU_TOO_SMALL,
	USABLE,
};

struct scan {
	const struct port *port;
	const struct address_rules *rules;
	enum gid_status furthest;
	char stopped[ERROR_MAX / 2];	/* the addresses that got that far */
};

static bool has_ipoib_ip(const struct address *address)
{
	return !gid_equal(&address->ipoib_ip, &(union ibv_gid){});
}

const char *address_format(const struct address *address, char name[ADDRESS_NAME_MAX])
{
	const char *detail = address->pub.gid_type == IBV_GID_TYPE_ROCE_V1 ? "RoCE v1" : "";
	char ip[INET6_ADDRSTRLEN];

	if (has_ipoib_ip(address))
		detail = gid_format(&address->ipoib_ip, ip);
	snprintf(name, ADDRESS_NAME_MAX, *address->netdev ? "%s (%s%s%s)" : "%s",
		 gid_text(&address->pub.gid), address->netdev, *detail ? ", " : "", detail);
	return name;
}

static const struct netdev *find_netdev(const struct netdevs *netdevs, uint32_t ifindex)
{
	for (size_t i = 0; i < netdevs->dev_count; i++)
		if (netdevs->devs[i].ifindex == ifindex)
			return &netdevs->devs[i];
	return NULL;
}

/*
 * The table lists the GIDs of all namespaces, whose interface numbers overlap, so one is
 * ours only if our interface of that number has the address. RoCE v1 needs no IP address.
 */
static bool take_ip(struct address *address, const struct netdevs *netdevs,
		    const struct netdev *dev)
{
	for (size_t i = 0; i < netdevs->ip_count; i++) {
		const struct netdev_ip *ip = &netdevs->ips[i];

		if (ip->ifindex != dev->ifindex || !gid_equal(&ip->ip, &address->pub.gid))
			continue;
		address->pub.prefix_len = ip->prefix_len;
		address->pub.flags |= ip->transient ? ADDRESS_TRANSIENT : 0;
		return true;
	}
	return address->pub.gid_type == IBV_GID_TYPE_ROCE_V1 &&
	       gid_equal(&dev->default_gid, &address->pub.gid);
}

/* Linux derives a packet's priority from two bits of its type of service. */
static uint8_t vlan_priority(const struct netdev *dev, uint8_t traffic_class)
{
	static const uint8_t skb_priority[] = { 0, 2, 6, 4 };

	return dev->vlan_priority[skb_priority[traffic_class >> 3 & 3]];
}

static enum gid_status examine_roce(const struct scan *scan, struct address *address)
{
	const struct address_rules *rules = scan->rules;
	const struct netdev *dev = find_netdev(rules->netdevs, address->ifindex);
	struct record_address *pub = &address->pub;
	int place;

	if (!dev || !take_ip(address, rules->netdevs, dev))
		return NOT_OURS;
	memcpy(address->netdev, dev->name, sizeof(address->netdev));
	address->sl = vlan_priority(dev, scan->port->pub.traffic_class);
	pub->vlan = dev->vlan;
	place = filter_match(rules->filter, dev, &pub->gid, pub->prefix_len);
	if (place < 0)
		return FILTERED;
	pub->preference = place;
	while (pub->mtu && (128U << pub->mtu) + ROCE_HEADERS_SIZE > dev->mtu)
		pub->mtu--;
	return !pub->mtu || (int)pub->mtu < rules->settings->mtu ? MTU_TOO_SMALL : USABLE;
}

/* What the filter says of the names of an InfiniBand port. */
struct verdict {
	int place;
	bool excluded;
};

static void match_alias(const struct filter *filter, const struct netdev *dev,
			const union ibv_gid *ip, unsigned int prefix_len, struct verdict *verdict)
{
	int place = filter_match(filter, dev, ip, prefix_len);

	verdict->excluded |= filter_excludes(filter, dev, ip, prefix_len);
	if (place >= 0 && (verdict->place < 0 || place < verdict->place))
		verdict->place = place;
}

static void match_interface(const struct address_rules *rules, const struct netdev *dev,
			    const union ibv_gid *gid, struct verdict *verdict)
{
	const struct netdevs *netdevs = rules->netdevs;

	match_alias(rules->filter, dev, gid, SUBNET_PREFIX_BITS, verdict);
	for (size_t i = 0; i < netdevs->ip_count; i++)
		if (netdevs->ips[i].ifindex == dev->ifindex)
			match_alias(rules->filter, dev, &netdevs->ips[i].ip,
				    netdevs->ips[i].prefix_len, verdict);
}

/* Keeps the partition's best interface and IP address; *@best is their demerit. */
static void take_ipoib(const struct address_rules *rules, const struct netdev *dev,
		       struct address *address, unsigned int *best)
{
	const struct netdevs *netdevs = rules->netdevs;
	bool take = !address->ipoib_ifindex;

	for (size_t i = 0; i < netdevs->ip_count; i++) {
		const struct netdev_ip *ip = &netdevs->ips[i];
		unsigned int demerit;
		int place;

		if (ip->ifindex != dev->ifindex)
			continue;
		place = filter_match(rules->filter, dev, &ip->ip, ip->prefix_len);
		demerit = (place < 0 ? FILTER_RULES_MAX : place) << 2 |
			  gid_is_link_local(&ip->ip) << 1 | !gid_is_ipv4(&ip->ip);
		if (demerit < *best) {
			*best = demerit;
			address->ipoib_ip = ip->ip;
			take = true;
		}
	}
	if (take) {
		address->ipoib_ifindex = dev->ifindex;
		memcpy(address->netdev, dev->name, sizeof(address->netdev));
	}
}

/*
 * People know an InfiniBand port by its IPoIB interfaces. Each stands for its own partition,
 * or for the whole port if the pkey setting has chosen one.
 */
static enum gid_status examine_infiniband(const struct scan *scan, struct address *address)
{
	const struct address_rules *rules = scan->rules;
	const union ibv_gid *gid = &address->pub.gid;
	struct verdict own = { -1, false }, others = own;
	unsigned int best = UINT_MAX;

	match_alias(rules->filter, NULL, gid, SUBNET_PREFIX_BITS, &own);
	for (size_t i = 0; i < rules->netdevs->dev_count; i++) {
		const struct netdev *dev = &rules->netdevs->devs[i];
		bool in_partition = !((dev->pkey ^ scan->port->pub.pkey) & PKEY_BASE_MASK);

		if (!dev->ipoib || dev->default_gid.global.interface_id != gid->global.interface_id)
			continue;
		match_interface(rules, dev, gid,
				in_partition || rules->settings->pkey != UNSET ? &own : &others);
		if (in_partition)
			take_ipoib(rules, dev, address, &best);
	}
	address->pub.preference = own.place;
	/* Leaving out an interface must not open the port by a partition that has none. */
	if (own.place < 0 || own.excluded || (others.excluded && !address->ipoib_ifindex))
		return FILTERED;
	return rules->settings->addressing == BY_IP && !has_ipoib_ip(address) ? NO_IP : USABLE;
}

static enum gid_status examine(const struct scan *scan, const struct ibv_gid_entry *entry,
			   struct address *address)
{
	const struct settings *settings = scan->rules->settings;
	const struct port *port = scan->port;

	*address = (struct address){
		.pub = {
			.gid = entry->gid, .gid_type = entry->gid_type, .port = port->pub.index,
			.prefix_len = SUBNET_PREFIX_BITS, .mtu = port->mtu,
			.flags = port->pub.flags & CEP_JOB_PORT_GRH || entry->gid_index ?
				 ADDRESS_GRH : 0,
		},
		.ifindex = entry->ndev_ifindex, .gid_index = entry->gid_index, .present = true,
	};
	if (entry->port_num != port->pub.port_num || entry->gid_index > UINT8_MAX)
		return NO_GID;
	if (settings->gid_index != UNSET && settings->gid_index != (int)entry->gid_index &&
	    !scan->rules->any_gid_index)
		return WRONG_INDEX;
	if (settings->gid_type != UNSET && settings->gid_type != (int)entry->gid_type)
		return WRONG_TYPE;
	return port_is_roce(port) ? examine_roce(scan, address) : examine_infiniband(scan, address);
}

static int explain(const struct scan *scan)
{
	const struct settings *settings = scan->rules->settings;

	switch (scan->furthest) {
	case WRONG_INDEX:
		return fail(-ENODEV, "gid_index=%d: no such GID", settings->gid_index);
	case WRONG_TYPE:
		return fail(-ENODEV, "gid_type: it has no GID of that type%s",
			    settings->gid_index == UNSET ? "" : " at that gid_index");
	case NOT_OURS:
		return fail(-ENODEV,
			    "no interface that is up in this network namespace has any of its addresses: %s",
			    scan->stopped);
	case FILTERED:
		return fail(-ENODEV, "network=%s: it has only %s", settings->network,
			    scan->stopped);
	case NO_IP:
		return fail(-ENODEV, "addressing=ip: no IPoIB interface in partition %#06x is up with an address",
			    scan->port->pub.pkey);
	case MTU_TOO_SMALL:
		return fail(-EINVAL, "mtu=%d: too large for %s",
			    128 << MAX(settings->mtu, IBV_MTU_256), scan->stopped);
	default:
		return fail(-ENODEV, "it has no GID");
	}
}

/* Lower is better. */
static uint64_t demerit(const struct address *address)
{
	const struct record_address *pub = &address->pub;
	uint64_t demerit = pub->preference;

	demerit = demerit << 1 | (pub->gid_type == IBV_GID_TYPE_ROCE_V1);
	demerit = demerit << 1 | (address->ifindex && gid_is_link_local(&pub->gid));
	demerit = demerit << 1 | !gid_is_ipv4(&pub->gid);
	demerit = demerit << 1 | !!(pub->flags & ADDRESS_TRANSIENT);
	demerit = demerit << 16 | pub->vlan;
	return demerit << 8 | address->gid_index;
}

static int compare_addresses(const void *a, const void *b)
{
	return (demerit(a) > demerit(b)) - (demerit(a) < demerit(b));
}

static int examine_all(struct scan *scan, const struct ibv_gid_entry *table, size_t entries,
		       struct address *found)
{
	int count = 0;

	for (size_t i = 0; i < entries; i++) {
		enum gid_status status = examine(scan, &table[i], &found[count]);

		if (status > scan->furthest) {
			scan->furthest = status;
			*scan->stopped = '\0';
		}
		if (status == USABLE)
			count++;
		else if (status == scan->furthest)
			list_append(scan->stopped, sizeof(scan->stopped), "%s",
				    address_name(&found[count]));
	}
	qsort(found, count, sizeof(*found), compare_addresses);
	/* The further GIDs of an InfiniBand port lead nowhere new. */
	return !count ? explain(scan) : port_is_roce(scan->port) ? count : 1;
}

int address_scan(const struct port *port, const struct address_rules *rules,
		 struct address **found)
{
	struct ibv_gid_entry *table = calloc(GIDS_MAX, sizeof(*table));
	ssize_t entries = table ? ibv_query_gid_table(port->pub.context, table, GIDS_MAX, 0) :
				  -ENOMEM;
	struct scan scan = { .port = port, .rules = rules };
	int result;

	*found = entries < 0 ? NULL : calloc(entries + 1, sizeof(**found));
	if (entries < 0)
		result = fail((int)entries, "cannot read its GIDs: %s", strerror((int)-entries));
	else
		result = *found ? examine_all(&scan, table, entries, *found) : no_memory();
	free(table);
	return result;
}

bool address_in_place(const struct address *address, const struct port *port)
{
	const struct cep_job_port *pub = &port->pub;
	struct ibv_gid_entry entry;

	return !ibv_query_gid_ex(pub->context, pub->port_num, address->gid_index, &entry, 0) &&
	       gid_equal(&entry.gid, &address->pub.gid) &&
	       entry.gid_type == address->pub.gid_type && entry.ndev_ifindex == address->ifindex;
}

void address_apply(const struct address *address, struct cep_job_port *pub)
{
	pub->gid = address->pub.gid;
	pub->gid_index = address->gid_index;
	pub->gid_type = address->pub.gid_type;
	pub->mtu = address->pub.mtu;
	pub->ifindex = address->ifindex ?: address->ipoib_ifindex;
	pub->sl = address->sl;
	if (address->pub.flags & ADDRESS_GRH)
		pub->flags |= CEP_JOB_PORT_GRH;
}
