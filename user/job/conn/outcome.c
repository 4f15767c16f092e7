// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "base/abi.h"
#include "conn/active.h"
#include "conn/outcome.h"
#include "conn/qp.h"
#include "conn/xrc.h"

/* In resend intervals: how long a peer that gave up may take to come by another path. */
#define RETURN_GRACE 20

static int link_failed(struct link *link, int error, const char *reason)
{
	if (link->conn->state == CONN_CONNECTING)
		return active_link_failed(link, error, reason);
	return conn_fail(link->conn, error, "%s", reason);
}

int cep_job_link_ready(struct cep_job_link *pub, const struct cep_job_route *route)
{
	struct link *link = link_of(pub);
	struct cep_job_route copy;
	int err = copy_in(&copy, route) ?: check_reserved(copy.reserved);

	if (!err && pub->kind != CEP_JOB_LINK_XRC_JOIN)
		err = qp_connect(link, &copy);
	if (err)
		return link_failed(link, err, cep_job_last_error());
	link->ready = true;
	if (link->conn->state == CONN_ACCEPTING) {
		pub->remote_gid = copy.ah.grh.dgid;
		pub->remote_lid = copy.ah.dlid;
	}
	if (pub->kind == CEP_JOB_LINK_XRC && link->xrc.share)
		xrc_connected(link, copy.remote_qpn);
	return 0;
}

void cep_job_link_established(struct cep_job_link *pub)
{
	conn_link_established(link_of(pub));
}

void conn_data_arrived(struct conn *conn)
{
	for (unsigned int i = 0; i < conn->link_count && conn->state == CONN_ACCEPTING; i++) {
		struct link *link = &conn->links[i];

		if (!link->ready || link->established)
			continue;
		if (link->host->ops.notify)
			link->host->ops.notify(link->host->state, &link->pub);
		conn_link_established(link);
	}
}

void cep_job_link_refused(struct cep_job_link *pub, int refusal)
{
	struct link *link = link_of(pub);
	struct conn *conn = link->conn;

	if (conn->state == CONN_CONNECTING && !link->ready)
		active_link_refused(link, refusal);
	/* The peer is still asking, and will be answered with another QP. */
	else if (conn->state == CONN_ACCEPTING && refusal == REFUSED_QP_IN_USE)
		link_reset(link);
	else
		conn_fail(conn, -ECONNREFUSED, "refused: %s", refusal_text(refusal));
}

static void await_another_path(struct link *link, int error)
{
	struct conn_setup *setup = &link->conn->setup;
	int grace = RETURN_GRACE * conn_env(link->conn)->settings.resend;

	link_reset(link);
	setup->withdrawn = error;
	cep_job_timer_set(&setup->deadline, MIN(time_left(setup->deadline.due), grace));
}

void cep_job_link_closed(struct cep_job_link *pub, int error, const char *reason)
{
	struct link *link = link_of(pub);
	struct conn *conn = link->conn;

	conn_take_leave(conn, error, reason);
	if (!error)
		conn_close(conn, -ECONNRESET);
	else if (conn->state == CONN_ACCEPTING && (error == -ECONNRESET || error == -ECONNREFUSED))
		await_another_path(link, error);
	else
		link_failed(link, error, reason);
}
