// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The far hosts' CMs. As servers they accept everything at once and keep no state. As clients
 * they behave like rdma_cm, except that they never resend.
 */
#include <linux/module.h>
#include <rdma/ib_mad.h>
#include <rdma/ibta_vol1_c12.h>

#include "farhosts.h"

#define FIRST_GUID		0x0200fa0000000000ULL
#define CLIENT_QPN		16
#define CLIENT_PORT		50000
#define STALL_TIME		(300 * HZ)

/* A request's private data: rdma_cm's header, and then what connbench expects. */
struct ip_request {
	u8 version;
	u8 ip_version;
	__be16 source_port;
	__be32 source[4];
	__be32 destination[4];
	u32 serial;
};

/* Guards the rest, and nests inside far0's transmit lock. */
static DEFINE_SPINLOCK(lock);
static DECLARE_WAIT_QUEUE_HEAD(progress);
static struct farhosts_clients clients;
static struct client {
	u32 server_id;
	u32 server_qpn;
	bool waiting;
} ends[FARHOSTS_MAX];
static struct {
	void (*begin)(u32 host);
	u32 begun, settled, succeeded;
} run;

/* Each has one connection at a time. */
static u32 client_id(u32 host)
{
	return host + 1;
}

static void send_req(u32 host)
{
	struct cm_req_msg req = { .hdr = cm_header(CM_REQ, cpu_to_be64(host)) };
	struct ip_request data = {
		.ip_version = IPVERSION << 4,
		.source_port = cpu_to_be16(CLIENT_PORT),
		.source[3] = farhosts_address(host),
		.destination[3] = clients.server,
		.serial = host - clients.first_host,
	};

	IBA_SET(CM_REQ_LOCAL_COMM_ID, &req, client_id(host));
	IBA_SET(CM_REQ_SERVICE_ID, &req, clients.service_id);
	IBA_SET(CM_REQ_LOCAL_CA_GUID, &req, FIRST_GUID + host);
	IBA_SET(CM_REQ_LOCAL_QPN, &req, CLIENT_QPN);
	IBA_SET(CM_REQ_RESPONDER_RESOURCES, &req, 1);
	IBA_SET(CM_REQ_INITIATOR_DEPTH, &req, 1);
	IBA_SET(CM_REQ_REMOTE_CM_RESPONSE_TIMEOUT, &req, RDMA_CM_RESPONSE_TIMEOUT);
	IBA_SET(CM_REQ_LOCAL_CM_RESPONSE_TIMEOUT, &req, RDMA_CM_RESPONSE_TIMEOUT);
	IBA_SET(CM_REQ_MAX_CM_RETRIES, &req, RDMA_CM_RETRIES);
	IBA_SET(CM_REQ_PARTITION_KEY, &req, IB_DEFAULT_PKEY_FULL);
	IBA_SET(CM_REQ_PATH_PACKET_PAYLOAD_MTU, &req, IB_MTU_1024);
	IBA_SET(CM_REQ_PRIMARY_LOCAL_PORT_LID, &req, be16_to_cpu(IB_LID_PERMISSIVE));
	IBA_SET(CM_REQ_PRIMARY_REMOTE_PORT_LID, &req, be16_to_cpu(IB_LID_PERMISSIVE));
	IBA_SET(CM_REQ_PRIMARY_FLOW_LABEL, &req, client_id(host));
	IBA_SET(CM_REQ_PRIMARY_PACKET_RATE, &req, IB_RATE_10_GBPS);
	IBA_SET(CM_REQ_PRIMARY_HOP_LIMIT, &req, IPDEFTTL);
	IBA_SET(CM_REQ_PRIMARY_LOCAL_ACK_TIMEOUT, &req, RDMA_CM_PACKET_LIFE + 1);
	set_ipv4_gid(IBA_GET_MEM_PTR(CM_REQ_PRIMARY_LOCAL_PORT_GID, &req), farhosts_address(host));
	set_ipv4_gid(IBA_GET_MEM_PTR(CM_REQ_PRIMARY_REMOTE_PORT_GID, &req), clients.server);
	memcpy(IBA_GET_MEM_PTR(CM_REQ_PRIVATE_DATA, &req), &data, sizeof(data));
	farhosts_send(host, clients.server, &req);
}

static void send_dreq(u32 host)
{
	struct cm_dreq_msg dreq = { .hdr = cm_header(CM_DREQ, cpu_to_be64(host)) };

	IBA_SET(CM_DREQ_LOCAL_COMM_ID, &dreq, client_id(host));
	IBA_SET(CM_DREQ_REMOTE_COMM_ID, &dreq, ends[host].server_id);
	IBA_SET(CM_DREQ_REMOTE_QPN_EECN, &dreq, ends[host].server_qpn);
	farhosts_send(host, clients.server, &dreq);
}

static void begin_next(void)
{
	u32 host = clients.first_host + run.begun;

	if (run.begun == clients.count)
		return;
	run.begun++;
	ends[host].waiting = true;
	run.begin(host);
}

static void settle(u32 host, bool success)
{
	if (!ends[host].waiting)
		return;
	ends[host].waiting = false;
	run.succeeded += success;
	if (++run.settled == clients.count)
		wake_up(&progress);
	begin_next();
}

/* A server borrows the client's ID and QP number. */
static void take_req(u32 host, __be32 from, const struct cm_req_msg *req)
{
	struct cm_rep_msg rep = { .hdr = cm_header(CM_REP, req->hdr.tid) };

	IBA_SET(CM_REP_LOCAL_COMM_ID, &rep, IBA_GET(CM_REQ_LOCAL_COMM_ID, req));
	IBA_SET(CM_REP_REMOTE_COMM_ID, &rep, IBA_GET(CM_REQ_LOCAL_COMM_ID, req));
	IBA_SET(CM_REP_LOCAL_QPN, &rep, IBA_GET(CM_REQ_LOCAL_QPN, req));
	IBA_SET(CM_REP_LOCAL_CA_GUID, &rep, FIRST_GUID + host);
	farhosts_send(host, from, &rep);
}

static void take_rep(u32 host, __be32 from, const struct cm_rep_msg *rep)
{
	struct cm_rtu_msg rtu = { .hdr = cm_header(CM_RTU, rep->hdr.tid) };

	ends[host].server_id = IBA_GET(CM_REP_LOCAL_COMM_ID, rep);
	ends[host].server_qpn = IBA_GET(CM_REP_LOCAL_QPN, rep);
	IBA_SET(CM_RTU_LOCAL_COMM_ID, &rtu, client_id(host));
	IBA_SET(CM_RTU_REMOTE_COMM_ID, &rtu, ends[host].server_id);
	farhosts_send(host, from, &rtu);
	settle(host, true);
}

static void take_dreq(u32 host, __be32 from, const struct cm_dreq_msg *dreq)
{
	struct cm_drep_msg drep = { .hdr = cm_header(CM_DREP, dreq->hdr.tid) };

	IBA_SET(CM_DREP_LOCAL_COMM_ID, &drep, IBA_GET(CM_DREQ_REMOTE_COMM_ID, dreq));
	IBA_SET(CM_DREP_REMOTE_COMM_ID, &drep, IBA_GET(CM_DREQ_LOCAL_COMM_ID, dreq));
	farhosts_send(host, from, &drep);
}

void farhosts_receive(u32 host, __be32 from, const struct ib_mad *mad)
{
	enum cm_message message = be16_to_cpu(mad->mad_hdr.attr_id);

	spin_lock(&lock);
	if (message == CM_REQ)
		take_req(host, from, (const void *)mad);
	else if (message == CM_REP)
		take_rep(host, from, (const void *)mad);
	else if (message == CM_DREQ)
		take_dreq(host, from, (const void *)mad);
	else if (message == CM_DREP || message == CM_REJ)
		settle(host, message == CM_DREP);
	spin_unlock(&lock);
}

/* Each answer sends the next request. */
static u32 run_clients(const struct farhosts_clients *new, void (*begin)(u32 host))
{
	u32 i, settled;

	spin_lock_bh(&lock);
	clients = *new;
	run = (typeof(run)){ .begin = begin };
	for (i = 0; i < clients.window; i++)
		begin_next();
	spin_unlock_bh(&lock);

	do
		settled = READ_ONCE(run.settled);
	while (!wait_event_idle_timeout(progress, READ_ONCE(run.settled) == clients.count,
					STALL_TIME) && READ_ONCE(run.settled) != settled);

	spin_lock_bh(&lock);
	for (i = 0; run.settled < clients.count && i < run.begun; i++)
		ends[clients.first_host + i].waiting = false;
	spin_unlock_bh(&lock);
	return run.succeeded;
}

u32 farhosts_connect(const struct farhosts_clients *new)
{
	return run_clients(new, send_req);
}
EXPORT_SYMBOL_GPL(farhosts_connect);

u32 farhosts_disconnect(void)
{
	return run_clients(&clients, send_dreq);
}
EXPORT_SYMBOL_GPL(farhosts_disconnect);
