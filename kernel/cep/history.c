// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A repeat is folded into its record. A flood that differs in peer or service still has one
 * user, namespace and cause, and the group with the most records is the one that loses its oldest.
 */
#include <linux/hashtable.h>
#include <linux/jhash.h>

#include "history.h"
#include "module.h"

#define RECORDS_MAX	1024
#define GROUPS		64

/* No padding, since it is hashed and compared as a whole. */
struct record_key {
	u64 net_cookie;
	u32 uid;
	u16 cause;
	u16 of_process;
	/* The above make the group. */
	u64 service_id;
	u8 peer[16];
	u32 peer_lid;
	u32 device;
	u16 reason;
	u8 port;
	u8 unanswered;
	u32 passive;
	char owner[32];
};

struct group {
	struct list_head records;	/* oldest first */
	unsigned int count;
};

struct record {
	struct record_key key;
	struct hlist_node node;
	struct list_head order_node;
	struct list_head group_node;
	struct group *group;
	u64 sequence;
	struct pid *pid;
	kuid_t uid;
	struct cep_failure failure;
};

/* Guards all that follows. */
static DEFINE_SPINLOCK(history_lock);
static DEFINE_HASHTABLE(records, 8);
static LIST_HEAD(in_order);
static struct group groups[GROUPS];
static unsigned int nr_records;
static u64 last_sequence;

static u32 hash_of(const struct record_key *key, size_t size)
{
	return jhash2((const u32 *)key, size / sizeof(u32), cep_hash_seed);
}

/* Groups share a list only if there are more than GROUPS. */
static struct group *group_of(const struct record_key *key)
{
	const size_t size = offsetof(struct record_key, service_id);
	struct group *group, *unused = NULL;
	struct record *oldest;

	for (group = groups; group < groups + GROUPS; group++) {
		oldest = list_first_entry_or_null(&group->records, struct record, group_node);
		if (!oldest)
			unused = group;
		else if (!memcmp(&oldest->key, key, size))
			return group;
	}
	return unused ?: &groups[hash_of(key, size) % GROUPS];
}

static struct record *evict(void)
{
	struct group *fullest = groups;
	struct record *record;
	int i;

	for (i = 1; i < GROUPS; i++)
		if (groups[i].count > fullest->count)
			fullest = &groups[i];
	record = list_first_entry_or_null(&fullest->records, struct record, group_node);
	if (!record)
		return NULL;
	hash_del(&record->node);
	list_del(&record->order_node);
	list_del(&record->group_node);
	put_pid(record->pid);
	fullest->count--;
	nr_records--;
	return record;
}

static struct record *find_or_create(const struct record_key *key, u64 now)
{
	u32 hash = hash_of(key, sizeof(*key));
	struct record *record;

	hash_for_each_possible(records, record, node, hash)
		if (!memcmp(&record->key, key, sizeof(*key)))
			return record;

	record = nr_records < RECORDS_MAX ? kmalloc(sizeof(*record), GFP_ATOMIC | __GFP_NOWARN) :
					    NULL;
	record = record ?: evict();
	if (!record)
		return NULL;
	*record = (struct record){
		.key = *key,
		.group = group_of(key),
		.failure = { .id = last_sequence + 1, .first_us = now },
	};
	hash_add(records, &record->node, hash);
	INIT_LIST_HEAD(&record->order_node);
	INIT_LIST_HEAD(&record->group_node);
	record->group->count++;
	nr_records++;
	return record;
}

static void fold(struct record *record, const struct cep_failure *failure,
		 const struct cep_owner *owner, u64 now)
{
	struct cep_failure *kept = &record->failure;
	u64 id = kept->id, count = kept->count, first_us = kept->first_us;

	*kept = *failure;
	kept->size = sizeof(*kept);
	kept->id = id;
	kept->count = count + 1;
	kept->first_us = first_us;
	kept->last_us = now;
	strscpy_pad(kept->label, owner->label, sizeof(kept->label));
	put_pid(record->pid);
	record->pid = get_pid(owner->pid);
	record->uid = owner->uid;
	record->sequence = ++last_sequence;
	list_move_tail(&record->order_node, &in_order);
	list_move_tail(&record->group_node, &record->group->records);
}

/* @failure lacks its count and times, and of its owner has only the name. */
void cep_history_add(const struct cep_failure *failure, const struct cep_owner *owner,
		     u64 net_cookie)
{
	struct record_key key = {
		.net_cookie = net_cookie,
		.uid = __kuid_val(owner->uid),
		.cause = failure->cause,
		.of_process = !!owner->pid,
		.service_id = failure->service_id,
		.peer_lid = failure->remote.lid,
		.device = failure->local.device,
		.reason = failure->reason,
		.port = failure->local.port,
		.unanswered = failure->unanswered,
		.passive = failure->flags & CEP_ENTRY_PASSIVE,
	};
	u64 now = ktime_to_us(ktime_get_real());
	struct record *record;
	unsigned long flags;

	memcpy(key.peer, failure->remote.gid, sizeof(key.peer));
	strscpy_pad(key.owner, failure->owner, sizeof(key.owner));
	spin_lock_irqsave(&history_lock, flags);
	record = find_or_create(&key, now);
	if (record)
		fold(record, failure, owner, now);
	spin_unlock_irqrestore(&history_lock, flags);
}

int cep_history_next(const struct cep_owner *viewer, bool all_users, u64 *cursor,
		     struct cep_failure *failure)
{
	struct record *record, *next = NULL;
	struct cep_owner owner = {};

	spin_lock_irq(&history_lock);
	list_for_each_entry_reverse(record, &in_order, order_node) {
		if (record->sequence <= *cursor)
			break;
		owner.pid = record->pid;
		owner.uid = record->uid;
		if (cep_owner_may_see(viewer, all_users, &owner, record->key.net_cookie))
			next = record;
	}
	if (next) {
		*failure = next->failure;
		failure->uid = from_kuid_munged(current_user_ns(), next->uid);
		failure->pid = pid_vnr(next->pid);
		*cursor = next->sequence;
	}
	spin_unlock_irq(&history_lock);
	return next ? 0 : -ENOENT;
}

void cep_history_init(void)
{
	int i;

	for (i = 0; i < GROUPS; i++)
		INIT_LIST_HEAD(&groups[i].records);
}

void cep_history_exit(void)
{
	while (nr_records)
		kfree(evict());
}
