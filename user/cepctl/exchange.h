/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The caller's side of ping's echo. */
#ifndef CEPCTL_EXCHANGE_H
#define CEPCTL_EXCHANGE_H

#include "call.h"

enum exchange_result {
	VERIFIED,
	UNACKNOWLEDGED,
	NO_ECHO,	/* though the peer's adapter has it */
	REFUSED,	/* or answered with something else */
	NOT_SENT,
};

call_request_fn request_echo;
/* Sends up to the call's size. After a failure, the call says what happened. */
enum exchange_result exchange(struct call *call, uint32_t size, uint64_t timeout_us,
			      uint64_t *elapsed_us);

#endif
