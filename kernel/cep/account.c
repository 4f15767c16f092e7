// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/memcontrol.h>

#include "account.h"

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

struct cep_account *cep_account_get(kuid_t uid)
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

void cep_channel_put(struct ib_cep_channel *channel)
{
	if (!refcount_dec_and_test(&channel->refs))
		return;
	if (channel->account)
		account_put(channel->account);
	mem_cgroup_put(channel->memcg);
	put_pid(channel->owner.pid);
	kfree(channel);
}

bool cep_channels_share_owner(const struct ib_cep_channel *a, const struct ib_cep_channel *b)
{
	return a == b || (a->account && a->account == b->account);
}

/* Always charges for a CEP. Returns false if that takes the user past the limit. */
bool cep_channel_charge(struct ib_cep_channel *channel)
{
	struct cep_account *account = channel->account;

	refcount_inc(&channel->refs);
	return !account ||
	       atomic_inc_return(&account->ceps) <= READ_ONCE(cep_settings.max_user_ceps);
}

void cep_channel_uncharge(struct ib_cep_channel *channel)
{
	if (channel->account)
		atomic_dec(&channel->account->ceps);
	cep_channel_put(channel);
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
	cep_channel_put(channel);
}

/* Returns false if there is no room for the CEP to linger. */
bool cep_orphan_add(struct cep *cep)
{
	struct cep_account *account = cep->channel->account;

	cep->orphan = true;
	if (!account)
		return atomic_inc_return(&kernel_orphans) <=
		       READ_ONCE(cep_settings.max_kernel_orphans);
	spin_lock(&account->lock);
	list_add_tail(&cep->delivery.node, &account->orphans);
	spin_unlock(&account->lock);
	return true;
}

void cep_orphan_remove(struct cep *cep)
{
	struct cep_account *account = cep->channel->account;

	cep->orphan = false;
	if (!account) {
		atomic_dec(&kernel_orphans);
		return;
	}
	spin_lock(&account->lock);
	list_del_init(&cep->delivery.node);
	spin_unlock(&account->lock);
}

/* Returns a reference, or NULL. */
struct cep *cep_orphan_take_oldest(struct cep_account *account)
{
	unsigned long flags;
	struct cep *cep;

	spin_lock_irqsave(&account->lock, flags);
	cep = list_first_entry_or_null(&account->orphans, struct cep, delivery.node);
	if (cep) {
		refcount_inc(&cep->refs);
		list_del_init(&cep->delivery.node);
	}
	spin_unlock_irqrestore(&account->lock, flags);
	return cep;
}
