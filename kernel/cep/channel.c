// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Channels, and the accounts that bound what each user can make the CM hold. */
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>

#include "cep.h"

#define CHANNEL_FLAGS	(IB_CEP_CHANNEL_RECLAIM | IB_CEP_CHANNEL_USER | IB_CEP_CHANNEL_IB_CM)
#define LOOKUPS_MAX	16384	/* for each user, and for the kernel */

struct cep_account {
	struct hlist_node node;
	kuid_t uid;
	unsigned int channels;
	atomic_t ceps;
	atomic_t lookups;
	spinlock_t lock;		/* guards the list */
	struct list_head orphans;	/* oldest first */
};

/* Guards the table and each account's count of channels. */
static DEFINE_SPINLOCK(accounts_lock);
static DEFINE_HASHTABLE(accounts, 6);

static atomic_t kernel_orphans, kernel_lookups;

static struct cep_account *account_get(kuid_t uid)
{
	struct cep_account *account, *fresh = kzalloc(sizeof(*fresh), GFP_KERNEL);

	if (!fresh)
		return NULL;
	fresh->uid = uid;
	spin_lock_init(&fresh->lock);
	INIT_LIST_HEAD(&fresh->orphans);

	spin_lock_irq(&accounts_lock);
	hash_for_each_possible(accounts, account, node, __kuid_val(uid))
		if (uid_eq(account->uid, uid))
			break;
	if (!account) {
		swap(account, fresh);
		hash_add(accounts, &account->node, __kuid_val(uid));
	}
	account->channels++;
	spin_unlock_irq(&accounts_lock);
	kfree(fresh);
	return account;
}

static void account_put(struct cep_account *account)
{
	unsigned long flags;

	spin_lock_irqsave(&accounts_lock, flags);
	if (!--account->channels) {
		hash_del(&account->node);
		kfree(account);
	}
	spin_unlock_irqrestore(&accounts_lock, flags);
}

static void channel_put(struct ib_cep_channel *channel)
{
	if (!refcount_dec_and_test(&channel->refs))
		return;
	if (channel->account)
		account_put(channel->account);
	mem_cgroup_put(channel->memcg);
	put_pid(channel->pid);
	kfree(channel);
}

static bool evict_orphan(struct cep_account *account)
{
	unsigned long flags;
	struct cep *cep;

	spin_lock_irqsave(&account->lock, flags);
	cep = list_first_entry_or_null(&account->orphans, struct cep, ready);
	if (cep)
		list_del_init(&cep_get(cep)->ready);
	spin_unlock_irqrestore(&account->lock, flags);
	if (!cep)
		return false;
	cep_feed(cep, CEP_IN_DEVICE_GONE);
	cep_put(cep);
	return true;
}

/* Call with no CEP locked. */
int cep_channel_charge(struct ib_cep_channel *channel)
{
	struct cep_account *account = channel->account;

	if (account && atomic_inc_return(&account->ceps) > READ_ONCE(cep_settings.max_user_ceps) &&
	    !evict_orphan(account) && !channel->unlimited) {
		atomic_dec(&account->ceps);
		return -EDQUOT;
	}
	refcount_inc(&channel->refs);
	return 0;
}

void cep_channel_uncharge(struct ib_cep_channel *channel)
{
	if (channel->account)
		atomic_dec(&channel->account->ceps);
	channel_put(channel);
}

static atomic_t *lookups_of(struct ib_cep_channel *channel)
{
	return channel->account ? &channel->account->lookups : &kernel_lookups;
}

/* A look-up may outlast the CEP that began it. */
bool cep_channel_charge_lookup(struct ib_cep_channel *channel)
{
	if (!atomic_add_unless(lookups_of(channel), 1, LOOKUPS_MAX))
		return false;
	refcount_inc(&channel->refs);
	return true;
}

void cep_channel_uncharge_lookup(struct ib_cep_channel *channel)
{
	atomic_dec(lookups_of(channel));
	channel_put(channel);
}

/* Returns false if there is no room for the CEP to linger. */
bool cep_orphan_adopt(struct cep *cep)
{
	struct cep_account *account = cep->channel->account;

	cep->lingering = true;
	if (!account)
		return atomic_inc_return(&kernel_orphans) <=
		       READ_ONCE(cep_settings.max_kernel_orphans);
	spin_lock(&account->lock);
	list_add_tail(&cep->ready, &account->orphans);
	spin_unlock(&account->lock);
	return true;
}

void cep_orphan_release(struct cep *cep)
{
	struct cep_account *account = cep->channel->account;

	cep->lingering = false;
	if (!account) {
		atomic_dec(&kernel_orphans);
		return;
	}
	spin_lock(&account->lock);
	list_del_init(&cep->ready);
	spin_unlock(&account->lock);
}

bool cep_channels_share_owner(const struct ib_cep_channel *a, const struct ib_cep_channel *b)
{
	return a == b || (a->account && a->account == b->account);
}

kuid_t cep_channel_uid(const struct ib_cep_channel *channel)
{
	return channel->account ? channel->account->uid : GLOBAL_ROOT_UID;
}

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
		channel->account = account_get(current_euid());
		if (!channel->account) {
			kfree(channel);
			return ERR_PTR(-ENOMEM);
		}
		channel->memcg = get_mem_cgroup_from_mm(current->mm);
		channel->pid = get_pid(task_tgid(current));
		channel->unlimited = ns_capable_noaudit(&init_user_ns, CAP_SYS_RESOURCE);
	}
	channel->handler = attr->handler;
	channel->name_owner = attr->name_owner;
	channel->flags = attr->flags;
	channel->wq = attr->flags & IB_CEP_CHANNEL_RECLAIM ? cep_reclaim_callback_wq :
							     cep_callback_wq;
	if (!(attr->flags & IB_CEP_CHANNEL_IB_CM)) {
		channel->net = get_net(attr->net ?: &init_net);
		channel->net_cookie = channel->net->net_cookie;
	}
	strscpy(channel->name, attr->name ?: "", sizeof(channel->name));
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
	channel_put(channel);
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
