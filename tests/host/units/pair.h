/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Two nodes that both run this CM, with a link that a test can cut or make lossy. */
#ifndef UNITS_PAIR_H
#define UNITS_PAIR_H

#include "lab.h"

struct pair {
	struct ib_cep_channel *channel;		/* the peer's, without a handler */
	struct ib_cep *listener;
	u32 loss_percent;
	u64 sent[CEP_MSG_CLASS_PORT_INFO + 1];	/* by the lab's node */
};

struct connection {
	struct ib_cep *near, *far;
};

extern struct pair pair;

void pair_open(enum cep_link link);
void pair_close(void);
struct ib_cep *pair_listen(u32 flags);
struct connection pair_connect_by(struct cep_path path, u64 keepalive_us);
struct connection pair_connect(u64 keepalive_us);

#endif
