// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Connections that succeed, and how they end. */

#include <linux/irq_work.h>

#include "contract.h"

static void every_step(void)
{
	note_qp_attrs(t.active);
	reach_req_rcvd();
	expect_state(t.active, IB_CM_REQ_SENT);
	expect_state(t.passive, IB_CM_REQ_RCVD);
	expect_state(t.listener, IB_CM_LISTEN);
	note_qp_attrs(t.active);
	note_qp_attrs(t.passive);

	OK(ib_send_cm_rep(t.passive->id, &t.rep));
	expect(t.active, IB_CM_REP_RECEIVED);
	expect_state(t.active, IB_CM_REP_RCVD);
	expect_state(t.passive, IB_CM_REP_SENT);
	CHECK(t.active->id->local_id == t.passive->id->remote_id);
	CHECK(t.active->id->remote_id == t.passive->id->local_id);
	note_qp_attrs(t.active);
	note_qp_attrs(t.passive);

	OK(ib_send_cm_rtu(t.active->id, pattern + 2, IB_CM_RTU_PRIVATE_DATA_SIZE));
	expect(t.passive, IB_CM_RTU_RECEIVED);
	expect_state(t.active, IB_CM_ESTABLISHED);
	expect_state(t.passive, IB_CM_ESTABLISHED);
	note_qp_attrs(t.active);
	note_qp_attrs(t.passive);

	OK(ib_send_cm_dreq(t.active->id, pattern + 3, IB_CM_DREQ_PRIVATE_DATA_SIZE));
	expect(t.passive, IB_CM_DREQ_RECEIVED);
	expect_state(t.active, IB_CM_DREQ_SENT);
	expect_state(t.passive, IB_CM_DREQ_RCVD);
	note_qp_attrs(t.active);
	note_qp_attrs(t.passive);

	OK(ib_send_cm_drep(t.passive->id, pattern + 4, IB_CM_DREP_PRIVATE_DATA_SIZE));
	expect(t.active, IB_CM_DREP_RECEIVED);
	expect(t.active, IB_CM_TIMEWAIT_EXIT);
	expect(t.passive, IB_CM_TIMEWAIT_EXIT);
	expect_state(t.active, IB_CM_IDLE);
	expect_state(t.passive, IB_CM_IDLE);
	note_qp_attrs(t.active);
}

/* Answers from the callback, arms MRAs that come too late, and parts by trial and error. */
static int act_like_rdma_cm(struct end *end, const struct ib_cm_event *event)
{
	switch (event->event) {
	case IB_CM_REQ_RECEIVED:
		WARN_ON(ib_send_cm_rep(end->id, &t.rep));
		WARN_ON(prepare_mra(end->id, NULL, 0) != -EINVAL);
		break;
	case IB_CM_REP_RECEIVED:
		WARN_ON(prepare_mra(end->id, NULL, 0));
		WARN_ON(ib_send_cm_rtu(end->id, NULL, 0));
		break;
	case IB_CM_DREQ_RECEIVED:
		WARN_ON(ib_send_cm_dreq(end->id, NULL, 0) != -EINVAL);
		WARN_ON(ib_send_cm_drep(end->id, NULL, 0));
		break;
	default:
		break;
	}
	return 0;
}

static void calls_from_callbacks(void)
{
	t.active->hook = act_like_rdma_cm;
	t.passive->hook = act_like_rdma_cm;
	reach_req_rcvd();
	expect(t.active, IB_CM_REP_RECEIVED);
	expect(t.passive, IB_CM_RTU_RECEIVED);
	OK(ib_send_cm_dreq(t.passive->id, NULL, 0));
	expect(t.active, IB_CM_DREQ_RECEIVED);
	expect(t.passive, IB_CM_DREP_RECEIVED);
	expect(t.passive, IB_CM_TIMEWAIT_EXIT);
	expect(t.active, IB_CM_TIMEWAIT_EXIT);
}

static void connect_and_note(void)
{
	reach_established();
	note_qp_attrs(t.active);
	note_qp_attrs(t.passive);
}

static void zero_means_zero(void)
{
	t.path.packet_life_time = 0;
	t.path.flow_label = 0;
	t.path.rate = 0;
	t.req = (struct ib_cm_req_param){
		.primary_path = &t.path,
		.ppath_sgid_attr = t.req.ppath_sgid_attr,
		.service_id = t.req.service_id,
		.qp_type = IB_QPT_RC,
		.private_data_len = 200,
		.remote_cm_response_timeout = SLOW_CODE + 2,
		.local_cm_response_timeout = SLOW_CODE + 2,
	};
	t.rep = (struct ib_cm_rep_param){ .qp_num = t.rep.qp_num, .private_data_len = 200 };
	connect_and_note();
}

static void values_are_not_negotiated(void)
{
	/* Not above the port's, which ours would lower; the scenarios on MTUs cover that. */
	t.path.mtu = IB_MTU_512;
	t.req.starting_psn = 0xff000001;
	t.req.responder_resources = 200;
	t.req.initiator_depth = 201;
	t.req.rnr_retry_count = 7;
	t.req.srq = 1;
	t.req.flow_control = 0;
	t.rep.starting_psn = 0xff000002;
	t.rep.responder_resources = 254;
	t.rep.initiator_depth = 255;
	t.rep.flow_control = 1;
	t.rep.srq = 0;
	t.rep.failover_accepted = 1;
	connect_and_note();
}

static void unreliable_connected(void)
{
	t.req.qp_type = IB_QPT_UC;
	connect_and_note();
}

static void xrc_target_leaves_silently(void)
{
	t.req.qp_type = IB_QPT_XRC_INI;
	connect_and_note();
	destroy(t.passive);
	expect_nothing(t.active);
}

#ifdef IB_CM_MRA_FLAG_DELAY
static void mra_at_once(void)
{
	t.active->wants_mra = true;
	t.passive->wants_mra = true;
	reach_req_rcvd();
	expect_nothing(t.active);
	OK(ib_send_cm_mra(t.passive->id, 23, pattern, IB_CM_MRA_PRIVATE_DATA_SIZE));
	REFUSED(ib_send_cm_mra(t.passive->id, 23, NULL, 0));
	expect(t.active, IB_CM_MRA_RECEIVED);
	expect_state(t.passive, IB_CM_MRA_REQ_SENT);
	expect_state(t.active, IB_CM_MRA_REQ_RCVD);
	note_qp_attrs(t.passive);

	OK(ib_send_cm_rep(t.passive->id, &t.rep));
	expect(t.active, IB_CM_REP_RECEIVED);
	OK(ib_send_cm_mra(t.active->id, 25, pattern, 5));
	expect(t.passive, IB_CM_MRA_RECEIVED);
	expect_state(t.active, IB_CM_MRA_REP_SENT);
	expect_state(t.passive, IB_CM_MRA_REP_RCVD);
	OK(ib_send_cm_rtu(t.active->id, NULL, 0));
	expect(t.passive, IB_CM_RTU_RECEIVED);
}
#endif

static int arm_mra(struct end *end, const struct ib_cm_event *event)
{
	if (event->event == IB_CM_REQ_RECEIVED)
		WARN_ON(prepare_mra(end->id, pattern, 7));
	return 0;
}

static void mra_on_repeat(void)
{
	t.req.remote_cm_response_timeout = 17;
	t.active->wants_mra = true;
	t.passive->hook = arm_mra;
	reach_req_rcvd();
	expect(t.active, IB_CM_MRA_RECEIVED);
	OK(ib_send_cm_rep(t.passive->id, &t.rep));
	expect(t.active, IB_CM_REP_RECEIVED);
}

static int notify_result;

static void notify_established(struct irq_work *work)
{
	notify_result = ib_cm_notify(t.passive->id, IB_EVENT_COMM_EST);
}

static int notify_from_interrupt(void)
{
	static struct irq_work work = IRQ_WORK_INIT_HARD(notify_established);

	irq_work_queue(&work);
	irq_work_sync(&work);
	return notify_result;
}

static void data_overtakes_rtu(void)
{
	reach_rep_rcvd();
	REFUSED(ib_cm_notify(t.active->id, IB_EVENT_COMM_EST));
	REFUSED(ib_cm_notify(t.passive->id, IB_EVENT_QP_FATAL));
	OK(notify_from_interrupt());
	expect_state(t.passive, IB_CM_ESTABLISHED);
	RETURNS(-EISCONN, notify_from_interrupt());
	expect(t.passive, IB_CM_USER_ESTABLISHED);
	OK(ib_send_cm_rtu(t.active->id, NULL, 0));
	OK(ib_send_cm_dreq(t.active->id, NULL, 0));
	expect(t.passive, IB_CM_DREQ_RECEIVED);
}

#define WITHOUT_INTERRUPTS(call) ({	\
	int result;			\
					\
	local_irq_disable();		\
	result = (call);		\
	WARN_ON(!irqs_disabled());	\
	local_irq_enable();		\
	result;				\
})

static void atomic_callers(void)
{
	struct end *second = new_id("second", listener_handler);
	struct ib_qp_attr attr = { .qp_state = IB_QPS_RTR };
	int mask;

	OK(WITHOUT_INTERRUPTS(ib_cm_listen(second->id, IB_CM_ASSIGN_SERVICE_ID)));
	reach_req_rcvd();
	OK(WITHOUT_INTERRUPTS(ib_cm_init_qp_attr(t.passive->id, &attr, &mask)));
	OK(WITHOUT_INTERRUPTS(send_mra(t.passive->id)));
	OK(WITHOUT_INTERRUPTS(ib_send_cm_rep(t.passive->id, &t.rep)));
	expect(t.active, IB_CM_REP_RECEIVED);
	OK(WITHOUT_INTERRUPTS(ib_send_cm_rtu(t.active->id, NULL, 0)));
	expect(t.passive, IB_CM_RTU_RECEIVED);
	REFUSED(WITHOUT_INTERRUPTS(ib_send_cm_rej(t.active->id, 28, NULL, 0, NULL, 0)));
	OK(WITHOUT_INTERRUPTS(ib_send_cm_dreq(t.active->id, pattern, 9)));
	expect(t.passive, IB_CM_DREQ_RECEIVED);
	OK(WITHOUT_INTERRUPTS(ib_send_cm_drep(t.passive->id, NULL, 0)));
	expect(t.active, IB_CM_DREP_RECEIVED);
}

static void request_times_out_silently(void)
{
	t.req.remote_cm_response_timeout = 17;
	t.req.max_cm_retries = 2;
	reach_req_rcvd();
	expect(t.active, IB_CM_REQ_ERROR);
	expect_nothing(t.passive);
}

const struct contract_case connect_cases[] = {
	CASE(every_step),
	CASE(calls_from_callbacks),
	CASE(zero_means_zero),
	CASE(values_are_not_negotiated),
	CASE(unreliable_connected),
	CASE(xrc_target_leaves_silently),
#ifdef IB_CM_MRA_FLAG_DELAY
	CASE(mra_at_once),
#endif
	CASE(mra_on_repeat),
	CASE(data_overtakes_rtu),
	CASE(atomic_callers),
	CASE(request_times_out_silently),
	{}
};

static void global_route(void)
{
	t.path.hop_limit = 2;
	t.path.traffic_class = 0x20;
	t.path.flow_label = cpu_to_be32(0x12345);
	connect_and_note();
}

static void alternate_path_and_migration(void)
{
	struct sa_path_rec alternate = t.path;

	alternate.sl++;
	alternate.packet_life_time += 5;
	sa_path_set_slid(&alternate, be32_to_cpu(sa_path_get_slid(&t.path)) + 1);
	t.req.alternate_path = &alternate;
	connect_and_note();
	OK(ib_cm_notify(t.active->id, IB_EVENT_PATH_MIG));
	OK(ib_cm_notify(t.passive->id, IB_EVENT_PATH_MIG));
	OK(ib_send_cm_dreq(t.active->id, NULL, 0));
	expect(t.passive, IB_CM_DREQ_RECEIVED);
}

const struct contract_case infiniband_cases[] = {
	CASE(global_route),
	CASE(alternate_path_and_migration),
	{}
};
