// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Describing a job, its ports, peers and QPs. */
#include "api/job.h"
#include "conn/group.h"

int cep_job_query(struct cep_job *job, struct cep_job_info *info)
{
	bool in_hook = loop_lock(&job->env.loop);
	const struct conn_counters *counters = &manager_of(job)->counters;
	const struct env *env = &job->env;
	struct cep_job_info ours = {
		.rank = env->rank, .ranks = job->bootstrap.ops.ranks, .local_rank = env->local_rank,
		.key = env->key, .launcher = job->bootstrap.launcher,
		.ports = job->fabric.port_count, .rails = job->fabric.rail_count,
		.qps_per_port = env->settings.qps_per_port, .message_size = env_message_size(env),
		.connections = counters->connections, .initiated = counters->initiated,
		.accepted = counters->accepted, .crossed = counters->crossed,
		.strangers = counters->unmatched,
	};

	if (!in_hook)
		loop_unlock(&job->env.loop);
	return copy_grown_out(info, &ours, rails);
}

int cep_job_query_port(struct cep_job *job, unsigned int index, struct cep_job_port *port)
{
	if (index >= job->fabric.port_count)
		return fail(-ENOENT, "the job has no port %u", index);
	return copy_grown_out(port, &job->fabric.ports[index].pub, flags);
}

static unsigned int qps_up(const struct peer *peer)
{
	return peer->conn && peer->conn->state == CONN_UP ? peer->conn->link_count : 0;
}

static int describe_peer(struct conn_manager *manager, uint64_t id, struct cep_job_peer_info *info)
{
	struct cep_job_peer_info ours;
	struct record record;
	struct peer *peer;
	uint64_t key;
	int err = group_fetch_record(manager, id, &record, &key) ?:
		  peer_get(&manager->groups, id, &peer);

	if (err)
		return err;
	ours = (struct cep_job_peer_info){
		.ports = record.port_count, .qps = qps_up(peer), .error = peer->error,
		.vendor_id = record.vendor_id, .vendor_part_id = record.vendor_part_id,
	};
	return copy_out(info, &ours);
}

int cep_job_query_peer(struct cep_job *job, uint64_t id, struct cep_job_peer_info *info)
{
	return job_enter(job) ?: job_leave(job, describe_peer(manager_of(job), id, info));
}

static int describe_qp(struct peer *peer, unsigned int index, struct cep_job_qp *qp)
{
	if (!peer->conn || peer->conn->state != CONN_UP)
		return fail(-ENOTCONN, "%s: not connected", peer_name(peer_id(peer)));
	if (index >= qps_up(peer))
		return fail(-ENOENT, "%s: no QP %u", peer_name(peer_id(peer)), index);
	return copy_out(qp, &peer->conn->links[index].info);
}

int cep_job_query_qp(struct cep_job *job, uint64_t id, unsigned int index, struct cep_job_qp *qp)
{
	bool in_hook = loop_lock(&job->env.loop);
	struct peer *peer;
	int err = peer_get(&manager_of(job)->groups, id, &peer) ?: describe_qp(peer, index, qp);

	return in_hook ? err : job_leave(job, err);
}
