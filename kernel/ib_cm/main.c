// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <linux/module.h>

#include "cm_priv.h"
#include "version.h"

static int __init cm_init(void)
{
	/* Not for reclaim: consumers' handlers flush ordinary workqueues. */
	static const struct ib_cep_channel_attr attr = {
		.name = KBUILD_MODNAME,
		.flags = IB_CEP_CHANNEL_IB_CM,
		.handler = cm_handle_event,
	};
	int err;

	cm_channel = ib_cep_channel_open(&attr);
	if (IS_ERR(cm_channel))
		return PTR_ERR(cm_channel);

	err = ib_register_client(&cm_counters_client);
	if (err)
		ib_cep_channel_close(cm_channel);
	else
		register_module_notifier(&cm_module_notifier);
	return err;
}
module_init(cm_init);

static void __exit cm_exit(void)
{
	unregister_module_notifier(&cm_module_notifier);
	ib_unregister_client(&cm_counters_client);
	ib_cep_channel_close(cm_channel);
}
module_exit(cm_exit);

MODULE_DESCRIPTION("InfiniBand CM interface on ib_cep");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_VERSION(CEP_VERSION);
