// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "message/disconnect.h"
#include "message/messenger.h"

int send_pool_init(struct send_pool *pool, unsigned int count)
{
	pool->buffers = calloc(count, sizeof(*pool->buffers));
	if (!pool->buffers)
		return no_memory();
	for (unsigned int i = 0; i < count; i++)
		SLIST_INSERT_HEAD(&pool->free, &pool->buffers[i], entry);
	TAILQ_INIT(&pool->blocked);
	return 0;
}

void send_pool_free(struct send_pool *pool)
{
	free(pool->buffers);
}

static void free_buffer(struct send_pool *pool, struct send_buffer *buffer)
{
	*buffer = (struct send_buffer){ .generation = buffer->generation + 1 };
	SLIST_INSERT_HEAD(&pool->free, buffer, entry);
}

static void set_blocked(struct stream *stream, bool blocked)
{
	struct send_pool *pool = &stream->messenger->sends;

	if (blocked && !stream->send.blocked)
		TAILQ_INSERT_TAIL(&pool->blocked, stream, send.blocked_entry);
	if (!blocked && stream->send.blocked)
		TAILQ_REMOVE(&pool->blocked, stream, send.blocked_entry);
	stream->send.blocked = blocked;
}

static void resume_blocked(struct send_pool *pool)
{
	struct stream *stream;

	while (!SLIST_EMPTY(&pool->free) && (stream = TAILQ_FIRST(&pool->blocked))) {
		set_blocked(stream, false);
		send_progress(stream);
	}
}

static int post_buffer(struct stream *stream, struct link *link, struct send_buffer *buffer,
		       const struct event *message)
{
	struct buffers *buffers = &stream->messenger->buffers;
	size_t index = buffer - stream->messenger->sends.buffers;
	uint8_t *bytes = buffers->send_memory + index * buffers->size;
	struct header header = { conn_sender(stream->conn), stream->send.sequence,
				 message->message.type };
	struct ibv_sge sge = {
		(uintptr_t)bytes, HEADER_SIZE + message->pub.len,
		buffers_of(buffers, link->port->adapter)->send_mr->lkey,
	};
	struct ibv_send_wr *bad, wr = {
		.wr_id = ((uint64_t)buffer->generation << 32 | index) & ~RECEIVE_WR_ID,
		.sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED, .qp_type.xrc.remote_srqn = link->info.remote_srqn,
	};

	header_write(&header, bytes);
	memcpy(bytes + HEADER_SIZE, message->payload, message->pub.len);
	return ibv_post_send(link->pub.qp, &wr, &bad);
}

static int post_message(struct stream *stream, struct event *message)
{
	struct send_pool *pool = &stream->messenger->sends;
	struct send_buffer *buffer = SLIST_FIRST(&pool->free);
	struct send_queue *queue = &stream->send;
	struct conn *conn = stream->conn;
	struct link *link = &conn->links[queue->sequence % conn->link_count];
	bool data = message->message.type == MESSAGE_DATA;
	int err = post_buffer(stream, link, buffer, message);

	if (err)
		return conn_fail(conn, -err, "cannot post a send: %s", strerror(err));
	SLIST_REMOVE_HEAD(&pool->free, entry);
	buffer->qp = link->pub.qp;
	buffer->share = link->xrc.share;
	buffer->stream = stream;
	buffer->message = message;
	message->message.buffer = buffer;
	TAILQ_REMOVE(&queue->unposted, message, entry);
	TAILQ_INSERT_TAIL(&queue->posted, message, entry);
	queue->in_flight++;
	queue->sequence++;
	stream->busy |= data;
	link->info.sends += data;
	return 0;
}

void send_progress(struct stream *stream)
{
	uint32_t window = conn_env(stream->conn)->settings.send_depth;
	struct send_queue *queue = &stream->send;
	struct event *message;

	if (stream->conn->state != CONN_UP)
		return;
	while ((message = TAILQ_FIRST(&queue->unposted)) && queue->in_flight < window) {
		if (message->message.type == MESSAGE_DISCONNECT && queue->in_flight)
			return;
		if (SLIST_EMPTY(&stream->messenger->sends.free)) {
			set_blocked(stream, true);
			return;
		}
		if (post_message(stream, message))
			return;
	}
}

static void finish(struct stream *stream, struct event *message, int status)
{
	struct messenger *messenger = stream->messenger;
	struct conn_manager *manager = &messenger->manager;

	if (message->message.type != MESSAGE_DATA) {
		free(message);
		return;
	}
	stream->conn->user.unacked--;
	if (!--messenger->sends.unacked)
		manager->env->loop.wake_waiters = true;
	if (status && status != -ECANCELED && manager->finalizing)
		manager->failure.unreported = true;
	message->pub.status = status;
	if (status || message->message.signal)
		events_deliver(&messenger->events, message);
	else
		free(message);
}

static void announce_writable(struct stream *stream)
{
	if (stream->send.writable)
		events_deliver(&stream->messenger->events, stream->send.writable);
	stream->send.writable = NULL;
}

void send_fail_all(struct stream *stream, int error)
{
	struct send_queue *queue = &stream->send;
	struct event *message, *next;

	TAILQ_CONCAT(&queue->posted, &queue->unposted, entry);
	TAILQ_FOREACH_SAFE(message, &queue->posted, entry, next) {
		/* The adapter keeps the buffer until it completes or its QP is gone. */
		if (message->message.buffer) {
			message->message.buffer->stream = NULL;
			message->message.buffer->message = NULL;
		}
		finish(stream, message, error);
	}
	TAILQ_INIT(&queue->posted);
	queue->in_flight = 0;
	set_blocked(stream, false);
	announce_writable(stream);
}

static void retire_acknowledged(struct stream *stream)
{
	struct send_queue *queue = &stream->send;
	struct conn *conn = stream->conn;
	struct event *message, *next;

	TAILQ_FOREACH_SAFE(message, &queue->posted, entry, next) {
		if (message->message.buffer)
			break;
		TAILQ_REMOVE(&queue->posted, message, entry);
		queue->in_flight--;
		finish(stream, message, 0);
	}
	if (!conn->user.closing &&
	    conn->user.unacked <= (uint32_t)conn_env(conn)->settings.queue_limit / 2)
		announce_writable(stream);
	disconnect_progress(stream);
}

void send_completed(struct messenger *messenger, const struct ibv_wc *wc)
{
	struct send_pool *pool = &messenger->sends;
	struct send_buffer *buffer = &pool->buffers[(uint32_t)wc->wr_id], done = *buffer;

	if (wc->wr_id >> 32 != (buffer->generation & INT32_MAX))
		return;
	free_buffer(pool, buffer);
	if (done.message)
		done.message->message.buffer = NULL;
	if (wc->status && done.stream)
		conn_fail(done.stream->conn,
			  wc->status == IBV_WC_RETRY_EXC_ERR ? -ETIMEDOUT : -ECONNRESET,
			  "the connection broke: %s", ibv_wc_status_str(wc->status));
	else if (done.stream)
		retire_acknowledged(done.stream);
	if (wc->status && done.share)
		conns_close_idle(done.share);
	/* Those who have waited for a buffer come first. */
	resume_blocked(pool);
	if (done.stream)
		send_progress(done.stream);
}

void send_forget_qp(struct messenger *messenger, const struct ibv_qp *qp)
{
	struct send_pool *pool = &messenger->sends;

	for (int i = 0; pool->buffers && i < messenger->manager.env->settings.send_buffers; i++)
		if (pool->buffers[i].qp == qp)
			free_buffer(pool, &pool->buffers[i]);
	resume_blocked(pool);
}

int send_control(struct stream *stream, enum message_type type)
{
	struct event *message = event_alloc(CEP_JOB_EVENT_SENT, stream->conn->peer_id, 0);

	if (!message)
		return -ENOMEM;
	message->message.type = type;
	TAILQ_INSERT_TAIL(&stream->send.unposted, message, entry);
	send_progress(stream);
	return 0;
}

static int push_back(struct stream *stream)
{
	const struct conn *conn = stream->conn;

	if (!stream->send.writable)
		stream->send.writable = event_alloc(CEP_JOB_EVENT_WRITABLE, conn->peer_id, 0);
	if (!stream->send.writable)
		return no_memory();
	return fail(-EAGAIN, "%s: %s", peer_name(conn->peer_id),
		    conn->user.closing ? "the connection is closing" : "queue_limit is reached");
}

int send_message(struct stream *stream, struct event *message)
{
	struct conn *conn = stream->conn;

	if (conn->user.closing ||
	    conn->user.unacked >= (uint32_t)conn_env(conn)->settings.queue_limit)
		return push_back(stream);
	TAILQ_INSERT_TAIL(&stream->send.unposted, message, entry);
	conn->user.unacked++;
	stream->messenger->sends.unacked++;
	send_progress(stream);
	return 0;
}
