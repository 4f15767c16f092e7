// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/minmax.h>

#include "retransmit.h"
#include "timewait.h"

/* Long enough for the QPs' last packets to leave the fabric (IBTA 12.9.8.4). */
void cep_enter_timewait(struct cep_conn *conn, struct cep_step *step)
{
	u8 tries = conn->wait.tries;

	cep_wait_begin(conn, step->now, min_t(u64, cep_code_to_us(conn->path.ack_timeout),
					      step->policy->timewait_max_us));
	conn->wait.timer = conn->wait.deadline;
	conn->wait.tries = tries;
}
