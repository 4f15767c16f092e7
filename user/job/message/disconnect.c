// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "message/disconnect.h"
#include "message/messenger.h"

/* Also renews the deadline. Until the connection is up, that of the handshake applies. */
static void mark_closing(struct stream *stream)
{
	struct conn *conn = stream->conn;

	stream->messenger->closing += !conn->user.closing;
	conn->user.closing = true;
	if (conn->state == CONN_UP)
		cep_job_timer_set(&stream->timer, conn_env(conn)->settings.connect_timeout);
}

void disconnect_progress(struct stream *stream)
{
	bool received = stream->receive.disconnect_received;
	struct conn *conn = stream->conn;

	if (!received && !conn->user.closing)
		return;
	if (!conn->user.unacked && (received || conn->xrc)) {
		conn_close(conn, -ECANCELED);
		return;
	}
	mark_closing(stream);
	if (!conn->user.unacked && stream->outbox.owes_disconnect) {
		stream->outbox.owes_disconnect = false;
		send_frame(stream, &(struct frame){ .type = FRAME_DISCONNECT }, ANY_LINK);
	}
}

void disconnect_start(struct stream *stream)
{
	struct conn *conn = stream->conn;
	bool wiring_only = conn_env(conn)->wiring_only;

	if (conn->user.closing)
		return;
	mark_closing(stream);
	stream->outbox.owes_disconnect = true;
	if (wiring_only || (conn->state == CONN_CONNECTING && !conn->user.unacked))
		conn_close(conn, -ECANCELED);
	else
		disconnect_progress(stream);
}

void disconnect_timed_out(struct stream *stream)
{
	conn_fail(stream->conn, -ETIMEDOUT, "did not finish closing within %d ms",
		  conn_env(stream->conn)->settings.connect_timeout);
}
