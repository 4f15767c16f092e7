// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The table of listeners, and the one rule for overlaps: the most specific
 * listener wins. Two that could both match a request may coexist only if they
 * have one owner and one is more specific.
 *
 * rdma_cm has one ib_cm listener for a service on a device, whatever the namespace. That
 * one counts as being in the namespaces of the tasks that asked for it, and gets the
 * requests of any other only if no native listener there wants them.
 */
#include <linux/nsproxy.h>

#include "cep.h"
#include "protocol/ip.h"

#define LISTEN_FLAGS		(CEP_LISTEN_SIDR | CEP_LISTEN_SIDR_ANSWER)
#define ASSIGNED_SERVICES_MASK	0xff00000000000000ULL
#define ASSIGN_TRIES		256
#define LISTENERS_PER_SERVICE	1024

/* Guards changes to the table, which is read under RCU. */
static DEFINE_SPINLOCK(listeners_lock);
static DEFINE_HASHTABLE(listeners, 12);
static u64 services_assigned;

static void make_pattern(struct cep_gid_pattern *pattern, const struct cep_addr *addr)
{
	static const u8 ipv4_prefix_mask[16] = { [0 ... 11] = 0xff };
	int half;

	memcpy(pattern->gid, addr->gid, sizeof(pattern->gid));
	pattern->lid = addr->lid;
	if (addr->family == CEP_FAMILY_IB)
		for (half = 0; half < 2; half++)
			pattern->mask[half] = pattern->gid[half] ? U64_MAX : 0;
	else if (cep_gid_is_ipv4(addr->gid) && !memchr_inv(addr->gid + 12, 0, 4))
		memcpy(pattern->mask, ipv4_prefix_mask, sizeof(pattern->mask));
	else if (cep_gid_is_set(addr->gid))
		memset(pattern->mask, 0xff, sizeof(pattern->mask));
}

static bool may_be_equal(u32 a, u32 b)
{
	return !a || !b || a == b;
}

static bool patterns_overlap(const struct cep_gid_pattern *a, const struct cep_gid_pattern *b)
{
	return !((a->gid[0] ^ b->gid[0]) & a->mask[0] & b->mask[0]) &&
	       !((a->gid[1] ^ b->gid[1]) & a->mask[1] & b->mask[1]) &&
	       may_be_equal(a->lid, b->lid);
}

static bool pattern_matches(const struct cep_gid_pattern *pattern, const u8 *gid, u32 lid)
{
	struct cep_gid_pattern exact = { .mask = { U64_MAX, U64_MAX }, .lid = lid ?: U32_MAX };

	memcpy(exact.gid, gid, sizeof(exact.gid));
	return patterns_overlap(pattern, &exact);
}

static u32 pattern_rank(const struct cep_gid_pattern *pattern)
{
	return (hweight64(pattern->mask[0]) + hweight64(pattern->mask[1])) / 32 + !!pattern->lid;
}

/* Discriminator length counts most, then the remote address, the local one, and the device. */
static u32 rank(const struct cep_listener *listener)
{
	return listener->len << 24 | pattern_rank(&listener->remote_pattern) << 16 |
	       pattern_rank(&listener->local_pattern) << 8 |
	       (!!listener->local.device + !!listener->local.port + !!listener->local.scope_id);
}

static bool discriminators_overlap(const struct cep_listener *a, const struct cep_listener *b)
{
	int start = max(a->offset, b->offset), end = min(a->offset + a->len, b->offset + b->len);

	return start >= end || !memcmp(a->discriminator + start - a->offset,
				       b->discriminator + start - b->offset, end - start);
}

static bool is_in_net(const struct cep_listener *listener, u64 net_cookie)
{
	/* Pairs with add_net(). */
	int i = smp_load_acquire(&listener->nr_nets);

	if (i > CEP_LISTENER_NETS)
		return true;
	while (i--)
		if (listener->net_cookies[i] == net_cookie)
			return true;
	return false;
}

static void add_net(struct cep_listener *listener, u64 net_cookie)
{
	if (is_in_net(listener, net_cookie))
		return;
	if (listener->nr_nets < CEP_LISTENER_NETS)
		listener->net_cookies[listener->nr_nets] = net_cookie;
	/* Requests read the array without the table's lock. */
	smp_store_release(&listener->nr_nets, listener->nr_nets + 1);
}

/* <rdma/ib_cm.h> does not say whom a listen is for. */
static u64 callers_net(void)
{
	return (current->nsproxy ? current->nsproxy->net_ns : &init_net)->net_cookie;
}

/* Whether @native stands in the way of an ib_cm listener that a task in this namespace wants. */
static bool excludes_ib_cm(const struct cep_listener *native, u64 net_cookie)
{
	return native->net_cookies[0] == net_cookie ||
	       (!cep_service_is_ip(native->service_id) && net_eq(native->net, &init_net));
}

/* rdma_cm gives up on a device where it cannot listen, so a new device goes to it. */
static bool takes_new_device(const struct cep_listener *new, const struct cep_listener *old)
{
	return !old->local.device && new->birth > old->birth;
}

static bool conflict(const struct cep_listener *new, const struct cep_listener *old)
{
	if (new->service_id != old->service_id ||
	    !may_be_equal(new->local.device, old->local.device))
		return false;
	if (old->ib_cm)
		return new->ib_cm || !cep_service_is_ip(new->service_id) ||
		       is_in_net(old, new->net_cookies[0]);
	if (new->ib_cm)
		return excludes_ib_cm(old, new->net_cookies[0]) && !takes_new_device(new, old);
	if ((new->flags ^ old->flags) & CEP_LISTEN_SIDR ||
	    (cep_service_is_ip(new->service_id) && new->net_cookies[0] != old->net_cookies[0]))
		return false;
	if (!may_be_equal(new->local.port, old->local.port) ||
	    !may_be_equal(new->local.scope_id, old->local.scope_id) ||
	    !patterns_overlap(&new->local_pattern, &old->local_pattern) ||
	    !patterns_overlap(&new->remote_pattern, &old->remote_pattern) ||
	    !discriminators_overlap(new, old))
		return false;
	return new->rank == old->rank ||
	       !cep_channels_share_owner(new->cep->channel, old->cep->channel);
}

/* An @exclusive listener wants a service that nobody has in any way. */
static bool is_free(const struct cep_listener *new, bool exclusive)
{
	const struct cep_listener *old;
	int sharing = 0;

	hash_for_each_possible(listeners, old, node, cep_service_hash(new->service_id))
		if (old->service_id == new->service_id &&
		    (exclusive || conflict(new, old) ||
		     (!new->ib_cm && ++sharing >= LISTENERS_PER_SERVICE)))
			return false;
	return true;
}

static int publish(struct cep_listener *listener)
{
	u64 wanted = listener->service_id;
	bool pick_port = !listener->ib_cm && cep_service_is_ip(wanted) &&
			 !(wanted & CEP_IP_PORT_MASK);
	bool pick_id = wanted == CEP_ASSIGN_SERVICE_ID || (!wanted && !listener->ib_cm);
	int tries = pick_port || pick_id ? ASSIGN_TRIES : 1;
	bool free = false;

	spin_lock(&listeners_lock);
	while (!free && tries--) {
		if (pick_port)
			listener->service_id = wanted + cep_pick_ip_port(listener->cep->channel->net);
		else if (pick_id)
			listener->service_id = CEP_ASSIGN_SERVICE_ID + ++services_assigned;
		free = is_free(listener, pick_port || pick_id);
	}
	if (free)
		hash_add_rcu(listeners, &listener->node, cep_service_hash(listener->service_id));
	spin_unlock(&listeners_lock);
	return free ? 0 : -EADDRINUSE;
}

static int check_param(const struct cep *cep, const struct cep_listen_param *param)
{
	const struct cep_addr *local = &param->local;

	if (param->flags & ~LISTEN_FLAGS || param->reserved)
		return -EOPNOTSUPP;
	if (local->family > CEP_FAMILY_IP || param->remote.family > CEP_FAMILY_IP)
		return -EAFNOSUPPORT;
	if (param->backlog > CEP_BACKLOG_MAX || param->sidr_qpn > CEP_QPN_MAX ||
	    param->flags == CEP_LISTEN_SIDR_ANSWER || (cep->conn.ib_cm && !local->device))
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
	const struct ib_gid_attr *attr;
	struct cep_port *port;
	unsigned long index;

	listener->birth = cep_ports_seen();
	if (!exact && !local->device && !local->port && !local->lid)
		return 0;
	cep_for_each_served_port(index, port) {
		if (!cep_port_usable(port, net, local->device, local->port))
			continue;
		err = -EADDRNOTAVAIL;
		if (local->lid && !cep_port_has_lid(port, local->lid))
			continue;
		if (listener->ib_cm)
			listener->birth = port->birth;
		if (!exact)
			return 0;
		attr = cep_port_find_gid(port, &query);
		if (attr) {
			rdma_put_gid_attr(attr);
			return 0;
		}
	}
	return err;
}

static void describe(struct cep_listener *listener, struct cep *cep,
		     const struct cep_listen_param *param)
{
	const struct cep_addr *local = &param->local;
	bool ib_cm = cep->conn.ib_cm;

	listener->cep = cep;
	listener->net = cep->channel->net;
	add_net(listener, ib_cm ? callers_net() : cep->channel->net_cookie);
	listener->ib_cm = ib_cm;
	listener->local = *local;
	listener->remote = param->remote;
	listener->flags = param->flags;
	listener->sidr_qpn = param->sidr_qpn;
	listener->sidr_qkey = param->sidr_qkey;
	listener->backlog = param->backlog ?: ib_cm ? CEP_BACKLOG_MAX :
						      READ_ONCE(cep_settings.backlog);
	listener->service_id = local->family == CEP_FAMILY_IP ?
			       CEP_IP_STREAM_SERVICES | local->ip_port : local->service_id;
	if (!ib_cm)
		listener->service_id = cep_service_for(listener->service_id,
						       param->flags & CEP_LISTEN_SIDR);
	if (cep_service_is_ip(listener->service_id))
		listener->local.family = CEP_FAMILY_IP;
	if (cep->discriminator) {
		listener->offset = cep->discriminator->offset;
		listener->len = cep->discriminator->len;
		memcpy(listener->discriminator, cep->discriminator->bytes, listener->len);
	}
	make_pattern(&listener->local_pattern, &listener->local);
	make_pattern(&listener->remote_pattern, &listener->remote);
	listener->rank = rank(listener);
}

static int start(struct cep *cep, struct cep_listener *listener, struct cep_listen_param *param)
{
	struct cep_binding none = {};
	int err = cep_check_start(cep, CEP_IN_LISTEN);

	if (err)
		return err;
	describe(listener, cep, param);
	if (!cep->conn.ib_cm && cep_service_is_ip(listener->service_id) &&
	    listener->offset + listener->len > CEP_REQ_DATA_MAX - CEP_IP_HEADER_SIZE)
		return -EMSGSIZE;
	err = check_local(listener) ?: publish(listener);
	if (err)
		return err;

	listener->local.service_id = listener->service_id;
	if (listener->local.family == CEP_FAMILY_IP)
		listener->local.ip_port = listener->service_id & CEP_IP_PORT_MASK;
	param->out_service_id = listener->service_id;
	param->out_ip_port = listener->local.ip_port;

	cep_bind(cep, &none);
	cep_peer_put(none.peer);
	cep->dialable = false;
	cep->conn.service_id = listener->service_id;
	cep_get(cep)->listener = listener;
	return cep_input(cep, CEP_IN_LISTEN);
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

static int share(struct cep_listener *listener, u64 net_cookie)
{
	const struct cep_listener *other;

	if (is_in_net(listener, net_cookie))
		return 0;
	hash_for_each_possible(listeners, other, node, cep_service_hash(listener->service_id))
		if (!other->ib_cm && other->service_id == listener->service_id &&
		    may_be_equal(other->local.device, listener->local.device) &&
		    excludes_ib_cm(other, net_cookie) && !takes_new_device(listener, other))
			return -EADDRINUSE;
	add_net(listener, net_cookie);
	return 0;
}

/**
 * ib_cep_share_listener() - let the calling task use a listener too
 * @id: a listener on an %IB_CEP_CHANNEL_IB_CM channel
 *
 * Native listeners in the task's namespace cannot have the service afterwards.
 *
 * Return: 0, -EADDRINUSE if one has it already, or -EBADFD.
 */
int ib_cep_share_listener(struct ib_cep *id)
{
	struct cep *cep = to_cep(id);
	unsigned long flags;
	int err = -EBADFD;

	spin_lock_irqsave(&cep->lock, flags);
	if (cep->conn.ib_cm && cep->conn.state == CEP_STATE_LISTEN) {
		spin_lock(&listeners_lock);
		err = share(cep->listener, callers_net());
		spin_unlock(&listeners_lock);
	}
	spin_unlock_irqrestore(&cep->lock, flags);
	return err;
}
EXPORT_SYMBOL(ib_cep_share_listener);

void cep_listener_put(struct cep_listener *listener)
{
	if (!refcount_dec_and_test(&listener->refs))
		return;
	cep_put(listener->cep);
	kfree_rcu(listener, rcu);
}

void cep_listener_stop(struct cep *cep)
{
	struct cep_listener *listener = cep->listener;

	spin_lock(&listeners_lock);
	hash_del_rcu(&listener->node);
	spin_unlock(&listeners_lock);
	cep_backlog_close(listener);
	cep->listener = NULL;
	cep_listener_put(listener);
}

/* @offset counts from the start of the private data that a native consumer sees. */
bool cep_discriminates(const struct cep_request *request, size_t offset, const u8 *bytes,
		       size_t len)
{
	const struct cep_msg *msg = &request->packet->msg;

	if (cep_service_is_ip(msg->service_id)) {
		if (!request->has_ip_header)
			return false;
		offset += CEP_IP_HEADER_SIZE;
	}
	return offset + len <= msg->data_len && (!len || !memcmp(msg->data + offset, bytes, len));
}

/* Whether the listener would take a request that came this way, whatever its private data. */
static bool covers(const struct cep_listener *listener, const struct cep_peer *peer,
		   const struct cep_route *route, u64 service_id, bool sidr)
{
	const struct cep_addr *local = &listener->local;

	if (listener->service_id != service_id || READ_ONCE(listener->closed) ||
	    !cep_port_usable(peer->port, listener->net, local->device, local->port))
		return false;
	if (listener->ib_cm)
		return true;
	return sidr == !!(listener->flags & CEP_LISTEN_SIDR) &&
	       (!peer->port->roce || listener->net_cookies[0] == peer->net_cookie) &&
	       (!local->scope_id || local->scope_id == peer->ifindex) &&
	       pattern_matches(&listener->local_pattern, route->sgid, route->slid) &&
	       pattern_matches(&listener->remote_pattern, route->dgid, route->dlid);
}

/* Zero if the listener does not want the request; otherwise the highest gets it. */
static u32 precedence(const struct cep_listener *listener, const struct cep_request *request)
{
	const struct cep_msg *msg = &request->packet->msg;
	const struct cep_peer *peer = request->binding.peer;

	if (!covers(listener, peer, &request->binding.route, msg->service_id,
		    msg->kind == CEP_MSG_SIDR_REQ))
		return 0;
	if (listener->ib_cm)
		return !cep_service_is_ip(msg->service_id) || is_in_net(listener, peer->net_cookie) ?
		       U32_MAX : 1;
	return cep_discriminates(request, listener->offset, listener->discriminator, listener->len) ?
	       listener->rank + 2 : 0;
}

static struct cep_listener *find_best(const struct cep_request *request)
{
	u32 hash = cep_service_hash(request->packet->msg.service_id), highest = 0, each;
	struct cep_listener *listener, *best = NULL;

	hash_for_each_possible_rcu(listeners, listener, node, hash) {
		each = precedence(listener, request);
		if (each > highest) {
			highest = each;
			best = listener;
		}
	}
	return best;
}

/* Returns a reference, or NULL. Call inside an RCU read section. */
struct cep_listener *cep_listener_find(const struct cep_request *request)
{
	struct cep_listener *best;

	/* One that has lost its last reference is closed, and will not be found again. */
	do
		best = find_best(request);
	while (best && !refcount_inc_not_zero(&best->refs));
	return best;
}

/* Whether another listener might take a locked request that its own no longer can. */
bool cep_listener_exists_for(const struct cep *child)
{
	const struct cep_conn *conn = &child->conn;
	const struct cep_listener *listener;
	bool found = false;

	rcu_read_lock();
	hash_for_each_possible_rcu(listeners, listener, node, cep_service_hash(conn->service_id))
		found |= covers(listener, child->peer, &conn->path, conn->service_id,
				conn->state == CEP_STATE_SIDR_REQ_RCVD);
	rcu_read_unlock();
	return found;
}
