/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* One try at finding a path, in the IP tables and at the subnet administrator. It never waits. */
#ifndef CEP_PATH_SEARCH_H
#define CEP_PATH_SEARCH_H

#include "object.h"

/* No padding, since it is hashed and compared as a whole. */
struct cep_search_key {
	struct net *net;
	u64 service_id;		/* matters to the subnet administrator only */
	u8 sgid[16];		/* or with by_ip, IP addresses */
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
	bool by_ip;
	bool roce_only;
	u8 zero[6];
};

struct cep_search {
	int status;
	bool pending;			/* the status may pass, and then the watch fires */
	struct cep_watch watch;
	struct cep_binding binding;	/* the caller puts its destination */
	struct cep_ip_ends ip;		/* valid with an interface */
};

void cep_search(struct cep_search *search, const struct cep_search_key *key, unsigned long since,
		struct ib_cep_channel *channel);

#endif
