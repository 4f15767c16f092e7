/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Why a ping or a probe failed. */
#ifndef CEPCTL_DIAGNOSIS_H
#define CEPCTL_DIAGNOSIS_H

#include "exchange.h"

#define CAUSES_MAX	4

/* Several causes are those that the evidence cannot tell apart. */
struct diagnosis {
	struct text causes[CAUSES_MAX];
	size_t count;
	struct text fix;
};

/* Both may make further attempts. A call that succeeded has a cause only for being slow. */
struct diagnosis diagnose_call(const struct call *call, const struct target *target);
struct diagnosis diagnose_exchange(const struct call *call, const struct target *target,
				   enum exchange_result result);
void print_diagnosis(const struct diagnosis *diagnosis);
void put_diagnosis(struct json_object *object, const struct diagnosis *diagnosis);

#endif
