// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A CEP's birth and death. */
#include <linux/poll.h>
#include <linux/sched/mm.h>

#include "cep.h"
#include "protocol/ip.h"

static struct kmem_cache *cep_cache;

int cep_objects_init(void)
{
	cep_cache = kmem_cache_create("ib_cep", sizeof(struct cep), 0, 0, NULL);
	return cep_cache ? 0 : -ENOMEM;
}

void cep_objects_exit(void)
{
	kmem_cache_destroy(cep_cache);
}

/* A user's memory is charged, and so cannot come from the reserves. */
static gfp_t atomic_flags(const struct ib_cep_channel *channel)
{
	return (channel->account ? GFP_NOWAIT | __GFP_ACCOUNT : GFP_ATOMIC) | __GFP_NOWARN;
}

/* Memory that a peer's message makes a channel hold. */
void *cep_alloc_atomic(const struct ib_cep_channel *channel, size_t size)
{
	struct mem_cgroup *previous = set_active_memcg(channel->memcg);
	void *memory = kmalloc(size, atomic_flags(channel));

	set_active_memcg(previous);
	return memory;
}

/* For calls. @data goes after @room bytes that the caller fills. */
struct cep_bytes *cep_bytes_alloc(const struct cep *cep, size_t room, const void *data, size_t len)
{
	struct cep_bytes *copy = kmalloc(struct_size(copy, bytes, room + len), cep_call_gfp(cep));

	if (!copy)
		return NULL;
	copy->len = room + len;
	if (len)
		memcpy(copy->bytes + room, data, len);
	return copy;
}

struct cep *cep_alloc(struct ib_cep_channel *channel, bool atomic)
{
	gfp_t gfp = atomic ? atomic_flags(channel) : channel->account ? GFP_KERNEL_ACCOUNT :
		    channel->flags & IB_CEP_CHANNEL_RECLAIM ? GFP_NOIO : GFP_KERNEL;
	int err = cep_channel_charge(channel);
	struct mem_cgroup *previous;
	struct cep *cep;

	if (err)
		return ERR_PTR(err);
	previous = set_active_memcg(channel->memcg);
	cep = kmem_cache_zalloc(cep_cache, gfp);
	set_active_memcg(previous);
	if (!cep) {
		cep_channel_uncharge(channel);
		return ERR_PTR(-ENOMEM);
	}

	cep->channel = channel;
	cep->conn.ib_cm = channel->flags & IB_CEP_CHANNEL_IB_CM;
	spin_lock_init(&cep->lock);
	refcount_set(&cep->refs, 1);
	timer_setup(&cep->timer, cep_timer_fired, 0);
	INIT_WORK(&cep->expiry, cep_expiry_work);
	INIT_LIST_HEAD(&cep->ticket);
	INIT_LIST_HEAD(&cep->ready);
	return cep;
}

void cep_free(struct cep *cep)
{
	if (cep->left_peer)
		cep_peer_drop(cep->peer);
	else
		cep_peer_put(cep->peer);
	cep_peer_put(cep->alternate_peer);
	kfree(cep->outgoing);
	kfree(cep->discriminator);
	cep_channel_uncharge(cep->channel);
	kmem_cache_free(cep_cache, cep);
}

/* Takes the binding's destination, and leaves the old one there for the caller to put. */
void cep_bind(struct cep *cep, struct cep_binding *binding)
{
	binding->peer = xchg(&cep->peer, binding->peer);
	cep->pkey_index = binding->pkey_index;
	cep->remote_cm_qpn = CEP_CM_QPN;
	cep->outbound_lid = 0;
	cep->heard_on_alternate = false;
}

void cep_bind_as_alternate(struct cep *cep, struct cep_binding *binding)
{
	binding->peer = xchg(&cep->alternate_peer, binding->peer);
	cep->alternate_pkey_index = binding->pkey_index;
	cep->reloading = cep->conn.state == CEP_STATE_LAP_SENT ||
			 cep->conn.state == CEP_STATE_LAP_RCVD;
	cep->heard_on_alternate = false;
}

/* Whether the kernel writes and strips the IP header of this CEP's requests. */
bool cep_uses_ip(const struct cep *cep)
{
	return !cep->conn.ib_cm && cep_service_is_ip(cep->conn.service_id);
}

/**
 * ib_cep_create() - make an idle CEP
 * @channel: where its events go
 * @context: becomes &ib_cep.context
 *
 * Return: the CEP, or ERR_PTR() of -ENOMEM or -EDQUOT.
 */
struct ib_cep *ib_cep_create(struct ib_cep_channel *channel, void *context)
{
	struct cep *cep = cep_alloc(channel, false);

	if (IS_ERR(cep))
		return ERR_CAST(cep);
	cep->public.context = context;
	return &cep->public;
}
EXPORT_SYMBOL(ib_cep_create);

/**
 * ib_cep_destroy() - end a CEP, in any state
 * @id: the CEP
 *
 * Waits for a running callback of this CEP, unless called from it, and for the
 * first callbacks of a listener's requests. Afterwards none runs, and queued
 * events are gone. It never waits for the wire or the adapter: the peer is told
 * in the background, with retries.
 *
 * So two callbacks must not destroy each other's CEPs. And a listener's context
 * is in use until this returns: a request's first callback may follow even the
 * listener's final event.
 */
void ib_cep_destroy(struct ib_cep *id)
{
	struct cep *cep = to_cep(id);
	unsigned long flags;

	might_sleep();
	spin_lock_irqsave(&cep->lock, flags);
	cep->destroyed = true;
	cep->awaited = cep->caller && cep->caller != current;
	cep_events_drop(cep);
	if (cep_allows(&cep->conn, CEP_IN_DESTROY))
		cep_input(cep, CEP_IN_DESTROY);
	else
		cep_index_update(cep);
	cep_unready(cep);
	if (!cep->channel->handler)
		cep_wake_readers(cep, EPOLLPRI);
	if (cep->conn.state != CEP_STATE_IDLE && !cep_orphan_adopt(cep))
		cep_input(cep, CEP_IN_DEVICE_GONE);
	spin_unlock_irqrestore(&cep->lock, flags);

	cep_wait_for_callbacks(cep);
	if (cep->peer)
		cep_peer_unuse(cep->peer);
	cep->left_peer = true;
	cep_put(cep);
}
EXPORT_SYMBOL(ib_cep_destroy);
