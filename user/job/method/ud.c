// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The "ud" method: the handshake over a UD QP on each port, with no kernel CM. */
#include <endian.h>
#include <fcntl.h>
#include <sched.h>

#include "../job.h"
#include "handshake.h"
#include "method.h"

#define QKEY 0x0ce90b01
#define GRH_SIZE 40
#define BUFFER_SIZE (GRH_SIZE + HANDSHAKE_MESSAGE_MAX)
#define SEND_BUFFERS 256
#define PATHS_MAX 16384
#define POLL_BATCH 16
#define FLUSH_TIMEOUT_MS 1000
#define PAUSE_PER_LOOKUP 8

/* An address handle, shared by all ranks behind one remote port. */
struct path {
	uint32_t next;
	struct {
		uint8_t gid[16];
		uint16_t lid, sl;
	} key;
	struct ibv_ah *ah;
	uint64_t next_try;	/* while there is no handle */
};

struct ud_port {
	struct handshake *handshake;
	const struct cep_job_port *port;
	struct ibv_comp_channel *channel;
	struct ibv_cq *send_cq, *recv_cq;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	uint8_t (*buffers)[BUFFER_SIZE];	/* SEND_BUFFERS, then those for receiving */
	unsigned int posted, completed;		/* sends */
	struct table paths;
};

struct ud {
	struct handshake handshake;
	int receives;
	struct ud_port ports[PORTS_MAX];
};

static void forget_paths(struct ud_port *ud)
{
	for (uint32_t i = 0; ud->paths.count; i++) {
		struct path *path = table_item(&ud->paths, i);

		if (path->ah)
			ibv_destroy_ah(path->ah);
		table_remove(&ud->paths, i);
	}
}

static unsigned int sends_in_flight(struct ud_port *ud)
{
	struct ibv_wc wc[POLL_BATCH];
	int count;

	while ((count = ibv_poll_cq(ud->send_cq, POLL_BATCH, wc)) > 0)
		ud->completed += count;
	return ud->posted - ud->completed;
}

static struct path *find_path(struct ud_port *ud, const struct station *to, uint8_t sl)
{
	struct path path = { .key = { .lid = to->lid, .sl = sl } };
	int index;

	memcpy(path.key.gid, to->gid.raw, sizeof(path.key.gid));
	index = table_find(&ud->paths, &path);
	if (index < 0 && ud->paths.count == PATHS_MAX && !sends_in_flight(ud))
		forget_paths(ud);
	if (index < 0)
		index = table_add(&ud->paths, &path);
	return index < 0 ? NULL : table_item(&ud->paths, index);
}

/*
 * On RoCE, making a handle waits for the neighbour, with the job locked. A dead
 * node gets only a small share of the time, however many messages are due for it.
 */
static struct ibv_ah *find_handle(struct ud_port *ud, const struct station *to, uint8_t sl)
{
	struct path *path = find_path(ud, to, sl);
	uint64_t began = now_ms(), ended;
	struct ibv_ah_attr attr;

	if (!path || path->ah || began < path->next_try)
		return path ? path->ah : NULL;
	cep_job_port_path(ud->port, &to->gid, to->lid, sl, &attr);
	path->ah = ibv_create_ah(ud->port->pd, &attr);
	ended = now_ms();
	path->next_try = ended + PAUSE_PER_LOOKUP * (ended - began);
	return path->ah;
}

/* A message that cannot leave counts as lost, and is repeated like one. */
static void ud_transmit(struct handshake *handshake, unsigned int port, const struct station *to,
			uint8_t sl, const void *message, size_t len)
{
	struct ud_port *ud = &((struct ud *)handshake)->ports[port];
	uint8_t *buffer = ud->buffers[ud->posted % SEND_BUFFERS];
	struct ibv_sge sge = { (uintptr_t)buffer, len, ud->mr->lkey };
	struct ibv_send_wr *bad, wr = {
		.sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED, .wr.ud.remote_qkey = QKEY,
	};
	__be32 qpn;

	if (to->address_len != sizeof(qpn) || sends_in_flight(ud) == SEND_BUFFERS)
		return;
	memcpy(&qpn, to->address, sizeof(qpn));
	wr.wr.ud.remote_qpn = be32toh(qpn);
	wr.wr.ud.ah = find_handle(ud, to, sl);
	memcpy(buffer, message, len);
	if (wr.wr.ud.ah && !ibv_post_send(ud->qp, &wr, &bad))
		ud->posted++;
}

static int post_receive(struct ud_port *ud, uint64_t index)
{
	struct ibv_sge sge = { (uintptr_t)ud->buffers[index], BUFFER_SIZE, ud->mr->lkey };
	struct ibv_recv_wr *bad, wr = { .wr_id = index, .sg_list = &sge, .num_sge = 1 };

	return ibv_post_recv(ud->qp, &wr, &bad);
}

static void ud_readable(void *arg)
{
	struct ibv_wc wc[POLL_BATCH];
	struct ud_port *ud = arg;
	struct ibv_cq *cq;
	void *context;
	int count;

	if (ibv_get_cq_event(ud->channel, &cq, &context))
		return;
	ibv_ack_cq_events(cq, 1);
	ibv_req_notify_cq(cq, 0);
	do {
		count = ibv_poll_cq(cq, POLL_BATCH, wc);
		for (int i = 0; i < count; i++) {
			if (!wc[i].status && wc[i].byte_len > GRH_SIZE)
				handshake_receive(ud->handshake, ud->buffers[wc[i].wr_id] + GRH_SIZE,
						  wc[i].byte_len - GRH_SIZE);
			if (wc[i].status != IBV_WC_WR_FLUSH_ERR)
				post_receive(ud, wc[i].wr_id);
		}
	} while (count == POLL_BATCH);
}

static bool create_queues(struct ud_port *ud, int receives)
{
	struct ibv_context *context = ud->port->context;
	size_t size = (size_t)(SEND_BUFFERS + receives) * BUFFER_SIZE;
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_UD, .cap = { SEND_BUFFERS, receives, 1, 1, 0 },
	};

	ud->buffers = calloc(1, size);
	ud->channel = ud->buffers ? ibv_create_comp_channel(context) : NULL;
	if (!ud->channel || fcntl(ud->channel->fd, F_SETFL, O_NONBLOCK))
		return false;
	ud->mr = ibv_reg_mr(ud->port->pd, ud->buffers, size, IBV_ACCESS_LOCAL_WRITE);
	ud->send_cq = ud->mr ? ibv_create_cq(context, SEND_BUFFERS, NULL, NULL, 0) : NULL;
	ud->recv_cq = ud->send_cq ? ibv_create_cq(context, receives, NULL, ud->channel, 0) : NULL;
	attr.send_cq = ud->send_cq;
	attr.recv_cq = ud->recv_cq;
	ud->qp = ud->recv_cq ? ibv_create_qp(ud->port->pd, &attr) : NULL;
	return ud->qp;
}

static bool start_qp(struct ud_port *ud, int receives)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT, .qkey = QKEY, .port_num = ud->port->port_num,
		.pkey_index = ud->port->pkey_index,
	};
	int err = ibv_modify_qp(ud->qp, &attr,
				IBV_QP_STATE | IBV_QP_QKEY | IBV_QP_PORT | IBV_QP_PKEY_INDEX);

	for (int i = 0; i < receives && !err; i++)
		err = post_receive(ud, SEND_BUFFERS + i);
	attr.qp_state = IBV_QPS_RTR;
	err = err ?: ibv_modify_qp(ud->qp, &attr, IBV_QP_STATE);
	attr.qp_state = IBV_QPS_RTS;
	errno = err ?: ibv_modify_qp(ud->qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN) ?:
		ibv_req_notify_cq(ud->recv_cq, 0);
	return !errno;
}

static int ud_query(void *state, const struct cep_job_port *port, void *address)
{
	struct ud *all = state;
	struct ud_port *ud = &all->ports[port->index];
	__be32 qpn;

	ud->handshake = &all->handshake;
	ud->port = port;
	ud->paths = TABLE_OF(struct path, key, PATHS_MAX);
	if (!create_queues(ud, all->receives) || !start_qp(ud, all->receives))
		return fail_errno("cannot set up a UD QP with ud_buffers=%d on %s", all->receives,
				  device_name(port->context));
	qpn = htobe32(ud->qp->qp_num);
	return cep_job_host_watch(all->handshake.host, ud->channel->fd, ud_readable, ud) ?:
	       handshake_add_port(&all->handshake, port, &qpn, sizeof(qpn), address);
}

static int ud_open(void *context, struct cep_job_host *host, void **state)
{
	const struct cep_job *job = context;
	struct ud *ud = calloc(1, sizeof(*ud));

	if (!ud)
		return no_memory();
	handshake_init(&ud->handshake, host);
	ud->handshake.transmit = ud_transmit;
	ud->receives = job->settings.ud_buffers;
	*state = ud;
	return 0;
}

static void close_port(struct ud_port *ud)
{
	uint64_t deadline = deadline_after(FLUSH_TIMEOUT_MS);

	/* Destroying the QP would take the last CLOSE messages with it. */
	while (ud->qp && sends_in_flight(ud) && time_left(deadline))
		sched_yield();
	if (ud->qp)
		ibv_destroy_qp(ud->qp);
	forget_paths(ud);
	table_free(&ud->paths);
	if (ud->recv_cq)
		ibv_destroy_cq(ud->recv_cq);
	if (ud->send_cq)
		ibv_destroy_cq(ud->send_cq);
	if (ud->mr)
		ibv_dereg_mr(ud->mr);
	if (ud->channel)
		ibv_destroy_comp_channel(ud->channel);
	free(ud->buffers);
}

static void ud_close(void *state)
{
	struct ud *ud = state;

	handshake_free(&ud->handshake);
	for (int i = 0; i < PORTS_MAX; i++)
		close_port(&ud->ports[i]);
	free(ud);
}

const struct cep_job_method ud_method = {
	.size = sizeof(ud_method), .index = METHOD_UD, .priority = 40, .name = "ud",
	.open = ud_open, .query = ud_query, .close = ud_close,
	.connect = handshake_connect, .notify = handshake_notify, .release = handshake_release,
};
