// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "match.h"
#include "peer.h"

#define PROBE_FLAGS (FI_PEEK | FI_CLAIM | FI_DISCARD)

struct envelope {
	uint64_t peer, tag, data;
	size_t len;
	bool has_data;
};

struct unexpected {
	TAILQ_ENTRY(unexpected) entry;
	struct envelope envelope;
	struct cep_job_offer *offer;	/* in place of @data */
	void *claimant;			/* the context of the peek */
	struct operation *receive;	/* once matched */
	uint8_t data[];
};

static bool matches(const struct operation *receive, const struct envelope *envelope)
{
	return !((receive->tag ^ envelope->tag) & ~receive->ignore) &&
	       (receive->peer == ANY_PEER || receive->peer == envelope->peer);
}

static void describe(struct operation *receive, const struct envelope *envelope)
{
	struct fi_cq_tagged_entry *result = &receive->completion.result;

	result->tag = envelope->tag;
	result->len = envelope->len;
	if (envelope->has_data) {
		result->flags |= FI_REMOTE_CQ_DATA;
		result->data = envelope->data;
	}
}

/* Cuts a receive from the front of a multi-receive buffer. */
static struct operation *carve(const struct endpoint *ep, struct operation *buffer, size_t len)
{
	struct iovec part = { buffer->iov->iov_base, MIN(len, buffer->len) };
	const struct fi_cq_tagged_entry *result = &buffer->completion.result;
	struct operation *receive;

	if (operation_create(buffer->binding, &part, 1, result->op_context,
			     buffer->report_success ? FI_COMPLETION : 0, result->flags, &receive))
		return NULL;
	receive->parent = buffer;
	receive->completion.result.buf = part.iov_base;
	buffer->children++;
	buffer->iov->iov_base = (char *)part.iov_base + part.iov_len;
	buffer->len -= part.iov_len;
	buffer->retired = buffer->len < MAX(ep->min_multi_recv, 1);
	return receive;
}

/* Returns what is to take the message, and unposts a receive that can take no more. */
static struct operation *consume(struct endpoint *ep, struct match_queue *queue,
				 struct operation *posted, const struct envelope *envelope)
{
	struct operation *receive = posted->multi ? carve(ep, posted, envelope->len) : posted;

	if (!receive)
		return NULL;
	if (!posted->multi || posted->retired)
		TAILQ_REMOVE(&queue->posted, posted, entry);
	describe(receive, envelope);
	return receive;
}

static size_t footprint(const struct cep_job_offer *offer, size_t len)
{
	return sizeof(struct unexpected) + (offer ? 0 : len);
}

static int keep(struct endpoint *ep, struct match_queue *queue, const struct envelope *envelope,
		const struct cep_job_arrival *arrival)
{
	struct cep_job_offer *offer = arrival->data ? NULL : arrival->offer;
	size_t size = footprint(offer, arrival->len);
	struct unexpected *message = malloc(size);

	if (!message)
		return -ENOMEM;
	*message = (struct unexpected){ .envelope = *envelope, .offer = offer };
	if (arrival->data)
		memcpy(message->data, arrival->data, arrival->len);
	TAILQ_INSERT_TAIL(&queue->unexpected, message, entry);
	ep->unexpected_bytes += size;
	return 0;
}

int match_arrival(struct endpoint *ep, const struct header *header,
		  const struct cep_job_arrival *arrival)
{
	struct match_queue *queue = &ep->queues[header->kind];
	struct envelope envelope = {
		.peer = arrival->peer, .len = MIN(arrival->len, SIZE_MAX),
		.tag = header->kind == KIND_TAGGED ? be64toh(header->tag) : 0,
		.data = be64toh(header->data), .has_data = header->has_data,
	};
	struct operation *receive;
	int err;

	domain_lock(ep->domain);
	TAILQ_FOREACH(receive, &queue->posted, entry)
		if (matches(receive, &envelope))
			break;
	if (receive) {
		receive = consume(ep, queue, receive, &envelope);
		err = receive ? 0 : -ENOMEM;
	} else {
		err = keep(ep, queue, &envelope, arrival);
	}
	domain_unlock(ep->domain);
	if (receive)
		operation_fill(ep, receive, arrival->data, arrival->offer, envelope.len);
	else if (!err && arrival->data)
		decline_if_offer(ep, arrival->offer);
	return err;
}

/* A buffer that has messages on their way is given back with the last of them. */
static void abandon(struct match_queue *queue, struct operation *receive, int error)
{
	TAILQ_REMOVE(&queue->posted, receive, entry);
	receive->retired = true;
	if (receive->children)
		return;
	receive->completion.result.tag = receive->tag;
	if (receive->multi)
		receive->completion.result.flags |= FI_MULTI_RECV;
	operation_complete_locked(receive, error);
}

/* Moves to @matched what the receive takes of the messages that wait. */
static void post(struct endpoint *ep, struct match_queue *queue, struct operation *receive,
		 struct unexpected_list *matched)
{
	struct unexpected *message, *next;
	int err = 0;

	TAILQ_INSERT_TAIL(&queue->posted, receive, entry);
	TAILQ_FOREACH_SAFE(message, &queue->unexpected, entry, next) {
		if (!matches(receive, &message->envelope))
			continue;
		message->receive = consume(ep, queue, receive, &message->envelope);
		if (!message->receive) {
			err = -FI_ENOMEM;
			break;
		}
		TAILQ_REMOVE(&queue->unexpected, message, entry);
		TAILQ_INSERT_TAIL(matched, message, entry);
		if (!receive->multi || receive->retired)
			return;
	}
	err = err ?: peer_error(ep, receive->peer);
	if (err)
		abandon(queue, receive, err);
}

/* A message that is discarded goes to @matched with no receive. */
static void peek(struct endpoint *ep, struct match_queue *queue, struct operation *probe,
		 uint64_t flags, struct unexpected_list *matched)
{
	struct unexpected *message;

	probe->report_success = true;
	TAILQ_FOREACH(message, &queue->unexpected, entry)
		if (matches(probe, &message->envelope))
			break;
	if (!message) {
		probe->completion.result.tag = probe->tag;
		operation_complete_locked(probe, peer_error(ep, probe->peer) ?: -FI_ENOMSG);
		return;
	}
	describe(probe, &message->envelope);
	if (flags & (FI_CLAIM | FI_DISCARD)) {
		message->claimant = probe->completion.result.op_context;
		TAILQ_REMOVE(&queue->unexpected, message, entry);
		TAILQ_INSERT_TAIL(flags & FI_DISCARD ? matched : &ep->claimed, message, entry);
	}
	operation_complete_locked(probe, 0);
}

static int take_claimed(struct endpoint *ep, struct operation *receive, uint64_t flags,
			struct unexpected_list *matched)
{
	struct unexpected *message;

	TAILQ_FOREACH(message, &ep->claimed, entry)
		if (message->claimant == receive->completion.result.op_context)
			break;
	if (!message)
		return -FI_EINVAL;
	TAILQ_REMOVE(&ep->claimed, message, entry);
	TAILQ_INSERT_TAIL(matched, message, entry);
	describe(receive, &message->envelope);
	if (flags & FI_DISCARD)
		operation_complete_locked(receive, 0);
	else
		message->receive = receive;
	return 0;
}

static void deliver(struct endpoint *ep, struct unexpected_list *matched)
{
	struct unexpected *message, *next;

	TAILQ_FOREACH_SAFE(message, matched, entry, next) {
		ep->unexpected_bytes -= footprint(message->offer, message->envelope.len);
		if (message->receive)
			operation_fill(ep, message->receive, message->data, message->offer,
				       message->envelope.len);
		else
			decline_if_offer(ep, message->offer);
		free(message);
	}
}

static int check_receive(const struct endpoint *ep, enum header_kind kind,
			 const struct fi_msg_tagged *receive, uint64_t flags)
{
	uint64_t own_flags = kind == KIND_TAGGED ? PROBE_FLAGS : FI_MULTI_RECV;
	uint64_t probe = flags & PROBE_FLAGS;

	if (!ep->enabled)
		return -FI_EOPBADSTATE;
	if (!ep->rx.cq)
		return -FI_ENOCQ;
	/* Programs pass the flags that they expect in the completion, too. */
	if (flags & ~(own_flags | FI_COMPLETION | FI_MORE | FI_REMOTE_CQ_DATA | COMPLETION_LEVELS) ||
	    probe == FI_DISCARD || probe == PROBE_FLAGS)
		return -FI_EBADFLAGS;
	if ((flags & FI_MULTI_RECV && receive->iov_count != 1) ||
	    (flags & FI_CLAIM && !receive->context))
		return -FI_EINVAL;
	return 0;
}

ssize_t match_receive(struct endpoint *ep, enum header_kind kind,
		      const struct fi_msg_tagged *wanted, uint64_t flags)
{
	struct unexpected_list matched = TAILQ_HEAD_INITIALIZER(matched);
	bool claimed = (flags & (FI_PEEK | FI_CLAIM)) == FI_CLAIM;
	int err = check_receive(ep, kind, wanted, flags);
	struct operation *receive;
	uint64_t peer = ANY_PEER;

	if (!err && !claimed && ep->caps & FI_DIRECTED_RECV && wanted->addr != FI_ADDR_UNSPEC)
		err = peer_resolve(ep, wanted->addr, &peer);
	err = err ?: operation_create(&ep->rx, wanted->msg_iov, wanted->iov_count, wanted->context,
				      flags, FI_RECV | (kind == KIND_TAGGED ? FI_TAGGED : FI_MSG),
				      &receive);
	if (err)
		return err;
	receive->peer = peer;
	receive->tag = wanted->tag;
	receive->ignore = wanted->ignore;
	receive->multi = flags & FI_MULTI_RECV;
	/* A peek always leaves an entry, so reading the CQ after it would never poll. */
	if (flags & FI_PEEK)
		cep_job_progress(ep->job, 0);

	domain_lock(ep->domain);
	if (claimed)
		err = take_claimed(ep, receive, flags, &matched);
	else if (flags & FI_PEEK)
		peek(ep, &ep->queues[kind], receive, flags, &matched);
	else
		post(ep, &ep->queues[kind], receive, &matched);
	domain_unlock(ep->domain);

	if (err)
		operation_free(receive);
	deliver(ep, &matched);
	return err;
}

static bool cancel_in(struct match_queue *queue, void *context)
{
	struct operation *receive;

	TAILQ_FOREACH(receive, &queue->posted, entry)
		if (receive->completion.result.op_context == context)
			break;
	if (!receive)
		return false;
	abandon(queue, receive, -FI_ECANCELED);
	return true;
}

void match_cancel(struct endpoint *ep, void *context)
{
	domain_lock(ep->domain);
	if (!cancel_in(&ep->queues[KIND_TAGGED], context))
		cancel_in(&ep->queues[KIND_MESSAGE], context);
	domain_unlock(ep->domain);
}

void match_fail_peer(struct endpoint *ep, uint64_t peer, int error)
{
	struct operation *receive, *next;

	for (int kind = KIND_MESSAGE; kind <= KIND_TAGGED; kind++)
		TAILQ_FOREACH_SAFE(receive, &ep->queues[kind].posted, entry, next)
			if (receive->peer == peer)
				abandon(&ep->queues[kind], receive, error);
}

void match_init(struct endpoint *ep)
{
	for (int kind = KIND_MESSAGE; kind <= KIND_TAGGED; kind++) {
		TAILQ_INIT(&ep->queues[kind].posted);
		TAILQ_INIT(&ep->queues[kind].unexpected);
	}
	TAILQ_INIT(&ep->claimed);
}

void match_free(struct endpoint *ep)
{
	struct unexpected *message, *next_message;
	struct operation *receive, *next;

	for (int kind = KIND_MESSAGE; kind <= KIND_TAGGED; kind++) {
		TAILQ_FOREACH_SAFE(receive, &ep->queues[kind].posted, entry, next)
			operation_free(receive);
		TAILQ_CONCAT(&ep->claimed, &ep->queues[kind].unexpected, entry);
	}
	TAILQ_FOREACH_SAFE(message, &ep->claimed, entry, next_message)
		free(message);
}
