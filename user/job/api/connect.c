// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Connecting and disconnecting. */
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

	if (flags & ~(CEP_JOB_DISCONNECT_FORCE | CEP_JOB_DISCONNECT_ABORT))
		return fail(-EINVAL, "unknown flags");
	err = job_enter_peer(job, id, &peer);
	if (err)
		return err;
	if (!(flags & CEP_JOB_DISCONNECT_ABORT))
		peer->error = 0;
	if (!peer->conn)
		return job_leave(job, not_connected(id));
	if (flags & CEP_JOB_DISCONNECT_ABORT)
		conn_fail(peer->conn, -ECONNABORTED, "the program has aborted the connection");
	else if (flags & CEP_JOB_DISCONNECT_FORCE)
		conn_close(peer->conn, -ECANCELED);
	else
		disconnect_start(stream_of(peer->conn));
	return job_leave(job, 0);
}
