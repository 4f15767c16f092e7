/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* How a link's handshake ends, at either end, as its method reports it. */
#ifndef JOB_CONN_OUTCOME_H
#define JOB_CONN_OUTCOME_H

#include "conn/conn.h"

/* Data has come, which proves that the peer has all our replies, confirmed or not. */
void conn_data_arrived(struct conn *conn);

#endif
