// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The tables have their own chains because rhashtable cannot be changed with interrupts off
 * on every supported kernel.
 */
#include <linux/hash.h>

#include "account.h"
#include "index.h"

#define BUCKET_BITS_MIN		12
#define BUCKET_BITS_MAX		18
#define LOCK_BITS		9
#define PEER_TO_PEER_MAX	16384	/* for each owner, address and service, which share a chain */

static struct cep **buckets[CEP_INDEXES];
static unsigned int bucket_bits __read_mostly;
static atomic_t nr_pending;	/* in CEP_BY_PENDING: mostly none, which saves the hashing */

/* Each guards the chains, in every index, of the buckets that map to it. */
static spinlock_t locks[BIT(LOCK_BITS)];

int cep_index_init(void)
{
	int i;

	bucket_bits = clamp(ilog2(totalram_pages()), BUCKET_BITS_MIN, BUCKET_BITS_MAX);
	for (i = 0; i < ARRAY_SIZE(locks); i++)
		spin_lock_init(&locks[i]);
	for (i = 0; i < CEP_INDEXES; i++) {
		buckets[i] = kvcalloc(BIT(bucket_bits), sizeof(struct cep *), GFP_KERNEL);
		if (!buckets[i]) {
			cep_index_exit();
			return -ENOMEM;
		}
	}
	return 0;
}

void cep_index_exit(void)
{
	int i;

	for (i = 0; i < CEP_INDEXES; i++)
		kvfree(buckets[i]);
}

static struct cep **bucket_of(enum cep_index index, u32 hash)
{
	return &buckets[index][hash >> (32 - bucket_bits)];
}

static spinlock_t *lock_of(u32 hash)
{
	return &locks[(hash >> (32 - bucket_bits)) % ARRAY_SIZE(locks)];
}

/* Chains are oldest first. Fails if @clash accepts a CEP that has the same hash. */
static bool insert(struct cep *cep, enum cep_index index, u32 hash, cep_match *clash)
{
	struct cep **link = bucket_of(index, hash);
	bool inserted = false;

	spin_lock(lock_of(hash));
	for (; *link; link = &(*link)->index.next[index])
		if (clash && (*link)->index.hash[index] == hash && clash(*link, cep))
			goto out;
	cep->index.hash[index] = hash;
	cep->index.next[index] = NULL;
	cep->index.member |= BIT(index);
	WRITE_ONCE(*link, cep);
	inserted = true;
out:
	spin_unlock(lock_of(hash));
	return inserted;
}

static void erase(struct cep *cep, enum cep_index index)
{
	u32 hash = cep->index.hash[index];
	struct cep **link = bucket_of(index, hash);

	spin_lock(lock_of(hash));
	while (*link != cep)
		link = &(*link)->index.next[index];
	WRITE_ONCE(*link, cep->index.next[index]);
	cep->index.member &= ~BIT(index);
	spin_unlock(lock_of(hash));
}

static __always_inline struct cep *find(enum cep_index index, u32 hash, cep_match *match,
					const void *key)
{
	unsigned long flags;
	struct cep *cep;

	if (!READ_ONCE(*bucket_of(index, hash)))
		return NULL;
	spin_lock_irqsave(lock_of(hash), flags);
	for (cep = *bucket_of(index, hash); cep; cep = cep->index.next[index])
		if (cep->index.hash[index] == hash && match(cep, key))
			break;
	if (cep)
		cep_get(cep);
	spin_unlock_irqrestore(lock_of(hash), flags);
	return cep;
}

static bool anything(const struct cep *cep, const void *key)
{
	return true;
}

/* At random, so that nobody off the path can name the connection. */
void cep_index_assign_id(struct cep *cep)
{
	if (cep->index.member & BIT(CEP_BY_ID))
		erase(cep, CEP_BY_ID);
	else
		cep_get(cep);
	do
		cep->conn.local_id = get_random_u32();
	while (!cep->conn.local_id || !insert(cep, CEP_BY_ID, cep->conn.local_id, anything));
}

static u32 device_of(const struct cep *cep)
{
	const struct cep_dest *dest = READ_ONCE(cep->addr.dest);

	return dest ? dest->port->device_id : 0;
}

/* One to one for a given device, so that equal hashes mean equal QP numbers. */
static u32 local_qp_hash(u32 device_id, u32 qpn)
{
	return __hash_32(qpn ^ cep_hash_seed ^ __hash_32(device_id));
}

static u32 remote_hash(u64 guid, u32 number, u32 eecn)
{
	return jhash_3words(guid, guid >> 32, number, cep_hash_seed ^ eecn);
}

static u32 peer_to_peer_hash(const u8 *gid, u64 service_id)
{
	return jhash(gid, 16, cep_service_hash(service_id));
}

/* A claim outlives its QP, whose number the adapter may give to another. */
static bool is_same_qp(const struct cep *cep, const void *key)
{
	const struct cep *other = key;
	u32 a = cep->index.qp_identity, b = other->index.qp_identity;

	return device_of(cep) == device_of(other) && (a == b || !a || !b);
}

/* The next cep_index_update() undoes a claim that the state does not bear out. */
bool cep_index_claim_qp(struct cep *cep, u32 qpn, u32 identity)
{
	if (cep->index.member & BIT(CEP_BY_LOCAL_QP))
		return true;
	cep->index.qp_identity = identity;
	return insert(cep, CEP_BY_LOCAL_QP, local_qp_hash(device_of(cep), qpn), is_same_qp);
}

bool cep_index_has_room_for_peer(const struct cep *cep)
{
	u32 hash = peer_to_peer_hash(cep->conn.path.dgid, cep->conn.service_id);
	const struct cep *other;
	unsigned int count = 0;

	spin_lock(lock_of(hash));
	for (other = *bucket_of(CEP_BY_PENDING, hash); other;
	     other = other->index.next[CEP_BY_PENDING])
		count += other->index.hash[CEP_BY_PENDING] == hash &&
			 cep_channels_share_owner(other->channel, cep->channel);
	spin_unlock(lock_of(hash));
	return count < PEER_TO_PEER_MAX;
}

static u32 hash_of(const struct cep *cep, enum cep_index index)
{
	const struct cep_conn *conn = &cep->conn;

	if (index == CEP_BY_REMOTE_ID)
		return remote_hash(conn->terms.remote_guid, conn->terms.remote_id, 0);
	if (index == CEP_BY_REMOTE_QP)
		return remote_hash(conn->terms.remote_guid, conn->terms.remote_qpn,
				   conn->terms.remote_eecn);
	if (conn->state == CEP_STATE_REQ_SENT)
		return peer_to_peer_hash(conn->path.dgid, conn->service_id);
	return local_qp_hash(device_of(cep), conn->terms.local_qpn);
}

static unsigned long indexes_wanted(const struct cep *cep)
{
	const struct cep_conn *conn = &cep->conn;
	unsigned long wanted = BIT(CEP_BY_ID);

	if (conn->state == CEP_STATE_IDLE)
		return 0;
	if (cep_holds_remote_id(conn))
		wanted |= BIT(CEP_BY_REMOTE_ID);
	/* Nobody is left to mistake a new connection's packets for the old one's. */
	if (cep_holds_remote_qp(conn) && !cep->destroyed)
		wanted |= BIT(CEP_BY_REMOTE_QP);
	if (cep->index.member & BIT(CEP_BY_LOCAL_QP) && !cep->destroyed &&
	    cep_holds_local_qp(conn, READ_ONCE(cep_settings.reuse_qp)))
		wanted |= BIT(CEP_BY_LOCAL_QP);
	if (conn->state == CEP_STATE_REQ_SENT ? conn->terms.peer_to_peer :
	    conn->state == CEP_STATE_DREQ_SENT && conn->wait.queued)
		wanted |= BIT(CEP_BY_PENDING);
	return wanted;
}

static noinline void reindex(struct cep *cep, unsigned long wanted)
{
	unsigned long changed = wanted ^ cep->index.member;
	unsigned int index;

	if (changed & BIT(CEP_BY_PENDING))
		atomic_add(wanted & BIT(CEP_BY_PENDING) ? 1 : -1, &nr_pending);
	for_each_set_bit(index, &changed, CEP_INDEXES)
		if (wanted & BIT(index))
			insert(cep, index, hash_of(cep, index), NULL);
		else
			erase(cep, index);
	if (changed & BIT(CEP_BY_ID))
		cep_put(cep);
}

/* The caller holds a reference of its own. */
void cep_index_update(struct cep *cep)
{
	unsigned long wanted = indexes_wanted(cep);

	lockdep_assert_held(&cep->lock);
	if (wanted != cep->index.member)
		reindex(cep, wanted);
}

struct cep *cep_find_by_id(u32 id)
{
	return find(CEP_BY_ID, id, anything, NULL);
}

static bool has_sender(const struct cep *cep, const void *key)
{
	bool finished = cep->destroyed || cep->conn.state == CEP_STATE_TIMEWAIT;
	const struct cep_packet *packet = key;

	return cep_matches_sender(&cep->conn, &packet->msg, finished) && cep_is_from(cep, packet);
}

struct cep *cep_find_by_sender(const struct cep_packet *packet)
{
	return find(CEP_BY_REMOTE_ID, remote_hash(packet->msg.guid, packet->msg.sender_id, 0),
		    has_sender, packet);
}

struct remote_qp_key {
	const struct cep_packet *packet;
	struct cep_remote_qp qp;
};

static bool has_remote_qp(const struct cep *cep, const void *context)
{
	const struct cep_terms *terms = &cep->conn.terms;
	const struct remote_qp_key *key = context;

	return terms->remote_qpn == key->qp.qpn && terms->remote_eecn == key->qp.eecn &&
	       terms->remote_guid == key->packet->msg.guid && cep_is_from(cep, key->packet);
}

struct cep *cep_find_by_remote_qp(const struct cep_packet *packet, struct cep_remote_qp qp)
{
	struct remote_qp_key key = { packet, qp };

	return find(CEP_BY_REMOTE_QP, remote_hash(packet->msg.guid, qp.qpn, qp.eecn), has_remote_qp,
		    &key);
}

/* Wherever the peer is now. Two that hash alike only let a lost connection last. */
bool cep_index_has_remote_qp(u64 guid, u32 qpn)
{
	struct cep *cep = find(CEP_BY_REMOTE_QP, remote_hash(guid, qpn, 0), anything, NULL);

	cep_put(cep);
	return cep;
}

struct cep *cep_find_peer_to_peer(const u8 *remote_gid, u64 service_id, cep_match *match,
				  const void *key)
{
	if (!atomic_read(&nr_pending))
		return NULL;
	return find(CEP_BY_PENDING, peer_to_peer_hash(remote_gid, service_id), match, key);
}

static bool disconnects_on(const struct cep *cep, const void *device_id)
{
	return cep->conn.state == CEP_STATE_DREQ_SENT && device_of(cep) == *(const u32 *)device_id;
}

struct cep *cep_find_queued_dreq(u32 device_id, u32 qpn)
{
	if (!atomic_read(&nr_pending))
		return NULL;
	return find(CEP_BY_PENDING, local_qp_hash(device_id, qpn), disconnects_on, &device_id);
}

/* Walks the CEPs that are not idle, in order of ID. *cursor starts at zero. May sleep. */
struct cep *cep_find_next(u64 *cursor)
{
	const u64 span = BIT_ULL(32 - bucket_bits);
	struct cep *cep, *next = NULL;

	cond_resched();
	while (!next && *cursor <= U32_MAX) {
		u32 from = *cursor;

		*cursor = round_down(*cursor, span) + span;
		if (!READ_ONCE(*bucket_of(CEP_BY_ID, from)))
			continue;
		spin_lock_irq(lock_of(from));
		for (cep = *bucket_of(CEP_BY_ID, from); cep; cep = cep->index.next[CEP_BY_ID])
			if (cep->index.hash[CEP_BY_ID] >= from &&
			    (!next || cep->index.hash[CEP_BY_ID] < next->index.hash[CEP_BY_ID]))
				next = cep;
		if (next)
			*cursor = cep_get(next)->index.hash[CEP_BY_ID] + 1ULL;
		spin_unlock_irq(lock_of(from));
	}
	return next;
}
