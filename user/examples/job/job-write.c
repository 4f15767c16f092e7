// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Wiring only: the library connects, and the program does the rest. Each rank
 * writes its number into the next one's memory by RDMA, then disconnects.
 *
 *	mpirun -n 4 job-write
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <infiniband/cep_job.h>

#define WRITE_ID 42

/* What a peer needs in order to write to us; all ranks share one byte order here. */
struct window {
	uint64_t address;
	uint32_t rkey;
} __attribute__((packed));

static struct {
	uint64_t outgoing, incoming;
} memory;

/* A connection may be on any port, so the memory is registered with each. */
static struct local_port {
	struct cep_job_port info;
	struct ibv_mr *mr;
} *ports;

static void check(int result)
{
	if (result)
		errx(1, "%s", cep_job_last_error());
}

/* Runs at both ends, whichever connects, before the peer can use the QP. */
static int offer_window(void *context, const struct cep_job_qp *qp, void *data)
{
	struct window window = { (uintptr_t)&memory.incoming, ports[qp->port].mr->rkey };

	(void)context;
	memcpy(data, &window, sizeof(window));
	return sizeof(window);
}

static void write_only(void *context, const struct cep_job_qp *qp, struct ibv_qp_attr *attr,
		       int *mask)
{
	(void)context;
	(void)qp;
	if (*mask & IBV_QP_ACCESS_FLAGS)
		attr->qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
}

static void await(struct cep_job *job, uint64_t peer, enum cep_job_event_type type)
{
	const struct cep_job_event *event;
	int found = 0;

	while (!found) {
		check(cep_job_get_event(job, &event, 60000));
		if (event->type == CEP_JOB_EVENT_FAILED)
			errx(1, "%s", event->message);
		found = event->peer == peer && event->type == type;
		cep_job_put_event(job, event);
	}
}

static void write_to(struct cep_job *job, uint64_t peer)
{
	struct ibv_sge sge = { (uintptr_t)&memory.outgoing, sizeof(memory.outgoing), 0 };
	struct ibv_send_wr *bad, wr = {
		.wr_id = WRITE_ID, .sg_list = &sge, .num_sge = 1,
		.opcode = IBV_WR_RDMA_WRITE, .send_flags = IBV_SEND_SIGNALED,
	};
	struct cep_job_qp qp = { .size = sizeof(qp) };
	struct window window;
	struct ibv_wc wc;
	int count;

	check(cep_job_query_qp(job, peer, 0, &qp));
	sge.lkey = ports[qp.port].mr->lkey;
	memcpy(&window, qp.data, sizeof(window));
	wr.wr.rdma.remote_addr = window.address;
	wr.wr.rdma.rkey = window.rkey;
	wr.qp_type.xrc.remote_srqn = qp.remote_srqn;
	if (ibv_post_send(qp.qp, &wr, &bad))
		errx(1, "cannot post the write");
	while (!(count = ibv_poll_cq(ports[qp.port].info.send_cq, 1, &wc)))
		sched_yield();
	if (count < 0 || wc.status || wc.wr_id != WRITE_ID)
		errx(1, "the write failed");
}

static void register_memory(struct cep_job *job, unsigned int count)
{
	ports = calloc(count, sizeof(*ports));
	if (!ports)
		err(1, "calloc");
	for (unsigned int i = 0; i < count; i++) {
		ports[i].info.size = sizeof(ports[i].info);
		check(cep_job_query_port(job, i, &ports[i].info));
		ports[i].mr = ibv_reg_mr(ports[i].info.pd, &memory, sizeof(memory),
					 IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
		if (!ports[i].mr)
			err(1, "ibv_reg_mr");
	}
}

int main(void)
{
	struct cep_job_options options = {
		.size = sizeof(options), .flags = CEP_JOB_WIRING_ONLY | CEP_JOB_STANDBY_PORTS,
	};
	struct cep_job_hooks hooks = {
		.size = sizeof(hooks), .prepare = offer_window, .modify_qp = write_only,
	};
	struct cep_job_info info = { .size = sizeof(info) };
	struct cep_job *job;
	uint64_t next;
	int ret;

	check(cep_job_open(&options, &job));
	check(cep_job_query(job, &info));
	register_memory(job, info.ports);
	check(cep_job_set_hooks(job, &hooks));
	check(cep_job_start(job));

	next = (info.rank + 1) % info.ranks;
	memory.outgoing = info.rank;
	ret = cep_job_connect(job, next);
	if (ret != -EISCONN) {
		check(ret);
		await(job, next, CEP_JOB_EVENT_CONNECTED);
	}
	write_to(job, next);
	check(cep_job_barrier(job));
	printf("rank %u was written to by rank %" PRIu64 "\n", info.rank, memory.incoming);

	/* In a job of two, the other rank may have closed our one connection first. */
	cep_job_disconnect(job, next, 0);
	await(job, next, CEP_JOB_EVENT_DISCONNECTED);
	for (unsigned int i = 0; i < info.ports; i++)
		ibv_dereg_mr(ports[i].mr);
	free(ports);
	check(cep_job_finalize(job));
	return 0;
}
