/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Each CEP's queue of events. The CEP is locked. */
#ifndef CEP_EVENT_H
#define CEP_EVENT_H

#include "cep.h"

/* What a message said that the CEP does not keep. Most say nothing, and need none. */
struct cep_event_payload {
	struct cep_event_payload *next;
	struct cep_ece ece;
	u16 reason;
	u8 delay;
	u8 info_len;
	u8 data_len;
	u8 bytes[];		/* the information, then the private data */
};

bool cep_event_reserve(struct cep *cep, const struct cep_step *step, size_t skip,
		       struct cep_event_payload **payload);
void cep_event_post(struct cep *cep, const struct cep_step *step,
		    struct cep_event_payload *payload);
bool cep_event_take(struct cep *cep, struct cep_event *event);
void cep_events_drop(struct cep *cep);

/* Whether there is room for an event that can be refused. */
static inline bool cep_event_has_room(const struct cep *cep)
{
	return cep->events.count < CEP_EVENTS_QUEUED - CEP_EVENTS_RESERVED;
}

#endif
