// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Which requests are accepted.
 *
 * When two requests cross, the lower (job key, rank) gives its own up and accepts. The
 * higher refuses the other as crossed, or, if that arrives after the reply, knows it for
 * stale by its attempt number.
 */
#include "conn/group.h"
#include "conn/passive.h"
#include "conn/qp.h"
#include "conn/xrc.h"

static enum refusal identify(struct conn_manager *manager, const struct hello *hello,
			     struct peer **peer)
{
	struct group *group = group_by_key(&manager->groups, hello->from.key);
	const struct env *env = manager->env;

	if (hello->to != rank_tag(env->key, env->rank))
		return REFUSED_MISDIRECTED;
	if (!group && !env->standalone)
		return REFUSED_UNKNOWN_JOB;
	if (!group && group_add_standalone(manager, hello->from.key, hello->from.rank, &group))
		return REFUSED_RESOURCES;
	if (!group_has(group, hello->from.rank) || (!group->number && hello->from.rank == env->rank))
		return REFUSED_MALFORMED;
	return peer_get(&manager->groups, cep_job_peer(group->number, hello->from.rank), peer) ?
	       REFUSED_RESOURCES : ACCEPTED;
}

static enum refusal check_terms(struct fabric *fabric, const struct hello *hello, unsigned int port,
				struct cep_job_port *source)
{
	int err;

	if (hello->message_size != env_message_size(fabric->env) ||
	    hello->link_count > fabric->rail_count * fabric->env->settings.qps_per_port ||
	    (hello->kind != CEP_JOB_LINK_RC && !fabric->xrc))
		return REFUSED_MISMATCH;
	err = source_get(&fabric->sources, hello->address_id, source);
	if (err == -EINVAL || source->index != port)
		return REFUSED_MISDIRECTED;
	return err ? REFUSED_ADDRESS_GONE : ACCEPTED;
}

static bool is_later(uint32_t attempt, uint32_t than)
{
	return (int32_t)(attempt - than) > 0;
}

static bool outranks(const struct env *env, const struct sender *other)
{
	return env->key != other->key ? env->key > other->key : env->rank > other->rank;
}

static void fail_if_up(struct conn *conn, const char *why)
{
	if (conn && conn->state == CONN_UP)
		conn_fail(conn, -ECONNRESET, "%s", why);
}

static void start_accepting(struct conn *conn, const struct hello *hello)
{
	conn_new_attempt(conn);
	conn_stop_connecting(conn);
	conn->xrc = hello->kind != CEP_JOB_LINK_RC;
	conn->state = CONN_ACCEPTING;
	conn->remote_attempt = hello->from.attempt;
	conn->link_count = hello->link_count;
	conn->peer->history.latest_attempt = hello->from.attempt;
	cep_job_timer_set(&conn->setup.deadline, conn_env(conn)->settings.connect_timeout);
}

/* Finds or makes the connection that a request belongs to. */
static enum refusal find_conn(struct conn_manager *manager, struct peer *peer,
			      const struct hello *hello, struct conn **conn)
{
	const struct request_history *history = &peer->history;
	bool same_process = hello->incarnation == history->incarnation;
	bool xrc = hello->kind != CEP_JOB_LINK_RC;
	struct conn **slot = xrc ? &peer->xrc_inbound : &peer->conn;

	if (hello->incarnation == history->former_incarnation)
		return REFUSED_STALE;
	*conn = *slot;
	if (*conn && (*conn)->state != CONN_CONNECTING && same_process &&
	    hello->from.attempt == (*conn)->remote_attempt)
		return hello->link_count == (*conn)->link_count ? ACCEPTED : REFUSED_MALFORMED;
	if (same_process && !is_later(hello->from.attempt, history->latest_attempt))
		return REFUSED_STALE;

	/* What came over an old connection goes first. */
	if (peer->conn || peer->xrc_inbound)
		manager->ops->poll(manager);
	if (peer_note_incarnation(peer, hello->incarnation)) {
		fail_if_up(peer->conn, "it has restarted");
	} else if (*slot && (*slot)->state == CONN_CONNECTING) {
		manager->counters.crossed++;
		if (outranks(manager->env, &hello->from))
			return REFUSED_CROSSED;
	}
	fail_if_up(*slot, "it has dropped the connection and is connecting again");

	/* One that never came up is reused, so that its queued sends wait on. */
	*conn = *slot ?: conn_create(manager, peer, xrc, xrc);
	if (!*conn)
		return REFUSED_RESOURCES;
	start_accepting(*conn, hello);
	return ACCEPTED;
}

static enum refusal accept_link(struct link *link, struct cep_job_host *host,
				const struct cep_job_port *source, const struct hello *hello)
{
	int err;

	link_assign(link, source, host, hello->sl);
	link->pub.kind = hello->kind;
	link_read_hello(link, hello);
	if (hello->kind == CEP_JOB_LINK_XRC_JOIN && xrc_join(link, hello->xrc_number))
		return REFUSED_XRC_GONE;
	err = link->pub.qp ? 0 : qp_create(link, link->conn->xrc ? IBV_QPT_XRC_RECV : IBV_QPT_RC);
	err = err ?: qp_prepare(link);
	if (err) {
		conn_fail(link->conn, err, "%s", cep_job_last_error());
		return REFUSED_RESOURCES;
	}
	link_write_hello(link, link->port->adapter->xrc_srqn);
	link->held = true;
	return ACCEPTED;
}

enum refusal passive_admit_local(struct conn_manager *manager, const struct hello *hello,
				 struct conn **conn)
{
	struct peer *peer;
	enum refusal refusal = identify(manager, hello, &peer);

	manager->counters.unmatched += !!refusal;
	if (!refusal && hello->message_size != env_message_size(manager->env))
		refusal = REFUSED_MISMATCH;
	/* A socket repeats nothing. */
	if (!refusal && peer->conn && peer->conn->state != CONN_CONNECTING &&
	    hello->incarnation == peer->history.incarnation &&
	    hello->from.attempt == peer->conn->remote_attempt)
		refusal = REFUSED_MALFORMED;
	return refusal ?: find_conn(manager, peer, hello, conn);
}

int cep_job_link_request(struct cep_job_host *host, unsigned int port, const void *bytes,
			 struct cep_job_link **pub)
{
	struct conn_manager *manager = container_of(host->registry, struct conn_manager, registry);
	enum refusal refusal = REFUSED_MALFORMED;
	struct cep_job_port source;
	struct hello hello;
	struct peer *peer;
	struct conn *conn;
	struct link *link;

	if (port < manager->fabric->port_count && hello_read(&hello, bytes))
		refusal = identify(manager, &hello, &peer);
	if (refusal) {
		manager->counters.unmatched++;
		env_log(manager->env, LOG_DEBUG, "refusing an unmatched request (refusal %d)",
			refusal);
		return refusal;
	}
	refusal = check_terms(manager->fabric, &hello, port, &source) ?:
		  find_conn(manager, peer, &hello, &conn);
	env_log(manager->env, LOG_DEBUG, "request %u from %s (refusal %d)", hello.from.attempt,
		peer_name(peer_id(peer)), refusal);
	if (refusal)
		return refusal;
	link = &conn->links[hello.link];
	*pub = &link->pub;
	if (link->held)
		return link->host == host ? ACCEPTED : REFUSED_MALFORMED;
	return accept_link(link, host, &source, &hello);
}
