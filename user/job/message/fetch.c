// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "message/fetch.h"
#include "message/messenger.h"

/* So that both ends pin the next parts while one is on the wire. */
#define GRANT_SIZE (512 << 10)
#define GRANTS_MAX 4

struct cep_job_offer {
	TAILQ_ENTRY(cep_job_offer) entry;	/* among those held, then those wanting */
	struct messenger *messenger;
	struct stream *stream;			/* NULL once the connection has closed */
	int error;				/* and then why */
	uint32_t token;
	uint64_t address, len;
	bool has_data;

	uint8_t *buffer;
	size_t granted, filled;
	fetch_done *done;
	void *context;
	uint8_t data[];
};

struct grant {
	STAILQ_ENTRY(grant) entry;
	struct cep_job_offer *offer;
	struct ibv_mr *mr;
	size_t len, left;
};

struct cep_job_offer *offer_create(struct stream *stream, const struct frame *frame)
{
	struct cep_job_offer *offer;

	if (stream->conn->xrc || (frame->len && frame->len != frame->total)) {
		stream_garbled(stream, "a malformed offer");
		return NULL;
	}
	offer = malloc(sizeof(*offer) + frame->len);
	if (!offer) {
		conn_fail(stream->conn, -ENOMEM, "no memory for its message");
		return NULL;
	}
	*offer = (struct cep_job_offer){
		.messenger = stream->messenger, .stream = stream, .token = frame->token,
		.address = frame->address, .len = frame->total, .has_data = frame->len == frame->total,
	};
	memcpy(offer->data, frame->data, frame->len);
	TAILQ_INSERT_TAIL(&stream->messenger->held_offers, offer, entry);
	return offer;
}

uint64_t offer_len(const struct cep_job_offer *offer)
{
	return offer->len;
}

/* It is in no list. Our callback goes first, so the sender's completion implies it. */
static void finish(struct cep_job_offer *offer, int status)
{
	struct frame finished = { .type = FRAME_FINISHED, .token = offer->token, .error = -status };
	struct stream *stream = offer->stream;

	if (offer->done)
		offer->done(offer->messenger, offer->context, status);
	free(offer);
	if (stream && stream->conn->state == CONN_UP)
		send_frame(stream, &finished, ANY_LINK);
}

void offer_decline(struct cep_job_offer *offer, int status)
{
	TAILQ_REMOVE(&offer->messenger->held_offers, offer, entry);
	finish(offer, status);
}

void offers_decline(struct messenger *messenger, int status)
{
	/* Each may lead to a callback that ends others. */
	while (!TAILQ_EMPTY(&messenger->held_offers))
		/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc) */
		offer_decline(TAILQ_FIRST(&messenger->held_offers), status);
}

static void grant_part(struct stream *stream, struct cep_job_offer *offer)
{
	struct frame frame = { .type = FRAME_GRANT, .token = offer->token };
	size_t len = MIN(offer->len - offer->granted, GRANT_SIZE);
	uint8_t *start = offer->buffer + offer->granted;
	struct fetches *fetches = &stream->fetches;
	struct conn *conn = stream->conn;
	struct grant *grant = malloc(sizeof(*grant));

	if (!grant) {
		conn_fail(conn, -ENOMEM, "no memory for its message");
		return;
	}
	*grant = (struct grant){ .offer = offer, .len = len, .left = len };
	/* Copying one piece costs less than pinning it at both ends. */
	if (conn->link_count && len > PIECE_MAX) {
		frame.link = fetches->turn++ % conn->link_count;
		grant->mr = buffers_pin(&stream->messenger->buffers, &conn->links[frame.link], start,
					len, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
	}
	frame.total = len;
	frame.address = grant->mr ? (uintptr_t)start : 0;
	frame.rkey = grant->mr ? grant->mr->rkey : 0;
	offer->granted += len;
	if (offer->granted == offer->len)
		TAILQ_REMOVE(&fetches->wanting, offer, entry);
	STAILQ_INSERT_TAIL(&fetches->grants, grant, entry);
	fetches->grant_count++;
	send_frame(stream, &frame, ANY_LINK);
}

static void grant_more(struct stream *stream)
{
	struct fetches *fetches = &stream->fetches;

	while (stream->conn->state == CONN_UP && fetches->grant_count < GRANTS_MAX &&
	       !TAILQ_EMPTY(&fetches->wanting))
		grant_part(stream, TAILQ_FIRST(&fetches->wanting));
}

void offer_fetch(struct cep_job_offer *offer, void *buffer, size_t room, fetch_done *done,
		 void *context)
{
	struct stream *stream = offer->stream;

	TAILQ_REMOVE(&offer->messenger->held_offers, offer, entry);
	offer->buffer = buffer;
	offer->len = MIN(offer->len, room);
	offer->done = done;
	offer->context = context;
	if (offer->has_data || !offer->len) {
		if (offer->len)
			memcpy(buffer, offer->data, offer->len);
		finish(offer, 0);
	} else if (!stream) {
		finish(offer, offer->error);
	} else if (stream->conn->pipe &&
		   pipe_read_peer(stream->conn->pipe, buffer, offer->address, offer->len)) {
		finish(offer, 0);
	} else {
		TAILQ_INSERT_TAIL(&stream->fetches.wanting, offer, entry);
		grant_more(stream);
	}
}

/* Returns its offer if that has nothing more granted or to grant. */
static struct cep_job_offer *end_first_grant(struct stream *stream)
{
	struct fetches *fetches = &stream->fetches;
	struct grant *grant = STAILQ_FIRST(&fetches->grants);
	struct cep_job_offer *offer = grant->offer;

	STAILQ_REMOVE_HEAD(&fetches->grants, entry);
	fetches->grant_count--;
	buffers_unpin(&stream->messenger->buffers, grant->mr);
	offer->filled += grant->len;
	free(grant);
	return offer->filled == offer->len ? offer : NULL;
}

void fetches_filled(struct stream *stream, const struct frame *frame)
{
	struct grant *grant = STAILQ_FIRST(&stream->fetches.grants);
	bool written = frame->type == FRAME_WRITTEN;
	struct cep_job_offer *offer;

	if (!grant || (written ? !grant->mr || grant->left != grant->len : frame->len > grant->left)) {
		stream_garbled(stream, "data that was not granted");
		return;
	}
	if (!written) {
		memcpy(grant->offer->buffer + grant->offer->filled + (grant->len - grant->left),
		       frame->data, frame->len);
		grant->left -= frame->len;
		if (grant->left)
			return;
	}
	offer = end_first_grant(stream);
	if (offer)
		finish(offer, 0);
	grant_more(stream);
}

void fetches_fail(struct stream *stream, int error)
{
	struct fetches *fetches = &stream->fetches;
	struct cep_job_offer *offer, *next;

	TAILQ_FOREACH(offer, &stream->messenger->held_offers, entry) {
		if (offer->stream != stream)
			continue;
		offer->stream = NULL;
		offer->error = error;
	}
	while (fetches->grant_count) {
		offer = end_first_grant(stream);
		if (offer)
			finish(offer, error);
	}
	TAILQ_FOREACH_SAFE(offer, &fetches->wanting, entry, next)
		finish(offer, error);
	TAILQ_INIT(&fetches->wanting);
}
