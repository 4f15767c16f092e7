// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "message/messenger.h"

int send_pool_init(struct send_pool *pool, unsigned int count)
{
	pool->buffers = calloc(count, sizeof(*pool->buffers));
	if (!pool->buffers)
		return no_memory();
	for (unsigned int i = 0; i < count; i++)
		SLIST_INSERT_HEAD(&pool->free, &pool->buffers[i], entry);
	pool->free_count = count;
	pool->reserve = count / 4;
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
	pool->free_count++;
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

/* Where data may be cut, a frame fills whole packets: its header would take one more. */
static size_t next_frame_size(const struct stream *stream, const struct send *send)
{
	size_t size = send->fields_len + MIN(send->left, piece_size(conn_env(stream->conn)));
	bool whole = send->type == FRAME_DATA || send->type == FRAME_OFFER;

	return whole ? size : MIN(size, PIECE_MAX - HEADER_SIZE);
}

/* Writes the next frame, and makes ready for the one after it. */
static void take_frame(struct send *send, uint8_t *bytes, size_t size)
{
	size_t len = size - send->fields_len;

	memcpy(bytes, send->fields, send->fields_len);
	if (len) {
		memcpy(bytes + send->fields_len, send->data, len);
		send->data += len;
		send->left -= len;
	}
	send->fields_len = 0;
	if (send->type == FRAME_FIRST)
		send->type = FRAME_MORE;
}

static bool post_to_pipe(struct stream *stream, struct send *send)
{
	size_t size = next_frame_size(stream, send);
	struct pipe *pipe = stream->conn->pipe;
	uint8_t *bytes = pipe_reserve(pipe, size);
	uint32_t type = send->type;

	if (!bytes)
		return false;
	take_frame(send, bytes, size);
	pipe_commit(pipe, type, size);
	return true;
}

static void prepare_frame(struct stream *stream, struct link *link, struct send *send, size_t index,
			  struct ibv_send_wr *wr)
{
	struct header header = { conn_sender(stream->conn), stream->send.sequence++, send->type };
	struct buffers *buffers = &stream->messenger->buffers;
	uint8_t *bytes = buffers->send_memory + index * buffers->size;
	size_t size = next_frame_size(stream, send);

	header_write(&header, bytes);
	take_frame(send, bytes + HEADER_SIZE, size);
	*wr->sg_list = (struct ibv_sge){
		(uintptr_t)bytes, HEADER_SIZE + size,
		buffers_of(buffers, link->port->adapter)->send_mr->lkey,
	};
	wr->opcode = IBV_WR_SEND;
	if (wr->sg_list->length <= link->inline_size)
		wr->send_flags |= IBV_SEND_INLINE;
	stream->busy |= header.type != FRAME_KEEPALIVE;
	link->info.sends += header.type == FRAME_DATA || header.type == FRAME_FIRST ||
			    header.type == FRAME_OFFER;
}

static void prepare_write(struct send *send, struct ibv_send_wr *wr)
{
	*wr->sg_list = (struct ibv_sge){ (uintptr_t)send->data, send->left, send->write.mr->lkey };
	wr->opcode = IBV_WR_RDMA_WRITE;
	wr->wr.rdma.remote_addr = send->write.address;
	wr->wr.rdma.rkey = send->write.rkey;
	send->left = 0;
}

/* A write takes a buffer too, which stands for its place in the CQ. */
static int post_buffer(struct stream *stream, struct send *send, struct send_buffer *buffer)
{
	size_t index = buffer - stream->messenger->sends.buffers;
	struct conn *conn = stream->conn;
	struct link *link = &conn->links[send->link != ANY_LINK ? (uint32_t)send->link :
					 stream->send.sequence % conn->link_count];
	struct ibv_sge sge;
	struct ibv_send_wr *bad, wr = {
		.wr_id = ((uint64_t)buffer->generation << 32 | index) & ~RECEIVE_WR_ID,
		.sg_list = &sge, .num_sge = 1, .send_flags = IBV_SEND_SIGNALED,
		.qp_type.xrc.remote_srqn = link->info.remote_srqn,
	};
	int err;

	if (send->write.mr)
		prepare_write(send, &wr);
	else
		prepare_frame(stream, link, send, index, &wr);
	err = ibv_post_send(link->pub.qp, &wr, &bad);
	if (err)
		return conn_fail(conn, -err, "cannot post a send: %s", strerror(err));
	buffer->qp = link->pub.qp;
	buffer->share = link->xrc.share;
	buffer->stream = stream;
	buffer->send = send;
	buffer->link = (int)(link - conn->links);
	buffer->posted = stream->messenger->tails.tick;
	tail_watch_start(&stream->messenger->tails);
	return 0;
}

static bool post_to_qp(struct stream *stream, struct send *send)
{
	struct send_pool *pool = &stream->messenger->sends;
	struct send_buffer *buffer = SLIST_FIRST(&pool->free);

	/* In either case, a completion of its own will bring it back. */
	if (stream->send.in_flight >= (uint32_t)conn_env(stream->conn)->settings.send_depth ||
	    (stream->send.in_flight && pool->free_count <= pool->reserve))
		return false;
	if (!buffer) {
		set_blocked(stream, true);
		return false;
	}
	SLIST_REMOVE_HEAD(&pool->free, entry);
	pool->free_count--;
	if (post_buffer(stream, send, buffer)) {
		free_buffer(pool, buffer);
		return false;
	}
	stream->send.in_flight++;
	send->charged++;
	send->pending++;
	return true;
}

/* Only the oldest gives its window back, which bounds what waits behind a slow QP. */
static void retire_arrived(struct stream *stream)
{
	struct send_queue *queue = &stream->send;
	struct send *send;

	while ((send = TAILQ_FIRST(&queue->sends))) {
		queue->in_flight -= send->charged - send->pending;
		send->charged = send->pending;
		if (send->pending || send == queue->next)
			return;
		TAILQ_REMOVE(&queue->sends, send, entry);
		send->done(stream, send, 0);
	}
}

void send_progress(struct stream *stream)
{
	struct send_queue *queue = &stream->send;
	struct conn *conn = stream->conn;
	struct send *send;

	if (queue->posting)
		return;
	queue->posting = true;
	while (conn->state == CONN_UP && (send = queue->next)) {
		if (!(conn->pipe ? post_to_pipe(stream, send) : post_to_qp(stream, send)))
			break;
		if (!send->left)
			queue->next = TAILQ_NEXT(send, entry);
		if (conn->pipe)
			retire_arrived(stream);
	}
	queue->posting = false;
}

void send_set_frame(struct send *send, struct frame *frame)
{
	send->data = frame->data;
	send->left = frame->len;
	send->type = frame->type;
	send->fields_len = frame_write_fields(frame, send->fields);
}

void send_init(struct send *send, struct frame *frame,
	       void (*done)(struct stream *stream, struct send *send, int status))
{
	send->done = done;
	send->charged = 0;
	send->pending = 0;
	send->link = ANY_LINK;
	send->write.mr = NULL;
	send_set_frame(send, frame);
}

bool send_take_back(const struct send *send, struct frame *frame, uint8_t fields[FIELDS_MAX])
{
	memcpy(fields, send->fields, send->fields_len);
	return send->fields_len && frame_read(frame, send->type, fields, send->fields_len);
}

static bool is_urgent(const struct send *send)
{
	return send && (send->type == FRAME_THROTTLE || send->type == FRAME_UNTHROTTLE);
}

/* Behind the next, which may hold some of the window. */
static void insert_urgent(struct send_queue *queue, struct send *send)
{
	struct send *before = queue->next;

	while (is_urgent(TAILQ_NEXT(before, entry)))
		before = TAILQ_NEXT(before, entry);
	TAILQ_INSERT_AFTER(&queue->sends, before, send, entry);
}

void send_enqueue(struct stream *stream, struct send *send)
{
	struct send_queue *queue = &stream->send;

	if (stream->conn->state == CONN_CLOSED) {
		send->done(stream, send, -ECONNRESET);
		return;
	}
	if (queue->next && is_urgent(send))
		insert_urgent(queue, send);
	else
		TAILQ_INSERT_TAIL(&queue->sends, send, entry);
	queue->next = queue->next ?: send;
	send_progress(stream);
}

static void free_send(struct stream *stream, struct send *send, int status)
{
	(void)stream;
	(void)status;
	free(send);
}

void send_frame(struct stream *stream, struct frame *frame, int link)
{
	struct send *send = malloc(sizeof(*send));

	if (!send) {
		conn_fail(stream->conn, -ENOMEM, "no memory to answer it");
		return;
	}
	send_init(send, frame, free_send);
	send->link = link;
	send_enqueue(stream, send);
}

void send_fail_all(struct stream *stream, int error)
{
	struct send_buffer *buffers = stream->messenger->sends.buffers;
	struct send_queue *queue = &stream->send;
	struct send *send;

	/* The adapter keeps a buffer until it completes or its QP is gone. */
	for (int i = 0; queue->in_flight && i < conn_env(stream->conn)->settings.send_buffers; i++) {
		if (buffers[i].stream != stream)
			continue;
		buffers[i].stream = NULL;
		buffers[i].send = NULL;
	}
	queue->in_flight = 0;
	queue->next = NULL;
	set_blocked(stream, false);
	while ((send = TAILQ_FIRST(&queue->sends))) {
		TAILQ_REMOVE(&queue->sends, send, entry);
		send->done(stream, send, error);
	}
}

void send_completed(struct messenger *messenger, const struct ibv_wc *wc)
{
	struct send_pool *pool = &messenger->sends;
	struct send_buffer *buffer = &pool->buffers[(uint32_t)wc->wr_id], done = *buffer;

	if (wc->wr_id >> 32 != (buffer->generation & INT32_MAX))
		return;
	free_buffer(pool, buffer);
	if (wc->status && done.stream) {
		conn_fail(done.stream->conn,
			  wc->status == IBV_WC_RETRY_EXC_ERR ? -ETIMEDOUT : -ECONNRESET,
			  "the connection broke: %s", ibv_wc_status_str(wc->status));
	} else if (done.stream) {
		done.stream->send.probes = 0;
		done.send->pending--;
		retire_arrived(done.stream);
	}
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
