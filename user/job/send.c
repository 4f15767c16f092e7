// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Sending. Every message passes through its peer's queue, so none can overtake.
 * Messages take turns among the QPs of a connection, and carry a sequence number
 * by which the receiver restores their order.
 */
#include "job.h"

/* One registered send buffer. */
struct slot {
	SLIST_ENTRY(slot) entry;
	struct ibv_qp *qp;		/* NULL while free */
	struct xrc_share *share;
	struct peer *peer;		/* these two are NULL once the connection has closed */
	struct event *message;
	uint32_t generation;		/* exposes completions of a QP that is gone */
};

int send_init(struct cep_job *job)
{
	size_t count = job->env.settings.send_buffers;

	job->slots = calloc(count, sizeof(*job->slots));
	job->send_memory = calloc(count, buffer_size(job));
	if (!job->slots || !job->send_memory)
		return fail(-ENOMEM, "no memory for send_buffers of message_size");
	for (size_t i = 0; i < count; i++)
		SLIST_INSERT_HEAD(&job->free_slots, &job->slots[i], entry);
	return 0;
}

void send_free(struct cep_job *job)
{
	free(job->send_memory);
	free(job->slots);
}

static void free_slot(struct cep_job *job, struct slot *slot)
{
	*slot = (struct slot){ .generation = slot->generation + 1 };
	SLIST_INSERT_HEAD(&job->free_slots, slot, entry);
}

static void set_starved(struct peer *peer, bool starved)
{
	if (starved && !peer->starved)
		TAILQ_INSERT_TAIL(&peer->job->starved, peer, starved_entry);
	if (!starved && peer->starved)
		TAILQ_REMOVE(&peer->job->starved, peer, starved_entry);
	peer->starved = starved;
}

static void feed_starved(struct cep_job *job)
{
	struct peer *peer;

	while (!SLIST_EMPTY(&job->free_slots) && (peer = TAILQ_FIRST(&job->starved))) {
		set_starved(peer, false);
		send_pump(peer);
	}
}

static int post_message(struct conn *conn, struct event *message)
{
	struct link *link = &conn->links[conn->send_sequence % conn->link_count];
	struct cep_job *job = conn->job;
	struct slot *slot = SLIST_FIRST(&job->free_slots);
	size_t index = slot - job->slots;
	uint8_t *buffer = job->send_memory + index * buffer_size(job);
	struct header header = {
		{ job->env.key, job->env.rank, conn->attempt }, conn->send_sequence, message->message_type
	};
	struct ibv_sge sge = {
		(uintptr_t)buffer, HEADER_SIZE + message->pub.len,
		attachment_of(job, link->port)->send_mr->lkey
	};
	struct ibv_send_wr *bad, wr = {
		.wr_id = ((uint64_t)slot->generation << 32 | index) & ~RECEIVE_WR_ID,
		.sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED, .qp_type.xrc.remote_srqn = link->info.remote_srqn,
	};
	int err;

	header_write(&header, buffer);
	memcpy(buffer + HEADER_SIZE, message->payload, message->pub.len);
	err = ibv_post_send(link->pub.qp, &wr, &bad);
	if (err)
		return conn_fail(conn, -err, "cannot post a send: %s", strerror(err));

	SLIST_REMOVE_HEAD(&job->free_slots, entry);
	slot->qp = link->pub.qp;
	slot->share = link->share;
	slot->peer = conn->peer;
	slot->message = message;
	message->slot = slot;
	TAILQ_REMOVE(&conn->peer->unposted, message, entry);
	TAILQ_INSERT_TAIL(&conn->peer->posted, message, entry);
	conn->peer->in_flight++;
	conn->send_sequence++;
	conn->busy |= message->message_type == MESSAGE_DATA;
	link->info.sends += message->message_type == MESSAGE_DATA;
	return 0;
}

void send_pump(struct peer *peer)
{
	struct cep_job *job = peer->job;
	struct event *message;

	if (!peer->conn || peer->conn->state != CONN_UP)
		return;
	while ((message = TAILQ_FIRST(&peer->unposted)) &&
	       peer->in_flight < (uint32_t)job->env.settings.send_depth) {
		if (message->message_type == MESSAGE_GOODBYE && peer->in_flight)
			return;
		if (SLIST_EMPTY(&job->free_slots)) {
			set_starved(peer, true);
			return;
		}
		if (post_message(peer->conn, message))
			return;
	}
}

static void finish(struct peer *peer, struct event *message, int status)
{
	struct cep_job *job = peer->job;
	bool callers = message->message_type == MESSAGE_DATA;

	peer->queued -= callers;
	job->queued -= callers;
	job->failure_unseen |= callers && status && status != -ECANCELED &&
			       job->state == JOB_FINALIZING;
	job->env.loop.wake_waiters |= callers && !job->queued;
	message->pub.status = status;
	if (callers && (status || message->signal))
		event_deliver(job, message);
	else
		free(message);
}

static void announce_writable(struct peer *peer)
{
	if (peer->writable)
		event_deliver(peer->job, peer->writable);
	peer->writable = NULL;
}

void send_fail_all(struct peer *peer, int error)
{
	struct event *message, *next;

	TAILQ_CONCAT(&peer->posted, &peer->unposted, entry);
	TAILQ_FOREACH_SAFE(message, &peer->posted, entry, next) {
		/* The adapter keeps the buffer until it completes or its QP is gone. */
		if (message->slot) {
			message->slot->peer = NULL;
			message->slot->message = NULL;
		}
		finish(peer, message, error);
	}
	TAILQ_INIT(&peer->posted);
	peer->in_flight = 0;
	set_starved(peer, false);
	announce_writable(peer);
}

static void retire_acknowledged(struct peer *peer)
{
	struct conn *conn = peer->conn;
	struct event *message, *next;

	TAILQ_FOREACH_SAFE(message, &peer->posted, entry, next) {
		if (message->slot)
			break;
		TAILQ_REMOVE(&peer->posted, message, entry);
		peer->in_flight--;
		finish(peer, message, 0);
	}
	if (!conn->closing && peer->queued <= (uint32_t)peer->job->env.settings.queue_limit / 2)
		announce_writable(peer);
	conn_finish_closing(conn);
}

void send_completed(struct cep_job *job, const struct ibv_wc *wc)
{
	struct slot *slot = &job->slots[(uint32_t)wc->wr_id], done = *slot;

	if (wc->wr_id >> 32 != (slot->generation & INT32_MAX))
		return;
	free_slot(job, slot);
	if (done.message)
		done.message->slot = NULL;
	if (wc->status && done.peer)
		conn_fail(done.peer->conn,
			  wc->status == IBV_WC_RETRY_EXC_ERR ? -ETIMEDOUT : -ECONNRESET,
			  "the connection broke: %s", ibv_wc_status_str(wc->status));
	else if (done.peer)
		retire_acknowledged(done.peer);
	if (wc->status && done.share)
		xrc_broken(done.share);
	/* Those who have waited for a buffer come first. */
	feed_starved(job);
	if (done.peer)
		send_pump(done.peer);
}

void send_forget_qp(struct cep_job *job, const struct ibv_qp *qp)
{
	for (int i = 0; job->slots && i < job->env.settings.send_buffers; i++)
		if (job->slots[i].qp == qp)
			free_slot(job, &job->slots[i]);
	feed_starved(job);
}

int send_control(struct peer *peer, enum message_type type)
{
	struct event *message = event_alloc(CEP_JOB_EVENT_SENT, peer_id(peer), 0);

	if (!message)
		return -ENOMEM;
	message->message_type = type;
	TAILQ_INSERT_TAIL(&peer->unposted, message, entry);
	send_pump(peer);
	return 0;
}

static int push_back(struct peer *peer)
{
	if (!peer->writable)
		peer->writable = event_alloc(CEP_JOB_EVENT_WRITABLE, peer_id(peer), 0);
	if (!peer->writable)
		return no_memory();
	return fail(-EAGAIN, "%s: %s", peer_name(peer_id(peer)),
		    peer->conn->closing ? "the connection is closing" : "queue_limit is reached");
}

static int enqueue(struct cep_job *job, struct event *message)
{
	uint64_t id = message->pub.peer;
	struct peer *peer;
	int err = peer_get(job, id, &peer);

	if (!err && peer->error)
		err = fail(peer->error, "%s: the connection has failed: %s", peer_name(id),
			   strerror(-peer->error));
	err = err ?: conn_ensure(job, id, &peer);
	if (err)
		return err;
	if (peer->conn->closing || peer->queued >= (uint32_t)job->env.settings.queue_limit)
		return push_back(peer);
	TAILQ_INSERT_TAIL(&peer->unposted, message, entry);
	peer->queued++;
	job->queued++;
	send_pump(peer);
	return 0;
}

int cep_job_send(struct cep_job *job, uint64_t peer, const void *data, size_t len,
		 void *context, unsigned int flags)
{
	struct event *message;
	int err;

	if (job->env.wiring_only)
		return fail(-EOPNOTSUPP, "with CEP_JOB_WIRING_ONLY the caller posts its own sends");
	if (flags & ~CEP_JOB_SEND_SIGNAL || (len && !data))
		return fail(-EINVAL, "unknown flags, or no data");
	if (len > (size_t)job->env.settings.message_size)
		return fail(-EMSGSIZE, "%zu bytes exceed message_size=%d", len,
			    job->env.settings.message_size);
	message = event_alloc(CEP_JOB_EVENT_SENT, peer, len);
	if (!message)
		return no_memory();
	if (len)
		memcpy(message->payload, data, len);
	message->pub.len = len;
	message->pub.context = context;
	message->signal = flags & CEP_JOB_SEND_SIGNAL;
	err = job_enter(job) ?: job_leave(job, enqueue(job, message));
	if (err)
		free(message);
	return err;
}
