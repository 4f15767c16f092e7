// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The life of a connection. It has one deadline timer: for the handshake, then
 * for the keepalive, then for a graceful close.
 *
 * A graceful close sends a goodbye after all else has been acknowledged. The end
 * that receives it finishes its own sends and then closes, so nothing is lost.
 *
 * Memory and QPs are freed later, by the reaper, so that any function may close a
 * connection while its callers still hold pointers into it.
 */
#include <stdarg.h>
#include <stdio.h>

#include "job.h"

static void conn_free(struct conn *conn)
{
	for (unsigned int i = 0; i < conn->link_count; i++)
		qp_drop(&conn->links[i]);
	free(conn->up_event);
	free(conn->end_event);
	free(conn);
}

void conns_reap(void *arg)
{
	struct cep_job *job = arg;
	struct conn *conn;

	/* Destroying a QP may discard its completions, and their buffers with them. */
	if (!SLIST_EMPTY(&job->closed))
		completions_drain(job);
	while ((conn = SLIST_FIRST(&job->closed))) {
		SLIST_REMOVE_HEAD(&job->closed, closed_entry);
		conn_free(conn);
	}
}

void conn_retire(struct conn *conn)
{
	SLIST_INSERT_HEAD(&conn->job->closed, conn, closed_entry);
	cep_job_timer_set(&conn->job->reaper, 0);
}

void conn_note_failure(struct conn *conn, int error, const char *reason)
{
	struct cep_job *job = conn->job;

	job->failure = error;
	snprintf(job->failure_text, sizeof(job->failure_text), "%s: %s", peer_name(conn->peer_id),
		 reason);
}

static void conn_end(struct conn *conn, int error, int send_error)
{
	struct event *event = conn->end_event;
	struct cep_job *job = conn->job;
	struct peer *peer = conn->peer;

	env_log(&job->env, LOG_INFO, "%s%s", error ? event->payload : "disconnected from ",
		error ? "" : peer_name(conn->peer_id));
	job->counters.connections -= conn->state == CONN_UP && !conn->inbound;
	job->conns_closing -= conn->closing;
	job->env.loop.wake_waiters = true;
	conn->state = CONN_CLOSED;
	conn->peer = NULL;
	search_destroy(conn->search);
	conn->search = NULL;
	cep_job_timer_set(&conn->deadline, -1);
	cep_job_timer_set(&conn->retry, -1);
	for (unsigned int i = 0; i < conn->link_count; i++) {
		link_release(&conn->links[i], !error);
		qp_halt(&conn->links[i]);
	}
	events_discard(job, &conn->early);
	if (conn->inbound) {
		peer->xrc_inbound = NULL;
		conn_retire(conn);
		return;
	}

	peer->conn = NULL;
	peer->error = error;
	if (error) {
		job->failure = error;
		memcpy(job->failure_text, event->payload, ERROR_MAX);
	} else if (peer->queued && send_error != -ECANCELED) {
		peer->error = send_error;
		conn_note_failure(conn, send_error, "disconnected before it had all our messages");
	}
	send_fail_all(peer, send_error);
	conn->end_event = NULL;
	event->pub.type = error ? CEP_JOB_EVENT_FAILED : CEP_JOB_EVENT_DISCONNECTED;
	event->pub.status = error;
	event->pub.message = error ? event->payload : "";
	/* A runtime may go on using its QPs until it has seen the event. */
	if (job->env.wiring_only)
		event->conn = conn;
	else
		conn_retire(conn);
	event_deliver(job, event);
}

void conn_close(struct conn *conn, int send_error)
{
	if (conn->state != CONN_CLOSED)
		conn_end(conn, 0, send_error);
}

static void name_paths(const struct conn *conn, char text[ERROR_MAX])
{
	size_t len = strlen(text);
	char list[ERROR_MAX] = "";

	if (conn->search)
		search_describe(conn->search, list, sizeof(list));
	for (unsigned int i = 0; !conn->search && i < conn->link_count; i++) {
		const struct link *link = &conn->links[i];
		const struct address *source = &conn->job->fabric.sources.addresses[link->source.address_id];
		char path[ADDRESS_NAME_MAX + INET6_ADDRSTRLEN + 8];

		if (link->pub.remote_lid)
			snprintf(path, sizeof(path), "%s to LID %u", address_name(source), link->pub.remote_lid);
		else
			snprintf(path, sizeof(path), "%s to %s", address_name(source), gid_text(&link->pub.remote_gid));
		if (link->ready && !strstr(list, path))
			list_append(list, sizeof(list), "%s", path);
	}
	if (*list && len + 32 < ERROR_MAX)
		list_append(text + len, ERROR_MAX - len, "; %s %s", conn->search ? "tried" : "the path was", list);
}

int conn_fail(struct conn *conn, int error, const char *format, ...)
{
	va_list args;
	char *text;
	int len;

	if (conn->state == CONN_CLOSED)
		return error;
	text = conn->end_event->payload;
	len = snprintf(text, ERROR_MAX, "%s: ", peer_name(conn->peer_id));
	va_start(args, format);
	vsnprintf(text + len, ERROR_MAX - len, format, args);
	va_end(args);
	if (is_path_error(error) || (conn->search && error == -ECONNREFUSED))
		name_paths(conn, text);
	/* With nothing left to deliver, a close is not spoilt by losing its last words. */
	if (conn->state == CONN_UP && conn->closing && !conn->peer->queued)
		conn_end(conn, 0, error);
	else
		conn_end(conn, error, error);
	return error;
}

static void keep_alive(struct conn *conn)
{
	struct cep_job *job = conn->job;
	bool idle = !conn->busy && !conn->peer->in_flight;

	conn->busy = false;
	cep_job_timer_set(&conn->deadline, job->env.settings.keepalive);
	if (idle)
		send_control(conn->peer, MESSAGE_PROBE);
}

static void deadline_passed(void *arg)
{
	struct conn *conn = arg;
	int timeout = conn->job->env.settings.connect_timeout;

	if (conn->state == CONN_UP && conn->closing)
		conn_fail(conn, -ETIMEDOUT, "did not finish closing within %d ms", timeout);
	else if (conn->state == CONN_UP)
		keep_alive(conn);
	else if (conn->withdrawn)
		conn_fail(conn, conn->withdrawn, "it has exited or given up the connection");
	else if (conn->state == CONN_ANSWERING)
		conn_fail(conn, -ETIMEDOUT, "called, but did not confirm within %d ms", timeout);
	else if (conn->last_refusal)
		conn_fail(conn, -ECONNREFUSED, "refused for %d ms: %s", timeout,
			  refusal_text(conn->last_refusal));
	else
		conn_fail(conn, -ETIMEDOUT, "no answer within %d ms", timeout);
}

struct conn *conn_create(struct peer *peer, bool xrc, bool inbound)
{
	struct cep_job *job = peer->job;
	size_t links = (size_t)job->fabric.rail_count * job->env.settings.qps_per_port;
	struct conn *conn = calloc(1, sizeof(*conn) + links * sizeof(*conn->links));

	if (!conn)
		return NULL;
	conn->peer_id = peer_id(peer);
	/* Made now, so that no outcome goes unreported for want of memory. */
	conn->up_event = event_alloc(CEP_JOB_EVENT_CONNECTED, conn->peer_id, 0);
	conn->end_event = event_alloc(CEP_JOB_EVENT_FAILED, conn->peer_id, ERROR_MAX);
	if (!conn->up_event || !conn->end_event) {
		conn_free(conn);
		return NULL;
	}
	conn->job = job;
	conn->peer = peer;
	conn->xrc = xrc;
	conn->inbound = inbound;
	conn->attempt = ++job->last_attempt;
	TAILQ_INIT(&conn->early);
	for (size_t i = 0; i < links; i++)
		conn->links[i].conn = conn;
	timer_init(&conn->deadline, &job->env.loop, deadline_passed, conn);
	timer_init(&conn->retry, &job->env.loop, links_start, conn);
	cep_job_timer_set(&conn->deadline, job->env.settings.connect_timeout);
	if (inbound) {
		peer->xrc_inbound = conn;
	} else {
		peer->conn = conn;
		peer->error = 0;
	}
	return conn;
}

void conn_up(struct conn *conn)
{
	struct event *event = conn->up_event;
	struct cep_job *job = conn->job;
	struct peer *peer = conn->peer;
	bool watched = !conn->inbound && !job->env.wiring_only && job->env.settings.keepalive;

	job->counters.initiated += conn->state == CONN_CALLING;
	job->counters.accepted += conn->state == CONN_ANSWERING;
	env_log(&job->env, LOG_INFO, "%s %s by %s, %u QPs, from %s",
		conn->state == CONN_CALLING ? "connected to" : "accepted", peer_name(conn->peer_id),
		conn->links->info.method, conn->link_count,
		address_name(&job->fabric.sources.addresses[conn->links->source.address_id]));
	search_destroy(conn->search);
	conn->search = NULL;
	conn->withdrawn = 0;
	conn->state = CONN_UP;
	cep_job_timer_set(&conn->deadline, conn->closing ? job->env.settings.connect_timeout :
					   watched ? job->env.settings.keepalive : -1);
	if (conn->inbound)
		return;
	job->counters.connections++;
	job->peers_wired += !peer->wired && !peer->group->number && peer->rank != job->env.rank;
	job->env.loop.wake_waiters = true;
	peer->wired = true;
	conn->up_event = NULL;
	event_deliver(job, event);
	send_pump(peer);
}

/* Data proves that the caller has all our replies, whatever became of its confirmations. */
void conn_confirm(struct conn *conn)
{
	for (unsigned int i = 0; i < conn->link_count && conn->state == CONN_ANSWERING; i++) {
		struct link *link = &conn->links[i];

		if (!link->ready || link->established)
			continue;
		if (link->host->ops.notify)
			link->host->ops.notify(link->host->state, &link->pub);
		cep_job_link_established(&link->pub);
	}
}

static void start_closing(struct conn *conn)
{
	conn->job->conns_closing += !conn->closing;
	conn->closing = true;
	if (conn->state == CONN_UP)
		cep_job_timer_set(&conn->deadline, conn->job->env.settings.connect_timeout);
}

/* Called as sends complete, and when a goodbye comes. */
void conn_finish_closing(struct conn *conn)
{
	if (!conn->goodbye_received && !conn->closing)
		return;
	if (!conn->peer->queued && (conn->goodbye_received || conn->xrc))
		conn_close(conn, -ECANCELED);
	else
		start_closing(conn);	/* progress renews the deadline */
}

void conn_close_gracefully(struct conn *conn)
{
	if (conn->closing)
		return;
	start_closing(conn);
	if (conn->xrc && !conn->job->env.wiring_only)
		conn_finish_closing(conn);
	else if (conn->job->env.wiring_only || (conn->state == CONN_CALLING && !conn->peer->queued) ||
		 send_control(conn->peer, MESSAGE_GOODBYE))
		conn_close(conn, -ECANCELED);
}

/* Takes the search over. */
static int call(struct peer *peer, const struct record *record, struct search *search)
{
	struct cep_job *job = peer->job;
	bool self = peer_id(peer) == job->env.rank, verify = false;
	struct conn *conn = conn_create(peer, job->fabric.xrc && record->xrc && !self, false);

	if (!conn) {
		search_destroy(search);
		return no_memory();
	}
	conn->state = CONN_CALLING;
	conn->search = search;
	conn->qps_per_port = MIN(job->env.settings.qps_per_port, record->qps_per_port);
	for (unsigned int i = 0; i < search->chosen.count && !self; i++)
		verify |= !(method_by_index(job, search->chosen.paths[i]->method.index)->ops.flags &
			    CEP_JOB_METHOD_IN_BAND);
	env_log(&job->env, LOG_DEBUG, "calling %s", peer_name(conn->peer_id));
	search_start(search, verify, links_take_paths, conn);
	return peer->conn ? 0 : fail(peer->error, "%s", job->failure_text);
}

/* Drops the lock while it asks. */
static int ask_sa_for_chosen(struct cep_job *job, struct search *search)
{
	for (unsigned int i = 0; i < search->chosen.count;) {
		struct path *path = search->chosen.paths[i++];
		int err;

		if (!link_needs_sa(job, path))
			continue;
		loop_unlock(&job->env.loop);
		err = link_ask_sa(job, path);
		loop_lock(&job->env.loop);
		if (err && (err != -EHOSTUNREACH || !search_rule_out(search, path, err)))
			return err;
		i = err ? 0 : i;
	}
	return 0;
}

int conn_ensure(struct cep_job *job, uint64_t id, struct peer **peer)
{
	int err = peer_get(job, id, peer);
	struct search *search = NULL;
	struct record record;
	uint64_t key;

	if (err || (*peer)->conn)
		return err;
	loop_unlock(&job->env.loop);
	err = peer_fetch_record(job, id, &record, &key);
	loop_lock(&job->env.loop);
	if (err)
		return err;
	err = search_create(&job->fabric, &record, key, id, &search) ?: ask_sa_for_chosen(job, search);
	if (err)
		set_last_error("%s: %s", peer_name(id), cep_job_last_error());
	err = err ?: peer_get(job, id, peer);
	if (!err && !(*peer)->conn)
		return call(*peer, &record, search);
	search_destroy(search);
	return err;
}

int cep_job_connect(struct cep_job *job, uint64_t id)
{
	struct peer *peer;
	int err = peer_enter(job, id, &peer);

	if (err)
		return err;
	if (peer->conn && peer->conn->closing)
		err = fail(-EAGAIN, "%s: the connection is closing", peer_name(id));
	else if (peer->conn && peer->conn->state == CONN_UP)
		err = fail(-EISCONN, "%s: connected already", peer_name(id));
	return job_leave(job, err ?: conn_ensure(job, id, &peer));
}

static int not_connected(uint64_t id)
{
	return fail(-ENOTCONN, "%s: not connected", peer_name(id));
}

int cep_job_disconnect(struct cep_job *job, uint64_t id, unsigned int flags)
{
	struct peer *peer;
	int err;

	if (flags & ~CEP_JOB_DISCONNECT_FORCE)
		return fail(-EINVAL, "unknown flags");
	err = peer_enter(job, id, &peer);
	if (err)
		return err;
	peer->error = 0;
	if (!peer->conn)
		return job_leave(job, not_connected(id));
	if (flags & CEP_JOB_DISCONNECT_FORCE)
		conn_close(peer->conn, -ECANCELED);
	else
		conn_close_gracefully(peer->conn);
	return job_leave(job, 0);
}

int cep_job_notify(struct cep_job *job, uint64_t id)
{
	struct peer *peer;
	int err = peer_enter(job, id, &peer);

	if (err)
		return err;
	if (!peer->conn && !peer->xrc_inbound)
		return job_leave(job, not_connected(id));
	conn_confirm(peer->xrc_inbound ?: peer->conn);
	return job_leave(job, 0);
}
