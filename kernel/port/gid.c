// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Searching a port's GID table, where one address can stand on several network devices. */
#include "gid.h"

/* Returns a reference, or NULL. Does not sleep. */
const struct ib_gid_attr *cep_gid_search(const struct cep_port *port, const union ib_gid *gid,
					 enum ib_gid_type type,
					 bool (*wanted)(const struct ib_gid_attr *attr,
							const void *context),
					 const void *context)
{
	int index, length = port->device->port_data[port->num].immutable.gid_tbl_len;
	const struct ib_gid_attr *attr;

	attr = rdma_find_gid_by_port(port->device, gid, type, port->num, NULL);
	if (IS_ERR(attr))
		return NULL;

	for (index = attr->index; index < length;
	     attr = ++index < length ? rdma_get_gid_attr(port->device, port->num, index) : NULL) {
		if (IS_ERR(attr))
			continue;
		if (attr->gid_type == type && !memcmp(&attr->gid, gid, sizeof(*gid)) &&
		    wanted(attr, context))
			return attr;
		rdma_put_gid_attr(attr);
	}
	return NULL;
}

/*
 * A reference to the entry that a RoCE destination's packets leave from, or NULL. An address
 * that was removed and has returned, as all do when a MAC address changes, has a new entry.
 */
const struct ib_gid_attr *cep_gid_of_source(const struct cep_peer *peer)
{
	struct cep_gid_query query = {
		.gid = peer->sgid,
		.net_cookie = peer->net_cookie,
		.ifindex = peer->ifindex,
		.link = peer->link,
	};
	const struct ib_gid_attr *attr;

	spin_lock_irq(&peer->port->lock);
	attr = peer->key.sgid_attr;
	if (attr && rcu_access_pointer(attr->ndev))
		rdma_hold_gid_attr(attr);
	else
		attr = NULL;
	spin_unlock_irq(&peer->port->lock);

	rcu_read_lock();
	if (!attr && peer->net_cookie)
		attr = cep_port_find_gid(peer->port, &query);
	rcu_read_unlock();
	return attr;
}
