// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Receiving, and the completion queues. A message is copied out of its buffer at
 * once. While the inbox is full, buffers are not posted again, so that senders
 * wait in RNR retries.
 */
#include "job.h"

#define POLL_BATCH 16
#define DRAIN_ROUNDS_MAX(job) \
	((2 * (job)->settings.srq_depth + (job)->settings.send_buffers) / POLL_BATCH + 1)

/* Buffers of the XRC SRQ, if any, follow those of the plain one. */
static uint32_t buffer_count(const struct cep_job *job)
{
	return job->settings.srq_depth * (1 + job->xrc);
}

static int post_buffer(struct adapter *adapter, uint32_t index)
{
	size_t size = buffer_size(adapter->job);
	struct ibv_sge sge = {
		(uintptr_t)adapter->recv_memory + index * size, size, adapter->recv_mr->lkey
	};
	struct ibv_recv_wr *bad, wr = {
		.wr_id = RECEIVE_WR_ID | index, .sg_list = &sge, .num_sge = 1,
	};
	bool xrc = index >= (uint32_t)adapter->job->settings.srq_depth;

	return ibv_post_srq_recv(xrc ? adapter->xrc_srq : adapter->srq, &wr, &bad);
}

static void repost_withheld(struct adapter *adapter)
{
	const struct cep_job *job = adapter->job;

	if (job->inbox >= (uint32_t)job->settings.inbox_limit && job->state != JOB_FINALIZING)
		return;
	while (adapter->withheld_count &&
	       !post_buffer(adapter, adapter->withheld[adapter->withheld_count - 1]))
		adapter->withheld_count--;
}

void receive_resume(struct cep_job *job)
{
	for (unsigned int i = 0; i < job->adapter_count; i++)
		repost_withheld(&job->adapters[i]);
}

static struct conn *conn_of(struct cep_job *job, const struct sender *from)
{
	struct group *group = group_by_key(job, from->key);
	struct peer *peer = group && from->rank < group->ranks ? group->peers[from->rank] : NULL;
	struct conn *conn = peer ? peer->xrc_inbound ?: peer->conn : NULL;

	return conn && conn->remote_attempt == from->attempt ? conn : NULL;
}

static void deliver_in_order(struct conn *conn)
{
	struct event *message, *next;

	TAILQ_FOREACH_SAFE(message, &conn->early, entry, next) {
		uint8_t type = message->message_type;

		if (message->sequence != conn->recv_sequence)
			return;
		TAILQ_REMOVE(&conn->early, message, entry);
		conn->recv_sequence++;
		if (type == MESSAGE_DATA)
			event_deliver(conn->job, message);
		else
			free(message);
		if (type == MESSAGE_GOODBYE && !conn->xrc) {
			conn->goodbye_received = true;
			conn_finish_closing(conn);
			return;
		}
	}
}

static void take_message(struct cep_job *job, const uint8_t *buffer, uint32_t len)
{
	struct event *message, *before;
	struct header header;
	struct conn *conn;

	conn = header_read(&header, buffer, len) ? conn_of(job, &header.from) : NULL;
	if (conn)
		conn_confirm(conn);
	if (!conn || conn->state != CONN_UP)
		return;
	TAILQ_FOREACH_REVERSE(before, &conn->early, event_list, entry)
		if ((int32_t)(before->sequence - header.sequence) <= 0)
			break;
	if (header.sequence - conn->recv_sequence >= SEND_DEPTH_MAX ||
	    (before && before->sequence == header.sequence)) {
		conn_fail(conn, -EPROTO, "it sent a message out of sequence");
		return;
	}
	message = event_alloc(CEP_JOB_EVENT_RECEIVED, conn->peer_id, len - HEADER_SIZE);
	if (!message) {
		conn_fail(conn, -ENOMEM, "no memory for its message");
		return;
	}
	memcpy(message->payload, buffer + HEADER_SIZE, len - HEADER_SIZE);
	message->pub.data = message->payload;
	message->pub.len = len - HEADER_SIZE;
	message->sequence = header.sequence;
	message->message_type = MIN(header.type, UINT8_MAX);
	conn->busy = true;

	if (before)
		TAILQ_INSERT_AFTER(&conn->early, before, message, entry);
	else
		TAILQ_INSERT_HEAD(&conn->early, message, entry);
	deliver_in_order(conn);
}

static void receive_completed(struct adapter *adapter, const struct ibv_wc *wc)
{
	uint32_t index = wc->wr_id;

	if (wc->status == IBV_WC_SUCCESS)
		take_message(adapter->job, adapter->recv_memory + index * buffer_size(adapter->job),
			     wc->byte_len);
	adapter->withheld[adapter->withheld_count++] = index;
	repost_withheld(adapter);
}

/* Takes all that was in the CQs at the call, but does not let a flood hold the lock. */
void completions_drain(struct cep_job *job)
{
	if (job->wiring_only || job->draining)
		return;
	job->draining = true;
	for (unsigned int i = 0; i < job->adapter_count; i++) {
		struct adapter *adapter = &job->adapters[i];
		int count = POLL_BATCH;

		for (int round = 0; count == POLL_BATCH && round < DRAIN_ROUNDS_MAX(job); round++) {
			struct ibv_wc wc[POLL_BATCH];

			count = ibv_poll_cq(adapter->send_cq, POLL_BATCH, wc);
			for (int j = 0; j < count; j++) {
				if (wc[j].wr_id & RECEIVE_WR_ID)
					receive_completed(adapter, &wc[j]);
				else
					send_completed(job, &wc[j]);
			}
		}
	}
	job->draining = false;
}

/* Leaves the CQs to the thread, unless a caller is polling them. */
void completions_arm(struct cep_job *job)
{
	if (job->wiring_only)
		return;
	for (unsigned int i = 0; i < job->adapter_count && !job->spinners; i++)
		if (!job->adapters[i].armed)
			job->adapters[i].armed = !ibv_req_notify_cq(job->adapters[i].send_cq, 0);
	completions_drain(job);
}

static void channel_readable(void *arg)
{
	struct adapter *adapter = arg;
	struct ibv_cq *cq;
	void *context;

	if (ibv_get_cq_event(adapter->channel, &cq, &context))
		return;
	ibv_ack_cq_events(cq, 1);
	adapter->armed = false;
	completions_arm(adapter->job);
}

static int receive_init_adapter(struct adapter *adapter)
{
	struct cep_job *job = adapter->job;
	uint32_t count = buffer_count(job);

	adapter->recv_memory = calloc(count, buffer_size(job));
	adapter->withheld = calloc(count, sizeof(*adapter->withheld));
	if (!adapter->recv_memory || !adapter->withheld)
		return fail(-ENOMEM, "no memory for srq_depth buffers of message_size");
	adapter->recv_mr = ibv_reg_mr(adapter->pd, adapter->recv_memory, count * buffer_size(job),
				      IBV_ACCESS_LOCAL_WRITE);
	if (!adapter->recv_mr)
		return fail_errno("cannot register srq_depth buffers (see ulimit -l)");
	for (uint32_t i = 0; i < count; i++) {
		errno = post_buffer(adapter, i);
		if (errno)
			return fail_errno("cannot post srq_depth receives");
	}
	return loop_watch(&job->loop, adapter->channel->fd, channel_readable, adapter);
}

int receive_init(struct cep_job *job)
{
	int err = 0;

	for (unsigned int i = 0; i < job->adapter_count && !err; i++)
		err = receive_init_adapter(&job->adapters[i]);
	if (!err)
		completions_arm(job);
	return err;
}

void receive_free(struct cep_job *job)
{
	for (unsigned int i = 0; i < job->adapter_count; i++) {
		if (job->adapters[i].recv_mr)
			ibv_dereg_mr(job->adapters[i].recv_mr);
		free(job->adapters[i].recv_memory);
		free(job->adapters[i].withheld);
	}
}
