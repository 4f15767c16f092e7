/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Requests leave through a window per destination, and destinations take turns on
 * their port. Answers bypass all this.
 */
#ifndef CEP_PORT_PACING_H
#define CEP_PORT_PACING_H

#include "dest.h"

void cep_pacing_init(struct cep_port *port);
void cep_pacing_flush(struct cep_port *port);
bool cep_pacing_enter(struct cep_dest *dest, struct cep_window_entry *entry, u64 service_id,
		      bool orphan);
void cep_pacing_settle(struct cep_dest *dest, struct cep_window_entry *entry,
		       const struct cep_step *step);

/* A destination that has yet to answer or lose anything goes by the port's other new ones. */
static inline const struct cep_rtt *cep_dest_rtt(const struct cep_dest *dest)
{
	return dest->rtt.srtt || dest->rtt.last_loss ? &dest->rtt : &dest->port->first_rtt;
}

#endif
