// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "message/disconnect.h"
#include "message/messenger.h"
#include "message/outbox.h"

/* Beyond this, one copy by the kernel beats two through the pipe. */
#define PIPE_COPY_LIMIT (16 << 10)

/* The payload of the event that may report it. */
struct message {
	struct send send;

	TAILQ_ENTRY(message) entry;
	const uint8_t *data;
	size_t len, granted;
	uint32_t token;		/* 0 unless it is an unfinished offer */
	unsigned int holds;	/* its own send, each part under way, and an unfinished offer */
	int status;
	bool signal, is_copy;
	uint8_t copy[];
};

/* What a grant asks for. */
struct part {
	struct send send;
	struct message *message;
};

static struct event *event_of(struct message *message)
{
	return container_of(message, struct event, payload);
}

struct message *message_create(const struct cep_job_message *wanted, bool signal)
{
	size_t copied = wanted->flags & CEP_JOB_MESSAGE_COPY ? wanted->len : 0;
	struct event *event =
		event_alloc(CEP_JOB_EVENT_SENT, wanted->peer, sizeof(struct message) + copied);
	struct message *message;

	if (!event)
		return NULL;
	event->pub.len = MIN(wanted->len, UINT32_MAX);
	event->pub.context = wanted->operation;
	message = (struct message *)event->payload;
	message->data = copied ? memcpy(message->copy, wanted->data, copied) : wanted->data;
	message->len = wanted->len;
	message->granted = 0;
	message->token = 0;
	message->holds = 1;
	message->status = 0;
	message->signal = signal;
	message->is_copy = wanted->flags & CEP_JOB_MESSAGE_COPY;
	return message;
}

void message_destroy(struct message *message)
{
	free(event_of(message));
}

static void announce_writable(struct stream *stream)
{
	if (stream->outbox.writable)
		events_deliver(&stream->messenger->events, stream->outbox.writable);
	stream->outbox.writable = NULL;
}

static void report(struct messenger *messenger, struct message *message)
{
	const struct cep_job_receiver *receiver = &messenger->manager.env->receiver;
	struct event *event = event_of(message);

	event->pub.status = message->status;
	if (receiver->completed) {
		receiver->completed(receiver->context, event->pub.context, message->status);
	} else if (message->status || message->signal) {
		events_deliver(&messenger->events, event);
		return;
	}
	free(event);
}

static void retire(struct stream *stream, struct message *message)
{
	struct messenger *messenger = stream->messenger;
	struct conn_manager *manager = &messenger->manager;
	struct conn *conn = stream->conn;

	TAILQ_REMOVE(&stream->outbox.messages, message, entry);
	conn->user.unacked--;
	if (!--messenger->unacked)
		manager->env->loop.wake_waiters = true;
	if (message->status && message->status != -ECANCELED && manager->finalizing &&
	    conn->state == CONN_CLOSED)
		manager->failure.unreported = true;
	report(messenger, message);
	if (conn->state != CONN_UP)
		return;
	if (!conn->user.closing &&
	    conn->user.unacked <= (uint32_t)manager->env->settings.queue_limit / 2)
		announce_writable(stream);
	disconnect_progress(stream);
}

/* A peer's events come in order, so it loses all that is behind a message that broke off. */
static void retire_in_order(struct stream *stream)
{
	struct message *message, *next;
	int gap = 0;

	TAILQ_FOREACH_SAFE(message, &stream->outbox.messages, entry, next) {
		if (message->holds)
			return;
		message->status = message->status ?: gap;
		if (stream->conn->state == CONN_CLOSED)
			gap = message->status;
		retire(stream, message);
	}
}

static void release(struct stream *stream, struct message *message, int status)
{
	message->status = message->status ?: status;
	if (--message->holds)
		return;
	if (conn_env(stream->conn)->receiver.completed)
		retire(stream, message);
	else
		retire_in_order(stream);
}

static void message_sent(struct stream *stream, struct send *send, int status)
{
	release(stream, container_of(send, struct message, send), status);
}

static size_t copy_size(const struct message *message)
{
	return message->is_copy ? sizeof(struct event) + sizeof(*message) + message->len : 0;
}

/* A short one brings its data along, unless the peer has no room for it. */
static void make_offer(struct stream *stream, struct message *message, struct frame *frame)
{
	struct outbox *outbox = &stream->outbox;

	if (!++outbox->last_token)
		outbox->last_token++;
	message->token = outbox->last_token;
	message->holds++;
	outbox->offer_count++;
	outbox->offered_copies += copy_size(message);
	frame->type = FRAME_OFFER;
	frame->token = message->token;
	frame->total = message->len;
	frame->address = (uintptr_t)message->data;
	if (outbox->throttled || frame->len > piece_size(conn_env(stream->conn)))
		frame->len = 0;
}

static void end_offer(struct stream *stream, struct message *message, int status)
{
	message->token = 0;
	stream->outbox.offer_count--;
	stream->outbox.offered_copies -= copy_size(message);
	release(stream, message, status);
}

static struct message *find_offer(struct stream *stream, uint32_t token)
{
	struct message *message;

	TAILQ_FOREACH(message, &stream->outbox.messages, entry)
		if (token && message->token == token)
			break;
	return message;
}

void outbox_throttle(struct stream *stream, bool throttled)
{
	struct message *message;

	stream->outbox.throttled = throttled && !stream->conn->xrc;
	if (!stream->outbox.throttled)
		return;
	TAILQ_FOREACH(message, &stream->outbox.messages, entry) {
		uint8_t fields[FIELDS_MAX];
		struct frame frame;

		if (!send_take_back(&message->send, &frame, fields))
			continue;
		if (!message->token)
			make_offer(stream, message, &frame);
		send_set_frame(&message->send, &frame);
	}
}

void outbox_finished(struct stream *stream, const struct frame *finished)
{
	struct message *message = find_offer(stream, finished->token);

	if (message)
		end_offer(stream, message, -finished->error);
	else
		stream_garbled(stream, "an answer to no offer");
}

static void part_sent(struct stream *stream, struct send *send, int status)
{
	struct part *part = container_of(send, struct part, send);
	struct message *message = part->message;

	buffers_unpin(&stream->messenger->buffers, send->write.mr);
	free(part);
	release(stream, message, status);
}

void outbox_granted(struct stream *stream, const struct frame *grant)
{
	struct message *message = find_offer(stream, grant->token);
	struct frame fill = { .type = FRAME_FILL, .len = grant->total };
	struct conn *conn = stream->conn;
	struct ibv_mr *mr = NULL;
	struct part *part;

	if (!message || !grant->total || grant->total > message->len - message->granted ||
	    (grant->address && grant->link >= conn->link_count)) {
		stream_garbled(stream, "a grant that fits no offer");
		return;
	}
	part = malloc(sizeof(*part));
	if (!part) {
		conn_fail(conn, -ENOMEM, "no memory to answer it");
		return;
	}
	fill.data = message->data + message->granted;
	message->granted += fill.len;
	message->holds++;
	part->message = message;
	send_init(&part->send, &fill, part_sent);
	if (grant->address)
		mr = buffers_pin(&stream->messenger->buffers, &conn->links[grant->link], fill.data,
				 fill.len, 0);
	if (mr) {
		part->send.link = grant->link;
		part->send.write.mr = mr;
		part->send.write.address = grant->address;
		part->send.write.rkey = grant->rkey;
	}
	send_enqueue(stream, &part->send);
	/* On the same QP, it cannot arrive before the data. */
	if (mr)
		send_frame(stream, &(struct frame){ .type = FRAME_WRITTEN }, grant->link);
}

static int push_back(struct stream *stream)
{
	const struct conn *conn = stream->conn;

	if (!stream->outbox.writable && !conn_env(conn)->receiver.completed) {
		stream->outbox.writable = event_alloc(CEP_JOB_EVENT_WRITABLE, conn->peer_id, 0);
		if (!stream->outbox.writable)
			return no_memory();
	}
	return fail(-EAGAIN, "%s: %s", peer_name(conn->peer_id),
		    conn->user.closing ? "the connection is closing" : "queue_limit is reached");
}

/*
 * A runtime's peer may leave any number of offers until it has seen a later message.
 * Their copies may take as much memory here as an inbox would have there.
 */
static bool is_full(const struct stream *stream)
{
	const struct env *env = conn_env(stream->conn);
	const struct outbox *outbox = &stream->outbox;
	uint32_t unacked = stream->conn->user.unacked, limit = env->settings.queue_limit;

	if (!env->receiver.completed)
		return unacked >= limit;
	return unacked - outbox->offer_count >= limit ||
	       outbox->offered_copies / PIECE_MAX >= (size_t)env->settings.inbox_limit;
}

/* With XRC the two directions fail apart, so nothing may wait for an answer. */
static enum frame_type choose_frame(const struct stream *stream,
				    const struct cep_job_message *wanted)
{
	const struct conn *conn = stream->conn;
	size_t limit = conn_env(conn)->settings.copy_limit;

	if (wanted->flags & CEP_JOB_MESSAGE_OFFER || stream->outbox.throttled)
		return FRAME_OFFER;
	if (wanted->len <= piece_size(conn_env(conn)))
		return FRAME_DATA;
	if (conn->pipe)
		limit = MIN(limit, PIPE_COPY_LIMIT);
	return wanted->len <= limit || conn->xrc ? FRAME_FIRST : FRAME_OFFER;
}

int outbox_send(struct stream *stream, struct message *message,
		const struct cep_job_message *wanted, bool answer)
{
	struct conn *conn = stream->conn;
	struct frame frame = {
		.type = choose_frame(stream, wanted), .total = message->len,
		.header = wanted->header, .header_len = wanted->header_len,
		.data = message->data, .len = message->len,
	};

	if (conn->user.closing || (!answer && is_full(stream)))
		return push_back(stream);
	if (conn->xrc && frame.type == FRAME_OFFER)
		return fail(-EOPNOTSUPP, "%s: XRC carries no offers", peer_name(conn->peer_id));
	if (conn->xrc && !event_holds(frame.header_len, frame.len))
		return fail(-EMSGSIZE, "%s: XRC carries less than 4 GiB", peer_name(conn->peer_id));
	if (frame.type == FRAME_OFFER)
		make_offer(stream, message, &frame);
	TAILQ_INSERT_TAIL(&stream->outbox.messages, message, entry);
	conn->user.unacked++;
	stream->messenger->unacked++;
	send_init(&message->send, &frame, message_sent);
	send_enqueue(stream, &message->send);
	return 0;
}

/* With the sends gone, only offers still hold a message. */
void outbox_stop(struct stream *stream, int error)
{
	struct message *message;

	TAILQ_FOREACH(message, &stream->outbox.messages, entry) {
		if (message->token)
			message->status = message->status ?: error;
		message->holds = 0;
	}
	retire_in_order(stream);
	announce_writable(stream);
}
