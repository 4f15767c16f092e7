// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/hashtable.h>
#include <linux/nsproxy.h>

#include "compat.h"
#include "owner.h"

struct shared_owner {
	struct cep_owner owner;
	const void *key;		/* the process's pid, or the module's code */
	refcount_t refs;
	struct hlist_node node;
	struct rcu_head rcu;
};

/* Guards changes to the table, which is read under RCU. Equal entries do no harm. */
static DEFINE_SPINLOCK(owners_lock);
static DEFINE_HASHTABLE(owners, 8);

static struct shared_owner *to_shared(struct cep_owner *owner)
{
	return container_of(owner, struct shared_owner, owner);
}

/* %ps shows a function's module in brackets. */
static void name_module(char *name, size_t size, const void *code)
{
	char symbol[128];
	char *module;

	snprintf(symbol, sizeof(symbol), "%ps", code);
	module = strchr(symbol, '[');
	if (module)
		*strchrnul(++module, ']') = '\0';
	strscpy(name, module ?: symbol, size);
}

static struct shared_owner *create(const void *key, const void *code, kuid_t uid, u64 net_cookie)
{
	struct shared_owner *shared = kzalloc(sizeof(*shared), GFP_ATOMIC | __GFP_NOWARN);
	struct cep_owner *owner;
	unsigned long flags;

	if (!shared)
		return NULL;
	owner = &shared->owner;
	owner->uid = uid;
	owner->net_cookie = net_cookie;
	if (code) {
		name_module(owner->name, sizeof(owner->name), code);
	} else {
		owner->pid = get_pid(task_tgid(current));
		strscpy(owner->name, current->group_leader->comm, TASK_COMM_LEN);
	}
	shared->key = key;
	refcount_set(&shared->refs, 1);
	spin_lock_irqsave(&owners_lock, flags);
	hash_add_rcu(owners, &shared->node, (unsigned long)key);
	spin_unlock_irqrestore(&owners_lock, flags);
	return shared;
}

/* The module that holds @code, or without that the calling process. Returns a reference or NULL. */
struct cep_owner *cep_owner_find(const void *code)
{
	u64 net_cookie = code ? 0 : cep_net_cookie(current->nsproxy->net_ns);
	kuid_t uid = code ? GLOBAL_ROOT_UID : current_euid();
	const void *key = code ?: task_tgid(current);
	struct shared_owner *shared;

	rcu_read_lock();
	hash_for_each_possible_rcu(owners, shared, node, (unsigned long)key)
		if (shared->key == key && uid_eq(shared->owner.uid, uid) &&
		    shared->owner.net_cookie == net_cookie && refcount_inc_not_zero(&shared->refs))
			break;
	rcu_read_unlock();
	shared = shared ?: create(key, code, uid, net_cookie);
	return shared ? &shared->owner : NULL;
}

/* Inside an RCU read section. Returns NULL if it is going. */
struct cep_owner *cep_owner_get(struct cep_owner *owner)
{
	return owner && refcount_inc_not_zero(&to_shared(owner)->refs) ? owner : NULL;
}

static void free_owner(struct rcu_head *rcu)
{
	struct shared_owner *shared = container_of(rcu, struct shared_owner, rcu);

	put_pid(shared->owner.pid);
	kfree(shared);
}

void cep_owner_put(struct cep_owner *owner)
{
	unsigned long flags;

	if (!owner || !refcount_dec_and_test(&to_shared(owner)->refs))
		return;
	spin_lock_irqsave(&owners_lock, flags);
	hash_del_rcu(&to_shared(owner)->node);
	spin_unlock_irqrestore(&owners_lock, flags);
	call_rcu(&to_shared(owner)->rcu, free_owner);
}

/* The initial namespace sees into all others. @net_cookie is that of what @owner has. */
bool cep_owner_may_see(const struct cep_owner *viewer, bool all_users,
		       const struct cep_owner *owner, u64 net_cookie)
{
	bool own = viewer->pid && owner->pid && uid_eq(viewer->uid, owner->uid);

	return (all_users || own) && (!viewer->net_cookie || viewer->net_cookie == net_cookie ||
				      viewer->net_cookie == cep_net_cookie(&init_net));
}
