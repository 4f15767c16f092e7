// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Ports, their events, and the commands that stand in for a static port's subnet manager. */
#include <rdma/ib_cache.h>
#include <rdma/opa_addr.h>

#include "verbs.h"

#define LINK_LOCAL_PREFIX	0xfe80000000000000ULL
#define SUBNET_TIMEOUT		18
#define VL0_TO_VL7		4

static const char *const state_names[] = {
	[IB_PORT_DOWN] = "down",
	[IB_PORT_INIT] = "init",
	[IB_PORT_ARMED] = "armed",
	[IB_PORT_ACTIVE] = "active",
};

void simhca_port_init(struct simhca_port *port, struct simhca_dev *dev, u32 num, u64 guid)
{
	port->dev = dev;
	port->num = num;
	port->state = IB_PORT_DOWN;
	port->pkeys[0] = IB_DEFAULT_PKEY_FULL;
	port->gids[0].global.subnet_prefix = cpu_to_be64(LINK_LOCAL_PREFIX);
	port->gids[0].global.interface_id = cpu_to_be64(guid);
	port->inert = (struct ib_port_info) {
		.neighbormtu_mastersmsl = IB_MTU_4096 << 4,
		.vlcap_inittype = VL0_TO_VL7 << 4,
		.operationalvl_pei_peo_fpi_fpo = VL0_TO_VL7 << 4,
		.clientrereg_resv_subnetto = SUBNET_TIMEOUT,
	};
}

bool simhca_lid_is_valid(u64 lid, u8 lmc, bool opa)
{
	return lid && IS_ALIGNED(lid, BIT(lmc)) &&
	       lid <= (opa ? SIMHCA_MAX_OPA_LID :
			     be16_to_cpu(IB_MULTICAST_LID_BASE) - 1);
}

/* An OPA port also answers to a GID that spells out its LID. */
void simhca_port_set_lid(struct simhca_port *port, u32 lid, u8 lmc)
{
	port->lid = lid;
	port->lmc = lmc;
	if (port->dev && port->dev->opa) {
		port->gids[OPA_GID_INDEX] = port->gids[0];
		port->gids[OPA_GID_INDEX].global.interface_id = OPA_MAKE_ID(lid);
	}
}

bool simhca_port_has_gid(const struct simhca_port *port,
			 const union ib_gid *gid)
{
	unsigned int i;

	for (i = 0; i < SIMHCA_GIDS; i++)
		if (!memcmp(&port->gids[i], gid, sizeof(*gid)))
			return !rdma_is_zero_gid(gid);
	return false;
}

bool simhca_port_carries(const struct simhca_port *port, enum simhca_dir dir,
			 const struct simhca_packet *packet)
{
	if (simhca_is_smp(packet))
		return port->state >= IB_PORT_INIT;
	return port->state >= (dir == SIMHCA_RX ? IB_PORT_ARMED : IB_PORT_ACTIVE);
}

void simhca_port_event(struct simhca_port *port, enum ib_event_type type)
{
	struct ib_event event = { .element.port_num = port->num, .event = type };

	lockdep_assert_held(&simhca_lock);
	if (!port->dev || port->dev->leaving)
		return;
	event.device = &port->dev->ib;
	ib_dispatch_event(&event);
}

/* Returns once the core's caches, its clients and ib_sa have caught up. */
void simhca_wait_for_events(void)
{
	flush_workqueue(ib_wq);
	/* ib_sa queues its own work from the first round. */
	flush_workqueue(ib_wq);
}

void simhca_port_set_state(struct simhca_port *port, enum ib_port_state state)
{
	bool active = state == IB_PORT_ACTIVE, was_active = port->state == IB_PORT_ACTIVE;

	port->state = state;
	if (active != was_active)
		simhca_port_event(port, active ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR);
}

static int query_port(struct ib_device *ib, SIMHCA_PORT_NUM num, struct ib_port_attr *attr)
{
	struct simhca_port *port = simhca_port(ib, num);

	mutex_lock(&simhca_lock);
	*attr = (struct ib_port_attr) {
		.subnet_prefix = be64_to_cpu(port->gids[0].global.subnet_prefix),
		.state = port->state,
		.phys_state = port->state == IB_PORT_DOWN ? IB_PORT_PHYS_STATE_POLLING :
							    IB_PORT_PHYS_STATE_LINK_UP,
		.max_mtu = IB_MTU_4096,
		.active_mtu = IB_MTU_4096,
		.gid_tbl_len = SIMHCA_GIDS,
		.pkey_tbl_len = SIMHCA_PKEYS,
		.port_cap_flags = port->cap_flags,
		.max_msg_sz = SIMHCA_MAX_MESSAGE,
		.bad_pkey_cntr = port->fates[SIMHCA_BAD_PKEY],
		.lid = port->lid,
		.lmc = port->lmc,
		.sm_lid = port->sm_lid,
		.sm_sl = port->sm_sl,
		.max_vl_num = 4,
		.subnet_timeout = port->inert.clientrereg_resv_subnetto,
		.active_width = IB_WIDTH_4X,
		.active_speed = IB_SPEED_QDR,
	};
	mutex_unlock(&simhca_lock);
	return 0;
}

static int modify_port(struct ib_device *ib, SIMHCA_PORT_NUM num, int mask,
		       struct ib_port_modify *change)
{
	struct simhca_port *port = simhca_port(ib, num);
	struct simhca_packet *trap = NULL;
	u32 before;

	mutex_lock(&simhca_lock);
	before = port->cap_flags;
	port->cap_flags |= change->set_port_cap_mask;
	port->cap_flags &= ~change->clr_port_cap_mask;
	if (port->dev->managed && port->cap_flags != before)
		trap = simhca_sma_trap(port, IB_NOTICE_TRAP_CAP_MASK_CHG);
	if (trap)
		simhca_enqueue(trap, SIMHCA_STAGE_SEND, port);
	mutex_unlock(&simhca_lock);
	return 0;
}

static int query_gid(struct ib_device *ib, SIMHCA_PORT_NUM num, int index,
		     union ib_gid *gid)
{
	if (index < 0 || index >= SIMHCA_GIDS)
		return -EINVAL;
	mutex_lock(&simhca_lock);
	*gid = simhca_port(ib, num)->gids[index];
	mutex_unlock(&simhca_lock);
	return 0;
}

static int query_pkey(struct ib_device *ib, SIMHCA_PORT_NUM num, u16 index, u16 *pkey)
{
	if (index >= SIMHCA_PKEYS)
		return -EINVAL;
	mutex_lock(&simhca_lock);
	*pkey = simhca_port(ib, num)->pkeys[index];
	mutex_unlock(&simhca_lock);
	return 0;
}

/* Like a virtual function, a static port has no QP0. */
static int get_port_immutable(struct ib_device *ib, SIMHCA_PORT_NUM num,
			      struct ib_port_immutable *fixed)
{
	fixed->gid_tbl_len = SIMHCA_GIDS;
	fixed->pkey_tbl_len = SIMHCA_PKEYS;
	fixed->core_cap_flags = RDMA_CORE_PORT_IBA_IB;
	fixed->max_mad_size = IB_MGMT_MAD_SIZE;
	if (!simhca_dev(ib)->managed)
		fixed->core_cap_flags &= ~RDMA_CORE_CAP_IB_SMI;
	if (simhca_dev(ib)->grh_required)
		fixed->core_cap_flags |= RDMA_CORE_CAP_IB_GRH_REQUIRED;
	if (simhca_dev(ib)->opa) {
		fixed->core_cap_flags |= RDMA_CORE_CAP_OPA_MAD |
					 RDMA_CORE_CAP_OPA_AH;
		fixed->max_mad_size = OPA_MGMT_MAD_SIZE;
	}
	return 0;
}

const struct ib_device_ops simhca_port_ops = {
	.get_port_immutable = get_port_immutable,
	.modify_port = modify_port,
	.query_gid = query_gid,
	.query_pkey = query_pkey,
	.query_port = query_port,
};

int simhca_cmd_port(struct args *args)
{
	struct simhca_port *port = simhca_args_port(args);
	bool new_lid, new_sm;
	bool up, reregister;
	u32 lid, sm_lid;
	u8 lmc, sm_sl;

	if (!port)
		return -ENODEV;
	if (port->dev->managed)
		return -EPERM;
	up = args_num(args, "up", port->state == IB_PORT_ACTIVE, 1);
	lid = args_num(args, "lid", port->lid, U32_MAX);
	lmc = args_num(args, "lmc", port->lmc, SIMHCA_MAX_LMC);
	sm_lid = args_num(args, "sm_lid", port->sm_lid, SIMHCA_MAX_OPA_LID);
	sm_sl = args_num(args, "sm_sl", port->sm_sl, 15);
	reregister = args_num(args, "reregister", 0, 1);
	if (args_end(args) || !simhca_lid_is_valid(lid, lmc, port->dev->opa))
		return -EINVAL;

	new_lid = lid != port->lid || lmc != port->lmc;
	new_sm = sm_lid != port->sm_lid || sm_sl != port->sm_sl;

	mutex_lock(&simhca_lock);
	port->sm_lid = sm_lid;
	port->sm_sl = sm_sl;
	simhca_port_set_lid(port, lid, lmc);
	if (new_lid && port->dev->opa)
		simhca_port_event(port, IB_EVENT_GID_CHANGE);
	if (new_lid)
		simhca_port_event(port, IB_EVENT_LID_CHANGE);
	if (new_sm)
		simhca_port_event(port, IB_EVENT_SM_CHANGE);
	if (reregister)
		simhca_port_event(port, IB_EVENT_CLIENT_REREGISTER);
	simhca_port_set_state(port, up ? IB_PORT_ACTIVE : IB_PORT_DOWN);
	mutex_unlock(&simhca_lock);
	simhca_wait_for_events();
	return 0;
}

int simhca_cmd_gid(struct args *args)
{
	unsigned int index = args_num(args, "index", 0, SIMHCA_GIDS - 1);
	struct simhca_port *port = simhca_args_port(args);
	union ib_gid gid;

	if (!args_gid(args, "gid", &gid) || args_end(args))
		return -EINVAL;
	if (!port)
		return -ENODEV;

	mutex_lock(&simhca_lock);
	port->gids[index] = gid;
	simhca_port_event(port, IB_EVENT_GID_CHANGE);
	mutex_unlock(&simhca_lock);
	simhca_wait_for_events();
	return 0;
}

int simhca_cmd_pkey(struct args *args)
{
	unsigned int index = args_num(args, "index", 0, SIMHCA_PKEYS - 1);
	u16 pkey = args_num(args, "pkey", 0, U16_MAX);
	struct simhca_port *port = simhca_args_port(args);

	args_require(args, "pkey");
	if (args_end(args))
		return -EINVAL;
	if (!port)
		return -ENODEV;

	mutex_lock(&simhca_lock);
	port->pkeys[index] = pkey;
	simhca_port_event(port, IB_EVENT_PKEY_CHANGE);
	mutex_unlock(&simhca_lock);
	simhca_wait_for_events();
	return 0;
}

void simhca_port_show(struct seq_file *m, const struct simhca_port *port)
{
	unsigned int fate;

	seq_printf(m, "port dev=%s port=%u state=%s lid=%u lmc=%u cap_flags=%#x ahs_live=%d ahs_created=%d",
		   port->dev->name, port->num, state_names[port->state], port->lid,
		   port->lmc, port->cap_flags, atomic_read(&port->ahs_live),
		   atomic_read(&port->ahs_created));
	seq_printf(m, " path_queries=%llu resent=%llu migrations=%llu",
		   port->path_queries, port->resent, port->migrations);
	for (fate = 0; fate < SIMHCA_FATES; fate++)
		seq_printf(m, " %s=%llu", simhca_fate_names[fate],
			   port->fates[fate]);
	seq_putc(m, '\n');
}
