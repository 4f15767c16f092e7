// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/module.h>
#include <linux/random.h>

#include "cep/init.h"
#include "chardev/device.h"
#include "module.h"
#include "version.h"

static int __init cep_module_init(void)
{
	int err;

	cep_hash_seed = get_random_u32();
	err = cep_core_init();
	if (err)
		return err;
	err = cep_chardev_init();
	if (err)
		cep_core_exit();
	return err;
}

static void __exit cep_module_exit(void)
{
	cep_chardev_exit();
	cep_core_exit();
}

module_init(cep_module_init);
module_exit(cep_module_exit);

MODULE_DESCRIPTION("InfiniBand Communication Manager");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_VERSION(CEP_VERSION);
