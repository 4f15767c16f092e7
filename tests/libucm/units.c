// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Addresses, names and QP attributes, under the sanitizers. */
#include <endian.h>
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <infiniband/cep.h>

#include "check.h"

static void check_text(const char *got, const char *wanted)
{
	count(!strcmp(got, wanted), wanted, got);
}

static void test_spellings(void)
{
	static const struct { const char *host, *service, *canonical; } cases[] = {
		{ "192.0.2.1", "7471", "192.0.2.1:7471" },
		{ "192.0.2.1:7471", NULL, "192.0.2.1:7471" },
		{ "192.0.2.1:7471", "1", "192.0.2.1:7471" },
		{ "192.0.2.1", NULL, "192.0.2.1" },
		{ "192.0.2.1", "0x50", "192.0.2.1:80" },
		{ "192.0.2.1", "080", "192.0.2.1:80" },
		{ "192.0.2.1", "ssh", "192.0.2.1:22" },
		{ "::ffff:192.0.2.1", "65535", "192.0.2.1:65535" },
		{ "2001:DB8:0::1", "7471", "[2001:db8::1]:7471" },
		{ "[2001:db8::1]", NULL, "2001:db8::1" },
		{ "[2001:db8::1]:7471", NULL, "[2001:db8::1]:7471" },
		{ "fe80::1%lo", "1", "[fe80::1%lo]:1" },
		{ "[fe80::1%1]:1", NULL, "[fe80::1%lo]:1" },
		{ NULL, "7471", "*:7471" },
		{ "*:7471", NULL, "*:7471" },
		{ ":7471", NULL, "*:7471" },
		{ "0.0.0.0", "7471", "0.0.0.0:7471" },
		{ "::", NULL, "*" },
		{ NULL, "0x1000000000000001", "gid:*:0x1000000000000001" },
		{ "gid:*:5", NULL, "gid:*:0x5" },
		{ "fe80::2:c903:1:2", "65536", "gid:[fe80::2:c903:1:2]:0x10000" },
		{ "GID:fe80::2:c903:1:2", "5", "gid:[fe80::2:c903:1:2]:0x5" },
		{ "gid:fe80:0000:0000:0000:0002:c903:0001:0002", NULL, "gid:fe80::2:c903:1:2" },
		{ "gid:0xfe800000000000000002c90300010002", NULL, "gid:fe80::2:c903:1:2" },
		{ "gid:FE800000000000000002C90300010002:5", NULL, "gid:[fe80::2:c903:1:2]:0x5" },
		{ "gid:0xfe80000000000000:0x0002c90300010002", NULL, "gid:fe80::2:c903:1:2" },
		{ "gid:fe:80:00:00:00:00:00:00:00:02:c9:03:00:01:00:02", NULL,
		  "gid:fe80::2:c903:1:2" },
		{ "gid:192.0.2.1:0x10", NULL, "gid:192.0.2.1:0x10" },
		{ "lid:12", "18446744073709551615", "lid:12:0xffffffffffffffff" },
		{ "lid:12", "1000000000000042", "lid:12:0x1000000000000042" },
		{ "lid:12", "100000000000004a", "lid:12:0x100000000000004a" },
		{ "lid:0x1F:7", NULL, "lid:31:0x7" },
		{ "lid:0xffffff", "1000:0000:0000:00ab", "lid:16777215:0x10000000000000ab" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct cep_addr addr = {}, again = {};
		char text[CEP_ADDR_STRLEN];

		cep_addr_parse(&addr, cases[i].host, cases[i].service);
		cep_addr_format(&addr, text, sizeof(text));
		check_text(text, cases[i].canonical);
		count(!cep_addr_parse(&again, text, NULL) && !memcmp(&addr, &again, sizeof(addr)),
		      "round trip of", text);
	}
}

static void test_bad_addresses(void)
{
	static const struct { const char *host, *service; int error; } cases[] = {
		{ "192.0.2", "1", -EINVAL },
		{ "0x12", "1", -EINVAL },
		{ "0xc0.0.2.1", "1", -EINVAL },
		{ "192.0.2.256", "1", -EINVAL },
		{ "192.0.2.1", "65536", -EINVAL },
		{ "192.0.2.1:", NULL, -EINVAL },
		{ "192.0.2.1", "-1", -EINVAL },
		{ "192.0.2.1", " 1", -EINVAL },
		{ "192.0.2.1", "0x", -EINVAL },
		{ "192.0.2.1", "no-such-service", -ENXIO },
		{ "[2001:db8::1", NULL, -EINVAL },
		{ "[2001:db8::1]7471", NULL, -EINVAL },
		{ "2001:db8:::1", NULL, -EINVAL },
		{ "fe80::1%no-such-link", NULL, -EINVAL },
		{ "gid:", NULL, -EINVAL },
		{ "gid:fe80", NULL, -EINVAL },
		{ "gid:0xfe800000000000000002c9030001000200", NULL, -EINVAL },
		{ "lid:0", NULL, -EINVAL },
		{ "lid:0x1000000", NULL, -EINVAL },
		{ "lid:1x", NULL, -EINVAL },
		{ "lid:1", "18446744073709551616", -EINVAL },
	};
	struct sockaddr unix_socket = { .sa_family = AF_UNIX };
	struct cep_addr addr = { .lid = 77 };
	char long_name[2000] = "", small[4];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		count(cep_addr_parse(&addr, cases[i].host, cases[i].service) == cases[i].error &&
		      addr.lid == 77, "refusal of", cases[i].host);

	memset(long_name, 'a', sizeof(long_name) - 1);
	CHECK(cep_addr_parse(&addr, long_name, NULL) == -EINVAL);
	CHECK(cep_addr_from_sockaddr(&addr, &unix_socket) == -EAFNOSUPPORT);
	CHECK(cep_addr_format(&addr, small, sizeof(small)) == -ENOSPC);
	CHECK(!cep_addr_parse(&addr, "localhost:7", NULL) && addr.gid[15] == 1);
}

static void test_names(void)
{
	for (int type = 0; type <= CEP_EVENT_SIDR_REPLY; type++)
		CHECK(strcmp(cep_event_name(type), "UNKNOWN") != 0);
	for (int state = 0; state <= CEP_STATE_SIDR_REQ_RCVD; state++)
		CHECK(strcmp(cep_state_name(state), "UNKNOWN") != 0);
	for (int message = 0; message <= CEP_MSG_CLASS_PORT_INFO; message++)
		CHECK(strcmp(cep_message_name(message), "UNKNOWN") != 0);

	check_text(cep_event_name(-1), "UNKNOWN");
	check_text(cep_state_name(CEP_STATE_TIMEWAIT), "TIMEWAIT");
	check_text(cep_reason_name(CEP_MSG_REJ, 28), "CONSUMER");
	check_text(cep_reason_name(CEP_MSG_APR, 5), "IS_CURRENT");
	check_text(cep_reason_name(CEP_MSG_REJ, 34), "UNKNOWN");
	check_text(cep_reason_text(CEP_MSG_REQ, 8), "unknown reason");
	check_text(cep_strerror(-EBUSY), cep_strerror(EBUSY));
	check_text(cep_strerror(-EIO), strerror(EIO));
	CHECK(cep_strerror(INT_MIN));
}

static void test_explanations(void)
{
	static const struct { struct cep_event event; const char *words; } cases[] = {
		{ { .status = -ECONNREFUSED, .message = CEP_MSG_REJ, .reason = 8 },
		  "rejected: nobody listens on that service" },
		{ { .status = -ECONNREFUSED, .message = CEP_MSG_REJ, .reason = 999 },
		  "rejected: unknown reason 999" },
		{ { .status = -ECONNREFUSED, .message = CEP_MSG_SIDR_REP, .reason = 1 },
		  "rejected: nobody has registered that service" },
		{ { .status = -ETIMEDOUT, .unanswered = CEP_MSG_REQ, .tries = 16 },
		  "no answer to REQ after 16 tries" },
		{ { .status = -ETIMEDOUT, .unanswered = CEP_MSG_DREQ, .tries = 1 },
		  "no answer to DREQ after 1 try" },
		{ { .status = -ETIMEDOUT, .unanswered = CEP_MSG_REQ, .tries = 16,
		    .flags = CEP_EVENT_PEER_STALLED },
		  "the peer's host is up, but the program did not answer" },
		{ { .status = -ECONNREFUSED, .message = CEP_MSG_REJ, .reason = 3,
		    .flags = CEP_EVENT_PEER_STALLED },
		  "the peer's host is up, but the program did not answer" },
		{ { .status = -ECONNREFUSED, .message = CEP_MSG_REJ, .reason = 28,
		    .flags = CEP_EVENT_PEER_CLOSED },
		  "the peer's program exited or closed without answering" },
		{ { .status = -ECONNABORTED, .type = CEP_EVENT_CLOSED },
		  "expired before this side answered" },
		{ { .status = -EMEDIUMTYPE }, "the route leaves by an interface without RDMA" },
		{ { .type = CEP_EVENT_ESTABLISHED }, "connected" },
	};
	char words[CEP_EXPLAIN_STRLEN];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CHECK(cep_explain(&cases[i].event, words, sizeof(words)) > 0);
		check_text(words, cases[i].words);
	}
}

static int mask_for(const struct cep_event *event, enum ibv_qp_state state,
		    struct ibv_qp_attr *attr)
{
	int mask = 0;

	return cep_qp_attr(event, state, attr, &mask) ?: mask;
}

/* The masks are those that the verbs specification requires of each transition. */
static void test_qp_masks(void)
{
	const int rtr = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
			IBV_QP_RQ_PSN | IBV_QP_ACCESS_FLAGS;
	const int responder = IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	const int rts = IBV_QP_STATE | IBV_QP_SQ_PSN;
	const int requester = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			      IBV_QP_MAX_QP_RD_ATOMIC;
	const struct { int transport, flags, rtr, rts; } cases[] = {
		{ CEP_TRANSPORT_RC, 0, rtr | responder, rts | requester },
		{ CEP_TRANSPORT_UC, 0, rtr, rts },
		{ CEP_TRANSPORT_XRC, 0, rtr, rts | requester },
		{ CEP_TRANSPORT_XRC, CEP_QP_PASSIVE, rtr | responder, rts | IBV_QP_TIMEOUT },
		{ CEP_TRANSPORT_UC, CEP_QP_ALTERNATE, rtr | IBV_QP_ALT_PATH,
		  rts | IBV_QP_PATH_MIG_STATE },
		{ CEP_TRANSPORT_RD, 0, -EOPNOTSUPP, -EOPNOTSUPP },
	};
	struct cep_event event = {};
	struct ibv_qp_attr attr;

	CHECK(mask_for(&event, IBV_QPS_INIT, &attr) == -EDESTADDRREQ);
	event.path.port = 1;
	CHECK(mask_for(&event, IBV_QPS_RTR, &attr) == -EBADFD);
	CHECK(mask_for(&event, IBV_QPS_ERR, &attr) == -EINVAL);

	event.qp.remote_qpn = 17;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		event.qp.transport = cases[i].transport;
		event.qp.flags = cases[i].flags;
		CHECK(mask_for(&event, IBV_QPS_RTR, &attr) == cases[i].rtr);
		CHECK(mask_for(&event, IBV_QPS_RTS, &attr) == cases[i].rts);
	}
}

static void test_qp_values(void)
{
	struct cep_event event = { .path = { .port = 1 }, .qp = { .remote_qpn = 17 } };
	struct ibv_qp_attr attr;
	struct ibv_ah_attr ah;

	for (int code = 0; code < 32; code++) {
		event.path.out_ack_timeout_us = (4096ULL << code) / 1000;
		CHECK(mask_for(&event, IBV_QPS_RTS, &attr) > 0 && attr.timeout == code);
	}
	for (unsigned int code = IBV_MTU_256; code <= IBV_MTU_4096; code++) {
		event.path.mtu = 128 << code;
		CHECK(mask_for(&event, IBV_QPS_RTR, &attr) > 0 && attr.path_mtu == code);
	}
	CHECK(attr.qp_access_flags == IBV_ACCESS_REMOTE_WRITE && attr.min_rnr_timer == 12);

	cep_ah_attr(&(struct cep_path) { .link = CEP_LINK_INFINIBAND, .dlid = 5 }, &ah);
	CHECK(!ah.is_global && ah.dlid == 5);
	cep_ah_attr(&(struct cep_path) { .link = CEP_LINK_INFINIBAND, .hop_limit = 1 }, &ah);
	CHECK(ah.is_global);
	cep_ah_attr(&(struct cep_path) { .link = CEP_LINK_OPA, .dlid = 0x12345 }, &ah);
	CHECK(ah.is_global && be64toh(ah.grh.dgid.global.interface_id) == 0x00066a0000012345);
}

static bool has_grh(const struct ibv_ah_attr *ah, const struct cep_path *path)
{
	return ah->is_global && ah->dlid == path->dlid && ah->grh.hop_limit == path->hop_limit &&
	       ah->grh.sgid_index == path->out_sgid_index &&
	       !memcmp(ah->grh.dgid.raw, path->dgid, sizeof(path->dgid));
}

/* The kernel gives a hop limit to every path of a port that requires the header. */
static void test_port_that_requires_a_grh(void)
{
	struct cep_event event = {
		.path = { .link = CEP_LINK_INFINIBAND, .port = 1, .dlid = 5, .hop_limit = 1,
			  .dgid = { 0xfe, 0x80, [15] = 5 }, .out_sgid_index = 2 },
		.alternate = { .link = CEP_LINK_INFINIBAND, .port = 2, .dlid = 6, .hop_limit = 1,
			       .dgid = { 0xfe, 0x80, [15] = 6 }, .out_sgid_index = 3 },
		.qp = { .remote_qpn = 17, .flags = CEP_QP_ALTERNATE },
	};
	struct ibv_qp_attr attr = {};
	struct ibv_ah_attr datagrams;

	CHECK(mask_for(&event, IBV_QPS_RTR, &attr) > 0 && has_grh(&attr.ah_attr, &event.path));
	CHECK(has_grh(&attr.alt_ah_attr, &event.alternate));
	cep_ah_attr(&event.path, &datagrams);
	CHECK(has_grh(&datagrams, &event.path));

	event.path.out_sgid_index = 256;
	CHECK(mask_for(&event, IBV_QPS_RTR, &attr) == -EADDRNOTAVAIL);
}

static struct ibv_qp_attr modified;
static int modified_mask;

/* Takes the place of libibverbs', since soft-RoCE cannot migrate. */
int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
	modified = *attr;
	modified_mask = attr_mask;
	return qp->state == IBV_QPS_ERR ? EINVAL : 0;
}

static void test_loading_an_alternate(void)
{
	struct cep_event event = { .path = { .port = 1, .dlid = 5 } };
	struct ibv_qp qp = { .state = IBV_QPS_RTS };

	CHECK(cep_qp_load_alternate(&qp, &event) == -EDESTADDRREQ && !modified_mask);

	event.alternate = (struct cep_path) {
		.port = 2, .dlid = 6, .out_pkey_index = 3, .out_ack_timeout_us = 4194,
	};
	CHECK(!cep_qp_load_alternate(&qp, &event));
	CHECK(modified_mask == (IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE));
	CHECK(modified.path_mig_state == IBV_MIG_REARM && modified.alt_ah_attr.dlid == 6);
	CHECK(modified.alt_pkey_index == 3 && modified.alt_timeout == 10);

	event.alternate.hop_limit = 1;
	CHECK(!cep_qp_load_alternate(&qp, &event) && has_grh(&modified.alt_ah_attr, &event.alternate));

	qp.state = IBV_QPS_ERR;
	CHECK(cep_qp_load_alternate(&qp, &event) == -EINVAL);
}

static void test_terms_of_an_accept(void)
{
	const struct cep_event request = {
		.path = { .port = 1, .out_ack_timeout_us = 536870 },
		.qp = { .remote_qpn = 17, .send_psn = 99, .retry_count = 6, .initiator_depth = 4,
			.flags = CEP_QP_PASSIVE | CEP_QP_ALTERNATE },
	};
	struct cep_conn_param param = {};
	struct ibv_qp qp = { .state = IBV_QPS_RTR };

	CHECK(!cep_qp_ready_accept(&qp, &request, &param) && modified_mask & IBV_QP_PATH_MIG_STATE);
	CHECK(modified.retry_cnt == 6 && modified.timeout == 17 && modified.sq_psn == 99);

	param = (struct cep_conn_param) {
		.zero = CEP_ZERO_RETRY_COUNT, .ack_timeout_us = 4194, .psn = 5, .initiator_depth = 1,
		.failover = CEP_FAILOVER_REFUSED,
	};
	CHECK(!cep_qp_ready_accept(&qp, &request, &param) && !(modified_mask & IBV_QP_PATH_MIG_STATE));
	CHECK(modified.retry_cnt == 0 && modified.timeout == 10 && modified.sq_psn == 5);
	CHECK(modified.max_rd_atomic == 1);

	param.initiator_depth = 5;
	CHECK(cep_qp_ready_accept(&qp, &request, &param) == -ERANGE);
}

int main(void)
{
	test_spellings();
	test_bad_addresses();
	test_names();
	test_explanations();
	test_qp_masks();
	test_qp_values();
	test_port_that_requires_a_grh();
	test_loading_an_alternate();
	test_terms_of_an_accept();
	return summary();
}
