/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Time codes, the operator's policy, and the state of a wait. Times are in us. */
#ifndef CEP_TIMING_H
#define CEP_TIMING_H

#include <linux/types.h>

#define CEP_TIME_CODE_MAX	31
#define CEP_TIME_MAX_US		(1ULL << 40)	/* 12 days: sums of a few cannot overflow */
#define CEP_EARLY_RESENDS	3

/* What the operator may tune. */
struct cep_policy {
	u32 cm_retries;
	u32 connect_timeout_us;
	u32 sidr_timeout_us;
	u32 turnaround_min_us;
	u32 turnaround_max_us;
	u32 request_expiry_us;	/* a consumer that takes longer loses the request */
	u32 peer_wait_max_us;	/* cap on any wait whose length the peer chooses */
	u32 timewait_max_us;
	u32 resend_min_us;
	u32 window;		/* unanswered requests to one destination */
	bool early_resend;
};

#define CEP_DEFAULT_POLICY {				\
	.cm_retries		= 15,			\
	.connect_timeout_us	= 20 * 1000000,		\
	.sidr_timeout_us	= 8 * 1000000,		\
	.turnaround_min_us	= 40 * 1000,		\
	.turnaround_max_us	= 4 * 1000000,		\
	.request_expiry_us	= 120 * 1000000,	\
	.peer_wait_max_us	= 300 * 1000000,	\
	.timewait_max_us	= 20 * 1000000,		\
	.resend_min_us		= 10 * 1000,		\
	.window			= 64,			\
	.early_resend		= true,			\
}

/* A wait for the peer's answer, or for the consumer's. */
struct cep_wait {
	u64 started;
	u64 last_sent;
	u64 resend_at;
	u64 deadline;
	u64 timer;		/* when to raise CEP_IN_TIMER; zero for never */
	u8 tries;
	bool queued;		/* the first send awaits CEP_IN_SEND_GRANT */
	bool in_window;		/* it has left, and counts against the window */
	bool delayed;		/* an MRA was received, sent or armed */
	bool heard;		/* the peer has shown that it is there */
	bool overdue : 1;	/* the first send has been reported lost */
	bool slowed : 1;	/* an MRA has lengthened every remaining try */
	bool peer_repeats : 1;	/* the message that this side's answers */
	u8 error;		/* of a path look-up that runs out of time */
};

static inline u64 cep_code_to_us(u8 code)
{
	/* 4.096 us * 2^code, with the division by 1000 folded into a constant. */
	return 8796093022ULL >> (CEP_TIME_CODE_MAX - code);
}

u8 cep_us_to_code(u64 us);
u8 cep_ack_timeout(u8 packet_life, u8 ack_delay);
u32 cep_turnaround_average(u32 average, u64 sample, const struct cep_policy *policy);

#endif
