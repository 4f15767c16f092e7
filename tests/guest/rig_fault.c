// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Commits a chosen fault when loaded, to prove that the rig notices. */
#include <linux/module.h>
#include <linux/slab.h>

#define OBJECT_SIZE 48
/* Stale pointers on a stack can hide a few from kmemleak. */
#define LEAKED_OBJECTS 32

static bool warn, pin, leak, overrun;
module_param(warn, bool, 0);
module_param(pin, bool, 0);
module_param(leak, bool, 0);
module_param(overrun, bool, 0);

static int read_past_end(void)
{
	char *object = kzalloc(OBJECT_SIZE, GFP_KERNEL);

	if (!object)
		return -ENOMEM;
	OPTIMIZER_HIDE_VAR(object);
	pr_info("read %d\n", object[OBJECT_SIZE]);
	kfree(object);
	return 0;
}

static int __init rig_fault_init(void)
{
	int i;

	WARN_ON(warn);
	if (pin)
		__module_get(THIS_MODULE);
	for (i = 0; leak && i < LEAKED_OBJECTS; i++)
		if (!kmalloc(OBJECT_SIZE, GFP_KERNEL))
			return -ENOMEM;
	return overrun ? read_past_end() : 0;
}

static void __exit rig_fault_exit(void)
{
}

module_init(rig_fault_init);
module_exit(rig_fault_exit);
MODULE_DESCRIPTION("Deliberate faults for testing the guest rig");
MODULE_LICENSE("Dual BSD/GPL");
