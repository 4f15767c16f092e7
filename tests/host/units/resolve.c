// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What a RoCE path takes from the node's own configuration. */
#include "lab.h"

#define VLAN_PEER	shim_ipv4(0x0b000002)
#define TOS		0x10	/* "low delay", which Linux gives priority 6 */
#define TOS_PRIORITY	6

static struct cep_resolve_param toward(struct in6_addr ip, u8 traffic_class)
{
	struct cep_resolve_param param = lab_toward_ip(ip, 7000);

	param.traffic_class = traffic_class;
	return param;
}

static u8 service_level(struct cep_resolve_param param)
{
	struct cep_event event = lab_resolve(param);

	expect_equal(event.status, 0);
	return event.path.sl;
}

UNIT(service_level_follows_the_interface)
{
	struct cep_resolve_param fixed = toward(VLAN_PEER, TOS);
	struct net_device *vlan;

	lab_open(CEP_LINK_ROCE_V2);
	vlan = shim_vlan_create(lab.node.net, lab.node.netdev, 5);
	shim_address_add(vlan, shim_ipv4(0x0b000001), 96 + 8);
	shim_neighbour_set(vlan, VLAN_PEER, lab.peer.netdev->dev_addr);
	vlan->egress_priority[0] = 1;
	vlan->egress_priority[TOS_PRIORITY] = 5;
	lab.node.netdev->prio_tc_map[TOS_PRIORITY] = 3;
	expect_equal(service_level(toward(lab.peer.ipv4, TOS)), 0);
	expect_equal(service_level(toward(VLAN_PEER, 0)), 1);
	expect_equal(service_level(toward(VLAN_PEER, TOS)), 5);

	lab.node.netdev->num_tc = 4;
	expect_equal(service_level(toward(lab.peer.ipv4, 0)), 0);
	expect_equal(service_level(toward(lab.peer.ipv4, TOS)), 3);
	expect_equal(service_level(toward(VLAN_PEER, TOS)), 3);
	fixed.zero = CEP_ZERO_SL;
	expect_equal(service_level(fixed), 0);
	shim_netdev_destroy(vlan);
	lab_close();
}

/* The routing table prefers an interface that has no RDMA device. */
UNIT(chosen_device_overrules_the_route)
{
	struct cep_resolve_param param;
	struct net_device *other;
	struct cep_event event;

	lab_open(CEP_LINK_ROCE_V2);
	param = toward(lab.peer.ipv4, 0);
	other = shim_netdev_create(lab.node.net);
	shim_address_add(other, shim_ipv4(0x0a000063), 96 + 24);
	expect_equal(lab_resolve(param).status, -EMEDIUMTYPE);
	param.local.device = lab_path().device;
	event = lab_resolve(param);
	expect(!event.status && !memcmp(event.path.sgid, &lab.node.ipv4, sizeof(lab.node.ipv4)));
	expect_equal(lab_resolve(toward(shim_ipv4(0x0c000001), 0)).status, -ENETUNREACH);
	shim_netdev_destroy(other);
	lab_close();
}

static u8 resolved_class(struct program *program, u32 zero)
{
	struct cep_resolve_param param = toward(lab.peer.ipv4, 0);
	struct cep_event event;

	param.zero = zero;
	expect(!program_run(program, CEP_OP_RESOLVE, program_create(program), &param));
	expect(shim_read(program->file, &event, sizeof(event)) == sizeof(event) && !event.status);
	return event.path.traffic_class;
}

UNIT(port_defaults_refuse_bad_input)
{
	struct longer {
		struct cep_port_defaults known;
		u64 excess;
	} good, bad;
	struct program program, other;
	struct shim_node infiniband;

	lab_open(CEP_LINK_ROCE_V2);
	shim_node_init(&infiniband, CEP_LINK_INFINIBAND, 3);
	shim_device_register(infiniband.device);
	program = program_start(1000, 0);
	other = program_start(1000, 0);
	good = (struct longer){ { sizeof(good), lab_path().device, 1, 0x68 } };

#define expect_refusal(member, value, err) do {					\
	bad = good;								\
	bad.member = (value);							\
	expect_equal(program_ioctl(&program, CEP_IOC_PORT_DEFAULTS, &bad), err);	\
} while (0)

	expect_refusal(known.size, sizeof(good.known) - 1, -ENODATA);
	expect_refusal(known.size, PAGE_SIZE + 1, -E2BIG);
	expect_refusal(excess, 1, -E2BIG);
	expect_refusal(known.reserved[5], 1, -EOPNOTSUPP);
	expect_refusal(known.device, 0, -ENODEV);
	expect_refusal(known.device, U32_MAX, -ENODEV);
	expect_refusal(known.device, good.known.device + BIT(24), -ENODEV);
	expect_refusal(known.device, ib_cep_device_id(&lab.peer.device->ib), -ENODEV);
	expect_refusal(known.device, ib_cep_device_id(&infiniband.device->ib), -EAFNOSUPPORT);
	expect_refusal(known.port, 0, -ENODEV);
	expect_refusal(known.port, 2, -ENODEV);
	expect_equal(program_ioctl(&program, CEP_IOC_PORT_DEFAULTS, NULL), -EFAULT);
	shim_faults.alloc.countdown = 1;
	expect_equal(program_ioctl(&program, CEP_IOC_PORT_DEFAULTS, &good), -ENOMEM);
	expect_equal(resolved_class(&program, 0), 0);

	expect_equal(program_ioctl(&program, CEP_IOC_PORT_DEFAULTS, &good), 0);
	expect_equal(resolved_class(&program, 0), 0x68);
	expect_equal(resolved_class(&program, CEP_ZERO_TRAFFIC_CLASS), 0);
	expect_equal(resolved_class(&other, 0), 0);
	program_exit(&program);
	program_exit(&other);
	shim_node_exit(&infiniband);
	lab_close();
}
