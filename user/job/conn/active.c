// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "conn/active.h"
#include "conn/group.h"
#include "conn/local.h"
#include "conn/qp.h"
#include "conn/xrc.h"

#define TIMEOUT_MIN_MS 20

static bool is_self(const struct conn *conn)
{
	return conn->peer_id == conn_env(conn)->rank;
}

int active_link_failed(struct link *link, int error, const char *reason)
{
	struct conn *conn = link->conn;

	if (!is_path_error(error))
		return conn_fail(conn, error, "%s", reason);
	env_log(conn_env(conn), LOG_DEBUG, "%s: %s", peer_name(conn->peer_id), reason);
	link_reset(link);
	search_path_failed(conn->setup.search, link->path, error);
	return error;
}

/* The address may have moved to another GID index since the link was given it. */
static int refresh_source(struct link *link)
{
	struct cep_job_port now;
	int err = source_get(&link->conn->manager->fabric->sources, link->source.address_id, &now);

	link->source.gid_index = now.gid_index;
	return err ? fail(err, "we have lost the address %s", gid_text(&now.gid)) : 0;
}

static int loop_back(struct link *link)
{
	struct cep_job_link *pub = &link->pub;
	struct cep_job_route route = {
		.size = sizeof(route), .remote_qpn = pub->qp->qp_num, .mtu = pub->mtu,
		.send_psn = pub->psn, .recv_psn = pub->psn,
		.initiator_depth = pub->read_depth, .responder_resources = pub->read_depth,
	};
	int err;

	link->conn->remote_attempt = link->conn->attempt;
	link->info.data_len = link->data_len;
	memcpy(link->info.data, link->data, link->data_len);
	cep_job_port_path(pub->port, &pub->port->gid, pub->port->lid, pub->sl, &route.ah);
	err = qp_connect(link, &route);
	link->ready = !err;
	if (!err)
		conn_link_established(link);
	return err;
}

static int send_request(struct link *link)
{
	uint32_t receive_qpn = 0;
	int err = refresh_source(link);

	if (!err && link->conn->xrc)
		err = xrc_attach(link, &receive_qpn);
	else if (!err && !link->pub.qp)
		err = qp_create(link, IBV_QPT_RC);
	if (err == -EINPROGRESS)
		return 0;
	err = err ?: qp_prepare(link);
	if (err)
		return err;
	if (!link->host)
		return loop_back(link);
	link_write_hello(link, receive_qpn);
	link->pub.timeout_ms = MAX(time_left(link->conn->setup.deadline.due), TIMEOUT_MIN_MS);
	link->held = true;
	err = link->host->ops.connect(link->host->state, &link->pub);
	if (err)
		return fail(err, "method %s cannot connect: %s", link->info.method, strerror(-err));
	return 0;
}

/* For each link that is neither under way nor done. */
static void send_requests(void *arg)
{
	struct conn *conn = arg;

	for (unsigned int i = 0; i < conn->link_count; i++) {
		int err;

		if (conn->state != CONN_CONNECTING || !conn->setup.search->usable)
			return;
		err = conn->links[i].held ? 0 : send_request(&conn->links[i]);
		if (err)
			active_link_failed(&conn->links[i], err, cep_job_last_error());
	}
}

static bool method_has(struct conn_manager *manager, const struct path *path, uint32_t flag)
{
	return registry_find(&manager->registry, path->method.index)->ops.flags & flag;
}

static bool needs_sa(struct conn_manager *manager, const struct path *path)
{
	return manager->env->settings.sl == SL_FROM_SA && path->sl == UNSET &&
	       !port_is_roce(&manager->fabric->ports[path->local_port]) &&
	       !method_has(manager, path, CEP_JOB_METHOD_ASKS_SA);
}

static int ask_sa(struct fabric *fabric, struct path *path, uint64_t deadline)
{
	int sl = sa_service_level(&fabric->sa, &fabric->ports[path->local_port], &path->remote.gid,
				  deadline);

	path->sl = MAX(sl, UNSET);
	return MIN(sl, 0);
}

static int take_path(struct link *link, struct path *path)
{
	struct conn_manager *manager = link->conn->manager;
	struct cep_job_host *host = registry_find(&manager->registry, path->method.index);
	/* Only after a change of path is the SA asked here, with the job locked. */
	int err = !needs_sa(manager, path) ? 0 :
		  ask_sa(manager->fabric, path, link->conn->setup.deadline.due);
	int sl = path->sl != UNSET ? path->sl : manager->env->settings.sl;
	struct cep_job_link *pub = &link->pub;
	struct cep_job_port source;

	/* If the address is gone, the request finds out. */
	source_get(&manager->fabric->sources, path->local_id, &source);
	if (path->remote.flags & ADDRESS_GRH)
		source.flags |= CEP_JOB_PORT_GRH;
	link_assign(link, &source, is_self(link->conn) ? NULL : host,
		    sl < 0 ? CEP_JOB_SL_AUTO : sl);
	link->path = path;
	pub->remote_gid = path->remote.gid;
	pub->remote_lid = path->remote_lid;
	pub->remote_address_id = path->remote_id;
	pub->mtu = MIN(pub->mtu, path->remote.mtu);
	pub->address_len = path->method.address_len;
	memcpy(pub->address, path->method.address, pub->address_len);
	return err ? active_link_failed(link, err, cep_job_last_error()) : 0;
}

/* The search has made a choice, or another one. */
static void take_paths(void *arg)
{
	struct conn *conn = arg;
	const struct search *search = conn->setup.search;
	const struct path_set *chosen = &search->chosen;

	if (chosen->count < search->rails_wanted)
		env_log(conn_env(conn), LOG_WARN, "%s: only %u of %u rails reach it",
			peer_name(conn->peer_id), chosen->count, search->rails_wanted);
	conn_new_attempt(conn);
	conn->setup.last_refusal = ACCEPTED;
	conn->link_count = chosen->count * conn->setup.qps_per_port;
	for (unsigned int i = 0; i < conn->link_count; i++)
		if (take_path(&conn->links[i], chosen->paths[i % chosen->count]))
			return;
	send_requests(conn);
}

/* Takes the search over. */
static int start(struct conn_manager *manager, struct peer *peer, const struct record *record,
		 struct search *search)
{
	struct env *env = manager->env;
	bool self = peer_id(peer) == env->rank, verify = false;
	struct conn *conn =
		conn_create(manager, peer, manager->fabric->xrc && record->xrc && !self, false);

	if (!conn) {
		search_destroy(search);
		return no_memory();
	}
	conn->state = CONN_CONNECTING;
	conn->setup.search = search;
	conn->setup.qps_per_port = MIN(env->settings.qps_per_port, record->qps_per_port);
	timer_init(&conn->setup.retry, &env->loop, send_requests, conn);
	for (unsigned int i = 0; i < search->chosen.count && !self; i++)
		verify |= !method_has(manager, search->chosen.paths[i], CEP_JOB_METHOD_IN_BAND);
	env_log(env, LOG_DEBUG, "connecting to %s", peer_name(conn->peer_id));
	search_start(search, verify, take_paths, conn);
	return peer->conn ? 0 : fail(peer->error, "%s", manager->failure.text);
}

/* Drops the lock while it asks. A path that the SA does not know gives way to the next. */
static int ask_sa_for_chosen(struct conn_manager *manager, struct search *search)
{
	uint64_t deadline = deadline_after(manager->env->settings.connect_timeout);

	for (unsigned int i = 0; i < search->chosen.count;) {
		struct path *path = search->chosen.paths[i++];
		int err;

		if (!needs_sa(manager, path))
			continue;
		loop_unlock(&manager->env->loop);
		err = ask_sa(manager->fabric, path, deadline);
		loop_lock(&manager->env->loop);
		if (err && (err != -EHOSTUNREACH || !search_rule_out(search, path, err)))
			return err;
		if (err)
			i = 0;
	}
	return 0;
}

int active_connect(struct conn_manager *manager, uint64_t id, struct peer **peer)
{
	int err = peer_get(&manager->groups, id, peer);
	struct search *search = NULL;
	struct record record;
	uint64_t key;

	if (err || (*peer)->conn)
		return err;
	err = group_fetch_record(manager, id, &record, &key) ?: peer_get(&manager->groups, id, peer);
	if (err || (*peer)->conn || local_connect(manager, *peer, &record))
		return err;
	err = search_create(manager->fabric, &record, key, id, &search) ?:
	      ask_sa_for_chosen(manager, search);
	if (err)
		set_last_error("%s: %s", peer_name(id), cep_job_last_error());
	err = err ?: peer_get(&manager->groups, id, peer);
	if (!err && !(*peer)->conn)
		return start(manager, *peer, &record, search);
	search_destroy(search);
	return err;
}

void active_connect_unasked(struct conn_manager *manager, uint64_t id)
{
	struct peer *peer;
	int err = active_connect(manager, id, &peer);
	const char *text = cep_job_last_error(), *reason = strstr(text, ": ");
	struct conn *conn;

	if (!err || peer_get(&manager->groups, id, &peer) || peer->conn || peer->error)
		return;
	conn = conn_create(manager, peer, false, false);
	/* The text starts with the peer's name, as will that of the failure. */
	if (conn)
		conn_fail(conn, err, "%s", reason ? reason + strlen(": ") : text);
}

int cep_job_link_reply(struct cep_job_link *pub, const void *bytes)
{
	struct link *link = link_of(pub);
	struct hello hello = {};
	int err = conn_take_reply(link->conn, bytes, link->info.index, &hello);

	if (err)
		return err;
	link->info.remote_srqn = hello.xrc_number;
	link_read_hello(link, &hello);
	err = refresh_source(link);
	return err ? active_link_failed(link, err, cep_job_last_error()) : 0;
}

static void retry_later(struct link *link, int refusal)
{
	struct conn *conn = link->conn;
	int delay = RETRY_DELAY * conn_env(conn)->settings.resend;

	link_release(link, false);
	conn->setup.last_refusal = refusal;
	/* It took a late copy of our request, and dropped it when nobody confirmed. */
	if (refusal == REFUSED_STALE)
		conn_new_attempt(conn);
	if (refusal == REFUSED_XRC_GONE && link->pub.kind == CEP_JOB_LINK_XRC_JOIN) {
		env_log(conn_env(conn), LOG_INFO, "%s: %s", peer_name(conn->peer_id),
			refusal_text(refusal));
		xrc_forget(link->xrc.share);
		link_reset(link);
		delay = 0;
	}
	cep_job_timer_set(&conn->setup.retry, delay);
}

void active_link_refused(struct link *link, int refusal)
{
	struct conn *conn = link->conn;

	if (refusal == REFUSED_ADDRESS_GONE)
		active_link_failed(link, -EHOSTUNREACH, refusal_text(refusal));
	/* On another fabric, the same LID or private address may be another rank's. */
	else if (refusal == REFUSED_MISDIRECTED && conn->setup.search->path_count > 1)
		active_link_failed(link, -EADDRINUSE, refusal_text(refusal));
	else if (refusal_is_temporary(refusal))
		retry_later(link, refusal);
	else
		conn_fail(conn, -ECONNREFUSED, "refused: %s", refusal_text(refusal));
}
