/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * XRC: one send QP serves all of a job's ranks behind a remote address. The first link
 * to need it connects it while later ones wait; those then only ask their rank to hold
 * the receive QP open and to name its SRQ.
 */
#ifndef JOB_CONN_XRC_H
#define JOB_CONN_XRC_H

#include "conn/link.h"

struct xrc_share {
	struct conn_manager *manager;
	int slot;			/* negative once no new link may join */
	struct ibv_qp *qp;
	struct link *connector;		/* NULL once connected */
	uint32_t receive_qpn;
	unsigned int references;	/* the users, and links that are not yet reaped */

	LIST_HEAD(, link) users;	/* links of connections that are not closed */
};

void xrc_init(struct table *shares);

/* At the sending end. Returns -EINPROGRESS while another link connects the QP to share. */
int xrc_attach(struct link *link, uint32_t *receive_qpn);
void xrc_connected(struct link *link, uint32_t receive_qpn);
/* Lets no further link join. */
void xrc_forget(struct xrc_share *share);
void xrc_leave(struct link *link);
void xrc_put(struct link *link);

/* At the receiving end: holds the QP open, whatever becomes of the rank that made it. */
int xrc_join(struct link *link, uint32_t receive_qpn);

#endif
