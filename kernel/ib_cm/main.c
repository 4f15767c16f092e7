// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <linux/module.h>

#include "adapter.h"
#include "version.h"

/* An ID belongs to the module that holds its handler, which %ps shows in brackets. */
static void cm_name_owner(struct ib_cep *cep, char *name, size_t size)
{
	struct cm_id *id = cep->context;
	char symbol[128];
	char *module;

	snprintf(symbol, sizeof(symbol), "%ps", READ_ONCE(id->public.cm_handler));
	module = strchr(symbol, '[');
	if (module)
		*strchrnul(++module, ']') = '\0';
	strscpy(name, module ?: symbol, size);
}

static int __init cm_init(void)
{
	/* Not for reclaim: consumers' handlers flush ordinary workqueues. */
	static const struct ib_cep_channel_attr attr = {
		.name = KBUILD_MODNAME,
		.flags = IB_CEP_CHANNEL_IB_CM,
		.handler = cm_handle_event,
		.name_owner = cm_name_owner,
	};
	int err;

	cm_channel = ib_cep_channel_open(&attr);
	if (IS_ERR(cm_channel))
		return PTR_ERR(cm_channel);

	err = ib_register_client(&cm_counters_client);
	if (err)
		ib_cep_channel_close(cm_channel);
	return err;
}
module_init(cm_init);

static void __exit cm_exit(void)
{
	ib_unregister_client(&cm_counters_client);
	ib_cep_channel_close(cm_channel);
}
module_exit(cm_exit);

MODULE_DESCRIPTION("InfiniBand CM interface on ib_cep");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_VERSION(CEP_VERSION);
