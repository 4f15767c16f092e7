// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Ending a connection on an operator's word. */
#include "describe.h"
#include "engine.h"
#include "index.h"

/**
 * ib_cep_kill() - end a connection, whoever owns it
 * @channel: the viewer, as for ib_cep_next_entry()
 * @all_users: false to reach only the viewer's owner's
 * @kill: the connection's IDs
 *
 * Return: 0, -ENOENT, -EBADFD if the CEP is not established, or -EOPNOTSUPP.
 */
int ib_cep_kill(struct ib_cep_channel *channel, bool all_users, const struct cep_kill *kill)
{
	int err = -ENOENT;
	struct cep *cep;

	if (kill->flags)
		return -EOPNOTSUPP;
	cep = cep_find_by_id(kill->local_id);
	if (!cep)
		return err;

	spin_lock_irq(&cep->lock);
	if (cep->conn.local_id == kill->local_id && cep->conn.terms.remote_id == kill->remote_id &&
	    cep_is_visible(cep, cep_owner_of(cep), channel, all_users))
		err = cep_input(cep, CEP_IN_KILL);
	spin_unlock_irq(&cep->lock);
	cep_put(cep);
	return err;
}
EXPORT_SYMBOL(ib_cep_kill);
