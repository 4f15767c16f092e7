/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The options by which list, history and kill choose CEPs. */
#ifndef CEPCTL_FILTER_H
#define CEPCTL_FILTER_H

#include "cepctl.h"

#define NUM_STATES	(CEP_STATE_SIDR_REQ_RCVD + 1)

/* All the addresses of one name. */
struct address_set {
	struct cep_addr addrs[CEP_HOST_ADDRS_MAX];
	size_t count;
};

struct optional {
	bool given;
	uint64_t value;
};

struct filter {
	bool narrows;		/* some option was given */
	uint64_t states;
	struct port_name device;
	uint32_t device_id;	/* the caller looks it up */
	struct address_set local;
	struct address_set remote;
	struct optional ip_port;
	struct optional service_id;
	struct optional qpn;
	struct optional pid;
	struct optional uid;
	struct optional rank;
	const char *owner;
	const char *job;
};

/* A child parser, whose input is a zeroed struct filter. */
extern const struct argp filter_argp;

bool filter_matches(const struct filter *filter, const struct cep_entry_details *cep);

#endif
