/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Which event ends a blocking call, and what the call returns. libucm builds on this too. */
#ifndef CEP_OUTCOME_H
#define CEP_OUTCOME_H

#include <rdma/ib_user_cep.h>

/* Both sides have asked at once. If each only waited for an answer, neither would get one. */
static inline bool cep_crosses_disconnect(enum cep_event_type goal, const struct cep_event *event)
{
	return goal == CEP_EVENT_DISCONNECTED && event->type == CEP_EVENT_DISCONNECT_REQUEST;
}

static inline bool cep_is_outcome(enum cep_event_type goal, const struct cep_event *event)
{
	if (event->type == goal || event->flags & CEP_EVENT_FINAL)
		return true;
	if (goal == CEP_EVENT_DISCONNECTED)
		return false;
	if (goal == CEP_EVENT_CLOSED)
		return event->type == CEP_EVENT_DISCONNECT_REQUEST &&
		       (event->state == CEP_STATE_DREQ_RCVD || event->state == CEP_STATE_PEER_GONE);

	/* Other good news is either progress, or left over from an earlier step. */
	return event->status || event->type == CEP_EVENT_DISCONNECT_REQUEST ||
	       event->type == CEP_EVENT_DISCONNECTED ||
	       (event->type == CEP_EVENT_REQUEST && goal == CEP_EVENT_REPLY);
}

static inline int cep_outcome_status(enum cep_event_type goal, const struct cep_event *event)
{
	if (event->status || event->type == goal || goal == CEP_EVENT_DISCONNECTED)
		return event->status;
	if (event->type == CEP_EVENT_DISCONNECT_REQUEST || event->type == CEP_EVENT_DISCONNECTED)
		return -ECONNRESET;
	return event->type == CEP_EVENT_CLOSED ? -ECANCELED : 0;
}

#endif
