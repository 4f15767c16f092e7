// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Devices and their ports: what a subnet manager would configure. */
#include <linux/module.h>
#include <rdma/ib_cache.h>
#include <rdma/opa_addr.h>

#include "simhca.h"

#define LINK_LOCAL_PREFIX	0xfe80000000000000ULL
#define MAX_LMC			7

/* Changed under both command_lock and simhca_lock; read under either. */
static LIST_HEAD(devices);

static struct simhca_dev *find_device(const char *name)
{
	struct simhca_dev *dev;

	list_for_each_entry(dev, &devices, node)
		if (name && !strcmp(dev->name, name))
			return dev;
	return NULL;
}

struct simhca_port *simhca_port_by_lid(u32 lid)
{
	struct simhca_port *port;
	struct simhca_dev *dev;

	list_for_each_entry(dev, &devices, node)
		for (port = dev->ports; port < dev->ports + SIMHCA_PORTS; port++)
			if ((lid & ~simhca_path_mask(port)) == port->lid)
				return port;
	return NULL;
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

struct simhca_port *simhca_port_by_gid(const union ib_gid *gid)
{
	struct simhca_port *port;
	struct simhca_dev *dev;

	list_for_each_entry(dev, &devices, node)
		for (port = dev->ports; port < dev->ports + SIMHCA_PORTS; port++)
			if (simhca_port_has_gid(port, gid))
				return port;
	return NULL;
}

static int query_device(struct ib_device *ib, struct ib_device_attr *attr,
			struct ib_udata *udata)
{
	*attr = (struct ib_device_attr) {
		.sys_image_guid = ib->node_guid,
		.device_cap_flags = IB_DEVICE_AUTO_PATH_MIG | IB_DEVICE_XRC |
				    IB_DEVICE_PORT_ACTIVE_EVENT |
				    IB_DEVICE_BAD_PKEY_CNTR |
				    IB_DEVICE_SYS_IMAGE_GUID,
		.kernel_cap_flags = IBK_LOCAL_DMA_LKEY,
		.max_qp = 1 << 20,
		.max_qp_wr = SIMHCA_MAX_WR,
		.max_send_sge = SIMHCA_MAX_SGE,
		.max_recv_sge = 1,
		.max_cq = 1 << 20,
		.max_cqe = SIMHCA_MAX_CQE,
		.max_pd = 1 << 20,
		.max_ah = simhca_port(ib, 1)->dev->max_ah * SIMHCA_PORTS,
		.max_qp_rd_atom = 16,
		.max_qp_init_rd_atom = 16,
		.max_pkeys = SIMHCA_PKEYS,
		.local_ca_ack_delay = 12,
	};
	return 0;
}

static int query_port(struct ib_device *ib, u32 num, struct ib_port_attr *attr)
{
	struct simhca_port *port = simhca_port(ib, num);

	mutex_lock(&simhca_lock);
	*attr = (struct ib_port_attr) {
		.subnet_prefix = be64_to_cpu(port->gids[0].global.subnet_prefix),
		.state = port->up ? IB_PORT_ACTIVE : IB_PORT_DOWN,
		.phys_state = port->up ? IB_PORT_PHYS_STATE_LINK_UP :
					 IB_PORT_PHYS_STATE_POLLING,
		.max_mtu = IB_MTU_4096,
		.active_mtu = IB_MTU_4096,
		.gid_tbl_len = SIMHCA_GIDS,
		.pkey_tbl_len = SIMHCA_PKEYS,
		.port_cap_flags = port->cap_flags,
		.max_msg_sz = 1U << 31,
		.bad_pkey_cntr = port->fates[SIMHCA_BAD_PKEY],
		.lid = port->lid,
		.lmc = port->lmc,
		.sm_lid = port->sm_lid,
		.sm_sl = port->sm_sl,
		.max_vl_num = 4,
		.subnet_timeout = 18,
		.active_width = IB_WIDTH_4X,
		.active_speed = IB_SPEED_EDR,
	};
	mutex_unlock(&simhca_lock);
	return 0;
}

static int modify_port(struct ib_device *ib, u32 num, int mask,
		       struct ib_port_modify *change)
{
	struct simhca_port *port = simhca_port(ib, num);

	mutex_lock(&simhca_lock);
	port->cap_flags |= change->set_port_cap_mask;
	port->cap_flags &= ~change->clr_port_cap_mask;
	mutex_unlock(&simhca_lock);
	return 0;
}

static int query_gid(struct ib_device *ib, u32 num, int index,
		     union ib_gid *gid)
{
	if (index < 0 || index >= SIMHCA_GIDS)
		return -EINVAL;
	mutex_lock(&simhca_lock);
	*gid = simhca_port(ib, num)->gids[index];
	mutex_unlock(&simhca_lock);
	return 0;
}

static int query_pkey(struct ib_device *ib, u32 num, u16 index, u16 *pkey)
{
	if (index >= SIMHCA_PKEYS)
		return -EINVAL;
	mutex_lock(&simhca_lock);
	*pkey = simhca_port(ib, num)->pkeys[index];
	mutex_unlock(&simhca_lock);
	return 0;
}

/* Like a virtual function, a port has no QP0: no subnet manager runs on it. */
static int get_port_immutable(struct ib_device *ib, u32 num,
			      struct ib_port_immutable *fixed)
{
	fixed->gid_tbl_len = SIMHCA_GIDS;
	fixed->pkey_tbl_len = SIMHCA_PKEYS;
	fixed->core_cap_flags = RDMA_CORE_PORT_IBA_IB & ~RDMA_CORE_CAP_IB_SMI;
	fixed->max_mad_size = IB_MGMT_MAD_SIZE;
	if (simhca_port(ib, num)->dev->grh_required)
		fixed->core_cap_flags |= RDMA_CORE_CAP_IB_GRH_REQUIRED;
	if (simhca_port(ib, num)->dev->opa) {
		fixed->core_cap_flags |= RDMA_CORE_CAP_OPA_MAD |
					 RDMA_CORE_CAP_OPA_AH;
		fixed->max_mad_size = OPA_MGMT_MAD_SIZE;
	}
	return 0;
}

static const struct ib_device_ops device_ops = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_UNKNOWN,
	.get_port_immutable = get_port_immutable,
	.modify_port = modify_port,
	.query_device = query_device,
	.query_gid = query_gid,
	.query_pkey = query_pkey,
	.query_port = query_port,
};

/* Returns once the core's caches, its clients and ib_sa have caught up. */
static void raise_event(struct simhca_port *port, enum ib_event_type type)
{
	struct ib_event event = {
		.device = &port->dev->ib,
		.element.port_num = port->num,
		.event = type,
	};

	ib_dispatch_event(&event);
	flush_workqueue(ib_wq);
	/* ib_sa queues its own work from the first round. */
	flush_workqueue(ib_wq);
}

static bool lid_is_valid(u64 lid, u8 lmc, bool opa)
{
	return lid && IS_ALIGNED(lid, BIT(lmc)) &&
	       lid <= (opa ? SIMHCA_MAX_OPA_LID :
			     be16_to_cpu(IB_MULTICAST_LID_BASE) - 1);
}

/* An OPA port also answers to a GID that spells out its LID. */
static void set_lid(struct simhca_port *port, u32 lid, u8 lmc)
{
	port->lid = lid;
	port->lmc = lmc;
	if (port->dev->opa) {
		port->gids[OPA_GID_INDEX] = port->gids[0];
		port->gids[OPA_GID_INDEX].global.interface_id = OPA_MAKE_ID(lid);
	}
}

static void init_port(struct simhca_dev *dev, u32 num, u64 guid, u32 lid, u8 lmc)
{
	struct simhca_port *port = simhca_port(&dev->ib, num);

	port->dev = dev;
	port->num = num;
	port->up = true;
	port->sm_lid = SIMHCA_SM_LID;
	port->cap_flags = IB_PORT_AUTO_MIGR_SUP;
	port->pkeys[0] = IB_DEFAULT_PKEY_FULL;
	port->gids[0].global.subnet_prefix = cpu_to_be64(LINK_LOCAL_PREFIX);
	port->gids[0].global.interface_id = cpu_to_be64(guid + num);
	set_lid(port, lid, lmc);
}

static void free_device(struct simhca_dev *dev)
{
	mutex_lock(&simhca_lock);
	list_del(&dev->node);
	mutex_unlock(&simhca_lock);
	simhca_forget_mappings(dev);
	ib_dealloc_device(&dev->ib);
}

int simhca_cmd_add(struct args *args)
{
	u64 guid = args_num(args, "guid", 0, U64_MAX);
	u64 lid = args_num(args, "lid", 0, U32_MAX);
	u8 lmc = args_num(args, "lmc", 0, MAX_LMC);
	bool opa = args_num(args, "opa", 0, 1);
	u64 node_guid = args_num(args, "node_guid", guid, U64_MAX);
	bool grh_required = args_num(args, "grh_required", 0, 1);
	bool bare_wc = args_num(args, "bare_wc", 0, 1);
	unsigned int ah_us = args_num(args, "ah_us", 0, USEC_PER_SEC);
	int max_ah = args_num(args, "max_ah", INT_MAX / SIMHCA_PORTS, INT_MAX / SIMHCA_PORTS);
	unsigned int map_ids_ms = args_num(args, "map_ids_ms", 0, INT_MAX);
	char name[SIMHCA_NAME_LEN] = "";
	struct simhca_dev *dev;
	u32 num;
	int ret;

	args_copy(args, "dev", name, sizeof(name));
	if (args_end(args) || !*name || strchr(name, '%') || !guid ||
	    !lid_is_valid(lid, lmc, opa) ||
	    !lid_is_valid(lid + ((SIMHCA_PORTS - 1) << lmc), lmc, opa))
		return -EINVAL;
	if (find_device(name))
		return -EEXIST;

	dev = ib_alloc_device(simhca_dev, ib);
	if (!dev)
		return -ENOMEM;
	strscpy(dev->name, name, sizeof(dev->name));
	strscpy(dev->ib.node_desc, "simhca", sizeof(dev->ib.node_desc));
	dev->opa = opa;
	dev->grh_required = grh_required;
	dev->bare_wc = bare_wc;
	dev->ah_us = ah_us;
	dev->max_ah = max_ah;
	dev->map_ids_ms = map_ids_ms;
	INIT_LIST_HEAD(&dev->mappings);
	atomic_set(&dev->last_qpn, 1);
	dev->ib.node_type = RDMA_NODE_IB_CA;
	dev->ib.node_guid = cpu_to_be64(node_guid);
	dev->ib.phys_port_cnt = SIMHCA_PORTS;
	dev->ib.num_comp_vectors = 1;
	ib_set_device_ops(&dev->ib, &device_ops);
	ib_set_device_ops(&dev->ib, &simhca_verbs_ops);
	ib_set_device_ops(&dev->ib, &simhca_cq_ops);
	if (map_ids_ms)
		dev->ib.ops.driver_id = RDMA_DRIVER_MLX4;
	for (num = 1; num <= SIMHCA_PORTS; num++)
		init_port(dev, num, guid, lid + ((num - 1) << lmc), lmc);

	mutex_lock(&simhca_lock);
	list_add_tail(&dev->node, &devices);
	mutex_unlock(&simhca_lock);

	ret = ib_register_device(&dev->ib, name, NULL);
	if (ret) {
		free_device(dev);
		return ret;
	}
	for (num = 1; num <= SIMHCA_PORTS; num++)
		raise_event(simhca_port(&dev->ib, num), IB_EVENT_PORT_ACTIVE);
	return 0;
}

static void remove_device(struct simhca_dev *dev)
{
	unsigned int i;

	/* ib_mad waits for its sends, so a departing adapter must end them. */
	mutex_lock(&simhca_lock);
	dev->leaving = true;
	simhca_release_completions(&dev->ib);
	mutex_unlock(&simhca_lock);

	ib_unregister_device(&dev->ib);
	for (i = 0; i < SIMHCA_PORTS; i++)
		WARN(atomic_read(&dev->ports[i].ahs_live),
		     "%s port %u: address handles leaked\n", dev->name, i + 1);
	free_device(dev);
}

int simhca_cmd_remove(struct args *args)
{
	struct simhca_dev *dev = find_device(args_str(args, "dev"));

	if (args_end(args))
		return -EINVAL;
	if (!dev)
		return -ENODEV;
	remove_device(dev);
	return 0;
}

static struct simhca_port *args_port(struct args *args)
{
	struct simhca_dev *dev = find_device(args_str(args, "dev"));
	u32 num = args_num(args, "port", 0, SIMHCA_PORTS);

	return dev && num ? simhca_port(&dev->ib, num) : NULL;
}

int simhca_cmd_port(struct args *args)
{
	struct simhca_port *port = args_port(args);
	bool new_state, new_lid, new_sm;
	bool up, reregister;
	u32 lid, sm_lid;
	u8 lmc, sm_sl;

	if (!port)
		return -ENODEV;
	up = args_num(args, "up", port->up, 1);
	lid = args_num(args, "lid", port->lid, U32_MAX);
	lmc = args_num(args, "lmc", port->lmc, MAX_LMC);
	sm_lid = args_num(args, "sm_lid", port->sm_lid, SIMHCA_MAX_OPA_LID);
	sm_sl = args_num(args, "sm_sl", port->sm_sl, 15);
	reregister = args_num(args, "reregister", 0, 1);
	if (args_end(args) || !lid_is_valid(lid, lmc, port->dev->opa))
		return -EINVAL;

	new_state = up != port->up;
	new_lid = lid != port->lid || lmc != port->lmc;
	new_sm = sm_lid != port->sm_lid || sm_sl != port->sm_sl;

	mutex_lock(&simhca_lock);
	port->up = up;
	port->sm_lid = sm_lid;
	port->sm_sl = sm_sl;
	set_lid(port, lid, lmc);
	mutex_unlock(&simhca_lock);

	if (new_lid && port->dev->opa)
		raise_event(port, IB_EVENT_GID_CHANGE);
	if (new_lid)
		raise_event(port, IB_EVENT_LID_CHANGE);
	if (new_sm)
		raise_event(port, IB_EVENT_SM_CHANGE);
	if (reregister)
		raise_event(port, IB_EVENT_CLIENT_REREGISTER);
	if (new_state)
		raise_event(port, up ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR);
	return 0;
}

int simhca_cmd_gid(struct args *args)
{
	unsigned int index = args_num(args, "index", 0, SIMHCA_GIDS - 1);
	struct simhca_port *port = args_port(args);
	union ib_gid gid;

	if (!args_gid(args, "gid", &gid) || args_end(args))
		return -EINVAL;
	if (!port)
		return -ENODEV;

	mutex_lock(&simhca_lock);
	port->gids[index] = gid;
	mutex_unlock(&simhca_lock);
	raise_event(port, IB_EVENT_GID_CHANGE);
	return 0;
}

int simhca_cmd_pkey(struct args *args)
{
	unsigned int index = args_num(args, "index", 0, SIMHCA_PKEYS - 1);
	u16 pkey = args_num(args, "pkey", 0, U16_MAX);
	struct simhca_port *port = args_port(args);

	args_require(args, "pkey");
	if (args_end(args))
		return -EINVAL;
	if (!port)
		return -ENODEV;

	mutex_lock(&simhca_lock);
	port->pkeys[index] = pkey;
	mutex_unlock(&simhca_lock);
	raise_event(port, IB_EVENT_PKEY_CHANGE);
	return 0;
}

static void show_port(struct seq_file *m, const struct simhca_port *port)
{
	unsigned int fate;

	seq_printf(m, "port dev=%s port=%u up=%d lid=%u lmc=%u cap_flags=%#x ahs_live=%d ahs_created=%d",
		   port->dev->name, port->num, port->up, port->lid, port->lmc,
		   port->cap_flags, atomic_read(&port->ahs_live),
		   atomic_read(&port->ahs_created));
	for (fate = 0; fate < SIMHCA_FATES; fate++)
		seq_printf(m, " %s=%llu", simhca_fate_names[fate],
			   port->fates[fate]);
	seq_putc(m, '\n');
}

void simhca_devices_show(struct seq_file *m)
{
	struct simhca_dev *dev;
	unsigned int i;

	list_for_each_entry(dev, &devices, node)
		for (i = 0; i < SIMHCA_PORTS; i++)
			show_port(m, &dev->ports[i]);
}

void simhca_devices_exit(void)
{
	struct simhca_dev *dev, *next;

	list_for_each_entry_safe(dev, next, &devices, node)
		remove_device(dev);
}
