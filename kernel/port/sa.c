// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/jhash.h>

#include "gid.h"
#include "protocol/ip.h"
#include "sa.h"

#define PATHS_MAX		16384
#define AWAITED_MAX		65536		/* more than any one user's look-ups */
#define PATH_LIFETIME		(300 * HZ)	/* against changes that no event tells of */
#define PATH_TRUSTED		HZ		/* so young a path survives doubt */
#define QUERIES_MAX		64
#define WANTED_FOR		(3 * HZ)	/* those who wait ask again within this */
#define SA_ABSENT_INTERVAL	(HZ / 10)
/* ib_sa sends a query eleven times within its timeout, so this also sets the back-off. */
#define QUERY_TIMEOUT_MS	5000
#define QUERY_DOUBLINGS_MAX	2
#define FIRST_DYNAMIC_PORT	32768

enum entry_state { QUEUED, ASKED, ANSWERED };

struct entry {
	struct hlist_node node;
	struct list_head state_node;	/* in the cache's list for its state */
	struct cep_port *port;
	struct cep_sa_key key;		/* with the class of its service */
	u64 service_id;
	unsigned long time;		/* of the answer; until then, when it was last wanted */
	u64 asked_at;
	struct ib_sa_query *query;
	int query_id;
	int status;
	u8 state;
	u8 timeouts;
	bool outdated;			/* asked before an event, so that the answer is no use */
	struct cep_path path;
};

/* A QoS policy can name a service, but not one that is assigned anew each time. */
static u64 service_class(u64 service_id)
{
	if (service_id >> 56 == CEP_ASSIGN_SERVICE_ID >> 56)
		return CEP_ASSIGN_SERVICE_ID;
	if (cep_service_is_ip(service_id) && (service_id & CEP_IP_PORT_MASK) >= FIRST_DYNAMIC_PORT)
		return service_id | CEP_IP_PORT_MASK;
	return service_id;
}

/* By the far end alone, so that all paths to it can be found. */
static u32 hash_of(const u8 *gid, u32 lid)
{
	return cep_gid_is_set(gid) ? jhash(gid, 16, cep_hash_seed) : jhash_1word(lid, cep_hash_seed);
}

static struct list_head *list_of(struct cep_sa_cache *cache, enum entry_state state)
{
	return state == QUEUED ? &cache->queued : state == ASKED ? &cache->asked : &cache->answered;
}

static void move(struct entry *entry, enum entry_state state)
{
	struct cep_sa_cache *cache = &entry->port->sa;

	cache->nr_asked += (state == ASKED) - (entry->state == ASKED);
	cache->nr_answered += (state == ANSWERED) - (entry->state == ANSWERED);
	entry->state = state;
	list_move_tail(&entry->state_node, list_of(cache, state));
}

static void delete(struct entry *entry)
{
	entry->port->sa.nr_answered -= entry->state == ANSWERED;
	entry->port->sa.count--;
	hash_del(&entry->node);
	list_del(&entry->state_node);
	kfree(entry);
}

static struct entry *oldest(struct list_head *list)
{
	return list_first_entry_or_null(list, struct entry, state_node);
}

static void run_soon(struct cep_sa_cache *cache)
{
	if (!cache->closed)
		mod_delayed_work(cep_address_wq, &cache->work, 0);
}

static void settle(struct entry *entry, int status)
{
	if (entry->port->sa.nr_answered == PATHS_MAX)
		delete(oldest(&entry->port->sa.answered));
	entry->status = status;
	entry->time = jiffies;
	entry->timeouts = 0;
	move(entry, ANSWERED);
	cep_wake_waiters(hash_of(entry->key.dgid, entry->key.dlid));
}

static void answered(int status, struct sa_path_rec *record, CEP_SA_CALLBACK_REST)
{
	struct entry *entry = context;
	struct cep_sa_cache *cache = &entry->port->sa;
	/* ib_sa gives -EINVAL for any answer that holds no path. */
	bool heard = !status || status == -EINVAL;
	unsigned long flags;

	spin_lock_irqsave(&cache->lock, flags);
	if (heard) {
		cache->response_us = cep_now() - entry->asked_at;
		cache->silent_since = cep_now();
	} else if (status == -ETIMEDOUT) {
		cache->timeouts++;
		entry->timeouts = min(entry->timeouts + 1, QUERY_DOUBLINGS_MAX);
	} else {
		cache->resume_at = jiffies + SA_ABSENT_INTERVAL;
	}
	if (!status)
		ib_cep_path_from_rec(&entry->path, record);
	if (heard && !entry->outdated)
		settle(entry, status ? -EHOSTUNREACH : 0);
	else
		move(entry, QUEUED);
	run_soon(cache);
	spin_unlock_irqrestore(&cache->lock, flags);
}

static ib_sa_comp_mask write_query(struct sa_path_rec *record, const struct entry *entry)
{
	ib_sa_comp_mask mask = IB_SA_PATH_REC_SGID | IB_SA_PATH_REC_NUMB_PATH |
			       IB_SA_PATH_REC_REVERSIBLE;
	const struct cep_sa_key *key = &entry->key;

	record->rec_type = entry->port->opa ? SA_PATH_REC_TYPE_OPA : SA_PATH_REC_TYPE_IB;
	memcpy(record->sgid.raw, key->sgid, sizeof(key->sgid));
	memcpy(record->dgid.raw, key->dgid, sizeof(key->dgid));
	sa_path_set_slid(record, key->slid);
	sa_path_set_dlid(record, key->dlid);
	record->service_id = cpu_to_be64(entry->service_id);
	record->pkey = cpu_to_be16(key->pkey);
	record->numb_path = 1;
	record->reversible = 1;
	if (entry->service_id)
		mask |= IB_SA_PATH_REC_SERVICE_ID;
	if (key->pkey)
		mask |= IB_SA_PATH_REC_PKEY;
	if (cep_gid_is_set(key->dgid))
		mask |= IB_SA_PATH_REC_DGID;
	if (key->slid)
		mask |= IB_SA_PATH_REC_SLID;
	if (key->dlid)
		mask |= IB_SA_PATH_REC_DLID;
	return mask;
}

/* Under the lock, which ib_sa never calls back inside, so the answer finds the query noted. */
static void ask(struct entry *entry)
{
	struct cep_port *port = entry->port;
	struct cep_sa_cache *cache = &port->sa;
	unsigned int timeout_ms = QUERY_TIMEOUT_MS << entry->timeouts;
	struct sa_path_rec record = {};
	ib_sa_comp_mask mask = write_query(&record, entry);
	struct ib_sa_query *query;
	int id;

	/* Nodes that began together should not repeat themselves together. */
	timeout_ms += get_random_u32() % (timeout_ms / 4);
	id = ib_sa_path_rec_get(&cache->client, port->device, port->num, &record, mask, timeout_ms,
				GFP_ATOMIC, answered, entry, &query);
	if (id == -ENOMEM) {
		settle(entry, id);
	} else if (id < 0) {
		cache->resume_at = jiffies + SA_ABSENT_INTERVAL;
	} else {
		entry->query = query;
		entry->query_id = id;
		entry->asked_at = cep_now();
		entry->outdated = false;
		cache->queries++;
		move(entry, ASKED);
	}
}

/* Returns how long there is nothing more to do: zero, or MAX_SCHEDULE_TIMEOUT for ever. */
static long step(struct cep_sa_cache *cache)
{
	struct entry *next = oldest(&cache->queued), *old = oldest(&cache->answered);

	if (cache->closed)
		return MAX_SCHEDULE_TIMEOUT;
	if (old && time_after_eq(jiffies, old->time + PATH_LIFETIME)) {
		delete(old);
		return 0;
	}
	if (next && time_after(jiffies, next->time + WANTED_FOR)) {
		delete(next);
		return 0;
	}
	if (!next || cache->nr_asked >= QUERIES_MAX)
		return old ? max_t(long, old->time + PATH_LIFETIME - jiffies, 1) :
			     MAX_SCHEDULE_TIMEOUT;
	if (time_in_range_open(jiffies, cache->resume_at - SA_ABSENT_INTERVAL, cache->resume_at))
		return SA_ABSENT_INTERVAL;
	ask(next);
	return 0;
}

static void sa_work(struct work_struct *work)
{
	struct cep_sa_cache *cache = container_of(work, struct cep_sa_cache, work.work);
	long idle;

	do {
		cond_resched();
		spin_lock_irq(&cache->lock);
		idle = step(cache);
		if (idle && idle != MAX_SCHEDULE_TIMEOUT)
			queue_delayed_work(cep_address_wq, &cache->work, idle);
		spin_unlock_irq(&cache->lock);
	} while (!idle);
}

static struct entry *create(struct cep_port *port, const struct cep_sa_key *key, u32 hash)
{
	struct cep_sa_cache *cache = &port->sa;
	struct entry *entry;

	if (cache->count - cache->nr_answered >= AWAITED_MAX)
		return ERR_PTR(-ENOBUFS);
	entry = kzalloc(sizeof(*entry), GFP_ATOMIC | __GFP_NOWARN);
	if (!entry)
		return ERR_PTR(-ENOMEM);
	entry->port = port;
	entry->key = *key;
	hash_add(cache->entries, &entry->node, hash);
	list_add_tail(&entry->state_node, &cache->queued);
	cache->count++;
	return entry;
}

static int find(struct cep_port *port, struct cep_sa_key key, u32 hash, unsigned long since,
		struct cep_path *path)
{
	struct cep_sa_cache *cache = &port->sa;
	bool idle = cache->count == cache->nr_answered;
	u64 service_id = key.service_id;
	struct entry *entry;

	key.service_id = service_class(service_id);
	hash_for_each_possible(cache->entries, entry, node, hash)
		if (!memcmp(&entry->key, &key, sizeof(key)))
			break;
	if (entry && entry->state == ANSWERED) {
		cache->hits += !entry->status && time_before(entry->time, since);
		*path = entry->path;
		if (!entry->status || time_after_eq(entry->time, since))
			return entry->status;
		delete(entry);
		entry = NULL;
	}
	if (!entry) {
		entry = create(port, &key, hash);
		if (IS_ERR(entry))
			return PTR_ERR(entry);
		entry->service_id = service_id;
		if (idle)
			cache->silent_since = cep_now();
		run_soon(cache);
	}
	entry->time = jiffies;
	return -ECOMM;
}

/*
 * Returns 0, -ENETDOWN, -ENODEV, -ENOBUFS or -ENOMEM; -EHOSTUNREACH if the SA has known no path
 * @since then; or -ECOMM while it has yet to answer. To go on waiting, call again each second.
 */
int cep_sa_find(struct cep_port *port, const struct cep_sa_key *key, unsigned long since,
		struct cep_path *path, struct cep_watch *watch)
{
	u32 hash = hash_of(key->dgid, key->dlid);
	unsigned long flags;
	int err;

	if (!READ_ONCE(port->attr.active))
		return -ENETDOWN;
	*watch = cep_watch(hash);
	spin_lock_irqsave(&port->sa.lock, flags);
	err = port->sa.closed ? -ENODEV : find(port, *key, hash, since, path);
	spin_unlock_irqrestore(&port->sa.lock, flags);
	return err;
}

static void forget_chain(struct cep_sa_cache *cache, const u8 *gid, u32 lid)
{
	struct hlist_node *next;
	struct entry *entry;

	hash_for_each_possible_safe(cache->entries, entry, next, node, hash_of(gid, lid))
		if (entry->state == ANSWERED && time_after(jiffies, entry->time + PATH_TRUSTED) &&
		    (gid ? !memcmp(entry->key.dgid, gid, 16) : entry->key.dlid == lid))
			delete(entry);
}

/* A peer has acted as if it were no longer at this GID and LID. */
void cep_sa_forget(struct cep_port *port, const u8 *gid, u32 lid)
{
	unsigned long flags;

	spin_lock_irqsave(&port->sa.lock, flags);
	forget_chain(&port->sa, gid, 0);
	forget_chain(&port->sa, NULL, lid);
	spin_unlock_irqrestore(&port->sa.lock, flags);
}

static void drop_answers(struct cep_sa_cache *cache)
{
	struct entry *entry;

	while ((entry = oldest(&cache->answered)))
		delete(entry);
	list_for_each_entry(entry, &cache->asked, state_node) {
		if (!entry->outdated)
			ib_sa_cancel_query(entry->query_id, entry->query);
		entry->outdated = true;
		entry->timeouts = 0;
	}
}

/* After an event that may have changed any path, or the SA's own address. */
void cep_sa_restart(struct cep_port *port)
{
	spin_lock_irq(&port->sa.lock);
	drop_answers(&port->sa);
	spin_unlock_irq(&port->sa.lock);
}

void cep_sa_describe(struct cep_port *port, struct cep_port_details *details)
{
	struct cep_sa_cache *cache = &port->sa;

	spin_lock_irq(&cache->lock);
	details->path_queries = cache->queries;
	details->path_query_timeouts = cache->timeouts;
	details->path_cache_hits = cache->hits;
	details->sa_response_us = cache->response_us;
	details->paths = cache->nr_answered;
	details->paths_awaited = cache->count - cache->nr_answered;
	details->sa_silent_us = details->paths_awaited ? cep_now() - cache->silent_since : 0;
	spin_unlock_irq(&cache->lock);
}

void cep_sa_init(struct cep_port *port)
{
	struct cep_sa_cache *cache = &port->sa;

	spin_lock_init(&cache->lock);
	INIT_LIST_HEAD(&cache->queued);
	INIT_LIST_HEAD(&cache->asked);
	INIT_LIST_HEAD(&cache->answered);
	INIT_DELAYED_WORK(&cache->work, sa_work);
	cache->resume_at = jiffies;
}

void cep_sa_close(struct cep_port *port)
{
	struct cep_sa_cache *cache = &port->sa;

	spin_lock_irq(&cache->lock);
	cache->closed = true;
	drop_answers(cache);
	spin_unlock_irq(&cache->lock);
	cancel_delayed_work_sync(&cache->work);
	ib_sa_unregister_client(&cache->client);

	spin_lock_irq(&cache->lock);
	while (cache->count)
		delete(oldest(&cache->queued));
	spin_unlock_irq(&cache->lock);
}
