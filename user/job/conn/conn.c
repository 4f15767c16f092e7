// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <stdarg.h>
#include <stdio.h>

#include "conn/conn.h"
#include "conn/xrc.h"

static const struct address *source_of(const struct link *link)
{
	return &link->conn->manager->fabric->sources.addresses[link->source.address_id];
}

static void deadline_passed(void *arg)
{
	struct conn *conn = arg;
	int timeout = conn_env(conn)->settings.connect_timeout;

	if (conn->setup.withdrawn)
		conn_fail(conn, conn->setup.withdrawn, "it has exited or given up the connection");
	else if (conn->state == CONN_ACCEPTING)
		conn_fail(conn, -ETIMEDOUT, "did not confirm its request within %d ms", timeout);
	else if (conn->setup.last_refusal)
		conn_fail(conn, -ECONNREFUSED, "refused for %d ms: %s", timeout,
			  refusal_text(conn->setup.last_refusal));
	else
		conn_fail(conn, -ETIMEDOUT, "no answer within %d ms", timeout);
}

struct conn *conn_create(struct conn_manager *manager, struct peer *peer, bool xrc, bool inbound)
{
	struct env *env = manager->env;
	size_t links = (size_t)manager->fabric->rail_count * env->settings.qps_per_port;
	struct conn *conn = calloc(1, sizeof(*conn) + links * sizeof(*conn->links));

	if (!conn)
		return NULL;
	conn->manager = manager;
	conn->peer = peer;
	conn->peer_id = peer_id(peer);
	conn->xrc = xrc;
	conn->inbound = inbound;
	if (manager->ops->created(conn)) {
		free(conn);
		return NULL;
	}
	for (size_t i = 0; i < links; i++)
		conn->links[i].conn = conn;
	timer_init(&conn->setup.deadline, &env->loop, deadline_passed, conn);
	timer_init(&conn->setup.retry, &env->loop, NULL, NULL);
	cep_job_timer_set(&conn->setup.deadline, env->settings.connect_timeout);
	if (inbound) {
		peer->xrc_inbound = conn;
	} else {
		peer->conn = conn;
		peer->error = 0;
	}
	return conn;
}

void conn_new_attempt(struct conn *conn)
{
	links_reset(conn);
	conn->attempt = ++conn->manager->last_attempt;
	conn->setup.withdrawn = 0;
}

void conn_stop_connecting(struct conn *conn)
{
	cep_job_timer_set(&conn->setup.retry, -1);
	search_destroy(conn->setup.search);
	conn->setup.search = NULL;
}

static void set_state(struct conn *conn, enum conn_state state)
{
	if (!conn->inbound)
		conn->manager->counters.connections +=
			(state == CONN_UP) - (conn->state == CONN_UP);
	conn->state = state;
	conn_stop_connecting(conn);
	cep_job_timer_set(&conn->setup.deadline, -1);
	conn_env(conn)->loop.wake_waiters = true;
}

int conn_take_reply(struct conn *conn, const void *bytes, unsigned int link, struct hello *hello)
{
	struct peer *peer = conn->peer;

	if (conn->state != CONN_CONNECTING || !hello_read(hello, bytes) ||
	    hello->from.key != peer->group->key || hello->from.rank != peer->rank ||
	    hello->link != link)
		return conn_fail(conn, -EPROTO, "its reply makes no sense");
	peer_note_incarnation(peer, hello->incarnation);
	conn->remote_attempt = hello->from.attempt;
	/* With XRC its own request is a separate matter, and may still be on its way. */
	if (!conn->xrc)
		peer->history.latest_attempt = hello->from.attempt;
	return 0;
}

void conn_established(struct conn *conn)
{
	struct conn_manager *manager = conn->manager;
	bool active = conn->state == CONN_CONNECTING;
	const char *verb = active ? "connected to" : "accepted";
	struct peer *peer = conn->peer;

	if (conn->pipe)
		env_log(manager->env, LOG_INFO, "%s %s through shared memory", verb,
			peer_name(conn->peer_id));
	else
		env_log(manager->env, LOG_INFO, "%s %s by %s, %u QPs, from %s", verb,
			peer_name(conn->peer_id), conn->links->info.method, conn->link_count,
			address_name(source_of(conn->links)));
	manager->counters.initiated += active;
	manager->counters.accepted += !active;
	if (!conn->inbound && !peer->was_connected) {
		peer->was_connected = true;
		manager->ranks_reached += !peer->group->number && peer->rank != manager->env->rank;
	}
	set_state(conn, CONN_UP);
	manager->ops->established(conn);
}

void conn_link_established(struct link *link)
{
	struct conn *conn = link->conn;

	link->established = true;
	if (conn->state != CONN_CONNECTING && conn->state != CONN_ACCEPTING)
		return;
	for (unsigned int i = 0; i < conn->link_count; i++)
		if (!conn->links[i].established)
			return;
	conn_established(conn);
}

void conn_note_failure(struct conn *conn, int error, const char *reason)
{
	struct conn_failure *failure = &conn->manager->failure;

	failure->error = error;
	snprintf(failure->text, sizeof(failure->text), "%s: %.*s", peer_name(conn->peer_id),
		 ERROR_MAX - PEER_NAME_MAX - 2, reason);
}

static void conn_end(struct conn *conn, int error, int send_error, const char *reason)
{
	struct conn_manager *manager = conn->manager;
	struct peer *peer = conn->peer;

	/* MPI and its like tell their users that something has failed, and not what. */
	env_log(manager->env, error && manager->env->standalone ? LOG_WARN : LOG_INFO, "%s: %s",
		peer_name(conn->peer_id), reason);
	set_state(conn, CONN_CLOSED);
	conn->peer = NULL;
	if (conn->pipe)
		pipe_hang_up(conn->pipe, !error);
	for (unsigned int i = 0; i < conn->link_count; i++) {
		link_release(&conn->links[i], !error);
		link_halt(&conn->links[i]);
	}
	if (conn->inbound) {
		peer->xrc_inbound = NULL;
	} else {
		peer->conn = NULL;
		peer->error = error;
		if (error) {
			conn_note_failure(conn, error, reason);
		} else if (conn->user.unacked && send_error != -ECANCELED) {
			peer->error = send_error;
			conn_note_failure(conn, send_error,
					  "disconnected before it had all our messages");
		}
	}
	manager->ops->closed(conn, error, send_error, error ? manager->failure.text : "");
}

void conn_close(struct conn *conn, int send_error)
{
	if (conn->state != CONN_CLOSED)
		conn_end(conn, 0, send_error, "disconnected");
}

static void list_paths_in_use(const struct conn *conn, char *list, size_t room)
{
	for (const struct link *link = conn->links; link < conn->links + conn->link_count; link++) {
		char path[ADDRESS_NAME_MAX + INET6_ADDRSTRLEN + sizeof(" to ")];

		if (!link->ready)
			continue;
		if (link->pub.remote_lid)
			snprintf(path, sizeof(path), "%s to LID %u", address_name(source_of(link)),
				 link->pub.remote_lid);
		else
			snprintf(path, sizeof(path), "%s to %s", address_name(source_of(link)),
				 gid_text(&link->pub.remote_gid));
		if (!strstr(list, path))
			list_append(list, room, "%s", path);
	}
}

static void append_paths(const struct conn *conn, char *reason, size_t room)
{
	const struct search *search = conn->setup.search;
	size_t len = strlen(reason);
	char list[ERROR_MAX] = "";

	if (search)
		search_describe(search, list, sizeof(list));
	else
		list_paths_in_use(conn, list, sizeof(list));
	if (*list && len < room / 2)
		list_append(reason + len, room - len, "; %s %s", search ? "tried" : "the path was",
			    list);
}

int conn_fail(struct conn *conn, int error, const char *format, ...)
{
	char reason[ERROR_MAX - PEER_NAME_MAX - 2];
	va_list args;

	if (conn->state == CONN_CLOSED)
		return error;
	va_start(args, format);
	vsnprintf(reason, sizeof(reason), format, args);
	va_end(args);
	if (is_path_error(error) || (conn->setup.search && error == -ECONNREFUSED))
		append_paths(conn, reason, sizeof(reason));
	/* With nothing left to deliver, a disconnect succeeds even if its last step fails. */
	if (conn->state == CONN_UP && conn->user.closing && !conn->user.unacked)
		conn_close(conn, error);
	else
		conn_end(conn, error, error, reason);
	return error;
}

void conn_take_leave(struct conn *conn, int error, const char *reason)
{
	struct conn_manager *manager = conn->manager;

	/* The peer's last messages may have arrived without our having looked. */
	manager->ops->poll(manager);
	/* A peer that has left the last barrier closes on purpose, so this one has died. */
	if (error && conn->state == CONN_UP && !conn->user.closing && manager->finalizing) {
		/* conn_fail() would not note the failure of an inbound connection. */
		conn_note_failure(conn, error, reason);
		manager->failure.unreported = true;
	}
}

/* Ranks with nothing in flight lose nothing by reconnecting. */
void conns_close_idle(struct xrc_share *share)
{
	struct link *user, *next;

	xrc_forget(share);
	LIST_FOREACH_SAFE(user, &share->users, xrc.entry, next)
		if (!user->conn->user.unacked)
			conn_close(user->conn, -ECONNRESET);
}

void conn_put(struct conn *conn)
{
	SLIST_INSERT_HEAD(&conn->manager->unused, conn, unused_entry);
	cep_job_timer_set(&conn->manager->reaper, 0);
}

void conns_reap(void *arg)
{
	struct conn_manager *manager = arg;
	struct conn *conn = SLIST_FIRST(&manager->unused), *next;

	/*
	 * Destroying a QP may discard its completions, and their buffers with them.
	 * So those that close during this poll are left for the next.
	 */
	SLIST_INIT(&manager->unused);
	if (conn)
		manager->ops->poll(manager);
	for (; conn; conn = next) {
		next = SLIST_NEXT(conn, unused_entry);
		for (unsigned int i = 0; i < conn->link_count; i++)
			link_drop_qp(&conn->links[i]);
		manager->ops->destroyed(conn);
		pipe_destroy(conn->pipe);
		free(conn);
	}
}
