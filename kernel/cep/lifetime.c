// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/poll.h>
#include <linux/wait_bit.h>

#include "account.h"
#include "backlog.h"
#include "dispatch.h"
#include "engine.h"
#include "index.h"
#include "lifetime.h"

static bool evict_orphan(struct cep_account *account)
{
	struct cep *cep = cep_orphan_take_oldest(account);

	if (cep)
		cep_feed(cep, CEP_IN_DEVICE_GONE);
	cep_put(cep);
	return cep;
}

/* Call with no CEP locked. */
struct cep *cep_create(struct ib_cep_channel *channel, bool atomic)
{
	bool allowed = cep_channel_charge(channel) || evict_orphan(channel->account) ||
		       channel->unlimited;
	struct cep *cep = allowed ? cep_alloc(channel, atomic) : NULL;

	if (!cep) {
		cep_channel_uncharge(channel);
		return ERR_PTR(allowed ? -ENOMEM : -EDQUOT);
	}
	cep->channel = channel;
	cep->conn.rules = channel->flags & IB_CEP_CHANNEL_IB_CM ? CEP_RULES_IB_CM : 0;
	spin_lock_init(&cep->lock);
	refcount_set(&cep->refs, 1);
	INIT_LIST_HEAD(&cep->held.node);
	INIT_LIST_HEAD(&cep->delivery.node);
	cep_engine_attach(cep);
	return cep;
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
	struct cep *cep = cep_create(channel, false);

	if (IS_ERR(cep))
		return ERR_CAST(cep);
	cep->public.context = context;
	return &cep->public;
}
EXPORT_SYMBOL(ib_cep_create);

/* Not for those that have yet to start: they may be queued behind the caller. */
static void wait_for_callbacks(struct cep *cep)
{
	struct cep_delivery *delivery = &cep->delivery;
	atomic_t *first = &delivery->first_callbacks;

	if (READ_ONCE(delivery->caller) != current)
		wait_var_event(&delivery->caller, !READ_ONCE(delivery->caller));
	if (atomic_read(first)) {
		int own = cep_in_first_callback_of(cep);

		wait_var_event(first, atomic_read(first) <= own);
	}
	/* Pairs with cep_call_back() and end_first_callback(). */
	smp_acquire__after_ctrl_dep();
}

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
	cep->delivery.awaited = cep->delivery.caller && cep->delivery.caller != current;
	cep_events_drop(cep);
	if (cep_allows(&cep->conn, CEP_IN_DESTROY))
		cep_input(cep, CEP_IN_DESTROY);
	else
		cep_index_update(cep);
	cep_unready(cep);
	if (!cep->channel->handler)
		cep_wake_readers(cep, EPOLLPRI);
	if (cep->conn.state != CEP_STATE_IDLE && !cep_orphan_add(cep))
		cep_input(cep, CEP_IN_DEVICE_GONE);
	spin_unlock_irqrestore(&cep->lock, flags);

	wait_for_callbacks(cep);
	if (cep->addr.dest)
		cep_dest_unuse(cep->addr.dest);
	cep->addr.left_dest = true;
	cep_put(cep);
}
EXPORT_SYMBOL(ib_cep_destroy);

/**
 * ib_cep_set_owner() - say whom a CEP is for, if not for its channel's owner
 * @id: the CEP; a listener's requests inherit this
 * @code: a function of the module; or NULL, in process context, for the calling process
 *
 * Operators see that name, and a process's user can list the CEP, end it and read its failures.
 * Without memory, the owner stays as it was.
 */
void ib_cep_set_owner(struct ib_cep *id, const void *code)
{
	struct cep_owner *owner = cep_owner_find(code);

	if (owner)
		cep_owner_put(xchg(&to_cep(id)->owner, owner));
}
EXPORT_SYMBOL(ib_cep_set_owner);
