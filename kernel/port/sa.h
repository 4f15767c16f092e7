/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Paths from the subnet administrator (SA). A port asks once for all who want the same,
 * keeps the answer, and has only so many queries out.
 */
#ifndef CEP_PORT_SA_H
#define CEP_PORT_SA_H

#include "port.h"
#include "waiter.h"

/* Zero leaves the choice to the SA. No padding, since it is compared as a whole. */
struct cep_sa_key {
	u64 service_id;
	u8 sgid[16];
	u8 dgid[16];
	u32 slid;
	u32 dlid;
	u16 pkey;
	u8 zero[6];
};

void cep_sa_init(struct cep_port *port);
void cep_sa_close(struct cep_port *port);
int cep_sa_find(struct cep_port *port, const struct cep_sa_key *key, unsigned long since,
		struct cep_path *path, struct cep_watch *watch);
void cep_sa_forget(struct cep_port *port, const u8 *gid, u32 lid);
void cep_sa_restart(struct cep_port *port);
void cep_sa_describe(struct cep_port *port, struct cep_port_details *details);

#endif
