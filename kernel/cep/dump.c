// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Listing CEPs and ports for operators. */
#include "account.h"
#include "describe.h"
#include "index.h"
#include "listener.h"
#include "port/gid.h"

static bool lacks_neighbour(const struct cep_next_hop *hop)
{
	return !READ_ONCE(hop->known) || READ_ONCE(hop->unconfirmed);
}

static u32 entry_flags(const struct cep *cep)
{
	const struct cep_conn *conn = &cep->conn;
	bool waits = cep_outstanding(conn->state) || cep_may_resend(conn, CEP_MSG_MRA);

	return (cep->channel->account ? 0 : CEP_ENTRY_KERNEL) |
	       (cep->channel->flags & IB_CEP_CHANNEL_IB_CM ? CEP_ENTRY_IB_CM : 0) |
	       (cep->destroyed ? CEP_ENTRY_ORPHAN : 0) |
	       (conn->terms.passive ? CEP_ENTRY_PASSIVE : 0) |
	       (conn->wait.queued ? CEP_ENTRY_PACED : 0) |
	       (waits && conn->wait.delayed ? CEP_ENTRY_DELAYED : 0) |
	       (cep->unseen ? CEP_ENTRY_UNSEEN : 0) |
	       (waits && lacks_neighbour(&cep->addr.dest->hop) ? CEP_ENTRY_NO_NEIGHBOUR : 0);
}

static void describe_wait(const struct cep_conn *conn, struct cep_entry *entry)
{
	static const u8 answers[CEP_MSG_CLASS_PORT_INFO] = {
		[CEP_MSG_REQ] = CEP_MSG_REP,
		[CEP_MSG_REP] = CEP_MSG_RTU,
		[CEP_MSG_DREQ] = CEP_MSG_DREP,
		[CEP_MSG_SIDR_REQ] = CEP_MSG_SIDR_REP,
		[CEP_MSG_LAP] = CEP_MSG_APR,
	};
	u64 now = cep_now();

	entry->awaited = answers[cep_outstanding(conn->state)];
	if (entry->awaited) {
		entry->tries = conn->wait.tries;
		entry->max_tries = conn->terms.cm_retries + 1;
	}
	if (cep_allows(conn, CEP_IN_TIMER)) {
		entry->waited_us = now - conn->wait.started;
		entry->remaining_us = max(conn->wait.deadline, now) - now;
	}
}

static void describe_entry(struct cep *cep, struct cep_entry *entry)
{
	const struct ib_cep_channel *channel = cep->channel;
	const struct cep_conn *conn = &cep->conn;

	memset(entry, 0, sizeof(*entry));
	entry->size = sizeof(*entry);
	entry->flags = entry_flags(cep);
	cep_describe_ends(cep, &entry->local, &entry->remote);
	entry->service_id = conn->service_id;
	entry->local_id = conn->local_id;
	entry->remote_id = conn->terms.remote_id;
	entry->local_qpn = conn->terms.local_qpn;
	entry->remote_qpn = conn->terms.remote_qpn;
	entry->uid = from_kuid_munged(current_user_ns(), cep_channel_uid(channel));
	entry->pid = pid_vnr(channel->pid);
	entry->state = conn->state;
	entry->transport = conn->terms.transport;
	describe_wait(conn, entry);
	if (conn->state == CEP_STATE_LISTEN) {
		entry->backlog = cep->held.listener->backlog.limit;
		entry->pending = atomic_read(&cep->held.listener->backlog.pending);
		if (cep->held.listener->flags & CEP_LISTEN_SIDR)
			entry->flags |= CEP_ENTRY_SIDR;
	}
	strscpy(entry->owner, channel->name, sizeof(entry->owner));
	if (channel->name_owner && !cep->destroyed && !cep->unseen && !cep->delivery.first)
		channel->name_owner(&cep->public, entry->owner, sizeof(entry->owner));
}

static bool may_see(const struct ib_cep_channel *viewer, bool all_users, const struct cep *cep)
{
	const struct ib_cep_channel *owner = cep->channel;

	return (all_users || cep_channels_share_owner(viewer, owner)) &&
	       (!viewer->net || net_eq(viewer->net, &init_net) ||
		viewer->net_cookie == owner->net_cookie);
}

/**
 * ib_cep_next_entry() - list the CEPs that are not idle
 * @channel: the viewer, which outside the initial namespace sees only its own
 * @all_users: false to see only the viewer's owner's
 * @cursor: zero at first
 * @entry: receives the next
 *
 * Return: 0, or -ENOENT at the end.
 */
int ib_cep_next_entry(struct ib_cep_channel *channel, bool all_users, u64 *cursor,
		      struct cep_entry *entry)
{
	bool found = false;
	struct cep *cep;

	while (!found && (cep = cep_find_next(cursor))) {
		spin_lock_irq(&cep->lock);
		found = cep->conn.state != CEP_STATE_IDLE && may_see(channel, all_users, cep);
		if (found)
			describe_entry(cep, entry);
		spin_unlock_irq(&cep->lock);
		cep_put(cep);
	}
	return found ? 0 : -ENOENT;
}
EXPORT_SYMBOL(ib_cep_next_entry);

static void describe_port(const struct cep_port *port, struct cep_port_info *info)
{
	const struct ib_gid_attr *attr = rdma_get_gid_attr(port->device, port->num, 0);
	enum ib_port_state state = IB_PORT_DOWN;

	ib_get_cached_port_state(port->device, port->num, &state);
	*info = (struct cep_port_info){
		.size = sizeof(*info),
		.device = port->device_id,
		.node_guid = port->adapter.guid,
		.status = READ_ONCE(port->status),
		.lid = READ_ONCE(port->attr.lid),
		.destinations = READ_ONCE(port->dests.count),
		.address_handles = atomic_read(&port->ahs.live),
		.sends_in_flight = READ_ONCE(port->mads.posted),
		.port = port->num,
		.link = port->opa ? CEP_LINK_OPA : !port->roce ? CEP_LINK_INFINIBAND :
			rdma_protocol_roce_udp_encap(port->device, port->num) ? CEP_LINK_ROCE_V2 :
										CEP_LINK_ROCE_V1,
		.active = state == IB_PORT_ACTIVE,
		.lmc = READ_ONCE(port->attr.lmc),
	};
	/* Not dev_name(), whose memory a rename frees. */
	strscpy(info->name, port->device->name, sizeof(info->name));
	if (!IS_ERR(attr)) {
		info->mtu = cep_mtu_bytes(cep_port_mtu(port, attr));
		rdma_put_gid_attr(attr);
	}
}

/**
 * ib_cep_next_port() - list the ports that need a CM
 * @channel: the viewer, which sees the devices of its namespace
 * @cursor: zero at first
 * @info: receives the next
 *
 * Return: 0, or -ENOENT at the end.
 */
int ib_cep_next_port(struct ib_cep_channel *channel, u64 *cursor, struct cep_port_info *info)
{
	struct cep_port *port;
	unsigned long index;
	int err = -ENOENT;

	rcu_read_lock();
	xa_for_each_start(&cep_ports, index, port, *cursor) {
		if (channel->net && !rdma_dev_access_netns(port->device, channel->net))
			continue;
		describe_port(port, info);
		*cursor = index + 1;
		err = 0;
		break;
	}
	rcu_read_unlock();
	return err;
}
EXPORT_SYMBOL(ib_cep_next_port);
