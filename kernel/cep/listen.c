// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The calls that start a listener. */
#include <linux/nsproxy.h>

#include "backlog.h"
#include "engine.h"
#include "failure.h"
#include "port/ip_route.h"
#include "protocol/ip.h"

#define LISTEN_FLAGS		(CEP_LISTEN_SIDR | CEP_LISTEN_SIDR_ANSWER | CEP_LISTEN_REUSEPORT)
#define ASSIGNED_SERVICES_MASK	0xff00000000000000ULL

static int check_param(const struct cep *cep, const struct cep_listen_param *param)
{
	const struct cep_addr *local = &param->local;

	if (param->flags & ~LISTEN_FLAGS || param->reserved)
		return -EOPNOTSUPP;
	if (local->family > CEP_FAMILY_IP || param->remote.family > CEP_FAMILY_IP)
		return -EAFNOSUPPORT;
	if (param->backlog > CEP_BACKLOG_MAX || param->sidr_qpn > CEP_QPN_MAX ||
	    (param->flags & ~CEP_LISTEN_REUSEPORT) == CEP_LISTEN_SIDR_ANSWER ||
	    (cep_obeys(&cep->conn, WHOLE_DEVICE) && !local->device))
		return -EINVAL;
	if (local->family == CEP_FAMILY_IB && local->service_id != CEP_ASSIGN_SERVICE_ID &&
	    (local->service_id & ASSIGNED_SERVICES_MASK) == CEP_ASSIGN_SERVICE_ID)
		return -EINVAL;
	return 0;
}

/* Whether some port has the device, GID and LID that the listener is tied to. */
static int check_local(struct cep_listener *listener)
{
	const struct cep_gid_pattern *pattern = &listener->local_pattern;
	const struct net *net = listener->net;
	const struct cep_addr *local = &listener->local;
	struct cep_gid_query query = {
		.gid = local->gid,
		.net_cookie = cep_net_cookie(net),
		.ifindex = local->scope_id,
	};
	bool exact = (pattern->mask[0] & pattern->mask[1]) == U64_MAX;
	int err = local->device || local->port ? -ENODEV : -EADDRNOTAVAIL;
	struct cep_port *port;
	unsigned long index;

	listener->birth = atomic64_read(&cep_devices_seen);
	if (!exact && !local->device && !local->port && !local->lid)
		return 0;
	cep_for_each_served_port(index, port) {
		if (!cep_port_usable(port, net, local->device, local->port))
			continue;
		err = -EADDRNOTAVAIL;
		if (local->lid && !cep_port_has_lid(port, local->lid))
			continue;
		if (listener->whole_device)
			listener->birth = port->adder == task_tgid(current) ? port->birth : 0;
		if (!exact || cep_port_has_address(port, &query, local->family))
			return 0;
	}
	return err;
}

static void describe(struct cep_listener *listener, struct cep *cep,
		     const struct cep_listen_param *param)
{
	const struct cep_addr *local = &param->local;
	bool whole_device = cep_obeys(&cep->conn, WHOLE_DEVICE);

	listener->cep = cep;
	listener->net = cep->channel->net;
	listener->whole_device = whole_device;
	listener->local = *local;
	listener->remote = param->remote;
	listener->flags = param->flags;
	listener->sidr_qpn = param->sidr_qpn;
	listener->sidr_qkey = param->sidr_qkey;
	listener->backlog.limit = param->backlog ?: whole_device ? CEP_BACKLOG_MAX :
						      READ_ONCE(cep_settings.backlog);
	listener->service_id = local->family == CEP_FAMILY_IP ?
			       CEP_IP_STREAM_SERVICES | local->ip_port : local->service_id;
	if (!whole_device)
		listener->service_id = cep_service_for(listener->service_id,
						       param->flags & CEP_LISTEN_SIDR);
	if (cep_service_is_ip(listener->service_id))
		listener->local.family = CEP_FAMILY_IP;
	if (cep->discriminator) {
		listener->offset = cep->discriminator->offset;
		listener->len = cep->discriminator->len;
		memcpy(listener->discriminator, cep->discriminator->bytes, listener->len);
	}
	cep_listener_set_patterns(listener);
}

/* <rdma/ib_cm.h> does not say whom a listen is for. */
static u64 callers_net(void)
{
	return cep_net_cookie(current->nsproxy ? current->nsproxy->net_ns : &init_net);
}

static void stop(struct cep *cep)
{
	struct cep_listener *listener = cep->held.listener;

	cep_listener_withdraw(listener);
	cep_backlog_close(listener);
	cep->held.listener = NULL;
	cep_listener_put(listener);
}

static int start(struct cep *cep, struct cep_listener *listener, struct cep_listen_param *param)
{
	struct cep_binding none = {};
	u64 net_cookie;
	int err = cep_check_start(cep, CEP_IN_LISTEN);

	if (err)
		return err;
	describe(listener, cep, param);
	if (!cep_obeys(&cep->conn, WHOLE_DEVICE) && cep_service_is_ip(listener->service_id) &&
	    listener->offset + listener->len > CEP_REQ_DATA_MAX - CEP_IP_HEADER_SIZE)
		return -EMSGSIZE;
	net_cookie = listener->whole_device ? callers_net() : cep->channel->owner.net_cookie;
	err = check_local(listener) ?: cep_listener_publish(listener, net_cookie);
	if (err == -EADDRINUSE && listener->whole_device &&
	    cep_listener_is_excluded(listener, net_cookie))
		cep_note_service_taken(cep, listener);
	if (err)
		return err;

	listener->local.service_id = listener->service_id;
	if (listener->local.family == CEP_FAMILY_IP)
		listener->local.ip_port = listener->service_id & CEP_IP_PORT_MASK;
	param->out_service_id = listener->service_id;
	param->out_ip_port = listener->local.ip_port;

	cep_bind(cep, &none);
	cep_dest_put(none.dest);
	cep->addr.has_path = false;
	cep->conn.service_id = listener->service_id;
	cep_get(cep)->held.listener = listener;
	cep_input(cep, CEP_IN_LISTEN);
	cep->held.release = stop;
	return 0;
}

/**
 * ib_cep_listen() - take connection requests, or SIDR queries
 * @id: an idle CEP
 * @param: which ones; receives the service ID
 *
 * Each request arrives as the first event of a new CEP, which the consumer then
 * owns and must destroy. ib_cep_cancel() and ib_cep_destroy() stop listening, and
 * reject the requests that no event has shown yet, unless another listener can
 * take their repeats.
 *
 * Return: 0, -EBADFD, -EADDRINUSE, -EADDRNOTAVAIL, -EAFNOSUPPORT, -ENODEV,
 * -EMSGSIZE for a discriminator that no request could hold, -EINVAL, -EOPNOTSUPP
 * or -ENOMEM.
 */
int ib_cep_listen(struct ib_cep *id, struct cep_listen_param *param)
{
	struct cep *cep = to_cep(id);
	struct cep_listener *listener;
	int err = check_param(cep, param);
	unsigned long flags;

	if (err)
		return err;
	listener = kzalloc(sizeof(*listener), cep_call_gfp(cep));
	if (!listener)
		return -ENOMEM;
	refcount_set(&listener->refs, 1);
	cep_backlog_init(listener);

	rcu_read_lock();
	spin_lock_irqsave(&cep->lock, flags);
	err = start(cep, listener, param);
	spin_unlock_irqrestore(&cep->lock, flags);
	rcu_read_unlock();
	if (err)
		kfree(listener);
	return err;
}
EXPORT_SYMBOL(ib_cep_listen);

/**
 * ib_cep_share_listener() - let the calling task use a listener too
 * @id: a listener on an %IB_CEP_CHANNEL_IB_CM channel
 *
 * Native listeners in the task's namespace cannot have the service afterwards.
 *
 * Return: 0, -EADDRINUSE if one has it already, -ENODEV or -EBADFD.
 */
int ib_cep_share_listener(struct ib_cep *id)
{
	struct cep *cep = to_cep(id);
	unsigned long flags;
	int err = -EBADFD;

	rcu_read_lock();
	spin_lock_irqsave(&cep->lock, flags);
	if (cep_obeys(&cep->conn, WHOLE_DEVICE) && cep->conn.state == CEP_STATE_LISTEN)
		err = check_local(cep->held.listener) ?:
		      cep_listener_share(cep->held.listener, callers_net());
	spin_unlock_irqrestore(&cep->lock, flags);
	rcu_read_unlock();
	return err;
}
EXPORT_SYMBOL(ib_cep_share_listener);
