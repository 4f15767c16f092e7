// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Where an ib_cm ID must do as Linux's would, and a native CEP need not. */
#include <rdma/ib_cm.h>

#include "lab.h"

static struct {
	struct ib_cm_id *id;
	int event;
	u8 mtu;
} last;

static int handle_event(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	last.id = id;
	last.event = event->event;
	if (event->event == IB_CM_REQ_RECEIVED)
		last.mtu = event->param.req_rcvd.primary_path->mtu;
	return 0;
}

static struct ib_cm_id *create_id(void)
{
	last.event = -1;
	return ib_create_cm_id(&lab.node.device->ib, handle_event, NULL);
}

static struct ib_cm_id *send_req(u8 mtu)
{
	struct cep_path path = lab_path();
	struct sa_path_rec rec = {
		.rec_type = lab.node.link == CEP_LINK_OPA ? SA_PATH_REC_TYPE_OPA : SA_PATH_REC_TYPE_IB,
		.pkey = cpu_to_be16(IB_DEFAULT_PKEY_FULL),
		.mtu = mtu,
	};
	struct ib_cm_id *id = create_id();

	memcpy(&rec.sgid, path.sgid, sizeof(path.sgid));
	memcpy(&rec.dgid, path.dgid, sizeof(path.dgid));
	sa_path_set_slid(&rec, path.slid);
	sa_path_set_dlid(&rec, path.dlid);
	expect(!ib_send_cm_req(id, &(struct ib_cm_req_param){
		.primary_path = &rec,
		.service_id = cpu_to_be64(SERVICE),
		.qp_num = lab.next_qpn++,
		.qp_type = IB_QPT_RC,
		.remote_cm_response_timeout = 20,
		.local_cm_response_timeout = 20,
	}));
	shim_settle();
	return id;
}

enum oddity { ORDINARY, UNUSABLE_GRH, OTHER_PORT, OTHER_LID, ODDITIES };

static void reply(enum oddity oddity)
{
	struct shim_packet packet = peer_packet(peer_answer(&lab_last(CEP_MSG_REQ)->msg, CEP_MSG_REP));

	packet.global = oddity == UNUSABLE_GRH;
	packet.sgid.raw[0] = 0xff;
	packet.dlid += oddity == OTHER_PORT;
	packet.slid += oddity == OTHER_LID;
	peer_deliver(&packet);
}

UNIT(only_ib_cm_takes_an_answer_from_anywhere)
{
	struct ib_cm_id *id;
	struct ib_cep *cep;

	lab_open(CEP_LINK_INFINIBAND);
	for (enum oddity oddity = ORDINARY; oddity < ODDITIES; oddity++) {
		id = send_req(IB_MTU_1024);
		reply(oddity);
		expect_equal(last.event, IB_CM_REP_RECEIVED);
		ib_destroy_cm_id(id);

		cep = lab_connect(SERVICE);
		shim_settle();
		reply(oddity);
		expect_equal(ib_cep_state(cep), oddity ? CEP_STATE_REQ_SENT : CEP_STATE_REP_RCVD);
		lab_destroy(cep);
	}
	lab_close();
}

static u8 qp_mtu(struct ib_cm_id *id)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_RTR };
	int mask;

	expect(!ib_cm_init_qp_attr(id, &attr, &mask) && mask & IB_QP_PATH_MTU);
	return attr.path_mtu;
}

UNIT(opa_mtus_pass_through_ib_cm)
{
	struct ib_cm_id *listener, *id;
	struct cep_msg req;

	lab_open(CEP_LINK_OPA);
	listener = create_id();
	expect(!ib_cm_listen(listener, cpu_to_be64(SERVICE)));
	for (int mtu = OPA_MTU_8192; mtu <= OPA_MTU_10240; mtu++) {
		id = send_req(mtu);
		expect_equal(lab_last(CEP_MSG_REQ)->msg.mtu, mtu);
		reply(ORDINARY);
		expect_equal(qp_mtu(id), mtu);
		ib_destroy_cm_id(id);

		req = peer_req(100 + mtu);
		req.mtu = mtu;
		peer_send(req);
		expect_equal(last.event, IB_CM_REQ_RECEIVED);
		expect_equal(last.mtu, mtu);
		expect_equal(qp_mtu(last.id), mtu);
		ib_destroy_cm_id(last.id);
	}
	ib_destroy_cm_id(listener);
	lab_close();
}
