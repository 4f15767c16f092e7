// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "conn/outcome.h"
#include "message/disconnect.h"
#include "message/messenger.h"
#include "message/receive.h"

static struct conn *find_conn(struct conn_manager *manager, const struct sender *from)
{
	struct group *group = group_by_key(&manager->groups, from->key);
	struct peer *peer = group && from->rank < group->ranks ? group->peers[from->rank] : NULL;
	struct conn *conn = peer ? peer->xrc_inbound ?: peer->conn : NULL;

	return conn && conn->remote_attempt == from->attempt ? conn : NULL;
}

static void deliver_in_order(struct stream *stream)
{
	struct receive_queue *queue = &stream->receive;
	struct event *message, *next;

	TAILQ_FOREACH_SAFE(message, &queue->early, entry, next) {
		uint8_t type = message->message.type;

		if (message->message.sequence != queue->sequence)
			return;
		TAILQ_REMOVE(&queue->early, message, entry);
		queue->sequence++;
		if (type == MESSAGE_DATA)
			events_deliver(&stream->messenger->events, message);
		else
			free(message);
		if (type == MESSAGE_DISCONNECT && !stream->conn->xrc) {
			queue->disconnect_received = true;
			disconnect_progress(stream);
			return;
		}
	}
}

static void enqueue(struct stream *stream, const struct header *header, const void *data,
		    uint32_t len)
{
	struct receive_queue *queue = &stream->receive;
	struct event *message, *before;

	TAILQ_FOREACH_REVERSE(before, &queue->early, event_list, entry)
		if ((int32_t)(before->message.sequence - header->sequence) <= 0)
			break;
	if (header->sequence - queue->sequence >= SEND_DEPTH_MAX ||
	    (before && before->message.sequence == header->sequence)) {
		conn_fail(stream->conn, -EPROTO, "it sent a message out of sequence");
		return;
	}
	message = event_alloc(CEP_JOB_EVENT_RECEIVED, stream->conn->peer_id, len);
	if (!message) {
		conn_fail(stream->conn, -ENOMEM, "no memory for its message");
		return;
	}
	memcpy(message->payload, data, len);
	message->pub.data = message->payload;
	message->pub.len = len;
	message->message.sequence = header->sequence;
	message->message.type = MIN(header->type, UINT8_MAX);
	stream->busy = true;
	if (before)
		TAILQ_INSERT_AFTER(&queue->early, before, message, entry);
	else
		TAILQ_INSERT_HEAD(&queue->early, message, entry);
	deliver_in_order(stream);
}

static void take_message(struct conn_manager *manager, const uint8_t *buffer, uint32_t len)
{
	struct header header;
	struct conn *conn;

	conn = header_read(&header, buffer, len) ? find_conn(manager, &header.from) : NULL;
	if (conn)
		conn_data_arrived(conn);
	if (conn && conn->state == CONN_UP)
		enqueue(stream_of(conn), &header, buffer + HEADER_SIZE, len - HEADER_SIZE);
}

void receive_resume(struct messenger *messenger)
{
	const struct event_queue *events = &messenger->events;

	if (events->messages < (uint32_t)events->env->settings.inbox_limit || events->shut)
		pools_repost(&messenger->buffers.pools);
}

void receive_completed(struct messenger *messenger, const struct ibv_wc *wc)
{
	const uint8_t *buffer = pools_buffer(&messenger->buffers.pools, wc);

	if (buffer && wc->status == IBV_WC_SUCCESS)
		take_message(&messenger->manager, buffer, wc->byte_len);
	pools_return(&messenger->buffers.pools, wc);
	receive_resume(messenger);
}
