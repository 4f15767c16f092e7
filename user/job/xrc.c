// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * XRC: one send QP serves all of a job's ranks behind a remote port. The first
 * link to need it connects it while later ones wait; those then only ask their
 * rank to hold the receive QP open and to name its SRQ.
 */
#include "job.h"

struct share_key {
	uint8_t remote_gid[16];
	uint64_t job_key;
	uint64_t remote_host;	/* adapters with equal GUIDs have equal GIDs */
	uint16_t remote_lid;
	uint16_t source;
	uint32_t link_index;
};

struct share_slot {
	uint32_t next;
	struct share_key key;
	struct xrc_share *share;
};

struct xrc_share {
	struct cep_job *job;
	int slot;			/* negative once no new link may join */
	struct ibv_qp *qp;
	struct link *connector;		/* NULL once connected */
	uint32_t receive_qpn;
	LIST_HEAD(, link) users;	/* links of connections that are not closed */
	unsigned int references;	/* those, and the ones not yet reaped */
};

void xrc_init(struct cep_job *job)
{
	job->xrc_shares = TABLE_OF(struct share_slot, key, INT_MAX);
}

static struct xrc_share *find_or_add_share(struct link *link)
{
	struct cep_job *job = link->conn->job;
	struct share_slot slot = {
		.key.job_key = link->conn->peer->group->key,
		.key.remote_host = link->conn->search->peer_host,
		.key.remote_lid = link->pub.remote_lid,
		.key.source = link->source.address_id,
		.key.link_index = link->info.index,
	};
	struct xrc_share *share;
	int index;

	memcpy(slot.key.remote_gid, link->pub.remote_gid.raw, sizeof(slot.key.remote_gid));
	index = table_find(&job->xrc_shares, &slot);
	if (index >= 0)
		return ((struct share_slot *)table_item(&job->xrc_shares, index))->share;
	share = table_reserve(&job->xrc_shares) < 0 ? NULL : calloc(1, sizeof(*share));
	if (!share)
		return NULL;
	slot.share = share;
	share->job = job;
	share->connector = link;
	share->slot = table_add(&job->xrc_shares, &slot);
	return share;
}

int xrc_attach(struct link *link, uint32_t *receive_qpn)
{
	struct xrc_share *share = link->share ?: find_or_add_share(link);
	int err;

	if (!share)
		return no_memory();
	if (!link->share) {
		link->share = share;
		share->references++;
		LIST_INSERT_HEAD(&share->users, link, share_entry);
	}
	if (share->connector == link) {
		link->pub.kind = CEP_JOB_LINK_XRC;
		err = share->qp ? 0 : qp_create(link, IBV_QPT_XRC_SEND);
		share->qp = link->pub.qp;
		return err;
	}
	if (share->connector) {
		/* The connector's deadline stands in for ours until our turn comes. */
		cep_job_timer_set(&link->conn->deadline, 2 * share->job->env.settings.connect_timeout);
		return -EINPROGRESS;
	}
	link->pub.kind = CEP_JOB_LINK_XRC_JOIN;
	link->pub.qp = share->qp;
	*receive_qpn = share->receive_qpn;
	return 0;
}

/* At the receiving end: holds the QP open, whatever becomes of the rank that made it. */
int xrc_join(struct link *link, uint32_t receive_qpn)
{
	struct ibv_qp_open_attr attr = {
		.comp_mask = IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE,
		.qp_num = receive_qpn, .xrcd = link->port->adapter->xrcd,
		.qp_type = IBV_QPT_XRC_RECV,
	};

	link->pub.qp = ibv_open_qp(link->port->pub.context, &attr);
	return link->pub.qp ? 0 : -ENOENT;
}

static void resume(struct link *waiter)
{
	struct conn *conn = waiter->conn;

	cep_job_timer_set(&conn->deadline, conn->job->env.settings.connect_timeout);
	cep_job_timer_set(&conn->retry, 0);
}

void xrc_connected(struct link *link, uint32_t receive_qpn)
{
	struct link *user;

	link->share->connector = NULL;
	link->share->receive_qpn = receive_qpn;
	LIST_FOREACH(user, &link->share->users, share_entry)
		if (user != link)
			resume(user);
}

void xrc_forget(struct xrc_share *share)
{
	if (share->slot >= 0)
		table_remove(&share->job->xrc_shares, share->slot);
	share->slot = -1;
}

/* The QP is in the error state. Ranks with nothing in flight lose nothing by reconnecting. */
void xrc_broken(struct xrc_share *share)
{
	struct link *user, *next;

	xrc_forget(share);
	LIST_FOREACH_SAFE(user, &share->users, share_entry, next)
		if (!user->conn->peer->queued)
			conn_close(user->conn, -ECONNRESET);
}

static void unlist(struct link *link)
{
	LIST_REMOVE(link, share_entry);
	link->share_entry.le_prev = NULL;
}

void xrc_leave(struct link *link)
{
	struct xrc_share *share = link->share;
	struct link *waiter, *next;

	if (!share || !link->share_entry.le_prev)
		return;
	unlist(link);
	if (share->connector == link || LIST_EMPTY(&share->users))
		xrc_forget(share);
	if (share->connector != link)
		return;
	/* The first of the waiters to start again becomes the connector of a new QP. */
	LIST_FOREACH_SAFE(waiter, &share->users, share_entry, next) {
		unlist(waiter);
		waiter->share = NULL;
		share->references--;
		if (waiter->conn->state == CONN_CALLING)
			resume(waiter);
	}
}

void xrc_put(struct link *link)
{
	struct xrc_share *share = link->share;

	link->share = NULL;
	if (--share->references)
		return;
	if (share->qp) {
		send_forget_qp(share->job, share->qp);
		ibv_destroy_qp(share->qp);
	}
	free(share);
}
