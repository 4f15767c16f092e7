// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/jhash.h>
#include <rdma/restrack.h>

#include "cep.h"
#include "port/ip_route.h"
#include "qp_owner.h"

#define KERNEL_QP	1

/* Tells apart the QPs that have had one number. Zero if there is no such QP. */
u32 cep_qp_identity(struct ib_cep *id, u32 qpn)
{
	struct rdma_restrack_entry *entry = ERR_PTR(-ENODEV);
	struct cep *cep = to_cep(id);
	struct cep_dest *dest;
	u32 identity = 0;

	/* The kernel's callers may be in an interrupt, where the look-up is not allowed. */
	if (!cep->channel->account)
		return KERNEL_QP;
	rcu_read_lock();
	dest = READ_ONCE(cep->addr.dest);
	if (dest && !READ_ONCE(dest->port->closing))
		entry = rdma_restrack_get_byid(dest->port->device, RDMA_RESTRACK_QP, qpn);
	if (!IS_ERR(entry)) {
		identity = entry->user && entry->task ?
			   jhash_2words((unsigned long)entry, entry->task->start_time,
					cep_hash_seed) | 2 : KERNEL_QP;
		rdma_restrack_put(entry);
	}
	rcu_read_unlock();
	return identity;
}

/* The QP is looked at once and not held, so that the CM can never delay its destruction. */
bool cep_caller_owns_qp(struct ib_device *device, u32 qpn)
{
	struct rdma_restrack_entry *entry = rdma_restrack_get_byid(device, RDMA_RESTRACK_QP, qpn);
	bool own;

	if (IS_ERR(entry))
		return false;
	own = entry->user && entry->task &&
	      uid_eq(task_cred_xxx(entry->task, euid), current_euid());
	rdma_restrack_put(entry);
	return own;
}

/* On every port that a listener at @local covers. */
bool cep_caller_owns_qp_at(struct net *net, const struct cep_addr *local, u32 qpn)
{
	struct cep_gid_query query = {
		.gid = local->gid,
		.net_cookie = cep_net_cookie(net),
		.ifindex = local->scope_id,
	};
	bool own = true, addressed = false, own_there = true;
	struct cep_port *port;
	unsigned long index;

	rcu_read_lock();
	cep_for_each_served_port(index, port) {
		bool own_here;

		if (!cep_port_usable(port, net, local->device, local->port))
			continue;
		own_here = cep_caller_owns_qp(port->device, qpn);
		own &= own_here;
		if (cep_gid_is_set(local->gid) && cep_port_has_address(port, &query, local->family)) {
			addressed = true;
			own_there &= own_here;
		}
	}
	rcu_read_unlock();
	return addressed ? own_there : own;
}
