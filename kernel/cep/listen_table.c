// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "account.h"
#include "index.h"
#include "listen_table.h"
#include "port/ip_route.h"
#include "protocol/ip.h"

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

void cep_listener_set_patterns(struct cep_listener *listener)
{
	make_pattern(&listener->local_pattern, &listener->local);
	make_pattern(&listener->remote_pattern, &listener->remote);
	listener->rank = rank(listener);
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

	for (i = min(i, CEP_LISTENER_NETS); i--;)
		if (listener->net_cookies[i] == net_cookie)
			return true;
	return false;
}

static void add_net(struct cep_listener *listener, u64 net_cookie)
{
	if (listener->nr_nets > CEP_LISTENER_NETS || is_in_net(listener, net_cookie))
		return;
	if (listener->nr_nets < CEP_LISTENER_NETS)
		listener->net_cookies[listener->nr_nets] = net_cookie;
	/* Requests read the array without the table's lock. */
	smp_store_release(&listener->nr_nets, listener->nr_nets + 1);
}

/* Whether @native stands in the way of an ib_cm listener that a task in this namespace wants. */
static bool excludes_ib_cm(const struct cep_listener *native, u64 net_cookie)
{
	return native->net_cookies[0] == net_cookie ||
	       (!cep_service_is_ip(native->service_id) && net_eq(native->net, &init_net));
}

/* rdma_cm gives up on a device where it cannot listen, so one that is being added goes to it. */
static bool takes_new_device(const struct cep_listener *new, const struct cep_listener *old)
{
	return !old->local.device && new->birth > old->birth;
}

static bool conflict(const struct cep_listener *new, const struct cep_listener *old, u64 net_cookie)
{
	if (new->service_id != old->service_id ||
	    !may_be_equal(new->local.device, old->local.device))
		return false;
	if (old->whole_device)
		return new->whole_device || !cep_service_is_ip(new->service_id) ||
		       is_in_net(old, net_cookie) || old->nr_nets > CEP_LISTENER_NETS;
	if (new->whole_device)
		return excludes_ib_cm(old, net_cookie) && !takes_new_device(new, old);
	if ((new->flags ^ old->flags) & CEP_LISTEN_SIDR ||
	    (cep_service_is_ip(new->service_id) && net_cookie != old->net_cookies[0]))
		return false;
	if (!may_be_equal(new->local.port, old->local.port) ||
	    !may_be_equal(new->local.scope_id, old->local.scope_id) ||
	    !patterns_overlap(&new->local_pattern, &old->local_pattern) ||
	    !patterns_overlap(&new->remote_pattern, &old->remote_pattern) ||
	    !discriminators_overlap(new, old))
		return false;
	return (new->rank == old->rank && !(new->flags & old->flags & CEP_LISTEN_REUSEPORT)) ||
	       !cep_channels_share_owner(new->cep->channel, old->cep->channel);
}

/* An @exclusive listener wants a service that nobody has in any way. */
static bool is_free(const struct cep_listener *new, u64 net_cookie, bool exclusive)
{
	const struct cep_listener *old;
	int sharing = 0;

	hash_for_each_possible(listeners, old, node, cep_service_hash(new->service_id))
		if (old->service_id == new->service_id &&
		    (exclusive || conflict(new, old, net_cookie) ||
		     (!new->whole_device && ++sharing >= LISTENERS_PER_SERVICE)))
			return false;
	return true;
}

/* The task that adds a device listens on it for everyone, whom the other devices' listeners know. */
static void add_callers_net(struct cep_listener *listener, u64 net_cookie)
{
	const struct cep_listener *other;
	bool inherited = false;
	int i;

	hash_for_each_possible(listeners, other, node, cep_service_hash(listener->service_id)) {
		if (!listener->whole_device || !listener->birth || other == listener ||
		    !other->whole_device || other->service_id != listener->service_id)
			continue;
		for (i = 0; i < min_t(int, other->nr_nets, CEP_LISTENER_NETS); i++)
			add_net(listener, other->net_cookies[i]);
		inherited = true;
	}
	if (!inherited)
		add_net(listener, net_cookie);
}

/* Assigns a port or service ID if it has none. */
int cep_listener_publish(struct cep_listener *listener, u64 net_cookie)
{
	struct net *net = listener->cep->channel->net;
	u64 wanted = listener->service_id;
	bool pick_port = !listener->whole_device && cep_service_is_ip(wanted) &&
			 !(wanted & CEP_IP_PORT_MASK);
	bool pick_id = wanted == CEP_ASSIGN_SERVICE_ID || (!wanted && !listener->whole_device);
	int tries = pick_port || pick_id ? ASSIGN_TRIES : 1;
	bool free = false;

	spin_lock(&listeners_lock);
	while (!free && tries--) {
		if (pick_port)
			listener->service_id = wanted + cep_ip_pick_port(net);
		else if (pick_id)
			listener->service_id = CEP_ASSIGN_SERVICE_ID + ++services_assigned;
		free = is_free(listener, net_cookie, pick_port || pick_id);
	}
	if (free) {
		add_callers_net(listener, net_cookie);
		hash_add_rcu(listeners, &listener->node, cep_service_hash(listener->service_id));
	}
	spin_unlock(&listeners_lock);
	return free ? 0 : -EADDRINUSE;
}

static bool is_excluded(const struct cep_listener *listener, u64 net_cookie)
{
	const struct cep_listener *other;

	hash_for_each_possible(listeners, other, node, cep_service_hash(listener->service_id))
		if (!other->whole_device && other->service_id == listener->service_id &&
		    may_be_equal(other->local.device, listener->local.device) &&
		    excludes_ib_cm(other, net_cookie) && !takes_new_device(listener, other))
			return true;
	return false;
}

/* Whether a native listener keeps a task of this namespace from having one on a whole device. */
bool cep_listener_is_excluded(const struct cep_listener *listener, u64 net_cookie)
{
	bool excluded;

	spin_lock(&listeners_lock);
	excluded = is_excluded(listener, net_cookie);
	spin_unlock(&listeners_lock);
	return excluded;
}

/* For a further user of a listener on a whole device. */
int cep_listener_share(struct cep_listener *listener, u64 net_cookie)
{
	int err;

	if (is_in_net(listener, net_cookie))
		return 0;
	spin_lock(&listeners_lock);
	err = is_excluded(listener, net_cookie) ? -EADDRINUSE : 0;
	if (!err)
		add_callers_net(listener, net_cookie);
	spin_unlock(&listeners_lock);
	return err;
}

void cep_listener_withdraw(struct cep_listener *listener)
{
	spin_lock(&listeners_lock);
	hash_del_rcu(&listener->node);
	spin_unlock(&listeners_lock);
}

void cep_listener_put(struct cep_listener *listener)
{
	if (!refcount_dec_and_test(&listener->refs))
		return;
	cep_put(listener->cep);
	kfree_rcu(listener, rcu);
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
static bool covers(const struct cep_listener *listener, const struct cep_dest *dest,
		   const struct cep_route *route, const struct cep_ip_ends *ip, u64 service_id,
		   bool sidr)
{
	const struct cep_addr *local = &listener->local;

	if (listener->service_id != service_id || READ_ONCE(listener->backlog.closed) ||
	    !cep_port_usable(dest->port, listener->net, local->device, local->port))
		return false;
	if (listener->whole_device)
		return true;
	if (sidr != !!(listener->flags & CEP_LISTEN_SIDR))
		return false;
	if (ip ? listener->net_cookies[0] != ip->net_cookie :
		 dest->port->roce && listener->net_cookies[0] != dest->source.net_cookie)
		return false;
	return (!local->scope_id || local->scope_id == (ip ? ip->ifindex : dest->source.ifindex)) &&
	       pattern_matches(&listener->local_pattern, ip ? ip->local : route->sgid, route->slid) &&
	       pattern_matches(&listener->remote_pattern, ip ? ip->remote : route->dgid, route->dlid);
}

/* Among those that share an address: one with room, and then any, evenly. */
static u32 lot(const struct cep_listener *listener, const struct cep_msg *msg)
{
	const struct cep_backlog *backlog = &listener->backlog;

	if (!(listener->flags & CEP_LISTEN_REUSEPORT))
		return 0;
	return (atomic_read(&backlog->pending) < backlog->limit ? BIT(31) : 0) |
	       jhash_2words(msg->sender_id, READ_ONCE(listener->cep->conn.local_id),
			    cep_hash_seed) >> 1;
}

/* Zero if the listener does not want the request; otherwise the highest gets it. */
static u64 precedence(const struct cep_listener *listener, const struct cep_request *request)
{
	const struct cep_ip_ends *ip = cep_request_ip(request);
	const struct cep_msg *msg = &request->packet->msg;
	const struct cep_dest *dest = request->binding.dest;

	if (!covers(listener, dest, &request->binding.route, ip, msg->service_id,
		    msg->kind == CEP_MSG_SIDR_REQ))
		return 0;
	if (listener->whole_device)
		return !cep_service_is_ip(msg->service_id) ||
		       is_in_net(listener, cep_request_net_cookie(request)) ? U64_MAX : 1;
	if (!cep_discriminates(request, listener->offset, listener->discriminator, listener->len))
		return 0;
	return (listener->rank + 1ULL) << 32 | lot(listener, msg);
}

static struct cep_listener *find_best(const struct cep_request *request)
{
	u32 hash = cep_service_hash(request->packet->msg.service_id);
	struct cep_listener *listener, *best = NULL;
	u64 highest = 0, each;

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
		found |= covers(listener, child->addr.dest, &conn->path, child->addr.ip,
				conn->service_id, conn->state == CEP_STATE_SIDR_REQ_RCVD);
	rcu_read_unlock();
	return found;
}
