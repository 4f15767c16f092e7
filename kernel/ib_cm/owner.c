// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Whom an ID is for. <rdma/ib_cm.h> does not say, but the handler's address tells the module.
 * Most IDs are rdma_cm's, whose own consumer is another module or, through rdma_ucm, a program.
 */

#include <linux/module.h>
#include <rdma/rdma_cm.h>

#include "cm_priv.h"

/* Both stand on this module, so they come after it. Read under RCU. */
static struct module *rdma_cm, *rdma_ucm;

static int module_changed(struct notifier_block *block, unsigned long state, void *data)
{
	struct module *module = data, *present = state == MODULE_STATE_GOING ? NULL : module;

	if (!strcmp(module->name, "rdma_cm"))
		WRITE_ONCE(rdma_cm, present);
	else if (!strcmp(module->name, "rdma_ucm"))
		WRITE_ONCE(rdma_ucm, present);
	return NOTIFY_OK;
}

struct notifier_block cm_module_notifier = { .notifier_call = module_changed };

static bool is_in(struct module *const *slot, const void *code)
{
	const struct module *module;
	bool inside;

	rcu_read_lock();
	module = READ_ONCE(*slot);
	inside = module && within_module((unsigned long)code, module);
	rcu_read_unlock();
	return inside;
}

static bool is_program_calling(void)
{
	return in_task() && !(current->flags & (PF_KTHREAD | PF_EXITING));
}

static void set_rdma_cm_owner(struct cm_id *id)
{
	/* The context is rdma_cm's private ID, which begins with the public one; or none yet. */
	const struct rdma_cm_id *upper = READ_ONCE(id->public.context);
	const void *code = upper && upper->device == id->public.device ?
			   READ_ONCE(upper->event_handler) : NULL;

	if (code && !is_in(&rdma_ucm, code))
		ib_cep_set_owner(id->cep, code);
	else if (is_program_calling())
		ib_cep_set_owner(id->cep, NULL);
	else
		ib_cep_set_owner(id->cep, id->public.cm_handler);
}

/* rdma_cm's listeners have no context, so they pass for the calling process's. */
void cm_set_owner(struct cm_id *id)
{
	if (is_in(&rdma_cm, id->public.cm_handler))
		set_rdma_cm_owner(id);
	else
		ib_cep_set_owner(id->cep, id->public.cm_handler);
}

/* A request has had its listener's owner until the consumer answers. */
void cm_claim_request(struct cm_id *id)
{
	if (is_in(&rdma_cm, id->public.cm_handler) && READ_ONCE(id->public.context))
		set_rdma_cm_owner(id);
}
