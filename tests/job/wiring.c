// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A runtime that uses the library for wiring alone. */
#include <errno.h>
#include <stdatomic.h>

#include "harness.h"

#define RECEIVE_ID UINT64_MAX

static struct runtime {
	struct rank *rank;
	struct ibv_mr *mr;
	uint64_t inbox[2], window, outbox;
	atomic_int prepared, retired, connected, closed, reentry;
} runtimes[2];

static void create_qp(void *context, const struct cep_job_qp *qp, struct ibv_qp_init_attr_ex *attr)
{
	(void)context;
	attr->cap.max_send_wr = 10 + qp->index;
}

static void modify_qp(void *context, const struct cep_job_qp *qp, struct ibv_qp_attr *attr,
		      int *mask)
{
	(void)context;
	if (*mask & IBV_QP_RETRY_CNT)
		attr->retry_cnt = 3 + qp->index;
}

static int prepare(void *context, const struct cep_job_qp *qp, void *data)
{
	struct runtime *runtime = context;
	struct ibv_sge sge = { (uintptr_t)&runtime->inbox[qp->index], 8, runtime->mr->lkey };
	struct ibv_recv_wr *bad, wr = { .wr_id = RECEIVE_ID, .sg_list = &sge, .num_sge = 1 };
	uint64_t window = (uintptr_t)&runtime->window;

	runtime->prepared++;
	runtime->reentry = cep_job_connect(runtime->rank->job, qp->peer);
	memcpy(data, &window, sizeof(window));
	return -ibv_post_recv(qp->qp, &wr, &bad) ?: (int)sizeof(window);
}

static void retire(void *context, const struct cep_job_qp *qp)
{
	((struct runtime *)context)->retired += !!qp->qp;
}

static void connected(void *context, const struct cep_job_event *event)
{
	struct cep_job_qp qp = { .size = sizeof(qp) };
	struct runtime *runtime = context;

	runtime->connected += !cep_job_query_qp(runtime->rank->job, event->peer, 0, &qp);
}

static void closed(void *context, const struct cep_job_event *event)
{
	((struct runtime *)context)->closed += event->type == CEP_JOB_EVENT_DISCONNECTED;
}

static struct rank *launch(const char *settings, bool with_callbacks)
{
	struct world *world = world_create(2, 1, settings);

	add_nodes(2, false);
	for (int i = 0; i < 2; i++) {
		struct cep_job_port port = { .size = sizeof(port) };
		struct cep_job_hooks hooks = {
			.size = sizeof(hooks), .context = &runtimes[i], .create_qp = create_qp,
			.modify_qp = modify_qp, .prepare = prepare, .retire = retire,
			.connected = with_callbacks ? connected : NULL,
			.closed = with_callbacks ? closed : NULL,
		};
		struct rank *rank = &world->rank[i];

		rank->options.flags = CEP_JOB_WIRING_ONLY;
		assert_ok(rank_open(rank) ?: cep_job_query_port(rank->job, 0, &port) ?:
			  cep_job_set_hooks(rank->job, &hooks));
		runtimes[i] = (struct runtime){
			.rank = rank,
			.mr = ibv_reg_mr(port.pd, &runtimes[i], sizeof(*runtimes), IBV_ACCESS_REMOTE_WRITE),
		};
	}
	world_start(world);
	return world->rank;
}

static void finish(struct rank *rank)
{
	world_finalize(rank->world);
	for (int i = 0; i < 2; i++) {
		assert_int_equal(runtimes[i].retired, runtimes[i].prepared);
		ibv_dereg_mr(runtimes[i].mr);
	}
}

static enum ibv_wc_status post(const struct cep_job_qp *qp, enum ibv_wr_opcode opcode,
			       uint64_t value)
{
	struct runtime *runtime = &runtimes[!qp->peer];
	struct ibv_sge sge = { (uintptr_t)&runtime->outbox, 8, runtime->mr->lkey };
	struct ibv_send_wr *bad, wr = {
		.wr_id = value, .sg_list = &sge, .num_sge = 1, .opcode = opcode,
		.wr.rdma.rkey = runtimes[qp->peer].mr->rkey,
	};
	struct ibv_wc wc;

	runtime->outbox = value;
	memcpy(&wr.wr.rdma.remote_addr, qp->data, 8);
	assert_ok(ibv_post_send(qp->qp, &wr, &bad));
	eventually(ibv_poll_cq(qp->qp->send_cq, 1, &wc) == 1);
	assert_int_equal(wc.wr_id, value);
	return wc.status;
}

DEFINE_TEST(the_runtime_owns_attributes_receives_and_completions)
{
	struct rank *rank = launch("srq=off qps_per_port=2", false);
	const struct cep_job_event *event;
	struct cep_job_qp qp;
	struct ibv_wc wc;

	assert_fails(try_send(rank, 1, 0), -EOPNOTSUPP, "WIRING_ONLY");
	assert_ok(cep_job_connect(rank->job, 1));
	await(&rank[0], CEP_JOB_EVENT_CONNECTED);
	await(&rank[1], CEP_JOB_EVENT_CONNECTED);
	assert_int_equal(runtimes[1].reentry, -EDEADLK);
	for (unsigned int i = 0; i < 2; i++) {
		qp = qp_of(rank, 1, i);
		assert_int_equal(sim_qp_attr(qp.qp).cap.max_send_wr, 10 + i);
		assert_int_equal(sim_qp_attr(qp.qp).retry_cnt, 3 + i);
		assert_int_equal(post(&qp, IBV_WR_SEND, 70 + i), IBV_WC_SUCCESS);
		assert_int_equal(ibv_poll_cq(qp_of(&rank[1], 0, i).qp->recv_cq, 1, &wc), 1);
		assert_int_equal(wc.wr_id, RECEIVE_ID);
		assert_int_equal(runtimes[1].inbox[i], 70 + i);
	}
	qp = qp_of(&rank[1], 0, 1);
	assert_int_equal(qp.data_len, 8);
	assert_int_equal(post(&qp, IBV_WR_RDMA_WRITE, 99), IBV_WC_SUCCESS);
	assert_int_equal(runtimes[0].window, 99);

	/* The QP outlives the connection until the runtime has heard. */
	assert_ok(cep_job_disconnect(rank->job, 1, 0));
	assert_ok(cep_job_get_event(rank[1].job, &event, WAIT_MS));
	assert_int_equal(event->type, CEP_JOB_EVENT_DISCONNECTED);
	assert_int_equal(post(&qp, IBV_WR_SEND, 1), IBV_WC_WR_FLUSH_ERR);
	assert_int_equal(runtimes[1].retired, 0);
	cep_job_put_event(rank[1].job, event);
	eventually(runtimes[1].retired == 2);
	finish(rank);
}

DEFINE_TEST(hooks_replace_events_and_see_crossed_requests_through)
{
	struct rank *rank = launch("srq=off", true);

	sim_hold();
	assert_ok(cep_job_connect(rank[0].job, 1) ?: cep_job_connect(rank[1].job, 0));
	eventually(sim_get(&sim.held) >= 2);
	sim_release(false);
	eventually(runtimes[0].connected == 1 && runtimes[1].connected == 1);
	assert_int_equal(runtimes[0].prepared - runtimes[0].retired, 1);
	assert_ok(cep_job_disconnect(rank->job, 1, 0));
	eventually(runtimes[1].closed == 1);
	assert_quiet(&rank[0]);
	assert_quiet(&rank[1]);
	finish(rank);
}

DEFINE_TEST(the_runtime_reports_data_that_beats_the_confirmation)
{
	struct rank *rank = launch("srq=off resend=60s", true);

	assert_int_equal(cep_job_notify(rank[1].job, 0), -ENOTCONN);
	sim_set(&sim.drop_mask, 4);
	assert_ok(cep_job_connect(rank->job, 1));
	eventually(runtimes[0].connected);
	assert_int_equal(runtimes[1].connected, 0);
	assert_ok(cep_job_notify(rank[1].job, 0));
	assert_int_equal(runtimes[1].connected, 1);
	finish(rank);
}

DEFINE_TEST(the_callers_verbs_objects_are_used_and_left_alone)
{
	struct cep_job_adapter own = { .size = sizeof(own) };
	struct rank *rank = world_create(1, 1, "")->rank;
	struct ibv_srq_init_attr attr = { .attr.max_wr = 4 };
	struct ibv_qp *qp;

	sim_add_device(0, IBV_LINK_LAYER_ETHERNET, 1);
	sim_enter(0, 0);
	own.context = ibv_open_device(&sim_add_device(0, IBV_LINK_LAYER_ETHERNET, 1)->ibv);
	own.pd = ibv_alloc_pd(own.context);
	own.send_cq = ibv_create_cq(own.context, 8, NULL, NULL, 0);
	own.recv_cq = own.send_cq;
	own.srq = ibv_create_srq(own.pd, &attr);
	rank->options.adapters = &own;
	rank->options.adapter_count = 1;
	assert_fails(rank_open(rank), -EINVAL, "need CEP_JOB_WIRING_ONLY");
	rank->options.flags = CEP_JOB_WIRING_ONLY;
	assert_ok(rank_open(rank) ?: cep_job_start(rank->job) ?: cep_job_connect(rank->job, 0));

	qp = qp_of(rank, 0, 0).qp;
	assert_true(qp->pd == own.pd && qp->recv_cq == own.send_cq && qp->srq == own.srq);
	assert_ok(step_finalize(rank));
	assert_int_equal(sim_get(&sim.objects), 4);
	ibv_destroy_srq(own.srq);
	ibv_destroy_cq(own.send_cq);
	ibv_dealloc_pd(own.pd);
	ibv_close_device(own.context);
}

SUITE(wiring,
	EACH_METHOD(the_runtime_owns_attributes_receives_and_completions),
	EACH_METHOD(hooks_replace_events_and_see_crossed_requests_through),
	WITH_METHOD(the_runtime_reports_data_that_beats_the_confirmation, "ud"),
	TEST(the_callers_verbs_objects_are_used_and_left_alone))
