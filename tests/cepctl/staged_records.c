// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Linked into cepctl ahead of libucm: the CM's records. With $BUSY, it has had a bad night. */
#include <sys/param.h>
#include <unistd.h>

#include "cm_ids.h"
#include "staged.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define QUIET_ENTRIES	4
#define MINUTE_US	(60 * SECOND_US)
#define HOUR_US		(60 * MINUTE_US)
#define ROCE		.local = { IPV4(2), .device = 1, .port = 1 }
#define PORT(number)	.service_id = (0x1060000 + (number))
#define TO(last, port)	ROCE, .remote = { IPV4(last), .ip_port = (port) }, PORT(port)
#define FROM(last, port) ROCE, .remote = { IPV4(last), .ip_port = 50000 }, PORT(port)
#define IB_CM_PASSIVE	(CEP_ENTRY_IB_CM | CEP_ENTRY_PASSIVE)

static const struct cep_port_details ports[] = {
	{ .info = { .device = 1, .port = 1, .name = "roce0", .link = CEP_LINK_ROCE_V2, .mtu = 1024 } },
	{
		.info = { .device = 2, .port = 1, .name = "hca0", .link = CEP_LINK_INFINIBAND },
		.path_queries = 12, .sa_response_us = 1500, .sa_silent_us = 1,
	},
};

static const struct cep_entry_details entries[] = {
	{ .entry = {
		.state = CEP_STATE_LISTEN, .service_id = 0x1234, .backlog = 8, .owner = "module",
		.flags = CEP_ENTRY_KERNEL,
	} }, { .entry = {
		.state = CEP_STATE_RESOLVED, .service_id = 0x1235, .local_id = 1, .owner = "early",
		.local = { .device = 2, .port = 1, .lid = 1 }, .remote = { .lid = 3 },
	} }, { .entry = {
		.state = CEP_STATE_REQ_SENT, TO(1, 4420), .local_id = 0x5c1e02,
		.local_qpn = 17, .awaited = CEP_MSG_REP, .tries = 1, .max_tries = 16,
		.waited_us = 5, .remaining_us = 6, .pid = 7, .owner = "client",
	} }, { .entry = {
		.state = CEP_STATE_ESTABLISHED, .service_id = 0xabcd, .local_id = 2, .remote_id = 3,
		.local = { .device = 2, .port = 1, .lid = 1 },
		.remote = { .gid = { 0xfe, 0x80, [15] = 0x77 }, .lid = 26, .service_id = 0xabcd },
		.local_qpn = 18, .remote_qpn = 19, .pid = 7, .owner = "client",
	} },
	/* Two listeners of rdma_cm's: one that a shell configured, and one that two programs share. */
	{ .entry = {
		.state = CEP_STATE_LISTEN, PORT(4420), .local.device = 1, .flags = CEP_ENTRY_IB_CM,
		.owner = "bash", .pid = 5,
	} }, { .entry = {
		.state = CEP_STATE_LISTEN, PORT(7000), .local.device = 1, .flags = CEP_ENTRY_IB_CM,
		.pending = 1,
	} }, { .entry = {
		.state = CEP_STATE_REQ_RCVD, FROM(3, 7000), .flags = IB_CM_PASSIVE, .local_id = 10,
		.owner = "rping", .pid = 41, .waited_us = 9 * SECOND_US,
	}, .age_us = 9 * SECOND_US }, { .entry = {
		.state = CEP_STATE_LISTEN, PORT(7471), .backlog = 4, .owner = "holder", .pid = 50,
	} }, { .entry = {
		.state = CEP_STATE_ESTABLISHED, TO(4, 4420), .local_id = 11, .owner = "nvme_rdma",
		.flags = CEP_ENTRY_IB_CM | CEP_ENTRY_KERNEL | CEP_ENTRY_PROBING,
	}, .age_us = 50 * HOUR_US, .mtu = 4096, .keepalive_us = MINUTE_US }, { .entry = {
		.state = CEP_STATE_ESTABLISHED, TO(4, 5), .local_id = 12, .uid = 1001, .pid = 60,
		.owner = "a-very-long-nam",
	}, .age_us = 61 * SECOND_US, .label = "job secret-project rank 3" }, { .entry = {
		.state = CEP_STATE_ESTABLISHED, TO(4, 5), .local_id = VANISHING_ID, .uid = 1001,
		.pid = 61, .owner = "solver",
	}, .label = "secret\033[2J" },
};

static const struct cm_id cm_ids[] = {
	{ .local = { IPV4(2), .device = 1, .ip_port = 4420, PORT(4420) }, .listening = true,
	  .module = "nvmet_rdma" },
	{ .local = { IPV4(2), .device = 2, .ip_port = 4420, PORT(4420) }, .listening = true,
	  .module = "elsewhere" },
	{ .local = { IPV4(2), .device = 1, .ip_port = 7000, PORT(7000) }, .listening = true, .pid = 41 },
	{ .local = { IPV4(2), .device = 1, .ip_port = 7000, PORT(7000) }, .pid = 41 },
	{ .local = { IPV4(8), .device = 1, .ip_port = 7000, PORT(7000) }, .listening = true, .pid = 42 },
	{ .local = { IPV4(2), .device = 1 }, .module = "rpcrdma" },
};

/* Times count back from now. The last is the one before it again, and waits for a file "repeat". */
static const struct cep_failure failures[] = {
	{
		.id = 1, .count = 1, .last_us = 72 * HOUR_US, .cause = CEP_CAUSE_PEER_DEAD, TO(7, 4420),
		.state = CEP_STATE_ESTABLISHED, .flags = CEP_ENTRY_KERNEL, .owner = "nvme_rdma",
		.duration_us = 50 * HOUR_US,
	}, {
		.id = 2, .count = 40, .first_us = 5 * HOUR_US, .last_us = 3 * HOUR_US,
		.cause = CEP_CAUSE_UNANSWERED, TO(9, 7000), .state = CEP_STATE_REQ_SENT,
		.unanswered = CEP_MSG_REQ, .tries = 16, .duration_us = 20 * SECOND_US,
		.owner = "solver", .pid = 61, .uid = 1001, .label = "job secret-project rank 3",
	}, {
		.id = 3, .count = 1, .last_us = 100 * MINUTE_US, .cause = CEP_CAUSE_REJECTED,
		.reason = CEP_REJ_TIMEOUT, FROM(3, 7000), .state = CEP_STATE_REP_SENT,
		.flags = IB_CM_PASSIVE | CEP_ENTRY_PEER_REPEATS, .owner = "\033[2J", .pid = 9,
		.tries = 15,
	}, {
		.id = 4, .count = 1, .last_us = 30 * MINUTE_US, .cause = CEP_CAUSE_SERVICE_TAKEN,
		PORT(7471), .flags = CEP_ENTRY_IB_CM, .owner = "server", .pid = 70,
	}, {
		.id = 5, .count = 1, .last_us = MINUTE_US, .cause = CEP_CAUSE_REJECTED,
		.reason = CEP_REJ_NO_LISTENER, TO(1, 7001), .owner = "client", .pid = 7,
		.flags = CEP_ENTRY_PEER_REPEATS,
	}, {
		.id = 5, .count = 2, .first_us = MINUTE_US, .cause = CEP_CAUSE_REJECTED,
		.reason = CEP_REJ_NO_LISTENER, TO(1, 7001), .owner = "client", .pid = 7,
	},
};

static const struct cep_peer_info peers[] = {
	{ ROCE, .remote = { IPV4(1) }, .sent = 90, .resent = 1, .rtt_us = 100, .window = 64, .ceps = 1,
	  .silent_us = 9 * SECOND_US },
	{ ROCE, .remote = { IPV4(4) }, .sent = 500, .rtt_us = 50, .window = 64 },
	{ ROCE, .remote = { IPV4(9) }, .sent = 640, .resent = 600, .timeouts = 40, .window = 1,
	  .silent_us = CEP_FOREVER },
	{ ROCE, .remote = { IPV4(1) }, .sent = 10, .resent = 4, .rtt_us = 300, .window = 8, .ceps = 2,
	  .silent_us = 2 * SECOND_US, .traffic_class = 96 },
	{ .local = { .device = 2, .port = 1 }, .remote = { .lid = 26 }, .sent = 3, .window = 64 },
	{ .local = { .device = 2, .port = 1 }, .remote = { .lid = 26, .gid = { 0xfe, 0x80, [15] = 0x77 } },
	  .sent = 4, .window = 64 },
};

static int page(const void *all, size_t count, uint64_t *cursor, void *records, size_t record_size)
{
	size_t left = count - MIN(*cursor, count);

	memcpy(records, (const char *)all + (count - left) * record_size, left * record_size);
	*cursor += left;
	return left;
}

static int page_of_failures(size_t count, uint64_t *cursor, struct cep_failure *records)
{
	int given = page(failures, count, cursor, records, sizeof(*records));

	for (int i = 0; i < given; i++) {
		records[i].first_us = epoch_us() - (records[i].first_us ?: records[i].last_us);
		records[i].last_us = epoch_us() - records[i].last_us;
	}
	return given;
}

int cep_dump(struct cep_channel *channel, unsigned long request, uint64_t *cursor, void *records,
	     size_t record_size, size_t max_records)
{
	bool busy = getenv("BUSY");
	int count;

	if (request == CEP_IOC_PORTS) {
		count = page(ports, ARRAY_SIZE(ports), cursor, records, record_size);
		if (count && getenv("SA"))
			((struct cep_port_details *)records)->sa_response_us = 1100000;
		return count;
	}
	if (request == CEP_IOC_LIST)
		return page(entries, busy ? ARRAY_SIZE(entries) : QUIET_ENTRIES, cursor, records,
			    record_size);
	if (getenv("OLD_MODULE"))
		return -ENOTTY;
	if (request == CEP_IOC_PEERS)
		return page(peers, busy ? ARRAY_SIZE(peers) : 0, cursor, records, record_size);
	return page_of_failures(busy ? ARRAY_SIZE(failures) - !!access("repeat", F_OK) : 0, cursor,
				records);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
typeof(read_cm_ids) __wrap_read_cm_ids;

bool __wrap_read_cm_ids(struct cm_ids *all)
{
	*all = (struct cm_ids) { memcpy(must(malloc(sizeof(cm_ids))), cm_ids, sizeof(cm_ids)),
				 ARRAY_SIZE(cm_ids) };
	return true;
}

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
