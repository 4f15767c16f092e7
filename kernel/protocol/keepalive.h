/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Keepalive. A connection that asks for it looks at its destination's liveness from its own
 * timer, and sends a probe only if no other has just done so.
 *
 * A probe is a SIDR_REQ for a service that nobody can have, which any CM refuses without keeping
 * state. It names the prober's QP, and one of ours adds whether it has a connection to that.
 */
#ifndef CEP_KEEPALIVE_H
#define CEP_KEEPALIVE_H

#include "wire.h"

#define CEP_PROBE_SERVICE	0x02ffffffffffffffULL
#define CEP_PROBE_TICKS		64	/* in a keepalive time; each may have one probe */

/* What is known of one peer. */
struct cep_liveness {
	u64 heard_at;
	u64 probed_at;
	u64 peer_born;		/* its CM has run since about then, and no longer */
	u8 unanswered;		/* probes since it answered one */
	u8 in_silence;		/* and since it was heard at all */
	bool restarted;		/* it has lost a connection from before peer_born */
};

struct cep_keepalive_check {
	u64 now;
	u64 timeout_us;
	u64 known_at;		/* when the peer last showed that it has this connection */
	bool overloaded;	/* silence may be this host's fault */
	bool lacks_next_hop;

	u64 out_next;
	bool out_probe;
};

/* The private data of a probe, and of its answer from one of ours. */
struct cep_probe {
	u8 mark[8];
	__be64 guid;
	__be32 qpn;		/* zero if the peer need not know it */
	u8 unused[36];
	u8 dgid[16];		/* mlx4 picks the virtual function by what stands here in a REQ */
} __packed;

struct cep_probe_answer {
	u8 mark[8];
	__be64 uptime_us;
	u8 connected;
} __packed;

int cep_liveness_check(struct cep_liveness *peer, struct cep_keepalive_check *check);
int cep_liveness_answered(struct cep_liveness *peer, const struct cep_msg *msg, u64 now,
			  u64 *known_at);

void cep_probe_write(struct cep_probe *probe, u64 guid, u32 qpn, const u8 *dgid);
bool cep_probe_read(const struct cep_msg *msg, u64 *guid, u32 *qpn);
void cep_probe_answer_write(struct cep_probe_answer *answer, u64 uptime_us, bool connected);

#endif
