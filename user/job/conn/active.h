/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The active end of a connection: its requests, and what comes back. */
#ifndef JOB_CONN_ACTIVE_H
#define JOB_CONN_ACTIVE_H

#include "conn/conn.h"

/*
 * Starts connecting, unless the peer has a connection. Drops the lock while it fetches
 * the peer's record, so *@peer is looked up afresh.
 */
int active_connect(struct conn_manager *manager, uint64_t id, struct peer **peer);
/* The same where no caller would see an error, which so becomes a connection that fails. */
void active_connect_unasked(struct conn_manager *manager, uint64_t id);
/* A request goes on by another path, if the error is the path's; else the connection fails. */
int active_link_failed(struct link *link, int error, const char *reason);
void active_link_refused(struct link *link, int refusal);

#endif
