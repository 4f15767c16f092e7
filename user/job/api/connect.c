// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Connecting, sending and disconnecting. */
#include "api/job.h"
#include "conn/active.h"
#include "conn/outcome.h"
#include "message/disconnect.h"

int cep_job_connect(struct cep_job *job, uint64_t id)
{
	struct peer *peer;
	int err = job_enter_peer(job, id, &peer);

	if (err)
		return err;
	if (peer->conn && peer->conn->user.closing)
		err = fail(-EAGAIN, "%s: the connection is closing", peer_name(id));
	else if (peer->conn && peer->conn->state == CONN_UP)
		err = fail(-EISCONN, "%s: connected already", peer_name(id));
	return job_leave(job, err ?: active_connect(manager_of(job), id, &peer));
}

static int connect_and_send(struct conn_manager *manager, struct event *message)
{
	uint64_t id = message->pub.peer;
	struct peer *peer;
	int err = peer_get(&manager->groups, id, &peer);

	if (!err && peer->error)
		err = fail(peer->error, "%s: the connection has failed: %s", peer_name(id),
			   strerror(-peer->error));
	return err ?: active_connect(manager, id, &peer) ?:
	       send_message(stream_of(peer->conn), message);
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
	message->message.signal = flags & CEP_JOB_SEND_SIGNAL;
	err = job_enter(job) ?: job_leave(job, connect_and_send(manager_of(job), message));
	if (err)
		free(message);
	return err;
}

static int not_connected(uint64_t id)
{
	return fail(-ENOTCONN, "%s: not connected", peer_name(id));
}

int cep_job_notify(struct cep_job *job, uint64_t id)
{
	struct peer *peer;
	int err = job_enter_peer(job, id, &peer);

	if (err)
		return err;
	if (!peer->conn && !peer->xrc_inbound)
		return job_leave(job, not_connected(id));
	conn_data_arrived(peer->xrc_inbound ?: peer->conn);
	return job_leave(job, 0);
}

int cep_job_disconnect(struct cep_job *job, uint64_t id, unsigned int flags)
{
	struct peer *peer;
	int err;

	if (flags & ~CEP_JOB_DISCONNECT_FORCE)
		return fail(-EINVAL, "unknown flags");
	err = job_enter_peer(job, id, &peer);
	if (err)
		return err;
	peer->error = 0;
	if (!peer->conn)
		return job_leave(job, not_connected(id));
	if (flags & CEP_JOB_DISCONNECT_FORCE)
		conn_close(peer->conn, -ECANCELED);
	else
		disconnect_start(stream_of(peer->conn));
	return job_leave(job, 0);
}
