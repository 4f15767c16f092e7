/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Which steps count as failures, and what the history says of their cause. */
#ifndef CEP_FAILURE_H
#define CEP_FAILURE_H

#include "listen_table.h"

#define CEP_INPUT(name)	BIT_ULL(CEP_IN_##name)

static inline bool cep_input_can_fail(enum cep_input input)
{
	return BIT_ULL(input) &
	       (CEP_INPUT(REJ) | CEP_INPUT(SIDR_REP) | CEP_INPUT(TIMER) | CEP_INPUT(STALE) |
		CEP_INPUT(PEER_LOST) | CEP_INPUT(PATH) | CEP_INPUT(DEVICE_GONE) |
		CEP_INPUT(DESTROY) | CEP_INPUT(REJECT) | CEP_INPUT(DISCARD) | CEP_INPUT(CANCEL) |
		CEP_INPUT(KILL));
}

/* With the CEP locked. */
void cep_note_step(struct cep *cep, const struct cep_step *step, enum cep_state old,
		   const struct cep_wait *wait);
void cep_note_service_taken(struct cep *cep, const struct cep_listener *listener);

/* For a request that gets no CEP, or not yet. @listener may be NULL. */
void cep_note_request(const struct cep_request *request, const struct cep_listener *listener,
		      enum cep_cause cause, u16 reason);

#endif
