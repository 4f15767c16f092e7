/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What each port knows of each remote host. */
#ifndef CEPCTL_PEERS_H
#define CEPCTL_PEERS_H

#include "failure.h"

struct peer {
	struct cep_addr local;	/* only the device and port */
	struct cep_addr remote;
	uint32_t flags;
	/* Summed over the kernel's destinations: one for each source and class of traffic. */
	uint64_t sent;
	uint64_t resent;
	uint64_t timeouts;
	uint64_t in_flight;
	uint64_t ceps;
	/* The worst of theirs, or zero. */
	uint32_t rtt_us;
	uint32_t window;
	uint64_t silent_us;	/* the least, or CEP_FOREVER */
	/* From the history. */
	uint64_t failures;
	struct cep_failure last_failure;
};

struct peers {
	struct peer *all;	/* worst first; the caller frees them */
	size_t count;
};

/* peers.c. Returns 0 or a negative errno. */
int read_peers(struct cep_channel *channel, struct peers *peers);
struct peer *find_peer(const struct peers *peers, const struct cep_addr *local,
		       const struct cep_addr *remote);
double loss_of(const struct peer *peer);
struct text peer_name(const struct peer *peer);

/* peer_stats.c. A @limit of zero is the default. */
void show_peers(struct cep_channel *channel, const struct port_name *only, size_t limit,
		bool prometheus);

#endif
