// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The GID and P_Key caches. As in ib_core, a deleted entry lives until its last
 * reference goes, and on RoCE keeps its slot until then.
 */
#include "internal.h"

struct shim_gid {
	struct ib_gid_attr attr;
	refcount_t refs;
	bool valid;
};

static struct shim_gid *to_entry(const struct ib_gid_attr *attr)
{
	return container_of(attr, struct shim_gid, attr);
}

void rdma_hold_gid_attr(const struct ib_gid_attr *attr)
{
	refcount_inc(&to_entry(attr)->refs);
}

void rdma_put_gid_attr(const struct ib_gid_attr *attr)
{
	struct shim_gid *entry = to_entry(attr), **slot;

	if (!refcount_dec_and_test(&entry->refs))
		return;
	WARN_ON(entry->valid);
	slot = &to_shim_port(attr->device, attr->port_num)->gids[attr->index];
	if (*slot == entry)
		*slot = NULL;
	to_shim_device(attr->device)->gid_entries--;
	kfree(entry);
}

static void add_entry(struct shim_port *port, int index, const void *gid, enum ib_gid_type type,
		      struct net_device *netdev)
{
	struct shim_gid *entry = shim_zalloc(sizeof(*entry));

	*entry = (struct shim_gid){
		{ netdev, &port->device->ib, .gid_type = type, .index = index, .port_num = port->num },
		REFCOUNT_INIT(1), true
	};
	memcpy(&entry->attr.gid, gid, sizeof(entry->attr.gid));
	port->gids[index] = entry;
	port->device->gid_entries++;
}

static struct shim_gid *valid_entry(const struct shim_port *port, unsigned int index)
{
	return index < SHIM_GIDS && port->gids[index] && port->gids[index]->valid ?
	       port->gids[index] : NULL;
}

static void delete_entry(struct shim_port *port, int index)
{
	struct shim_gid *entry = valid_entry(port, index);

	if (!entry)
		return;
	entry->valid = false;
	entry->attr.ndev = NULL;
	if (!rdma_protocol_roce(&port->device->ib, port->num))
		port->gids[index] = NULL;
	rdma_put_gid_attr(&entry->attr);
}

void shim_gid_set(struct shim_port *port, int index, const union ib_gid *gid)
{
	delete_entry(port, index);
	if (gid)
		add_entry(port, index, gid, IB_GID_TYPE_IB, NULL);
	shim_port_event(port, IB_EVENT_GID_CHANGE);
}

static struct shim_port *port_of(const struct net_device *netdev)
{
	return (netdev->lower ?: netdev)->port;
}

/* A full table takes no more, silently. */
static void add_to_free_slot(struct net_device *netdev, const struct in6_addr *ip,
			     enum ib_gid_type type)
{
	struct shim_port *port = port_of(netdev);
	int index = 0;

	while (index < SHIM_GIDS && port->gids[index])
		index++;
	if (index < SHIM_GIDS)
		add_entry(port, index, ip, type, netdev);
}

/* With no @ip, for every address of the interface. */
void shim_gids_add(struct net_device *netdev, const struct in6_addr *ip)
{
	struct shim_port *port = port_of(netdev);
	struct shim_address *address;

	if (!port)
		return;
	list_for_each_entry(address, &netdev->addresses, node) {
		if (ip && !ipv6_addr_equal(ip, &address->ip))
			continue;
		if (rdma_protocol_roce_eth_encap(&port->device->ib, port->num))
			add_to_free_slot(netdev, &address->ip, IB_GID_TYPE_ROCE);
		if (rdma_protocol_roce_udp_encap(&port->device->ib, port->num))
			add_to_free_slot(netdev, &address->ip, IB_GID_TYPE_ROCE_UDP_ENCAP);
	}
	shim_port_event(port, IB_EVENT_GID_CHANGE);
}

void shim_gids_del(struct net_device *netdev, const struct in6_addr *ip)
{
	struct shim_port *port = port_of(netdev);

	if (!port)
		return;
	for (int i = 0; i < SHIM_GIDS; i++)
		if (valid_entry(port, i) && port->gids[i]->attr.ndev == netdev &&
		    (!ip || ipv6_addr_equal(ip, &port->gids[i]->attr.gid)))
			delete_entry(port, i);
	shim_port_event(port, IB_EVENT_GID_CHANGE);
}

void shim_gids_release(struct shim_port *port)
{
	for (int i = 0; i < SHIM_GIDS; i++)
		delete_entry(port, i);
}

static const struct ib_gid_attr *hold(struct shim_gid *entry)
{
	entry->refs.refs++;
	return &entry->attr;
}

const struct ib_gid_attr *rdma_get_gid_attr(struct ib_device *device, u32 num, int index)
{
	struct shim_gid *entry;

	shim_preempt();
	entry = valid_entry(to_shim_port(device, num), index);
	return entry ? hold(entry) : ERR_PTR(index >= SHIM_GIDS ? -EINVAL : -ENODATA);
}

int rdma_query_gid(struct ib_device *device, u32 num, int index, union ib_gid *gid)
{
	const struct ib_gid_attr *attr = rdma_get_gid_attr(device, num, index);

	if (IS_ERR(attr))
		return -ENOENT;
	*gid = attr->gid;
	rdma_put_gid_attr(attr);
	return 0;
}

const struct ib_gid_attr *rdma_find_gid_by_port(struct ib_device *device, const union ib_gid *gid,
						enum ib_gid_type type, u32 num,
						struct net_device *netdev)
{
	shim_preempt();
	for (int i = 0; i < SHIM_GIDS; i++) {
		struct shim_gid *entry = valid_entry(to_shim_port(device, num), i);

		if (entry && entry->attr.gid_type == type && ipv6_addr_equal(gid, &entry->attr.gid) &&
		    (!netdev || entry->attr.ndev == netdev))
			return hold(entry);
	}
	return ERR_PTR(-ENOENT);
}

int rdma_read_gid_l2_fields(const struct ib_gid_attr *attr, u16 *vlan, u8 *mac)
{
	struct net_device *netdev = attr->ndev;

	if (!netdev)
		return -ENODEV;
	if (mac)
		ether_addr_copy(mac, netdev->dev_addr);
	if (vlan)
		*vlan = rdma_vlan_dev_vlan_id(netdev);
	return 0;
}

int ib_get_cached_pkey(struct ib_device *device, u32 num, int index, u16 *pkey)
{
	shim_preempt();
	if (index < 0 || index >= device->port_data[num].immutable.pkey_tbl_len)
		return -EINVAL;
	*pkey = to_shim_port(device, num)->pkeys[index];
	return 0;
}

/* Full membership is preferred, whichever is asked for. */
int ib_find_cached_pkey(struct ib_device *device, u32 num, u16 pkey, u16 *index)
{
	const u16 *table = to_shim_port(device, num)->pkeys;
	int err = -ENOENT;

	shim_preempt();
	*index = U16_MAX;
	for (int i = 0; i < device->port_data[num].immutable.pkey_tbl_len; i++) {
		if ((table[i] ^ pkey) & 0x7fff)
			continue;
		*index = i;
		err = 0;
		if (table[i] & 0x8000)
			break;
	}
	return err;
}
