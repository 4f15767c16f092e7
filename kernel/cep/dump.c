// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What operators read: CEPs, ports and failures. */
#include "describe.h"
#include "history.h"
#include "index.h"
#include "listen_table.h"
#include "port/gid.h"
#include "port/sa.h"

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
	if (!cep_allows(conn, CEP_IN_TIMER))
		return;
	entry->waited_us = now - conn->wait.started;
	if (conn->wait.timer)
		entry->remaining_us = max(conn->wait.deadline, now) - now;
}

static void describe_listener(const struct cep_listener *listener, struct cep_entry *entry)
{
	entry->backlog = listener->whole_device ? 0 : listener->backlog.limit;
	entry->pending = atomic_read(&listener->backlog.pending) +
			 atomic_read(&listener->backlog.handed_on);
	if (listener->flags & CEP_LISTEN_SIDR)
		entry->flags |= CEP_ENTRY_SIDR;
}

static void describe_entry(struct cep *cep, const struct cep_owner *owner,
			   struct cep_entry_details *details)
{
	const struct cep_conn *conn = &cep->conn;
	struct cep_entry *entry = &details->entry;

	memset(details, 0, sizeof(*details));
	entry->size = sizeof(*entry);
	entry->flags = cep_describe_flags(cep, owner, conn->state, &conn->wait);
	cep_describe_ends(cep, &entry->local, &entry->remote);
	entry->service_id = conn->service_id;
	entry->local_id = conn->local_id;
	entry->remote_id = conn->terms.remote_id;
	entry->local_qpn = conn->terms.local_qpn;
	entry->remote_qpn = conn->terms.remote_qpn;
	entry->uid = from_kuid_munged(current_user_ns(), owner->uid);
	entry->pid = pid_vnr(owner->pid);
	entry->state = conn->state;
	entry->transport = conn->terms.transport;
	describe_wait(conn, entry);
	if (conn->state == CEP_STATE_LISTEN)
		describe_listener(cep->held.listener, entry);
	cep_describe_owner(cep, owner, entry->owner, sizeof(entry->owner));

	details->age_us = cep_now() - cep->born;
	details->keepalive_us = cep->keepalive_us;
	if (cep->addr.dest)
		details->mtu = cep_mtu_bytes(conn->terms.mtu ?: conn->path_mtu);
	strscpy(details->label, owner->label, sizeof(details->label));
}

/**
 * ib_cep_next_entry_details() - list the CEPs that are not idle
 * @channel: the viewer, which outside the initial namespace sees only its own
 * @all_users: false to see only the viewer's owner's
 * @cursor: zero at first
 * @details: receives the next
 *
 * Return: 0, or -ENOENT at the end.
 */
int ib_cep_next_entry_details(struct ib_cep_channel *channel, bool all_users, u64 *cursor,
			      struct cep_entry_details *details)
{
	const struct cep_owner *owner;
	bool found = false;
	struct cep *cep;

	while (!found && (cep = cep_find_next(cursor))) {
		spin_lock_irq(&cep->lock);
		owner = cep_owner_of(cep);
		found = cep->conn.state != CEP_STATE_IDLE &&
			cep_is_visible(cep, owner, channel, all_users);
		if (found)
			describe_entry(cep, owner, details);
		spin_unlock_irq(&cep->lock);
		cep_put(cep);
	}
	return found ? 0 : -ENOENT;
}
EXPORT_SYMBOL(ib_cep_next_entry_details);

/**
 * ib_cep_next_entry() - ib_cep_next_entry_details(), without the details
 * @channel: the viewer
 * @all_users: false to see only the viewer's owner's
 * @cursor: zero at first
 * @entry: receives the next
 *
 * Return: 0, or -ENOENT at the end.
 */
int ib_cep_next_entry(struct ib_cep_channel *channel, bool all_users, u64 *cursor,
		      struct cep_entry *entry)
{
	struct cep_entry_details details;
	int err = ib_cep_next_entry_details(channel, all_users, cursor, &details);

	if (!err)
		*entry = details.entry;
	return err;
}
EXPORT_SYMBOL(ib_cep_next_entry);

/**
 * ib_cep_next_failure() - read the history of failed connects and broken connections
 * @channel: the viewer, which outside the initial namespace sees only its own
 * @all_users: false to see only the viewer's user's
 * @cursor: zero at first
 * @failure: receives the next
 *
 * Return: 0, or -ENOENT if there is none for now.
 */
int ib_cep_next_failure(struct ib_cep_channel *channel, bool all_users, u64 *cursor,
			struct cep_failure *failure)
{
	cond_resched();
	return cep_history_next(&channel->owner, all_users, cursor, failure);
}
EXPORT_SYMBOL(ib_cep_next_failure);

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
		.destinations = max_t(int, READ_ONCE(port->dests.count) -
					   READ_ONCE(port->dests.nr_lingering), 0),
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
 * ib_cep_next_port_details() - list the ports that need a CM
 * @channel: the viewer, which sees the devices of its namespace
 * @cursor: zero at first
 * @details: receives the next
 *
 * Return: 0, or -ENOENT at the end.
 */
int ib_cep_next_port_details(struct ib_cep_channel *channel, u64 *cursor,
			     struct cep_port_details *details)
{
	struct cep_port *port;
	unsigned long index;
	int err = -ENOENT;

	rcu_read_lock();
	xa_for_each_start(&cep_ports, index, port, *cursor) {
		if (channel->net && !rdma_dev_access_netns(port->device, channel->net))
			continue;
		describe_port(port, &details->info);
		details->address_handles_made = atomic64_read(&port->ahs.made);
		cep_sa_describe(port, details);
		*cursor = index + 1;
		err = 0;
		break;
	}
	rcu_read_unlock();
	return err;
}
EXPORT_SYMBOL(ib_cep_next_port_details);

/**
 * ib_cep_next_port() - ib_cep_next_port_details(), without the details
 * @channel: the viewer
 * @cursor: zero at first
 * @info: receives the next
 *
 * Return: 0, or -ENOENT at the end.
 */
int ib_cep_next_port(struct ib_cep_channel *channel, u64 *cursor, struct cep_port_info *info)
{
	struct cep_port_details details;
	int err = ib_cep_next_port_details(channel, cursor, &details);

	if (!err)
		*info = details.info;
	return err;
}
EXPORT_SYMBOL(ib_cep_next_port);
