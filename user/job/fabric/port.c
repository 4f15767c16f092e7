// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <endian.h>
#include <infiniband/cep.h>
#include <infiniband/cep_job_method.h>

#include "base/abi.h"
#include "fabric/port.h"

#define HOP_LIMIT 64

/* Roughly in Gb/s. */
static unsigned int link_rate(const struct ibv_port_attr *attr)
{
	static const uint8_t lanes[] = { [1] = 1, [2] = 4, [4] = 8, [8] = 12, [16] = 2 };
	static const uint8_t gbps[] = { 2, 5, 10, 10, 14, 25, 50, 100 };

	if (!attr->active_speed || attr->active_width >= ARRAY_SIZE(lanes))
		return 0;
	return lanes[attr->active_width] * gbps[__builtin_ctz(attr->active_speed)];
}

int port_examine(struct port *port, struct ibv_context *context, uint8_t port_num,
		 const struct settings *settings)
{
	struct cep_job_port *pub = &port->pub;
	struct ibv_port_attr attr;

	if (ibv_query_port(context, port_num, &attr))
		return fail(-ENODEV, "there is no such port");
	if (attr.state != IBV_PORT_ACTIVE)
		return fail(-ENETDOWN, "it is not active");
	*port = (struct port){
		.rate = link_rate(&attr), .sm_lid = attr.sm_lid, .sm_sl = attr.sm_sl,
		.mtu = settings->mtu == UNSET ? (int)attr.active_mtu : settings->mtu,
	};
	pub->size = sizeof(*pub);
	pub->context = context;
	pub->port_num = port_num;
	pub->link_layer = attr.link_layer ?: IBV_LINK_LAYER_INFINIBAND;
	pub->lid = port_is_roce(port) ? 0 : attr.lid;
	if (port_is_roce(port) || attr.flags & IBV_QPF_GRH_REQUIRED || settings->addressing == BY_GID)
		pub->flags = CEP_JOB_PORT_GRH;
	if (pub->flags && settings->addressing == BY_LID)
		return fail(-ENODEV, "addressing=lid: it can only be reached by its GID");
	if (settings->link_layer != UNSET && settings->link_layer != pub->link_layer)
		return fail(-ENODEV, "link_layer: it has another");
	if (!port_is_roce(port) && !pub->lid)
		return fail(-ENETDOWN, "it has no LID");
	if (port->mtu > attr.active_mtu)
		return fail(-EINVAL, "mtu=%d: it carries %d", 128 << port->mtu,
			    128 << attr.active_mtu);
	return 0;
}

static bool partition_wanted(uint16_t pkey, const struct settings *settings,
			     const struct port *taken, unsigned int count)
{
	if (!(pkey & PKEY_BASE_MASK) ||
	    (settings->pkey != UNSET && (pkey ^ settings->pkey) & PKEY_BASE_MASK))
		return false;
	for (unsigned int i = 0; i < count; i++)
		if (!((taken[i].pub.pkey ^ pkey) & PKEY_BASE_MASK))
			return false;
	return true;
}

/* Limited members cannot reach each other, so full memberships come first. */
int port_partitions(const struct port *port, const struct settings *settings,
		    struct port *partitions, unsigned int room)
{
	struct ibv_context *context = port->pub.context;
	struct ibv_port_attr attr;
	unsigned int count = 0;
	__be16 *table;

	if (ibv_query_port(context, port->pub.port_num, &attr))
		return fail(-ENODEV, "there is no such port");
	table = calloc(attr.pkey_tbl_len + 1, sizeof(*table));
	if (!table)
		return no_memory();
	for (int i = 0; i < attr.pkey_tbl_len; i++)
		ibv_query_pkey(context, port->pub.port_num, i, &table[i]);
	for (int full = 1; full >= 0; full--) {
		for (int i = 0; i < attr.pkey_tbl_len && count < room; i++) {
			uint16_t pkey = be16toh(table[i]);

			if (!!(pkey & PKEY_FULL_MEMBER) != full ||
			    !partition_wanted(pkey, settings, partitions, count))
				continue;
			partitions[count] = *port;
			partitions[count].pub.pkey = pkey;
			partitions[count++].pub.pkey_index = i;
		}
	}
	free(table);
	if (count)
		return (int)count;
	if (settings->pkey == UNSET)
		return fail(-ENODEV, "it has no P_Key");
	return fail(-ENODEV, "pkey=%#x: it is not in that partition", settings->pkey);
}

void port_read_traffic_class(struct port *port, const struct settings *settings)
{
	struct cep_addr local = {
		.device = cep_device_id(port->pub.context->device), .port = port->pub.port_num,
	};
	int class = settings->traffic_class;

	if (class == UNSET && port_is_roce(port))
		class = cep_default_traffic_class(&local);
	port->pub.traffic_class = MAX(class, 0);
}

void cep_job_port_path(const struct cep_job_port *port, const union ibv_gid *gid,
		       uint16_t lid, uint8_t sl, struct ibv_ah_attr *ah)
{
	struct cep_job_port from;

	memset(ah, 0, sizeof(*ah));
	if (copy_grown_in(&from, port, flags))
		return;
	ah->dlid = lid;
	ah->sl = sl == CEP_JOB_SL_AUTO ? from.sl : sl;
	ah->port_num = from.port_num;
	/* Only the port's first GID is implied by its LID. */
	if (from.link_layer == IBV_LINK_LAYER_INFINIBAND && !from.gid_index &&
	    !(from.flags & CEP_JOB_PORT_GRH))
		return;
	ah->is_global = 1;
	ah->grh.dgid = *gid;
	ah->grh.sgid_index = from.gid_index;
	ah->grh.hop_limit = HOP_LIMIT;
	ah->grh.traffic_class = from.traffic_class;
}
