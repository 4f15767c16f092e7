// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * On RoCE, making an address handle waits for ARP or neighbour discovery: a whole
 * second if nobody answers. So each is made by a short-lived thread, which then sends
 * what has queued up for it, and a dead destination delays no other.
 */
#include <bsd/sys/queue.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>

#include "base/clock.h"
#include "base/datagram.h"
#include "base/error.h"
#include "base/table.h"

#define QKEY 0x0ce90b01
#define GRH_SIZE 40
#define BUFFER_SIZE (GRH_SIZE + DATAGRAM_MAX)
#define DESTS_MAX 16384
#define LOOKUPS_MAX 64
#define QUEUED_PER_LOOKUP_MAX 256
#define RECEIVES_PER_POLL 16
#define FLUSH_TIMEOUT_MS 1000

/* Shared by all ranks behind one remote address. */
struct dest {
	uint32_t next;
	struct {
		uint8_t gid[16];
		uint16_t lid;
		uint8_t sl, gid_index, global, unused;
	} key;
	int error;
	struct ibv_ah *ah;
	struct lookup *lookup;
};

struct queued {
	STAILQ_ENTRY(queued) entry;
	uint32_t qpn, len;
	uint8_t message[];
};

struct lookup {
	struct datagram_qp *dqp;
	struct dest *dest;
	struct ibv_ah_attr attr;
	unsigned int count;

	STAILQ_HEAD(, queued) queue;
};

struct datagram_qp {
	struct datagram_attr attr;
	struct ibv_comp_channel *channel;
	struct ibv_cq *send_cq, *recv_cq;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	uint8_t (*buffers)[BUFFER_SIZE];	/* for sending, then for receiving */

	pthread_mutex_t lock;			/* guards the QP and all below; taken last */
	unsigned int posted, completed;		/* sends */
	struct table dests;
	bool gid_in_use[UINT8_MAX + 1];		/* by some destination */
	unsigned int lookups;
	pthread_cond_t lookup_done;
	pthread_t unjoined;			/* the thread that finished last, or 0 */
};

static int post_receive(struct datagram_qp *dqp, uint64_t index)
{
	struct ibv_sge sge = { (uintptr_t)dqp->buffers[index], BUFFER_SIZE, dqp->mr->lkey };
	struct ibv_recv_wr *bad, wr = { .wr_id = index, .sg_list = &sge, .num_sge = 1 };

	return ibv_post_recv(dqp->qp, &wr, &bad);
}

static int start_qp(struct datagram_qp *dqp)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT, .qkey = QKEY, .port_num = dqp->attr.port->port_num,
		.pkey_index = dqp->attr.port->pkey_index,
	};
	int err = ibv_modify_qp(dqp->qp, &attr,
				IBV_QP_STATE | IBV_QP_QKEY | IBV_QP_PORT | IBV_QP_PKEY_INDEX);

	for (unsigned int i = 0; i < dqp->attr.receives && !err; i++)
		err = post_receive(dqp, dqp->attr.sends + i);
	attr.qp_state = IBV_QPS_RTR;
	err = err ?: ibv_modify_qp(dqp->qp, &attr, IBV_QP_STATE);
	attr.qp_state = IBV_QPS_RTS;
	return err ?: ibv_modify_qp(dqp->qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN);
}

/* One send from an address that has gone stops the QP, and peers know it by its number. */
static void restart_qp(struct datagram_qp *dqp)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RESET };
	struct ibv_wc wc;

	ibv_modify_qp(dqp->qp, &attr, IBV_QP_STATE);
	while (ibv_poll_cq(dqp->send_cq, 1, &wc) > 0 || ibv_poll_cq(dqp->recv_cq, 1, &wc) > 0)
		;
	dqp->completed = dqp->posted;
	start_qp(dqp);
}

static unsigned int sends_in_flight(struct datagram_qp *dqp)
{
	struct ibv_wc wc;

	while (ibv_poll_cq(dqp->send_cq, 1, &wc) > 0) {
		dqp->completed++;
		if (wc.status)
			restart_qp(dqp);
	}
	return dqp->posted - dqp->completed;
}

static int post_send(struct datagram_qp *dqp, struct ibv_ah *ah, uint32_t qpn,
		     const void *message, size_t len)
{
	uint8_t *buffer = dqp->buffers[dqp->posted % dqp->attr.sends];
	struct ibv_sge sge = { (uintptr_t)buffer, len, dqp->mr->lkey };
	struct ibv_send_wr *bad, wr = {
		.sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED, .wr.ud = { ah, qpn, QKEY },
	};

	if (sends_in_flight(dqp) == dqp->attr.sends)
		return -EAGAIN;
	memcpy(buffer, message, len);
	dqp->posted += !ibv_post_send(dqp->qp, &wr, &bad);
	return 0;
}

static void *run_lookup(void *arg)
{
	struct lookup *lookup = arg;
	struct datagram_qp *dqp = lookup->dqp;
	struct ibv_ah *ah = ibv_create_ah(dqp->attr.port->pd, &lookup->attr);
	int error = ah ? 0 : last_errno();
	struct queued *queued, *next;
	pthread_t previous;

	pthread_mutex_lock(&dqp->lock);
	lookup->dest->ah = ah;
	lookup->dest->error = error == -ETIMEDOUT ? -EHOSTUNREACH : error;
	lookup->dest->lookup = NULL;
	STAILQ_FOREACH_SAFE(queued, &lookup->queue, entry, next) {
		if (ah)
			post_send(dqp, ah, queued->qpn, queued->message, queued->len);
		free(queued);
	}
	free(lookup);
	previous = dqp->unjoined;
	dqp->unjoined = pthread_self();
	dqp->lookups--;
	pthread_cond_signal(&dqp->lookup_done);
	pthread_mutex_unlock(&dqp->lock);
	if (previous)
		pthread_join(previous, NULL);
	return NULL;
}

static void start_lookup(struct datagram_qp *dqp, struct dest *dest, const struct ibv_ah_attr *to)
{
	struct lookup *lookup = dqp->lookups < LOOKUPS_MAX ? malloc(sizeof(*lookup)) : NULL;
	sigset_t all, before;
	pthread_t thread;

	if (!lookup)
		return;
	*lookup = (struct lookup){ .dqp = dqp, .dest = dest, .attr = *to };
	STAILQ_INIT(&lookup->queue);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (pthread_create(&thread, NULL, run_lookup, lookup)) {
		free(lookup);
	} else {
		dest->lookup = lookup;
		dqp->lookups++;
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static int enqueue(struct lookup *lookup, uint32_t qpn, const void *message, size_t len)
{
	struct queued *queued;

	if (!lookup || lookup->count == QUEUED_PER_LOOKUP_MAX)
		return -EAGAIN;
	queued = malloc(sizeof(*queued) + len);
	if (!queued)
		return -EAGAIN;
	*queued = (struct queued){ .qpn = qpn, .len = len };
	memcpy(queued->message, message, len);
	STAILQ_INSERT_TAIL(&lookup->queue, queued, entry);
	lookup->count++;
	return lookup->dest->error;
}

static void forget_dests(struct datagram_qp *dqp)
{
	for (uint32_t i = 0; dqp->dests.count; i++) {
		struct dest *dest = table_item(&dqp->dests, i);

		if (dest->ah)
			ibv_destroy_ah(dest->ah);
		table_remove(&dqp->dests, i);
	}
	memset(dqp->gid_in_use, 0, sizeof(dqp->gid_in_use));
}

/* A handle keeps the slot of a GID that was removed from being used again. */
static bool pins_removed_gid(const struct datagram_qp *dqp)
{
	const struct cep_job_port *port = dqp->attr.port;
	struct ibv_gid_entry entry;

	for (uint32_t i = 0; i < ARRAY_SIZE(dqp->gid_in_use); i++)
		if (dqp->gid_in_use[i] &&
		    ibv_query_gid_ex(port->context, port->port_num, i, &entry, 0))
			return true;
	return false;
}

static struct dest *find_dest(struct datagram_qp *dqp, const struct ibv_ah_attr *to)
{
	uint8_t gid_index = to->grh.sgid_index;
	struct dest dest = { .key = {
		.lid = to->dlid, .sl = to->sl, .gid_index = gid_index, .global = to->is_global,
	} };
	int index;

	memcpy(dest.key.gid, to->grh.dgid.raw, sizeof(dest.key.gid));
	index = table_find(&dqp->dests, &dest);
	if (index >= 0)
		return table_item(&dqp->dests, index);
	if ((dqp->dests.count == DESTS_MAX ||
	     (!dqp->gid_in_use[gid_index] && pins_removed_gid(dqp))) &&
	    !dqp->lookups && !sends_in_flight(dqp))
		forget_dests(dqp);
	dqp->gid_in_use[gid_index] = true;
	index = table_add(&dqp->dests, &dest);
	return index < 0 ? NULL : table_item(&dqp->dests, index);
}

static int send_locked(struct datagram_qp *dqp, struct ibv_ah_attr to, uint32_t qpn,
		       const void *message, size_t len)
{
	struct dest *dest = find_dest(dqp, &to);

	if (!dest)
		return -EAGAIN;
	if (!dest->ah && dqp->attr.port->link_layer == IBV_LINK_LAYER_INFINIBAND) {
		dest->ah = ibv_create_ah(dqp->attr.port->pd, &to);
		if (!dest->ah)
			return last_errno();
	}
	if (dest->ah)
		return post_send(dqp, dest->ah, qpn, message, len);
	if (!dest->lookup)
		start_lookup(dqp, dest, &to);
	return enqueue(dest->lookup, qpn, message, len);
}

int datagram_send(struct datagram_qp *dqp, const struct ibv_ah_attr *to, uint32_t qpn,
		  const void *message, size_t len)
{
	int err;

	pthread_mutex_lock(&dqp->lock);
	err = send_locked(dqp, *to, qpn, message, len);
	pthread_mutex_unlock(&dqp->lock);
	return err;
}

/* Copies one message out, so that handling it may restart the QP. Returns -1 if none waits. */
static ssize_t take_message(struct datagram_qp *dqp, uint8_t message[DATAGRAM_MAX])
{
	struct ibv_wc wc;
	ssize_t len = -1;

	pthread_mutex_lock(&dqp->lock);
	if (ibv_poll_cq(dqp->recv_cq, 1, &wc) > 0) {
		if (wc.status) {
			restart_qp(dqp);
			len = 0;
		} else {
			len = MAX(wc.byte_len, GRH_SIZE) - GRH_SIZE;
			memcpy(message, dqp->buffers[wc.wr_id] + GRH_SIZE, len);
			post_receive(dqp, wc.wr_id);
		}
	}
	pthread_mutex_unlock(&dqp->lock);
	return len;
}

void datagram_readable(void *arg)
{
	struct datagram_qp *dqp = arg;
	uint8_t message[DATAGRAM_MAX];
	struct ibv_cq *cq;
	void *context;
	ssize_t len;

	if (ibv_get_cq_event(dqp->channel, &cq, &context))
		return;
	ibv_ack_cq_events(cq, 1);
	ibv_req_notify_cq(cq, 0);
	while ((len = take_message(dqp, message)) >= 0)
		if (len)
			dqp->attr.receive(dqp->attr.arg, message, len);
}

static bool create_queues(struct datagram_qp *dqp)
{
	const struct datagram_attr *attr = &dqp->attr;
	size_t size = (size_t)(attr->sends + attr->receives) * BUFFER_SIZE;
	struct ibv_context *context = attr->port->context;
	struct ibv_qp_init_attr init = {
		.qp_type = IBV_QPT_UD, .cap = { attr->sends, attr->receives, 1, 1, 0 },
	};

	dqp->buffers = calloc(1, size);
	dqp->channel = dqp->buffers ? ibv_create_comp_channel(context) : NULL;
	if (!dqp->channel || fcntl(dqp->channel->fd, F_SETFL, O_NONBLOCK))
		return false;
	dqp->mr = ibv_reg_mr(attr->port->pd, dqp->buffers, size, IBV_ACCESS_LOCAL_WRITE);
	if (dqp->mr)
		dqp->send_cq = ibv_create_cq(context, (int)attr->sends, NULL, NULL, 0);
	if (dqp->send_cq)
		dqp->recv_cq = ibv_create_cq(context, (int)attr->receives, NULL, dqp->channel, 0);
	init.send_cq = dqp->send_cq;
	init.recv_cq = dqp->recv_cq;
	dqp->qp = dqp->recv_cq ? ibv_create_qp(attr->port->pd, &init) : NULL;
	return dqp->qp;
}

struct datagram_qp *datagram_open(const struct datagram_attr *attr)
{
	struct datagram_qp *dqp = calloc(1, sizeof(*dqp));
	int error;

	if (!dqp)
		return NULL;
	dqp->attr = *attr;
	dqp->dests = TABLE_OF(struct dest, key, DESTS_MAX);
	pthread_mutex_init(&dqp->lock, NULL);
	pthread_cond_init(&dqp->lookup_done, NULL);
	error = !create_queues(dqp) ? -last_errno() :
		start_qp(dqp) ?: ibv_req_notify_cq(dqp->recv_cq, 0);
	if (!error)
		return dqp;
	datagram_close(dqp);
	errno = error;
	return NULL;
}

/* Destroying the QP would take the last messages with it. */
static void flush(struct datagram_qp *dqp)
{
	uint64_t deadline;

	pthread_mutex_lock(&dqp->lock);
	while (dqp->lookups)
		pthread_cond_wait(&dqp->lookup_done, &dqp->lock);
	pthread_mutex_unlock(&dqp->lock);
	if (dqp->unjoined)
		pthread_join(dqp->unjoined, NULL);
	deadline = deadline_after(FLUSH_TIMEOUT_MS);
	while (sends_in_flight(dqp) && time_left(deadline))
		sched_yield();
}

void datagram_close(struct datagram_qp *dqp)
{
	if (!dqp)
		return;
	if (dqp->qp) {
		flush(dqp);
		ibv_destroy_qp(dqp->qp);
	}
	forget_dests(dqp);
	table_free(&dqp->dests);
	if (dqp->recv_cq)
		ibv_destroy_cq(dqp->recv_cq);
	if (dqp->send_cq)
		ibv_destroy_cq(dqp->send_cq);
	if (dqp->mr)
		ibv_dereg_mr(dqp->mr);
	if (dqp->channel)
		ibv_destroy_comp_channel(dqp->channel);
	pthread_cond_destroy(&dqp->lookup_done);
	pthread_mutex_destroy(&dqp->lock);
	free(dqp->buffers);
	free(dqp);
}

uint32_t datagram_qpn(const struct datagram_qp *dqp)
{
	return dqp->qp->qp_num;
}

int datagram_fd(const struct datagram_qp *dqp)
{
	return dqp->channel->fd;
}
