// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Paths that the caller supplies: the primary, the alternate, and moving between them. */
#include <net/ip.h>

#include "cep.h"
#include "protocol/ip.h"

#define PICKED_PORTS_MIN	1024	/* fewer are not worth keeping apart */

/*
 * rdma_cm picks from ip_local_port_range, and learns that a native listener has the port only
 * when it is too late to pick again. So keep above that range, or else below it.
 */
u16 cep_pick_ip_port(struct net *net)
{
	int first = max(PROT_SOCK, READ_ONCE(net->ipv4.sysctl_ip_prot_sock)), last = U16_MAX;
	int low, high;

	inet_get_local_port_range(net, &low, &high);
	if (last - high >= PICKED_PORTS_MIN)
		first = high + 1;
	else if (low - first >= PICKED_PORTS_MIN)
		last = low - 1;
	return first + get_random_u32() % (last - first + 1);
}

/* As cep_bind(), for the path that a locked CEP will connect by. */
void cep_adopt_path(struct cep *cep, struct cep_binding *binding)
{
	struct cep_conn *conn = &cep->conn;

	conn->terms = (struct cep_terms){};
	conn->path = binding->route;
	conn->pkey = binding->pkey;
	conn->path_mtu = binding->mtu;
	conn->inbound_lid = 0;
	conn->has_alternate = false;
	cep->dialable = true;
	cep_bind(cep, binding);
}

/**
 * ib_cep_path_from_rec() - convert a path record
 * @path: receives the path, with no device or port chosen
 * @rec: as the subnet administrator or rdma_cm gave it
 */
void ib_cep_path_from_rec(struct cep_path *path, const struct sa_path_rec *rec)
{
	struct sa_path_rec *record = (struct sa_path_rec *)rec;

	*path = (struct cep_path){
		.packet_life_us = cep_code_to_us(min_t(u8, rec->packet_life_time,
						       CEP_TIME_CODE_MAX)),
		.slid = be32_to_cpu(sa_path_get_slid(record)),
		.dlid = be32_to_cpu(sa_path_get_dlid(record)),
		.flow_label = be32_to_cpu(rec->flow_label) & CEP_FLOW_LABEL_MAX,
		.pkey = be16_to_cpu(rec->pkey),
		.mtu = cep_mtu_bytes(min_t(u8, rec->mtu, CEP_MTU_MAX)),
		.sl = rec->sl & CEP_SL_MAX,
		.traffic_class = rec->traffic_class,
		.hop_limit = rec->hop_limit,
		.rate = rec->rate,
	};
	memcpy(path->sgid, rec->sgid.raw, sizeof(path->sgid));
	memcpy(path->dgid, rec->dgid.raw, sizeof(path->dgid));
	if (sa_path_is_roce(record)) {
		path->link = rec->rec_type == SA_PATH_REC_TYPE_ROCE_V2 ? CEP_LINK_ROCE_V2 :
									 CEP_LINK_ROCE_V1;
		memcpy(path->out_dmac, rec->roce.dmac, sizeof(path->out_dmac));
	}
}
EXPORT_SYMBOL(ib_cep_path_from_rec);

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
	if (!cep->conn.ib_cm && cep_service_is_ip(param->service_id)) {
		if (!binding->peer->port->roce)
			return -EAFNOSUPPORT;
		cep->source_port = cep_pick_ip_port(cep->channel->net);
	}
	cep_adopt_path(cep, binding);
	cep->conn.service_id = param->service_id;
	cep->conn.inbound_lid = param->inbound_lid;
	cep->outbound_lid = param->outbound_lid == CEP_LID_PERMISSIVE ? 0 : param->outbound_lid;
	cep->remote_cm_qpn = param->remote_cm_qpn ?: CEP_CM_QPN;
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
						  sgid_attr, cep->conn.ib_cm);
	if (!err) {
		spin_lock_irq(&cep->lock);
		err = set_primary(cep, param, &binding);
		spin_unlock_irq(&cep->lock);
	}
	rcu_read_unlock();
	cep_peer_put(binding.peer);
	return err;
}
EXPORT_SYMBOL(ib_cep_set_path);

static int set_alternate(struct cep *cep, struct cep_job *job, struct cep_path path,
			 struct cep_binding *binding)
{
	struct cep_conn *conn = &cep->conn;
	bool propose = conn->state == CEP_STATE_ESTABLISHED;
	int err = cep_check_start(cep, CEP_IN_ALTERNATE);

	if (err)
		return err;
	/* The reply to each proposal must find room, so the last one's must have been taken. */
	if (propose && cep->nr_notices >= CEP_NOTICES - CEP_NOTICES_RESERVED)
		return -EBADFD;
	if (!propose && !cep->dialable)
		return -EDESTADDRREQ;
	if (cep->peer->port->roce && !conn->ib_cm)
		return -EOPNOTSUPP;
	if ((!propose && job->keep) || (path.pkey && (path.pkey ^ conn->pkey) & 0x7fff) ||
	    (path.device && path.device != cep->peer->port->device_id))
		return -EINVAL;

	path.device = cep->peer->port->device_id;
	path.pkey = conn->pkey;
	err = cep_bind_path(binding, cep->channel->net, &path, NULL, conn->ib_cm);
	if (err)
		return err;
	job->step.alternate = &binding->route;
	cep->heard_on_alternate = false;
	err = cep_run(cep, job);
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
 * Before connecting, the path goes into the request. Afterwards it is proposed
 * to the peer, and %CEP_EVENT_ALTERNATE_REPLY follows.
 *
 * Return: 0, -EDESTADDRREQ, -EMSGSIZE, -EOPNOTSUPP if the connection cannot have
 * one, or as for ib_cep_set_path().
 */
int ib_cep_set_alternate(struct ib_cep *id, const struct cep_path_param *param,
			 const void *data, size_t len)
{
	struct cep_job job = { .step.input = CEP_IN_ALTERNATE };
	struct cep_binding binding = {};
	struct cep *cep = to_cep(id);
	int err = check_param(param) ?: cep_keep(cep, &job, CEP_MSG_LAP, data, len);

	if (err)
		return err;
	rcu_read_lock();
	spin_lock_irq(&cep->lock);
	err = set_alternate(cep, &job, param->path, &binding);
	spin_unlock_irq(&cep->lock);
	rcu_read_unlock();
	cep_peer_put(binding.peer);
	kfree(job.keep);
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
	if (cep->peer)
		cep_describe_path(cep, false, &old);
	err = cep_input(cep, CEP_IN_MIGRATED);
	if (!err) {
		binding.peer = xchg(&cep->alternate_peer, NULL);
		binding.pkey_index = cep->alternate_pkey_index;
		cep_bind(cep, &binding);
	}
	spin_unlock_irqrestore(&cep->lock, flags);
	cep_peer_put(binding.peer);
	if (!err && old_path)
		*old_path = old;
	return err;
}
EXPORT_SYMBOL(ib_cep_migrated);

/**
 * ib_cep_migrated_reload() - report a migration, and propose the old path as the alternate
 * @id: the active side of a connection with an alternate path
 * @data: private data for the proposal
 * @len: its length
 *
 * Return: as for ib_cep_migrated(), then as for ib_cep_set_alternate(). If the
 * proposal fails, the migration still stands.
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
