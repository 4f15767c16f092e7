/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Each port's counters. */
#ifndef CEP_PORT_COUNTERS_H
#define CEP_PORT_COUNTERS_H

#include "port.h"

#define cep_count(port, counter)	this_cpu_inc((port)->counters->counter)

static inline unsigned int cep_counted_reason(const struct cep_msg *msg)
{
	return msg->reason < CEP_COUNTED_REASONS ? msg->reason : 0;
}

void cep_count_connect(struct cep_port *port, u64 took_us);

#endif
