// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/jhash.h>
#include <linux/wait_bit.h>

#include "account.h"
#include "engine.h"
#include "path_lookup.h"

/* Without a wake-up: to ask a failed neighbour again, and to tell the SA's cache to go on. */
#define RETRY_INTERVAL		HZ
#define ROOM_RETRY_INTERVAL	(5 * HZ)

struct cep_lookup {
	struct cep_search_key key;
	int awaited;			/* the status of the search that has to wait */
	unsigned long started;
	struct ib_cep_channel *payer;
	struct hlist_node node;
	struct list_head ceps;
	struct cep_waiter waiter;
};

/* Guards the table, each look-up's CEPs, and the count. */
static DEFINE_SPINLOCK(lookups_lock);
static DEFINE_HASHTABLE(lookups, 10);
static unsigned int nr_lookups;

/* The CEP is resolving, and has joined a look-up if the search is pending. */
void cep_lookup_report(struct cep *cep, struct cep_search *search)
{
	struct cep_transition trans = { .step.input = CEP_IN_PATH };
	struct cep_ip_ends *ip = NULL;

	if (!search->status && search->ip.ifindex) {
		ip = cep_ip_ends_copy(cep, &search->ip);
		search->status = ip ? 0 : -ENOMEM;
	}
	if (!search->status) {
		cep_adopt_path(cep, &search->binding);
		cep->addr.ip = ip;
	}
	trans.step.arg.path.error = -search->status;
	trans.step.arg.path.pending = search->pending;
	cep_run(cep, &trans);
}

/* Each CEP searches for itself, since anything may change between two of them. */
static void resume(struct cep *cep, struct cep_lookup *lookup)
{
	struct cep_search search;
	int err;

	rcu_read_lock();
	cep_search(&search, &lookup->key, lookup->started, cep->channel);
	spin_lock_irq(&cep->lock);
	if (cep->conn.state == CEP_STATE_RESOLVING && cep->held.lookup == lookup) {
		err = search.pending ? cep_lookup_join(cep, &lookup->key, search.status) : 0;
		if (err) {
			search.status = err;
			search.pending = false;
		}
		cep_lookup_report(cep, &search);
	}
	spin_unlock_irq(&cep->lock);
	rcu_read_unlock();
	cep_dest_put(search.binding.dest);
}

static struct cep *next_cep(struct cep_lookup *lookup)
{
	struct cep *cep;

	spin_lock_irq(&lookups_lock);
	hash_del(&lookup->node);
	cep = list_first_entry_or_null(&lookup->ceps, struct cep, held.node);
	if (cep)
		list_del_init(&cep_get(cep)->held.node);
	spin_unlock_irq(&lookups_lock);
	return cep;
}

static void finish(struct cep_lookup *lookup)
{
	struct cep *cep;

	while ((cep = next_cep(lookup))) {
		resume(cep, lookup);
		cep_put(cep);
		cond_resched();
	}
	put_net(lookup->key.net);
	cep_channel_uncharge_lookup(lookup->payer);
	kfree(lookup);

	spin_lock_irq(&lookups_lock);
	nr_lookups--;
	spin_unlock_irq(&lookups_lock);
	/* Orders the count's change before the test for a waiter. */
	smp_mb();
	wake_up_var(&nr_lookups);
}

static bool is_wanted(struct cep_lookup *lookup)
{
	bool wanted;

	spin_lock_irq(&lookups_lock);
	wanted = !list_empty(&lookup->ceps);
	spin_unlock_irq(&lookups_lock);
	return wanted;
}

static void lookup_work(struct work_struct *work)
{
	struct cep_lookup *lookup = container_of(work, struct cep_lookup, waiter.work.work);
	struct cep_search search;

	cep_waiter_awake(&lookup->waiter);
	rcu_read_lock();
	cep_search(&search, &lookup->key, lookup->started, NULL);
	rcu_read_unlock();
	if (search.pending && search.status == lookup->awaited && is_wanted(lookup))
		cep_waiter_sleep(&lookup->waiter, search.watch,
				 search.status == -EXFULL ? ROOM_RETRY_INTERVAL : RETRY_INTERVAL);
	else
		finish(lookup);
}

static struct cep_lookup *lookup_create(const struct cep *cep, const struct cep_search_key *key,
					int awaited, u32 hash)
{
	struct cep_lookup *lookup;

	if (!cep_channel_charge_lookup(cep->channel))
		return ERR_PTR(-ENOBUFS);
	lookup = cep_alloc_atomic(cep->channel, sizeof(*lookup));
	if (!lookup) {
		cep_channel_uncharge_lookup(cep->channel);
		return ERR_PTR(-ENOMEM);
	}
	lookup->key = *key;
	lookup->awaited = awaited;
	lookup->started = jiffies;
	lookup->payer = cep->channel;
	get_net(key->net);
	INIT_LIST_HEAD(&lookup->ceps);
	hash_add(lookups, &lookup->node, hash);
	nr_lookups++;
	cep_waiter_init(&lookup->waiter, lookup_work);
	cep_waiter_start(&lookup->waiter);
	return lookup;
}

int cep_lookup_join(struct cep *cep, const struct cep_search_key *key, int awaited)
{
	u32 hash = jhash2((const u32 *)key, sizeof(*key) / sizeof(u32), cep_hash_seed);
	struct cep_lookup *lookup;

	spin_lock(&lookups_lock);
	hash_for_each_possible(lookups, lookup, node, hash)
		if (lookup->awaited == awaited && !memcmp(&lookup->key, key, sizeof(*key)))
			break;
	lookup = lookup ?: lookup_create(cep, key, awaited, hash);
	if (!IS_ERR(lookup)) {
		list_add_tail(&cep->held.node, &lookup->ceps);
		cep->held.lookup = lookup;
	}
	spin_unlock(&lookups_lock);
	return PTR_ERR_OR_ZERO(lookup);
}

void cep_lookup_leave(struct cep *cep)
{
	spin_lock(&lookups_lock);
	list_del_init(&cep->held.node);
	spin_unlock(&lookups_lock);
	cep->held.lookup = NULL;
}

/* Zero while the routing table may still choose any. */
u32 cep_lookup_device(const struct cep_lookup *lookup)
{
	return lookup->key.device;
}

void cep_lookup_exit(void)
{
	cep_wake_all_waiters();
	wait_var_event(&nr_lookups, !READ_ONCE(nr_lookups));
}
