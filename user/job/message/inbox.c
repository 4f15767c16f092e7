// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "message/inbox.h"
#include "message/messenger.h"

static void deliver_complete(struct stream *stream)
{
	struct event *event, *next;

	TAILQ_FOREACH_SAFE(event, &stream->inbox.waiting, entry, next) {
		if (event->incomplete)
			return;
		TAILQ_REMOVE(&stream->inbox.waiting, event, entry);
		events_deliver(&stream->messenger->events, event);
	}
}

/* Only the end of the connection fails a fetch, and that drops all that waits. */
static void fetched(struct messenger *messenger, void *context, int status)
{
	struct event *event = context;
	struct stream *stream = event->pub.context;

	(void)messenger;
	event->pub.context = NULL;
	event->incomplete = status;
	deliver_complete(stream);
}

/* With room for the data, behind the header. */
static struct event *new_event(const struct stream *stream, const void *header, size_t header_len,
			       uint64_t len)
{
	struct event *event;

	if (len > MIN(UINT32_MAX, SIZE_MAX / 2) - header_len)
		return NULL;
	event = event_alloc(CEP_JOB_EVENT_RECEIVED, stream->conn->peer_id, header_len + len);
	if (!event)
		return NULL;
	event->pub.data = memcpy(event->payload, header, header_len);
	event->pub.len = header_len + len;
	return event;
}

static int make_event(struct stream *stream, const struct cep_job_arrival *arrival)
{
	struct event *event = new_event(stream, arrival->header, arrival->header_len, arrival->len);

	if (!event)
		return arrival->len > UINT32_MAX - arrival->header_len ? -EMSGSIZE : -ENOMEM;
	TAILQ_INSERT_TAIL(&stream->inbox.waiting, event, entry);
	if (arrival->offer) {
		event->incomplete = true;
		event->pub.context = stream;
		offer_fetch(arrival->offer, event->payload + arrival->header_len, arrival->len,
			    fetched, event);
	} else {
		memcpy(event->payload + arrival->header_len, arrival->data, arrival->len);
		deliver_complete(stream);
	}
	return 0;
}

static void arrive(struct stream *stream, const struct frame *frame, struct cep_job_offer *offer)
{
	const struct cep_job_receiver *receiver = &conn_env(stream->conn)->receiver;
	struct cep_job_arrival arrival = {
		.size = sizeof(arrival), .peer = stream->conn->peer_id,
		.header = frame->header, .header_len = frame->header_len,
		.data = offer ? NULL : frame->data, .len = offer ? frame->total : frame->len,
		.offer = offer,
	};
	int err;

	if (stream->messenger->events.shut) {
		if (offer)
			offer_decline(offer, receiver->received ? -ESHUTDOWN : 0);
		return;
	}
	err = receiver->received ? receiver->received(receiver->context, &arrival) :
				   make_event(stream, &arrival);
	if (err >= 0)
		return;
	if (offer)
		offer_decline(offer, err);
	conn_fail(stream->conn, err, "cannot take its message: %s", strerror(-err));
}

static void assemble(struct stream *stream, const struct frame *piece)
{
	struct inbox *inbox = &stream->inbox;
	struct event *whole = inbox->assembly;

	if (!whole || piece->len > whole->pub.len - inbox->assembled) {
		stream_garbled(stream, "more than it announced");
		return;
	}
	memcpy(whole->payload + inbox->assembled, piece->data, piece->len);
	inbox->assembled += piece->len;
	if (inbox->assembled < whole->pub.len)
		return;
	inbox->assembly = NULL;
	if (!conn_env(stream->conn)->receiver.received) {
		TAILQ_INSERT_TAIL(&inbox->waiting, whole, entry);
		deliver_complete(stream);
		return;
	}
	arrive(stream, &(struct frame){
		.header = whole->pub.data, .header_len = inbox->header_len,
		.data = (uint8_t *)whole->payload + inbox->header_len,
		.len = whole->pub.len - inbox->header_len,
	}, NULL);
	free(whole);
}

static void start_assembly(struct stream *stream, const struct frame *first)
{
	struct inbox *inbox = &stream->inbox;

	inbox->assembly = new_event(stream, first->header, first->header_len, first->total);
	inbox->header_len = first->header_len;
	inbox->assembled = first->header_len;
	if (inbox->assembly)
		assemble(stream, first);
	else
		conn_fail(stream->conn, -ENOMEM, "no memory for its message");
}

void inbox_take(struct stream *stream, const struct frame *frame)
{
	uint32_t limit = conn_env(stream->conn)->settings.message_size;
	struct cep_job_offer *offer;

	if (frame->type == FRAME_MORE) {
		assemble(stream, frame);
	} else if (stream->inbox.assembly || (limit && frame->total > limit)) {
		stream_garbled(stream, "a message of the wrong length");
	} else if (frame->type == FRAME_FIRST) {
		start_assembly(stream, frame);
	} else if (frame->type == FRAME_DATA) {
		arrive(stream, frame, NULL);
	} else {
		offer = offer_create(stream, frame);
		if (offer)
			arrive(stream, frame, offer);
	}
}

void inbox_stop(struct stream *stream)
{
	free(stream->inbox.assembly);
	stream->inbox.assembly = NULL;
	event_list_free(&stream->inbox.waiting);
}
