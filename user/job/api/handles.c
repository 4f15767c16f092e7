// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "addr/av.h"
#include "api/handles.h"
#include "conn/group.h"

static int fetch_addr(struct cep_job *job, uint64_t id, struct cep_job_addr *addr)
{
	struct record record;
	uint64_t key;
	int err = group_fetch_record(manager_of(job), id, &record, &key);

	if (!err)
		*addr = (struct cep_job_addr){
			.size = sizeof(*addr),
			.endpoint = (uint32_t)id,
			.job_key = key,
			.gid = record.addresses[0].gid,
			.lid = record.ports[0].lid,
			.rx_contexts = 1,
		};
	return err;
}

int cep_job_peer_addr(struct cep_job *job, uint64_t id, struct cep_job_addr *addr)
{
	struct cep_job_addr ours;

	return job_enter(job) ?: job_leave(job, fetch_addr(job, id, &ours)) ?:
	       copy_out(addr, &ours);
}

uint64_t job_peer_handle(struct cep_job *job, uint64_t id)
{
	struct group_list *groups = &manager_of(job)->groups;
	uint64_t handle = CEP_JOB_AV_NONE;
	struct cep_job_addr addr;
	struct peer *peer;
	int err = peer_get(groups, id, &peer);

	if (!err && !peer->addr.size) {
		err = fetch_addr(job, id, &addr) ?: peer_get(groups, id, &peer);
		if (!err)
			peer->addr = addr;
	}
	if (!err && job->av)
		cep_job_av_reverse(job->av, &peer->addr, &handle);
	return handle;
}

int cep_job_bind_av(struct cep_job *job, struct cep_job_av *av)
{
	int err = job_enter_any(job);

	if (err)
		return err;
	if (av)
		av_hold(av);
	if (job->av)
		av_release(job->av);
	job->av = av;
	return job_leave(job, 0);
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
	group = group_by_key(&manager_of(job)->groups, addr.job_key);
	if (!group_has(group, addr.endpoint))
		return job_leave(job, fail(-ENOENT, "the address is in no known job"));
	*peer = cep_job_peer(group->number, addr.endpoint);
	return job_leave(job, 0);
}
