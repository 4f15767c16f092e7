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
