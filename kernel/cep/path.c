// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Paths that the caller supplies: the primary, the alternate, and moving between them. */
#include "api.h"
#include "describe.h"
#include "object.h"
#include "port/ip_route.h"
#include "port/resolve.h"
#include "protocol/ip.h"

static int check_param(const struct cep_path_param *param)
{
	if (param->flags || param->reserved)
		return -EOPNOTSUPP;
	if (param->remote_cm_qpn > CEP_QPN_MAX ||
	    (param->inbound_lid | param->outbound_lid) > CEP_LID_PERMISSIVE)
		return -EINVAL;
	return 0;
}

static int set_primary(struct cep *cep, const struct cep_path_param *param,
		       struct cep_binding *binding)
{
	int err = cep_check_start(cep, CEP_IN_RESOLVE);

	if (err)
		return err;
	if (!cep_obeys(&cep->conn, UNCHECKED) && cep_service_is_ip(param->service_id)) {
		if (!binding->dest->port->roce)
			return -EAFNOSUPPORT;
		cep->addr.source_port = cep_ip_pick_port(cep->channel->net);
	}
	cep_adopt_path(cep, binding);
	cep->conn.service_id = param->service_id;
	cep->conn.inbound_lid = param->inbound_lid;
	if (param->outbound_lid != CEP_LID_PERMISSIVE)
		cep->addr.outbound_lid = param->outbound_lid;
	cep->addr.remote_cm_qpn = param->remote_cm_qpn ?: CEP_CM_QPN;
	return 0;
}

/**
 * ib_cep_set_path() - give a CEP a path, instead of resolving one
 * @id: an idle CEP
 * @param: the path and the service
 * @sgid_attr: the local GID's entry; NULL to look it up. Not consumed.
 *
 * No event follows.
 *
 * Return: 0, -EBADFD, -ENODEV, -EADDRNOTAVAIL, -EAFNOSUPPORT, -EINVAL, -EOPNOTSUPP
 * or -ENOMEM.
 */
int ib_cep_set_path(struct ib_cep *id, const struct cep_path_param *param,
		    const struct ib_gid_attr *sgid_attr)
{
	struct cep_binding binding = {};
	struct cep *cep = to_cep(id);
	int err;

	rcu_read_lock();
	err = check_param(param) ?: cep_bind_path(&binding, cep->channel->net, &param->path,
						  sgid_attr, cep_obeys(&cep->conn, UNCHECKED));
	if (!err) {
		cep_dest_prepare(binding.dest);
		spin_lock_irq(&cep->lock);
		err = set_primary(cep, param, &binding);
		spin_unlock_irq(&cep->lock);
	}
	rcu_read_unlock();
	cep_dest_put(binding.dest);
	return err;
}
EXPORT_SYMBOL(ib_cep_set_path);

static int set_alternate(struct cep *cep, struct cep_transition *trans, struct cep_path path,
			 struct cep_binding *binding)
{
	struct cep_conn *conn = &cep->conn;
	bool lap = conn->state == CEP_STATE_ESTABLISHED;
	int err = cep_check_start(cep, CEP_IN_ALTERNATE);

	if (err)
		return err;
	/* The event for each LAP's APR must find room, so the last one's must have been taken. */
	if (lap && !cep_event_has_room(cep))
		return -EBADFD;
	if (!lap && !cep->addr.has_path)
		return -EDESTADDRREQ;
	if (cep->addr.dest->port->roce && !cep_obeys(conn, UNCHECKED))
		return -EOPNOTSUPP;
	if ((!lap && trans->keep) || (path.pkey && (path.pkey ^ conn->pkey) & 0x7fff) ||
	    (path.device && path.device != cep->addr.dest->port->device_id))
		return -EINVAL;

	path.device = cep->addr.dest->port->device_id;
	path.pkey = conn->pkey;
	err = cep_reserve_alternate(cep) ?:
	      cep_bind_path(binding, cep->channel->net, &path, NULL, cep_obeys(conn, UNCHECKED));
	if (err)
		return err;
	trans->step.alternate = &binding->route;
	cep->addr.heard_on_alternate = false;
	err = cep_run(cep, trans);
	if (!err)
		cep_bind_as_alternate(cep, binding);
	return err;
}

/**
 * ib_cep_set_alternate() - offer an alternate path, on InfiniBand
 * @id: a CEP that has its path, or the active side of a connection with no alternate
 * @param: the path, on the same device and partition as the primary
 * @data: private data, once connected
 * @len: its length
 *
 * Before connecting, the path goes into the request. Afterwards a LAP takes it
 * to the peer, and %CEP_EVENT_ALTERNATE_REPLY follows.
 *
 * Return: 0, -EDESTADDRREQ, -EMSGSIZE, -EOPNOTSUPP if the connection cannot have
 * one, or as for ib_cep_set_path().
 */
int ib_cep_set_alternate(struct ib_cep *id, const struct cep_path_param *param,
			 const void *data, size_t len)
{
	struct cep_transition trans = { .step.input = CEP_IN_ALTERNATE };
	struct cep_binding binding = {};
	struct cep *cep = to_cep(id);
	int err = check_param(param) ?: cep_keep(cep, &trans, CEP_MSG_LAP, data, len);

	if (err)
		return err;
	rcu_read_lock();
	spin_lock_irq(&cep->lock);
	err = set_alternate(cep, &trans, param->path, &binding);
	spin_unlock_irq(&cep->lock);
	rcu_read_unlock();
	cep_dest_put(binding.dest);
	kfree(trans.keep);
	return err;
}
EXPORT_SYMBOL(ib_cep_set_alternate);

/**
 * ib_cep_migrated() - report that the QP has moved to its alternate path
 * @id: a connected CEP with an alternate path
 * @old_path: receives the path left behind; may be NULL
 *
 * The CM's own messages follow the QP. Nothing is sent, and no event follows.
 *
 * Return: 0 or -EBADFD.
 */
int ib_cep_migrated(struct ib_cep *id, struct cep_path *old_path)
{
	struct cep_binding binding = {};
	struct cep *cep = to_cep(id);
	struct cep_path old = {};
	unsigned long flags;
	int err;

	spin_lock_irqsave(&cep->lock, flags);
	if (cep->addr.dest)
		cep_describe_path(cep, false, &old);
	err = cep_input(cep, CEP_IN_MIGRATED);
	if (!err) {
		binding.dest = cep->addr.alternate_dest;
		binding.pkey_index = cep->addr.alternate_pkey_index;
		cep_bind(cep, &binding);
		WRITE_ONCE(cep->addr.alternate_dest, binding.dest);
	}
	spin_unlock_irqrestore(&cep->lock, flags);
	if (!err && old_path)
		*old_path = old;
	return err;
}
EXPORT_SYMBOL(ib_cep_migrated);

/**
 * ib_cep_migrated_reload() - report a migration, and offer the old path as the alternate
 * @id: the active side of a connection with an alternate path
 * @data: private data for the LAP
 * @len: its length
 *
 * Return: as for ib_cep_migrated(), then as for ib_cep_set_alternate(). If the
 * LAP fails, the migration still stands.
 */
int ib_cep_migrated_reload(struct ib_cep *id, const void *data, size_t len)
{
	struct cep_path_param param = {};

	if (len > CEP_LAP_DATA_MAX)
		return -EMSGSIZE;
	if (to_cep(id)->conn.terms.passive)
		return -EBADFD;
	return ib_cep_migrated(id, &param.path) ?: ib_cep_set_alternate(id, &param, data, len);
}
EXPORT_SYMBOL(ib_cep_migrated_reload);
