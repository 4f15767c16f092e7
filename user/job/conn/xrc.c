// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "conn/conn.h"
#include "conn/qp.h"
#include "conn/xrc.h"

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

void xrc_init(struct table *shares)
{
	*shares = TABLE_OF(struct share_slot, key, INT_MAX);
}

static struct xrc_share *find_or_add_share(struct link *link)
{
	struct conn_manager *manager = link->conn->manager;
	struct share_slot slot = {
		.key.job_key = link->conn->peer->group->key,
		.key.remote_host = link->conn->setup.search->peer_host,
		.key.remote_lid = link->pub.remote_lid,
		.key.source = link->source.address_id,
		.key.link_index = link->info.index,
	};
	struct xrc_share *share;
	int index;

	memcpy(slot.key.remote_gid, link->pub.remote_gid.raw, sizeof(slot.key.remote_gid));
	index = table_find(&manager->xrc_shares, &slot);
	if (index >= 0)
		return ((struct share_slot *)table_item(&manager->xrc_shares, index))->share;
	share = table_reserve(&manager->xrc_shares) < 0 ? NULL : calloc(1, sizeof(*share));
	if (!share)
		return NULL;
	slot.share = share;
	share->manager = manager;
	share->connector = link;
	share->slot = table_add(&manager->xrc_shares, &slot);
	return share;
}

int xrc_attach(struct link *link, uint32_t *receive_qpn)
{
	struct xrc_share *share = link->xrc.share ?: find_or_add_share(link);
	int err;

	if (!share)
		return no_memory();
	if (!link->xrc.share) {
		link->xrc.share = share;
		share->references++;
		LIST_INSERT_HEAD(&share->users, link, xrc.entry);
	}
	if (share->connector == link) {
		link->pub.kind = CEP_JOB_LINK_XRC;
		err = share->qp ? 0 : qp_create(link, IBV_QPT_XRC_SEND);
		share->qp = link->pub.qp;
		return err;
	}
	if (share->connector) {
		/* The connector's deadline stands in for ours until our turn comes. */
		cep_job_timer_set(&link->conn->setup.deadline,
				  2 * conn_env(link->conn)->settings.connect_timeout);
		return -EINPROGRESS;
	}
	link->pub.kind = CEP_JOB_LINK_XRC_JOIN;
	link->pub.qp = share->qp;
	*receive_qpn = share->receive_qpn;
	return 0;
}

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

	cep_job_timer_set(&conn->setup.deadline, conn_env(conn)->settings.connect_timeout);
	cep_job_timer_set(&conn->setup.retry, 0);
}

void xrc_connected(struct link *link, uint32_t receive_qpn)
{
	struct link *user;

	link->xrc.share->connector = NULL;
	link->xrc.share->receive_qpn = receive_qpn;
	LIST_FOREACH(user, &link->xrc.share->users, xrc.entry)
		if (user != link)
			resume(user);
}

void xrc_forget(struct xrc_share *share)
{
	if (share->slot >= 0)
		table_remove(&share->manager->xrc_shares, share->slot);
	share->slot = -1;
}

static void unlist(struct link *link)
{
	LIST_REMOVE(link, xrc.entry);
	link->xrc.entry.le_prev = NULL;
}

void xrc_leave(struct link *link)
{
	struct xrc_share *share = link->xrc.share;
	struct link *waiter, *next;

	if (!share || !link->xrc.entry.le_prev)
		return;
	unlist(link);
	if (share->connector == link || LIST_EMPTY(&share->users))
		xrc_forget(share);
	if (share->connector != link)
		return;
	/* The first of the waiters to start again becomes the connector of a new QP. */
	LIST_FOREACH_SAFE(waiter, &share->users, xrc.entry, next) {
		unlist(waiter);
		waiter->xrc.share = NULL;
		share->references--;
		if (waiter->conn->state == CONN_CONNECTING)
			resume(waiter);
	}
}

void xrc_put(struct link *link)
{
	struct xrc_share *share = link->xrc.share;

	link->xrc.share = NULL;
	if (--share->references)
		return;
	if (share->qp) {
		share->manager->ops->qp_retired(share->manager, share->qp);
		ibv_destroy_qp(share->qp);
	}
	free(share);
}
