// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Opening and closing a consumer's channel. */
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>

#include "account.h"

#define CHANNEL_FLAGS	(IB_CEP_CHANNEL_RECLAIM | IB_CEP_CHANNEL_USER | IB_CEP_CHANNEL_IB_CM)

static int callbacks_init(struct ib_cep_channel *channel)
{
	int err = init_srcu_struct(&channel->callbacks);

	if (err)
		return err;
	lockdep_register_key(&channel->callbacks_key);
	lockdep_set_class(&channel->callbacks, &channel->callbacks_key);
	return 0;
}

static void callbacks_finish(struct ib_cep_channel *channel)
{
	synchronize_srcu(&channel->callbacks);
	cleanup_srcu_struct(&channel->callbacks);
	lockdep_unregister_key(&channel->callbacks_key);
}

/**
 * ib_cep_channel_open() - begin to use the CM
 * @attr: what the consumer's CEPs have in common; not kept
 *
 * Return: the channel, or ERR_PTR() of -ENOMEM, -EOPNOTSUPP for an unknown flag,
 * or -EINVAL for a user's channel with a handler, or name_owner without one.
 */
struct ib_cep_channel *ib_cep_channel_open(const struct ib_cep_channel_attr *attr)
{
	bool user = attr->flags & IB_CEP_CHANNEL_USER;
	struct ib_cep_channel *channel;

	if (attr->flags & ~CHANNEL_FLAGS)
		return ERR_PTR(-EOPNOTSUPP);
	if ((user && attr->handler) || (attr->name_owner && !attr->handler))
		return ERR_PTR(-EINVAL);
	channel = kzalloc(sizeof(*channel), user ? GFP_KERNEL_ACCOUNT : GFP_KERNEL);
	if (!channel)
		return ERR_PTR(-ENOMEM);

	if (attr->handler && callbacks_init(channel)) {
		kfree(channel);
		return ERR_PTR(-ENOMEM);
	}
	if (user) {
		channel->account = cep_account_get(current_euid());
		if (!channel->account) {
			kfree(channel);
			return ERR_PTR(-ENOMEM);
		}
		channel->memcg = get_mem_cgroup_from_mm(current->mm);
		channel->owner.pid = get_pid(task_tgid(current));
		channel->owner.uid = current_euid();
		channel->unlimited = ns_capable_noaudit(&init_user_ns, CAP_SYS_RESOURCE);
	}
	channel->handler = attr->handler;
	channel->name_owner = attr->name_owner;
	channel->flags = attr->flags;
	channel->wq = attr->flags & IB_CEP_CHANNEL_RECLAIM ? cep_reclaim_callback_wq :
							     cep_callback_wq;
	if (!(attr->flags & IB_CEP_CHANNEL_IB_CM)) {
		channel->net = get_net(attr->net ?: &init_net);
		channel->owner.net_cookie = cep_net_cookie(channel->net);
	}
	strscpy(channel->owner.name, attr->name ?: "", sizeof(channel->owner.name));
	refcount_set(&channel->refs, 1);
	xa_init(&channel->traffic_classes);
	spin_lock_init(&channel->lock);
	INIT_LIST_HEAD(&channel->ready);
	init_waitqueue_head(&channel->readers);
	return channel;
}
EXPORT_SYMBOL(ib_cep_channel_open);

/**
 * ib_cep_channel_close() - stop using the CM
 * @channel: one whose CEPs have all been destroyed
 *
 * What those still owe their peers goes on in the background. It does not pin the
 * consumer's module, nor its namespace once any address look-up has ended.
 *
 * This waits for a callback that has destroyed its own CEP and is still running, so
 * none of the channel's may call it.
 */
void ib_cep_channel_close(struct ib_cep_channel *channel)
{
	if (channel->handler)
		callbacks_finish(channel);
	if (channel->net)
		put_net(channel->net);
	xa_destroy(&channel->traffic_classes);
	cep_channel_put(channel);
}
EXPORT_SYMBOL(ib_cep_channel_close);

/**
 * ib_cep_set_port_defaults() - say what paths through a RoCE port get by default
 * @channel: the channel whose later look-ups this is for
 * @defaults: the port and its traffic class
 *
 * Return: 0, -ENODEV, -EAFNOSUPPORT off RoCE, -EOPNOTSUPP or -ENOMEM.
 */
int ib_cep_set_port_defaults(struct ib_cep_channel *channel,
			     const struct cep_port_defaults *defaults)
{
	unsigned long index = cep_port_index(defaults->device, defaults->port);
	struct cep_port *port;
	int err = -ENODEV;

	if (memchr_inv(defaults->reserved, 0, sizeof(defaults->reserved)))
		return -EOPNOTSUPP;
	rcu_read_lock();
	port = xa_load(&cep_ports, index);
	if (port && cep_port_usable(port, channel->net, defaults->device, 0))
		err = port->roce ? 0 : -EAFNOSUPPORT;
	rcu_read_unlock();
	return err ?: xa_err(xa_store(&channel->traffic_classes, index,
				      xa_mk_value(defaults->traffic_class), GFP_KERNEL_ACCOUNT));
}
EXPORT_SYMBOL(ib_cep_set_port_defaults);

/**
 * ib_cep_channel_set_label() - tell operators what the channel's CEPs are for
 * @channel: the channel
 * @label: such as a job and a rank
 *
 * Return: 0, or -E2BIG unless it is shorter than %CEP_LABEL_SIZE.
 */
int ib_cep_channel_set_label(struct ib_cep_channel *channel, const char *label)
{
	if (strnlen(label, CEP_LABEL_SIZE) == CEP_LABEL_SIZE)
		return -E2BIG;
	/* A reader may see some of each, but never misses the last NUL. */
	strscpy_pad(channel->owner.label, label, CEP_LABEL_SIZE);
	return 0;
}
EXPORT_SYMBOL(ib_cep_channel_set_label);
