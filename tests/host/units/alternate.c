// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What only the layers above the protocol keep of an alternate path's exchange. */
#include "lab.h"

UNIT(repeated_lap_draws_the_same_apr)
{
	struct cep_options options = { .flags = CEP_OPT_ALTERNATES };
	struct ib_cep *listener, *cep;
	const struct sent *first;
	struct cep_path path;
	struct cep_msg lap;

	lab_open(CEP_LINK_INFINIBAND);
	listener = lab_listen(NULL, 0);
	expect(!ib_cep_set_options(listener, &options));
	cep = lab_accept(listener, peer_req(1));
	path = shim_node_path(&lab.peer, &lab.node, 2);
	lap = peer_answer(&lab_last(CEP_MSG_REP)->msg, CEP_MSG_LAP);
	lap.qpn = lab_last(CEP_MSG_REP)->msg.qpn;
	lap.alternate = (struct cep_route){ .slid = path.slid, .dlid = path.dlid };
	memcpy(lap.alternate.sgid, path.sgid, sizeof(path.sgid));
	memcpy(lap.alternate.dgid, path.dgid, sizeof(path.dgid));

	/* Without memory for its destination the LAP is dropped, not refused. */
	shim_faults.alloc.countdown = 1;
	peer_send(lap);
	expect(shim_faults.alloc.hits == 1 && !lab_count(CEP_MSG_APR));

	peer_send(lap);
	expect_equal(lab_event(cep, CEP_EVENT_ALTERNATE_REQUEST).alternate.port, 2);
	expect(!ib_cep_alternate_respond(cep, NULL, "loaded", 6));
	shim_settle();
	first = lab_last(CEP_MSG_APR);
	expect(!memcmp(first->msg.data, "loaded", 6));
	peer_send(lap);
	expect_equal(lab_count(CEP_MSG_APR), 2);
	expect(!memcmp(lab_last(CEP_MSG_APR)->packet.mad, first->packet.mad, CEP_MAD_SIZE));
	lab_close();
}
