// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "message/inbox.h"
#include "message/messenger.h"

/* One peer's part of inbox_limit, for what cannot be delivered yet. */
#define PEER_SHARE 8

static uint32_t limit_of(const struct stream *stream)
{
	return conn_env(stream->conn)->settings.inbox_limit;
}

static void deliver_complete(struct stream *stream)
{
	struct event_queue *events = &stream->messenger->events;
	struct event *event, *next;

	TAILQ_FOREACH_SAFE(event, &stream->inbox.waiting, entry, next) {
		bool was_offered = event->account == &stream->inbox.fetching;

		if (event->incomplete)
			return;
		TAILQ_REMOVE(&stream->inbox.waiting, event, entry);
		event_charge(event, was_offered ? &events->fetched : &events->pushed);
		events_deliver(events, event);
	}
}

/* A peer that stalls in a fetch so holds up no other. */
static void set_in_line(struct stream *stream, bool wanted)
{
	struct inbox *inbox = &stream->inbox;

	wanted &= !TAILQ_EMPTY(&inbox->parked) && PEER_SHARE * inbox->fetching < limit_of(stream);
	if (wanted && !inbox->in_line)
		TAILQ_INSERT_TAIL(&stream->messenger->parked_streams, stream, inbox.parked_entry);
	if (!wanted && inbox->in_line)
		TAILQ_REMOVE(&stream->messenger->parked_streams, stream, inbox.parked_entry);
	inbox->in_line = wanted;
}

/* Only the end of the connection fails a fetch, and that drops all that waits. */
static void fetched(struct messenger *messenger, void *context, int status)
{
	struct event *event = context;
	struct stream *stream = event->pub.context;

	event->pub.context = NULL;
	event->incomplete = status;
	deliver_complete(stream);
	if (status)
		return;
	set_in_line(stream, true);
	inboxes_fetch(messenger);
}

/* With room for the data, behind the header. */
static struct event *new_event(const struct stream *stream, const void *header, size_t header_len,
			       uint64_t len)
{
	struct event *event = !event_holds(header_len, len) ? NULL :
		event_alloc(CEP_JOB_EVENT_RECEIVED, stream->conn->peer_id, header_len + len);

	if (!event)
		return NULL;
	event->pub.data = memcpy(event->payload, header, header_len);
	event->pub.len = header_len + len;
	return event;
}

/* Gives a parked offer the event that has room for its data. */
static void fetch(struct stream *stream, struct event *parked)
{
	struct event_queue *events = &stream->messenger->events;
	struct cep_job_offer *offer = parked->offer;
	size_t header_len = parked->pub.len;
	struct event *event =
		events->shut ? NULL : new_event(stream, parked->payload, header_len, offer_len(offer));

	free(parked);
	if (events->shut) {
		offer_decline(offer, 0);
		return;
	}
	if (!event) {
		offer_decline(offer, -ENOMEM);
		conn_fail(stream->conn, -ENOMEM, "no memory for its message");
		return;
	}
	event_charge(event, &stream->inbox.fetching);
	event->incomplete = true;
	event->pub.context = stream;
	TAILQ_INSERT_TAIL(&stream->inbox.waiting, event, entry);
	offer_fetch(offer, event->payload + header_len, offer_len(offer), fetched, event);
}

/* The first offer, and what waits only for that. */
static void take_turn(struct stream *stream)
{
	struct event_list *parked = &stream->inbox.parked;
	struct event *event = TAILQ_FIRST(parked);

	TAILQ_REMOVE(parked, event, entry);
	fetch(stream, event);
	while ((event = TAILQ_FIRST(parked)) && !event->offer) {
		TAILQ_REMOVE(parked, event, entry);
		TAILQ_INSERT_TAIL(&stream->inbox.waiting, event, entry);
	}
	deliver_complete(stream);
	set_in_line(stream, false);
	set_in_line(stream, true);
}

bool inboxes_can_fetch(const struct messenger *messenger)
{
	return !TAILQ_EMPTY(&messenger->parked_streams) && !events_full(&messenger->events);
}

void inboxes_fetch(struct messenger *messenger)
{
	if (messenger->fetching)
		return;
	messenger->fetching = true;
	while (inboxes_can_fetch(messenger))
		take_turn(TAILQ_FIRST(&messenger->parked_streams));
	messenger->fetching = false;
}

static void enqueue(struct stream *stream, struct event *event)
{
	struct inbox *inbox = &stream->inbox;

	if (!event->offer)
		event_charge(event, &inbox->behind);
	if (!event->offer && TAILQ_EMPTY(&inbox->parked)) {
		TAILQ_INSERT_TAIL(&inbox->waiting, event, entry);
		deliver_complete(stream);
		return;
	}
	TAILQ_INSERT_TAIL(&inbox->parked, event, entry);
	set_in_line(stream, true);
	inboxes_fetch(stream->messenger);
}

/* Half of the limit is left for what is on its way. */
static bool is_crowded(const struct stream *stream)
{
	return 2 * stream->messenger->events.pushed >= limit_of(stream) ||
	       PEER_SHARE * stream->inbox.behind >= limit_of(stream);
}

/* Answers as a receiver would. */
static int make_event(struct stream *stream, const struct cep_job_arrival *arrival)
{
	size_t copied = arrival->offer ? 0 : arrival->len;
	struct event *event;

	if (!event_holds(arrival->header_len, arrival->len))
		return -EMSGSIZE;
	event = new_event(stream, arrival->header, arrival->header_len, copied);
	if (!event)
		return -ENOMEM;
	if (copied)
		memcpy(event->payload + arrival->header_len, arrival->data, copied);
	event->offer = arrival->offer;
	enqueue(stream, event);
	return is_crowded(stream) ? CEP_JOB_RECEIVER_FULL : 0;
}

/* A throttled peer still sends offers, so its next arrival is soon enough to let it go. */
static void throttle(struct stream *stream, bool full)
{
	if (full == stream->inbox.throttling || stream->conn->xrc)
		return;
	stream->inbox.throttling = full;
	send_frame(stream, &(struct frame){ .type = full ? FRAME_THROTTLE : FRAME_UNTHROTTLE },
		   ANY_LINK);
}

static void arrive(struct stream *stream, const struct frame *frame, struct cep_job_offer *offer)
{
	const struct cep_job_receiver *receiver = &conn_env(stream->conn)->receiver;
	struct cep_job_arrival arrival = {
		.size = sizeof(arrival), .peer = stream->conn->peer_id,
		.header = frame->header, .header_len = frame->header_len,
		.data = offer && frame->len != frame->total ? NULL : frame->data,
		.len = offer ? frame->total : frame->len, .offer = offer,
	};
	int err;

	if (stream->messenger->events.shut) {
		if (offer)
			offer_decline(offer, receiver->received ? -ESHUTDOWN : 0);
		return;
	}
	err = receiver->received ? receiver->received(receiver->context, &arrival) :
				   make_event(stream, &arrival);
	if (err >= 0) {
		throttle(stream, err == CEP_JOB_RECEIVER_FULL);
		return;
	}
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
		enqueue(stream, whole);
		throttle(stream, is_crowded(stream));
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
	struct event *event;

	free(stream->inbox.assembly);
	stream->inbox.assembly = NULL;
	event_list_free(&stream->inbox.waiting);
	set_in_line(stream, false);
	TAILQ_FOREACH(event, &stream->inbox.parked, entry)
		if (event->offer)
			offer_decline(event->offer, -ECONNRESET);
	event_list_free(&stream->inbox.parked);
}
