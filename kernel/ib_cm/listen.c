// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Listeners. The core knows who holds a service ID; the table here only lets users share one. */

#include <linux/hashtable.h>

#include "cm_priv.h"

/*
 * Guards the table and each listen_users. It is held, outside the core's locks,
 * while a listener starts or stops, so that the table and the core always agree.
 */
static DEFINE_SPINLOCK(cm_listen_lock);
static DEFINE_HASHTABLE(cm_listeners, 8);

static int cm_listen_locked(struct cm_id *id, __be64 service_id)
{
	struct cep_listen_param param = {
		.local.device = ib_cep_device_id(id->public.device),
		.local.service_id = be64_to_cpu(service_id),
	};
	int err;

	if (service_id != IB_CM_ASSIGN_SERVICE_ID &&
	    (service_id & IB_SERVICE_ID_AGN_MASK) == IB_CM_ASSIGN_SERVICE_ID)
		return -EINVAL;

	err = ib_cep_listen(id->cep, &param);
	if (err)
		return cm_errno(err);

	id->public.service_id = cpu_to_be64(param.out_service_id);
	id->public.state = IB_CM_LISTEN;
	id->listen_pid = task_tgid_nr(current);
	WRITE_ONCE(id->listen_users, 1);
	hash_add(cm_listeners, &id->listen_node, param.out_service_id);
	return 0;
}

static struct cm_id *cm_share_listener(const struct ib_cm_id *like, __be64 service_id)
{
	struct cm_id *id;

	hash_for_each_possible(cm_listeners, id, listen_node, be64_to_cpu(service_id)) {
		if (id->public.service_id == service_id && id->public.device == like->device &&
		    id->public.cm_handler == like->cm_handler && !id->public.context &&
		    !ib_cep_share_listener(id->cep)) {
			WRITE_ONCE(id->listen_users, id->listen_users + 1);
			/* Or one user would see the other's requests. */
			if (id->listen_pid != task_tgid_nr(current))
				ib_cep_set_owner(id->cep, id->public.cm_handler);
			return id;
		}
	}
	return NULL;
}

/* Return: whether that was the last user. The service ID is then free. */
bool cm_listener_put(struct cm_id *id)
{
	bool last;

	spin_lock_irq(&cm_listen_lock);
	WRITE_ONCE(id->listen_users, id->listen_users - 1);
	last = !id->listen_users;
	if (last) {
		hash_del(&id->listen_node);
		ib_cep_cancel(id->cep);
	}
	spin_unlock_irq(&cm_listen_lock);
	return last;
}

int ib_cm_listen(struct ib_cm_id *cm_id, CEP_LISTEN_SERVICE)
{
	unsigned long flags;
	int err;

	if (CEP_LISTEN_IS_RANGE)
		return -EINVAL;
	spin_lock_irqsave(&cm_listen_lock, flags);
	err = cm_listen_locked(to_cm_id(cm_id), service_id);
	spin_unlock_irqrestore(&cm_listen_lock, flags);
	return err;
}
EXPORT_SYMBOL(ib_cm_listen);

struct ib_cm_id *ib_cm_insert_listen(struct ib_device *device, ib_cm_handler cm_handler,
				     __be64 service_id)
{
	struct ib_cm_id *fresh = ib_create_cm_id(device, cm_handler, NULL);
	struct cm_id *shared = NULL;
	int err;

	if (IS_ERR(fresh))
		return fresh;

	spin_lock_irq(&cm_listen_lock);
	err = cm_listen_locked(to_cm_id(fresh), service_id);
	if (err == -EBUSY)
		shared = cm_share_listener(fresh, service_id);
	spin_unlock_irq(&cm_listen_lock);
	if (!err)
		return fresh;

	ib_destroy_cm_id(fresh);
	if (shared)
		return &shared->public;
	return ERR_PTR(err == -EBUSY ? -EINVAL : err);
}
EXPORT_SYMBOL(ib_cm_insert_listen);
