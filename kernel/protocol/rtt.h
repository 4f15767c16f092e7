/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A destination's RTT estimator, and the retransmission timeout and window size that follow. */
#ifndef CEP_RTT_H
#define CEP_RTT_H

#include "timing.h"

#define CEP_WINDOW_MIN	4

/* All zero means that nothing is known. */
struct cep_rtt {
	u64 last_answer;	/* when an answer last came */
	u64 newest_answered;	/* when the newest answered message was sent */
	u64 last_loss;
	u32 srtt;
	u32 rttvar;
	u32 window_cut;		/* how far the window is below the policy's */
	u8 backoff;
	bool shared;		/* by peers near and far, so it can only lengthen a timeout */
};

u32 cep_rto(const struct cep_rtt *rtt, const struct cep_policy *policy);
u32 cep_window_size(const struct cep_rtt *rtt, const struct cep_policy *policy);
void cep_rtt_answer(struct cep_rtt *rtt, u64 sent, bool unambiguous, u64 now);
void cep_rtt_loss(struct cep_rtt *rtt, const struct cep_policy *policy, u64 sent, u64 now);

#endif
