/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Path look-ups, in the routing and neighbour tables or at the subnet administrator.
 * CEPs that ask the same at the same time share one. Nothing is cached, and nothing
 * is cancelled: a look-up is short, and those who can wait longer start another.
 */
#ifndef CEP_LOOKUP_H
#define CEP_LOOKUP_H

#include "cep.h"

/* lookup.c */
struct cep_lookup_key {
	struct net *net;
	u64 service_id;		/* subnet administrator only */
	u8 sgid[16];
	u8 dgid[16];
	u32 slid;
	u32 dlid;
	u32 device;
	int ifindex;
	u16 pkey;
	u8 port;
	u8 sl;
	u8 traffic_class;
	bool fixed_sl;
	bool fixed_traffic_class;
	bool global;
	bool roce;
	u8 zero[7];
};

void cep_lookup_init(void);
void cep_lookup_exit(void);
int cep_lookup_join(struct cep *cep, const struct cep_lookup_key *key, struct cep_lookup **fresh);
void cep_lookup_ask(struct cep_lookup *lookup);
void cep_lookup_leave(struct cep *cep);
u32 cep_lookup_device(const struct cep_lookup *lookup);

#endif
