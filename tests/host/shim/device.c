// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Devices and their clients, ports and their events. */
#include <rdma/ib_sysfs.h>

#include "internal.h"

#define CLIENTS_MAX	4

bool shim_devices_exclusive;

static LIST_HEAD(devices);
static struct ib_client *clients[CLIENTS_MAX];
static u32 next_index;

/* Clients come and go only while no device does; devices may do so together. */
static int devices_changing;
static bool clients_changing;

static const u32 link_flags[] = {
	[CEP_LINK_INFINIBAND]	= RDMA_CORE_PORT_IBA_IB,
	[CEP_LINK_OPA]		= RDMA_CORE_PORT_INTEL_OPA | RDMA_CORE_CAP_OPA_AH,
	[CEP_LINK_ROCE_V1]	= RDMA_CORE_PORT_IBA_ROCE,
	[CEP_LINK_ROCE_V2]	= RDMA_CORE_PORT_IBA_ROCE | RDMA_CORE_CAP_PROT_ROCE_UDP_ENCAP,
};

static void port_setup(struct shim_device *device, u32 num, enum cep_link link)
{
	struct shim_port *port = to_shim_port(&device->ib, num);

	*port = (struct shim_port){
		.device = device,
		.num = num,
		.state = IB_PORT_ACTIVE,
		.mtu = IB_MTU_4096,
		.pkeys = { IB_DEFAULT_PKEY_FULL },
		.receive_queue = 512,
	};
	device->port_data[num].immutable = (struct ib_port_immutable){
		.pkey_tbl_len = link < CEP_LINK_ROCE_V1 ? SHIM_PKEYS : 1,
		.gid_tbl_len = SHIM_GIDS,
		.core_cap_flags = link_flags[link],
	};
}

struct shim_device *shim_device_create(enum cep_link link, u64 guid, u32 ports)
{
	struct shim_device *device = shim_zalloc(sizeof(*device));
	struct ib_device *ib = &device->ib;

	WARN_ON(ports > SHIM_PORTS);
	ib->port_data = device->port_data;
	ib->phys_port_cnt = ports;
	ib->node_guid = cpu_to_be64(guid);
	ib->coredev.rdma_net.net = &init_net;
	ib->attrs.max_qp_rd_atom = 16;
	ib->attrs.max_qp_init_rd_atom = 16;
	ib->attrs.local_ca_ack_delay = 15;
	ib->attrs.device_cap_flags = IB_DEVICE_AUTO_PATH_MIG;
	INIT_LIST_HEAD(&ib->event_handler_list);
	mutex_init(&device->events_mutex);
	xa_init(&device->qps);
	device->pd.device = ib;
	for (u32 num = 1; num <= ports; num++)
		port_setup(device, num, link);
	return device;
}

static void begin_device_change(void)
{
	wait_var_event(&devices, !clients_changing);
	devices_changing++;
}

static void end_device_change(void)
{
	devices_changing--;
	wake_up_var(&devices);
}

/* A client that refuses a device is not told of its removal. */
static void add_to_client(struct shim_device *device, int id)
{
	if (clients[id] && !clients[id]->add(&device->ib))
		device->clients |= BIT(id);
}

static void remove_from_client(struct shim_device *device, int id)
{
	if (device->clients & BIT(id))
		clients[id]->remove(&device->ib, NULL);
	device->clients &= ~BIT(id);
}

static void attach_netdev(struct shim_port *port)
{
	struct net_device *netdev;

	port->netdev->port = port;
	list_for_each_entry(netdev, &port->netdev->net->netdevs, node)
		if (netdev == port->netdev || netdev->lower == port->netdev)
			shim_gids_add(netdev, NULL);
}

static void assign_gid(struct shim_port *port)
{
	union ib_gid gid;

	gid.global.subnet_prefix = cpu_to_be64(SHIM_SUBNET_PREFIX);
	gid.global.interface_id = cpu_to_be64(be64_to_cpu(port->device->ib.node_guid) + port->num);
	shim_gid_set(port, 0, &gid);
}

void shim_device_register(struct shim_device *device)
{
	struct ib_device *ib = &device->ib;

	begin_device_change();
	ib->index = next_index++;
	__builtin_snprintf(ib->name, sizeof(ib->name), "shim%u", ib->index);
	refcount_set(&ib->refcount, 1);
	list_add_tail(&device->node, &devices);
	for (u32 i = 0; i < ib->phys_port_cnt; i++) {
		if (device->ports[i].netdev)
			attach_netdev(&device->ports[i]);
		else if (!rdma_protocol_roce(ib, i + 1))
			assign_gid(&device->ports[i]);
		shim_mad_open(&device->ports[i]);
		shim_fabric_attach(&device->ports[i]);
	}
	for (int id = 0; id < CLIENTS_MAX; id++)
		add_to_client(device, id);
	end_device_change();
}

void ib_device_put(struct ib_device *device)
{
	if (refcount_dec_and_test(&device->refcount))
		complete(&device->unreg_completion);
}

void shim_device_unregister(struct shim_device *device)
{
	struct ib_device *ib = &device->ib;

	begin_device_change();
	for (int id = CLIENTS_MAX; id--;)
		remove_from_client(device, id);
	ib_device_put(ib);
	wait_for_completion(&ib->unreg_completion);
	list_del(&device->node);
	end_device_change();

	for (u32 i = 0; i < ib->phys_port_cnt; i++) {
		struct shim_port *port = &device->ports[i];

		shim_fabric_detach(port);
		shim_mad_close(port);
		if (port->netdev)
			port->netdev->port = NULL;
		shim_gids_release(port);
		WARN_ON(port->groups || port->capabilities & IB_PORT_CM_SUP);
	}
	if (device->ahs || device->gid_entries || !list_empty(&ib->event_handler_list))
		shim_fail("%u address handles, %u GID entries or an event handler outlive a device",
			  device->ahs, device->gid_entries);
	WARN_ON(!xa_empty(&device->qps));
	kfree(device);
}

static void change_clients(int id, void (*change)(struct shim_device *device, int id),
			   struct ib_client *before, struct ib_client *after)
{
	struct shim_device *device;

	wait_var_event(&devices, !clients_changing && !devices_changing);
	clients_changing = true;
	clients[id] = before;
	list_for_each_entry(device, &devices, node)
		change(device, id);
	clients[id] = after;
	clients_changing = false;
	wake_up_var(&devices);
}

int ib_register_client(struct ib_client *client)
{
	if (shim_alloc_fails(GFP_KERNEL, SHIM_HERE))
		return -ENOMEM;
	for (client->client_id = 0; clients[client->client_id];)
		WARN_ON(++client->client_id == CLIENTS_MAX);
	change_clients(client->client_id, add_to_client, client, client);
	shim_registrations++;
	return 0;
}

void ib_unregister_client(struct ib_client *client)
{
	change_clients(client->client_id, remove_from_client, client, NULL);
	shim_registrations--;
}

bool rdma_dev_access_netns(const struct ib_device *device, const struct net *net)
{
	return !shim_devices_exclusive || net_eq(read_pnet(&device->coredev.rdma_net), net);
}

int ib_query_port(struct ib_device *device, u32 num, struct ib_port_attr *attr)
{
	const struct shim_port *port = to_shim_port(device, num);

	might_sleep();
	*attr = (struct ib_port_attr){
		.state = port->state,
		.max_mtu = IB_MTU_4096,
		.active_mtu = port->netdev ? iboe_get_mtu(port->netdev->mtu) : port->mtu,
		.lid = port->lid,
		.lmc = port->lmc,
	};
	return 0;
}

int ib_get_cached_port_state(struct ib_device *device, u32 num, enum ib_port_state *state)
{
	*state = to_shim_port(device, num)->state;
	return 0;
}

int ib_modify_port(struct ib_device *device, u32 num, int mask, struct ib_port_modify *change)
{
	struct shim_port *port = to_shim_port(device, num);

	might_sleep();
	port->capabilities |= change->set_port_cap_mask;
	port->capabilities &= ~change->clr_port_cap_mask;
	return 0;
}

void ib_register_event_handler(struct ib_event_handler *handler)
{
	mutex_lock(&to_shim_device(handler->device)->events_mutex);
	list_add_tail(&handler->list, &handler->device->event_handler_list);
	mutex_unlock(&to_shim_device(handler->device)->events_mutex);
}

void ib_unregister_event_handler(struct ib_event_handler *handler)
{
	mutex_lock(&to_shim_device(handler->device)->events_mutex);
	list_del(&handler->list);
	mutex_unlock(&to_shim_device(handler->device)->events_mutex);
}

void shim_port_event(struct shim_port *port, enum ib_event_type type)
{
	struct ib_event event = { &port->device->ib, { .port_num = port->num }, type };
	struct ib_event_handler *handler;

	if (list_empty(&event.device->event_handler_list))
		return;
	mutex_lock(&port->device->events_mutex);
	list_for_each_entry(handler, &event.device->event_handler_list, list)
		handler->handler(handler, &event);
	mutex_unlock(&port->device->events_mutex);
}

void shim_port_set_lid(struct shim_port *port, u32 lid)
{
	shim_fabric_detach(port);
	port->lid = lid;
	shim_fabric_attach(port);
	shim_port_event(port, IB_EVENT_LID_CHANGE);
}

int ib_port_register_client_groups(struct ib_device *device, u32 num,
				   const struct attribute_group **groups)
{
	if (shim_alloc_fails(GFP_KERNEL, SHIM_HERE))
		return -ENOMEM;
	to_shim_port(device, num)->groups = groups;
	return 0;
}

void ib_port_unregister_client_groups(struct ib_device *device, u32 num,
				      const struct attribute_group **groups)
{
	WARN_ON(to_shim_port(device, num)->groups != groups);
	to_shim_port(device, num)->groups = NULL;
}

ssize_t shim_port_show(struct shim_port *port, const char *group, const char *name, char *page)
{
	for (const struct attribute_group **in = port->groups; in && *in; in++) {
		for (struct attribute **at = (*in)->attrs; *at; at++) {
			struct ib_port_attribute *file = container_of(*at, typeof(*file), attr);

			if (!strcmp((*in)->name, group) && !strcmp(file->attr.name, name))
				return file->show(&port->device->ib, port->num, file, page);
		}
	}
	return -ENOENT;
}
