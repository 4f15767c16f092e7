// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Devices: what they can do, and their coming and going. */
#include <linux/module.h>
#include <linux/utsname.h>

#include "verbs.h"

#define MAX_OBJECTS	(1 << 20)

struct simhca_ucontext {
	struct ib_ucontext ib;
};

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

struct simhca_port *simhca_static_port_by_lid(u32 lid)
{
	struct simhca_port *port;
	struct simhca_dev *dev;

	list_for_each_entry(dev, &devices, node)
		for (port = dev->ports; port < dev->ports + SIMHCA_PORTS; port++)
			if (!dev->managed && simhca_port_has_lid(port, lid))
				return port;
	return NULL;
}

struct simhca_port *simhca_static_port_by_gid(const union ib_gid *gid)
{
	struct simhca_port *port;
	struct simhca_dev *dev;

	list_for_each_entry(dev, &devices, node)
		for (port = dev->ports; port < dev->ports + SIMHCA_PORTS; port++)
			if (!dev->managed && simhca_port_has_gid(port, gid))
				return port;
	return NULL;
}

static int query_device(struct ib_device *ib, struct ib_device_attr *attr,
			struct ib_udata *udata)
{
	*attr = (struct ib_device_attr) {
		.sys_image_guid = ib->node_guid,
		.vendor_id = SIMHCA_VENDOR,
		.device_cap_flags = IB_DEVICE_AUTO_PATH_MIG | IB_DEVICE_XRC |
				    IB_DEVICE_PORT_ACTIVE_EVENT |
				    IB_DEVICE_BAD_PKEY_CNTR |
				    IB_DEVICE_SYS_IMAGE_GUID |
				    IB_DEVICE_RC_RNR_NAK_GEN |
				    IB_DEVICE_MEM_MGT_EXTENSIONS,
		.max_qp = MAX_OBJECTS,
		.max_qp_wr = SIMHCA_MAX_WR,
		.max_send_sge = SIMHCA_MAX_SGE,
		.max_recv_sge = SIMHCA_MAX_SGE,
		.max_sge_rd = SIMHCA_MAX_SGE,
		.max_srq = MAX_OBJECTS,
		.max_srq_wr = SIMHCA_MAX_WR,
		.max_srq_sge = SIMHCA_MAX_SGE,
		.max_mr = MAX_OBJECTS,
		.max_mr_size = U64_MAX,
		.page_size_cap = PAGE_SIZE,
		.max_fast_reg_page_list_len = SIMHCA_MAX_MR_PAGES,
		.max_mcast_grp = MAX_OBJECTS,
		.max_mcast_qp_attach = MAX_OBJECTS,
		.max_total_mcast_qp_attach = MAX_OBJECTS,
		.max_cq = MAX_OBJECTS,
		.max_cqe = SIMHCA_MAX_CQE,
		.max_pd = MAX_OBJECTS,
		.max_ah = simhca_dev(ib)->max_ah * SIMHCA_PORTS,
		.max_qp_rd_atom = SIMHCA_MAX_READS,
		.max_qp_init_rd_atom = SIMHCA_MAX_READS,
		.max_res_rd_atom = MAX_OBJECTS,
		.max_pkeys = SIMHCA_PKEYS,
		.local_ca_ack_delay = 12,
	};
	attr->kernel_cap_flags |= IBK_LOCAL_DMA_LKEY;
	return 0;
}

static const struct ib_device_ops device_ops = {
	.owner = THIS_MODULE,
	.query_device = query_device,
};

static int alloc_ucontext(struct ib_ucontext *context, struct ib_udata *udata)
{
	return 0;
}

static void keep_no_context_state(struct ib_ucontext *context)
{
}

/*
 * In version 1 of its ABI, rdma-core's provider for qib maps nothing, and does
 * every verb through the core's system calls. So it serves any driver.
 */
static const struct ib_device_ops user_ops = {
	.driver_id = RDMA_DRIVER_QIB,
	.uverbs_abi_ver = 1,
	.alloc_ucontext = alloc_ucontext,
	.dealloc_ucontext = keep_no_context_state,
	.disassociate_ucontext = keep_no_context_state,

	INIT_RDMA_OBJ_SIZE(ib_ucontext, simhca_ucontext, ib),
};

static void set_ops(struct simhca_dev *dev)
{
	struct ib_device *ib = &dev->ib;

	ib_set_device_ops(ib, &device_ops);
	ib_set_device_ops(ib, &simhca_port_ops);
	ib_set_device_ops(ib, &simhca_ah_ops);
	ib_set_device_ops(ib, &simhca_cq_ops);
	ib_set_device_ops(ib, &simhca_mr_ops);
	ib_set_device_ops(ib, &simhca_qp_ops);
	ib_set_device_ops(ib, &simhca_queue_ops);
	ib_set_device_ops(ib, &simhca_multicast_ops);
	if (dev->map_ids_ms)
		ib->ops.driver_id = RDMA_DRIVER_MLX4;
	if (!dev->managed)
		return;

	ib_set_device_ops(ib, &simhca_sma_ops);
	ib_set_device_ops(ib, &user_ops);
	ib->uverbs_cmd_mask |= SIMHCA_COMMON_COMMANDS | BIT_ULL(IB_USER_VERBS_CMD_POLL_CQ) |
			       BIT_ULL(IB_USER_VERBS_CMD_POST_RECV) |
			       BIT_ULL(IB_USER_VERBS_CMD_POST_SEND) |
			       BIT_ULL(IB_USER_VERBS_CMD_POST_SRQ_RECV) |
			       BIT_ULL(IB_USER_VERBS_CMD_REQ_NOTIFY_CQ);
}

static void init_port(struct simhca_dev *dev, u32 num, u64 guid, u32 lid, u8 lmc)
{
	struct simhca_port *port = simhca_port(&dev->ib, num);

	simhca_port_init(port, dev, num, guid + num);
	port->cap_flags = IB_PORT_AUTO_MIGR_SUP;
	if (dev->managed) {
		port->cap_flags |= IB_PORT_TRAP_SUP | IB_PORT_CAP_MASK_NOTICE_SUP |
				   IB_PORT_SYS_IMAGE_GUID_SUP | IB_PORT_CLIENT_REG_SUP;
		return;
	}
	port->state = IB_PORT_ACTIVE;
	port->sm_lid = SIMHCA_SM_LID;
	simhca_port_set_lid(port, lid, lmc);
}

static void free_device(struct simhca_dev *dev)
{
	unsigned int i;

	mutex_lock(&simhca_lock);
	list_del(&dev->node);
	for (i = 0; i < SIMHCA_PORTS; i++)
		simhca_unplug(&dev->ports[i]);
	simhca_forget_packets(dev);
	mutex_unlock(&simhca_lock);
	WARN(!xa_empty(&dev->qps) || !xa_empty(&dev->mrs), "%s: QPs or MRs leaked\n", dev->name);
	simhca_forget_mappings(dev);
	ib_dealloc_device(&dev->ib);
}

int simhca_cmd_add(struct args *args)
{
	u64 guid = args_num(args, "guid", 0, U64_MAX);
	u64 lid = args_num(args, "lid", 0, U32_MAX);
	bool managed = !args_str(args, "lid");
	u8 lmc = args_num(args, "lmc", 0, SIMHCA_MAX_LMC);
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
	if (args_end(args) || !*name || strchr(name, '%') || !guid)
		return -EINVAL;
	if (managed ? lmc || opa || map_ids_ms :
		      !simhca_lid_is_valid(lid, lmc, opa) ||
		      !simhca_lid_is_valid(lid + ((SIMHCA_PORTS - 1) << lmc), lmc, opa))
		return -EINVAL;
	if (find_device(name))
		return -EEXIST;

	dev = ib_alloc_device(simhca_dev, ib);
	if (!dev)
		return -ENOMEM;
	strscpy(dev->name, name, sizeof(dev->name));
	snprintf(dev->ib.node_desc, sizeof(dev->ib.node_desc), "%.32s %s", utsname()->nodename, name);
	dev->managed = managed;
	dev->opa = opa;
	dev->grh_required = grh_required;
	dev->bare_wc = bare_wc;
	dev->ah_us = ah_us;
	dev->max_ah = max_ah;
	dev->map_ids_ms = map_ids_ms;
	INIT_LIST_HEAD(&dev->mappings);
	INIT_LIST_HEAD(&dev->attachments);
	xa_init_flags(&dev->mrs, XA_FLAGS_ALLOC);
	xa_init_flags(&dev->qps, XA_FLAGS_ALLOC);
	/* Equal numbers at both ends would hide a mix-up. */
	dev->next_qpn = guid & U16_MAX;
	dev->ib.dev.parent = simhca_parent;
	dev->ib.local_dma_lkey = SIMHCA_DMA_LKEY;
	dev->ib.node_type = RDMA_NODE_IB_CA;
	dev->ib.node_guid = cpu_to_be64(node_guid);
	dev->ib.phys_port_cnt = SIMHCA_PORTS;
	dev->ib.num_comp_vectors = 1;
	set_ops(dev);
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
	mutex_lock(&simhca_lock);
	for (num = 1; num <= SIMHCA_PORTS && !managed; num++)
		simhca_port_event(simhca_port(&dev->ib, num), IB_EVENT_PORT_ACTIVE);
	mutex_unlock(&simhca_lock);
	simhca_wait_for_events();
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

struct simhca_port *simhca_args_port(struct args *args)
{
	struct simhca_dev *dev = find_device(args_str(args, "dev"));
	u32 num = args_num(args, "port", 0, SIMHCA_PORTS);

	return dev && num ? simhca_port(&dev->ib, num) : NULL;
}

void simhca_devices_show(struct seq_file *m)
{
	struct simhca_dev *dev;
	unsigned int i;

	list_for_each_entry(dev, &devices, node)
		for (i = 0; i < SIMHCA_PORTS; i++)
			simhca_port_show(m, &dev->ports[i]);
}

void simhca_devices_exit(void)
{
	struct simhca_dev *dev, *next;

	list_for_each_entry_safe(dev, next, &devices, node)
		remove_device(dev);
}
