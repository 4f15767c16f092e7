// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "conn/outcome.h"
#include "message/disconnect.h"
#include "message/inbox.h"
#include "message/messenger.h"
#include "message/outbox.h"
#include "message/receive.h"

/* More than a pipe holds, so that only a flood is cut short. */
#define RECORDS_PER_POLL 1024

struct early_frame {
	TAILQ_ENTRY(early_frame) entry;
	uint32_t sequence, type, len;
	uint8_t bytes[];
};

static void handle(struct stream *stream, uint32_t type, const uint8_t *bytes, size_t len)
{
	struct frame frame;

	if (!frame_read(&frame, type, bytes, len)) {
		stream_garbled(stream, "a message that is cut short");
		return;
	}
	switch (type) {
	case FRAME_DATA:
	case FRAME_FIRST:
	case FRAME_MORE:
	case FRAME_OFFER:
		inbox_take(stream, &frame);
		break;
	case FRAME_GRANT:
		outbox_granted(stream, &frame);
		break;
	case FRAME_WRITTEN:
	case FRAME_FILL:
		fetches_filled(stream, &frame);
		break;
	case FRAME_FINISHED:
		outbox_finished(stream, &frame);
		break;
	case FRAME_THROTTLE:
	case FRAME_UNTHROTTLE:
		outbox_throttle(stream, type == FRAME_THROTTLE);
		break;
	case FRAME_DISCONNECT:
		stream->receive.disconnect_received = !stream->conn->xrc;
		break;
	}
	if (stream->conn->state == CONN_UP && type != FRAME_KEEPALIVE &&
	    (stream->receive.disconnect_received || stream->conn->user.closing))
		disconnect_progress(stream);
}

static void keep_for_later(struct stream *stream, const struct header *header, const void *bytes,
			   uint32_t len)
{
	struct receive_queue *queue = &stream->receive;
	struct early_frame *frame, *before;

	TAILQ_FOREACH_REVERSE(before, &queue->early, early_list, entry)
		if ((int32_t)(before->sequence - header->sequence) <= 0)
			break;
	if (header->sequence - queue->sequence >= SEND_DEPTH_MAX * stream->conn->link_count ||
	    (before && before->sequence == header->sequence)) {
		stream_garbled(stream, "a message out of sequence");
		return;
	}
	frame = malloc(sizeof(*frame) + len);
	if (!frame) {
		conn_fail(stream->conn, -ENOMEM, "no memory for its message");
		return;
	}
	*frame = (struct early_frame){ .sequence = header->sequence, .type = header->type, .len = len };
	memcpy(frame->bytes, bytes, len);
	if (before)
		TAILQ_INSERT_AFTER(&queue->early, before, frame, entry);
	else
		TAILQ_INSERT_HEAD(&queue->early, frame, entry);
}

static void take_in_order(struct stream *stream, const struct header *header, const void *bytes,
			  uint32_t len)
{
	struct receive_queue *queue = &stream->receive;
	struct early_frame *frame, *next;

	stream->busy = true;
	if (header->sequence != queue->sequence) {
		keep_for_later(stream, header, bytes, len);
		return;
	}
	queue->sequence++;
	handle(stream, header->type, bytes, len);
	TAILQ_FOREACH_SAFE(frame, &queue->early, entry, next) {
		if (frame->sequence != queue->sequence)
			return;
		TAILQ_REMOVE(&queue->early, frame, entry);
		queue->sequence++;
		handle(stream, frame->type, frame->bytes, frame->len);
		free(frame);
		if (stream->conn->state != CONN_UP)
			return;
	}
}

static struct conn *find_conn(struct conn_manager *manager, const struct sender *from)
{
	struct group *group = group_by_key(&manager->groups, from->key);
	struct peer *peer =
		group_has(group, from->rank) ? group->peers[from->rank - group->first] : NULL;
	struct conn *conn = peer ? peer->xrc_inbound ?: peer->conn : NULL;

	return conn && !conn->pipe && conn->remote_attempt == from->attempt ? conn : NULL;
}

static void take_buffer(struct conn_manager *manager, const uint8_t *buffer, uint32_t len)
{
	struct header header;
	struct conn *conn;

	conn = header_read(&header, buffer, len) ? find_conn(manager, &header.from) : NULL;
	if (conn)
		conn_data_arrived(conn);
	if (conn && conn->state == CONN_UP)
		take_in_order(stream_of(conn), &header, buffer + HEADER_SIZE, len - HEADER_SIZE);
}

void receive_resume(struct messenger *messenger)
{
	if (events_overflow(&messenger->events))
		return;
	pools_repost(&messenger->buffers.pools);
	if (messenger->poller.held_back || inboxes_can_fetch(messenger))
		cep_job_timer_set(&messenger->poller.resume, 0);
	messenger->poller.held_back = false;
}

void receive_completed(struct messenger *messenger, const struct ibv_wc *wc)
{
	const uint8_t *buffer = pools_buffer(&messenger->buffers.pools, wc);

	if (buffer && wc->status == IBV_WC_SUCCESS)
		take_buffer(&messenger->manager, buffer, wc->byte_len);
	pools_return(&messenger->buffers.pools, wc);
	receive_resume(messenger);
}

bool receive_from_pipe(struct stream *stream)
{
	struct messenger *messenger = stream->messenger;
	struct pipe *pipe = stream->conn->pipe;
	struct pipe_record record;
	int taken = 0, found;

	while (stream->conn->state == CONN_UP && (found = pipe_peek(pipe, &record))) {
		if (found < 0) {
			stream_garbled(stream, "a malformed record");
			break;
		}
		/* The last words of a peer that has gone cannot wait. */
		if (taken == RECORDS_PER_POLL ||
		    (events_overflow(&messenger->events) && !pipe_peer_has_closed(pipe, NULL))) {
			messenger->poller.held_back = true;
			receive_resume(messenger);
			break;
		}
		handle(stream, record.type, record.bytes, record.len);
		pipe_consume(pipe, &record);
		taken++;
	}
	return taken;
}

void receive_stop(struct stream *stream)
{
	struct early_frame *frame, *next;

	TAILQ_FOREACH_SAFE(frame, &stream->receive.early, entry, next)
		free(frame);
	TAILQ_INIT(&stream->receive.early);
}
