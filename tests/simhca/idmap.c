// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What mlx4 does to CM messages under SR-IOV. The wire sees a proxy for each local
 * communication ID, a message without a mapping is dropped, and a mapping ends a
 * while after a DREQ or a received REJ.
 */
#include "simhca.h"

enum {
	ATTR_REQ = 0x10, ATTR_MRA, ATTR_REJ, ATTR_REP, ATTR_RTU, ATTR_DREQ, ATTR_DREP,
	ATTR_SIDR_REQ, ATTR_SIDR_REP,
};

#define REJ_REASON_OFFSET	10
#define REJ_TIMEOUT		4

struct mapping {
	struct list_head node;
	__be32 local;
	__be32 proxy;
	unsigned long expires;	/* zero for never */
};

static struct mapping *find(struct simhca_dev *dev, __be32 id, bool by_proxy)
{
	struct mapping *mapping;

	list_for_each_entry(mapping, &dev->mappings, node)
		if (id == (by_proxy ? mapping->proxy : mapping->local) &&
		    (!mapping->expires || time_before(jiffies, mapping->expires)))
			return mapping;
	return NULL;
}

static void end_soon(struct simhca_dev *dev, struct mapping *mapping)
{
	mapping->expires = (jiffies + msecs_to_jiffies(dev->map_ids_ms)) ?: 1;
}

/* Each returns false if the message is dropped. */
bool simhca_map_sent(struct simhca_dev *dev, struct ib_mad *mad)
{
	u16 attr = be16_to_cpu(mad->mad_hdr.attr_id);
	bool timeout = attr == ATTR_REJ &&
		       be16_to_cpup((__be16 *)&mad->data[REJ_REASON_OFFSET]) == REJ_TIMEOUT;
	__be32 *sender = (__be32 *)mad->data;
	struct mapping *mapping;

	if (!dev->map_ids_ms || mad->mad_hdr.mgmt_class != IB_MGMT_CLASS_CM ||
	    attr == ATTR_SIDR_REP || (attr == ATTR_REJ && !timeout))
		return true;
	mapping = find(dev, *sender, false);
	if (!mapping && (attr <= ATTR_REP || attr == ATTR_SIDR_REQ)) {
		mapping = kzalloc(sizeof(*mapping), GFP_NOIO | __GFP_NOFAIL);
		mapping->local = *sender;
		mapping->proxy = cpu_to_be32(dev->next_proxy++);
		list_add(&mapping->node, &dev->mappings);
	}
	if (!mapping)
		return false;
	*sender = mapping->proxy;
	if (attr == ATTR_DREQ)
		end_soon(dev, mapping);
	return true;
}

bool simhca_map_received(struct simhca_dev *dev, struct ib_mad *mad)
{
	u16 attr = be16_to_cpu(mad->mad_hdr.attr_id);
	__be32 *receiver = (__be32 *)mad->data + (attr != ATTR_SIDR_REP);
	struct mapping *mapping;

	if (!dev->map_ids_ms || mad->mad_hdr.mgmt_class != IB_MGMT_CLASS_CM ||
	    attr == ATTR_REQ || attr == ATTR_SIDR_REQ)
		return true;
	mapping = find(dev, *receiver, true);
	if (!mapping)
		return false;
	*receiver = mapping->local;
	if (attr == ATTR_DREQ || attr == ATTR_REJ)
		end_soon(dev, mapping);
	return true;
}

void simhca_forget_mappings(struct simhca_dev *dev)
{
	struct mapping *mapping, *next;

	list_for_each_entry_safe(mapping, next, &dev->mappings, node)
		kfree(mapping);
}
