// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The verbs calls of both ends of each connection, with no CM: one half of the floor. */
#include <arpa/inet.h>
#include <err.h>
#include <string.h>

#include "connbench.h"

#define PORT	1

static struct ibv_global_route route = { .dgid.raw = { [10] = 0xff, 0xff }, .hop_limit = 64 };

static int verbs_open(void)
{
	union ibv_gid gid;

	use_first_device();
	if (inet_pton(AF_INET, settings.address, &route.dgid.raw[12]) != 1)
		errx(2, "%s is not an IPv4 address", settings.address);
	for (;; route.sgid_index++) {
		must(ibv_query_gid(pd->context, PORT, route.sgid_index, &gid), "ibv_query_gid");
		if (!memcmp(gid.raw, route.dgid.raw, sizeof(gid.raw)))
			return -1;
		if (route.sgid_index == UINT8_MAX)
			errx(2, "%s is not a local address", settings.address);
	}
}

static void ready(struct ibv_qp *qp, const struct ibv_qp *peer)
{
	static const int masks[] = {
		[IBV_QPS_INIT] = IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS,
		[IBV_QPS_RTR] = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
				IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
		[IBV_QPS_RTS] = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
				IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC,
	};
	struct ibv_qp_attr attr = {
		.port_num = PORT,
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ,
		.ah_attr = { .grh = route, .is_global = 1, .port_num = PORT },
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = peer->qp_num,
		.max_dest_rd_atomic = READ_DEPTH,
		.max_rd_atomic = READ_DEPTH,
		.timeout = 17,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};

	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
		must(ibv_modify_qp(qp, &attr, IBV_QP_STATE | masks[attr.qp_state]), "ibv_modify_qp");
}

static void verbs_connect(struct conn *conns, unsigned int count)
{
	for (struct conn *conn = conns; conn < conns + count; conn++) {
		conn->qp = make_qp();
		conn->far_qp = make_qp();
		ready(conn->far_qp, conn->qp);
		ready(conn->qp, conn->far_qp);
		note_established(conn);
	}
}

static void verbs_disconnect(struct conn *conns, unsigned int count)
{
	for (struct conn *conn = conns; conn < conns + count; conn++) {
		flush_qp(conn->qp);
		flush_qp(conn->far_qp);
		must(ibv_destroy_qp(conn->far_qp), "ibv_destroy_qp");
		must(ibv_destroy_qp(conn->qp), "ibv_destroy_qp");
		note_ended(true);
	}
}

const struct contender on_verbs = {
	.name = "verbs",
	.open = verbs_open,
	.connect = verbs_connect,
	.disconnect = verbs_disconnect,
};
