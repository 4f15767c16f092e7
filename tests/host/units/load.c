// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Loading and opening, when they cannot be done. The shim finds what a failure leaves behind. */
#include "lab.h"

#define LOAD_ALLOCATIONS_MAX	48	/* test_units.py runs this many seeds */

static void ignore_event(struct ib_cep *cep, const struct cep_event *event)
{
}

static void open_and_close(void)
{
	struct ib_cep_channel *channel;
	struct file *file = shim_open(0);

	if (IS_ERR(file))
		expect_equal(PTR_ERR(file), -ENOMEM);
	else
		shim_close(file);
	channel = ib_cep_channel_open(&(struct ib_cep_channel_attr){ .handler = ignore_event });
	if (IS_ERR(channel))
		expect_equal(PTR_ERR(channel), -ENOMEM);
	else
		ib_cep_channel_close(channel);
}

/* The seed says which, since only a new run gives the modules fresh static data. */
UNIT(each_allocation_of_a_load_can_fail)
{
	struct shim_node node;

	shim_node_init(&node, CEP_LINK_INFINIBAND, 1);
	shim_device_register(node.device);
	shim_faults.alloc = (struct shim_fault){ .countdown = shim_seed };
	if (!shim_insmod("ib_cep")) {
		if (!shim_insmod("ib_cm"))
			shim_rmmod("ib_cm");
		open_and_close();
		shim_rmmod("ib_cep");
	}
	expect(shim_faults.alloc.chances <= LOAD_ALLOCATIONS_MAX);
	expect_equal(shim_faults.alloc.hits, shim_seed <= shim_faults.alloc.chances);
	shim_node_exit(&node);
}

UNIT(load_fails_beside_another_cm)
{
	struct shim_node node;

	shim_node_init(&node, CEP_LINK_INFINIBAND, 1);
	node.device->ports[1].foreign_cm = true;
	shim_device_register(node.device);
	expect_equal(shim_insmod("ib_cep"), -EBUSY);
	expect(shim_totals.log_lines && !node.device->ports[0].capabilities);
	shim_node_exit(&node);
}

UNIT(channel_refuses_bad_attributes)
{
	struct ib_cep_channel_attr unknown = { .flags = BIT(31) };
	struct ib_cep_channel_attr user = { .flags = IB_CEP_CHANNEL_USER, .handler = ignore_event };

	lab_open(CEP_LINK_INFINIBAND);
	expect_equal(PTR_ERR(ib_cep_channel_open(&unknown)), -EOPNOTSUPP);
	expect_equal(PTR_ERR(ib_cep_channel_open(&user)), -EINVAL);
	lab_close();
}
