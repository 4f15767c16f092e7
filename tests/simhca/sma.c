// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The subnet management agent of an adapter, and of the switch. Each attribute's
 * function turns the SMP's data into the answer, and returns a MAD status.
 */
#include <linux/utsname.h>

#include "simhca.h"

#define STATUS_BAD_VALUE	IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE
#define STATUS_UNSUPPORTED	IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB
#define SMP_CLASS_VERSION	1

#define LOW_NIBBLE		0x0f
#define LMC_MASK		0x07
#define CLIENT_REREGISTER	0x80
#define SUBNET_TIMEOUT_MASK	0x1f
#define SPEEDS_UP_TO_QDR	(IB_SPEED_SDR | IB_SPEED_DDR | IB_SPEED_QDR)
#define RESPONSE_TIME		18

/* The port that holds the addresses: on a switch, port 0. */
static struct simhca_port *end_port(struct simhca_port *arrival)
{
	return arrival->dev ? arrival : simhca_switch_port(0);
}

static u16 node_description(struct simhca_port *arrival, struct ib_smp *smp)
{
	if (arrival->dev)
		memcpy(smp->data, arrival->dev->ib.node_desc, sizeof(smp->data));
	else
		snprintf(smp->data, sizeof(smp->data), "%.32s switch", init_utsname()->nodename);
	return 0;
}

static u16 node_info(struct simhca_port *arrival, struct ib_smp *smp)
{
	__be64 port_guid = end_port(arrival)->gids[0].global.interface_id;
	__be64 node_guid = arrival->dev ? arrival->dev->ib.node_guid : port_guid;

	*(struct ib_node_info *)smp->data = (struct ib_node_info) {
		.base_version = IB_MGMT_BASE_VERSION,
		.class_version = SMP_CLASS_VERSION,
		.node_type = arrival->dev ? RDMA_NODE_IB_CA : RDMA_NODE_IB_SWITCH,
		.num_ports = arrival->dev ? SIMHCA_PORTS : SIMHCA_SWITCH_PORTS,
		.sys_guid = node_guid,
		.node_guid = node_guid,
		.port_guid = port_guid,
		.partition_cap = cpu_to_be16(SIMHCA_PKEYS),
		.local_port_num = arrival->num,
		.vendor_id = { 0, 0, SIMHCA_VENDOR },
	};
	return 0;
}

static u16 guid_info(struct simhca_port *port, struct ib_smp *smp)
{
	__be64 *guids = (__be64 *)smp->data;
	unsigned int i;

	for (i = 0; i < SIMHCA_GIDS; i++)
		guids[i] = port->gids[i].global.interface_id;
	return smp->attr_mod ? STATUS_BAD_VALUE : 0;
}

static u16 pkey_table(struct simhca_port *port, struct ib_smp *smp, bool set)
{
	__be16 *pkeys = (__be16 *)smp->data;
	bool changed = false;
	unsigned int i;

	if (smp->attr_mod)
		return STATUS_BAD_VALUE;
	for (i = 0; set && i < SIMHCA_PKEYS; i++) {
		changed |= port->pkeys[i] != be16_to_cpu(pkeys[i]);
		port->pkeys[i] = be16_to_cpu(pkeys[i]);
	}
	if (changed)
		simhca_port_event(port, IB_EVENT_PKEY_CHANGE);

	memset(smp->data, 0, sizeof(smp->data));
	for (i = 0; i < SIMHCA_PKEYS; i++)
		pkeys[i] = cpu_to_be16(port->pkeys[i]);
	return 0;
}

static void set_addresses(struct simhca_port *port, const struct ib_port_info *info)
{
	u16 lid = be16_to_cpu(info->lid), sm_lid = be16_to_cpu(info->sm_lid);
	u8 sm_sl = info->neighbormtu_mastersmsl & LOW_NIBBLE;
	u8 lmc = info->mkeyprot_resv_lmc & LMC_MASK;

	if (info->gid_prefix != port->gids[0].global.subnet_prefix) {
		port->gids[0].global.subnet_prefix = info->gid_prefix;
		simhca_port_event(port, IB_EVENT_GID_CHANGE);
	}
	if (lid != port->lid || lmc != port->lmc) {
		simhca_port_set_lid(port, lid, lmc);
		simhca_port_event(port, IB_EVENT_LID_CHANGE);
	}
	if (sm_lid != port->sm_lid || sm_sl != port->sm_sl) {
		port->sm_lid = sm_lid;
		port->sm_sl = sm_sl;
		simhca_port_event(port, IB_EVENT_SM_CHANGE);
	}
	if (info->clientrereg_resv_subnetto & CLIENT_REREGISTER)
		simhca_port_event(port, IB_EVENT_CLIENT_REREGISTER);
}

static u16 set_port_info(struct simhca_port *port, const struct ib_port_info *info)
{
	enum ib_port_state state = info->linkspeed_portstate & LOW_NIBBLE;
	bool one_step_up = state > IB_PORT_INIT && state <= IB_PORT_ACTIVE &&
			   (state == port->state + 1 || state == port->state);

	if ((state > IB_PORT_DOWN && !one_step_up) || info->portphysstate_linkdown >> 4 ||
	    be16_to_cpu(info->lid) >= be16_to_cpu(IB_MULTICAST_LID_BASE))
		return STATUS_BAD_VALUE;

	port->inert = *info;
	port->inert.clientrereg_resv_subnetto &= SUBNET_TIMEOUT_MASK;
	set_addresses(port, info);
	if (state == IB_PORT_DOWN)
		simhca_train_link(port);
	else if (state != IB_PORT_NOP)
		simhca_port_set_state(port, state);
	return 0;
}

static void get_port_info(const struct simhca_port *port, struct ib_port_info *info)
{
	u8 physical = port->state == IB_PORT_DOWN ? IB_PORT_PHYS_STATE_POLLING :
						    IB_PORT_PHYS_STATE_LINK_UP;

	*info = port->inert;
	info->gid_prefix = port->gids[0].global.subnet_prefix;
	info->lid = cpu_to_be16(port->lid);
	info->sm_lid = cpu_to_be16(port->sm_lid);
	info->cap_mask = cpu_to_be32(port->cap_flags);
	info->link_width_enabled = IB_WIDTH_1X | IB_WIDTH_4X;
	info->link_width_supported = IB_WIDTH_1X | IB_WIDTH_4X;
	info->link_width_active = IB_WIDTH_4X;
	info->linkspeed_portstate = SPEEDS_UP_TO_QDR << 4 | port->state;
	info->portphysstate_linkdown = physical << 4 | IB_PORT_PHYS_STATE_POLLING;
	info->linkspeedactive_enabled = IB_SPEED_QDR << 4 | SPEEDS_UP_TO_QDR;
	info->inittypereply_mtucap = IB_MTU_4096;
	info->pkey_violations = cpu_to_be16(min_t(u64, port->fates[SIMHCA_BAD_PKEY], U16_MAX));
	info->guid_cap = SIMHCA_GIDS;
	info->resv_resptimevalue = RESPONSE_TIME;
}

static u16 port_info(struct simhca_port *arrival, struct ib_smp *smp, bool set)
{
	struct ib_port_info *info = (struct ib_port_info *)smp->data;
	/* The top bit says that the sender knows of extended speeds. */
	u32 num = be32_to_cpu(smp->attr_mod) & INT_MAX;
	struct simhca_port *port = NULL;
	u16 status;

	if (!arrival->dev)
		port = simhca_switch_port(num);
	else if (num <= SIMHCA_PORTS)
		port = num ? simhca_port(&arrival->dev->ib, num) : arrival;
	if (!port)
		return STATUS_BAD_VALUE;

	status = set ? set_port_info(port, info) : 0;
	get_port_info(port, info);
	info->local_port_num = arrival->num;
	return status;
}

static u16 attribute(struct simhca_port *arrival, struct ib_smp *smp, bool set)
{
	if (smp->class_version != SMP_CLASS_VERSION)
		return IB_MGMT_MAD_STATUS_BAD_VERSION;
	if (!set)
		memset(smp->data, 0, sizeof(smp->data));

	switch (smp->attr_id) {
	case IB_SMP_ATTR_NODE_DESC:
		return set ? STATUS_UNSUPPORTED : node_description(arrival, smp);
	case IB_SMP_ATTR_NODE_INFO:
		return set ? STATUS_UNSUPPORTED : node_info(arrival, smp);
	case IB_SMP_ATTR_GUID_INFO:
		return set ? STATUS_UNSUPPORTED : guid_info(end_port(arrival), smp);
	case IB_SMP_ATTR_PKEY_TABLE:
		return pkey_table(end_port(arrival), smp, set);
	case IB_SMP_ATTR_PORT_INFO:
		return port_info(arrival, smp, set);
	default:
		return arrival->dev ? STATUS_UNSUPPORTED : simhca_switch_attribute(smp, set);
	}
}

/* Turns @smp into its answer. Returns false if it is not for the agent. */
bool simhca_sma_answer(struct simhca_port *arrival, struct ib_smp *smp)
{
	bool directed = smp->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE;
	bool set = smp->method == IB_MGMT_METHOD_SET;

	if ((!set && smp->method != IB_MGMT_METHOD_GET) ||
	    (arrival->dev && smp->attr_id == IB_SMP_ATTR_SM_INFO))
		return false;

	smp->status = cpu_to_be16(attribute(arrival, smp, set));
	if (directed)
		smp->status |= IB_SMP_DIRECTION;
	smp->method = IB_MGMT_METHOD_GET_RESP;
	return true;
}

/* Returns NULL if the port has no subnet manager. Nothing repeats a trap that is lost. */
struct simhca_packet *simhca_sma_trap(const struct simhca_port *port, __be16 number)
{
	struct ib_mad_notice_attr notice = {
		.generic_type = port->dev ? IB_NOTICE_TYPE_INFO : IB_NOTICE_TYPE_URGENT,
		.prod_type_lsb = port->dev ? IB_NOTICE_PROD_CA : IB_NOTICE_PROD_SWITCH,
		.trap_num = number,
		.issuer_lid = cpu_to_be16(port->lid),
	};
	struct simhca_packet *packet;
	static u32 serial;
	struct ib_smp *smp;

	packet = port->sm_lid ? simhca_packet_alloc(sizeof(*smp)) : NULL;
	if (!packet)
		return NULL;
	packet->hdr.slid = port->lid;
	packet->hdr.dlid = port->sm_lid;
	packet->hdr.pkey = IB_DEFAULT_PKEY_FULL;

	if (number == SIMHCA_TRAP_LINK_STATE) {
		memcpy(&notice.details, &notice.issuer_lid, sizeof(notice.issuer_lid));
	} else {
		notice.details.ntc_144.lid = notice.issuer_lid;
		notice.details.ntc_144.new_cap_mask = cpu_to_be32(port->cap_flags);
	}
	smp = (struct ib_smp *)packet->payload;
	*smp = (struct ib_smp) {
		.base_version = IB_MGMT_BASE_VERSION,
		.mgmt_class = IB_MGMT_CLASS_SUBN_LID_ROUTED,
		.class_version = SMP_CLASS_VERSION,
		.method = IB_MGMT_METHOD_TRAP,
		.tid = cpu_to_be64(++serial),
		.attr_id = IB_SMP_ATTR_NOTICE,
	};
	memcpy(smp->data, &notice, sizeof(smp->data));
	return packet;
}

/* ib_mad offers every MAD here first, and sees to the directed route. */
static int process_mad(struct ib_device *ib, int flags, SIMHCA_PORT_NUM num, const struct ib_wc *wc,
		       const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		       size_t *out_size, u16 *out_pkey_index)
{
	u8 class = in->mad_hdr.mgmt_class;
	bool answered;

	if (class != IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE && class != IB_MGMT_CLASS_SUBN_LID_ROUTED)
		return IB_MAD_RESULT_SUCCESS;

	*out = *in;
	mutex_lock(&simhca_lock);
	answered = simhca_sma_answer(simhca_port(ib, num), (struct ib_smp *)out);
	mutex_unlock(&simhca_lock);
	return IB_MAD_RESULT_SUCCESS | (answered ? IB_MAD_RESULT_REPLY : 0);
}

const struct ib_device_ops simhca_sma_ops = {
	.process_mad = process_mad,
};
