// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <stdio.h>

#include "conn/local.h"
#include "message/disconnect.h"
#include "message/inbox.h"
#include "message/messenger.h"
#include "message/outbox.h"
#include "message/receive.h"

static void keep_alive(struct stream *stream)
{
	bool idle = !stream->busy && !stream->send.in_flight;

	stream->busy = false;
	cep_job_timer_set(&stream->timer, conn_env(stream->conn)->settings.keepalive);
	if (stream->conn->pipe)
		local_check_peer(stream->conn);
	else if (idle)
		send_frame(stream, &(struct frame){ .type = FRAME_KEEPALIVE }, ANY_LINK);
}

static void timer_expired(void *arg)
{
	struct stream *stream = arg;

	if (stream->conn->user.closing)
		disconnect_timed_out(stream);
	else
		keep_alive(stream);
}

int stream_create(struct conn *conn)
{
	struct stream *stream = malloc(sizeof(*stream));

	if (!stream)
		return -ENOMEM;
	*stream = (struct stream){
		.messenger = messenger_of(conn->manager), .conn = conn,
		.up_event = event_alloc(CEP_JOB_EVENT_CONNECTED, conn->peer_id, 0),
		.end_event = event_alloc(CEP_JOB_EVENT_FAILED, conn->peer_id, ERROR_MAX),
	};
	conn->user.context = stream;
	if (!stream->up_event || !stream->end_event) {
		stream_destroy(conn);
		return -ENOMEM;
	}
	TAILQ_INIT(&stream->send.sends);
	TAILQ_INIT(&stream->outbox.messages);
	TAILQ_INIT(&stream->receive.early);
	TAILQ_INIT(&stream->inbox.waiting);
	TAILQ_INIT(&stream->inbox.parked);
	TAILQ_INIT(&stream->fetches.wanting);
	STAILQ_INIT(&stream->fetches.grants);
	timer_init(&stream->timer, &conn_env(conn)->loop, timer_expired, stream);
	return 0;
}

void stream_start(struct conn *conn)
{
	const struct env *env = conn_env(conn);
	struct stream *stream = stream_of(conn);
	struct event *event = stream->up_event;

	if (conn->inbound)
		return;
	if (conn->pipe)
		LIST_INSERT_HEAD(&stream->messenger->local_streams, stream, local_entry);
	if (conn->user.closing)
		cep_job_timer_set(&stream->timer, env->settings.connect_timeout);
	else if (!env->wiring_only && env->settings.keepalive)
		cep_job_timer_set(&stream->timer, env->settings.keepalive);
	stream->up_event = NULL;
	events_deliver(&stream->messenger->events, event);
	send_progress(stream);
}

void stream_stop(struct conn *conn, int error, int send_error, const char *text)
{
	struct stream *stream = stream_of(conn);
	struct messenger *messenger = stream->messenger;
	struct event *event = stream->end_event;

	messenger->closing -= conn->user.closing;
	cep_job_timer_set(&stream->timer, -1);
	receive_stop(stream);
	fetches_fail(stream, error ?: -ECONNRESET);
	inbox_stop(stream);
	receive_resume(messenger);
	if (conn->inbound) {
		conn_put(conn);
		return;
	}
	snprintf(event->payload, ERROR_MAX, "%s", text);
	event->pub.type = error ? CEP_JOB_EVENT_FAILED : CEP_JOB_EVENT_DISCONNECTED;
	event->pub.status = error;
	event->pub.message = event->payload;
	stream->end_event = NULL;
	send_fail_all(stream, send_error);
	outbox_stop(stream, send_error);
	/* A runtime may go on using its QPs until it has seen the event. */
	if (conn_env(conn)->wiring_only)
		event->conn = conn;
	else
		conn_put(conn);
	events_deliver(&messenger->events, event);
}

void stream_destroy(struct conn *conn)
{
	struct stream *stream = stream_of(conn);

	if (stream->local_entry.le_prev)
		LIST_REMOVE(stream, local_entry);
	free(stream->up_event);
	free(stream->end_event);
	free(stream);
}
