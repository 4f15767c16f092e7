// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The life of an ID, and the calls that only read. */

#include <linux/slab.h>

#include "cm_priv.h"

struct ib_cep_channel *cm_channel;

/* Consumers know -EINVAL for all that the endpoint API tells apart. */
int cm_errno(int err)
{
	switch (err) {
	case 0:
	case -EISCONN:
	case -ENOMEM:
	case -ENETUNREACH:
	case -EHOSTUNREACH:
		return err;
	case -EADDRINUSE:
		return -EBUSY;
	case -ENOBUFS:
		return -ENOMEM;
	default:
		return -EINVAL;
	}
}

struct cm_id *cm_id_alloc(struct ib_device *device, ib_cm_handler handler, void *context)
{
	struct cm_id *id = kzalloc(sizeof(*id), GFP_KERNEL);

	if (!id)
		return NULL;
	id->public.device = device;
	id->public.cm_handler = handler;
	id->public.context = context;
	id->public.remote_cm_qpn = 1;
	return id;
}

/* Waits for a running callback, unless it is called from that callback. */
void cm_id_free(struct cm_id *id)
{
	ib_cep_destroy(id->cep);
	kfree(id);
}

struct ib_cm_id *ib_create_cm_id(struct ib_device *device, ib_cm_handler cm_handler, void *context)
{
	struct cm_id *id = cm_id_alloc(device, cm_handler, context);
	struct ib_cep *cep;

	if (!id)
		return ERR_PTR(-ENOMEM);

	cep = ib_cep_create(cm_channel, id);
	if (IS_ERR(cep)) {
		kfree(id);
		return ERR_CAST(cep);
	}
	id->cep = cep;
	cm_set_owner(id);
	return &id->public;
}
EXPORT_SYMBOL(ib_create_cm_id);

void ib_destroy_cm_id(struct ib_cm_id *cm_id)
{
	struct cm_id *id = to_cm_id(cm_id);

	/* The caller is one of a listener's users, so the count cannot drop to zero here. */
	if (!READ_ONCE(id->listen_users) || cm_listener_put(id))
		cm_id_free(id);
}
EXPORT_SYMBOL(ib_destroy_cm_id);

int ib_cm_init_qp_attr(struct ib_cm_id *cm_id, struct ib_qp_attr *qp_attr, int *qp_attr_mask)
{
	return cm_errno(ib_cep_init_qp_attr(to_cm_id(cm_id)->cep, qp_attr, qp_attr_mask));
}
EXPORT_SYMBOL(ib_cm_init_qp_attr);

#define CM_REJECT_TEXT(name, code, text) \
	[code] = text,

const char *__attribute_const__ ibcm_reject_msg(int reason)
{
	static const char *const texts[] = { CEP_REJECT_REASONS(CM_REJECT_TEXT) };

	if (reason < 0 || reason >= ARRAY_SIZE(texts) || !texts[reason])
		return "unknown reason";
	return texts[reason];
}
EXPORT_SYMBOL(ibcm_reject_msg);
