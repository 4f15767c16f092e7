// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/minmax.h>

#include "rtt.h"

#define FIRST_RTO_US	100000U
#define RTO_MAX_US	1000000U
#define BACKOFF_MAX	7

/* The retransmission timeout: how long an answer may take before the message is presumed lost. */
u32 cep_rto(const struct cep_rtt *rtt, const struct cep_policy *policy)
{
	u64 timeout = FIRST_RTO_US;

	if (rtt->srtt)
		timeout = rtt->srtt + max_t(u64, 4ULL * rtt->rttvar, rtt->srtt);
	if (rtt->shared)
		timeout = max_t(u64, timeout, FIRST_RTO_US);
	timeout = max_t(u64, timeout, policy->resend_min_us) << rtt->backoff;
	return min_t(u64, timeout, max_t(u32, RTO_MAX_US, policy->resend_min_us));
}

u32 cep_window_size(const struct cep_rtt *rtt, const struct cep_policy *policy)
{
	if (rtt->window_cut + CEP_WINDOW_MIN >= policy->window)
		return min_t(u32, CEP_WINDOW_MIN, policy->window);
	return policy->window - rtt->window_cut;
}

/* Only an answer to a message that was sent once is @unambiguous enough to time. */
void cep_rtt_answer(struct cep_rtt *rtt, u64 sent, bool unambiguous, u64 now)
{
	u32 sample = clamp_t(u64, now - sent, 1, RTO_MAX_US);
	u32 mean = rtt->srtt;

	rtt->last_answer = now;
	if (rtt->window_cut)
		rtt->window_cut--;
	if (!unambiguous)
		return;

	rtt->newest_answered = max(rtt->newest_answered, sent);
	rtt->backoff = 0;
	if (!mean) {
		rtt->srtt = sample;
		rtt->rttvar = sample / 2;
		return;
	}
	rtt->rttvar = (3 * rtt->rttvar + max(mean, sample) - min(mean, sample)) / 4;
	rtt->srtt = (7 * mean + sample + 7) / 8;
}

void cep_rtt_loss(struct cep_rtt *rtt, const struct cep_policy *policy,
		  u64 sent, u64 now)
{
	u32 window = cep_window_size(rtt, policy);

	/* Messages that were already under way at the last loss tell nothing new. */
	if (sent < rtt->last_loss)
		return;
	rtt->last_loss = now;
	rtt->window_cut = policy->window - window / 2;
	rtt->backoff = min_t(u8, rtt->backoff + 1, BACKOFF_MAX);
}
