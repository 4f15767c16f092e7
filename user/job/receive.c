// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Receiving, and the completion queues. A message is copied out of its buffer at
 * once. While the inbox is full, buffers are not posted again, so that senders
 * wait in RNR retries.
 */
#include "job.h"

#define POLL_BATCH 16

static bool inbox_has_room(const struct cep_job *job)
{
	return job->inbox < (uint32_t)job->env.settings.inbox_limit || job->state == JOB_FINALIZING;
}

void receive_resume(struct cep_job *job)
{
	if (inbox_has_room(job))
		pools_repost(&job->pools);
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

static void receive_completed(struct cep_job *job, const struct ibv_wc *wc)
{
	const uint8_t *buffer = pools_buffer(&job->pools, wc);

	if (buffer && wc->status == IBV_WC_SUCCESS)
		take_message(job, buffer, wc->byte_len);
	pools_return(&job->pools, wc);
	receive_resume(job);
}

/* Takes all that was in the CQ at the call, but does not let a flood hold the lock. */
static void drain_cq(struct cep_job *job, struct ibv_cq *cq)
{
	int count = POLL_BATCH;

	for (int taken = 0; count == POLL_BATCH && taken <= cq->cqe; taken += count) {
		struct ibv_wc wc[POLL_BATCH];

		count = ibv_poll_cq(cq, POLL_BATCH, wc);
		for (int i = 0; i < count; i++) {
			if (wc[i].wr_id & RECEIVE_WR_ID)
				receive_completed(job, &wc[i]);
			else
				send_completed(job, &wc[i]);
		}
	}
}

#define for_each_attachment(job, each) \
	for (struct attachment *each = (job)->attachments; \
	     each < (job)->attachments + (job)->fabric.adapter_count; each++)

void completions_drain(struct cep_job *job)
{
	if (job->draining)
		return;
	job->draining = true;
	for_each_attachment(job, attachment)
		if (attachment->send_mr)
			drain_cq(job, attachment->adapter->send_cq);
	job->draining = false;
}

static void arm(struct attachment *attachment)
{
	if (attachment->send_mr && !attachment->armed && !attachment->job->spinners)
		attachment->armed = !ibv_req_notify_cq(attachment->adapter->send_cq, 0);
}

/* Leaves the CQs to the thread, unless a caller is polling them. */
void completions_arm(struct cep_job *job)
{
	for_each_attachment(job, attachment)
		arm(attachment);
	completions_drain(job);
}

static void channel_readable(void *arg)
{
	struct attachment *attachment = arg;
	struct ibv_cq *cq;
	void *context;

	if (ibv_get_cq_event(attachment->adapter->channel, &cq, &context))
		return;
	ibv_ack_cq_events(cq, 1);
	attachment->armed = false;
	completions_arm(attachment->job);
}

static int fill_srq(struct attachment *attachment, struct ibv_srq *srq, struct pool **pool)
{
	struct cep_job *job = attachment->job;
	int err;

	if (!srq || *pool)
		return 0;
	err = pool_create(&job->pools, attachment->adapter->pd, srq, NULL,
			  job->env.settings.srq_depth, pool);
	attachment->receives += err ? 0 : job->env.settings.srq_depth;
	return err;
}

static int attach(struct attachment *attachment)
{
	struct adapter *adapter = attachment->adapter;
	struct cep_job *job = attachment->job;
	int err = fill_srq(attachment, adapter->srq, &attachment->srq_pool) ?:
		  fill_srq(attachment, adapter->xrc_srq, &attachment->xrc_pool);

	if (err || attachment->send_mr)
		return err;
	attachment->send_mr = ibv_reg_mr(adapter->pd, job->send_memory,
					 job->env.settings.send_buffers * buffer_size(job), 0);
	if (!attachment->send_mr)
		return fail_pinning("cannot register send_buffers on %s", device_name(adapter->context));
	arm(attachment);
	return 0;
}

/* Twice what is posted, since a QP that is gone may have left completions behind. */
static int make_room_in_cq(struct attachment *attachment, unsigned int receives)
{
	const struct adapter *adapter = attachment->adapter;
	int needed = attachment->job->env.settings.send_buffers + 2 * (int)receives;

	if (needed <= adapter->recv_cq->cqe)
		return 0;
	if (needed > adapter->limits.max_cqe)
		return fail(-ENOSPC, "a CQ of %s is too small for another QP of recv_depth=%d",
			    device_name(adapter->context), attachment->job->env.settings.recv_depth);
	errno = ibv_resize_cq(adapter->recv_cq, MIN(2 * needed, adapter->limits.max_cqe));
	return errno ? fail_pinning("cannot enlarge the CQ of %s (see cq_depth)",
				    device_name(adapter->context)) : 0;
}

int receive_add_qp(struct link *link)
{
	struct cep_job *job = link->conn->job;
	struct attachment *attachment = attachment_of(job, link->port);
	unsigned int depth = job->env.settings.recv_depth;
	struct ibv_qp *qp = link->pub.qp;
	int err = attach(attachment);

	if (err || qp->qp_type != IBV_QPT_RC || qp->srq)
		return err;
	err = make_room_in_cq(attachment, attachment->receives + depth) ?:
	      pool_create(&job->pools, qp->pd, NULL, qp, depth, &link->pool);
	attachment->receives += link->pool ? depth : 0;
	return err;
}

void receive_remove_qp(struct link *link)
{
	struct cep_job *job = link->conn->job;

	if (!link->pool)
		return;
	attachment_of(job, link->port)->receives -= job->env.settings.recv_depth;
	pool_destroy(&job->pools, link->pool);
	link->pool = NULL;
}

int receive_init(struct cep_job *job)
{
	struct fabric *fabric = &job->fabric;
	int err = 0;

	pools_init(&job->pools, buffer_size(job));
	for_each_attachment(job, attachment) {
		attachment->job = job;
		attachment->adapter = &fabric->adapters[attachment - job->attachments];
		err = err ?: loop_watch(&job->env.loop, attachment->adapter->channel->fd,
					channel_readable, attachment);
	}
	for (unsigned int i = 0; i < fabric->rail_count && !err; i++)
		err = attach(attachment_of(job, &fabric->ports[i]));
	return err;
}

void receive_free(struct cep_job *job)
{
	for_each_attachment(job, attachment) {
		if (!attachment->adapter)
			continue;
		adapter_destroy_srqs(attachment->adapter);
		pool_destroy(&job->pools, attachment->srq_pool);
		pool_destroy(&job->pools, attachment->xrc_pool);
		if (attachment->send_mr)
			ibv_dereg_mr(attachment->send_mr);
	}
	pools_free(&job->pools);
}
