// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A guest's switch. Cables lead to the guest's managed ports, and trunks to the
 * switches of other guests. It forwards by what a subnet manager has put in its tables.
 */
#include <linux/etherdevice.h>

#include "simhca.h"

#define UNICAST_LIDS		4096
#define MULTICAST_LIDS		1024
#define FIRST_MULTICAST_LID	0xc000
#define NO_ROUTE		0xff
#define PORT_STATE_CHANGE	BIT(2)

struct switch_info {
	__be16 linear_cap;
	__be16 random_cap;
	__be16 multicast_cap;
	__be16 linear_top;
	u8 default_ports[3];
	u8 life_time_state_change;
};

static bool present;
static struct simhca_port ports[1 + SIMHCA_SWITCH_PORTS];
static u8 linear_table[UNICAST_LIDS];
static u16 linear_top;
static __be16 multicast_table[MULTICAST_LIDS];
static u8 life_time;
static bool state_changed;

/* Returns NULL if there is no such port. */
struct simhca_port *simhca_switch_port(u64 num)
{
	return present && num <= SIMHCA_SWITCH_PORTS ? &ports[num] : NULL;
}

static void send_out(u32 num, const struct simhca_packet *packet)
{
	struct simhca_port *port = simhca_switch_port(num);

	if (!port || !simhca_port_carries(port, SIMHCA_TX, packet))
		return;
	if (port->peer)
		simhca_receive(port->peer, packet);
	else if (port->trunk.switch_port)
		simhca_wire_send(packet, &port->trunk);
}

static u8 route_to(u32 lid)
{
	return lid <= linear_top ? linear_table[lid] : NO_ROUTE;
}

/* Only routes that are directed from end to end. */
static void forward_directed(struct simhca_port *in, struct simhca_packet *packet)
{
	struct ib_smp *smp = (struct ib_smp *)packet->payload;

	if (smp->hop_cnt >= IB_SMP_MAX_PATH_HOPS || !smp->hop_ptr || smp->hop_ptr > smp->hop_cnt)
		return;
	if (ib_get_smp_direction(smp)) {
		if (--smp->hop_ptr)
			send_out(smp->return_path[smp->hop_ptr], packet);
		return;
	}
	smp->return_path[smp->hop_ptr] = in->num;
	if (smp->hop_ptr < smp->hop_cnt)
		send_out(smp->initial_path[++smp->hop_ptr], packet);
	else if (simhca_sma_answer(in, smp))
		send_out(in->num, packet);
}

static void answer_routed(struct simhca_port *in, struct simhca_packet *packet)
{
	struct ib_smp *smp = (struct ib_smp *)packet->payload;

	if (smp->mgmt_class != IB_MGMT_CLASS_SUBN_LID_ROUTED || !simhca_sma_answer(in, smp))
		return;
	swap(packet->hdr.slid, packet->hdr.dlid);
	send_out(route_to(packet->hdr.dlid), packet);
}

static void take_smp(struct simhca_port *in, const struct simhca_packet *packet)
{
	struct simhca_packet *copy = simhca_packet_clone(packet);

	if (!copy)
		return;
	if (copy->hdr.dlid == SIMHCA_LID_PERMISSIVE)
		forward_directed(in, copy);
	else
		answer_routed(in, copy);
	kfree(copy);
}

static void replicate(struct simhca_port *in, const struct simhca_packet *packet)
{
	unsigned long members = be16_to_cpu(multicast_table[packet->hdr.dlid - FIRST_MULTICAST_LID]);
	unsigned int num;

	for_each_set_bit(num, &members, 1 + SIMHCA_SWITCH_PORTS)
		if (num != in->num)
			send_out(num, packet);
}

void simhca_switch_receive(struct simhca_port *in, const struct simhca_packet *packet)
{
	u32 dlid = packet->hdr.dlid;

	if (!simhca_port_carries(in, SIMHCA_RX, packet))
		return;
	if (simhca_is_smp(packet) && (dlid == SIMHCA_LID_PERMISSIVE || !route_to(dlid)))
		take_smp(in, packet);
	else if (dlid - FIRST_MULTICAST_LID < MULTICAST_LIDS)
		replicate(in, packet);
	else if (route_to(dlid) != in->num)
		send_out(route_to(dlid), packet);
}

static u16 switch_info(struct ib_smp *smp, bool set)
{
	struct switch_info *info = (struct switch_info *)smp->data;

	if (set) {
		if (be16_to_cpu(info->linear_top) >= UNICAST_LIDS)
			return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;
		linear_top = be16_to_cpu(info->linear_top);
		life_time = info->life_time_state_change >> 3;
		if (info->life_time_state_change & PORT_STATE_CHANGE)
			state_changed = false;
	}
	memset(smp->data, 0, sizeof(smp->data));
	info->linear_cap = cpu_to_be16(UNICAST_LIDS);
	info->multicast_cap = cpu_to_be16(MULTICAST_LIDS);
	info->linear_top = cpu_to_be16(linear_top);
	info->life_time_state_change = life_time << 3 | (state_changed ? PORT_STATE_CHANGE : 0);
	return 0;
}

static u16 table_block(void *table, size_t size, struct ib_smp *smp, bool set)
{
	size_t offset = be32_to_cpu(smp->attr_mod) * sizeof(smp->data);

	if (offset >= size)
		return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;
	if (set)
		memcpy(table + offset, smp->data, sizeof(smp->data));
	else
		memcpy(smp->data, table + offset, sizeof(smp->data));
	return 0;
}

/* The attributes that only a switch has. Returns a MAD status. */
u16 simhca_switch_attribute(struct ib_smp *smp, bool set)
{
	switch (smp->attr_id) {
	case IB_SMP_ATTR_SWITCH_INFO:
		return switch_info(smp, set);
	case IB_SMP_ATTR_LINEAR_FORWARD_TABLE:
		return table_block(linear_table, sizeof(linear_table), smp, set);
	case IB_SMP_ATTR_MCAST_FORWARD_TABLE:
		return table_block(multicast_table, sizeof(multicast_table), smp, set);
	default:
		return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB;
	}
}

static void set_link_state(struct simhca_port *port, enum ib_port_state state)
{
	struct simhca_packet *trap;

	simhca_port_set_state(port, state);
	if (port->peer)
		simhca_port_set_state(port->peer, state);

	state_changed = true;
	trap = simhca_sma_trap(&ports[0], SIMHCA_TRAP_LINK_STATE);
	if (trap)
		send_out(route_to(trap->hdr.dlid), trap);
	kfree(trap);
}

/* A link that is taken down comes back in INIT. The far end of a trunk does not notice. */
void simhca_train_link(struct simhca_port *port)
{
	if (port->peer || port->trunk.switch_port)
		set_link_state(port, IB_PORT_INIT);
}

void simhca_unplug(struct simhca_port *port)
{
	if (!port->peer)
		return;
	set_link_state(port, IB_PORT_DOWN);
	port->peer->peer = NULL;
	port->peer = NULL;
}

int simhca_cmd_switch(struct args *args)
{
	u64 guid = args_num(args, "guid", 0, U64_MAX);
	u32 num;

	if (args_end(args) || !guid)
		return -EINVAL;
	if (present)
		return -EEXIST;

	mutex_lock(&simhca_lock);
	for (num = 0; num <= SIMHCA_SWITCH_PORTS; num++)
		simhca_port_init(&ports[num], NULL, num, guid);
	ports[0].state = IB_PORT_ACTIVE;
	ports[0].cap_flags = IB_PORT_TRAP_SUP | IB_PORT_SYS_IMAGE_GUID_SUP;
	memset(linear_table, NO_ROUTE, sizeof(linear_table));
	present = true;
	mutex_unlock(&simhca_lock);
	return 0;
}

static int check_free(u32 num)
{
	if (!present)
		return -ENODEV;
	return ports[num].peer || ports[num].trunk.switch_port ? -EBUSY : 0;
}

/* Without a port of the switch, this pulls the cable. */
int simhca_cmd_cable(struct args *args)
{
	u32 num = args_num(args, "switch_port", 0, SIMHCA_SWITCH_PORTS);
	struct simhca_port *port = simhca_args_port(args);
	int ret;

	if (args_end(args))
		return -EINVAL;
	if (!port || !port->dev->managed)
		return -ENODEV;
	ret = check_free(num);
	if (ret)
		return ret;

	mutex_lock(&simhca_lock);
	simhca_unplug(port);
	if (num) {
		port->peer = &ports[num];
		ports[num].peer = port;
		simhca_train_link(port);
	}
	mutex_unlock(&simhca_lock);
	simhca_wait_for_events();
	return 0;
}

int simhca_cmd_trunk(struct args *args)
{
	u32 num = args_num(args, "switch_port", 0, SIMHCA_SWITCH_PORTS);
	const char *mac = args_str(args, "peer");
	struct simhca_trunk trunk = {
		.switch_port = args_num(args, "peer_port", 0, SIMHCA_SWITCH_PORTS),
	};
	int ret;

	if (args_end(args) || !num || !trunk.switch_port || !mac || !mac_pton(mac, trunk.mac))
		return -EINVAL;
	ret = check_free(num);
	if (ret)
		return ret;

	mutex_lock(&simhca_lock);
	ports[num].trunk = trunk;
	simhca_train_link(&ports[num]);
	mutex_unlock(&simhca_lock);
	return 0;
}
