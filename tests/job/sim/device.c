// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Simulated devices, their plain objects, their NUMA nodes and the subnet administrator. */
#include <arpa/inet.h>
#include <errno.h>
#include <numa.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <infiniband/sa.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>

#include "internal.h"

#undef ibv_query_port

#define DEVICES_MAX 64

static struct sim_device devices[DEVICES_MAX];
static int device_count;

/*
 * Device D of a node is "simD". On RoCE, its port P is on the subnet 10.D.P.0/24, and
 * on a switch of that subnet's own. All InfiniBand ports are on one.
 */
struct sim_device *sim_add_device(int node, int link_layer, int ports)
{
	struct sim_device *device = &devices[device_count++];
	int number = 0;

	for (struct sim_device *other = devices; other < device; other++)
		number += other->node == node;
	*device = (struct sim_device){ .node = node, .limits = {
		.vendor_id = 0x5151, .vendor_part_id = 100 + node, .phys_port_cnt = ports,
		.max_qp_wr = 4096, .max_sge = 8, .max_cqe = 32767, .max_srq_wr = 8192,
		.max_srq = 64, .max_srq_sge = 4, .max_qp_rd_atom = 8, .max_qp_init_rd_atom = 8,
	} };
	snprintf(device->ibv.name, sizeof(device->ibv.name), "sim%d", number);
	for (int i = 0; i < ports; i++) {
		struct sim_port *port = &device->ports[i];
		bool roce = link_layer == IBV_LINK_LAYER_ETHERNET;
		char gid[64];

		port->attr = (struct ibv_port_attr){
			.state = IBV_PORT_ACTIVE, .link_layer = link_layer, .sm_lid = 1000,
			.lid = roce ? 0 : 2 * device_count + i, .active_mtu = IBV_MTU_2048,
			.gid_tbl_len = SIM_GIDS, .pkey_tbl_len = 4,
			.active_width = 2, .active_speed = 32,
		};
		port->pkeys[0] = 0xffff;
		port->switch_id = roce ? 1 + SIM_PORTS * number + i : 0;
		port->netdevs->mtu = 9000;
		snprintf(port->netdevs->name, sizeof(port->netdevs->name), "%s%d",
			 roce ? "eth" : "ib", (SIM_PORTS * number + i) % 100);
		if (roce)
			snprintf(gid, sizeof(gid), "::ffff:10.%d.%d.%d", number, i, node + 1);
		else
			snprintf(gid, sizeof(gid), "fe80::%x:%x", node, 16 * number + i + 1);
		sim_set_gid(port, 0, gid, roce ? IBV_GID_TYPE_ROCE_V2 : IBV_GID_TYPE_IB);
	}
	return device;
}

struct sim_device *sim_device(int node, int number)
{
	struct sim_device *device = devices;

	while (device->node != node || number--)
		device++;
	return device;
}

static const char *sysfs_path(const struct sim_device *device, const char *tail)
{
	static char path[IBV_SYSFS_PATH_MAX + 32];

	snprintf(path, sizeof(path), "%s%s", device->ibv.ibdev_path, tail);
	return path;
}

void sim_set_numa_node(struct sim_device *device, int numa_node)
{
	FILE *file;

	strcpy(device->ibv.ibdev_path, "/tmp/job-sim-XXXXXX");
	if (!mkdtemp(device->ibv.ibdev_path) || mkdir(sysfs_path(device, "/device"), 0700))
		abort();
	file = fopen(sysfs_path(device, "/device/numa_node"), "w");
	assert(file);
	fprintf(file, "%d\n", numa_node);
	fclose(file);
}

int numa_node_of_cpu(int cpu)
{
	(void)cpu;
	return 0;
}

int numa_distance(int from, int to)
{
	(void)from;
	return 10 + 10 * to;
}

void devices_remove(void)
{
	for (; device_count; device_count--) {
		struct sim_device *device = &devices[device_count - 1];

		if (!*device->ibv.ibdev_path)
			continue;
		remove(sysfs_path(device, "/device/numa_node"));
		remove(sysfs_path(device, "/device"));
		remove(sysfs_path(device, ""));
	}
}

struct sim_device *sim_device_by_index(int index)
{
	return &devices[index];
}

int sim_device_index(const struct sim_device *device)
{
	return (int)(device - devices);
}

int sim_device_count(void)
{
	return device_count;
}

uint16_t sim_sa_find_lid(const struct sim_port *from, const void *gid)
{
	for (struct sim_device *device = devices; device < devices + device_count; device++)
		for (struct sim_port *port = device->ports; port < device->ports + SIM_PORTS;
		     port++)
			if (port->switch_id == from->switch_id &&
			    sim_find_gid(port, gid, IBV_GID_TYPE_IB, -1) >= 0)
				return port->attr.lid;
	return 0;
}

struct ibv_device **ibv_get_device_list(int *count)
{
	LOCKED();
	struct ibv_device **list = sim_alloc((DEVICES_MAX + 1) * sizeof(void *));
	int found = 0;

	for (int i = 0; i < device_count; i++)
		if (devices[i].node == sim_node)
			list[found++] = &devices[i].ibv;
	if (count)
		*count = found;
	return list;
}

void ibv_free_device_list(struct ibv_device **list)
{
	LOCKED();

	sim_free(list);
}

const char *ibv_get_device_name(struct ibv_device *device)
{
	return device->name;
}

int ibv_get_device_index(struct ibv_device *device)
{
	return sim_device_index((struct sim_device *)device);
}

static int query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr,
		      size_t len)
{
	if (!port || port > device_of(context)->limits.phys_port_cnt)
		return VERBS_EINVAL;
	memcpy(attr, &device_of(context)->ports[port - 1].attr, len);
	return 0;
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	LOCKED();
	struct sim_context *context = sim_alloc(sizeof(*context));

	context->process = sim_process;
	context->verbs.sz = sizeof(context->verbs);
	context->verbs.query_port = query_port;
	context->verbs.context.device = device;
	context->verbs.context.abi_compat = __VERBS_ABI_IS_EXTENDED;
	queues_install(&context->verbs);
	sim.contexts++;
	return &context->verbs.context;
}

int ibv_close_device(struct ibv_context *context)
{
	LOCKED();

	sim.contexts--;
	sim_free(container_of(context, struct sim_context, verbs.context));
	return 0;
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr)
{
	*attr = device_of(context)->limits;
	return 0;
}

ssize_t _ibv_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *entries,
			     size_t room, uint32_t flags, size_t entry_size)
{
	const struct sim_device *device = device_of(context);
	struct ibv_gid_entry entry;
	size_t count = 0;

	LOCKED();

	assert(!flags && entry_size == sizeof(*entries));
	for (int port = 0; port < device->limits.phys_port_cnt; port++) {
		for (int i = 0; i < SIM_GIDS; i++) {
			if (!sim_gid_entry(device, port, i, &entry))
				continue;
			if (count == room)
				return -EINVAL;
			entries[count++] = entry;
		}
	}
	return (ssize_t)count;
}

int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port, uint32_t index,
		      struct ibv_gid_entry *entry, uint32_t flags, size_t entry_size)
{
	LOCKED();

	assert(!flags && entry_size == sizeof(*entry) && index < SIM_GIDS);
	return sim_gid_entry(device_of(context), (int)port - 1, (int)index, entry) ? 0 : ENODATA;
}

int ibv_query_pkey(struct ibv_context *context, uint8_t port, int index, __be16 *pkey)
{
	*pkey = htons(device_of(context)->ports[port - 1].pkeys[index]);
	return 0;
}

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
	LOCKED();
	struct ibv_pd *pd = sim_alloc(sizeof(*pd));

	pd->context = context;
	return pd;
}

int ibv_dealloc_pd(struct ibv_pd *pd)
{
	LOCKED();

	sim_free(pd);
	return 0;
}

static __thread const struct sim_port *umad_port;

int umad_open_port(const char *name, int port)
{
	for (int i = 0; i < device_count; i++)
		if (devices[i].ibv.name == name)
			umad_port = &devices[i].ports[port - 1];
	return 0;
}

static bool reaches_sa(const struct ib_mad_addr *addr)
{
	static const uint8_t sa_guid[8] = { 2, [7] = 2 };

	return !(umad_port->attr.flags & IBV_QPF_GRH_REQUIRED) ||
	       (addr->grh_present && !memcmp(addr->gid + 8, sa_guid, sizeof(sa_guid)));
}

int umad_close_port(int fd)
{
	return fd;
}

int umad_register(int fd, int class, int version, uint8_t rmpp, long methods[16 / sizeof(long)])
{
	assert(!fd && class == UMAD_CLASS_SUBN_ADM && version == 2 && !rmpp && !methods);
	return 0;
}

/* The answer takes the place of the query, which the caller then receives into. */
int umad_send(int fd, int agent, void *umad, int len, int timeout_ms, int retries)
{
	struct umad_sa_packet *mad = umad_get_mad(umad);
	struct ibv_path_record path;

	LOCKED();

	assert(!fd && !agent && len == 256 && timeout_ms);
	sim.sa_patience_ms = timeout_ms * (retries + 1L);
	assert(ntohs(((struct ib_user_mad *)umad)->addr.lid) == 1000);
	assert(ntohs(mad->mad_hdr.attr_id) == UMAD_SA_ATTR_PATH_REC);
	memcpy(&path, mad->data, sizeof(path));
	assert(sim_find_gid(umad_port, &path.sgid, IBV_GID_TYPE_IB, -1) >= 0);
	if (!sim_sa_find_lid(umad_port, &path.dgid))
		mad->mad_hdr.status = htons(UMAD_SA_STATUS_NO_RECORDS << 8);
	path.qosclass_sl = htons(0x120 | SIM_SA_SL(&path.dgid));
	memcpy(mad->data, &path, sizeof(path));
	((struct ib_user_mad *)umad)->status =
		sim.sa_silent || !reaches_sa(umad_get_mad_addr(umad)) ? ETIMEDOUT : 0;
	sim.sa_queries++;
	return 0;
}

int umad_recv(int fd, void *umad, int *len, int timeout_ms)
{
	return !fd && umad && *len == 256 && timeout_ms > 0 ? 0 : -EINVAL;
}
