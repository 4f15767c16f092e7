/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef CEPCTL_TARGET_H
#define CEPCTL_TARGET_H

#include "cepctl.h"

/* Where ping listens unless told otherwise. */
#define PING_IP_PORT	18520
#define PING_SERVICE_ID	0x0063657070696e67ULL

#define ADDRESS_HELP \
	"ADDRESS is a host name, an IPv4 or IPv6 address, gid:GID or lid:LID."

/* Whom ping and probe call, or where ping listens, and by which path. */
struct target {
	const char *host;
	bool has_port;
	bool has_service;
	uint16_t ip_port;
	uint64_t service_id;
	const char *source;
	struct port_name device;
	uint64_t timeout_us;
	struct cep_addr remotes[CEP_HOST_ADDRS_MAX];
	size_t num_remotes;
	struct cep_resolve_param resolve;	/* but for its remote address */
	struct cep_conn_param connect;
};

/* A child parser, whose input is a struct target. */
extern const struct argp target_argp;

struct cep_addr target_address(const struct target *target, const char *host);
struct cep_channel *target_open(struct target *target);

#endif
