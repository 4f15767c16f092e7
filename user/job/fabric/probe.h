/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Echo requests, which show whether a path carries packets both ways, whatever the method. */
#ifndef JOB_FABRIC_PROBE_H
#define JOB_FABRIC_PROBE_H

#include "base/datagram.h"
#include "base/table.h"
#include "fabric/path.h"
#include "fabric/source.h"

/* Whoever awaits echo replies embeds this. */
struct probe_client {
	void (*answered)(struct probe_client *client, unsigned int cookie);
	uint32_t token;
	int slot;
};

struct probe_port {
	struct prober *prober;
	struct datagram_qp *qp;
};

/* Guarded by the loop's lock. */
struct prober {
	struct env *env;
	struct sources *sources;
	struct probe_port ports[PORTS_MAX];
	struct table clients;
	uint32_t last_token;
};

void prober_init(struct prober *prober, struct env *env, struct sources *sources);
/* Starts answering on a port. Returns the number of its QP. */
int prober_listen(struct prober *prober, const struct cep_job_port *port);
void prober_free(struct prober *prober);

int probe_client_add(struct prober *prober, struct probe_client *client);
void probe_client_remove(struct prober *prober, struct probe_client *client);
/* To the rank with that rank_tag(). Returns -EADDRNOTAVAIL, or as datagram_send(). */
int probe_send(struct prober *prober, const struct probe_client *client, uint16_t cookie,
	       const struct path *path, uint64_t to);

#endif
