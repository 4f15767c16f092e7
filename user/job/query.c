// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The calls that describe a job, its ports, peers and QPs. */
#include "job.h"

int cep_job_query(struct cep_job *job, struct cep_job_info *info)
{
	bool in_hook = loop_lock(&job->env.loop);
	struct cep_job_info ours = job->counters;

	if (!in_hook)
		loop_unlock(&job->env.loop);
	ours.rank = job->env.rank;
	ours.ranks = job->bootstrap.ops.ranks;
	ours.local_rank = job->bootstrap.ops.local_rank;
	ours.key = job->env.key;
	ours.launcher = job->bootstrap.launcher;
	ours.ports = job->fabric.port_count;
	ours.qps_per_port = job->env.settings.qps_per_port;
	ours.message_size = env_message_size(&job->env);
	ours.rails = job->fabric.rail_count;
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

int cep_job_query_peer(struct cep_job *job, uint64_t id, struct cep_job_peer_info *info)
{
	struct cep_job_peer_info ours;
	struct record record;
	struct peer *peer;
	uint64_t key;
	int err = peer_fetch_record(job, id, &record, &key) ?: peer_enter(job, id, &peer);

	if (err)
		return err;
	ours = (struct cep_job_peer_info){
		.ports = record.port_count,
		.vendor_id = record.vendor_id,
		.vendor_part_id = record.vendor_part_id,
		.qps = qps_up(peer),
		.error = peer->error,
	};
	return job_leave(job, copy_out(info, &ours));
}

static int describe_qp(struct peer *peer, unsigned int index, struct cep_job_qp *qp)
{
	if (!qps_up(peer))
		return fail(-ENOTCONN, "%s: not connected", peer_name(peer_id(peer)));
	if (index >= qps_up(peer))
		return fail(-ENOENT, "%s: no QP %u", peer_name(peer_id(peer)), index);
	return copy_out(qp, &peer->conn->links[index].info);
}

int cep_job_query_qp(struct cep_job *job, uint64_t id, unsigned int index, struct cep_job_qp *qp)
{
	bool in_hook = loop_lock(&job->env.loop);
	struct peer *peer;
	int err = peer_get(job, id, &peer) ?: describe_qp(peer, index, qp);

	return in_hook ? err : job_leave(job, err);
}

int cep_job_peer_addr(struct cep_job *job, uint64_t id, struct cep_job_addr *addr)
{
	struct cep_job_addr ours = { .endpoint = (uint32_t)id, .rx_contexts = 1 };
	struct record record;
	int err = peer_fetch_record(job, id, &record, &ours.job_key);

	if (err)
		return err;
	ours.gid = record.addresses[0].gid;
	ours.lid = record.ports[0].lid;
	return copy_out(addr, &ours);
}

int cep_job_handle_peer(struct cep_job *job, uint64_t handle, uint64_t *peer)
{
	struct cep_job_addr addr;
	size_t len = sizeof(addr);
	int err = job_enter(job);
	struct group *group;

	if (err)
		return err;
	err = job->av ? cep_job_av_lookup(job->av, handle, &addr, &len) :
			fail(-ENOENT, "no address vector is bound");
	if (err)
		return job_leave(job, err);
	group = group_by_key(job, addr.job_key);
	if (!group || addr.endpoint >= group->ranks)
		return job_leave(job, fail(-ENOENT, "the address is in no known job"));
	*peer = cep_job_peer(group->number, addr.endpoint);
	return job_leave(job, 0);
}
