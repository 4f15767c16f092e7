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
	uint32_t token;
	unsigned int holds;	/* its own send, each part under way, and an unfinished offer */
	int status;
	bool signal;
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
	message->holds = 1;
	message->status = 0;
	message->signal = signal;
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

static void release(struct stream *stream, struct message *message, int status)
{
	struct messenger *messenger = stream->messenger;
	struct conn_manager *manager = &messenger->manager;
	struct conn *conn = stream->conn;

	message->status = message->status ?: status;
	if (--message->holds)
		return;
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

static void message_sent(struct stream *stream, struct send *send, int status)
{
	release(stream, container_of(send, struct message, send), status);
}

static void end_offer(struct stream *stream, struct message *message, int status)
{
	TAILQ_REMOVE(&stream->outbox.offers, message, entry);
	stream->outbox.offer_count--;
	release(stream, message, status);
}

static struct message *find_offer(struct stream *stream, uint32_t token)
{
	struct message *message;

	TAILQ_FOREACH(message, &stream->outbox.offers, entry)
		if (message->token == token)
			break;
	return message;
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

/* A runtime's peer may leave any number of offers until it has seen a later message. */
static bool is_full(const struct stream *stream)
{
	const struct env *env = conn_env(stream->conn);
	uint32_t offers = env->receiver.completed ? stream->outbox.offer_count : 0;

	return stream->conn->user.unacked - offers >= (uint32_t)env->settings.queue_limit;
}

/* With XRC the two directions fail apart, so nothing may wait for an answer. */
static enum frame_type choose_frame(const struct conn *conn, const struct cep_job_message *wanted)
{
	size_t limit = conn_env(conn)->settings.copy_limit;

	if (wanted->flags & CEP_JOB_MESSAGE_OFFER)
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
		.type = choose_frame(conn, wanted), .total = message->len,
		.header = wanted->header, .header_len = wanted->header_len,
		.data = message->data, .len = message->len,
	};

	if (conn->user.closing || (!answer && is_full(stream)))
		return push_back(stream);
	if (frame.type == FRAME_OFFER) {
		if (conn->xrc)
			return fail(-EOPNOTSUPP, "%s: XRC carries no offers", peer_name(conn->peer_id));
		message->token = ++stream->outbox.last_token;
		message->holds++;
		TAILQ_INSERT_TAIL(&stream->outbox.offers, message, entry);
		stream->outbox.offer_count++;
		frame.token = message->token;
		frame.address = (uintptr_t)message->data;
		/* A short one brings its data along. */
		if (frame.len > piece_size(conn_env(conn)))
			frame.len = 0;
	}
	conn->user.unacked++;
	stream->messenger->unacked++;
	send_init(&message->send, &frame, message_sent);
	send_enqueue(stream, &message->send);
	return 0;
}

void outbox_stop(struct stream *stream, int error)
{
	struct message *message, *next;

	TAILQ_FOREACH_SAFE(message, &stream->outbox.offers, entry, next)
		end_offer(stream, message, error);
	announce_writable(stream);
}
