// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/bitops.h>
#include <linux/minmax.h>

#include "timing.h"

#define FIRST_TIMEOUT_US	100000U
#define TIMEOUT_MAX_US		1000000U
#define BACKOFF_MAX		7

/* The least code that lasts at least @us. */
u8 cep_us_to_code(u64 us)
{
	int code = clamp_t(int, fls64(us) - 3, 0, CEP_TIME_CODE_MAX);

	return code < CEP_TIME_CODE_MAX && cep_code_to_us(code) < us ? code + 1 : code;
}

/* Two packet lifetimes and the adapter's delay, as one code. */
u8 cep_ack_timeout(u8 packet_life, u8 ack_delay)
{
	int longer = max_t(int, packet_life + 1, ack_delay);
	int shorter = min_t(int, packet_life + 1, ack_delay);

	return min_t(int, longer - shorter <= 1 ? longer + 1 : longer, CEP_TIME_CODE_MAX);
}

u32 cep_turnaround_average(u32 average, u64 sample, const struct cep_policy *policy)
{
	return average - average / 4 + min_t(u64, sample, policy->turnaround_max_us) / 4;
}

/* How long an answer may take before the message is presumed lost. */
u32 cep_resend_timeout(const struct cep_estimate *estimate, const struct cep_policy *policy)
{
	u64 timeout = FIRST_TIMEOUT_US;

	if (estimate->round_trip)
		timeout = estimate->round_trip +
			  max_t(u64, 4ULL * estimate->variation, estimate->round_trip);
	timeout = max_t(u64, timeout, policy->resend_min_us) << estimate->backoff;
	return min_t(u64, timeout, max_t(u32, TIMEOUT_MAX_US, policy->resend_min_us));
}

u32 cep_window_size(const struct cep_estimate *estimate, const struct cep_policy *policy)
{
	if (estimate->window_cut + CEP_WINDOW_MIN >= policy->window)
		return min_t(u32, CEP_WINDOW_MIN, policy->window);
	return policy->window - estimate->window_cut;
}

/* Only an answer to a message that was sent once is @unambiguous enough to time. */
void cep_estimate_answer(struct cep_estimate *estimate, u64 sent, bool unambiguous, u64 now)
{
	u32 sample = clamp_t(u64, now - sent, 1, TIMEOUT_MAX_US);
	u32 mean = estimate->round_trip;

	estimate->last_answer = now;
	if (estimate->window_cut)
		estimate->window_cut--;
	if (!unambiguous)
		return;

	estimate->newest_answered = max(estimate->newest_answered, sent);
	estimate->backoff = 0;
	if (!mean) {
		estimate->round_trip = sample;
		estimate->variation = sample / 2;
		return;
	}
	estimate->variation = (3 * estimate->variation + max(mean, sample) - min(mean, sample)) / 4;
	estimate->round_trip = (7 * mean + sample + 7) / 8;
}

void cep_estimate_loss(struct cep_estimate *estimate, const struct cep_policy *policy,
		       u64 sent, u64 now)
{
	u32 window = cep_window_size(estimate, policy);

	/* Messages that were already under way at the last loss tell nothing new. */
	if (sent < estimate->last_loss)
		return;
	estimate->last_loss = now;
	estimate->window_cut = policy->window - window / 2;
	estimate->backoff = min_t(u8, estimate->backoff + 1, BACKOFF_MAX);
}
