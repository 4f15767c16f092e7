/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Connecting the ranks of a node through shared memory. Each listens on an abstract Unix
 * socket, which carries the same request and reply as a method would, and the memory.
 * Ranks of different users or network namespaces connect through the adapter instead.
 */
#ifndef JOB_CONN_LOCAL_H
#define JOB_CONN_LOCAL_H

#include "conn/conn.h"

void local_listen(struct conn_manager *manager);
void local_close(struct conn_manager *manager);
/* Returns whether the peer, which has no connection, is now being connected to this way. */
bool local_connect(struct conn_manager *manager, struct peer *peer, const struct record *record);
/* Fails the connection if the process at its other end is gone. */
void local_check_peer(struct conn *conn);

#endif
