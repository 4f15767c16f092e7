// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/bitops.h>
#include <linux/minmax.h>

#include "timing.h"

/* The least code that lasts at least @us. */
u8 cep_us_to_code(u64 us)
{
	int code = clamp_t(int, fls64(us) - 3, 0, CEP_TIME_CODE_MAX);

	return code < CEP_TIME_CODE_MAX && cep_code_to_us(code) < us ? code + 1 : code;
}

/* Two packet lifetimes and the adapter's delay, as one code (IBTA 12.7.34). */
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
